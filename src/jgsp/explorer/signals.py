"""Turning what a user passes as signals into named columns."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from jgsp.graphs import Graph
from jgsp.plot.inputs import in_node_order, is_pandas, real

MAX_SIGNALS = 1_000
MAX_VALUES = 2_000_000


def named_columns(signals: Any, graph: Graph) -> list[tuple[str, np.ndarray]]:
    """Give each channel its name and its float64 values, in which NaN means missing."""
    if signals is None:
        return []
    size = graph.num_nodes
    tables = [
        (name, _table(name, in_node_order(values, graph), size)) for name, values in _named(signals)
    ]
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


def _named(signals: Any) -> list[tuple[str, Any]]:
    if isinstance(signals, Mapping) or (is_pandas(signals) and signals.ndim == 2):
        return [(str(name), values) for name, values in signals.items()]
    name = signals.name if is_pandas(signals) else None
    return [("Signal" if name is None else str(name), signals)]


def _table(name: str, values: Any, size: int) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype == object:  # As where None or pandas.NA marks a missing value.
        with suppress(TypeError):
            array = real(values, name)
    if not np.can_cast(array.dtype, np.float64, "same_kind"):
        raise TypeError(f"{name!r} must hold real numbers, not {array.dtype}. Convert or drop it.")
    if array.ndim not in (1, 2) or len(array) != size:
        raise ValueError(
            f"{name!r} needs one row for each node, so shape ({size},) or ({size}, C), "
            f"but has shape {array.shape}."
            + " Put values by node under a name, as in {'depth': values}."
            * (array.ndim == 0)
        )
    if np.ma.is_masked(values):
        array = np.where(values.mask, np.nan, array)
    return array if array.ndim == 2 else array[:, None]
