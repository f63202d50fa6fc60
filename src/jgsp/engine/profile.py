"""The shapes in which the portable lowering reads a layout."""

from typing import NamedTuple

import jax
import numpy as np

from jgsp.engine.arguments import is_portable_forced
from jgsp.engine.padding import SMALL

_WIDEST, _LEAST_HEIGHT = 32, 8
_CHUNK_COST = 6
"""Collecting a chunk costs about as much as reading this many tiers."""


def is_worth_fitting(rows: int) -> bool:
    """A profile of its own speeds up portable products, but shares less compiled code."""
    is_portable = jax.default_backend() != "cpu" or is_portable_forced()
    return rows > (SMALL // 4 if is_portable else SMALL)


class Profile(NamedTuple):
    """The height of the head and of each chunk, and bounds on all chunks and on a slice's."""

    width: int
    height: int
    chunks: int
    longest: int

    @classmethod
    def of_any(cls, slices: int, tiers: int) -> Profile:
        """Hold slices of any heights, by reading about twice their tiers."""
        width = min(-(-tiers // max(slices, 1)), _WIDEST)
        return cls(width, width, tiers // width, tiers // width)

    @classmethod
    def fitted(cls, heights: np.ndarray) -> Profile:
        """Find the cheapest for these slices' heights, of shape ``(layouts, slices)``."""
        distinct = np.unique(heights)
        tallies = np.stack(
            [np.bincount(own, minlength=distinct[-1] + 1)[distinct] for own in heights]
        )

        def with_width(width: int) -> Profile:
            height = max(width, _LEAST_HEIGHT)
            counts = -(-np.maximum(distinct - width, 0) // height)
            if not counts.any():
                return cls(width, height, 0, 0)
            # Round both up, so that like graphs share compiled code.
            grain = 1 << (heights.shape[1] // 16).bit_length()
            chunks = -(-int((tallies @ counts).max()) // grain) * grain
            return cls(width, height, chunks, 1 << (int(counts.max()) - 1).bit_length())

        def cost(profile: Profile) -> int:
            width, height, chunks, _ = profile
            return (width + (chunks > 0)) * heights.shape[1] + (height + _CHUNK_COST) * chunks

        return min(map(with_width, range(1, _WIDEST + 1)), key=cost)
