"""Read damaged files under caps on time and memory: ``trials FOLDER SEEDS SKIP FAMILY...``.

Each trial has a line: its name, printed before it starts, and then its outcome. Its files stay in
the folder until the next trial, so those that end the process can be looked at.
"""

import os
import random
import resource
import signal
import sys
import traceback
import warnings
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

import jgsp
from benchmarks.measure import peak_megabytes
from jgsp.datasets import store
from jgsp.filters import Heat
from jgsp.filters.response import Response
from jgsp.graphs.batching import unstacked
from jgsp.storage import container
from tests.damage import harms, originals
from tests.datasets.samples import write

CPU_SECONDS, SECONDS, MEMORY = 20, 300, 2 << 30


def limit_memory():
    """Be a small machine. The hard limit leaves room for what threads reserve and never use."""
    resource.setrlimit(resource.RLIMIT_DATA, (3 * MEMORY, 3 * MEMORY))
    sysconf = os.sysconf
    pages = {"SC_PHYS_PAGES": MEMORY // sysconf("SC_PAGE_SIZE")}
    os.sysconf = lambda name: pages.get(name) or sysconf(name)


def damage(folder, files, rng):
    write(folder, files)
    path = folder / (name := rng.choice(sorted(files)))
    if path.suffix == ".jgsp" and rng.random() < 0.85:  # With a checksum to match.
        container.write(path, *harms.edited(*container.read(path), rng))
    else:
        path.write_bytes(harms.harmed(files[name], rng))


def is_own(frame):
    return Path(jgsp.__file__).parent in Path(frame.filename).parents


def origin(error):
    """Look behind the functions that only put a file's name before an error."""
    raiser = traceback.extract_tb(error.__traceback__)[-1].name
    is_passed_on = error.__context__ and raiser in ("reading", "read_mesh", "load")
    return origin(error.__context__) if is_passed_on else error


def is_deliberate(error):
    frame = traceback.extract_tb(origin(error).__traceback__)[-1]
    return is_own(frame) and "raise " in frame.line


def use(value):
    """Filter with whatever was loaded."""
    if isinstance(value, list):
        return [use(item) for item in value]
    if isinstance(value, jgsp.Graph | jgsp.hodge.Complex):
        if value.edges.ndim > 2:
            return use(unstacked(value))
        if isinstance(value, jgsp.Graph):
            return use(jgsp.adjacency(value.undirected()))
        return use(jgsp.hodge.laplacian(value, 1))
    if isinstance(value, jgsp.Operator | jgsp.Basis):
        operator = getattr(value, "operator", value)
        if operator.bounds.ndim > 1:
            return use(unstacked(value))
        return np.asarray(jgsp.apply(Heat(0.1), value, np.ones(operator.size)))
    if isinstance(value, Response):
        with suppress(Exception):  # Parameters of the wrong shape fail in use, loaded or not.
            np.asarray(jgsp.apply(value, jgsp.laplacian(originals.graph()), np.ones(5)))


def trial(folder, read):
    """Raise unless reading gives a result that can be used, or an error that names the file."""
    try:
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            value = read(folder)
    except (ValueError, OSError, MemoryError) as error:
        if str(folder) in str(error) and is_deliberate(error) and len(str(error)) < 2000:
            return "refused"
        raise
    try:
        use(value) if any(folder.glob("*.jgsp")) else None
    except (ValueError, TypeError, MemoryError) as error:
        if not is_deliberate(error):
            raise
    return "read"


def trials(root, seeds, families):
    for family in families:
        for name, (files, read) in originals.FAMILIES[family](root).items():
            read(write(folder := root / family / name, files))
            yield from ((name, seed, folder, files, read) for seed in range(seeds))


def main(root, seeds, skip, *families):
    store.download = None
    limit_memory()
    remaining = islice(trials(Path(root), int(seeds), families), int(skip), None)
    for name, seed, folder, files, read in remaining:
        damage(folder, files, random.Random(f"{name} {seed}"))
        print(f"{name}, seed {seed}: ", end="", flush=True)
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)  # Either one ends the process.
        signal.alarm(SECONDS)
        try:
            outcome = trial(folder, read)
        except Exception as error:
            frames = traceback.extract_tb(origin(error).__traceback__)
            own = [frame for frame in frames if is_own(frame)][-1:]
            places = [f"{Path(frame.filename).name}:{frame.lineno}" for frame in own + frames[-1:]]
            outcome = f"{' '.join(places)} {error!a:.300}".replace("\n", " ")
        if peak_megabytes() * 10**6 > MEMORY:
            sys.exit("It took too much memory.")
        print(outcome, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
