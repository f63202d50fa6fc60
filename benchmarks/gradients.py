"""The value and gradients of half the filtered signal's energy."""

from functools import partial

import jax
import numpy as np
import torch

import jgsp
from benchmarks import peers
from benchmarks.measure import Table, race, ready, row
from benchmarks.workloads import CHANNELS, COEFFICIENTS, graphs, knn, signal


def energy(coefficients, x, L, top=2.0):
    return (jgsp.apply(jgsp.filters.Polynomial(coefficients, domain=(0, top)), L, x) ** 2).sum() / 2


def energy_of_weights(w, coefficients, x, graph, top):
    return energy(coefficients, x, jgsp.laplacian(graph.with_weights(w)), top)


def run(sizes=(3_000, 100_000)):
    for title, contestants in ("coefficients and signal", _to_filter), ("weights", to_weights):
        print(f"To the {title}:\n")
        table = Table("Graph", "Nodes", "Channels")
        for name, graph in graphs(sizes):
            for channels in CHANNELS:
                times = race(contestants(graph, signal(graph.num_nodes, channels)), tol=2e-3)
                table.add((name, graph.num_nodes, channels), times)
        table.summarise()


def _to_filter(graph, x):
    L, matrix = jgsp.laplacian(graph, "symmetric"), peers.doubled_shift(graph.to_scipy())
    ours = jax.jit(jax.value_and_grad(energy, (0, 1)))
    return {
        "jgsp": ready(ours, *jax.device_put((COEFFICIENTS, x)), L),
        "torch": partial(
            peers.torch_gradients, peers.to_torch(matrix), COEFFICIENTS, torch.from_numpy(x)
        ),
    }


def to_weights(graph, x):
    top = float(jgsp.laplacian(graph).bounds[1])
    ours = jax.jit(jax.value_and_grad(partial(energy_of_weights, top=top)))
    theirs, w = peers.TorchWeights(graph.edges, graph.num_nodes, top), np.array(graph.weights)
    return {
        "jgsp": ready(ours, *jax.device_put((w, COEFFICIENTS, x)), graph),
        "torch": partial(theirs, torch.from_numpy(w), COEFFICIENTS, torch.from_numpy(x)),
    }


def run_memory(sizes=(100_000,)):
    """XLA allocates every buffer, the kernel's work arrays included, and so knows the peak."""
    gradient = jax.jit(jax.grad(partial(energy_of_weights, top=50.0), (0, 1, 2)))
    row("Nodes", "Channels", "Order 20 MB", "Order 200 MB", "Growth", heading=True)
    for graph in map(knn, sizes):
        for channels in CHANNELS:
            x, peaks = signal(graph.num_nodes, channels), []
            for order in 20, 200:
                compiled = gradient.lower(graph.weights, np.ones(order + 1), x, graph).compile()
                use = compiled.memory_analysis()
                peaks.append((use.temp_size_in_bytes + use.output_size_in_bytes) / 1e6)
            row(
                graph.num_nodes,
                channels,
                *(f"{peak:.1f}" for peak in peaks),
                f"{peaks[1] / peaks[0]:.2f}",
            )
