"""Tables with one edge a row."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jgsp.io import headings
from jgsp.io.listing import Listing
from jgsp.io.names import unguarded
from jgsp.io.pairs import Ends, find_pairs
from jgsp.io.sheets import Sheet
from jgsp.io.tables import Table, find_columns

_DIRECTED = re.compile(
    r"^\W*(directed\b(?!\W*(false|no|0)\b)|asym\b)|(?<!not a )\bdirected (graph|network)", re.I
)
_NUMBER = rb"(?:np\.\w+\()?(-?[\d.][^,})\r\n]*)"
# A line up to the dictionary that ends it. Each line is tried once, so that time stays linear.
_OPENING = rb"(?<![^\r\n])(?=[^\r\n]*\}[ \t]*(?![^\r\n]))([^\r\n]*?)\{"
_KONECT = re.compile(r"%\s*(sym|asym|bip)\s+\w+\s*")
_DIRECTIONS = {
    "type": {"directed": True, "undirected": False, "mutual": False, "": False},
    "directed": {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False},
}


def without_dictionaries(data: bytes, weight: Any) -> tuple[bytes, Any]:
    """Leave only the weight of the ``{'weight': 2}`` that NetworkX ends its lines with.

    Also give what the option ``weight`` then is.
    """
    if not data[-64:].rstrip().endswith(b"}"):
        return data, weight
    keys = sorted({key.decode() for key, _ in re.findall(rb"'(\w+)': " + _NUMBER, data)})
    if (key := headings.weight_among(keys) if weight is None else weight) and key not in keys:
        raise ValueError(f"its edges have no numbers under {key!r}, only under {keys}.")
    if key:
        weighted = _OPENING + rb"[^{\r\n]*'%s': %s[^\r\n]*" % (re.escape(key.encode()), _NUMBER)
        data = re.sub(weighted, rb"\1\2", data)
    rest = _OPENING + rb"('[^\r\n]*|\}[ \t]*(?![^\r\n]))"
    return re.sub(rest, rb"\g<1>1" if key else rb"\1", data), None


def _is_matrix(sheet: Sheet) -> bool:
    """Tell whether the rows are headed by the columns' names."""
    top, *rows = [row.cells for row in sheet.rows] or [[]]
    is_headed = [row[0] for row in rows] == top[1 : len(rows) + 1] and len(rows) > 1
    return is_headed and not top[0] and (len(top) == len(rows) + 1 or len(rows) > 100)


def _read_matrix(sheet: Sheet, decimal: str | None) -> Listing:
    top = sheet.rows[0]
    table = sheet.table(top.end, top.cells)
    if table.columns[0].to_pylist() != top.cells[1:]:
        raise ValueError("its rows and columns name different nodes. List them alike.")
    matrix = np.stack([table.filled(i, decimal, 0) for i in range(1, len(top.cells))], 1)
    names = unguarded(pa.array(top.cells[1:]))
    return Listing(np.argwhere(matrix), matrix[matrix != 0], len(names), names, "unless mirrored")


def read(
    sheet: Sheet, ends: Ends, weight: Any, header: bool | None, decimal: str | None
) -> Listing:
    if ends is None and _is_matrix(sheet):
        return _read_matrix(sheet, decimal)
    table, places, others = pairs = find_pairs(sheet, ends, header)
    remarks = [sheet.text(row) for row in sheet.remarks]
    konect = _KONECT.fullmatch(remarks[0]) if remarks else None
    if konect and konect[1] == "bip":  # Each side counts its own nodes from 1.
        for end, side in zip(places, ("left ", "right "), strict=True):
            table.columns[end] = pc.binary_join_element_wise(side, table.columns[end], "")
    edges, names = pairs.nodes()
    by_key = {headings.key(table.labels[i]): i for i in others}
    types, is_arc = _types(table, by_key.get("edgetype")), _directions(table, by_key)
    if is_arc is None and any(map(_DIRECTED.search, remarks)):
        is_arc = "unless mirrored"

    if weight is None:
        others = [i for i in others[: 1 if konect else None] if i != by_key.get("directed")]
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
    if len(numeric) == 1 and table.labels[numeric[0]].isdecimal() and numeric[0]:
        return numeric[0]
    if table.header is not None and numeric[:1] == [0] and not table.header[0]:
        numeric = numeric[1:]  # Row numbers.
    found = headings.weight_among([table.labels[i] for i in numeric])
    return None if found is None else table.labels.index(found)


def _types(table: Table, column: int | None) -> np.ndarray | None:
    if column is None or not table.holds_numbers(column):
        return None
    types = table.numbers(column, ".")
    is_bad = (types < 0) | (types >= 2**31) | (types != np.floor(types))
    table.refuse(is_bad, column, "needs a whole number from 0, and below 2³¹.")
    return types


def _directions(table: Table, by_key: dict[str, int]) -> Any:
    for heading, meanings in _DIRECTIONS.items():
        if heading in by_key:
            cells = pc.utf8_lower(table.columns[by_key[heading]])
            places = pc.index_in(cells, pa.array(list(meanings)))
            if len(cells) and not places.null_count and any(cells[:200].to_pylist()):
                return np.array(list(meanings.values()))[places.to_numpy()]
    return None
