"""A coarse level for anchored solves, which carries few known values across a large graph."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.arrays import inner, matmul
from jgsp.engine.layout import NOWHERE, SLICE
from jgsp.engine.matrix import Matrix
from jgsp.engine.preconditioners import cluster_count, inverse_factor
from jgsp.engine.segments import total


class Coarse(NamedTuple):
    """Clusters of the free rows; cluster 0 is the ground, which holds all that cannot move.

    Attributes:
        ids: The cluster of each row, or ``NOWHERE`` in a component too small to have a centre.
        radius: The mean number of edges between a row and the centre of its cluster.
        factor: ``F``, such that ``Fᵀ F`` inverts the clusters' system.
    """

    ids: Array
    radius: Array
    factor: Array

    @classmethod
    def of(cls, laplacian: Matrix, springs: Array, is_free: Array) -> Coarse:
        """Coarsen ``K + diag(springs)`` on the free rows."""
        layout, count = laplacian.layout, cluster_count(laplacian.rows)
        assert layout is not None
        ids, radius = _grown(laplacian, count)
        ids = jnp.where(is_free, ids, 0)
        tails = jnp.concatenate([layout.at_rows(ids).ravel(), ids])
        heads = jnp.concatenate([layout.at_columns(ids).ravel(), jnp.zeros_like(ids)])
        weights = jnp.concatenate([-laplacian.entries.ravel() / 2, springs])
        factor = inverse_factor(jnp.ones((count, count), bool), tails, heads, weights)
        return cls(ids, radius, factor - factor[:, :1])

    def solve(self, b: Array) -> Array:
        """Give the best solution that is constant on each cluster."""
        x = inner(self.factor, matmul(self.factor, total(b, self.ids, len(self.factor))))
        return x.at[self.ids].get(mode="fill", fill_value=0)


def _grown(laplacian: Matrix, count: int) -> tuple[Array, Array]:
    """Join each row to the nearest of some centres; the pattern may be traced."""
    layout, rows = laplacian.layout, jnp.arange(laplacian.rows, dtype=jnp.int32)
    assert layout is not None
    gap, slices = -(-layout.size // (count - 1)), layout.slice_of_tiers()
    is_centre = (rows % gap == 0) & laplacian.live

    def grow(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        ids, distances, _ = state
        offers = jnp.where(laplacian.entries != 0, layout.at_columns(ids), NOWHERE)
        best = jax.ops.segment_min(offers, slices, len(ids) // SLICE).ravel()
        is_new = (ids == NOWHERE) & (best != NOWHERE)
        return jnp.where(is_new, best, ids), distances + (ids == NOWHERE), is_new.any()

    start = jnp.where(is_centre, 1 + rows // gap, NOWHERE), jnp.zeros_like(rows), jnp.array(True)
    ids, distances, _ = lax.while_loop(lambda state: state[2], grow, start)
    return ids, distances.mean(where=ids != NOWHERE, dtype=laplacian.entries.dtype)
