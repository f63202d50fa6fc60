"""Timing contestants alike, and printing tables."""

import multiprocessing
import re
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import jax
import numpy as np

ROUNDS, ROUND_SECONDS, SLOW_SECONDS = 5, 0.1, 2.0


def race(contestants, tol=1e-4, unpad=lambda y: y):
    """Check that all give the first one's answer; then give each one's time in milliseconds.

    They take turns, so that a busy spell of the machine hits all. A time is the median call of
    the best round. One that takes seconds is run only until it is plainly out of the race.
    """
    expected, times = None, {}
    for name, run in contestants.items():
        answer = [np.asarray(part) for part in jax.tree.leaves(run())]
        if expected is None:
            expected = answer = [unpad(part) for part in answer]
        for ours, theirs in zip(expected, answer, strict=True):
            error = np.linalg.norm(ours.astype(float) - theirs) / np.linalg.norm(theirs)
            assert error < tol, f"{name} disagrees by {error:.1e}"
    del answer, expected
    for _ in range(ROUNDS):
        for name, run in contestants.items():
            others = [seconds for other, seconds in times.items() if other != name]
            if name in times and times[name] > max(SLOW_SECONDS, 1.5 * min(others[1:] or others)):
                continue
            times[name] = min(times.get(name, np.inf), _median_call(run))
    return {name: 1e3 * seconds for name, seconds in times.items()}


def _median_call(run):
    time.sleep(0.03)  # Lets the last contestant's threads stop spinning.
    calls = []
    while sum(calls) < ROUND_SECONDS:
        start = time.perf_counter()
        run()
        calls.append(time.perf_counter() - start)
    return np.median(calls)


def steady_time(run):
    """Give the milliseconds that ``run`` would get in a race."""
    run()
    return 1e3 * min(_median_call(run) for _ in range(ROUNDS))


def best_time(run, calls=3):
    """Give the seconds that the fastest of a few calls takes, after one that may compile."""
    run()
    return min(timed(run)[1] for _ in range(calls))


def timed(run):
    start = time.perf_counter()
    return run(), time.perf_counter() - start


def _repeated(run, limit, connection):
    connection.send("started")
    answer, seconds = timed(run)
    connection.send(None)
    repeats = [timed(run)[1] for _ in range(2 if seconds < limit / 6 else 0)]
    connection.send((answer, min([seconds, *repeats])))


def within_limit(run, limit):
    """Time a peer that may never end, in a process of its own; give its answer, or else None."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_repeated, args=(run, limit, theirs))
    process.start()
    theirs.close()
    try:
        ours.recv()
        if not ours.poll(limit):
            return None, limit
        ours.recv()
        return ours.recv()
    finally:
        process.kill()
        process.join()


def in_a_new_process(function, *arguments):
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, warnings.simplefilter, ["ignore"]) as pool:
        return pool.submit(function, *arguments).result()


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1000


def peak_megabytes():
    """Give this process's peak; getrusage would count its parent's too."""
    return megabytes("VmHWM")


def ready(function, *arguments):
    """Make a contestant of a JAX function."""
    return lambda: jax.block_until_ready(function(*arguments))


class Table:
    """Prints a row of times for each race, with the fastest peer's time over jgsp's."""

    def __init__(self, *labels):
        self.labels, self.ratios = labels, []

    def add(self, cells, times):
        if not self.ratios:
            row(*self.labels, *(f"{name} ms" for name in times), "Ratio", heading=True)
        ours, *peers = times.values()
        self.ratios.append(min(peers) / ours)
        row(*cells, *map(_rounded, times.values()), f"{self.ratios[-1]:.1f}")

    def summarise(self):
        mean = np.exp(np.log(self.ratios).mean())
        print(f"\nGeometric mean {mean:.1f}, lowest {min(self.ratios):.1f}\n")


def _rounded(value):
    return f"{value:.3g}" if value < 1000 else f"{value:.0f}"


def row(*cells, heading=False):
    print("|", " | ".join(f"{c:,}" if isinstance(c, int) else c for c in cells), "|", flush=True)
    if heading:
        print("|" + " --- |" * len(cells))
