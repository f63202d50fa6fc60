import networkx as nx
import numpy as np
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
    ],
)
def test_lattices_match_networkx(ours, theirs):
    assert_array_equal(ours().to_scipy().toarray(), nx.to_numpy_array(theirs))


@pytest.mark.parametrize("k", [1, 4, 59])
@pytest.mark.parametrize("levels", [2, 6, 10**6])
def test_knn_matches_brute_force_despite_ties(k, levels, rng):
    points = rng.integers(levels, size=(60, 2))
    distances = cdist(points, points) + np.diag(np.full(60, np.inf))
    chosen = graphs.knn(points, k, directed=True)
    assert_array_equal(
        chosen.edges[:, 1].reshape(60, k), np.argsort(distances, kind="stable")[:, :k]
    )
    A = chosen.to_scipy().toarray()
    assert_array_equal(graphs.knn(points, k).to_scipy().toarray(), np.maximum(A, A.T))


def test_knn_of_many_copies_of_one_point():
    assert graphs.knn(np.zeros((50_000, 2)), 2, directed=True).edges[-2:, 1].tolist() == [0, 1]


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
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make()
