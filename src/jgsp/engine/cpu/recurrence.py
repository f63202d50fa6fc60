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

Rows = tuple[int, int]
Span = tuple[int, int, int]
"""A tile's first row, its first entry, and the end of its slice."""
Entries = tuple[int, int, int]
"""The addresses of columns and values, and the entry up to which to prefetch rows."""


@inlined
def _neighbours(zero: Any, entries: Entries, term: int, entry: int) -> Any:
    columns, values, scattered = entries
    if zero.width < 8 or entry < scattered:
        prefetch_entries(zero, columns, values, entry, 3 * AHEAD)
    if zero.width >= 8 and entry < scattered:
        prefetch(zero, term, zero.width, columns, entry + AHEAD)
    if zero.width < 8 and is_run(zero, columns, entry):  # Lattices are full of these.
        return load(zero, term, indices(columns)[entry])
    return gather(zero, term, zero.width, columns, entry, zero.width)


@inlined
def _add_entries(zero: Any, entries: Entries, term: int, anchor: Any, entry: int, stop: int) -> Any:
    total = zero
    while entry < stop:
        neighbours = _neighbours(zero, entries, term, entry)
        total += per_row(zero, entries[1], entry) * (neighbours - anchor)
        entry += SLICE
    return total


@inlined
def _is_filling(zero: Any, columns: int, row: int, first: int) -> bool:
    """Tell whether each row reads only itself throughout a piece, and so has ended."""
    for entry in range(first, first + PIECE, SLICE):
        for i in range(zero.rows):
            if ints(columns)[entry + i] != row + i:
                return False
    return True


@inlined
def _add_hub(zero: Any, entries: Entries, term: int, anchor: Any, span: Span) -> Any:
    """Add up pieces of long rows by Kahan's method, so that rounding does not pile up."""
    row, start, stop = span
    total = lost = zero
    for first in range(start, stop, PIECE):
        if first + PIECE <= stop and _is_filling(zero, entries[0], row, first):
            break
        part = _add_entries(zero, entries, term, anchor, first, min(first + PIECE, stop)) - lost
        total, before = total + part, total
        lost = (total - before) - part
    return total


@inlined
def _add_row(zero: Any, entries: Entries, term: int, anchor: Any, span: Span) -> Any:
    _, start, stop = span
    if stop - start <= PIECE:
        return _add_entries(zero, entries, term, anchor, start, stop)
    return _add_hub(zero, entries, term, anchor, span)


@inlined
def _span(offsets: int, row: int) -> Span:
    tiers = ints(offsets)
    return row, tiers[row // SLICE] * SLICE + row % SLICE, tiers[row // SLICE + 1] * SLICE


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


@inlined
def _is_usual(task: Any) -> bool:
    """Loops have a second copy for this case, from which the compiler drops the branches."""
    return not (task.powers or task.careful or task.diagonal or task.scattered)


@inlined
def _settings(task: Any, is_usual: bool) -> tuple[int, Entries]:
    diagonal, scattered = (0, 0) if is_usual else (task.diagonal, task.scattered)
    return diagonal, (task.columns, task.values, max(0, scattered - AHEAD - SLICE))


@inlined
def _plan_step(
    zero: Any, task: Any, planes: int, k: int, doubled: bool, source: int, is_usual: bool
) -> Any:
    """Give the plane of term ``k``, and all that :func:`_end_row` needs to replace the other."""
    powers, careful, filters = (0, 0, 1) if is_usual else (task.powers, task.careful, task.filters)
    term, other = planes + k % 2 * task.plane_bytes, planes + (1 - k % 2) * task.plane_bytes
    sums = planes + 2 * task.plane_bytes if careful else other
    gain = _gain(zero, task, doubled)
    shift = gain * numbers(zero, task.interval)[0] + (0 if careful else 2 if doubled else 1)
    weight = zero
    if source >= 0:
        weight = per_channel(zero, task.coefficients + source * task.term_bytes, 0)
    factors = fill(zero, gain), fill(zero, shift), weight
    return term, (factors, (powers, careful, filters, source), (other, sums, task.sources))


@inlined
def _end_row(
    zero: Any, task: Any, step: Any, diagonal: int, row: int, own: Any, total: Any
) -> None:
    (gain, shift, weight), (powers, careful, filters, source), (other, sums, sources) = step
    if diagonal:
        total += per_row(zero, diagonal, row) * own
    if not powers:
        total = gain * total - (shift * own + load(zero, sums, row))
    if source >= 0:
        total += weight * load(zero, sources, row)
        if filters > 1:
            total += mixed_sources(zero, task, source, row, 1)
    store(total, sums, row)
    if careful:
        store(total - own, other, row)


@native
def advance(zero: Any, task: Any, k: int, doubled: bool, source: int, rows: Rows) -> None:
    """Replace the term beside term ``k``, adding the sources' term ``source`` unless it is -1."""
    if _is_usual(task) and (source < 0 or task.filters == 1):
        _advance(zero, task, k, doubled, source, rows, True)
    else:
        _advance(zero, task, k, doubled, source, rows, False)


@inlined
def _advance(
    zero: Any, task: Any, k: int, doubled: bool, source: int, rows: Rows, is_usual: bool
) -> None:
    (diagonal, entries), offsets = _settings(task, is_usual), task.offsets
    term, step = _plan_step(zero, task, task.work, k, doubled, source, is_usual)
    is_plain, read = diagonal or task.hidden, task.work if task.hidden else term
    for row in range(rows[0], rows[1], zero.rows):
        own = load(zero, term, row)
        anchor = zero if is_plain else own
        total = _add_row(zero, entries, read, anchor, _span(offsets, row))
        _end_row(zero, task, step, diagonal, row, own, total)


@native
def lift(zero: Any, task: Any, planes: int, k: int, rows: Rows) -> None:
    """Multiply term ``k`` by the inner factor, into the hidden rows of the first plane."""
    term, offsets = planes + k % 2 * task.plane_bytes, task.offsets
    entries = _settings(task, False)[1]
    for row in range(rows[0], rows[1], zero.rows):
        store(_add_row(zero, entries, term, zero, _span(offsets, row)), planes, row)


@native
def retrace(zero: Any, task: Any, k: int, rows: Rows) -> None:
    """Add what Clenshaw's term ``k`` and x's term ``k - 1`` give the gradient; step both down.

    Running x's recurrence backwards means that no term need be stored.
    """
    if _is_usual(task) and (task.filters == 1 or task.mixed):
        _retrace(zero, task, k, rows, True)
    else:
        _retrace(zero, task, k, rows, False)


@inlined
def _retrace(zero: Any, task: Any, k: int, rows: Rows, is_usual: bool) -> None:
    (diagonal, entries), offsets = _settings(task, is_usual), task.offsets
    adjoint, mass, out = task.work + 3 * task.plane_bytes, task.mass, task.out
    left, left_step = _plan_step(
        zero, task, adjoint, k, True, -1 if task.mixed else k - 1, is_usual
    )
    right, right_step = _plan_step(zero, task, task.work, k - 1, True, -1, is_usual)
    symmetric = not (diagonal or mass)  # Then the part that would cancel can be left out.
    is_plain, is_hidden = diagonal or task.hidden, 0 < task.hidden <= rows[0]
    steps_down, far_left, far_right = k > 1 and not is_hidden, left, right
    if is_hidden:
        left, right = adjoint, task.work
    elif task.hidden:
        far_left, far_right = adjoint, task.work
    gain = fill(zero, _gain(zero, task, k > 1) * (-0.5 if symmetric else 1.0))

    for row in range(rows[0], rows[1], zero.rows):
        own_left, own_right = load(zero, left, row), load(zero, right, row)
        left_anchor, right_anchor = (zero, zero) if is_plain else (own_left, own_right)
        weighed = own_left * per_row(zero, mass, row) if mass else own_left
        left_total = right_total = zero
        span = _span(offsets, row)
        _, start, stop = span
        entry = start
        while entry < stop:
            values = per_row(zero, entries[1], entry)
            lefts = _neighbours(zero, entries, far_left, entry) - left_anchor
            rights = _neighbours(zero, entries, far_right, entry) - right_anchor
            left_total, right_total = left_total + values * lefts, right_total + values * rights
            add_row_sums(gain, (lefts if symmetric else weighed) * rights, out, entry)
            entry += SLICE
        if diagonal:
            add_row_sums(gain, weighed * own_right, task.out_diagonal, row)
        if steps_down:
            if stop - start > PIECE:
                left_total = _add_hub(zero, entries, far_left, left_anchor, span)
                right_total = _add_hub(zero, entries, far_right, right_anchor, span)
            _end_row(zero, task, left_step, diagonal, row, own_left, left_total)
            _end_row(zero, task, right_step, diagonal, row, own_right, right_total)
