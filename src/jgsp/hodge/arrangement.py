"""Where a complex's cells and incidences go in the engine's layouts.

The host fixes only an order of each rank, and each incidence's place in its two rows. From these,
XLA lays out any operator, so a complex need not carry one layout for each.
"""

from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from jax import Array

from jgsp.engine.layout import SLICE, check_index_range, extended_permutation
from jgsp.engine.ordering import WINDOWS, order_by_length, tier_count
from jgsp.engine.padding import bucket, resize
from jgsp.graphs.pattern import Pattern
from jgsp.hodge.cells import Level


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Arrangement:
    """Rows for the cells of each rank, and places for the incidences of each level.

    Attributes:
        positions: For each rank, the row of each cell.
        places: For each level, each incidence's number within its cell and within its face.
        span: About how many edges it takes to cross the complex.
        tiers: For each level, the tiers that its entries and their transposes take.
    """

    positions: tuple[Array, ...]
    places: tuple[Array, ...]
    span: Array
    tiers: tuple[int, ...] = field(metadata={"static": True})

    def padded(self, rows: Any, entries: Any, tiers: Any) -> Arrangement:
        """Give the same in larger arrays, and with empty ranks added to match."""
        missing = len(rows) - len(self.positions)
        positions: Any = (*self.positions, *[np.zeros(0, np.int32)] * missing)
        places = *self.places, *[np.zeros((0, 2), np.int32)] * missing
        positions = tuple(map(extended_permutation, positions, rows, strict=False))
        return Arrangement(
            positions, tuple(map(resize, places, entries, strict=False)), self.span, tuple(tiers)
        )


def arranged(levels: list[Level], sizes: tuple[int, ...], pattern: Pattern) -> Arrangement:
    """Order each rank after the one below, starting from the graph's own order of nodes."""
    layout = pattern.value[0]
    positions: list[Any] = [np.asarray(layout.position)[: sizes[0]]]
    places, tiers = [], []
    cofaces = [np.bincount(lv.faces, minlength=n) for lv, n in zip(levels, sizes, strict=False)]
    for k, level in enumerate(levels, 1):
        lengths = np.bincount(level.cells, minlength=sizes[k])
        starts = np.cumsum(lengths) - lengths
        order = _stable_order(np.minimum.reduceat(positions[-1][level.faces], starts))
        both = lengths + cofaces[k] if k < len(levels) else lengths
        order = order_by_length(order, both, SLICE, [0.04] * len(WINDOWS))[0]
        positions.append(_inverse(order))
        # Within a row, entries then read rising rows.
        by_face = _stable_order(positions[k][level.cells])
        by_face = by_face[_stable_order(level.faces[by_face])]
        within_face = _inverse(by_face) - (np.cumsum(cofaces[k - 1]) - cofaces[k - 1])[level.faces]
        places.append(np.c_[np.arange(len(by_face)) - starts[level.cells], within_face])
        rows = lengths[order], cofaces[k - 1][_inverse(positions[k - 1])]
        tiers.append(bucket(sum(tier_count(row, SLICE) for row in rows)))
    check_index_range(2 * SLICE * sum(tiers), "matrix entries")
    span = jax.device_put(np.int32(sizes[0] // max(int(layout.reach), 1)))
    unpadded = Arrangement(tuple(positions), tuple(p.astype(np.int32) for p in places), span, ())
    return unpadded.padded([bucket(n) for n in sizes], [bucket(len(p)) for p in places], tiers)


def _stable_order(keys: np.ndarray) -> np.ndarray:
    return np.sort(keys.astype(np.int64) << 32 | np.arange(len(keys))) & 0xFFFFFFFF


def _inverse(order: np.ndarray) -> np.ndarray:
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order))
    return position
