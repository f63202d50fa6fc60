"""Cheap, proven statements about where a matrix's eigenvalues lie."""

from dataclasses import replace

import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.matrix import Matrix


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
    unit = jnp.abs(matrix.entries).max(initial=0)
    unit = jnp.where(unit == 0, 1, unit)  # Working in this unit avoids overflow and underflow.
    diagonal, rest = _split_diagonal(replace(matrix, entries=matrix.entries / unit))
    sizes, live = replace(rest, entries=jnp.abs(rest.entries)), matrix.live

    def lowest(values: Array) -> Array:
        return jnp.where(live.any(), values.min(where=live, initial=jnp.inf), 0)

    low, high = limits[0] / unit, limits[1] / unit
    scaling = jnp.ones_like(diagonal.real)
    for _ in range(0 if refinements is None else refinements + 1):
        sums = _times(sizes, scaling)
        radii = sums / scaling + jnp.abs(diagonal.imag)
        radii += 64 * jnp.finfo(radii.dtype).eps * (radii + jnp.abs(diagonal))
        low = jnp.maximum(low, lowest(diagonal.real - radii))
        high = jnp.minimum(high, -lowest(-diagonal.real - radii))
        scaling = jnp.sqrt(scaling * (sums + jnp.abs(diagonal) * scaling))
        scaling = jnp.fmax(scaling / scaling.max(initial=0), 1e-15)
    outer = unit * jnp.stack([low, high])
    outer = jnp.array(limits, unit.dtype) if refinements is None else jnp.clip(outer, *limits)

    diagonal = diagonal.real
    if not matrix.reversible:
        mean = diagonal.sum(where=live) / jnp.maximum(live.sum(), 1).astype(diagonal.dtype)
        return outer, unit * jnp.stack([mean, mean])
    # Rayleigh quotients: of each impulse after one step of the power method, and of the scaling.
    mass = jnp.ones_like(diagonal) if matrix.mass is None else matrix.mass / matrix.mass.max()
    squares = mass * _times(replace(sizes, entries=sizes.entries**2), 1 / mass)
    rounding = 64 * jnp.finfo(diagonal.dtype).eps
    bottom = lowest(diagonal - squares / (jnp.abs(high - diagonal) + rounding))
    top = -lowest(-diagonal - squares / (jnp.abs(diagonal - low) + rounding))
    weights = jnp.where(live, mass * scaling, 0)
    quotient = (weights * (_times(rest, scaling).real + diagonal * scaling)).sum()
    quotient /= (weights * scaling).sum()
    bottom = low if matrix.differences else jnp.fmin(bottom, quotient)
    return outer, jnp.clip(unit * jnp.stack([bottom, jnp.fmax(top, quotient)]), outer[0], outer[1])


def _times(matrix: Matrix, vector: Array) -> Array:
    return matrix.multiply(vector[:, None])[:, 0]


def _split_diagonal(matrix: Matrix) -> tuple[Array, Matrix]:
    layout = matrix.layout
    if layout is None:
        diagonal = jnp.diagonal(matrix.entries)
        return diagonal, Matrix(None, matrix.entries - jnp.diag(diagonal))
    values, diagonal = matrix.split()
    loops = layout.columns == layout.at_rows(jnp.arange(layout.rows, dtype=jnp.int32))
    rest = Matrix.sparse(layout, jnp.where(loops, 0, values), 0 * diagonal, reversible=False)
    return diagonal + layout.sum_rows(jnp.where(loops, values, 0)), rest
