"""Heat diffusion to the default tolerance, through each way of calling it.

The peers get the coefficients for free, at the lowest order that meets the same tolerance.
"""

from functools import partial

import jax
import numpy as np
import torch
from scipy import sparse
from scipy.special import ive

import jgsp
from benchmarks import peers
from benchmarks.measure import Table, race, ready
from benchmarks.workloads import knn, signal

TIME = 10.0


def heat_coefficients(time):
    """Give the series of exp(-time (z + 1)) to 1e-5."""
    k = np.arange(500)
    series = (-1.0) ** k * np.where(k, 2, 1) * ive(k, time)
    return np.float32(series[np.cumsum(np.abs(series[::-1]))[::-1] > 1e-5])


def diffuse(time, L, x):
    return jgsp.apply(jgsp.filters.Heat(time), L, x)


def _peers(W, x):
    matrix, c = peers.doubled_shift(W), heat_coefficients(TIME)
    return {
        "torch": partial(peers.torch_filter, peers.to_torch(matrix), c, torch.from_numpy(x)),
        "SciPy": partial(peers.scipy_filter, matrix, c, x),
    }


def run(sizes=(3_000, 100_000)):
    table = Table("Interface", "Nodes", "Channels")
    for graph in map(knn, sizes):
        L, x = jgsp.laplacian(graph, "symmetric"), signal(graph.num_nodes, 7)
        ours, others = jax.device_put(x), _peers(graph.to_scipy(), x)
        calls = {
            "eager": ready(diffuse, TIME, L, ours),
            "jit, all traced": ready(jax.jit(diffuse), TIME, L, ours),
            "jit, signal traced": ready(jax.jit(partial(diffuse, TIME, L)), ours),
            "vmap over signals": ready(
                jax.jit(jax.vmap(diffuse, (None, None, 1), 1)), TIME, L, ours
            ),
        }
        for name, call in calls.items():
            table.add((name, graph.num_nodes, 7), race({"jgsp": call, **others}))

    # The peers take the batch as one block-diagonal matrix.
    graphs = [knn(n) for n in np.random.default_rng(0).integers(20, 120, 512).tolist()]
    signals, batch = [signal(graph.num_nodes, 16) for graph in graphs], jgsp.stack(graphs)
    operators = jax.vmap(partial(jgsp.laplacian, kind="symmetric"))(batch)
    others = _peers(
        sparse.block_diag([g.to_scipy() for g in graphs], "csr"), np.concatenate(signals)
    )
    call = ready(jax.jit(jax.vmap(diffuse, (None, 0, 0))), TIME, operators, jgsp.stack(signals))
    mask = np.asarray(batch.node_mask)
    times = race({"jgsp": call, **others}, unpad=lambda y: y[mask])
    table.add(("vmap over 512 graphs", int(mask.sum()), 16), times)
    table.summarise()
