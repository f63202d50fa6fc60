"""Values on nodes, read from tables and joined to a graph by name."""

import re
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from jgsp.engine.arguments import check_choice
from jgsp.io import headings
from jgsp.io.atomic import PathLike
from jgsp.io.files import read_text, reading
from jgsp.io.names import Directory, graph_of
from jgsp.io.numbers import is_number
from jgsp.io.sheets import Row, Sheet
from jgsp.io.tables import Columns, Table, find_columns


class Joined(NamedTuple):
    """A table, the node in each of its rows or -1, and the columns beside the names."""

    table: Table
    nodes: np.ndarray
    others: list[int]


def read_signals(
    path: PathLike,
    graph: Any,
    columns: Columns = None,
    *,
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
        if top := _row_of_names(sheet, directory):
            frame = _from_columns(sheet, top, directory, missing, skip_unknown, decimal)
            return frame if columns is None else frame.iloc[:, find_columns(list(frame), columns)]
        table, nodes, others = joined(sheet, directory, skip_unknown)
        chosen = table.measured(others, columns)
        values = np.stack([table.filled(i, decimal, missing, nodes >= 0) for i in chosen], 1)
        return _frame(values, nodes, directory, list(map(table.title, chosen)), missing)


def joined(sheet: Sheet, directory: Directory, skip_unknown: bool) -> Joined:
    """Find the column of names, and parse the rows below any title and header."""
    column, top, start = _column_of_names(sheet, directory)
    table = sheet.table(start, top)
    names = table.columns[column].to_pylist()
    nodes = _found(directory, names, skip_unknown, lambda row: f"line {table.line(row)}")
    return Joined(table, nodes, [i for i in range(len(table.columns)) if i != column])


def _column_of_names(sheet: Sheet, directory: Directory) -> tuple[int, list[str] | None, int]:
    """Give its place, the headings, and the byte at which the rows start."""
    rows = [row for row in sheet.rows if len(row.cells) > 1]
    if not rows:
        raise ValueError(
            "it needs a column of node names beside the values, which are never joined by position."
        )
    width = max(len(row.cells) for row in rows)
    cells = [[(row.cells[i : i + 1] or [""])[0] for row in rows] for i in range(width)]
    is_known = np.array([directory.find(column) >= 0 for column in cells])
    if not is_known.any():
        raise ValueError(
            f"no column names the graph's nodes, which are {', '.join(directory.names[:3])} and "
            "so on. Values are joined by name, never by position."
        )
    # Values may be whole numbers too, so a heading counts for more than matches do.
    is_headed = [headings.NODE_HEADINGS & set(map(headings.key, column[:50])) for column in cells]
    has_heading = [not all(is_number(cell) or not cell for cell in column) for column in cells]
    ranks = [
        (2 * known.sum() >= is_known.sum(1).max(), bool(is_headed[i]), has_heading[i], -i)
        for i, known in enumerate(is_known)
    ]
    column = ranks.index(max(ranks))
    first = int(np.argmax(is_known[column]))
    for row in reversed(rows[:first]):
        if headings.key((row.cells[column:] or [""])[0]) in headings.NODE_HEADINGS:
            return column, row.cells, row.end
    # Unknown names above the first known one are rows too, if their values are like the others'.
    while first and _is_like(rows[first - 1].cells, rows[first:], column):
        first -= 1
    top = rows[first - 1] if first else sheet.remark_as_header()
    if top is None or (not first and len(top.cells) != len(rows[0].cells)):
        return column, None, rows[first].start
    return column, top.cells, top.end


def _is_like(cells: list[str], rows: list[Row], column: int) -> bool:
    def values(cells: list[str]) -> list[str]:
        return ["0" if is_number(cell) else cell for i, cell in enumerate(cells) if i != column]

    return any(cells[column : column + 1]) and any(values(cells) == values(r.cells) for r in rows)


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
    """Read one signal a row. Leading columns that are no nodes, such as a date, name it."""
    table = sheet.table(top.end, top.cells)
    lead = int(np.argmax(directory.find(top.cells) >= 0))
    nodes = _found(directory, top.cells[lead:], skip_unknown, lambda i: f"column {lead + i + 1}")
    values = [table.filled(lead + i, decimal, missing) for i, n in enumerate(nodes) if n >= 0]
    parts = zip(*(column.to_pylist() for column in table.columns[:lead]), strict=True)
    labels = list(map(" ".join, parts)) or [str(row + 1) for row in range(len(table))]
    return _frame(np.array(values), nodes[nodes >= 0], directory, labels, missing)


def _found(directory: Directory, names: list[str], skip_unknown: bool, place: Any) -> np.ndarray:
    nodes = directory.find(names)
    if not skip_unknown and (nodes < 0).any():
        row = int(np.argmin(nodes))
        raise ValueError(
            f"{place(row)} names {names[row]!r}, which is no node of the graph. "
            "Correct it, or pass over such names with skip_unknown=True."
        )
    counts = np.bincount(nodes[nodes >= 0], minlength=1)
    if counts.max() > 1:
        first, second = np.flatnonzero(nodes == counts.argmax())[:2].tolist()
        raise ValueError(
            f"{place(first)} and {place(second)} both name {names[first]!r}. Keep one."
        )
    return nodes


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
