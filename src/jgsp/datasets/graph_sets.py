"""Sets of graphs in the format of the TU Dortmund collection."""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from jgsp.datasets.arrays import check_range, checked, read_numbers
from jgsp.datasets.store import Files, Root, dataset, plain
from jgsp.graphs import Graph
from jgsp.graphs.edges import group_pairs
from jgsp.io.atomic import PathLike

URL = "https://www.chrsmrrs.com/graphkerneldatasets"


@dataclass(frozen=True, eq=False, repr=False)
class GraphData:
    """Graphs that each have a class or a target.

    Attributes:
        graphs: Edge labels, numbered from 0, are their ``types``.
        signals: For each graph, float32 of shape ``(n, F)``: the node attributes, then the one-hot
            node labels. One column of ones if the set has neither.
        labels: Classes from 0, shape ``(G,)``. A set without classes gives its float32 targets,
            shape ``(G,)``, or ``(G, T)`` if there are several.
        label_values: The labels as the files give them, such as -1 and 1.
        num_classes: ``None`` for such a regression set.
        num_attributes: How many leading columns of a signal are attributes.
        edge_attributes: For each graph, one float32 row for each of its ``edges``; or ``None``.
    """

    graphs: list[Graph]
    signals: list[np.ndarray]
    labels: np.ndarray
    label_values: np.ndarray
    num_classes: int | None
    num_attributes: int
    edge_attributes: list[np.ndarray] | None

    def __repr__(self) -> str:
        task = "regression" if self.num_classes is None else f"{self.num_classes} classes"
        return f"GraphData({len(self.graphs)} graphs, {self.signals[0].shape[1]} features, {task})"


def tu(name: PathLike, root: Root = None) -> GraphData:
    """Load a set of the TU collection (Morris et al. 2020), or any other in its format.

    Repeated rows are one edge, which keeps the orientation and the attributes of the first. The
    graphs are undirected if every arc in the set has a reverse with the same label.

    Args:
        name: Such as ``"MUTAG"``, ``"PROTEINS"`` or ``"NCI1"``, spelt as in the collection; or
            the ``Path`` of a set's own folder or archive.
        root: The folder that holds ``tu/MUTAG.zip``, or the unpacked ``tu/MUTAG/``.
    """
    with _opened(name, root) as files:
        if not isinstance(name, str):
            found = [
                file.removesuffix("_A.txt") for file in files.members if file.endswith("_A.txt")
            ]
            name = found[0] if len(found) == 1 else Path(name).stem
        with files.open(f"{name}_graph_indicator.txt") as file:
            owners = checked(read_numbers(file, int), "the table", int, None, 1)[:, 0]
            check_range(owners, "graph", 1, len(owners))
        sizes = np.bincount(owners)[1:]
        labels, values, num_classes = _targets(files, name, len(sizes))
        signals, num_attributes = _signals(files, name, len(owners))
        with files.open(f"{name}_A.txt") as file:
            arcs = _arcs(read_numbers(file, int), owners)
        types = _optional(files, f"{name}_edge_labels.txt", int, len(arcs))
        attributes = _optional(files, f"{name}_edge_attributes.txt", np.float32, len(arcs))

    types = None if types is None else _classes(types)
    directed = bool(_is_one_way(arcs, types).any())
    repeats = group_pairs(arcs, directed=directed, types=types)
    kept = np.arange(len(arcs)) if repeats is None else repeats[0]
    nodes = _grouped(np.arange(len(owners)), owners, len(sizes))
    edges = _grouped(kept, owners[arcs[kept, 0]], len(sizes))
    numbers = np.empty_like(owners)
    numbers[np.concatenate(nodes)] = np.concatenate([np.arange(size) for size in sizes])
    graphs = [
        Graph.from_edges(
            numbers[arcs[rows]],
            num_nodes=size,
            directed=directed,
            types=None if types is None else types[rows],
        )
        for rows, size in zip(edges, sizes.tolist(), strict=True)
    ]
    return GraphData(
        graphs,
        [signals[rows] for rows in nodes],
        labels,
        values,
        num_classes,
        num_attributes,
        None if attributes is None else [attributes[rows] for rows in edges],
    )


def _opened(name: PathLike, root: Root) -> AbstractContextManager[Files]:
    if isinstance(name, os.PathLike):
        path = Path(name).absolute()
        return dataset(path.parent, {path.name: None})
    return dataset(root, {f"tu/{plain(name)}.zip": f"{URL}/{name}.zip"}, {f"tu/{name}": None})


def _optional(files: Files, name: str, dtype: type, rows: int) -> np.ndarray | None:
    if name not in files:
        return None
    with files.open(name) as file:
        return read_numbers(file, dtype, rows)


def _targets(files: Files, name: str, count: int) -> tuple[np.ndarray, np.ndarray, int | None]:
    classes = f"{name}_graph_labels.txt"
    if classes not in files:
        targets = _optional(files, f"{name}_graph_attributes.txt", np.float32, count)
        if targets is not None:
            targets = targets[:, 0] if targets.shape[1] == 1 else targets
            return targets, targets, None
    with files.open(classes) as file:
        values = checked(read_numbers(file, int), "the table", int, count, 1)
    labels = _classes(values)
    return labels, values[:, 0], int(labels.max()) + 1


def _signals(files: Files, name: str, count: int) -> tuple[np.ndarray, int]:
    attributes = _optional(files, f"{name}_node_attributes.txt", np.float32, count)
    labels = _optional(files, f"{name}_node_labels.txt", int, count)
    blocks = [] if attributes is None else [attributes]
    if labels is not None:
        blocks += [np.equal.outer(column, np.unique(column)) for column in labels.T]
    signals = np.hstack(blocks or [np.ones((count, 1))], dtype=np.float32)
    return signals, 0 if attributes is None else attributes.shape[1]


def _arcs(table: np.ndarray, owners: np.ndarray) -> np.ndarray:
    check_range(table, "node", 1, len(owners))
    arcs = checked(table, "the table", int, None, 2) - 1
    is_between = owners[arcs[:, 0]] != owners[arcs[:, 1]]
    if is_between.any():
        u, v = table[is_between][0]
        raise ValueError(f"the edge ({u}, {v}) joins graphs {owners[u - 1]} and {owners[v - 1]}")
    # A file cut at a line's end would otherwise pass for a directed set.
    graphs = owners[arcs[:, 0]]
    last = graphs.max()
    if graphs.min() < last:
        one_way = graphs[_is_one_way(arcs, None)]
        if set(one_way) == {last}:
            raise ValueError(f"it is cut short: it stops midway through the edges of graph {last}")
    return arcs


def _is_one_way(arcs: np.ndarray, types: np.ndarray | None) -> np.ndarray:
    """Tell which arcs have no reverse of the same type."""
    both = None if types is None else np.r_[types, types]
    repeats = group_pairs(np.r_[arcs, arcs[:, ::-1]], directed=True, types=both)
    if repeats is None:
        return np.ones(len(arcs), bool)
    firsts, groups = repeats
    return firsts[groups[len(arcs) :]] >= len(arcs)


def _classes(table: np.ndarray) -> np.ndarray:
    """Number the distinct rows from 0, in sorted order."""
    return np.unique(table, axis=0, return_inverse=True)[1].ravel()


def _grouped(items: np.ndarray, owners: np.ndarray, count: int) -> list[np.ndarray]:
    """Give the items of each owner from 1 to ``count``, in their order."""
    items = items[np.argsort(owners, kind="stable")]
    ends = np.cumsum(np.bincount(owners, minlength=count + 1))
    return [items[start:end] for start, end in pairwise(ends)]
