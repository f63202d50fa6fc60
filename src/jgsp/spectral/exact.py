"""Filtering through a basis, with derivatives in the operator by divided differences.

``g(L)`` is smooth in ``L`` even where eigenvalues repeat and eigenvectors are not. Its derivative
along ``E`` is ``U (F ∘ U⁻¹ E U) U⁻¹`` with ``F[i, j] = (g(λi) - g(λj)) / (λi - λj)``, after
Daleckii and Krein. The basis is therefore held fixed, and a term of value zero is added that
carries the first and second derivatives.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.arrays import along_rows, matmul, power_of_two, quotient
from jgsp.engine.matrix import Matrix
from jgsp.engine.series import product
from jgsp.engine.tracing import (
    departure,
    differentiable_if,
    first_order_only,
    is_traced,
    require,
    zeros_batched_like,
)
from jgsp.spectral.basis import Basis, in_precision_of

Gains = Callable[[Array], Array]

_NOT_FINITE = "The response is NaN or infinite at an eigenvalue. Guard it with jnp.where."
_CUT = (
    "This basis cuts through its last eigenspace, so the result would depend on an arbitrary "
    "choice of vectors. Choose another k, or a response that is zero at that eigenvalue."
)


def filter_exactly(
    response: Gains, basis: Basis, x: Array, *, summed: bool = False, if_infinite: str = ""
) -> Array:
    """Compute ``g(L) x`` on the basis's span; ``response`` maps ``(K,)`` to ``(K, *bank)``."""
    values = evaluation_points(basis)
    gains = response(values)
    gains = require(jnp.isfinite(gains).all(), if_infinite or _NOT_FINITE, gains)
    if len(values) < len(x):
        matters = jnp.abs(gains[-1:]) > 1e-5 * jnp.abs(gains).max(0, keepdims=True)
        gains = require(~(basis.cuts_eigenspace & matters.any()), _CUT, gains)
    is_varying = is_traced(basis.operator._matrix.entries)
    derivatives = _derivatives(response, basis, values) if is_varying else None
    y = _filter(basis, values, gains, derivatives, x, summed=summed)

    is_real = not (basis.operator._matrix.is_complex or jnp.iscomplexobj(x))
    if jnp.iscomplexobj(values) and is_real and not jnp.iscomplexobj(response(values.real)):
        rounding = 1e-3 * jnp.abs(gains).max(initial=0) * jnp.linalg.norm(x.ravel())
        message = "The response treats conjugate eigenvalues differently. Pass a complex signal."
        y = require(~(jnp.abs(y.imag) > rounding).any(), message, y.real)
    return in_precision_of(x, y)


@jax.jit
def evaluation_points(basis: Basis) -> Array:
    """Give the eigenvalues as constants, with a true one in the place of padding."""
    return lax.stop_gradient(jnp.where(basis.mask, basis.eigenvalues, basis.eigenvalues[:1]))


def slope(function: Gains, unit: Any = 1) -> Gains:
    """Differentiate a function that acts on each point alone, per ``unit`` of its argument."""

    def derivative(points: Array) -> Array:
        try:
            return jax.jvp(function, (points,), (jnp.full_like(points, unit),))[1]
        except NotImplementedError as error:
            raise TypeError(
                "A response must allow forward-mode derivatives. Replace any jax.custom_vjp in "
                "it with jax.custom_jvp."
            ) from error

    return derivative


@jax.jit
def _unit(values: Array) -> Array:
    """Give a power of two near the spectrum's size, per which a curvature cannot overflow."""
    largest = jnp.abs(values).max(initial=0)
    return power_of_two(largest)


def _derivatives(response: Gains, basis: Basis, values: Array) -> tuple[Array, ...]:
    def guarded(function: Gains) -> Array:
        # A Laplacian's zero eigenvalue cannot move, so an infinite slope there does not count.
        is_finite = jnp.isfinite(function(values)).all(range(1, gains.ndim))
        ignored = ~is_finite & (values == 0) & basis.operator._matrix.differences
        result = function(jnp.where(ignored, values[-1:], values))
        return jnp.where(along_rows(ignored, result), 0, result)

    gains, unit = jax.eval_shape(response, values), _unit(values)
    # Divided differences do not hold for a response such as lam / lam.max().
    slopes, signs = (
        guarded(slope(response, unit)),
        (1 - jnp.arange(len(values)) % 2 * 2).astype(values.dtype),
    )
    signed = guarded(lambda points: jax.jvp(response, (points,), (unit * signs,))[1])
    misses = jnp.abs(signed - along_rows(signs, slopes) * slopes)
    is_pointwise = ~(misses > 1e-4 * jnp.abs(slopes).max(initial=0)).any()
    return slopes, guarded(slope(slope(response, unit), unit)), is_pointwise


@partial(jax.jit, static_argnames="summed")
def _filter(
    basis: Basis, values: Array, gains: Array, derivatives: Any, x: Array, *, summed: bool
) -> Array:
    (size, pairs), bank = basis.eigenvectors.shape, gains.shape[1:]
    shape, filters = x.shape[: x.ndim - len(bank)] if summed else x.shape, math.prod(bank)
    x = x.reshape(size, math.prod(shape[1:]), filters if summed else 1)
    gains = gains.reshape(pairs, filters)
    # Work with the matrix before balancing, whose null space no weight can move.
    matrix = basis.operator._matrix
    balance, core = matrix.at_nodes(matrix.balance)[:size, None], replace(matrix, balance=None)
    moving = quotient(basis.eigenvectors, balance), basis._inverse * balance.T
    vectors, inverse = lax.stop_gradient(moving)
    if basis.dual is not None and pairs == size:
        balance /= _component_scales(lax.stop_gradient(matrix), size)[:, None]
    # After the division, the lightest nodes would decide the mean, and it would swamp the others.
    x, centred = (quotient(signal, balance[..., None]) for signal in (x, matrix.centred(x)))

    def expanded(vectors: Array, coefficients: Array) -> Array:
        return matmul(vectors, coefficients.sum(-1, keepdims=True) if summed else coefficients)

    weighed = matmul(inverse, x) * gains[:, None]
    y = expanded(vectors, weighed)
    if derivatives is not None:
        *orders, is_pointwise = derivatives
        is_full, unit = pairs == size, _unit(values)
        images = matmul(core.todense(size), vectors) if is_full else product(core, vectors)
        change = departure(matmul(inverse, differentiable_if(is_pointwise, images / unit)))
        orders = [order.reshape(pairs, filters) for order in orders]
        tables = _divided_differences(values / unit, gains, *orders)
        term = expanded(vectors, _perturbation(change, *tables, matmul(inverse, centred)))
        y += core.centred(term) if matrix.mass is None else term
        if not is_full:  # The subspace itself moves too.
            right, left = (first_order_only(departure(part)) for part in moving)
            y += expanded(right - matmul(vectors, matmul(inverse, right)), weighed)
            beyond = x - matmul(vectors, matmul(inverse, x))
            y += expanded(vectors, matmul(left, beyond) * gains[:, None])
    return (y * balance[..., None]).reshape(shape if summed else shape + bank)


def _component_scales(matrix: Matrix, size: int) -> Array:
    """Give each component a factor, which no filter notices, that evens out a skew basis.

    Otherwise the rounding of a heavy component's coefficients would swamp a light one's.
    """
    layout, scales = matrix.layout, matrix.unbalancing
    if layout is None:
        return jnp.ones_like(scales)[:size]
    totals = layout.sum_components(jnp.stack([scales, jnp.ones_like(scales)], 1))
    return layout.at_components(totals[:, 0] / totals[:, 1], size)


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


def _act(table: Array, coefficients: Array) -> Array:
    return jnp.einsum("ijf,jcf->icf", table, coefficients, precision="highest")


@jax.custom_jvp
def _perturbation(change: Array, first: Array, second: Array, turns: Array, c: Array) -> Array:
    """Give ``(g(Λ + change) - g(Λ)) c`` at ``change = 0``."""
    return zeros_batched_like((*c.shape[:2], first.shape[-1]), change, first, second, turns, c)


@_perturbation.defjvp
def _perturbation_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    # Apart from `first * step`, each term is zero, and is here for its own derivative.
    (change, first, second, turns, c), (step, first_step, _, _, c_step) = primals, tangents
    change = first_order_only(change)
    turn, split = turns * change, jnp.where(turns == 0, change, 0)
    turned = step + matmul(step, turn) - matmul(turn, step)
    table = first * turned[..., None] + first_step * change[..., None]
    table += second * matmul(split, step)[..., None]
    table += second.swapaxes(0, 1) * matmul(step, split)[..., None]
    result = _act(table, c - matmul(turn, c))
    result += matmul(turn, result) + _act(first * change[..., None], c_step)
    return _perturbation(*primals), result
