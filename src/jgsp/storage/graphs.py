"""Graphs, as their edges and weights."""

from typing import Any

import jax
import numpy as np

from jgsp.engine.arrays import check_memory
from jgsp.engine.blocks import Blocks
from jgsp.graphs import Graph, stack
from jgsp.graphs.batching import _FIELDS, _SMALL, _cut_up, unstacked
from jgsp.graphs.edges import checked_edges
from jgsp.storage.kinds import Inline, Kind, OnDevice


def member_sizes(members: Blocks | None, size: int) -> Any:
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


def leading_rows(array: Any, size: int) -> OnDevice | None:
    """Leave out a JAX array's padding."""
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
        "coordinates": leading_rows(graph.coordinates, size),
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
    if padding[0] < graph.num_nodes or padding[1] < graph.num_edges:
        raise ValueError("A graph exceeds its padded size.")
    check_room(*padding)
    return graph.padded(*padding, *graph.padding_sizes()[2:])


def _described_graphs(graphs: Graph) -> dict[str, Any]:
    if graphs.edges.ndim > 3:
        raise TypeError("It is a stack of stacks. Save a list of stacks.")
    sizes = np.asarray(graphs._counts)

    def joined(array: Any, axis: int) -> np.ndarray:
        return np.asarray(np.asarray(array)[np.arange(array.shape[1]) < sizes[:, axis, None]])

    members = None
    if graphs._members is not None:
        pairs = zip(unstacked(graphs._members), sizes[:, 0], strict=True)
        members = np.concatenate([member_sizes(*pair) for pair in pairs])
    points = graphs.coordinates
    return {
        "sizes": sizes.astype(np.int64),
        "directed": graphs.directed,
        "edges": joined(graphs.edges, 1),
        "weights": OnDevice(joined(graphs.weights, 1)),
        "types": None if graphs.types is None else joined(graphs.types, 1),
        "coordinates": None if points is None else OnDevice(joined(points, 0)),
        "members": members,
        "padding": Inline((graphs.num_nodes, graphs.num_edges)),
    }


def _graphs(sizes: np.ndarray, directed: bool, padding: Any, members: Any, **arrays: Any) -> Any:
    """Cut the members out of arrays in which they lie end to end."""
    check_room(*(len(sizes) * size for size in padding))
    if (sizes > padding).any():
        raise ValueError("A graph in a stack exceeds the padded size.")
    if members is None and padding[0] <= _SMALL:
        return _small_graphs(sizes, directed, tuple(padding), **arrays)
    ends = np.cumsum(sizes, axis=0)[:-1]
    cuts = {name: ends[:, axis] for name, axis in _FIELDS.items()} | {"members": len(sizes)}
    parts = {
        name: [None] * len(sizes) if array is None else np.split(np.asarray(array), cuts[name])
        for name, array in (arrays | {"members": members}).items()
    }
    graphs = [
        _unpadded_graph(num_nodes=size, directed=directed, **{n: p[i] for n, p in parts.items()})
        for i, size in enumerate(sizes[:, 0])
    ]
    return stack([_padded_graph(graphs[0], padding), *graphs[1:]])  # The largest sets the size.


def _small_graphs(sizes: Any, directed: bool, padding: Any, edges: Any, **arrays: Any) -> Graph:
    """Check all members as their union, since one by one would take far longer."""
    nodes, owners = sizes[:, 0], np.repeat(np.arange(len(sizes)), sizes[:, 1])
    edges, starts = checked_edges(edges, padding[0])[0], np.cumsum(nodes) - nodes
    spread = edges + starts[owners, None]
    whole = Graph.from_edges(spread, num_nodes=nodes.sum(), directed=directed, **arrays)
    if (edges >= nodes[owners, None]).any() or whole.num_edges != len(edges):
        raise ValueError("A graph in a stack repeats an edge, or exceeds its size.")
    fields = [edges if name == "edges" else getattr(whole, name) for name in _FIELDS]
    return _cut_up(jax.device_get(fields), sizes, padding, directed)


KINDS = [
    Kind("graph_stack", (Graph,), _described_graphs, _graphs, lambda graph: graph.edges.ndim > 2),
    Kind(
        "graph",
        (Graph,),
        _described_graph,
        lambda padding, **fields: _padded_graph(_unpadded_graph(**fields), padding),
    ),
]
