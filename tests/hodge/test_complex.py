from itertools import combinations

import jax
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jgsp
from jgsp import Graph, hodge
from jgsp.hodge import Complex
from tests.hodge import dense

seeds = st.integers(0, 2**32 - 1)


@pytest.mark.slow_variants
@pytest.mark.parametrize("name", dense.NAMES)
def test_boundaries_follow_the_cells_and_have_no_boundary(name):
    complex_ = dense.example(name)
    expected = dense.boundaries(complex_)
    for k in range(1, len(complex_.sizes)):
        B = hodge.boundary(complex_, k)
        np.testing.assert_array_equal(B.todense(), expected[k])
        np.testing.assert_array_equal(B.T @ np.eye(B.shape[0]), expected[k].T)
        assert not (B @ expected[k + 1]).any()
    assert hodge.betti(complex_) == dense.betti(expected)


def test_listed_cells_keep_their_order_and_orientation():
    faces, edges = [(3, 2, 1), (0, 1, 2), (1, 2, 3)], [(4, 3), (2, 0), (0, 2)]
    for build in Complex.from_triangles, Complex.from_polygons:
        complex_ = build(faces, edges=edges)
        assert complex_.triangles.tolist() == [[3, 2, 1], [0, 1, 2]]
        assert complex_.edges.tolist() == [[4, 3], [2, 0], [0, 1], [1, 2], [1, 3], [2, 3]]


@pytest.mark.slow
@given(seeds)
def test_random_simplices_have_the_dense_betti_numbers(seed):
    rng = np.random.default_rng(seed)
    simplices = [rng.permutation(9)[: rng.integers(1, 6)] for _ in range(rng.integers(40))]
    complex_ = Complex.from_simplices(simplices, num_nodes=9)
    for k in range(1, len(complex_.sizes)):
        faces = {frozenset(c) for s in simplices for c in combinations(s.tolist(), k + 1)}
        assert sorted(map(sorted, complex_.simplices(k).tolist())) == sorted(map(sorted, faces))
        B = dense.boundaries(complex_)[k]
        np.testing.assert_array_equal(hodge.boundary(complex_, k).todense(), B)
    assert hodge.betti(complex_) == dense.betti(dense.boundaries(complex_))


def test_betti_numbers_of_a_complex_that_does_not_peel(rng):
    triangles = np.array(list(combinations(range(30), 3)))
    complex_ = Complex.from_triangles(triangles[rng.random(len(triangles)) < 0.11])
    assert hodge.betti(complex_) == dense.betti(dense.boundaries(complex_))


def test_torsion_is_no_hole():
    star = [(0, i, i % 5 + 1) for i in range(1, 6)]
    plane = Complex.from_triangles([*star, (1, 2, 4), (2, 3, 5), (3, 4, 1), (4, 5, 2), (5, 1, 3)])
    assert hodge.betti(plane) == (1, 0, 0)
    assert hodge.betti(Complex.from_triangles(dense.MOEBIUS)) == (1, 1, 0)


def test_the_drifters_complex_has_two_holes(data):
    arrays = np.load(data / "flows" / "drifters" / "drifters.npz")
    complex_ = Complex.from_triangles(arrays["triangles"], edges=arrays["edges"])
    assert hodge.betti(complex_) == (1, 2, 0)


@given(seeds)
def test_cliques_and_rings_are_those_of_networkx(seed):
    theirs = nx.gnp_random_graph(14, 0.15 + seed % 5 / 10, seed)
    graph = Graph.from_networkx(theirs)
    filled = Complex.from_graph(graph, max_rank=3)
    found = [c for k in range(2, len(filled.sizes)) for c in filled.simplices(k).tolist()]
    assert sorted(found) == sorted(
        sorted(c) for c in nx.enumerate_all_cliques(theirs) if 3 <= len(c) <= 4
    )
    rings = Complex.from_graph(graph, max_ring=6)
    assert sorted(map(sorted, rings.faces)) == sorted(map(sorted, nx.chordless_cycles(theirs, 6)))
    np.testing.assert_array_equal(rings.edges, graph.edges)


def test_a_graph_lends_its_edges_weights_and_names():
    graph = Graph.from_edges([(2, 1), (0, 1), (0, 2)], [1, 2, 3], names="abc", directed=True)
    complex_ = Complex.from_graph(graph)
    assert complex_.edges.tolist() == [[2, 1], [0, 1], [0, 2]]
    assert complex_.graph.weights.tolist() == [1, 2, 3]
    assert complex_.graph.names == ("a", "b", "c")


@pytest.mark.slow
def test_hubs_cost_no_more_than_their_edges():
    star = jgsp.graphs.star(200_000)
    assert Complex.from_graph(star, max_ring=6).sizes == (200_000, 199_999, 0)
    flow = np.ones(199_999)
    image = hodge.laplacian(Complex.from_graph(star), 1) @ flow
    np.testing.assert_allclose(image, 200_000 * flow)


@pytest.mark.parametrize("axes", [2, 3])
def test_delaunay_simplices_are_positive_and_fill_the_hull(axes, rng):
    corners = np.argwhere(np.ones((2,) * axes))
    points = np.r_[corners, rng.random((30, axes))]
    complex_ = Complex.from_points(points + 5e6)
    cells = points[np.asarray(complex_.simplices(axes))]
    volumes = np.linalg.det(cells[:, 1:] - cells[:, :1])
    assert volumes.min() > -1e-9
    assert volumes.sum() == pytest.approx({2: 2, 3: 6}[axes])


def test_a_turned_lattice_gets_no_slivers_and_keeps_its_short_edges():
    points = np.float32(np.argwhere(np.ones((10, 10))) @ [[0.8, 0.6], [-0.6, 0.8]])
    assert Complex.from_points(points).sizes[2] == 162
    assert Complex.from_points(points, max_length=1.01).sizes == (100, 180, 0)


def test_long_edges_open_a_hole(rng):
    points = rng.uniform(-1, 1, (1500, 2))
    points = points[np.linalg.norm(points, axis=1) > 0.4]
    assert hodge.betti(Complex.from_points(points)) == (1, 0, 0)
    assert hodge.betti(Complex.from_points(points, max_length=0.4)) == (1, 1, 0)


def test_a_stack_keeps_its_members():
    members = [dense.example(name) for name in dense.NAMES]
    batch = jgsp.stack(members)
    expected = [(*dense.betti(dense.boundaries(member)), 0)[:4] for member in members]
    np.testing.assert_array_equal(hodge.betti(batch), expected)
    assert batch.mask(2).sum(1).tolist() == [member.sizes[2] for member in members]
    with pytest.raises(ValueError, match="vmap"):
        hodge.laplacian(batch)


TRIANGLE = Complex.from_triangles([(0, 1, 2)])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Complex.from_triangles([(0, 1, 2), (3, 1, 3)]), r"\(3, 1, 3\) repeats vertex 3"),
        (lambda: Complex.from_polygons([(0, 1, 2, 1, 4)]), "repeats vertex 1"),
        (lambda: Complex.from_simplices([(0, 0)]), "repeats vertex 0"),
        (lambda: Complex.from_polygons([(0, 1)]), "at least 3"),
        (lambda: Complex.from_triangles([(0, 1, 2, 3)]), "from_polygons"),
        (lambda: Complex.from_triangles([0, 1, 2]), "sequence of vertices"),
        (lambda: Complex.from_triangles([(0, 1, -2)]), "-2 is out of range"),
        (lambda: Complex.from_triangles([(0, 1, 3)], coordinates=np.eye(3)), "3 is out of range"),
        (lambda: Complex.from_simplices([range(40)]), "max_cells"),
        (lambda: Complex.from_simplices(np.arange(10**6).reshape(-1, 20)), "max_cells"),
        (lambda: Complex.from_graph(jgsp.graphs.complete(700)), "max_cells=10,000,000"),
        (lambda: Complex.from_graph(jgsp.graphs.grid(9, 9), max_ring=4, max_cells=50), "max_cells"),
        (lambda: Complex.from_graph(Graph.from_edges([(1, 1)])), "self-loop"),
        (lambda: Complex.from_graph(Graph.from_edges([(0, 1), (1, 0)], directed=True)), "once"),
        (lambda: Complex.from_graph(Graph.from_edges([(0, 1)], [0.0])), "edge 0 has 0"),
        (lambda: Complex.from_points([(0, 0), (1, 1), (2, 2), (3, 3)]), "on a line"),
        (lambda: Complex.from_points([(0, 0), (1, 0), (0, 1), (1, 0)]), "coincide"),
        (lambda: TRIANGLE.with_weights([1, -2, 1]), "edge 1 has -2"),
        (lambda: TRIANGLE.with_weights([np.nan], 2), "face 0 has nan"),
        (lambda: TRIANGLE.with_weights([1, 2], 0), "one for each node"),
        (lambda: hodge.laplacian(TRIANGLE, 3), "ranks 0 to 2"),
        (lambda: dense.example("polygons").triangles, "complex.faces"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_a_traced_weight_that_is_not_positive_gives_nan():
    def curl(w):
        return hodge.decompose(TRIANGLE.with_weights(w), np.ones(3)).curl

    assert np.isnan(jax.jit(curl)(np.array([1.0, 0, 1]))).all()
