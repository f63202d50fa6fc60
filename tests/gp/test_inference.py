import jax
import numpy as np
import pytest
from numpy.linalg import inv, slogdet, solve
from scipy import optimize, special, stats
from scipy.spatial.distance import cdist

from jgsp import gp
from jgsp.gp import cholesky, classification

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(40, 2)), RANDOM.normal(size=(6, 2))
SMOOTH = np.sin(2 * X[:, 0]) + X[:, 1]
Y = np.c_[SMOOTH, X[:, 0]] + 0.3 * RANDOM.normal(size=(40, 2))
ANCHORS = np.stack(np.meshgrid(*[np.linspace(-1.5, 1.5, 3)] * 2), -1).reshape(9, 2)


def rbf(a, b, lengthscale=1.0, variance=2.0):
    return variance * np.exp(-cdist(a, b, "sqeuclidean") / lengthscale**2 / 2)


def seen_through(anchors, a, b, *settings):
    """The covariance that inducing points carry, which without any is all of it."""
    if anchors is None:
        return rbf(a, b, *settings)
    inner = rbf(anchors, anchors, *settings)
    return rbf(a, anchors, *settings) @ solve(inner, rbf(anchors, b, *settings))


def gaussian_bound(anchors, noise, *settings):
    """Titsias' bound, or else the log marginal likelihood."""
    carried = seen_through(anchors, X, X, *settings)
    evidence = stats.multivariate_normal(cov=carried + noise * np.eye(40)).logpdf(Y.T).sum()
    return evidence - np.trace(rbf(X, X, *settings) - carried) / noise


@pytest.mark.parametrize("anchors", [None, ANCHORS], ids=["exact", "inducing"])
def test_regression_matches_the_closed_form(anchors):
    posterior = gp.regress(gp.RBF(1.0, 2.0), X, Y + 5, noise=0.1, mean=5, inducing=anchors, steps=0)
    cross = seen_through(anchors, NEW, X)
    gain = cross @ inv(seen_through(anchors, X, X) + 0.1 * np.eye(40))
    mean, covariance = 5 + gain @ Y, rbf(NEW, NEW) - gain @ cross.T
    assert posterior.evidence == pytest.approx(gaussian_bound(anchors, 0.1), rel=1e-4)
    np.testing.assert_allclose(posterior.predict(NEW).mean, mean, atol=1e-3)
    np.testing.assert_allclose(
        posterior.predict(NEW).variance[:, 1], covariance.diagonal(), atol=1e-3
    )
    np.testing.assert_allclose(posterior.covariance(NEW)[..., 0], covariance, atol=1e-3)

    draws = np.asarray(posterior.sample(0, NEW, 20_000))
    np.testing.assert_allclose(draws.mean(-1), mean, atol=0.04)
    both = np.cov(draws.swapaxes(0, 1).reshape(12, -1))
    np.testing.assert_allclose(both, np.kron(np.eye(2), covariance), atol=0.04 * covariance.max())


@pytest.mark.parametrize("anchors", [None, ANCHORS], ids=["exact", "inducing"])
def test_learning_reaches_the_best_bound_in_any_units(anchors):
    best = optimize.minimize(lambda logs: -gaussian_bound(anchors, *np.exp(logs)), [-2, 0, 0])
    for unit in 1e-12, 1e12:
        posterior = gp.regress(gp.RBF(), X, unit * Y, mean=0, inducing=anchors)
        kernel = posterior.kernel
        found = posterior.noise / unit**2, kernel.lengthscale, kernel.variance / unit**2
        np.testing.assert_allclose(found, np.exp(best.x), rtol=0.1)
        assert posterior.evidence + Y.size * np.log(unit) == pytest.approx(-best.fun, abs=0.05)


def test_conditioning_alone_can_be_differentiated():
    def evidence(noise, lengthscale):
        return gp.regress(gp.RBF(lengthscale, 2.0), X, Y, noise=noise, mean=0, steps=0).evidence

    expected = optimize.approx_fprime([0.1, 1.0], lambda at: gaussian_bound(None, *at), 1e-7)
    np.testing.assert_allclose(jax.jit(jax.grad(evidence, (0, 1)))(0.1, 1.0), expected, rtol=2e-3)


def test_noiseless_duplicates_are_interpolated_in_float32():
    x, y = np.r_[X[:20], X[:20]], np.c_[SMOOTH, X[:, 0]][np.r_[:20, :20]]
    posterior = gp.regress(gp.RBF(), x, y, mean=0)
    np.testing.assert_allclose(posterior.predict(x[:6]).mean, y[:6], atol=0.01)


def best_gaussian(labels, anchors, *settings):
    """Iterate Opper and Archambeau's conditions for the optimum; give its bound and predictions."""
    classes = labels.max() + 1
    latents = 1 if classes == 2 else classes
    noise = stats.norm.ppf(stats.qmc.Sobol(latents, seed=1).random(2048)).T
    carried, cross = (
        seen_through(anchors, X, X, *settings),
        seen_through(anchors, NEW, X, *settings),
    )
    prior = rbf(X, X, *settings).diagonal()
    precisions, pulls = np.full((latents, 40), 0.2), np.zeros((latents, 40))

    def draws(cross):
        variances = prior[0] - np.einsum("ij,ljk,ik->li", cross, inverses, cross, optimize=True)
        return (weights @ cross.T)[..., None] + np.sqrt(variances)[..., None] * noise[:, None]

    def log_shares(f):
        return special.log_ndtr(np.r_[-f, f]) if classes == 2 else special.log_softmax(f, 0)

    for _ in range(40):
        inverses = inv(carried + np.eye(40) / precisions[:, None])
        weights = np.einsum("lij,lj->li", inverses, pulls / precisions)
        f, means = draws(carried), weights @ carried
        logs = log_shares(f)
        if classes == 2:
            slopes = (2 * labels[:, None] - 1) * np.exp(
                stats.norm.logpdf(f) - logs[labels, range(40)]
            )
            curvatures = slopes * (f + slopes)
        else:
            slopes = (labels == np.arange(classes)[:, None])[..., None] - np.exp(logs)
            curvatures = np.exp(logs) * (1 - np.exp(logs))
        divergence = sum(
            slogdet(np.eye(40) + t * carried)[1] - np.trace(w @ carried) + a @ m
            for t, w, a, m in zip(precisions, inverses, weights, means, strict=True)
        )
        bound = logs[labels, range(40)].mean(-1).sum() - divergence / 2
        precisions = (precisions + curvatures.mean(-1)) / 2
        pulls = (pulls + slopes.mean(-1) + curvatures.mean(-1) * means) / 2
    return bound, np.exp(log_shares(draws(cross))).mean(-1).T


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("cuts", "anchors"), [([0], None), ([-0.6, 0.6], None), ([-0.6, 0.6], ANCHORS)]
)
def test_classification_finds_the_best_gaussian_and_hyper_parameters(cuts, anchors):
    labels = np.digitize(Y[:, 0], cuts)
    posterior = gp.classify(gp.RBF(), X, labels, inducing=anchors, steps=100, calibrate=False)
    found = np.array([posterior.kernel.lengthscale, posterior.kernel.variance], float)
    bound, shares = best_gaussian(labels, anchors, *found)
    assert posterior.evidence == pytest.approx(bound, abs=0.1)
    np.testing.assert_allclose(posterior.probabilities(NEW), shares, atol=0.01)
    for factors in [1.3, 1], [0.77, 1], [1, 1.8], [1, 0.55]:
        assert best_gaussian(labels, anchors, *found * factors)[0] < bound


def test_calibration_makes_least_squares_match_the_true_chances(rng):
    x = rng.normal(size=(300, 1))
    chances = stats.norm.cdf(0.5 * x[:, 0] - 0.8)
    posterior = gp.classify(gp.RBF(), x, rng.random(300) < chances, method="least_squares")
    shares = jax.jit(gp.Classification.probabilities)(posterior, x)
    assert np.abs(shares[:, 1] - chances).mean() < 0.05


def test_a_rehearsal_on_fewer_examples_leads_to_the_same_bound(monkeypatch):
    labels = Y[:, 0] > 0
    plain = gp.classify(gp.RBF(), X, labels, steps=200)
    monkeypatch.setattr(classification, "REHEARSAL", 19)
    assert gp.classify(gp.RBF(), X, labels, steps=200).evidence > plain.evidence - 0.05


def test_fixed_hyper_parameters_stay():
    kernel = gp.classify(gp.RBF(0.1), X, Y[:, 0] > 0, fixed="lengthscale").kernel
    assert kernel.lengthscale == pytest.approx(0.1)
    assert kernel.variance != pytest.approx(1, rel=0.1)


def test_triangles_are_inverted_in_halves(monkeypatch):
    def inverse(matrix):
        return cholesky.squared(cholesky.factored(matrix, 1).inverse)

    monkeypatch.setattr(cholesky, "WHOLE", 12)
    matrix = rbf(X[:37], X[:37])
    np.testing.assert_allclose(jax.jit(inverse)(matrix), inv(matrix + np.eye(37)), atol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gp.regress(gp.RBF(), X, Y[:5]), "40 examples"),
        (lambda: gp.regress(gp.RBF(), X, np.where(Y > 1, np.nan, Y)), "NaN or infinite in row"),
        (lambda: gp.regress(gp.RBF(), X, Y, noise=0), "positive variance"),
        (lambda: gp.regress(gp.RBF(), X, Y, fixed=["nu"]), "lengthscale, noise, variance"),
        (lambda: gp.regress(np.exp, X, Y), "Expected a kernel"),
        (lambda: gp.classify(gp.RBF(), X, np.ones(40, int)), "one class"),
        (lambda: gp.classify(gp.RBF(), X, Y[:, 0]), "integers from 0"),
        (lambda: gp.classify(gp.RBF(), np.ones(10**6), np.arange(10**6) % 2), "inducing"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((TypeError, ValueError, MemoryError), match=message):
        call()
