"""Flows as users have them, and the tools that take them."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial import ConvexHull

import jgsp
from jgsp import hodge
from jgsp.hodge import Complex
from tests import reference as ref
from tests.hodge import dense

TRIANGLE = Complex.from_graph(jgsp.Graph.from_edges([(0, 1), (2, 1), (0, 2), (2, 3)], names="abcd"))


def test_pairs_map_onto_edges_and_back(rng):
    complex_ = dense.example("cliques")
    potential = rng.normal(size=(complex_.num_nodes, 2))
    pairs = rng.permuted(rng.permutation(np.asarray(complex_.edges)), axis=1)
    values = potential[pairs[:, 1]] - potential[pairs[:, 0]]
    flow = hodge.flow_from_pairs(complex_, pairs, values)
    ref.assert_close(flow, dense.boundaries(complex_)[1].T @ potential, 1e-6)
    ref.assert_close(hodge.flow_to_pairs(complex_, flow, pairs[:, ::-1]), -values, 1e-6)


def test_repeated_and_missing_pairs():
    pairs = [("b", "c"), ("c", "b")]
    assert hodge.flow_from_pairs(TRIANGLE, pairs, [2, -2]).tolist() == [0, -2, 0, 0]
    assert hodge.flow_from_pairs(TRIANGLE, pairs, [5, 1], duplicates="sum")[1] == -4
    mean = hodge.flow_from_pairs(TRIANGLE, pairs, [5, 1], duplicates="mean", missing=np.nan)
    np.testing.assert_array_equal(mean, [np.nan, -2, np.nan, np.nan])
    for again, values in (pairs, [5, 1]), (pairs, [5, 5]), (pairs[:1] * 2, [5, 5]):
        with pytest.raises(ValueError, match=r"\('c', 'b'\) is listed more than once"):
            hodge.flow_from_pairs(TRIANGLE, again, values)


@pytest.mark.parametrize("pair", [(0, 3), (1, 1), (0, 9), ("a", "d"), ("a", "z")])
def test_a_flow_off_the_edges_is_refused(pair):
    with pytest.raises(ValueError, match=r"no edge|no node named"):
        hodge.flow_from_pairs(TRIANGLE, [pair], [1.0])
    with pytest.raises(ValueError, match=r"no edge|no node named"):
        hodge.flow_from_paths(TRIANGLE, [pair if pair != (1, 1) else (1, 3)])


def test_names_that_are_numbers_or_tuples():
    numbers = Complex.from_graph(jgsp.Graph.from_edges([(0, 1), (1, 2)], names=[1, 2, 3]))
    with pytest.raises(ValueError, match="named=True"):
        hodge.flow_from_pairs(numbers, [(1, 2)], [5])
    assert hodge.flow_from_pairs(numbers, [(1, 2)], [5], named=True).tolist() == [5, 0]
    assert hodge.flow_from_pairs(numbers, [(1, 2)], [5], named=False).tolist() == [0, 5]
    tuples = Complex.from_graph(jgsp.Graph.from_edges([(0, 1)], names=[(0, 0), (0, 1)]))
    assert hodge.flow_from_paths(tuples, [[(0, 1), (0, 0)]]).tolist() == [[-1]]
    ranking = hodge.rank([("b", "a")])
    assert (ranking.names, ranking.scores.argmax()) == (("a", "b"), 1)


def test_tracks_snap_to_nodes_and_bridge_their_gaps():
    points = [(0, 0), (1, 0), (2, 0.1), (3, 0), (1.5, 4), (3, 0.1)]
    edges = [(0, 1), (1, 2), (2, 3), (0, 4), (4, 3)]
    roads = Complex.from_triangles([], edges=edges, coordinates=points)
    (path,) = hodge.snap_paths(roads, [[(0.1, 0), (0, 0.2), (3, 0.1), (1, 3)]])
    assert path.tolist() == [0, 1, 2, 3, 4]


def test_fields_on_a_sphere_are_tangent(rng):
    points = rng.normal(size=(800, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    sphere = Complex.from_triangles(ConvexHull(points).simplices, coordinates=points)
    wind = [0, 0, 1] - points * points[:, 2:]
    ref.assert_close(hodge.flow_to_field(sphere, hodge.flow_from_field(sphere, wind)), wind, 0.1)


def test_short_edges_far_from_the_origin_keep_their_length(rng):
    points = rng.random((100, 2)) * [100, 5]
    complex_ = Complex.from_points(points + np.array([5e5, 5e6]))
    flow = hodge.flow_from_field(complex_, np.ones((100, 2)))
    ref.assert_close(flow, np.diff(points.sum(1)[np.asarray(complex_.edges)])[:, 0], 1e-6)
    ref.assert_close(hodge.flow_to_field(complex_, flow), np.ones((100, 2)), 1e-3)


def test_paths_count_their_steps():
    flows = hodge.flow_from_paths(TRIANGLE, [[0, 1, 2, 2, 0, 1], [], [3], [3, 2, 3, 2]])
    assert flows.T.tolist() == [[2, -1, -1, 0], [0] * 4, [0] * 4, [0, 0, 0, -1]]


def test_fields_are_integrated_along_edges(rng):
    points = rng.random((60, 2))
    complex_, omega = Complex.from_points(points), np.array([2.0, -1.0])
    tails, heads = np.cos(points @ omega)[np.asarray(complex_.edges).T]
    flow = hodge.flow_from_field(complex_, lambda p: -jnp.outer(jnp.sin(p @ omega), omega))
    ref.assert_close(flow, heads - tails, 1e-5)
    # A rigid rotation's circulation is twice the area enclosed.
    rotation = hodge.flow_from_field(complex_, points[:, ::-1] * [-1, 1])
    corners = points[np.asarray(complex_.triangles)]
    ref.assert_close(
        hodge.curl(complex_, rotation), np.linalg.det(corners[:, 1:] - corners[:, :1]), 1e-4
    )
    wind = np.broadcast_to(rng.normal(size=(2, 3)), (60, 2, 3))
    ref.assert_close(
        hodge.flow_to_field(complex_, hodge.flow_from_field(complex_, wind)), wind, 1e-4
    )


def test_hodgerank_is_weighted_least_squares(rng):
    pairs = np.array([rng.permutation(12)[:2] for _ in range(40)])
    margins, weights = rng.normal(size=40), rng.uniform(0.5, 2, 40)
    design, root = np.eye(12)[pairs[:, 0]] - np.eye(12)[pairs[:, 1]], np.sqrt(weights)
    fit = np.linalg.pinv(root[:, None] * design) * root
    ref.assert_close(hodge.rank(pairs, margins, weights).scores, fit @ margins, 1e-5)
    gradient = jax.grad(lambda m: hodge.rank(pairs, m, weights).scores[3])(margins)
    ref.assert_close(gradient, fit[3], 1e-4)


def test_hodgerank_tells_local_from_global_inconsistency():
    ranking = hodge.rank([(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 6), (6, 3), (7, 8)])
    assert ranking.local_inconsistency == pytest.approx(3 / 8)
    assert ranking.global_inconsistency == pytest.approx(4 / 8)
    assert ranking.components.tolist() == [0, 0, 0, 1, 1, 1, 1, 2, 2]
    np.testing.assert_allclose(ranking.scores, [0] * 7 + [0.5, -0.5], atol=1e-6)


def test_denoising_solves_its_system(rng):
    complex_ = dense.weighted(dense.example("planar"), rng)
    lower, upper = dense.laplacians(dense.boundaries(complex_), dense.weights_of(complex_), 1)
    x = rng.normal(size=len(lower))
    expected = np.linalg.solve(np.eye(len(x)) + 3 * lower + 0.5 * upper, x)
    ref.assert_close(hodge.denoise(complex_, x, divergence=3, curl=0.5), expected, 2e-5, x)
    with pytest.raises(ValueError, match="at least 0"):
        hodge.denoise(complex_, x, curl=-1)


def filled(B, w, x, known, sources, curl, ridge):
    root = np.sqrt(w[1])
    rows = np.r_[
        B[1] * w[1] / np.sqrt(w[0])[:, None],
        np.sqrt(curl * w[2])[:, None] * B[2].T,
        np.sqrt(ridge) * np.diag(root),
    ]
    given = np.where(known, x, 0)
    wanted = np.r_[-np.sqrt(w[0]) * sources, np.zeros(len(rows) - len(sources))] - rows @ given
    return given + ~known * (np.linalg.pinv(rows / root * ~known, 1e-10) @ wanted) / root


@pytest.mark.slow_variants
@pytest.mark.parametrize(("curl", "ridge"), [(0, 0), (0.3, 0), (0, 0.1)])
def test_interpolation_is_the_least_of_the_best_flows(curl, ridge, rng):
    complex_ = dense.weighted(dense.example("planar"), rng)
    B, w = dense.boundaries(complex_), dense.weights_of(complex_)
    x, sources = rng.normal(size=(len(w[1]), 2)), rng.normal(size=len(w[0]))
    known = rng.random(x.shape) < 0.4
    options = {"curl": curl, "ridge": ridge, "sources": sources}
    y = hodge.interpolate(complex_, np.where(known, x, np.nan), **options)
    np.testing.assert_array_equal(y[known], np.float32(x[known]))
    for c in 0, 1:
        ref.assert_close(y[:, c], filled(B, w, x[:, c], known[:, c], **options), 1e-4)


@pytest.mark.slow
def test_interpolation_has_gradients_though_its_system_is_singular(x64, rng):
    complex_ = dense.example("cliques")
    B, w = dense.boundaries(complex_), dense.weights_of(complex_)
    point, probe = rng.uniform(0.5, 2, (2, len(w[1]))), rng.normal(size=len(w[1]))
    known = rng.random(len(probe)) < 0.4

    def ours(p):
        return probe @ hodge.interpolate(complex_.with_weights(p[0]), p[1], known)

    def theirs(p):
        return probe @ filled(B, [w[0], p[0], w[2]], p[1], known, 0 * w[0], 0, 0)

    ref.assert_close(jax.jit(jax.grad(ours))(point), ref.numerical_gradient(theirs, point), 1e-7)


@pytest.mark.slow
def test_interpolation_has_gradients_in_float32(rng):
    complex_ = Complex.from_points(rng.random((100, 2)))
    B, w = dense.boundaries(complex_), dense.weights_of(complex_)
    x, direction, probe = rng.normal(size=(3, complex_.num_edges, 6))
    known = rng.random(x.shape) < np.linspace(0.1, 0.7, 6)
    gradient = jax.grad(lambda x: (probe * hodge.interpolate(complex_, x, known)).sum())(x)
    for c in range(6):
        change = filled(B, w, direction[:, c], known[:, c], 0 * w[0], 0, 0)
        assert gradient[:, c] @ direction[:, c] == pytest.approx(
            probe[:, c] @ change, rel=0.003, abs=0.01
        )
    with pytest.raises(ValueError, match="float64"):
        hodge.interpolate(complex_, x, known, curl=1e-5)


@pytest.mark.slow
def test_tools_under_jit_vmap_and_grad(rng):
    members = [Complex.from_points(rng.random((size, 2))) for size in (9, 14)]
    winds = [rng.normal(size=(member.num_nodes, 2)) for member in members]

    def results(complex_, wind, strength):
        flow = hodge.flow_from_field(complex_, wind)
        known = jnp.arange(len(flow)) % 2 == 0
        smooth = hodge.denoise(complex_, flow, divergence=strength)
        return smooth.sum(), (flow, hodge.interpolate(complex_, flow, known))

    batched = jax.jit(jax.vmap(jax.value_and_grad(results, 2, has_aux=True), (0, 0, None)))
    (sums, (flows, wholes)), slopes = batched(jgsp.stack(members), jgsp.stack(winds), 2.0)
    for i, member in enumerate(members):
        B, w = dense.boundaries(member), dense.weights_of(member)
        flow = (np.abs(B[1].T) @ winds[i] / 2 * (B[1].T @ np.asarray(member.coordinates))).sum(1)
        lower, size = B[1].T @ B[1], len(flow)
        inverse = np.linalg.inv(np.eye(size) + 2 * lower)
        whole = filled(B, w, flow, np.arange(size) % 2 == 0, 0 * w[0], 0, 0)
        ref.assert_close(flows[i, :size], flow, 1e-5)
        ref.assert_close(wholes[i, :size], whole, 1e-4)
        assert sums[i] == pytest.approx((inverse @ flow).sum(), abs=1e-4)
        assert slopes[i] == pytest.approx(-(inverse @ lower @ inverse @ flow).sum(), abs=1e-4)


@pytest.mark.slow
def test_paths_embed_by_the_side_on_which_they_pass_a_hole():
    grid = Complex.from_graph(jgsp.graphs.grid(4, 4), max_ring=4)
    complex_ = Complex.from_polygons([face for face in grid.faces if face != (5, 6, 10, 9)])
    above, below = [[0, 1, 2, 3, 7, 11, 15], [0, 4, 5, 6, 10, 14, 15]], [[0, 1, 5, 9, 10, 11, 15]]
    points = np.asarray(hodge.embed_paths(complex_, above + below))[:, 0]
    flows = np.asarray(hodge.flow_from_paths(complex_, above + below), float)
    harmonic = dense.decomposition(dense.boundaries(complex_), np.ones(24), 1, flows)[2]
    assert points[0] == pytest.approx(points[1], abs=1e-5)
    distance = np.linalg.norm(harmonic[:, 0] - harmonic[:, 2])
    assert abs(points[0] - points[2]) == pytest.approx(distance, rel=1e-4)
