import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy.special import comb, eval_chebyt, eval_jacobi, expit

import jgsp
from jgsp import apply, laplacian
from jgsp.filters import BandPass, Bank, Heat, HighPass, LowPass, Polynomial, Tikhonov
from jgsp.graphs import path, ring
from tests import reference as ref

FAMILIES = {  # Options, and term k of K at λ.
    "chebyshev": ({"domain": (0, 2)}, lambda k, K, lam: eval_chebyt(k, lam - 1)),
    "bernstein": (
        {"domain": (0, 2)},
        lambda k, K, lam: comb(K, k) * lam**k * (2 - lam) ** (K - k) / 2**K,
    ),
    "jacobi": (
        {"domain": (0, 2), "alpha": -0.75, "beta": 0.75},
        lambda k, K, lam: eval_jacobi(k, -0.75, 0.75, lam - 1),
    ),
    "monomial": ({}, lambda k, K, lam: lam**k),
}


def check(response, gains, rng, tol=2e-5):
    """The response has these gains, and applying it agrees with them."""
    graph, x = ref.random_graph(rng), rng.normal(size=(24, 2))
    values, U = np.linalg.eigh(ref.laplacian(ref.weight_matrix(graph), "symmetric"))
    expected = np.einsum("nk,k...,kc->nc...", U, gains(values), U.T @ x)
    L = laplacian(graph, "symmetric")
    ref.assert_close(response(values), gains(values), tol)
    ref.assert_close(apply(response, L, x), expected, tol)
    ref.assert_close(jax.jit(apply)(response, jgsp.fourier_basis(L), x), expected, tol)


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("response", "gains"),
    [
        (Heat(2), lambda lam: np.exp(-2 * lam)),
        (Tikhonov(3.0), lambda lam: 1 / (1 + 3 * lam)),
        (LowPass(0.7), lambda lam: lam <= 0.7),
        (HighPass(0.7), lambda lam: lam > 0.7),
        (BandPass(0.5, 1.2), lambda lam: (lam >= 0.5) & (lam <= 1.2)),
        (LowPass(0.7, width=0.1), lambda lam: expit((0.7 - lam) / 0.1)),
        (HighPass(0.7, width=0.1), lambda lam: expit((lam - 0.7) / 0.1)),
        (
            BandPass(0.5, 1.2, width=0.1),
            lambda lam: expit((lam - 0.5) / 0.1) * expit((1.2 - lam) / 0.1),
        ),
        (
            2 * Heat(1.0) - Tikhonov(1.0) * jnp.cos,
            lambda lam: 2 * np.exp(-lam) - np.cos(lam) / (1 + lam),
        ),
        (1 - np.float32(0.5) * Heat(1.0), lambda lam: 1 - np.exp(-lam) / 2),
        (
            Heat([1, 2]) * Tikhonov(1),
            lambda lam: np.exp(-np.outer(lam, [1, 2])) / (1 + lam[:, None]),
        ),
        (
            Bank([Heat([1, 2]), jnp.sin]),
            lambda lam: np.c_[np.exp(-lam), np.exp(-2 * lam), np.sin(lam)],
        ),
    ],
)
def test_designs(response, gains, rng):
    check(response, gains, rng)


def test_cut_offs_include_their_ends():
    ends = np.float32([1 - 1e-6, 1 + 1e-6, 2 - 1e-6, 2 + 1e-6])
    assert BandPass(1, 2)(ends).all() and LowPass(2)(ends).all() and not HighPass(2)(ends).any()


@pytest.mark.slow_variants
@pytest.mark.parametrize("shape", [(1,), (2,), (11, 3)], ids=str)
@pytest.mark.parametrize("basis", FAMILIES)
def test_polynomial_families(basis, shape, tol, rng):
    (options, term), c = FAMILIES[basis], rng.normal(size=shape)

    def gains(lam):
        return np.stack([term(k, len(c) - 1, lam) for k in range(len(c))], 1) @ c

    check(Polynomial(c, basis, **options), gains, rng, tol)


@pytest.mark.slow_variants
@pytest.mark.usefixtures("lowering")
@pytest.mark.parametrize("basis", FAMILIES)
def test_polynomial_gradients(basis, x64, rng):
    (options, term), graph, x = FAMILIES[basis], ref.random_graph(rng), rng.normal(size=24)

    def ours(v):
        L = laplacian(graph.with_weights(v[5:]), "symmetric")
        return x @ apply(Polynomial(v[:5], basis, **options), L, x)

    def theirs(v):
        values, U = np.linalg.eigh(ref.laplacian(ref.weight_matrix(graph, v[5:]), "symmetric"))
        return sum(v[k] * term(k, 4, values) for k in range(5)) @ (x @ U) ** 2

    point = np.r_[rng.normal(size=5), graph.weights]
    ref.assert_close(jax.jit(jax.grad(ours))(point), ref.numerical_gradient(theirs, point), 1e-7)


@pytest.mark.slow
def test_a_domain_scaled_by_lambda_max_is_differentiated(x64, rng):
    graph, c, x = ref.random_graph(rng), rng.normal(size=6), rng.normal(size=24)

    def ours(w):
        L = laplacian(graph.with_weights(w))
        return x @ apply(Polynomial(c, domain=(0, jgsp.lambda_max(L))), L, x)

    def theirs(w):
        L = ref.laplacian(ref.weight_matrix(graph, w))
        return x @ ref.chebyshev(c, L, x, (0, np.linalg.eigvalsh(L)[-1]))

    expected = ref.numerical_gradient(theirs, graph.weights)
    ref.assert_close(jax.grad(ours)(graph.weights), expected, 1e-6)
    ref.assert_close(jax.jit(jax.grad(ours))(graph.weights), expected, 1e-6)


def test_a_polynomial_is_never_truncated():
    c = np.r_[1, np.zeros(98), 1e-9]
    y = apply(Polynomial(c, domain=(0, 4)), laplacian(path(200)), ref.impulse(200), tol=1e-2)
    assert y[99] == pytest.approx(-0.5e-9, rel=1e-4)


def test_combined_polynomials_stay_exact_on_a_large_directed_graph(rng):
    shift, x = jgsp.adjacency(ring(3000, directed=True)).T, rng.normal(size=3000)
    p, q = Polynomial([1, 2], "monomial"), Polynomial([0, 0, 1], domain=(-1, 1))
    once, twice = np.roll(x, 1), np.roll(x, 2)
    ref.assert_close(
        apply([p * p - 1, p], shift, x), np.c_[4 * once + 4 * twice, x + 2 * once], 1e-6
    )
    ref.assert_close(apply(p + q, shift, x), 2 * once + 2 * twice, 1e-6)


def test_a_polynomial_takes_a_traced_asymmetric_matrix(rng):
    M, x = rng.normal(size=(4, 4)), rng.normal(size=4)
    ref.assert_close(jax.jit(apply)(Polynomial([0, 0, 1], "monomial"), M, x), M @ M @ x, 1e-6)


def test_an_operator_beyond_the_domain_is_refused():
    L, x = laplacian(path(50)), np.ones(50)
    with pytest.raises(ValueError, match=r"to 3\.99.*domain \(0, 3.9\)"):
        apply(Polynomial([1, 1], domain=(0, 3.9)), L, x)
    assert np.isnan(jax.jit(apply)(Polynomial([1, 1], domain=(0, 2)), L, x)).all()


@pytest.mark.slow
def test_optax_trains_parameters_and_leaves_settings_alone(rng):
    L, x = laplacian(path(300), "symmetric"), rng.normal(size=300)
    target = (
        ref.matrix_function(lambda lam: 1 - np.exp(-2 * lam), np.asarray(L.todense(), float)) @ x
    )
    response, optimiser = 1 - Heat(0.0), optax.adam(0.1, b1=0.6)
    state = optimiser.init(response)

    @jax.jit
    def step(response, state):
        gradient = jax.grad(lambda g: jnp.mean((apply(g, L, x) - target) ** 2))(response)
        updates, state = optimiser.update(gradient, state)
        return optax.apply_updates(response, updates), state

    for _ in range(500):
        response, state = step(response, state)
    assert jax.tree.leaves(response) == [pytest.approx(2, abs=0.01)]
    assert len(jax.tree.leaves(Polynomial([1.0], "jacobi", domain=jnp.array([0, 2]), alpha=1))) == 1


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: Polynomial([1, 2]), "needs domain"),
        (lambda: Polynomial([1, 2], "monomial", domain=(0, 2)), "no domain"),
        (lambda: Polynomial([1, 2], "hermite"), "basis must be"),
        (lambda: Polynomial([], domain=(0, 2)), "coefficients needs"),
        (lambda: Polynomial([1], domain=(2, 0)), "rising"),
        (lambda: Polynomial([1], "jacobi", domain=(0, 2), alpha=-1, beta=-1), "not both -1"),
        (lambda: LowPass(1, width=0)(1), "width must be positive"),
        (lambda: BandPass(2, 1)(1), "low end"),
        (lambda: apply(LowPass(1), jgsp.adjacency(ring(3, directed=True)), np.ones(3)), "complex"),
    ],
)
def test_misuse(action, message):
    with pytest.raises(ValueError, match=message):
        action()


def test_polynomials_on_different_domains_keep_their_own_accuracy():
    L, x = ref.laplacian(ref.weight_matrix(path(30))), ref.impulse(30)
    powers = Polynomial(np.eye(17)[:, [16, 3]], "monomial")
    wide = Polynomial([[1, 2], [1, 0]], domain=(0, 100))
    factors = L / 50, 2 * np.eye(30)
    expected = [f @ np.linalg.matrix_power(L, k) @ x for f, k in zip(factors, (16, 3), strict=True)]
    y = apply(powers * wide, laplacian(path(30)), x)
    for column, wanted in zip(y.T, expected, strict=True):
        ref.assert_close(column, wanted, 1e-5)


def test_combined_polynomials_share_a_traced_domain(x64, rng):
    L, x = laplacian(path(6)), rng.normal(size=6)

    def ours(top):
        step = Polynomial([1, 2], domain=(0, top))
        return x @ apply(step * step + 1, L, x)

    def theirs(top):
        y = ref.chebyshev([1, 2], ref.laplacian(ref.weight_matrix(path(6))), x, (0, top))
        return y @ y + x @ x

    ref.assert_close(jax.jit(jax.grad(ours))(5.0), ref.numerical_gradient(theirs, 5.0), 1e-8)


def test_jit_can_tell_responses_with_like_fields_apart():
    pairs = (LowPass(1.0), HighPass(1.0)), (Heat(1.0), Tikhonov(1.0)), (Heat(1) + 2, Heat(1) * 2)
    for first, second in pairs:
        assert jax.tree.structure(first) != jax.tree.structure(second)
