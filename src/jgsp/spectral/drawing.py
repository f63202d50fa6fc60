"""Coordinates for drawing a graph."""

import numpy as np

from jgsp.engine.arguments import count
from jgsp.engine.padding import bucket
from jgsp.graphs import Graph, connected_components, subgraph
from jgsp.operators.graph_operators import check_graph
from jgsp.spectral.decomposition import DENSE_LIMIT
from jgsp.spectral.embedding import eigenmap


def spectral_layout(graph: Graph, dimensions: int = 2) -> np.ndarray:
    """Give coordinates for drawing: each component's :func:`eigenmap`, in a box of its own.

    Boxes have areas in proportion to their nodes, and all lie within the unit cube. Directions
    and the signs of weights are ignored. This runs on the host.

    Examples:
        >>> import jgsp
        >>> points = spectral_layout(jgsp.graphs.ring(12))
        >>> print(np.linalg.norm(points - points.mean(axis=0), axis=1).std().round(4))
        0.0
    """
    check_graph(graph, "spectral_layout")
    dimensions = count(dimensions, "dimensions", 1)
    graph = graph.with_weights(np.abs(graph.weights)).undirected(duplicates="sum")
    labels = connected_components(graph)
    nodes = np.argsort(labels, kind="stable")[(labels < 0).sum() :]
    sizes = np.bincount(labels[nodes])
    points = np.zeros((graph.num_nodes, dimensions))
    if not len(sizes):
        return points

    # Small components of like size are decomposed together, as the members of a union.
    groups = [
        bucket(size) if size <= DENSE_LIMIT else -1 - i for i, size in enumerate(sizes.tolist())
    ]
    for group in set(groups):
        is_chosen = np.equal(groups, group) & (sizes > 1)
        if len(chosen := nodes[is_chosen[labels[nodes]]]):
            members = subgraph(graph, chosen)._as_union(sizes[is_chosen])
            points[chosen] = eigenmap(members, dimensions, tol=1e-3)

    starts, owners = np.cumsum(sizes) - sizes, labels[nodes]
    low, high = (extreme.reduceat(points[nodes], starts) for extreme in (np.minimum, np.maximum))
    spans, sides = (high - low).max(axis=1, keepdims=True), np.sqrt(sizes)[:, None]
    centred = (points[nodes] - (low + high)[owners] / 2) / np.where(spans > 0, spans, 1)[owners]
    corners = _corners(sides[:, 0], dimensions)
    points[nodes] = (corners[owners] + (0.5 + 0.9 * centred) * sides[owners]) / (
        corners + sides
    ).max()
    return points


def _corners(sides: np.ndarray, dimensions: int) -> np.ndarray:
    """Pack squares into rows, the largest first."""
    width = max(sides.max(), np.linalg.norm(sides)) if dimensions > 1 else np.inf
    corners, x, y, height = np.zeros((len(sides), max(dimensions, 2))), 0.0, 0.0, 0.0
    for i in np.argsort(-sides, kind="stable"):
        if x >= width:
            x, y, height = 0.0, y + height, 0.0
        corners[i, :2] = x, y
        x, height = x + sides[i], max(height, sides[i])
    return corners[:, :dimensions]
