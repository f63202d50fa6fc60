"""Solves with a Laplacian whose nodes are held in place, firmly or by springs.

The system is ``(hold + reach K) x = b`` for the combinatorial Laplacian ``K``. Its rows are scaled
to a unit diagonal, so it is ``I - P`` for a random walk ``P`` that ends at each node with
probability ``hold``. A residual then causes an error of at most its peak times the walk's longest
expected length. One rough solve finds that length, so that a weakly attached cluster cannot hide a
large error behind a small residual.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.blocks import Blocks
from jgsp.engine.matrix import Matrix
from jgsp.engine.padding import SMALL
from jgsp.engine.preconditioners import MAX_DEGREE, cycle, cycle_degree, smoother
from jgsp.engine.series import product
from jgsp.engine.shards.products import is_sharded
from jgsp.engine.solve import Descent, Linear, descend
from jgsp.engine.tracing import in_any_member, nan_unless
from jgsp.signal.restoration.coarse import Coarse

ROUNDS = 12
FAR = 1000
"""Walks of so many steps repay a coarse level, unless the graph is small."""


def solve_anchored(
    laplacian: Matrix,
    hold: Array,
    reach: Array,
    b: Array,
    blocks: Blocks,
    importance: Array,
    tol: Any,
    max_steps: Any,
) -> Array:
    """Solve ``(hold + reach K) x = b``, differentiably; a column that fails is NaN.

    Args:
        laplacian: ``K``, without loops.
        hold: A column that is positive somewhere in each component.
        reach: A column that is zero where a node cannot move.
        b: The right-hand sides.
        blocks: The parts that each get a tolerance of their own.
        importance: A column of at most 1; errors are relative to the peak of ``importance x``.
        tol: The error allowed at any node.
        max_steps: The sparse products to spend.
    """
    frozen = lax.stop_gradient(laplacian)
    degrees = frozen.split()[1][:, None]
    diagonal = lax.stop_gradient(hold + reach * degrees)
    hold, reach = hold / diagonal, reach / diagonal
    constants = lax.stop_gradient((hold, reach, importance))
    invert = _inverse(frozen, degrees, *constants, blocks, tol, max_steps)

    def spread(x: Array) -> Array:
        return degrees * x - product(frozen, x)

    # One step of Jacobi's iteration leaves a symmetric system, even where reach is zero.
    return lax.custom_linear_solve(
        lambda x: hold * x + reach * product(laplacian, x),
        b / diagonal,
        lambda _, b: b + invert(spread(b)),
        lambda _, b: b + spread(invert(b)),
    )


def _peaks(x: Array) -> Array:
    """Magnitudes sort as their bits do, and XLA reduces narrow arrays of integers far faster."""
    bits = lax.bitcast_convert_type(jnp.abs(x), f"int{8 * x.dtype.itemsize}")
    return lax.bitcast_convert_type(bits.max(0, keepdims=True), x.dtype)


def _inverse(
    laplacian: Matrix,
    degrees: Array,
    hold: Array,
    reach: Array,
    importance: Array,
    blocks: Blocks,
    tol: Any,
    max_steps: Any,
) -> Linear:
    """Give the inverse of ``hold / reach + K``, by preconditioned conjugate gradients."""
    layout = laplacian.layout
    assert layout is not None
    is_free = reach * degrees > jnp.finfo(hold.dtype).eps ** 2
    reach, hold = jnp.where(is_free, reach, 0), jnp.where(is_free, hold, 1)
    metric = jnp.where(is_free, 1 / (reach * blocks.peaks(degrees)), 0)
    steps = laplacian.entries * layout.at_rows(reach[:, 0])
    walk = Matrix.sparse(layout, steps, jnp.ones(len(hold)), reversible=True)

    def multiply(x: Array) -> Array:
        return hold * x + reach * product(laplacian, x)

    # A walk takes at least about this many steps, which sizes the first preconditioner.
    guess = (2 * layout.size / jnp.where(walk.live[:, None], hold, 0).sum()).astype(hold.dtype)
    is_far, coarse = in_any_member(guess > FAR), None
    mass = jnp.where(is_free, 1 / reach, 0)
    if laplacian.rows > SMALL and not is_sharded(laplacian):
        build = partial(Coarse.of, laplacian, (hold * mass)[:, 0], is_free[:, 0])
        coarse = lax.cond(
            is_far, build, lambda: jax.tree.map(jnp.zeros_like, jax.eval_shape(build))
        )

    def iterate(b: Array, length: Array, budget: Any, is_unmet: Any) -> tuple[Descent, Array]:
        degree = jnp.clip(jnp.sqrt(length), 6, MAX_DEGREE).astype(jnp.int32)
        smooth, cost = partial(smoother, walk, 2.0, degree), degree + 1
        if coarse is not None:
            two_level = partial(cycle, walk, coarse.radius, lambda left: coarse.solve(mass * left))
            smooth = partial(lax.cond, is_far, two_level, smooth)
            cost = jnp.where(is_far, 2 * cycle_degree(coarse.radius) + 3, cost)
        end = descend(multiply, smooth, b, budget // cost, is_unmet, metric=lambda v: metric * v)
        return end, end.steps * cost

    ones = is_free.astype(hold.dtype)
    lengths, _ = iterate(ones, guess, max_steps, lambda state: _peaks(state.residual) > 0.5)
    longest = _peaks(lengths.x)[0, 0] / (1 - _peaks(lengths.residual)[0, 0])
    is_bounded = ~lengths.is_open[0, 0] & jnp.isfinite(longest)

    def invert(load: Array) -> Array:
        units = blocks.peaks(reach * load)
        b = reach * load / units

        def allowed(x: Array) -> Array:
            return tol * _peaks(importance * x)

        def correct(state: Any) -> Any:
            x, residual, is_open, budget, rounds = state
            end, spent = iterate(
                jnp.where(is_open, residual, 0),
                longest,
                budget,
                lambda state: _peaks(state.residual) * longest > allowed(x + state.x),
            )
            x += end.x
            residual, goal = b - multiply(x), allowed(x)
            # Where rounding keeps the residual large, a correction's size tells if it matters.
            is_settled = ~end.is_open & (_peaks(importance * end.x) <= goal)
            is_open &= ~is_settled & ~(_peaks(residual) * longest <= goal)
            return x, residual, is_open, budget - spent, rounds + 1

        def goes_on(state: Any) -> Array:
            return is_bounded & state[2].any() & (state[4] < ROUNDS)

        start = jnp.zeros_like(b), b, _peaks(b) != 0, jnp.asarray(max_steps, jnp.int32), 0
        x, _, is_open, *_ = lax.while_loop(goes_on, correct, start)
        return nan_unless(~is_open, units * x)

    return invert
