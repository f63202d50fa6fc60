"""Choosing how a response is applied: by a series, a basis, Lanczos' iteration or a solve."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple, get_args

from jax import Array, lax

from jgsp.engine.arguments import check_choice, checked_tolerance, count
from jgsp.engine.arrays import working_dtype
from jgsp.engine.tracing import in_any_member, is_traced, known
from jgsp.filters import approximation
from jgsp.filters.algebra import filter_algebraically, is_rational
from jgsp.filters.approximation import FINE, ROUGH
from jgsp.filters.krylov import filter_by_lanczos
from jgsp.filters.polynomial import is_polynomial
from jgsp.filters.response import Response
from jgsp.operators import Operator, as_operator
from jgsp.operators.measures import EXACT_LIMIT
from jgsp.spectral import Basis, fourier_basis
from jgsp.spectral.basis import single
from jgsp.spectral.exact import filter_exactly

Method = Literal["auto", "chebyshev", "exact", "lanczos", "solve"]

TRACED_EXACT_LIMIT = 256
"""Compiled code reserves memory for a basis that it may never need, so it gets a lower limit."""
ORDER_LIMIT = 1 << 20

DIRECTED = -1
_TOO_SHARP = (
    "No polynomial up to max_order={max_order} matches the response to tol={tol:g}. If it "
    "has a jump or a kink, smooth it or pass an explicit order. If it is only sharp, raise "
    "max_order or tol, or use float64. If it has a pole within L.bounds but outside the "
    'spectrum, pass tighter bounds to jgsp.as_operator. method="exact" needs no polynomial.'
)
REMEDIES = {
    DIRECTED: (
        "A directed operator has complex eigenvalues, where a Chebyshev fit does not hold. Pass "
        'a jgsp.filters.Polynomial or Rational, use method="exact", or use the magnetic Laplacian.'
    ),
    approximation.NOT_POINTWISE: (
        "The response must treat each eigenvalue on its own, since it is sampled between bounds "
        "and not on the spectrum. For lam.max(), use jgsp.lambda_max(L)."
    ),
    approximation.NOT_FINITE: (
        "The response is NaN or infinite somewhere between the operator's bounds. Check its "
        'parameters, guard it with jnp.where, or use method="exact".'
    ),
    approximation.ROUGH: _TOO_SHARP,
    approximation.TOO_SHARP: _TOO_SHARP,
    approximation.TOO_STEEP: (
        "The response is so steep that rounding this operator would cost more than tol={tol:g}. "
        "Use float64 or raise tol; a Laplacian from jgsp.laplacian rounds far less."
    ),
    approximation.TOO_TALL: (
        "The response grows so fast towards the operator's bounds that rounding would cost more "
        'than tol={tol:g}. Use float64, a larger tol, or method="exact".'
    ),
}


class Options(NamedTuple):
    """The keywords of :func:`jgsp.apply`."""

    order: int | None = None
    tol: float | None = None
    max_order: int = 2048
    method: Method = "auto"


class Route(NamedTuple):
    """A way to apply one response to one operator.

    Attributes:
        filter: Takes a signal, and whether to give each filter its own slice of it and add up.
        is_rough: Whether it meets only ``approximation.ROUGH_TOLERANCE``; this may be traced.
    """

    filter: Callable[[Array, bool], Array]
    is_rough: Any = False


def resolved(operator: Any, response: Response, options: Options) -> Operator | Basis:
    """Check the options, and turn a matrix into an operator."""
    (order, tol, max_order, method), has_basis = options, isinstance(operator, Basis)
    check_choice("method", method, get_args(Method))
    for name, value in ("order", order), ("max_order", max_order):
        if value is not None and count(value, name) > ORDER_LIMIT:
            raise ValueError(f"{name} may be at most {ORDER_LIMIT:,}, but is {value:,}.")
    if order is not None and tol is not None:
        raise ValueError("Pass order or tol, not both: each decides the degree.")
    if has_basis and method not in ("auto", "exact"):
        raise ValueError(f'A basis filters exactly. For method="{method}", pass the operator.')
    if order is not None and (has_basis or method == "exact"):
        raise ValueError("Exact filtering has no order. Leave it out, or pass the operator alone.")
    if method == "solve" and (order is not None or not is_rational(response)):
        raise ValueError(
            'method="solve" takes no order, and only responses made of jgsp.filters.Rational, '
            "Tikhonov and Polynomial."
        )
    if has_basis:
        return single(operator)
    # A polynomial is exact on any matrix, so a traced one need not be taken for Hermitian.
    is_exact_on_any = method != "exact" and is_polynomial(response)
    return as_operator(
        operator, hermitian=False if is_exact_on_any and is_traced(operator) else None
    )


def operator_of(operator: Operator | Basis) -> Operator:
    return operator.operator if isinstance(operator, Basis) else operator


def choose_route(
    response: Response, operator: Operator | Basis, dtype: Any, options: Options
) -> Route:
    """Decide how to filter signals of this type, or refuse."""
    (order, _, max_order, method), dtype = options, working_dtype(dtype)
    if isinstance(operator, Basis) or method == "exact":
        return Route(partial(exactly, response, operator))
    tol = checked_tolerance(options.tol, dtype, *approximation.TOLERANCES)
    algebraically = partial(filter_algebraically, response, operator, tol, max_order)
    if method == "solve" or is_polynomial(response):
        return Route(algebraically)
    is_hopeless = order is None and response._jumps  # A narrow band could lie between two samples.
    if method == "lanczos" and operator._matrix.reversible and not is_hopeless:
        return Route(partial(filter_by_lanczos, response, operator, order, tol, max_order))

    may_choose = method == "auto" and order is None
    may_solve = may_choose and is_rational(response)
    is_tiny = may_choose and operator.size <= TRACED_EXACT_LIMIT
    may_be_rough = options.tol is None and response._has_corners
    verdict: Any
    if not operator._matrix.reversible:
        verdict = DIRECTED
    elif is_hopeless:
        verdict = approximation.TOO_SHARP
    else:
        if order is None:
            fitted = approximation.with_tolerance(
                response, operator, dtype, tol, max_order, is_tiny
            )
        else:
            fitted = approximation.with_order(response, operator, dtype, order)
        by_series, verdict = partial(fitted, operator), known(fitted.verdict)

    if verdict is None and (is_tiny or may_solve):
        fallback = partial(exactly, response, operator) if is_tiny else algebraically
        return Route(partial(_either, fitted.verdict == FINE, by_series, fallback))
    if verdict is None:
        is_rough = may_be_rough and fitted.verdict == ROUGH
        return Route(partial(by_series, is_valid=(fitted.verdict == FINE) | is_rough), is_rough)
    if verdict == FINE:
        return Route(by_series)
    # A directed operator may have no basis, and a solve needs none.
    if may_choose and operator.size <= EXACT_LIMIT and not (may_solve and verdict == DIRECTED):
        return Route(partial(exactly, response, operator))
    if may_solve:
        return Route(algebraically)
    if verdict == ROUGH and may_be_rough:
        return Route(by_series, True)
    if verdict == approximation.NOT_FINITE and response._if_infinite:
        raise ValueError(response._if_infinite)
    raise ValueError(REMEDIES[int(verdict)].format(tol=tol, max_order=max_order))


def exactly(response: Response, operator: Operator | Basis, x: Array, summed: bool) -> Array:
    basis = operator if isinstance(operator, Basis) else fourier_basis(operator)
    return filter_exactly(response, basis, x, summed=summed, if_infinite=response._if_infinite)


def _either(is_fine: Array, first: Any, second: Any, x: Array, summed: bool) -> Array:
    return lax.cond(in_any_member(~is_fine), lambda: second(x, summed), lambda: first(x, summed))
