"""Textbook cases with known answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.fft import dct

import jgsp
from jgsp.filters import Polynomial
from jgsp.graphs import path, ring
from tests import reference as ref

LAKE = np.array([18.0, 18.6, 19.4, 20.1, 20.3, 19.8, 19.0, 18.4])


def basis_of(graph):
    return jgsp.fourier_basis(jgsp.laplacian(graph))


def test_ring_has_the_eigenspaces_of_the_dft():
    basis, expected = basis_of(ring(8)), 2 - 2 * np.cos(2 * np.pi * np.arange(8) / 8)
    assert_allclose(basis.eigenvalues, np.sort(expected), atol=1e-6)
    dft = np.fft.fft(np.eye(8), norm="ortho")
    for value in expected:
        ours = np.asarray(basis.eigenvectors)[:, np.abs(basis.eigenvalues - value) < 1e-3]
        theirs = dft[:, np.abs(expected - value) < 1e-3]
        assert_allclose(ours @ ours.T, theirs @ theirs.conj().T, atol=1e-6)


def test_ring_with_a_chord():
    graph = jgsp.Graph.from_edges([*ring(8).edges.tolist(), (0, 4)])
    assert_allclose(
        basis_of(graph).eigenvalues, [0, 0.586, 1.268, 2, 2, 3.414, 4, 4.732], atol=5e-4
    )


def test_path_has_the_dct():
    basis = basis_of(path(8))
    assert_allclose(basis.eigenvalues, [0, 0.152, 0.586, 1.235, 2, 2.765, 3.414, 3.848], atol=5e-4)
    assert_allclose(
        np.abs(dct(np.asarray(basis.eigenvectors), axis=0, norm="ortho")), np.eye(8), atol=1e-6
    )
    assert_allclose(
        basis.eigenvectors[:, 1], np.cos(np.pi * (np.arange(8) + 0.5) / 8) / 2, atol=1e-6
    )


def test_two_cliques():
    clique = np.asarray(jgsp.graphs.complete(4).edges)
    edges = [*clique, *(clique + 4), (3, 4)]
    value, vector = jgsp.fiedler(jgsp.laplacian(graph := jgsp.Graph.from_edges(edges)))
    assert value == pytest.approx(0.354, abs=5e-4)
    assert np.sign(vector).tolist() == [1] * 4 + [-1] * 4
    assert jgsp.spectral_bisection(graph).tolist() == [0] * 4 + [1] * 4
    bridged = jgsp.laplacian(jgsp.Graph.from_edges([*edges, (0, 7)]))
    assert jgsp.fiedler(bridged)[0] == pytest.approx(0.764, abs=5e-4)


def magnitudes(x):
    shift = jgsp.fourier_basis(jgsp.adjacency(ring(8, directed=True)))
    return np.abs(jgsp.gft(shift, x)) / np.sqrt(8)


def test_lake_temperatures():
    assert jgsp.smoothness(jgsp.laplacian(ring(8)), LAKE) == pytest.approx(2.940, abs=1e-4)
    energy = np.asarray(jgsp.gft(basis_of(ring(8)), LAKE)) ** 2
    assert energy[1:3].sum() / energy[1:].sum() == pytest.approx(0.9947, abs=5e-5)
    assert_allclose(magnitudes(LAKE)[:3], [19.2, 0.552, 0.552], atol=5e-4)


def test_lake_with_a_faulty_sensor():
    x = LAKE + 1.2 * np.eye(8)[3]
    assert jgsp.smoothness(jgsp.laplacian(ring(8)), x) == pytest.approx(7.020, abs=1e-4)
    assert_allclose(magnitudes(x)[[3, 5, 7]], [0.163, 0.125, 0.175], atol=6e-4)


def test_repeated_averaging():
    L, average = jgsp.laplacian(ring(8)), Polynomial([1, -1 / 3], "monomial")
    twice = jgsp.apply(average * average, L, 9 * ref.impulse(8))
    assert_allclose(twice, [3, 2, 1, 0, 0, 0, 1, 2], atol=1e-5)
    assert_allclose(jgsp.apply(average, L, twice), [2.333, 2, 1, 0.333, 0, 0.333, 1, 2], atol=5e-4)
    assert_allclose(average([2 - np.sqrt(2), 4]), [0.8047, -0.3333], atol=5e-5)


def test_a_polynomial_reaches_as_many_hops_as_its_degree():
    L, step = jgsp.laplacian(ring(8)), Polynomial([1, -1 / 4], "monomial")
    assert jgsp.apply(step, L, ref.impulse(8)).tolist() == [0.5, 0.25, 0, 0, 0, 0, 0, 0.25]
    expected = [0.375, 0.25, 0.0625, 0, 0, 0, 0.0625, 0.25]
    assert jgsp.apply(step * step, L, ref.impulse(8)).tolist() == expected
    assert_allclose(
        jgsp.apply(lambda lam: (1 - lam / 4) ** 2, L, ref.impulse(8)), expected, atol=1e-6
    )


def test_ideal_low_pass():
    y = jgsp.apply(lambda lam: lam < 1, jgsp.laplacian(ring(8)), ref.impulse(8))
    assert_allclose(y, [0.375, 0.302, 0.125, -0.052, -0.125, -0.052, 0.125, 0.302], atol=5e-4)


def test_directed_ring_is_classical_signal_processing(rng):
    delay = jgsp.adjacency(ring(8, directed=True)).T
    x, y = rng.normal(size=(2, 8)).astype(np.float32)
    assert (delay @ x == np.roll(x, 1)).all()
    basis = jgsp.fourier_basis(delay)
    k = np.round(-np.angle(basis.eigenvalues) * 8 / (2 * np.pi)).astype(int)
    assert_allclose(jgsp.gft(basis, x), np.fft.fft(x, norm="ortho")[k], atol=1e-5)
    circular = np.fft.ifft(np.fft.fft(x) * np.fft.fft(y)).real
    assert_allclose(jgsp.convolve(basis, x, y) * np.sqrt(8), circular, atol=1e-5)
    taps = Polynomial(y, "monomial")
    assert_allclose(jgsp.apply(taps, delay, x), circular, atol=1e-5)
    assert_allclose(jgsp.apply(taps, delay, delay @ x), np.roll(circular, 1), atol=1e-5)


def test_smoothness_of_an_eigenvector_is_its_eigenvalue(rng):
    graph = ref.random_graph(rng)
    values, vectors = np.linalg.eigh(ref.laplacian(ref.weight_matrix(graph)))
    assert_allclose(jgsp.smoothness(jgsp.laplacian(graph), vectors), values, atol=1e-5)


def test_gcn_is_a_first_order_chebyshev_filter(rng):
    x, L = rng.normal(size=8), jgsp.laplacian(path(8), "symmetric")
    expected = 0.7 * (x + ref.adjacency(ref.weight_matrix(path(8)), "symmetric") @ x)
    assert_allclose(jgsp.apply(Polynomial([0.7, -0.7], domain=(0, 2)), L, x), expected, atol=1e-6)
