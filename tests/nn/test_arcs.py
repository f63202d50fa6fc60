"""What holds for every layer that sends messages along arcs."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

import jgsp
from jgsp import nn

LAYERS = {
    "fixed point": lambda rngs: nn.FixedPointNetwork(3, 4, state_features=2, tol=0.01, rngs=rngs),
    "gated": lambda rngs: nn.GGNN(3, 4, 2, num_relations=3, rngs=rngs),
    "relational": lambda rngs: nn.RGCNConv(3, 4, 3, inverses=True, rngs=rngs),
}


@pytest.fixture(params=LAYERS)
def layer(request):
    return LAYERS[request.param](nnx.Rngs(0))


def typed_graph(rng, size, order=None):
    """Give a graph with a self-loop, a pair joined by two types, and an isolated node."""
    edges = np.r_[[(1, 1), (0, 1)], np.c_[np.arange(size - 2), np.arange(1, size - 1)]]
    types = np.r_[0, 2, rng.integers(2, size=size - 2)]
    edges = edges if order is None else np.argsort(order)[edges]
    return jgsp.Graph.from_edges(edges, rng.uniform(0.5, 2, size), types=types, num_nodes=size)


@pytest.mark.slow_variants
def test_batches_and_node_order_change_no_value_or_gradient(layer, rng, x64):
    # The fixed point's loose tolerance would show if members shared a stopping rule.
    order = rng.permutation(7)
    small, other = typed_graph(np.random.default_rng(1), 7), typed_graph(rng, 12)
    shuffled = typed_graph(np.random.default_rng(1), 7, order)
    x, far = rng.normal(size=(7, 3)), 30 * rng.normal(size=(12, 3))

    def run(graph, x):
        y, pull = jax.vjp(lambda w, x: layer(graph.with_weights(w), x), graph.weights, x)
        return y, *pull(y + 1)

    alone = jax.jit(run)(small, x)
    assert alone[0].dtype == np.float64
    assert np.abs(alone[1]).max() > 1e-3

    joined = jax.jit(run)(jgsp.union([other, shuffled]), np.r_[far, x[order]])
    nodes, edges = 12 + np.argsort(order), 12 + np.arange(7)

    graphs = jgsp.stack([small, other])
    graphs = replace(graphs, weights=np.where(graphs.edge_mask, graphs.weights, 5.0))
    signals = np.where(np.asarray(graphs.node_mask)[..., None], jgsp.stack([x, far]), np.nan)
    stacked = jax.jit(jax.vmap(run))(graphs, signals)

    results = zip(*jax.device_get([alone, joined, stacked]), [nodes, edges, nodes], strict=True)
    for expected, in_union, in_stack, rows in results:
        np.testing.assert_allclose(in_union[rows], expected, atol=1e-12)
        np.testing.assert_allclose(in_stack[0, :7], expected, atol=1e-12)
        np.testing.assert_allclose(in_stack[1, :12], in_union[:12], atol=1e-12)
        np.testing.assert_array_equal(in_stack[0, 7:], 0)


@pytest.mark.parametrize("dtype", [jnp.bfloat16, jnp.float32])
def test_outputs_keep_the_type_of_the_features(layer, rng, dtype, x64):
    x = jax.ShapeDtypeStruct((7, 3), dtype)
    assert jax.eval_shape(layer.__call__, typed_graph(rng, 7), x).dtype == dtype


def test_a_graph_without_edges_sends_no_messages(layer, rng):
    x = rng.normal(size=(7, 3))
    empty = jgsp.Graph.from_edges([], num_nodes=7, types=np.zeros(0, int))
    silent = typed_graph(rng, 7).with_weights(np.zeros(7))
    first, second = jax.jit(lambda *graphs: [layer(graph, x) for graph in graphs])(empty, silent)
    assert np.isfinite(first).all()
    np.testing.assert_allclose(first, second, atol=1e-6)


def test_bad_input_is_explained(layer, rng):
    graph = typed_graph(rng, 7)
    with pytest.raises(ValueError, match="built for 3 features a node, but got 2"):
        layer(graph, np.ones((7, 2)))
    with pytest.raises(ValueError, match="one row for each node"):
        layer(graph, np.ones((8, 3)))
    with pytest.raises(ValueError, match=r"jax\.vmap"):
        layer(jgsp.stack([graph, graph]), np.ones((16, 3)))
    with pytest.raises(TypeError, match=r"takes a jgsp\.Graph"):
        layer(np.eye(7), np.ones((7, 3)))


@pytest.mark.parametrize("layer", ["gated", "relational"], indirect=True)
def test_an_unknown_relation_raises_or_spoils_its_member(layer):
    good, bad = (jgsp.Graph.from_edges([(0, 1), (1, 2)], types=[0, r]) for r in (2, 3))
    with pytest.raises(ValueError, match=r"Edge 1 has the unknown relation 3.*num_relations=4"):
        layer(bad, np.ones((3, 3)))
    with pytest.raises(ValueError, match="no edge types"):
        layer(jgsp.graphs.path(3), np.ones((3, 3)))
    y = np.asarray(jax.jit(layer.__call__)(jgsp.union([good, bad]), np.ones((6, 3))))
    assert np.isfinite(y[:3]).all()
    assert np.isnan(y[3:]).all()
