"""A task: one tile of channels of one member of a batch, with the addresses that it works on.

Its work arrays are *planes* of one tile's width, in row order. A recurrence takes three: two for
alternating terms, and one for Reinsch's running sum. A gradient has two recurrences. After them
come a plane for each filter that is read, one for each that is written, the tile's coefficients,
and the inner products. A factored matrix's hidden rows lie behind the others in a recurrence's
first plane, from ``hidden`` to ``extent``; they are swept before each step.

A task that mixes channels reads all ``mixed`` columns of y, which fill ``filters`` planes. The
tiles of a member then follow one another in the same work arrays.
"""

from typing import Any

from jgsp.engine.cpu import protocol as p
from jgsp.engine.cpu import xla
from jgsp.engine.cpu.machine import LINE, call, inlined, ints, native, struct, symbol, words
from jgsp.engine.layout import SLICE

as_task, TASK_BYTES = struct(
    "sweep mode powers careful degree steps size rows hidden extent reach nodes channels lanes "
    "filters mixed is_last order offsets columns values diagonal scattered interval "
    "given given_channels x y balance mass out out_diagonal moments "
    "work plane_bytes sources results coefficients term_bytes tables table_bytes broken"
)

PLAIN_DEGREE = 48
"""Up to this degree the usual recurrence, which moves less memory, is accurate enough."""


@inlined
def plan_of(frame: int) -> Any:
    return ints(xla.member(xla.argument(frame, p.PLAN), 0, 4))


@inlined
def tile_count(plan: Any) -> int:
    return -(-plan[p.CHANNELS] // plan[p.WIDTH])


@inlined
def members(frame: int) -> int:
    return xla.length(xla.result(frame, p.OUT), 0)


@inlined
def group_size(frame: int) -> int:
    """Count the members in a run that adds to one table of inner products."""
    return -(-members(frame) // xla.length(xla.result(frame, p.MOMENTS), 0))


@native
def operand(frame: int, index: int, member: int) -> int:
    itemsize = 4 if index < p.ENTRIES else plan_of(frame)[p.ITEMSIZE]
    return xla.member(xla.argument(frame, index), member, itemsize)


@inlined
def _shifted(address: int, shift: int) -> int:
    return address + shift if address else 0


@native
def prepare(frame: int, member: int, tile: int, slot: int, address: int) -> bool:
    """Fill in a task; tell whether its slices lie inside the pattern's arrays."""
    plan, task = plan_of(frame), as_task(address)
    width, itemsize, filters = plan[p.WIDTH], plan[p.ITEMSIZE], plan[p.FILTERS]
    task.sweep = words(symbol("jgsp_sweeps"))[plan[p.KERNEL]]
    task.mixed = filters if plan[p.MIXES] else 0
    filters = -(-filters // width) if task.mixed else filters
    task.term_bytes = filters * width * itemsize * (width if task.mixed else 1)
    task.mode, task.powers, task.broken, task.scattered = plan[p.MODE], plan[p.POWERS], 0, 0
    task.nodes, task.channels, task.filters = plan[p.NODES], plan[p.CHANNELS], filters
    task.lanes = min(width, task.channels - tile * width)
    task.degree = max(0, min(ints(operand(frame, p.DEGREE, member))[0], plan[p.TERMS] - 1))
    task.steps = (2 if task.mode == p.GRADIENT else 1) * task.degree + 1
    task.careful = not task.powers and task.degree > PLAIN_DEGREE
    task.size = ints(operand(frame, p.SIZE, member))[0]
    task.rows = -(-task.size // SLICE) * SLICE
    task.reach = ints(operand(frame, p.REACH, member))[0]

    capacity = xla.length(xla.argument(frame, p.ORDER), 1)
    all_rows = (xla.length(xla.argument(frame, p.OFFSETS), 1) - 1) * SLICE
    task.hidden = capacity if all_rows > capacity else 0
    task.extent = all_rows if task.hidden else task.rows
    stored = xla.member_size(xla.argument(frame, p.COLUMNS))
    task.order, task.offsets = operand(frame, p.ORDER, member), operand(frame, p.OFFSETS, member)
    task.columns, task.values = operand(frame, p.COLUMNS, member), operand(frame, p.ENTRIES, member)
    task.diagonal = 0 if plan[p.NO_DIAGONAL] else task.values + stored * itemsize
    task.interval, task.mass = operand(frame, p.INTERVAL, member), operand(frame, p.MASS, member)
    task.balance = operand(frame, p.BALANCE, member)

    x_shift = tile * width * itemsize
    y_shift = tile * plan[p.TERMS] * task.term_bytes if task.mixed else x_shift * filters
    task.given_channels = xla.length(xla.argument(frame, p.COEFFICIENTS), 2)
    task.given = operand(frame, p.COEFFICIENTS, member) + (
        y_shift if task.given_channels > 1 or task.mixed else 0
    )
    task.x = _shifted(operand(frame, p.X, member), x_shift)
    task.y = _shifted(operand(frame, p.Y, member), 0 if task.mixed else y_shift)
    group = member // group_size(frame)
    task.moments = _shifted(xla.member(xla.result(frame, p.MOMENTS), group, itemsize), y_shift)
    task.out = xla.member(xla.result(frame, p.OUT), member, itemsize)
    task.out_diagonal = task.out + stored * itemsize
    if task.mode == p.DESCENT or (task.mode == p.ASCENT and not task.mixed):
        task.out = _shifted(task.out, y_shift if task.mode == p.ASCENT else x_shift)
    if task.mode == p.DESCENT and filters == 1 and task.careful and not task.mixed:
        # One filter can be summed either way, and Clenshaw's partial sums grow with the degree.
        task.mode, task.x, task.y = p.ASCENT, task.y, 0

    task.work = -(-xla.member(xla.result(frame, p.WORK), slot, itemsize) // LINE) * LINE
    task.plane_bytes = (all_rows * width + p.STAGGER) * itemsize
    task.sources = task.work + (6 if task.mode == p.GRADIENT else 3) * task.plane_bytes
    task.results = task.sources + (filters * task.plane_bytes if task.y else 0)
    writes_bank = task.mode == p.ASCENT and task.out != 0
    task.coefficients = task.results + (filters * task.plane_bytes if writes_bank else 0)
    task.tables = task.coefficients + (0 if task.mixed else task.degree + 1) * task.term_bytes
    task.table_bytes = (
        (task.degree + 1) * task.term_bytes * (1 if task.mixed else plan[p.TILE_ROWS])
    )
    task.is_last = tile == tile_count(plan) - 1
    if task.mixed and tile > 0:
        task.y = 0  # The tile before this one has left it in the planes.
    if task.mixed and xla.length(xla.result(frame, p.WORK), 0) > 1:
        task.tables, task.moments = task.moments, 0  # A whole task has nothing to collect.

    if not 0 <= task.size <= min(capacity, task.nodes):
        return False
    offsets, disorder = ints(task.offsets), False
    for i in range(task.extent // SLICE):
        disorder |= offsets[i] > offsets[i + 1]
    last = offsets[task.extent // SLICE]
    while task.extent > task.hidden > 0 and offsets[task.extent // SLICE - 1] == last:
        task.extent -= SLICE
    return not disorder and offsets[0] >= 0 and last * SLICE <= stored


@native
def zero_fill(start: int, stop: int) -> None:
    target = ints(start)
    for i in range((stop - start) // 4):
        target[i] = 0


@inlined
def begin(address: int, chunks: int) -> None:
    """Take step -1, which fetches the coefficients; clear each chunk's table of inner products."""
    task = as_task(address)
    sweep(address, -1, 0, 0, 0)
    if task.moments:
        zero_fill(task.tables, task.tables + chunks * task.table_bytes)


@inlined
def sweep(address: int, step: int, chunk: int, first: int, last: int) -> None:
    call(as_task(address).sweep, (address, step, chunk, first, last))


@inlined
def passes(task: Any) -> int:
    return 2 * task.steps if task.hidden else task.steps


@inlined
def _beside(task: Any, row: int) -> int:
    """Give the hidden row that lies as far through its kind as this one does."""
    share = (task.extent - task.hidden) * row // max(task.rows, 1)
    return task.hidden + share // SLICE * SLICE


@inlined
def sweep_pass(address: int, number: int, chunk: int, first: int, last: int) -> None:
    """Take a step over these rows or, before it, over the hidden rows beside them."""
    task = as_task(address)
    if task.hidden and number % 2 == 0:
        first, last = _beside(task, first), _beside(task, last)
    sweep(address, number // 2 if task.hidden else number, chunk, first, last)


@inlined
def work_before(task: Any, index: int) -> int:
    """Count the tiers before a slice, and two for each slice; also those of hidden rows."""
    offsets, hidden = ints(task.offsets), _beside(task, index * SLICE) // SLICE
    return offsets[index] + 2 * index + (offsets[hidden] + hidden if task.hidden else 0)


@inlined
def finish(address: int, chunks: int) -> bool:
    """Take the step after the last, which collects the tables; tell whether all was sound."""
    task = as_task(address)
    if task.moments:
        sweep(address, task.steps, chunks, 0, 0)
    return not task.broken
