"""A Chebyshev filter of order 20 on the normalised Laplacian, under ``jit``."""

from functools import partial

import jax
import numpy as np
import torch

import jgsp
from benchmarks import peers
from benchmarks.measure import Table, race, ready, steady_time
from benchmarks.streaming import streaming
from benchmarks.workloads import CHANNELS, COEFFICIENTS, ORDER, graphs, signal, untuned_graphs

LARGEST_SIGNAL = 30_000_000


def contestants(L, matrix, x):
    c = COEFFICIENTS.astype(x.dtype)
    response = jgsp.filters.Polynomial(c, domain=(0, 2))
    return {
        "jgsp": ready(jax.jit(jgsp.apply), response, L, jax.device_put(x)),
        "torch": partial(peers.torch_filter, peers.to_torch(matrix), c, torch.from_numpy(x)),
        "SciPy": partial(peers.scipy_filter, matrix, c, x),
    }


def run(sizes=(3_000, 100_000, 1_000_000)):
    table = Table("Graph", "Nodes", "Channels", "Of streaming")
    for name, graph in graphs(sizes):
        L, W = jgsp.laplacian(graph, "symmetric"), graph.to_scipy()
        matrix, theirs = peers.doubled_shift(W), peers.pygsp_graph(W, "normalized")
        for channels in CHANNELS:
            x = signal(graph.num_nodes, channels)
            pygsp = partial(peers.pygsp_filter, theirs, COEFFICIENTS, x)
            times = race(contestants(L, matrix, x) | {"PyGSP": pygsp})
            share = steady_time(streaming(matrix, x, ORDER)) / times["jgsp"]
            table.add((name, graph.num_nodes, channels, f"{share:.0%}"), times)
    table.summarise()


def run_untuned(sizes=(20_000, 200_000)):
    """Real and odd graphs, with awkward numbers of channels, and in both precisions."""
    table = Table("Graph", "Nodes", "Channels", "Type")
    cases = [(c, np.float32) for c in (1, 3, 7, 100, 1433)] + [(3, np.float64), (100, np.float64)]
    for name, graph in untuned_graphs(sizes):
        for channels, dtype in cases:
            if graph.num_nodes * channels <= LARGEST_SIGNAL:
                with jax.enable_x64(dtype == np.float64):
                    weights = np.asarray(graph.weights, dtype)
                    L = jgsp.laplacian(graph.with_weights(weights), "symmetric")
                    matrix = peers.doubled_shift(graph.to_scipy(), dtype=dtype)
                    x = signal(graph.num_nodes, channels).astype(dtype)
                    times = race(contestants(L, matrix, x), 1e-3 if dtype == np.float32 else 1e-9)
                table.add((name, graph.num_nodes, channels, dtype.__name__), times)
    table.summarise()
