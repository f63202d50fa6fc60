"""The arcs of a graph, and sums of messages over them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.arrays import along_rows, quotient
from jgsp.engine.blocks import Blocks
from jgsp.engine.layout import MAX_INDEX
from jgsp.engine.segments import spread, total
from jgsp.engine.tracing import eager_unless_traced, known, nan_unless
from jgsp.graphs.graph import Graph
from jgsp.nn.features import is_sparse, project

_TABLE = 32
"""Up to this many cells an arc, a table of nodes by types is cheaper than sorting the arcs."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Arcs:
    """What messages run along. An undirected edge is two arcs, and a self-loop is one.

    Attributes:
        sources, targets, types, weights: One entry an arc. Padding has weight zero.
        node_mask: Which nodes are not padding.
        is_known: Which nodes lie in a member whose edge types are all in range.
        members: The graphs of a union.
        num_types: The number of types, inverses included.
    """

    sources: Array
    targets: Array
    types: Array
    weights: Array
    node_mask: Array
    is_known: Array
    members: Blocks
    num_types: int = field(metadata={"static": True})

    @classmethod
    def of(cls, graph: Graph, num_relations: int | None = None, *, inverses: bool = False) -> Arcs:
        """List a graph's arcs, in runs that each line up with its edges.

        Args:
            num_relations: The number of edge types, or ``None`` to ignore them.
            inverses: Whether each arc also runs backwards, as type ``num_relations + type``.
        """
        if not isinstance(graph, Graph):
            raise TypeError(f"This layer takes a jgsp.Graph, but got {type(graph).__name__}.")
        graph._check_single("A layer")
        types = None if num_relations is None else _checked_types(graph, num_relations)
        with eager_unless_traced(graph.edges, graph.weights):
            return _listed(
                (graph.edges, types, graph.weights, graph.edge_mask),
                graph.node_mask,
                Blocks(graph.graph_ids, graph.num_graphs, graph.num_nodes),
                num_relations=num_relations or 1,
                directed=graph.directed,
                inverses=inverses,
            )

    @property
    def num_nodes(self) -> int:
        return len(self.node_mask)

    def astype(self, dtype: Any) -> Arcs:
        return replace(self, weights=self.weights.astype(dtype))

    def masked(self, values: Array) -> Array:
        """Set the rows of padded nodes to zero."""
        return jnp.where(along_rows(self.node_mask, values), values, 0)

    def finished(self, outputs: Array) -> Array:
        """Mask a layer's outputs, and spoil those of a member that has an unknown relation."""
        return self.masked(nan_unless(along_rows(self.is_known, outputs), outputs))

    def sum(self, messages: Array) -> Array:
        """Add up at each node the weighted messages of the arcs that reach it."""
        weighted = self.weights[..., None] * messages
        flat = weighted.reshape(self.targets.size, weighted.shape[-1])
        return total(flat, self.targets.ravel(), self.num_nodes)

    def averaging(self) -> Arcs:
        """Scale the weights so that their magnitudes sum to 1 for each target and type."""
        size = self.num_nodes * self.num_types
        if size <= min(_TABLE * len(self.types), MAX_INDEX) or not len(self.types):
            groups = self.targets * self.num_types + self.types
        else:
            groups, size = _numbered_pairs(self.targets, self.types), len(self.types)
        totals = spread(total(jnp.abs(self.weights), groups, size), groups)
        return replace(self, weights=quotient(self.weights, jnp.where(totals == 0, 1, totals)))

    def typed_sum(self) -> Callable[[Any, Array], Array]:
        """Give the function ``(x, kernels) ↦ Σ weight · x[source] @ kernels[type]``.

        Kernels are block-diagonal, of shape ``(types, blocks, in / blocks, out / blocks)``.
        The arcs are arranged once, so the function is cheap to call in a loop.
        """
        if self.num_nodes * self.num_types <= 2 * len(self.types):
            return self._table_sum
        return self._tiled()._tiled_sum

    def _table_sum(self, x: Any, kernels: Array) -> Array:
        table = lax.collapse(_products(x, kernels), 0, 2)
        return self.sum(spread(table, self.sources * len(kernels) + self.types))

    def _tiled(self) -> Arcs:
        """Sort the arcs into rows of one type each, padded by at most a half in all."""
        count = len(self.types)
        length = max(1, -(-count // (2 * self.num_types)))
        rows = (count + self.num_types * (length - 1)) // length
        order = _argsort(self.types, self.num_types)
        gaps = -jnp.bincount(self.types, length=self.num_types) % length
        slots = jnp.arange(count) + (jnp.cumsum(gaps) - gaps)[self.types[order]]

        def tiled(name: str) -> Array:
            values = getattr(self, name)
            padded = jnp.zeros(rows * length, values.dtype).at[slots].set(values[order])
            return padded.reshape(rows, length)

        names = "sources", "targets", "types", "weights"
        fields: dict[str, Any] = {name: tiled(name) for name in names}
        return replace(self, **fields)

    def _tiled_sum(self, x: Any, kernels: Array) -> Array:
        kernels = spread(kernels, self.types[:, 0])
        rows, blocks, inner, outer = kernels.shape
        if is_sparse(x):  # Rows of it cannot be gathered, so multiply all of it for each tile.
            one_tile = jax.checkpoint(
                lambda tile: spread(_products(x, tile[0][None])[:, 0], tile[1])
            )
            messages = lax.map(one_tile, (kernels, self.sources))
        else:
            gathered = spread(x, self.sources.ravel()).reshape(*self.sources.shape, blocks, inner)
            messages = jnp.einsum("tabi,tbio->tabo", gathered, kernels)
        return self.sum(messages.reshape(rows, self.sources.shape[1], blocks * outer))


def require_of_each(condition: Array, message: str, outputs: Array) -> Array:
    """Raise unless a condition holds at all nodes; when traced, give NaN where it does not."""
    holds = known(condition)
    if holds is None:
        return nan_unless(along_rows(condition, outputs), outputs)
    if not holds.all():
        raise ValueError(message)
    return outputs


def _checked_types(graph: Graph, num_relations: int) -> Array | None:
    if graph.types is None:
        if num_relations > 1:
            raise ValueError(
                f"This layer was built for {num_relations} relations, but the graph has no edge "
                "types. Pass types= to Graph.from_edges, or build the layer with num_relations=1."
            )
    elif (types := known(graph.types)) is not None and types.max(initial=0) >= num_relations:
        raise ValueError(
            f"Edge {types.argmax()} has the unknown relation {types.max()}: this layer was built "
            f"for types 0 to {num_relations - 1}. Build it with num_relations={types.max() + 1}, "
            "or renumber the types."
        )
    return graph.types


@partial(jax.jit, static_argnames=("num_relations", "directed", "inverses"))
def _listed(
    fields: Any,
    node_mask: Array,
    members: Blocks,
    *,
    num_relations: int,
    directed: bool,
    inverses: bool,
) -> Arcs:
    edges, types, weights, edge_mask = fields
    sources, targets = edges.T
    weights = jnp.where(edge_mask, weights, 0)
    types = jnp.zeros_like(sources) if types is None else types
    highest = jax.ops.segment_max(types, members.ids[sources], members.count)
    types = jnp.minimum(types, num_relations - 1)

    runs = [(sources, targets, types, weights)]
    if not directed:
        runs.append((targets, sources, types, jnp.where(sources == targets, 0, weights)))
    if inverses:
        runs += [(v, u, r + num_relations, w) for u, v, r, w in runs]
    sources, targets, types, weights = map(jnp.concatenate, zip(*runs, strict=True))
    is_known, num_types = highest[members.ids] < num_relations, num_relations * (1 + inverses)
    return Arcs(sources, targets, types, weights, node_mask, is_known, members, num_types)


def _numbered_pairs(first: Array, second: Array) -> Array:
    """Give equal pairs the same number, which is below the number of pairs."""
    places = jnp.arange(len(first), dtype=jnp.int32)
    first, second, order = lax.sort(lax.optimization_barrier((first, second, places)), num_keys=2)
    is_new = (first != jnp.roll(first, 1)) | (second != jnp.roll(second, 1))
    return places.at[order].set(jnp.cumsum(is_new.at[0].set(False), dtype=jnp.int32))


def _argsort(keys: Array, bound: int) -> Array:
    """Order integers below a bound. On CPU, XLA sorts one array four times as fast as a pair."""
    keys, size = lax.optimization_barrier(keys), len(keys)  # It folds constants very slowly.
    if not 0 < bound * size <= MAX_INDEX:
        return jnp.argsort(keys)
    return lax.sort(keys * size + jnp.arange(size, dtype=keys.dtype), is_stable=False) % size


def _products(x: Any, kernels: Array) -> Array:
    """Multiply each node by each block-diagonal kernel, giving ``(nodes, kernels, out)``."""
    count, blocks, inner, outer = kernels.shape
    if is_sparse(x):
        filled = jnp.einsum("tbio,bc->bitco", kernels, jnp.eye(blocks, dtype=kernels.dtype))
        return project(x, filled.reshape(blocks * inner, count, blocks * outer))
    products = jnp.einsum("nbi,tbio->ntbo", x.reshape(len(x), blocks, inner), kernels)
    return products.reshape(len(x), count, blocks * outer)
