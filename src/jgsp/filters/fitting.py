"""Designing a polynomial by least squares."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from jgsp.engine import fit
from jgsp.engine.arguments import count
from jgsp.engine.arrays import along_rows, as_inexact, matmul
from jgsp.engine.tracing import require
from jgsp.filters.polynomial import Polynomial
from jgsp.filters.response import as_response
from jgsp.spectral import Basis
from jgsp.spectral.basis import single

MAX_ORDER = 2048


def least_squares(
    response: Any, order: int, *, domain: Any, points: Any = None, weight: Any = None
) -> Polynomial:
    """Find the polynomial that minimises ``∫ weight(λ) |p(λ) - response(λ)|² dλ``.

    The result is differentiable in the response's parameters, and in the weight's.

    Args:
        response: What to match. A bank gives a bank.
        order: The degree.
        domain: Two numbers that enclose the spectrum, such as ``(0, 2)``.
        points: Sum over these instead of integrating over the domain: an array, or a
            :class:`jgsp.Basis` for its eigenvalues. Of equally good fits, the least is taken.
        weight: A function of λ, or one number a point. Zero marks a band that does not matter.

    Examples:
        >>> line = least_squares(lambda lam: lam**2, 1, domain=(-1, 1))
        >>> print(line([-1, 1]).round(3))
        [0.333 0.333]
    """
    response, terms = as_response(response), count(order, "order") + 1
    if order > MAX_ORDER:
        raise ValueError(f"order may be at most {MAX_ORDER:,}, but is {order:,}.")
    family = Polynomial(np.eye(terms), domain=domain)
    measure: Any = 1.0
    if points is None:
        points = fit.sample_points(as_inexact(list(family.domain)), fit.sample_count(order))
        measure = fit.quadrature_weights(len(points) - 1).astype(points.dtype)
    elif isinstance(points, Basis):
        points, measure = single(points).eigenvalues, points.mask
    points = as_inexact(points)
    if points.ndim != 1 or not len(points):
        raise ValueError(f"points must have shape (M,) with M > 0, not {points.shape}.")
    if weight is not None:
        weights = as_response(weight)(points) if callable(weight) else as_inexact(weight)
        if weights.shape != points.shape:
            raise ValueError(f"weight must give shape {points.shape}, not {weights.shape}.")
        message = "Weights must be finite, at least 0, and not all 0."
        is_sound = ((weights >= 0) & (weights < np.inf)).all() & weights.any()
        measure = measure * require(is_sound, message, weights)

    matters = jnp.broadcast_to(measure != 0, points.shape)
    low, high = family.domain
    is_inside = jnp.abs(points.real - (low + high) / 2) <= 0.501 * (high - low)
    message = "Some points lie outside the domain. Widen it to hold them all."
    points = require((is_inside | ~matters).all(), message, points)
    roots = jnp.where(matters, jnp.sqrt(jnp.where(matters, measure, 1.0)), 0)
    gains = response(jnp.where(matters, points, points[jnp.argmax(matters)]))
    gains = require(jnp.isfinite(gains).all(), "The response is NaN or infinite at a point.", gains)
    design, gains = roots[:, None] * family(points), along_rows(roots, gains) * gains
    if jnp.iscomplexobj(points) and not jnp.iscomplexobj(response(points.real)):
        # A real response gets real coefficients, also on a directed operator's eigenvalues.
        design, gains = (jnp.concatenate([part.real, part.imag]) for part in (design, gains))
    inverse = jnp.linalg.pinv(design, rtol=30 * jnp.finfo(points.dtype).eps)
    return Polynomial(matmul(inverse, gains), domain=domain)
