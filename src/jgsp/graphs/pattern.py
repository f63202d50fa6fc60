"""Where a graph's edges lie in the engine's layout."""

from typing import Any

import jax
import numpy as np
from jax import Array

from jgsp.engine.deferred import Deferred
from jgsp.engine.layout import NOWHERE, Layout, build_layout, check_index_range
from jgsp.engine.padding import bucket, ragged, resize
from jgsp.graphs.edges import group_pairs


@jax.tree_util.register_pytree_node_class
class Pattern(Deferred):
    """A layout, and the slots in it that each edge's weight is added to.

    Both are built on first use: a graph that is only converted or joined never needs them.
    """

    def __init__(self, edges: np.ndarray, num_nodes: int, *, directed: bool, typed: bool) -> None:
        super().__init__(_single, edges, num_nodes, directed, typed)

    @classmethod
    def stacked(
        cls, edges: np.ndarray, counts: np.ndarray, shape: Any, *, directed: bool, typed: bool
    ) -> Pattern:
        """Lay out many small graphs in one go.

        Args:
            edges: Those of all graphs, end to end, each with its own node numbers.
            counts: Each graph's nodes and edges, shape ``(graphs, 2)``.
            shape: What those are padded to.
        """
        check_index_range(len(counts) * shape[0], "padded nodes")
        starts = np.repeat(np.arange(len(counts), dtype=np.int32) * shape[0], counts[:, 1])
        with jax.core.eval_context():
            spread = edges + starts[:, None]
            layout, slots = _laid_out(spread, counts[:, 0], shape[0], directed, typed)
            return cls.of((layout, ragged(slots, counts[:, 1], shape[1], NOWHERE)))

    @property
    def whole(self) -> tuple[Layout, Array]:
        """The layout and the slots, for what cannot work on shards."""
        layout, slots = self.value
        if not isinstance(layout, Layout):
            raise ValueError("This needs the whole graph. Pass the one from before jgsp.shard.")
        return layout, slots

    def sizes(self) -> tuple[int, ...]:
        """Give the bucketed numbers of nodes, edges, tiers and components."""
        layout, slots = self.whole
        return layout.rows, len(slots), layout.tiers, len(layout.component_sizes)

    def padded(self, nodes: int, edges: int, tiers: int, components: int) -> Pattern:
        layout, slots = self.value
        return self.of((layout.padded(nodes, tiers, components), resize(slots, edges, NOWHERE)))


def _single(edges: np.ndarray, size: int, directed: bool, typed: bool) -> tuple[Layout, Array]:
    layout, slots = _laid_out(edges, size, bucket(size), directed, typed)
    return layout, resize(slots, bucket(len(edges)), NOWHERE)


def _laid_out(
    edges: np.ndarray, sizes: Any, rows: int, directed: bool, typed: bool
) -> tuple[Layout, np.ndarray]:
    repeats = group_pairs(edges, directed=False) if directed or typed else None
    pairs = edges if repeats is None else edges[repeats[0]]
    layout, slots = build_layout(pairs, sizes, rows, mirrored=directed)
    if repeats is not None:
        flipped = edges[:, :1] != pairs[repeats[1], :1]
        slots = np.where(flipped, slots[repeats[1], ::-1], slots[repeats[1]])
    slots[directed | (edges[:, 0] == edges[:, 1]), 1] = NOWHERE
    return layout, slots
