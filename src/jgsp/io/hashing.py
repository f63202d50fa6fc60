"""Numbering tens of millions of names, for which Arrow's dictionaries take ten times as long.

A name is known by 96 bits of hash: two among a billion share them once in 10^11 files.
"""

from functools import partial
from typing import Any

import numba
import numpy as np
import pyarrow as pa

from jgsp.engine.slices import PIECE, in_threads

_WAVE = 8
"""So many pieces are looked up at once, before the new names among them are entered."""
_NUMBER = np.uint64(0xFFFFFFFF)
_ODD = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)

_compiled = numba.njit(nogil=True, cache=True)


def numbered(tails: pa.ChunkedArray, heads: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """Give each cell's number, and the place of each number's first cell, row by row."""
    numbers, firsts, count = np.empty((len(tails), 2), np.int32), [], 0
    slots = np.zeros((1 << 16, 2), np.uint64)  # Each holds a hash, and its number plus one.

    def look_up(slots: np.ndarray, start: int) -> tuple[np.ndarray, np.ndarray]:
        keys: Any = np.empty((len(numbers[start : start + PIECE]), 2, 2), np.uint64)
        for side, column in enumerate((tails, heads)):
            _hash(*_buffers(column[start : start + PIECE]), keys, side)
        keys, found = keys.reshape(-1, 2), numbers[start : start + PIECE].ravel()
        new = np.flatnonzero(
            _look_up(slots, slots.take(_homes(keys, len(slots)), 0), keys, found) < 0
        )
        return keys[new], new + 2 * start

    starts = list(range(0, len(numbers), PIECE))
    for wave in range(0, len(starts), _WAVE):
        for keys, places in in_threads(partial(look_up, slots), starts[wave : wave + _WAVE]):
            while 2 * (count + len(keys)) > len(slots):
                slots = _doubled(slots)
            firsts.append(_enter(slots, keys, places, numbers.ravel(), count))
            count += len(firsts[-1])
    return numbers, np.concatenate(firsts)


def _homes(keys: np.ndarray, size: int) -> np.ndarray:
    return keys.view(np.int64)[:, 0] & (size - 1)


def _buffers(cells: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """Give the eight bytes from each byte of the text on, and the cells' offsets in it."""
    padded = pa.concat_arrays([*cells.chunks, pa.array([" " * 8])])
    _, offsets, text = padded.buffers()
    words = np.ndarray(text.size - 7, "<u8", text, strides=1)
    return words, np.frombuffer(offsets, np.int32, len(padded))


@_compiled
def _mixed(value: Any, factor: Any) -> Any:
    value = (value ^ (value >> np.uint64(32))) * factor
    value = (value ^ (value >> np.uint64(29))) * factor
    return value ^ (value >> np.uint64(32))


@_compiled
def _hash(words: Any, offsets: Any, keys: Any, side: int) -> None:
    for row in range(len(keys)):
        start, stop = offsets[row], offsets[row + 1]
        first = second = np.uint64(stop - start) * _ODD[0]
        for place in range(start, stop, 8):
            word = words[place] << np.uint64(8 * max(0, place + 8 - stop))
            first, second = _mixed(first ^ word, _ODD[0]), _mixed(second + word, _ODD[1])
        keys[row, side, 0], keys[row, side, 1] = first, second & ~_NUMBER


@_compiled
def _slot(slots: Any, first: Any, second: Any) -> Any:
    """Find the slot that holds a key, or the empty one in which it belongs."""
    mask = np.uint64(len(slots) - 1)
    slot = first & mask
    while slots[slot, 1] and (slots[slot, 0] != first or slots[slot, 1] & ~_NUMBER != second):
        slot = (slot + np.uint64(1)) & mask
    return slot


@_compiled
def _look_up(slots: Any, homes: Any, keys: Any, found: Any) -> Any:
    """The keys' home slots come gathered: a loop with no branch overlaps its cache misses."""
    for i in range(len(keys)):
        held = homes[i, 1]
        if homes[i, 0] != keys[i, 0] or held & ~_NUMBER != keys[i, 1]:
            held = slots[_slot(slots, keys[i, 0], keys[i, 1]), 1]
        found[i] = np.int64(held & _NUMBER) - 1
    return found


@_compiled
def _enter(slots: Any, keys: Any, places: Any, numbers: Any, count: int) -> Any:
    """Number keys that may be new, and give the places of those that are."""
    firsts, added = np.empty_like(places), 0
    for i in range(len(keys)):
        slot = _slot(slots, keys[i, 0], keys[i, 1])
        if not slots[slot, 1]:
            firsts[added], added = places[i], added + 1
            slots[slot, 0], slots[slot, 1] = keys[i, 0], keys[i, 1] | np.uint64(count + added)
        numbers[places[i]] = np.int64(slots[slot, 1] & _NUMBER) - 1
    return firsts[:added]


def _doubled(slots: np.ndarray) -> np.ndarray:
    _move(slots, larger := np.zeros((2 * len(slots), 2), np.uint64))
    return larger


@_compiled
def _move(slots: Any, larger: Any) -> None:
    for i in range(len(slots)):
        if slots[i, 1]:
            slot = _slot(larger, slots[i, 0], slots[i, 1] & ~_NUMBER)
            larger[slot, 0], larger[slot, 1] = slots[i, 0], slots[i, 1]
