"""How observations depend on the latent functions."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import log_ndtr, ndtr
from scipy import stats

from jgsp.filters.response import register

NODES = 32
"""The points of Gauss-Hermite quadrature, for one latent function."""
DRAWS = 256
"""The quasi-random points that stand in for it where there are several."""
WEAKEST = 1e-8
"""The least precision of a site, since conditioning divides by it."""


class Sites(NamedTuple):
    """Gaussian stand-ins ``exp(pull f - precision f² / 2)`` for each example's likelihood.

    Both have a row for each example, and a column for each latent function or one for all.
    """

    precision: Array
    pull: Array


class Expectation(NamedTuple):
    """The mean log-likelihood of all examples, and the sites that match its derivatives."""

    value: Array
    sites: Sites


@register
@dataclass(frozen=True, eq=False)
class Gaussian:
    """Observations are the latent function plus noise of this variance."""

    noise: Any


@register
@dataclass(frozen=True, eq=False)
class Probit:
    """Two classes: the second is seen where the latent function plus unit noise is positive."""

    latents: ClassVar[int] = 1

    def logits(self, labels: Array) -> Array:
        """Give latent values at which the labels are all but certain."""
        return 4.0 * labels[:, None] - 2

    def expect(self, labels: Array, mean: Array, variance: Array) -> Expectation:
        nodes, masses = np.polynomial.hermite_e.hermegauss(NODES)
        points, weights = (jnp.asarray(v[None], mean.dtype) for v in (nodes, masses / masses.sum()))
        signs = (2 * labels[:, None] - 1).astype(mean.dtype)
        z = signs * mean + jnp.sqrt(variance) * points
        logs = log_ndtr(z)
        hazard = jnp.exp(jax.scipy.stats.norm.logpdf(z) - logs)
        slope = signs * (weights * hazard).sum(1, keepdims=True)
        precision = (weights * jnp.clip(hazard * (z + hazard), WEAKEST, 1)).sum(1, keepdims=True)
        return Expectation((weights * logs).sum(), Sites(precision, slope + precision * mean))

    def probabilities(self, mean: Array, variance: Array, draws: int) -> Array:
        z = mean / jnp.sqrt(1 + variance)
        return ndtr(jnp.concatenate([-z, z], 1))


@register
@dataclass(frozen=True, eq=False)
class Softmax:
    """Any number of classes, each with a latent function that is its logit."""

    latents: int = field(metadata={"static": True})

    def logits(self, labels: Array) -> Array:
        """Give latent values at which the labels are all but certain."""
        return 6 * (jax.nn.one_hot(labels, self.latents) - 1 / self.latents)

    def expect(self, labels: Array, mean: Array, variance: Array) -> Expectation:
        logs = _log_shares(mean, variance, DRAWS)
        shares, seen = jnp.exp(logs), jax.nn.one_hot(labels, self.latents, dtype=mean.dtype)
        precision = (shares * (1 - shares)).mean(-1) + WEAKEST
        pull = seen - shares.mean(-1) + precision * mean
        return Expectation((seen * logs.mean(-1)).sum(), Sites(precision, pull))

    def probabilities(self, mean: Array, variance: Array, draws: int) -> Array:
        return jnp.exp(_log_shares(mean, variance, draws)).mean(-1)


def _log_shares(mean: Array, variance: Array, draws: int) -> Array:
    points = _normal_points(mean.shape[1], draws).astype(mean.dtype)
    return jax.nn.log_softmax(mean[..., None] + jnp.sqrt(variance)[..., None] * points[None], 1)


@cache
def _normal_points(dimensions: int, draws: int) -> np.ndarray:
    """Give Sobol points in opposite pairs, each coordinate with unit variance."""
    half = stats.norm.ppf(stats.qmc.Sobol(dimensions, seed=0).random(draws // 2)).T
    return np.hstack([half, -half]) / np.sqrt((half**2).mean(1, keepdims=True))
