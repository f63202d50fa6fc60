"""Finding an edge list's header, and the columns of its edges' ends."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jgsp.engine.slices import in_threads
from jgsp.io import headings
from jgsp.io.numbering import number_nodes
from jgsp.io.numbers import is_number
from jgsp.io.sheets import SAMPLE_ROWS, Row, Sheet
from jgsp.io.tables import Column, Table, find_columns

Ends = tuple[Column, Column] | None


class Pairs(NamedTuple):
    """A table, with the columns of its edges' ends, and the others."""

    table: Table
    ends: tuple[int, int]
    others: list[int]

    def nodes(self) -> tuple[np.ndarray, pa.Array]:
        """Give each row's two nodes, and their names."""
        edges, names = number_nodes(*(self.table.columns[end] for end in self.ends))
        text = names.buffers()[2].to_pybytes()
        if b"\n" in text or b"\r" in text or pc.min(pc.binary_length(names)).as_py() == 0:
            is_bad = pc.match_substring_regex(names, r"^$|[\r\n]").to_numpy(zero_copy_only=False)
            for nodes, end in zip(edges.T, self.ends, strict=True):
                fault = "is empty or spans lines. Name a node there, or remove the row."
                self.table.refuse(is_bad[nodes], end, fault)
        return edges, names


def find_pairs(sheet: Sheet, ends: Ends, header: bool | None) -> Pairs:
    """Parse the rows below any title and header."""
    rows = sheet.rows
    if rows and ends is None and header is None and headings.lists_nodes(rows[0].cells):
        raise ValueError(
            f"its columns {', '.join(rows[0].cells[:5])} describe nodes, not edges. "
            "Give an edge list first, and such a table as its signals."
        )
    width = Counter([len(row.cells) for row in reversed(rows)] or [0]).most_common(1)[0][0]
    top = None if header is False else _named_header(sheet, width, ends, header)
    start = 0
    if top is None:
        while rows[1:] and _is_title(rows, width, sheet.delimiter):
            start, rows = rows[0].end, rows[1:]
        if rows and (header or (header is None and _differs(rows[0].cells, rows[1:]))):
            top = rows[0]
    table = sheet.table(top.end, top.cells) if top else sheet.table(start, None)
    if len(table.columns) < 2:
        raise ValueError(
            "it has no two columns of nodes. List one edge a row, or name the separator, "
            'as with delimiter=":".'
        )
    if ends is None:
        first, second = headings.named_ends(table.header or []) or _guessed_ends(table)
    else:
        first, second = find_columns(table.labels, ends)
    if top:
        table = _without_repeated_header(table, first)
    elif header is None:
        _refuse_lone_first_row(table, first, second)
    others = [i for i in range(len(table.columns)) if i not in (first, second)]
    return Pairs(table, (first, second), others)


def _named_header(sheet: Sheet, width: int, ends: Ends, header: bool | None) -> Row | None:
    """Find a row of usual headings, or of those that the user names."""
    wanted = {headings.key(str(end)) for end in ends or () if not str(end).isdecimal()}

    def is_named(row: Row) -> bool:
        is_wanted = bool(wanted) and wanted <= set(map(headings.key, row.cells))
        return is_wanted or headings.named_ends(row.cells) is not None

    for i, row in enumerate(sheet.rows[:50]):
        if is_named(row) and (sheet.delimiter != " " or len(row.cells) == width):
            others = [other.cells for other in sheet.rows if other.cells != row.cells]
            if header or not _could_be_edge(row.cells, others):
                return row
            if i == 0 and headings.named_ends(row.cells, surely=True):
                raise _doubt(sheet.line(row), row.cells)
        if len(row.cells) == width > 1 and all(map(is_number, row.cells[:2])):
            break
    remark = sheet.remark_as_header()
    is_fit = remark and is_named(remark) and (len(remark.cells) == width or not sheet.rows)
    return remark if is_fit else None


def _could_be_edge(cells: list[str], rows: list[list[str]]) -> bool:
    shape = list(map(is_number, cells))
    return any(set(cells[:2]) & set(r[:2]) and list(map(is_number, r)) == shape for r in rows)


def _is_title(rows: list[Row], width: int, delimiter: str) -> bool:
    words = [cell for cell in rows[0].cells if cell]
    if is_number(words[0]) or any(set(words) & set(row.cells[:2]) for row in rows[1:]):
        return False
    is_weighted_edge = len(words) == 3 and is_number(words[2])
    return len(words) == 1 < width or (
        delimiter == " " and len(words) > width and not is_weighted_edge
    )


def _differs(top: list[str], rows: list[Row]) -> bool:
    """Tell whether a row is unlike those below it in the way of a header."""
    if not rows or len(top) < 2:
        return False
    below = [{c for row in rows for c in row.cells[i : i + 1] if c} for i in range(len(top))]
    is_numeric = [bool(cells) and all(map(is_number, cells)) for cells in below]
    counting = [str(i) for i in range(len(top))]  # As pandas heads a table without headings.
    is_counting = top == counting and not (is_numeric[0] or {"0", "1"} & (below[0] | below[1]))
    if is_counting or top[:3] == ["", "0", "1"]:
        return True
    if any(map(is_number, top)):
        return False
    if any(is_numeric[2:]) or not top[0]:
        return True
    is_usual = any(len(cell) > 3 and headings.is_no_end(cell) for cell in top[:2])
    return not set(top[:2]) & (below[0] | below[1]) and (
        is_usual or all(is_numeric[:2]) or headings.numbered_pair(top) is not None
    )


def _guessed_ends(table: Table) -> tuple[int, int]:
    """Take the first two columns that could be, unless another shows that they are not."""
    top = table.header or ["a"] * len(table.columns)
    if pair := headings.numbered_pair(table.header or []):
        return pair
    if len(free := [i for i, heading in enumerate(top) if not headings.is_no_end(heading)]) < 2:
        free = [i for i, heading in enumerate(top) if not headings.is_weight(heading)]
    if len(free) < 2:
        raise ValueError("it has only one column of nodes beside its weights. Add the other.")
    first, second = free[:2]
    cells = [set(column[:SAMPLE_ROWS].to_pylist()) - {""} for column in table.columns[:20]]
    if second < len(cells) and not cells[first] & cells[second]:
        for other in set(range(len(cells))) - {first, second}:
            is_names = headings.key(top[other]) == "id" or not table.holds_numbers(other)
            for end in first, second:
                if is_names and cells[other] & cells[end]:
                    a, b = (table.labels[i] for i in sorted((end, other)))
                    raise ValueError(
                        f"its nodes could be in the columns {a} and {b}. "
                        f'Name the two, as with ends=("{a}", "{b}").'
                    )
    return first, second


def _refuse_lone_first_row(table: Table, *ends: int) -> None:
    """Two words that occur nowhere else, unlike those of most rows, may be headings."""
    top = [column[0].as_py() for column in table.columns if len(column)]
    if len(table) < 3 or any(map(is_number, top)):
        return
    names = [top[end] for end in ends]
    if any(pc.any(pc.is_in(table.columns[end][1:], pa.array(names))).as_py() for end in ends):
        return
    edges = number_nodes(*(table.columns[end] for end in ends))[0]
    if names[0] != names[1] and (np.bincount(edges.ravel())[edges] == 1).all(axis=1).mean() < 0.6:
        raise _doubt(table.line(0), names)


def _doubt(line: int, cells: list[str]) -> ValueError:
    return ValueError(
        f"line {line} could be a header, or an edge between {cells[0]!r} and {cells[1]!r}. "
        "Say which, with header=True or header=False."
    )


def _without_repeated_header(table: Table, column: int) -> Table:
    """Files that were joined end to end repeat it."""
    top = table.header or []
    chunks = [] if is_number(top[column]) else table.columns[column].chunks
    if not any(in_threads(lambda cells: pc.equal(cells, top[column]).true_count, chunks)):
        return table
    matches = [pc.equal(*pair).to_numpy() for pair in zip(table.columns, top, strict=True)]
    return table.without(np.all(matches, axis=0))
