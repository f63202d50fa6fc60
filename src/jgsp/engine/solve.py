"""Differentiable linear solves, one for each column. A column that does not converge is NaN."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.blocks import Blocks
from jgsp.engine.tracing import nan_unless

Linear = Callable[[Array], Array]
Solver = Callable[[Linear, Array], Array]

REFINEMENTS = 4


def solve(multiply: Linear, b: Array, solver: Solver, blocks: Blocks) -> Array:
    """Give ``x`` with ``multiply(x) = b``; its derivatives take further solves, not a tape."""

    def in_own_units(multiply: Linear, b: Array) -> Array:
        units = blocks.peaks(b)  # Then squares cannot overflow, and no block drowns another.
        return units * solver(multiply, b / units)

    def transposed(multiply: Linear, b: Array) -> Array:
        # Conjugating keeps a Hermitian matrix as it was, and so its preconditioner.
        return in_own_units(lambda x: multiply(x.conj()).conj(), b.conj()).conj()

    return lax.custom_linear_solve(multiply, b, in_own_units, transposed)


def _dots(left: Array, right: Array) -> Array:
    return (left.conj() * right).real.sum(0, keepdims=True)


def conjugate_gradients(
    multiply: Linear, b: Array, *, tol: Any, max_steps: Any, precondition: Linear = lambda r: r
) -> Array:
    """Solve with a Hermitian, definite matrix, to a residual of ``tol`` times ``b``."""
    goal = tol**2 * _dots(b, b)

    def step(state: Any) -> Any:
        x, residual, direction, before, is_open, steps = state
        steered = precondition(residual)
        energy = _dots(residual, steered)
        direction = steered + jnp.where(is_open, energy / before, 0) * direction
        image = multiply(direction)
        length = jnp.where(is_open, energy / _dots(direction, image), 0)
        x, residual = x + length * direction, residual - length * image
        return x, residual, direction, energy, _dots(residual, residual) > goal, steps + 1

    zero = jnp.zeros_like(b)
    start = zero, b, zero, jnp.ones_like(goal), _dots(b, b) > goal, jnp.int32(0)
    x, residual, *_ = lax.while_loop(lambda s: s[4].any() & (s[5] < max_steps), step, start)
    return nan_unless(_dots(residual, residual) <= goal, x)


def minimal_residuals(multiply: Linear, b: Array, *, tol: Any, max_steps: Any) -> Array:
    """Solve with any invertible matrix, to a residual of ``tol`` times ``b``.

    This is restarted GMRES in the form of Jiránek and Rozložník (2010), which keeps directions
    whose images are orthonormal. JAX's cannot treat columns apart in a transposed solve.
    """
    goal = tol**2 * _dots(b, b)
    room = min(64, max(16, 2**21 // max(b.size, 1)))  # Short cycles can stall; long ones cost.

    def step(state: Any) -> Any:
        x, residual, direction, kept, j = state
        is_open = _dots(residual, residual) > goal
        pair = jnp.stack([direction, multiply(direction)])
        overlaps = (kept[:, 1].conj() * pair[1:]).sum(1, keepdims=True)
        pair -= (kept * overlaps[:, None]).sum(0)
        size = jnp.sqrt(_dots(pair[1], pair[1]))
        pair = jnp.where((is_open & (size > 0))[None], pair / size[None], 0)
        length = (pair[1].conj() * residual).sum(0, keepdims=True)
        left = residual - length * pair[1]
        # A residual that hardly changed would only repeat the last direction.
        direction = jnp.where(_dots(left, left) < 0.8 * _dots(residual, residual), left, pair[1])
        return x + length * pair[0], left, direction, kept.at[j].set(pair), j + 1

    def cycle(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        x, residual, steps = state
        start = x, residual, residual, jnp.zeros((room, 2, *b.shape), b.dtype), jnp.int32(0)
        x, residual, *_ = lax.while_loop(lambda s: is_unmet(s[1]) & (s[4] < room), step, start)
        return x, residual, steps + room

    def is_unmet(residual: Array) -> Array:
        return (_dots(residual, residual) > goal).any()

    start = jnp.zeros_like(b), b, jnp.int32(0)
    x, residual, _ = lax.while_loop(lambda s: is_unmet(s[1]) & (s[2] < max_steps), cycle, start)
    return nan_unless(_dots(residual, residual) <= goal, x)


def refined(
    solver: Any,
    project: Linear,
    multiply: Linear,
    b: Array,
    *,
    tol: Any,
    accuracy: Any,
    max_steps: Any,
) -> Array:
    """Repeat one of those solvers until rounding moves the answer by less than ``accuracy``.

    In float32 the true residual of a stiff system stays large even at the best answer there is,
    so only the size of a correction can tell whether it matters. ``project`` removes the part
    of the space that the answer has no share in, and that rounding should not enter.
    """

    def correct(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        x, is_open, rounds = state
        residual = jnp.where(is_open, project(b - multiply(x)), 0)
        sizes = _dots(residual, residual)
        share = tol * jnp.sqrt(_dots(b, b) / jnp.where(sizes == 0, 1, sizes))
        correction = project(solver(multiply, residual, tol=share, max_steps=max_steps))
        x += correction
        return x, _dots(correction, correction) > accuracy**2 * _dots(x, x), rounds + 1

    start = jnp.zeros_like(b), _dots(b, b) != 0, jnp.int32(0)
    x, is_open, _ = lax.while_loop(lambda s: s[1].any() & (s[2] <= REFINEMENTS), correct, start)
    return nan_unless(~is_open, x)
