from functools import partial

import jax
import networkx as nx
import numpy as np
import pytest
from scipy.linalg import eigh

import jgsp
from jgsp import Graph, graphs, signal
from jgsp.signal.reduction import elimination, plain, sparsification
from tests import reference as ref

# Two components and an isolated node, with a loop, an idle chord and an idle bridge.
EDGES = np.array(
    [(0, 1), (1, 2), (2, 3), (3, 0), (3, 4), (4, 5), (5, 1), (2, 2), (6, 7), (7, 8), (0, 2), (5, 6)]
)
WEIGHTS = np.array([1, 2, 0.5, 3, 1.5, 0.25, 1, 4, 2, 0.5, 0, 0])
LABELS = np.repeat([0, 1, 2], [6, 3, 1])
ODD = Graph.from_edges(EDGES, WEIGHTS, num_nodes=10)
PAIRS = np.array([(0, 4), (2, 5), (8, 6), (3, 3), (0, 7), (9, 1), (9, 9)])
SENSORS = graphs.sensor(300)


def laplacian(graph, weights=None):
    return ref.laplacian(ref.weight_matrix(graph, weights))


def resistances(graph, weights=None):
    inverse = np.linalg.pinv(laplacian(graph, weights), 1e-12, hermitian=True)
    return np.diag(inverse)[:, None] + np.diag(inverse)[None] - 2 * inverse


def schur(L, keep):
    rest = np.setdiff1d(np.arange(len(L)), keep)
    across = L[np.ix_(rest, keep)]
    return L[np.ix_(keep, keep)] - across.T @ np.linalg.pinv(L[np.ix_(rest, rest)], 1e-12) @ across


def gradient_of(function):
    """Differentiate in the weights of ODD; no current can take its bridge."""
    return np.r_[ref.numerical_gradient(lambda w: function(np.r_[w, 0]), WEIGHTS[:-1], 1e-5), 0]


ODD_RESISTANCES = np.where(LABELS[:, None] == LABELS[None], resistances(ODD), np.inf)


def test_resistance_is_infinite_between_components():  # Hard case 8.
    graph = Graph.from_edges([(0, 1), (2, 3)])
    assert signal.effective_resistance(graph, [(0, 1), (0, 2)]).tolist() == [1, np.inf]
    assert signal.effective_resistance(graph, (0, 1)).shape == ()
    assert signal.effective_resistance(graph, []).shape == (0,)
    assert signal.resistance_matrix(graphs.path(1)).tolist() == [[0]]


def test_resistances_match_the_pseudo_inverse(tol, rng):
    hubs = graphs.barabasi_albert(600, 2)
    star = Graph.from_edges(np.r_[graphs.star(300).edges, graphs.path(300).edges])
    bipartite = Graph.from_edges([(u, v) for u in range(3) for v in range(3, 300)])
    for given in ODD, SENSORS, hubs, star, bipartite:
        graph = given.with_weights(np.asarray(given.weights, float))
        expected = ODD_RESISTANCES if given is ODD else resistances(graph)
        np.testing.assert_allclose(signal.resistance_matrix(graph), expected, tol, 1e-13)
        for pairs in rng.integers(len(expected), size=(3, 4, 2)), np.asarray(graph.edges):
            found = signal.effective_resistance(graph, pairs)
            assert found.dtype == graph.weights.dtype
            np.testing.assert_allclose(found, expected[pairs[..., 0], pairs[..., 1]], tol, 1e-13)


def test_weights_may_differ_by_any_factor():
    # Two triangles, of which one is huge, on a bridge that is tiny.
    edges = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 5), (5, 3)]
    graph = Graph.from_edges(edges, [3, 3, 3, 1e-30, 1e30, 1e30, 1e30])
    pairs, expected = np.array([(0, 1), (4, 5), (0, 5)]), [2 / 9, 2e-30 / 3, 1e30]
    np.testing.assert_allclose(signal.effective_resistance(graph, pairs), expected, 1e-6)
    found = np.asarray(signal.resistance_matrix(graph))[tuple(pairs.T)]
    np.testing.assert_allclose(found, expected, 1e-6)
    np.testing.assert_allclose(signal.kron_reduce(graph, [0, 5]).weights, [1e-30], 1e-6)


def test_traced_resistances_and_their_gradient():
    def total(weights, graph, pairs):
        found = signal.effective_resistance(graph.with_weights(weights), pairs)
        return found[:5].sum(), found

    padded = jax.tree.map(lambda leaf: np.asarray(leaf)[0], jgsp.stack([ODD]))
    weights = np.r_[1e20 * WEIGHTS, [-1] * 4].astype("f4")  # Padding may hold anything.
    run = jax.jit(jax.value_and_grad(total, has_aux=True))
    np.testing.assert_allclose(
        run(weights, padded, PAIRS)[0][1], 1e-20 * ODD_RESISTANCES[tuple(PAIRS.T)], 1e-5, 1e-33
    )
    weights[:12] = WEIGHTS
    expected = gradient_of(lambda w: resistances(ODD, w)[tuple(PAIRS[:4].T)].sum())
    ref.assert_close(run(weights, padded, PAIRS)[1], np.r_[expected, [0] * 4], 1e-5)
    assert np.isnan(run(weights, padded, PAIRS + 1)[0][1][-2:]).all()
    assert np.isnan(run(-weights, padded, PAIRS)[0][1][:3]).all()


def test_traced_resistances_keep_the_power_of_distant_edges():
    # On a torus all edges are alike, so each has its share of Foster's sum, N - 1.
    torus = graphs.torus(100, 100)
    found = jax.jit(lambda w: signal.effective_resistance(torus.with_weights(w), (0, 1)))
    np.testing.assert_allclose(found(torus.weights), 9_999 / 20_000, 2e-6)


def test_traced_resistance_matrix_and_its_gradient(rng):
    factors = rng.normal(size=(10, 10)) * np.isfinite(ODD_RESISTANCES)
    found, pull = jax.vjp(
        jax.jit(lambda w: signal.resistance_matrix(ODD.with_weights(w))), ODD.weights
    )
    np.testing.assert_allclose(found, ODD_RESISTANCES, 1e-5, 1e-13)
    expected = gradient_of(lambda w: (factors * resistances(ODD, w)).sum())
    ref.assert_close(pull(factors.astype("f4"))[0], expected, 1e-5)


def test_small_worlds_see_a_bottleneck():
    half = graphs.random_regular(100, 8)
    edges = np.r_[half.edges, np.asarray(half.edges) + 100, [(0, 100)]]
    graph, pairs = Graph.from_edges(edges, num_nodes=201), np.array([(1, 2), (5, 150), (0, 200)])
    expected = np.r_[resistances(graph)[[1, 5], [2, 150]], np.inf]
    found = plain.plain_resistances(graph, pairs, 1e-5)
    np.testing.assert_allclose(found, expected, 1e-5)


@pytest.mark.slow
def test_both_sketches_see_a_bottleneck_and_an_idle_edge():
    half = np.asarray(graphs.random_regular(300, 8).edges)
    edges = np.r_[[(0, 300), (1, 301), (5, 305), (0, 600)], half, half + 300]
    graph = Graph.from_edges(edges, np.r_[0.1, 0.1, 0, 0, np.ones(2400)])
    found = np.asarray(signal.sketch_resistances(graph, samples=256))
    np.testing.assert_allclose(found[:3], resistances(graph)[tuple(edges[:3].T)], 0.25)
    assert found[3] == np.inf
    np.testing.assert_allclose(
        jax.jit(partial(signal.sketch_resistances, samples=256))(graph), found, 1e-2
    )


def test_elimination_gives_up_on_a_large_expander():
    assert elimination.eliminated(graphs.random_regular(12_000, 12).to_scipy(), 1) is None


def test_sketches_are_within_their_standard_error_and_serve_to_sparsify(monkeypatch):
    graph = graphs.erdos_renyi(600, 0.02)
    exact = resistances(graph)[tuple(np.asarray(graph.edges).T)]
    errors = np.asarray(signal.sketch_resistances(graph, samples=32, key=1)) / exact - 1
    assert abs(errors.mean()) < 0.01
    assert 0.15 < errors.std() < (2 / 32) ** 0.5 * 1.05

    monkeypatch.setattr(sparsification, "pair_resistances", lambda *_: None)
    sparse = signal.sparsify(graph, num_edges=2500)
    assert abs(sparse.num_edges - 2500) < 100
    assert 0.2 < distortion(graph, sparse)[0] < distortion(graph, sparse)[1] < 2.5


@pytest.mark.parametrize("keep", [[4, 0, 8, 2], [9, 6, 8], [1], list(range(10))])
def test_kron_reduction_is_the_schur_complement(keep):
    points, names = np.arange(20.0).reshape(10, 2), "abcdefghij"
    graph = Graph.from_edges(EDGES, WEIGHTS, num_nodes=10, coordinates=points, names=names)
    reduced = signal.kron_reduce(graph, keep)
    ref.assert_close(laplacian(reduced), schur(laplacian(graph), keep), 1e-6, 1)
    assert reduced.names == tuple(names[node] for node in keep)
    assert reduced.coordinates.tolist() == points[keep].tolist()


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_kron_reduction_preserves_resistances(share, rng, x64):
    graph = SENSORS.with_weights(np.asarray(SENSORS.weights, float))
    keep = rng.permutation(300)[: int(300 * share)]
    expected = resistances(graph)[np.ix_(keep, keep)]
    ref.assert_close(resistances(signal.kron_reduce(graph, keep)), expected, 1e-10)


def test_kron_reduction_stays_sparse_or_is_refused():
    reduced = signal.kron_reduce(graphs.ring(20_000), np.arange(20_000) % 4 == 0)
    assert np.array_equal(reduced.weights, np.full(5000, 0.25))
    with pytest.raises(ValueError, match=r"too dense: up to 199,990,000 new edges"):
        signal.kron_reduce(graphs.star(20_001), np.arange(1, 20_001))
    joined = signal.kron_reduce(jgsp.union([graphs.path(3), graphs.ring(4)]), [0, 2, 3, 5])
    assert (joined.graph_ids.tolist(), joined.weights.tolist()) == ([0, 0, 1, 1], [0.5, 1])


def test_traced_kron_reduction_and_its_gradient(rng):
    keep = [4, 0, 8, 2, 6]
    u, v = np.asarray(signal.kron_reduce(ODD, keep).edges).T
    factors = rng.normal(size=len(u)) * (LABELS[keep][u] == LABELS[keep][v])

    @jax.jit
    @jax.value_and_grad
    def total(weights):
        return signal.kron_reduce(ODD.with_weights(weights), keep).weights @ factors

    def expected(weights):
        return -schur(laplacian(ODD, weights), keep)[u, v] @ factors

    value, gradient = total(ODD.weights)
    ref.assert_close(value, expected(WEIGHTS), 1e-5)
    ref.assert_close(gradient, ref.numerical_gradient(expected, WEIGHTS, 1e-5), 1e-4)


def distortion(graph, sparse):
    """Give the ends of the generalised spectrum, for a connected graph."""
    return eigh(*(laplacian(g)[1:, 1:] for g in (sparse, graph)), eigvals_only=True)[[0, -1]]


@pytest.mark.parametrize(("epsilon", "is_sketched"), [(0.5, False), (0.9, False), (0.5, True)])
def test_sparsification_keeps_the_spectrum(epsilon, is_sketched, rng, monkeypatch):
    if is_sketched:
        monkeypatch.setattr(sparsification, "pair_resistances", lambda *_: None)
    # Two cliques with uneven weights, on one light edge that uniform sampling would lose.
    clique = np.asarray(graphs.complete(300).edges)
    edges = np.r_[clique, clique + 300, [(0, 300)]]
    graph = Graph.from_edges(edges, np.r_[rng.lognormal(size=len(edges) - 1), 1e-3])
    for key in range(2):
        sparse = signal.sparsify(graph, epsilon, key=key)
        assert np.abs(distortion(graph, sparse) - 1).max() < epsilon
        assert sparse.num_edges < min(0.7 * len(edges), 3 * 600 * np.log(200 * 600) / epsilon**2)


def test_sparsification_keeps_components_and_is_unbiased():
    forest = signal.sparsify(ODD, num_edges=8)
    assert jgsp.connected_components(forest).tolist() == LABELS.tolist()
    assert forest.num_edges == 8
    assert [2, 2] in forest.edges.tolist()
    draws = [ref.weight_matrix(signal.sparsify(ODD, num_edges=9, key=key)) for key in range(200)]
    ref.assert_close(np.mean(draws, axis=0), ref.weight_matrix(ODD), 0.05)
    assert np.array_equal(ref.weight_matrix(signal.sparsify(ODD, 0.5)), ref.weight_matrix(ODD))


def test_coarsening_sums_weights_and_moves_signals(rng):
    coarse, x = signal.coarsen(SENSORS, 2), rng.normal(size=(300, 2))
    P = np.eye(coarse.graph.num_nodes)[np.asarray(coarse.labels)]
    assert 75 <= P.shape[1] < 110
    assert P.sum(0).max() == 4
    ref.assert_close(ref.weight_matrix(coarse.graph), P.T @ ref.weight_matrix(SENSORS) @ P, 1e-6)
    ref.assert_close(coarse.graph.coordinates, np.linalg.pinv(P) @ SENSORS.coordinates, 1e-6)
    ref.assert_close(coarse.down(x), np.linalg.pinv(P) @ x, 1e-6)
    ref.assert_close(coarse.down(x, "sum"), P.T @ x, 1e-6)
    ref.assert_close(coarse.up(P.T @ x), P @ P.T @ x, 1e-6)


def test_contraction_is_differentiable():
    labels = [7, 7, 7, 3, 3, 3, 9, 9, 9, 9]

    @jax.jit
    @jax.grad
    def slope(weights):
        return signal.contract(ODD.with_weights(weights), labels).graph.weights.sum()

    assert slope(ODD.weights).tolist() == [2, 2, 1, 1, 2, 2, 1, 1, 2, 2, 2, 1]


def test_kron_pyramid_keeps_a_colour_class():
    pyramid = signal.kron_pyramid(graphs.grid(5, 7), 2)
    assert pyramid.kept[0].tolist() == list(range(0, 35, 2))
    keep = np.asarray(pyramid.kept[0])[np.asarray(pyramid.kept[1])]
    ref.assert_close(laplacian(pyramid.graphs[2]), schur(laplacian(pyramid.graphs[0]), keep), 1e-6)


@pytest.mark.slow
def test_random_reductions_are_sparse_connected_and_right_on_average():
    graph = graphs.sensor(60)
    pyramids = [signal.kron_pyramid(graph, max_edges=0, key=key) for key in range(100)]
    for pyramid in pyramids[:10]:
        assert pyramid.graphs[1].num_edges < graph.num_edges
        assert not jgsp.connected_components(pyramid.graphs[1]).any()
    mean = np.mean([laplacian(pyramid.graphs[1]) for pyramid in pyramids], axis=0)
    ref.assert_close(mean, schur(laplacian(graph), np.asarray(pyramids[0].kept[0])), 0.04)


@pytest.mark.parametrize("rule", ["resistance", "sum", "unweighted"])
def test_tree_pyramid_joins_nodes_to_grandparents(rule, rng):
    tree = graphs.barabasi_albert(60).with_weights(rng.uniform(1, 2, 59))
    pyramid, W = signal.tree_pyramid(tree, 2, root=5, weights=rule), ref.weight_matrix(tree)
    paths = nx.shortest_path(tree.to_networkx(), 5)
    nodes = np.asarray(pyramid.kept[0])[np.asarray(pyramid.kept[1])].tolist()
    assert nodes == sorted(node for node, path in paths.items() if len(path) % 4 == 1)
    expected = np.zeros_like(W)
    for path in (paths[node][-5:] for node in nodes if node != 5):
        steps = W[path[:-1], path[1:]]
        joined = {"resistance": 1 / (1 / steps).sum(), "sum": steps.sum(), "unweighted": 1}
        expected[path[0], path[-1]] = expected[path[-1], path[0]] = joined[rule]
    assert len(nodes) > 3
    ref.assert_close(ref.weight_matrix(pyramid.graphs[2]), expected[np.ix_(nodes, nodes)], 1e-6)


def test_pyramid_transform_matches_its_formula_and_inverts(rng):
    pyramid, x = signal.kron_pyramid(ODD, 2), np.float32(290 + rng.normal(size=10))
    coarse, details = signal.pyramid_analysis(pyramid, x)
    expected = x
    for graph, keep, detail in zip(pyramid.graphs, pyramid.kept, details, strict=False):
        L, keep = laplacian(graph), np.asarray(keep)
        smooth, system = np.linalg.solve(np.eye(len(L)) + 2 * L, expected)[keep], L.copy()
        system[keep] = np.eye(len(L))[keep]
        guess = np.linalg.solve(system, np.eye(len(L))[:, keep] @ smooth)
        ref.assert_close(detail, expected - guess, 1e-6, x)
        expected = smooth
    ref.assert_close(coarse, expected, 1e-5)
    np.testing.assert_allclose(signal.pyramid_synthesis(pyramid, coarse, details), x, 2e-7)


ARCS, SIGNED = graphs.ring(4, directed=True), graphs.path(3).with_weights([1, -1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: signal.effective_resistance(ARCS, [(0, 1)]), "directed edges"),
        (lambda: signal.effective_resistance(SIGNED, [(0, 1)]), "negative weights"),
        (lambda: signal.effective_resistance(ODD, [(0, 10)]), "10 is out of range"),
        (lambda: signal.effective_resistance(ODD, [(0, -1)]), "-1 is out of range"),
        (lambda: signal.effective_resistance(ODD, PAIRS.T), "transposed"),
        (lambda: signal.resistance_matrix(jgsp.laplacian(ODD)), "takes a jgsp.Graph"),
        (lambda: signal.kron_reduce(ODD, [1, 1]), "more than once"),
        (lambda: signal.kron_reduce(SIGNED, [0]), "negative weights"),
        (lambda: signal.sparsify(ODD), "either epsilon"),
        (lambda: signal.sparsify(ODD, 1), "strictly between"),
        (lambda: signal.sparsify(ODD, num_edges=7), "at least 8"),
        (lambda: jax.jit(signal.coarsen)(ODD), "on the host|outside jit"),
        (lambda: signal.coarsen(SIGNED), "negative weights"),
        (lambda: signal.contract(jgsp.union([ODD, ODD]), np.zeros(20, int)), "mix the members"),
        (lambda: signal.tree_pyramid(ODD), "2 of its edges close cycles"),
        (lambda: signal.pyramid_analysis(ODD, np.ones(10)), "Expected a Pyramid"),
        (lambda: signal.pyramid_analysis(signal.kron_pyramid(ODD), [np.nan] * 10), "NaN"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
