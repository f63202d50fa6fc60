"""Writing tables whose text stays text in a spreadsheet."""

import gzip
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jgsp.graphs import Graph
from jgsp.io.atomic import PathLike, replacing
from jgsp.io.files import is_gzipped, suffix
from jgsp.io.names import guarded, in_order, texts

DELIMITERS = {
    ".csv": ",",
    ".tsv": "\t",
    ".tab": "\t",
    ".txt": "\t",
    ".edges": " ",
    ".edgelist": " ",
}
Columns = Sequence[tuple[str, Any]]


@contextmanager
def created(path: PathLike) -> Iterator[Any]:
    """Open a file that appears whole or not at all, and is compressed if its name says so."""
    with replacing(path) as draft, (gzip.open if is_gzipped(path) else open)(draft, "wb") as file:
        yield file


def delimiter_for(path: PathLike) -> str:
    if suffix(path) not in DELIMITERS:
        raise ValueError(f"Cannot save to {path}: the name must end in {', '.join(DELIMITERS)}.")
    return DELIMITERS[suffix(path)]


def write_table(file: IO[bytes], columns: Columns, delimiter: str) -> None:
    """Write a header, and numbers with the digits that give them back."""
    columns = [part for column in columns for part in _real_parts(*column)]
    file.write(
        delimiter.join(_texts([name for name, _ in columns], delimiter).to_pylist()).encode()
    )
    cells = [_cells(values, delimiter) for _, values in columns]
    for start in range(0, len(cells[0]), rows := 1 << 16):
        lines = pc.binary_join_element_wise(*(c[start : start + rows] for c in cells), delimiter)
        file.write("\n".join(["", *lines.to_pylist()]).encode())
    file.write(b"\n")


def _real_parts(heading: str, values: Any) -> Columns:
    if isinstance(values, list | pa.Array) or not np.iscomplexobj(values):
        return [(heading, values)]
    return [(f"{heading}_real", np.real(values)), (f"{heading}_imaginary", np.imag(values))]


def _cells(values: Any, delimiter: str) -> Any:
    if isinstance(values, pa.DictionaryArray):
        return _texts(values.dictionary, delimiter).take(values.indices)
    if isinstance(values, list) or np.asarray(values).dtype.kind in "OSU":
        return _texts(list(map(str, values)), delimiter)
    return pa.array(np.asarray(values) + np.int8(0)).cast(pa.string())  # Adding turns -0 into 0.


def _texts(values: Any, delimiter: str) -> pa.Array:
    """Quote whatever a spreadsheet in any locale, or our own reader, might split."""
    cells = guarded(pa.array(values, pa.string()))
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, f'[\t\r\n",;|{delimiter}]'), quoted, cells)


def ends_of(graph: Graph, edges: np.ndarray) -> list[tuple[str, Any]]:
    """Give the columns ``source`` and ``target``."""
    names = pa.array(texts(graph), pa.string())
    source, target = (pa.DictionaryArray.from_arrays(nodes, names) for nodes in edges.T.copy())
    return [("source", source), ("target", target)]


def write_edge_list(file: IO[bytes], graph: Graph, delimiter: str) -> None:
    names, (edges, weights, types) = texts(graph), graph._on_host()
    for name in names:
        if not name or name != name.strip() or "\n" in name or "\r" in name:
            raise ValueError(f"An edge list cannot hold the name {name!r}. Write GraphML instead.")
    alone = np.flatnonzero(np.bincount(edges.ravel(), minlength=len(names)) == 0)
    columns = ends_of(graph, np.r_[edges, np.c_[alone, alone]])
    columns.append(("weight", np.pad(weights, (0, len(alone)))))
    if types is not None:
        columns.append(("edge_type", np.pad(types, (0, len(alone)))))
    if graph.directed:
        rows = np.zeros(len(edges) + len(alone), np.int8)
        columns.append(("type", pa.DictionaryArray.from_arrays(rows, ["Directed"])))
    write_table(file, columns, delimiter)


def write_signals(path: PathLike, graph: Graph, signals: Mapping[str, Any]) -> None:
    """Write a table with a row for each node: its name, and its value in each signal.

    Args:
        path: Ends in ``.csv`` or ``.tsv``, and then perhaps in ``.gz``.
        graph: The graph.
        signals: An array of shape ``(N,)`` for each heading, or a ``DataFrame``.
    """
    names, columns = texts(graph), [(str(k), v) for k, v in signals.items()]
    columns = [(heading, in_order(values, names)) for heading, values in columns]
    for heading, values in columns:
        if values.shape != (len(names),):
            raise ValueError(
                f"The signal {heading!r} needs one value a node, so shape ({len(names)},), "
                f"but has shape {values.shape}."
            )
    delimiter = delimiter_for(path)
    with created(path) as file:
        write_table(file, [("node", names), *columns], delimiter)
