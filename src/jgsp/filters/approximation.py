"""Turning a response into a Chebyshev series that serves its value and its derivatives."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine import fit
from jgsp.engine.padding import bucket
from jgsp.engine.series import series
from jgsp.engine.tracing import (
    array_module,
    batch_maximum,
    differentiable_if,
    frozen,
    in_numpy_unless_traced,
    is_traced,
    known,
    nan_unless,
)
from jgsp.filters.probes import parameter_probes
from jgsp.filters.response import Response
from jgsp.operators import Operator
from jgsp.spectral.exact import slope

FINE, ROUGH, NOT_POINTWISE, NOT_FINITE, TOO_SHARP, TOO_STEEP, TOO_TALL = range(7)
"""Whether a series meets its tolerance, or why not."""
TOLERANCES = 1e-5, 1e-10
"""The defaults in float32 and in float64."""
ROUGH_TOLERANCE = 1e-2
"""What a series that is too sharp for its tolerance must still meet to count as only rough."""
GLANCE_ORDER = 32
"""Most eager calls need less than this, and are spared the thousands of samples of a full fit."""
SHORT_ORDER = 256
"""Compiled code always fits up to its highest order, so this is it where a basis can take over."""


@dataclass(frozen=True, eq=False)
class Approximation:
    """A Chebyshev series on an interval, with the verdict on it."""

    coefficients: Callable[[], Array]  # Made on demand, and so only where they are used.
    interval: Array
    verdict: Any
    degrees: Any = None

    def __call__(self, operator: Operator, x: Array, summed: bool, is_valid: Any = None) -> Array:
        matrix, coefficients = operator._matrix, self.coefficients()
        coefficients = coefficients if is_valid is None else nan_unless(is_valid, coefficients)
        return series(matrix, coefficients, x, self.interval, degrees=self.degrees, summed=summed)


@in_numpy_unless_traced("dtype")
def _interval(bounds: Array, dtype: Any) -> Array:
    xp, (low, high) = array_module(bounds), frozen(bounds).astype(dtype)
    # A zero matrix needs some width too, for the derivatives in its weights.
    return xp.asarray([low, xp.where(high == low, low + xp.maximum(1, abs(low)), high)])


def interval_of(operator: Operator, dtype: Any) -> Any:
    """Give an interval of positive width around the operator's spectrum."""
    if operator._limits is not None:
        return np.array(operator._limits, dtype)
    return _interval(frozen(operator.bounds), dtype=dtype)


def _points(operator: Operator, dtype: Any, degree: int) -> tuple[Array, Array]:
    interval = interval_of(operator, dtype)
    return interval, fit.sample_points(interval, fit.sample_count(degree))


def _sample(response: Response, points: Array) -> Any:
    # Sampling outside the compiled engine lets a new function compile nothing.
    with jax.ensure_compile_time_eval():
        samples = response(points)
        dtype = np.result_type(points.dtype, 1j) if samples.dtype.kind == "c" else points.dtype
        return (samples if is_traced(samples) else np.asarray(samples)).astype(dtype)


def _slopes(response: Response, operator: Operator, points: Array) -> Array | None:
    """Sample the slope in λ, if the operator may be differentiated."""
    if not is_traced(operator._matrix.entries):
        return None
    return lax.stop_gradient(slope(partial(_sample, response))(points))


def _unless_not_pointwise(response: Response, points: Array, samples: Array, verdict: Any) -> Any:
    """Catch a response such as ``lam / lam.max()``, which would see the bounds as eigenvalues."""
    if response._is_monotone or response._is_regular:
        return verdict
    step = len(points) // 8
    return _compare(samples, _sample(response, points[step:-step:step]), verdict)


@in_numpy_unless_traced()
def _compare(samples: Array, alone: Array, verdict: Array) -> Array:
    step, size = len(samples) // 8, abs(samples).max(0, keepdims=True)
    differs = (abs(samples[step:-step:step] - alone) > 1e-4 * size).any()
    return array_module(samples).where(differs & (verdict != NOT_FINITE), NOT_POINTWISE, verdict)


def with_order(response: Response, operator: Operator, dtype: Any, order: int) -> Approximation:
    """Project the response on the polynomials of one degree, damping it if it jumps."""
    interval, points = _points(operator, dtype, order)
    samples = _sample(response, points)
    xp, coefficients = array_module(samples), fit.interpolate(samples, order + 1)
    verdict = xp.where(xp.isfinite(samples).all(), FINE, NOT_FINITE)
    if response._jumps:
        coefficients = fit.jackson(coefficients)
    elif (slopes := _slopes(response, operator, points)) is not None:
        coefficients = fit.sharpen(coefficients, slopes, interval)
    verdict = _unless_not_pointwise(response, points, samples, verdict)
    return Approximation(lambda: coefficients, interval, verdict)


def with_tolerance(
    response: Response, operator: Operator, dtype: Any, tol: float, max_order: int, is_tiny: bool
) -> Approximation:
    """Find the shortest series that meets ``tol``; ``is_tiny`` says that a basis can take over."""
    if is_tiny and known(operator.bounds) is None:  # Then one fit can serve a whole batch.
        outwards = jnp.array([-1, 1], operator.bounds.dtype)
        shared = outwards * batch_maximum(outwards * lax.stop_gradient(operator.bounds))
        operator = replace(operator, bounds=shared)
    if response._is_monotone and max_order > GLANCE_ORDER and not is_traced((response, operator)):
        glance = _at_a_glance(response, operator, dtype, tol)
        if glance.verdict == FINE:
            return glance
    interval, points = _points(operator, dtype, max_order)
    samples = _sample(response, points)
    may_branch = is_tiny and known(samples) is None
    if may_branch and max_order > SHORT_ORDER:
        max_order = SHORT_ORDER
        if response._is_monotone:
            stride = (len(points) - 1) // (2 * SHORT_ORDER)
            points, samples = points[::stride], samples[::stride]
    cut, verdict = _cut_of_value(samples, points, operator, tol, max_order)
    verdict = _unless_not_pointwise(response, points, samples, verdict)

    degree = finer = cut.degree
    is_differentiable = None
    if response._is_regular:  # A margin compiles far faster than probing for the exact need.
        finer = array_module(degree).minimum(degree + degree // 2 + 8, max_order)
    elif is_traced(samples) and (probes := parameter_probes(response, points)):
        first, second = (fit.cut(probe, tol, max_order) for probe in probes)
        finer = jnp.maximum(finer, jnp.maximum(first.degree, second.degree))
        is_differentiable = first.error <= 30 * tol
        if may_branch or known(is_differentiable) is not None:
            worse = ROUGH if response._has_corners else TOO_SHARP
            verdict = jnp.where((verdict == FINE) & ~is_differentiable, worse, verdict)
    slopes = _slopes(response, operator, points)
    if slopes is not None and not response._is_regular:
        max_order += max_order // 4  # A value that only just fits needs more for its slope.
        needed = fit.cut(slopes, tol, max_order)
        needed_degree = jnp.where(jnp.isfinite(needed.error), needed.degree, max_order)
        finer = jnp.minimum(jnp.maximum(finer, needed_degree + needed_degree // 8 + 2), max_order)
    most = known(finer)
    terms = max_order + 1 if most is None else bucket(int(most) + 1)

    def coefficients() -> Array:
        # Samples from outside a branch that is not taken would still put their NaN in gradients.
        values = _sample(response, points) if may_branch else samples
        result = fit.interpolate(values, terms) if is_traced(values) else cut.coefficients[:terms]
        if is_traced(is_differentiable) and not response._has_corners:
            result = differentiable_if(is_differentiable, result)
        return result if slopes is None else fit.sharpen(result, slopes, interval)

    return Approximation(coefficients, interval, verdict, (degree, finer))


def _at_a_glance(response: Response, operator: Operator, dtype: Any, tol: float) -> Approximation:
    """Try a few samples, between which a monotone response can hide nothing. Nothing is traced."""
    interval = interval_of(operator, dtype)
    points = fit.sample_points(interval, 4 * GLANCE_ORDER)
    samples = _sample(response, points)
    cut, verdict = _cut_of_value(samples, points, operator, tol, GLANCE_ORDER - 1)
    coefficients = cut.coefficients[:GLANCE_ORDER]
    return Approximation(lambda: coefficients, interval, verdict, (cut.degree, cut.degree))


def _cut_of_value(
    samples: Array, points: Array, operator: Operator, tol: float, max_order: int
) -> tuple[fit.Cut, Array]:
    judge = partial(_judge, max_order=max_order, exact_zero=operator._matrix.keeps_zero)
    samples, attained = frozen(samples), frozen(operator._attained)
    if not is_traced(samples) and abs(np.asarray(samples)).max(initial=0) <= 1:
        return judge(samples, 1.0, tol, 1.0)
    # What is traced cannot be looked at more closely, and its estimate errs on the safe side.
    leniency = 10.0 if is_traced((samples, attained)) else 1.0
    cut, verdict = judge(samples, _excess(samples, points, attained), tol, leniency)
    if known(verdict) == TOO_TALL and operator._extremes is not None:
        return judge(samples, _excess(samples, points, operator._extremes), tol, leniency)
    return cut, verdict


@in_numpy_unless_traced()
def _excess(samples: Array, points: Array, attained: Array) -> Array:
    """Tell how much taller a response such as exp(λ) is at a loose bound than at any eigenvalue.

    Its errors are in proportion.
    """
    xp, sizes = array_module(samples), abs(samples).reshape(len(samples), -1)
    peaks, stride = sizes.max(0), (len(points) - 1) // 128
    distances = abs(points[::stride] - points[::stride].clip(attained[0], attained[1]))
    inside = (distances == distances.min())[:, None]
    felt = xp.maximum(sizes[::stride].max(0, where=inside, initial=0), xp.minimum(peaks, 1))
    is_growing = (xp.maximum(sizes[0], sizes[-1]) >= 0.99 * peaks) & (peaks > 0)
    return xp.where(is_growing, peaks / felt, 1).max(initial=1)


@in_numpy_unless_traced("max_order", "exact_zero")
def _judge(
    samples: Array, excess: Any, tol: Any, leniency: Any, *, max_order: int, exact_zero: bool
) -> tuple[fit.Cut, Array]:
    xp, eps = array_module(samples), np.finfo(samples.dtype).eps
    cut = fit.cut(samples, tol / batch_maximum(frozen(excess)), max_order)
    verdicts = {
        NOT_FINITE: ~xp.isfinite(cut.error),
        TOO_TALL: eps * excess > leniency * tol,
        TOO_SHARP: cut.error > xp.maximum(tol, ROUGH_TOLERANCE),
        # Rounding the matrix moves its eigenvalues, unless zero is kept exact.
        TOO_STEEP: (eps * cut.steepness / 4 > tol) & (not exact_zero),
        ROUGH: cut.error > tol,
    }
    verdict: Any = FINE
    for fault, applies in reversed(verdicts.items()):
        verdict = xp.where(applies, fault, verdict)
    return cut, verdict
