"""Graphs that join nearby points."""

from typing import Any, Literal

import numpy as np

from jgsp.engine.arguments import count
from jgsp.engine.layout import check_index_range
from jgsp.graphs.edges import group_pairs
from jgsp.graphs.graph import Graph

Bandwidth = float | Literal["mean"] | None


def knn(points: Any, k: int, *, directed: bool = False, bandwidth: Bandwidth = None) -> Graph:
    """Join each point to its ``k`` nearest others; ties go to the lower index.

    Args:
        points: Shape ``(N, D)``, or ``(N,)`` on a line.
        k: The number of neighbours that each point chooses.
        directed: Keep the arcs from each point to its choices, instead of their union.
        bandwidth: Weigh an edge of length ``d`` by ``exp(-(d / bandwidth)²)``; ``"mean"`` takes
            the mean length. By default all weights are 1.

    Examples:
        >>> knn([0, 1, 2], 1, directed=True).edges.tolist()
        [[0, 1], [1, 0], [2, 1]]
    """
    points, k = _checked_points(points), count(k, "k", 1)
    if k >= len(points):
        raise ValueError(f"k must be below the number of points, {len(points)}, but is {k}.")
    check_index_range(2 * k * len(points), "edge ends")
    nodes = np.arange(len(points))
    nearest = _nearest(points, k + 1)
    others = nearest != nodes[:, None]
    others[others.all(axis=1), -1] = False  # Earlier copies of the point crowded it out.
    edges = np.c_[np.repeat(nodes, k), nearest[others]]
    repeats = group_pairs(edges, directed=directed)
    return _weighted(points, edges if repeats is None else edges[repeats[0]], bandwidth, directed)


def radius(points: Any, distance: float, *, bandwidth: Bandwidth = None) -> Graph:
    """Join all points that lie at most ``distance`` apart; see :func:`knn` for the rest."""
    from scipy.spatial import KDTree

    points = _checked_points(points)
    if not distance >= 0:
        raise ValueError(f"distance must be at least 0, not {distance}.")
    tree = KDTree(points)
    if len(points) > 2**15:  # Count first: listing too many pairs would exhaust memory.
        check_index_range(tree.count_neighbors(tree, distance) - len(points), "edge ends")
    edges = tree.query_pairs(distance, output_type="ndarray")
    return _weighted(points, edges[np.lexsort(edges.T[::-1])], bandwidth, directed=False)


def _checked_points(values: Any) -> np.ndarray:
    points = np.asarray(values, float)
    points = points[:, None] if points.ndim == 1 else points
    if points.ndim != 2 or not points.shape[1]:
        raise ValueError(f"points must have shape (N, D), not {points.shape}.")
    if not np.isfinite(points).all():
        row = np.argmin(np.isfinite(points).all(axis=1))
        raise ValueError(f"Points must be finite, but point {row} is {points[row]}. Drop it.")
    return points


def _nearest(points: np.ndarray, k: int) -> np.ndarray:
    """Give the ``k`` nearest points to each, itself included, by distance and then index."""
    from scipy.spatial import KDTree

    # Only the first k copies of a point can be chosen, and more would make ties quadratic.
    order = np.lexsort(points.T)
    is_spare = np.zeros(len(points), bool)
    is_spare[order[k:]] = (points[order[k:]] == points[order[:-k]]).all(axis=1)
    candidates = np.flatnonzero(~is_spare)
    tree = KDTree(points[candidates])

    nearest, pending, asked = np.empty((len(points), k), int), order, k + 1
    while len(pending):
        asked = min(asked, len(candidates))
        distances, found = tree.query(
            points[pending], asked, workers=-1 if len(pending) > 4096 else 1
        )
        found = candidates[found]
        tied = np.flatnonzero((distances[:, 1:] == distances[:, :-1]).any(axis=1))
        found[tied] = np.take_along_axis(found[tied], np.lexsort((found[tied], distances[tied])), 1)
        nearest[pending] = found[:, :k]
        may_miss_a_tie = (distances[:, k - 1] == distances[:, -1]) & (asked < len(candidates))
        pending, asked = pending[may_miss_a_tie], 2 * asked
    return nearest


def _weighted(points: np.ndarray, edges: np.ndarray, bandwidth: Bandwidth, directed: bool) -> Graph:
    weights = None
    if bandwidth is not None:
        if bandwidth != "mean" and (isinstance(bandwidth, str) or not bandwidth > 0):
            raise ValueError(f'bandwidth must be a positive number or "mean", not {bandwidth!r}.')
        lengths = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)
        if bandwidth == "mean":
            bandwidth = lengths.mean() if lengths.any() else 1.0
        weights = np.exp(-((lengths / bandwidth) ** 2))
    return Graph.from_edges(
        edges, weights, num_nodes=len(points), directed=directed, coordinates=points
    )
