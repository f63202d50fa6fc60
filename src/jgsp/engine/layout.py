"""The sparse layout: where each entry of a structurally symmetric matrix is kept."""

from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
lazy from scipy.sparse import coo_array

from jgsp.engine import segments
from jgsp.engine.ordering import order_members, order_rows
from jgsp.engine.padding import bucket, resize
from jgsp.engine.profile import Profile, is_worth_fitting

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
    with zero entries on the diagonal. Rows from ``size`` on are padding and stay empty. If
    ``offsets`` goes on beyond them, further rows are *hidden*: they hold no node, but an inner
    factor of the matrix.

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
        profile: Tight shapes for the portable lowering. Small layouts and stacks have none, and
            so share compiled code.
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
    profile: Profile | None = field(default=None, metadata={"static": True})

    @property
    def rows(self) -> int:
        return self.order.shape[-1]

    @property
    def all_rows(self) -> int:
        """The rows, and the hidden ones after them."""
        return (self.offsets.shape[-1] - 1) * SLICE

    @property
    def tiers(self) -> int:
        return self.columns.shape[-2]

    def slice_of_tiers(self) -> Array:
        """Give the slice of each tier; spare tiers at the end fall to the last slice."""
        starts = jnp.zeros(self.tiers, jnp.int32).at[self.offsets[1:-1]].add(1, mode="drop")
        return jnp.cumsum(starts, dtype=jnp.int32)

    def to_rows(self, values: Array) -> Array:
        """Put one value a node into row order. Padding gets any."""
        return values[self.order]

    def to_nodes(self, values: Array, size: int | None = None) -> Array:
        """Put one value a row into node order, for the first ``size`` nodes."""
        return values[self.position[:size]]

    def by_rows(self) -> Layout:
        """Number the nodes as their rows, so that each product need not shuffle its signal."""
        rows = jnp.arange(self.rows, dtype=jnp.int32)
        return replace(self, order=rows, position=rows, components=self.to_rows(self.components))

    def at_rows(self, values: Array) -> Array:
        """Repeat one value a row, ``(P, ...)``, for each of its entries, ``(T, SLICE, ...)``."""
        slices = values.reshape(len(values) // SLICE, SLICE, *values.shape[1:])
        return segments.spread(slices, self.slice_of_tiers(), is_sorted=True)

    def at_columns(self, values: Array) -> Array:
        """Give each entry the value of the row that it reads."""
        return values[self.columns]

    def sum_rows(self, terms: Array) -> Array:
        """Add up one term an entry, ``(T, SLICE, ...)``, within each row, ``(P, ...)``."""
        sums = segments.total(terms, self.slice_of_tiers(), self.all_rows // SLICE, is_sorted=True)
        return sums.reshape(self.all_rows, *terms.shape[2:])

    def sum_components(self, values: Array) -> Array:
        """Add up one value a node within each component."""
        return segments.total(values, self.components[: len(values)], len(self.component_sizes))

    def at_components(self, values: Array, size: int) -> Array:
        """Give each of the first ``size`` nodes the value of its component."""
        return segments.spread(values, self.components[:size])

    def joined(self, values: Array, diagonal: Array) -> Array:
        """Store a diagonal behind values that are shaped like ``columns``."""
        return jnp.concatenate([values, diagonal.astype(values.dtype).reshape(-1, SLICE)])

    def parted(self, entries: Array) -> tuple[Array, Array]:
        """Undo :meth:`joined`."""
        return entries[: self.tiers], entries[self.tiers :].ravel()

    def scatter(self, slots: Array, values: Array) -> Array:
        """Add each value into its two ``slots``, giving an array shaped like ``columns``."""
        flat = jnp.zeros(self.tiers * SLICE, values.dtype)
        for side in slots.T:
            flat = flat.at[side].add(values, mode="drop", wrap_negative_indices=False)
        return flat.reshape(self.tiers, SLICE)

    def transpose(self, values: Array) -> Array:
        """Move each stored value to the slot of its transpose."""
        return values.ravel().at[self.mirror].get(mode="fill", fill_value=0)

    def padded(self, rows: int, tiers: int, components: int) -> Layout:
        """Give the same pattern in larger arrays."""
        return Layout(
            extended_permutation(self.order, rows),
            extended_permutation(self.position, rows),
            resize(self.components, rows),
            resize(self.component_sizes, components),
            resize(self.offsets, rows // SLICE + 1, np.asarray(self.offsets)[-1]),
            resize(self.columns, tiers),
            None if self.mirror is None else resize(self.mirror, tiers, NOWHERE),
            self.size,
            self.reach,
        )


def extended_permutation(labels: Any, size: int) -> Array:
    """Pad a permutation with places that stay where they are."""
    return jax.device_put(np.r_[labels, np.arange(len(labels), size, dtype=np.int32)])


def check_index_range(count: int, what: str) -> None:
    """Refuse more nodes or entries than 32-bit indices can number."""
    if count > MAX_INDEX:
        raise ValueError(
            f"{count:,} {what} are too many for 32-bit indices, which reach {MAX_INDEX:,}. "
            "If the node ids are sparse labels, renumber them from 0."
        )


def build_layout(
    pairs: np.ndarray, sizes: Any, rows: int, *, mirrored: bool
) -> tuple[Layout, np.ndarray]:
    """Lay out the entries ``[u, v]`` and ``[v, u]`` of unordered ``pairs``; repeats stay apart.

    Args:
        pairs: Shape ``(E, 2)``. In a stack, node ``i`` of member ``m`` is ``m * rows + i``.
        sizes: The number of nodes; for a stack, one number a member.
        rows: The bucket that holds them.
        mirrored: Whether values may be asymmetric.

    Returns:
        The layout, and the flat slots of both entries of each pair within its member.
    """
    members, loops = np.size(sizes), pairs[:, 0] == pairs[:, 1]
    pattern = arcs_of(pairs, members * rows)
    lengths = np.diff(pattern.indptr).reshape(members, rows)
    if np.ndim(sizes):
        order, components, is_local = *order_members(pattern, lengths), False
    else:
        order, labels, is_local = order_rows(pattern.indptr[: sizes + 1], pattern.indices, SLICE)
        order, components = np.r_[order, sizes:rows][None], np.pad(labels, (0, rows - sizes))
    position = np.empty((members, rows), np.int32)
    np.put_along_axis(position, order, np.arange(rows, dtype=np.int32), 1)
    heights = np.take_along_axis(lengths, order, 1).reshape(members, -1, SLICE).max(axis=2)
    offsets = np.pad(np.cumsum(heights, axis=1), [(0, 0), (1, 0)])
    tiers = bucket(int(offsets.max()))
    check_index_range(members * tiers * SLICE, "matrix entries")

    # Entries that fill a slice read their own row; spare tiers read row 0.
    own = np.zeros((members, rows // SLICE + 1, SLICE), np.int32)
    own[:, :-1] = np.arange(rows).reshape(-1, SLICE)
    repeats = np.c_[heights, tiers - offsets[:, -1]].ravel()
    columns = np.repeat(own.reshape(-1, SLICE), repeats, axis=0).reshape(members, tiers, SLICE)
    starts = np.take_along_axis(offsets, position // SLICE, 1) + tiers * np.arange(members)[:, None]
    first = (starts * SLICE + position % SLICE).ravel()
    flat = np.repeat(first - SLICE * pattern.indptr[:-1].astype(np.int64), lengths.ravel())
    flat += np.arange(0, SLICE * len(flat), SLICE)
    targets, reach = position.take(pattern.indices), sizes
    columns.ravel()[flat] = targets
    if is_local:
        reach = (targets - np.repeat(position, lengths.ravel())).max(initial=0)

    places = np.empty(pairs.shape, np.int32)
    places.ravel()[pattern.data] = flat
    places[loops, 1] = places[loops, 0]
    slots, mirror = places % (tiers * SLICE) if members > 1 else places, None
    if mirrored:
        mirror = np.full(columns.shape, NOWHERE, np.int32)
        mirror.ravel()[places] = slots[:, ::-1]
    arrays = order, position, *numbered_components(components, lengths), offsets, columns, mirror
    arrays = jax.tree.map(lambda array: array if np.ndim(sizes) else array[0], arrays)
    fields = jax.tree.map(lambda array: np.asarray(array, np.int32), (*arrays, sizes, reach))
    profile = Profile.fitted(heights) if is_worth_fitting(rows) and not np.ndim(sizes) else None
    return Layout(*jax.device_put(fields), profile=profile), slots  # type: ignore[misc]


def arcs_of(pairs: np.ndarray, size: int) -> Any:
    """Give the CSR pattern, whose values say where in ``pairs`` each entry's row is named."""
    arcs = np.arange(pairs.size, dtype=np.int32)
    tails, heads = pairs.ravel(), pairs[:, ::-1].ravel()
    if (loops := pairs[:, 0] == pairs[:, 1]).any():
        arcs = np.delete(arcs, 2 * np.flatnonzero(loops) + 1)
        tails, heads = tails[arcs], heads[arcs]
    pattern = coo_array((arcs, (tails, heads)), (size, size))
    pattern.has_canonical_format = True  # This saves sorting each row, and merges nothing.
    return pattern.tocsr()


def numbered_components(
    components: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Number each member's components from 1, with 0 for nodes without entries; count nodes."""
    nodes = np.flatnonzero(lengths)
    leaders, is_leader = np.zeros(lengths.size, np.int64), np.zeros(lengths.size, bool)
    leaders[components[nodes]] = nodes
    is_leader[leaders[components[nodes]]] = True
    numbers = np.cumsum(is_leader.reshape(lengths.shape), axis=1)
    labels = np.where(lengths > 0, numbers.take(leaders[components]).reshape(lengths.shape), 0)
    room = bucket(int(numbers.max()) + 1)
    cells = (labels + room * np.arange(len(labels))[:, None]).ravel()
    return labels, np.bincount(cells, minlength=room * len(labels)).reshape(-1, room)
