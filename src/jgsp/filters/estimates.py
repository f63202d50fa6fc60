"""Sums over the whole spectrum, estimated from random signals (Hutchinson 1989)."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine import families, fit
from jgsp.engine.arguments import count
from jgsp.engine.arrays import along_rows, as_inexact, as_key, working_dtype
from jgsp.engine.series import series
from jgsp.engine.tracing import known, require
from jgsp.filters.application import apply
from jgsp.filters.approximation import interval_of
from jgsp.filters.response import as_response
from jgsp.filters.routes import operator_of
from jgsp.filters.summary import call
from jgsp.operators import Operator, as_operator
from jgsp.spectral.decomposition import decompose


class Estimate(NamedTuple):
    """A value, and its standard error over the random signals."""

    value: Array
    error: Array


def random_probes(operator: Operator, key: Any, samples: int) -> tuple[Array, Array]:
    """Give random signs; or impulses, where there are enough of them to be exact."""
    return _drawn(operator, as_key(0 if key is None else key), count(samples, "samples", 2))


@partial(jax.jit, static_argnames="samples")
def _drawn(operator: Operator, key: Array, samples: int) -> tuple[Array, Array]:
    dtype, live = working_dtype(operator.dtype), operator._matrix.live[: operator.size]
    places, sizes = operator._parts.places(live), operator._parts.sum(live.astype(jnp.int32))
    # Drawing by a node's place in its own graph gives it the same signs alone and in a batch.
    signs = jax.random.rademacher(key, (operator.size, samples), dtype).take(places, 0, mode="clip")
    impulses = samples**0.5 * (places[:, None] == jnp.arange(samples)[None]).astype(dtype)
    is_exact = sizes <= samples
    chosen = jnp.where(operator._parts.spread(is_exact, operator.size)[:, None], impulses, signs)
    return jnp.where(live[:, None], chosen, 0), is_exact


def trace(
    response: Any, operator: Any, *, key: Any = None, samples: int = 64, **options: Any
) -> Estimate:
    """Estimate ``Σ response(λ)`` over all eigenvalues, differentiably.

    Args:
        response: A response or a bank.
        operator: An operator or a matrix. A union gives a first axis for its members.
        key: A JAX random key or an integer; by default 0. In training, pass a new one each step.
        samples: The number of random signals. The error falls as its root, and is zero for a
            graph with no more nodes than this.
        options: Those of :func:`jgsp.apply`.

    Examples:
        >>> import jgsp
        >>> edges = trace(lambda lam: lam / 2, jgsp.laplacian(jgsp.graphs.ring(1000)))
        >>> bool(abs(edges.value - 1000) < 3 * edges.error < 15)
        True
    """
    operator = as_operator(operator_of(operator))._hermitian
    probes, is_exact = random_probes(operator, key, samples)
    y = apply(response, operator, probes, **options)
    terms = operator._parts.sum(along_rows(probes, y) * y)
    if operator.hermitian and operator._matrix.is_complex:
        is_real = not jnp.iscomplexobj(as_response(response)(operator.bounds))
        terms = terms.real if is_real else terms
    spread = lax.stop_gradient(terms).std(1, ddof=1) / samples**0.5
    estimate = Estimate(terms.mean(1), jnp.where(along_rows(is_exact, spread), 0, spread))
    return estimate if operator._members else Estimate(*(part[0] for part in estimate))


def log_determinant(operator: Any, shift: Any = 0.0, **options: Any) -> Estimate:
    """Estimate ``log det(operator + shift I)``, for a sum that is positive definite.

    It is differentiable in the shift and the weights. The options are those of :func:`trace`.
    """
    operator, shift = as_operator(operator_of(operator))._hermitian, as_inexact(shift)
    if not operator._matrix.reversible or shift.ndim:
        raise ValueError("log_determinant needs an undirected operator, and one number as shift.")
    low, high = operator.bounds
    least, is_clear = low, known(low + shift > 1e-4 * (high - low))
    if not operator._matrix.differences and not is_clear:  # The bound may be far too low.
        frozen = lax.stop_gradient(replace(operator, shift=False, _members=None))
        least = decompose(frozen, 1, 1e-2).eigenvalues[0]
        low = jnp.maximum(low, least - (least + lax.stop_gradient(shift)) / 4)
        operator = replace(operator, bounds=jnp.stack([low, high]).astype(high.dtype), _limits=None)

    def message() -> str:
        return (
            f"The lowest eigenvalue plus the shift is {known(least + shift):.3g}, so there is no "
            "log-determinant. Raise the shift; a Laplacian always needs a positive one."
        )

    shift = require(least + shift > 0, message, shift)
    return trace(jax.tree_util.Partial(_shifted_log, shift), operator, **options)


def _shifted_log(shift: Array, lam: Array) -> Array:
    return jnp.log(lam + shift)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class SpectralDensity:
    """A smoothed histogram of eigenvalues, with total 1. Call it on points for its height.

    Attributes:
        moments: The damped means of the Chebyshev polynomials over the spectrum.
        interval: What those polynomials are defined on.
    """

    moments: Array
    interval: Array

    def __repr__(self) -> str:
        return call("SpectralDensity", moments=self.moments, interval=self.interval)

    def _angles(self, lam: Any) -> tuple[Array, Array]:
        low, high = self.interval
        u = (as_inexact(lam) - low) / (high - low)
        is_inside = jnp.abs(u - 0.5) < 0.5
        return jnp.where(is_inside, 2 * jnp.arcsin(jnp.where(is_inside, u, 0.5) ** 0.5), 0), u

    def __call__(self, lam: Any) -> Array:
        angles, _ = self._angles(lam)
        heights = families.chebyshev_values((2 * self.moments).at[0].divide(2), -jnp.cos(angles))
        widths = np.pi * jnp.sin(angles) * (self.interval[1] - self.interval[0]) / 2
        return jnp.where(
            angles == 0, 0, jnp.maximum(heights, 0) / jnp.where(angles == 0, 1, widths)
        )

    def cumulative(self, lam: Any) -> Array:
        """Give the share of the eigenvalues that lie below ``lam``."""
        angles, u = self._angles(lam)
        k = np.arange(1, len(self.moments), dtype=angles.dtype)
        weights = (1 - 2 * (k % 2)) / k * self.moments[1:]
        waves = jnp.sin(jnp.tensordot(angles, k, 0))
        shares = (angles + 2 * jnp.tensordot(waves, weights, 1, precision="highest")) / np.pi
        return jnp.where(u >= 1, 1, jnp.clip(shares, 0, 1))

    def quantile(self, share: Any) -> Array:
        """Give the point below which this share of the eigenvalues lies."""
        points = fit.sample_points(self.interval, 8 * len(self.moments))[::-1]
        return jnp.interp(as_inexact(share), lax.cummax(self.cumulative(points)), points)


def spectral_density(
    operator: Any, *, key: Any = None, samples: int = 16, order: int = 256
) -> SpectralDensity:
    """Estimate how the eigenvalues are spread, by the kernel polynomial method (Weiße et al. 2006).

    Each eigenvalue is blurred over about ``π / (2 order)`` of ``operator.bounds``, and less near
    their ends. See :func:`trace` for ``key`` and ``samples``.

    Examples:
        >>> import jgsp
        >>> density = spectral_density(jgsp.laplacian(jgsp.graphs.ring(10_000)))
        >>> round(float(density.cumulative(1.0)), 2)
        0.33
    """
    operator, order = as_operator(operator_of(operator))._hermitian, count(order, "order", 1)
    if not operator._matrix.reversible:
        raise ValueError(
            "A directed operator's eigenvalues are complex. Use the magnetic Laplacian."
        )
    operator._refuse_union("One spectral density")
    probes = random_probes(operator, key, samples)[0]
    interval = jnp.asarray(interval_of(operator, probes.dtype))
    return SpectralDensity(_moments(operator, probes, interval, order), interval)


@partial(jax.jit, static_argnames="order")
def _moments(operator: Operator, probes: Array, interval: Array, order: int) -> Array:
    def total(coefficients: Array) -> Array:
        return (probes * series(operator._matrix, coefficients, probes, interval).real).sum()

    moments = jax.grad(total)(jnp.zeros(order + 1, probes.dtype))
    return fit.jackson(moments / moments[0])
