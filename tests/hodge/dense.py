"""Hodge theory in dense float64 NumPy, from nothing but the vertices of the cells."""

from itertools import combinations, permutations

import numpy as np
from scipy import sparse
from scipy.spatial import Delaunay

import jgsp
from jgsp.hodge import Complex

MOEBIUS = [(0, 1, 2), (1, 2, 3), (2, 3, 4), (3, 4, 0), (4, 0, 1)]


def holed(rng, points=40):
    """Give triangles of the unit square that leave out two discs, and the points."""
    xy = rng.random((points, 2))
    triangles = Delaunay(xy).simplices
    distances = np.linalg.norm(xy[triangles].mean(1)[:, None] - [[0.3, 0.3], [0.7, 0.7]], axis=2)
    return triangles[distances.min(1) > 0.1], xy


def example(name):
    rng = np.random.default_rng(1)
    if name == "planar":
        return Complex.from_triangles(rng.permuted(holed(rng)[0], axis=1), num_nodes=42)
    if name == "closed":  # A sphere, and a disc beside it.
        return Complex.from_triangles([*combinations(range(4), 3), (4, 6, 5), (5, 6, 7)])
    if name == "moebius":
        return Complex.from_triangles(MOEBIUS)
    if name == "polygons":  # The first two share two edges.
        faces = [(0, 1, 2, 3), (2, 1, 0, 4, 5), (5, 6, 7)]
        return Complex.from_polygons(faces, edges=[(3, 2), (7, 3), (8, 9)])
    pairs = rng.permuted(np.argwhere(np.triu(rng.random((13, 13)) < 0.55, 1)), axis=1)
    graph = jgsp.Graph.from_edges(rng.permutation(pairs))
    return Complex.from_graph(graph, max_rank={"cliques": 3, "bare": 1}[name])


NAMES = "planar", "closed", "moebius", "polygons", "cliques", "bare"


def weighted(complex_, rng):
    for k, size in enumerate(complex_.sizes):
        complex_ = complex_.with_weights(rng.uniform(0.3, 3, size), k)
    return complex_


def sparse_boundaries(complex_):
    """Give ``B[0]`` to ``B[dimension + 1]``; the first and the last are empty."""
    cells = [
        complex_.faces if k == 2 else list(map(tuple, complex_.simplices(k).tolist()))
        for k in range(len(complex_.sizes))
    ]
    maps = [sparse.csr_array((0, len(cells[0])))]
    for k in range(1, len(cells)):
        known = {}
        for i, face in enumerate(cells[k - 1]):
            for order in permutations(range(k)):
                known[tuple(face[j] for j in order)] = i, round(np.linalg.det(np.eye(k)[[*order]]))
        entries = []
        for j, cell in enumerate(cells[k]):
            for place in range(len(cell)):
                face, sign = cell[:place] + cell[place + 1 :], (-1) ** place
                if k == 2:
                    face, sign = (cell[place - 1], cell[place]), 1
                entries.append((known[face][0], j, sign * known[face][1]))
        rows, columns, signs = np.array(entries, int).reshape(-1, 3).T
        shape = len(cells[k - 1]), len(cells[k])
        maps.append(sparse.csr_array((1.0 * signs, (rows, columns)), shape))
    return [*maps, sparse.csr_array((len(cells[-1]), 0))]


def boundaries(complex_):
    return [B.toarray() for B in sparse_boundaries(complex_)]


def weights_of(complex_):
    """The last entry serves the ranks beyond both ends."""
    return [np.asarray(complex_.weights(k), float) for k in range(len(complex_.sizes))] + [
        np.ones(0)
    ]


def laplacians(B, w, k):
    lower = B[k].T @ (B[k] / w[k - 1][:, None]) * w[k]
    return lower, B[k + 1] * w[k + 1] @ B[k + 1].T / w[k][:, None]


def decomposition(B, w, k, x):
    root = np.sqrt(w)[:, None]
    below = np.linalg.pinv(root * B[k].T, 1e-12) @ (root * x)
    above = np.linalg.pinv(B[k + 1] / root, 1e-12) @ (root * x)
    gradient, curl = B[k].T @ below, B[k + 1] @ above / w[:, None]
    return gradient, curl, x - gradient - curl, below, above


def function_of(function, matrix, w):
    """Apply a function to a matrix that is self-adjoint under ``w``."""
    root = np.sqrt(w)
    values, vectors = np.linalg.eigh(root[:, None] * matrix / root)
    return vectors * function(np.maximum(values, 0)) @ vectors.T * root / root[:, None]


def betti(B):
    ranks = [np.linalg.matrix_rank(matrix) if matrix.size else 0 for matrix in B]
    return tuple(B[k].shape[1] - ranks[k] - ranks[k + 1] for k in range(len(B) - 1))
