"""Lanczos' iteration, linear solves, and least-squares designs."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

import jgsp
from jgsp.filters import Heat, LowPass, Polynomial, Rational, Tikhonov, least_squares
from tests import reference as ref


def hubs():
    return jgsp.graphs.barabasi_albert(300, 2)


def dense_of(graph, kind="combinatorial", weights=None):
    return ref.laplacian(ref.weight_matrix(graph, weights), kind)


@pytest.mark.slow_variants
@pytest.mark.parametrize("kind", ["combinatorial", "random_walk"])
def test_lanczos_meets_the_tolerance(rng, tol, kind):
    x, times = rng.normal(size=(300, 32)) + 3, np.array([0.3, 8.0])
    y = jgsp.apply(Heat(times), jgsp.laplacian(hubs(), kind), x, method="lanczos")
    for j, t in enumerate(times):
        H = ref.matrix_function(lambda v, t=t: np.exp(-t * v), dense_of(hubs(), kind))
        ref.assert_close(y[..., j], H @ x, tol, x)


def test_lanczos_does_not_stop_before_it_has_seen_a_narrow_band(rng):
    graph, x = hubs(), rng.normal(size=(300, 2))

    def bands(lam, xp=jnp):
        return xp.exp(-(((lam[..., None] - np.array([[0.9, 1.1]])) / 0.1) ** 2))

    y = jgsp.apply(bands, jgsp.laplacian(graph), x, method="lanczos", tol=1e-4)
    expected = ref.matrix_function(lambda v: bands(v, np)[:, 0], dense_of(graph)) @ x
    ref.assert_close(y[..., 0], expected, 1e-4, x)


def test_lanczos_on_a_complex_operator_is_exact_once_its_space_is_full(rng):
    graph, x = jgsp.graphs.ring(6, directed=True), rng.normal(size=6)
    y = jgsp.apply(Heat(1.2), jgsp.laplacian(graph, "magnetic"), x, method="lanczos")
    ref.assert_close(
        y, ref.matrix_function(lambda v: np.exp(-1.2 * v), dense_of(graph, "magnetic")) @ x, 1e-5
    )


@pytest.mark.slow
def test_lanczos_has_true_gradients_where_it_ends_at_once():
    # The signal is an eigenvector, so its Krylov space has one dimension.
    graph, x, z = jgsp.graphs.ring(4), np.array([1.0, -1, 1, -1]), np.array([1.0, 2, 0, 0])

    def ours(p):
        L = jgsp.laplacian(graph.with_weights(p[1:5]))
        return z @ jgsp.apply(Heat(p[0]), L, p[5:], method="lanczos")

    def dense(p):
        return (
            z
            @ ref.matrix_function(lambda v: np.exp(-p[0] * v), dense_of(graph, weights=p[1:5]))
            @ p[5:]
        )

    points = np.array([np.r_[t, np.ones(4), x] for t in (0.3, 0.6)])
    values, gradients = jax.jit(jax.vmap(jax.value_and_grad(ours)))(points)
    ref.assert_close(values, [dense(p) for p in points], 1e-5)
    ref.assert_close(gradients, [ref.numerical_gradient(dense, p) for p in points], 1e-4)


def test_lanczos_tells_when_it_does_not_converge(rng):
    with pytest.raises(ValueError, match="did not reach tol=1e-05 in 21 steps"):
        jgsp.apply(
            Heat(9.0), jgsp.laplacian(hubs()), rng.normal(size=300), method="lanczos", max_order=20
        )


@pytest.mark.slow_variants
@pytest.mark.parametrize("kind", ["combinatorial", "random_walk", "magnetic", "directed"])
def test_a_solve_gives_the_quotient(rng, kind):
    graph = ref.random_graph(rng, directed=kind in ("magnetic", "directed"))
    L, x, eye = dense_of(graph, kind), rng.normal(size=(24, 2)), np.eye(24)
    bank = Rational([1, 0.5], [[1, 2], [2, 0], [0.5, 0.1]])
    y = jgsp.apply(bank, jgsp.laplacian(graph, kind), x, method="solve")
    for j, below in enumerate([eye + 2 * L + 0.5 * L @ L, 2 * eye + 0.1 * L @ L]):
        ref.assert_close(y[..., j], np.linalg.solve(below, x + 0.5 * L @ x), 1e-5, x)


def test_complex_poles_and_poles_between_eigenvalues(rng):
    graph, x = jgsp.graphs.path(6), rng.normal(size=6)
    for pole in 1 + 0.5j, 1.5:
        y = jgsp.apply(Rational([1], [-pole, 1]), jgsp.laplacian(graph), x, method="solve")
        ref.assert_close(y, np.linalg.solve(dense_of(graph) - pole * np.eye(6), x), 3e-5)


def test_pagerank_on_a_large_directed_graph_needs_no_option():
    graph = jgsp.graphs.erdos_renyi(3000, 0.002, directed=True)
    W, x = graph.to_scipy().astype(float), ref.impulse(3000)
    P = sparse.diags_array(1 / np.maximum(W.sum(1), 1)) @ W
    expected = term = 0.15 * x
    for _ in range(150):
        expected = expected + (term := 0.85 * (P.T @ term))
    y = jgsp.apply(Rational([0.15], [1, -0.85]), jgsp.adjacency(graph, "random_walk").T, x)
    ref.assert_close(y, expected, 1e-5, x)


def test_a_stiff_denoiser_turns_to_a_solve_by_itself(rng):
    graph, x = jgsp.graphs.grid(48, 48), rng.normal(size=48**2) + np.arange(48**2) / 1000
    L, matrix = jgsp.laplacian(graph), sparse.csgraph.laplacian(graph.to_scipy().astype(float))
    denoise = jax.jit(lambda gamma: jgsp.apply(Tikhonov(gamma), L, x))
    for gamma in 2.0, 1e6:
        expected = spsolve(sparse.csc_array(sparse.eye_array(48**2) + gamma * matrix), x)
        ref.assert_close(denoise(gamma), expected, 1e-5, x)


@pytest.mark.slow_variants
@pytest.mark.parametrize("kind", ["random_walk", "directed"])
def test_a_solve_has_implicit_gradients(x64, rng, kind):
    graph, z = ref.random_graph(rng, directed=kind == "directed"), rng.normal(size=24)

    def ours(p):
        L = jgsp.laplacian(graph.with_weights(p[4:34]), kind)
        return z @ jgsp.apply(Rational(p[:2], p[2:4]), L, p[34:], method="solve")

    def dense(p):
        L, x = dense_of(graph, kind, p[4:34]), p[34:]
        return z @ np.linalg.solve(p[2] * np.eye(24) + p[3] * L, p[0] * x + p[1] * L @ x)

    point = np.r_[1, -0.4, 2, 3, graph.weights, rng.normal(size=24)]
    ref.assert_close(jax.jit(jax.grad(ours))(point), ref.numerical_gradient(dense, point), 1e-7)


def test_a_solve_tells_when_it_does_not_converge(rng):
    L, x = jgsp.laplacian(hubs()), rng.normal(size=300) + 1
    for response, options in (Tikhonov(100.0), {"max_order": 1}), (Rational([1], [0, 1]), {}):
        with pytest.raises(ValueError, match="solve did not converge"):
            jgsp.apply(response, L, x, method="solve", **options)

    def first(gamma):
        return jgsp.apply(Tikhonov(gamma), L, x, method="solve", max_order=1)[0]

    assert np.isnan(jax.jit(jax.value_and_grad(first))(100.0)).all()
    with pytest.raises(ValueError, match="only responses made of"):
        jgsp.apply(Heat(1.0), L, x, method="solve")


@pytest.mark.slow
def test_least_squares_on_a_domain_is_legendres_projection(x64):
    nodes, weights = np.polynomial.legendre.leggauss(60)

    def theirs(t):
        return np.polynomial.chebyshev.chebfit(nodes, np.exp(-t * (nodes + 1)), 5, w=weights**0.5)

    def ours(t):
        return least_squares(Heat(t), 5, domain=(0, 2)).coefficients

    ref.assert_close(ours(3.0), theirs(3.0), 1e-10)
    ref.assert_close(jax.jacfwd(ours)(3.0), ref.numerical_gradient(theirs, 3.0), 1e-8)


def test_least_squares_ignores_points_of_weight_zero():
    points = np.linspace(0, 2, 101)
    matters = np.abs(points - 1) > 0.2
    fitted = least_squares(LowPass(1.0), 9, domain=(0, 2), points=points, weight=matters)
    expected = np.polynomial.chebyshev.chebfit(points[matters] - 1, points[matters] < 1, 9)
    assert isinstance(fitted, Polynomial)
    ref.assert_close(fitted.coefficients, expected, 1e-4)


def test_least_squares_on_few_eigenvalues_is_exact():
    L = jgsp.laplacian(jgsp.graphs.ring(4))
    fitted = least_squares(LowPass(2.0), 5, domain=(0, 4), points=jgsp.fourier_basis(L))
    ref.assert_close(jgsp.apply(fitted, L, ref.impulse(4)), [0.75, 0.25, -0.25, 0.25], 1e-5)


def test_least_squares_refuses_points_outside_the_domain():
    with pytest.raises(ValueError, match="outside the domain"):
        least_squares(Heat(0.2), 10, domain=(0, 2), points=np.linspace(0, 10, 50))


def test_lanczos_takes_constant_channels_and_refuses_jumps():
    L, x = jgsp.laplacian(jgsp.graphs.ring(50)), np.c_[np.ones(50), np.zeros(50)]
    ref.assert_close(jgsp.apply(Heat(100.0), L, x, method="lanczos"), x, 1e-5)
    with pytest.raises(ValueError, match="explicit order"):
        jgsp.apply(jgsp.filters.BandPass(0.9999, 1.0001), L, x, method="lanczos")


def test_a_mean_spoils_neither_a_stiff_solve_nor_its_gradient(rng):
    graph, (x, z) = hubs(), rng.normal(size=(2, 300))
    response, inverse = Tikhonov(1e4), np.linalg.inv(1e-4 * np.eye(300) + dense_of(graph))
    y, pull = jax.vjp(
        lambda w: jgsp.apply(
            response, jgsp.laplacian(graph.with_weights(w)), x + 300, method="solve"
        ),
        graph.weights,
    )
    ref.assert_close(y, 300 + 1e-4 * inverse @ x, 1e-6)
    high = jgsp.apply(Rational([0, 1], [1e-4, 1]), jgsp.laplacian(graph), x, method="solve")
    ref.assert_close(high, x - 1e-4 * inverse @ x, 1e-5)
    left, right = (np.diff((inverse @ v)[graph.edges])[:, 0] for v in (z, x))
    ref.assert_close(pull(np.float32(z))[0], -1e-4 * left * right, 1e-3)


def test_a_stiff_directed_solve_converges(rng):
    graph, x = jgsp.graphs.path(300, directed=True), rng.normal(size=300)
    y = jgsp.apply(Tikhonov(100.0), jgsp.laplacian(graph, "directed"), x)
    ref.assert_close(
        y, np.linalg.solve(np.eye(300) + 100 * dense_of(graph, "directed"), x), 1e-5, x
    )


@pytest.mark.slow_variants
@pytest.mark.parametrize("method", ["solve", "lanczos"])
def test_a_loud_member_of_a_union_does_not_drown_another(rng, method):
    L, x = jgsp.laplacian(jgsp.union([jgsp.graphs.ring(8), hubs()])), rng.normal(size=308)
    y = jgsp.apply(Tikhonov(5.0), L, x * np.repeat([1e6, 1], [8, 300]), method=method)
    ref.assert_close(y[8:], np.linalg.solve(np.eye(300) + 5 * dense_of(hubs()), x[8:]), 2e-5, x[8:])
