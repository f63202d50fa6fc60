"""What comes before the first result: importing, compiling, and building a graph."""

import subprocess
import sys
import time
from functools import partial

import numpy as np
import pygsp

import jgsp
from benchmarks import peers
from benchmarks.measure import Table, race, ready, row
from benchmarks.workloads import ORDER, graphs, signal

FIRST_SIGNAL = """
import jgsp, numpy
L = jgsp.laplacian(jgsp.graphs.grid(100, 100))
jgsp.apply(jgsp.filters.Heat(1.0), L, numpy.ones(10_000)).block_until_ready()
"""


def run_building(sizes=(100_000,)):
    """From a SciPy adjacency matrix to one heat-filtered signal, after compilation."""

    def ours(W, x):
        L = jgsp.laplacian(jgsp.Graph.from_adjacency(W), "symmetric")
        return jgsp.apply(jgsp.filters.Heat(10.0), L, x, order=ORDER)

    def theirs(W, x):
        return pygsp.filters.Heat(peers.pygsp_graph(W, "normalized"), 20.0).filter(x, order=ORDER)

    table = Table("Graph", "Nodes")
    for name, graph in graphs(sizes):
        W, x = graph.to_scipy(), signal(graph.num_nodes, 1)
        times = race({"jgsp": ready(ours, W, x), "PyGSP": partial(theirs, W, x)})
        table.add((name, graph.num_nodes), times)


def run_starting(_sizes=None):
    """Whole processes, with Numba's disk cache warm."""
    programs = {
        "import jax": "import jax",
        "import jgsp": "from jgsp import apply",
        "jgsp --help": "from jgsp.cli import app; app(['--help'])",
        "first signal": FIRST_SIGNAL,
    }
    seconds = {name: [] for name in programs}
    for _ in range(7):
        for name, program in programs.items():
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
            seconds[name].append(time.perf_counter() - start)
    row(*(f"{name} s" for name in programs), heading=True)
    row(*(f"{np.median(times):.2f}" for times in seconds.values()))
