"""Dropping rows that would run out of time or memory, and saying so."""

import gc
import math
import time
from contextlib import contextmanager

_deadline = math.inf


def start(seconds):
    global _deadline
    _deadline = time.monotonic() + seconds


def allows(what, seconds):
    """Tell whether something that may take so long can still begin."""
    if (left := _deadline - time.monotonic()) < seconds:
        print(f"Dropped {what}: it may take {seconds:.0f} s, and {max(left, 0):.0f} s are left.")
    return left >= seconds


@contextmanager
def unless_out_of_memory(what):
    try:
        yield
    except (MemoryError, RuntimeError) as error:  # XLA and torch raise the second.
        if not (isinstance(error, MemoryError) or "out of memory" in str(error).lower()):
            raise
        print(f"Dropped {what}: out of memory.")
    gc.collect()
