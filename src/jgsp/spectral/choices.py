"""Choosing among eigenvectors that are equally right, so that every route gives the same."""

import jax.numpy as jnp
from jax import Array

from jgsp.engine.blocks import Blocks
from jgsp.engine.matrix import Matrix
from jgsp.engine.null import null_vectors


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


def by_components(matrix: Matrix, blocks: Blocks, is_zero: Array, vectors: Array) -> Array:
    """Let each null vector of a Laplacian lie on one component, the largest first.

    Edges of weight zero can make more null vectors than the pattern shows; those stay as they are.
    """
    if not matrix.differences:
        return vectors
    size, k = vectors.shape
    null, components = null_vectors(matrix.hermitian, blocks, k)
    is_known = is_zero & (is_zero.sum(1) == jnp.minimum(components, k))[:, None]
    return jnp.where(blocks.spread(is_known, size), null[:size], vectors)
