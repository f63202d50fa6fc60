"""Where to draw each node."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from jgsp.engine.arguments import check_choice
from jgsp.plot import stress
from jgsp.plot.inputs import graph_of, true_size
from jgsp.spectral.drawing import _corners


def layout(graph: Any, dimensions: int = 2) -> np.ndarray:
    """Give a position for each node of a graph or a complex: shape ``(num_nodes, dimensions)``.

    These are its coordinates, along their principal axes if they have too many, and with the
    members of a union moved apart. Without coordinates, nodes lie about as far apart as they are
    along the edges, and components side by side, within the unit cube. Weak edges are longer than
    strong ones, and one of weight zero joins nothing; signs and directions play no part. The result
    is the same every time, and zero on padding.

    Examples:
        >>> import jgsp
        >>> layout(jgsp.Graph.from_edges([(0, 1), (1, 2), (3, 4)])).shape
        (5, 2)
    """
    check_choice("dimensions", dimensions, (2, 3))
    graph = graph_of(graph)
    size, points = true_size(graph), np.zeros((graph.num_nodes, dimensions))
    if size and graph.coordinates is not None:
        given = checked_points(np.reshape(np.asarray(graph.coordinates)[:size], (size, -1)))
        given = stress.principal_axes(given) if given.shape[1] > dimensions else given
        points[:size, : given.shape[1]] = given[:, :dimensions]
        if graph.num_graphs > 1:
            points[:size] = _packed(points[:size], np.asarray(graph.graph_ids)[:size])
    elif size:
        edges, weights, _ = graph._on_host()
        is_drawn = (weights != 0) & (edges[:, 0] != edges[:, 1])
        strengths = np.abs(weights[is_drawn]).astype(float)
        arcs = sparse.csr_array((strengths, tuple(edges[is_drawn].T)), (size, size))
        points[:size] = _arranged(stress.edge_lengths(arcs.maximum(arcs.T)), dimensions)
    return points


def checked_points(points: Any) -> np.ndarray:
    """Refuse positions that cannot be drawn."""
    points = np.asarray(points, float)
    if not np.isfinite(points).all():
        node = np.argwhere(~np.isfinite(points))[0, 0]
        raise ValueError(f"Node {node} lies at {points[node]}. Pass finite positions.")
    return points


def _arranged(lengths: sparse.csr_array, dimensions: int) -> np.ndarray:
    """Lay out all components of one size together, and pack them."""
    labels = csgraph.connected_components(lengths, directed=False)[1]
    sizes = np.bincount(labels)[labels]
    order = np.lexsort((labels, sizes))
    lengths, points = lengths[order][:, order], np.zeros((len(order), dimensions))
    for size, start, count in zip(*np.unique(sizes[order], True, False, True), strict=True):
        if size > 1:
            part = slice(start, start + count)
            placed = stress.embed(lengths[part, part], size, dimensions, len(order))
            points[order[part]] = placed.reshape(-1, dimensions)
    return _packed(points, labels)


def _packed(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give each group of nodes a box in the unit cube, with a little more room a node if large."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    grouped, starts = points[np.argsort(labels)], np.cumsum(sizes) - sizes
    low, high = (extreme.reduceat(grouped, starts) for extreme in (np.minimum, np.maximum))
    spans, sides = (high - low).max(axis=1), (sizes - 1) ** 0.55
    zoom = sides / np.where(spans > 0, spans, 1)
    points = (points - (low + high)[labels] / 2) * zoom[labels, None]
    points[:, :2] += (_corners(sides + 1, 2) + sides[:, None] / 2)[labels]
    points -= points.min(axis=0)
    return points / (points.max() or 1)
