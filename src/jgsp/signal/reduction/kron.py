"""Kron reduction: the graph on some nodes that draws the same currents as the whole."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
lazy from scipy.sparse import csr_array

from jgsp.engine.arguments import count
from jgsp.engine.arrays import check_memory
from jgsp.engine.tracing import array_module, departure, eager_unless_traced, is_traced
from jgsp.graphs import Graph, subgraph
from jgsp.graphs.checks import check_size
from jgsp.graphs.derived import checked_nodes, host_structure, take_rows
from jgsp.graphs.pairs import pair_keys, ranges
from jgsp.operators import laplacian
from jgsp.signal.reduction.circuits import components, conductances, links, rewired, summed
from jgsp.signal.reduction.elimination import Elimination, eliminated, entries_of
from jgsp.signal.restoration.smoothing import interpolate

REMEDY = (
    "Keep fewer nodes, or nodes that cut the rest into small pieces. "
    "jgsp.signal.kron_pyramid and jgsp.signal.coarsen stay sparse."
)


def kron_reduce(graph: Graph, keep: Any, *, max_edges: int = 10_000_000) -> Graph:
    """Give the graph whose Laplacian is the Schur complement on the kept nodes.

    It preserves the effective resistances between them (Dörfler, Bullo 2013). Two kept nodes are
    joined if an edge or a path through removed nodes joins them. Names and coordinates go with the
    nodes, and a union stays a union; loops and edge types are dropped.

    Args:
        graph: An undirected graph without negative weights, which may be traced.
        keep: Different node ids, in the order of the result, or a boolean mask.
        max_edges: Refuse, before any solve, a reduction that may add more edges.

    Examples:
        >>> from jgsp.graphs import path
        >>> reduced = kron_reduce(path(6), [5, 4, 0])
        >>> reduced.edges.tolist(), reduced.weights.tolist()
        ([[0, 1], [1, 2]], [1.0, 0.25])
    """
    weights, max_edges = conductances(graph, "kron_reduce"), count(max_edges, "max_edges")
    nodes, removal = subgraph(graph, keep), Removal.of(graph, keep)
    if removal.new_edges > max_edges:
        raise ValueError(
            f"The reduced graph would be too dense: up to {removal.new_edges:,} new edges, beyond "
            f"max_edges={max_edges:,}. Each piece of removed nodes joins all its kept neighbours, "
            f"and one has {removal.widest:,}. {REMEDY}"
        )
    check_size(nodes.num_nodes, removal.new_edges, REMEDY)
    pairs, weights = removal.pairs(), take_rows(weights, np.arange(len(removal.edges)))
    if not is_traced(weights):
        matrix = links(removal.edges, weights, len(removal.pieces))
        done = eliminated(matrix, removal.widest, removal.pieces < 0)
        if done is not None:
            values = _eliminated_weights(matrix, done, pairs, removal.kept)
            return rewired(nodes, pairs, values.astype(weights.dtype))
    with eager_unless_traced(weights):
        return rewired(nodes, pairs, _solved_weights(removal, weights, pairs))


class Removal(NamedTuple):
    """The structure of a reduction, with the nodes renumbered so that the kept ones come first.

    Attributes:
        edges: All edges.
        kept: How many nodes are kept.
        pieces: The component of each removed node among the removed ones; -1 for kept nodes, and
            for those that no path joins to one.
        borders: A CSR array that lists each piece's kept neighbours, in order.
    """

    edges: np.ndarray
    kept: int
    pieces: np.ndarray
    borders: Any

    @classmethod
    def of(cls, graph: Graph, keep: Any) -> Removal:
        edges, _, size = host_structure(graph)
        keep, numbers = checked_nodes(keep, graph.num_nodes, size), np.full(size, -1)
        numbers[keep] = np.arange(kept := len(keep))
        numbers[numbers < 0] = np.arange(kept, size)
        tails, heads = numbers[edges.T]
        low, high = np.minimum(tails, heads), np.maximum(tails, heads)
        edges, is_inner, is_crossing = np.c_[low, high], low >= kept, (low < kept) & (high >= kept)
        pieces = components(links(edges[is_inner], np.ones(is_inner.sum()), size))
        touches = np.ones(is_crossing.sum(), bool), (pieces[high[is_crossing]], low[is_crossing])
        borders = csr_array(touches, (size, kept))
        return cls(edges, kept, np.where(np.diff(borders.indptr)[pieces] > 0, pieces, -1), borders)

    @property
    def widest(self) -> int:
        """The most kept neighbours that a piece has."""
        return int(np.diff(self.borders.indptr).max(initial=0))

    @property
    def new_edges(self) -> int:
        """A bound on the pairs that the pieces join."""
        sizes = np.diff(self.borders.indptr).astype(np.int64)
        touched = np.count_nonzero(np.bincount(self.borders.indices))
        return int(min(sizes @ (sizes - 1), touched * (touched - 1)) // 2)

    def pairs(self) -> np.ndarray:
        """List the result's edges, in lexical order."""
        tails, heads = self.edges[self.edges[:, 1] < self.kept].T
        joined = csr_array((np.ones(len(tails), bool), (tails, heads)), (self.kept,) * 2)
        # The product is symmetric, and converting its transpose sorts the rows in linear time.
        joined = (joined + (self.borders.T.tocsr() @ self.borders).T.tocsr()).tocoo()
        return np.stack(joined.coords, axis=1).compress(joined.row < joined.col, axis=0)


def _eliminated_weights(matrix: Any, done: Elimination, pairs: np.ndarray, kept: int) -> np.ndarray:
    """Add up what each elimination put between kept nodes: densely, where that was most pairs."""
    reaches = done.shares[:, :kept]
    reaches.data *= np.repeat(np.sqrt(done.totals), np.diff(reaches.indptr))
    is_long = np.diff(reaches.indptr) > kept / 5
    short = reaches[~is_long]
    sums = matrix[:kept, :kept] + (short.T.tocsr() @ short).T.tocsr()
    if not is_long.any():
        return entries_of(sums, *pairs.T)
    long = reaches[is_long].toarray()
    return (sums.toarray() + long.T @ long)[pairs[:, 0], pairs[:, 1]]


def _solved_weights(removal: Removal, weights: Any, pairs: np.ndarray) -> Array:
    """Hold one kept node at 1 and the rest at 0: the currents into those are its new weights.

    Each piece gets copies of its neighbours, so that one solve serves a node of every piece.
    """
    (low, high), kept, borders = removal.edges.T, removal.kept, removal.borders
    size, copies, sizes = len(removal.pieces), borders.nnz, np.diff(borders.indptr)
    keys = pair_keys(pairs[:, 0].astype(np.int64), pairs[:, 1], kept)
    direct = (high < kept) & (low != high)
    places = np.searchsorted(keys, pair_keys(low[direct], high[direct], kept))
    result = summed(weights[np.flatnonzero(direct)], places, len(pairs))
    if removal.widest < 2:
        return result
    needed = 16 * weights.dtype.itemsize * (size + copies + np.sum(low < kept)) * removal.widest
    check_memory(needed, "Solving for the reduced weights", REMEDY)

    used = np.flatnonzero(removal.pieces[high] >= 0)
    low, high, weights = low[used], high[used], weights[used]
    crossing = np.flatnonzero(low < kept)
    pieces, ends = removal.pieces[high[crossing]], low[crossing]
    colours = ranges(sizes)[1]
    own = entries_of(
        csr_array((colours, borders.indices, borders.indptr), borders.shape), pieces, ends
    )
    low[crossing] = size + borders.indptr[pieces] + own
    types = np.arange(len(used))  # Parallel edges stay apart.
    split = Graph.from_edges(np.c_[low, high], weights, num_nodes=size + copies, types=types)
    held = np.zeros((size + copies, removal.widest), weights.dtype)
    held[size + np.arange(copies), colours] = 1
    potentials = interpolate(laplacian(split), held, np.arange(len(held)) >= size, fill=0.0)

    potentials = array_module(potentials).asarray(potentials)
    rows, others = ranges(own)  # Each crossing edge, with each earlier neighbour of its piece.
    currents = weights[crossing[rows]] * potentials[high[crossing][rows], others]
    partners = borders.indices[borders.indptr[pieces[rows]] + others].astype(np.int64)
    places = np.searchsorted(keys, pair_keys(ends[rows], partners, kept))
    result += summed(currents, places, len(pairs))
    # Rounding may take a tiny weight below zero; its derivative is still right.
    if not is_traced(result):
        return np.maximum(result, 0)
    return jnp.maximum(lax.stop_gradient(result), 0) + departure(result)
