import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import jgsp
from jgsp.graphs import grid, path, ring
from tests import reference as ref

KINDS = [
    ("laplacian", False, {}),
    ("laplacian", False, {"kind": "symmetric"}),
    ("laplacian", False, {"kind": "random_walk"}),
    ("laplacian", False, {"kind": "signed"}),
    ("laplacian", False, {"kind": "signed", "normalized": True}),
    ("laplacian", True, {"kind": "magnetic", "charge": 0.1}),
    ("laplacian", True, {"kind": "magnetic", "normalized": True}),
    ("laplacian", True, {"kind": "directed"}),
    ("adjacency", False, {}),
    ("adjacency", False, {"normalization": "symmetric", "self_loops": True}),
    ("adjacency", False, {"normalization": "random_walk"}),
    ("adjacency", True, {"self_loops": True}),
    ("adjacency", True, {"normalization": "symmetric"}),
    ("adjacency", True, {"normalization": "random_walk"}),
]
kinds = pytest.mark.parametrize(("name", "directed", "options"), KINDS, ids=str)


def graph_for(rng, directed, options, scale=1):
    graph = ref.random_graph(rng, directed=directed)
    signs = rng.choice([-1, 1], 30) if options.get("kind") == "signed" else 1
    return graph.with_weights(np.asarray(graph.weights) * signs * scale)


@kinds
@given(seed=st.integers(0, 2**32), scale=st.sampled_from([1e-9, 1, 1e9]))
def test_operators_match_numpy(name, directed, options, seed, scale):
    rng = np.random.default_rng(seed)
    graph = graph_for(rng, directed, options, 1 if options.get("kind") == "magnetic" else scale)
    operator = getattr(jgsp, name)(graph, **options)
    dense, x = getattr(ref, name)(ref.weight_matrix(graph), **options), rng.normal(size=(24, 2))
    ref.assert_close(operator.todense(), dense, 1e-6)
    ref.assert_close(operator.T.todense(), dense.T, 1e-6)
    ref.assert_close(operator @ x, dense @ x, 1e-6)
    ref.assert_close(operator.T @ x, dense.T @ x, 1e-6)
    ref.assert_close(jgsp.smoothness(operator, x), (x * (dense @ x)).sum(0), 1e-5, dense)

    values = np.linalg.eigvals(dense)
    radius, (low, high) = np.abs(values).max(), np.asarray(operator.bounds)
    assert low - 1e-6 * radius <= values.real.min() and values.real.max() <= high + 1e-6 * radius
    inner = np.asarray(operator._attained)
    assert (
        values.real.min() - 1e-5 * radius
        <= inner[0]
        <= inner[1]
        <= values.real.max() + 1e-5 * radius
    )
    if not directed or options.get("kind") == "magnetic":
        assert high <= 2.001 * values.real.max()
        assert jgsp.lambda_max(operator) == pytest.approx(values.real.max(), rel=1e-5)


@pytest.mark.slow_variants
@kinds
def test_operators_are_differentiable_in_the_weights(name, directed, options, x64, rng):
    graph, (x, y) = graph_for(rng, directed, options), rng.normal(size=(2, 24))

    def ours(w):
        return (y @ (getattr(jgsp, name)(graph.with_weights(w), **options).T @ x) * (1 + 2j)).real

    def theirs(w):
        return (
            y @ getattr(ref, name)(ref.weight_matrix(graph, w), **options).T @ x * (1 + 2j)
        ).real

    ref.assert_close(
        jax.grad(ours)(graph.weights), ref.numerical_gradient(theirs, graph.weights), 1e-7
    )


@pytest.mark.slow_variants
@pytest.mark.parametrize("kind", ["combinatorial", "random_walk"])
def test_lambda_max_has_first_and_second_derivatives(kind, x64, rng):
    graph = jgsp.graphs.complete(6).with_weights(rng.random(15) + 0.1)
    direction = rng.normal(size=15)

    def ours(w):
        return jgsp.lambda_max(jgsp.laplacian(graph.with_weights(w), kind))

    def theirs(w):
        return np.linalg.eigvals(ref.laplacian(ref.weight_matrix(graph, w), kind)).real.max()

    gradient, curvature = jax.jit(lambda w: jax.jvp(jax.grad(ours), (w,), (direction,)))(
        graph.weights
    )
    ref.assert_close(gradient, ref.numerical_gradient(theirs, graph.weights), 1e-6)
    expected = ref.numerical_gradient(
        lambda step: ref.numerical_gradient(theirs, graph.weights + step * direction), 0.0
    )
    ref.assert_close(curvature, expected, 1e-5)


@pytest.mark.slow_variants
def test_lambda_max_where_the_top_of_the_spectrum_is_crowded(tol):
    expected = 4 + 2 * np.cos(np.pi / 60) + 2 * np.cos(np.pi / 70)
    assert jgsp.lambda_max(jgsp.laplacian(grid(60, 70))) == pytest.approx(expected, rel=tol)
    assert jgsp.lambda_max(jgsp.laplacian(ring(3000))) == pytest.approx(4, rel=10 * tol)


def test_adjacency_bounds_are_tight_despite_hubs():
    assert jgsp.adjacency(jgsp.graphs.star(401)).bounds[1] == pytest.approx(20, rel=1e-4)


def test_smoothness_ignores_a_large_mean(rng):
    x = (3000 + rng.normal(size=500)).astype(np.float32)
    expected = (np.diff(x.astype(float)) ** 2).sum()
    assert jgsp.smoothness(jgsp.laplacian(path(500)), x) == pytest.approx(expected, rel=2e-6)


@pytest.mark.parametrize("directed", [False, True])
def test_degrees(directed, rng):
    graph = ref.random_graph(rng, directed=directed)
    ref.assert_close(jgsp.degree(graph), ref.weight_matrix(graph).sum(1), 1e-6)
    ref.assert_close(jgsp.degree(graph, "in"), ref.weight_matrix(graph).sum(0), 1e-6)


def test_incidence_factors_the_laplacian(rng):
    graph, x = ref.random_graph(rng), rng.normal(size=(24, 2))
    L, B = ref.laplacian(ref.weight_matrix(graph)), jgsp.incidence(graph)
    assert (B.shape, B.T.shape) == ((24, 30), (30, 24))
    ref.assert_close(B.todense() @ B.T.todense(), L, 1e-6)
    ref.assert_close(jgsp.divergence(graph, jgsp.gradient(graph, x)), -L @ x, 1e-6)
    assert jgsp.incidence(path(2).with_weights([-4]), weighted=False).todense().tolist() == [
        [-1],
        [1],
    ]
    energy = jax.grad(lambda w: (jgsp.gradient(graph.with_weights(w), x) ** 2).sum())
    ref.assert_close(
        energy(graph.weights), (np.diff(x[graph.edges], axis=1) ** 2).sum((1, 2)), 1e-6
    )


@pytest.mark.slow_variants
@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
@pytest.mark.parametrize("symmetric", [True, False])
def test_matrices_are_operators(convert, symmetric, rng):
    dense = rng.normal(size=(20, 20)) * (rng.random((20, 20)) < 0.3)
    dense, x = dense + symmetric * dense.T, rng.normal(size=20)
    operator = jgsp.as_operator(convert(dense))
    assert operator.hermitian == symmetric
    ref.assert_close(operator.T @ x, dense.T @ x, 1e-6)
    values = np.linalg.eigvals(dense)
    expected = values.real.max() if symmetric else np.abs(values).max()
    assert jgsp.lambda_max(convert(dense)) == pytest.approx(expected, rel=1e-5)
    y = jgsp.apply(lambda lam: jnp.exp(lam / 4), convert(dense), x)
    ref.assert_close(y, ref.matrix_function(lambda lam: np.exp(lam / 4), dense) @ x, 2e-5)


def test_traced_input_that_would_be_refused_gives_nan():
    graph = path(3)

    def energy(w):
        return jgsp.smoothness(jgsp.laplacian(graph.with_weights(w)), np.arange(3))

    assert np.isnan(
        jax.tree.leaves(jax.jit(jax.value_and_grad(energy))(jnp.array([1.0, -1])))[1]
    ).all()
    heat = jax.jit(lambda matrix: jgsp.apply(jgsp.filters.Heat(1.0), matrix, np.ones(2)))
    assert np.isnan(heat(np.array([[0.0, 1], [0, 0]]))).all()


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: jgsp.laplacian(path(3), "normalised"), "kind must be one of"),
        (lambda: jgsp.laplacian(np.eye(3)), "from_adjacency"),
        (lambda: jgsp.adjacency(path(3), "row"), "normalization must be one of"),
        (lambda: jgsp.adjacency(path(2).with_weights([-1]), "symmetric"), "negative"),
        (lambda: jgsp.gradient(path(2).with_weights([-1]), [0, 1]), "negative"),
        (lambda: jgsp.laplacian(path(3)) @ np.ones(4), r"shape \(3,\)"),
        (lambda: jgsp.laplacian(path(3)) @ np.ones((5, 3)), "Move that axis"),
        (lambda: jgsp.divergence(path(3), np.ones(3)), "each edge"),
        (lambda: jgsp.lambda_max(path(3)), "jgsp.laplacian"),
        (lambda: jgsp.lambda_max(np.ones((2, 3))), "square"),
        (lambda: jgsp.lambda_max(np.full((2, 2), np.inf)), "finite"),
        (lambda: jgsp.lambda_max(jgsp.adjacency(ring(3000, directed=True))), "bounds"),
        (lambda: jgsp.as_operator(np.tri(3), hermitian=True), "not Hermitian"),
    ],
)
def test_misuse(action, message):
    with pytest.raises((ValueError, TypeError), match=message):
        action()


def test_lambda_max_of_a_directed_graph_with_a_tail():
    graph = jgsp.Graph.from_edges([(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 5)], directed=True)
    top = jax.value_and_grad(lambda w: jgsp.lambda_max(jgsp.adjacency(graph.with_weights(w))))
    value, gradient = top(graph.weights)
    ref.assert_close(np.r_[value, gradient], [1, 1 / 3, 1 / 3, 1 / 3, 0, 0, 0], 1e-5)
