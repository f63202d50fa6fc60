"""Numbering a pattern's rows so that neighbours lie close and slices need little filling."""

from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import breadth_first_order, connected_components

WINDOWS = 1, 64, 256, 1024
"""Rows are sorted by length within the smallest window that needs little filling."""


def order_rows(
    starts: np.ndarray, neighbours: np.ndarray, slice_rows: int, lengths: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Order the rows of a symmetric CSR pattern, or of a diagonal block of rows of these lengths.

    Returns:
        The node in each row, each node's connected component, and whether neighbours lie close.
    """
    size, lengths = len(starts) - 1, np.diff(starts) if lengths is None else lengths
    order, parents = search(
        starts, neighbours, np.argmax(lengths, keepdims=True) if size else lengths
    )
    components, roots = _components(starts, neighbours, order)
    width = _bandwidth(order, parents)
    if width < size // 2:  # Searching again from the rim narrows the levels.
        order, parents = search(starts, neighbours, roots)
        order = order[np.argsort(components[order], kind="stable")]
        width = _bandwidth(order, parents)
    else:
        order = np.r_[order, np.flatnonzero(components)]

    if width < size // 4:
        slacks = [0.06 if 4 * window <= width else 0.3 for window in WINDOWS]
        order, is_local = order_by_length(order, lengths, slice_rows, slacks)
        return order, components, is_local
    return order_by_length(order, lengths, slice_rows, [])[0], components, False


def order_by_length(
    order: np.ndarray, lengths: np.ndarray, slice_rows: int, slacks: list[float]
) -> tuple[np.ndarray, bool]:
    """Sort rows by length in the first window whose slices are within its slack of being full.

    Failing that, sort them all: hubs then also share cache lines. Tell whether a window served.
    """
    for window, slack in zip(WINDOWS, slacks, strict=False):
        windowed = order[_longest_first(lengths[order], window)]
        if slice_rows * tier_count(lengths[windowed], slice_rows) < (1 + slack) * lengths.sum():
            return windowed, True
    return order[np.argsort(-lengths[order], kind="stable")], False


def tier_count(lengths: np.ndarray, slice_rows: int) -> int:
    """Add up the length of each slice's longest row."""
    return int(np.maximum.reduceat(lengths, np.arange(0, len(lengths), slice_rows)).sum())


def order_members(pattern: Any, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Order many patterns that each fit in cache, by length alone; also label their components."""
    ones = type(pattern)((np.ones(pattern.nnz), pattern.indices, pattern.indptr), pattern.shape)
    order = _longest_first(lengths.ravel(), lengths.shape[1]).reshape(lengths.shape)
    return order % lengths.shape[1], connected_components(ones, connection="strong")[1]


def _longest_first(lengths: np.ndarray, window: int) -> np.ndarray:
    """Give the stable order that sorts each window by falling length."""
    keys = np.pad(-lengths.astype(np.int64), (0, -len(lengths) % window)).reshape(-1, window)
    ranks = np.sort(keys * window + np.arange(window)) % window
    return (ranks + window * np.arange(len(keys))[:, None]).ravel()[: len(lengths)]


def search(
    starts: np.ndarray, neighbours: np.ndarray, roots: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give the nodes in breadth-first order from ``roots``, and each one's parent."""
    # An extra node that points at every root lets one search cover them all.
    size, heads = len(starts) - 1, np.r_[neighbours, roots.astype(neighbours.dtype)]
    rows = np.r_[starts, starts[-1:] + len(roots)]
    order, parents = breadth_first_order(
        csr_array((np.ones(len(heads)), heads, rows), (size + 1,) * 2), size
    )
    return order[1:], parents[:size]


def _components(
    starts: np.ndarray, neighbours: np.ndarray, found: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Label the components, given the nodes of number 0; also give the last node of each."""
    size = len(starts) - 1
    labels, rest = np.zeros(size, np.int32), np.delete(np.arange(size), found)
    if not len(rest):
        return labels, found[-1:]
    pattern = csr_array((np.ones(len(neighbours), bool), neighbours, starts), (size, size))
    count, others = connected_components(pattern[rest][:, rest], connection="strong")
    labels[rest], roots = others + 1, np.full(count + 1, found[-1])
    roots[others + 1] = rest
    return labels, roots


def _bandwidth(order: np.ndarray, parents: np.ndarray) -> int:
    """Give the farthest that a node lies behind its parent in a search."""
    rank = np.full(len(parents) + 1, len(parents))
    rank[order] = np.arange(len(order))
    return int((rank[order] - rank[parents[order]]).max(initial=0))
