"""Sparse products by gathers alone, in arrays whose shapes XLA can know.

The first tiers of every slice form a rectangle, the *head*. What taller slices have beyond it is
cut into *chunks* of one height, and each slice then collects the sum of its chunks.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jgsp.engine.fusion import fused_sum, stored
from jgsp.engine.layout import SLICE, Layout
from jgsp.engine.profile import Profile
from jgsp.engine.segments import first_at_least, suffix_sums


class _Rectangle(NamedTuple):
    """Columns and values of shape ``(height, slices, SLICE)``; gaps read their own row, by zero."""

    columns: Array
    values: Array

    @classmethod
    def cut(
        cls, layout: Layout, values: Array, slices: Array, starts: Array, height: int
    ) -> _Rectangle:
        tiers = starts[None] + jnp.arange(height, dtype=jnp.int32)[:, None]
        is_stored = (tiers < layout.offsets[slices + 1][None])[..., None]
        own = SLICE * slices[:, None] + jnp.arange(SLICE, dtype=jnp.int32)[None]
        columns = jnp.where(is_stored, layout.columns[tiers], own[None])
        return cls(columns, jnp.where(is_stored, values[tiers], 0))

    def times(self, signal: Array, anchors: Array | None) -> Array:
        def term(columns: Array, values: Array) -> Array:
            read = signal.at[columns].get(mode="promise_in_bounds", wrap_negative_indices=False)
            return values[..., None] * (
                read if anchors is None else read - jnp.broadcast_to(anchors, read.shape)
            )

        return fused_sum(term, self.columns, self.values)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Gathers:
    """A layout's values, arranged once for many products.

    Attributes:
        owners: The slice of each chunk.
        firsts: The first chunk of each slice, or one beyond the last if it has none.
    """

    head: _Rectangle
    chunks: _Rectangle | None
    owners: Array | None
    firsts: Array | None
    diagonal: Array | None
    longest: int = field(metadata={"static": True})
    differences: bool = field(metadata={"static": True})

    @classmethod
    def of(
        cls, layout: Layout, values: Array, diagonal: Array | None, differences: bool
    ) -> Gathers:
        starts, slices = layout.offsets[:-1], jnp.arange(len(layout.offsets) - 1, dtype=jnp.int32)
        width, height, count, longest = layout.profile or Profile.of_any(len(slices), layout.tiers)
        head = _Rectangle.cut(layout, values, slices, starts, width)
        if not count:
            return cls(head, None, None, None, diagonal, 0, differences)
        counts = (jnp.maximum(jnp.diff(layout.offsets) - width, 0) + height - 1) // height
        ends, numbers = jnp.cumsum(counts, dtype=jnp.int32), jnp.arange(count, dtype=jnp.int32)
        owners, firsts = jnp.minimum(first_at_least(ends, numbers + 1), slices[-1]), ends - counts
        starts = starts[owners] + width + height * (numbers - firsts[owners])
        chunks = _Rectangle.cut(layout, values, owners, starts, height)
        firsts = jnp.where(counts > 0, firsts, count)
        return cls(head, chunks, owners, firsts, diagonal, longest, differences)

    def __call__(self, signal: Array) -> Array:
        """Multiply a signal in row order. It may go on with rows that are only read."""
        slices, channels = self.head.columns.shape[1], signal.shape[1]
        own = signal[: slices * SLICE].reshape(slices, SLICE, channels)
        total = self.head.times(signal, own if self.differences else None)
        if self.chunks is not None and self.owners is not None:
            chunks, owners = self.chunks, self.owners
            sums = stored(lambda: chunks.times(signal, own[owners] if self.differences else None))
            sums = suffix_sums(sums, self.owners, self.longest)
            total += sums.at[self.firsts].get(mode="fill", fill_value=0)
        if self.diagonal is not None:
            total += self.diagonal.reshape(slices, SLICE, 1) * own
        return total.reshape(slices * SLICE, channels)
