import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from jax import lax
from scipy import sparse

import jgsp
from jgsp import nn

# Node 0 hears from many and node 1 speaks to many, so the wrong degree would break the bound.
HUBS = [(u, 0) for u in range(8)] + [(1, v) for v in range(2, 8)] + [(0, 1)]


def network(**options):
    return nn.FixedPointNetwork(2, 3, state_features=3, **options, rngs=nnx.Rngs(0))


@pytest.mark.parametrize("directed", [True, False])
def test_the_transition_contracts_whatever_the_weights(directed, rng):
    graph = jgsp.Graph.from_edges(HUBS, directed=directed)
    graph = graph.with_weights(100 * rng.normal(size=graph.num_edges))
    layer = jax.tree.map(lambda p: 100 * np.asarray(p), network(linear=True))

    @jax.jit
    def jacobian(layer, x):
        return jax.jacfwd(layer.transition(graph, x))(jnp.zeros((8, 3))).reshape(24, 24)

    assert 0.85 < np.linalg.norm(jacobian(layer, rng.normal(size=(8, 2))), np.inf) <= 0.9


def test_linear_states_solve_the_documented_system(rng):
    graph = jgsp.Graph.from_edges(HUBS, rng.uniform(0.5, 2, 15), directed=True)
    layer = network(linear=True, edge_features=4)
    x, labels = rng.normal(size=(8, 2)), rng.normal(size=(15, 4))
    kernel = {name: np.asarray(m.kernel[...]) for name, m in nnx.iter_children(layer)}
    system, right = np.eye(24).reshape(8, 3, 8, 3), x @ kernel["node_term"]
    degrees = graph.to_scipy().sum(0)
    for (u, v), w, label in zip(HUBS, np.asarray(graph.weights), labels, strict=True):
        ends = x[u] @ kernel["from_source"] + x[v] @ kernel["from_target"]
        terms = (np.tanh(ends + label @ kernel["from_edge"]) @ kernel["arc_terms"]).reshape(3, 4)
        matrix = terms[:, :3] / (1 + np.abs(terms[:, :3]).sum(1, keepdims=True))
        system[v, :, u] -= 0.9 * w / degrees[v] * matrix
        right[v] += w * terms[:, 3]
    expected = np.linalg.solve(system.reshape(24, 24), right.ravel()).reshape(8, 3)
    kinds = x, nn.SparseFeatures.of(sparse.csr_array(x))
    for states in jax.jit(lambda xs: [layer.states(graph, (x, labels)) for x in xs])(kinds):
        np.testing.assert_allclose(states, expected, atol=1e-4 * np.abs(expected).max())


def test_two_implicit_derivatives_are_those_of_long_unrolling(rng, x64):
    graph, layer = jgsp.Graph.from_edges(HUBS), network(edge_features=1)
    size = graph.num_edges
    inputs = layer, rng.uniform(0.1, 0.5, size), rng.normal(size=(8, 2)), rng.normal(size=(size, 1))
    direction = jax.tree.map(lambda leaf: rng.normal(size=leaf.shape), inputs)

    def implicit(layer, weights, *features):
        return layer.states(graph.with_weights(weights), *features)

    def unrolled(layer, weights, *features):
        step = layer.transition(graph.with_weights(weights), *features)
        return lax.fori_loop(0, 300, lambda _, states: step(states), jnp.zeros((8, 3)))

    def derivatives(states):
        both = jax.value_and_grad(lambda inputs: jnp.sin(states(*inputs)).sum())
        return jax.tree.leaves(jax.jit(lambda *point: jax.jvp(both, *point))([inputs], [direction]))

    for ours, expected in zip(derivatives(implicit), derivatives(unrolled), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-7)


def test_the_memory_of_gradients_does_not_grow_with_the_iterations():
    gradient = jax.jit(jax.grad(lambda layer, graph, x: layer(graph, x).sum()))
    inputs = network(max_iterations=100_000), jgsp.graphs.ring(100), np.ones((100, 2))
    used = gradient.lower(*inputs).compile().memory_analysis().temp_size_in_bytes
    assert used < 1000 * 100 * 3 * 4  # A thousand sets of states.


@pytest.mark.slow
def test_an_unmet_tolerance_raises_or_spoils_its_member(rng):
    graph = jgsp.union([jgsp.graphs.ring(4), jgsp.Graph.from_edges([], num_nodes=2)])
    layer, x = network(max_iterations=3), rng.normal(size=(6, 2))
    with pytest.raises(ValueError, match="did not settle to tol=1e-05 in 3 iterations"):
        layer(graph, x)
    y, gradient = jax.device_get(
        jax.jit(lambda x: (layer(graph, x), jax.grad(lambda x: layer(graph, x).sum())(x)))(x)
    )
    for result in y, gradient:
        assert np.isnan(result[:4]).all()
        assert np.isfinite(result[4:]).all()


def test_options_and_edge_features_are_checked():
    def call(layer, *edge_features):
        jax.eval_shape(lambda: layer(jgsp.graphs.path(3), np.ones((3, 2)), *edge_features))

    with pytest.raises(ValueError, match="below 1, not 1"):
        network(contraction=1)
    with pytest.raises(ValueError, match="edge_features=0, but got shape"):
        call(network(), np.ones((2, 1)))
    with pytest.raises(ValueError, match="edge_features=1, but got none"):
        call(network(edge_features=1))
    with pytest.raises(ValueError, match=r"got shape \(2, 4\).*edge_features=4"):
        call(network(edge_features=1), np.ones((2, 4)))
    with pytest.raises(ValueError, match="one row for each edge"):
        call(network(edge_features=1), np.ones((3, 1)))
