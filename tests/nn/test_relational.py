import jax
import numpy as np
import pytest
from flax import nnx
from scipy import linalg, sparse

import jgsp
from jgsp import nn

FORMS = [{}, {"num_bases": 2}, {"num_blocks": 2}]


def random_graph(rng, nodes, edges, relations, *, directed=True):
    pairs, types = rng.integers(nodes, size=(edges, 2)), rng.integers(relations, size=edges)
    return jgsp.Graph.from_edges(pairs, num_nodes=nodes, types=types, directed=directed)


def matrices(layer):
    kernel = np.asarray(layer.kernel[...])
    if layer.coefficients is not None:
        return np.tensordot(layer.coefficients[...], kernel, 1)
    return kernel if kernel.ndim == 3 else [linalg.block_diag(*k) for k in kernel]


def by_definition(layer, graph, x):
    adjacency = np.zeros((layer.num_relations, len(x), len(x)))
    adjacency[np.asarray(graph.types), *np.asarray(graph.edges).T] = graph.weights
    if not graph.directed:
        adjacency = np.where(adjacency == 0, adjacency.mT, adjacency)
    if layer.inverses:
        adjacency = np.r_[adjacency, adjacency.mT]
    means = adjacency / np.maximum(np.abs(adjacency).sum(1, keepdims=True), 1e-300)
    return np.einsum("ruv,ui,rio->vo", means, x, matrices(layer)) + x @ np.asarray(layer.root[...])


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_outputs_and_gradients_are_those_of_pyg(form, rng, x64):
    torch, pyg = pytest.importorskip("torch"), pytest.importorskip("benchmarks.pyg").nn
    graph, x = random_graph(rng, 12, 25, 6), rng.normal(size=(12, 4))
    layer, peer = nn.RGCNConv(4, 6, 6, **form, rngs=nnx.Rngs(0)), pyg.RGCNConv(4, 6, 6, **form)
    layer.bias[...] = rng.normal(size=6)
    names = {"weight": "kernel", "comp": "coefficients", "root": "root", "bias": "bias"}
    for name, parameter in peer.named_parameters():
        parameter.data = torch.tensor(np.asarray(getattr(layer, names[name])[...]))
    their_x = torch.tensor(x, requires_grad=True)
    expected = peer(their_x, *(torch.tensor(a.tolist()) for a in (graph.edges.T, graph.types)))
    expected.sin().sum().backward()

    def loss(layer, x):
        y = layer(graph, x)
        return jax.numpy.sin(y).sum(), y

    (by_parameter, by_x), y = jax.jit(jax.grad(loss, (0, 1), has_aux=True))(layer, x)
    np.testing.assert_allclose(y, expected.detach(), atol=1e-12)
    np.testing.assert_allclose(by_x, their_x.grad, atol=1e-12)
    for name, parameter in peer.named_parameters():
        ours = getattr(by_parameter, names[name])[...]
        np.testing.assert_allclose(ours, parameter.grad, atol=1e-12)


@pytest.mark.parametrize(
    ("form", "edges", "relations", "directed"),
    [({}, 14, 40, True), (FORMS[1], 30, 3, True), (FORMS[2], 12, 5, False), ({}, 40, 2, False)],
    ids=["many types", "bases", "blocks", "few types"],
)
def test_all_kinds_of_features_get_weighted_means(form, edges, relations, directed, rng):
    graph = random_graph(rng, 20, edges, relations, directed=directed)
    if relations == 40:  # Two arcs share a mean, which must be found by sorting.
        pairs, types = [*graph.edges.tolist(), (1, 0), (2, 0)], [*graph.types.tolist(), 7, 7]
        graph = jgsp.Graph.from_edges(pairs, types=types, num_nodes=20, directed=True)
    graph = graph.with_weights(rng.normal(size=graph.num_edges))
    layer = nn.RGCNConv(20, 4, relations, **form, inverses=True, rngs=nnx.Rngs(0))
    x = rng.normal(size=(20, 20)) * (rng.random((20, 20)) < 0.2)
    kinds = x, nn.SparseFeatures.of(sparse.csr_array(x)), None
    results = jax.jit(lambda layer, graph, xs: [layer(graph, x) for x in xs])(layer, graph, kinds)
    for y, values in zip(results, [x, x, np.eye(20)], strict=True):
        np.testing.assert_allclose(y, by_definition(layer, graph, values), atol=1e-5)


def test_one_hot_nodes_are_numbered_within_each_member(rng):
    graphs = [random_graph(rng, size, 12, 2) for size in (5, 5, 6)]
    layer = nn.RGCNConv(5, 2, 2, rngs=nnx.Rngs(0))
    run = jax.jit(lambda union, stack: (layer(union), jax.vmap(layer)(stack)))
    joined, stacked = jax.device_get(run(jgsp.union(graphs), jgsp.stack(graphs)))
    expected = by_definition(layer, graphs[1], np.eye(5))
    np.testing.assert_allclose(joined[5:10], expected, atol=1e-6)
    np.testing.assert_allclose(stacked[1, :5], expected, atol=1e-6)
    assert np.isnan(joined[10:]).all()
    assert np.isnan(stacked[2, :6]).all()
    with pytest.raises(ValueError, match="needs a graph of 5 nodes"):
        jax.eval_shape(lambda: layer(graphs[2]))


@pytest.mark.parametrize("one_hot", [False, True])
def test_memory_is_about_edges_times_features(one_hot, rng):
    nodes, edges, relations, width = 2000, 4000, 100, 32
    graph = random_graph(rng, nodes, edges, relations)
    x = None if one_hot else np.zeros((nodes, width), np.float32)
    layer = nn.RGCNConv(
        nodes if one_hot else width, width, relations, num_bases=4, rngs=nnx.Rngs(0)
    )
    gradient = jax.jit(jax.grad(lambda layer, graph, x: (layer(graph, x) ** 2).sum()))
    used = gradient.lower(layer, graph, x).compile().memory_analysis().temp_size_in_bytes
    assert used < 4 * 15 * edges * width  # A matrix an edge would make it 32, and a table 50.


def test_decompositions_are_checked():
    with pytest.raises(ValueError, match="not both"):
        nn.RGCNConv(4, 4, 2, num_bases=2, num_blocks=2, rngs=nnx.Rngs(0))
    with pytest.raises(ValueError, match="3 does not divide both 6 and 4"):
        nn.RGCNConv(6, 4, 2, num_blocks=3, rngs=nnx.Rngs(0))
