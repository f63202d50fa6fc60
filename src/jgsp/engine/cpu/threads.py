"""Serving a call of the recurrence.

Given several sets of work arrays, a ticket is a whole task; given one, tasks take turns and a
ticket is a part of one.
"""

from jgsp.engine.cpu import jobs, tasks, xla
from jgsp.engine.cpu import protocol as p
from jgsp.engine.cpu.machine import fetch_add, inlined, ints, native, stack_bytes, symbol
from jgsp.engine.cpu.tasks import TASK_BYTES, as_task, group_size, members, plan_of, tile_count
from jgsp.engine.cpu.tiling import TILING_BYTES, as_tiling, cut, run_ticket, tickets_per_round


@inlined
def _tasks_per_ticket(frame: int) -> int:
    """Tasks that add to the same result stay on one thread."""
    plan = plan_of(frame)
    is_shared = plan[p.MODE] == p.GRADIENT or plan[p.MIXES]
    return group_size(frame) * tile_count(plan) if is_shared else 1


@native
def _run_whole_tasks(frame: int, first: int, last: int, slot: int) -> bool:
    address, tiles = stack_bytes(TASK_BYTES), tile_count(plan_of(frame))
    for index in range(first, min(last, members(frame) * tiles)):
        if not tasks.prepare(frame, index // tiles, index % tiles, slot, address):
            return False
        tasks.begin(address, 1)
        for number in range(tasks.passes(as_task(address))):
            tasks.sweep_pass(address, number, 0, 0, as_task(address).rows)
        if not tasks.finish(address, 1):
            return False
    return True


def run_tickets(address: int) -> int:
    """Work on a job, whose detail is a tiling or, for whole tasks, 0."""
    job, slot, ticket = jobs.as_job(address), -1, jobs.claim(address)
    while ticket >= 0:
        if job.detail:
            run_ticket(as_tiling(job.detail), ticket)
        else:
            slot = fetch_add(address + jobs.SLOTS, 1) if slot < 0 else slot
            each = _tasks_per_ticket(job.frame)
            if not _run_whole_tasks(job.frame, ticket * each, (ticket + 1) * each, slot):
                job.broken = 1
        fetch_add(address + jobs.FINISHED, 1)
        ticket = jobs.claim(address)
    jobs.leave(address)
    return 0


@inlined
def _run(frame: int, tiling: int, order: tuple[int, int, int], threads: int) -> bool:
    return jobs.run(frame, symbol("jgsp_run_tickets"), tiling, order, threads)


@native
def _share_task(frame: int, member: int, tile: int, threads: int) -> bool:
    task, address = stack_bytes(TASK_BYTES), stack_bytes(TILING_BYTES)
    if not tasks.prepare(frame, member, tile, 0, task):
        return False
    cut(plan_of(frame), task, threads, address)
    tiling = as_tiling(address)
    tasks.begin(task, tiling.chunks + 1)
    order = tiling.tickets, tickets_per_round(tiling), tiling.chunks
    return _run(frame, address, order, tiling.threads) and tasks.finish(task, tiling.chunks + 1)


@native
def _ready_results(frame: int) -> None:
    plan = plan_of(frame)
    for index in range(p.WORK + 1):
        buffer = xla.result(frame, index)
        start, size = xla.member(buffer, 0, 1), xla.member_size(buffer) * plan[p.ITEMSIZE]
        jobs.ask_for_huge_pages(start, xla.length(buffer, 0) * size)
        for member in range(0 if index == p.WORK else xla.length(buffer, 0)):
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
        tickets = -(-members(frame) * tile_count(plan) // _tasks_per_ticket(frame))
        sound = _run(frame, 0, (tickets, tickets, tickets), min(threads, slots))
    else:
        for member in range(members(frame)):
            for tile in range(tile_count(plan)):
                sound &= _share_task(frame, member, tile, threads)
    return 0 if sound else xla.new_error(frame, symbol("jgsp_failure"))
