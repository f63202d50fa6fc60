import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats

import jgsp
from jgsp import gp, hodge

SIZE = 16
RING, NODES = jgsp.graphs.ring(SIZE), np.arange(SIZE)
# Two filled triangles beside a hole, so that all three parts exist.
SHAPE = hodge.Complex.from_triangles([(0, 1, 2), (1, 2, 3)], edges=[(3, 4), (4, 5), (2, 5)])


def laplacian(weights=1.0):
    incidence = np.eye(SIZE)[np.asarray(RING.edges)[:, 0]] - np.eye(SIZE)[RING.edges[:, 1]]
    return incidence.T * weights @ incidence


def matern(matrix, nu, kappa):
    shifted = 2 * nu / kappa**2 * np.eye(len(matrix)) + matrix
    return linalg.fractional_matrix_power(shifted, -nu).real


def unit(covariance):
    return covariance / np.diag(covariance).mean()


def test_responses_match_their_formulas_at_any_scale():
    lam = np.array([0, 1e-3, 0.5, 2])
    for nu, kappa in (1.5, 3.0), (200.0, 1e-3), (40.0, 1e3):
        shift = 2 * nu / kappa**2
        assert_allclose(gp.Matern(nu, kappa)(lam), (shift / (shift + lam)) ** nu, 1e-4, 1e-37)
    assert_allclose(gp.Diffusion(2.0)(lam), np.exp(-2 * lam), 1e-6)
    assert_allclose(gp.Matern(1e7, 2.0)(lam), np.exp(-2 * lam), 1e-5)
    for slack in 0.5, -0.5:
        assert_allclose(gp.RandomWalk(3, slack)(lam), (2.5 - lam) ** 3 / 2.5**3, 1e-5)


def test_kernels_match_matrix_functions():
    L, smooth = laplacian(), unit(matern(laplacian(), 1.5, 3.0))
    kernel = gp.Spectral(gp.Matern(), RING, 2.0)
    heat = gp.Spectral(lambda lam: jax.numpy.exp(-lam), L, 3.0, normalized=False)
    walk = gp.Spectral(gp.RandomWalk(3), RING, kind="symmetric")
    cube = unit(np.linalg.matrix_power(3 * np.eye(SIZE) - L / 2, 3))
    assert_allclose(kernel(NODES), 2 * smooth, atol=1e-5)
    assert_allclose(kernel(NODES, [3, 3, 0]), 2 * smooth[:, [3, 3, 0]], atol=1e-5)
    assert_allclose((kernel * walk + heat)(NODES), 2 * smooth * cube + 3 * linalg.expm(-L), 0, 1e-5)
    assert_allclose(heat.diagonal(NODES), 3 * np.diag(linalg.expm(-L)), 1e-5)
    mixed = kernel.on(0) * gp.RBF().on(1)
    assert_allclose(mixed((NODES, NODES)), 2 * smooth * gp.RBF()(NODES), atol=1e-5)


def test_a_partial_basis_gives_the_truncated_kernel():
    lam, vectors = (part[..., :5] for part in np.linalg.eigh(laplacian()))
    basis = jgsp.fourier_basis(jgsp.laplacian(RING), 5)
    expected = unit(vectors * np.exp(-lam / 2) @ vectors.T)
    assert_allclose(gp.Spectral(gp.Diffusion(), basis)(NODES), expected, atol=1e-5)
    with pytest.warns(UserWarning, match="cuts"):
        cut = jgsp.fourier_basis(jgsp.laplacian(jgsp.graphs.complete(SIZE)), 5)
    with pytest.raises(ValueError, match="cuts through"):
        gp.Spectral(gp.Matern(), cut)(NODES)


@pytest.mark.slow
def test_weight_gradients_hold_at_repeated_eigenvalues(rng):
    probe, direction = rng.normal(size=(SIZE, SIZE)), rng.normal(size=SIZE)
    kernel = gp.Spectral(gp.Matern(), RING, learn_weights=True)

    def expected(step):
        return (probe * unit(matern(laplacian(1 + step * direction), 1.5, 3.0))).sum()

    total = jax.value_and_grad(lambda kernel: (probe * kernel(NODES)).sum(), allow_int=True)
    value, slopes = jax.jit(total)(kernel)
    assert value == pytest.approx(expected(0), abs=1e-3)
    slope = (expected(1e-5) - expected(-1e-5)) / 2e-5
    assert np.asarray(slopes.weights) @ direction == pytest.approx(slope, rel=1e-3)


def test_hodge_kernel_on_a_weighted_complex(rng):
    weights = rng.uniform(0.5, 2, SHAPE.sizes[1])
    roots, edges = np.sqrt(weights), np.arange(len(weights))
    lower = np.asarray(hodge.boundary(SHAPE, 1).todense(), float) * roots
    upper = np.asarray(hodge.boundary(SHAPE, 2).todense(), float).T / roots
    gradients, curls = (np.linalg.pinv(side) @ side for side in (lower, upper))
    symmetric = gradients @ linalg.expm(-lower.T @ lower / 2)
    symmetric += curls @ np.linalg.inv(np.eye(len(edges)) + 2 * upper.T @ upper)
    symmetric += 0.3 * (np.eye(len(edges)) - gradients - curls)
    weighted = SHAPE.with_weights(weights)
    kernel = gp.Spectral.from_complex(weighted, gp.Diffusion(), gp.Matern(1.0, 2.0), 0.3)
    assert_allclose(kernel(edges), unit(symmetric / np.outer(roots, roots)), atol=1e-5)
    with pytest.raises(ValueError, match="pass the complex itself"):
        gp.Spectral(gp.Matern(), hodge.laplacian(weighted, 1))


def test_regression_is_the_closed_form_and_recovers_parameters(rng):
    x, covariance = np.r_[NODES, NODES], 2 * unit(matern(laplacian(), 2.0, 2.0))
    noisy = covariance[x][:, x] + 0.1 * np.eye(len(x))
    y = rng.multivariate_normal(np.zeros(len(x)), noisy, 2000).T
    kernel = gp.Spectral(gp.Matern(2.0, 2.0), RING, 2.0)
    posterior = gp.regress(kernel, x, y, noise=0.1, mean=0.0, steps=0)
    gain = np.linalg.solve(noisy, covariance[x]).T
    mean, variance = posterior.predict(NODES)
    assert_allclose(mean, gain @ y, atol=1e-4)
    assert_allclose(variance[:, 0], np.diag(covariance - gain @ covariance[x]), 1e-3)
    evidence = stats.multivariate_normal(cov=noisy).logpdf(y.T).sum()
    assert posterior.evidence == pytest.approx(evidence, rel=1e-4)

    posterior = gp.regress(gp.Spectral(gp.Matern(1.0, 5.0), RING), x, y, mean=0.0)
    learned = posterior.kernel
    found = learned.response.nu, learned.response.kappa, learned.variance, posterior.noise
    assert_allclose(found, [2, 2, 2, 0.1], 0.1)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: gp.Spectral(gp.Matern(), RING)([SIZE]), ValueError, "no node 16"),
        (lambda: gp.Spectral(gp.Matern(), SHAPE)([-1]), ValueError, "no edge -1"),
        (lambda: gp.Spectral(gp.Matern(), RING)([0.5]), TypeError, "integer node"),
        (lambda: gp.Spectral(gp.Matern(), RING)(NODES > 3), TypeError, "flatnonzero"),
        (lambda: gp.Spectral(gp.RandomWalk(3), RING)(NODES), ValueError, "negative"),
        (lambda: gp.Spectral(lambda lam: 0 * lam, RING)(NODES), ValueError, "zero everywhere"),
        (lambda: gp.Spectral(gp.Matern(-1.0), RING)(NODES), ValueError, "nu must"),
        (lambda: gp.Spectral(gp.Matern(), RING, -1.0)(NODES), ValueError, "variance must"),
        (lambda: gp.Spectral([gp.Matern()] * 2, RING)(NODES), ValueError, "bank"),
        (lambda: gp.Spectral(gp.Matern(), RING, kind="random_walk"), ValueError, "symmetric"),
        (
            lambda: gp.Spectral(gp.Matern(), jgsp.graphs.ring(SIZE, directed=True)),
            ValueError,
            "dir",
        ),
        (lambda: gp.Spectral(gp.Matern(), SHAPE, learn_weights=True), TypeError, "need a Graph"),
        (lambda: gp.Spectral(gp.RandomWalk(), RING)(NODES), ValueError, 'kind="symmetric"'),
        (lambda: gp.Spectral(hodge.Filter(), RING), TypeError, "needs a complex"),
        (lambda: gp.Spectral(RING, gp.Matern()), TypeError, "response, domain"),
    ],
)
def test_bad_input_is_named(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_materns_slope_in_a_large_nu_does_not_cancel():
    slope = jax.jit(jax.grad(lambda nu: gp.Matern(nu, 2.0)(1.0)))(1e4)
    assert slope == pytest.approx(-2 * np.exp(-2) / 1e8, rel=1e-2)


def test_learning_copes_with_huge_weights_and_leaves_constant_data_uncertain(rng):
    y = np.sin(2 * np.pi * NODES / SIZE) + 0.2 * rng.normal(size=SIZE)
    heavy = gp.Spectral(gp.Matern(), RING.with_weights(1e12 * RING.weights))
    plain = gp.regress(gp.Spectral(gp.Matern(), RING), NODES, y)
    assert gp.regress(heavy, NODES, y).evidence == pytest.approx(float(plain.evidence), abs=0.1)
    assert gp.regress(plain.kernel, NODES, 0 * y + 0.1).predict(NODES).variance.min() > 1e-3


def test_a_traced_node_out_of_range_gives_nan():
    diagonal = jax.jit(gp.Spectral(gp.Matern(), RING).diagonal)
    assert np.isfinite(diagonal(NODES)).all() and np.isnan(diagonal(NODES + 1)).all()
