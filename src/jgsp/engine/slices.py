"""Host work on long arrays, in pieces that fit in cache and on all cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

PIECE = 1 << 16


def over_slices(function: Callable[[slice], Any], stop: int, start: int = 0) -> list[Any]:
    """Call a function, which should release the GIL, on each slice of a range."""
    return in_threads(function, [slice(i, min(i + PIECE, stop)) for i in range(start, stop, PIECE)])


def in_threads(function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
    if len(items) < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(min(len(items), os.cpu_count() or 1, 8)) as pool:
        return list(pool.map(function, items))
