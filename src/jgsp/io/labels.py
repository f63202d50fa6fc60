"""Tables of classes: those of a graph's nodes, and those of whole graphs in other files."""

from typing import Any

import numpy as np

from jgsp.graphs import Graph
from jgsp.io import headings
from jgsp.io.atomic import PathLike
from jgsp.io.files import read_text, reading
from jgsp.io.joining import joined
from jgsp.io.names import Directory, as_seen, unguarded
from jgsp.io.sheets import Sheet
from jgsp.io.tables import Table, find_columns

_CLASSES = "class", "label", "category", "group", "cluster", "community", "target", "y"
_FILES = "file", "filename", "path", "graph"


def read_node_labels(
    path: PathLike,
    graph: Graph,
    column: str | None,
    node_column: str | None,
    skip_unknown: bool,
    *,
    encoding: str,
    **dialect: Any,
) -> np.ndarray:
    """Give each node's class as text, which is empty where the table has none."""
    with reading(path):
        sheet = Sheet(read_text(path, encoding), dialect["delimiter"], dialect["comments"])
        table, nodes, others = joined(sheet, Directory(graph), node_column, skip_unknown)
        labels = np.full(graph.num_nodes, "", object)
        labels[nodes[nodes >= 0]] = np.array(_classes(table, others, column), object)[nodes >= 0]
    return labels.astype(str)


def read_index(
    path: PathLike, column: str | None, *, encoding: str, **dialect: Any
) -> tuple[list[str], list[str], np.ndarray]:
    """Give the names of graphs' files, those of their signals' files, and their classes."""
    with reading(path):
        sheet = Sheet(read_text(path, encoding), dialect["delimiter"], dialect["comments"])
        top = next((row for row in sheet.rows if _find(row.cells, _FILES) is not None), None)
        if top is None:
            raise ValueError(
                "it has no column called file. To classify the nodes of a graph, "
                "name a table of their labels after it."
            )
        table = sheet.table(top.end, top.cells)
        places = _find(top.cells, _FILES), _find(top.cells, ("signals", "signal"))
        files, signals = (_texts(table, place) for place in places)
        if not files:
            raise ValueError("it lists no graphs. Name a file in each row.")
        table.refuse(np.equal(files, ""), places[0] or 0, "is empty. Name a graph's file there.")
        others = [i for i in range(len(top.cells)) if i not in places]
        return files, signals, np.array(_classes(table, others, column), str)


def _find(cells: list[str], names: tuple[str, ...]) -> int | None:
    keys = list(map(headings.key, cells))
    return next((keys.index(name) for name in names if name in keys), None)


def _texts(table: Table, column: int | None) -> list[str]:
    return [""] * len(table) if column is None else unguarded(table.columns[column]).to_pylist()


def _classes(table: Table, others: list[int], column: str | None) -> list[str]:
    classes = _texts(table, _class_column(table, others, column))
    spellings: dict[str, str] = {}
    for row, text in enumerate(classes := list(map(as_seen, classes))):
        if (first := spellings.setdefault(text.casefold(), text)) != text:
            raise ValueError(
                f"line {table.line(row)} has the class {text!r}, and an earlier one {first!r}. "
                "Spell them alike, or make them differ by more than case."
            )
    return ["" if text.casefold() in ("na", "n/a", "nan", "?") else text for text in classes]


def _class_column(table: Table, others: list[int], column: str | None) -> int | None:
    if column is not None:
        return find_columns(table.labels, column)[0]
    labels = [table.labels[i] for i in others]
    found = _find(labels, _CLASSES)
    if found is None and len(others) > 1:
        raise ValueError(f"the classes could be any of {', '.join(labels[:20])}. Choose with -c.")
    return others[found or 0] if others else None
