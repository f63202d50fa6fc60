"""Regression on large graphs and complexes, by filters and conjugate gradients alone."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arguments import checked_tolerance
from jgsp.engine.arguments import count as checked_count
from jgsp.engine.arrays import as_key, check_memory
from jgsp.engine.tracing import (
    array_module,
    departure,
    eager_unless_traced,
    first_order_only,
    is_traced,
    nan_unless,
    require,
)
from jgsp.filters.response import register
from jgsp.gp.determinants import log_forms
from jgsp.gp.kernels import Constant, Kernel, Product, Sum
from jgsp.gp.learning import maximize
from jgsp.gp.least_squares import MAX_STEPS, Rows, Solution, System, linear_pair
from jgsp.gp.likelihoods import Gaussian
from jgsp.gp.posteriors import Prediction
from jgsp.gp.spectral import MAX_ORDER, Spectral
from jgsp.operators.measures import EXACT_LIMIT
from jgsp.spectral import Basis

WIDTH = 16
"""The columns of every solve after learning, which thus compiles once and bounds the memory."""
DRAWS = 64
"""The random signals behind the evidence, and by default behind many variances."""
SIMULATIONS = 7
"""The fewest data sets that a step of learning draws from the prior."""

_UNSOLVED = (
    "The posterior could not be computed to tolerance. If the response has a jump or a kink, or "
    f"is too narrow for a series of order {MAX_ORDER:,}, smooth it or pass a partial basis. "
    "Otherwise raise the noise, or enable float64."
)


def terms_of(kernel: Any) -> list[Spectral] | None:
    """Write a kernel as a sum of spectral ones that have no basis, if it is one."""
    if isinstance(kernel, Spectral):
        return None if isinstance(kernel._domain, Basis) else [kernel]
    if isinstance(kernel, Sum):
        parts = [terms_of(part) for part in kernel.parts]
        return [term for part in parts for term in part or ()] if all(parts) else None
    if isinstance(kernel, Product) and isinstance(kernel.parts[0], Constant):
        return terms_of(kernel.parts[1]._scaled(kernel.parts[0].variance))
    if isinstance(kernel, Product) and isinstance(kernel.parts[1], Constant):
        return terms_of(Product(kernel.parts[::-1]))
    return None


def is_called_for(kernel: Any) -> bool:
    """Tell whether this route takes a kernel whose domain is too large to decompose."""
    sizes = {term._size for term in terms_of(kernel) or ()}
    return len(sizes) == 1 and sizes.pop() > EXACT_LIMIT


def checked_kernel(kernel: Any, inducing: Any) -> Any:
    """Refuse what this route cannot do, and keep a small domain from being decomposed."""
    if len({term._size for term in terms_of(kernel) or ()}) != 1 or inducing is not None:
        raise ValueError(
            'method="matrix_free" takes no inducing points, and only sums of Spectral kernels on '
            'graphs, operators or complexes of one size. For others, use method="dense".'
        )
    return jax.tree.map(
        lambda part: part._with(_basis=None) if isinstance(part, Spectral) else part,
        kernel,
        is_leaf=lambda part: isinstance(part, Spectral),
    )


def regress(
    kernel: Kernel,
    noise: Array,
    x: Array,
    y: Array,
    offset: Array,
    shape: tuple[int, ...],
    seed: int,
    **options: Any,
) -> MatrixFreeRegression:
    """Learn from centred observations, one output a column, and condition on them."""
    key = as_key(seed)
    (kernel, likelihood), key = maximize(
        _objective, (kernel, Gaussian(noise)), key, (x, y), **options
    )
    system = _system(kernel, likelihood.noise, x)
    y = y.astype(system.noise.dtype)
    v, means = _in_batches(partial(_refined, system), y)
    return MatrixFreeRegression(
        kernel, system.noise, system, y, v, _valid(means), offset, key, shape
    )


@jax.jit
def _system(kernel: Kernel, noise: Array, x: Array) -> System:
    return System.of(terms_of(kernel) or [], noise, x)


def _objective(model: tuple[Kernel, Gaussian], key: Array, data: Any) -> tuple[Array, Array]:
    (x, y), (key, own) = data, jax.random.split(key)
    system = _system(model[0], model[1].noise, x)
    frozen, outputs = lax.stop_gradient(system), y.shape[1]
    simulated = frozen.simulated(own, max(SIMULATIONS, outputs))
    columns = jnp.hstack([y.astype(simulated.dtype), simulated])
    # An error that is small beside the noise; most of its effect cancels in the difference.
    tol = 0.03 * jnp.sqrt(frozen.noise / (frozen.noise + frozen.variance))
    misfits = system.misfit(columns, frozen.fitted(columns, tol).v)
    return _surrogate(misfits[:outputs], misfits[outputs:]), key


def _surrogate(real: Array, simulated: Array) -> Array:
    """Give a number with the evidence's gradient, from misfits.

    The score has mean zero under the model, so the log-determinant's gradient is minus that of the
    mean misfit of simulated data. Its error is the data's own, over the root of their number.
    """
    return (simulated.mean() - real.mean()) * len(real) / 2


_solved = jax.jit(System.solved)


def _tolerance(system: System, single: float, double: float) -> float:
    return checked_tolerance(None, system.noise.dtype, single, double)


def _refined(system: System, y: Array) -> tuple[Array, Array]:
    """Solve again for what rounding left, which must be little."""
    zeros: Any = np.zeros(jax.eval_shape(lambda: system.zeros(WIDTH)).prior.shape, y.dtype)
    first = _solved(system, Rows(y, zeros), _tolerance(system, 1e-6, 1e-11), zeros[0])
    second = _solved(system, _left_over(system, y, first), 0.1, zeros[0])
    return _joined(first, second)


@jax.jit
def _left_over(system: System, y: Array, solution: Solution) -> Rows:
    return Rows(y - solution.values[system.x], -solution.prior)


@jax.jit
def _joined(first: Solution, second: Solution) -> tuple[Array, Array]:
    is_small = jnp.abs(second.values).max(0) <= 1e-2 * jnp.abs(first.values).max(0)
    return first.v + second.v, nan_unless(is_small[None], first.values + second.values)


def _in_batches(function: Callable[[Array], Any], columns: Array) -> Any:
    """Map over the last axis, ``WIDTH`` at a time; the last batch is filled up with copies."""
    size = columns.shape[-1]
    places = np.arange(size + -size % WIDTH).clip(max=size - 1).reshape(-1, WIDTH)
    xp = array_module(columns)
    results = [function(xp.asarray(columns)[..., batch]) for batch in places]
    return _end_to_end(results, size)


@partial(jax.jit, static_argnames="size")
def _end_to_end(results: list[Any], size: int) -> Any:
    return jax.tree.map(lambda *parts: jnp.concatenate(parts, -1)[..., :size], *results)


def _valid(result: Array) -> Array:
    return result if is_traced(result) else require(np.isfinite(result).all(), _UNSOLVED, result)


@register
@dataclass(frozen=True, eq=False, repr=False)
class MatrixFreeRegression:
    """The result of :func:`regress` on a large domain, with the interface of :class:`Regression`.

    The mean is solved for once. Everything else takes further solves, and so is made on demand.

    Attributes:
        kernel: The kernel, with its learned hyper-parameters.
        noise: The variance of an observation about the latent function.
    """

    kernel: Kernel
    noise: Array
    _system: System
    _y: Array
    _v: Array
    _means: Array
    _offset: Array
    _key: Array
    _shape: tuple[int, ...] = field(metadata={"static": True})

    def mean(self, x: Any) -> Array:
        """Give the mean alone, which costs nothing more."""
        means = _at(self._means, self.kernel._checked(x)) + self._offset[None]
        return means.reshape(len(means), *self._shape)

    def predict(self, x: Any, *, draws: int = DRAWS) -> Prediction:
        """Give the mean and variance, each with a row for each example.

        Up to ``draws`` variances are exact. More are estimated from that many samples, without
        bias and with a relative standard error of ``√(2 / draws)``.
        """
        x, draws = self.kernel._checked(x), checked_count(draws, "draws", 1)
        if len(x) <= draws:
            variance = jnp.diagonal(self._covariance(x))
        else:
            batches = range(-(-draws // WIDTH))
            variance = sum(_power(self._deviations(x, self._key, i)) for i in batches) / len(
                batches
            )
        return Prediction(self.mean(x), self._spread_out(variance))

    def covariance(self, x: Any) -> Array:
        """Give the exact joint covariance, by a solve for each example."""
        x = self.kernel._checked(x)
        check_memory(16 * len(x) ** 2, f"A covariance of {len(x):,} examples", "Ask for fewer.")
        return self._spread_out(self._covariance(x))

    def sample(self, key: Any, x: Any, count: int = 1) -> Array:
        """Draw joint values of the latent function; a last axis counts the draws."""
        x, mean = self.kernel._checked(x), self.mean(x)
        size = checked_count(count, "count", 1) * len(self._offset)
        batches = range(-(-size // WIDTH))
        deviations = jnp.hstack([self._deviations(x, as_key(key), i) for i in batches])
        return mean[..., None] + deviations[:, :size].reshape(*mean.shape, count)

    @property
    def evidence(self) -> Array:
        """An estimate of the log marginal likelihood, which is exact for up to 64 examples."""
        misfits = _misfit(self._system, self._y, self._v)
        constant = len(self._y) * jnp.log(2 * np.pi * self.noise)
        value = -(misfits + constant + self._log_determinants.mean()).sum() / 2
        if not is_traced(self._system):
            return value
        keys = jax.random.split(self._key, DRAWS // WIDTH)
        simulated = lax.map(partial(_simulated_misfit, self._system), keys)
        change = first_order_only(departure(_surrogate(misfits, simulated)[None]))
        return lax.stop_gradient(value) + change[0]

    @property
    def evidence_error(self) -> Array:
        """The standard error of that estimate."""
        error = self._log_determinants.std(ddof=1) / DRAWS**0.5 * len(self._offset) / 2
        return error * (len(self._y) > DRAWS)

    @cached_property
    def _log_determinants(self) -> Array:
        """Estimates of that of ``I + K / noise``."""
        shape, dtype = (len(self._y), DRAWS), self.noise.dtype
        with eager_unless_traced(self._system):
            if len(self._y) <= DRAWS:
                probes, tol = (
                    DRAWS**0.5 * jnp.eye(*shape, dtype=dtype),
                    _tolerance(self._system, 1e-5, 1e-8),
                )
            else:  # A tenth of the random error.
                probes, tol = jax.random.rademacher(self._key, shape, dtype), 1e-2 / shape[0] ** 0.5
            forms = partial(_log_forms, lax.stop_gradient(self._system), tol)
            return _valid(_in_batches(forms, probes))

    def _covariance(self, x: Array) -> Array:
        def columns(nodes: Array) -> Array:
            zeros = self._system.zeros(WIDTH)
            return self._response(x, zeros, zeros.prior[0].at[nodes, np.arange(WIDTH)].set(1))

        covariance = self.noise * (_in_batches(columns, x) if len(x) else jnp.zeros((0, 0)))
        return (covariance + covariance.T) / 2

    def _deviations(self, x: Array, key: Array, batch: int) -> Array:
        """Matheron's rule: perturb the observations and the prior's mean, and fit again."""
        return self._response(x, *_perturbations(self._system, key, batch))

    def _response(self, x: Array, targets: Rows, loads: Array) -> Array:
        tol = _tolerance(self._system, 1e-4, 1e-9)
        return _valid(_at(_solved(self._system, targets, tol, loads).values, x))

    def _spread_out(self, values: Array) -> Array:
        repeated = jnp.repeat(values[..., None], len(self._offset), -1)
        return repeated.reshape(values.shape + self._shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.kernel!r})"


_misfit = jax.jit(System.misfit)
_power = jax.jit(lambda columns: (columns**2).mean(1))


@jax.jit
def _perturbations(system: System, key: Array, batch: int) -> tuple[Rows, Array]:
    white = system.random(jax.random.fold_in(key, batch), WIDTH)
    return Rows(*(jnp.sqrt(system.noise) * rows for rows in white)), 0 * white.prior[0]


@jax.jit
def _at(values: Array, x: Array) -> Array:
    return values.at[x].get(mode="fill", wrap_negative_indices=False)


def _simulated_misfit(system: System, key: Array) -> Array:
    frozen = lax.stop_gradient(system)
    y = frozen.simulated(key, WIDTH)
    return system.misfit(y, frozen.fitted(y, 1e-5).v)


@jax.jit
def _log_forms(system: System, tol: Any, probes: Array) -> Array:
    colour, transpose = linear_pair(system.coloured, system.zeros(WIDTH).prior)
    return log_forms(lambda z: colour(transpose(z)), probes, tol=tol, max_steps=MAX_STEPS)
