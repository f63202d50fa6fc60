"""Finding the column of a table that names a graph's nodes."""

from typing import Any, NamedTuple

import numpy as np

from jgsp.io import headings
from jgsp.io.names import Directory
from jgsp.io.numbers import is_number
from jgsp.io.sheets import Row, Sheet
from jgsp.io.tables import Column, Table


class Joined(NamedTuple):
    """A table, the node in each of its rows or -1, and the columns beside the names."""

    table: Table
    nodes: np.ndarray
    others: list[int]


def joined(
    sheet: Sheet, directory: Directory, node_column: Column | None, skip_unknown: bool
) -> Joined:
    """Find the column of names, and parse the rows below any title and header."""
    rows = [row for row in sheet.rows if len(row.cells) > 1]
    if not rows:
        raise ValueError(
            "it needs a column of node names beside the values, which are never joined by position."
        )
    width = min(max(len(row.cells) for row in rows), 100)
    cells = [[(row.cells[i : i + 1] or [""])[0] for row in rows] for i in range(width)]
    nodes = np.array([directory.find(column) for column in cells])
    if node_column is not None:
        nodes[~_is_called(cells, node_column)] = -1
    if (nodes < 0).all():
        raise ValueError(
            f"no column names the graph's nodes, which are {', '.join(directory.names[:3])} and "
            "so on. Values are joined by name, never by position."
        )
    column = _column_of_names(cells, nodes)
    top, start = _header(sheet, rows, column, int(np.argmax(nodes[column] >= 0)))
    table = sheet.table(start, top)
    names = table.columns[column].to_pylist()
    listed = found(directory, names, skip_unknown, lambda row: f"line {table.line(row)}")
    return Joined(table, listed, [i for i in range(len(table.columns)) if i != column])


def _is_called(cells: list[list[str]], wanted: Column) -> np.ndarray:
    if str(wanted).isdecimal():
        return np.arange(len(cells)) == int(wanted) - 1
    return np.array([headings.key(str(wanted)) in map(headings.key, c[:50]) for c in cells])


def _column_of_names(cells: list[list[str]], nodes: np.ndarray) -> int:
    """Values may be whole numbers too, so go by the heading, or else take the first that fits."""
    counts = [len(set(column[column >= 0].tolist())) for column in nodes]
    fits = [i for i, count in enumerate(counts) if 2 * count > max(counts)]
    titles = {i: cells[i][max(0, int(np.argmax(nodes[i] >= 0)) - 1)] for i in fits}
    keys = {i: headings.key(title) for i, title in titles.items()}
    if called := [i for i in fits if keys[i].startswith(("node", "vertex"))]:
        return called[0]
    first, *others = fits
    if keys[first] in ("", "id", "index") and len(cells) > 2:  # It may only count the rows.
        for other in others:
            if counts[other] >= counts[first] and (nodes[other] != nodes[first])[1:].any():
                raise ValueError(
                    f"the nodes could be those of column {first + 1} or of column {other + 1}. "
                    f"Say which, as with node_column={other + 1}."
                )
    return first


def _header(sheet: Sheet, rows: list[Row], column: int, first: int) -> tuple[Any, int]:
    """Give the headings above the first row with a known name, and the byte after them."""
    for row in reversed(rows[:first]):
        if headings.key((row.cells[column:] or [""])[0]) in headings.NODE_HEADINGS:
            return row.cells, row.end
    # Unknown names above the first known one are rows too, if their values are like the others'.
    while first and _is_like(rows[first - 1].cells, rows[first:], column):
        first -= 1
    top = rows[first - 1] if first else sheet.remark_as_header()
    if top is None or (not first and len(top.cells) != len(rows[0].cells)):
        return None, rows[first].start
    return top.cells, top.end


def _is_like(cells: list[str], rows: list[Row], column: int) -> bool:
    def values(cells: list[str]) -> list[str]:
        return ["0" if is_number(cell) else cell for i, cell in enumerate(cells) if i != column]

    years = [int(cell) for cell in cells[column + 1 :] if cell.isdecimal() and len(cell) == 4]
    if len(years) > 1 and set(np.diff(years)) == {1}:
        return False
    return any(cells[column : column + 1]) and any(values(cells) == values(r.cells) for r in rows)


def found(directory: Directory, names: list[str], skip_unknown: bool, place: Any) -> np.ndarray:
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
