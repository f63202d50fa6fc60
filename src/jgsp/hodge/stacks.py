"""Padding complexes alike, so that :func:`jgsp.stack` can stack them."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from jgsp.engine.blocks import Blocks
from jgsp.engine.deferred import Deferred
from jgsp.engine.layout import NOWHERE
from jgsp.engine.padding import bucket, resize
from jgsp.hodge.cells import NO_CELLS, Level
lazy from jgsp.hodge.complex import Complex

_LEVEL_PADDING = Level(np.int32(NOWHERE), np.int32(NOWHERE), np.int8(0), np.int32(0))


def padding_sizes(complex_: Complex) -> tuple[int, ...]:
    """Give the sizes that :func:`jgsp.stack` has to make equal; higher ranks come last."""
    complex_._rank(0)
    dual, tiers = complex_._dual.value, (0, *complex_._arrangement.value.tiers)
    entries = 0, *(len(level.cells) for level in complex_._levels)
    weighted = [weights is not None for weights in complex_._weights]
    ranks = zip(map(bucket, complex_.sizes), entries, tiers, weighted, strict=True)
    axes = 0 if complex_.coordinates is None else math.prod(complex_.coordinates.shape[1:])
    return (
        *(bucket(complex_._total), not complex_._is_simplicial, dual is None, axes, -axes),
        *complex_._skeleton.padding_sizes(),
        *((0,) * 4 if dual is None else dual.padding_sizes()),
        *(size for rank in ranks for size in rank),
    )


def padded(
    complex_: Complex, total: int, has_polygons: int, lacks_dual: int, *rest: int
) -> Complex:
    """Pad to at least the ``padding_sizes``, dropping what other members lack."""
    axes_differ, of_graph, of_dual = sum(rest[:2]), rest[2:6], rest[6:10]
    sizes, entries, tiers, weighted = (rest[start::4] for start in range(10, 14))
    graph = replace(complex_._skeleton, coordinates=None) if axes_differ else complex_._skeleton
    missing = len(sizes) - len(complex_.sizes)
    weights = [
        resize(np.ones(0, np.float32) if own is None else own, size, 1) if is_used else None
        for own, size, is_used in zip(
            complex_._weights + (None,) * missing, sizes, weighted, strict=True
        )
    ]
    dual = None if lacks_dual else complex_._dual.value.padded(sizes[2], *of_dual)
    return type(complex_)(
        graph.padded(*of_graph),
        None if graph.coordinates is None else resize(complex_._rounded_off, sizes[0]),
        tuple(
            map(padded_level, complex_._levels + (NO_CELLS,) * missing, entries[1:], strict=False)
        ),
        tuple(weights),
        resize(complex_._counts, len(sizes)),
        Deferred.of(complex_._arrangement.value.padded(sizes, entries[1:], tiers[1:])),
        Deferred.of(complex_._primal.value.padded(0, *of_graph)),
        Deferred.of(dual),
        sizes,
        total,
        not has_polygons,
        complex_._members and _padded_members(complex_._members, sizes),
    )


def padded_to(complex_: Complex, sizes: Any, total: int) -> Complex:
    """Pad so that signals on each rank, and on all together, have these lengths."""
    own = list(complex_.padding_sizes())
    own[0], own[5:7], own[13::4] = total, sizes[:2], sizes
    own[9:11] = max(own[9], sizes[2]), sizes[1]  # The dual has a node for each face.
    return complex_.padded(*own)


def padded_level(level: Level, entries: int) -> Level:
    return Level(*(resize(a, entries, fill) for a, fill in zip(level, _LEVEL_PADDING, strict=True)))


def _padded_members(members: tuple[Blocks, ...], sizes: tuple[int, ...]) -> tuple[Blocks, ...]:
    """Give the same in larger arrays, and with empty ranks added to match."""
    ids = [blocks.ids for blocks in members] + [np.zeros(0, np.int32)] * len(sizes)
    pairs = zip(ids, sizes, strict=False)
    return tuple(Blocks(resize(own, size), members[0].count, size) for own, size in pairs)
