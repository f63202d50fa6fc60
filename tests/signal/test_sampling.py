from dataclasses import replace

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jgsp
from jgsp import signal
from tests import reference
from tests.reference import assert_close, numerical_gradient, weight_matrix

N, K = 24, 4


@pytest.fixture(scope="module")
def graph():
    weights = np.random.default_rng(0).uniform(0.2, 2, 38)
    return jgsp.graphs.grid(4, 6).with_weights(weights)


@pytest.fixture(scope="module")
def basis(graph):
    return jgsp.fourier_basis(jgsp.laplacian(graph), K)


def lowest(graph, weights=None):
    return np.linalg.eigh(reference.laplacian(weight_matrix(graph, weights)))[1][:, :K]


def test_each_greedy_sensor_adds_the_most_volume(graph, basis):
    U, chosen = lowest(graph), []
    for _ in range(N):
        free = np.setdiff1d(np.arange(N), chosen)
        volumes = [np.linalg.svd(U[[*chosen, node]], compute_uv=False).prod() for node in free]
        chosen.append(free[np.argmax(volumes)])
    assert_array_equal(signal.greedy_sensors(basis, N), chosen)


def test_odds_and_sensors_depend_only_on_the_span(graph, basis, rng):
    U, mixing = lowest(graph), np.eye(K) + np.triu(rng.normal(size=(K, K)), 1)
    skewed = map(np.float32, (U @ mixing, U @ np.linalg.inv(mixing).T))
    skewed = replace(basis, **dict(zip(("eigenvectors", "dual"), skewed, strict=True)))
    for each in basis, skewed:
        assert_close(signal.sampling_probabilities(each), (U**2).mean(1), 1e-5)
    assert_array_equal(signal.greedy_sensors(skewed, N), signal.greedy_sensors(basis, N))
    assert signal.coherence(basis) == pytest.approx(abs(U).max(), rel=1e-5)


def test_random_sensors_are_distinct_and_follow_their_odds(graph, basis):
    keys, odds = jax.random.split(jax.random.key(0), 8000), (lowest(graph) ** 2).mean(1)
    draws = np.asarray(jax.vmap(lambda key: signal.random_sensors(basis, 6, key=key))(keys))
    assert (np.diff(np.sort(draws)) > 0).all()
    counts = np.bincount(draws[:, 0], minlength=N)
    assert ((counts - 8000 * odds) ** 2 / (8000 * odds)).sum() < 50  # χ² of 23 degrees, p = 0.001.


def test_reconstruction_is_least_squares_over_the_readings_there_are(graph, basis, rng):
    U, sensors = lowest(graph), np.array([0, 5, 18, 23, 8, 15, 15])
    samples = rng.normal(size=(7, 2))
    samples[4, 1] = np.nan
    y = np.asarray(signal.reconstruct_bandlimited(basis, samples, sensors))
    for column, values in zip(y.T, samples.T, strict=True):
        seen = ~np.isnan(values)
        assert_close(column, U @ np.linalg.lstsq(U[sensors[seen]], values[seen])[0], 1e-5)


def test_the_lengths_of_a_skew_basis_do_not_count_against_sensors(graph, basis, rng):
    U, sensors, lengths = lowest(graph), np.array([0, 5, 18, 23, 8, 15]), np.array([1, 1, 1, 1e5])
    skewed = replace(basis, eigenvectors=np.float32(U * lengths), dual=np.float32(U / lengths))
    x = U @ rng.normal(size=K)
    assert_close(signal.reconstruct_bandlimited(skewed, x[sensors], sensors), x, 1e-5)


def test_padding_changes_neither_sensors_nor_gradients(graph, basis, rng):
    sensors, samples = np.asarray(signal.greedy_sensors(basis, 6)), rng.normal(size=6)
    padded = jax.tree.map(lambda leaf: leaf[0], jgsp.stack([graph, jgsp.graphs.grid(5, 8)]))

    def loss(weights):
        basis = jgsp.fourier_basis(jgsp.laplacian(padded.with_weights(weights)), K)
        chosen = signal.greedy_sensors(basis, 6)
        return signal.reconstruct_bandlimited(basis, samples, chosen)[9], chosen

    def dense(weights):
        U = lowest(graph, weights)
        return U[9] @ np.linalg.lstsq(U[sensors], samples)[0]

    gradient, chosen = jax.jit(jax.grad(loss, has_aux=True))(padded.weights)
    assert_array_equal(chosen, sensors)
    assert_close(np.asarray(gradient)[:38], numerical_gradient(dense, graph.weights), 1e-3)
    assert_allclose(np.asarray(gradient)[38:], 0)


def test_too_few_or_ill_placed_sensors_are_refused(basis):
    gaps = np.full((4, 2), [1, np.nan])
    calls = {
        "3 samples are too few for a bandwidth of 4": lambda: signal.greedy_sensors(basis, 3),
        "at most the number of nodes": lambda: signal.random_sensors(basis, N + 1, key=0),
        "0 samples are too few": lambda: signal.reconstruct_bandlimited(basis, gaps, range(4)),
        "no node -1": lambda: signal.reconstruct_bandlimited(basis, np.ones(4), [0, 1, 2, -1]),
        "do not determine": lambda: signal.reconstruct_bandlimited(basis, np.ones(4), [0, 5, 9, 9]),
    }
    for message, call in calls.items():
        with pytest.raises(ValueError, match=message):
            call()
