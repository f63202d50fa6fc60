"""Spectrum-adapted banks, whose filters each see about as many eigenvalues."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arrays import quotient
from jgsp.engine.tracing import eager_unless_traced
from jgsp.filters.estimates import SpectralDensity, spectral_density
from jgsp.filters.response import Response, against, as_response, register
from jgsp.filters.routes import operator_of
from jgsp.filters.wavelets import spectrum_top
from jgsp.operators import as_operator

KNOTS = 32
_RANGE = 0.0, 1.003
"""Holds a spectrum that was divided by an estimate of its top."""


@register
@dataclass(frozen=True, eq=False)
class Warped(Response):
    """``bank(warp(λ))``. The warp is a sum of logistic steps, and so smooth and always rising."""

    bank: Response
    log_knots: Array
    log_widths: Array
    log_top: Array

    def _summary(self) -> str:
        return f"warped({self.bank!r})"

    @property
    def _inner(self) -> tuple[Response, ...]:
        return (self.bank,)

    def warp(self, lam: Any) -> Array:
        """Give about ``λmax`` times the share of the eigenvalues below ``lam``."""
        return _warp(self.log_knots, self.log_widths, self.log_top, jnp.asarray(lam))

    def _gains(self, lam: Array) -> Array:
        return self.bank(self.warp(lam))


@jax.jit
def _warp(log_knots: Array, log_widths: Array, log_top: Array, lam: Array) -> Array:
    knots, widths = jnp.exp(log_knots), jnp.exp(log_widths)
    start = jax.nn.sigmoid(-knots / widths)
    lam, knots, widths, start = against(lam, knots, widths, start)
    steps = (jax.nn.sigmoid((lam - knots) / widths) - start) / (1 - start)
    return jnp.exp(log_top) * steps.mean(-1)


def warped(bank: Any, operator: Any, *, key: Any = None) -> Warped:
    """Stretch a bank to follow the operator's spectral density (Shuman et al. 2015).

    A tight frame stays tight. With evenly spaced filters, such as :func:`half_cosine`, each
    then covers about as many eigenvalues.

    Args:
        bank: A bank that is designed for this operator.
        operator: An operator, a matrix or a basis.
        key: That of :func:`jgsp.spectral_density`.
    """
    operator = as_operator(operator_of(operator))
    top, matrix = spectrum_top(operator), operator._matrix
    with eager_unless_traced(operator, key):
        # In units of the top, the smoothing is as tight as can be, and follows the weights.
        scaled = matrix.scaled(quotient(1.0, top))
        density = spectral_density(replace(operator, _matrix=scaled, _limits=_RANGE), key=key)
        return Warped(as_response(bank), *_steps(density, top))


@jax.jit
def _steps(density: SpectralDensity, top: Array) -> tuple[Array, Array, Array]:
    marks = density.quantile(np.linspace(0, 1, 4 * KNOTS + 1, dtype=top.dtype))
    blur = np.pi / len(density.moments)
    knots = jnp.maximum(marks[2::4], blur**2 / 16)
    # A step is as wide as its share of the spectrum, but no sharper than the density can tell.
    widths = marks[3::4] - marks[1::4] + blur * jnp.sqrt(knots * (_RANGE[1] - knots) + blur**2) / 2
    return jnp.log(top * knots), jnp.log(top * widths), jnp.log(top)
