import jax
import numpy as np
import pytest

import jgsp
from jgsp.filters import Heat, LowPass, Polynomial
from jgsp.graphs import path, ring
from tests import reference as ref

TRANSFORMS = {
    "heat": (False, lambda g, x: jgsp.apply(Heat(0.7), jgsp.laplacian(g), x)),
    "ideal": (False, lambda g, x: jgsp.apply(LowPass(0.9), jgsp.laplacian(g, "symmetric"), x)),
    "gcn": (False, lambda g, x: jgsp.adjacency(g, "symmetric", self_loops=True) @ x),
    "scaled": (False, lambda g, x: x * jgsp.lambda_max(jgsp.laplacian(g))),
    "incidence": (False, lambda g, x: jgsp.divergence(g, jgsp.gradient(g, x) ** 3)),
    "directed": (
        True,
        lambda g, x: jgsp.apply(Polynomial([1, 2, 3], "monomial"), jgsp.adjacency(g).T, x),
    ),
}


@pytest.mark.slow_variants
@pytest.mark.parametrize("name", TRANSFORMS)
def test_padding_changes_no_value_or_gradient(name, x64, rng):
    directed, transform = TRANSFORMS[name]
    graphs = [ref.random_graph(rng, n, directed, edges) for n, edges in [(9, 8), (40, 70)]]
    signals = [rng.normal(size=(graph.num_nodes, 2)) for graph in graphs]

    def outputs(graph, x):
        y, pull_back = jax.vjp(lambda w: transform(graph.with_weights(w), x), graph.weights)
        return y, pull_back(x)[0]

    batched = jax.jit(jax.vmap(outputs))(jgsp.stack(graphs), jgsp.stack(signals))
    alone = zip(*map(jax.jit(outputs), graphs, signals, strict=True), strict=True)
    for together, apart in zip(batched, alone, strict=True):
        ref.assert_close(together, jgsp.stack(apart), 1e-7)


def test_batches_of_similar_sizes_share_their_shapes():
    shapes = [
        jax.tree.map(np.shape, jax.tree.leaves(jgsp.stack([ring(n), path(5)])))
        for n in (33, 47, 60)
    ]
    assert shapes[0] == shapes[1] == shapes[2]


def test_members_of_a_stack_convert_back():
    batch = jgsp.stack([path(3), ring(20)])
    assert jgsp.connected_components(batch)[0, :4].tolist() == [0, 0, 0, -1]
    assert batch.edge_mask.sum(1).tolist() == [2, 20]
    assert list(jax.tree.map(lambda leaf: leaf[0], batch).to_networkx().edges) == [(0, 1), (1, 2)]


def test_reductions_on_a_union_are_per_member(rng):
    graphs = [ref.random_graph(rng), path(1), ring(5).with_weights(np.full(5, 1e-20))]
    dense = [ref.laplacian(ref.weight_matrix(graph)) for graph in graphs]
    signals = [rng.normal(size=len(matrix)) for matrix in dense]
    L = jgsp.laplacian(jgsp.union(graphs))
    energies = [x @ matrix @ x for x, matrix in zip(signals, dense, strict=True)]
    np.testing.assert_allclose(jgsp.smoothness(L, np.concatenate(signals)), energies, rtol=1e-5)
    np.testing.assert_allclose(
        jgsp.lambda_max(L), [np.linalg.eigvalsh(m)[-1] for m in dense], rtol=1e-5
    )


def test_lambda_max_of_a_directed_union():
    joined = jgsp.union([ring(3, directed=True), ring(4, directed=True).with_weights([2] * 4)])
    np.testing.assert_allclose(jgsp.lambda_max(jgsp.adjacency(joined)), [1, 2], rtol=1e-5)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: jgsp.stack([]), "nothing to stack"),
        (lambda: jgsp.union([]), "nothing to join"),
        (lambda: jgsp.stack([ring(3), ring(3, directed=True)]), "directed"),
        (lambda: jgsp.union([ring(3), ring(3, directed=True)]), "directed"),
        (lambda: jgsp.stack([ring(3), np.ones(3)]), "separate calls"),
        (lambda: jgsp.stack([np.ones((3, 2)), np.ones((3, 1))]), "differ only"),
        (lambda: jgsp.laplacian(jgsp.stack([ring(3)])), "jax.vmap"),
        (lambda: jax.vmap(jgsp.laplacian)(jgsp.stack([ring(3)])) @ np.ones(16), "jax.vmap"),
    ],
)
def test_misuse(action, message):
    with pytest.raises((ValueError, TypeError), match=message):
        action()


@pytest.mark.parametrize("directed", [False, True])
def test_edge_lists_stack_like_their_graphs(rng, directed):
    lists = [rng.integers(n, size=(2 * n, 2)) for n in (3, 30, 1, 9)] + [[]]
    weights, sizes = [rng.uniform(1, 2, len(pairs)) for pairs in lists], [5, 30, 1, 9, 2]
    batch = jgsp.stack_edges(lists, weights, num_nodes=sizes, directed=directed, duplicates="sum")
    assert batch.node_mask.sum(1).tolist() == sizes
    transposes = jax.vmap(lambda graph: jgsp.adjacency(graph).T @ np.eye(32))(batch)
    for pairs, values, found in zip(lists, weights, transposes, strict=True):
        W = np.zeros((32, 32))
        np.add.at(W, tuple(np.reshape(pairs, (-1, 2)).astype(int).T), values)
        np.testing.assert_allclose(found.T, W if directed else W + W.T - np.diag(np.diag(W)), 1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"num_nodes": [2, 2]}, "In graph 1: Node id 2 is out of range for 2 nodes"),
        ({"weights": [[1], [1, 2]]}, r"In graph 1: The pair \(1, 2\) is listed more than once"),
        ({"weights": [[1, 1], [1]]}, r"In graph 0: weights must have shape \(1,\)"),
        ({"num_nodes": 3}, "one entry for each of the 2 graphs"),
    ],
)
def test_a_faulty_edge_list_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        jgsp.stack_edges([[(0, 1)], [(1, 2), (2, 1)]], **arguments)


def test_a_stack_may_hold_a_graph_without_nodes():
    batch = jgsp.stack_edges([[], [(0, 1)]])
    y = jax.vmap(lambda graph: jgsp.laplacian(graph) @ np.arange(16))(batch)
    assert y.tolist() == [[0] * 16, [-1, 1] + [0] * 14]
