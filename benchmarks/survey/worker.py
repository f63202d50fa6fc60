"""Measuring entries, in a process that can be stopped."""

import ctypes
import gc
import logging
import os
import resource
import signal
import subprocess
import sys
import time
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

import jgsp
from benchmarks.measure import peak_megabytes, ready
from benchmarks.survey.catalogue import JOBS
from benchmarks.survey.entries import needs
from benchmarks.survey.inputs import Inputs

TINY, BATCH, MOST_BYTES = 100, 4, 12e9
STEADY_SECONDS, SLOW_SECONDS, PEER_SECONDS = 0.02, 0.2, 1
# Each cell costs a compilation. An eager call at a large size shows what jit would.
PLAN = {
    "eager": ["tiny", "usual", "tenfold"],
    "command": ["usual"],
    "grad": ["usual"],
    "jit": ["tiny"],
    "vmap": ["usual"],
}
SIGNALS, ORDERS = ("x", "y", "flow", "c"), (10, 20, 30, 50, 100, 200, 400)
REWEIGHTED = {
    "graph": ("graph", lambda graph: graph),
    "arcs": ("arcs", lambda graph: graph),
    "mesh": ("mesh", lambda mesh: mesh),
    "L": ("graph", lambda graph: jgsp.laplacian(graph)),
}
COMMAND = """import atexit, pathlib, jgsp.cli
atexit.register(lambda: pathlib.Path("status").write_text(open("/proc/self/status").read()))
jgsp.cli.app()"""
compilations = []


def _transformed(way, function, names, inputs):
    """Differentiate in signals, parameters and weights; map over signals, or else weights."""
    free = {name: inputs[name] for name in names if name in SIGNALS}
    fixed = {name: inputs[name] for name in names}
    if way == "grad" or not free:
        for name in REWEIGHTED.keys() & names:
            fixed[name] = source = inputs[REWEIGHTED[name][0]]
            free[name] = source.weights() if name == "mesh" else source.weights
    if way == "grad" and "layer" in names:
        free["layer"] = inputs["layer"]

    def call(free, fixed):
        given = fixed | free
        for name in REWEIGHTED.keys() & free:
            given[name] = REWEIGHTED[name][1](fixed[name].with_weights(free[name]))
        return function(*(given[name] for name in names))

    def energy(free, fixed):
        leaves = map(jnp.asarray, jax.tree.leaves(call(free, fixed)))
        return sum((abs(a) ** 2).sum() for a in leaves if jnp.issubdtype(a.dtype, jnp.inexact))

    if way == "grad":
        return ready(jax.jit(jax.grad(energy, allow_int=True)), free, fixed)
    batch = jax.tree.map(lambda a: jnp.stack([a * (1 + i) for i in range(BATCH)]), free)
    return ready(jax.jit(jax.vmap(call, (0, None))), batch, fixed)


def contestant(entry, way, inputs):
    function, names = entry.function()
    if way in ("grad", "vmap"):
        return _transformed(way, function, names, inputs)
    arguments = [inputs[name] for name in names]
    if way == "command":
        words = [sys.executable, "-c", COMMAND, *function(*arguments).split()]
        return partial(subprocess.run, words, check=True, capture_output=True, text=True)
    return ready(jax.jit(function) if way == "jit" else function, *arguments)


def _clocks():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([time.perf_counter(), time.process_time() + sum(children[:2])])


def _timed(run):
    start = _clocks()
    return run(), _clocks() - start


def _steady(run):
    calls = []
    while sum(wall for wall, _ in calls) < STEADY_SECONDS:
        calls.append(_timed(run)[1])
    return list(np.median(calls, axis=0))


def _watched(run):
    """Give the answer, and the call's wall and CPU seconds, added megabytes and compilations."""
    compilations.clear()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Brings the peak down to what is in use.
    before, (answer, seconds) = peak_megabytes(), _timed(run)
    return answer, list(seconds), peak_megabytes() - before, len(compilations)


def _measured(way, run, size):
    answer, first, peak, compiled = _watched(run)
    second = first
    if way == "command":
        peak = int(Path("status").read_text().split("VmHWM:")[1].split()[0]) // 1000
    elif compiled or size == "tiny" or first[0] < SLOW_SECONDS:
        _, second, peak, compiled = _watched(run)
    steady = _steady(run) if second[0] < SLOW_SECONDS / 2 else second
    return answer, {"first": first, "steady": steady, "MB": peak, "compilations": compiled}


def _numbers(answer):
    """Give a graph of any library as its adjacency matrix, and anything else as an array."""
    if isinstance(answer, jgsp.Graph):
        answer = answer.to_scipy()
    elif hasattr(answer, "adj"):
        answer = sys.modules["networkx"].to_scipy_sparse_array(answer, sorted(answer))
    answer = getattr(answer, "W", answer)
    return sparse.csr_array(answer) if sparse.issparse(answer) else np.squeeze(np.asarray(answer))


def _error(entry, ours, theirs):
    ours, theirs = ((entry.view or (lambda a: a))(_numbers(a)) * 1.0 for a in (ours, theirs))
    return float(np.sqrt(np.sum(abs(ours - theirs) ** 2) / np.sum(abs(theirs) ** 2)))


def _give_up(*_):
    raise TimeoutError


def _raced(entry, peer, inputs, answer):
    """Time a peer that agrees. One that takes an order gets the lowest at which it does."""
    for inputs["order"] in ORDERS if "order" in needs(peer) else [None]:
        run = partial(peer, *(inputs[name] for name in needs(peer)))
        try:
            signal.alarm(PEER_SECONDS)
            theirs, first = _timed(run)
        except TimeoutError:
            return {"steady": [PEER_SECONDS] * 2, "stopped": True}
        finally:
            signal.alarm(0)
        if (error := _error(entry, answer, theirs)) < entry.tol:
            return {"steady": _steady(run) if first[0] < SLOW_SECONDS else list(first)}
    raise ValueError(f"disagrees by {error:.1e}")


def _cells(job, way, usual, full):
    """Yield who is measured, at which size, and a function that measures."""
    entry, case = JOBS[job]
    usual, answers = entry.usual and (usual or entry.usual), {}
    sizes = {"usual": usual}
    if usual and (full or not case):
        sizes = {"tiny": TINY, "usual": usual, "tenfold": 10 * usual}

    def ours(size, inputs):
        answers[size], cost = _measured(way, contestant(entry, way, inputs), size)
        return cost | {"work": inputs.work()}

    def resized():
        run = contestant(entry, way, Inputs(entry.inputs, TINY + 1, case))
        return {"compilations": _watched(run)[-1]}

    for size in [size for size in sizes if full or size in PLAN[way]]:
        inputs = Inputs(entry.inputs, sizes[size], case)
        yield way, size, partial(ours, size, inputs)
        if way != "eager" or size not in answers:
            continue
        if size == "tiny" or (size == "usual" and (case or not entry.raced)):
            for label, peer in entry.peers.items():
                yield label, size, partial(_raced, entry, peer, inputs, answers[size])
        if size == "tiny":  # Last, since it writes over the files.
            yield way, "resized", resized


def serve(pipe, scratch, usual, full):
    """Report each cell as it begins and ends, so that what was measured outlasts the cap."""
    os.setsid()
    os.chdir(scratch)
    resource.setrlimit(resource.RLIMIT_DATA, (int(MOST_BYTES),) * 2)
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    signal.signal(signal.SIGALRM, _give_up)
    jax.config.update("jax_enable_compilation_cache", False)
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, _, **__: "backend_compile" in event and compilations.append(event)
    )
    with suppress(KeyError):
        sys.modules["torch"].set_grad_enabled(False)
    while True:
        gc.freeze()  # Or a collection would walk all that earlier entries have compiled.
        pipe.send(None)
        job, way = pipe.recv()
        with jax.enable_x64(JOBS[job][1] == "float64"):
            for who, size, measure in _cells(job, way, usual, full):
                pipe.send((who, size, {"fault": "stopped at the cap on time, or crashed"}))
                try:
                    cell = measure()
                except Exception as error:
                    words = " ".join(str(getattr(error, "stderr", None) or error).split())
                    cell = {"fault": f"{type(error).__name__}: {words[:200]}"}
                pipe.send((who, size, cell))
