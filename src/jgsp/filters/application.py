"""The one verb: applying a response to an operator and a signal."""

import math
from functools import partial
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arguments import check_choice, count
from jgsp.engine.arrays import along_rows, as_signal, working_dtype
from jgsp.engine.series import series
from jgsp.engine.tracing import batch_maximum, is_traced, known
from jgsp.filters import approximation
from jgsp.filters.polynomial import Polynomial, is_polynomial, multiplied_out
from jgsp.filters.response import Combination, Product, Response, as_response
from jgsp.operators import Operator, as_operator
from jgsp.operators.measures import EXACT_LIMIT
from jgsp.spectral import Basis, fourier_basis
from jgsp.spectral.basis import single
from jgsp.spectral.exact import filter_exactly

TRACED_EXACT_LIMIT = 256
"""Compiled code reserves memory for a basis that it may never need, so it gets a lower limit."""
ORDER_LIMIT = 1 << 20

_DIRECTED = -1
_REMEDIES = {
    _DIRECTED: (
        "A directed operator has complex eigenvalues, where a Chebyshev fit does not hold. "
        'Pass a jgsp.filters.Polynomial, use method="exact", or use the magnetic Laplacian.'
    ),
    approximation.NOT_POINTWISE: (
        "The response must treat each eigenvalue on its own, since it is sampled between bounds "
        "and not on the spectrum. For lam.max(), use jgsp.lambda_max(L)."
    ),
    approximation.NOT_FINITE: (
        "The response is NaN or infinite somewhere between the operator's bounds. Check its "
        'parameters, guard it with jnp.where, or use method="exact".'
    ),
    approximation.TOO_SHARP: (
        "No polynomial up to max_order={max_order} matches the response to tol={tol:g}. If it "
        "has a jump or a kink, smooth it or pass an explicit order. If it is only sharp, raise "
        "max_order or tol, or use float64. If it has a pole within L.bounds but outside the "
        'spectrum, pass tighter bounds to jgsp.as_operator. method="exact" needs no polynomial.'
    ),
    approximation.TOO_STEEP: (
        "The response is so steep that rounding this operator would cost more than tol={tol:g}. "
        "Use float64 or raise tol; a Laplacian from jgsp.laplacian rounds far less."
    ),
    approximation.TOO_TALL: (
        "The response grows so fast towards the operator's bounds that rounding would cost more "
        'than tol={tol:g}. Use float64, a larger tol, or method="exact".'
    ),
}


def apply(
    response: Any,
    operator: Any,
    x: Any,
    *,
    order: int | None = None,
    tol: float | None = None,
    max_order: int = 2048,
    method: Literal["auto", "chebyshev", "exact"] = "auto",
) -> Array:
    """Filter a signal: compute ``response(operator) @ x``.

    The result is differentiable in the signal, the response's parameters and the edge weights.
    What cannot be computed to tolerance raises an error or, under ``jit`` and ``vmap``, is NaN.

    Args:
        response: Any JAX function of the eigenvalue, a response from :mod:`jgsp.filters`, or a
            list of these, which is a bank.
        operator: An operator, a matrix or a :class:`Basis`.
        x: The signal, shape ``(N, ...)``.
        order: Use a Chebyshev series of this degree, whatever its error.
        tol: The error allowed, relative to the response's peak times the signal's norm. The
            default is 1e-5 in float32 and 1e-10 in float64.
        max_order: The highest degree to try for ``tol``.
        method: ``"chebyshev"`` uses sparse products and ``"exact"`` a dense basis. ``"auto"`` is
            the first, unless it misses ``tol`` on an operator small enough for the second.

    Returns:
        The shape and floating type of ``x``. A bank appends its axis.

    Examples:
        >>> import jgsp
        >>> L = jgsp.laplacian(jgsp.graphs.path(3))
        >>> print(apply(jgsp.filters.Heat(1.0), L, [1, 0, 0]).round(3))
        [0.526 0.317 0.158]
    """
    if getattr(response, "ndim", 0):
        raise TypeError(
            "A response must be a function of the eigenvalue, not an array. The order of "
            "arguments is apply(response, operator, signal); to weigh each eigenvalue by a "
            "number of its own, scale the result of jgsp.gft."
        )
    response = as_response(response)
    _check_options(order, tol, max_order, method, isinstance(operator, Basis))
    if isinstance(operator, Basis):
        return filter_exactly(response, operator, as_signal(x, single(operator).operator.size))
    polynomial = method != "exact" and is_polynomial(response)
    # A polynomial is exact on any matrix, so a traced one need not be taken for Hermitian.
    operator = as_operator(
        operator, hermitian=False if polynomial and is_traced(operator) else None
    )
    x = as_signal(x, operator.size)
    if method == "exact":
        return _exactly(response, operator, x)
    if polynomial:
        return _apply_polynomials(response, operator, x)

    dtype = working_dtype(x.dtype)
    may_be_exact = method == "auto" and order is None and operator.size <= EXACT_LIMIT
    is_tiny = may_be_exact and operator.size <= TRACED_EXACT_LIMIT
    tol = _checked_tolerance(tol, dtype)
    verdict: Any
    if not operator._matrix.reversible:
        verdict = _DIRECTED
    elif order is None and response._jumps:  # A narrow band could even lie between two samples.
        verdict = approximation.TOO_SHARP
    else:
        if order is None:
            fitted = approximation.with_tolerance(
                response, operator, dtype, tol, max_order, is_tiny
            )
        else:
            fitted = approximation.with_order(response, operator, dtype, order)
        verdict = known(fitted.verdict)

    if verdict is None:
        is_valid = fitted.verdict == approximation.FINE
        if not is_tiny:
            return fitted(operator, x, is_valid)
        any_fails = batch_maximum(1 - is_valid.astype(dtype)) > 0  # So vmap runs only one side.
        return lax.cond(any_fails, partial(_exactly, response), fitted, operator, x)
    if verdict == approximation.FINE:
        return fitted(operator, x)
    if may_be_exact:
        return _exactly(response, operator, x)
    raise ValueError(_REMEDIES[int(verdict)].format(tol=tol, max_order=max_order))


def _check_options(order: Any, tol: Any, max_order: Any, method: Any, has_basis: bool) -> None:
    check_choice("method", method, ("auto", "chebyshev", "exact"))
    for name, value in ("order", order), ("max_order", max_order):
        if value is not None and count(value, name) > ORDER_LIMIT:
            raise ValueError(f"{name} may be at most {ORDER_LIMIT:,}, but is {value:,}.")
    if order is not None and tol is not None:
        raise ValueError("Pass order or tol, not both: each decides the degree.")
    if has_basis and method == "chebyshev":
        raise ValueError('A basis filters exactly. For method="chebyshev", pass the operator.')
    if order is not None and (has_basis or method == "exact"):
        raise ValueError("Exact filtering has no order. Leave it out, or pass the operator alone.")


def _checked_tolerance(tol: float | None, dtype: np.dtype) -> float:
    if tol is None:
        return 1e-5 if dtype == np.float32 else 1e-10
    if not tol >= np.finfo(dtype).eps / 2:
        hint = " For less, enable float64 and pass a float64 signal." * (dtype == np.float32)
        raise ValueError(f"tol must be at least {np.finfo(dtype).eps / 2:.0e}, not {tol}.{hint}")
    return float(tol)


def _exactly(response: Response, operator: Operator, x: Array) -> Array:
    return filter_exactly(response, fourier_basis(operator), x)


def _apply_polynomials(response: Response, operator: Operator, x: Array) -> Array:
    if polynomial := multiplied_out(response, working_dtype(x.dtype)):
        return _apply_polynomial(polynomial, operator, x)
    assert isinstance(response, Combination)
    if not isinstance(response, Product):
        return response.combine(
            [_apply_polynomials(p, operator, x) for p in response.parts], x.ndim
        )
    once = _apply_polynomials(response.parts[0], operator, x)
    twice = _apply_polynomials(response.parts[1], operator, once)
    # That applied every filter of one bank after every filter of the other; keep those that pair.
    banks = once.shape[x.ndim :], twice.shape[once.ndim :]
    first, second = (jnp.arange(math.prod(bank)).reshape(bank) for bank in banks)
    pairs = along_rows(first, second) * second.size + along_rows(second, first)
    return twice.reshape(*x.shape, first.size * second.size)[..., pairs]


def _apply_polynomial(polynomial: Polynomial, operator: Operator, x: Array) -> Array:
    matrix, domain = operator._matrix, polynomial.domain
    if domain is None:
        interval = approximation.interval_of(operator, working_dtype(x.dtype))
        return series(matrix, polynomial.coefficients, x, interval, powers=True)

    remedy = "Widen the domain to jgsp.lambda_max(L), or use a normalised operator."
    coefficients = polynomial._on_fixed_domain(working_dtype(x.dtype))
    coefficients = operator._inside(domain, "the polynomial's domain", remedy, coefficients)
    return series(matrix, coefficients, x, domain)
