"""Outputs and gradients against PyTorch Geometric's, with the same weights."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

import jgsp
from jgsp import nn
from tests import reference as ref
from tests.nn.test_layers import disturbed, with_parameters

torch, pyg = pytest.importorskip("torch"), pytest.importorskip("benchmarks.pyg").nn


def terms(p):
    return {f"lins.{k}.weight": kernel.T for k, kernel in enumerate(p["kernel"])} | {
        "bias": p["bias"]
    }


def single(bias):
    return lambda p: {"lin.weight": p["kernel"].T, bias: p["bias"]}


def arma(p):
    names = {
        "init_weight": "first_kernel",
        "weight": "later_kernels",
        "root_weight": "skip_kernels",
    }
    return {theirs: p[ours] for theirs, ours in names.items()} | {"bias": p["biases"][:, :, None]}


PAIRS = {
    "ChebConv": (lambda r: nn.ChebConv(3, 4, 3, rngs=r), lambda: pyg.ChebConv(3, 4, 4), terms),
    "TAGConv": (lambda r: nn.TAGConv(3, 4, rngs=r), lambda: pyg.TAGConv(3, 4), terms),
    "GCNConv": (lambda r: nn.GCNConv(3, 4, rngs=r), lambda: pyg.GCNConv(3, 4), single("bias")),
    "SGConv": (lambda r: nn.SGConv(3, 4, rngs=r), lambda: pyg.SGConv(3, 4, 2), single("lin.bias")),
    "APPNP": (lambda r: nn.APPNP(), lambda: pyg.APPNP(10, 0.1), lambda p: {}),
    "ARMAConv": (lambda r: nn.ARMAConv(3, 4, 2, 2, rngs=r), lambda: pyg.ARMAConv(3, 4, 2, 2), arma),
}


def compare(ours, theirs, layer, rename, parameters, graph, x, rng):
    """Both take edge weights and features, and give a tuple of arrays."""
    tensors = {name: torch.tensor(value) for name, value in rename(parameters).items()}
    inputs = [torch.tensor(np.array(a), requires_grad=True) for a in (graph.weights, x)]
    expected = theirs({name: t.requires_grad_() for name, t in tensors.items()}, *inputs)
    probes = [rng.normal(size=tuple(y.shape)) for y in expected]
    sum(
        (y * torch.tensor(probe)).sum() for y, probe in zip(expected, probes, strict=True)
    ).backward()

    def loss(p, w, x):
        ys = ours(with_parameters(layer, p), graph.with_weights(w), x)
        return sum((y * probe).sum() for y, probe in zip(ys, probes, strict=True)), ys

    gradients, ys = jax.jit(jax.grad(loss, (0, 1, 2), has_aux=True))(parameters, graph.weights, x)
    of_parameters, *of_inputs = jax.device_get(gradients)
    for y, wanted in zip(ys, expected, strict=True):
        ref.assert_close(y, wanted.detach(), 1e-9)
    for name, gradient in rename(of_parameters).items():
        ref.assert_close(gradient, tensors[name].grad, 1e-9)
    for gradient, tensor in zip(of_inputs, inputs, strict=True):
        ref.assert_close(gradient, 0 * gradient if tensor.grad is None else tensor.grad, 1e-9)


def example(rng, directed=False):
    """It has no isolated node and no loop, on which the conventions differ."""
    edges = np.c_[np.tile(np.arange(12), 2), (np.arange(24) + np.repeat([1, 3], 12)) % 12][:20]
    return jgsp.Graph.from_edges(edges, rng.uniform(0.3, 2, 20), directed=directed), rng.normal(
        size=(12, 3)
    )


def arcs(graph, w):
    index = torch.tensor(np.array(graph.edges.T), dtype=torch.long)
    return (index, w) if graph.directed else (torch.cat([index, index.flip(0)], 1), w.repeat(2))


@pytest.mark.slow_variants
@pytest.mark.parametrize("name", PAIRS)
def test_convolutions(name, x64, rng):
    make, make_theirs, rename = PAIRS[name]
    layer, peer = make(nnx.Rngs(0)), make_theirs().double()
    graph, x = example(rng, directed=name in ("TAGConv", "SGConv"))
    # Its default is twice the largest entry: 2 as well, but with a gradient that has no meaning.
    options = {"lambda_max": 2.0} if name == "ChebConv" else {}

    def theirs(p, w, x):
        return (torch.func.functional_call(peer, p, (x, *arcs(graph, w)), options, strict=True),)

    compare(
        lambda own, g, x: (own(g, x),), theirs, layer, rename, disturbed(layer, rng), graph, x, rng
    )


def test_normalisation_and_readouts(x64, rng):
    graph, x = jgsp.union([example(rng)[0], jgsp.graphs.path(3)]), rng.normal(size=(15, 3))
    layer, peer, ids = nn.GraphNorm(3), pyg.GraphNorm(3), torch.tensor([0] * 12 + [1] * 3)

    def ours(own, graph, x):
        return [nn.readout(graph, own(graph, x), how) for how in ("sum", "mean", "max")]

    def theirs(p, w, x):
        y = torch.func.functional_call(peer, p, (x, ids), strict=True)
        return [
            pool(y, ids)
            for pool in (pyg.global_add_pool, pyg.global_mean_pool, pyg.global_max_pool)
        ]

    def rename(p):
        return {"weight": p["scale"], "bias": p["bias"], "mean_scale": p["shift"]}

    compare(ours, theirs, layer, rename, disturbed(layer, rng), graph, x, rng)


def test_mincut_pooling(x64, rng):
    (graph, x), layer = example(rng), nn.MinCutPool(3, 4, rngs=nnx.Rngs(0))

    def ours(own, graph, x):
        pooled = own(jgsp.adjacency(graph), x)
        return pooled.x, pooled.operator @ jnp.eye(4), pooled.cut_loss, pooled.orthogonality_loss

    def theirs(p, w, x):
        index, values = arcs(graph, w)
        dense = torch.zeros(12, 12, dtype=w.dtype).index_put(tuple(index), values)
        features, coarse, *losses = pyg.dense_mincut_pool(x, dense, x @ p["kernel"] + p["bias"])
        return features[0], coarse[0], *losses

    compare(
        ours,
        theirs,
        layer,
        lambda p: p["assign"]["layers"][0],
        disturbed(layer, rng),
        graph,
        x,
        rng,
    )
