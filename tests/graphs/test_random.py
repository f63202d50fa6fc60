"""Random generators, against the distributions that define them. Every draw is seeded."""

from collections import Counter
from itertools import combinations, permutations

import jax
import networkx as nx
import numpy as np
import pygsp
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist

from jgsp import graphs
from tests.reference import weight_matrix

LEVEL = 1e-3


def degrees(graph):
    return np.bincount(np.ravel(graph.edges), minlength=graph.num_nodes)


def edge_set(graph):
    return frozenset(map(frozenset, np.asarray(graph.edges).tolist()))


def assert_distributed_as(samples, probabilities):
    counts = Counter(samples)
    assert set(counts) <= set(probabilities)
    expected = counts.total() * np.array(list(probabilities.values()))
    assert stats.chisquare([counts[key] for key in probabilities], expected).pvalue > LEVEL


def assert_uniform(values, low=0, high=1):
    assert stats.kstest(np.ravel(values), stats.uniform(low, high - low).cdf).pvalue > LEVEL


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("erdos_renyi", (0.2,)),
        ("barabasi_albert", (2,)),
        ("random_regular", (3,)),
        ("stochastic_block_model", (0.5, 0.1)),
        *((name, ()) for name in ["community", "random_ring", "sensor", "swiss_roll"]),
        *((name, ()) for name in ["sphere", "cube", "two_moons"]),
    ],
)
def test_the_seed_decides_the_graph(name, arguments):
    def draw(**seed):
        size = [20, 10] if name in ("stochastic_block_model", "community") else 30
        return weight_matrix(getattr(graphs, name)(size, *arguments, **seed)).tobytes()

    assert draw() == draw(seed=0) != draw(seed=1)
    assert draw(seed=np.random.default_rng(1)) == draw(seed=np.int64(1))
    first, second = jax.random.split(jax.random.key(5))
    assert draw(seed=first) == draw(seed=jax.random.key_data(first)) != draw(seed=second)


def test_a_key_may_be_closed_over_but_not_traced():
    def weights(key):
        return graphs.random_ring(5, seed=key).weights

    key = jax.random.key(1)
    assert_array_equal(jax.jit(lambda: weights(key))(), weights(key))
    with pytest.raises(TypeError, match="cannot be traced"):
        jax.jit(weights)(key)


@pytest.mark.parametrize("p", [0.45, 0.6])
def test_erdos_renyi_edges_are_independent(p, rng):
    pairs = [frozenset(pair) for pair in combinations(range(3), 2)]
    law = {
        frozenset(s): p**r * (1 - p) ** (3 - r) for r in range(4) for s in combinations(pairs, r)
    }
    assert_distributed_as((edge_set(graphs.erdos_renyi(3, p, seed=rng)) for _ in range(400)), law)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("self_loops", [False, True])
@pytest.mark.parametrize("as_table", [False, True])
def test_blocks_have_their_probabilities(directed, self_loops, as_table):
    sizes, within = [150, 0, 200, 100], [0.45, 0.5, 0.8, 1]
    table = np.where(np.eye(4), np.diag(within), 0.1)
    if as_table:
        table[0, 2], table[2, 0] = 0, 0.7 * directed
    graph = graphs.stochastic_block_model(
        sizes, *([table] if as_table else [within, 0.1]), directed=directed, self_loops=self_loops
    )
    assert graph.directed == directed
    W, labels = weight_matrix(graph), np.repeat(range(4), sizes)
    chances = table[labels][:, labels] * (1 - np.eye(450) * (not self_loops))
    kinds = 8 * labels[:, None] + 2 * labels + np.eye(450, dtype=int)
    for kind in np.unique(kinds):
        cells = (kinds == kind) & (directed | np.tri(450, dtype=bool))
        if cells.any():
            test = stats.binomtest(int(W[cells].sum()), cells.sum(), chances[cells][0])
            assert test.pvalue > LEVEL / 10


def test_sparse_graphs_with_many_nodes_and_blocks():
    n = 300_000
    graph = graphs.stochastic_block_model([3] * (n // 3), 0.5, 1 / n)
    u, v = np.asarray(graph.edges).T
    between = u // 3 != v // 3
    assert stats.binomtest((~between).sum(), n, 0.5).pvalue > LEVEL
    assert abs(between.sum() - n / 2) < 4 * np.sqrt(n / 2)
    assert_uniform(np.r_[u[between], v[between]], 0, n)


@pytest.mark.parametrize("directed", [False, True])
def test_connected_graphs_are_drawn_on_request(directed):
    def is_connected(seed, connected):
        graph = graphs.erdos_renyi(20, 0.2, directed=directed, connected=connected, seed=seed)
        return nx.is_strongly_connected(graph.to_networkx().to_directed())

    assert all(is_connected(seed, True) for seed in range(15))
    assert not all(is_connected(seed, False) for seed in range(15))


@pytest.mark.parametrize("offset", [0, 2])
def test_small_barabasi_albert_graphs_have_the_exact_law(offset, rng):
    law = {frozenset([frozenset([0, 2]), frozenset([1, 2])]): 1.0}
    for node in (3, 4):
        before, law = law, Counter()
        for edges, chance in before.items():
            appeal = np.array([offset + sum(i in edge for edge in edges) for i in range(node)])
            for a, b in permutations(range(node), 2):
                step = appeal[a] / appeal.sum() * appeal[b] / (appeal.sum() - appeal[a])
                law[edges | {frozenset([a, node]), frozenset([b, node])}] += chance * step
    draws = (graphs.barabasi_albert(5, 2, offset=offset, seed=rng) for _ in range(600))
    assert_distributed_as(map(edge_set, draws), law)


@pytest.mark.parametrize("m", [1, 3])
def test_barabasi_albert_degrees_follow_the_power_law(m):
    graph = graphs.barabasi_albert(50_000, m)
    assert graph.num_edges == (50_000 - m) * m
    law = {d: 2 * m * (m + 1) / (d * (d + 1) * (d + 2)) for d in range(m, 40)}
    law[40] = 1 - sum(law.values())
    assert_distributed_as(np.clip(degrees(graph), m, 40).tolist(), law)


@pytest.mark.parametrize(
    ("n", "degree"), [(1, 0), (2, 1), (8, 1), (9, 4), (10, 3), (10, 8), (7, 6), (40, 21), (5000, 5)]
)
def test_random_regular_graphs_are_regular_and_simple(n, degree):
    graph = graphs.random_regular(n, degree)
    assert degrees(graph).tolist() == [degree] * n
    assert all(len(edge) == 2 for edge in edge_set(graph))


def test_small_random_regular_graphs_are_uniform(rng):
    # Six nodes form a hexagon in 60 ways, and two triangles in 10.
    draws = (graphs.random_regular(6, 2, seed=rng).to_networkx() for _ in range(200))
    assert_distributed_as(map(nx.is_connected, draws), {True: 6 / 7, False: 1 / 7})


def test_large_random_regular_graphs_forget_the_lattice(rng):
    # Triangles are Poisson in the limit, with mean (d - 1)³ / 6.
    draws = (graphs.random_regular(2000, 5, seed=rng).to_scipy() for _ in range(40))
    total, mean = sum((A @ A * A).sum() / 6 for A in draws), 40 * 4**3 / 6
    assert abs(total - mean) < 3.5 * np.sqrt(mean)


@pytest.mark.parametrize("rule", [{}, {"distance": 3.0}, {"distance": 1e9}, {"k": 3}])
def test_communities_join_near_members_and_random_strangers(rule, x64):
    sizes = [60, 90, 42]
    graph, labels = graphs.community(sizes, q=0.05, **rule), np.repeat(range(3), sizes)
    W, same = weight_matrix(graph), labels[:, None] == labels
    points = np.asarray(graph.coordinates)
    distances = np.where(same & ~np.eye(192, dtype=bool), cdist(points, points), np.inf)
    near = distances <= (np.sort(distances)[:, 2:3] if "k" in rule else rule.get("distance", 4))
    assert_array_equal(W * same, near | near.T)
    assert stats.binomtest(int(W[~same].sum()) // 2, (~same).sum() // 2, 0.05).pvalue > LEVEL
    centres = np.sqrt(192) * np.exp(2j * np.pi * (labels + 1) / 3)
    assert_uniform(np.abs(points @ [1, 1j] - centres) / np.sqrt(np.repeat(sizes, sizes)))


@pytest.mark.parametrize("distributed", [False, True])
def test_sensors_have_the_points_and_edges_of_pygsp(distributed):
    ours = graphs.sensor(64, distributed=distributed, seed=4)
    theirs = pygsp.graphs.Sensor(64, distributed=distributed, seed=4)
    assert_allclose(ours.coordinates, theirs.coords, atol=1e-6)
    joined, distances = theirs.W.toarray() > 0, cdist(theirs.coords, theirs.coords)
    expected = joined * np.exp(-((distances / distances[joined].mean()) ** 2))
    assert_allclose(weight_matrix(ours), expected, rtol=1e-5)


def test_points_on_the_sphere_are_uniform():
    points = np.asarray(graphs.sphere(4000, 1).coordinates)
    assert_allclose(np.linalg.norm(points, axis=1), 1, rtol=1e-6)
    assert_uniform(points @ [0.6, 0, 0.8], -1, 1)  # Archimedes' theorem.


def test_points_on_the_cube_are_uniform():
    points = np.asarray(graphs.cube(3001, 1).coordinates)
    nodes, faces = np.nonzero(np.c_[points == 0, points == 1])
    assert_array_equal(nodes, range(3001))
    assert_distributed_as(faces.tolist(), dict.fromkeys(range(6), 1 / 6))
    assert_uniform(points[points % 1 > 0])


def test_two_moons_are_noisy_half_circles():
    points = np.asarray(graphs.two_moons(2001, noise=0, gap=0.4).coordinates) @ [1, 1j]
    arcs = np.r_[0.5 + 0.3j - points[:1000], points[1000:] + 0.5 + 0.3j]
    assert_allclose(np.abs(arcs), 1, rtol=1e-6)
    assert_uniform(np.angle(arcs), 0, np.pi)
    noisy = np.asarray(graphs.two_moons(2001, noise=0.1, gap=0.4).coordinates) @ [1, 1j]
    assert stats.kstest((noisy - points).view(float), stats.norm(0, 0.1).cdf).pvalue > LEVEL


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: graphs.erdos_renyi(5, 1.5), "p must be a finite number from 0 to 1"),
        (lambda: graphs.erdos_renyi(-5, 0.5), "n must be an integer"),
        (lambda: graphs.erdos_renyi(10**6, 0.1), "32-bit.*Lower the probabilities"),
        (lambda: graphs.erdos_renyi(50, 0.001, connected=True), "Raise the probabilities"),
        (lambda: graphs.stochastic_block_model([2, 2], [0.5, np.nan], 0.1), "not nan"),
        (lambda: graphs.stochastic_block_model([2, 2], 0.5, -0.1), "q must be"),
        (lambda: graphs.stochastic_block_model([2, 2], 0.5), r"shape \(2, 2\) and no q"),
        (lambda: graphs.stochastic_block_model([2, 2], np.tri(2)), "directed=True"),
        (lambda: graphs.stochastic_block_model([2, -1], 0.5, 0.1), "sizes must list"),
        (lambda: graphs.community(256), "sizes must list"),
        (lambda: graphs.community([9, 3], k=3), "below every community's size"),
        (lambda: graphs.community([9, 3], k=2, distance=1), "only one"),
        (lambda: graphs.barabasi_albert(3, 3), "below n = 3"),
        (lambda: graphs.random_regular(5, 3), "must be even"),
        (lambda: graphs.random_regular(4, 4), "below n = 4"),
        (lambda: graphs.random_regular(10**6, 10**4), "32-bit"),
        (lambda: graphs.random_ring(2), "at least 3"),
        (lambda: graphs.sensor(50, distributed=True), "Use 49 or 64"),
        (lambda: graphs.sphere(10**10), "32-bit"),
        (lambda: graphs.two_moons(50, noise=-1), "noise must be"),
        (lambda: graphs.swiss_roll(50, angles=(2, 1)), "rising"),
        (lambda: graphs.swiss_roll(50, bandwidth=0), "bandwidth must be"),
        *((lambda s=s: graphs.sensor(9, seed=s), "seed must be") for s in (None, -1, 0.5, "a")),
        (lambda: graphs.sensor(9, seed=jax.random.split(jax.random.key(0))), "one JAX key"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make()
