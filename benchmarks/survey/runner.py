"""Running the entries one after another, each under a cap on time, and keeping the results."""

import hashlib
import json
import multiprocessing
import os
import signal
import sys
import time
from contextlib import redirect_stdout, suppress
from fnmatch import fnmatchcase
from functools import partial
from itertools import takewhile
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

import jgsp
from benchmarks.measure import timed
from benchmarks.survey import report
from benchmarks.survey.catalogue import JOBS
from benchmarks.survey.worker import PLAN, serve

CAP_SECONDS, START_SECONDS = 45, 300
# One process serves many entries, which then share inputs and compiled code. That code is never
# freed, and Linux allows a process 65,530 mappings, so the process is replaced in good time.
MOST_MAPPINGS = 45_000
# Workers are forked with these loaded, so a first call counts compiling but not importing.
LOADED = ["jgsp.nn", "jgsp.gp", "jgsp.plot", "numba", "pygsp", "networkx", "benchmarks.pyg"]


class Worker:
    def __init__(self, scratch, *settings):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([serve.__module__, *LOADED])
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, scratch, *settings))
        self.process.start()
        theirs.close()
        self.is_spent = False
        if not self.pipe.poll(START_SECONDS):
            raise TimeoutError("The survey's worker did not start.")
        self.pipe.recv()

    def measure(self, task, cap):
        """Give the cells that were measured. One that was begun and not ended holds a fault."""
        cells, deadline = {}, time.monotonic() + cap
        self.pipe.send(task)
        with suppress(EOFError):
            while self.pipe.poll(max(deadline - time.monotonic(), 0)):
                if (news := self.pipe.recv()) is None:
                    mappings = Path(f"/proc/{self.process.pid}/maps").read_text().count("\n")
                    self.is_spent = mappings > MOST_MAPPINGS
                    return cells
                who, size, cell = news
                cells.setdefault(who, {})[size] = cell
        self.is_spent = True
        return cells

    def stop(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)  # With the command that it may be running.
        self.process.join()


def _folder(*settings):
    """Results are kept only for the code and the settings that gave them."""
    here, digest = Path(__file__).parent, hashlib.sha256(repr(settings).encode())
    for file in sorted([*Path(jgsp.__file__).parent.rglob("*.py"), *here.rglob("*.py")]):
        digest.update(file.read_bytes())
    return here.parents[1] / "build" / "survey" / digest.hexdigest()[:12]


def tasks(jobs, full):
    """Pair jobs with their ways. A limit on time drops the last, so each feature is seen first."""
    pairs = []
    for job in jobs:
        entry, case = JOBS[job]
        ways = entry.ways.split() if full or not case else []
        pairs += [(job, way) for way in (ways if "command" in ways else ["eager", *ways])]
    return sorted(pairs, key=lambda pair: list(PLAN).index(pair[1]))


def _measured(tasks, cap, *settings):
    with TemporaryDirectory() as scratch:
        worker = None
        try:
            for task in tasks:
                worker = worker or Worker(scratch, *settings)
                cells, seconds = timed(partial(worker.measure, task, cap))
                print(f"{seconds:5.1f} s  {', '.join(task)}", file=sys.stderr, flush=True)
                yield task[0], cells
                if worker.is_spent:
                    worker = worker.stop()
        finally:
            if worker:
                worker.stop()


def run(
    sizes=(None,),
    names=(),
    full=False,
    again=False,
    folder=None,
    minutes=None,
    cap=CAP_SECONDS,
    clock="wall",
):
    """The first of ``sizes`` replaces every entry's usual size."""
    chosen = [job for job in JOBS if not names or any(fnmatchcase(job, name) for name in names)]
    if not chosen:
        sys.exit(f"No entry matches {', '.join(names)}. Their names are in survey/catalogue.")
    folder = folder or _folder(sizes[0], full)
    folder.mkdir(parents=True, exist_ok=True)
    file, end = (
        folder / "results.json",
        time.monotonic() + 60 * (inf if minutes is None else minutes),
    )
    results = json.loads(file.read_text()) if file.exists() else {}
    if again:
        results = {job: cells for job, cells in results.items() if job not in chosen}

    def left():
        return [(job, way) for job, way in tasks(chosen, full) if way not in results.get(job, ())]

    in_time = takewhile(lambda _: time.monotonic() < end, left())
    for job, cells in _measured(in_time, cap * (3 if full else 1), sizes[0], full):
        results.setdefault(job, {}).update(cells)
        file.with_suffix(".part").write_text(json.dumps(results))
        file.with_suffix(".part").replace(file)
    results = {job: results.get(job, {}) for job in chosen}
    with (folder / "table.md").open("w") as table, redirect_stdout(table):
        report.table(results, clock)
    report.summary(results, clock)
    if left():
        print(f"\nTime ran out before {len(left())} of {len(tasks(chosen, full))} runs.")
    print(f"Every measurement is in {folder / 'table.md'}.", file=sys.stderr)
