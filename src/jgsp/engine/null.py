"""The null vectors that a Laplacian's pattern shows, one for each connected component."""

import jax
import jax.numpy as jnp
from jax import Array

from jgsp.engine.blocks import Blocks
from jgsp.engine.matrix import Matrix


def null_vectors(matrix: Matrix, blocks: Blocks, count: int) -> tuple[Array, Array]:
    """Give unit null vectors for each block's ``count`` largest components, and how many it has.

    Ties go to the component whose first node comes first.
    """
    layout, rows = matrix.layout, matrix.rows
    if layout is None or not matrix.differences:
        none = jnp.zeros(blocks.count, jnp.int32)
        return jnp.zeros((rows, count), matrix.entries.real.dtype), none
    labels, sizes = layout.components, layout.component_sizes.at[0].set(0)
    firsts = jax.ops.segment_min(jnp.arange(rows, dtype=jnp.int32), labels, len(sizes))
    owners = jnp.where(sizes > 0, jnp.take(blocks.ids, firsts, mode="clip"), blocks.count)
    joined = jnp.zeros(blocks.count, jnp.int32).at[owners].add(1, mode="drop")
    ranks = jnp.argsort(jnp.lexsort((firsts, -sizes, owners)))[labels]
    ranks -= blocks.spread(jnp.cumsum(joined) - joined)
    lone_ranks, alone = blocks.ranks(matrix.live & (labels == 0))
    ranks = jnp.where(labels == 0, blocks.spread(joined) + lone_ranks, ranks)
    members = matrix.live[:, None] & (ranks[:, None] == jnp.arange(count)[None])
    vectors = jnp.where(members, matrix.at_nodes(matrix.balance)[:, None], 0)
    return blocks.normalised(vectors)[0], joined + alone
