"""The primitive's values and rules, on each lowering."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jgsp
from jgsp.filters import Polynomial
from tests import reference as ref

pytestmark = pytest.mark.usefixtures("lowering")

DOMAIN = (-14, 24)
OPERATORS = {  # Whether the graph is directed, how to build the operator, and its reference.
    "combinatorial": (False, jgsp.laplacian, ref.laplacian, ()),
    "symmetric": (False, jgsp.laplacian, ref.laplacian, ("symmetric",)),
    "random_walk": (False, jgsp.laplacian, ref.laplacian, ("random_walk",)),
    "adjacency": (False, jgsp.adjacency, ref.adjacency, ()),
    "magnetic": (True, jgsp.laplacian, ref.laplacian, ("magnetic",)),
    "directed": (True, jgsp.laplacian, ref.laplacian, ("directed",)),
}


def case(name, rng):
    directed, ours, theirs, options = OPERATORS[name]
    graph = ref.random_graph(rng, directed=directed)

    def filtered(w, c, x):
        return jgsp.apply(Polynomial(c, domain=DOMAIN), ours(graph.with_weights(w), *options), x)

    def expected(w, c, x):
        return ref.chebyshev(c, theirs(ref.weight_matrix(graph, w), *options), x, DOMAIN)

    return np.asarray(graph.weights), filtered, expected


def test_the_chosen_lowering_runs(lowering, rng):
    w, filtered, _ = case("symmetric", rng)
    loss = jax.value_and_grad(lambda *args: filtered(*args).sum(), (0, 1, 2))
    text = jax.jit(loss).lower(w, np.ones(5), np.ones((24, 3))).as_text()
    assert ("@jgsp_f32" in text, "stablehlo.while" in text) == (
        lowering == "kernel",
        lowering != "kernel",
    )


@pytest.mark.parametrize("channels", [1, 2, 3, 7, 16, 37])
def test_any_number_of_channels(channels, tol, rng):
    w, filtered, expected = case("symmetric", rng)
    c, x = rng.normal(size=9), rng.normal(size=(24, channels))
    ref.assert_close(filtered(w, c, x), expected(w, c, x), tol / 5)


@pytest.mark.slow_variants
@pytest.mark.parametrize("shape", [(1,), (2,), (7, 3), (70,), (70, 2)], ids=str)
@pytest.mark.parametrize("name", ["combinatorial", "symmetric"])
def test_gradients_at_every_degree(name, shape, x64, rng):
    check_gradients(name, shape, rng)


@pytest.mark.slow_variants
@pytest.mark.parametrize("name", ["random_walk", "adjacency", "magnetic", "directed"])
def test_gradients_of_every_operator(name, x64, rng):
    check_gradients(name, (6, 2), rng)


def check_gradients(name, shape, rng):
    w, filtered, expected = case(name, rng)
    point = [w, rng.normal(size=shape), rng.normal(size=(24, 3))]
    probe = rng.normal(size=(24, 3, *shape[1:]))

    def loss(function):
        return lambda *args: ((function(*args) * (1 + 2j)).real * probe).sum()

    value, gradients = jax.jit(jax.value_and_grad(loss(filtered), (0, 1, 2)))(*point)
    ref.assert_close(value, loss(expected)(*point), 1e-11)
    for i, gradient in enumerate(gradients):
        direction = rng.normal(size=point[i].shape)

        def moved(step, i=i, direction=direction):
            return loss(expected)(*point[:i], point[i] + step * direction, *point[i + 1 :])

        slope = ref.numerical_gradient(moved, 0.0, 1e-4)
        assert np.vdot(gradient, direction) == pytest.approx(slope, rel=1e-6, abs=1e-8)


@pytest.mark.slow_variants
@pytest.mark.parametrize("names", [("combinatorial", "magnetic"), ("symmetric", "directed")])
def test_second_derivatives_in_both_modes(names, lowering, x64, rng):
    # Second derivatives in the weights are portable either way, so share the slow cases out.
    w, filtered, expected = case(names[lowering == "portable"], rng)
    point = w, rng.normal(size=(5, 2)), rng.normal(size=24)
    u, v = (tuple(rng.normal(size=a.shape) for a in point) for _ in range(2))
    probe = rng.normal(size=(24, 2))

    def loss(y):  # Not linear, so that the cotangent is differentiated too.
        return ((y * (1 + 2j)).real ** 2 * probe).sum()

    def forward(f, direction):
        return lambda p: jax.jvp(f, (p,), (direction,))[1]

    def reverse(f, direction):
        return lambda p: sum(map(jnp.vdot, jax.grad(f)(p), direction, strict=True))

    def moved(a, b):
        return loss(expected(*(p + a * du + b * dv for p, du, dv in zip(point, u, v, strict=True))))

    def slope(b):
        return ref.numerical_gradient(lambda a: moved(a, b), 0.0, 1e-4)

    @jax.jit  # One program, in which the four share most of their recurrences.
    def derivatives(p):
        ours = jax.jit(lambda p: loss(filtered(*p)))
        slopes = [jax.jit(mode(ours, u)) for mode in (forward, reverse)]
        return [f(p) for f in slopes], [
            mode(f, v)(p) for f in slopes for mode in (forward, reverse)
        ]

    first, second = derivatives(point)
    np.testing.assert_allclose(first, slope(0.0), rtol=1e-7)
    np.testing.assert_allclose(second, ref.numerical_gradient(slope, 0.0, 1e-4), rtol=1e-6)


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    "axes", [(None, None, 1), (None, 0, None), (0, None, None), (0, 0, 1)], ids=str
)
def test_vmap_of_values_and_gradients(axes, x64, rng):
    w, filtered, expected = case("symmetric", rng)
    many = w * rng.uniform(0.5, 1, (3, 30)), rng.normal(size=(3, 6)), rng.normal(size=(24, 3, 2))
    given = [
        a if i is not None else a.take(0, int(a.ndim == 3)) for a, i in zip(many, axes, strict=True)
    ]
    members = [
        [a if i is None else a.take(k, i) for a, i in zip(given, axes, strict=True)]
        for k in range(3)
    ]
    ref.assert_close(jax.vmap(filtered, axes)(*given), [expected(*m) for m in members], 1e-12)

    gradient = jax.grad(lambda *args: (filtered(*args) ** 2).sum(), (0, 1, 2))
    alone = jax.tree.map(lambda *g: np.stack(g), *(jax.jit(gradient)(*m) for m in members))
    inside = jax.jit(jax.vmap(gradient, axes))(*given)
    outside = jax.jit(jax.grad(lambda *a: (jax.vmap(filtered, axes)(*a) ** 2).sum(), (0, 1, 2)))(
        *given
    )
    for axis, one, mapped, total in zip(axes, alone, inside, outside, strict=True):
        ref.assert_close(mapped, one, 1e-11)
        ref.assert_close(total, one.sum(0) if axis is None else np.moveaxis(one, 0, axis), 1e-11)


def test_nested_vmap(rng):
    w, filtered, expected = case("combinatorial", rng)
    ws, c, xs = w * rng.uniform(0.5, 1, (2, 30)), rng.normal(size=6), rng.normal(size=(3, 24))
    table = np.array([[expected(w, c, x) for x in xs] for w in ws])
    over_w, over_x = (0, None, None), (None, None, 0)
    ref.assert_close(jax.vmap(jax.vmap(filtered, over_x), over_w)(ws, c, xs), table, 2e-6)
    ref.assert_close(
        jax.vmap(jax.vmap(filtered, over_w), over_x)(ws, c, xs), table.swapaxes(0, 1), 2e-6
    )


@pytest.mark.parametrize("name", ["combinatorial", "magnetic"])
def test_complex_signals_and_coefficients(name, rng):
    w, filtered, expected = case(name, rng)
    c, x = rng.normal(size=(5, 2, 2)) @ [1, 1j], rng.normal(size=(24, 3, 2)) @ [1, 1j]
    y = filtered(w, c, x)
    assert y.dtype == jnp.complex64
    ref.assert_close(y, expected(w, c, x), 2e-6)


@pytest.mark.parametrize("dtype", [jnp.float16, jnp.bfloat16, jnp.float32])
def test_the_result_has_the_type_of_the_signal(dtype, x64, rng):
    w, filtered, expected = case("combinatorial", rng)
    c, x = rng.normal(size=9), jnp.asarray(rng.normal(size=24), dtype)
    y = filtered(w, c, x)
    assert y.dtype == dtype
    ref.assert_close(
        np.asarray(y, float), expected(w, c, np.asarray(x, float)), 8 * jnp.finfo(dtype).eps
    )


@pytest.mark.parametrize(("nodes", "shape"), [(0, (0,)), (0, (0, 2)), (3, (3, 0))])
@pytest.mark.parametrize("method", ["chebyshev", "exact"])
def test_empty_signals(nodes, shape, method):
    L = jgsp.laplacian(jgsp.Graph.from_edges([], num_nodes=nodes))
    assert jgsp.apply(jgsp.filters.Heat(1.0), L, np.ones(shape), method=method).shape == shape


def test_a_hub_does_not_pile_up_rounding():
    n = 100_000
    x = np.r_[0, np.full(n - 1, 0.1)].astype(np.float32)
    assert (jgsp.laplacian(jgsp.graphs.star(n)) @ x)[0] == pytest.approx(-(n - 1) * 0.1, rel=1e-5)


def test_memory_of_the_backward_pass_does_not_grow_with_the_order():
    graph = jgsp.graphs.grid(100, 100)

    def peak(order):
        def loss(graph, w, c, x):
            L = jgsp.laplacian(graph.with_weights(w), "symmetric")
            return (jgsp.apply(Polynomial(c, domain=(0, 2)), L, x) ** 2).sum()

        arguments = graph, graph.weights, np.ones(order + 1), np.ones((10_000, 8))
        compiled = jax.jit(jax.grad(loss, (1, 2, 3))).lower(*arguments).compile()
        return compiled.memory_analysis().temp_size_in_bytes

    assert peak(200) < 1.2 * peak(20)


def test_lowers_for_accelerators_without_the_kernel(rng):
    w, filtered, _ = case("symmetric", rng)
    loss = jax.jit(jax.value_and_grad(lambda *args: filtered(*args).sum(), (0, 1, 2)))
    exported = jax.export.export(loss, platforms=["cuda", "tpu"])(w, np.ones(5), np.ones(24))
    assert "custom_call" not in exported.mlir_module()


@pytest.mark.parametrize("channels", [3, 16])
def test_short_rows_beside_hubs_end_early_and_lose_nothing(rng, channels):
    """Hubs of every length share a slice, and have loops, which look like filling."""
    pairs = [(hub, leaf) for hub in range(8) for leaf in [hub, *range(8, 8 + 400 // (hub + 1))]]
    graph = jgsp.Graph.from_edges(rng.permutation(pairs), rng.uniform(0.5, 1, len(pairs)))
    x = rng.normal(size=(graph.num_nodes, channels))
    ref.assert_close(jgsp.adjacency(graph) @ x, ref.weight_matrix(graph) @ x, 1e-6)
