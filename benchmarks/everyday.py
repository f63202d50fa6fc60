"""Conditions that users meet and peak figures hide: tiny graphs, Python loops, a busy machine."""

import subprocess
import sys
from contextlib import contextmanager
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

import jgsp
from benchmarks import peers
from benchmarks.filtering import contestants
from benchmarks.gradients import to_weights
from benchmarks.interfaces import TIME, diffuse, heat_coefficients
from benchmarks.measure import Table, in_a_new_process, megabytes, race, ready, row, timed
from benchmarks.optional import pygsp
from benchmarks.workloads import COEFFICIENTS, knn, power_law, signal

PASSES = 1000


def run_tiny(sizes=(100,)):
    """Eager calls on NumPy signals. PyGSP gets the lowest order that is as accurate."""
    table = Table("Eager call", "Nodes")
    for graph in map(knn, sizes):
        L, W, x = jgsp.laplacian(graph, "symmetric"), graph.to_scipy(), signal(graph.num_nodes, 1)
        theirs, order = peers.pygsp_graph(W, "normalized"), len(heat_coefficients(TIME)) - 1
        polynomial = jgsp.filters.Polynomial(COEFFICIENTS, domain=(0, 2))

        def filtered(function, theirs=theirs, x=x, order=order):
            return pygsp.filters.Filter(theirs, function).filter(x, order=order)

        def anew(W=W, x=x):
            return diffuse(TIME, jgsp.laplacian(jgsp.Graph.from_adjacency(W), "symmetric"), x)

        def heat(lam):
            return np.exp(-TIME * lam)

        calls = {
            "Heat": (ready(diffuse, TIME, L, x), partial(filtered, heat)),
            "A function": (
                ready(jgsp.apply, lambda lam: jnp.exp(-TIME * lam), L, x),
                partial(filtered, heat),
            ),
            "Polynomial": (
                ready(jgsp.apply, polynomial, L, x),
                partial(peers.pygsp_filter, theirs, COEFFICIENTS, x),
            ),
            "Heat, from the adjacency": (
                ready(anew),
                lambda W=W: filtered(heat, peers.pygsp_graph(W, "normalized")),
            ),
        }
        for name, (ours, peer) in calls.items():
            table.add((name, graph.num_nodes), race({"jgsp": ours, "PyGSP": peer}))
    table.summarise()


def _new_graph(index, least=20):
    graph = knn(least + index * 389 % PASSES)  # Every size once, in no order.
    return diffuse(TIME, jgsp.laplacian(graph, "symmetric"), signal(graph.num_nodes, 3))


def _new_parameter(L, x, index):
    return diffuse(0.1 + index * 389 % PASSES / 20, L, x)


def _new_function(L, x, index):
    return jgsp.apply(lambda lam: 1 / (1 + (1 + index / 100) * lam), L, x)


def _loop(body):
    events = []
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, *_, **__: events.append(1) if "backend_compile" in event else None
    )
    if body in (_new_parameter, _new_function):
        body = partial(body, jgsp.laplacian(knn(100), "symmetric"), signal(100, 3))
    body(0)
    first = len(events)
    seconds = timed(lambda: [body(i).block_until_ready().size for i in range(PASSES)])[1]
    compiled, before = len(events) - first, megabytes("VmRSS")
    for index in range(PASSES):
        body(index).block_until_ready()
    return first, compiled, f"{seconds:.1f}", megabytes("VmRSS") - before


def run_loops():
    """Count what XLA compiles in a new process; then see whether a second loop adds memory."""
    columns = "Programs for the first", "For all others", "Seconds", "Growth MB"
    row(f"{PASSES:,} new", *columns, heading=True)
    bodies = {
        "sizes from 20": _new_graph,
        "sizes from 5,000": partial(_new_graph, least=5000),
        "heat times": _new_parameter,
        "lambdas": _new_function,
    }
    for name, body in bodies.items():
        row(name, *in_a_new_process(_loop, body))


@contextmanager
def _one_core_busy():
    process = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        yield
    finally:
        process.kill()
        process.wait()


def _mean_call(run, seconds=1.0):
    """A median would hide the calls that wait for the other process."""
    times = []
    while sum(times) < seconds:
        times.append(timed(run)[1])
    return 1e3 * np.mean(times)


def _tasks(sizes):
    for graph in (make(size) for size in sizes for make in (knn, power_law)):
        L, matrix = jgsp.laplacian(graph, "symmetric"), peers.doubled_shift(graph.to_scipy())
        for channels in 1, 16, 64:
            x = signal(L.size, channels)
            yield f"Filter, {channels} channels", graph, contestants(L, matrix, x)["jgsp"]
        yield "Weight gradient", graph, to_weights(graph, signal(L.size, 16))["jgsp"]
    graph = knn(sizes[0])
    yield "16 eigenpairs", graph, ready(jgsp.fourier_basis, jgsp.laplacian(graph), 16)
    graph = knn(1000)
    yield "All eigenpairs", graph, ready(jgsp.fourier_basis, jgsp.laplacian(graph))


def run_busy(sizes=(3_000, 100_000)):
    row("Task", "Nodes", "Edges", "Idle ms", "One core busy ms", "Slowdown", heading=True)
    for name, graph, run in _tasks(sizes):
        run()
        idle = _mean_call(run)
        with _one_core_busy():
            busy = _mean_call(run)
        times = f"{idle:.3g}", f"{busy:.3g}", f"{busy / idle:.1f}"
        row(name, graph.num_nodes, graph.num_edges, *times)
