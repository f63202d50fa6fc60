"""The Planetoid citation networks."""

from typing import Any

import numpy as np
lazy from scipy.sparse import coo_array, csr_array, vstack

from jgsp.datasets.arrays import check_range, checked, read_numbers
from jgsp.datasets.node_sets import NodeData, compact
from jgsp.datasets.pickles import read_pickle
from jgsp.datasets.store import Files, Root, dataset, plain
from jgsp.graphs import Graph

URL = "https://github.com/kimiyoung/planetoid/raw/master/data"
PARTS = "x", "y", "allx", "ally", "tx", "ty", "graph", "test.index"
VALIDATION = 500


def planetoid(name: str, root: Root = None) -> NodeData:
    """Load Cora, Citeseer or PubMed (Sen et al. 2008), split as by Yang et al. (2016).

    The graph is undirected and unweighted, without self-loops. The 500 nodes after the training
    nodes validate. Citeseer has 15 nodes without a record: zero features, and the label -1.

    Args:
        name: In any letter case.
        root: The folder that holds ``planetoid/ind.cora.x`` and so on.
    """
    stem = f"ind.{plain(name).lower()}."
    form = {f"planetoid/{stem}{part}": f"{URL}/{stem}{part}" for part in PARTS}
    with dataset(root, form) as files:
        with files.open(f"{stem}graph") as file:
            graph = _graph(read_pickle(file))
        size = graph.num_nodes
        x, y = _records(files, f"{stem}all", size)
        widths = x.shape[1], y.shape[1]
        trained = len(_records(files, stem, len(y), *widths)[1])
        test_x, test_y = _records(files, f"{stem}t", size - len(y), *widths)
        with files.open(f"{stem}test.index") as file:
            tested = checked(read_numbers(file, int), "the table", int, len(test_y), 1)[:, 0]
            check_range(tested, "node", len(y), size - 1)
            if len(np.unique(tested)) < len(tested):
                raise ValueError("it lists a node twice")

    nodes, owners = np.arange(size), np.r_[: len(y), tested].astype(np.int32)
    rows, one_hot = vstack([x, test_x], format="coo"), np.r_[y, test_y]
    labels = np.full(size, -1)
    labels[owners] = np.where(one_hot.any(1), one_hot.argmax(1), -1)
    return NodeData(
        graph,
        compact(coo_array((rows.data, (owners[rows.row], rows.col)), (size, widths[0]))),
        labels,
        train=nodes < trained,
        validation=(trained <= nodes) & (nodes < min(trained + VALIDATION, len(y))),
        test=np.isin(nodes, tested),
    )


def _graph(neighbours: dict[int, list[int]]) -> Graph:
    pairs = [(node, other) for node, others in neighbours.items() for other in others]
    edges = checked(pairs, "the edge list", int, None, 2)
    check_range(edges, "node", 0, len(neighbours) - 1)
    return Graph.from_edges(edges[edges[:, 0] != edges[:, 1]], num_nodes=len(neighbours))


def _records(
    files: Files, stem: str, most: int, features: int | None = None, classes: int | None = None
) -> tuple[Any, np.ndarray]:
    """Give the features and one-hot labels of at most so many nodes."""
    with files.open(f"{stem}x") as file:
        x = csr_array(read_pickle(file))
        rows, columns = x.shape
        checked(x.data, "the matrix", np.float32, None)
        if rows > most or features not in (None, columns):
            raise ValueError(f"its shape {x.shape} does not fit the other files")
    with files.open(f"{stem}y") as file:
        return x, checked(read_pickle(file), "the matrix", bool, rows, classes)
