"""Polynomial families, and their conversion to Chebyshev series."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
lazy from scipy.fft import dct
lazy from scipy.special import gammaln

from jgsp.engine.arrays import along_rows


@jax.jit
def monomial_values(coefficients: Array, z: Array) -> Array:
    """Evaluate a power series by Horner's rule; shape ``(*z.shape, *bank)``."""
    z, zero = _against_bank(coefficients, z)

    def step(total: Array, coefficient: Array) -> tuple[Array, None]:
        return z * total + jnp.broadcast_to(coefficient, total.shape), None

    return lax.scan(step, zero, coefficients, reverse=True)[0]


def _against_bank(coefficients: Array, z: Array) -> tuple[Array, Array]:
    zero = jnp.zeros(z.shape + coefficients.shape[1:], jnp.result_type(z, coefficients))
    return along_rows(z, zero), zero


@jax.jit
def chebyshev_values(coefficients: Array, z: Array) -> Array:
    """Evaluate a Chebyshev series by Clenshaw's sum; shape ``(*z.shape, *bank)``."""
    z, zero = _against_bank(coefficients, z)

    def step(state: tuple[Array, Array], coefficient: Array) -> Any:
        term, total = state
        total = 2 * (z + 1) * term - total + jnp.broadcast_to(coefficient, term.shape)
        return (total - term, total), None

    (term, total), _ = lax.scan(step, (zero, zero), coefficients[1:], reverse=True)
    return (z + 1) * term - total + jnp.broadcast_to(coefficients[0], zero.shape)


def monomial_to_chebyshev(coefficients: Array, interval: Array) -> Array:
    """Rewrite ``Σ c[k] λᵏ`` as a Chebyshev series on ``interval``, by Horner's rule."""
    centre, radius = (interval[1] + interval[0]) / 2, (interval[1] - interval[0]) / 2

    def step(series: Array, coefficient: Array) -> tuple[Array, None]:
        return (centre * series + radius * _times_z(series)).at[0].add(coefficient), None

    return lax.scan(step, jnp.zeros_like(coefficients), coefficients, reverse=True)[0]


def _times_z(series: Array) -> Array:
    """Multiply by the variable, using ``z Tₖ = (Tₖ₊₁ + Tₖ₋₁) / 2``; the top term must be zero."""
    zero = jnp.zeros_like(series[:1])
    raised = jnp.concatenate([zero, 2 * series[:1], series[1:]])[: len(series)]
    return (raised + jnp.concatenate([series[1:], zero])) / 2


@jax.jit
def bernstein_to_chebyshev(coefficients: Array) -> Array:
    """Rewrite ``Σ c[k] C(K, k) uᵏ (1 - u)ᴷ⁻ᵏ``, with ``u = (z + 1) / 2``, as a Chebyshev series."""
    change = jnp.asarray(_bernstein_columns(len(coefficients) - 1), coefficients.dtype)
    return jnp.tensordot(change, coefficients, 1, precision="highest")


@functools.lru_cache(maxsize=16)
def _bernstein_columns(degree: int) -> np.ndarray:
    k = np.arange(degree + 1)
    half_angles = np.pi * (k[:, None] + 0.5) / (degree + 1) / 2
    log_binomial = gammaln(degree + 1) - gammaln(k + 1) - gammaln(degree - k + 1)
    logs = 2 * k * np.log(np.cos(half_angles)) + 2 * (degree - k) * np.log(np.sin(half_angles))
    columns: np.ndarray = dct(np.exp(log_binomial + logs), axis=0) / (degree + 1)
    columns[0] /= 2
    return columns


@jax.jit
def three_term_to_chebyshev(coefficients: Array, gains: Array, shifts: Array, lags: Array) -> Array:
    """Rewrite ``Σ c[k] Pₖ``, where ``P₀ = 1`` and ``Pₖ₊₁ = (gain z + shift) Pₖ - lag Pₖ₋₁``.

    The last three have a row for each step, and may end in the axes of the coefficients.
    """

    def step(state: tuple[Array, Array, Array], row: tuple[Array, ...]) -> Any:
        previous, current, total = state
        coefficient, gain, shift, lag = (along_rows(part[None], total) for part in row)
        following = gain * _times_z(current) + shift * current - lag * previous
        return (current, following, total + coefficient * following), None

    one = jnp.zeros(gains.shape[1:], coefficients.dtype)[None].repeat(len(coefficients), 0)
    one = along_rows(one.at[0].set(1), coefficients)
    start = jnp.zeros_like(one), one, one * coefficients[:1]
    return lax.scan(step, start, (coefficients[1:], gains, shifts, lags))[0][2]


@jax.jit
def jacobi_to_chebyshev(coefficients: Array, alpha: Any, beta: Any) -> Array:
    """Rewrite ``Σ c[k] Pₖ^(alpha, beta)(z)`` as a Chebyshev series."""
    dtype = coefficients.real.dtype
    a, b = jnp.asarray(alpha, dtype), jnp.asarray(beta, dtype)
    k = jnp.arange(2, len(coefficients), dtype=dtype)
    s = 2 * k + a + b
    scale = 2 * k * (k + a + b) * (s - 2)
    first = (a + b + 2) / 2, (a - b) / 2, 0 * a
    later = (s - 1) * s * (s - 2), (s - 1) * (a * a - b * b), 2 * (k + a - 1) * (k + b - 1) * s
    rows = (jnp.append(f, rest / scale) for f, rest in zip(first, later, strict=True))
    return three_term_to_chebyshev(coefficients, *(row[: len(coefficients) - 1] for row in rows))
