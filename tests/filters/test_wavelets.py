"""The designs' gains, against PyGSP's."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pygsp
import pytest
from pygsp import filters as theirs

import jgsp
from jgsp import filters
from tests import reference as ref

SCALES = [3.0, 0.7, 0.2]
PAIRS = {
    "mexican_hat": (filters.mexican_hat, theirs.MexicanHat),
    "normalized": (
        lambda L: filters.mexican_hat(L, scales=SCALES, span=8, normalized=True),
        lambda G: theirs.MexicanHat(G, 4, 8, SCALES, normalize=True),
    ),
    "spline": (lambda L: filters.spline(L, 4), lambda G: theirs.Abspline(G, 4)),
    "meyer": (filters.meyer, theirs.Meyer),
    "simple_tight": (filters.simple_tight, theirs.SimpleTight),
    "itersine": (filters.itersine, theirs.Itersine),
    "overlap": (lambda L: filters.itersine(L, 9, overlap=4), lambda G: theirs.Itersine(G, 9, 4)),
    "half_cosine": (filters.half_cosine, theirs.HalfCosine),
    "held": (filters.held, theirs.Held),
    "papadakis": (filters.papadakis, theirs.Papadakis),
    "simoncelli": (lambda L: filters.simoncelli(L, 0.5), lambda G: theirs.Simoncelli(G, 0.5)),
    **{
        f"regular {d}": (
            lambda L, d=d: filters.regular(L, d),
            lambda G, d=d: theirs.Regular(G, d)[::-1],
        )
        for d in (0, 1, 2, 3, 5)
    },
    "wave": (lambda L: filters.wave(L, [2.5, 10], 1.5), lambda G: theirs.Wave(G, [2.5, 10], 1.5)),
    "expwin": (lambda L: filters.Bank([filters.expwin(L)]), theirs.Expwin),
    "band": (
        lambda L: filters.expwin(L, [0.3], 0.7, slope=3),
        lambda G: theirs.Expwin(G, 0.3, 0.7, 3),
    ),
}
TIGHT = {"meyer": 1, "simple_tight": 1, "itersine": 1, "half_cosine": 9 / 8, "held": 1}


@pytest.fixture(scope="module")
def peer():
    graph = pygsp.graphs.Sensor(64, seed=1)
    graph.compute_fourier_basis()
    return graph


@pytest.mark.parametrize("name", PAIRS)
def test_gains_are_those_of_pygsp(x64, peer, name):
    points, (ours, make) = np.linspace(0, peer.lmax, 201), PAIRS[name]
    # PyGSP takes a complement by a root, which halves its digits.
    np.testing.assert_allclose(ours(peer.lmax)(points), make(peer).evaluate(points).T, atol=3e-8)


@pytest.mark.slow_variants
@pytest.mark.parametrize("name", ["mexican_hat", "spline", "simoncelli"])
def test_analysis_and_synthesis_are_pygsps_exact_ones(peer, rng, name):
    L, x = jgsp.laplacian(jgsp.Graph.from_pygsp(peer)), rng.normal(size=(64, 3))
    bank, expected = PAIRS[name][0](L), PAIRS[name][1](peer)
    c = expected.filter(x, method="exact")
    ref.assert_close(jgsp.apply(bank, L, x), c, 3e-5)
    ref.assert_close(jgsp.synthesize(bank, L, c), expected.synthesize(c, method="exact"), 3e-5)
    ref.assert_close(8 * jgsp.atoms(bank, L, 5), expected.localize(5, method="exact"), 3e-5)


@pytest.mark.parametrize("name", TIGHT)
def test_tight_frames_have_equal_bounds(name):
    L = jgsp.laplacian(jgsp.graphs.path(8))
    np.testing.assert_allclose(jgsp.frame_bounds(PAIRS[name][0](L), L), TIGHT[name], rtol=1e-5)


def test_scales_are_learned_and_the_frame_stays_tight(rng):
    basis, x = jgsp.fourier_basis(jgsp.laplacian(jgsp.graphs.path(64))), rng.normal(size=64)
    target = jgsp.apply(filters.meyer(basis, scales=[1.9, 0.5]), basis, x)
    optimiser = optax.adam(0.03)

    def step(state, _):
        gradient = jax.grad(lambda g: ((jgsp.apply(g, basis, x) - target) ** 2).sum())(state[0])
        updates, inner = optimiser.update(gradient, state[1])
        return (optax.apply_updates(state[0], updates), inner), None

    bank = filters.meyer(basis, scales=[1.2, 0.4])
    bank = jax.lax.scan(step, (bank, optimiser.init(bank)), length=300)[0][0]
    np.testing.assert_allclose(bank.scales, [1.9, 0.5], rtol=1e-3)
    np.testing.assert_allclose(jgsp.frame_bounds(bank, basis), 1, rtol=1e-5)


@pytest.mark.slow
def test_a_bank_follows_the_weights_through_lambda_max(x64, rng):
    graph, (x, z) = ref.random_graph(rng), rng.normal(size=(2, 24))

    def ours(w):
        L = jgsp.laplacian(graph.with_weights(w))
        return z @ jgsp.apply(filters.mexican_hat(L, 3), L, x)[:, 2]

    def dense(w):
        L = ref.laplacian(ref.weight_matrix(graph, w))
        return z @ ref.matrix_function(lambda v: v / v.max() * np.exp(-v / v.max()), L) @ x

    expected = ref.numerical_gradient(dense, graph.weights)
    ref.assert_close(jax.jit(jax.grad(ours))(graph.weights), expected, 1e-6)


def test_a_wave_has_its_slope_at_zero():
    assert jax.grad(filters.wave(4.0, 3.0, 1.0))(0.0) == pytest.approx(-(3**2) / 4 / 2)


def test_a_warped_frame_shares_out_the_eigenvalues():
    graph = jgsp.graphs.barabasi_albert(600, 4)
    L, values = jgsp.laplacian(graph), np.linalg.eigvalsh(ref.laplacian(ref.weight_matrix(graph)))
    plain = filters.half_cosine(L, 8)
    bank = filters.warped(plain, L)
    assert (plain(values) ** 2).sum(0)[2:-2].min() < 2
    np.testing.assert_allclose((bank(values) ** 2).sum(0)[2:-2], 600 * 9 / 8 / 6, rtol=0.15)
    np.testing.assert_allclose(jgsp.frame_bounds(bank, L), 9 / 8, rtol=1e-5)


def test_windowed_transforms_are_those_of_pygsp(x64, peer, rng):
    basis, x = jgsp.fourier_basis(peer.L), rng.normal(size=64)
    window = theirs.Filter(peer, lambda lam: np.exp(-(lam**2)))

    def ours(lam):
        return jnp.exp(-(lam**2))

    gabor = jgsp.apply(filters.gabor(ours, basis), basis, x)
    ref.assert_close(gabor, theirs.Gabor(peer, window).filter(x), 1e-9)
    signs = np.sign((peer.U * np.asarray(basis.eigenvectors)).sum(0))
    expected = signs * np.array([64 * peer.gft(x * window.filter(d, "exact")) for d in np.eye(64)])
    ref.assert_close(jgsp.windowed_fourier(ours, basis, x), expected, 1e-9)
    ref.assert_close(jgsp.inverse_windowed_fourier(ours, basis, expected), x, 1e-9)


def test_a_windowed_transform_with_few_pairs_keeps_the_whole_window(rng):
    graph, x = jgsp.graphs.path(12), rng.normal(size=(12, 2))
    basis = jgsp.fourier_basis(jgsp.laplacian(graph), 3)
    H = ref.matrix_function(lambda v: np.exp(-v), ref.laplacian(ref.weight_matrix(graph)))
    expected = 12 * np.einsum("in,nc,nk->ick", H, x, basis.eigenvectors)
    ref.assert_close(jgsp.windowed_fourier(filters.Heat(1.0), basis, x), expected, 2e-5)


def test_a_graph_without_edges_gets_a_finite_frame():
    L = jgsp.laplacian(jgsp.Graph.from_edges([], num_nodes=3))
    ref.assert_close(jgsp.apply(filters.meyer(L, 2), L, [1, 2, 3]), [[1, 0], [2, 0], [3, 0]], 1e-5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: filters.meyer(2.0, 1), "num_filters must be an integer of at least 2"),
        (lambda: filters.half_cosine(2.0, 2), "at least 3"),
        (lambda: filters.meyer(2.0, 3, scales=[1.0]), "one entry for each filter"),
        (lambda: filters.spline(2.0, scales=[1.0, -1.0]), "scales must be positive"),
        (lambda: filters.mexican_hat(0.0), "lambda_max must be positive"),
        (lambda: filters.wave(2.0, speed=2), "below 2"),
        (lambda: filters.meyer(jgsp.adjacency(jgsp.graphs.path(3))), "Use a Laplacian"),
        (lambda: filters.meyer(jgsp.graphs.path(3).to_scipy()), "Use a Laplacian"),
        (lambda: filters.meyer(jgsp.laplacian(jgsp.union([jgsp.graphs.path(3)] * 2))), "union"),
    ],
)
def test_bad_designs_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_fast_wave_survives_loose_bounds(rng):
    graph, x = jgsp.graphs.sensor(300), rng.normal(size=300)
    L = jgsp.as_operator(jgsp.laplacian(graph, "symmetric"), bounds=(0, 3))
    y = jgsp.apply(filters.wave(L, 7.5, 1.8), L, x, method="chebyshev")
    values, U = np.linalg.eigh(ref.laplacian(ref.weight_matrix(graph), "symmetric"))
    gains = np.cos(7.5 * np.arccos(1 - 1.8**2 * values.clip(0) / values[-1] / 2))
    ref.assert_close(y, U * gains @ U.T @ x, 1e-4)
