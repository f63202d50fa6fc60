import jax
import numpy as np
import pytest

import jgsp
from jgsp.filters import Heat
from jgsp.graphs import grid, path, ring
from tests import reference as ref


def spectrum(graph, kind="combinatorial", weights=None):
    return np.linalg.eigvalsh(ref.laplacian(ref.weight_matrix(graph, weights), kind))


def test_a_trace_is_unbiased_and_knows_its_error():
    graph = grid(15, 20)
    L, exact = jgsp.laplacian(graph, "random_walk"), np.exp(-spectrum(graph, "symmetric")).sum()
    keys = jax.random.split(jax.random.key(1), 200)
    values, errors = jax.vmap(lambda key: jgsp.trace(Heat(1.0), L, key=key, samples=16))(keys)
    assert abs(values.mean() - exact) < 3 * values.std() / 200**0.5
    assert float(errors.mean()) == pytest.approx(float(values.std()), rel=0.15)


@pytest.mark.slow
def test_each_graph_gets_the_same_estimate_alone_and_in_a_batch():
    graphs = [path(5), ring(30), grid(3, 7)]

    def estimate(graph):
        return jgsp.trace(Heat(1.0), jgsp.laplacian(graph), samples=8)

    alone = np.array([estimate(graph) for graph in graphs]).T
    assert alone[:, 0] == pytest.approx([np.exp(-spectrum(path(5))).sum(), 0], rel=1e-5)
    ref.assert_close(np.array(estimate(jgsp.union(graphs))), alone, 1e-5)
    ref.assert_close(np.array(jax.vmap(estimate)(jgsp.stack(graphs))), alone, 1e-5)


def test_a_log_determinant_and_its_gradients(rng):
    graph = ref.random_graph(rng)

    def ours(p):
        return jgsp.log_determinant(jgsp.laplacian(graph.with_weights(p[1:])), p[0]).value

    def dense(p):
        return np.log(spectrum(graph, weights=p[1:]) + p[0]).sum()

    point = np.r_[0.3, graph.weights]
    value, gradient = jax.jit(jax.value_and_grad(ours))(point)
    ref.assert_close(value, dense(point), 1e-4)
    ref.assert_close(gradient, ref.numerical_gradient(dense, point), 1e-3)
    with pytest.raises(ValueError, match="a Laplacian always needs a positive one"):
        jgsp.log_determinant(jgsp.laplacian(graph))


def test_a_definite_matrix_needs_no_shift_though_its_bounds_reach_zero(rng):
    factor = rng.normal(size=(300, 600))
    matrix = factor @ factor.T / 600
    value, error = jgsp.log_determinant(matrix, method="chebyshev")
    assert abs(value - np.linalg.slogdet(matrix)[1]) < 3 * error < 10


@pytest.mark.slow
def test_the_density_follows_the_eigenvalues():
    graph = jgsp.graphs.sensor(500)
    density, values = jgsp.spectral_density(jgsp.laplacian(graph), samples=64), spectrum(graph)
    marks = np.quantile(values, shares := np.linspace(0.05, 0.95, 10))
    np.testing.assert_allclose(density.cumulative(marks), shares, atol=0.01)
    np.testing.assert_allclose(density.quantile(shares), marks, atol=0.01 * values[-1])
    points = np.linspace(marks[2], marks[7], 2000)
    assert np.trapezoid(density(points), points) == pytest.approx(0.5, abs=0.01)
    assert density([-1, 100]).tolist() == [0, 0]
    assert density.cumulative([-1, 100]).tolist() == [0, 1]
