"""Numbering the nodes that a table names, and finding a graph's nodes by name."""

import re
import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jgsp.graphs import Graph

_ACTIVE = r"'*[=+\-@#%]"
"""How a spreadsheet's formulas and a table's comments begin."""
_CHUNK = 1 << 17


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


def number_nodes(tails: pa.ChunkedArray, heads: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Give edges and names: whole numbers in rising order, others in order of appearance."""
    edges = _whole_numbers(tails, heads)
    if edges is not None:
        edges, labels = _ranked(edges)
        return edges, pa.array(labels).cast(pa.string())
    cells = pa.chunked_array([*unguarded(tails).chunks, *unguarded(heads).chunks], pa.string())
    coded = cells.cast(pa.large_string()).combine_chunks().dictionary_encode()
    edges, names = coded.indices.to_numpy().reshape(2, -1).T.ravel(), coded.dictionary
    firsts = np.empty(len(names), int)
    firsts[edges[::-1]] = np.arange(len(edges))[::-1]
    order = np.argsort(firsts)
    return np.argsort(order).astype(np.int32)[edges].reshape(-1, 2), names.take(order)


def _whole_numbers(*columns: pa.ChunkedArray) -> np.ndarray | None:
    """Give the cells as integers, if each is written just as its integer would be."""
    values = np.empty((len(columns[0]), 2), np.int64)

    def convert(task: tuple[int, int]) -> bool:
        column, start = task
        cells = columns[column][start : start + _CHUNK]
        is_padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1))
        numbers = cells.cast(pa.uint64()).cast(pa.int64())
        values[start : start + _CHUNK, column] = numbers.to_numpy()
        return not pc.any(is_padded).as_py()

    tasks = [(column, start) for start in range(0, len(values), _CHUNK) for column in (0, 1)]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        try:
            return values if all(pool.map(convert, tasks)) else None
        except pa.ArrowInvalid:
            return None


def _ranked(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each value's place among the distinct ones, and those."""
    if (top := values.max(initial=0)) > 4 * values.size:
        coded = pa.array(values.ravel()).dictionary_encode()
        labels, ranks = np.unique(coded.dictionary.to_numpy(), return_inverse=True)
        return ranks[coded.indices.to_numpy()].reshape(values.shape), labels
    is_used = np.zeros(top + 1, bool)
    is_used[values] = True
    ranks = values if is_used.all() else (np.cumsum(is_used, dtype=np.int32) - 1)[values]
    return ranks, np.flatnonzero(is_used)


class Directory:
    """Finds nodes by name: as typed or, failing that, in another case or Unicode form."""

    def __init__(self, graph: Graph) -> None:
        self.names = texts(graph)
        self._exact = {name: i for i, name in enumerate(self.names)}
        self._loose: dict[str, int] | None = None

    def find(self, cells: Sequence[str]) -> np.ndarray:
        """Give each cell's node, or -1."""
        nodes = np.array([self._exact.get(cell, -1) for cell in cells], int)
        for row in np.flatnonzero(nodes < 0):
            nodes[row] = self._nearly(unguarded_cell(cells[row]))
        return nodes

    def _nearly(self, cell: str) -> int:
        if self._loose is None:
            self._loose = {}
            for i, name in enumerate(map(_folded, self.names)):
                self._loose[name] = -1 if name in self._loose else i
        return self._exact.get(cell, self._loose.get(_folded(cell), -1))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold()
