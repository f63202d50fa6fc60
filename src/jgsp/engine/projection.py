"""Weighted projections on the range of a sparse map, with derivatives of every order."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.arrays import quotient
from jgsp.engine.solve import REFINEMENTS, Linear, dots, least_energy
from jgsp.engine.tracing import nan_unless


class System(NamedTuple):
    """The normal equations of a map ``C``; all of it is constant in derivatives.

    Attributes:
        spread: Multiplies by ``C``.
        multiply: Multiplies by ``Cᵀ diag(weights) C``.
        precondition: Roughly inverts that.
        diagonal: Its diagonal.
    """

    spread: Linear
    multiply: Linear
    precondition: Linear
    diagonal: Array


def project(
    system: System, weights: Array, target: Array, load: Array | None, tol: Any, max_steps: Any
) -> tuple[Array, Array]:
    """Give ``C x`` and an ``x`` with ``Cᵀ diag(weights) (C x - target) = load``, for each column.

    The load, and any cotangent of ``x``, must be orthogonal to the null space of ``C``. A column
    that does not converge is NaN.
    """
    frozen = lax.stop_gradient(weights)[:, None]
    roots, drift = jnp.sqrt(frozen), quotient(weights[:, None], frozen)
    if load is None:
        load = jnp.zeros((len(system.diagonal), target.shape[1]), target.dtype)

    def solve(_: Any, pair: tuple[Array, Array]) -> tuple[Array, Array]:
        scales = jnp.sqrt(jnp.where(system.diagonal > 0, system.diagonal, 1))[:, None]
        peaks = (jnp.abs(part).max(0, keepdims=True) for part in (pair[0], pair[1] / scales))
        units = jnp.maximum(*peaks)
        units = jnp.where(units == 0, 1, units)  # Then squares cannot overflow.
        image, x = _refined(system, roots, pair[0] / units, pair[1] / units, tol, max_steps)
        return units * image, units * x

    # JAX differentiates a solve only in all of its right-hand side at once, so tie the two.
    target = drift * roots * target
    pair = target + 0 * load[:1], load + 0 * target[:1]
    # The pair's map is symmetric. Changed weights act on it as the factor `drift` on the image.
    image, x = lax.custom_linear_solve(
        lambda pair: (drift * pair[0], 0 * drift[:1] * pair[1]), pair, solve, symmetric=True
    )
    return image / roots, x


def _refined(
    system: System, roots: Array, target: Array, load: Array, tol: Any, max_steps: Any
) -> tuple[Array, Array]:
    """Add up the image apart from ``x``, whose rounding would swamp its small differences."""

    def spread(x: Array) -> Array:
        return roots * system.spread(x)

    gather, eps = jax.linear_transpose(spread, load), jnp.finfo(target.dtype).eps
    given = dots(target, target)

    def correct(state: Any) -> Any:
        image, x, reference, is_open, rounds = state
        b = jnp.where(is_open, gather(target - image)[0] + load, 0)
        change = least_energy(system.multiply, system.precondition, b, reference, tol, max_steps)
        image += spread(change)
        reference = jnp.maximum(reference, dots(image, image))
        rounding = dots(change, 16 * eps**2 * system.diagonal[:, None] * change)
        return image, x + change, reference, rounding > tol**2 * reference, rounds + 1

    start = jnp.zeros_like(target), jnp.zeros_like(load), given, jnp.ones_like(given, bool), 0
    image, x, _, is_open, _ = lax.while_loop(
        lambda state: state[3].any() & (state[4] <= REFINEMENTS), correct, start
    )
    return nan_unless(~is_open, image), nan_unless(~is_open, x)
