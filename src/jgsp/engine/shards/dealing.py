"""Dealing the slices of a whole layout to devices.

Its rows are already ordered so that neighbours lie close, so long runs of them have small halos.
"""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh

from jgsp.engine.layout import NOWHERE, SLICE, Layout, check_index_range
from jgsp.engine.matrix import Matrix
from jgsp.engine.padding import resize
from jgsp.engine.shards.devices import in_parts, own_places, placed
from jgsp.engine.shards.layout import rows_for, sharded_layout, tiers_for
from jgsp.engine.tracing import is_traced

_SLACK = 1.08
"""How much fuller than need be the fullest device may get, for the sake of longer runs."""


class Deal:
    """Where the rows and tiers of a layout go, for signals of ``length`` nodes."""

    def __init__(self, layout: Layout, length: int, mesh: Mesh) -> None:
        self.mesh, self.whole = mesh, jax.tree.map(np.asarray, layout)
        whole, rows = self.whole, mesh.size * rows_for(length, mesh)
        heights = _fitted(np.diff(whole.offsets), rows // SLICE)
        slices = _dealt(heights, int(whole.size) // SLICE, mesh.size)
        self.rows = (SLICE * slices[..., None] + np.arange(SLICE)).reshape(mesh.size, -1)
        self.heights, self.tiers = heights[slices], tiers_for(heights[slices])
        check_index_range(mesh.size * self.tiers * SLICE, "matrix entries")

        # Each device's tiers, by their numbers in the whole; and the reverse.
        firsts = _fitted(whole.offsets, rows // SLICE)[slices]
        shifts = firsts - np.cumsum(self.heights, axis=1) + self.heights
        pairs = zip(shifts, self.heights, strict=True)
        self.sources = [np.repeat(shift, count) + np.arange(count.sum()) for shift, count in pairs]
        self._targets = np.zeros(whole.tiers, np.int64)
        for place, sources in enumerate(self.sources):
            self._targets[sources] = place * self.tiers + np.arange(len(sources))

    def layout(self) -> Any:
        whole, rows = self.whole, self.rows.ravel()
        order = np.r_[whole.order, whole.rows : len(rows)][rows]
        renumbered, mirror = np.argsort(rows).astype(np.int32), None
        tiers = {place: self.sources[place] for place in own_places(self.mesh)}
        columns = {place: renumbered[whole.columns[own]] for place, own in tiers.items()}
        if whole.mirror is not None:
            mirror = {place: self.slots(whole.mirror[own]) for place, own in tiers.items()}
        components = _fitted(whole.components, len(rows)), whole.component_sizes
        return sharded_layout(
            self.mesh, whole.size, order, components, self.heights, columns, mirror
        )

    def slots(self, slots: np.ndarray) -> np.ndarray:
        """Give the new flat places of entries."""
        moved = self._targets.take(slots // SLICE, mode="clip") * SLICE + slots % SLICE
        return np.where(slots == NOWHERE, NOWHERE, moved).astype(np.int32)

    def matrix(self, matrix: Matrix) -> Matrix:
        """Move a matrix that has this layout; its entries may be traced."""
        tiers = [_fitted(sources, self.tiers, NOWHERE) for sources in self.sources]
        if not matrix.differences:
            slices = self.whole.tiers + self.rows[:, ::SLICE] // SLICE
            tiers = list(np.concatenate([tiers, slices], axis=1))
        scalings = jax.tree.map(
            lambda values: self._taken(values, list(self.rows), 1),
            {"mass": matrix.mass, "balance": matrix.balance},
        )
        entries = self._taken(matrix.entries, tiers, 0)
        return replace(matrix, layout=self.layout(), entries=entries, **scalings)

    def _taken(self, values: Array, indices: list[np.ndarray], fill: int) -> Array:
        """Look up each device's part; indices beyond the values give ``fill``."""
        count = len(values)
        if is_traced(values):
            taken = resize(values, count + 1, fill)[np.concatenate(indices).clip(max=count)]
            return jax.lax.with_sharding_constraint(jnp.asarray(taken), in_parts(self.mesh))
        padded = _fitted(np.asarray(values), count + 1, fill)
        return placed(self.mesh, lambda place: padded.take(indices[place], 0, mode="clip"))


def _fitted(values: np.ndarray, length: int, fill: int = 0) -> np.ndarray:
    spare = np.full((max(length - len(values), 0), *values.shape[1:]), fill, values.dtype)
    return np.concatenate([values[:length], spare])


def _dealt(heights: np.ndarray, full: int, devices: int) -> np.ndarray:
    """Give each device's slices, in the longest runs that share the tiers about evenly.

    Only the first ``full`` slices move, so that padding stays at the end.
    """
    each = len(heights) // devices
    owners, ranks = np.divmod(np.arange(full), each)

    def in_runs_of(length: int) -> np.ndarray:
        laps = ranks // length
        turns = laps * devices + np.where(laps % 2, devices - 1 - owners, owners)
        slices = np.arange(len(heights))
        slices[np.argsort(turns, kind="stable")] = np.arange(full)
        return slices.reshape(devices, each)

    allowed, length = _SLACK * tiers_for(heights[in_runs_of(1)]), each
    while tiers_for(heights[in_runs_of(length)]) > allowed:
        length = -(-length // 2)
    return in_runs_of(length)
