"""The lowest eigenpairs of a large Hermitian matrix, with their derivatives.

Within the pairs that were found, vectors turn as in a dense basis. What they gain from all the
others solves Sternheimer's equation, ``(L - λ) dv = -dL v``, on the rest of the space.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine import subspace
from jgsp.engine.arrays import inner, matmul
from jgsp.engine.blocks import Blocks
from jgsp.engine.matrix import Matrix
from jgsp.engine.null import by_components
from jgsp.engine.series import product, series
from jgsp.engine.shards.products import among_rows
from jgsp.engine.solve import conjugate_gradients, solve
from jgsp.engine.tracing import nan_unless
from jgsp.spectral.eigenpairs import Eigenpairs, first_order_change, snapped


class _Settings(NamedTuple):
    bounds: Array
    kept: Array  # The wanted pairs and their copies; the rest of the block is inexact.
    tol: Array
    max_steps: Array


@partial(jax.jit, static_argnames="k")
def lowest_eigenpairs(
    matrix: Matrix, bounds: Array, k: int, tol: Any, max_steps: Any
) -> tuple[Eigenpairs, Array]:
    """Give ``k`` pairs and, for its value, one more; also whether they converged."""
    frozen, bounds = lax.stop_gradient((matrix, bounds))
    ordered, _, in_node_order = among_rows(frozen)
    ritz, has_converged = subspace.lowest_eigenpairs(ordered, bounds, k, tol, max_steps)
    index = jnp.arange(len(ritz.values))
    mask = index < matrix.live.sum()
    values = snapped(ritz.values, mask, subspace.blur(frozen, ritz, bounds, tol))
    kept = mask & ((index < k) | (values == values[k - 1]))
    settings = _Settings(bounds, kept, jnp.asarray(tol, bounds.dtype), jnp.asarray(max_steps))
    is_zero = ((values == 0) & mask)[None]
    vectors = by_components(frozen, Blocks.whole(matrix.rows), is_zero, in_node_order(ritz.vectors))
    values, vectors = _attach(k, matrix, settings, values, vectors)
    values, vectors = values[: k + 1], vectors[:, : k + 1]
    return Eigenpairs(values, vectors, vectors.conj().T, mask[: k + 1]), has_converged


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _attach(
    k: int, matrix: Matrix, settings: _Settings, values: Array, vectors: Array
) -> tuple[Array, Array]:
    return values, vectors


@_attach.defjvp
def _attach_jvp(k: int, primals: Any, tangents: Any) -> tuple[Any, Any]:
    matrix, settings = primals[:2]
    values, vectors = result = _attach(k, *primals)
    found = jnp.where(settings.kept[None], vectors, 0)
    change = jax.jvp(lambda matrix: product(matrix, found), (matrix,), (tangents[0],))[1]
    within = inner(found, change)
    moves, turn = first_order_change(values, within, settings.kept)
    outside = (change - matmul(found, within))[:, :k]
    gained = _sternheimer(matrix, settings, values, vectors, outside)
    return result, (moves, matmul(found, turn) - jnp.pad(gained, [(0, 0), (0, len(values) - k)]))


def _sternheimer(
    matrix: Matrix, settings: _Settings, values: Array, vectors: Array, b: Array
) -> Array:
    """Solve ``(matrix - values[i]) x = b[:, i]``, orthogonally to the kept vectors."""
    bounds, kept, tol, max_steps = settings
    vectors = among_rows(matrix, vectors)[1]
    matrix, b, in_node_order = among_rows(matrix, b)
    k, found = b.shape[1], jnp.where(kept[None], vectors, 0)
    width = subspace.width_of(bounds)

    def beyond(x: Array) -> Array:
        return x - matmul(found, inner(found, x))

    def multiply(x: Array) -> Array:  # The identity on the kept vectors, so as to be invertible.
        free = beyond(x)
        return beyond(product(matrix, free) - free * values[None, :k]) / width + (x - free)

    coefficients, interval, degree = _near_inverse(values, values[k - 1], bounds[0] + 1.001 * width)
    is_guard = ~kept & (vectors != 0).any(0)
    guards = jnp.where(is_guard[:, None], 1 / (values[:, None] - values[None, :k]), 0)

    def precondition(r: Array) -> Array:
        free = beyond(r)
        steered = series(matrix, coefficients, free, interval, degrees=(degree, degree))
        steered += matmul(vectors, guards * inner(vectors, free))
        return width * beyond(steered) + (r - free)

    def solver(multiply: Any, b: Array) -> Array:
        # An eigenspace that reaches beyond the block leaves the equation singular.
        is_hopeless = (kept[-1] & (values[:k] == values[-1]) & (b != 0).any(0))[None]
        x = conjugate_gradients(
            multiply,
            jnp.where(is_hopeless, 0, b),
            tol=tol,
            max_steps=max_steps // (degree + 1) + 16,
            precondition=precondition,
        )
        return nan_unless(~is_hopeless, x)

    return in_node_order(solve(multiply, b / width, solver, Blocks.whole(matrix.rows)))


def _near_inverse(values: Array, pole: Array, top: Array) -> tuple[Array, Array, Array]:
    """Give the series of ``(1 - Tₘ(λ) / Tₘ(pole)) / (λ - pole)``, which is positive everywhere."""
    values, pole = lax.stop_gradient((values, pole))
    room = top - pole
    cut = pole + jnp.clip(values[-1] - pole, room / (2 * subspace.MAX_DEGREE) ** 2, room / 2)
    rate, fastest = (subspace.growth_rate(value, cut, top) for value in (pole, values[0]))
    degree = jnp.minimum(subspace.MIN_GROWTH / rate, subspace.MAX_GROWTH / fastest)
    degree = jnp.clip(degree, 1, subspace.MAX_DEGREE).astype(jnp.int32)
    j = jnp.arange(subspace.MAX_DEGREE, dtype=jnp.int32)
    sizes = jnp.sinh(jnp.maximum(degree - j, 0) * rate) / (jnp.sinh(rate) * jnp.cosh(degree * rate))
    coefficients = (sizes * (1 - 2 * (j % 2)) * 4 / (top - cut)).at[0].divide(2)
    return coefficients, jnp.stack([cut, top]), degree - 1
