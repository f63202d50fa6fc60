import jax
import networkx as nx
import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.sparse import csgraph

import jgsp
from jgsp.graphs import path, ring, star
from tests import reference as ref


def weighted(graph, rng):
    return graph.with_weights(rng.uniform(0.5, 2, graph.num_edges))


def members(rng):
    split = jgsp.Graph.from_edges([(0, 1), (2, 3), (3, 4)], [1, 2, 3])
    return [weighted(ring(12), rng), path(2), split, weighted(star(7), rng)]


@pytest.mark.slow
def test_the_fiedler_pair_and_its_gradient_on_a_large_graph(rng):
    graph = weighted(jgsp.graphs.grid(15, 20), rng)
    values, vectors = np.linalg.eigh(ref.laplacian(ref.weight_matrix(graph)))
    connectivity = jax.value_and_grad(
        lambda w: jgsp.fiedler(jgsp.laplacian(graph.with_weights(w))), has_aux=True
    )
    (value, vector), gradient = jax.jit(connectivity)(graph.weights)
    ref.assert_close(value, values[1], 1e-5)
    ref.assert_close(abs(vector), abs(vectors[:, 1]), 1e-4)
    ref.assert_close(gradient, np.diff(vectors[:, 1][graph.edges])[:, 0] ** 2, 1e-3)


@pytest.mark.parametrize("bridge", [[], [(1, 2)]])
def test_the_fiedler_vector_of_a_disconnected_graph_separates_it(bridge):
    graph = jgsp.Graph.from_edges([(0, 1), (2, 3), (3, 4), *bridge], [1, 1, 1] + [0] * len(bridge))
    (value, vector), gradient = jax.value_and_grad(
        lambda w: jgsp.fiedler(jgsp.laplacian(graph.with_weights(w))), has_aux=True
    )(graph.weights)
    assert value == 0
    ref.assert_close(vector, np.array([3, 3, -2, -2, -2]) / 30**0.5, 1e-6)
    np.testing.assert_allclose(gradient, [0, 0, 0] + [25 / 30] * len(bridge), atol=1e-6)


def test_scipys_laplacian_is_known_for_one():
    graph = jgsp.Graph.from_edges([(0, 1), (2, 3), (3, 4)], [0.1, 0.2, 0.7])
    value, vector = jgsp.fiedler(csgraph.laplacian(graph.to_scipy()))
    assert value == 0
    ref.assert_close(vector, np.array([3, 3, -2, -2, -2]) / 30**0.5, 1e-6)


def test_an_eigenmap_solves_the_generalised_problem(rng):
    graph = weighted(jgsp.graphs.grid(4, 6), rng)
    W = ref.weight_matrix(graph)
    expected = eigh(ref.laplacian(W), np.diag(W.sum(1)))[1][:, 1:4]
    expected *= np.sign(expected[np.abs(expected).argmax(0), np.arange(3)])
    ref.assert_close(jgsp.eigenmap(graph, 3), expected, 1e-5)


@pytest.mark.parametrize(
    "encode",
    [
        lambda graph: jgsp.laplacian_encoding(jgsp.laplacian(graph), 3).vectors,
        lambda graph: jgsp.fiedler(jgsp.laplacian(graph, "random_walk"))[1],
        lambda graph: jgsp.random_walk_encoding(graph, 4),
    ],
    ids=["laplacian", "fiedler", "walk"],
)
@pytest.mark.slow
def test_batches_give_each_graph_its_own_encoding(rng, encode):
    graphs = members(rng)
    alone = [encode(graph) for graph in graphs]
    ref.assert_close(encode(jgsp.union(graphs)), np.concatenate(alone), 1e-5)
    ref.assert_close(jax.jit(jax.vmap(encode))(jgsp.stack(graphs)), jgsp.stack(alone), 1e-5)


def test_a_union_has_a_connectivity_and_a_gradient_for_each_member(rng):
    graphs = [weighted(ring(12), rng), path(2), weighted(star(7), rng)]
    union, pairs = (
        jgsp.union(graphs),
        [np.linalg.eigh(ref.laplacian(ref.weight_matrix(g))) for g in graphs],
    )
    values, pull = jax.vjp(
        lambda w: jgsp.fiedler(jgsp.laplacian(union.with_weights(w)))[0], union.weights
    )
    ref.assert_close(values, [lam[1] for lam, _ in pairs], 1e-5)
    vector = np.concatenate([U[:, 1] for _, U in pairs])
    ref.assert_close(pull(np.ones(3, np.float32))[0], np.diff(vector[union.edges])[:, 0] ** 2, 1e-4)


@pytest.mark.parametrize("directed", [False, True])
def test_return_probabilities_are_the_diagonals_of_powers(rng, directed):
    graph = ref.random_graph(rng, 150, directed, 200)
    P = ref.adjacency(ref.weight_matrix(graph), "random_walk")
    expected = np.array([np.diag(np.linalg.matrix_power(P, k)) for k in range(1, 6)]).T
    ref.assert_close(jgsp.random_walk_encoding(graph, 5), expected, 1e-6)


@pytest.mark.slow
def test_a_layout_unfolds_each_component_apart():
    graph = jgsp.Graph.from_networkx(nx.disjoint_union_all(map(nx.cycle_graph, [300, 9, 20, 1])))
    points, labels = jgsp.spectral_layout(graph), np.repeat(np.arange(4), [300, 9, 20, 1])
    assert 0 <= points.min() < points.max() <= 1
    centres = np.array([points[labels == i].mean(0) for i in range(4)])
    radii = np.linalg.norm(points - centres[labels], axis=1)
    for i in range(3):
        assert radii[labels == i].std() < 0.01 * radii[labels == i].mean()
        assert (
            np.linalg.norm(points[labels != i] - centres[i], axis=1).min() > radii[labels == i][0]
        )


def test_what_has_no_fiedler_vector_is_refused():
    with pytest.raises(ValueError, match="at least two nodes"):
        jgsp.fiedler(jgsp.laplacian(path(1)))
    with pytest.raises(ValueError, match="not an adjacency"):
        jgsp.fiedler(jgsp.adjacency(path(3)))
