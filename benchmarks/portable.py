"""The lowering for GPU and TPU, forced on the CPU, against the SciPy loop."""

import os
from functools import partial

import jax

import jgsp
from benchmarks import peers
from benchmarks.measure import Table, in_a_new_process, race, ready
from benchmarks.workloads import COEFFICIENTS, graphs, signal


def _run(sizes):
    os.environ["JGSP_LOWERING"] = "portable"
    table, apply = Table("Graph", "Nodes", "Channels"), jax.jit(jgsp.apply)
    response = jgsp.filters.Polynomial(COEFFICIENTS, domain=(0, 2))
    for name, graph in graphs(sizes):
        L, matrix = jgsp.laplacian(graph, "symmetric"), peers.doubled_shift(graph.to_scipy())
        for channels in 16, 64:
            x = signal(graph.num_nodes, channels)
            contestants = {
                "jgsp": ready(apply, response, L, jax.device_put(x)),
                "SciPy": partial(peers.scipy_filter, matrix, COEFFICIENTS, x),
            }
            table.add((name, graph.num_nodes, channels), race(contestants))
    table.summarise()


def run(sizes=(3_000, 100_000)):
    in_a_new_process(_run, sizes)
