"""The dense eigenpairs of one graph, on the host.

A set of graphs is decomposed once, and has many sizes. LAPACK in double precision is done with it
before XLA would have compiled for them.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from jgsp.engine.arrays import check_memory
from jgsp.graphs import Graph
from jgsp.hodge import Complex
from jgsp.operators.graph_operators import check_graph

NULL = 1e-11
"""Eigenvalues below this share of the largest are zero but for rounding."""


class Eigenpairs(NamedTuple):
    """Eigenvalues, and the matrix that gives a signal's coefficients."""

    values: np.ndarray
    transform: np.ndarray


class HostGraph:
    """A graph or a complex in NumPy, without padding."""

    def __init__(self, graph: Graph | Complex) -> None:
        self.graph = graph
        skeleton = graph.graph if isinstance(graph, Complex) else graph
        check_graph(skeleton, "An estimator")
        if skeleton.num_graphs > 1:
            raise ValueError("A union is several graphs. Pass its members in a list.")
        if skeleton.directed:
            raise ValueError("Features need undirected edges. Pass graph.undirected().")
        self._edges, self._weights, self._types = skeleton._on_host()
        self._size = int(np.asarray(skeleton._counts)[0])
        self._padded = skeleton.num_nodes, skeleton.num_edges
        if self._weights.min(initial=0) < 0:
            raise ValueError("Weights may not be negative. Pass their signs as an edge attribute.")

    @property
    def _degrees(self) -> np.ndarray:
        """Count the edges at each node, where one of weight zero joins nothing."""
        return np.bincount(self._edges[self._weights > 0].ravel(), minlength=self._size)

    @property
    def _of_nodes(self) -> Eigenpairs:
        """The symmetric Laplacian's."""
        _check_size(self._size, "nodes")
        places = self._edges.astype(np.int64) @ np.array([self._size, 1], np.int64)
        half = np.bincount(places, self._weights, self._size**2).reshape(self._size, self._size)
        adjacency = half + half.T - np.diag(np.diagonal(half))
        degrees = adjacency.sum(1)
        scales = np.where(degrees > 0, degrees, np.inf) ** -0.5
        return _eigenpairs(scales[:, None] * (np.diag(degrees) - adjacency) * scales)

    @property
    def _is_cell(self) -> np.ndarray:
        """Which edges can carry a flow: not loops, nor those of weight zero."""
        return np.asarray((self._weights > 0) & (self._edges[:, 0] != self._edges[:, 1]))

    @property
    def _complex(self) -> Complex:
        """The complex, or a graph's with all its triangles."""
        graph, kept = self.graph, self._is_cell
        if isinstance(graph, Complex):
            return graph
        if not kept.all():
            types = None if self._types is None else self._types[kept]
            parts = self._edges[kept], self._weights[kept]
            graph = Graph.from_edges(*parts, num_nodes=self._size, types=types)
        return Complex.from_graph(graph)

    @property
    def _faces(self) -> np.ndarray:
        """Count the faces at each edge."""
        edges = np.flatnonzero(self._is_cell)[self._complex._on_host(2).faces]
        return np.bincount(edges, minlength=len(self._edges))

    @property
    def _of_edges(self) -> Eigenpairs:
        """Those of the lower Laplacian minus the upper one, so that curls have negative values.

        Weights scale the two inversely, so each rank's are taken relative to their geometric mean.
        """
        _check_size(len(self._edges), "edges")
        cells = self._complex
        sizes = np.asarray(cells._counts)
        logs = [
            np.zeros(size) if weights is None else np.log(np.asarray(weights, float)[:size])
            for weights, size in zip(cells._weights, sizes, strict=True)
        ]
        roots = [np.exp((own - own.sum() / max(len(own), 1)) / 2) for own in logs]

        def boundary(k: int) -> Any:
            columns, rows, signs, _ = cells._on_host(k)
            entries = signs * roots[k][columns] / roots[k - 1][rows]
            return sparse.csr_array((entries, (rows, columns)), (sizes[k - 1], sizes[k]))

        lower, upper = boundary(1), boundary(2)
        values, rows = _eigenpairs((lower.T @ lower - upper @ upper.T).toarray())
        transform = np.zeros((len(values), len(self._edges)))
        transform[:, self._is_cell] = rows * roots[1]
        return Eigenpairs(values, transform)


class Decomposed(HostGraph):
    """A graph or a complex that keeps its eigenpairs once an estimator has needed them.

    Estimators take it in a graph's place. Each graph is then decomposed only once over all folds
    and models, at the price of the memory for its eigenvectors.
    """

    @cached_property
    def _of_nodes(self) -> Eigenpairs:
        return super()._of_nodes

    @cached_property
    def _of_edges(self) -> Eigenpairs:
        return super()._of_edges

    def __repr__(self) -> str:
        return f"Decomposed({self.graph!r})"


def _check_size(size: int, unit: str) -> None:
    remedy = "Coarsen it, or compute features of your own with jgsp.apply."
    check_memory(48 * size**2, f"Decomposing a graph of {size:,} {unit}", remedy, on_host=True)


def _eigenpairs(matrix: np.ndarray) -> Eigenpairs:
    values, vectors = linalg.eigh(matrix, driver="evd", check_finite=False)
    values[np.abs(values) < NULL * np.abs(values).max(initial=0)] = 0
    return Eigenpairs(values, vectors.T)
