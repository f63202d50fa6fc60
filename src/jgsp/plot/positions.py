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

    These are its coordinates, along their principal axes if they have too many. Without any, nodes
    lie about as far apart as they are along the edges, and components side by side, within the
    unit cube. Directions and weights play no part, but an edge of weight zero joins nothing. The
    result is the same every time, and zero on padding.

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
    elif size:
        edges, weights, _ = graph._on_host()
        edges = edges[(weights != 0) & (edges[:, 0] != edges[:, 1])]
        arcs = sparse.csr_array((np.ones(len(edges)), tuple(edges.T)), (size, size))
        points[:size] = _arranged(stress.edge_lengths(arcs + arcs.T), dimensions)
    return points


def checked_points(points: Any) -> np.ndarray:
    """Refuse positions that cannot be drawn."""
    points = np.asarray(points, float)
    if not np.isfinite(points).all():
        node = np.argwhere(~np.isfinite(points))[0, 0]
        raise ValueError(f"Node {node} lies at {points[node]}. Pass finite positions.")
    return points


def _arranged(lengths: sparse.csr_array, dimensions: int) -> np.ndarray:
    """Lay out all components of one size together, and pack their boxes."""
    labels = csgraph.connected_components(lengths, directed=False)[1]
    sizes = np.bincount(labels)[labels]
    order = np.lexsort((labels, sizes))
    lengths, points = lengths[order][:, order], np.zeros((len(order), dimensions))
    sides, members = [], []
    for size, start, count in zip(*np.unique(sizes[order], True, False, True), strict=True):
        part = slice(start, start + count)
        placed = np.zeros((count, 1, dimensions))
        if size > 1:
            placed = stress.embed(lengths[part, part], size, dimensions, len(order))
        low, high = placed.min(axis=1, keepdims=True), placed.max(axis=1, keepdims=True)
        points[part] = (placed - (low + high) / 2).reshape(-1, dimensions)
        # Long edges at hubs make a component compact, so give it room for its nodes too.
        spans = (high - low).max(axis=(1, 2))
        zoom = np.maximum(np.sqrt(size - 1) / np.maximum(spans, 1e-9), 1)
        points[part] *= np.repeat(zoom, size)[:, None]
        sides.append(spans * zoom + 1)
        members.append(np.full(len(placed), size))
    side = np.concatenate(sides)
    points[:, :2] += np.repeat(_corners(side, 2) + side[:, None] / 2, np.concatenate(members), 0)
    points -= points.min(axis=0)
    return (points / (points.max() or 1))[np.argsort(order)]
