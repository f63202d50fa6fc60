"""Numbering a pattern's rows so that neighbours lie close and slices need little filling."""

from typing import Any

import numpy as np

WINDOWS = 1, 64, 256, 1024
"""Rows are sorted by length within the smallest window that needs little filling."""


def order_rows(
    starts: np.ndarray, neighbours: np.ndarray, slice_rows: int
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Order the rows of a symmetric CSR pattern.

    Returns:
        The node in each row, each node's connected component, and whether neighbours lie close.
    """
    size, lengths = len(starts) - 1, np.diff(starts)
    order, parents = _search(
        starts, neighbours, np.argmax(lengths, keepdims=True) if size else lengths
    )
    components, roots = _components(starts, neighbours, order)
    width = _bandwidth(order, parents)
    if width < size // 2:  # Searching again from the rim narrows the levels.
        order, parents = _search(starts, neighbours, roots)
        order = order[np.argsort(components[order], kind="stable")]
        width = _bandwidth(order, parents)
    else:
        order = np.r_[order, np.flatnonzero(components)]

    for window in WINDOWS if width < size // 4 else ():
        windowed = order[_longest_first(lengths[order], window)]
        heights = np.maximum.reduceat(lengths[windowed], np.arange(0, size, slice_rows))
        if slice_rows * heights.sum() < (1.06 if 4 * window <= width else 1.3) * len(neighbours):
            return windowed, components, True
    # With no locality to keep, sort all rows: hubs then also share cache lines.
    return order[np.argsort(-lengths[order], kind="stable")], components, False


def order_members(pattern: Any, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Order many patterns that each fit in cache, by length alone; also label their components."""
    from scipy.sparse.csgraph import connected_components

    ones = type(pattern)((np.ones(pattern.nnz), pattern.indices, pattern.indptr), pattern.shape)
    order = _longest_first(lengths.ravel(), lengths.shape[1]).reshape(lengths.shape)
    return order % lengths.shape[1], connected_components(ones, connection="strong")[1]


def _longest_first(lengths: np.ndarray, window: int) -> np.ndarray:
    """Give the stable order that sorts each window by falling length."""
    keys = np.pad(-lengths.astype(np.int64), (0, -len(lengths) % window)).reshape(-1, window)
    ranks = np.sort(keys * window + np.arange(window)) % window
    return (ranks + window * np.arange(len(keys))[:, None]).ravel()[: len(lengths)]


def _search(
    starts: np.ndarray, neighbours: np.ndarray, roots: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give the nodes in breadth-first order from ``roots``, and each one's parent."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order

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
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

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
