"""Cutting one task into tickets that threads can share, so that rows stay in cache.

Rows are cut into chunks, and steps into rounds of ``depth``. Within a round, each chunk is first
advanced on its own, over a trapezoid that narrows by the pattern's reach at each step; then the
triangular gaps around chunks are filled. Within either shape, one cache-sized block of rows after
another passes through all the round's steps. Where rows read from afar, the depth is one.

A factored matrix takes two passes a step. The first is over the hidden rows that lie, in
proportion, where the block's own rows do.
"""

from typing import Any

from jgsp.engine.cpu import protocol as p
from jgsp.engine.cpu.machine import inlined, ints, native, struct
from jgsp.engine.cpu.tasks import as_task, passes, sweep_pass, work_before
from jgsp.engine.layout import SLICE

as_tiling, TILING_BYTES = struct("task threads chunks depth skew block_rows tickets")

BLOCK_BYTES = 384 << 10
"""What a block may take of a core's own cache."""
WAKE_BYTES = 6 << 20
"""What a thread's blocks may leave behind them in the shared cache, for later blocks to read."""
SHARED_WORK = 1 << 20
"""The work, in multiplications or so, below which waking a second thread does not pay."""
CHUNK_WORK = 1 << 17
"""The least work in one step of a chunk, when there are more chunks than threads."""
SCATTERED_BYTES = 1 << 20
"""The size of a plane beyond which reading from afar is worth prefetching."""


@native
def cut(plan: Any, task_address: int, threads: int, address: int) -> None:
    """Fill in the tiling of a task."""
    task, tiling = as_task(task_address), as_tiling(address)
    slices, width, itemsize = task.rows // SLICE, plan[p.WIDTH], plan[p.ITEMSIZE]
    entries = ints(task.offsets)[task.extent // SLICE] * SLICE
    work = (entries + (4 + task.mixed // 4) * task.rows) * max(width, 8) // 2
    threads = min(threads, plan[p.CHUNKS]) if work * task.steps >= SHARED_WORK else 1
    planes = (2 + task.careful + (task.hidden > 0)) * (
        2 if task.mode == p.GRADIENT else 1
    ) + task.filters
    row_bytes = planes * width * itemsize + entries * (4 + itemsize) // max(task.rows, 1)

    reach = -(-max(1, task.reach) // SLICE)  # In slices.
    depth = min(WAKE_BYTES // (reach * SLICE * row_bytes), 1 + slices // threads // (2 * reach))
    rounds = -(-passes(task) // max(depth, 1))
    depth = -(-passes(task) // rounds)
    if depth > 1:
        chunks = min(4, slices // threads // (2 * (depth - 1) * reach)) * threads
    else:
        chunks = max(1, min(work // CHUNK_WORK, 8)) * threads
    if 4 * reach > slices and task.plane_bytes > SCATTERED_BYTES:
        task.scattered = entries

    tiling.task, tiling.threads, tiling.depth = task_address, threads, depth
    tiling.chunks = min(chunks, plan[p.CHUNKS]) if threads > 1 else 1
    tiling.skew, tiling.block_rows = (
        reach * SLICE,
        max(1, BLOCK_BYTES // row_bytes // SLICE) * SLICE,
    )
    tiling.tickets = rounds * tickets_per_round(tiling)


@inlined
def tickets_per_round(tiling: Any) -> int:
    """Count a round's trapezoids, and the gaps that follow them."""
    return tiling.chunks if tiling.depth == 1 else 2 * tiling.chunks + 1


@native
def _chunk_start(tiling: Any, task: Any, chunk: int) -> int:
    low, high = 0, task.rows // SLICE
    if tiling.depth > 1:
        return high * chunk // tiling.chunks * SLICE
    # Rows may be sorted by length, so cut where the work is equal.
    before = work_before(task, 0)
    share = before + (work_before(task, high) - before) * chunk // tiling.chunks
    while low < high:
        middle = (low + high) // 2
        if work_before(task, middle) < share:
            low = middle + 1
        else:
            high = middle
    return low * SLICE


@native
def run_ticket(tiling: Any, ticket: int) -> None:
    """Advance one trapezoid, or one gap, through its round."""
    task, skew = as_task(tiling.task), tiling.skew
    round_, index = divmod(ticket, tickets_per_round(tiling))
    is_gap = index >= tiling.chunks
    chunk = index - tiling.chunks if is_gap else index
    start = _chunk_start(tiling, task, chunk)
    stop = start if is_gap else _chunk_start(tiling, task, chunk + 1)
    slope = -skew if is_gap else skew
    levels = min(tiling.depth, passes(task) - round_ * tiling.depth)
    for edge in range(start, stop + (levels - 1) * (skew - slope), tiling.block_rows):
        for level in range(levels):
            first = max(edge - level * skew, start + level * slope, 0)
            last = min(edge + tiling.block_rows - level * skew, stop - level * slope, task.rows)
            if first < last:
                sweep_pass(tiling.task, round_ * tiling.depth + level, chunk, first, last)
