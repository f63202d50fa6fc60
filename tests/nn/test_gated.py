import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from scipy import sparse
from scipy.special import expit

import jgsp
from jgsp import nn


def test_outputs_and_gradients_are_those_of_pyg(rng, x64):
    torch, pyg = pytest.importorskip("torch"), pytest.importorskip("benchmarks.pyg").nn
    graph = jgsp.Graph.from_edges(rng.integers(9, size=(25, 2)), num_nodes=9, directed=True)
    x, weights = rng.normal(size=(9, 3)), rng.normal(size=graph.num_edges)
    layer = nn.GGNN(3, 5, 4, rngs=nnx.Rngs(0))
    layer.bias[...] = rng.normal(size=(2, 3, 5))
    inputs = layer.kernel[...], layer.gates[...], layer.bias[...], x, weights
    leaves = [torch.tensor(np.asarray(array), requires_grad=True) for array in inputs]
    kernel, gates, bias, their_x, their_weights = leaves
    parameters = {"weight": kernel.expand(4, 5, 5)}
    for side, name in enumerate(["ih", "hh"]):
        parameters[f"rnn.weight_{name}"] = gates[side].mT.reshape(15, 5)
        parameters[f"rnn.bias_{name}"] = bias[side].ravel()
    arguments = their_x, torch.tensor(graph.edges.tolist()).T, their_weights
    expected = torch.func.functional_call(pyg.GatedGraphConv(5, 4), parameters, arguments)
    expected.sin().sum().backward()

    def loss(layer, x, weights):
        y = layer(graph.with_weights(weights), x)
        return jnp.sin(y).sum(), y

    (by, *by_inputs), y = jax.jit(jax.grad(loss, (0, 1, 2), has_aux=True))(layer, x, weights)
    np.testing.assert_allclose(y, expected.detach(), atol=1e-12)
    gradients = by.kernel[...], by.gates[...], by.bias[...], *by_inputs
    for ours, leaf in zip(gradients, leaves, strict=True):
        np.testing.assert_allclose(ours, leaf.grad, atol=1e-12)


def test_each_type_and_its_inverse_have_their_own_matrix(rng):
    edges, types = [(0, 1), (0, 1), (2, 1), (3, 3), (4, 0)], [0, 2, 0, 1, 2]
    graph = jgsp.Graph.from_edges(edges, types=types, directed=True)
    layer = nn.GGNN(4, 4, 2, num_relations=3, inverses=True, rngs=nnx.Rngs(0))
    kernel, gates = np.asarray(layer.kernel[...]), np.asarray(layer.gates[...])
    state = x = rng.normal(size=(5, 4))
    for _ in range(2):
        messages = np.zeros((5, 4))
        for (u, v), r in zip(edges, types, strict=True):
            messages[v] += state[u] @ kernel[r]
            messages[u] += state[v] @ kernel[3 + r]
        heard, held = messages @ gates[0], state @ gates[1]
        reset, update = expit(heard[:2] + held[:2])
        state = update * state + (1 - update) * np.tanh(heard[2] + reset * held[2])
    for features in x, sparse.csr_array(x):
        np.testing.assert_allclose(layer(graph, features), state, atol=1e-5)


def test_states_must_hold_the_features():
    with pytest.raises(ValueError, match="out_features must be at least 5"):
        nn.GGNN(5, 4, 2, rngs=nnx.Rngs(0))
