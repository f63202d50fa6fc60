"""Cheap, proven statements about where a matrix's eigenvalues lie."""

from dataclasses import replace

import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.matrix import Matrix, on_diagonal
from jgsp.engine.series import product


def spectral_intervals(
    matrix: Matrix, *, limits: tuple[float, float] = (-jnp.inf, jnp.inf), refinements: int | None
) -> tuple[Array, Array]:
    """Give an interval that holds the spectrum, and one that the spectrum's hull holds.

    Both speak of real parts, and are constants in derivatives.

    Args:
        matrix: The matrix.
        limits: Bounds known from theory.
        refinements: Gershgorin's discs hold after any scaling of the rows. This many scalings
            are tried, each closer to the best one, the Perron vector. ``None`` takes the limits
            as they are.
    """
    matrix = lax.stop_gradient(matrix)
    diagonal, rest = _split_diagonal(matrix)
    unit = jnp.abs(diagonal if matrix.differences else matrix.entries).max(initial=0)
    unit = jnp.where(unit == 0, 1, unit)  # Working in this unit avoids overflow and underflow.
    diagonal, rest, live = diagonal / unit, rest / unit, matrix.live
    rounding = 64 * jnp.finfo(unit.dtype).eps

    def times(values: Array, vector: Array | None) -> Array:
        layout = matrix.layout
        if vector is not None:
            values = values * (vector[None] if layout is None else layout.at_columns(vector))
        return values.sum(1) if layout is None else layout.sum_rows(values)

    def lowest(values: Array) -> Array:
        return jnp.where(live.any(), values.min(where=live, initial=jnp.inf), 0)

    def refine(_: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        low, high, scaling = state
        sums = times(jnp.abs(rest), scaling)
        radii = sums / scaling
        radii += rounding * (radii + jnp.abs(diagonal))
        low = jnp.maximum(low, lowest(diagonal.real - radii))
        high = jnp.minimum(high, -lowest(-diagonal.real - radii))
        scaling = jnp.sqrt(scaling * (sums + jnp.abs(diagonal) * scaling))
        return low, high, jnp.fmax(scaling / scaling.max(initial=0), 1e-15)

    low, high, scaling = limits[0] / unit, limits[1] / unit, jnp.ones_like(diagonal.real)
    if refinements is not None:
        low, high, scaling = lax.fori_loop(0, refinements + 1, refine, (low, high, scaling))
    low = jnp.zeros_like(low) if matrix.differences else low
    outer = jnp.clip(unit * jnp.stack([low, high]), *limits)
    outer = jnp.array(limits, unit.dtype) if refinements is None else outer

    diagonal = diagonal.real
    if not matrix.reversible:
        mean = diagonal.sum(where=live) / jnp.maximum(live.sum(), 1).astype(diagonal.dtype)
        return outer, unit * jnp.stack([mean, mean])
    # Rayleigh quotients: of each impulse after one step of the power method, and of the scaling.
    mass = jnp.ones_like(diagonal) if matrix.mass is None else matrix.mass / matrix.mass.max()
    squares = mass * times(jnp.abs(rest) ** 2, None if matrix.mass is None else 1 / mass)
    top = -lowest(-diagonal - squares / (jnp.abs(diagonal - low) + rounding))
    if matrix.differences:
        return outer, unit * jnp.stack([low, top])
    bottom = lowest(diagonal - squares / (jnp.abs(high - diagonal) + rounding))
    weights = jnp.where(live, mass * scaling, 0)
    quotient = (weights * (times(rest, scaling).real + diagonal * scaling)).sum()
    quotient /= (weights * scaling).sum()
    return outer, unit * jnp.stack([jnp.fmin(bottom, quotient), jnp.fmax(top, quotient)])


def perron_bound(matrix: Matrix) -> Array:
    """Bound the size of every eigenvalue by products alone, as a factored matrix must."""
    matrix = lax.stop_gradient(replace(matrix, entries=jnp.abs(matrix.entries), balance=None))

    def refine(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        sums = product(matrix, state[1])
        return jnp.minimum(state[0], (sums / state[1]).max()), jnp.fmax(sums / sums.max(), 1e-6)

    ones = jnp.ones(matrix.rows, matrix.entries.dtype)
    return lax.fori_loop(0, 6, refine, (jnp.inf * ones[0], ones))[0] * (
        1 + 64 * jnp.finfo(ones).eps
    )


def _split_diagonal(matrix: Matrix) -> tuple[Array, Array]:
    """Give the diagonal, and the stored values with any that lie on it set to zero."""
    layout = matrix.layout
    if layout is None:
        diagonal = jnp.diagonal(matrix.entries)
        return diagonal, matrix.entries - jnp.diag(diagonal)
    values, diagonal = matrix.split()
    rest = jnp.where(on_diagonal(layout), 0, values)
    if matrix.differences:
        return -layout.sum_rows(rest), rest
    return diagonal + layout.sum_rows(values - rest), rest
