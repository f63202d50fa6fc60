"""Rough inverses of semidefinite matrices: a polynomial, and for Laplacians a coarse level too."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arrays import in_widest, inner, matmul
from jgsp.engine.layout import NOWHERE, arcs_of
from jgsp.engine.matrix import Matrix
from jgsp.engine.ordering import search
from jgsp.engine.segments import total
from jgsp.engine.series import product, series
from jgsp.engine.solve import Linear

MAX_DEGREE = 128


def cluster_count(rows: int) -> int:
    """Size the coarse level, which is inverted densely, so that smoothing still costs more."""
    return min(rows, 512 if rows <= 1 << 17 else 1024 if rows <= 1 << 19 else 2048)


def smoother(matrix: Matrix, top: Any, degree: Array, b: Array) -> Array:
    """Apply ``(1 - r(λ)) / λ``, which is positive on ``[0, top]``, where ``λ r(λ)²`` is least.

    That ``r`` is Chebyshev's polynomial of the fourth kind (Lottes 2023), of ``degree + 1``.
    """
    left = jnp.maximum(degree + 1 - jnp.arange(MAX_DEGREE + 2), 0).astype(b.dtype)
    return _alternating(matrix, top, degree, 4 * left * (left + 1) / ((2 * degree + 3) * top), b)


def _residual(matrix: Matrix, top: Any, degree: Array, b: Array) -> Array:
    """Apply the ``r`` of :func:`smoother`."""
    sizes = jnp.full(MAX_DEGREE + 2, 2 / (2 * degree + 3), b.dtype)
    return _alternating(matrix, top, degree + 1, sizes, b)


def _alternating(matrix: Matrix, top: Any, degree: Array, sizes: Array, b: Array) -> Array:
    signs = np.r_[0.5, (-1) ** np.arange(1, len(sizes))].astype(b.dtype)
    interval = jnp.array([0, top], b.dtype)
    return series(matrix, signs * sizes.astype(b.dtype), b, interval, degrees=(degree, degree))


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Clusters:
    """Compact, connected sets of a graph's nodes.

    Attributes:
        ids: The cluster of each node, or ``NOWHERE`` in a component too small to need one.
        radius: The mean number of edges between a node and the centre of its cluster.
    """

    ids: Array
    radius: Array

    @classmethod
    def grown(cls, edges: np.ndarray, size: int, rows: int) -> Clusters:
        """Join each node to the nearest of some centres; near nodes should have near numbers."""
        pattern, ids = arcs_of(edges, size), np.full(rows, NOWHERE, np.int32)
        count = cluster_count(rows)
        centres = np.arange(min(size, count)) * max(size, count) // count
        found, parents = search(pattern.indptr, pattern.indices, centres)
        leaders = np.arange(size)
        leaders[found[len(centres) :]] = parents[found[len(centres) :]]
        depths = (leaders != np.arange(size)).astype(np.int32)
        while (further := depths[leaders]).any():
            depths, leaders = depths + further, leaders[leaders]
        ids[centres] = np.arange(len(centres))
        ids[:size] = ids[leaders]
        return cls(*jax.device_put((ids, np.float32(depths.sum() / max(len(found), 1)))))


def two_level(
    matrix: Matrix, walk: Matrix, clusters: Clusters, edges: Array, weights: Array
) -> Linear:
    """Roughly invert the Laplacian of these edges, given also as its random walk's."""
    assert matrix.layout is not None
    mass, count = walk.at_nodes(walk.mass)[:, None], cluster_count(matrix.rows)
    components = jax.ops.segment_max(matrix.layout.components, clusters.ids, count)
    together = components[:, None] == components[None]
    factor = inverse_factor(together, clusters.ids[edges[:, 0]], clusters.ids[edges[:, 1]], weights)
    # What a component's sum holds is rounding. Led to the grounded cluster, it would grow.
    masses = total(mass, clusters.ids, count)
    shares = together * masses / jnp.maximum(matmul(together.astype(mass.dtype), masses), 1e-37)

    def coarsely(b: Array) -> Array:
        sums = total(b, clusters.ids, count)
        x = inner(factor, matmul(factor, sums - matmul(shares, sums)))
        return (x - inner(shares, x)).at[clusters.ids].get(mode="fill", fill_value=0)

    if matrix.rows == count:  # Every node is a cluster.
        return coarsely
    return lambda b: cycle(walk.T, clusters.radius, lambda left: mass * coarsely(left), b) / mass


def cycle_degree(radius: Array) -> Array:
    """Give that of the smoother, which a :func:`cycle` on clusters of this radius runs twice."""
    return jnp.minimum(4 * radius + 1, MAX_DEGREE).astype(jnp.int32)


def cycle(walk: Matrix, radius: Array, coarsely: Linear, b: Array) -> Array:
    """Roughly invert a random walk's Laplacian, or its transpose, from its inverse on clusters."""
    degree = cycle_degree(radius)
    left = _residual(walk, 2.0, degree, b)
    # Steps between clusters hold more energy than the slopes that smoothing turns them into.
    x = (1 + 2.5 * radius.astype(b.dtype)) * coarsely(left)
    return x + smoother(walk, 2.0, degree, b + left - product(walk, x))


def inverse_factor(together: Array, tails: Array, heads: Array, weights: Array) -> Array:
    """Give ``F`` such that ``Fᵀ F`` inverts the clusters' Laplacian, grounded in each component."""
    invert: Any = _inverse_factor
    if jax.default_backend() == "cpu":  # Two batched LAPACK calls at once can block XLA's threads.
        invert = jax.custom_batching.sequential_vmap(invert)
    return invert(together, tails, heads, weights)


def _inverse_factor(together: Array, tails: Array, heads: Array, weights: Array) -> Array:
    count, is_first = len(together), ~jnp.tril(together, -1).any(1)
    is_across = (tails != heads) & (jnp.maximum(tails, heads) < count)
    cells = jnp.where(is_across, tails * count + heads, NOWHERE)
    one_way = total(weights, cells, count**2).reshape(count, count)

    def factorised(wide: np.dtype) -> Array:
        links = (one_way + one_way.T).astype(wide)
        degrees = links.sum(1)
        scales = jnp.where(degrees > 0, lax.rsqrt(degrees), 0)
        diagonal = jnp.diag(1 + 64 * jnp.finfo(wide).eps + is_first.astype(wide))
        scaled = diagonal - scales[:, None] * links * scales[None]
        lower = lax.linalg.cholesky(scaled.T, symmetrize_input=False)
        factor = lax.linalg.triangular_solve(lower, jnp.diag(scales), left_side=True, lower=True)
        return factor.astype(weights.dtype)

    return in_widest(factorised, weights.dtype)
