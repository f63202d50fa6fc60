"""The graph: an immutable pytree of edges and weights."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arguments import check_choice
from jgsp.engine.arrays import as_inexact
from jgsp.engine.blocks import Blocks
from jgsp.engine.layout import check_index_range
from jgsp.engine.padding import bucket, leading, resize
from jgsp.engine.tracing import eager_unless_traced, is_traced
from jgsp.graphs import convert
from jgsp.graphs.edges import (
    Duplicates,
    checked_edges,
    checked_weights,
    group_pairs,
    merged_weights,
    whole_numbers,
)
from jgsp.graphs.pattern import Pattern


@dataclass(frozen=True, eq=False)
class _Names:
    """Compares by identity, so that ``jit`` need not hash a million names at each call."""

    given: Any

    @cached_property
    def values(self) -> tuple[Hashable, ...]:
        """A file's names stay in its Arrow array until they are needed."""
        return self.given if isinstance(self.given, tuple) else tuple(self.given.to_pylist())


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A weighted graph. Build one with a ``from_*`` method or a generator.

    Attributes:
        edges: Node pairs, shape ``(E, 2)``. An undirected edge appears once.
        weights: One weight an edge, shape ``(E,)``.
        types: One integer type an edge, or ``None``.
        coordinates: One point a node, shape ``(N, D)``, or ``None``.
        num_nodes: The length of a signal's first axis, padding included.
        directed: Whether ``(u, v)`` is the arc from ``u`` to ``v``.
    """

    edges: Array
    weights: Array
    types: Array | None
    coordinates: Array | None
    _counts: Array  # The nodes and edges that are not padding.
    _pattern: Pattern
    _members: Blocks | None
    num_nodes: int = field(metadata={"static": True})
    directed: bool = field(metadata={"static": True})
    _names: _Names | None = field(metadata={"static": True})

    @classmethod
    def from_edges(
        cls,
        edges: Any,
        weights: Any = None,
        *,
        num_nodes: int | None = None,
        directed: bool = False,
        types: Any = None,
        duplicates: Duplicates = None,
        coordinates: Any = None,
        names: Iterable[Hashable] | None = None,
    ) -> Graph:
        """Build a graph from node pairs, keeping their order and orientation.

        Unweighted repeats are one edge, and so is a pair listed in both directions with one
        weight. Any other repeat needs ``duplicates``.

        Args:
            edges: Integers from 0, shape ``(E, 2)``.
            weights: Shape ``(E,)``; ones by default.
            num_nodes: By default, one more than the largest id.
            directed: Whether each pair is an arc.
            types: An integer for each edge. Repeats are judged within a type.
            duplicates: Merge the weights of all repeats by ``"sum"``, ``"mean"`` or ``"max"``.
            coordinates: A point for each node, shape ``(N, D)``.
            names: A name for each node.

        Examples:
            >>> Graph.from_edges([(0, 1), (1, 0), (1, 2)])
            Graph(3 nodes, 2 edges, undirected)
        """
        check_choice("duplicates", duplicates, (None, "sum", "mean", "max"))
        edges, num_nodes = checked_edges(edges, num_nodes)
        if types is not None:
            types = whole_numbers(_one_each(np.ravel(types), len(edges), "types"), "Edge type")
            check_index_range(int(types.max(initial=0)), "edge types")
            types = types.astype(np.int32)
        if names is not None:
            names = _one_each(
                names if hasattr(names, "to_pylist") else tuple(names), num_nodes, "names"
            )

        with eager_unless_traced(weights, coordinates):
            values = None if weights is None else checked_weights(weights, len(edges))
            repeats = group_pairs(edges, directed=directed, types=types)
            if repeats is not None:
                if values is not None or duplicates == "sum":
                    values = _ones(len(edges)) if values is None else values
                    values = merged_weights(edges, values, *repeats, duplicates)
                edges = edges.take(repeats[0], axis=0)
                types = None if types is None else types[repeats[0]]
            values = _ones(len(edges)) if values is None else values
            if coordinates is not None:
                coordinates = _one_each(as_inexact(coordinates), num_nodes, "coordinates")
        with eager_unless_traced():
            return cls(
                jax.device_put(edges),
                values,
                None if types is None else jax.device_put(types),
                coordinates,
                jax.device_put(np.array([num_nodes, len(edges)], np.int32)),
                Pattern(edges, num_nodes, directed=bool(directed), typed=types is not None),
                None,
                num_nodes,
                bool(directed),
                None if names is None else _Names(names),
            )

    @classmethod
    def from_adjacency(cls, matrix: Any) -> Graph:
        """Build a graph from a dense, SciPy or JAX sparse matrix; directed unless symmetric."""
        return cls.from_edges(**convert.read_adjacency(matrix))

    @classmethod
    def from_networkx(
        cls, graph: Any, *, weight: str | None = "weight", duplicates: Duplicates = None
    ) -> Graph:
        """Build a graph from NetworkX's, keeping its node order, its names and ``pos``."""
        return cls.from_edges(**convert.read_networkx(graph, weight), duplicates=duplicates)

    @classmethod
    def from_pyg(cls, data: Any, *, duplicates: Duplicates = None) -> Graph:
        """Build a graph from PyTorch Geometric's ``Data``; a ``Batch`` gives a union.

        Weights are ``edge_weight``, or else an ``edge_attr`` with one number an edge. The graph
        is undirected if every arc has its reverse, with the same weight.
        """
        return cls._from_arcs(*convert.read_pyg(data), duplicates)

    @classmethod
    def from_jraph(cls, graphs: Any, *, duplicates: Duplicates = None) -> Graph:
        """Build a graph from a ``GraphsTuple``, by the rules of :meth:`from_pyg`."""
        return cls._from_arcs(*convert.read_jraph(graphs), duplicates)

    @classmethod
    def from_pygsp(cls, graph: Any) -> Graph:
        """Build a graph from PyGSP's, with its coordinates."""
        coordinates = getattr(graph, "coords", None)
        return cls.from_edges(**convert.read_adjacency(graph.W), coordinates=coordinates)

    @classmethod
    def _from_arcs(cls, fields: dict[str, Any], sizes: Any, duplicates: Duplicates) -> Graph:
        graph = cls.from_edges(**fields, directed=True, duplicates=duplicates)
        graph = graph._undirected_if_symmetric()
        return graph if sizes is None else graph._as_union(sizes)

    def _undirected_if_symmetric(self) -> Graph:
        arcs, weights, types = self._on_host()
        rows = convert.one_way_half(arcs, weights, types)
        if rows is None:
            return self
        graph = Graph.from_edges(
            arcs[rows],
            weights[rows],
            num_nodes=self.num_nodes,
            types=None if types is None else types[rows],
        )
        return replace(graph, coordinates=self.coordinates, _names=self._names)

    @property
    def num_edges(self) -> int:
        """The length of ``weights``, padding included."""
        return self.edges.shape[-2]

    @property
    def names(self) -> tuple[Hashable, ...] | None:
        """The name of each node, if they have names."""
        return None if self._names is None else self._names.values

    @property
    def node_mask(self) -> Array:
        """Which nodes are not padding."""
        return leading(self._counts[..., :1], self.num_nodes)

    @property
    def edge_mask(self) -> Array:
        """Which edges are not padding."""
        return leading(self._counts[..., 1:], self.num_edges)

    @property
    def num_graphs(self) -> int:
        """The number of members in a union; otherwise 1."""
        return 1 if self._members is None else self._members.count

    @property
    def graph_ids(self) -> Array:
        """The member of a union that each node belongs to; otherwise zeros."""
        if self._members is None:
            return jnp.zeros((*self.edges.shape[:-2], self.num_nodes), jnp.int32)
        return self._members.ids[..., : self.num_nodes]

    def with_weights(self, weights: Any) -> Graph:
        """Give the same edges new weights, which may be traced."""
        self._check_single("with_weights")
        with eager_unless_traced(weights):
            return replace(self, weights=checked_weights(weights, self.num_edges))

    def undirected(self, *, duplicates: Duplicates = None) -> Graph:
        """Forget directions. Opposite arcs of unequal weight need ``duplicates`` to merge."""
        if not self.directed:
            return self
        edges, _, types = self._on_host(weights=False)
        size = int(np.asarray(self._counts)[0])
        with eager_unless_traced(self.weights, self.coordinates):
            graph = Graph.from_edges(
                edges,
                resize(self.weights, len(edges)),
                num_nodes=size,
                types=types,
                duplicates=duplicates,
            )
            if size < self.num_nodes:
                graph = graph.padded(self.num_nodes, *graph.padding_sizes()[1:])
        return replace(
            graph, coordinates=self.coordinates, _members=self._members, _names=self._names
        )

    def to_scipy(self) -> Any:
        """Give the adjacency matrix as a SciPy CSR array; entry ``[u, v]`` is the edge u → v."""
        edges, weights, _ = self._on_host()
        return convert.write_scipy(edges, weights, self.num_nodes, directed=self.directed)

    def to_networkx(self) -> Any:
        """Give a NetworkX graph with ``weight`` and ``pos``; typed edges give a multigraph."""
        edges, weights, types = self._on_host()
        names = self.names or range(int(self._counts[0]))
        return convert.write_networkx(edges, weights, types, names, self.coordinates, self.directed)

    def padding_sizes(self) -> tuple[int, ...]:
        """Give the sizes that :func:`jgsp.stack` has to make equal."""
        self._check_single("stack")
        return self._pattern.sizes()

    def padded(self, nodes: int, edges: int, *inner: int) -> Graph:
        """Pad to at least the :meth:`padding_sizes`, dropping names."""

        def pad(array: Array | None, rows: int) -> Any:
            return None if array is None else resize(array, rows)

        members = self._members
        return replace(
            self,
            edges=pad(self.edges, edges),
            weights=pad(self.weights, edges),
            types=pad(self.types, edges),
            coordinates=pad(self.coordinates, nodes),
            _pattern=self._pattern.padded(nodes, edges, *inner),
            _members=members and Blocks(pad(members.ids, nodes), members.count, nodes),
            num_nodes=nodes,
            _names=None,
        )

    def _as_union(self, sizes: np.ndarray) -> Graph:
        ids = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        with eager_unless_traced():
            members = Blocks(resize(ids, bucket(len(ids))), len(sizes), bucket(int(max(sizes))))
        return replace(self, _members=members)

    def _check_single(self, action: str) -> None:
        if self.edges.ndim != 2:
            raise ValueError(
                f"{action} takes one graph, but this is a stack of {len(self.edges)}. "
                "Map over the stack with jax.vmap."
            )

    def _on_host(self, *, weights: bool = True) -> tuple[np.ndarray, Any, Any]:
        """Give the edges, weights and types in NumPy, without padding."""
        self._check_single("This operation")
        arrays = self.edges, self.weights if weights else None, self.types
        if is_traced(arrays):
            raise TypeError("This operation runs on the host. Call it outside jit, vmap and grad.")
        size = np.asarray(self._counts)[1]
        return jax.tree.map(lambda array: np.asarray(array)[:size], arrays)

    def __repr__(self) -> str:
        shape: tuple[int, ...] = getattr(self.edges, "shape", ())
        if len(shape) < 2:  # JAX also builds graphs whose leaves are placeholders.
            return f"Graph({self.num_nodes} nodes)"
        stack = "".join(f"stack of {n}, " for n in shape[:-2])
        stack += "" if self._members is None else f"union of {self.num_graphs}, "
        kind = "directed" if self.directed else "undirected"
        return f"Graph({stack}{self.num_nodes} nodes, {shape[-2]} edges, {kind})"


def _ones(count: int) -> Array:
    return jax.device_put(np.ones(count, jax.dtypes.canonicalize_dtype(float)))


def _one_each(values: Any, length: int, name: str) -> Any:
    if len(values) != length:
        raise ValueError(f"{name} must have length {length}, not {len(values)}.")
    return values
