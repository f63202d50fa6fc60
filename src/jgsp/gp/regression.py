"""Regression with Gaussian noise."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any, Literal, cast, get_args

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from jgsp.engine.arguments import check_choice, count
from jgsp.engine.arrays import as_inexact, quotient, widened
from jgsp.engine.tracing import array_module, known, require
from jgsp.gp import matrix_free
from jgsp.gp.conditioning import Conditioned, Pairs, condition, pairs_of, prior_at
from jgsp.gp.covariances import Diffusion, Matern
from jgsp.gp.examples import checked_inputs, inducing_points
from jgsp.gp.kernels import Kernel
from jgsp.gp.learning import maximize
from jgsp.gp.likelihoods import Gaussian, Sites
from jgsp.gp.posteriors import Regression
from jgsp.gp.spectral import Spectral

Method = Literal["auto", "dense", "matrix_free"]


def regress(
    kernel: Kernel,
    x: Any,
    y: Any,
    *,
    noise: Any = None,
    mean: Any = None,
    inducing: Any = None,
    method: Method = "auto",
    steps: int | None = None,
    fixed: Collection[str] = (),
    optimizer: optax.GradientTransformation | None = None,
    seed: int = 0,
) -> Regression | matrix_free.MatrixFreeRegression:
    """Learn the hyper-parameters by the marginal likelihood, and condition on the examples.

    Args:
        kernel: The prior, with the values to start from. Unless ``variance`` is fixed, learning
            first scales it to ``y``, whose units therefore do not matter.
        x: The inputs: numbers of nodes or edges, or feature vectors.
        y: The observations, shape ``(N, ...)``. Several outputs share the hyper-parameters.
        noise: Its variance; by default a tenth of that of ``y`` to start from. It is raised to
            what rounding requires, in float32 about ``2e-6 √N`` of the kernel's variance.
        mean: The prior mean; by default that of ``y``, or zero for flows.
        inducing: A number of random examples, or inputs, to use as inducing points (Titsias
            2009). Time and memory then grow linearly with the examples.
        method: ``"dense"`` factorises the examples' covariance. ``"matrix_free"`` uses sparse
            products alone, and takes sums of :class:`Spectral` kernels that have no basis.
            ``"auto"`` is that if it can be, on more than 2,048 nodes and with no inducing points.
        steps: Of gradient ascent; by default 100, or 50 of the dearer matrix-free ones. With 0
            this function is pure, for ``jit``, ``grad`` and ``vmap``.
        fixed: Names of hyper-parameters to keep, such as ``"nu"`` or ``"noise"``.
        optimizer: An Optax one, in place of Adam with a falling rate.
        seed: For all that is random.

    Examples:
        >>> from jgsp.gp import RBF
        >>> posterior = regress(RBF(), [0.0], [2.0], noise=1.0, mean=0.0, steps=0)
        >>> print(*np.round(posterior.predict([0.0]), 3))
        [1.] [0.5]
    """
    check_choice("method", method, get_args(Method))
    if method == "matrix_free":
        kernel = matrix_free.checked_kernel(kernel, inducing)
    elif method == "auto" and inducing is None and matrix_free.is_called_for(kernel):
        method = "matrix_free"
    if steps is None:
        steps = 50 if method == "matrix_free" else 100
    x, steps = checked_inputs(kernel, x, as_inexact(y), "observations"), count(steps, "steps")
    xp = array_module(y, mean, noise)
    shape = xp.shape(y)[1:]
    offset, residuals = _centred(xp, y, 0.0 if mean is None and kernel._is_oriented else mean)
    power = (residuals**2).mean()
    if known(power) == 0:  # Learning would conclude that nothing ever varies.
        steps = 0
    noise = xp.asarray(xp.where(power == 0, 1, power) / 10 if noise is None else as_inexact(noise))
    message = "noise must be one positive variance. For exact data, pass a tiny one."
    noise = require(noise.ndim == 0 and (noise > 0) & (noise < np.inf), message, noise)
    if steps and "noise" not in fixed:  # Below what rounding allows, it would have no gradient.
        noise = xp.maximum(noise, power / 1000)
    if steps and "kappa" not in fixed:
        kernel = _with_usable_lengthscales(kernel)
    options: dict[str, Any] = {"steps": steps, "fixed": fixed, "optimizer": optimizer}
    if steps and "variance" not in fixed:
        kernel = kernel._scaled(power / kernel._typical_variance(x))
    if method == "matrix_free":
        return matrix_free.regress(kernel, noise, x, residuals, offset, shape, seed, **options)

    inducing = inducing_points(kernel, x, inducing, 1, seed)
    data = pairs_of(kernel, x, inducing), residuals
    (kernel, likelihood), _ = maximize(objective, (kernel, Gaussian(noise)), None, data, **options)
    evidence, weights, roots, noise = _posterior(kernel, likelihood.noise, *data)
    message = "The kernel is not finite and semi-definite here. Its variances must be positive."
    weights = require(jnp.isfinite(evidence), message, weights)
    anchors = x if inducing is None else inducing
    return Regression(kernel, evidence, anchors, weights, roots, offset, shape, noise)


def _with_usable_lengthscales(kernel: Kernel) -> Kernel:
    """Restart any ``kappa`` that is out of all proportion to the units of the weights."""

    def restarted(part: Any, top: float) -> Any:
        is_usable = not _has_kappa(part) or np.all(abs(np.log10(top * part.kappa**2) - 2) < 3)
        return part if is_usable else replace(part, kappa=(100 / top) ** 0.5)

    def usable(part: Any) -> Any:
        top = known(part._operator.bounds) if isinstance(part, Spectral) else None
        if top is None or not top[1]:
            return part
        response = jax.tree.map(
            partial(restarted, top=float(top[1])), part.response, is_leaf=_has_kappa
        )
        return part._with(response=response)

    return cast(Kernel, jax.tree.map(usable, kernel, is_leaf=lambda p: isinstance(p, Spectral)))


def _has_kappa(part: Any) -> bool:
    return isinstance(part, Matern | Diffusion)


def _centred(xp: Any, y: Any, mean: Any) -> tuple[Array, Array]:
    """Give the mean of each output and the residuals, subtracting before they are rounded."""
    dtype = widened(as_inexact(y)).dtype
    if dtype.kind == "c":
        raise TypeError("Observations must be real. Pass both parts as two outputs.")
    y = xp.asarray(y, float if xp is np else dtype)
    if mean is None:  # Constant observations must leave no residue of rounding.
        mean = y[0] + (y - y[:1]).mean(0)
    if xp.shape(mean) not in ((), y.shape[1:]):
        raise ValueError(f"mean must be a number or of shape {y.shape[1:]}, not {xp.shape(mean)}.")
    offset = xp.broadcast_to(xp.asarray(mean), y.shape[1:]).ravel()
    residuals = y.reshape(len(y), len(offset)) - offset[None]
    peak, limit = xp.abs(residuals).max(initial=0), float(jnp.finfo(dtype).max) ** 0.4
    message = (
        f"Observations must differ from a finite mean by between {1 / limit:.0e} and {limit:.0e}, "
        "or their variances overflow. Change their units."
    )
    residuals = require((peak == 0) | (peak > 1 / limit) & (peak < limit), message, residuals)
    return offset.astype(dtype), residuals.astype(dtype)


def _conditioned(
    kernel: Kernel, noise: Array, pairs: Pairs, y: Array, is_learning: bool
) -> tuple[Conditioned, Array, Array]:
    """Give the posterior, the mean log-likelihood under it, and the noise that was used."""
    prior = prior_at(kernel, pairs)
    prior = jax.tree.map(lambda array: array.astype(jnp.result_type(prior.anchors, y)), prior)
    noise = prior.raised(noise)
    sites = Sites(quotient(1.0, noise), quotient(y, noise))
    posterior = condition(prior, sites, is_learning=is_learning)
    squares = (y - posterior.mean) ** 2 + posterior.variance
    return (
        posterior,
        -(quotient(squares, noise) + jnp.log(2 * np.pi * noise)).sum() / 2,
        noise.min(),
    )


def objective(model: tuple[Kernel, Gaussian], state: None, data: Any) -> tuple[Array, None]:
    (kernel, likelihood), (pairs, y) = model, data
    posterior, expected, _ = _conditioned(kernel, likelihood.noise, pairs, y, True)
    return posterior.surrogate + expected, state


@jax.jit
def _posterior(kernel: Kernel, noise: Array, pairs: Pairs, y: Array) -> tuple[Array, ...]:
    posterior, expected, noise = _conditioned(kernel, noise, pairs, y, False)
    return expected - posterior.divergence, posterior.weights, posterior.roots, noise
