import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jgsp
from jgsp import hodge
from jgsp.filters import Heat, Tikhonov
from jgsp.hodge import Filter
from tests import reference as ref
from tests.hodge import dense

targets = pytest.mark.parametrize(
    "through", [lambda c, k=1: c, hodge.fourier_basis], ids=["", "basis"]
)


def pieces(B, w, k, x, gradient, curl, harmonic):
    parts = dense.decomposition(B, w[k], k, x)
    lower, upper = dense.laplacians(B, w, k)
    return [
        dense.function_of(gradient, lower, w[k]) @ parts[0],
        dense.function_of(curl, upper, w[k]) @ parts[1],
        harmonic * parts[2],
    ]


@pytest.mark.slow_variants
@targets
def test_each_part_gets_its_own_response(through, rng):
    complex_ = dense.weighted(dense.example("planar"), rng)
    B, w = dense.boundaries(complex_), dense.weights_of(complex_)
    x, target = rng.normal(size=(complex_.num_edges, 2)), through(complex_)
    for a, b, c in (1, 1, 1), (2, -0.5, 0.25):
        expected = pieces(B, w, 1, x, lambda v: a * np.exp(-v), lambda v: b / (1 + 2 * v), c)  # noqa: B023
        responses = a * Heat(1.0), b * Tikhonov(2.0), c
        ref.assert_close(jgsp.apply(Filter(*responses), target, x), sum(expected), 5e-5, x)
    apart = jgsp.apply(Filter(*responses, separate=True), target, x)
    ref.assert_close(apart, np.stack(expected, -1), 5e-5, x)
    bank = jgsp.apply(Filter([responses[0], 0], None, c), target, x)
    ref.assert_close(bank, np.stack([expected[0] + expected[2], expected[2]], -1), 5e-5, x)


@targets
@pytest.mark.slow
def test_gradients_where_the_gains_happen_to_meet_at_zero(through, x64, rng):
    complex_ = dense.example("polygons")
    B, w = dense.boundaries(complex_), dense.weights_of(complex_)
    x, probe = rng.normal(size=(2, complex_.num_edges, 1))
    point = np.r_[1, 0.4, 1, rng.uniform(0.5, 2, len(x))]

    def ours(p):
        filter_ = Filter(p[0] * Heat(p[1]), Heat(2.0), p[2])
        return (probe * jgsp.apply(filter_, through(complex_.with_weights(p[3:])), x)).sum()

    def theirs(p):
        responses = lambda v: p[0] * np.exp(-p[1] * v), lambda v: np.exp(-2 * v), p[2]
        return (probe * sum(pieces(B, [w[0], p[3:], w[2]], 1, x, *responses))).sum()

    ref.assert_close(jax.jit(jax.grad(ours))(point), ref.numerical_gradient(theirs, point), 1e-7)


def test_a_basis_takes_responses_with_a_pole_at_zero(rng):
    complex_ = dense.example("planar")
    lower = dense.laplacians(dense.boundaries(complex_), dense.weights_of(complex_), 1)[0]
    x = rng.normal(size=len(lower))
    y = jgsp.apply(Filter(lambda lam: 1 / lam, 0, 0), hodge.fourier_basis(complex_), x)
    ref.assert_close(y, np.linalg.pinv(lower, 1e-10) @ x, 1e-5)


@pytest.mark.slow_variants
@targets
@pytest.mark.parametrize("k", [0, 1])
def test_hodgelets_are_a_frame_of_pure_parts(k, through, rng):
    complex_ = dense.weighted(dense.example("planar"), rng)
    B, w = dense.boundaries(complex_), dense.weights_of(complex_)
    bank, x = hodge.hodgelets(complex_, k, 3), rng.normal(size=complex_.sizes[k])
    target = through(complex_, k)
    c = jgsp.apply(bank, target, x)
    assert bank.parts == ("gradient",) * 3 * k + ("curl",) * 3 + ("harmonic",)
    for j in range(3):
        responses = [
            lambda v, r=r, j=j: 0 * v if r is None else np.asarray(r(v)[:, j], float)
            for r in (bank.gradient, bank.curl)
        ]
        expected = np.concatenate(pieces(B, w, k, x[:, None], *responses, 1), 1)
        ref.assert_close(c[:, [j, -4 + j, -1][1 - k :]], expected[:, 1 - k :], 3e-5, x)
    ref.assert_close(jgsp.invert(bank, target, c), x, 1e-4)
    frame = np.asarray(jgsp.atoms(bank, target, np.arange(len(x))), float)
    ref.assert_close(np.einsum("ijf,j->if", frame, x), c, 1e-4)
    energies = np.linalg.eigvals(np.einsum("iaf,i,ibf->ab", frame, w[k], frame) / w[k]).real
    low, high = jgsp.frame_bounds(bank, target)
    assert 0 < low < 1.001 * energies.min() < energies.max() < 1.001 * high
    probe = rng.normal(size=c.shape)
    assert x @ jgsp.synthesize(bank, target, probe) == pytest.approx(np.vdot(c, probe), abs=1e-3)


@pytest.mark.slow
def test_hodgelet_scales_learn(rng):
    complex_ = dense.example("planar")
    bank, x = hodge.hodgelets(complex_, num_filters=3), rng.normal(size=complex_.num_edges)
    goal = jgsp.apply(jax.tree.map(lambda scale: scale + 0.3, bank), complex_, x)
    loss = jax.jit(jax.value_and_grad(lambda b: jnp.sum((jgsp.apply(b, complex_, x) - goal) ** 2)))
    first = loss(bank)[0]
    for _ in range(60):
        last, gradient = loss(bank)
        bank = jax.tree.map(lambda scale, slope: scale - 0.1 * slope, bank, gradient)
    assert last < 0.05 * first


def test_misuse_is_named():
    complex_ = dense.example("moebius")
    with pytest.raises(TypeError, match="complex itself"):
        jgsp.apply(Filter(), hodge.laplacian(complex_), np.ones(10))
    with pytest.raises(TypeError, match=r"hodge\.laplacian"):
        jgsp.apply(Heat(1.0), complex_, np.ones(10))
    with pytest.raises(ValueError, match="k=2"):
        jgsp.apply(Filter(), hodge.fourier_basis(complex_, 2), np.ones(5))
    with pytest.raises(ValueError, match="drops the curl"):
        jgsp.invert(Filter(curl=None), complex_, np.ones(10))
