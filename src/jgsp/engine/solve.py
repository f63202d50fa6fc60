"""Differentiable linear solves, one for each column. A column that does not converge is NaN."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.blocks import Blocks
from jgsp.engine.tracing import departure, first_order_only, nan_unless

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


def dots(left: Array, right: Array) -> Array:
    """Give the real inner product of each pair of columns."""
    return (left.conj() * right).real.sum(0, keepdims=True)


class Descent(NamedTuple):
    """The state of conjugate gradients.

    Attributes:
        energy: The last residual's product with its preconditioned self.
        gained: The energy of ``x``.
        travelled: The sum of the steps' lengths, which grows the harder the system is.
    """

    x: Array
    residual: Array
    direction: Array
    energy: Array
    gained: Array
    travelled: Array
    is_open: Array
    steps: Array


def descend(
    multiply: Linear,
    precondition: Linear,
    b: Array,
    max_steps: Any,
    is_unmet: Callable[[Descent], Array],
    is_noise: Callable[[Descent, Array], Any] = lambda *_: False,
    metric: Linear = lambda v: v,
) -> Descent:
    """Run conjugate gradients on each column while it ``is_unmet`` after a step.

    A column also stops, before a step, if its energy ``is_noise``: a singular matrix would magnify
    that. With the matrix as the ``metric``, this is the method of conjugate residuals, which is
    blind to the null space.
    """

    def step(old: Descent) -> Descent:
        steered = precondition(old.residual)
        energy = dots(metric(old.residual), steered)
        is_open = old.is_open & ~jnp.asarray(is_noise(old, energy))
        direction = steered + jnp.where(is_open, energy / old.energy, 0) * old.direction
        image = multiply(direction)
        length = jnp.where(is_open, energy / dots(metric(direction), image), 0)
        moved = old.x + length * direction, old.residual - length * image, direction
        sums = old.gained + length * energy, old.travelled + length
        new = Descent(*moved, energy, *sums, is_open, old.steps + 1)
        return new._replace(is_open=is_open & is_unmet(new))

    zero, size = jnp.zeros_like(b), dots(b, b)
    start = Descent(zero, b, zero, size + jnp.inf, 0 * size, 0 * size, size > 0, jnp.int32(0))
    return lax.while_loop(lambda s: s.is_open.any() & (s.steps < max_steps), step, start)


def conjugate_gradients(
    multiply: Linear, b: Array, *, tol: Any, max_steps: Any, precondition: Linear = lambda r: r
) -> Array:
    """Solve with a Hermitian, definite matrix, to a residual of ``tol`` times ``b``."""
    goal = tol**2 * dots(b, b)
    b = jnp.where(dots(b, b) <= goal, 0, b)
    end = descend(
        multiply, precondition, b, max_steps, lambda s: dots(s.residual, s.residual) > goal
    )
    return nan_unless(dots(end.residual, end.residual) <= goal, end.x)


def least_norm(
    multiply: Callable[[Any, Array], Array],
    parameters: Any,
    b: Array,
    scale: Array,
    tol: Any,
    max_steps: Any,
) -> Array:
    """Give the least solution of a consistent system with a spectrum within [0, 1].

    Errors are relative to the columns of ``scale``. The answer may be differentiated once, in ``b``
    and in the ``parameters`` that ``multiply`` takes first, even if they turn the null space.
    """
    frozen = partial(multiply, lax.stop_gradient(parameters))

    def invert(b: Array, scale: Array, *metric: Linear) -> Array:
        units = Blocks.whole(len(b)).peaks(jnp.abs(b) + jnp.abs(scale))
        reference, eps = dots(scale / units, scale / units), jnp.finfo(b.dtype).eps

        def is_unmet(state: Descent) -> Array:
            goal = tol**2 * jnp.maximum(reference, state.gained)
            return state.energy * jnp.maximum(state.travelled, 1) > goal

        def is_noise(state: Descent, energy: Array) -> Array:
            return energy <= (8 * eps) ** 2 * jnp.maximum(reference, state.gained)

        end = descend(frozen, lambda r: r, b / units, max_steps, is_unmet, is_noise, *metric)
        return units * nan_unless(~end.is_open & jnp.isfinite(end.gained), end.x)

    def in_range(v: Array) -> Array:
        return invert(frozen(v), v)

    def pseudo_invert(v: Array) -> Array:  # Rounding leaves enough of the null space to diverge.
        return in_range(invert(in_range(v), v, frozen))

    def linearly(function: Linear, v: Array) -> Array:
        return lax.custom_linear_solve(lambda v: v, v, lambda _, v: function(v), symmetric=True)

    x = invert(*lax.stop_gradient((b, scale)))
    # Golub and Pereyra's derivative of the pseudo-inverse.
    moved = linearly(pseudo_invert, b - multiply(parameters, x))
    turned = linearly(lambda v: v - in_range(v), multiply(parameters, invert(x, x, frozen)))
    return x + first_order_only(departure(moved + turned))


def minimal_residuals(multiply: Linear, b: Array, *, tol: Any, max_steps: Any) -> Array:
    """Solve with any invertible matrix, to a residual of ``tol`` times ``b``.

    This is restarted GMRES in the form of Jiránek and Rozložník (2010), which keeps directions
    whose images are orthonormal. JAX's cannot treat columns apart in a transposed solve.
    """
    goal = tol**2 * dots(b, b)
    room = min(64, max(16, 2**21 // max(b.size, 1)))  # Short cycles can stall; long ones cost.

    def step(state: Any) -> Any:
        x, residual, direction, kept, j = state
        is_open = dots(residual, residual) > goal
        pair = jnp.stack([direction, multiply(direction)])
        overlaps = (kept[:, 1].conj() * pair[1:]).sum(1, keepdims=True)
        pair -= (kept * overlaps[:, None]).sum(0)
        size = jnp.sqrt(dots(pair[1], pair[1]))
        pair = jnp.where((is_open & (size > 0))[None], pair / size[None], 0)
        length = (pair[1].conj() * residual).sum(0, keepdims=True)
        left = residual - length * pair[1]
        # A residual that hardly changed would only repeat the last direction.
        direction = jnp.where(dots(left, left) < 0.8 * dots(residual, residual), left, pair[1])
        return x + length * pair[0], left, direction, kept.at[j].set(pair), j + 1

    def cycle(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        x, residual, steps = state
        start = x, residual, residual, jnp.zeros((room, 2, *b.shape), b.dtype), jnp.int32(0)
        x, residual, *_ = lax.while_loop(lambda s: is_unmet(s[1]) & (s[4] < room), step, start)
        return x, residual, steps + room

    def is_unmet(residual: Array) -> Array:
        return (dots(residual, residual) > goal).any()

    start = jnp.zeros_like(b), b, jnp.int32(0)
    x, residual, _ = lax.while_loop(lambda s: is_unmet(s[1]) & (s[2] < max_steps), cycle, start)
    return nan_unless(dots(residual, residual) <= goal, x)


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
        sizes = dots(residual, residual)
        share = tol * jnp.sqrt(dots(b, b) / jnp.where(sizes == 0, 1, sizes))
        correction = project(solver(multiply, residual, tol=share, max_steps=max_steps))
        x += correction
        return x, dots(correction, correction) > accuracy**2 * dots(x, x), rounds + 1

    start = jnp.zeros_like(b), dots(b, b) != 0, jnp.int32(0)
    x, is_open, _ = lax.while_loop(lambda s: s[1].any() & (s[2] <= REFINEMENTS), correct, start)
    return nan_unless(~is_open, x)
