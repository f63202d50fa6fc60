"""The built-in responses. Parameters are in units of λ, and an array of them makes a bank."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jgsp.engine.checks import require
from jgsp.filters.response import Response, against


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Heat(Response):
    """Diffusion for a time ``t``: ``exp(-t λ)``."""

    t: Any

    def _gains(self, lam: Array) -> Array:
        lam, t = against(lam, self.t)
        return jnp.exp(-t * lam)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Tikhonov(Response):
    """The denoiser ``1 / (1 + gamma λ)``, which minimises ``‖x - y‖² + gamma xᵀ L x``."""

    gamma: Any

    def _gains(self, lam: Array) -> Array:
        lam, gamma = against(lam, self.gamma)
        return 1 / (1 + gamma * lam)


class _Pass(Response):
    width: Any

    @property
    def _jumps(self) -> bool:
        return self.width is None

    def _below(self, lam: Array, cutoff: Array, width: Array, *, inclusive: bool) -> Array:
        if jnp.iscomplexobj(lam):
            raise ValueError(
                "A cut-off needs real eigenvalues, and a directed operator's are complex. "
                "Use the magnetic Laplacian, or weigh gft's result by basis.frequencies."
            )
        if self.width is None:
            # An eigenvalue that equals the cut-off must not fall across it by rounding.
            slack = 100 * jnp.finfo(lam.dtype).eps * jnp.abs(cutoff)
            return (lam <= cutoff + slack if inclusive else lam < cutoff - slack).astype(lam.dtype)
        message = "width must be positive. Leave it out for an ideal filter."
        return require((width > 0).all(), message, jax.nn.sigmoid((cutoff - lam) / width))

    def _arguments(self, lam: Array, *cutoffs: Any) -> tuple[Array, ...]:
        return against(lam, *cutoffs, 1.0 if self.width is None else self.width)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class LowPass(_Pass):
    """Keeps ``λ <= cutoff``; or, given a ``width``, is ``sigmoid((cutoff - λ) / width)``."""

    cutoff: Any
    width: Any = None

    def _gains(self, lam: Array) -> Array:
        return self._below(*self._arguments(lam, self.cutoff), inclusive=True)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class HighPass(_Pass):
    """Keeps what :class:`LowPass` removes."""

    cutoff: Any
    width: Any = None

    def _gains(self, lam: Array) -> Array:
        lam, cutoff, width = self._arguments(lam, self.cutoff)
        return self._below(-lam, -cutoff, width, inclusive=False)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class BandPass(_Pass):
    """Keeps ``low <= λ <= high``; or, given a ``width``, is the product of two such sigmoids."""

    low: Any
    high: Any
    width: Any = None

    def _gains(self, lam: Array) -> Array:
        lam, low, high, width = self._arguments(lam, self.low, self.high)
        gains = self._below(lam, high, width, inclusive=True)
        gains *= self._below(-lam, -low, width, inclusive=True)
        if self.width is None:
            return require((low <= high).all(), "A band's low end must not exceed its high.", gains)
        return gains
