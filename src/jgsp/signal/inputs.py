"""Checking and preparing Laplacians, strengths, and signals that may have gaps."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arrays import along_rows, as_signal
from jgsp.engine.matrix import Matrix
from jgsp.engine.tracing import array_module, is_traced, require
from jgsp.engine.tracing import known as value_of
from jgsp.operators import Operator, as_operator
from jgsp.spectral import Basis

NOT_FINITE = "A value that is marked as known is NaN or infinite. Leave it out of known."


def operator_or_basis(operator: Any) -> Operator | Basis:
    """Turn a matrix into an operator, and leave a basis as it is."""
    return operator if isinstance(operator, Basis) else as_operator(operator)


def as_laplacian(operator: Any, action: str) -> Operator:
    """Refuse an operator that does not weigh differences along edges."""
    if isinstance(operator, Basis):
        raise TypeError(f"{action} works on edges, not on frequencies. Pass basis.operator.")
    operator = as_operator(operator)
    if not operator._matrix.differences:
        raise ValueError(
            f"{action} needs the combinatorial, symmetric or random-walk Laplacian of an "
            "undirected graph without negative weights. Make one with jgsp.laplacian(graph)."
        )
    return operator


def combinatorial(matrix: Matrix) -> Matrix:
    """Give ``D - W`` for a Laplacian of any of those kinds, with nodes numbered as its rows."""
    layout, rows = matrix.layout, jnp.arange(matrix.rows, dtype=jnp.int32)
    assert layout is not None
    values = matrix.entries if matrix.mass is None else matrix.entries * layout.at_rows(matrix.mass)
    values = jnp.where(layout.columns == layout.at_rows(rows), 0, values)
    return Matrix(layout.by_rows(), values, differences=True)


@jax.jit
def without_null_space(matrix: Matrix, x: Array) -> Array:
    """Remove what a Laplacian maps to zero: each component's mean, and all of an isolated node."""
    if matrix.layout is None or not matrix.differences:
        return x
    is_isolated = along_rows(matrix.layout.components[: len(x)] == 0, x)
    return jnp.where(is_isolated, 0, matrix.centred(x))


def live_nodes(operator: Operator) -> Any:
    """Mark the nodes that are not padding."""
    layout = operator._matrix.layout
    size = operator.size if layout is None else layout.size
    xp = array_module(size)
    return xp.arange(operator.size) < xp.asarray(size)


def as_mask(known: Any, shape: tuple[int, ...]) -> Any:
    """Check booleans for each row or each value; if they are seen to be by rows, keep those."""
    known = array_module(known).asarray(known)
    if known.dtype != bool or known.shape not in (shape[:1], shape):
        others = f" or {shape}" * (len(shape) > 1)
        raise ValueError(
            f"known must be booleans of shape {shape[:1]}{others}, not {known.dtype} of shape "
            f"{known.shape}. For a list of nodes, pass np.isin(np.arange({shape[0]}), nodes)."
        )
    if known.ndim == 1 or is_traced(known):
        return known
    by_rows = known.all(tuple(range(1, known.ndim)))
    return by_rows if (known == along_rows(by_rows, known)).all() else known


def readings(x: Array, known: Any, live: Any = True, message: str = NOT_FINITE) -> tuple[Any, Any]:
    """Give ``x`` with zeros where it is not known, and that mask; by default, NaN is unknown."""
    if known is None:
        values = value_of(x)
        known = ~jnp.isnan(x) if values is None else ~np.isnan(values)
    known = as_mask(known, x.shape)
    known = known & along_rows(array_module(live).asarray(live), known)
    xp = array_module(x, known)
    x = xp.where(along_rows(known, x), x, xp.zeros((), x.dtype))
    return require(xp.isfinite(x).all(), message, x), known


def complete(operator: Operator, x: Any, remedy: str = "") -> Array:
    """Convert a signal that must have no gaps."""
    message = "The signal holds NaN or infinity. " + (
        remedy or "Fill in missing values with jgsp.signal.interpolate first."
    )
    x = as_signal(x, operator.size)
    return jax.device_put(readings(x, np.ones(len(x), bool), live_nodes(operator), message)[0])


def for_each_mask(function: Callable[[Array, Array], Any], x: Array, known: Array) -> Any:
    """Call ``function(x, known)`` with a mask of rows: once, or channel by channel."""
    if known.ndim == 1:
        return function(x, known)
    columns = (array.reshape(len(x), -1).T for array in (x, known))
    results = lax.map(lambda pair: function(*pair), tuple(columns))
    return jax.tree.map(lambda y: y.T.reshape(y.shape[1:] + x.shape[1:]), results)
