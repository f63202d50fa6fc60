"""Training on JAX's device, against PyTorch Geometric on the same one."""

from functools import partial
from types import SimpleNamespace

import jax
import numpy as np
import optax
import torch
import torch.nn.functional as F
from flax import nnx
from torch_geometric.data import Batch
from torch_geometric.loader import DataLoader

import jgsp
from benchmarks import budget, devices, geometric
from benchmarks.devices import DEVICE
from benchmarks.measure import Table, race
from benchmarks.networks import DEGREE, WIDTH, _epoch
from benchmarks.pyg import nn as pyg
from benchmarks.workloads import large_graphs, signal
from jgsp import nn

TOLERANCE, BATCH, ELEMENTS, EPOCHS = 1e-2, 64, 16, 3

torch.set_float32_matmul_precision("high")  # As in JAX, a GPU's dense products keep ten bits.


def _copy(parameter, value):
    parameter.data.copy_(torch.tensor(np.asarray(value[...]).T))


def _copy_kernels(theirs, ours):
    for linear, kernel in zip(theirs.lins, ours.kernel[...], strict=True):
        _copy(linear.weight, kernel)


def _our_step(layers, graph, x, labels):
    (structure, state), optimizer = nnx.split(layers), optax.adam(1e-3)
    state = nnx.to_pure_dict(state)
    carry, inputs = (state, optimizer.init(state)), (layers[0].operator(graph), x, labels)
    inputs = jax.device_put(inputs)

    def loss(state, L, x, labels):
        first, second = nnx.merge(structure, state)
        logits = second(L, jax.nn.relu(first(L, x)))
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

    @jax.jit
    def step(state, moments, *inputs):
        gradient = jax.grad(loss)(state, *inputs)
        updates, moments = optimizer.update(gradient, moments)
        return (optax.apply_updates(state, updates), moments), gradient[0]["kernel"][-1]

    def run():
        nonlocal carry
        carry, gradient = jax.block_until_ready(step(*carry, *inputs))
        return gradient

    return devices.in_jax(run)


def _their_step(layers, graph, x, labels):
    model = torch.nn.ModuleList(pyg.ChebConv(WIDTH, WIDTH, DEGREE + 1) for _ in layers)
    for theirs, ours in zip(model, layers, strict=True):
        _copy_kernels(theirs, ours)
    first, second = model.to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=True)
    arcs = [part.to(DEVICE) for part in geometric.arcs(graph.to_scipy())]
    x, labels, top = (torch.tensor(a, device=DEVICE) for a in (x, labels, 2.0))

    def run():
        optimizer.zero_grad()
        logits = second(first(x, *arcs, lambda_max=top).relu(), *arcs, lambda_max=top)
        F.cross_entropy(logits, labels).backward()
        optimizer.step()
        return first.lins[-1].weight.grad.T

    return devices.in_torch(run)


def _race_steps(graph):
    layers = nnx.List([nn.ChebConv(WIDTH, WIDTH, DEGREE, rngs=nnx.Rngs(i)) for i in range(2)])
    x = signal(graph.num_nodes, WIDTH)
    given = layers, graph, x, x.argmax(1)
    return race({"jgsp": _our_step(*given), "PyG": _their_step(*given)}, TOLERANCE)


def run_nodes(sizes=(100_000, 1_000_000)):
    """A step of Adam on two ChebConv layers. The first step's gradients must agree."""
    table = Table("ChebConv step", "Nodes")
    for size in sizes:
        if budget.allows(f"graphs of {size:,} nodes", 60):
            for name, graph in large_graphs([size]):
                with budget.unless_out_of_memory(f"{name}, {size:,} nodes"):
                    table.add((name, graph.num_nodes), _race_steps(graph))
                devices.release_memory()
    if table.ratios:
        table.summarise()


def _molecules(count):
    """Branched chains of 10 to 50 atoms with a few rings, classed by their mix of elements."""
    random, graphs, signals = np.random.default_rng(0), [], []
    for size in random.integers(10, 51, count):
        atoms, closing = np.arange(1, size), random.choice(np.arange(5, size), size // 10)
        bonds = np.c_[atoms, np.maximum(atoms - random.choice([1, 1, 1, 2, 3], size - 1), 0)]
        graphs.append(jgsp.Graph.from_edges(np.r_[bonds, np.c_[closing, closing - 5]]))
        signals.append(np.eye(ELEMENTS, dtype=np.float32)[random.integers(ELEMENTS, size=size)])
    labels = np.array([x[:, ::2].sum() > len(x) / 2 for x in signals], int)
    return SimpleNamespace(graphs=graphs, signals=signals, labels=labels)


def _check_classifiers(data, items):
    """With the same parameters, the two networks must give the same logits."""
    ours = nn.GraphClassifier(ELEMENTS, 2, rngs=nnx.Rngs(0))
    theirs = geometric.GraphClassifier(ELEMENTS, 2).eval()
    for pair in zip(theirs.layers, ours.layers, strict=True):
        _copy_kernels(*pair)
    for linear, source in zip(theirs.head[1::3], ours.head.layers, strict=True):
        _copy(linear.weight, source.kernel)
        _copy(linear.bias, source.bias)
    logits = nn.forward(ours, data.graphs[:BATCH], data.signals[:BATCH])
    expected = theirs.to(DEVICE)(Batch.from_data_list(items[:BATCH]).to(DEVICE)).detach().cpu()
    error = np.linalg.norm(logits - expected.numpy()) / expected.norm().item()
    assert error < TOLERANCE, f"PyG disagrees by {error:.1e}"


def _our_training(data, epochs):
    model = nn.GraphClassifier(ELEMENTS, 2, rngs=nnx.Rngs(0))
    given = data.graphs, data.signals, data.labels
    nn.fit(model, *given, epochs=epochs, batch_size=BATCH, progress=False)
    jax.block_until_ready(nnx.state(model))


def _their_training(items, epochs):
    model = geometric.GraphClassifier(ELEMENTS, 2).to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=True)
    for _ in range(epochs):
        for batch in DataLoader(items, BATCH, shuffle=True):
            optimizer.zero_grad()
            batch = batch.to(DEVICE)
            F.cross_entropy(model(batch), batch.y).backward()
            optimizer.step()
    devices.wait_for_torch()


def run_graphs(sizes=(120_000,)):
    """An epoch of graph classification, batching included; a size is the nodes of all graphs."""
    table = Table("Epoch", "Graphs")
    for size in sizes:
        if budget.allows(f"molecules of {size:,} nodes in all", 90):
            data = _molecules(max(size // 30, BATCH))
            _check_classifiers(data, items := geometric.as_data(data))
            runs = {"jgsp": partial(_our_training, data), "PyG": partial(_their_training, items)}
            times = {name: 1e3 * _epoch(run, EPOCHS) for name, run in runs.items()}
            table.add(("GraphClassifier", len(items)), times)
