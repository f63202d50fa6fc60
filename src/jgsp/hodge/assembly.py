"""A complex's operators as the engine's matrices.

A Laplacian stays the product of two boundary maps, with the ranks beside its own as hidden rows.
Multiplied out, it would have an entry for every two edges that meet at a hub.
"""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jgsp.engine.arrays import along_rows, quotient
from jgsp.engine.layout import NOWHERE, SLICE, Layout
from jgsp.engine.matrix import Matrix
from jgsp.engine.padding import bucket, resize
from jgsp.engine.segments import spread, total
from jgsp.engine.traced_layout import traced_layout
from jgsp.hodge.arrangement import Arrangement
from jgsp.hodge.cells import Level

LOWER, UPPER = -1, 1
"""The two sides of a rank, as steps to the rank beside it."""


class Side(NamedTuple):
    """The incidences between one rank's cells and those beside it, with their slots in a layout.

    Attributes:
        position: The hidden row of each cell of the other rank, counted from the first hidden one.
        slots: For each incidence, its entry in the cell's row and that in the hidden row.
    """

    cells: Array
    others: Array
    signs: Array
    position: Array
    slots: list[Array]


def at(values: Array, indices: Array, fill: Any = 0) -> Array:
    """Index by cells, of which padding has none."""
    is_cell = (indices >= 0) & (indices < len(values))
    found = spread(values, indices)
    return jnp.where(along_rows(is_cell, found), found, fill)


def _rows(position: Array, cells: Array, start: Any) -> Array:
    return at(position + start, cells, NOWHERE)


def _interleaved(ranks: list[tuple[Array, Array]]) -> list[Array]:
    """Merge two ranks' slices, given their rows and counts, so that near cells stay near."""
    if len(ranks) < 2:
        return [position for position, _ in ranks]
    shares = [(jnp.arange(0, len(position), SLICE) + 0.5) / count for position, count in ranks]
    slices = jnp.argsort(jnp.argsort(jnp.concatenate(shares))).astype(jnp.int32)
    pairs = zip(jnp.split(slices, [len(shares[0])]), ranks, strict=True)
    return [own[position // SLICE] * SLICE + position % SLICE for own, (position, _) in pairs]


@partial(jax.jit, static_argnames=("k", "sides"))
def structure(
    levels: tuple[Level, ...],
    arrangement: Arrangement,
    counts: Array,
    k: int,
    sides: tuple[int, ...],
) -> tuple[Layout, list[Side]]:
    """Lay out rank ``k``, and the ranks on these sides as hidden rows."""
    position = arrangement.positions[k]
    all_rows, taken, tiers = len(position), jnp.zeros_like(position), 0
    found, links = [], []
    besides = _interleaved([(arrangement.positions[k + s], counts[k + s]) for s in sides])
    for side, beside in zip(sides, besides, strict=True):
        index = k - (side == LOWER)
        level = levels[index]
        cells, others = (level.faces, level.cells)[::side]
        own_places, other_places = arrangement.places[index].T[::-side]
        own, hidden = _rows(position, cells, 0), _rows(beside, others, len(position))
        links.append(((own, hidden), (own_places + at(taken, cells), other_places)))
        found.append((cells, others, level.signs, beside))
        all_rows, tiers = all_rows + len(beside), tiers + arrangement.tiers[index]
        taken = taken.at[cells].add(1, mode="drop")
    layout, slots = traced_layout(links, position, counts[k], all_rows, tiers)
    return layout, [Side(*fields, both) for fields, both in zip(found, slots, strict=True)]


def factored(
    layout: Layout, sides: list[Side], mass: Array, terms: list[tuple[Array | None, Array]]
) -> Matrix:
    """Make ``diag(mass)⁻¹ Σ S Gᵀ diag(c) G S`` from each side's ``G`` and its ``(S, c)``."""
    values = jnp.zeros(layout.columns.size, mass.dtype)
    hidden = jnp.zeros(layout.all_rows - layout.rows, mass.dtype)
    for side, (scales, couplings) in zip(sides, terms, strict=True):
        signs = side.signs.astype(mass.dtype)
        inward = signs if scales is None else signs * at(scales, side.cells)
        outward = at(couplings, side.others) * quotient(inward, at(mass, side.cells, 1))
        for slots, entries in zip(side.slots, (outward, inward), strict=True):
            values = values.at[slots].add(entries, mode="drop")
        hidden = hidden.at[side.position].set(couplings)
    values, mass = values.reshape(layout.columns.shape), mass[layout.order]
    if not sides:
        return replace(Matrix.sparse(layout, values, 0 * mass, reversible=True), mass=mass)
    return Matrix(layout, values, mass, hidden_mass=hidden)


def diagonal_of(side: Side, couplings: Array, size: int) -> Array:
    """Give the diagonal of ``Gᵀ diag(couplings) G``."""
    return total(at(couplings, side.others), side.cells, size)


def _starts(counts: Array) -> Array:
    return jnp.cumsum(counts, dtype=jnp.int32) - counts


@partial(jax.jit, static_argnames="size")
def joined(signals: list[Array], counts: Array, size: int, fill: Any = 0) -> Array:
    """Lay one signal a rank end to end, leaving out their padding."""
    whole = jnp.full((size, *signals[0].shape[1:]), fill, jnp.result_type(*signals))
    for signal, start, count in zip(signals, _starts(counts), counts, strict=True):
        cells = jnp.arange(len(signal))
        whole = whole.at[jnp.where(cells < count, start + cells, size)].set(signal, mode="drop")
    return whole


@partial(jax.jit, static_argnames="sizes")
def parted(whole: Array, counts: Array, sizes: tuple[int, ...]) -> list[Array]:
    """Undo :func:`joined`."""
    return [
        at(whole, jnp.where(jnp.arange(size) < count, start + jnp.arange(size), NOWHERE))
        for size, start, count in zip(sizes, _starts(counts), counts, strict=True)
    ]


@partial(jax.jit, static_argnames="rows")
def dirac_structure(
    levels: tuple[Level, ...], arrangement: Arrangement, counts: Array, rows: int
) -> tuple[Layout, Array]:
    """Lay out all ranks end to end; give the slots of each boundary map, then its transpose's."""
    starts, positions, links = _starts(counts), arrangement.positions, []
    taken = jnp.zeros_like(positions[0])
    for k, (level, places) in enumerate(zip(levels, arrangement.places, strict=True)):
        faces = _rows(positions[k], level.faces, starts[k])
        cells = _rows(positions[k + 1], level.cells, starts[k + 1])
        links.append(((faces, cells), (places[:, 1] + at(taken, level.faces), places[:, 0])))
        taken = jnp.zeros_like(positions[k + 1]).at[level.cells].add(1, mode="drop")
    position = joined([p + s for p, s in zip(positions, starts, strict=True)], counts, rows, -1)
    position = jnp.where(position < 0, jnp.arange(rows, dtype=jnp.int32), position)
    # A slice here overlaps at most two of a rank's own.
    tiers, size = bucket(2 * sum(arrangement.tiers)), counts.sum(dtype=jnp.int32)
    layout, slots = traced_layout(links, position, size, rows, tiers)
    return layout, jnp.concatenate([half for both in slots for half in both])


def dirac_matrix(
    layout: Layout, slots: Array, levels: tuple[Level, ...], counts: Array, masses: list[Array]
) -> Matrix:
    """Make the sum of the coboundary maps and their adjoints."""
    values = []
    for level, below, above in zip(levels, masses, masses[1:], strict=False):
        signs = level.signs.astype(above.dtype)
        values += [signs * quotient(at(above, level.cells), at(below, level.faces, 1)), signs]
    entries = layout.scatter(slots[:, None], jnp.concatenate(values))
    matrix = Matrix.sparse(layout, entries, resize(entries[0, :0], layout.rows), reversible=True)
    return replace(matrix, mass=joined(masses, counts, layout.rows, 1)[layout.order])
