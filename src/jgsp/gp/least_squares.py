"""Conditioning a spectral prior, as a least-squares problem that filters can solve.

The prior ``g(L)`` is split into two filters with ``s² = c g / (noise + c g)`` and ``a² = 1 - s²``.
For any ``c``, the posterior mean is ``s v`` for the ``v`` that minimises

    ‖y - (s v)[x]‖² + c ‖a v‖².

If ``c`` is the density of the observations, the normal equations are the identity up to how
unevenly those lie, however long the length-scale. They also stay definite when the filters are
approximated, which ``g(L) + noise`` does not. In a sum of kernels, each has a ``v`` of its own.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine import solve
from jgsp.engine.arrays import quotient
from jgsp.engine.blocks import Blocks
from jgsp.engine.tracing import nan_unless
from jgsp.gp.covariances import root
from jgsp.gp.spectral import Spectral

MAX_STEPS = 10_000
CONTRAST = 1e4
"""The most that ``1 / a²`` may reach, so that a series that is right to 1e-5 still resolves it."""
FLOOR = 1e3
"""The least noise, in units of rounding of the prior's variance."""
_SERIES: dict[str, Any] = {"method": "chebyshev"}


class Term(NamedTuple):
    """A kernel, what multiplies its response in units of the noise, and its ``c``."""

    kernel: Spectral
    strength: Array
    density: Array


class Rows(NamedTuple):
    """Values on the problem's rows: ``(n, C)`` for observations, ``(terms, N, C)`` for priors."""

    data: Array
    prior: Array


class Solution(NamedTuple):
    """The best ``v``, with its :meth:`System.split`."""

    v: Array
    values: Array
    prior: Array


class System(NamedTuple):
    """The problem for some hyper-parameters and observed nodes.

    Attributes:
        variance: The prior's, on average.
        least: A bound below the eigenvalues of the normal equations.
    """

    terms: tuple[Term, ...]
    x: Array
    noise: Array
    variance: Array
    least: Array

    @classmethod
    def of(cls, kernels: list[Spectral], noise: Array, x: Array) -> System:
        """Scale the kernels, and raise the noise to what rounding requires."""
        levels = [kernel._level(**_SERIES) for kernel in kernels]
        factors = [
            quotient(kernel.variance, level) if kernel.normalized else kernel.variance
            for kernel, level in zip(kernels, levels, strict=True)
        ]
        variance = sum(map(jnp.multiply, factors, levels, strict=True), jnp.zeros(()))
        noise = jnp.maximum(noise, FLOOR * jnp.finfo(variance.dtype).eps * variance)
        terms, bounds = [], []
        for kernel, factor in zip(kernels, factors, strict=True):
            strength = nan_unless(kernel._holds(x), quotient(factor, noise))
            peak = strength * kernel._gains().max()
            # Sparse observations are far from even, and converge faster with less than their share.
            share = (kernel._scales[x] ** 2).sum() / kernel._size * min(1, len(x) / kernel._size)
            density = jnp.minimum(share, CONTRAST / peak)
            terms.append(Term(kernel, strength, lax.stop_gradient(density)))
            bounds.append(density / (1 + density * peak))
        return cls(tuple(terms), x, noise, variance, lax.stop_gradient(jnp.stack(bounds).min()))

    def fitted(self, y: Array, tol: Any) -> Solution:
        """Give the posterior mean for each column of observations."""
        zeros = self.zeros(y.shape[1]).prior
        return self.solved(Rows(y, zeros), tol, zeros[0])

    def zeros(self, columns: int) -> Rows:
        shapes = (len(self.x), columns), (len(self.terms), self.terms[0].kernel._size, columns)
        return Rows(*(jnp.zeros(shape, self.noise.dtype) for shape in shapes))

    def random(self, key: Array, columns: int) -> Rows:
        """Give white noise of unit variance on all rows."""
        data, prior = self.zeros(columns)
        draws = jax.random.normal(key, (data.size + prior.size,), data.dtype)
        return Rows(draws[: data.size].reshape(data.shape), draws[data.size :].reshape(prior.shape))

    def simulated(self, key: Array, columns: int) -> Array:
        """Draw observations from the prior."""
        white = self.random(key, columns)
        return jnp.sqrt(self.noise) * (self.coloured(white.prior) + white.data)

    def coloured(self, white: Array) -> Array:
        """Turn white priors into draws at the observed nodes, in units of the noise."""
        parts = (
            jnp.sqrt(strength) * kernel._scales * kernel._filter(root, w, **_SERIES)
            for (kernel, strength, _), w in zip(self.terms, white, strict=True)
        )
        return jnp.asarray(sum(parts))[self.x]

    def split(self, v: Array) -> tuple[Array, Array]:
        """Give the function ``s v`` on all nodes, and ``√c a v``."""
        values, priors = [], []
        for (kernel, strength, density), own in zip(self.terms, v, strict=True):
            both = kernel._filter(_pair, own, density * strength, **_SERIES)
            values.append(kernel._scales * both[..., 0])
            priors.append(jnp.sqrt(density) * both[..., 1])
        return jnp.asarray(sum(values)), jnp.stack(priors)

    def misfit(self, y: Array, v: Array) -> Array:
        """Give each column's ``yᵀ (K + noise)⁻¹ y``, if ``v`` is the best for it.

        As ``v`` is then stationary, it need not be differentiated.
        """
        values, priors = self.split(lax.stop_gradient(v))
        return quotient(((y - values[self.x]) ** 2).sum(0) + (priors**2).sum((0, 1)), self.noise)

    def solved(self, targets: Rows, tol: Any, loads: Array) -> Solution:
        """Fit the rows to their targets, while ``loads`` on the nodes pull at the function too.

        The error is below ``tol`` times ``v``, both in the norm of the normal equations, and a
        column that misses this is NaN.
        """
        shape = targets.prior.shape
        split, merge = linear_pair(lambda v: self.split(v.reshape(shape)), _flat(targets.prior))

        def multiply(v: Array) -> Array:
            values, priors = split(v)
            return merge((counts * values, priors))

        def solver(multiply: solve.Linear, b: Array) -> Array:
            def is_unmet(state: solve.Descent) -> Array:
                return solve.dots(state.residual, state.residual) > goal * state.gained

            units = Blocks.whole(len(b)).peaks(b)
            end = solve.descend(multiply, lambda r: r, b / units, MAX_STEPS, is_unmet)
            return units * nan_unless(~end.is_open & jnp.isfinite(end.gained), end.x)

        goal = lax.stop_gradient(tol**2 * self.least)
        counts = jnp.zeros_like(loads[:, :1]).at[self.x].add(1)
        b = merge((loads.at[self.x].add(targets.data), targets.prior))
        v = lax.custom_linear_solve(multiply, b, solver, symmetric=True)
        return Solution(v.reshape(shape), *split(v))


def linear_pair(function: Callable[[Array], Any], like: Array) -> tuple[Any, Any]:
    """Give a linear function and its transpose, with their filters fitted once and for all."""
    forward = jax.linearize(function, like)[1]
    backward = jax.linear_transpose(forward, like)
    return forward, lambda y: backward(y)[0]


def _flat(v: Array) -> Array:
    return lax.collapse(v, 0, 2)


def _pair(gains: Array, factor: Array) -> Array:
    ratios = factor * gains
    return jnp.stack([root(ratios), jnp.ones_like(ratios)], -1) * lax.rsqrt(1 + ratios)[..., None]
