"""The built-in responses. Parameters are in units of λ, and an array of them makes a bank."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jgsp.engine.arrays import as_inexact
from jgsp.engine.padding import SMALL
from jgsp.engine.tracing import require
from jgsp.filters.response import Response, against, register


class Design(Response):
    """A formula that is compiled once for all values of its parameters."""

    _is_monotone = True

    def __call__(self, lam: Any) -> Array:
        return self._checked(_compiled_gains(self, as_inexact(lam, host_rows=SMALL)))

    def _checked(self, gains: Array) -> Array:
        return gains


@jax.jit
def _compiled_gains(design: Design, lam: Array) -> Array:
    return design._gains(lam)


@register
@dataclass(frozen=True, eq=False)
class Heat(Design):
    """Diffusion for a time ``t``: ``exp(-t λ)``."""

    t: Any

    def _gains(self, lam: Array) -> Array:
        lam, t = against(lam, self.t)
        return jnp.exp(-t * lam)


@register
@dataclass(frozen=True, eq=False)
class Tikhonov(Design):
    """The denoiser ``1 / (1 + gamma λ)``, which minimises ``‖x - y‖² + gamma xᵀ L x``."""

    gamma: Any

    def _gains(self, lam: Array) -> Array:
        lam, gamma = against(lam, self.gamma)
        return 1 / (1 + gamma * lam)


class _Pass(Design):
    width: Any

    @property
    def _jumps(self) -> bool:
        return self.width is None

    def _checked(self, gains: Array) -> Array:
        if self.width is None:
            return gains
        message = "width must be positive. Leave it out for an ideal filter."
        return require((as_inexact(self.width) > 0).all(), message, gains)

    def _arguments(self, lam: Array, *cutoffs: Any) -> tuple[Array, ...]:
        if jnp.iscomplexobj(lam):
            raise ValueError(
                "A cut-off needs real eigenvalues, and a directed operator's are complex. "
                "Use the magnetic Laplacian, or weigh gft's result by basis.frequencies."
            )
        return against(lam, *cutoffs, 1.0 if self.width is None else self.width)

    def _below(self, lam: Array, cutoff: Array, width: Array, *, inclusive: bool) -> Array:
        if self.width is not None:
            return jax.nn.sigmoid((cutoff - lam) / width)
        # An eigenvalue that equals the cut-off must not fall across it by rounding.
        slack = 100 * jnp.finfo(lam.dtype).eps * jnp.nan_to_num(jnp.abs(cutoff))
        is_below = lam <= cutoff + slack if inclusive else lam < cutoff - slack
        return jnp.where(jnp.isnan(cutoff), jnp.nan, is_below.astype(lam.dtype))


@register
@dataclass(frozen=True, eq=False)
class LowPass(_Pass):
    """Keeps ``λ <= cutoff``; or, given a ``width``, is ``sigmoid((cutoff - λ) / width)``."""

    cutoff: Any
    width: Any = None

    def _gains(self, lam: Array) -> Array:
        return self._below(*self._arguments(lam, self.cutoff), inclusive=True)


@register
@dataclass(frozen=True, eq=False)
class HighPass(_Pass):
    """Keeps what :class:`LowPass` removes."""

    cutoff: Any
    width: Any = None

    def _gains(self, lam: Array) -> Array:
        lam, cutoff, width = self._arguments(lam, self.cutoff)
        return self._below(-lam, -cutoff, width, inclusive=False)


@register
@dataclass(frozen=True, eq=False)
class BandPass(_Pass):
    """Keeps ``low <= λ <= high``; or, given a ``width``, is the product of two such sigmoids."""

    low: Any
    high: Any
    width: Any = None
    _is_monotone = False

    def _gains(self, lam: Array) -> Array:
        lam, low, high, width = self._arguments(lam, self.low, self.high)
        gains = self._below(lam, high, width, inclusive=True)
        return gains * self._below(-lam, -low, width, inclusive=True)

    def _checked(self, gains: Array) -> Array:
        if self.width is not None:  # Training may move a smooth band's ends past each other.
            return super()._checked(gains)
        low, high = jnp.broadcast_arrays(as_inexact(self.low), as_inexact(self.high))
        return require((low <= high).all(), "A band's low end must not exceed its high.", gains)
