"""The sparse layout: where each entry of a structurally symmetric matrix is kept."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.padding import bucket, resize

SLICE = 16
"""Rows are stored in slices of this many, so that neighbouring rows fill a vector."""
MAX_INDEX = 2**31 - 2**28
"""The largest bucket that 32-bit indices reach."""
NOWHERE = 2**31 - 1
"""The slot of an entry that is not stored; scatters drop it."""
WINDOWS = 1, 64, 256, 1024
"""Rows are sorted by length within the smallest window that needs little filling."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Layout:
    """A sliced ELL pattern, with rows renumbered for locality.

    A *tier* holds one entry from each row of a slice. Rows shorter than their slice are filled
    with zero entries on the diagonal. Rows from ``size`` on are padding and stay empty.

    Attributes:
        order: The node kept in each row, shape ``(P,)``.
        position: The row of each node, shape ``(P,)``.
        components: The connected component of each node in the pattern, shape ``(P,)``.
        offsets: The first tier of each slice, shape ``(P / SLICE + 1,)``.
        columns: The row that each entry reads, shape ``(T, SLICE)``.
        mirror: The flat slot of each entry's transpose, if values may be asymmetric.
        size: The number of rows in use.
        reach: A bound on the distance between a row and the rows that it reads.
    """

    order: Array
    position: Array
    components: Array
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
        return flat.at[slots].add(values[:, None], mode="drop").reshape(self.tiers, SLICE)

    def transpose(self, values: Array) -> Array:
        """Move each stored value to the slot of its transpose."""
        return values.ravel().at[self.mirror].get(mode="fill", fill_value=0)

    def padded(self, rows: int, tiers: int) -> "Layout":
        """Give the same pattern in larger arrays."""

        def extend(labels: Array) -> Array:
            return jax.device_put(np.r_[labels, np.arange(self.rows, rows, dtype=np.int32)])

        return Layout(
            extend(self.order),
            extend(self.position),
            extend(self.components),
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
    order, components = _order_rows(pattern.indptr, pattern.indices)

    spare = np.arange(size, rows)
    order, components = np.r_[order, spare], np.r_[components, spare]
    position = np.empty(rows, np.int32)
    position[order] = np.arange(rows, dtype=np.int32)
    heights = _slice_heights(lengths[order[:size]], rows)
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
    reach = (targets - np.repeat(position[:size], lengths)).max(initial=0)

    slots = np.empty(pairs.shape, np.int32)
    slots.ravel()[pattern.data] = flat
    slots[loops, 1] = slots[loops, 0]
    mirror = None
    if mirrored:
        mirror = np.full(columns.shape, NOWHERE, np.int32)
        mirror.ravel()[slots] = slots[:, ::-1]
    fields = order, position, components, offsets, columns, mirror, size, reach
    return Layout(*jax.tree.map(lambda a: jax.device_put(np.asarray(a, np.int32)), fields)), slots


def _slice_heights(lengths: np.ndarray, rows: int) -> np.ndarray:
    return np.pad(lengths, (0, rows - len(lengths))).reshape(-1, SLICE).max(axis=1)


def _order_rows(starts: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Order nodes so that neighbours lie close and the rows of a slice are equally long."""
    size, lengths = len(starts) - 1, np.diff(starts)
    order, components, width = _breadth_first(starts, neighbours)
    for window in WINDOWS if width < size // 4 else ():
        windowed = order[np.lexsort((-lengths[order], np.arange(size) // window))]
        stored = SLICE * _slice_heights(lengths[windowed], bucket(size)).sum()
        if stored < (1.06 if window < width // 2 else 1.3) * len(neighbours):
            return windowed, components
    # With no locality to keep, sort all rows: hubs then also share cache lines.
    return order[np.argsort(-lengths[order], kind="stable")], components


def _breadth_first(
    starts: np.ndarray, neighbours: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """Search each component from its rim; give the order, the components and the bandwidth."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order, connected_components

    size = len(starts) - 1

    def search(roots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # An extra node that points at every root lets one search cover them all.
        heads = np.r_[neighbours, roots.astype(neighbours.dtype)]
        rows = np.r_[starts, starts[-1:] + len(roots)]
        joined = csr_array((np.ones(len(heads)), heads, rows), (size + 1, size + 1))
        order, parents = breadth_first_order(joined, size)
        return order[1:], parents[:size]

    order, components = search(np.arange(min(size, 1)))[0], np.zeros(size, np.int32)
    roots = order[-1:]
    if len(order) < size:
        pattern = csr_array((np.ones(len(neighbours)), neighbours, starts), (size, size))
        count, components = connected_components(pattern, connection="strong")
        roots = np.empty(count, np.int32)
        roots[components] = np.arange(size)
        roots[components[0]] = order[-1]
    order, parents = search(roots)
    order = order[np.argsort(components[order], kind="stable")]
    rank = np.full(size + 1, size)
    rank[order] = np.arange(size)
    return order, components, int((rank[:size] - rank[parents]).max(initial=0))
