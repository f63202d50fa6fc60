"""Values on nodes, read from tables and joined to a graph by name."""

import re
from typing import Any, Literal

import numpy as np
import pandas as pd

from jgsp.engine.arguments import check_choice
from jgsp.io import headings
from jgsp.io.atomic import PathLike
from jgsp.io.files import read_text, reading
from jgsp.io.joining import found, joined
from jgsp.io.names import Directory, graph_of
from jgsp.io.numbers import is_number
from jgsp.io.sheets import Row, Sheet
from jgsp.io.tables import Column, Columns, find_columns


def read_signals(
    path: PathLike,
    graph: Any,
    columns: Columns = None,
    *,
    node_column: Column | None = None,
    missing: float | None = None,
    skip_unknown: bool = False,
    delimiter: str | None = None,
    decimal: Literal[".", ","] | None = None,
    comments: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Read signals from a table with a row for each node, or a column for each, in any order.

    The arguments that are not listed are those of :func:`read_graph`.

    Args:
        graph: A graph or complex. Nodes without names go by their numbers from 0.
        columns: The signals to read; by default all columns of numbers but ids and times.
        node_column: The column of the names, if several could be.
        missing: The value of an empty cell or an absent node, such as ``np.nan`` or 0. By default
            either is an error.
        skip_unknown: Pass over names that the graph lacks, which are otherwise an error.

    Returns:
        A row for each node, in the graph's order, and a column for each signal. It serves as a
        signal of shape ``(N, C)``, and each column as one of shape ``(N,)``.
    """
    check_choice("decimal", decimal, (None, ".", ","))
    directory = Directory(graph_of(graph))
    with reading(path):
        sheet = Sheet(read_text(path, encoding), delimiter, comments)
        if node_column is None and (top := _row_of_names(sheet, directory)):
            frame = _from_columns(sheet, top, directory, missing, skip_unknown, decimal)
            return frame if columns is None else frame.iloc[:, find_columns(list(frame), columns)]
        table, nodes, others = joined(sheet, directory, node_column, skip_unknown)
        chosen = table.measured(others, columns)
        values = np.stack([table.filled(i, decimal, missing, nodes >= 0) for i in chosen], 1)
        return _frame(values, nodes, directory, list(map(table.title, chosen)), missing)


def _row_of_names(sheet: Sheet, directory: Directory) -> Row | None:
    """Give the header of a table with a column for each node."""
    for i, row in enumerate(sheet.rows[:50]):
        nodes = directory.find(row.cells)
        if not (known := len(set(nodes[nodes >= 0].tolist()))):
            continue
        if 2 * known <= min(len(nodes), len(directory.names)) or known < 2:
            return None
        if not all(is_number(row.cells[j]) for j in np.flatnonzero(nodes >= 0)):
            below = [cell for other in sheet.rows[i + 1 : i + 2] for cell in other.cells]
            return row if below and (directory.find(below) < 0).all() else None
        # Whole numbers may be values, or the headings that pandas gives, in a row for each node.
        is_timed = re.match("time|date|day|week|hour|step|t$", headings.key(row.cells[0]))
        return row if is_timed else None
    return None


def _from_columns(
    sheet: Sheet,
    top: Row,
    directory: Directory,
    missing: float | None,
    skip_unknown: bool,
    decimal: str | None,
) -> pd.DataFrame:
    """Read one signal a row. Dates, ids and leading columns that are no nodes name it."""
    table = sheet.table(top.end, top.cells)
    is_node = directory.find(top.cells) >= 0
    is_label = ~is_node & list(map(headings.is_bookkeeping, top.cells))
    is_label[: np.argmax(is_node)] = True
    places = np.flatnonzero(~is_label).tolist()
    names = [top.cells[i] for i in places]
    nodes = found(directory, names, skip_unknown, lambda i: f"column {places[i] + 1}")
    values = [table.filled(places[i], decimal, missing) for i in np.flatnonzero(nodes >= 0)]
    parts = zip(*(table.columns[i].to_pylist() for i in np.flatnonzero(is_label)), strict=True)
    labels = list(map(" ".join, parts)) or [str(row + 1) for row in range(len(table))]
    return _frame(np.array(values), nodes[nodes >= 0], directory, labels, missing)


def _frame(
    values: np.ndarray, nodes: np.ndarray, directory: Directory, labels: Any, missing: float | None
) -> pd.DataFrame:
    names = directory.names
    is_absent = np.bincount(nodes[nodes >= 0], minlength=len(names)) == 0
    if missing is None and is_absent.any():
        raise ValueError(
            f"it lacks {is_absent.sum():,} of the graph's {len(names):,} nodes, such as "
            f"{names[is_absent.argmax()]!r}. Add them, or give them a value, as with missing=0."
        )
    signals = np.full((len(names), len(labels)), missing, float)
    signals[nodes[nodes >= 0]] = values[nodes >= 0]
    return pd.DataFrame(signals, pd.Index(names, name="node"), labels)
