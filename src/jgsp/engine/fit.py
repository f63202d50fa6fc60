"""Fitting a Chebyshev series to samples of a function, and choosing where to cut it off."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
lazy from scipy.fft import dct

from jgsp.engine.arrays import along_rows
from jgsp.engine.tracing import array_module, frozen, in_numpy_unless_traced

_FLAT_TERMS = 32


def sample_count(max_degree: int) -> int:
    """Give how many gaps to leave between samples: enough to see what a series would miss."""
    return max(4096, 1 << (2 * max_degree - 1).bit_length())


@functools.lru_cache(maxsize=16)
def _fractions(count: int) -> np.ndarray:
    # 1 - cos would lose the points near zero to rounding.
    return np.sin(np.pi / 2 * np.arange(count, -1, -1) / count) ** 2


@in_numpy_unless_traced("count")
def sample_points(interval: Array, count: int) -> Array:
    """Give the ``count + 1`` Chebyshev-Lobatto points, from the top of ``interval`` down."""
    return interval[0] + (interval[1] - interval[0]) * _fractions(count).astype(interval.dtype)


def quadrature_weights(count: int) -> np.ndarray:
    """Give Clenshaw and Curtis' weights, which average a function from :func:`sample_points`."""
    k = np.arange(count + 1)
    weights: np.ndarray = dct(np.where(k % 2, 0, 1 / (1 - (k - k % 2) ** 2)), type=1) / count
    weights[[0, -1]] /= 2
    return weights


def _cosine_sums(values: Array) -> Array:
    xp = array_module(values)
    mirrored = xp.concatenate([values, values[-2:0:-1]])
    if xp.iscomplexobj(values):
        return xp.fft.fft(mirrored, axis=0)[: len(values)]
    return xp.fft.rfft(mirrored, axis=0).real


def _end_weights(like: Array) -> Array:
    weights = np.ones(len(like), like.real.dtype)
    weights[0] = weights[-1] = 2
    return along_rows(weights, like)


@in_numpy_unless_traced("terms")
def interpolate(samples: Array, terms: int | None = None) -> Array:
    """Give the leading Chebyshev coefficients from values at :func:`sample_points`."""
    table = samples.reshape(len(samples), -1)
    coefficients = _cosine_sums(table) / ((len(table) - 1) * _end_weights(table))
    return coefficients.reshape(samples.shape)[:terms]


class Cut(NamedTuple):
    """Where to end a series, and what that costs relative to the function's peak.

    Attributes:
        coefficients: The whole series, as a constant.
        degree: The last term to keep.
        error: The largest error at the samples, beyond their own rounding.
        steepness: The slope at the bottom of the interval, which is taken to be [-1, 1].
    """

    coefficients: Array
    degree: Array
    error: Array
    steepness: Array


@in_numpy_unless_traced("max_degree")
def cut(samples: Array, tol: Any, max_degree: int) -> Cut:
    """Find the lowest degree, up to ``max_degree``, at which a bank of series meets ``tol``."""
    xp, whole = array_module(samples), interpolate(frozen(samples))
    samples = frozen(samples).reshape(len(samples), -1)
    peaks = abs(samples).max(0, keepdims=True)
    peaks = xp.where(peaks > 0, peaks, 1)
    samples, coefficients = samples / peaks, whole.reshape(samples.shape) / peaks
    sizes, k = abs(coefficients), xp.arange(len(samples), dtype=samples.real.dtype)[:, None]
    # Thousands of coefficients that hold only rounding would add up to more than the tolerance.
    noise = 2 * sizes[-len(sizes) // 4 :].max(0, keepdims=True)
    tails = xp.where(sizes > noise, sizes, 0)[:0:-1].cumsum(0)
    degree = xp.minimum((tails > tol / 2).any(1).sum(dtype=np.int32), max_degree)

    kept = xp.where(k <= degree, coefficients, 0)
    misses = abs(_cosine_sums(kept * _end_weights(kept)) / 2 - samples)
    error = misses.max(initial=0) - 8 * np.finfo(samples.dtype).eps
    slopes = kept * k**2
    steepness = abs(slopes[::2].sum(0) - slopes[1::2].sum(0)).max(initial=0)
    return Cut(whole, degree, xp.where(xp.isfinite(samples).all(), error, np.inf), steepness)


@jax.jit
def sharpen(coefficients: Array, slopes: Array, interval: Array) -> Array:
    """Recover from its slopes the small coefficients of a function that is nearly constant.

    Its values round them away, yet they carry the whole derivative in the matrix.
    """
    slopes = slopes[:: (len(slopes) - 1) // _FLAT_TERMS] * (interval[1] - interval[0]) / 2
    derived = interpolate(slopes).at[0].multiply(2)
    k = along_rows(jnp.arange(1, _FLAT_TERMS, dtype=interval.dtype), derived)
    integrated = lax.stop_gradient((derived[:-2] - derived[2:]) / (2 * k))[: len(coefficients) - 1]
    rough = coefficients[1 : 1 + len(integrated)]
    level = jnp.abs(coefficients[:1])
    rounding = 4 * jnp.finfo(interval.dtype).eps * level
    agree = (jnp.abs(integrated - rough) <= rounding).all(0, keepdims=True)
    flat = jnp.abs(slopes).max(0, keepdims=True) < level / 8
    better = jnp.where(agree & flat, integrated + (rough - lax.stop_gradient(rough)), rough)
    return coefficients.at[1 : 1 + len(better)].set(better)


def jackson(coefficients: Array) -> Array:
    """Damp a series so that it does not overshoot at a jump."""
    k, n = np.arange(len(coefficients)), len(coefficients) + 1
    gains = ((n - k) * np.cos(k * np.pi / n) + np.sin(k * np.pi / n) / np.tan(np.pi / n)) / n
    return coefficients * along_rows(jnp.asarray(gains, coefficients.dtype), coefficients)
