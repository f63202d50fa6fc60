import jax
import numpy as np
import pytest
from scipy.linalg import block_diag, expm
from scipy.sparse.linalg import expm_multiply

import jgsp
from jgsp import hodge
from jgsp.filters import Heat, Polynomial, Tikhonov
from jgsp.hodge import Complex
from tests import reference as ref
from tests.hodge import dense


@pytest.mark.slow_variants
@pytest.mark.parametrize("name", dense.NAMES)
def test_weighted_laplacians_of_every_rank(name, rng):
    complex_ = dense.weighted(dense.example(name), rng)
    B, w = dense.boundaries(complex_), dense.weights_of(complex_)
    for k, size in enumerate(complex_.sizes):
        lower, upper = dense.laplacians(B, w, k)
        for part, expected in ("lower", lower), ("upper", upper), ("full", lower + upper):
            L = hodge.laplacian(complex_, k, part)
            np.testing.assert_allclose(L @ np.eye(size), expected, atol=1e-4)
            top = np.linalg.eigvals(expected).real.max(initial=0)
            assert L.bounds[0] == 0
            assert top <= L.bounds[1] <= 3.5 * top
        np.testing.assert_allclose(L.todense(), expected, atol=1e-4)
        np.testing.assert_allclose(L.T @ np.eye(size), expected.T, atol=1e-4)
        root = np.sqrt(w[k])
        symmetric = hodge.laplacian(complex_, k, symmetric=True).todense()
        np.testing.assert_allclose(symmetric, root[:, None] * expected / root, atol=1e-4)


def test_the_normalised_laplacian_is_schaubs():
    complex_ = dense.example("cliques")
    B1, B2 = dense.boundaries(complex_)[1:3]
    d2 = np.maximum(np.abs(B2).sum(1), 1)
    lower = d2[:, None] * B1.T / (2 * np.abs(B1) @ d2) @ B1
    upper = B2 @ B2.T / d2 / 3
    for part, expected in ("lower", lower), ("upper", upper), ("full", lower + upper):
        L = hodge.laplacian(complex_, 1, part, normalized=True)
        np.testing.assert_allclose(L.todense(), expected, atol=1e-6)
    L0 = hodge.laplacian(complex_, 0, normalized=True).todense()
    np.testing.assert_allclose(L0, B1 @ B1.T / np.abs(B1).sum(1) / 2, atol=1e-6)


@pytest.mark.parametrize("name", ["polygons", "cliques"])
def test_normalised_spectra_lie_in_the_unit_range_and_keep_the_holes(name, rng):
    complex_ = dense.weighted(dense.example(name), rng)
    for k, holes in enumerate(dense.betti(dense.boundaries(complex_))):
        L = hodge.laplacian(complex_, k, normalized=True, symmetric=True)
        values = np.linalg.eigvalsh(np.asarray(L @ np.eye(L.size), float))
        assert -1e-6 < values[0] <= values[-1] < 1 + 1e-6
        assert (values < 1e-6).sum() == holes


def test_gradient_divergence_and_curl(rng):
    complex_ = dense.weighted(dense.example("polygons"), rng)
    B, w = dense.boundaries(complex_), dense.weights_of(complex_)
    x, flow = rng.normal(size=(complex_.num_nodes, 2)), rng.normal(size=complex_.num_edges)
    ref.assert_close(hodge.gradient(complex_, x), B[1].T @ x, 1e-6)
    ref.assert_close(hodge.divergence(complex_, flow), -B[1] @ (w[1] * flow) / w[0], 1e-6)
    ref.assert_close(hodge.curl(complex_, flow), B[2].T @ flow, 1e-6)


@pytest.mark.slow
def test_the_dirac_operator_squares_to_the_laplacians(rng):
    complex_ = dense.weighted(dense.example("cliques"), rng)
    B, w = dense.boundaries(complex_), dense.weights_of(complex_)
    expected = block_diag(*(sum(dense.laplacians(B, w, k)) for k in range(4)))
    D = hodge.dirac(complex_)
    ref.assert_close(D @ D.todense(), expected, 1e-6)
    values = np.asarray(jgsp.fourier_basis(D).eigenvalues)
    ref.assert_close(np.sort(values**2), np.sort(np.linalg.eigvals(expected).real), 1e-5)
    signals = [rng.normal(size=size) for size in complex_.sizes]
    y = jgsp.apply(lambda lam: jax.numpy.exp(-(lam**2)), D, hodge.join(complex_, signals))
    x = np.concatenate(signals)
    ref.assert_close(np.concatenate(hodge.split(complex_, y)), expm(-expected) @ x, 3e-5, x)


def test_the_dirac_operator_has_weight_gradients(x64, rng):
    complex_ = dense.example("polygons")
    B1, B2 = dense.boundaries(complex_)[1:3]
    w, x = rng.uniform(0.5, 2, complex_.num_edges), [rng.normal(size=n) for n in complex_.sizes]
    whole = np.concatenate(x)
    gradient = jax.jit(jax.grad(lambda w: whole @ (hodge.dirac(complex_.with_weights(w)) @ whole)))
    ref.assert_close(gradient(w), x[1] * (B1.T @ x[0] - B2 @ x[2] / w**2), 1e-10)


@pytest.mark.parametrize("method", ["chebyshev", "exact", "lanczos"])
@pytest.mark.slow
def test_filters_and_their_gradients_in_every_weight(method, lowering, x64, rng):
    complex_ = dense.weighted(dense.example("polygons"), rng)
    B, w = dense.boundaries(complex_), dense.weights_of(complex_)
    x, probe = rng.normal(size=(2, complex_.num_edges, 3))
    cuts = np.cumsum(complex_.sizes)[:-1]

    def ours(flat):
        changed = complex_
        for k, weights in enumerate(jax.numpy.split(flat, cuts)):
            changed = changed.with_weights(weights, k)
        return (probe * jgsp.apply(Heat(0.7), hodge.laplacian(changed), x, method=method)).sum()

    def theirs(flat):
        return (probe * (expm(-0.7 * sum(dense.laplacians(B, np.split(flat, cuts), 1))) @ x)).sum()

    flat, direction = np.concatenate(w), rng.normal(size=sum(complex_.sizes))
    value, gradient = jax.jit(jax.value_and_grad(ours))(flat)
    expected = ref.numerical_gradient(theirs, flat)
    assert value == pytest.approx(theirs(flat), abs=1e-8)
    ref.assert_close(gradient, expected, 1e-7)
    if method == "chebyshev":
        assert jax.jvp(ours, (flat,), (direction,))[1] == pytest.approx(expected @ direction)


@pytest.mark.slow_variants
@pytest.mark.parametrize("channels", [1, 19])
def test_a_complex_that_is_shared_among_threads(channels, x64, rng):
    complex_ = Complex.from_triangles(dense.holed(rng, 8000)[0])
    B1, B2 = dense.sparse_boundaries(complex_)[1:3]
    w, direction = rng.uniform(0.5, 2, (2, complex_.num_edges))
    x, probe = rng.normal(size=(2, complex_.num_edges, channels))
    c = rng.normal(size=60 if channels == 1 else 9)

    def ours(w):
        L = hodge.laplacian(complex_.with_weights(w))
        return jgsp.apply(Polynomial(c, domain=(0, 50)), L, x)

    def theirs(w):
        return ref.chebyshev(c, (B1.T @ B1 * w + B2 @ B2.T / w[:, None]).tocsr(), x, (0, 50))

    y, pull_back = jax.vjp(ours, w)
    ref.assert_close(y, theirs(w), 1e-11)
    change = (theirs(w + 1e-6 * direction) - theirs(w - 1e-6 * direction)) / 2e-6
    assert pull_back(probe)[0] @ direction == pytest.approx(np.vdot(probe, change), rel=1e-5)


def test_long_diffusions_and_solves_stay_accurate(rng):
    complex_ = Complex.from_triangles(dense.holed(rng, 800)[0])
    B1, B2 = dense.sparse_boundaries(complex_)[1:3]
    L, expected = hodge.laplacian(complex_), (B1.T @ B1 + B2 @ B2.T).tocsc()
    x = rng.normal(size=L.size) + B1.T @ rng.normal(size=complex_.num_nodes)
    ref.assert_close(jgsp.apply(Heat(500.0), L, x), expm_multiply(-500 * expected, x), 1e-5, x)
    y = np.asarray(jgsp.apply(Tikhonov(3.0), L, x, method="solve"), float)
    ref.assert_close(y + 3 * expected @ y, x, 1e-4)


def test_a_dense_clique_complex_is_not_multiplied_out(rng):
    n = 60
    complex_ = Complex.from_graph(jgsp.graphs.complete(n))
    flow, L = rng.normal(size=complex_.num_edges), hodge.laplacian(complex_, 2)
    # On a complete complex, the two parts add up to n times the identity.
    ref.assert_close(hodge.laplacian(complex_, 1) @ flow, n * flow, 1e-6)
    curl = hodge.curl(complex_, flow)
    ref.assert_close(L @ curl, n * curl, 1e-6)
    assembled = 4 * complex_.sizes[2] * 3 * (n - 3)
    assert sum(leaf.nbytes for leaf in jax.tree.leaves(L)) < assembled / 6


@pytest.mark.slow
def test_members_of_a_stack_get_what_they_get_alone(rng):
    members = [dense.example(name) for name in ("polygons", "closed", "cliques")]
    members[1] = dense.weighted(members[1], rng)
    flows = [rng.normal(size=member.num_edges) for member in members]
    wholes = [rng.normal(size=sum(member.sizes)) for member in members]

    @jax.jit
    @jax.vmap
    def results(complex_, flow, whole):
        L = hodge.laplacian(complex_)
        return jgsp.apply(Heat(1.0), L, flow), hodge.dirac(complex_) @ whole, jgsp.lambda_max(L)

    heats, images, tops = results(*map(jgsp.stack, (members, flows, wholes)))
    for i, member in enumerate(members):
        L = sum(dense.laplacians(dense.boundaries(member), dense.weights_of(member), 1))
        ref.assert_close(heats[i, : len(L)], expm(-L) @ flows[i], 2e-5, flows[i])
        ref.assert_close(images[i, : len(wholes[i])], hodge.dirac(member) @ wholes[i], 1e-6)
        assert tops[i] == pytest.approx(np.linalg.eigvals(L).real.max(), rel=1e-4)
        assert not heats[i, len(L) :].any()
