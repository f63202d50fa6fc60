"""Two ways to process many graphs at once: a padded stack, and one disconnected union."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import Any, cast

import jax
import numpy as np

from jgsp.engine.padding import bucket, ragged
from jgsp.engine.tracing import array_module, eager_unless_traced, is_traced
from jgsp.graphs.edges import Duplicates, checked_edges
from jgsp.graphs.graph import Graph
from jgsp.graphs.pattern import Pattern

_SMALL = 2048
"""Up to this many nodes a graph fits in cache, so a stack need not order each for locality."""
_FIELDS = {"edges": 1, "weights": 1, "types": 1, "coordinates": 0}
"""A graph's arrays, and whether they have a row for each edge."""


def stack(items: Iterable[Any]) -> Any:
    """Pad graphs, complexes or their signals to one size and stack them for ``jax.vmap``.

    Sizes are rounded up to a few buckets, the same for graphs and for their node or edge
    signals, so that different batches share compiled code. Padding changes no result.
    Names are dropped, and so are coordinates unless all graphs have them alike.

    Examples:
        >>> from jgsp.graphs import path, ring
        >>> stack([path(3), ring(20)]).node_mask.sum(axis=1).tolist()
        [3, 20]
        >>> stack([np.ones((3, 5)), np.ones((20, 5))]).shape
        (2, 32, 5)
    """
    items = list(items)
    if not items:
        raise ValueError("There is nothing to stack: pass at least one graph or signal.")
    if len({hasattr(item, "padded") and type(item) for item in items}) > 1:
        raise TypeError("Stack graphs, complexes and signals in separate calls.")
    if not hasattr(items[0], "padded"):
        return _stack_signals(items)
    if isinstance(items[0], Graph):
        items = _with_shared_coordinates(items)
        kinds = {(g.directed, g.types is None, g._members is None, g.edges.ndim) for g in items}
        is_small = max(graph.num_nodes for graph in items) <= _SMALL
        is_plain = len(kinds) == 1 and kinds.pop()[2:] == (True, 2)
        if is_small and is_plain and not is_traced([graph.edges for graph in items]):
            return _stack_small(items)
    columns = zip_longest(*(item.padding_sizes() for item in items), fillvalue=0)
    sizes = [int(max(column)) for column in columns]
    padded = [item.padded(*sizes) for item in items]
    if len({jax.tree.structure(item) for item in padded}) > 1:
        raise ValueError(
            "Stacked graphs must agree in being directed, in having edge types, "
            "and in their number of members. Stack each kind on its own."
        )
    return jax.tree.map(lambda *leaves: jax.device_put(array_module(leaves).stack(leaves)), *padded)


def unstacked(batch: Any) -> list[Any]:
    """Give the members of a stack on the host, still padded."""
    leaves, structure = jax.tree.flatten(jax.device_get(batch))
    return [jax.tree.unflatten(structure, row) for row in zip(*leaves, strict=True)]


def _stack_small(graphs: list[Graph]) -> Graph:
    counts = np.array([np.asarray(graph._counts) for graph in graphs])
    shape = bucket(max(g.num_nodes for g in graphs)), bucket(max(g.num_edges for g in graphs))
    fields = [
        end_to_end([getattr(graph, name) for graph in graphs], counts[:, axis])
        for name, axis in _FIELDS.items()
    ]
    return _cut_up(fields, counts, shape, graphs[0].directed)


def _cut_up(fields: list[Any], counts: np.ndarray, shape: tuple[int, int], directed: bool) -> Graph:
    """Make a stack of graphs whose fields lie end to end; one by one would take far longer."""
    pattern = Pattern.stacked(
        fields[0], counts, shape, directed=directed, typed=fields[2] is not None
    )
    with eager_unless_traced(fields):
        edges, weights, types, coordinates = (
            jax.tree.map(partial(ragged, lengths=counts[:, axis], rows=shape[axis]), field)
            for field, axis in zip(fields, _FIELDS.values(), strict=True)
        )
    with eager_unless_traced():
        sizes = jax.device_put(counts.astype(np.int32))
    return Graph(edges, weights, types, coordinates, sizes, pattern, None, shape[0], directed, None)


def stack_edges(
    edges: Iterable[Any],
    weights: Iterable[Any] | None = None,
    *,
    num_nodes: Any = None,
    directed: bool = False,
    duplicates: Duplicates = None,
) -> Graph:
    """Make a :func:`stack` straight from edge lists, which is much faster for many small graphs.

    The arguments are those of :meth:`Graph.from_edges`; ``edges``, ``weights`` and ``num_nodes``
    have one entry a graph.

    Examples:
        >>> stack_edges([[(0, 1)], [(0, 1), (1, 2), (2, 1)]]).edge_mask.sum(axis=1).tolist()
        [1, 2]
    """
    lists = [np.asarray(pairs) if len(pairs) else np.zeros((0, 2), int) for pairs in edges]
    values = None if weights is None else list(weights)
    sizes = None if num_nodes is None else np.asarray(num_nodes)
    for name, part in ("weights", values), ("num_nodes", sizes):
        if part is not None and (getattr(part, "ndim", 1) != 1 or len(part) != len(lists)):
            raise ValueError(f"{name} needs one entry for each of the {len(lists):,} graphs.")
    options: dict[str, Any] = {"directed": directed, "duplicates": duplicates}
    try:
        return _stack_lists(lists, values, sizes, options)
    except TypeError, ValueError:  # One at a time, a faulty graph gets a message of its own.
        pass
    graphs = []
    for i, pairs in enumerate(lists):
        own, size = (None if part is None else part[i] for part in (values, sizes))
        try:
            graphs.append(Graph.from_edges(pairs, own, num_nodes=size, **options))
        except (TypeError, ValueError) as error:
            raise type(error)(f"In graph {i}: {error}") from None
    return stack(graphs)


def _stack_lists(
    lists: list[np.ndarray], weights: Any, sizes: Any, options: dict[str, Any]
) -> Graph:
    """Check and merge the edges of all graphs as those of their union."""
    lengths = np.array([len(pairs) for pairs in lists])
    edges, _ = checked_edges(np.concatenate(lists), None)
    owners, needed = np.repeat(np.arange(len(lists)), lengths), np.zeros(len(lists), np.int32)
    np.maximum.at(needed, owners, np.maximum(*edges.T) + 1)
    sizes = needed if sizes is None else sizes.astype(np.int64, casting="safe")
    fits = weights is None or [len(part) for part in weights] == lengths.tolist()
    if not fits or (sizes < needed).any() or sizes.max() > _SMALL:
        raise ValueError("These graphs must be built one by one.")
    rows = bucket(int(sizes.max()))
    weights = weights and end_to_end(weights, lengths)
    whole = Graph.from_edges(edges + rows * owners[:, None], weights, **options)
    edges = np.asarray(whole.edges)
    counts = np.c_[sizes, np.bincount(edges[:, 0] // rows, minlength=len(lists))]
    shape = rows, bucket(int(counts[:, 1].max()))
    return _cut_up([edges % rows, whole.weights, None, None], counts, shape, whole.directed)


def end_to_end(arrays: list[Any], lengths: Iterable[int]) -> Any:
    """Lay the leading rows of arrays end to end, unless one is missing."""
    if any(array is None for array in arrays):
        return None
    xp = array_module(arrays)
    return xp.concatenate([xp.asarray(a)[:n] for a, n in zip(arrays, lengths, strict=True)])


def _with_shared_coordinates(graphs: list[Graph]) -> list[Graph]:
    kinds = {None if g.coordinates is None else g.coordinates.shape[1:] for g in graphs}
    return graphs if len(kinds) == 1 else [replace(graph, coordinates=None) for graph in graphs]


def _stack_signals(signals: list[Any]) -> jax.Array:
    xp = array_module(signals)
    signals = [xp.asarray(signal) for signal in signals]
    if any(signal.ndim == 0 or signal.shape[1:] != signals[0].shape[1:] for signal in signals):
        if any(signal.dtype == object for signal in signals):
            raise TypeError(
                "Only graphs, complexes and signals can be stacked. Make operators and bases "
                "from a stack, under jax.vmap."
            )
        shapes = sorted({signal.shape for signal in signals})[:4]
        raise ValueError(f"Signals need a first axis, and may differ only in it; got {shapes}.")
    lengths = np.array([len(signal) for signal in signals])
    return ragged(xp.concatenate(signals), lengths, bucket(int(lengths.max())))


def union[Member](graphs: Iterable[Member]) -> Member:
    """Join graphs, or complexes, into a disconnected one in which every reduction is per member.

    Nodes, edges and higher cells keep their order, so the union's signals are the members'
    concatenated. Names are dropped, and so are coordinates unless all members have them alike.

    Examples:
        >>> from jgsp.graphs import path
        >>> union([path(2), path(3)]).graph_ids.tolist()
        [0, 0, 1, 1, 1]
    """
    items: list[Any] = list(graphs)
    if not items:
        raise ValueError("There is nothing to join: pass at least one graph or complex.")
    join: Any = _joined if isinstance(items[0], Graph) else getattr(items[0], "_joined", None)
    if join is None or not all(isinstance(item, type(items[0])) for item in items):
        raise TypeError("Join either graphs or complexes. For their signals, use concatenate.")
    return cast(Member, join(items))


def _joined(graphs: list[Graph]) -> Graph:
    graphs = _with_shared_coordinates(graphs)
    if len({(graph.directed, graph.types is None) for graph in graphs}) > 1:
        raise ValueError("Joined graphs must agree in being directed, and in having edge types.")
    edges, _, types = zip(*(graph._on_host(weights=False) for graph in graphs), strict=True)
    sizes = np.array([np.asarray(graph._counts)[0] for graph in graphs], np.int64)
    starts = np.cumsum(sizes) - sizes

    return Graph.from_edges(
        np.concatenate([pairs + start for pairs, start in zip(edges, starts, strict=True)]),
        end_to_end([graph.weights for graph in graphs], map(len, edges)),
        num_nodes=int(sizes.sum()),
        directed=graphs[0].directed,
        types=end_to_end(list(types), map(len, edges)),
        coordinates=end_to_end([graph.coordinates for graph in graphs], sizes),
    )._as_union(sizes)
