"""Graphs of a fixed shape, with coordinates for drawing."""

import numpy as np

from jgsp.engine.arguments import count
from jgsp.graphs.checks import check_size, number
from jgsp.graphs.graph import Graph
from jgsp.graphs.pairs import around


def on_circle(turns: np.ndarray) -> np.ndarray:
    """Give the points of the unit circle at these fractions of a full turn."""
    return np.c_[np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)]


def ring(n: int, directed: bool = False, *, k: int = 1) -> Graph:
    """Make the cycle 0 → 1 → ... → n - 1 → 0, whose Fourier basis is the DFT.

    Each node is joined to the next ``k``, so it has ``k`` neighbours on each side.
    """
    n, k = count(n, "n", 1), count(k, "k", 1)
    most = max(1, n - 1 if directed else n // 2)
    if k > most:
        raise ValueError(f"k can be at most {most} on this ring of {n} nodes, but is {k}.")
    check_size(n, n * k)
    return Graph.from_edges(
        around(n, k), directed=directed, coordinates=on_circle(np.arange(n) / n)
    )


def path(n: int, directed: bool = False) -> Graph:
    """Make the path 0 → 1 → ... → n - 1, whose Fourier basis is the DCT-II."""
    n = count(n, "n", 1)
    check_size(n, n - 1)
    nodes = np.arange(n)
    edges, points = np.c_[nodes[:-1], nodes[1:]], np.c_[nodes, 0 * nodes]
    return Graph.from_edges(edges, num_nodes=n, directed=directed, coordinates=points)


def grid(rows: int, columns: int, *, diagonal: float = 0.0) -> Graph:
    """Make the four-neighbour grid, numbered so that ``image.ravel()`` is a signal on it.

    A positive ``diagonal`` adds the four diagonal neighbours, with that weight.
    """
    diagonal = number(diagonal, "diagonal")
    nodes = _table(rows, columns, edges_per_node=4 if diagonal else 2)
    edges, weights = _straight_edges(nodes), None
    if diagonal:
        falling = _paired(nodes[:-1, :-1], nodes[1:, 1:])
        rising = _paired(nodes[:-1, 1:], nodes[1:, :-1])
        weights = np.repeat([1.0, diagonal], [len(edges), 2 * len(falling)])
        edges = np.r_[edges, falling, rising]
    points = np.c_[nodes.ravel() % columns, nodes.ravel() // columns]
    return Graph.from_edges(edges, weights, num_nodes=nodes.size, coordinates=points)


def torus(rows: int, columns: int) -> Graph:
    """Make the :func:`grid` whose opposite sides are joined, with coordinates in 3D."""
    nodes = _table(rows, columns, edges_per_node=2)
    # The ends of a side shorter than 3 are one node, or are neighbours already.
    seams = [_paired(side[-1], side[0]) for side in (nodes.T, nodes) if len(side) > 2]
    height, outward = on_circle(nodes.ravel() // columns / rows).T
    points = np.c_[(1.5 + outward[:, None]) * on_circle(nodes.ravel() % columns / columns), height]
    edges = np.concatenate([_straight_edges(nodes), *seams])
    return Graph.from_edges(edges, num_nodes=nodes.size, coordinates=points)


def _table(rows: int, columns: int, edges_per_node: int) -> np.ndarray:
    size = count(rows, "rows", 1) * count(columns, "columns", 1)
    check_size(size, edges_per_node * size)
    return np.arange(size, dtype=np.int32).reshape(rows, columns)


def _paired(tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    return np.c_[tails.ravel(), heads.ravel()]


def _straight_edges(nodes: np.ndarray) -> np.ndarray:
    return np.r_[_paired(nodes[:, :-1], nodes[:, 1:]), _paired(nodes[:-1], nodes[1:])]


def star(n: int) -> Graph:
    """Join node 0 to each of the other ``n - 1``."""
    return comet(n, count(n, "n", 1) - 1)


def comet(n: int, k: int) -> Graph:
    """Join node 0 to nodes 1 to ``k``, and lead a path from node ``k`` through the rest.

    Examples:
        >>> comet(5, 3).edges.tolist()
        [[0, 1], [0, 2], [0, 3], [3, 4]]
    """
    n = count(n, "n", 1)
    k = count(k, "k", min(1, n - 1))
    if k >= n:
        raise ValueError(f"k, the degree of the centre, must be below n = {n}, but is {k}.")
    check_size(n, n - 1)
    rays, tail = np.arange(1, k + 1), np.arange(k + 1, n)
    edges = np.r_[np.c_[0 * rays, rays], np.c_[tail - 1, tail]]
    points = np.r_[[[0, 0]], on_circle(rays / k), np.c_[tail - k + 1, 0 * tail]]
    return Graph.from_edges(edges, num_nodes=n, coordinates=points)


def complete(n: int) -> Graph:
    """Join every two of ``n`` nodes."""
    n = count(n, "n", 1)
    check_size(n, n * (n - 1) // 2)
    edges = np.transpose(np.triu_indices(n, 1))
    return Graph.from_edges(edges, num_nodes=n, coordinates=on_circle(np.arange(n) / n))


def low_stretch_tree(levels: int) -> Graph:
    """Make a spanning tree of the grid of side ``2**levels`` that keeps neighbours close.

    Each level joins four copies of the last at their inner corners. Nodes are numbered copy by
    copy, and their coordinates are their columns and rows in the grid.
    """
    if count(levels, "levels") > 15:
        raise ValueError(f"{levels} levels are too many for 32-bit indices, which number 15.")
    check_size(4 ** int(levels), 4 ** int(levels) - 1)
    edges, points = np.zeros((0, 2), int), np.zeros((1, 2), int)
    for level in range(levels):
        starts = len(points) * np.arange(4)
        inner_corners = starts + (len(points) - 1) // 3 * np.array([3, 2, 1, 0])
        links = inner_corners[[[0, 1], [0, 2], [2, 3]]]
        edges = np.concatenate([*(edges + start for start in starts), links])
        shifts = 2**level * np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
        points = np.concatenate([points + shift for shift in shifts])
    return Graph.from_edges(edges, num_nodes=len(points), coordinates=points)
