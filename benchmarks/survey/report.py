"""Running the entries one after another, and printing them with the worst first."""

import hashlib
import json
import multiprocessing
import os
import signal
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import jgsp
from benchmarks.measure import row
from benchmarks.survey.catalogue import CATALOGUE
from benchmarks.survey.worker import SIZES, survey

CAP_SECONDS, WORST, LEAST_MB = 90, 30, 2
# Workers are forked with these loaded, so a first call counts compiling but not importing.
LOADED = ["jgsp.nn", "jgsp.gp", "jgsp.plot", "numba", "pygsp", "networkx", "torch_geometric"]
TIMES = ["First s", "Tiny ms", "Usual ms", "Tenfold ms", "Time growth", "Over expected"]
COLUMNS = ["Feature", "Way", "Usual size", *TIMES, "Tenfold MB", "MB growth", "Compiles anew"]
COLUMNS += ["Peer", "Peer tiny ms", "Tiny ratio", "Peer usual ms", "Usual ratio"]
RANKINGS = {"Usual ratio": 1, "Tiny ratio": 1, "Over expected": -1, "MB growth": -1, "First s": -1}


def _folder(*settings):
    """Results are kept only for the code and the settings that gave them."""
    here, digest = Path(__file__).parent, hashlib.sha256(repr(settings).encode())
    for file in sorted([*Path(jgsp.__file__).parent.rglob("*.py"), *here.rglob("*.py")]):
        digest.update(file.read_bytes())
    return here.parents[1] / "build" / "survey" / digest.hexdigest()[:12]


def _measure(name, usual, full, file):
    context, unfinished = multiprocessing.get_context("forkserver"), file.with_suffix(".part")
    context.set_forkserver_preload([survey.__module__, *LOADED])
    with TemporaryDirectory() as scratch:
        process = context.Process(target=survey, args=(name, usual, full, unfinished, scratch))
        process.start()
        try:
            process.join(CAP_SECONDS * (3 if full else 1))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.join()
    unfinished.replace(file)


def _over(a, b):
    return a / b if a and b else None


def _rows(entry, usual, result, clock):
    def cell(who, size, key):
        return result.get(who, {}).get(size, {}).get(key)

    def ms(who, size):
        return (clocks := cell(who, size, "steady")) and 1e3 * clocks[clock]

    for way in (who for who in result if who not in entry.peers):
        firsts = [clocks[clock] for size in SIZES[:2] if (clocks := cell(way, size, "first"))]
        growth = _over(ms(way, "tenfold"), ms(way, "usual"))
        small, large = cell(way, "usual", "MB"), cell(way, "tenfold", "MB")
        anew = "each call" if cell(way, "tiny", "repeats") else cell(way, "resized", "compilations")
        cells = [entry.name, way, usual, firsts[0] if firsts else None]
        cells += [*(ms(way, size) for size in SIZES), growth, _over(growth, 10**entry.growth)]
        cells += [large, _over(large, max(small or 0, LEAST_MB)), anew]
        peers, labels = entry.peers if way in ("eager", "jit") else (), {}
        for size in SIZES[:2]:
            best = min((p for p in peers if ms(p, size)), key=lambda p: ms(p, size), default=None)
            cells += [ms(best, size), _over(ms(best, size), ms(way, size))]
            labels[best and best + " (stopped)" * bool(cell(best, size, "stopped"))] = None
        cells.insert(-4, ", ".join(filter(None, labels)))
        yield dict(zip(COLUMNS, cells, strict=True))


def _print(cells):
    shown = (
        (f"{c:.3g}" if c < 999 else round(c)) if isinstance(c, float) else c for c in cells.values()
    )
    row(*("" if c is None else c for c in shown))


def run(sizes=(None,), names=(), full=False, again=False, folder=None, clock="wall"):
    """The first of ``sizes`` replaces every entry's usual size."""
    folder, rows, faults = (folder or _folder(sizes[0], full)).resolve(), [], []
    folder.mkdir(parents=True, exist_ok=True)
    row(*COLUMNS, heading=True)
    for name, entry in CATALOGUE.items():
        if names and not any(part in name for part in names):
            continue
        file = folder / f"{name.replace(' ', '-')}.json"
        if again or not file.exists():
            _measure(name, sizes[0], full, file)
        result = json.loads(file.read_text())
        for cells in _rows(entry, sizes[0] or entry.usual, result, int(clock == "cpu")):
            rows.append(cells)
            _print(cells)
        for who, cells in result.items():
            faults += [(name, who, size, c["fault"]) for size, c in cells.items() if "fault" in c]
    for column, sign in RANKINGS.items():
        print(f"\nThe worst by {column!r}:\n")
        row(*COLUMNS, heading=True)
        ranked = sorted((r for r in rows if r[column]), key=lambda r: sign * r[column])
        for cells in ranked[:WORST]:
            _print(cells)
    print(f"\n{len(faults)} measurements failed.\n")
    for fault in faults:
        print("- {}, {}, {}: {}".format(*fault))
