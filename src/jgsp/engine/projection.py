"""Weighted projections on the range of a sparse map, with derivatives of every order."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.arrays import in_widest, quotient
from jgsp.engine.solve import Descent, Linear, descend, dots
from jgsp.engine.tracing import in_any_member, nan_unless

ROUNDS = 10


class System(NamedTuple):
    """The normal equations of a map ``C``; all of it is constant in derivatives.

    Attributes:
        spread: Multiplies by ``C``.
        multiply: Multiplies by ``Cᵀ diag(weights) C``.
        precondition: Roughly inverts that.
        diagonal: Its diagonal.
        hardness: About the condition number that is left, if all weights are equal.
        gain: How far the preconditioner magnifies the null space.
    """

    spread: Linear
    multiply: Linear
    precondition: Linear
    diagonal: Array
    hardness: Any = 1
    gain: Any = 1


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
    eps, given = jnp.finfo(target.dtype).eps, dots(target, target)
    # A few light edges can hide a large error behind a small residual, unless they are too light.
    contrast = (roots.max() / roots.min()) ** 2
    hardness = system.hardness * jnp.minimum(contrast, 1e-2 / tol**2)
    is_uneven = in_any_member(contrast > 16)

    def gathered(rest: Array, dtype: Any) -> Array:
        weighed, loads = roots.astype(dtype) * rest.astype(dtype), load.astype(dtype)
        return (jax.linear_transpose(system.spread, loads)(weighed)[0] + loads).astype(rest.dtype)

    def widely(rest: Array) -> Array:  # What cancels on heavy edges would drown the light ones.
        return in_widest(partial(gathered, rest), rest.dtype)

    def error(state: Descent) -> Array:  # Its square, in the norm of the image.
        return state.energy * jnp.maximum(state.travelled, hardness)

    def is_noise(state: Descent, energy: Array) -> Array:
        stirred = state.gained * jnp.maximum(state.travelled, system.gain)
        return energy <= eps**2 * jnp.maximum(64 * stirred, jnp.where(is_uneven, 0, given))

    def correct(state: Any) -> Any:
        image, x, reference, is_open, steps, rounds = state
        b = lax.cond(is_uneven, widely, partial(gathered, dtype=x.dtype), target - image)
        end = descend(
            system.multiply,
            system.precondition,
            jnp.where(is_open, b, 0),
            max_steps - steps,
            lambda state: error(state) > tol**2 * jnp.maximum(reference, state.gained),
            is_noise,
        )
        image += roots * system.spread(end.x)
        reference = jnp.maximum(reference, dots(image, image))
        rounding = dots(end.x, 16 * eps**2 * system.diagonal[:, None] * end.x)
        # Steps that stopped at rounding level leave open only a share of what they gained.
        left = jnp.where(end.is_open, jnp.inf, jnp.fmin(error(end), 100 * end.gained))
        is_open = jnp.maximum(left, rounding) > tol**2 * reference
        return image, x + end.x, reference, is_open, steps + end.steps, rounds + 1

    def goes_on(state: Any) -> Array:
        return state[3].any() & (state[4] < max_steps) & (state[5] < ROUNDS)

    start = jnp.zeros_like(target), jnp.zeros_like(load), given, jnp.ones_like(given, bool)
    image, x, reference, is_open, *_ = lax.while_loop(goes_on, correct, (*start, jnp.int32(0), 0))
    is_sound = ~is_open & jnp.isfinite(reference + dots(load, 0 * load))
    return nan_unless(is_sound, image), nan_unless(is_sound, x)
