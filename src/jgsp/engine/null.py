"""A Laplacian's null vectors, one for each connected component."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.blocks import Blocks
from jgsp.engine.matrix import Matrix
from jgsp.engine.tracing import in_any_member


def null_vectors(matrix: Matrix, blocks: Blocks, count: int) -> tuple[Array, Array]:
    """Give unit null vectors for each block's ``count`` largest components, and how many it has.

    Ties go to the component whose first node comes first. Only ``differences`` have any.
    """
    nodes = jnp.arange(matrix.rows, dtype=jnp.int32)
    if not matrix.differences:
        none = jnp.zeros(blocks.count, jnp.int32)
        return jnp.zeros((matrix.rows, count), matrix.entries.real.dtype), none
    firsts = first_nodes(matrix)
    sizes = jnp.zeros_like(nodes).at[firsts].add(matrix.live)

    def take_largest(sizes: Array, _: None) -> tuple[Array, Array]:
        chosen = blocks.argmax(sizes[:, None])[:, 0]
        return sizes.at[chosen].set(0), chosen

    components, chosen = (
        blocks.sum(sizes.clip(0, 1)),
        lax.scan(take_largest, sizes, length=count)[1],
    )
    chosen = jnp.where(jnp.arange(count)[None] < components[:, None], chosen.T, -1)
    members = matrix.live[:, None] & (firsts[:, None] == blocks.spread(chosen))
    vectors = jnp.where(members, matrix.at_nodes(matrix.balance)[:, None], 0)
    return blocks.normalised(vectors)[0], components


def first_nodes(matrix: Matrix) -> Array:
    """Give the first node of each node's component. An entry of value zero joins nothing."""
    layout, nodes = matrix.layout, jnp.arange(matrix.rows, dtype=jnp.int32)
    assert layout is not None
    firsts = jax.ops.segment_min(nodes, layout.components, len(layout.component_sizes))
    of_pattern = jnp.where(layout.components == 0, nodes, firsts[layout.components])
    is_used = (jnp.arange(layout.tiers) < layout.offsets[-1])[:, None]
    is_broken = is_used & (matrix.entries == 0) & (layout.columns != layout.at_rows(nodes))

    def search() -> Array:  # Hook each tree under a neighbouring one, then flatten all.
        tails = layout.at_rows(layout.order)
        heads = jnp.where(matrix.entries != 0, layout.at_columns(layout.order), tails)

        def join(roots: Array) -> Array:
            hooked = roots.at[roots[tails]].min(roots[heads]).at[roots[heads]].min(roots[tails])
            return lax.while_loop(lambda up: (up[up] != up).any(), lambda up: up[up], hooked)

        return lax.while_loop(lambda roots: (roots[tails] != roots[heads]).any(), join, nodes)

    return lax.cond(in_any_member(is_broken.any()), search, lambda: of_pattern)


def by_components(matrix: Matrix, blocks: Blocks, is_zero: Array, vectors: Array) -> Array:
    """Let each null vector lie on one component, unless other eigenvalues are as good as zero."""
    if not matrix.differences:
        return vectors
    size, count = vectors.shape
    null, components = null_vectors(matrix, blocks, count)
    is_known = is_zero & (is_zero.sum(1) == jnp.minimum(components, count))[:, None]
    return jnp.where(blocks.spread(is_known, size), null[:size], vectors)
