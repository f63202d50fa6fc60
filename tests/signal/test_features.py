import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pygsp
import pytest
from scipy.linalg import expm

import jgsp
from jgsp import signal
from jgsp.signal.features import blockwise
from tests import reference
from tests.reference import assert_close

GRAPH = reference.random_graph(np.random.default_rng(0))
RING = jgsp.graphs.ring(24).with_weights(np.linspace(0.5, 2, 24))
W, X = reference.weight_matrix(GRAPH), np.random.default_rng(1).normal(size=(24, 2))
TIMES = np.array([0.3, 4.0])


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blockwise, "_BLOCK", 1)


def union_laplacian():
    return jgsp.laplacian(jgsp.union([jgsp.graphs.path(2)] * 2))


def dense_paths(wavelets, x, pairs):
    first = [abs(wavelet @ x) for wavelet in wavelets]
    return np.stack([x, *first, *(abs(wavelets[k] @ first[j]) for j, k in pairs)], -1)


def dense_scattering(W, x):
    P = np.eye(len(W)) - reference.laplacian(W, "random_walk").T / 2
    wavelets = -np.diff([np.linalg.matrix_power(P, 2**j) for j in range(6)], axis=0)
    paths = dense_paths(wavelets, x, itertools.combinations(range(5), 2))
    return (paths[..., None] ** np.arange(1, 5)).sum(0)


def dense_signature(W, kind="combinatorial"):
    return np.stack([expm(-t * reference.laplacian(W, kind)).diagonal() for t in TIMES], -1)


def dense_graphwave(W, scales):
    heat = np.stack([expm(-s * reference.laplacian(W, "symmetric")) for s in scales], -1)
    means = np.exp(1j * heat[..., None] * np.linspace(0, 100, 25)).mean(0)
    return np.stack([means.real, means.imag], -1)


def test_scattering_is_the_papers():
    np.testing.assert_allclose(signal.scattering(GRAPH, X), dense_scattering(W, X), rtol=2e-4)


def test_scattering_is_not_swamped_by_a_large_mean():
    x = np.round(16 * X) / 16
    L = jgsp.laplacian(GRAPH, "random_walk")
    plain, kelvins = (np.asarray(signal.scattering(L, x + k, moments=None)) for k in (0, 280))
    assert_close(kelvins[..., 1:], plain[..., 1:], 2e-5)


def test_scattering_with_a_bank_takes_every_path():
    bank, L = [lambda lam: lam, jgsp.filters.Heat(0.5)], reference.laplacian(W)
    expected = dense_paths([L, expm(-L / 2)], X, itertools.product(range(2), repeat=2))
    actual = signal.scattering(jgsp.laplacian(GRAPH), X, bank=bank, moments=None)
    assert_close(actual, expected, 1e-5)


def test_members_of_a_union_get_what_they_get_alone():
    graphs = [jgsp.graphs.path(9), jgsp.graphs.star(15)]
    union, dense = jgsp.union(graphs), list(map(reference.weight_matrix, graphs))
    expected = [dense_scattering(dense[0], X[:9]), dense_scattering(dense[1], X[9:])]
    assert_close(signal.scattering(union, X), expected, 1e-5)
    signatures = signal.heat_kernel_signature(jgsp.laplacian(union), TIMES)
    assert_close(signatures, np.concatenate([dense_signature(w) for w in dense]), 2e-5)
    expected = np.concatenate([dense_graphwave(w, TIMES) for w in dense])
    assert_close(signal.graphwave(union, TIMES), expected, 1e-4)


@pytest.mark.slow
def test_padding_changes_no_value_and_gradients_match_differences(rng):
    padded = jax.tree.map(lambda leaf: leaf[0], jgsp.stack([RING, jgsp.graphs.ring(30)]))
    x = np.pad(X, [(0, padded.num_nodes - 24), (0, 0)], constant_values=7)
    mixes = [rng.normal(size=shape) for shape in [(2, 16, 4), (24, 2), (24, 2, 25, 2)]]

    def mixed(*features):
        return [(feature * mix).sum() for feature, mix in zip(features, mixes, strict=True)]

    def total(w):
        graph = padded.with_weights(w)
        L, options = jgsp.laplacian(graph, "symmetric"), {"order": 24}
        parts = mixed(
            signal.scattering(graph, x, **options),
            signal.heat_kernel_signature(L, TIMES, **options)[:24],
            signal.graphwave(L, TIMES, **options)[:24],
        )
        return sum(parts), jnp.stack(parts)

    def dense(w):
        W = reference.weight_matrix(RING, w)
        features = dense_signature(W, "symmetric"), dense_graphwave(W, TIMES)
        return np.array(mixed(dense_scattering(W, X), *features))

    gradient, parts = jax.jit(jax.grad(total, has_aux=True))(padded.weights)
    w = np.asarray(RING.weights, float)
    np.testing.assert_allclose(parts, dense(w), rtol=1e-3)
    expected = reference.numerical_gradient(lambda w: dense(w).sum(), w, 1e-6)
    assert_close(np.asarray(gradient)[:24], expected, 1e-3)


@pytest.mark.parametrize("kind", ["combinatorial", "random_walk"])
def test_signatures_are_the_heat_kernels_diagonal(kind):
    actual = signal.heat_kernel_signature(jgsp.laplacian(GRAPH, kind), TIMES)
    assert_close(actual, dense_signature(W, kind), 2e-5)


def test_signatures_from_a_basis_and_at_extreme_times(x64):
    L = jgsp.laplacian(RING.with_weights(np.ones(24)))
    values = 2 - 2 * np.cos(np.arange(24) * np.pi / 12)
    for operator, t in (jgsp.fourier_basis(L), 2.0), (L, 1e9):
        actual = signal.heat_kernel_signature(operator, [0.0, t])
        assert_close(actual, np.tile([1, np.exp(-t * values).mean()], (24, 1)), 1e-10)


def test_estimated_signatures_have_the_stated_error():
    L, values = jgsp.laplacian(jgsp.graphs.ring(500)), np.sin(np.arange(500) * np.pi / 500) ** 2
    estimate = np.asarray(signal.heat_kernel_signature(L, TIMES, samples=40))
    errors = estimate / np.exp(-4 * values[:, None] * TIMES).mean(0) - 1
    assert abs(errors.mean()) < 0.04 and errors.std() < 1.1 * (2 / 40) ** 0.5


def test_atom_norms_are_those_of_the_columns():
    L = reference.laplacian(W, "random_walk")
    actual = signal.atom_norms(jgsp.filters.Heat(TIMES), jgsp.laplacian(GRAPH, "random_walk"))
    assert_close(actual, np.stack([np.linalg.norm(expm(-t * L), axis=0) for t in TIMES], -1), 1e-5)


def test_the_spectrogram_is_pygsps():
    theirs = pygsp.graphs.Graph(RING.to_scipy().astype(float))
    theirs.compute_fourier_basis()
    expected = pygsp.features.compute_spectrogram(theirs, M=12)
    assert_close(signal.spectrogram(jgsp.laplacian(RING), 12), expected, 5e-5)


def test_graphwave_has_the_papers_scales():
    W = reference.weight_matrix(RING)
    second = np.linalg.eigvalsh(reference.laplacian(W, "symmetric"))[1]
    expected = dense_graphwave(W, -np.log([0.95, 0.8]) / (2 * second) ** 0.5)
    assert_close(signal.graphwave(RING), expected, 1e-4)
    assert_close(signal.graphwave(RING, nodes=[7, 2]), expected[[7, 2]], 1e-4)


def test_neighbourhood_degrees_skip_loops_and_zero_weights():
    edges, weights = [(0, 1), (1, 2), (1, 3), (1, 1), (3, 4)], [1e-20, 5, -1, 1, 0]
    actual = signal.neighbourhood_degree(jgsp.Graph.from_edges(edges, weights))
    assert np.asarray(actual).tolist() == [2, 1.5, 2, 2, 0]


def test_the_power_spectrum_of_filtered_noise_in_kelvins(rng):
    graph = jgsp.graphs.ring(500)
    L, lam = reference.laplacian(reference.weight_matrix(graph)), np.linspace(0.2, 3.8, 12)
    x = 280 + expm(-L / 2) @ rng.normal(size=(500, 200))
    spectrum = signal.power_spectral_density(jgsp.laplacian(graph), x)
    np.testing.assert_allclose(spectrum(lam), np.exp(-lam), rtol=0.1)


def test_the_power_spectrum_bridges_gaps_and_is_a_response():
    L, lam = jgsp.laplacian(jgsp.graphs.star(24)), np.linspace(0, 24, 12)
    white = 3 * 24**0.5 * np.eye(24)  # Its sample covariance is exactly 9 I.
    spectrum = signal.power_spectral_density(L, white, remove_mean=False)
    np.testing.assert_allclose(spectrum(lam), 9, rtol=1e-3)
    assert_close(jgsp.apply(spectrum, L, X), 9 * X, 1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda L: signal.scattering(jgsp.graphs.ring(24, directed=True), X), "directed"),
        (lambda L: signal.scattering(L, X, layers=99), "at most"),
        (lambda L: signal.scattering(L, X, bank=jgsp.filters.Heat(1.0)), "one axis"),
        (lambda L: signal.heat_kernel_signature(L, -TIMES), "at least 0"),
        (lambda L: signal.graphwave(GRAPH), "connected"),
        (lambda L: signal.graphwave(L, TIMES, nodes=[24]), "0 to 23"),
        (lambda L: signal.power_spectral_density(L, np.nan * np.eye(24)), "missing"),
        (lambda L: signal.power_spectral_density(jgsp.laplacian(GRAPH, "random_walk"), X), "Herm"),
        (lambda L: signal.scattering(L, np.where(X > 1, np.nan, X)), "Fill in missing"),
        (lambda L: signal.scattering(union_laplacian(), np.ones(4)), "use a normalised"),
        (lambda L: signal.spectrogram(union_laplacian()), r"with jax\.vmap\.$"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(jgsp.laplacian(GRAPH))
