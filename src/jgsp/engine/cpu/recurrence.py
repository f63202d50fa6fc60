"""The kernel's inner loops over a matrix's entries: a step of a recurrence, and its gradient."""

from typing import Any

from jgsp.engine.cpu.machine import indices, inlined, ints, native
from jgsp.engine.cpu.vectors import (
    add_row_sums,
    fill,
    gather,
    is_run,
    load,
    numbers,
    per_channel,
    per_row,
    prefetch,
    prefetch_entries,
    store,
)
from jgsp.engine.layout import SLICE

PIECE = 64 * SLICE
"""The entries of a slice that are summed plainly."""
AHEAD = 16 * SLICE
"""How many entries ahead to prefetch."""

Entries = tuple[int, int, int]
"""The addresses of columns and values, and the entry up to which to prefetch rows."""


@inlined
def _add_entries(zero: Any, entries: Entries, term: int, anchor: Any, entry: int, stop: int) -> Any:
    (columns, values, scattered), total = entries, zero
    while entry < stop:
        if zero.width < 8 or entry < scattered:
            prefetch_entries(zero, columns, values, entry, 3 * AHEAD)
        if zero.width >= 8 and entry < scattered:
            prefetch(zero, term, zero.width, columns, entry + AHEAD)
        if zero.width < 8 and is_run(zero, columns, entry):  # Lattices are full of these.
            neighbours = load(zero, term, indices(columns)[entry])
        else:
            neighbours = gather(zero, term, zero.width, columns, entry)
        total += per_row(zero, values, entry) * (neighbours - anchor)
        entry += SLICE
    return total


@inlined
def _add_hub(zero: Any, entries: Entries, term: int, anchor: Any, start: int, stop: int) -> Any:
    """Add up pieces of long rows by Kahan's method, so that rounding does not pile up."""
    total = lost = zero
    for first in range(start, stop, PIECE):
        part = _add_entries(zero, entries, term, anchor, first, min(first + PIECE, stop)) - lost
        total, before = total + part, total
        lost = (total - before) - part
    return total


@inlined
def _span(offsets: int, row: int) -> tuple[int, int]:
    tiers = ints(offsets)
    return tiers[row // SLICE] * SLICE + row % SLICE, tiers[row // SLICE + 1] * SLICE


@inlined
def _gain(zero: Any, task: Any, doubled: bool) -> Any:
    interval = numbers(zero, task.interval)
    return 1.0 if task.powers else (4.0 if doubled else 2.0) / (interval[1] - interval[0])


@inlined
def mixed_sources(zero: Any, task: Any, k: int, row: int, skip: int) -> Any:
    """Mix the source planes, from number ``skip`` on, with the coefficients of term ``k``."""
    table, total = task.coefficients + k * task.term_bytes, zero
    for j in range(skip, task.filters):
        total += per_channel(zero, table, j) * load(zero, task.sources + j * task.plane_bytes, row)
    return total


@native
def advance(
    zero: Any, task: Any, planes: int, k: int, doubled: bool, source: int, rows: tuple[int, int]
) -> None:
    """Replace the term beside term ``k``, adding the sources' term ``source`` unless it is -1."""
    is_usual = not (task.powers or task.careful or task.diagonal or task.scattered)
    if is_usual and (source < 0 or task.filters == 1):  # A second copy, with its branches gone.
        _advance(zero, task, planes, k, doubled, source, rows, True)
    else:
        _advance(zero, task, planes, k, doubled, source, rows, False)


@inlined
def _advance(
    zero: Any,
    task: Any,
    planes: int,
    k: int,
    doubled: bool,
    source: int,
    rows: tuple[int, int],
    is_usual: bool,
) -> None:
    powers, careful = (0, 0) if is_usual else (task.powers, task.careful)
    diagonal, scattered = (0, 0) if is_usual else (task.diagonal, task.scattered)
    entries = task.columns, task.values, max(0, scattered - AHEAD - SLICE)
    offsets, sources = task.offsets, task.sources
    term, other = planes + k % 2 * task.plane_bytes, planes + (1 - k % 2) * task.plane_bytes
    sums = planes + 2 * task.plane_bytes if careful else other
    factor = _gain(zero, task, doubled)
    echo = factor * numbers(zero, task.interval)[0] + (0 if careful else 2 if doubled else 1)
    gain, shift, weight = fill(zero, factor), fill(zero, echo), zero
    if source >= 0:
        weight = per_channel(zero, task.coefficients + source * task.term_bytes, 0)

    for row in range(rows[0], rows[1], zero.rows):
        own = load(zero, term, row)
        anchor = zero if diagonal else own
        start, stop = _span(offsets, row)
        if stop - start <= PIECE:
            total = _add_entries(zero, entries, term, anchor, start, stop)
        else:
            total = _add_hub(zero, entries, term, anchor, start, stop)
        if diagonal:
            total += per_row(zero, diagonal, row) * own
        if not powers:
            total = gain * total - (shift * own + load(zero, sums, row))
        if source >= 0:
            total += weight * load(zero, sources, row)
            if not is_usual and task.filters > 1:
                total += mixed_sources(zero, task, source, row, 1)
        store(total, sums, row)
        if careful:
            store(total - own, other, row)


@native
def add_gradient(
    zero: Any, task: Any, left: int, right: int, k: int, rows: tuple[int, int]
) -> None:
    """Add the gradient of ``⟨left, M right⟩`` in each entry, as step ``k`` weighs it."""
    symmetric = not (task.diagonal or task.mass)  # Then the part that would cancel can go.
    gain = fill(zero, _gain(zero, task, k > 1) * (0.5 if symmetric else 1.0))
    columns, out = task.columns, task.out
    for row in range(rows[0], rows[1], zero.rows):
        own_left, own_right = load(zero, left, row), load(zero, right, row)
        anchor = zero if task.diagonal else own_right
        scale = gain * per_row(zero, task.mass, row) if task.mass else gain
        start, stop = _span(task.offsets, row)
        for entry in range(start, stop, SLICE):
            factor = own_left
            if symmetric:
                factor -= gather(zero, left, zero.width, columns, entry)
            change = gather(zero, right, zero.width, columns, entry) - anchor
            add_row_sums(scale * factor * change, out, entry)
        if task.diagonal:
            add_row_sums(scale * own_left * own_right, task.out_diagonal, row)
