import jax
import numpy as np
import pytest
from scipy.linalg import block_diag, expm

import jgsp
from jgsp import hodge
from jgsp.filters import Heat
from jgsp.graphs import complete, grid, path, ring
from jgsp.hodge import Complex
from tests import reference as ref
from tests.hodge import dense


@pytest.fixture(scope="module")
def members():
    """One has no edge, one no face, one no weights, and one a rank of its own."""
    rng = np.random.default_rng(0)
    return [
        Complex.from_simplices([(0,)]),
        dense.weighted(dense.example("polygons"), rng),
        Complex.from_graph(path(3)),
        dense.weighted(Complex.from_simplices([(1, 0, 2, 3)]), rng),
    ]


@pytest.fixture(scope="module")
def joined(members):
    return jgsp.union(members)


def laplacians(members, k):
    """Give each member's lower and upper Laplacian, densely."""
    return [dense.laplacians(dense.boundaries(m), dense.weights_of(m), k) for m in members]


def top(matrix):
    return np.linalg.eigvals(matrix).real.max(initial=0)


def test_cells_lie_member_after_member(members, joined):
    assert (joined.num_graphs, joined.graph.num_graphs, members[1].num_graphs) == (4, 4, 1)
    assert members[1].graph_ids(2).tolist() == [0, 0, 0]
    for k in range(4):
        sizes = [(*member.sizes, 0)[k] for member in members]
        np.testing.assert_array_equal(joined.graph_ids(k), np.repeat(range(4), sizes))
        weights = np.concatenate([dense.weights_of(member)[k] for member in members])
        np.testing.assert_array_equal(joined.weights(k), weights)
        expected = block_diag(*(dense.boundaries(member)[k] for member in members))
        np.testing.assert_array_equal(dense.boundaries(joined)[k], expected)
        if k:
            np.testing.assert_array_equal(hodge.boundary(joined, k).todense(), expected)
    holes = [(*dense.betti(dense.boundaries(member)), 0)[:4] for member in members]
    np.testing.assert_array_equal(hodge.betti(joined), holes)


@pytest.mark.parametrize("options", [{"max_rank": 3}, {"max_ring": 6}])
def test_filling_a_union_is_joining_the_filled(options):
    graphs = [ring(6), complete(4).with_weights(np.arange(1, 7)), path(1), grid(2, 3), ring(3)]
    filled = Complex.from_graph(jgsp.union(graphs), **options)
    expected = jgsp.union(Complex.from_graph(graph, **options) for graph in graphs)
    assert (filled.sizes, filled.faces) == (expected.sizes, expected.faces)
    jax.tree.map(np.testing.assert_array_equal, filled, expected)


def test_fields_are_per_member_and_keep_the_digits_of_map_coordinates():
    corners = np.r_[np.zeros((1, 3)), np.eye(3)] / 7 + 1e6
    members = [
        Complex.from_triangles([(0, 1, 2), (0, 1, 3), (0, 2, 3), (1, 2, 3)], coordinates=corners),
        Complex.from_triangles([(0, 1, 2), (0, 1, 3), (0, 1, 4)], coordinates=np.eye(5, 3, -1)),
    ]
    field = jax.jit(hodge.flow_to_field)
    expected = np.concatenate([field(member, np.ones(member.num_edges)) for member in members])
    ref.assert_close(field(jgsp.union(members), np.ones(13)), expected, 1e-5)
    assert jgsp.union([*members, dense.example("closed")]).coordinates is None


@pytest.mark.slow_variants
@pytest.mark.parametrize(("k", "part"), [(0, "full"), (1, "upper"), (2, "full")])
def test_reductions_are_per_member(members, joined, k, part, rng):
    @jax.jit
    def measures(complex_, x):
        L = hodge.laplacian(complex_, k, part)
        return jgsp.lambda_max(L), jgsp.smoothness(L, x)

    matrices = [upper + (part == "full") * lower for lower, upper in laplacians(members, k)]
    signals = [rng.normal(size=len(matrix)) for matrix in matrices]
    tops, energies = measures(joined, np.concatenate(signals))
    np.testing.assert_allclose(tops, [top(matrix) for matrix in matrices], 1e-4)
    expected = [x @ matrix @ x for x, matrix in zip(signals, matrices, strict=True)]
    np.testing.assert_allclose(energies, expected, 1e-4)


def test_a_stack_of_unions_keeps_their_members(members, joined):
    batch = jgsp.stack([joined, jgsp.union([members[2], members[0], members[1], members[2]])])
    holes = hodge.betti(batch)
    np.testing.assert_array_equal(holes, [hodge.betti(joined), holes[0][[2, 0, 1, 2]]])
    assert batch.graph_ids(2)[1, :3].tolist() == [2, 2, 2]


def test_weights_are_differentiable_through_a_union(members):
    def total(w):
        return jgsp.union([members[1], members[2].with_weights(w)]).weights()[-3:] @ np.arange(3)

    assert jax.jit(jax.grad(total))(np.ones(2)).tolist() == [1, 2]


def test_filters_and_dense_blocks_are_the_members(members, joined, rng):
    matrices, L = [sum(parts) for parts in laplacians(members, 1)], hodge.laplacian(joined)
    x = rng.normal(size=joined.num_edges)
    ref.assert_close(jgsp.apply(Heat(0.5), L, x), expm(-block_diag(*matrices) / 2) @ x, 2e-5, x)
    blocks = jax.jit(lambda L: L.T._matrix.todense(L.size, L._members))(L)
    for block, matrix in zip(blocks, matrices, strict=True):
        np.testing.assert_allclose(
            block, np.pad(matrix.T, (0, len(block) - len(matrix))), atol=1e-4
        )


@pytest.mark.slow
def test_traced_gains_give_nan_only_if_they_need_a_decomposition(members, joined):
    x, lower = np.ones(joined.num_edges), block_diag(*(pair[0] for pair in laplacians(members, 1)))
    smooth = jax.jit(lambda price: hodge.denoise(joined, x, divergence=price))(2.0)
    ref.assert_close(smooth, np.linalg.solve(np.eye(len(x)) + 2 * lower, x), 2e-5, x)
    jump = jax.jit(lambda gain: jgsp.apply(hodge.Filter(None, None, gain), joined, x))
    assert np.isnan(jump(1.0)).all()


@pytest.mark.parametrize(
    "call",
    [
        hodge.decompose,
        hodge.interpolate,
        lambda c, x: jgsp.apply(hodge.Filter(None, None), c, x),
        lambda c, _: hodge.harmonic_basis(c),
        lambda c, _: hodge.embed_paths(c, [[0, 1]]),
        lambda c, _: hodge.snap_paths(c, [np.eye(2)]),
        lambda c, _: hodge.fourier_basis(c, 1, 2),
        lambda c, _: hodge.hodgelets(c),
        lambda c, _: hodge.dirac(c),
        lambda c, _: jgsp.filters.mexican_hat(hodge.laplacian(c, normalized=True), 3),
    ],
)
def test_what_would_mix_the_members_is_refused(call):
    triangle = Complex.from_triangles([(0, 1, 2)], coordinates=np.eye(3, 2))
    with pytest.raises(ValueError, match="would mix the members"):
        call(jgsp.union([triangle, triangle]), np.ones(6))


def test_bad_members_are_refused(members):
    with pytest.raises(TypeError, match="either graphs or complexes"):
        jgsp.union([members[0], path(2)])
    with pytest.raises(ValueError, match="vmap"):
        jgsp.union([jgsp.stack(members[:1])])
    shuffled = jgsp.Graph.from_edges([(2, 3), (0, 1)])._as_union(np.array([2, 2]))
    with pytest.raises(ValueError, match="member after member"):
        Complex.from_graph(shuffled)
