"""A Chebyshev filter of order 20 on the normalised Laplacian, in float32, under ``jit``."""

from functools import partial

import jax
import torch

import jgsp
from benchmarks import peers
from benchmarks.measure import Table, race, ready
from benchmarks.workloads import CHANNELS, COEFFICIENTS, graphs, signal


def run(sizes=(3_000, 100_000, 1_000_000)):
    table, apply = Table("Graph", "Nodes", "Channels"), jax.jit(jgsp.apply)
    response = jgsp.filters.Polynomial(COEFFICIENTS, domain=(0, 2))
    for name, graph in graphs(sizes):
        L, W = jgsp.laplacian(graph, "symmetric"), graph.to_scipy()
        matrix, theirs = peers.doubled_shift(W), peers.pygsp_graph(W, "normalized")
        for channels in CHANNELS:
            x = signal(graph.num_nodes, channels)
            contestants = {
                "jgsp": ready(apply, response, L, jax.device_put(x)),
                "torch": partial(
                    peers.torch_filter, peers.to_torch(matrix), COEFFICIENTS, torch.from_numpy(x)
                ),
                "SciPy": partial(peers.scipy_filter, matrix, COEFFICIENTS, x),
                "PyGSP": partial(peers.pygsp_filter, theirs, COEFFICIENTS, x),
            }
            table.add((name, graph.num_nodes, channels), race(contestants))
    table.summarise()
