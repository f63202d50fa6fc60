"""Sparse Gaussian elimination of a graph's nodes on the host, and the resistances that it gives."""

from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from jgsp.engine.arrays import check_memory
from jgsp.signal.reduction.circuits import components
lazy from jgsp.signal.reduction import kernels, substitution

SMALL, SMALL_FILL = 10_000, 1e6
"""Up to so many nodes, so many new entries cost less than compiling a solve."""
MAX_FILL = 2.5e7
STIFF = 1e6


class Elimination(NamedTuple):
    """What each node was joined to when its turn came.

    Attributes:
        order: The eliminated nodes.
        shares: A CSR array with a row for each of them, and a column for each node: its weights,
            over their total.
        totals: Those totals.
    """

    order: np.ndarray
    shares: Any
    totals: np.ndarray


def is_stiff(matrix: Any) -> bool:
    """Tell whether the weights differ so much that iterative solves are slow, or fail."""
    weights = matrix.data
    return bool(weights.max(initial=0) > STIFF * weights.min(initial=np.inf, where=weights > 0))


def eliminated(matrix: Any, solves: float, is_kept: np.ndarray | None = None) -> Elimination | None:
    """Eliminate all nodes but the kept ones, unless so many iterative solves would cost less."""
    size, entries = matrix.shape[0], matrix.nnz
    is_kept = np.zeros(size, bool) if is_kept is None else is_kept
    solves = np.inf if is_stiff(matrix) else solves
    fill = float(np.clip(solves * max(entries, 1) / 8, SMALL_FILL * (size <= SMALL), MAX_FILL))
    limits = 3 * entries + fill, 1500 * min(entries + fill, MAX_FILL)

    room = int(min(4 * size**2, entries + 3 * MAX_FILL))  # Unused pages take no memory.
    heads, weights = np.empty(room + entries, np.uint32), np.empty(room + entries)
    heads[:entries], weights[:entries] = matrix.indices, matrix.data
    begins, sizes = matrix.indptr[:-1].astype(np.int64), np.diff(matrix.indptr).astype(np.int64)
    steps = size - is_kept.sum()
    order, starts, totals = np.zeros(steps, int), np.zeros(steps + 1, int), np.zeros(steps)
    later, shares = np.empty(room, np.int32), np.empty(room)
    results = order, starts, later, shares, totals
    if not kernels.eliminate((begins, sizes, heads, weights), is_kept, limits, results):
        return None
    parts = shares[: starts[-1]], later[: starts[-1]], starts.astype(np.int32)
    return Elimination(order, csr_array(parts, (steps, size)), totals)


def pair_resistances(matrix: Any, pairs: np.ndarray, solves: int) -> np.ndarray | None:
    """Give the resistances between these pairs, unless so many solves would cost less."""
    if (done := eliminated(matrix, solves)) is None:
        return None
    ranks, labels, size = np.argsort(done.order), components(matrix), matrix.shape[0]
    starts, heads = done.shares.indptr, ranks.astype(np.uint32)[done.shares.indices]
    factor = starts.view(np.uint32), heads, done.shares.data, done.totals
    is_joined, ranked = labels[pairs[:, 0]] == labels[pairs[:, 1]], np.sort(ranks[pairs], axis=1)
    results = np.where(is_joined, 0, np.inf)
    if len(pairs) > size / 16:  # For so many, it pays to find those of all edges in one pass.
        linked = substitution.link_resistances(*factor), heads.view(np.int32), starts
        results += entries_of(csr_array(linked, (size, size), copy=True), *ranked.T)
    parents, has_parent = np.full(size, size), np.diff(starts) > 0
    parents[has_parent] = np.minimum.reduceat(heads, starts[:-1][has_parent])
    left = results == 0
    results[left] = substitution.follow_currents(*factor, parents, ranked[left])
    return results


def all_resistances(matrix: Any) -> np.ndarray:
    """Give the resistance between each two nodes, by the recurrence of ``link_resistances``."""
    size, remedy = matrix.shape[0], "Ask effective_resistance for the pairs that you need."
    check_memory(24 * size**2, f"A resistance matrix of {size:,} nodes", remedy, on_host=True)
    if (done := eliminated(matrix, np.inf)) is None:
        raise ValueError(f"This graph is too densely joined for a resistance matrix. {remedy}")
    ranks, results = np.argsort(done.order), np.zeros((size, size))
    starts, heads = done.shares.indptr, ranks[done.shares.indices]
    for k in np.flatnonzero(done.totals)[::-1]:
        near, shares = heads[starts[k] : starts[k + 1]], done.shares.data[starts[k] : starts[k + 1]]
        row = shares @ results[near, k + 1 :]
        row += 1 / done.totals[k] - shares @ row[near - k - 1] / 2
        results[k, k + 1 :] = results[k + 1 :, k] = row
    labels, results = components(matrix), results.take(ranks, axis=0).take(ranks, axis=1)
    results[labels[:, None] != labels[None]] = np.inf
    return results


def entries_of(matrix: Any, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Look up entries of a CSR array; SciPy searches by halves only if its rows are sorted."""
    matrix.sum_duplicates()
    return matrix[rows, columns] if len(rows) else np.zeros(0)
