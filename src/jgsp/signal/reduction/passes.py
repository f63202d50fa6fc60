"""Single passes over nodes or edges, in Numba. Importing this loads Numba, so do it lazily."""

import numpy as np
from numba import njit
from numpy import ndarray


@njit(cache=True)
def match(
    starts: ndarray, heads: ndarray, weights: ndarray, degrees: ndarray, order: ndarray
) -> ndarray:
    """Pair each free node with its best free neighbour, the first of equals, or else itself."""
    partners = np.full(len(order), -1)
    for node in order:
        if partners[node] < 0:
            partners[node], best, partner = node, -1.0, node
            for entry in range(starts[node], starts[node + 1]):
                other = heads[entry]
                if partners[other] < 0:
                    score = weights[entry] * (1 / degrees[node] + 1 / degrees[other])
                    if score > best or (score == best and other < partner):
                        best, partner = score, other
            partners[node], partners[partner] = partner, node
    return partners


@njit(cache=True)
def cut(starts: ndarray, heads: ndarray, weights: ndarray, order: ndarray) -> ndarray:
    """Give each node the sign opposite to most of its neighbours' weight so far, or else 1."""
    signs = np.zeros(len(order))
    for node in order:
        pull = 0.0
        for entry in range(starts[node], starts[node + 1]):
            pull += weights[entry] * signs[heads[entry]]
        signs[node] = -1 if pull > 0 else 1
    return signs


@njit(cache=True)
def forest(edges: ndarray, order: ndarray, size: int) -> ndarray:
    """Mark each edge that joins two trees of the edges marked before it."""
    parents, is_marked = np.arange(size), np.zeros(len(edges), np.bool_)

    def root(node: int) -> int:
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    for edge in order:
        u, v = root(edges[edge, 0]), root(edges[edge, 1])
        parents[max(u, v)], is_marked[edge] = min(u, v), u != v
    return is_marked


@njit(cache=True)
def add_noise(load: ndarray, edges: ndarray, sizes: ndarray, bits: ndarray) -> None:
    """Send a current along each edge, in the direction that its bit for each column gives."""
    for edge in range(len(edges)):
        tail, head = load[edges[edge, 0]], load[edges[edge, 1]]
        size, word = sizes[edge] * (edges[edge, 0] != edges[edge, 1]), np.int32(bits[edge])
        for column in range(len(tail)):
            current = size if word >> column & 1 else -size
            tail[column] -= current
            head[column] += current


@njit(cache=True, fastmath={"reassoc"})
def add_squares(sums: ndarray, edges: ndarray, x: ndarray) -> None:
    """Add the squared distance between the rows of each edge's ends."""
    for edge in range(len(edges)):
        tail, head, total = x[edges[edge, 0]], x[edges[edge, 1]], 0.0
        for column in range(len(tail)):
            total += (head[column] - tail[column]) ** 2
        sums[edge] += total
