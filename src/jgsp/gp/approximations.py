"""Two ways to find Gaussian sites that stand in for class labels, and the kernel with them."""

from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
from jax import Array

from jgsp.gp import regression
from jgsp.gp.conditioning import Pairs, condition, prior_at
from jgsp.gp.kernels import Kernel
from jgsp.gp.learning import maximize
from jgsp.gp.likelihoods import Gaussian, Probit, Sites, Softmax
from jgsp.gp.posteriors import Prediction

DAMPING = 0.7
"""The share of a natural-gradient step to take; whole ones can swing back and forth."""
TOLERANCE = 1e-5
"""The gain of the bound, for each example, at which the sites have settled."""
MAX_SWEEPS = 200
LEAST_NOISE = 0.01
"""In squared logits. Labels are no smooth function, and duplicates would drive it to zero."""


class Task(NamedTuple):
    """Labelled examples."""

    pairs: Pairs
    likelihood: Probit | Softmax
    labels: Array


class Sweep(NamedTuple):
    """The posterior for some sites.

    Attributes:
        target: The sites that a whole natural-gradient step would lead to.
        left_out: The prediction at each example without its own site.
    """

    bound: Array
    weights: Array
    roots: Array
    target: Sites
    left_out: Prediction


@jax.jit
def _sweep(kernel: Kernel, sites: Sites, task: Task) -> Sweep:
    posterior = condition(prior_at(kernel, task.pairs), sites)
    mean, seen = posterior.mean, posterior.variance - posterior.unseen
    expected, target = task.likelihood.expect(task.labels, mean, posterior.variance)
    alone = seen / jnp.maximum(1 - sites.precision * seen, 1e-6)
    own = alone * (sites.pull - sites.precision * mean)
    left_out = Prediction(mean - own, alone + posterior.unseen)
    bound = expected - posterior.divergence
    return Sweep(bound, posterior.weights, posterior.roots, target, left_out)


@dataclass(frozen=True)
class Variational:
    """The sites and the kernel that maximise the evidence lower bound."""

    kernel: Kernel
    sites: Any = None

    def learned(self, task: Task, **options: Any) -> Variational:
        sites = _first_sites(self.kernel, task)
        return Variational(*maximize(_objective, self.kernel, sites, task, **options))

    def settled(self, task: Task) -> Sweep:
        """Take natural-gradient steps until the bound stops rising; halve any that lowers it."""
        sites, share, enough = self.sites, DAMPING, TOLERANCE * len(task.labels)
        best = _sweep(self.kernel, sites, task)
        for _ in range(MAX_SWEEPS):
            moved = _blend(jax.device_get(sites), jax.device_get(best.target), share)
            trial = _sweep(self.kernel, moved, task)
            gain = float(trial.bound) - float(best.bound)
            if gain > 0:
                sites, best = moved, trial
            if abs(gain) < enough * share or share < 1e-3:
                break
            share = min(DAMPING, 1.5 * share) if gain > 0 else share / 2
        return cast(Sweep, best)


@jax.jit
def _first_sites(kernel: Kernel, task: Task) -> Sites:
    dtype = prior_at(kernel, task.pairs).anchors.dtype
    zeros = jnp.zeros((len(task.labels), task.likelihood.latents), dtype)
    return task.likelihood.expect(task.labels, zeros, zeros + 1).sites


def _blend(old: Sites, new: Sites, share: Any) -> Sites:
    return Sites(*(a + share * (b - a) for a, b in zip(old, new, strict=True)))


def _objective(kernel: Kernel, sites: Sites, task: Task) -> tuple[Array, Sites]:
    posterior = condition(prior_at(kernel, task.pairs), sites, is_learning=True)
    target = task.likelihood.expect(task.labels, posterior.mean, posterior.variance).sites
    return posterior.surrogate, _blend(sites, target, DAMPING)


@dataclass(frozen=True)
class LeastSquares:
    """Regression on confident logits (Rasmussen and Williams 2006, section 6.5).

    All classes share one factorisation, and there is nothing to iterate.
    """

    kernel: Kernel
    noise: Any = 1.0

    def learned(self, task: Task, **options: Any) -> LeastSquares:
        model = self.kernel, Gaussian(self.noise)
        (kernel, gaussian), _ = maximize(_squares, model, None, task, **options)
        return LeastSquares(kernel, gaussian.noise)

    def settled(self, task: Task) -> Sweep:
        return cast(Sweep, _regressed(self.kernel, self.noise, task))


def _squares(model: tuple[Kernel, Gaussian], state: None, task: Task) -> tuple[Array, None]:
    floored = model[0], Gaussian(model[1].noise + LEAST_NOISE)
    return regression.objective(floored, state, (task.pairs, task.likelihood.logits(task.labels)))


@jax.jit
def _regressed(kernel: Kernel, noise: Array, task: Task) -> Sweep:
    precision = 1 / prior_at(kernel, task.pairs).raised(noise + LEAST_NOISE)
    logits = task.likelihood.logits(task.labels).astype(precision.dtype)
    return cast(Sweep, _sweep(kernel, Sites(precision, precision * logits), task))
