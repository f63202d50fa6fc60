"""Building a layout in XLA, from an order of rows and entries that the host has prepared."""

from dataclasses import replace

import jax.numpy as jnp
from jax import Array

from jgsp.engine.layout import NOWHERE, SLICE, Layout
from jgsp.engine.padding import bucket


def traced_layout(
    entries: Array,
    position: Array,
    size: Array,
    all_rows: int,
    tiers: int,
) -> tuple[Layout, Array]:
    """Lay out entries in XLA, given each one's place in its row; also give their flat slots.

    Args:
        entries: Shape ``(3, M)``: each one's row or ``NOWHERE``, the row that it reads, and its
            number within its row.
        position: The row of each node.
        size: The rows in use.
        all_rows: The rows, hidden ones included.
        tiers: A bound on the tiers that the entries take.
    """
    rows, columns, places = entries
    slices, numbers = rows // SLICE, jnp.arange(all_rows, dtype=jnp.int32)
    heights = jnp.zeros(all_rows // SLICE, jnp.int32).at[slices].max(places + 1, mode="drop")
    offsets = jnp.pad(jnp.cumsum(heights, dtype=jnp.int32), (1, 0))
    slots = jnp.where(rows == NOWHERE, NOWHERE, (offsets[slices] + places) * SLICE + rows % SLICE)
    none, blank = jnp.zeros_like(position), jnp.zeros((bucket(tiers), SLICE), jnp.int32)
    order = none.at[position].set(numbers[: len(position)])
    layout = Layout(order, position, none, none[:1], offsets, blank, None, size, size)
    if all_rows == len(position):
        filled = layout.at_rows(numbers).ravel().at[slots].set(columns, mode="drop")
        return replace(layout, columns=filled.reshape(blank.shape)), slots

    # Either kind of row reads only the other, even to fill up; near is as far through its kind.
    start, shown = len(position), -(-size // SLICE) * SLICE
    hidden = (jnp.searchsorted(offsets, offsets[-1]) * SLICE - start).clip(1)
    ratio = shown.astype(jnp.float32) / hidden.astype(jnp.float32)

    def among_shown(row: Array) -> Array:
        return jnp.where(row < start, row, ((row - start) * ratio).astype(jnp.int32))

    beside = start + jnp.minimum(numbers / ratio.clip(1e-9), hidden - 1).astype(jnp.int32)
    fillers = jnp.where(numbers < start, beside, among_shown(numbers).clip(0, shown - 1))
    filled = (
        layout.at_rows(fillers.clip(0, all_rows - 1)).ravel().at[slots].set(columns, mode="drop")
    )
    distances = jnp.abs(among_shown(rows) - among_shown(columns))
    # Hidden rows are swept in whole slices, which blurs where they lie.
    blur = (2 * SLICE * (1 + ratio) + 1e-6 * shown).astype(jnp.int32)
    reach = distances.max(where=rows != NOWHERE, initial=0) + blur
    return replace(layout, columns=filled.reshape(blank.shape), reach=reach), slots
