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

from jgsp.engine.arrays import along_rows, quotient
from jgsp.engine.tracing import differentiable_if, is_traced, require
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

    def derivative(points: Array) -> Array:
        try:
            return jax.jvp(function, (points,), (jnp.ones_like(points),))[1]
        except NotImplementedError as error:
            raise TypeError(
                "A response must allow forward-mode derivatives. Replace any jax.custom_vjp in "
                "it with jax.custom_jvp."
            ) from error

    return derivative


def _derivatives(response: Gains, basis: Basis, values: Array) -> tuple[Array, ...]:
    def guarded(function: Gains) -> Array:
        # A Laplacian's zero eigenvalue cannot move, so an infinite slope there does not count.
        is_finite = jnp.isfinite(function(values)).all(range(1, gains.ndim))
        ignored = ~is_finite & (values == 0) & basis.operator._matrix.differences
        result = function(jnp.where(ignored, values[-1:], values))
        return jnp.where(along_rows(ignored, result), 0, result)

    gains = jax.eval_shape(response, values)
    # Divided differences do not hold for a response such as lam / lam.max().
    slopes, signs = (
        guarded(slope(response)),
        (1 - jnp.arange(len(values)) % 2 * 2).astype(values.dtype),
    )
    signed = guarded(lambda points: jax.jvp(response, (points,), (signs,))[1])
    misses = jnp.abs(signed - along_rows(signs, slopes) * slopes)
    is_pointwise = ~(misses > 1e-4 * jnp.abs(slopes).max(initial=0)).any()
    return slopes, guarded(slope(slope(response))), is_pointwise


@jax.jit
def _filter(basis: Basis, values: Array, gains: Array, derivatives: Any, x: Array) -> Array:
    size, shape = len(x), x.shape + gains.shape[1:]
    x = x.reshape(size, math.prod(x.shape[1:]))
    filters = math.prod(gains.shape[1:])
    gains = gains.reshape(size, filters)
    # Work with the matrix before balancing, whose null space no weight can move.
    matrix = basis.operator._matrix
    balance, core = matrix.at_nodes(matrix.balance)[:size, None], replace(matrix, balance=None)
    vectors = lax.stop_gradient(basis.eigenvectors / balance)
    inverse = lax.stop_gradient(basis._inverse * balance.T)
    x = quotient(x, balance)
    y = matmul(vectors, matmul(inverse, x)[..., None] * gains[:, None])
    if derivatives is not None:
        *orders, is_pointwise = derivatives
        dense = core.todense(size).astype(vectors.dtype)
        change = _change(differentiable_if(is_pointwise, dense), vectors, inverse)
        tables = _divided_differences(values, gains, *(g.reshape(size, filters) for g in orders))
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


def _zeros(shape: tuple[int, ...], *inputs: Array) -> Array:
    """Make zeros that ``vmap`` batches like the inputs, as it does a custom derivative."""
    return jnp.broadcast_to(sum(array[:0].sum() for array in inputs), shape)


@jax.custom_jvp
def _change(dense: Array, vectors: Array, inverse: Array) -> Array:
    """Give the matrix's departure from its present value, in the fixed basis: zero."""
    return _zeros(dense.shape, dense, vectors, inverse)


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
    return _zeros((*c.shape, first.shape[-1]), change, first, second, turns, c)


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
