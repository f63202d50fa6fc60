"""Graphs made from other graphs. Their edges are found on the host; weights may be traced."""

from typing import Any, NamedTuple

import numpy as np

from jgsp.engine.tracing import array_module, eager_unless_traced, is_traced
from jgsp.graphs.checks import check_size
from jgsp.graphs.edges import whole_numbers
from jgsp.graphs.graph import Graph
from jgsp.graphs.pairs import ranges


def subgraph(graph: Graph, nodes: Any) -> Graph:
    """Keep some nodes, in the order given, and the edges among them, in their old order.

    Weights, types, coordinates and names go with them. A union stays a union.

    Args:
        graph: Its weights may be traced.
        nodes: Different node ids, or a boolean mask of shape ``(N,)``.

    Examples:
        >>> from jgsp.graphs import path
        >>> subgraph(path(5), [4, 3, 0]).edges.tolist()
        [[1, 0]]
    """
    edges, types, size = host_structure(graph)
    nodes = checked_nodes(nodes, graph.num_nodes, size)
    ids = np.full(size, -1)
    ids[nodes] = np.arange(len(nodes))
    repeated = nodes[ids[nodes] != np.arange(len(nodes))]
    if len(repeated):
        raise ValueError(f"Node {repeated[0]} is listed more than once. List each node once.")
    kept, names = np.flatnonzero((ids[edges] >= 0).all(axis=1)), graph.names
    result = Graph.from_edges(
        ids[edges[kept]],
        take_rows(graph.weights, kept),
        num_nodes=len(nodes),
        directed=graph.directed,
        types=take_rows(types, kept),
        coordinates=take_rows(graph.coordinates, nodes),
        names=None if names is None else [names[node] for node in nodes.tolist()],
    )
    return _with_members(result, graph, nodes)


def line_graph(graph: Graph) -> Graph:
    """Make a node of each edge, in order, and join those that meet; all weights are 1.

    In a directed graph, an arc leads to the arcs that leave its head. Coordinates are the edges'
    midpoints. The old weights play no part, and a union stays a union.

    Examples:
        >>> from jgsp.graphs import star
        >>> line_graph(star(4)).edges.tolist()
        [[0, 1], [0, 2], [1, 2]]
    """
    edges, _, size = host_structure(graph)
    tails, heads = edges.T
    # Sort the ends at which an edge can be entered by node: each edge leads to a run of them.
    two_way = np.flatnonzero((tails != heads) & (not graph.directed))
    ends, owners = np.r_[tails, heads[two_way]], np.r_[np.arange(len(edges)), two_way]
    order = np.argsort(ends * len(edges) + owners)
    ends, owners = ends[order], owners[order]
    bounds = np.r_[0, np.cumsum(np.bincount(ends, minlength=size))]
    if graph.directed:
        starts, stops = bounds[heads[owners]], bounds[heads[owners] + 1]
    else:
        starts, stops = np.arange(1, len(ends) + 1), bounds[ends + 1]
    remedy = "A node of degree d gives about d²/2 of them: remove the largest hubs first."
    check_size(len(edges), int((stops - starts).sum()), remedy)
    runs, steps = ranges(stops - starts)

    points = graph.coordinates
    result = Graph.from_edges(
        np.c_[owners[runs], owners[starts[runs] + steps]],
        num_nodes=len(edges),
        directed=graph.directed,
        coordinates=None
        if points is None
        else (take_rows(points, tails) + take_rows(points, heads)) / 2,
    )
    return _with_members(result, graph, tails)


def cartesian_product(first: Graph, second: Graph) -> Graph:
    """Make the graph with adjacency ``A ⊗ I + I ⊗ B``, whose edges move in one factor at a time.

    Node ``(a, b)`` is ``a * N2 + b``, so a signal of shape ``(N1, N2)`` ravels onto it. The
    factors' weights may be traced. The product is directed if either factor is.

    Examples:
        >>> from jgsp.graphs import path
        >>> cartesian_product(path(2), path(2)).edges.tolist()
        [[0, 2], [1, 3], [0, 1], [2, 3]]
    """
    return _product(first, second, (True, False), (False, True))


def tensor_product(first: Graph, second: Graph) -> Graph:
    """Make the Kronecker product ``A ⊗ B``; see :func:`cartesian_product` for the rest."""
    return _product(first, second, (True, True))


def strong_product(first: Graph, second: Graph) -> Graph:
    """Add the :func:`cartesian_product` and the :func:`tensor_product`."""
    return _product(first, second, (True, False), (False, True), (True, True))


class _Entries(NamedTuple):
    """Some entries of a matrix."""

    pairs: np.ndarray
    weights: Any

    def off_diagonal(self) -> _Entries:
        kept = np.flatnonzero(self.pairs[:, 0] != self.pairs[:, 1])
        return _Entries(self.pairs[kept], self.weights[kept])

    def mirrored(self) -> _Entries:
        """Give the entries that an undirected edge list leaves implied."""
        pairs, weights = self.off_diagonal()
        return _Entries(pairs[:, ::-1], weights)


def _product(first: Graph, second: Graph, *terms: tuple[bool, bool]) -> Graph:
    """Sum Kronecker products; a term says of each factor whether to use it or the identity."""
    _check_source(first)
    _check_source(second)
    directed = first.directed or second.directed
    (rows, left), (columns, right) = _factor(first, directed), _factor(second, directed)
    blocks = [(a, b) for i, j in terms for a in left[i] for b in right[j]]
    if not directed:  # Two undirected edges cross: ab with a'b', and also ab' with a'b.
        blocks += [(a.off_diagonal(), b.mirrored()) for a, b in blocks]
    check_size(rows * columns, sum(len(a.pairs) * len(b.pairs) for a, b in blocks))

    xp = array_module(first.weights, second.weights)
    edges = [(a.pairs[:, None] * columns + b.pairs).reshape(-1, 2) for a, b in blocks]
    return Graph.from_edges(
        np.concatenate(edges),
        xp.concatenate([xp.outer(a.weights, b.weights).ravel() for a, b in blocks]),
        num_nodes=rows * columns,
        directed=directed,
        duplicates="sum",  # Loops and edge types can give one pair more than once.
    )


def _factor(graph: Graph, directed: bool) -> tuple[int, dict[bool, list[_Entries]]]:
    """Give a graph's size, and the entries of its adjacency (true) and its identity (false)."""
    edges, _, size = host_structure(graph)
    adjacency = [_Entries(edges, take_rows(graph.weights, np.arange(len(edges))))]
    if directed and not graph.directed:
        adjacency.append(adjacency[0].mirrored())
    identity = _Entries(np.c_[:size, :size], np.ones(size, graph.weights.dtype))
    return size, {True: adjacency, False: [identity]}


def _check_source(graph: Graph) -> None:
    if not isinstance(graph, Graph):
        raise TypeError(
            f"Expected a Graph, not {type(graph).__name__}. Convert it with a Graph.from_* method."
        )
    if graph.edges.ndim > 2 or is_traced(graph.edges):
        raise ValueError(
            "New edges are found on the host, so the graph cannot be a stack or an argument of "
            "jit or vmap. Derive each graph before stacking; to trace weights, close over the "
            "graph and use graph.with_weights."
        )


def host_structure(graph: Graph) -> tuple[np.ndarray, np.ndarray | None, int]:
    """Give the edges, their types and the number of nodes, all without padding."""
    _check_source(graph)
    edges, _, types = graph._on_host(weights=False)
    return edges.astype(np.int64), types, int(np.asarray(graph._counts)[0])


def take_rows(array: Any, rows: np.ndarray) -> Any:
    """Gather in NumPy if possible, since JAX compiles for each size."""
    return None if array is None else (array if is_traced(array) else np.asarray(array))[rows]


def checked_nodes(values: Any, padded_size: int, size: int) -> np.ndarray:
    if is_traced(values):
        raise TypeError("The nodes decide the edges, so choose them outside jit and vmap.")
    nodes = np.asarray(values)
    if nodes.ndim != 1 or (nodes.dtype == bool and len(nodes) != padded_size):
        raise ValueError(
            f"nodes must be a sequence of ids, or a mask of shape ({padded_size},); "
            f"got {nodes.dtype} of shape {nodes.shape}."
        )
    nodes = np.flatnonzero(nodes) if nodes.dtype == bool else whole_numbers(nodes, "Node id")
    if (nodes >= size).any():
        raise ValueError(f"Node id {int(nodes.max())} is out of range for {size} nodes.")
    return nodes.astype(np.int64)


def _with_members(result: Graph, source: Graph, nodes: np.ndarray) -> Graph:
    """Put each new node in the member of the union that holds its entry in ``nodes``."""
    if source._members is None:
        return result
    with eager_unless_traced():
        ids = np.asarray(source.graph_ids)[nodes]
    if (np.diff(ids) < 0).any():
        raise ValueError(
            "A union keeps its members in order, and this would mix them. List the nodes member "
            "by member, or derive each member and join the results with jgsp.union."
        )
    return result._as_union(np.bincount(ids, minlength=source.num_graphs))
