"""Eigenpairs of many small symmetric matrices: Householder's reduction, then implicit QL.

LAPACK would spend most of its time on calls and on padding, and its own threads would go on
spinning in the way of XLA's. Matrices are kept row by row, in rows of whole vectors.
"""

import math
from typing import Any

from jgsp.engine.cpu import jobs, xla
from jgsp.engine.cpu.machine import (
    LINE,
    calloc,
    fetch_add,
    free,
    inlined,
    ints,
    native,
    symbol,
)
from jgsp.engine.cpu.tasks import zero_fill
from jgsp.engine.cpu.vectors import fill, load, numbers, store, zero_tile

PLAN, SIZE, POSITIONS, ENTRIES = range(4)
"""The operands. The plan holds the padded size and the bytes in a number of the vectors."""
VALUES, VECTORS = range(2)
"""The results."""

_LANES, _EPS, _MAX_SWEEPS = 8, 2.0**-53, 100
_MEMBERS_PER_TICKET = 4


@inlined
def _mix_rows(
    zero: Any, matrix: int, width: int, weights: int, rows: int, span: int, out: int
) -> None:
    """Set ``out`` to the weighted sum of the first rows."""
    for column in range(0, span, _LANES):
        total = zero
        for row in range(rows):
            total += fill(zero, numbers(zero, weights)[row]) * load(
                zero, matrix, row * width + column
            )
        store(total, out, column)


@inlined
def _take_outer(zero: Any, matrix: int, width: int, left: int, right: int, rows: int) -> None:
    """Subtract the outer product of two vectors from the leading block."""
    for column in range(0, rows, _LANES):
        part = load(zero, right, column)
        for row in range(rows):
            place = row * width + column
            store(
                load(zero, matrix, place) - fill(zero, numbers(zero, left)[row]) * part,
                matrix,
                place,
            )


@native
def _reduce(zero: Any, matrix: int, width: int, size: int, lines: int) -> None:
    """Fill the first two lines with the tridiagonal matrix, and leave a reflector in each row."""
    diagonal, couplings, image = (
        numbers(zero, lines),
        numbers(zero, lines + 8 * width),
        lines + 16 * width,
    )
    for i in range(size - 1, 0, -1):
        reflector = matrix + 8 * i * width
        v, q, squares = numbers(zero, reflector), numbers(zero, image), 0.0
        diagonal[i], couplings[i - 1] = v[i], v[i - 1]
        for j in range(i - 1):
            squares += v[j] * v[j]
        if squares < _EPS**4:
            zero_fill(reflector, reflector + 8 * width)
            continue
        couplings[i - 1] = -math.copysign(math.sqrt(squares + v[i - 1] ** 2), v[i - 1])
        v[i - 1] -= couplings[i - 1]
        scale, overlap = (
            math.sqrt(2 / (squares + v[i - 1] ** 2)),
            0.0,
        )  # The reflection is I - v vᵀ.
        for j in range(width):
            v[j] = scale * v[j] if j < i else 0.0
        _mix_rows(zero, matrix, width, reflector, i, i, image)
        for j in range(i):
            overlap += v[j] * q[j]
        for j in range(width):
            q[j] = q[j] - overlap / 2 * v[j] if j < i else 0.0
        _take_outer(zero, matrix, width, reflector, image, i)
        _take_outer(zero, matrix, width, image, reflector, i)
    diagonal[0] = numbers(zero, matrix)[0]


@native
def _accumulate(zero: Any, matrix: int, width: int, size: int, lines: int) -> None:
    """Replace the reflectors by their product, with one basis vector in each row."""
    values, image = numbers(zero, matrix), lines + 16 * width
    for i in range(size):
        row = matrix + 8 * i * width
        _mix_rows(zero, matrix, width, row, i, i, image)
        _take_outer(zero, matrix, width, row, image, i)
        zero_fill(row, row + 8 * width)
        values[i * width + i] = 1.0
    for i in range(size):
        for j in range(i):
            values[i * width + j], values[j * width + i] = (
                values[j * width + i],
                values[i * width + j],
            )


@native
def _diagonalise(zero: Any, matrix: int, width: int, size: int, lines: int) -> bool:
    """Chase each coupling away by rotations, which turn the rows too; tell whether that ended."""
    d, e = numbers(zero, lines), numbers(zero, lines + 8 * width)
    first = sweeps = 0
    while first < size - 1:
        last = first
        while last < size - 1 and not abs(e[last]) <= _EPS:
            last += 1
        if last == first:
            first, sweeps = first + 1, 0
            continue
        sweeps += 1
        if sweeps > _MAX_SWEEPS:
            return False
        ratio = (d[first + 1] - d[first]) / (2 * e[first])  # For Wilkinson's shift.
        lead = (
            d[last] - d[first] + e[first] / (ratio + math.copysign(math.sqrt(ratio**2 + 1), ratio))
        )
        sine, cosine, moved = 1.0, 1.0, 0.0
        for i in range(last - 1, first - 1, -1):
            bulge, rest = sine * e[i], cosine * e[i]
            squares = bulge**2 + lead**2
            e[i + 1] = math.sqrt(squares)
            if squares < 1e-290:
                sine, cosine = 0.0, 1.0
            else:  # Dividing by the square need not wait for the root.
                sine, cosine = bulge / squares * e[i + 1], lead / squares * e[i + 1]
            level = d[i + 1] - moved
            turned = (d[i] - level) * sine + 2 * cosine * rest
            moved, lead = sine * turned, cosine * turned - rest
            d[i + 1] = level + moved
            s, c = fill(zero, sine), fill(zero, cosine)
            for place in range(i * width, (i + 1) * width, _LANES):
                upper, lower = load(zero, matrix, place), load(zero, matrix, place + width)
                store(c * upper - s * lower, matrix, place)
                store(s * upper + c * lower, matrix, place + width)
        d[first], e[first], e[last] = d[first] - moved, lead, 0.0
    return True


@inlined
def _operand(frame: int, index: int, member: int, members: int, itemsize: int) -> tuple[int, int]:
    """Give a member's address and its count of numbers, however many batch axes there are."""
    buffer = xla.argument(frame, index)
    count = xla.element_count(buffer) // members
    return xla.data(buffer) + member * count * itemsize, count


@native
def _fetch(zero: Any, frame: int, member: int, members: int, matrix: int, size: int) -> float:
    """Add up the symmetric part of the member's entries, in a unit near the largest; give that."""
    padded, width = ints(xla.data(xla.argument(frame, PLAN)))[0], -(-size // _LANES) * _LANES
    positions, count = _operand(frame, POSITIONS, member, members, 4)
    address, given = _operand(frame, ENTRIES, member, members, 8)
    entries, values, unit = numbers(zero, address), numbers(zero, matrix), 0.0
    zero_fill(matrix, matrix + 8 * size * width)
    for k in range(given):
        if k < count:
            row, column = ints(positions)[k] >> 16, ints(positions)[k] & 0xFFFF
        else:
            row, column = divmod(k, padded)
        if 0 <= row < size and column < size:
            values[row * width + column] += entries[k] / 2
            values[column * width + row] += entries[k] / 2
            unit = abs(entries[k]) if abs(entries[k]) > unit or entries[k] != entries[k] else unit
    unit = 1.0 if unit == 0 else 2.0 ** math.frexp(unit)[1] if math.isfinite(unit) else math.nan
    for place in range(size * width):
        values[place] *= 1 / unit
    return unit


@inlined
def _write_columns(
    target: Any, padded: int, source: Any, width: int, order: Any, size: int
) -> None:
    for row in range(size):
        for column in range(size):
            target[row * padded + column] = source[order[column] * width + row]


@native
def _decompose(frame: int, member: int, members: int, work: int) -> None:
    zero, plan = zero_tile(64, 8, 1), ints(xla.data(xla.argument(frame, PLAN)))
    padded, itemsize = plan[0], plan[1]
    size = max(0, min(ints(_operand(frame, SIZE, member, members, 4)[0])[0], padded))
    width = -(-size // _LANES) * _LANES
    lines, matrix = work, work + 24 * width
    unit = _fetch(zero, frame, member, members, matrix, size)
    if size and unit == unit:
        _reduce(zero, matrix, width, size, lines)
        _accumulate(zero, matrix, width, size, lines)
        unit = unit if _diagonalise(zero, matrix, width, size, lines) else math.nan

    found, order = numbers(zero, lines), ints(lines + 16 * width)
    for i in range(size):
        place = i
        while place and found[order[place - 1]] > found[i]:
            order[place], place = order[place - 1], place - 1
        order[place] = i
    values = numbers(zero, xla.data(xla.result(frame, VALUES)) + member * padded * 8)
    for i in range(padded):
        values[i] = unit * found[order[i]] if i < size else 0.0
    if unit != unit:
        for place in range(size * width):
            numbers(zero, matrix)[place] = unit
    out = xla.data(xla.result(frame, VECTORS)) + member * padded * padded * itemsize
    zero_fill(out, out + padded * padded * itemsize)
    if itemsize == 4:
        _write_columns(
            numbers(zero_tile(32, 8, 1), out), padded, numbers(zero, matrix), width, order, size
        )
    else:
        _write_columns(numbers(zero, out), padded, numbers(zero, matrix), width, order, size)


def decompose_members(address: int) -> int:
    """Work on a job, whose detail is the number of members."""
    job, work, ticket = jobs.as_job(address), 0, jobs.claim(address)
    while ticket >= 0:
        room = ints(xla.data(xla.argument(job.frame, PLAN)))[0] + _LANES
        work = work if work else calloc(8 * room * (room + 3) + LINE, 1)
        first = ticket * _MEMBERS_PER_TICKET
        for member in range(first, min(first + _MEMBERS_PER_TICKET, job.detail)):
            if work:
                _decompose(job.frame, member, job.detail, -(-work // LINE) * LINE)
            else:
                job.broken = 1
        fetch_add(address + jobs.FINISHED, 1)
        ticket = jobs.claim(address)
    free(work)
    jobs.leave(address)
    return 0


def handle(frame: int) -> int:
    """Serve one call."""
    if xla.answer_version_query(frame):
        return 0
    members, vectors = xla.element_count(xla.argument(frame, SIZE)), xla.result(frame, VECTORS)
    if not members:
        return 0
    itemsize = ints(xla.data(xla.argument(frame, PLAN)))[1]
    jobs.ask_for_huge_pages(xla.data(vectors), xla.element_count(vectors) * itemsize)
    tickets = -(-members // _MEMBERS_PER_TICKET)
    threads = min(tickets, xla.thread_count(frame))
    if jobs.run(
        frame, symbol("jgsp_decompose_members"), members, (tickets, tickets, tickets), threads
    ):
        return 0
    return xla.new_error(frame, symbol("jgsp_failure"))
