"""Sharing numbered tickets among XLA's own threads.

Threads claim tickets in order, and only those that can start, so a helper that the pool starts late
or that loses its core while it waits holds nobody up. A job is on the heap, and the last thread to
leave frees it: a helper may outlive the call.
"""

import sys

from jgsp.engine.cpu import xla
from jgsp.engine.cpu.machine import (
    LINE,
    call,
    calloc,
    fetch_add,
    free,
    inlined,
    madvise,
    native,
    replace_if,
    struct,
    wait_for,
    words,
)

as_job, _ = struct("frame detail tickets period split broken")
_CLAIMED, FINISHED, _USERS, SLOTS, _JOB_BYTES = (n * LINE for n in range(2, 7))
_HUGE_PAGE, _MADV_HUGEPAGE, _IS_LINUX = 2 << 20, 14, sys.platform == "linux"


@inlined
def claim(address: int) -> int:
    """Give the next ticket once it can start, or -1 if there is none."""
    job = as_job(address)
    while True:
        ticket: int = fetch_add(address + _CLAIMED, 0)
        if ticket >= job.tickets:
            return -1
        index = ticket % job.period
        wait_for(address + FINISHED, ticket - index + (job.split if index >= job.split else 0))
        if replace_if(address + _CLAIMED, ticket, ticket + 1):
            return ticket


@inlined
def leave(address: int) -> None:
    if fetch_add(address + _USERS, -1) == 1:
        free(address)


@native
def run(frame: int, worker: int, detail: int, order: tuple[int, int, int], threads: int) -> bool:
    """Call ``worker`` on up to ``threads`` threads; tell whether all tickets went well.

    A worker takes the job's address, counts each ticket as ``FINISHED``, and leaves. ``order``
    holds the number of tickets, how many make a round, and how many of those make its first phase.
    A phase starts when all before it have finished.
    """
    address = calloc(_JOB_BYTES, 1)
    if not address:
        return False
    job = as_job(address)
    job.frame, job.detail = frame, detail
    job.tickets, job.period, job.split = order
    words(address + _USERS)[0] = threads + 1
    for _ in range(threads - 1):
        if not xla.schedule(frame, worker, address):
            leave(address)
    call(worker, (address,))
    wait_for(address + FINISHED, job.tickets)
    sound = not job.broken
    leave(address)
    return sound


@inlined
def ask_for_huge_pages(start: int, size: int) -> None:
    """Faulting in a result's small pages would cost as much as the arithmetic."""
    page = -(-start // _HUGE_PAGE) * _HUGE_PAGE
    pages = (start + size - page) // _HUGE_PAGE
    if _IS_LINUX and pages > 0:
        madvise(page, pages * _HUGE_PAGE, _MADV_HUGEPAGE)
