import networkx as nx
import numpy as np
import pygsp
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from jgsp import graphs


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda: graphs.ring(7), nx.cycle_graph(7)),
        (lambda: graphs.ring(2), nx.cycle_graph(2)),
        (lambda: graphs.ring(5, directed=True), nx.cycle_graph(5, nx.DiGraph)),
        (lambda: graphs.path(1), nx.path_graph(1)),
        (lambda: graphs.path(6), nx.path_graph(6)),
        (lambda: graphs.grid(3, 5), nx.grid_2d_graph(3, 5)),
        (lambda: graphs.ring(9, k=3), nx.circulant_graph(9, [1, 2, 3])),
        (lambda: graphs.ring(6, k=3), nx.complete_graph(6)),
        (lambda: graphs.ring(4, directed=True, k=3), nx.complete_graph(4, nx.DiGraph)),
        (lambda: graphs.torus(3, 4), nx.grid_2d_graph(3, 4, periodic=True)),
        (lambda: graphs.torus(2, 5), nx.grid_2d_graph(2, 5, periodic=True)),
        (lambda: graphs.torus(4, 1), nx.cycle_graph(4)),
        (lambda: graphs.star(1), nx.empty_graph(1)),
        (lambda: graphs.comet(5, 1), nx.path_graph(5)),
        (lambda: graphs.complete(1), nx.empty_graph(1)),
        (lambda: graphs.complete(6), nx.complete_graph(6)),
    ],
)
def test_lattices_match_networkx(ours, theirs):
    assert_array_equal(ours().to_scipy().toarray(), nx.to_numpy_array(theirs))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda: graphs.ring(9, k=2), lambda: pygsp.graphs.Ring(9, k=2)),
        (lambda: graphs.star(7), lambda: pygsp.graphs.Star(7)),
        (lambda: graphs.comet(11, 4), lambda: pygsp.graphs.Comet(11, 4)),
        (lambda: graphs.torus(3, 5), lambda: pygsp.graphs.Torus(5, 3)),
        (lambda: graphs.random_ring(30, seed=1), lambda: pygsp.graphs.RandomRing(30, seed=1)),
        (lambda: graphs.swiss_roll(200, seed=2), lambda: pygsp.graphs.SwissRoll(200, seed=2)),
        (
            lambda: graphs.swiss_roll(90, angles=(0, np.pi), dimensions=2, noise=1, seed=3),
            lambda: pygsp.graphs.SwissRoll(90, a=0, b=1, dim=2, noise=True, seed=3),
        ),
    ],
)
def test_weights_and_coordinates_match_pygsp(ours, theirs):
    ours, theirs = ours(), theirs()
    assert_allclose(ours.to_scipy().toarray(), theirs.W.toarray(), rtol=1e-5)
    assert_allclose(ours.coordinates, theirs.coords, atol=1e-6)


@pytest.mark.parametrize("shape", [(4, 5), (1, 3)])
def test_grid_with_diagonals_matches_pygsp(shape):
    expected = pygsp.graphs.Grid2d(*shape, diagonal=0.25).W.toarray()
    assert_array_equal(graphs.grid(*shape, diagonal=0.25).to_scipy().toarray(), expected)


@pytest.mark.parametrize("levels", [1, 2, 4])
def test_low_stretch_tree_matches_pygsp(levels):
    tree, theirs = graphs.low_stretch_tree(levels), pygsp.graphs.LowStretchTree(levels)
    arcs = theirs.W.toarray() * (1 - np.eye(4**levels))  # Theirs has loops and one-way edges.
    assert_array_equal(tree.to_scipy().toarray(), np.maximum(arcs, arcs.T))
    assert_array_equal(tree.coordinates, theirs.coords - 1)
    assert nx.is_tree(tree.to_networkx())


@pytest.mark.parametrize("k", [1, 4, 59])
@pytest.mark.parametrize("levels", [2, 6, 10**6])
@pytest.mark.parametrize("dimensions", [2, 20])
def test_knn_matches_brute_force_despite_ties(k, levels, dimensions, rng):
    points = rng.integers(levels, size=(60, dimensions))
    distances = cdist(points, points) + np.diag(np.full(60, np.inf))
    chosen = graphs.knn(points, k, directed=True)
    assert_array_equal(
        chosen.edges[:, 1].reshape(60, k), np.argsort(distances, kind="stable")[:, :k]
    )
    A = chosen.to_scipy().toarray()
    assert_array_equal(graphs.knn(points, k).to_scipy().toarray(), np.maximum(A, A.T))


def test_knn_of_many_copies_of_one_point():
    assert graphs.knn(np.zeros((50_000, 2)), 2, directed=True).edges[-2:, 1].tolist() == [0, 1]


def test_knn_in_many_dimensions_with_copies_and_distant_clusters(rng):
    points = rng.integers(3, size=(2600, 17)) + 4 * rng.integers(40, size=(2600, 1))
    points[::9], points[1::50] = points[0], points[1::50] + 10**9
    rows = rng.choice(2600, 300, replace=False)
    distances = cdist(points[rows], points)
    distances[np.arange(300), rows] = np.inf
    chosen = np.asarray(graphs.knn(points, 4, directed=True).edges)[:, 1].reshape(-1, 4)
    assert_array_equal(chosen[rows], np.argsort(distances, kind="stable")[:, :4])


@pytest.mark.parametrize(
    ("metric", "order"), [("manhattan", 1), ("max", np.inf), (3.5, 3.5), (np.inf, np.inf)]
)
@pytest.mark.parametrize("dimensions", [3, 20])
def test_metrics_choose_and_weigh_the_edges(metric, order, dimensions, rng):
    points = rng.random((40, dimensions))
    distances = cdist(points, points, "minkowski", p=order) + np.diag(np.full(40, np.inf))
    weights, reach = np.exp(-((distances / 2) ** 2)), np.quantile(distances, 0.2)
    chosen = graphs.knn(points, 3, directed=True, bandwidth=2, metric=metric)
    is_chosen = distances <= np.sort(distances)[:, 2:3]
    assert_allclose(chosen.to_scipy().toarray(), weights * is_chosen, rtol=1e-6)
    near = graphs.radius(points, reach, bandwidth=2, metric=metric)
    assert_allclose(near.to_scipy().toarray(), weights * (distances <= reach), rtol=1e-6)


@pytest.mark.parametrize(
    ("shape", "patch", "above", "left"), [((6, 7), 3, 1, 1), ((5, 6, 3), (2, 5), 0, 2)]
)
def test_patch_graphs_match_a_loop_over_pixels(shape, patch, above, left, rng):
    def mirrored(start, length, size):
        return [min(max(i, -1 - i), 2 * size - 1 - i) for i in range(start, start + length)]

    image, (height, width) = rng.random(shape), np.broadcast_to(patch, 2)
    patches = [
        image[mirrored(i - above, height, shape[0])][:, mirrored(j - left, width, shape[1])].ravel()
        for i, j in np.ndindex(shape[:2])
    ]
    distances = cdist(patches, patches) + np.diag(np.full(len(patches), np.inf))
    is_chosen = distances <= np.sort(distances)[:, 3:4]
    expected = np.exp(-(distances**2)) * (is_chosen | is_chosen.T)
    adjacent = nx.to_numpy_array(nx.grid_2d_graph(*shape[:2]))
    for make, extra in [(graphs.image_patches, 0), (graphs.grid_patches, adjacent)]:
        graph = make(image, 4, patch=patch, bandwidth=1)
        assert_allclose(graph.to_scipy().toarray(), expected + extra, rtol=1e-6)
        assert_array_equal(graph.coordinates, [(j, i) for i, j in np.ndindex(shape[:2])])


def test_radius_matches_brute_force(rng):
    points = rng.random((50, 3))
    distances = cdist(points, points)
    expected = np.exp(-((distances / 0.2) ** 2)) * (distances <= 0.3) - np.eye(50)
    assert_allclose(
        graphs.radius(points, 0.3, bandwidth=0.2).to_scipy().toarray(), expected, atol=1e-7
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: graphs.ring(0), "at least 1"),
        (lambda: graphs.grid(2.5, 2), "rows must be an integer"),
        (lambda: graphs.grid(10**5, 10**5), "32-bit"),
        (lambda: graphs.knn([0, 1], 2), "below the number of points"),
        (lambda: graphs.knn([0, np.nan, 2], 1), "point 1"),
        (lambda: graphs.knn([0, 1], 1, bandwidth=0), "bandwidth"),
        (lambda: graphs.radius([0, 1], -1), "at least 0"),
        (lambda: graphs.radius(np.arange(60_000), 1e9), "32-bit"),
        (lambda: graphs.ring(7, k=4), "at most 3"),
        (lambda: graphs.ring(np.int32(10**6), k=np.int32(10**4)), "32-bit"),
        (lambda: graphs.grid(2, 2, diagonal=np.nan), "diagonal must be a finite number"),
        (lambda: graphs.comet(4, 4), "below n = 4"),
        (lambda: graphs.comet(4, 0), "k must be an integer of at least 1"),
        (lambda: graphs.complete(10**6), "499,999,500,000 edges is too large for 32-bit"),
        (lambda: graphs.low_stretch_tree(10**12), "32-bit"),
        (lambda: graphs.knn([0, 1], 1, metric="cosine"), "'manhattan'"),
        (lambda: graphs.knn([0, 1], 1, metric=0.5), "from 1 to 20"),
        (lambda: graphs.knn([0, 1e30], 1, metric=20), "Rescale"),
        (lambda: graphs.image_patches(np.ones(30)), "rows, columns"),
        (lambda: graphs.image_patches([[0, 1], [np.nan, 2]]), r"\(1, 0\)"),
        (lambda: graphs.image_patches(np.eye(5), patch=(3, 0)), "patch must be an integer"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(
    "make",
    [lambda: graphs.complete(20_000), lambda: graphs.image_patches(np.eye(200), patch=99)],
)
def test_what_does_not_fit_in_memory_is_refused(make, monkeypatch):
    monkeypatch.setattr("os.sysconf", lambda name: 2**15, raising=False)
    with pytest.raises(MemoryError, match="there are 1 GiB"):
        make()
