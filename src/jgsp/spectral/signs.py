"""The rule that fixes the sign, or the phase, of an eigenvector."""

import jax.numpy as jnp
from jax import Array

from jgsp.engine.blocks import Blocks


def phases(vectors: Array, blocks: Blocks) -> Array:
    """Give what to divide by so that each vector's first largest entry is real and positive."""
    if not vectors.size:
        return vectors
    size, sizes = len(vectors), jnp.abs(vectors)

    def at_first_largest(values: Array) -> Array:
        return jnp.take_along_axis(vectors, blocks.argmax(values), axis=0, mode="clip")

    peaks = jnp.abs(at_first_largest(sizes))
    pivots = at_first_largest(sizes >= 0.999 * blocks.spread(peaks, size))
    pivots = jnp.where(pivots == 0, 1, pivots)
    return blocks.spread(pivots / jnp.abs(pivots), size)
