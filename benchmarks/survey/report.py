"""Turning the measurements into one long table, and a summary with the worst first."""

from collections import Counter

import numpy as np

from benchmarks.measure import row
from benchmarks.survey.catalogue import JOBS

WORST, SIZES = 8, ("tiny", "usual", "tenfold")
# Below these, a ratio shows only noise or the allocator's rounding.
LEAST_MS, LEAST_MB = 20, 4
COLUMNS = ["Feature", "Way", "Size", "First call s", "ms", "MB", "Peer", "Peer ms", "Ratio"]


def _rows(results, clock):
    """Give a row for each of our own measurements, beside the fastest peer that agreed."""
    rows, which = {}, int(clock == "cpu")
    for job, cells in results.items():
        peers = JOBS[job][0].peers
        for way, size, cell in _flat(cells):
            if way in peers or "steady" not in cell:
                continue
            line = {"Feature": job, "Way": way, "Size": size, "work": cell["work"]}
            line |= {"First call s": cell["first"][which], "ms": 1e3 * cell["steady"][which]}
            line["MB"] = cell["MB"]
            rivals = [
                (1e3 * theirs["steady"][which], peer + ", stopped" * ("stopped" in theirs))
                for peer, at, theirs in _flat(cells)
                if peer in peers and at == size and "steady" in theirs and way in ("eager", "jit")
            ]
            if rivals:
                line["Peer ms"], line["Peer"] = min(rivals)
                line["Ratio"] = line["Peer ms"] / line["ms"]
            rows[job, way, size] = line
    return rows


def _flat(cells):
    for who, sizes in cells.items():
        for size, cell in sizes.items():
            yield who, size, cell


def _shown(value):
    if isinstance(value, float):
        return f"{value:.3g}" if value < 999 else round(value)
    return "" if value is None else value


def _print(lines, columns):
    row(*columns, heading=True)
    for line in lines:
        row(*(_shown(line.get(column)) for column in columns))


def _worst(title, lines, *columns, lowest=False):
    """Rank by the last column."""
    if lines := sorted(lines, key=lambda line: line[columns[-1]], reverse=not lowest):
        print(f"\n**{title}**\n")
        _print(lines[:WORST], ["Feature", *columns])


def _growths(rows):
    for (job, way, size), large in rows.items():
        if size == "tenfold" and (small := rows.get((job, way, "usual"))):
            growth, expected = large["ms"] / small["ms"], 10 ** JOBS[job][0].growth
            yield large | {
                "Growth": growth,
                "Expected": expected,
                "Over expected": growth / expected,
                "MB growth": large["MB"] / max(small["MB"], LEAST_MB),
            }


def _slowdowns(rows):
    for (job, way, size), odd in rows.items():
        entry, case = JOBS[job]
        if case and odd["work"] and (usual := rows.get((entry.name, way, size))):
            yield odd | {"Slowdown": odd["ms"] / usual["ms"] * usual["work"] / odd["work"]}


def _against_eager(rows, ways):
    for (job, way, size), line in rows.items():
        if way in ways and (eager := rows.get((job, "eager", size))):
            ratio = line["ms"] / eager["ms"]
            yield line | {"Eager ms": eager["ms"], "Over eager": ratio, "Eager over jit": 1 / ratio}


def _compilations(results):
    for job, cells in results.items():
        counts = {size: c.get("compilations", 0) for who, size, c in _flat(cells) if who == "eager"}
        resized = counts.pop("resized", 0)
        if resized or any(counts.values()):
            yield {"Feature": job, "At a new size": resized, "At each call": max(counts.values())}


def _counts(results, rows):
    ways = Counter(way for _, way, _ in rows)
    odd = sum(bool(JOBS[job][1]) for job, cells in results.items() if cells)
    done = sum(map(bool, results.values()))
    print(f"{done - odd} entries, and {odd} runs on odd inputs, gave {len(rows):,} timings:")
    print(", ".join(f"{count} {way}" for way, count in ways.most_common()) + ".")
    for size in SIZES[:2]:
        lines = (line for line in rows.values() if (line["Way"], line["Size"]) == ("eager", size))
        if ratios := [line["Ratio"] for line in lines if "Ratio" in line]:
            print(
                f"At the {size} size, {sum(r >= 1 for r in ratios)} of {len(ratios)} eager calls "
                f"beat their fastest peer; the median ratio is {np.median(ratios):.2g}."
            )
    anew = list(_compilations(results))
    repeated = [line["Feature"] for line in anew if line["At each call"]]
    print(f"{len(anew)} eager calls compile when the graph gains a node.")
    print(f"These compile at each call: {', '.join(repeated) or 'none'}.")


def table(results, clock):
    _print(_rows(results, clock).values(), COLUMNS)


def summary(results, clock):
    rows = _rows(results, clock)
    _counts(results, rows)
    growths = list(_growths(rows))
    slow = (line for line in growths if line["ms"] > LEAST_MS)
    _worst("Time at ten times the size", slow, "ms", "Growth", "Expected", "Over expected")
    linear = (line for line in growths if line["Expected"] == 10)
    _worst("Memory at ten times the size, where ten is expected", linear, "MB", "MB growth")
    _worst(
        "Odd inputs, by time for each node, edge and channel", _slowdowns(rows), "ms", "Slowdown"
    )
    longest = sorted(rows.values(), key=lambda line: line["First call s"] - line["ms"] / 1e3)
    waits = {
        line["Feature"]: line | {"Extra s": line["First call s"] - line["ms"] / 1e3}
        for line in longest
    }
    _worst("First calls", waits.values(), "Way", "Size", "First call s", "Extra s")
    for size in SIZES[:2]:
        raced = (
            r for r in rows.values() if "Ratio" in r and (r["Way"], r["Size"]) == ("eager", size)
        )
        title = f"The fastest peer's time over an eager call's, at the {size} size"
        _worst(title, raced, "ms", "Peer", "Peer ms", "Ratio", lowest=True)
    compiled = (line | {"jit ms": line["ms"]} for line in _against_eager(rows, ["jit"]))
    _worst("Eager calls beside jit", compiled, "Size", "Eager ms", "jit ms", "Eager over jit")
    transformed = _against_eager(rows, ["grad", "vmap"])
    _worst("A gradient, or a batch of four", transformed, "Way", "ms", "Eager ms", "Over eager")
    faults = [
        f"- {job}, {who}, {size}: {cell['fault']}"
        for job, cells in results.items()
        for who, size, cell in _flat(cells)
        if "fault" in cell
    ]
    print(f"\n**{len(faults)} measurements failed**", *(["", *faults] if faults else []), sep="\n")
