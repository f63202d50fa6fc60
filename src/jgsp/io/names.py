"""Nodes' names as a table shows them, and finding a graph's nodes by those."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jgsp.graphs import Graph

_ACTIVE = r"'*[=+\-@#%]"
"""How a spreadsheet's formulas and a table's comments begin."""


def guarded(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before text that would not stay text. A negative number does."""
    is_safe = pc.match_substring_regex(cells, r"^-\d+(\.\d+)?$")
    return pc.if_else(is_safe, cells, pc.replace_substring_regex(cells, f"^({_ACTIVE})", r"'\1"))


def unguarded(cells: Any) -> Any:
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.replace_substring_regex(cells, f"^'({_ACTIVE})", r"\1")


def unguarded_cell(cell: str) -> str:
    return re.sub(f"^'(?={_ACTIVE})", "", cell)


def graph_of(graph: Any) -> Graph:
    if not isinstance(found := getattr(graph, "graph", graph), Graph):
        raise TypeError(f"Expected a path and then a Graph or Complex, not {type(graph).__name__}.")
    return found


def texts(graph: Graph) -> list[str]:
    """Give the nodes' names as a table shows them; a node without one goes by its number."""
    names = list(map(str, graph.names or range(int(graph.node_mask.sum()))))
    if len(set(names)) < len(names):
        twin = pa.array(names).value_counts().sort("descending", by="counts")[0]["values"]
        raise ValueError(f"Two nodes are called {twin.as_py()!r}. Give them different names.")
    return names


def in_order(values: Any, names: list[str]) -> np.ndarray:
    """Join a pandas ``Series`` by its index, unless that only counts the rows of named nodes."""
    if not hasattr(values, "reindex"):
        return np.asarray(values)
    named = values.set_axis(values.index.map(str))
    if sorted(named.index) == sorted(names):
        return named[names].to_numpy()
    if list(values.index) != list(range(len(values))):
        raise ValueError("A Series needs each node's name once in its index. Or pass its values.")
    return values.to_numpy()


class Directory:
    """Finds nodes by name: as typed or, failing that, in another case or Unicode form."""

    def __init__(self, graph: Graph) -> None:
        self.names = texts(graph)
        self._exact = {name: i for i, name in enumerate(self.names)}
        self._loose: dict[str, int] | None = None

    def find(self, cells: Sequence[str]) -> np.ndarray:
        """Give each cell's node, or -1."""
        nodes = np.array([self._exact.get(cell, -1) for cell in cells], int)
        for row in np.flatnonzero(nodes < 0).tolist():
            nodes[row] = self._nearly(unguarded_cell(cells[row]))
        return nodes

    def _nearly(self, cell: str) -> int:
        if self._loose is None:
            self._loose = {}
            for i, name in enumerate(map(_folded, self.names)):
                self._loose[name] = -1 if name in self._loose else i
        return self._exact.get(cell, self._loose.get(_folded(cell), -1))


def _folded(name: str) -> str:
    return as_seen(name).casefold()


def as_seen(name: str) -> str:
    """Give one spelling to texts that look the same: accents may be apart, and spaces unbroken."""
    return unicodedata.normalize("NFC", name.strip()).replace("\xa0", " ")
