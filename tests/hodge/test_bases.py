import jax
import numpy as np
import pytest
from scipy.linalg import expm

import jgsp
from jgsp import hodge
from jgsp.hodge import Complex
from tests import reference as ref
from tests.hodge import dense


def assert_pure(basis, complex_, k, tol=1e-4):
    B, w = dense.boundaries(complex_), dense.weights_of(complex_)
    lower, upper = dense.laplacians(B, w, k)
    U, values = np.asarray(basis.eigenvectors, float), np.asarray(basis.eigenvalues)
    root = np.sqrt(w[k])
    expected = np.linalg.eigvalsh(root[:, None] * (lower + upper) / root)[: len(values)]
    np.testing.assert_allclose(values, expected, rtol=1e-4, atol=1e-7)
    np.testing.assert_allclose(U.T * w[k] @ U, np.eye(len(values)), atol=tol)
    np.testing.assert_allclose(lower @ U, U * values * np.asarray(basis.gradient), atol=tol)
    np.testing.assert_allclose(upper @ U, U * values * np.asarray(basis.curl), atol=tol)
    np.testing.assert_array_equal(basis.harmonic, np.abs(expected) < 1e-9)
    np.testing.assert_allclose(jgsp.gft(basis, U), np.eye(len(values)), atol=tol)


@pytest.mark.slow_variants
@pytest.mark.parametrize("name", ["planar", "cliques"])
def test_each_vector_belongs_to_one_part(name, rng):
    complex_ = dense.weighted(dense.example(name), rng)
    for k in range(len(complex_.sizes)):
        assert_pure(hodge.fourier_basis(complex_, k), complex_, k)


def test_parts_that_share_an_eigenvalue_stay_apart():
    complex_ = Complex.from_graph(jgsp.graphs.complete(6))
    basis = hodge.fourier_basis(complex_)
    assert_pure(basis, complex_, 1)
    assert basis.eigenvalues.tolist() == [6] * 15
    assert basis.gradient.sum() == 5
    with pytest.warns(UserWarning, match="cuts through"):
        assert_pure(hodge.fourier_basis(complex_, 1, 7), complex_, 1)


def test_the_lowest_pairs_of_a_torus_which_is_its_own_dual():
    complex_ = Complex.from_graph(jgsp.graphs.torus(18, 18), max_ring=4)
    basis = hodge.fourier_basis(complex_, 1, 10)
    assert_pure(basis, complex_, 1)
    assert [part.sum() for part in (basis.harmonic, basis.gradient, basis.curl)] == [2, 4, 4]


def test_the_lowest_pairs_of_a_weighted_mesh(rng):
    complex_ = dense.weighted(Complex.from_triangles(dense.holed(rng, 300)[0]), rng)
    assert_pure(hodge.fourier_basis(complex_, 1, 8), complex_, 1)


@pytest.mark.slow_variants
@pytest.mark.parametrize("count", [None, 6])
def test_eigenvalues_have_weight_gradients(count, x64, rng):
    complex_ = dense.example("polygons")
    B, w = dense.boundaries(complex_), dense.weights_of(dense.weighted(complex_, rng))
    probe = rng.normal(size=6)

    def ours(w):
        return probe @ hodge.fourier_basis(complex_.with_weights(w), 1, count).eigenvalues[:6]

    def theirs(edges):
        L = sum(dense.laplacians(B, [w[0] ** 0, edges, w[2] ** 0], 1))
        return probe @ np.sort(np.linalg.eigvals(L).real)[:6]

    ref.assert_close(jax.grad(ours)(w[1]), ref.numerical_gradient(theirs, w[1], 1e-4), 1e-6)


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("name", "k"), [("planar", 1), ("planar", 0), ("closed", 2), ("closed", 1)]
)
def test_the_harmonic_basis_spans_the_harmonic_part(name, k, rng):
    complex_ = dense.weighted(dense.example(name), rng)
    B, w = dense.boundaries(complex_), dense.weights_of(complex_)[k]
    H = np.asarray(hodge.harmonic_basis(complex_, k))
    assert H.shape == (len(w), dense.betti(B)[k])
    projector = dense.decomposition(B, w, k, np.eye(len(w)))[2]
    np.testing.assert_allclose(H @ H.T * w, projector, atol=2e-5)


@pytest.mark.slow
def test_the_harmonic_basis_has_weight_gradients(x64, rng):
    complex_ = dense.example("moebius")
    B, (w, x) = dense.boundaries(complex_), rng.uniform(0.5, 2, (2, 10))

    def ours(w):
        return ((x * w @ hodge.harmonic_basis(complex_.with_weights(w))) ** 2).sum()

    def theirs(w):
        return x * w @ dense.decomposition(B, w, 1, x[:, None])[2][:, 0]

    ref.assert_close(jax.grad(ours)(w), ref.numerical_gradient(theirs, w), 1e-7)


@pytest.mark.slow
def test_bases_under_vmap(rng):
    members = [dense.example(name) for name in ("closed", "polygons", "moebius")]
    flows, batch = [rng.normal(size=member.num_edges) for member in members], jgsp.stack(members)

    @jax.jit
    @jax.vmap
    def results(complex_, flow):
        basis = hodge.fourier_basis(complex_)
        heat = jgsp.apply(jgsp.filters.Heat(1.0), basis, flow)
        return heat, basis.harmonic.sum(), hodge.harmonic_basis(complex_, 1, 2)

    heats, holes, harmonics = results(batch, jgsp.stack(flows))
    for i, member in enumerate(members):
        B, w = dense.boundaries(member), dense.weights_of(member)
        size, L = member.num_edges, sum(dense.laplacians(B, w, 1))
        ref.assert_close(heats[i, :size], expm(-L) @ flows[i], 1e-5, flows[i])
        assert holes[i] == dense.betti(B)[1]
        projector = dense.decomposition(B, w[1], 1, np.eye(size))[2]
        np.testing.assert_allclose(
            (harmonics[i] @ harmonics[i].T)[:size, :size], projector, atol=1e-5
        )
    with pytest.raises(ValueError, match="pass count"):
        jax.vmap(hodge.harmonic_basis)(batch)
    with pytest.raises(ValueError, match="more than count=0"):
        hodge.harmonic_basis(members[2], 1, 0)
