"""The sparse layout: where each entry of a structurally symmetric matrix is kept."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.ordering import order_rows
from jgsp.engine.padding import bucket, resize

SLICE = 16
"""Rows are stored in slices of this many, so that neighbouring rows fill a vector."""
MAX_INDEX = 2**31 - 2**28
"""The largest bucket that 32-bit indices reach."""
NOWHERE = 2**31 - 1
"""The slot of an entry that is not stored; scatters drop it."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Layout:
    """A sliced ELL pattern, with rows renumbered for locality.

    A *tier* holds one entry from each row of a slice. Rows shorter than their slice are filled
    with zero entries on the diagonal. Rows from ``size`` on are padding and stay empty.

    Attributes:
        order: The node kept in each row, shape ``(P,)``.
        position: The row of each node, shape ``(P,)``.
        components: The connected component of each node in the pattern, shape ``(P,)``. Nodes
            without entries all count as component 0.
        component_sizes: The nodes in each component, padded to a bucket.
        offsets: The first tier of each slice, shape ``(P / SLICE + 1,)``.
        columns: The row that each entry reads, shape ``(T, SLICE)``.
        mirror: The flat slot of each entry's transpose, if values may be asymmetric.
        size: The number of rows in use.
        reach: A bound on the distance between a row and the rows that it reads.
    """

    order: Array
    position: Array
    components: Array
    component_sizes: Array
    offsets: Array
    columns: Array
    mirror: Array | None
    size: Array
    reach: Array

    @property
    def rows(self) -> int:
        return self.order.shape[-1]

    @property
    def tiers(self) -> int:
        return self.columns.shape[-2]

    def slice_of_tiers(self) -> Array:
        """Give the slice of each tier; spare tiers at the end fall to the last slice."""
        starts = jnp.zeros(self.tiers, jnp.int32).at[self.offsets[1:-1]].add(1, mode="drop")
        return jnp.cumsum(starts, dtype=jnp.int32)

    def at_rows(self, values: Array) -> Array:
        """Repeat one value a row, ``(P, ...)``, for each of its entries, ``(T, SLICE, ...)``."""
        return values.reshape(self.rows // SLICE, SLICE, *values.shape[1:])[self.slice_of_tiers()]

    def sum_rows(self, terms: Array) -> Array:
        """Add up one term an entry, ``(T, SLICE, ...)``, within each row, ``(P, ...)``."""
        slices, owner = self.rows // SLICE, self.slice_of_tiers()
        # Summing in two stages keeps rounding from piling up along a hub's row.
        chunk = owner + jnp.arange(self.tiers, dtype=jnp.int32) // 256
        chunks = slices + self.tiers // 256
        partial = jax.ops.segment_sum(terms, chunk, chunks, indices_are_sorted=True)
        owner_of_chunk = jnp.zeros(chunks, jnp.int32).at[chunk].max(owner)
        total = jax.ops.segment_sum(partial, owner_of_chunk, slices)
        return total.reshape(self.rows, *terms.shape[2:])

    def scatter(self, slots: Array, values: Array) -> Array:
        """Add each value into its two ``slots``, giving an array shaped like ``columns``."""
        flat = jnp.zeros(self.tiers * SLICE, values.dtype)
        for side in slots.T:
            flat = flat.at[side].add(values, mode="drop", wrap_negative_indices=False)
        return flat.reshape(self.tiers, SLICE)

    def transpose(self, values: Array) -> Array:
        """Move each stored value to the slot of its transpose."""
        return values.ravel().at[self.mirror].get(mode="fill", fill_value=0)

    def padded(self, rows: int, tiers: int, components: int) -> "Layout":
        """Give the same pattern in larger arrays."""

        def extend(labels: Array) -> Array:
            return jax.device_put(np.r_[labels, np.arange(self.rows, rows, dtype=np.int32)])

        return Layout(
            extend(self.order),
            extend(self.position),
            resize(self.components, rows),
            resize(self.component_sizes, components),
            resize(self.offsets, rows // SLICE + 1, np.asarray(self.offsets)[-1]),
            resize(self.columns, tiers),
            None if self.mirror is None else resize(self.mirror, tiers, NOWHERE),
            self.size,
            self.reach,
        )


def check_index_range(count: int, what: str) -> None:
    """Refuse more nodes or entries than 32-bit indices can number."""
    if count > MAX_INDEX:
        raise ValueError(
            f"{count:,} {what} are too many for 32-bit indices, which reach {MAX_INDEX:,}. "
            "If the node ids are sparse labels, renumber them from 0."
        )


def build_layout(pairs: np.ndarray, size: int, *, mirrored: bool) -> tuple[Layout, np.ndarray]:
    """Lay out the entries ``[u, v]`` and ``[v, u]`` of distinct unordered ``pairs``.

    Returns:
        The layout, and the flat slots of both entries of each pair, shape ``(E, 2)``.
    """
    from scipy.sparse import coo_array

    rows = bucket(size)
    loops = pairs[:, 0] == pairs[:, 1]
    arcs = np.arange(pairs.size, dtype=np.int32)
    tails, heads = pairs.ravel(), pairs[:, ::-1].ravel()
    if loops.any():
        arcs = np.delete(arcs, 2 * np.flatnonzero(loops) + 1)
        tails, heads = tails[arcs], heads[arcs]
    pattern = coo_array((arcs, (tails, heads)), (size, size))
    pattern.has_canonical_format = True  # The pairs are distinct; this saves sorting each row.
    pattern = pattern.tocsr()
    lengths = np.diff(pattern.indptr)
    order, components, is_local = order_rows(pattern.indptr, pattern.indices, SLICE)

    order = np.r_[order, np.arange(size, rows)]
    labels = np.cumsum(np.bincount(components, lengths) > 0)
    components = np.where(lengths > 0, labels[components], 0)
    component_sizes = np.bincount(components, minlength=bucket(int(labels.max(initial=0)) + 1))
    components = np.pad(components, (0, rows - size))
    position = np.empty(rows, np.int32)
    position[order] = np.arange(rows, dtype=np.int32)
    heights = np.pad(lengths, (0, rows - size))[order].reshape(-1, SLICE).max(axis=1)
    offsets = np.r_[0, np.cumsum(heights)]
    check_index_range(int(offsets[-1]) * SLICE, "matrix entries")

    columns = np.zeros((bucket(int(offsets[-1])), SLICE), np.int32)
    own = np.arange(rows, dtype=np.int32).reshape(-1, SLICE)
    columns[: offsets[-1]] = np.repeat(own, heights, axis=0)
    first = offsets[position[:size] // SLICE] * SLICE + position[:size] % SLICE
    flat = np.repeat(first - SLICE * pattern.indptr[:-1].astype(np.int64), lengths)
    flat += np.arange(0, SLICE * len(flat), SLICE)
    targets = position.take(pattern.indices)
    columns.ravel()[flat] = targets
    reach = (targets - np.repeat(position[:size], lengths)).max(initial=0) if is_local else size

    slots = np.empty(pairs.shape, np.int32)
    slots.ravel()[pattern.data] = flat
    slots[loops, 1] = slots[loops, 0]
    mirror = None
    if mirrored:
        mirror = np.full(columns.shape, NOWHERE, np.int32)
        mirror.ravel()[slots] = slots[:, ::-1]
    fields = order, position, components, component_sizes, offsets, columns, mirror, size, reach
    return Layout(*jax.tree.map(lambda a: jax.device_put(np.asarray(a, np.int32)), fields)), slots
