import jax
import numpy as np
import pytest
from jax.test_util import check_grads
from scipy.sparse.linalg import spsolve

import jgsp
from jgsp import hodge
from jgsp.hodge import Complex
from tests import reference as ref
from tests.hodge import dense


def assert_parts(parts, expected, x, tol):
    for ours, theirs in zip(parts[:3], expected, strict=False):
        ref.assert_close(ours, theirs, tol, x)
    for ours, theirs in zip(parts[3:], expected[3:], strict=False):
        ref.assert_close(ours, theirs, 10 * tol, np.r_[x, theirs])


@pytest.mark.slow_variants
@pytest.mark.parametrize("name", dense.NAMES)
def test_parts_and_potentials_at_every_rank(name, rng):
    plain = dense.example(name)
    B = dense.boundaries(plain)
    for complex_ in plain, dense.weighted(plain, rng):
        for k, size in enumerate(complex_.sizes):
            x, w = rng.normal(size=(size, 2)), dense.weights_of(complex_)[k]
            assert_parts(hodge.decompose(complex_, x, k), dense.decomposition(B, w, k, x), x, 2e-5)


@pytest.mark.slow_variants
def test_parts_of_a_large_mesh_are_those_of_sparse_lu(tol, rng):
    complex_ = Complex.from_triangles(rng.permuted(dense.holed(rng, 4000)[0], axis=1))
    B1, B2 = dense.sparse_boundaries(complex_)[1:3]
    used = np.flatnonzero(abs(B1).sum(1))[1:]
    B1, w = B1[used], np.exp(rng.normal(size=complex_.num_edges))
    x = rng.normal(size=(len(w), 2))
    x[:, 1] = 1e-12 * B1.T @ spsolve((B1 @ B1.T).tocsc(), rng.normal(size=len(used)))
    gradient = B1.T @ spsolve((B1 * w @ B1.T).tocsc(), B1 * w @ x)
    curl = B2 @ spsolve((B2.T / w @ B2).tocsc(), B2.T @ x) / w[:, None]
    parts, root = hodge.decompose(complex_.with_weights(w), x), np.sqrt(w)
    for ours, theirs in zip(parts, (gradient, curl, x - gradient - curl), strict=False):
        for c in 0, 1:
            ref.assert_close(
                root * np.asarray(ours)[:, c], root * theirs[:, c], tol, root * x[:, c]
            )
    products = np.array([[w @ (a[:, 0] * b[:, 0]) for a in parts[:3]] for b in parts[:3]])
    assert np.abs(np.triu(products, 1)).max() < tol * products.trace()
    ref.assert_close(sum(parts[:3]), x, tol)


def lattice(rows, columns, *, twisted=False):
    nodes = np.arange((rows + 1) * (columns + 1)).reshape(rows + 1, -1)
    nodes[-1] = nodes[0, ::-1] if twisted else nodes[-1]
    a, b, c, d = (
        part.ravel() for part in (nodes[:-1, :-1], nodes[1:, :-1], nodes[1:, 1:], nodes[:-1, 1:])
    )
    return Complex.from_triangles(np.r_[np.c_[a, b, c], np.c_[a, c, d]])


@pytest.mark.slow_variants
@pytest.mark.parametrize("ratio", [1e3, 1e5, 1e-5])
@pytest.mark.parametrize("twisted", [False, True])
def test_weights_of_high_contrast_in_float32(twisted, ratio, rng):
    complex_ = lattice(700, 1, twisted=True) if twisted else lattice(40, 40)
    w, x = (
        np.where(rng.random(complex_.num_edges) < 0.03, ratio, 1),
        rng.normal(size=complex_.num_edges),
    )
    (B1, B2), root = dense.sparse_boundaries(complex_)[1:3], np.sqrt(w)
    gradient = B1[1:].T @ spsolve((B1[1:] * w @ B1[1:].T).tocsc(), B1[1:] * w @ x)
    curl = B2 @ spsolve((B2.T / w @ B2).tocsc(), B2.T @ x) / w
    for ours, theirs in zip(
        hodge.decompose(complex_.with_weights(w), x), (gradient, curl), strict=False
    ):
        ref.assert_close(root * ours, root * theirs, 1e-5, root * x)


@pytest.mark.slow
def test_vmap_over_the_weights_of_a_mesh_does_not_block(rng):
    complex_ = lattice(25, 25)
    weights = rng.uniform(1, 2, (4, complex_.num_edges))
    batched = jax.jit(jax.vmap(lambda w: hodge.decompose(complex_.with_weights(w), w**0)))
    for _ in range(5):
        parts = jax.block_until_ready(batched(weights))
    B1 = dense.sparse_boundaries(complex_)[1]
    ref.assert_close(B1 @ (weights * parts.gradient).T, B1 @ weights.T, 1e-4)


def test_a_long_ring_keeps_only_its_circulation(rng):
    n = 30_000
    x = rng.normal(size=n) + np.sin(2 * np.pi * np.arange(n) / n) + 0.5
    parts = hodge.decompose(Complex.from_graph(jgsp.graphs.ring(n)), x)
    ref.assert_close(parts.harmonic, np.full(n, x.mean()), 1e-5, x)


def test_renumbering_and_flipping_change_only_order_and_sign(rng):
    complex_ = dense.example("planar")
    edges, x = np.asarray(complex_.edges), rng.normal(size=complex_.num_edges)
    new, order = rng.permutation(complex_.num_nodes), rng.permutation(len(edges))
    signs = rng.choice([-1, 1], len(edges))
    moved = new[np.where(signs[:, None] > 0, edges, edges[:, ::-1])][order]
    faces = rng.permuted(rng.permutation(new[np.asarray(complex_.triangles)]), axis=1)
    other = Complex.from_triangles(faces, edges=moved, num_nodes=complex_.num_nodes)
    before, after = hodge.decompose(complex_, x), hodge.decompose(other, (signs * x)[order])
    for ours, theirs in zip(after[:3], before, strict=False):
        ref.assert_close(ours, (signs * theirs)[order], 2e-5, x)
    ref.assert_close(after.gradient_potential[new], before.gradient_potential, 1e-4)


@pytest.mark.slow_variants
@pytest.mark.parametrize(("name", "k"), [("closed", 1), ("cliques", 1), ("polygons", 0)])
def test_gradients_in_flow_and_weights(name, k, x64, rng):
    complex_ = dense.example(name)
    B, size = dense.boundaries(complex_), complex_.sizes[k]
    w, x = rng.uniform(0.5, 2, size), rng.normal(size=(size, 1))
    probes = [rng.normal(size=part.shape) for part in dense.decomposition(B, w, k, x)]

    def score(parts):
        return sum((probe * part).sum() for probe, part in zip(probes, parts, strict=True))

    def ours(w, x):
        return score(hodge.decompose(complex_.with_weights(w, k), x, k))

    by_weights, by_flow = jax.jit(jax.grad(ours, (0, 1)))(w, x)
    expected = ref.numerical_gradient(lambda w: score(dense.decomposition(B, w, k, x)), w)
    ref.assert_close(by_weights, expected, 1e-7)
    expected = ref.numerical_gradient(lambda x: score(dense.decomposition(B, w, k, x)), x)
    ref.assert_close(by_flow, expected, 1e-7)
    if name == "closed":
        check_grads(jax.jit(ours), (w, x), 2, modes=["rev"], eps=1e-4)


@pytest.mark.slow_variants
@pytest.mark.parametrize("names", [("planar", "closed", "bare"), ("moebius", "planar", "cliques")])
def test_members_of_a_stack_get_what_they_get_alone(names, rng):
    members = [dense.weighted(dense.example(name), rng) for name in names]
    flows = [rng.normal(size=(member.num_edges, 1)) for member in members]
    batch = jgsp.stack(members)
    padded = np.where(batch.mask(1)[..., None], jgsp.stack(flows), np.nan)
    found = jax.jit(jax.vmap(hodge.decompose))(batch, padded)
    for i, (member, x) in enumerate(zip(members, flows, strict=True)):
        expected = dense.decomposition(dense.boundaries(member), dense.weights_of(member)[1], 1, x)
        parts = [ours[i, : len(theirs)] for ours, theirs in zip(found, expected, strict=True)]
        assert_parts(parts, expected, x, 2e-5)
        assert not found.harmonic[i, len(x) :].any()


def test_any_shape_and_type_of_signal(rng):
    complex_ = dense.example("planar")
    x = rng.normal(size=(complex_.num_edges, 6, 2)) @ [1, 1j]
    expected = dense.decomposition(dense.boundaries(complex_), np.ones(len(x)), 1, x)[1]
    curl = hodge.decompose(complex_, x.reshape(-1, 2, 3)).curl
    ref.assert_close(curl, expected.reshape(-1, 2, 3), 2e-5, x)
    empty = hodge.decompose(Complex.from_triangles([], num_nodes=2), [])
    assert [part.shape for part in empty] == [(0,), (0,), (0,), (2,), (0,)]


@pytest.mark.slow
def test_failures_are_errors_or_nan(rng):
    complex_ = Complex.from_triangles(dense.holed(rng, 4000)[0])
    x = rng.normal(size=complex_.num_edges)
    with pytest.raises(ValueError, match="did not converge"):
        hodge.decompose(complex_, x, max_steps=1)
    assert np.isnan(jax.jit(lambda x: hodge.decompose(complex_, x, max_steps=1).curl)(x)).all()
    with pytest.raises(ValueError, match="interpolate"):
        hodge.decompose(complex_, np.r_[np.nan, x[1:]])
    with pytest.raises(ValueError, match="one row for each edge"):
        hodge.decompose(complex_, x[1:])
