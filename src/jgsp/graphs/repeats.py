"""Finding the repeats among many rows of integers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jgsp.engine.slices import PIECE, in_threads, over_slices

_ODD = np.uint64(0x9E3779B97F4A7C15)


def repeated_rows(
    columns: Callable[[Any], list[np.ndarray]], count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Give the rows that came before, and where each first did.

    Sorting integers is several times faster than finding their order, so each row becomes one
    integer: a hash, with the row's number in its low bits.

    Args:
        columns: Gives the columns, of integers from 0 below 2³², at a slice or an array of rows.
        count: The number of rows.
    """
    row_bits, packed = np.uint64((1 << count.bit_length()) - 1), np.empty(count, np.uint64)

    def pack(rows: slice) -> None:
        numbers = np.arange(rows.start, rows.stop, dtype=np.uint64)
        packed[rows] = _hashed(columns(rows)) & ~row_bits | numbers

    def followers(rows: slice) -> np.ndarray:
        is_alike = packed[rows] ^ packed[rows.start - 1 : rows.stop - 1] <= row_bits
        return rows.start + np.flatnonzero(is_alike)

    over_slices(pack, count)
    _sort(packed)
    later = np.concatenate([np.empty(0, int), *over_slices(followers, count, 1)])
    if not len(later):
        return later, later
    leaders = np.maximum.accumulate(np.where(np.diff(later, prepend=-1) > 1, later - 1, 0))
    repeats, originals = ((packed[rows] & row_bits).astype(int) for rows in (later, leaders))

    is_chance = np.not_equal(columns(repeats), columns(originals)).any(axis=0)
    if is_chance.any():
        others = repeats[is_chance]
        rows = np.transpose(columns(others))
        _, firsts, groups = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        originals[is_chance] = others[firsts[groups.ravel()]]
    is_repeat = repeats != originals
    return repeats[is_repeat], originals[is_repeat]


def _hashed(columns: list[np.ndarray]) -> np.ndarray:
    first, second, *others = (column.astype(np.uint64) for column in columns)
    hashes = (first << np.uint64(32) | second) * _ODD
    for column in others:
        hashes = (hashes ^ column) * _ODD
    return hashes


def _sort(values: np.ndarray) -> None:
    if len(values) < 16 * PIECE:
        values.sort()
    else:
        values.partition(half := len(values) // 2)
        in_threads(np.ndarray.sort, [values[:half], values[half:]])
