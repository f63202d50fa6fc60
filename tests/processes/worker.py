"""One of two processes that share a graph. The second dies once it has reported its answers."""

import os
import signal
import sys

import jax
import numpy as np
from jax.experimental.multihost_utils import process_allgather, sync_global_devices
from jax.sharding import Mesh

import jgsp

rank, folder, address = int(sys.argv[1]), sys.argv[2], "127.0.0.1:29500"
jax.config.update("jax_num_cpu_devices", 2)
jax.distributed.initialize(
    address,
    2,
    rank,
    cluster_detection_method="deactivate",
    coordinator_bind_address=address,
    heartbeat_timeout_seconds=30,
)
mesh, given = Mesh(jax.devices(), "devices"), np.load(f"{folder}/given.npz")
W, x, c, asked = given["W"], given["x"], given["c"], []
graph = jgsp.Graph.from_edges(given["edges"], given["w"], num_nodes=len(W))
own = jgsp.sharded_laplacian(lambda nodes: asked.append(nodes.start) or W[nodes], len(W), mesh)
sharded = jgsp.shard(graph, mesh)


def energy(graph, w):
    L = jgsp.laplacian(graph.with_weights(w))
    return (jgsp.apply(jgsp.filters.Polynomial(c, domain=(0, 24)), L, x) ** 2).sum()


value, by_weights = jax.jit(jax.value_and_grad(energy, 1))(sharded, given["w"])
smooth = jgsp.apply(jgsp.filters.Heat(1.0), own, x)
answers = process_allgather({"value": value, "by_weights": by_weights, "smooth": smooth}, True)
np.savez(f"{folder}/{rank}.npz", asked=asked, **answers)
sync_global_devices("saved")
if rank:
    os.kill(os.getpid(), signal.SIGKILL)
while True:
    smooth = jax.block_until_ready(jgsp.apply(jgsp.filters.Heat(1.0), own, smooth))
