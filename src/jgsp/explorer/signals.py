"""Turning what a user passes as signals into named columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

MAX_SIGNALS = 1_000
MAX_VALUES = 2_000_000


def named_columns(signals: Any, size: int) -> list[tuple[str, np.ndarray]]:
    """Give each channel its name and its float64 values, in which NaN means missing."""
    if signals is None:
        return []
    named = signals if isinstance(signals, Mapping) else {"Signal": signals}
    tables = [(str(name), _table(str(name), values, size)) for name, values in named.items()]
    count, limit = sum(table.shape[1] for _, table in tables), min(MAX_SIGNALS, MAX_VALUES // size)
    if count > limit:
        raise ValueError(
            f"A page of {size:,} nodes holds at most {limit:,} signals, not {count:,}. Pass fewer."
        )
    columns = [
        (name if table.shape[1] == 1 else f"{name} {index}", column.astype(np.float64))
        for name, table in tables
        for index, column in enumerate(table.T)
    ]
    for name, column in columns:
        if np.isinf(column).any():
            raise ValueError(f"{name!r} has an infinite value. Mark it as missing, with NaN.")
        if np.isnan(column).all():
            raise ValueError(f"{name!r} is NaN at every node. Leave it out.")
    return columns


def _table(name: str, values: Any, size: int) -> np.ndarray:
    array = np.asarray(values)
    if not np.can_cast(array.dtype, np.float64, "same_kind"):
        raise TypeError(f"{name!r} must hold real numbers, not {array.dtype}. Convert or drop it.")
    if array.ndim not in (1, 2) or len(array) != size:
        raise ValueError(
            f"{name!r} needs one row for each node, so shape ({size},) or ({size}, C), "
            f"but has shape {array.shape}."
        )
    if np.ma.is_masked(values):
        array = np.where(values.mask, np.nan, array)
    return array if array.ndim == 2 else array[:, None]
