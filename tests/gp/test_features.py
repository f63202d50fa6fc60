import jax
import numpy as np
import pytest
from scipy.linalg import expm, pinv

import jgsp
from jgsp import gp, hodge
from jgsp.gp.decomposed import HostGraph
from jgsp.gp.descriptions import Wavelet, WaveletFeatures

BANK = gp.Wavelets(np.array([4.0, 0.1]), np.array([[0.1, 1, 10], [2, 3, 5]]))
# Repeated eigenvalues, some of them on FT-GP's frequencies; an isolated node; a loop and weights.
GRAPHS = [
    jgsp.graphs.ring(8),
    jgsp.Graph.from_edges([(0, 1), (0, 2), (0, 3), (0, 4)], num_nodes=6),
    jgsp.Graph.from_edges([(0, 1), (1, 2), (2, 0), (2, 2), (2, 3)], [1, 2, 3, 4, 0.5]),
]


def gains(lam):
    u = lam[:, None, None] * BANK.bands
    hats = 2 * np.sqrt(2 / 3) * np.pi**-0.25 * u**2 * np.exp(-(u**2) / 2)
    return 1 / (1 + lam[:, None] * BANK.low) + hats.sum(-1)


def normalised(graph):
    adjacency = graph.to_scipy().toarray().astype(float)
    scales = pinv(np.diag(np.sqrt(adjacency.sum(1))))
    return scales @ (np.diag(adjacency.sum(1)) - adjacency) @ scales


def expected_features(graph, x):
    matrix = normalised(graph)
    lam, vectors = np.linalg.eigh(matrix)
    power = (x.T @ vectors) ** 2
    shifted = [2 * matrix - j * np.eye(len(x)) for j in range(5)]
    cross = np.array([x.T @ expm(-s @ s / 2) @ x for s in shifted])
    return (
        power @ (lam[:, None] <= np.linspace(0, 2, 5) + 1e-9),
        np.sqrt(power @ gains(lam) ** 2),
        cross,
    )


def features(spectrum):
    wavelets = gp.wavelet_energies(BANK, spectrum)
    return gp.fourier_energies(spectrum, 5), wavelets, gp.cross_energies(spectrum, 5)


def test_features_of_a_padded_batch_in_any_node_order_match_dense_numpy(rng):
    signals = [rng.normal(size=(graph.num_nodes, 3)) for graph in GRAPHS]
    orders = [rng.permutation(len(x)) for x in signals]
    graphs = jgsp.stack(map(jgsp.graphs.subgraph, GRAPHS, orders, strict=True))

    def one(graph, x):
        spectrum = gp.spectrum(jgsp.fourier_basis(jgsp.laplacian(graph, "symmetric")), x)
        return *features(spectrum), gp.cross_features(spectrum, 5)

    batch = jax.jit(jax.vmap(one))(
        graphs, jgsp.stack(map(np.take, signals, orders, [0] * 3, strict=True))
    )
    for i, expected in enumerate(map(expected_features, GRAPHS, signals, strict=True)):
        entries = expected[2][:, *np.triu_indices(3)]
        for actual, wanted in zip(
            batch, [*expected, entries / (entries**2 + 0.1) ** 0.25], strict=True
        ):
            np.testing.assert_allclose(actual[i], wanted, atol=1e-4)


def test_the_estimators_own_spectra_and_grid_give_the_same(rng):
    graph, x = GRAPHS[2], rng.normal(size=(4, 3))
    values, transform = HostGraph(graph)._of_nodes
    spectrum, expected = gp.Spectrum(values, transform @ x), expected_features(graph, x)
    for actual, wanted in zip(features(spectrum), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-5)
    wide = gp.Spectrum(np.r_[0, np.geomspace(1e-3, 1e3, 99)], np.eye(100))
    norms = jax.jit(WaveletFeatures._norms)(WaveletFeatures(BANK, None), Wavelet()(wide))
    np.testing.assert_allclose(norms**2, gains(wide.eigenvalues) ** 2, atol=2e-4)


def test_scales_have_gradients_even_where_a_channel_is_absent():
    spectrum = gp.Spectrum(np.array([0.0, 1.0]), np.array([[0.0, 0.0], [3.0, 0.0]]))
    slopes = jax.jit(jax.grad(lambda bank: gp.wavelet_energies(bank, spectrum).sum()))(BANK)
    np.testing.assert_allclose(slopes.low, -3 / (1 + BANK.low) ** 2, rtol=1e-5)


@pytest.mark.slow
def test_hodgelets_of_flows_and_attributes_do_not_depend_on_orientation(rng):
    edges = np.array([(0, 1), (1, 2), (0, 2), (2, 3), (1, 3), (3, 4), (0, 4)])
    weights, x = np.array([0.5, 2, 1.25, 0.8, 4, 0.25, 1]), rng.normal(size=7)
    lower = np.zeros((5, 7))
    lower[edges.T, range(7)] = [[-1], [1]]
    upper = np.array([[1, 1, -1, 0, 0, 0, 0], [0, 1, 0, 1, -1, 0, 0]]).T
    lower, upper, y = lower * weights**0.5, upper / weights[:, None] ** 0.5, weights**0.5 * x
    lam, vectors = np.linalg.eigh(lower.T @ lower + upper @ upper.T)
    projectors = [pinv(lower) @ lower, upper @ pinv(upper)]
    projectors.append(np.eye(7) - sum(projectors))
    squares = np.einsum("pij,jk,kf,lk->pfil", projectors, vectors, gains(lam) ** 2, vectors)

    signs = np.array([1, -1, -1, 1, -1, 1, 1])
    flipped = np.where(signs[:, None] > 0, edges, edges[:, ::-1])
    cells = hodge.Complex.from_triangles([(0, 1, 2), (3, 2, 1)], edges=flipped).with_weights(
        weights
    )
    basis = hodge.fourier_basis(cells)
    for signal, oriented, moments in (signs * x, True, np.outer(y, y)), (x, False, np.diag(y**2)):
        parts = gp.hodgelet_energies(BANK, gp.hodge_spectra(basis, signal, oriented=oriented))
        assert list(parts) == ["gradient", "curl", "harmonic"]
        expected = np.sqrt((squares * moments).sum((2, 3)))
        np.testing.assert_allclose(np.concatenate(list(parts.values())), expected, rtol=1e-4)

    def total(cells, x):
        parts = gp.hodgelet_energies(BANK, gp.hodge_spectra(hodge.fourier_basis(cells), x))
        return (parts["curl"] ** 2).sum()

    batch = jax.jit(jax.vmap(jax.value_and_grad(total, 1)))
    value, slope = batch(jgsp.stack([cells]), jgsp.stack([signs * x]))
    form = squares[1].sum(0)
    np.testing.assert_allclose(value, y @ form @ y, rtol=1e-4)
    np.testing.assert_allclose(slope[0, :7], 2 * signs * weights**0.5 * (form @ y), atol=1e-3)

    values, transform = HostGraph(cells.with_weights(1e6 * weights))._of_edges
    shares = [((transform @ (signs * x))[np.sign(values) == s] ** 2).sum() for s in (1, -1, 0)]
    np.testing.assert_allclose(shares, [y @ p @ y for p in projectors], rtol=1e-5)
    np.testing.assert_allclose(np.sort(np.abs(values)), lam, atol=1e-5)
