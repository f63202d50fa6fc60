"""Numbering the nodes that two columns name."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jgsp.engine.slices import over_slices
from jgsp.io.names import as_seen, unguarded
lazy from jgsp.io.hashing import numbered

MANY_ROWS = 2_000_000
"""From here on, hashing saves more time than Numba takes to load."""


def number_nodes(tails: pa.ChunkedArray, heads: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Give edges and names: whole numbers in rising order, others in order of appearance."""
    for dtype in np.uint32, np.uint64:
        if (values := _whole_numbers(tails, heads, dtype)) is not None:
            edges, labels = _ranked(values)
            return edges, pa.array(labels).cast(pa.string())

    cells = pa.chunked_array([*tails.chunks, *heads.chunks], pa.string()).cast(pa.large_string())
    if len(tails) < MANY_ROWS:
        in_turn = np.arange(len(cells)).reshape(2, -1).T.ravel()
        coded = cells.take(in_turn).combine_chunks().dictionary_encode()
        edges, names = coded.indices.to_numpy().reshape(-1, 2), coded.dictionary
    else:
        edges, firsts = numbered(tails, heads)
        names = _taken(cells, firsts // 2 + firsts % 2 * len(tails))
    return _merged(edges, names)


def _taken(cells: pa.ChunkedArray, rows: np.ndarray) -> pa.Array:
    """Take rows chunk by chunk: Arrow would first copy all the chunks into one."""
    order, starts = np.argsort(rows, kind="stable"), np.cumsum([0, *map(len, cells.chunks)])
    parts = np.split(rows[order], np.searchsorted(rows[order], starts[1:-1]))
    taken = [c.take(part - s) for c, part, s in zip(cells.chunks, parts, starts, strict=False)]
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return pa.concat_arrays(taken).take(places)


def _merged(edges: np.ndarray, typed: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Make one node of names that look the same."""
    names = unguarded(typed)
    if names is typed and pc.all(pc.string_is_ascii(names)).as_py():
        return edges, names
    looks = pa.array(map(as_seen, names.to_pylist())).dictionary_encode().indices.to_numpy()
    return looks[edges], names.take(np.unique(looks, return_index=True)[1])


def _whole_numbers(tails: Any, heads: Any, dtype: Any) -> np.ndarray | None:
    """Give the cells as integers, if each is written just as its integer would be."""
    values = np.empty((len(tails), 2), dtype)

    def convert(rows: slice) -> None:
        for side, cells in enumerate((tails[rows], heads[rows])):
            values[rows, side] = cells.cast(pa.from_numpy_dtype(dtype)).to_numpy()
            if any(map(_has_leading_zero, cells.chunks)):
                raise pa.ArrowInvalid

    try:
        convert(slice(0, 100))
        over_slices(convert, len(values))
    except pa.ArrowInvalid:
        return None
    return values


def _has_leading_zero(cells: pa.Array) -> bool:
    _, offsets, text = cells.buffers()
    starts = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    zeros = np.flatnonzero(np.frombuffer(text, np.uint8).take(starts[:-1]) == ord("0"))
    return bool((starts[zeros + 1] - starts[zeros] > 1).any())


def _ranked(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each value's place among the distinct ones, and those."""
    if (top := int(values.max(initial=0))) > 4 * values.size:
        coded = pa.array(values.ravel()).dictionary_encode()
        labels, ranks = np.unique(coded.dictionary.to_numpy(), return_inverse=True)
        return ranks[coded.indices.to_numpy()].reshape(values.shape), labels
    is_used = np.zeros(top + 1, bool)
    over_slices(lambda rows: is_used.put(values[rows], True), len(values))
    if not is_used.all():
        ranks = np.cumsum(is_used, dtype=values.dtype) - 1
        over_slices(lambda rows: ranks.take(values[rows], out=values[rows]), len(values))
    return values.view(f"i{values.itemsize}"), np.flatnonzero(is_used)
