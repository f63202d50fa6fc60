"""Graphs on random points, which become their coordinates."""

import math

import numpy as np

from jgsp.engine.arguments import check_choice, count
from jgsp.graphs.checks import check_size, number
from jgsp.graphs.graph import Graph
from jgsp.graphs.lattices import on_circle
from jgsp.graphs.pairs import around
from jgsp.graphs.points import Bandwidth, knn, radius
from jgsp.graphs.seeds import Seed, random_source


def _checked_count(n: int, k: int, least: int = 2) -> int:
    """Check the number of points, and that there is room for ``k`` edges at each."""
    n = count(n, "n", least)
    check_size(n, n * min(count(k, "k", 1), n))
    return n


def sensor(
    n: int, k: int = 6, *, distributed: bool = False, bandwidth: Bandwidth = "mean", seed: Seed = 0
) -> Graph:
    """Make the :func:`knn` graph of ``n`` uniform points in the unit square.

    With ``distributed``, one point falls in each cell of a square grid.

    Examples:
        >>> sensor(64, seed=1).coordinates.shape
        (64, 2)
    """
    n = _checked_count(n, k)
    points, side = random_source(seed).random((n, 2)), math.isqrt(n)
    if distributed:
        if side**2 != n:
            raise ValueError(
                f"Distributed sensors fill a square grid, so n cannot be {n}. "
                f"Use {side**2} or {(side + 1) ** 2}."
            )
        points = (points + np.stack(np.divmod(np.arange(n), side), axis=1)) / side
    return knn(points, k, bandwidth=bandwidth)


def sphere(
    n: int, k: int = 10, *, dimensions: int = 3, bandwidth: Bandwidth = "mean", seed: Seed = 0
) -> Graph:
    """Make the :func:`knn` graph of ``n`` uniform points on the unit sphere."""
    shape = _checked_count(n, k), count(dimensions, "dimensions", 2)
    points = random_source(seed).normal(size=shape)
    return knn(points / np.linalg.norm(points, axis=1, keepdims=True), k, bandwidth=bandwidth)


def cube(
    n: int, k: int = 10, *, dimensions: int = 3, bandwidth: Bandwidth = "mean", seed: Seed = 0
) -> Graph:
    """Make the :func:`knn` graph of ``n`` uniform points on the faces of the unit cube."""
    n, random = _checked_count(n, k), random_source(seed)
    points = random.random((n, count(dimensions, "dimensions", 2)))
    points[np.arange(n), random.integers(dimensions, size=n)] = random.integers(2, size=n)
    return knn(points, k, bandwidth=bandwidth)


def two_moons(
    n: int,
    k: int = 5,
    *,
    noise: float = 0.05,
    gap: float = 0.5,
    bandwidth: Bandwidth = "mean",
    seed: Seed = 0,
) -> Graph:
    """Make the :func:`knn` graph of points near two interlocking half circles of radius 1.

    The first ``n // 2`` nodes form the lower moon. Each moon's inner tip stays ``gap`` above or
    below the other's crest, and ``noise`` is the standard deviation of each coordinate.
    """
    n, random = _checked_count(n, k), random_source(seed)
    upper = on_circle(random.random(n) / 2) + np.array([-0.5, (number(gap, "gap") - 1) / 2])
    points = np.where(np.arange(n)[:, None] < n // 2, -upper, upper)
    return knn(random.normal(points, number(noise, "noise")), k, bandwidth=bandwidth)


def swiss_roll(
    n: int,
    *,
    angles: tuple[float, float] = (np.pi, 4 * np.pi),
    dimensions: int = 3,
    noise: float = 0.0,
    bandwidth: float | None = None,
    threshold: float = 1e-6,
    seed: Seed = 0,
) -> Graph:
    """Join points on a rolled-up sheet, with weights ``exp(-(d / bandwidth)²)`` at distance ``d``.

    The points are ``(t cos t, y, t sin t)`` with ``y`` from 0 to 21, spread about evenly by area.
    They are then centred, and scaled so that the largest coordinate is 1.

    Args:
        n: The number of nodes.
        angles: The first and last ``t``.
        dimensions: 3, or 2 for the spiral without ``y``.
        noise: The standard deviation of each coordinate, before scaling.
        bandwidth: By default ``2 / √n``, which keeps the degrees on the sheet steady as it fills.
        threshold: Leave out the edges that would weigh less.
        seed: An integer, a NumPy ``Generator`` or a JAX key.
    """
    n, random = _checked_count(n, 1), random_source(seed)
    check_choice("dimensions", dimensions, (2, 3))
    if np.shape(angles) != (2,) or not 0 <= angles[0] < angles[1] < np.inf:
        raise ValueError(f"angles must be two rising numbers from 0, not {angles!r}.")
    bandwidth = 2 / math.sqrt(n) if bandwidth is None else number(bandwidth, "bandwidth")
    reach = math.sqrt(-math.log(number(threshold, "threshold", 1e-300, 1))) * bandwidth

    t = np.sqrt(random.uniform(angles[0] ** 2, angles[1] ** 2, n))
    sheet = np.stack([t * np.cos(t), 21 * random.random(n), t * np.sin(t)])
    points = random.normal(sheet if dimensions == 3 else sheet[::2], number(noise, "noise")).T
    points = points - points.mean(axis=0)
    return radius(points / points.max(), reach, bandwidth=bandwidth)


def random_ring(n: int, *, seed: Seed = 0) -> Graph:
    """Join uniform points on the unit circle in order; a weight is the mean gap over its own."""
    n = _checked_count(n, 1, least=3)
    turns = np.sort(random_source(seed).random(n))
    gaps = np.maximum(np.diff(turns, append=turns[0] + 1), 2.0**-53)  # Two draws can be equal.
    return Graph.from_edges(around(n, 1), 1 / (n * gaps), coordinates=on_circle(turns))
