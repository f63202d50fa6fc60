"""Numbers that sum up an operator, or a signal on it."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jgsp.engine.arguments import checked_tolerance
from jgsp.engine.arrays import as_signal
from jgsp.engine.dense import spectral_radius
from jgsp.engine.lanczos import largest_eigenvalue
from jgsp.engine.tracing import eager_unless_traced, require
from jgsp.operators.matrices import as_operator
from jgsp.operators.operator import Operator

EXACT_LIMIT = 2048
"""The most nodes for which jgsp turns to a dense eigendecomposition unasked."""


def smoothness(operator: Any, x: Any) -> Array:
    r"""Measure roughness as :math:`x^* L x`: for a Laplacian, :math:`\sum w_{uv} |x_u - x_v|^2`.

    Returns:
        One value a channel, shape ``x.shape[1:]``. A union has a first axis for its members.

    Examples:
        >>> import jgsp
        >>> float(smoothness(jgsp.laplacian(jgsp.graphs.path(3)), [0, 1, 3]))
        5.0
    """
    operator = as_operator(operator)
    return _smoothness(operator, as_signal(x, operator.size))


@jax.jit
def _smoothness(operator: Operator, x: Array) -> Array:
    terms = jnp.conj(operator._matrix.centred(x) if operator.hermitian else x) * (operator @ x)
    terms = terms.real if operator.hermitian else terms
    return terms.sum(0) if operator._members is None else operator._members.sum(terms)


def lambda_max(operator: Any, *, tol: float | None = None) -> Array:
    """Give the largest eigenvalue; for a directed operator, the largest modulus of one.

    Unlike ``operator.bounds`` this is the true value, and differentiable. Where it is repeated
    it has no derivative, and the gradient is one of its subgradients.

    Args:
        operator: An operator or a matrix. A directed one may have at most 2048 nodes.
        tol: The relative accuracy; by default 1e-5 in float32 and 1e-9 in float64. Rarely, the
            iteration settles on a second eigenvalue that all but equals the largest.

    Returns:
        A scalar, or for a union one value a member.

    Examples:
        >>> import jgsp
        >>> round(float(lambda_max(jgsp.laplacian(jgsp.graphs.ring(4)))), 4)
        4.0
    """
    operator = as_operator(operator)
    with eager_unless_traced(operator):
        if operator._matrix.reversible:
            tol = checked_tolerance(tol, operator.dtype, 1e-5, 1e-9)
            values, settled = largest_eigenvalue(operator._matrix, operator._members, tol)
            message = f"The largest eigenvalue did not settle to tol={tol:g}. Pass a larger tol."
            values = require(settled, message, values)
        else:
            values = _spectral_radii(operator)
        return values[0] if operator._members is None else values


def _spectral_radii(operator: Operator) -> Array:
    if operator.size > EXACT_LIMIT:
        raise ValueError(
            f"A directed operator's lambda_max needs a dense matrix, and {operator.size:,} nodes "
            f"are more than {EXACT_LIMIT:,}. Use operator.bounds, which encloses it."
        )
    # Entries between strong components change no eigenvalue, but can make some defective.
    dense, members = operator.todense(), operator._members
    reaches = (dense != 0) | jnp.eye(operator.size, dtype=bool)
    for _ in range(operator.size.bit_length()):
        reaches = reaches.astype(jnp.float32) @ reaches.astype(jnp.float32) > 0
    dense = jnp.where(reaches & reaches.T, dense, 0)

    if members is None:
        return spectral_radius(dense)[None]
    ids = members.ids[: operator.size, None]
    each = jnp.arange(members.count)
    return jax.lax.map(lambda i: spectral_radius(jnp.where(ids == i, dense, 0)), each)
