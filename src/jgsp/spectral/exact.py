"""Filtering through a basis, with derivatives in the operator by divided differences.

``g(L)`` is smooth in ``L`` even where eigenvalues repeat and eigenvectors are not. Its derivative
along ``E`` is ``U (F ∘ U⁻¹ E U) U⁻¹`` with ``F[i, j] = (g(λi) - g(λj)) / (λi - λj)``, after
Daleckii and Krein. The basis is therefore held fixed, and a term of value zero is added that
carries the first and second derivatives.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.checks import along_rows, differentiable_if, is_traced, require
from jgsp.spectral.basis import Basis, in_precision_of
from jgsp.spectral.eigenpairs import matmul

Gains = Callable[[Array], Array]


def filter_exactly(response: Gains, basis: Basis, x: Array) -> Array:
    """Compute ``g(L) x``, where ``response`` maps shape ``(K,)`` to ``(K, *bank)``."""
    values = _evaluation_points(basis)
    gains = response(values)
    message = "The response is NaN or infinite at an eigenvalue. Guard it with jnp.where."
    gains = require(jnp.isfinite(gains).all(), message, gains)
    is_varying = is_traced(basis.operator._matrix.entries)
    y = _filter(
        basis, values, gains, _derivatives(response, basis, values) if is_varying else None, x
    )

    is_real = not (basis.operator._matrix.is_complex or jnp.iscomplexobj(x))
    if jnp.iscomplexobj(values) and is_real and not jnp.iscomplexobj(response(values.real)):
        rounding = 1e-3 * jnp.abs(gains).max(initial=0) * jnp.linalg.norm(x.ravel())
        message = "The response treats conjugate eigenvalues differently. Pass a complex signal."
        y = require(~(jnp.abs(y.imag) > rounding).any(), message, y.real)
    return in_precision_of(x, y)


@jax.jit
def _evaluation_points(basis: Basis) -> Array:
    return lax.stop_gradient(jnp.where(basis.mask, basis.eigenvalues, basis.eigenvalues[:1]))


def slope(function: Gains) -> Gains:
    """Differentiate a function that acts on each point alone."""
    return lambda points: jax.jvp(function, (points,), (jnp.ones_like(points),))[1]


def _derivatives(response: Gains, basis: Basis, values: Array) -> tuple[Array, Array]:
    def guarded(function: Gains) -> Array:
        # A Laplacian's zero eigenvalue cannot move, so an infinite slope there does not count.
        is_finite = jnp.isfinite(function(values)).all(range(1, gains.ndim))
        ignored = ~is_finite & (values == 0) & basis.operator._matrix.differences
        result = function(jnp.where(ignored, values[-1:], values))
        return jnp.where(along_rows(ignored, result), 0, result)

    gains = jax.eval_shape(response, values)
    return guarded(slope(response)), guarded(slope(slope(response)))


@jax.jit
def _filter(basis: Basis, values: Array, gains: Array, derivatives: Any, x: Array) -> Array:
    size, shape = len(x), x.shape + gains.shape[1:]
    x = x.reshape(size, math.prod(x.shape[1:]))
    gains, derivatives = jax.tree.map(
        lambda g: g.reshape(size, math.prod(g.shape[1:])), (gains, derivatives)
    )
    # Work with the matrix before balancing, whose null space no weight can move.
    matrix = basis.operator._matrix
    balance, core = matrix.at_nodes(matrix.balance)[:size, None], replace(matrix, balance=None)
    vectors = lax.stop_gradient(basis.eigenvectors / balance)
    inverse = lax.stop_gradient(basis._inverse * balance.T)
    x = x / balance
    y = matmul(vectors, matmul(inverse, x)[..., None] * gains[:, None])
    if derivatives is not None:
        change = _change(core.todense(size).astype(vectors.dtype), vectors, inverse)
        tables = _divided_differences(values, gains, *derivatives)
        term = matmul(vectors, _perturbation(change, *tables, matmul(inverse, core.centred(x))))
        y += core.centred(term) if matrix.mass is None else term
    return (y * balance[..., None]).reshape(shape)


def _divided_differences(
    values: Array, gains: Array, slopes: Array, curvatures: Array
) -> tuple[Array, Array, Array]:
    """Give ``g[λi, λj]``, ``g[λi, λi, λj]``, and ``1 / (λj - λi)`` or zero for a close pair."""
    eps, scale = jnp.finfo(values.dtype).eps, jnp.abs(values).max(initial=0)
    gaps = (values[:, None] - values[None])[..., None]
    safe = jnp.where(gaps == 0, 1, gaps)
    steps, means = gains[:, None] - gains[None], (slopes[:, None] + slopes[None]) / 2
    # The mean slope stands in for a quotient that it matches to within the quotient's rounding.
    agree = (
        jnp.abs(steps - means * gaps)
        <= 4 * eps * jnp.abs(gains).max(0, keepdims=True, initial=0)[None]
    )
    is_flat = (jnp.abs(slopes) * scale < jnp.cbrt(eps) * jnp.abs(gains)).all() & slopes.any()
    close = (jnp.abs(gaps) <= jnp.cbrt(eps) * scale) | is_flat
    close = (gaps == 0) | (close & agree.all(-1, keepdims=True))
    first = jnp.where(close, means, steps / safe)
    nearly = (2 * curvatures[:, None] + curvatures[None]) / 6
    second = jnp.where(close, nearly, (slopes[:, None] - first) / safe)
    return first, second, jnp.where(close, 0, -1 / safe)[..., 0]


@jax.custom_jvp
def _change(dense: Array, vectors: Array, inverse: Array) -> Array:
    """Give the matrix's departure from its present value, in the fixed basis: zero."""
    return jnp.zeros_like(dense)


@_change.defjvp
def _change_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    return _change(*primals), matmul(matmul(primals[2], tangents[0]), primals[1])


@jax.custom_jvp
def _first_order(change: Array) -> Array:
    """Mark a value that may be differentiated once; further derivatives are NaN."""
    return change


@_first_order.defjvp
def _first_order_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    return primals[0], tangents[0] * (1 + differentiable_if(False, primals[0]))


def _act(table: Array, coefficients: Array) -> Array:
    return jnp.einsum("ijf,jc->icf", table, coefficients, precision="highest")


@jax.custom_jvp
def _perturbation(change: Array, first: Array, second: Array, turns: Array, c: Array) -> Array:
    """Give ``(g(Λ + change) - g(Λ)) c`` at ``change = 0``."""
    return jnp.zeros((*c.shape, first.shape[-1]), jnp.result_type(change, first, c))


@_perturbation.defjvp
def _perturbation_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    # Apart from `first * step`, each term is zero, and is here for its own derivative.
    (change, first, second, turns, c), (step, first_step, _, _, c_step) = primals, tangents
    change = _first_order(change)
    turn, split = turns * change, jnp.where(turns == 0, change, 0)
    turned = step + matmul(step, turn) - matmul(turn, step)
    table = first * turned[..., None] + first_step * change[..., None]
    table += second * matmul(split, step)[..., None]
    table += second.swapaxes(0, 1) * matmul(step, split)[..., None]
    result = _act(table, c - matmul(turn, c))
    result += matmul(turn, result) + _act(first * change[..., None], c_step)
    return _perturbation(*primals), result
