import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dct, idct
from scipy.linalg import expm, expm_frechet

import jgsp
from jgsp import apply, laplacian
from jgsp.filters import Heat, LowPass, Tikhonov
from jgsp.graphs import path, ring
from tests import reference as ref

RESPONSES = {  # Each takes NumPy or jax.numpy, a parameter and the eigenvalues.
    "heat": lambda xp, p, lam: xp.exp(-p * lam),
    "bump": lambda xp, p, lam: 1 + p * xp.exp(-5 * lam),
    "rational": lambda xp, p, lam: 1 / (1 + p * lam + (p * lam) ** 2),
}
methods = pytest.mark.parametrize("method", ["chebyshev", "exact"])


@functools.cache
def value_and_gradients(name, kind, method):
    @jax.jit
    def compute(graph, p, x, probe):
        def filtered(p, w, x):
            response = functools.partial(RESPONSES[name], jnp, p)
            return apply(response, laplacian(graph.with_weights(w), kind), x, method=method)

        y, pull_back = jax.vjp(filtered, p, graph.weights, x)
        return y, *pull_back(probe)

    return compute


@pytest.mark.slow_variants
@methods
@pytest.mark.parametrize(
    ("name", "kind"),
    [("heat", "combinatorial"), ("bump", "symmetric"), ("rational", "random_walk")],
)
@given(
    seed=st.integers(0, 2**32), p=st.sampled_from([0.0, 0.5, 3.0]), mean=st.sampled_from([0, 300])
)
def test_values_and_gradients_match_numpy(name, kind, method, tol, seed, p, mean):
    rng = np.random.default_rng(seed)
    graph = ref.random_graph(rng)
    x, probe = jnp.asarray(mean + rng.normal(size=(24, 2))), jnp.asarray(rng.normal(size=(24, 2)))
    y, by_p, by_w, by_x = value_and_gradients(name, kind, method)(graph, p, x, probe)
    x, probe, w = (np.asarray(a, float) for a in (x, probe, graph.weights))

    def dense(p, w):
        L = ref.laplacian(ref.weight_matrix(graph, w), kind)
        return ref.matrix_function(functools.partial(RESPONSES[name], np, p), L).real

    peak = 1 + p * (name == "bump")
    ref.assert_close(y, dense(p, w) @ x, 2 * tol * peak, x)
    ref.assert_close(by_x, dense(p, w).T @ probe, 2 * tol * peak, probe)
    slack = max(10 * tol, 1e-6)
    ref.assert_close(
        by_p, ref.numerical_gradient(lambda p: np.vdot(probe, dense(p, w) @ x), p), slack, x
    )
    expected = ref.numerical_gradient(lambda w: np.vdot(probe, dense(p, w) @ x), w)
    floor = np.linalg.norm(x if kind == "symmetric" else x - mean)
    ref.assert_close(by_w, expected, slack, max(np.linalg.norm(expected), floor / 10))


def on_path(gains, x):
    """Filter on the path graph through its closed-form basis."""
    values = 4 * np.sin(np.pi * np.arange(len(x)) / (2 * len(x))) ** 2
    return idct(gains(values) * dct(np.asarray(x, float), norm="ortho"), norm="ortho")


@pytest.mark.slow_variants
@pytest.mark.usefixtures("lowering")
@pytest.mark.parametrize("t", [0.01, 2.5, 250, 5000])
def test_long_diffusions_meet_the_tolerance(t, tol, rng):
    x = np.cumsum(rng.normal(size=3000)).astype(np.float32).astype(float)
    L, expected = laplacian(path(3000)), on_path(lambda lam: np.exp(-t * lam), x)
    ref.assert_close(apply(Heat(t), L, x), expected, tol, x)
    ref.assert_close(jax.jit(apply)(Heat(t), L, x), expected, tol, x)


@pytest.mark.slow_variants
@pytest.mark.usefixtures("lowering")
@methods
@pytest.mark.parametrize(("t", "limit"), [(1, 2e-5), (100, 5e-4)])
def test_weight_gradients_survive_a_large_mean(t, limit, method, rng):
    graph = jgsp.graphs.grid(4, 25)
    x, probe = (300 + rng.normal(size=(2, 100))).astype(np.float32)

    def loss(w):
        return apply(Heat(t), laplacian(graph.with_weights(w)), x, method=method) @ probe

    outer = np.outer(probe.astype(float), x)
    G = -t * expm_frechet(-t * ref.laplacian(ref.weight_matrix(graph)), outer, compute_expm=False)
    u, v = np.asarray(graph.edges).T
    ref.assert_close(jax.grad(loss)(graph.weights), G[u, u] + G[v, v] - G[u, v] - G[v, u], limit)


@methods
@pytest.mark.parametrize(("scale", "t"), [(1e-9, 1e9), (1e9, 1e-9), (1e-9, 1), (0, 1)])
def test_weights_of_any_scale(scale, t, method, rng):
    graph, (x, probe) = ref.random_graph(rng), rng.normal(size=(2, 24))
    w = scale * np.asarray(graph.weights, float)
    gradient = jax.grad(
        lambda w: apply(Heat(t), laplacian(graph.with_weights(w)), x, method=method) @ probe
    )(w)
    expected = ref.numerical_gradient(
        lambda v: probe @ expm(-ref.laplacian(ref.weight_matrix(graph, v))) @ x, t * w
    )
    ref.assert_close(gradient, t * expected, 1e-4)


@pytest.mark.slow_variants
@methods
@pytest.mark.parametrize("kind", ["combinatorial", "symmetric"])
def test_hessians_at_repeated_eigenvalues(kind, method, x64, rng):
    graph, (x, probe) = ring(6), rng.normal(size=(2, 6))
    point = np.r_[np.ones(6), 0.8, 1.0]

    def ours(v):
        L = laplacian(graph.with_weights(v[:6]), kind)
        return probe @ apply(Heat(v[6]), L, x**2 * v[7] + x, method=method)

    def theirs(v):
        return (
            probe
            @ expm(-v[6] * ref.laplacian(ref.weight_matrix(graph, v[:6]), kind))
            @ (x**2 * v[7] + x)
        )

    expected = ref.numerical_gradient(lambda v: ref.numerical_gradient(theirs, v), point)
    gradient = jax.jit(jax.grad(ours))
    for hessian in jax.jit(lambda v: [jax.jacfwd(gradient)(v), jax.jacrev(gradient)(v)])(point):
        ref.assert_close(hessian, expected, 1e-6)


def test_third_derivatives_of_exact_filtering_are_nan_not_wrong(rng):
    def entry(s):
        return apply(Heat(1.0), laplacian(path(2).with_weights(s[None])), [1, 0], method="exact")[0]

    assert np.isnan(jax.jit(jax.grad(jax.grad(jax.grad(entry))))(1.0))


def test_second_derivative_in_parameters_that_start_at_zero(rng):
    x = rng.normal(size=300)

    def energy(p):
        return x @ apply(lambda lam: 1 + p[0] * p[1] * jnp.exp(-5 * lam), laplacian(path(300)), x)

    mixed = x @ on_path(lambda lam: np.exp(-5 * lam), x)
    ref.assert_close(jax.jit(jax.hessian(energy))(jnp.zeros(2)), [[0, mixed], [mixed, 0]], 1e-4)


@pytest.mark.parametrize("kind", ["magnetic", "directed"])
def test_weight_gradients_on_a_directed_graph(kind, x64, rng):
    graph, x = jgsp.Graph.from_adjacency(rng.random((5, 5))), rng.normal(size=5)

    def ours(w):
        return jnp.abs(apply(Heat(0.5), laplacian(graph.with_weights(w), kind), x, method="exact"))[
            0
        ]

    def theirs(w):
        return np.abs(expm(-0.5 * ref.laplacian(ref.weight_matrix(graph, w), kind)) @ x)[0]

    ref.assert_close(
        jax.jit(jax.grad(ours))(graph.weights), ref.numerical_gradient(theirs, graph.weights), 1e-7
    )


def test_gradient_in_a_dense_matrix(x64, rng):
    M, (x, probe) = ref.laplacian(ref.weight_matrix(ring(5))), rng.normal(size=(2, 5))
    expected = -expm_frechet(-M, np.outer(probe, x), compute_expm=False)
    ref.assert_close(jax.jit(jax.grad(lambda M: probe @ apply(Heat(1.0), M, x)))(M), expected, 1e-9)


def test_gradient_through_a_square_root(x64, rng):
    graph, x = ring(6), rng.normal(size=6)

    def theirs(w):
        values, vectors = np.linalg.eigh(ref.laplacian(ref.weight_matrix(graph, w)))
        return np.sqrt(values[1:]) @ (x @ vectors)[1:] ** 2

    gradient = jax.grad(lambda w: x @ apply(jnp.sqrt, laplacian(graph.with_weights(w)), x))(
        graph.weights
    )
    ref.assert_close(gradient, ref.numerical_gradient(theirs, graph.weights), 1e-7)


@pytest.mark.parametrize("centre", [0.0, 1.2345])
def test_a_narrow_peak_is_met_or_refused(centre, rng):
    L, x = laplacian(path(3000)), rng.normal(size=3000)

    def peak(xp, width):
        return lambda lam: xp.exp(-(((lam - centre) / width) ** 2))

    ref.assert_close(apply(peak(jnp, 0.02), L, x), on_path(peak(np, 0.02), x), 1e-5, x)
    with pytest.raises(ValueError, match="max_order"):
        apply(lambda lam: 1 + peak(jnp, 3e-5 if centre == 0 else 1e-3)(lam), L, x, max_order=1024)


def test_complex_response(rng):
    x = rng.normal(size=300)
    expected = on_path(lambda lam: np.cos(3 * lam), x) + 1j * on_path(
        lambda lam: np.sin(3 * lam), x
    )
    ref.assert_close(apply(lambda lam: jnp.exp(3j * lam), laplacian(path(300)), x), expected, 1e-5)


def test_small_operators_take_jumps_and_extremes_exactly(rng):
    L, x = laplacian(path(40)), rng.normal(size=40)
    times = jnp.array([0.5, 1e9])
    diffused = jax.jit(jax.vmap(lambda t: apply(Heat(t), L, x)))(times)
    ref.assert_close(
        diffused, [on_path(lambda lam: np.exp(-lam / 2), x), np.full(40, x.mean())], 1e-5
    )
    cut = jax.jit(lambda c: apply(lambda lam: jnp.where(lam < c, 1.0, 0.0), L, x))(1.0)
    ref.assert_close(cut, on_path(lambda lam: lam < 1, x), 1e-5)


def test_an_ideal_filter_on_a_large_graph_needs_an_order(rng):
    L, x = laplacian(path(3000)), rng.normal(size=3000)
    for transform in apply, jax.jit(apply):
        with pytest.raises(ValueError, match="explicit order"):
            transform(LowPass(1.0), L, x)
    gains = dct(np.asarray(apply(LowPass(1.0), L, idct(np.ones(3000)), order=200), float))
    assert gains.min() > -1e-4 and gains.max() < 1 + 1e-4  # Damped, so it does not overshoot.
    assert gains[:900].min() > 0.999 and gains[1100:].max() < 0.001


def test_what_fails_under_jit_is_nan_in_value_and_gradient(rng):
    L, x = laplacian(path(3000)), rng.normal(size=3000)
    assert np.isnan(jax.jit(jax.value_and_grad(lambda t: apply(Heat(t), L, x)[0]))(1e9)).all()
    value, gradient = jax.jit(
        jax.value_and_grad(lambda a: apply(lambda lam: 1 + a * (lam < 1), L, x)[0])
    )(0.0)
    assert value == pytest.approx(x[0], rel=1e-5) and np.isnan(gradient)


def test_a_response_that_is_tall_only_outside_the_spectrum(rng):
    A, x = jgsp.adjacency(jgsp.graphs.complete(20)), rng.normal(size=20)
    expected = expm(-ref.weight_matrix(jgsp.graphs.complete(20))) @ x
    ref.assert_close(apply(Heat(1.0), A, x), expected, 1e-5)
    ref.assert_close(jax.jit(apply)(Heat(1.0), A, x), expected, 1e-5)
    with pytest.raises(ValueError, match="float64"):
        apply(Heat(1.0), A, x, method="chebyshev")


def test_a_long_diffusion_on_a_rounded_matrix_names_float64(rng):
    matrix = ref.laplacian(ref.weight_matrix(ring(30).with_weights(rng.random(30))))
    with pytest.raises(ValueError, match="float64"):
        apply(Heat(5000.0), matrix, np.ones(30), method="chebyshev")


def test_order_and_tol_set_the_degree():
    L, x = laplacian(path(300)), ref.impulse(300)
    assert np.count_nonzero(apply(Tikhonov(5.0), L, x, order=7)) == 8
    loose, tight = (np.count_nonzero(apply(Tikhonov(5.0), L, x, tol=tol)) for tol in (1e-2, 1e-6))
    assert 5 < loose < 15 and 25 < tight < 40  # The terms fall by a factor of 1.56 each.


def test_new_parameters_and_similar_sizes_compile_nothing(caplog):
    def run(n, t):
        return apply(lambda lam: jnp.exp(-t * lam), laplacian(ring(n)), np.ones(n))

    run(100, 1.0)
    with jax.log_compiles():
        for n in range(101, 110):
            assert np.allclose(np.asarray(run(n, n / 100)), 1, atol=1e-5)
    assert "Compiling" not in caplog.text


@pytest.mark.parametrize(
    ("response", "options", "message"),
    [
        (Heat(1.0), {"method": "fast"}, "method must be"),
        (Heat(1.0), {"order": -1}, "order must be an integer"),
        (Heat(1.0), {"order": 10**9}, "at most"),
        (Heat(1.0), {"order": 5, "tol": 1e-3}, "not both"),
        (Heat(1.0), {"order": 5, "method": "exact"}, "no order"),
        (Heat(1.0), {"tol": 1e-12}, "float64"),
        (Heat(np.nan), {}, "NaN"),
        (lambda lam: 1 / lam, {}, "infinite at an eigenvalue"),
        (lambda lam: 1 / lam, {"order": 5}, "infinite somewhere"),
        (lambda lam: jnp.stack([lam, lam]), {}, "appends an axis"),
        ("heat", {}, "must be a function"),
        ([], {}, "at least one"),
        (Heat, {}, "is a class"),
        (np.ones(3), {}, "not an array"),
    ],
)
def test_misuse(response, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        apply(response, laplacian(path(3)), np.ones(3), **options)


def test_a_large_directed_operator_takes_polynomials_only():
    with pytest.raises(ValueError, match="Polynomial"):
        apply(Heat(1.0), jgsp.adjacency(ring(3000, directed=True)), np.ones(3000))


def test_a_narrow_ideal_band_is_not_lost_between_samples():
    y = apply(jgsp.filters.BandPass(2 - 1e-5, 2 + 1e-5), laplacian(ring(12)), ref.impulse(12))
    ref.assert_close(y, np.cos(np.pi * np.arange(12) / 2) / 6, 1e-5)


@pytest.mark.slow
def test_a_response_never_mistakes_the_bound_for_lambda_max():
    graph, x = ring(5), ref.impulse(5)

    def relative(xp):
        return lambda lam: xp.exp(-10 * lam / lam.max())

    def filtered(w, **options):
        return apply(relative(jnp), laplacian(graph.with_weights(w)), x, **options)

    expected = ref.matrix_function(relative(np), ref.laplacian(ref.weight_matrix(graph))) @ x
    ref.assert_close(filtered(graph.weights), expected, 1e-5)
    ref.assert_close(jax.jit(filtered)(graph.weights), expected, 1e-5)
    assert np.isnan(jax.grad(lambda w: filtered(w)[0])(graph.weights)).all()
    with pytest.raises(ValueError, match="lambda_max"):
        filtered(graph.weights, order=30)


@methods
@pytest.mark.parametrize("scale", [1e-22, 1e22])
def test_normalised_gradients_at_extreme_degrees(scale, method):
    graph = path(5)

    def ours(w):
        L = laplacian(graph.with_weights(w * scale), "symmetric")
        return apply(Heat(1.0), L, ref.impulse(5), method=method)[0]

    def theirs(w):
        return expm(-ref.laplacian(ref.weight_matrix(graph, w), "symmetric"))[0, 0]

    ref.assert_close(
        jax.grad(ours)(graph.weights), ref.numerical_gradient(theirs, np.ones(4)), 1e-4
    )


@pytest.mark.parametrize("transform", [lambda f: f, jax.jit])
def test_a_small_parameter_gets_its_own_order(transform, rng):
    L, x = laplacian(path(300)), rng.normal(size=300)

    def energy(p):
        return x @ apply(lambda lam: jnp.exp(p[0]) + jnp.exp(p[1] - 20 * lam), L, x)

    expected = x @ on_path(lambda lam: np.exp(-14 - 20 * lam), x)
    assert transform(jax.grad(energy))(jnp.array([0.0, -14]))[1] == pytest.approx(
        expected, rel=1e-3
    )


@pytest.mark.slow_variants
@pytest.mark.parametrize("transform", [lambda f: f, jax.jit])
@pytest.mark.parametrize(
    ("response", "point"),
    [
        (lambda xp, p, lam: xp.exp(-p * lam), 1.0),
        (lambda xp, p, lam: xp.maximum(1 - lam / p, 0), 3.0),
        (lambda xp, p, lam: 1 + p * xp.abs(lam - 1.5), 0.0),
    ],
)
def test_gradient_in_a_python_float_on_either_route(response, point, transform, rng):
    L, x = laplacian(path(5)), rng.normal(size=5)
    gradient = transform(jax.grad(lambda p: apply(functools.partial(response, jnp, p), L, x)[0]))
    expected = ref.numerical_gradient(
        lambda p: on_path(functools.partial(response, np, p), x)[0], point
    )
    ref.assert_close(gradient(point), expected, 1e-4)


@pytest.mark.slow_variants
@pytest.mark.parametrize("heavy", [1, 1e4])
def test_a_training_step_on_a_stack(heavy, rng):
    graphs = [path(3), ring(7).with_weights(np.full(7, heavy))]
    signals = [rng.normal(size=graph.num_nodes) for graph in graphs]
    batch, xs = jgsp.stack(graphs), jgsp.stack(signals)

    def energy(t, graph, w, x):
        return x @ apply(Heat(t), laplacian(graph.with_weights(w)), x)

    def ours(t, ws):
        return jax.vmap(energy, (None, 0, 0, 0))(t, batch, ws, xs).sum()

    def theirs(t, w):
        matrices = ref.weight_matrix(graphs[0], w), ref.weight_matrix(graphs[1])
        return sum(
            x @ expm(-t * ref.laplacian(W)) @ x for W, x in zip(matrices, signals, strict=True)
        )

    by_t, by_w = jax.jit(jax.grad(ours, (0, 1)))(1.0, batch.weights)
    ref.assert_close(by_t, ref.numerical_gradient(lambda t: theirs(t, [1, 1]), 1.0), 1e-4)
    ref.assert_close(by_w[0, :2], ref.numerical_gradient(lambda w: theirs(1, w), [1, 1]), 1e-4)


def test_a_scipy_laplacian_with_hubs(rng):
    import networkx as nx

    matrix = nx.normalized_laplacian_matrix(nx.barabasi_albert_graph(400, 2, seed=0))
    x = rng.normal(size=400)
    for gamma, operator in (5, matrix), (150, jgsp.as_operator(matrix, bounds=(0, 2))):
        expected = np.linalg.solve(np.eye(400) + gamma * matrix.toarray(), x)
        ref.assert_close(apply(Tikhonov(gamma), operator, x, method="chebyshev"), expected, 1e-5, x)
    with pytest.raises(ValueError, match="so steep"):  # A smooth signal would miss the tolerance.
        apply(Tikhonov(500), operator, x, method="chebyshev")
    with pytest.raises(ValueError, match="beyond the given bounds"):
        jgsp.as_operator(matrix, bounds=(0, 1.5))


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_a_skew_basis_serves_components_of_any_weight(scale, rng):
    graph = ref.random_graph(rng)
    L, x = (
        jgsp.laplacian(graph.with_weights(scale * graph.weights), "random_walk"),
        rng.normal(size=24),
    )
    expected = ref.matrix_function(
        lambda lam: np.exp(-lam), ref.laplacian(ref.weight_matrix(graph), "random_walk")
    )
    ref.assert_close(jgsp.apply(Heat(1.0), L, x, method="exact"), expected @ x, 1e-6, x)
