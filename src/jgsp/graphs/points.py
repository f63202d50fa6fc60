"""Graphs that join nearby points."""

from typing import Any, Literal

import numpy as np

from jgsp.engine.arguments import check_choice, count
from jgsp.graphs.checks import check_size, number
from jgsp.graphs.edges import group_pairs
from jgsp.graphs.graph import Graph
from jgsp.graphs.neighbours import nearest, pairs_within

Bandwidth = float | Literal["mean"] | None
Metric = float | Literal["euclidean", "manhattan", "max"]

_ORDERS = {"euclidean": 2.0, "manhattan": 1.0, "max": np.inf}
_HIGHEST_ORDER = 20  # Higher powers of ordinary distances leave the range of float64.


def knn(
    points: Any,
    k: int,
    *,
    directed: bool = False,
    bandwidth: Bandwidth = None,
    metric: Metric = "euclidean",
) -> Graph:
    """Join each point to its ``k`` nearest others; ties go to the lower index.

    Args:
        points: Shape ``(N, D)``, or ``(N,)`` on a line.
        k: The number of neighbours that each point chooses.
        directed: Keep the arcs from each point to its choices, instead of their union.
        bandwidth: Weigh an edge of length ``d`` by ``exp(-(d / bandwidth)²)``; ``"mean"`` takes
            the mean length. By default all weights are 1.
        metric: ``"euclidean"``, ``"manhattan"``, ``"max"``, or a Minkowski order from 1 to 20.

    Examples:
        >>> knn([0, 1, 2], 1, directed=True).edges.tolist()
        [[0, 1], [1, 0], [2, 1]]
    """
    (points, order), k = _checked(points, bandwidth, metric), count(k, "k", 1)
    if k >= len(points):
        raise ValueError(f"k must be below the number of points, {len(points)}, but is {k}.")
    check_size(len(points), k * len(points), "Lower k, or use fewer points.")
    nodes = np.arange(len(points))
    chosen = nearest(points, k + 1, order)
    others = chosen != nodes[:, None]
    others[others.all(axis=1), -1] = False  # Earlier copies of the point crowded it out.
    edges = np.c_[np.repeat(nodes, k), chosen[others]]
    repeats = group_pairs(edges, directed=directed)
    edges = edges if repeats is None else edges[repeats[0]]
    return _weighted(points, edges, bandwidth, order, directed)


def radius(
    points: Any, distance: float, *, bandwidth: Bandwidth = None, metric: Metric = "euclidean"
) -> Graph:
    """Join all points that lie at most ``distance`` apart; see :func:`knn` for the rest."""
    points, order = _checked(points, bandwidth, metric)
    if not distance >= 0:
        raise ValueError(f"distance must be at least 0, not {distance}.")
    edges = pairs_within(points, distance, order)
    return _weighted(points, edges, bandwidth, order, directed=False)


def _checked(values: Any, bandwidth: Bandwidth, metric: Metric) -> tuple[np.ndarray, float]:
    """Check all that a search needs, and give the points and the metric's order."""
    if bandwidth not in (None, "mean") and (isinstance(bandwidth, str) or not bandwidth > 0):
        raise ValueError(f'bandwidth must be a positive number or "mean", not {bandwidth!r}.')
    if isinstance(metric, str):
        check_choice("metric, unless it is a Minkowski order,", metric, tuple(_ORDERS))
        metric = _ORDERS[metric]
    order = np.inf if metric == np.inf else number(metric, "The metric's order", 1, _HIGHEST_ORDER)

    points = np.asarray(values, float)
    points = points[:, None] if points.ndim == 1 else points
    if points.ndim != 2 or not points.shape[1]:
        raise ValueError(f"points must have shape (N, D), not {points.shape}.")
    if not np.isfinite(points).all():
        row = np.argmin(np.isfinite(points).all(axis=1))
        raise ValueError(f"Points must be finite, but point {row} is {points[row]}. Drop it.")
    extent = np.ptp(points, axis=0).max() if len(points) else 0
    if extent and order < np.inf and abs(order * np.log10(extent)) > 280:
        raise ValueError(
            f"Distances of {extent:.0e} to the power {order:g} do not fit in float64. "
            "Rescale the points."
        )
    return points, order


def _weighted(
    points: np.ndarray, edges: np.ndarray, bandwidth: Bandwidth, order: float, directed: bool
) -> Graph:
    weights = None
    if bandwidth is not None:
        # In parts, since all differences at once would take edges times dimensions of memory.
        parts = np.array_split(edges, len(edges) * points.shape[1] // 2**20 + 1)
        lengths = np.concatenate(
            [np.linalg.norm(points[e[:, 0]] - points[e[:, 1]], order, axis=1) for e in parts]
        )
        if bandwidth == "mean":
            bandwidth = lengths.mean() if lengths.any() else 1.0
        weights = np.exp(-((lengths / bandwidth) ** 2))
    return Graph.from_edges(
        edges, weights, num_nodes=len(points), directed=directed, coordinates=points
    )
