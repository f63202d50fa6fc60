import jax
import networkx as nx
import numpy as np
import pytest
from sklearn.cluster import spectral_clustering

import jgsp
from tests import reference as ref


def normalised_cut(graph, labels):
    W, members = ref.weight_matrix(graph), np.eye(max(labels) + 1)[np.asarray(labels)]
    return (np.diag(members.T @ ref.laplacian(W) @ members) / (W.sum(1) @ members)).sum()


def cliques(*sizes):
    return jgsp.Graph.from_networkx(nx.disjoint_union_all(map(nx.complete_graph, sizes)))


def test_planted_blocks_of_unequal_size_are_found():
    sizes = [40, 160, 100, 60]
    graph = jgsp.graphs.stochastic_block_model(sizes, 0.4, 0.01)
    assert jgsp.spectral_clustering(graph, 4).tolist() == np.repeat(np.arange(4), sizes).tolist()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow_variants
def test_the_cut_is_no_worse_than_scikit_learns(seed):
    graph = jgsp.graphs.sensor(400, 8, seed=seed)
    theirs = spectral_clustering(ref.weight_matrix(graph), n_clusters=6, random_state=0)
    ours = jgsp.spectral_clustering(graph.padded(512, 4096, 512, 16), 6)[:400]
    assert len(set(ours.tolist())) == 6
    assert normalised_cut(graph, ours) <= 1.001 * normalised_cut(graph, theirs)


@pytest.mark.slow
def test_components_come_first_and_the_largest_stay_apart():
    graph = cliques(1, 4, 5)
    assert jgsp.spectral_clustering(graph, 3).tolist() == [0] + [1] * 4 + [2] * 5
    for labels in jgsp.spectral_clustering(graph, 2), jgsp.spectral_bisection(graph):
        assert len(set(labels[1:5].tolist())) == len(set(labels[5:].tolist())) == 1
        assert labels[1] != labels[5]


def test_edges_of_weight_zero_join_nothing():
    graph = jgsp.graphs.path(12).with_weights(1 - np.isin(np.arange(11), [0, 1, 6]))
    labels = jgsp.spectral_clustering(graph, 2).tolist()
    assert labels[2:] == [labels[2]] * 5 + [1 - labels[2]] * 5


@pytest.mark.slow
def test_groups_that_are_all_but_apart_are_not_split():
    graph = jgsp.graphs.path(400).with_weights(np.where(np.arange(399) % 20 == 19, 1e-8, 1))
    labels = jax.jit(lambda graph: jgsp.spectral_clustering(graph, 2))(graph)
    assert set(labels.tolist()) == {0, 1}
    assert normalised_cut(graph, labels) < 1e-8


def test_a_stack_is_clustered_graph_by_graph():
    batch = jgsp.stack([cliques(3, 2, 2), jgsp.graphs.path(9), jgsp.graphs.path(2)])
    labels = jax.jit(jax.vmap(lambda graph: jgsp.spectral_clustering(graph, 3)))(batch)
    expected = [0, 0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1, 2, 2, 2], [0, 1]
    assert labels.tolist() == [row + [-1] * (16 - len(row)) for row in expected]


def test_bisection_takes_the_best_cut_or_the_median():
    graph = jgsp.Graph.from_networkx(nx.lollipop_graph(8, 4))
    best = min(range(1, 12), key=lambda i: normalised_cut(graph, 1 * (np.arange(12) >= i)))
    assert jgsp.spectral_bisection(graph).tolist() == [0] * best + [1] * (12 - best)
    assert jgsp.spectral_bisection(graph, balanced=True).sum() == 6


def test_bad_requests_are_refused():
    with pytest.raises(ValueError, match="at most the number of nodes, 3"):
        jgsp.spectral_clustering(jgsp.graphs.path(3), 4)
    with pytest.raises(ValueError, match="undirected"):
        jgsp.spectral_clustering(jgsp.graphs.path(3, directed=True), 2)
    with pytest.raises(ValueError, match="members of this union"):
        jgsp.spectral_bisection(jgsp.union([jgsp.graphs.path(3)] * 2))
