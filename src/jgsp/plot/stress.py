"""Positions whose distances follow those along a graph's edges.

Pivot MDS (Brandes and Pich 2006) gives a start, which lowers its stress by moving each node to
where the others want it. On large graphs a few pivots stand for the nodes around them, as in the
sparse stress model of Ortmann, Klimenta and Brandes (2016).
"""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import ConvexHull, KDTree

PAIRS = 600_000
"""About how many distances to keep, which bounds the work of a step."""


def edge_lengths(joined: sparse.csr_array) -> sparse.csr_array:
    """Lengthen edges at hubs, whose many neighbours need room, and those weak at both ends.

    The root of the logarithm undoes a Gaussian kernel, and keeps extreme weights within a picture.
    """
    degrees, entries = np.diff(joined.indptr), joined.tocoo()
    lengths = 1 + 0.7 * np.log(np.maximum(degrees[entries.row] + degrees[entries.col], 8) / 8)
    strongest = joined.max(axis=1).toarray().ravel()
    weakness = np.log(np.minimum(strongest[entries.row], strongest[entries.col]) / entries.data)
    lengths *= np.sqrt(1 + 4 * weakness)
    return sparse.csr_array((lengths, joined.indices, joined.indptr), joined.shape)


def embed(lengths: sparse.csr_array, size: int, dimensions: int, total: int) -> np.ndarray:
    """Place components of ``size`` consecutive nodes each: shape ``(components, size, D)``.

    ``total`` counts the nodes of all sizes, which share the work.
    """
    rng = np.random.default_rng(0)
    pivots, distances = _pivots(lengths, size, min(size, max(PAIRS // total, 30)))
    points = _scaling(pivots, distances, dimensions)
    points += rng.normal(0, 0.05, points.shape)  # Parts nodes that the pivots cannot tell apart.
    steps = 120 if total < 10_000 else 40
    points = principal_axes(_relaxed(points, lengths, pivots, distances, steps))
    return np.stack([_upright(_spread(each)) for each in points]) if size > 20 else points


def principal_axes(points: np.ndarray) -> np.ndarray:
    """Centre points, and turn them so that they spread most along the first axes."""
    centred = points - points.mean(axis=-2, keepdims=True)
    return centred @ np.linalg.eigh(centred.mT @ centred)[1][..., ::-1]


def _pivots(lengths: sparse.csr_array, size: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Pick each pivot far from those before it. One search serves all components."""
    starts = np.arange(0, lengths.shape[0], size)
    nearest = np.full((len(starts), size), np.inf)
    pivots, distances = [], []
    for _ in range(count):
        pivots.append(nearest.argmax(axis=1))
        found = csgraph.dijkstra(lengths, indices=starts + pivots[-1], min_only=True)
        distances.append(found.reshape(nearest.shape))
        nearest = np.minimum(nearest, distances[-1])
    return np.stack(pivots, axis=-1), np.stack(distances, axis=-1)


def _at(pivots: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.take_along_axis(points, pivots[..., None], axis=1)


def _gaps(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = points @ (-2 * others.mT)
    squares += (points**2).sum(-1)[:, :, None]
    squares += (others**2).sum(-1)[:, None]
    return np.sqrt(np.maximum(squares, 1e-6, out=squares), out=squares)


def _scaling(pivots: np.ndarray, distances: np.ndarray, dimensions: int) -> np.ndarray:
    products = distances[..., :50] ** 2
    products -= products.mean(axis=1, keepdims=True)
    products -= products.mean(axis=2, keepdims=True)
    vectors, values, _ = np.linalg.svd(products, full_matrices=False)
    points = (vectors * np.sqrt(values)[:, None])[..., :dimensions]
    points = np.pad(points, ((0, 0), (0, 0), (0, dimensions - points.shape[-1])))
    gaps = _gaps(points, _at(pivots, points))
    return points * (distances.sum((1, 2)) / gaps.sum((1, 2)))[:, None, None]


def _relaxed(
    points: np.ndarray,
    lengths: sparse.csr_array,
    pivots: np.ndarray,
    distances: np.ndarray,
    steps: int,
) -> np.ndarray:
    components, size, count = distances.shape
    regions = distances.argmin(axis=2) + count * np.arange(components)[:, None]
    shares = np.bincount(regions.ravel(), minlength=components * count).reshape(-1, 1, count)
    # Seen from nearby, a pivot stands for only a part of its region.
    shares = np.minimum(shares, distances**2) if count < size else shares
    weights = np.where(distances > 0, shares, 0) / np.maximum(distances, 1) ** 2
    pushes = weights * distances

    edges = lengths.tocoo()
    tails, heads, slots = edges.row, edges.col, np.arange(edges.nnz)
    springs = sparse.csr_array(
        (edges.data**-2, slots, lengths.indptr), (lengths.shape[0], edges.nnz)
    )
    held = weights.sum(axis=2, keepdims=True)
    stiffness = held + springs.sum(axis=1).reshape(held.shape)
    velocity = np.zeros_like(points)
    for _ in range(steps):
        anchors = _at(pivots, points)
        ratios = pushes / _gaps(points, anchors)
        force = (weights - ratios) @ anchors + (ratios.sum(axis=2, keepdims=True) - held) * points
        flat = points.reshape(-1, points.shape[-1])
        spans = flat.take(heads, axis=0) - flat.take(tails, axis=0)
        slack = 1 - edges.data / np.sqrt(np.einsum("ed,ed->e", spans, spans) + 1e-12)
        force += (springs @ (spans * slack[:, None])).reshape(points.shape)
        velocity = 0.8 * velocity + 0.8 * force / stiffness
        points = points + velocity
    return points


def _spread(points: np.ndarray) -> np.ndarray:
    """Push apart nodes that lie on each other, such as the leaves of one hub."""
    for _ in range(8):
        gaps, others = KDTree(points).query(points, [2, 3])
        overlaps = np.maximum(0.6 - gaps, 0) / np.maximum(gaps, 1e-9)
        points = points + 0.4 * ((points[:, None] - points[others]) * overlaps[..., None]).sum(1)
    return points


def _upright(points: np.ndarray) -> np.ndarray:
    """Turn points by up to 45° into the smallest box: a square has no principal axes."""
    flat = points[:, 0] + 1j * points[:, 1]
    turns = np.exp(1j * np.radians(np.arange(-45, 45, 0.25)))
    hulls = np.outer(turns, flat[ConvexHull(points[:, :2], qhull_options="QJ").vertices])
    flat *= turns[np.argmin(np.ptp(hulls.real, axis=1) * np.ptp(hulls.imag, axis=1))]
    return np.column_stack([flat.real, flat.imag, points[:, 2:]])
