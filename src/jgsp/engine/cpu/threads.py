"""Serving a call from XLA on XLA's own threads.

Threads claim numbered tickets in order and wait only for tickets already claimed, so a helper
that the pool starts late, or never, holds nobody up. Given several sets of work arrays, a ticket
is a whole task; given one, tasks take turns and a ticket is a part of one.
"""

import sys

from jgsp.engine.cpu import protocol as p
from jgsp.engine.cpu import tasks, xla
from jgsp.engine.cpu.machine import (
    LINE,
    calloc,
    fetch_add,
    free,
    inlined,
    ints,
    madvise,
    native,
    stack_bytes,
    struct,
    symbol,
    wait_for,
    words,
)
from jgsp.engine.cpu.tasks import TASK_BYTES, as_task, plan_of, tile_count
from jgsp.engine.cpu.tiling import TILING_BYTES, as_tiling, cut, needed_before, run_ticket

# A job is on the heap, and the last thread to leave frees it: a helper may outlive the call.
_as_job, _ = struct("frame tiling tickets broken")
_CLAIMED, _FINISHED, _USERS, _SLOTS, _JOB_BYTES = (n * LINE for n in range(2, 7))
_HUGE_PAGE, _MADV_HUGEPAGE, _IS_LINUX = 2 << 20, 14, sys.platform == "linux"


@inlined
def _members(frame: int) -> int:
    return xla.length(xla.result(frame, p.OUT), 0)


@native
def _run_whole_tasks(frame: int, first: int, last: int, slot: int) -> bool:
    address, tiles = stack_bytes(TASK_BYTES), tile_count(plan_of(frame))
    for index in range(first, last):
        if not tasks.prepare(frame, index // tiles, index % tiles, slot, address):
            return False
        tasks.begin(address, 1)
        for step in range(as_task(address).steps):
            tasks.sweep(address, step, 0, 0, as_task(address).rows)
        if not tasks.finish(address, 1):
            return False
    return True


@native
def _work(address: int) -> None:
    job, slot = _as_job(address), -1
    while True:
        ticket = fetch_add(address + _CLAIMED, 1)
        if ticket >= job.tickets:
            return
        if job.tiling:
            wait_for(address + _FINISHED, needed_before(as_tiling(job.tiling), ticket))
            run_ticket(as_tiling(job.tiling), ticket)
        else:
            slot = fetch_add(address + _SLOTS, 1) if slot < 0 else slot
            each = _members(job.frame) * tile_count(plan_of(job.frame)) // job.tickets
            if not _run_whole_tasks(job.frame, ticket * each, (ticket + 1) * each, slot):
                job.broken = 1
        fetch_add(address + _FINISHED, 1)


@inlined
def _leave(address: int) -> None:
    if fetch_add(address + _USERS, -1) == 1:
        free(address)


def help_out(address: int) -> int:
    """Work on a job from a thread of XLA's pool."""
    _work(address)
    _leave(address)
    return 0


@native
def _run(frame: int, tiling: int, tickets: int, threads: int) -> bool:
    """Finish all tickets with up to ``threads`` threads; tell whether that went well."""
    address = calloc(_JOB_BYTES, 1)
    if not address:
        return False
    job = _as_job(address)
    job.frame, job.tiling, job.tickets, words(address + _USERS)[0] = frame, tiling, tickets, threads
    for _ in range(threads - 1):
        if not xla.schedule(frame, symbol("jgsp_help_out"), address):
            _leave(address)
    _work(address)
    wait_for(address + _FINISHED, tickets)
    sound = not job.broken
    _leave(address)
    return sound


@native
def _share_task(frame: int, member: int, tile: int, threads: int) -> bool:
    task, address = stack_bytes(TASK_BYTES), stack_bytes(TILING_BYTES)
    if not tasks.prepare(frame, member, tile, 0, task):
        return False
    cut(plan_of(frame), task, threads, address)
    tiling = as_tiling(address)
    tasks.begin(task, tiling.chunks + 1)
    return _run(frame, address, tiling.tickets, tiling.threads) and tasks.finish(
        task, tiling.chunks + 1
    )


@native
def _ready_results(frame: int) -> None:
    plan = plan_of(frame)
    for index in range(p.WORK + 1):
        buffer = xla.result(frame, index)
        start, size = xla.member(buffer, 0, 1), xla.member_size(buffer) * plan[p.ITEMSIZE]
        page = -(-start // _HUGE_PAGE) * _HUGE_PAGE
        pages = (start + xla.length(buffer, 0) * size - page) // _HUGE_PAGE
        if _IS_LINUX and pages > 0:  # Faulting in small pages costs as much as the arithmetic.
            madvise(page, pages * _HUGE_PAGE, _MADV_HUGEPAGE)
        for member in range(0 if index == p.WORK else _members(frame)):
            written = 0  # Sums start from zero, and padding nodes stay zero.
            if index == p.OUT and plan[p.MODE] != p.GRADIENT:
                live = max(0, ints(tasks.operand(frame, p.SIZE, member))[0])
                written = live * (size // plan[p.NODES])
            tasks.zero_fill(start + member * size + written, start + (member + 1) * size)


def handle(frame: int) -> int:
    """Serve one call."""
    if xla.answer_version_query(frame):
        return 0
    _ready_results(frame)
    plan, threads = plan_of(frame), xla.thread_count(frame)
    slots, sound = xla.length(xla.result(frame, p.WORK), 0), True
    if slots > 1:
        # The tiles of one member all add to the same gradient, so they stay on one thread.
        tickets = _members(frame) * (1 if plan[p.MODE] == p.GRADIENT else tile_count(plan))
        sound = _run(frame, 0, tickets, min(threads, slots))
    else:
        for member in range(_members(frame)):
            for tile in range(tile_count(plan)):
                sound &= _share_task(frame, member, tile, threads)
    return 0 if sound else xla.new_error(frame, symbol("jgsp_failure"))
