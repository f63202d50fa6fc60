"""Reading an edge list into a graph, against pandas' table alone and against NetworkX."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np
import pandas as pd

import jgsp
from benchmarks.measure import best_time, in_a_new_process, peak_megabytes, row, timed

KINDS = "numbers", "weighted", "names"
NETWORKX_EDGES = 1_000_000


def write(path, kind, count):
    """Save distinct random edges, in random order, among a tenth as many nodes."""
    random, nodes = np.random.default_rng(0), max(count // 10, 30)
    pairs = np.sort(random.integers(0, nodes, (2 * count, 2))) @ [nodes, 1]
    edges = np.c_[divmod(random.permutation(np.unique(pairs))[:count], nodes)]
    names = [f"user_{7919 * i:x}" for i in range(nodes)] if kind == "names" else range(nodes)
    edges = random.permuted(edges, axis=1)
    table = pd.DataFrame(np.array(names, object)[edges], columns=["source", "target"])
    if kind == "weighted":
        table["weight"] = random.integers(1, 10**6, len(table)) / 10**4
    table.to_csv(path, index=False)


def _with_networkx(path, kind):
    with open(path) as lines:
        next(lines)
        data = [("weight", float)] if kind == "weighted" else False
        return nx.parse_edgelist(lines, delimiter=",", data=data).number_of_edges()


def run(sizes=(1_000_000, 10_000_000)):
    labels = "Edges", "File", "jgsp ms", "pandas ms", "NetworkX ms", "Over pandas", "Ratio"
    row(*labels, heading=True)
    with TemporaryDirectory() as folder:
        path = Path(folder, "edges.csv")
        for count, kind in ((count, kind) for count in sizes for kind in KINDS):
            write(path, kind, count)
            graph, table = jgsp.read_graph(path), pd.read_csv(path)
            ends = np.array(graph.names, object)[np.asarray(graph.edges)[::1000]]
            assert (ends == table.iloc[::1000, :2].astype(str).values).all()
            assert kind != "weighted" or np.allclose(graph.weights, table["weight"])
            del graph, table
            readers = partial(jgsp.read_graph, path), partial(pd.read_csv, path)
            ours, pandas = np.min([[best_time(r) for r in readers] for _ in range(2)], axis=0)
            peer = ["", ""]
            if count <= NETWORKX_EDGES:
                edges, seconds = timed(partial(_with_networkx, path, kind))
                assert edges == count
                peer = [f"{1e3 * seconds:.0f}", f"{seconds / ours:.0f}"]
            times = (f"{1e3 * seconds:.0f}" for seconds in (ours, pandas))
            row(count, kind, *times, peer[0], f"{ours / pandas:.1f}", peer[1])


def _first_call(path):
    read = jgsp.read_graph
    before = peak_megabytes()
    return timed(partial(read, path))[1], peak_megabytes() - before


def run_memory(sizes=(1_000_000, 10_000_000)):
    row("Edges", "File", "File MB", "First call ms", "Peak MB", heading=True)
    with TemporaryDirectory() as folder:
        path = Path(folder, "edges.csv")
        for count, kind in ((count, kind) for count in sizes for kind in KINDS):
            write(path, kind, count)
            seconds, megabytes = in_a_new_process(_first_call, path)
            row(count, kind, path.stat().st_size // 10**6, f"{1e3 * seconds:.0f}", megabytes)
