"""Responses that make covariances. Each is 1 at zero, and so cannot overflow."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jax.numpy as jnp
from jax import Array

from jgsp.engine.arguments import count
from jgsp.engine.arrays import as_inexact
from jgsp.engine.padding import in_numpy_if_small
from jgsp.engine.tracing import nan_unless, require
from jgsp.filters.designs import Design
from jgsp.filters.response import Response, against, register


@register
@dataclass(frozen=True, eq=False)
class Matern(Design):
    """``(1 + kappa² λ / (2 nu)) ** -nu``: smoothness ``nu``, and length-scale ``kappa``.

    This is ``(2 nu / kappa² + λ) ** -nu`` of Borovitskiy et al. (2021), over its peak. Where
    weights are one, ``kappa`` is in hops.

    Examples:
        >>> print(Matern(nu=2.0, kappa=2.0)([0.0, 1.0]).round(3))
        [1.   0.25]
    """

    nu: Any = 1.5
    kappa: Any = 3.0
    _is_regular = True

    def _gains(self, lam: Array) -> Array:
        lam, nu, kappa = against(lam, self.nu, self.kappa)
        rate = kappa**2 * lam / 2
        return jnp.exp(-rate * _log1p_over(rate / nu))

    def _checked(self, gains: Array) -> Array:
        nu = in_numpy_if_small(as_inexact(self.nu))[0]
        message = "nu must be positive and finite. For the limit of large nu, use Diffusion."
        return require(((nu > 0) & (nu < jnp.inf)).all(), message, gains)


def _log1p_over(u: Array) -> Array:
    """Give ``log(1 + u) / u``, by a series where its derivatives would cancel."""
    is_small, terms = jnp.abs(u) < 0.4, jnp.finfo(u.dtype).bits // 5
    small, large = jnp.where(is_small, u, 0), jnp.where(is_small, 1, u)
    squares, series = (small / (2 + small)) ** 2, 0 * small
    for k in reversed(range(terms)):
        series = series * squares + 2 / (2 * k + 1)
    return jnp.where(is_small, series / (2 + small), jnp.log1p(large) / large)


@register
@dataclass(frozen=True, eq=False)
class Diffusion(Design):
    """``exp(-kappa² λ / 2)``, which :class:`Matern` tends to as ``nu`` grows."""

    kappa: Any = 1.0
    _is_regular = True

    def _gains(self, lam: Array) -> Array:
        lam, kappa = against(lam, self.kappa)
        return jnp.exp(-(kappa**2) * lam / 2)


@register
@dataclass(frozen=True, eq=False)
class RandomWalk(Design):
    """``(1 - λ / a) ** steps`` with ``a = 2 + |slack|``, for the symmetric Laplacian.

    This is the kernel of Smola and Kondor (2003). Nodes more than ``steps`` hops apart are
    independent. Only ``slack`` is learned, so ``a`` stays above every eigenvalue.
    """

    steps: int = field(default=2, metadata={"static": True})
    slack: Any = 1.0

    def __post_init__(self) -> None:
        count(self.steps, "steps", 1)

    def _gains(self, lam: Array) -> Array:
        lam, slack = against(lam, self.slack)
        stay = 1 - lam / (2 + jnp.abs(slack))  # An even power would hide that it is negative.
        return nan_unless(stay > -1e-3, stay**self.steps)


@register
@dataclass(frozen=True, eq=False)
class Part(Response):
    """The response of one Hodge part, times a variance of its own."""

    response: Response
    variance: Any = 1.0

    def _gains(self, lam: Array) -> Array:
        return as_inexact(self.variance) * self.response(lam)

    @property
    def _inner(self) -> tuple[Response, ...]:
        return (self.response,)


@register
@dataclass(frozen=True, eq=False)
class Through(Response):
    """A function of a response's gains."""

    response: Response
    given: tuple[Any, ...]
    function: Callable[..., Array] = field(metadata={"static": True})

    def _gains(self, lam: Array) -> Array:
        return self.function(self.response(lam), *self.given)

    @property
    def _is_regular(self) -> bool:  # type: ignore[override]
        return self.response._is_regular

    @property
    def _inner(self) -> tuple[Response, ...]:
        return (self.response,)


def root(gains: Array) -> Array:
    """Take square roots whose derivatives stay finite where the gains underflow."""
    is_zero = jnp.abs(gains) < 1e3 * jnp.finfo(gains.dtype).tiny
    return jnp.where(is_zero, 0, jnp.sqrt(jnp.where(is_zero, 1, gains)))
