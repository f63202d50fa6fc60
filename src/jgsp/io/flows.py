"""Values on edges, read from tables and joined to a graph by the names of their ends."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from jgsp.engine.arguments import check_choice
from jgsp.graphs.pairs import pair_keys
from jgsp.hodge.flows import merged
from jgsp.io.atomic import PathLike
from jgsp.io.files import read_text, reading
from jgsp.io.names import Directory, graph_of
from jgsp.io.pairs import find_pairs
from jgsp.io.sheets import Sheet
from jgsp.io.tables import Column, Columns, Table


def read_flows(
    path: PathLike,
    complex: Any,
    columns: Columns = None,
    *,
    duplicates: Literal["sum", "mean"] | None = None,
    missing: float | None = None,
    ends: tuple[Column, Column] | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: Literal[".", ","] | None = None,
    comments: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Read flows from an edge list whose rows have any order and direction.

    A row that runs against its edge changes sign. The arguments that are not listed are those of
    :func:`read_signals` and :func:`read_graph`.

    Args:
        complex: A complex, or a graph with one edge a pair of nodes.
        duplicates: How to merge rows on one edge, as in :func:`jgsp.hodge.flow_from_pairs`.

    Returns:
        A row for each of ``complex.edges``, in their order, and a column for each flow.
    """
    check_choice("duplicates", duplicates, (None, "sum", "mean"))
    check_choice("decimal", decimal, (None, ".", ","))
    directory, edges = Directory(graph_of(complex)), graph_of(complex)._on_host(weights=False)[0]
    with reading(path):
        sheet = Sheet(read_text(path, encoding), delimiter, comments)
        table, _, others = pairs = find_pairs(sheet, ends, header)
        listed, column = pairs.nodes()
        names = column.to_pylist()
        chosen = table.measured(others, columns)
        values = np.stack([table.filled(i, decimal, missing) for i in chosen], 1)
        # Tables of all pairs show that nothing flows from a node to itself.
        is_idle = (listed[:, 0] == listed[:, 1]) & ~np.nan_to_num(values).any(axis=1)
        table, listed, values = table.without(is_idle), listed[~is_idle], values[~is_idle]
        nodes = directory.find(names)[listed]
        places = _places(edges, nodes, len(directory.names))
        if (places < 0).any():
            row = int(np.argmin(places))
            raise ValueError(
                f"line {table.line(row)} joins {names[listed[row, 0]]!r} and "
                f"{names[listed[row, 1]]!r}, which is no edge. Correct it, or remove it."
            )
        signs = np.where(edges[places, 0] == nodes[:, 0], 1, -1)
        flows = np.stack(
            [_flow(table, v, places, signs, len(edges), duplicates) for v in values.T], 1
        )
        index = pd.MultiIndex([directory.names] * 2, edges.T, names=["source", "target"])
        if missing is None and np.isnan(flows).any():
            raise ValueError(
                f"it lacks the edge {index[np.isnan(flows).any(axis=1).argmax()]}. "
                "Add it, or give all such edges a value, as with missing=0."
            )
    flows[np.isnan(flows)] = missing
    return pd.DataFrame(flows, index, list(map(table.title, chosen)))


def _places(edges: np.ndarray, pairs: np.ndarray, size: int) -> np.ndarray:
    """Give the edge that joins each pair, or -1."""
    own, wanted = (pair_keys(u.astype(np.int64), v, size) for u, v in (edges.T, pairs.T))
    if not (index := pd.Index(own)).is_unique:
        raise ValueError("the graph joins a pair more than once. Pass graph.undirected().")
    return np.where((pairs < 0).any(axis=1), -1, index.get_indexer(wanted))


def _flow(
    table: Table, values: Any, places: np.ndarray, signs: np.ndarray, size: int, rule: str | None
) -> np.ndarray:
    """Put a column's values on their edges, and NaN on those that get none."""
    rows = np.flatnonzero(~np.isnan(values))
    edges = places[rows]
    flow, is_bad = merged(
        values[rows], edges, signs[rows], size, rule, lambda v, e, n: np.bincount(e, v, n)
    )
    if is_bad is not None and is_bad.any():
        first, second = rows[edges == edges[is_bad.argmax()]][:2].tolist()
        raise ValueError(
            f"lines {table.line(first)} and {table.line(second)} are on one edge, and are not "
            'exact opposites. Pass duplicates="sum" for the net flow, or "mean" to average.'
        )
    return np.where(np.bincount(edges, minlength=size), flow, np.nan)
