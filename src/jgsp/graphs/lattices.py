"""Regular graphs, with unit weights and coordinates for drawing."""

import numpy as np

from jgsp.engine.arguments import count
from jgsp.engine.layout import check_index_range
from jgsp.graphs.graph import Graph


def _nodes(size: int) -> np.ndarray:
    check_index_range(size, "nodes")
    return np.arange(size, dtype=np.int32)


def ring(n: int, directed: bool = False) -> Graph:
    """Make the cycle 0 → 1 → ... → n - 1 → 0, whose Fourier basis is the DFT."""
    nodes = _nodes(count(n, "n", 1))
    angles = 2 * np.pi * nodes / n
    points = np.c_[np.cos(angles), np.sin(angles)]
    return Graph.from_edges(np.c_[nodes, (nodes + 1) % n], directed=directed, coordinates=points)


def path(n: int, directed: bool = False) -> Graph:
    """Make the path 0 → 1 → ... → n - 1, whose Fourier basis is the DCT-II."""
    nodes = _nodes(count(n, "n", 1))
    edges, points = np.c_[nodes[:-1], nodes[1:]], np.c_[nodes, 0 * nodes]
    return Graph.from_edges(edges, num_nodes=n, directed=directed, coordinates=points)


def grid(rows: int, columns: int) -> Graph:
    """Make the four-neighbour grid, numbered so that ``image.ravel()`` is a signal on it."""
    nodes = _nodes(count(rows, "rows", 1) * count(columns, "columns", 1)).reshape(rows, columns)
    across = np.c_[nodes[:, :-1].ravel(), nodes[:, 1:].ravel()]
    down = np.c_[nodes[:-1].ravel(), nodes[1:].ravel()]
    points = np.c_[nodes.ravel() % columns, nodes.ravel() // columns]
    return Graph.from_edges(np.r_[across, down], num_nodes=nodes.size, coordinates=points)
