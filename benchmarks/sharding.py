"""Large graphs: on simulated devices, and on one machine's memory."""

from functools import partial

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import jgsp
from benchmarks.measure import best_time, in_a_new_process, peak_megabytes, ready, row, timed
from benchmarks.workloads import COEFFICIENTS, GRAPHS, signal

DEVICES = 4, 16


def cloud(n):
    return jgsp.graphs.knn(np.random.default_rng(n).random((n, 3)), 8, bandwidth="mean")


def _sharded(sizes):
    jax.config.update("jax_num_cpu_devices", max(DEVICES))
    response, apply = jgsp.filters.Polynomial(COEFFICIENTS, domain=(0, 2)), jax.jit(jgsp.apply)
    for size, (name, make) in (
        (n, g) for n in sizes for g in (GRAPHS | {"3D k-NN": cloud}).items()
    ):
        L = jgsp.laplacian(make(size), "symmetric")
        x, whole = signal(L.size, 16), sum(leaf.nbytes for leaf in jax.tree.leaves(L))
        one = ready(apply, response, L, jax.device_put(x))
        for count in DEVICES:
            mesh = Mesh(jax.devices()[:count], "devices")
            S, seconds = timed(partial(jgsp.shard, L, mesh))
            held = sum(leaf.addressable_shards[0].data.nbytes for leaf in jax.tree.leaves(S))
            times = "", ""
            if count == DEVICES[0]:
                spec = PartitionSpec() if L.size % count else PartitionSpec("devices")
                many = ready(apply, response, S, jax.device_put(x, NamedSharding(mesh, spec)))
                assert np.allclose(np.asarray(one()), np.asarray(many()), atol=1e-4)
                times = (f"{1e3 * best_time(run, 2):.0f}" for run in (one, many))
            shares = f"{100 * S._matrix.layout.halo_share:.2f}", f"{held * count / whole:.2f}"
            row(name, L.size, count, *shares, f"{held / 1e6:.1f}", f"{seconds:.1f}", *times)


def run(sizes=(1_000_000,)):
    labels = "Graph", "Nodes", "Devices", "Halo %", "Over its share", "MB a device", "Sharding s"
    row(*labels, "Whole ms", "Sharded ms", heading=True)
    in_a_new_process(_sharded, sizes)


def _scattered(n):
    return jgsp.Graph.from_edges(np.random.default_rng(n).integers(0, n, (5 * n, 2)), num_nodes=n)


def _points(n):
    return jgsp.graphs.knn(np.random.default_rng(n).random((n, 2)), 9, bandwidth="mean")


def _largest(make, size):
    graph, building = timed(partial(make, size))
    L, laying = timed(ready(jgsp.laplacian, graph, "symmetric"))
    _, filtering = timed(ready(jgsp.apply, jgsp.filters.Heat(10.0), L, signal(size, 4)))
    return graph.num_edges, *(f"{t:.1f}" for t in (building, laying, filtering)), peak_megabytes()


def run_largest(sizes=(1_000_000, 10_000_000)):
    row("Graph", "Nodes", "Edges", "Graph s", "Laplacian s", "Filter s", "Peak MB", heading=True)
    for size in sizes:
        for name, make in ("k-NN", _points), ("random", _scattered):
            row(name, size, *in_a_new_process(_largest, make, size))
