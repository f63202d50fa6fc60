"""Exact searches for nearby points, under the Minkowski distance of a given order."""

from typing import Any

import numpy as np
lazy from scipy.spatial import KDTree

from jgsp.graphs.checks import check_size

_TREE_DIMENSIONS = 16  # Beyond this a k-d tree prunes so little that matrix products are faster.


def pairs_within(points: np.ndarray, distance: float, order: float) -> np.ndarray:
    """List the pairs of points that lie at most ``distance`` apart, in sorted order."""
    tree, n = _tree(points), len(points)
    if n > 4096:  # Count on a sample first: listing too many pairs would exhaust memory.
        sample = points[np.random.default_rng(0).choice(n, 512, replace=False)]
        degree = _tree(sample).count_neighbors(tree, distance, order) / len(sample) - 1
        check_size(n, n * degree / 2, "Lower the distance, or join the k nearest instead.")
    pairs = tree.query_pairs(distance, order, output_type="ndarray")
    return pairs[np.argsort(pairs[:, 0] * n + pairs[:, 1])]


def nearest(points: np.ndarray, k: int, order: float) -> np.ndarray:
    """Give the ``k`` nearest points to each, itself included, by distance and then index."""
    # Only the first k copies of a point can be chosen, and more would make ties quadratic.
    ranked = np.lexsort(points.T)
    is_spare = np.zeros(len(points), bool)
    is_spare[ranked[k:]] = (points[ranked[k:]] == points[ranked[:-k]]).all(axis=1)
    candidates = np.flatnonzero(~is_spare)
    if order == 2 and points.shape[1] > _TREE_DIMENSIONS:
        return _nearest_by_products(points, candidates, k)

    tree = _tree(points[candidates])
    result, pending, asked = np.empty((len(points), k), int), ranked, k + 1
    while len(pending):
        asked = min(asked, len(candidates))
        distances, found = tree.query(
            points[pending], asked, p=order, workers=-1 if len(pending) > 4096 else 1
        )
        found = candidates[found]
        tied = np.flatnonzero((distances[:, 1:] == distances[:, :-1]).any(axis=1))
        found[tied] = np.take_along_axis(found[tied], np.lexsort((found[tied], distances[tied])), 1)
        result[pending] = found[:, :k]
        may_miss_a_tie = (distances[:, k - 1] == distances[:, -1]) & (asked < len(candidates))
        pending, asked = pending[may_miss_a_tie], 2 * asked
    return result


def _tree(points: np.ndarray) -> Any:
    return KDTree(points, leafsize=10 if points.shape[1] < 6 else 64)


def _nearest_by_products(points: np.ndarray, candidates: np.ndarray, k: int) -> np.ndarray:
    """Shortlist by ``|x - y|² = |x|² - 2 x·y + |y|²``, and rank by the true differences.

    Points are sorted along their main axis. Those that come next to a point bound the distance
    to its ``k``-th nearest, and only the slab within that bound has to be searched.
    """
    centred = points - np.median(points, axis=0)
    sample = centred[:: len(points) // 256 + 1]
    heights = centred @ np.linalg.svd(sample, full_matrices=False)[2][0]
    squares = np.einsum("ij,ij->i", centred, centred)
    pool = candidates[np.argsort(heights[candidates])]
    levels, lifted = heights[pool], np.c_[-2 * centred[pool], squares[pool]]
    rounding, span = 32 * points.shape[1] * np.finfo(float).eps, max(2 * k, 1024)

    result = np.empty((len(points), k), int)
    for rows in np.array_split(np.argsort(heights), len(points) // 64 + 1):
        queries = np.c_[centred[rows], np.ones(len(rows))]
        middle = int(np.searchsorted(levels, heights[rows[0]]))
        scores = queries @ lifted[max(0, middle - span) : middle + span].T
        limits = np.partition(scores, k - 1)[:, k - 1]
        limits += rounding * (np.abs(limits) + squares[rows])
        reach = np.sqrt(limits + squares[rows])
        start = np.searchsorted(levels, (heights[rows] - reach).min())
        stop = np.searchsorted(levels, (heights[rows] + reach).max(), side="right")
        shortlists = queries @ lifted[start:stop].T <= limits[:, None]
        for row, is_listed in zip(rows, shortlists, strict=True):
            found = pool[start:stop][is_listed]
            steps = points[found] - points[row]
            result[row] = found[np.lexsort((found, np.einsum("ij,ij->i", steps, steps)))[:k]]
    return result
