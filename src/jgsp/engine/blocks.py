"""Reductions over the diagonal blocks of a matrix."""

from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine import segments


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Blocks:
    """A partition of the nodes into runs that no entry joins, each reduced on its own.

    Attributes:
        ids: The block of each node, padded like the matrix.
        count: The number of blocks.
        largest: A bound on the nodes in one block.
    """

    ids: Any
    count: int = field(metadata={"static": True})
    largest: int = field(metadata={"static": True})

    @classmethod
    def whole(cls, size: int) -> Blocks:
        """Give the partition with one part."""
        return cls(np.zeros(size, np.int32), 1, size)

    def sum(self, values: Array) -> Array:
        if self.count == 1:
            return values.sum(0, keepdims=True)
        is_exact = not jnp.issubdtype(values.dtype, jnp.inexact)  # Then the order cannot matter.
        add_up: Any = jax.ops.segment_sum if is_exact else segments.total
        return add_up(values, self.ids[: len(values)], self.count)

    def max(self, values: Array) -> Array:
        if self.count == 1:
            return values.max(0, keepdims=True)
        return jax.ops.segment_max(values, self.ids[: len(values)], self.count)

    def argmax(self, values: Array) -> Array:
        """Give, for each block and column, the first node that has the largest value."""
        if self.count == 1:
            return values.argmax(0, keepdims=True)
        values, size = values.astype(jnp.promote_types(values.dtype, jnp.int8)), len(values)
        is_largest = values == self.spread(self.max(values), size)
        return -self.max(jnp.where(is_largest, -jnp.arange(size, dtype=jnp.int32)[:, None], -size))

    def spread(self, values: Array, size: int | None = None) -> Array:
        """Give each of the first ``size`` nodes its block's value, or what broadcasts to that."""
        return values if self.count == 1 else segments.spread(values, self.ids[:size])

    def dot(self, left: Array, right: Array) -> Array:
        return self.sum(left.conj() * right)

    def normalised(self, vector: Array) -> tuple[Array, Array]:
        squares = self.dot(vector, vector).real
        norms = jnp.sqrt(jnp.where(squares == 0, 1, squares))
        return vector / self.spread(norms, len(vector)), jnp.where(squares == 0, 0, norms)

    def places(self, live: Array) -> Array:
        """Number the nodes within each block; padding gets a number beyond them all."""
        counts = self.sum(live.astype(jnp.int32)).astype(jnp.int32)
        starts = self.spread(jnp.cumsum(counts) - counts, len(live))
        return jnp.where(live, jnp.arange(len(live), dtype=jnp.int32) - starts, self.largest)

    def peaks(self, values: Array) -> Array:
        """Give each node the largest magnitude in its block, or 1 if that is zero."""
        peaks = self.max(jnp.abs(values)) if len(values) else jnp.ones((1, *values.shape[1:]))
        return self.spread(jnp.where(peaks == 0, 1, peaks), len(values)).astype(values.real.dtype)
