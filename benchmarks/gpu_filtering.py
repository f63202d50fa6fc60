"""The filter of order 20 on JAX's device, against cuSPARSE; and whether results repeat."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jax
import numpy as np
from flax import nnx

import jgsp
from benchmarks import budget, devices, peers
from benchmarks.measure import Table, race, row, timed
from benchmarks.workloads import CHANNELS, COEFFICIENTS, GRAPHS, power_law, signal

RESPONSE = jgsp.filters.Polynomial(COEFFICIENTS, domain=(0, 2))
ROW_SECONDS, PERIOD, REPEATS = 20, 100_003, 5


def _operators(size, make):
    graph = make(size)
    L = jax.block_until_ready(jgsp.laplacian(graph, "symmetric"))
    return L, peers.doubled_shift(graph.to_scipy())


def _built(size):
    """Build all kinds at once, since the host takes longer than the device; none is timed then."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(partial(_operators, size), GRAPHS.values()))


def _signal(nodes, channels):
    """Repeat a stretch of noise, since drawing all of it would take longer than the race."""
    stretch = signal(min(nodes, PERIOD), channels)
    return np.resize(stretch, (nodes, *stretch.shape[1:]))


def _race(L, matrix, channels, rivals):
    x = _signal(L.size, channels)
    ours = devices.in_jax(partial(jax.jit(jgsp.apply), *jax.device_put((RESPONSE, L, x))))
    return race({"jgsp": ours} | {n: make(matrix, COEFFICIENTS, x) for n, make in rivals.items()})


def run(sizes=(100_000, 1_000_000, 10_000_000)):
    rivals = {"torch": devices.torch_filter} if devices.has_torch else {}
    rivals |= {"CuPy": devices.cupy_filter} if devices.cupy else {}
    if not rivals:
        return print("Skipped: neither torch nor CuPy can use this device.")
    table, seconds_a_node = Table("Graph", "Nodes", "Channels"), 0
    for size in sizes:
        if not budget.allows(f"graphs of {size:,} nodes", size * seconds_a_node + ROW_SECONDS):
            continue
        built, seconds = timed(partial(_built, size))
        if size >= 1_000_000:  # Below that, most of the time goes to compiling.
            seconds_a_node = seconds / size
        for name in GRAPHS:
            L, matrix = built.pop(0)
            for channels in CHANNELS:
                what = f"{name}, {L.size:,} nodes, {channels} channels"
                if budget.allows(what, ROW_SECONDS):
                    with budget.unless_out_of_memory(what):
                        table.add((name, L.size, channels), _race(L, matrix, channels, rivals))
                    devices.release_memory()
    if table.ratios:
        table.summarise()


def _filtered(graph, x):
    return jgsp.apply(RESPONSE, jgsp.laplacian(graph, "symmetric"), x)


def _by_weights(graph, x):
    return jax.grad(lambda w: (_filtered(graph.with_weights(w), x) ** 2).sum())(graph.weights)


def _by_parameters(graph, x):
    layer = jgsp.nn.ChebConv(x.shape[1], x.shape[1], 3, rngs=nnx.Rngs(0))
    return nnx.grad(lambda layer: (layer(graph, x) ** 2).sum())(layer)


def run_repeats(sizes=(100_000,)):
    """Hubs are where additions would race, so the graph follows a power law."""
    tasks = {"Filter": _filtered, "Its weight gradient": _by_weights, "ChebConv's": _by_parameters}
    row("Result", "Nodes", f"{REPEATS} runs agree bit for bit", heading=True)
    for size in sizes:
        inputs = power_law(size), jax.device_put(signal(size, 16))
        for name, task in tasks.items():
            if budget.allows(f"{name}, {size:,} nodes", ROW_SECONDS):
                runs = [jax.tree.leaves(jax.jit(task)(*inputs)) for _ in range(REPEATS)]
                assert all(np.isfinite(part).all() for part in runs[0]), f"{name} is not finite"
                distinct = {b"".join(np.asarray(part).tobytes() for part in run) for run in runs}
                row(name, size, "yes" if len(distinct) == 1 else "NO")
