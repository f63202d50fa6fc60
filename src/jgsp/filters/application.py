"""The one verb: applying a response to an operator and a signal."""

from typing import Any

from jax import Array

from jgsp.engine.arrays import as_signal
from jgsp.engine.padding import SMALL
from jgsp.filters.response import Compound, as_response
from jgsp.filters.routes import Method, Options, choose_route, operator_of, resolved


def apply(
    response: Any,
    operator: Any,
    x: Any,
    *,
    order: int | None = None,
    tol: float | None = None,
    max_order: int = 2048,
    method: Method = "auto",
) -> Array:
    """Filter a signal: compute ``response(operator) @ x``.

    The result is differentiable in the signal, the response's parameters and the edge weights.
    What cannot be computed to tolerance raises an error or, under ``jit`` and ``vmap``, is NaN.

    Args:
        response: Any JAX function of the eigenvalue, a response from :mod:`jgsp.filters`, or a
            list of these, which is a bank. Or a :class:`jgsp.hodge.Filter`.
        operator: An operator, a matrix or a :class:`Basis`; for the last, a complex.
        x: The signal, shape ``(N, ...)``.
        order: Use a polynomial of this degree, whatever its error.
        tol: The error allowed, relative to the response's peak times the signal's norm. The
            default is 1e-5 in float32 and 1e-10 in float64.
        max_order: The highest degree to try for ``tol``.
        method: ``"chebyshev"`` and ``"lanczos"`` use sparse products, ``"exact"`` a dense basis,
            and ``"solve"``, for rational responses, a linear solve. ``"auto"`` is the first,
            unless that misses ``tol`` and one of the last two can take over.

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
    options = Options(order, tol, max_order, method)
    if isinstance(response, Compound):
        return response._apply(operator, x, **options._asdict())
    response = as_response(response)
    operator = resolved(operator, response, options)
    x = as_signal(x, operator_of(operator).size, host_rows=SMALL)
    return choose_route(response, operator, x.dtype, options).filter(x, False)
