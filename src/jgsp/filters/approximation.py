"""Turning a response into a Chebyshev series that serves its value and its derivatives."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

from jgsp.engine import fit
from jgsp.engine.checks import (
    batch_maximum,
    differentiable_if,
    eager_unless_traced,
    is_traced,
    known,
)
from jgsp.engine.padding import bucket
from jgsp.engine.series import series
from jgsp.filters.response import Response
from jgsp.operators import Operator
from jgsp.spectral.exact import slope

FINE, NOT_FINITE, TOO_SHARP, TOO_STEEP, TOO_TALL = range(5)
"""Whether a series meets its tolerance, or why not."""
SHORT_ORDER = 256
"""Compiled code always fits up to its highest order, so this is it where a basis can take over."""


@dataclass(frozen=True, eq=False)
class Approximation:
    """A Chebyshev series on an interval, with the verdict on it."""

    coefficients: Array
    interval: Array
    degrees: Any = None
    verdict: Any = FINE

    def __call__(self, operator: Operator, x: Array) -> Array:
        return series(operator._matrix, self.coefficients, x, self.interval, degrees=self.degrees)


@partial(jax.jit, static_argnames="dtype")
def _interval(bounds: Array, dtype: Any) -> Array:
    low, high = lax.stop_gradient(bounds).astype(dtype)
    # A zero matrix needs some width too, for the derivatives in its weights.
    return jnp.stack([low, jnp.where(high == low, low + jnp.maximum(1, jnp.abs(low)), high)])


def interval_of(operator: Operator, dtype: Any) -> Any:
    """Give an interval of positive width around the operator's spectrum."""
    if operator._limits is not None:
        return np.array(operator._limits, dtype)
    bounds = operator.bounds if known(operator.bounds) is None else known(operator.bounds)
    with eager_unless_traced(bounds):
        return _interval(bounds, dtype)


def _sample(response: Response, operator: Operator, dtype: Any, degree: int) -> tuple[Array, ...]:
    interval = interval_of(operator, dtype)
    with eager_unless_traced(interval):
        points = fit.sample_points(interval, fit.sample_count(degree))
    # Sampling outside the compiled engine lets a new function compile nothing.
    with jax.ensure_compile_time_eval():
        samples = response(points)
        precision = np.result_type(dtype, 1j) if jnp.iscomplexobj(samples) else dtype
        return interval, points, samples.astype(precision)


def with_order(response: Response, operator: Operator, dtype: Any, order: int) -> Approximation:
    """Project the response on the polynomials of one degree, damping it if it jumps."""
    interval, points, samples = _sample(response, operator, dtype, order)
    with eager_unless_traced(samples):
        coefficients = fit.interpolate(samples, order + 1)
        verdict = jnp.where(jnp.isfinite(samples).all(), FINE, NOT_FINITE)
    if response._jumps:
        coefficients = fit.jackson(coefficients)
    elif is_traced(operator._matrix.entries):
        coefficients = fit.sharpen(
            coefficients, slope(response)(points).astype(samples.dtype), interval
        )
    return Approximation(coefficients, interval, verdict=verdict)


def with_tolerance(
    response: Response, operator: Operator, dtype: Any, tol: float, max_order: int, is_tiny: bool
) -> Approximation:
    """Find the shortest series that meets ``tol``."""
    if is_tiny and known(operator.bounds) is None:
        # One fit then serves a whole batch; if its members differ too much, a basis takes over.
        outwards = jnp.array([-1, 1], operator.bounds.dtype)
        shared = outwards * batch_maximum(outwards * lax.stop_gradient(operator.bounds))
        operator = replace(operator, bounds=shared)
    interval, points, samples = _sample(response, operator, dtype, max_order)
    gains, attained = known(samples), operator._attained
    if gains is None and is_tiny and max_order > SHORT_ORDER:
        max_order = SHORT_ORDER
        if response._is_monotone:
            stride = (len(points) - 1) // (2 * SHORT_ORDER)
            points, samples = points[::stride], samples[::stride]
    elif gains is not None and np.abs(gains).max(initial=0) <= 1:
        attained = interval  # It could not matter, and might be traced.

    judge = partial(_judge, max_order=max_order, exact_zero=operator._matrix.differences)
    with eager_unless_traced(samples, points, attained):
        degree, verdict = judge(samples, points, attained, tol)
        if known(verdict) == TOO_TALL and operator._extremes is not None:
            degree, verdict = judge(samples, points, operator._extremes, tol)

    # Derivatives may need more terms: Heat(0) is constant, but its derivative in t is not.
    finer, is_differentiable, slopes = degree, True, None
    if is_traced(samples) and (probe := _parameter_probe(response, points)) is not None:
        cut = fit.cut(probe, tol, max_order)
        finer, is_differentiable = jnp.maximum(finer, cut.degree), cut.error <= tol**0.5
    if is_traced(operator._matrix.entries):
        slopes = lax.stop_gradient(slope(response)(points)).astype(samples.dtype)
        needed = fit.cut(slopes, tol, max_order)
        needed_degree = jnp.where(jnp.isfinite(needed.error), needed.degree, max_order)
        finer = jnp.minimum(jnp.maximum(finer, needed_degree + needed_degree // 8 + 2), max_order)
    if known(is_differentiable) is not None and not is_differentiable:
        verdict = jnp.where(verdict == FINE, TOO_SHARP, verdict)

    most = known(finer)
    with eager_unless_traced(samples):
        coefficients = fit.interpolate(
            samples, max_order + 1 if most is None else bucket(int(most) + 1)
        )
    if is_traced(is_differentiable):
        coefficients = differentiable_if(is_differentiable, coefficients)
    if slopes is not None:
        coefficients = fit.sharpen(coefficients, slopes, interval)
    return Approximation(coefficients, interval, (degree, finer), verdict)


@partial(jax.jit, static_argnames=("max_order", "exact_zero"))
def _judge(
    samples: Array, points: Array, attained: Array, tol: Any, *, max_order: int, exact_zero: bool
) -> tuple[Array, Array]:
    eps = jnp.finfo(points.dtype).eps
    sizes = jnp.abs(lax.stop_gradient(samples)).reshape(len(samples), -1)
    peaks = sizes.max(0)
    # The bounds may be loose. A response that is still growing at one of them, such as exp(λ),
    # can be far taller there than at any eigenvalue, and its errors are in proportion.
    stride = (len(points) - 1) // 128
    distances = jnp.abs(points[::stride] - jnp.clip(points[::stride], attained[0], attained[1]))
    inside = (distances == distances.min())[:, None]
    felt = jnp.maximum(sizes[::stride].max(0, where=inside, initial=0), jnp.minimum(peaks, 1))
    is_growing = (jnp.maximum(sizes[0], sizes[-1]) >= 0.99 * peaks) & (peaks > 0)
    excess = jnp.where(is_growing, peaks / felt, 1).max(initial=1)

    cut = fit.cut(samples, tol / batch_maximum(lax.stop_gradient(excess)), max_order)
    verdicts = {
        NOT_FINITE: ~jnp.isfinite(cut.error),
        TOO_TALL: eps * excess > 10 * tol,
        TOO_SHARP: cut.error > tol,
        # Rounding the matrix moves its eigenvalues, unless zero is kept exact.
        TOO_STEEP: (eps * cut.steepness / 10 > tol) & (not exact_zero),
    }
    return cut.degree, jnp.select(list(verdicts.values()), list(verdicts), FINE)


def _parameter_probe(response: Response, points: Array) -> Array | None:
    """Mix the response's first and second derivatives in whatever traced values it holds."""
    traced = jax.make_jaxpr(lambda lam: response(lam))(points)
    constants = list(traced.consts)
    free = [
        i for i, c in enumerate(constants) if is_traced(c) and jnp.issubdtype(c.dtype, jnp.inexact)
    ]
    constants = lax.stop_gradient(constants)

    def moved(directions: dict[int, Array]) -> Callable[[Array], Array]:
        def gains(step: Array) -> Array:
            values = [
                c + step.astype(c.dtype) * directions[i] if i in directions else c
                for i, c in enumerate(constants)
            ]
            return jaxpr_as_fun(ClosedJaxpr(traced.jaxpr, values))(points)[0]

        return gains

    random = np.random.default_rng(0)
    directions = {
        i: random.uniform(0.5, 1.5, constants[i].shape).astype(constants[i].dtype) for i in free
    }
    zero = jnp.zeros((), points.dtype)
    probes = [slope(moved({i: direction}))(zero) for i, direction in directions.items()]
    if not probes:
        return None
    return _mixed([*probes, slope(slope(moved(directions)))(zero)])


@jax.jit
def _mixed(probes: list[Array]) -> Array:
    def unit(probe: Array) -> Array:
        probe = jnp.where(jnp.isfinite(probe), probe, 0)
        peaks = jnp.abs(probe).max(0, keepdims=True)
        return probe / jnp.where(peaks > 0, peaks, 1)

    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(probes)).tolist()
    return jnp.stack([w * unit(probe) for w, probe in zip(weights, probes, strict=True)]).sum(0)
