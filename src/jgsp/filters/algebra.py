"""Applying polynomials by products and their quotients by solves, with no fit."""

import copy
import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine import fit, solve
from jgsp.engine.arrays import along_rows, as_inexact, quotient, widened, working_dtype
from jgsp.engine.series import series
from jgsp.engine.tracing import require
from jgsp.filters.approximation import interval_of
from jgsp.filters.designs import Tikhonov
from jgsp.filters.polynomial import Polynomial, is_polynomial, multiplied_out
from jgsp.filters.rational import Rational
from jgsp.filters.response import Combination, Product, Response
from jgsp.operators import Operator

STEPS_PER_ORDER = 10
"""A solve takes over where a series is too long, so it may run this many times longer."""


def is_rational(response: Response) -> bool:
    """Tell whether a response is made of polynomials and their quotients alone."""
    if isinstance(response, Combination):
        return all(map(is_rational, response.parts))
    return isinstance(response, Rational | Tikhonov) or is_polynomial(response)


def filter_algebraically(
    response: Response, operator: Operator, tol: float, max_order: int, x: Array, summed: bool
) -> Array:
    """Apply a response that :func:`is_rational`; only its solves heed ``tol`` and ``max_order``."""
    if is_polynomial(response) and (polynomial := multiplied_out(response, working_dtype(x.dtype))):
        return _multiply(polynomial, operator, x, summed)
    again = partial(filter_algebraically, operator=operator, tol=tol, max_order=max_order)
    if summed:
        y = again(response, x=x, summed=False)
        shape, filters = x.shape[: 2 * x.ndim - y.ndim], math.prod(y.shape[x.ndim :])
        return jnp.trace(y.reshape(*shape, filters, filters), axis1=-2, axis2=-1)
    if isinstance(response, Tikhonov):
        gamma = as_inexact(response.gamma)
        response = Rational([1], jnp.stack([jnp.ones_like(gamma), gamma]))
    if isinstance(response, Rational):
        return _divide(response, operator, tol, STEPS_PER_ORDER * max_order, x)
    assert isinstance(response, Combination)
    if not isinstance(response, Product):
        return response.combine([again(part, x=x, summed=False) for part in response.parts], x.ndim)
    once = again(response.parts[0], x=x, summed=False)
    twice = again(response.parts[1], x=once, summed=False)
    # That applied every filter of one bank after every filter of the other; keep those that pair.
    banks = once.shape[x.ndim :], twice.shape[once.ndim :]
    first, second = (jnp.arange(math.prod(bank)).reshape(bank) for bank in banks)
    pairs = along_rows(first, second) * second.size + along_rows(second, first)
    return twice.reshape(*x.shape, first.size * second.size)[..., pairs]


def _multiply(polynomial: Polynomial, operator: Operator, x: Array, summed: bool = False) -> Array:
    return prepared(polynomial, operator, working_dtype(x.dtype))(x, summed=summed)


def prepared(polynomial: Polynomial, operator: Operator, dtype: Any) -> Any:
    """Give :func:`series` for this polynomial in this operator, still to be given a signal."""
    matrix, domain = operator._matrix, polynomial.domain
    if domain is None:
        interval = interval_of(operator, dtype)
        return partial(series, matrix, polynomial.coefficients, interval=interval, powers=True)
    remedy = "Widen the domain to jgsp.lambda_max(L), or use a normalised operator."
    coefficients = polynomial._on_fixed_domain(dtype)
    coefficients = operator._inside(domain, "the polynomial's domain", remedy, coefficients)
    return partial(series, matrix, coefficients, interval=domain)


def _divide(ratio: Rational, operator: Operator, tol: float, max_steps: int, x: Array) -> Array:
    y = _solved(ratio, operator, tol, max_steps, x)
    message = (
        f"The linear solve did not converge to tol={tol:g} in {max_steps:,} steps. If the "
        "denominator is zero at an eigenvalue, there is no solution. Otherwise raise max_order or "
        "tol, or use float64."
    )
    return require(jnp.isfinite(y).all() | ~jnp.isfinite(x).all(), message, y)


@jax.jit
def _solved(ratio: Rational, operator: Operator, tol: Any, max_steps: Any, x: Array) -> Array:
    parts = ratio.numerator, ratio.denominator
    above, below = (part.coefficients for part in parts)
    above, below = along_rows(above, below), along_rows(below, above)
    bank = jnp.broadcast_shapes(above.shape[1:], below.shape[1:])

    def of_filter(*coefficients: Array) -> Array:
        numerator, denominator = map(copy.copy, parts)
        numerator.coefficients, denominator.coefficients = coefficients
        columns = widened(x.reshape(len(x), math.prod(x.shape[1:])))
        return _solve_one(Rational(numerator, denominator), operator, tol, max_steps, columns)

    if bank:
        flat = (jnp.broadcast_to(c, (len(c), *bank)).reshape(len(c), -1) for c in (above, below))
        y = jax.vmap(of_filter, 1, 2)(*flat).reshape(x.shape + bank)
    else:
        y = of_filter(above, below).reshape(x.shape)
    return y if jnp.iscomplexobj(y) else y.astype(x.dtype)


def _solve_one(ratio: Rational, operator: Operator, tol: Any, max_steps: Any, x: Array) -> Array:
    operator, x, in_node_order = operator._among_rows(x)
    dtype, matrix = working_dtype(x.dtype), operator._hermitian._matrix
    scales = operator._matrix.unbalancing[: len(x), None].astype(dtype)
    operator, x = operator._hermitian, quotient(x, scales)
    # A Laplacian's null space needs no solve, and a large mean would swamp the rest in one.
    rest = matrix.centred(matrix.centred(x))
    if matrix.layout is not None and matrix.differences:  # So would that on isolated nodes.
        has_entries = jnp.arange(len(matrix.layout.component_sizes), dtype=dtype).clip(max=1)
        rest *= matrix.layout.at_components(has_entries[:, None], len(x))
    b = matrix.centred(_multiply(ratio.numerator, operator, rest))

    method: Any = solve.minimal_residuals
    share: Any = 1
    if jnp.iscomplexobj(ratio.denominator.coefficients):
        b += 0j
    elif matrix.reversible:
        # A residual counts in proportion to the numerator over the denominator at their worst.
        points = fit.sample_points(interval_of(operator, dtype), 256)
        above, below = (jnp.abs(part(points)) for part in (ratio.numerator, ratio.denominator))
        share = lax.stop_gradient((above / below).max() * below.min() / above.max())
        share = jnp.clip(jnp.nan_to_num(share, nan=1.0), 1e-8, 1).astype(dtype)
        method = solve.conjugate_gradients
    solver = partial(
        solve.refined,
        method,
        lax.stop_gradient(matrix).centred,
        tol=share * tol,
        accuracy=tol,
        max_steps=max_steps,
    )
    y = solve.solve(prepared(ratio.denominator, operator, dtype), b, solver, operator._parts)
    if matrix.differences:
        y = matrix.centred(y) + ratio(jnp.zeros((), dtype)) * (x - rest)
    return in_node_order(scales * y)
