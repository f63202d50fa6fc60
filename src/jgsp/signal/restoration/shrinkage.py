"""Denoising by shrinking a signal's Fourier or wavelet coefficients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, get_args

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.arguments import check_choice
from jgsp.engine.arrays import along_rows, as_inexact, non_negative, quotient
from jgsp.engine.padding import in_numpy_if_small, resize
from jgsp.engine.tracing import array_module, departure
from jgsp.filters import Response, apply, mexican_hat
from jgsp.filters.frames import invert
from jgsp.filters.response import as_response, register
from jgsp.filters.routes import operator_of
from jgsp.operators import Operator
from jgsp.signal.inputs import complete, operator_or_basis, without_null_space

Rule = Literal["soft", "hard"]


@register
@dataclass(frozen=True, eq=False)
class _Wiener(Response):
    spectrum: Response
    noise: Array

    _if_infinite = (
        "The spectrum must be a power, but is negative or NaN within the operator's bounds."
    )

    @property
    def _inner(self) -> tuple[Response, ...]:
        return (self.spectrum,)

    def _gains(self, lam: Array) -> Array:
        power = lax.stop_gradient(self.spectrum(lam))
        if power.shape != lam.shape or jnp.iscomplexobj(power):
            raise ValueError(
                "spectrum must give one real power at each eigenvalue. Pass a function, such as "
                "lambda lam: 1 / (1 + lam) or the result of power_spectral_density."
            )
        return _wiener_gains(power, self.spectrum(_beside_poles(lam, power)), self.noise)


@jax.jit
def _beside_poles(lam: Array, power: Array) -> Array:
    """The gain is smooth at a pole, as that of ``1 / λ``, but its slope must be taken nearby."""
    step = jnp.finfo(lam.dtype).eps * jnp.abs(lax.stop_gradient(lam)).max(initial=0)
    return lam + jnp.where(power == jnp.inf, step, 0)


@jax.jit
def _wiener_gains(power: Array, nearby: Array, noise: Array) -> Array:
    is_void = (nearby == jnp.inf) | (nearby + noise**2 == 0)
    total = jnp.where(is_void, 1, nearby + noise**2)
    # The derivative of the larger share would cancel to nothing.
    kept, lost = quotient(jnp.where(is_void, 1, nearby), total), quotient(noise**2, total)
    gains = jnp.where(is_void, 1, jnp.where(kept < 0.5, kept, 1 - lost))
    gains = jnp.where(power == jnp.inf, 1 + departure(gains), gains)
    return jnp.where(power < -1e-3 * noise**2, jnp.nan, gains)  # An estimate may dip just below 0.


def denoise_wiener(
    operator: Any, x: Any, spectrum: Any, noise: Any, *, mean: Any = 0.0, **options: Any
) -> Array:
    """Give the linear estimate of least squared error for a stationary signal in white noise.

    That is the filter ``spectrum / (spectrum + noise²)`` (Perraudin and Vandergheynst 2017). It is
    differentiable in the signal, the noise, the spectrum's parameters and the weights.

    Args:
        operator: An operator, a matrix or a :class:`jgsp.Basis`.
        x: Shape ``(N, ...)``.
        spectrum: The clean signal's power spectral density, as a function of the eigenvalue.
        noise: The standard deviation of the noise.
        mean: The signal's expected value, which it is shrunk towards: one number, one for each
            node, or one for each value.
        options: Those of :func:`jgsp.apply`.

    Examples:
        >>> import jgsp, numpy as np
        >>> L = jgsp.laplacian(jgsp.graphs.path(2))
        >>> z = denoise_wiener(L, [284, 280], lambda lam: 2 / (1 + lam / 2), 1.0, mean=282)
        >>> print(np.round(z.tolist(), 3))
        [283. 281.]
    """
    operator, mean = operator_or_basis(operator), as_inexact(mean)
    x = complete(operator_of(operator), x)
    if mean.shape not in ((), x.shape[:1], x.shape):
        raise ValueError(
            f"mean must be one number, or have shape {x.shape[:1]} or the signal's, "
            f"not {mean.shape}."
        )
    response = _Wiener(as_response(spectrum), non_negative(noise, "noise"))
    mean = array_module(mean).broadcast_to(mean, mean.shape or x.shape[:1])
    mean = complete(operator_of(operator), mean, "Pass a finite mean, such as np.nanmean(x).")
    x, mean = in_numpy_if_small(x, mean)
    mean = along_rows(mean, x).astype(x.dtype)
    y, mean = in_numpy_if_small(apply(response, operator, x - mean, **options), mean)
    return jax.device_put(y + mean)


def denoise_wavelets(
    operator: Any, x: Any, threshold: Any, *, bank: Any = None, rule: Rule = "soft", **options: Any
) -> Array:
    """Shrink the wavelet coefficients, and give the signal whose own are nearest to them.

    The first filter's coefficients are kept whole, and so is each component's mean. The soft rule
    is differentiable in the thresholds; both are in the signal, the bank and the weights.

    Args:
        operator: An operator, a matrix or a :class:`jgsp.Basis`.
        x: Shape ``(N, ...)``.
        threshold: In units of the coefficients: one number, or one for each filter but the first.
        bank: A frame that starts with its low-pass; by default ``mexican_hat(operator)``.
        rule: ``"soft"`` moves each coefficient towards zero by the threshold; ``"hard"`` drops
            those that are smaller, and keeps the rest.
        options: Those of :func:`jgsp.apply`.
    """
    check_choice("rule", rule, get_args(Rule))
    operator = operator_or_basis(operator)
    x = complete(operator_of(operator), x)
    if bank is None:
        operator_of(operator)._refuse_union("The default bank's lambda_max", ", or pass a bank")
    bank = mexican_hat(operator) if bank is None else as_response(bank)

    def noise(x: Array) -> Array:
        c = apply(bank, operator, x, **options)
        if c.ndim != x.ndim + 1:
            raise ValueError("bank must be a list or a bank of filters, with its low-pass first.")
        limits = non_negative(threshold, "threshold", ((), (c.shape[-1] - 1,)))
        removed = _removed(resize(c, operator_of(operator)._matrix.rows), limits, rule)
        return invert(bank, operator, resize(removed, len(c)), **options)

    return less_noise(operator_of(operator), x, noise)


@partial(jax.jit, static_argnames="rule")
def _removed(c: Array, limits: Array, rule: Rule) -> Array:
    wavelets = c[..., 1:]
    limits = jnp.broadcast_to(limits, wavelets.shape).astype(c.real.dtype)
    is_small = jnp.abs(wavelets) <= limits
    safe = jnp.where(is_small, 1, wavelets)
    cut = limits * (safe / jnp.abs(safe)) if rule == "soft" else 0 * limits
    return jnp.concatenate([0 * c[..., :1], jnp.where(is_small, wavelets, cut)], -1)


def less_noise(operator: Operator, x: Array, noise: Callable[[Array], Array]) -> Array:
    """Subtract the noise found in ``x`` without its components' means, which would swamp it."""
    matrix, size = operator._matrix, len(x)
    centred = resize(without_null_space(matrix, resize(x, matrix.rows)), size)
    x, found = in_numpy_if_small(x, noise(centred))
    return jax.device_put(x - found)
