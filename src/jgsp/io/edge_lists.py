"""Tables with one edge a row."""

import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jgsp.engine.slices import in_threads
from jgsp.io import headings
from jgsp.io.listing import Listing
from jgsp.io.numbering import number_nodes
from jgsp.io.numbers import is_number
from jgsp.io.sheets import Row, Sheet
from jgsp.io.tables import Column, Table, find_columns

Ends = tuple[Column, Column] | None

_DIRECTED = re.compile(r"^\W*(directed\b|asym\b)|\bdirected (graph|network)", re.IGNORECASE)
_KONECT = re.compile(r"%\s*(sym|asym|bip)\s+\w+\s*")
_DIRECTIONS = {
    "type": {"directed": True, "undirected": False, "mutual": False, "": False},
    "directed": {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False},
}


class Pairs(NamedTuple):
    """A table, with the columns of its edges' ends, and the others."""

    table: Table
    ends: tuple[int, int]
    others: list[int]


def without_dictionaries(data: bytes) -> bytes:
    """Leave only the weight of the ``{'weight': 2}`` that NetworkX ends its lines with."""
    if not data[-64:].rstrip().endswith(b"}"):
        return data
    weighted = rb"\{[^\r\n]*?'weight': (?:np\.\w+\()?([^,})]+)[^\r\n]*\}"
    text, count = re.subn(weighted, rb"\1", data)
    return re.sub(rb"\{\}(?![^\r\n])", b"1" if count else b"", text)


def find_pairs(sheet: Sheet, ends: Ends, header: bool | None) -> Pairs:
    """Parse the rows below any title and header."""
    top, start, is_sure = _header(sheet, ends, header)
    rows = [row.cells for row in sheet.rows if row.start >= start]
    if top and sheet.delimiter == " " and rows and all(len(row) == len(top) + 1 for row in rows):
        top = ["", *top]  # R gives its row names no heading.
    table = sheet.table(start, top)
    if len(table.columns) < 2:
        raise ValueError(
            "it has no two columns of nodes. List one edge a row, or name the separator, "
            'as with delimiter=":".'
        )
    if ends is not None:
        first, second = find_columns(table.labels, ends)
    elif top and (named := headings.named_ends(top)):
        first, second = named
    else:
        first = int(bool(top and len(top) > 2 and headings.key(top[0]) in ("", "id", "index")))
        second = first + 1
        if top and len(top[second]) > 2 and headings.is_weight(top[second]):
            raise ValueError("it has only one column of nodes before its weights. Add the other.")
    if top:
        table = _without_repeated_header(table, first, second)
    elif not is_sure:
        _refuse_lone_first_row(table, first, second)
    others = [i for i in range(len(table.columns)) if i not in (first, second)]
    return Pairs(table, (first, second), others)


def _header(sheet: Sheet, ends: Ends, header: bool | None) -> tuple[list[str] | None, int, bool]:
    """Give the headings, the byte after them, and whether that is beyond doubt."""

    def is_named(row: Row) -> bool:
        wanted = {headings.key(str(end)) for end in ends or () if not str(end).isdecimal()}
        is_wanted = bool(wanted) and wanted <= set(map(headings.key, row.cells))
        return is_wanted or headings.named_ends(row.cells) is not None

    rows = sheet.rows
    if rows and ends is None and header is None and headings.lists_nodes(rows[0].cells):
        raise ValueError(
            f"its columns {', '.join(rows[0].cells[:5])} describe nodes, not edges. "
            "Give an edge list first, and such a table as its signals."
        )
    width = Counter([len(row.cells) for row in reversed(rows)] or [0]).most_common(1)[0][0]
    if header is not False:
        for row in rows[:50]:
            if is_named(row) and (sheet.delimiter != " " or width - len(row.cells) in (0, 1)):
                return row.cells, row.end, True
            if len(row.cells) == width > 1 and all(map(is_number, row.cells[:2])):
                break
        remark = sheet.remark_as_header()
        if remark and is_named(remark) and (len(remark.cells) == width or not rows):
            return remark.cells, remark.end, True

    start = 0
    while rows[1:] and _is_title(rows[0].cells, width, sheet.delimiter):
        start, rows = rows[0].end, rows[1:]
    if rows and (header or (header is None and _differs(rows[0].cells, rows[1:]))):
        return rows[0].cells, rows[0].end, True
    return None, start, header is False


def _is_title(cells: list[str], width: int, delimiter: str) -> bool:
    is_prose = delimiter == " " and len(cells) > width and not is_number(cells[0])
    return is_prose or (sum(map(bool, cells)) == 1 < width and not is_number(cells[-1]))


def _differs(top: list[str], rows: list[Row]) -> bool:
    """Tell whether a row is unlike those below it in the way of a header."""
    if not rows or len(top) < 2 or any(map(is_number, top)):
        return False
    below = [
        [cell for row in rows for cell in row.cells[i : i + 1] if cell] for i in range(len(top))
    ]
    is_numeric = [bool(cells) and all(map(is_number, cells)) for cells in below]
    if any(is_numeric[2:]) or not top[0]:
        return True
    is_new = not set(top[:2]) & {*below[0], *below[1]}
    return is_new and (
        all(is_numeric[:2]) or headings.is_numbered_pair(*top[:2]) or top[1].casefold() == "weight"
    )


def _refuse_lone_first_row(table: Table, *ends: int) -> None:
    """Two words that occur nowhere else, in a graph with no other such pair, may be headings."""
    top = [column[0].as_py() for column in table.columns if len(column)]
    if len(table) < 3 or any(map(is_number, top)):
        return
    names = pa.array([top[end] for end in ends])
    if any(pc.any(pc.is_in(table.columns[end][1:], names)).as_py() for end in ends):
        return
    edges = number_nodes(*(table.columns[end] for end in ends))[0]
    if (np.bincount(edges.ravel())[edges] == 1).all(axis=1).sum() == 1:
        raise ValueError(
            f"line {table.line(0)} could be a header, or an edge between {names[0].as_py()!r} and "
            f"{names[1].as_py()!r}. Say which, with header=True or header=False."
        )


def _without_repeated_header(table: Table, *ends: int) -> Table:
    """Files that were joined end to end repeat it."""
    first, second = ((table.columns[end], table.labels[end]) for end in ends)
    if not any(in_threads(lambda cells: pc.equal(cells, first[1]).true_count, first[0].chunks)):
        return table
    return table.without(pc.and_(pc.equal(*first), pc.equal(*second)).to_numpy())


def nodes_of(pairs: Pairs) -> tuple[np.ndarray, pa.Array]:
    """Give each row's two nodes, and their names."""
    edges, names = number_nodes(*(pairs.table.columns[end] for end in pairs.ends))
    text = names.buffers()[2].to_pybytes()
    if b"\n" in text or b"\r" in text or pc.min(pc.binary_length(names)).as_py() == 0:
        is_bad = pc.match_substring_regex(names, r"^$|[\r\n]").to_numpy(zero_copy_only=False)
        for nodes, end in zip(edges.T, pairs.ends, strict=True):
            fault = "is empty or spans lines. Name a node there, or remove the row."
            pairs.table.refuse(is_bad[nodes], end, fault)
    return edges, names


def read(
    sheet: Sheet, ends: Ends, weight: Any, header: bool | None, decimal: str | None
) -> Listing:
    pairs = find_pairs(sheet, ends, header)
    table, others = pairs.table, pairs.others
    edges, names = nodes_of(pairs)
    by_key = {headings.key(table.labels[i]): i for i in others}
    types, is_arc = _types(table, by_key.get("edgetype")), _directions(table, by_key)
    remarks = [sheet.text(row) for row in sheet.remarks]
    if is_arc is None and any(map(_DIRECTED.search, remarks)):
        is_arc = "unless mirrored"

    if weight is None:
        is_konect = any(map(_KONECT.fullmatch, remarks[:1]))
        others = [i for i in others[: 1 if is_konect else None] if i != by_key.get("directed")]
        column = _weight_column(table, others)
    else:
        column = None if weight is False else find_columns(table.labels, weight)[0]
    weights = None if column is None else table.numbers(column, decimal)
    listing = Listing(edges, weights, len(names), names, is_arc, types, line=table.line)
    if column is None or weights is None:
        return listing
    table.refuse(np.isnan(weights), column, "has no weight. Give it one, or remove the row.")
    # A loop of weight zero joins nothing, and only shows that its node exists.
    if weights.all() or (is_edge := (weights != 0) | (edges[:, 0] != edges[:, 1])).all():
        return listing
    return listing.take(np.flatnonzero(is_edge))


def _weight_column(table: Table, others: list[int]) -> int | None:
    def is_candidate(i: int) -> bool:
        is_named = headings.is_weight(table.labels[i])
        return table.holds_numbers(i) or (is_named and any(table.columns[i][:200].to_pylist()))

    numeric = list(filter(is_candidate, others))
    if table.header is None and len(numeric) == 1:
        return numeric[0]
    if table.header is not None and numeric[:1] == [0] and not table.header[0]:
        numeric = numeric[1:]  # Row numbers.
    found = headings.weight_among([table.labels[i] for i in numeric])
    return None if found is None else table.labels.index(found)


def _types(table: Table, column: int | None) -> np.ndarray | None:
    if column is None or not table.holds_numbers(column):
        return None
    types = table.numbers(column, ".")
    table.refuse((types < 0) | (types != np.floor(types)), column, "needs a whole number from 0.")
    return types


def _directions(table: Table, by_key: dict[str, int]) -> Any:
    for heading, meanings in _DIRECTIONS.items():
        if heading in by_key:
            cells = pc.utf8_lower(table.columns[by_key[heading]])
            places = pc.index_in(cells, pa.array(list(meanings)))
            if len(cells) and not places.null_count and any(cells[:200].to_pylist()):
                return np.array(list(meanings.values()))[places.to_numpy()]
    return None
