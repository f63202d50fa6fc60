import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import jgsp
from jgsp import gp, hodge

# Two paths and an isolated node. Some nodes are seen twice, and the second path never.
SIZE, OUTPUTS = 300, 8
EDGES = np.delete(np.c_[: SIZE - 2, 1 : SIZE - 1], 279, 0)
GRAPH, NODES = jgsp.Graph.from_edges(EDGES, num_nodes=SIZE), np.arange(SIZE)
SEEN, ASKED = np.random.default_rng(0).integers(280, size=400), np.r_[0:SIZE:20, SIZE - 1]


def prior(nu, kappa, weights=1.0):
    incidence = np.eye(SIZE)[EDGES[:, 0]] - np.eye(SIZE)[EDGES[:, 1]]
    lam, vectors = np.linalg.eigh(incidence.T * weights @ incidence)
    gains = (2 * nu / kappa**2 + lam) ** -nu
    return vectors * (gains / gains.mean()) @ vectors.T


def observed(covariance, noise, x=SEEN):
    return covariance[x][:, x] + noise * np.eye(len(x))


def draw(noisy):
    return np.linalg.cholesky(noisy) @ np.random.default_rng(1).normal(size=(len(noisy), OUTPUTS))


def closed_form(covariance, noise, y, x=SEEN):
    """Give the mean, the covariance and the evidence."""
    noisy = observed(covariance, noise, x)
    gain = np.linalg.solve(noisy, covariance[x]).T
    evidence = stats.multivariate_normal(cov=noisy).logpdf(y.T).sum()
    return gain @ y, covariance - gain @ covariance[x], evidence


def conditioned(kernel, y, noise, x=SEEN, mean=0.0):
    return gp.regress(kernel, x, y, noise=noise, mean=mean, steps=0, method="matrix_free")


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("kappa", "noise", "offset", "unit"), [(3.0, 0.1, 0, 1e-9), (20.0, 2e-4, 300, 1.0)]
)
def test_posterior_is_the_closed_form(kappa, noise, offset, unit):
    covariance, noise = unit**2 * prior(1.5, kappa), unit**2 * noise
    y = draw(observed(covariance, noise))
    mean, covariance, evidence = closed_form(covariance, noise, y)
    kernel = gp.Spectral(gp.Matern(1.5, kappa), GRAPH, unit**2)
    posterior = conditioned(kernel, y + offset, noise, mean=offset)
    assert_allclose(posterior.mean(NODES) - offset, mean, atol=2e-4 * unit)

    variances, asked = np.diag(covariance), np.ix_(ASKED, ASKED)
    assert_allclose(posterior.predict(ASKED).variance[:, 0], variances[ASKED], 2e-3)
    scales = np.outer(variances, variances)[asked] ** 0.5
    assert_allclose(
        posterior.covariance(ASKED)[..., 0] / scales, covariance[asked] / scales, 0, 2e-3
    )
    ratios = np.asarray(posterior.predict(NODES).variance)[:, 0] / variances
    assert abs(ratios.mean() - 1) < 0.08 and ratios.std() < 0.22

    deviations = np.asarray(posterior.sample(0, ASKED, 12)) - offset - mean[ASKED, :, None]
    whitened = np.linalg.solve(np.linalg.cholesky(covariance[asked]), deviations.reshape(16, -1))
    assert_allclose(whitened @ whitened.T / whitened.shape[1], np.eye(16), atol=0.45)
    assert abs(posterior.evidence - evidence) < 3 * posterior.evidence_error < 0.05 * y.size


@pytest.mark.slow
def test_learning_recovers_parameters_and_the_weak_edges():
    weights = np.where(np.arange(len(EDGES)) % 40 == 20, 0.003, 1)
    y = draw(observed(prior(1.5, 8.0, weights), 0.01))
    kernel = gp.Spectral(gp.Matern(), GRAPH, learn_weights=True)
    posterior = gp.regress(kernel, SEEN, y, method="matrix_free", fixed="nu", steps=30)
    assert posterior.noise == pytest.approx(0.01, rel=0.2)
    logs, is_weak = np.log(posterior.kernel.weights)[:279], weights[:279] < 1
    assert np.median(logs[is_weak]) < np.quantile(logs[~is_weak], 0.1)
    stiffness = np.exp(np.median(logs)) * posterior.kernel.response.kappa**2
    assert stiffness == pytest.approx(64, rel=0.5)


@pytest.mark.slow
def test_gradients_match_finite_differences(rng):
    y, probe = draw(observed(prior(1.5, 8.0), 0.03)), rng.normal(size=(SIZE, OUTPUTS))
    direction = rng.uniform(size=len(EDGES))

    def ours(steps):
        graph = GRAPH.with_weights(1 + steps[2] * direction)
        posterior = conditioned(gp.Spectral(gp.Matern(1.5, 3 + steps[0]), graph), y, 0.1 + steps[1])
        return (probe * posterior.mean(NODES)).sum(), posterior.evidence

    def expected(steps):
        covariance = prior(1.5, 3 + steps[0], 1 + steps[2] * direction)
        mean, _, evidence = closed_form(covariance, 0.1 + steps[1], y)
        return np.array([(probe * mean).sum(), evidence])

    slopes = np.transpose([(expected(h) - expected(-h)) / 2e-5 for h in 1e-5 * np.eye(3)])
    of_mean, of_evidence = jax.jit(jax.jacfwd(ours))(np.zeros(3))
    assert_allclose(of_mean, slopes[0], 2e-3)
    assert_allclose(of_evidence, slopes[1], 0.05)


@pytest.mark.slow
def test_a_sum_of_kernels_on_a_weighted_complex_matches_the_dense_route(rng):
    shape = hodge.Complex.from_triangles([(0, 1, 2), (1, 2, 3)], edges=[(3, 4), (4, 5), (2, 5)])
    shape, edges = shape.with_weights(rng.uniform(0.5, 2, 8)), np.arange(8)
    kernel = gp.Spectral.from_complex(shape, curl=None) + 0.5 * gp.Spectral(gp.Diffusion(), shape)
    x, y = np.array([0, 2, 2, 5, 7]), rng.normal(size=5)
    mean, covariance, _ = closed_form(np.asarray(kernel(edges), float), 0.1, y, x)
    posterior = conditioned(kernel, y, 0.1, x, mean=None)
    assert_allclose(posterior.mean(edges), mean, atol=1e-4)
    assert_allclose(posterior.covariance(edges), covariance, atol=1e-3)


def test_large_domains_take_this_route_unasked(monkeypatch):
    monkeypatch.setattr("jgsp.gp.matrix_free.EXACT_LIMIT", SIZE - 1)
    monkeypatch.setattr("jgsp.gp.spectral.EXACT_LIMIT", SIZE - 1)
    kernel, covariance = gp.Spectral(gp.Matern(), GRAPH), prior(1.5, 3.0)
    posterior = gp.regress(kernel, SEEN, draw(observed(covariance, 0.1)), steps=0)
    assert isinstance(posterior, gp.MatrixFreeRegression)
    cross, diagonal = jax.jit(lambda k: (k(NODES, ASKED), k.diagonal(NODES)))(kernel)
    scale = np.mean(diagonal)
    assert scale == pytest.approx(1, abs=0.1)
    assert_allclose(cross / scale, covariance[:, ASKED], atol=2e-4)


def test_what_cannot_be_done_is_refused():
    kernel, y = gp.Spectral(gp.Matern(), GRAPH), np.ones((len(SEEN), OUTPUTS))
    with pytest.raises(ValueError, match="only sums of Spectral"):
        conditioned(kernel * kernel, y, 0.1)
    with pytest.raises(ValueError, match="could not be computed to tolerance"):
        conditioned(gp.Spectral(gp.Matern(0.5, 1e5), GRAPH), y, 0.1)
    with pytest.raises(ValueError, match="negative or not finite between"):
        conditioned(gp.Spectral(gp.RandomWalk(1), GRAPH), y, 0.1)
