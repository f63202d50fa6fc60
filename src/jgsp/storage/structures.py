"""Graphs and complexes, as their cells and weights."""

from dataclasses import replace
from typing import Any

import numpy as np

from jgsp.engine.arrays import check_memory
from jgsp.engine.blocks import Blocks
from jgsp.engine.layout import NOWHERE
from jgsp.graphs import Graph, stack
from jgsp.graphs.batching import unstacked
from jgsp.graphs.edges import checked_ids
from jgsp.hodge import Complex, Decomposition, Ranking
from jgsp.hodge.cells import Level, polygon_levels, simplex_levels

from jgsp.hodge.unions import with_members
from jgsp.storage.kinds import Inline, Kind, OnDevice, constructed


def member_sizes(members: Blocks | None, size: int) -> np.ndarray | None:
    """Count the nodes in each member of a union."""
    if members is None:
        return None
    return np.bincount(np.asarray(members.ids)[:size], minlength=members.count)


def checked_members(members: np.ndarray, size: int) -> np.ndarray:
    if members.sum() != size:
        raise ValueError(f"The members of a union do not add up to its {size:,} nodes.")
    return members


def check_room(*sizes: int) -> None:
    """Refuse sizes that no memory holds, which a few bytes of a file can ask for."""
    what = f"A structure of size {max(sizes):,}"
    check_memory(32 * sum(sizes), what, "Use a larger machine.", on_host=True)


def _leading(array: Any, size: int) -> OnDevice | None:
    return None if array is None else OnDevice(np.asarray(array)[:size])


def _described_graph(graph: Graph) -> dict[str, Any]:
    edges, weights, types = graph._on_host()
    size = int(np.asarray(graph._counts)[0])
    padding = graph.num_nodes, graph.num_edges
    return {
        "num_nodes": size,
        "directed": graph.directed,
        "edges": edges,
        "weights": OnDevice(weights),
        "types": types,
        "coordinates": _leading(graph.coordinates, size),
        "names": graph.names,
        "members": member_sizes(graph._members, size),
        "padding": None if padding == (size, len(edges)) else Inline(padding),
    }


def _unpadded_graph(members: Any, **fields: Any) -> Graph:
    graph = Graph.from_edges(**fields)
    return graph if members is None else graph._as_union(checked_members(members, graph.num_nodes))


def _padded_graph(graph: Graph, padding: Any) -> Graph:
    if padding is None:
        return graph
    check_room(*padding)
    return graph.padded(*padding, *graph.padding_sizes()[2:])


def _described_graphs(graphs: Graph) -> dict[str, Any]:
    members = [_described_graph(graph) for graph in unstacked(graphs)]
    sizes = np.array([(member["num_nodes"], len(member["edges"])) for member in members])

    def joined(name: str) -> Any:
        parts = [member[name] for member in members]
        if isinstance(parts[0], OnDevice):
            return OnDevice(np.concatenate([part.values for part in parts]))
        return None if parts[0] is None else np.concatenate(parts)

    return {
        "sizes": sizes,
        "directed": graphs.directed,
        **{name: joined(name) for name in ("edges", "weights", "types", "coordinates", "members")},
        "padding": Inline((graphs.num_nodes, graphs.num_edges)),
    }


def _graphs(sizes: np.ndarray, directed: bool, padding: Any, members: Any, **arrays: Any) -> Any:
    """Cut the members out of arrays in which they lie end to end."""
    ends = np.cumsum(sizes, axis=0)[:-1]
    cuts = {name: ends[:, int(name != "coordinates")] for name in arrays} | {"members": len(sizes)}
    parts = {
        name: [None] * len(sizes) if array is None else np.split(np.asarray(array), cuts[name])
        for name, array in (arrays | {"members": members}).items()
    }
    graphs = [
        _unpadded_graph(num_nodes=size, directed=directed, **{n: p[i] for n, p in parts.items()})
        for i, size in enumerate(sizes[:, 0])
    ]
    check_room(*(len(graphs) * size for size in padding))
    return stack([_padded_graph(graphs[0], padding), *graphs[1:]])  # The largest sets the size.


def _described_complex(complex_: Complex) -> dict[str, Any]:
    sizes = np.asarray(complex_._counts).tolist()
    edges, faces, *higher = (complex_._on_host(k) for k in range(1, len(sizes)))
    weights = [_leading(own, size) for own, size in zip(complex_._weights, sizes, strict=True)]
    padding = *complex_.sizes, complex_._total
    return {
        "num_nodes": sizes[0],
        "edges": edges.corners.reshape(-1, 2),
        "corners": faces.corners,
        "lengths": np.bincount(faces.cells).astype(np.int32),
        "simplices": Inline([level.corners.reshape(-1, n) for n, level in enumerate(higher, 4)]),
        "weights": Inline(weights),
        "coordinates": _leading(complex_.coordinates, sizes[0]),
        "residuals": _leading(complex_._rounded_off, sizes[0]),
        "names": complex_._skeleton.names,
        "members": member_sizes(complex_._skeleton._members, sizes[0]),
        "padding": None if padding == (*sizes, sum(sizes)) else Inline(padding),
    }


def _levels(edges: Any, corners: Any, lengths: Any, simplices: list[Any]) -> list[Level]:
    """Number the cells as they are listed. A union may hold both polygons and tetrahedra."""
    is_triangle = lengths == 3
    listed = [edges, corners[np.repeat(is_triangle, lengths)].reshape(-1, 3), *simplices]
    levels = simplex_levels(dict(enumerate(listed, 2)), len(listed), NOWHERE)
    if not is_triangle.all():
        levels[:2] = polygon_levels(corners, lengths, edges)
        numbers = np.flatnonzero(is_triangle).astype(np.int32)
        levels[2:3] = [level._replace(faces=numbers[level.faces]) for level in levels[2:3]]
    return levels


def _complex(
    num_nodes: int,
    edges: np.ndarray,
    corners: np.ndarray,
    lengths: np.ndarray,
    simplices: list[np.ndarray],
    weights: list[Any],
    coordinates: Any,
    residuals: Any,
    names: Any,
    members: Any,
    padding: Any,
) -> Complex:
    edges, corners, *simplices = (
        checked_ids(c, num_nodes)[0] for c in (edges, corners, *simplices)
    )
    if lengths.sum() != len(corners):
        raise ValueError("The lengths of a complex's faces do not add up to their corners.")
    levels = _levels(edges, corners, lengths, simplices)
    complex_ = Complex._from_levels(levels, num_nodes, coordinates, names)
    if complex_.sizes != (num_nodes, len(edges), len(lengths), *map(len, simplices)):
        raise ValueError("A complex repeats a cell, or lacks one that another implies.")
    complex_ = replace(complex_, _rounded_off=residuals)
    for k, own in enumerate(weights):
        complex_ = complex_ if own is None else complex_.with_weights(own, k)
    if members is not None:
        complex_ = with_members(
            complex_, complex_.graph._as_union(checked_members(members, num_nodes))
        )
    if padding is None:
        return complex_
    check_room(*padding)
    return complex_._padded_to(padding[:-1], padding[-1])


KINDS = [
    Kind("graph_stack", (Graph,), _described_graphs, _graphs, lambda graph: graph.edges.ndim > 2),
    Kind(
        "graph",
        (Graph,),
        _described_graph,
        lambda padding, **fields: _padded_graph(_unpadded_graph(**fields), padding),
    ),
    Kind(
        "complex_stack",
        (Complex,),
        lambda complexes: {"items": Inline(unstacked(complexes))},
        stack,
        lambda complex_: complex_.edges.ndim > 2,
    ),
    Kind("complex", (Complex,), _described_complex, _complex),
    constructed(
        "decomposition", Decomposition, "gradient curl harmonic gradient_potential curl_potential"
    ),
    constructed(
        "ranking",
        Ranking,
        "scores names components local_inconsistency global_inconsistency complex parts",
    ),
]
