"""Dense float64 NumPy answers, and the random graphs to ask them about."""

import numpy as np

import jgsp


def random_edges(rng, n, directed=False):
    """Two components with a few loops, and two isolated nodes."""
    side = rng.permutation(n) % 2
    side[rng.choice(n, 2, replace=False)] = 2, 3
    allowed = (side[:, None] == side) & (side < 2) & (rng.random((n, n)) < 8 / n)
    edges = np.argwhere(allowed if directed else np.triu(allowed))
    if not directed:
        edges = np.where(rng.random((len(edges), 1)) < 0.5, edges, edges[:, ::-1])
    return rng.permutation(edges)


def random_graph(rng, n=24, directed=False, num_edges=30):
    """The sizes are fixed, so that examples share their compilation."""
    while len(edges := random_edges(rng, n, directed)) < num_edges:
        pass
    weights = rng.uniform(0.2, 2, num_edges)
    return jgsp.Graph.from_edges(edges[:num_edges], weights, num_nodes=n, directed=directed)


def weight_matrix(graph, weights=None):
    weights = np.asarray(graph.weights if weights is None else weights, float)
    u, v = np.asarray(graph.edges).T
    W = np.zeros((graph.num_nodes,) * 2)
    np.add.at(W, (u, v), weights)
    return W if graph.directed else W + W.T - np.diag(np.diag(W))


def power(degrees, exponent):
    return np.diag(np.where(degrees > 0, degrees, np.inf) ** exponent)


def laplacian(W, kind="combinatorial", charge=0.25, normalized=False):
    sizes = (W + W.T) / 2 if kind == "magnetic" else np.abs(W) if kind == "signed" else W
    degrees = sizes.sum(1)
    if kind == "magnetic":
        W = sizes * np.exp(2j * np.pi * charge * (W - W.T))
    L = np.diag(degrees) - W
    if kind == "symmetric" or normalized:
        return power(degrees, -0.5) @ L @ power(degrees, -0.5)
    return power(degrees, -1.0) @ L if kind == "random_walk" else L


def adjacency(W, normalization=None, self_loops=False):
    A = W + self_loops * np.eye(len(W))
    if normalization == "symmetric":
        return power(A.sum(1), -0.5) @ A @ power(A.sum(0), -0.5)
    return power(A.sum(1), -1.0) @ A if normalization else A


def matrix_function(function, matrix):
    if np.allclose(matrix, matrix.conj().T, rtol=1e-13, atol=0):
        values, vectors = np.linalg.eigh(matrix)
        return vectors * function(values) @ vectors.conj().T
    values, vectors = np.linalg.eig(matrix)
    return np.real_if_close(vectors * function(values) @ np.linalg.inv(vectors), 1e6)


def chebyshev(coefficients, matrix, x, domain):
    """Works for dense and for SciPy matrices; a bank's axis comes last."""
    low, high = domain
    previous, term, total = 0, np.asarray(x, np.result_type(x, float)), 0
    for k, coefficient in enumerate(coefficients):
        total = total + np.multiply.outer(term, coefficient)
        image = (2 * (matrix @ term) - (low + high) * term) / (high - low)
        previous, term = term, (2 if k else 1) * image - previous
    return total


def numerical_gradient(function, point, step=1e-3):
    """Central differences of fourth order."""
    point = np.asarray(point, float)
    rows = []
    for direction in np.eye(point.size).reshape(-1, *point.shape) * step:
        near, far = (
            function(point + k * direction) - function(point - k * direction) for k in (1, 2)
        )
        rows.append((8 * near - far) / (12 * step))
    return np.reshape(rows, point.shape + np.shape(rows[0]))


def assert_close(actual, expected, tol, scale=None):
    """Compare in norm, relative to ``scale`` or else to the expected value."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape
    scale = np.linalg.norm(expected if scale is None else scale)
    error = np.linalg.norm(actual - expected)
    assert error <= tol * scale, f"relative error {error / scale:.2e} exceeds {tol:.0e}"


def impulse(n):
    return np.eye(n)[0]
