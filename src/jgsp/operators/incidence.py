"""The maps between signals on nodes and signals on edges."""

from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jgsp.engine.arrays import along_rows, as_signal
from jgsp.engine.segments import spread, total
from jgsp.engine.tracing import require
from jgsp.graphs import Graph


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Incidence:
    """A graph's incidence matrix or its transpose, with ``@``, ``T``, ``shape`` and ``todense``."""

    _edges: Array
    _scales: Array
    _num_nodes: int = field(metadata={"static": True})
    _transposed: bool = field(metadata={"static": True})

    @property
    def shape(self) -> tuple[int, int]:
        nodes, edges = self._num_nodes, len(self._edges)
        return (edges, nodes) if self._transposed else (nodes, edges)

    @property
    def T(self) -> Incidence:
        return replace(self, _transposed=not self._transposed)

    def __matmul__(self, x: Any) -> Array:
        return _multiply(self, as_signal(x, self.shape[1], "node" if self._transposed else "edge"))

    def todense(self) -> Array:
        """Give the matrix as a dense array."""
        identity = jnp.eye(self._num_nodes, dtype=self._scales.dtype)
        return self @ identity if self._transposed else (self.T @ identity).T

    def __repr__(self) -> str:
        edges = " x ".join(map(str, getattr(self._edges, "shape", ())[:-1]))
        sides = f"{self._num_nodes} nodes", f"{edges} edges"
        return f"Incidence({' x '.join(sides[::-1] if self._transposed else sides)})"


@jax.jit
def _multiply(matrix: Incidence, x: Array) -> Array:
    tails, heads = matrix._edges.T
    scales = along_rows(matrix._scales, x).astype(x.dtype)
    if matrix._transposed:
        return scales * (spread(x, heads) - spread(x, tails))
    flow, size = scales * x, matrix._num_nodes
    return total(flow, heads, size) - total(flow, tails, size)


def incidence(graph: Graph, *, weighted: bool = True) -> Incidence:
    """Make the ``(N, E)`` incidence matrix ``B``, for which ``B Bᵀ`` is the Laplacian.

    The column of an edge ``(u, v)`` of weight ``w`` holds ``-√w`` at ``u`` and ``√w`` at ``v``;
    or -1 and 1, unless ``weighted``.
    """
    graph._check_single("incidence")
    mask = graph.edge_mask
    weights = jnp.where(mask & weighted, graph.weights, 1)
    message = (
        "A weighted incidence matrix is not defined for negative weights. Pass weighted=False."
    )
    scales = require((weights >= 0).all(), message, jnp.sqrt(weights) * mask)
    return Incidence(graph.edges, scales, graph.num_nodes, _transposed=False)


def gradient(graph: Graph, x: Any) -> Array:
    """Give ``√w (x[v] - x[u])`` on each edge ``(u, v)``.

    Examples:
        >>> gradient(Graph.from_edges([(0, 1), (1, 2)], [1.0, 4.0]), [0, 1, 3]).tolist()
        [1.0, 4.0]
    """
    return incidence(graph).T @ x


def divergence(graph: Graph, flow: Any) -> Array:
    """Give each node's net outflow of ``√w flow``, so that ``divergence(gradient(x)) = -L x``."""
    return -(incidence(graph) @ flow)
