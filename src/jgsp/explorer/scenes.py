"""Everything that a page knows of one graph."""

from typing import Any

import numpy as np

from jgsp.explorer.modes import lowest_modes, pair_count
from jgsp.explorer.signals import named_columns
from jgsp.explorer.sliders import sliders
from jgsp.graphs import Graph, subgraph
from jgsp.operators import Operator, laplacian
from jgsp.operators.graph_operators import check_graph
from jgsp.plot import layout
from jgsp.plot.inputs import true_size

MAX_DRAWN_EDGES = 100_000


def scene(name: str, graph: Graph, signals: Any, kind: str) -> dict[str, Any]:
    """Describe a graph, its eigenpairs, signals and filters by text, numbers and NumPy arrays."""
    check_graph(graph, "explore")
    padded, size = graph, true_size(graph)
    if size < graph.num_nodes:
        graph = subgraph(graph, np.arange(size))
    count = pair_count(graph)
    columns = [(label, column[:size]) for label, column in named_columns(signals, padded)]

    notes: list[str] = []
    if graph.directed:
        graph = graph.undirected(duplicates="sum")
        notes.append("Directions are ignored: the weights of opposite arcs are added.")
    edges, weights, _ = graph._on_host()
    operator, operator_name = _operator(graph, kind, bool((weights < 0).any()), notes)
    modes = lowest_modes(operator, count)
    if modes.horizon is not None:
        notes.append(
            f"This page holds the lowest {len(modes.values):,} of {size:,} eigenvectors, those "
            f"with λ < {modes.horizon:.3g}. It offers only the filters and settings whose whole "
            "result these determine, so there is no Tikhonov filter and no short diffusion."
        )
    drawn = np.argsort(-np.abs(weights), kind="stable")[: np.count_nonzero(weights)]
    if len(drawn) > MAX_DRAWN_EDGES:
        drawn = drawn[:MAX_DRAWN_EDGES]
        notes.append(f"Only the {MAX_DRAWN_EDGES:,} heaviest edges are drawn. Filters use all.")

    return {
        "name": name,
        "summary": f"{_counted(size, 'node')} · {_counted(len(edges), 'edge')} · {operator_name}",
        "notes": notes,
        "nodes": [str(node) for node in graph.names or range(size)],
        "positions": _positions(graph),
        "hub": int(np.bincount(edges.ravel(), minlength=size).argmax()),
        "edges": edges[drawn[weights[drawn] > 0]].astype(np.int32),
        "negativeEdges": edges[drawn[weights[drawn] < 0]].astype(np.int32),
        "vectors": modes.vectors.T.astype(np.float32),
        "mass": modes.mass,
        "isPartial": modes.horizon is not None,
        "signals": [{"name": label, "values": column} for label, column in columns],
        **sliders(modes),
    }


def _operator(graph: Graph, kind: Any, is_signed: bool, notes: list[str]) -> tuple[Operator, str]:
    if is_signed and kind != "random_walk":
        notes.append("Some weights are negative (dashed), so the Laplacian is the signed one.")
        if kind == "symmetric":
            return laplacian(graph, "signed", normalized=True), "normalised signed Laplacian"
        kind = "signed"
    return laplacian(graph, kind), f"{kind.replace('_', '-')} Laplacian"


def _positions(graph: Graph) -> np.ndarray:
    """Give points in the plane, about the origin and within a square of side 1."""
    points = layout(graph)
    points = points - (points.min(0) + points.max(0)) / 2
    return (points / (np.ptp(points, axis=0).max() or 1)).astype(np.float32)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
