"""Connected components."""

import numpy as np
lazy from scipy.sparse import csgraph

from jgsp.graphs.batching import unstacked
from jgsp.graphs.graph import Graph


def connected_components(graph: Graph) -> np.ndarray:
    """Label each node with its component, counting from 0 in order of first node.

    Directions are ignored, an edge of weight zero joins nothing, and padding gets -1.

    Examples:
        >>> connected_components(Graph.from_edges([(0, 2), (1, 3)], [1.0, 0.0])).tolist()
        [0, 1, 0, 2]
    """
    if graph.edges.ndim > 2:
        return np.stack([connected_components(member) for member in unstacked(graph)])
    matrix = graph.to_scipy()
    matrix.eliminate_zeros()
    labels: np.ndarray = csgraph.connected_components(matrix, directed=False)[1]
    labels[np.asarray(graph._counts)[0] :] = -1
    return labels
