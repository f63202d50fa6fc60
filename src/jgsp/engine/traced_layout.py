"""Building a layout in XLA, from an order of rows and entries that the host has prepared."""

from dataclasses import replace

import jax.numpy as jnp
from jax import Array

from jgsp.engine.layout import NOWHERE, SLICE, Layout
from jgsp.engine.padding import bucket

Pair = tuple[Array, Array]


def traced_layout(
    links: list[tuple[Pair, Pair]], position: Array, size: Array, all_rows: int, tiers: int
) -> tuple[Layout, list[list[Array]]]:
    """Lay out pairs of entries that mirror each other; also give the flat slots of both.

    Args:
        links: Groups of them: their two rows or ``NOWHERE``, and their numbers within those rows.
        position: The row of each node.
        size: The rows in use.
        all_rows: The rows, hidden ones included.
        tiers: A bound on the tiers that the entries take.
    """
    halves = [(ends[i], ends[1 - i], places[i]) for ends, places in links for i in (0, 1)]
    heights, numbers = (
        jnp.zeros(all_rows // SLICE, jnp.int32),
        jnp.arange(all_rows, dtype=jnp.int32),
    )
    for rows, _, places in halves:
        heights = heights.at[rows // SLICE].max(places + 1, mode="drop")
    offsets = jnp.pad(jnp.cumsum(heights, dtype=jnp.int32), (1, 0))
    none, blank = jnp.zeros_like(position), jnp.zeros((bucket(tiers), SLICE), jnp.int32)
    order = none.at[position].set(numbers[: len(position)])
    layout = Layout(order, position, none, none[:1], offsets, blank, None, size, size)
    fillers, reach = numbers, size
    if all_rows > len(position):
        fillers, reach = _across(layout, [ends for ends, _ in links])
    filled, slots = layout.at_rows(fillers).ravel(), []
    for rows, columns, places in halves:
        flat = (offsets[rows // SLICE] + places) * SLICE + rows % SLICE
        slots.append(jnp.where(rows == NOWHERE, NOWHERE, flat))
        filled = filled.at[slots[-1]].set(columns, mode="drop")
    layout = replace(layout, columns=filled.reshape(blank.shape), reach=reach)
    return layout, [slots[i : i + 2] for i in range(0, len(slots), 2)]


def _across(layout: Layout, links: list[Pair]) -> Pair:
    """Give each row one of the other kind to fill up with, and the reach between the kinds.

    Either kind may read only the other. Two rows are near if they lie as far through their kinds.
    """
    start, shown = layout.rows, -(-layout.size // SLICE) * SLICE
    hidden = (jnp.searchsorted(layout.offsets, layout.offsets[-1]) * SLICE - start).clip(1)
    ratio = shown.astype(jnp.float32) / hidden.astype(jnp.float32)

    def among_shown(rows: Array) -> Array:
        return ((rows - start) * ratio).astype(jnp.int32)

    numbers = jnp.arange(layout.all_rows, dtype=jnp.int32)
    beside = start + jnp.minimum(numbers[:start] / ratio.clip(1e-9), hidden - 1).astype(jnp.int32)
    back = jnp.minimum(among_shown(numbers[start:]), shown - 1).clip(0)
    gaps = [jnp.abs(a - among_shown(b)).max(where=a != NOWHERE, initial=0) for a, b in links]
    # Hidden rows are swept in whole slices, which blurs where they lie.
    blur = (2 * SLICE * (1 + ratio) + 1e-6 * shown).astype(jnp.int32)
    return jnp.concatenate([beside, back]), jnp.stack(gaps).max() + blur
