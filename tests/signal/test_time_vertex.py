import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.linalg import expm

import jgsp
from jgsp.signal import inverse_joint_fourier, joint_filter, joint_fourier
from tests import reference
from tests.reference import assert_close

GRAPH = reference.random_graph(np.random.default_rng(0))
W, X = reference.weight_matrix(GRAPH), np.random.default_rng(1).normal(size=(24, 6))
IN_TIME = reference.laplacian(reference.weight_matrix(jgsp.graphs.ring(6)))
OMEGAS = 2 * np.pi * np.fft.fftfreq(6)


def heat(lam, omega, t=0.7):
    return jnp.exp(-t * lam - 0.3 * (2 - 2 * jnp.cos(omega)))


def dense_heat(L, x, t=0.7):
    return expm(-t * L) @ x @ expm(-0.3 * IN_TIME)


def dense_filter(function, x):
    values, vectors = np.linalg.eigh(reference.laplacian(W))
    return vectors @ np.fft.ifft(function(values[:, None], OMEGAS) * np.fft.fft(vectors.T @ x))


def test_the_transform_diagonalises_the_product_with_a_ring():
    basis = jgsp.fourier_basis(jgsp.laplacian(GRAPH))
    c = np.asarray(joint_fourier(basis, X))
    values = np.asarray(basis.eigenvalues)[:, None] + 2 - 2 * np.cos(OMEGAS)
    assert_close(joint_fourier(basis, reference.laplacian(W) @ X + X @ IN_TIME), values * c, 1e-5)
    assert np.linalg.norm(c) == pytest.approx(np.linalg.norm(X), rel=1e-5)
    assert_close(inverse_joint_fourier(basis, c), X, 1e-5)
    wave = np.outer(np.asarray(basis.eigenvectors)[:, 9], np.exp(1j * OMEGAS[1] * np.arange(6)))
    assert np.asarray(joint_fourier(basis, wave))[9, 1] == pytest.approx(6**0.5, rel=1e-5)


@pytest.mark.slow
def test_heavy_edges_beside_isolated_nodes_cost_a_walk_no_accuracy():
    L = jgsp.laplacian(GRAPH.with_weights(1e9 * np.asarray(GRAPH.weights)), "random_walk")
    expected = dense_heat(reference.laplacian(W, "random_walk"), X)
    assert_close(joint_filter(heat, L, X), expected, 1e-5)


@pytest.mark.slow_variants
@pytest.mark.parametrize("method", ["chebyshev", "exact"])
def test_heat_spreads_over_the_product(method):
    y = joint_filter(heat, jgsp.laplacian(GRAPH, "random_walk"), X, method=method)
    assert y.dtype == np.float32
    assert_close(y, dense_heat(reference.laplacian(W, "random_walk"), X), 1e-5, X)


def test_a_bank_of_recursions_in_double_precision(rng, x64):
    """The first solves y[t] = exp(-L) y[t - 1] / 2 + x[t], which is not separable."""

    def bank(lam, omega):
        return jnp.stack([1 / (1 - jnp.exp(-lam - 1j * omega) / 2), jnp.exp(-2j * omega)], -1)

    x, graph = rng.normal(size=(24, 5, 2)), GRAPH.with_weights(np.asarray(GRAPH.weights, float))
    y = np.asarray(joint_filter(bank, jgsp.laplacian(graph), x, method="chebyshev"))
    echo = np.tensordot(expm(-reference.laplacian(W)) / 2, np.roll(y[..., 0], 1, 1), 1)
    assert_close(y[..., 0], echo + x, 1e-9)
    assert_close(y[..., 1], np.roll(x, 2, 1), 1e-9)


def test_frequencies_that_are_all_but_stopped_do_not_spoil_the_fit():
    def narrow(lam, omega):
        return np.e ** (-(lam / 4) - 27.3 * abs(omega))  # At π it underflows halfway.

    y = joint_filter(narrow, jgsp.laplacian(GRAPH), X, method="chebyshev")
    assert_close(y, dense_filter(narrow, X).real, 1e-5, X)


def test_a_one_sided_response_needs_a_complex_signal():
    def forwards(lam, omega):
        return (lam < 2) & (omega > 0)

    with pytest.raises(ValueError, match="complex signal"):
        joint_filter(forwards, jgsp.laplacian(GRAPH), X)
    y = joint_filter(forwards, jgsp.laplacian(GRAPH), X + 0j)
    expected = dense_filter(
        lambda lam, omega: forwards(lam, omega) + forwards(lam, -omega) * (omega == -np.pi) / 2, X
    )
    assert_close(y, expected, 1e-5)


@pytest.mark.slow_variants
@pytest.mark.parametrize("method", ["chebyshev", "exact"])
def test_gradients_match_differences(method):
    def loss(p):
        L = jgsp.laplacian(GRAPH.with_weights(p[1:]))
        y = joint_filter(lambda lam, omega: heat(lam, omega, p[0]), L, X, method=method)
        return jnp.vdot(y, X[::-1])

    def dense(p):
        L = reference.laplacian(reference.weight_matrix(GRAPH, p[1:]))
        return np.vdot(dense_heat(L, X, p[0]), X[::-1])

    p = np.r_[0.7, GRAPH.weights]
    assert_close(jax.jit(jax.grad(loss))(p), reference.numerical_gradient(dense, p), 1e-4)


@pytest.mark.parametrize(
    ("response", "x", "message"),
    [
        (heat, X[:, 0], "second axis"),
        (heat, np.where(np.eye(24, 6, -3), np.nan, X), "node 3, step 0"),
        (jgsp.filters.Heat(1.0), X, "lam and omega"),
        (lambda lam, omega: lam < 1, X, "jump"),
        (lambda lam, omega: 1 / (lam + omega**2), X, "infinite"),
    ],
)
def test_refusals(response, x, message):
    with pytest.raises((ValueError, TypeError), match=message):
        joint_filter(response, jgsp.laplacian(GRAPH), x, method="chebyshev")
