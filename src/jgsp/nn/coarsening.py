"""Pooling over pairs of strongly joined nodes (Dhillon, Guan, Kulis 2007)."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arguments import check_choice
from jgsp.engine.arrays import along_rows, as_signal
from jgsp.engine.padding import resize
from jgsp.graphs import Graph
from jgsp.operators.graph_operators import check_graph
from jgsp.signal.reduction.coarsening import paired


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Hierarchy:
    """A graph and its coarsenings, made by :func:`graclus`. It can be stacked like a graph.

    Attributes:
        graphs: From the finest, which is the given one, to the coarsest.
        pairs: For each coarsening, the two nodes that each of its own stands for, shape ``(n, 2)``.
            A node without a partner is named twice.
    """

    graphs: tuple[Graph, ...]
    pairs: tuple[Array, ...]

    def pool(self, x: Any, level: int = 0, how: Literal["max", "mean"] = "max") -> Array:
        """Take a signal on ``graphs[level]`` to one on ``graphs[level + 1]``."""
        check_choice("how", how, ("max", "mean"))
        check_choice("level", level, tuple(range(len(self.pairs))))
        check_graph(self.graphs[level], "pool")
        first, second = as_signal(x, self.graphs[level].num_nodes)[self.pairs[level].T]
        y = jnp.maximum(first, second) if how == "max" else (first + second) / 2
        return jnp.where(along_rows(self.graphs[level + 1].node_mask, y), y, 0)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The nodes of each graph."""
        return tuple(graph.num_nodes for graph in self.graphs)

    def padding_sizes(self) -> tuple[int, ...]:
        """Give the sizes that :func:`jgsp.stack` has to make equal."""
        return tuple(size for graph in self.graphs for size in graph.padding_sizes())

    def padded(self, *sizes: int) -> Hierarchy:
        """Pad to at least the :meth:`padding_sizes`."""
        rows = np.reshape(sizes, (-1, len(self.graphs[0].padding_sizes()))).tolist()
        graphs = [
            replace(graph, coordinates=None).padded(*row)
            for graph, row in zip(self.graphs, rows, strict=False)
        ]
        pairs = (
            resize(p, graph.num_nodes) for p, graph in zip(self.pairs, graphs[1:], strict=True)
        )
        return Hierarchy(tuple(graphs), tuple(pairs))


def graclus(graph: Graph, levels: int = 1, *, seed: int | None = None) -> Hierarchy:
    """Coarsen a graph several times, each to a little over half its nodes. This runs on the host.

    Each level is one of :func:`jgsp.signal.coarsen`, which pairs strongly joined nodes.

    Args:
        graph: A graph or a union, without negative weights. Directions play no part in pairing.
        levels: How many times to coarsen.
        seed: Visit the given graph's nodes in a random order. Otherwise, and at all further
            levels, they go by rising degree, and then by number.

    Examples:
        >>> import jgsp
        >>> graclus(jgsp.graphs.path(4)).pool([1, 2, 4, 3]).tolist()
        [2.0, 4.0]
    """
    check_graph(graph, "graclus")
    graphs, pairs, _ = zip(*paired(graph, levels, seed, "Graclus"), strict=True)
    return Hierarchy((graph, *graphs), tuple(jax.device_put(p.astype(np.int32)) for p in pairs))
