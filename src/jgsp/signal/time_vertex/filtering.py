"""Joint filters: a graph filter for each frequency in time, all in one recurrence."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine import fit
from jgsp.engine.arguments import check_choice, checked_tolerance
from jgsp.engine.arrays import as_inexact, widened, working_dtype
from jgsp.engine.matrix import Matrix
from jgsp.engine.series import series
from jgsp.engine.tracing import eager_unless_traced, is_traced, known, nan_unless, require
from jgsp.filters import approximation
from jgsp.filters.response import Response, against, register
from jgsp.filters.routes import (
    DIRECTED,
    REMEDIES,
    TRACED_EXACT_LIMIT,
    Method,
    Options,
    operator_of,
    resolved,
)
from jgsp.operators import Operator
from jgsp.operators.measures import EXACT_LIMIT
from jgsp.signal.time_vertex.transform import as_series
from jgsp.spectral import Basis, fourier_basis
from jgsp.spectral.exact import filter_exactly

_NOT_REAL = (
    "The response would make this real signal complex, since h(λ, -ω) is not the conjugate of "
    "h(λ, ω). Write it in abs(omega), or pass a complex signal."
)


@register
@dataclass(frozen=True, eq=False)
class _Slices(Response):
    """The bank ``function(λ, ω)``, with a filter for each ``ω``; raised, if it has an offset."""

    function: Callable[[Array, Array], Any] = field(metadata={"static": True})
    steps: int = field(metadata={"static": True})
    omegas: Any
    offset: Any = None

    def _at(self, lam: Array, omegas: Any) -> Array:
        gains, shape = as_inexact(self.function(*against(lam, omegas))), (len(lam), len(omegas))
        if gains.ndim and gains.shape[:2] != shape:
            raise ValueError(
                f"Given lam and omega of shape {shape}, the response returned {gains.shape}. "
                "It must keep their shape; a bank appends an axis."
            )
        return gains if gains.ndim else jnp.broadcast_to(gains, shape)

    def _gains(self, lam: Array) -> Array:
        gains, last = self._at(lam, self.omegas), slice(self.steps // 2, self.steps // 2 + 1)
        if self.steps % 2 == 0:  # Then π and -π are one wave, which gets their mean gain.
            gains = _averaged(gains, self._at(lam, -self.omegas[last]), last.start)
        # The quarter keeps gains of at most 1 so, and their fit then needs nothing that is traced.
        return gains if self.offset is None else (gains + self.offset) / 4

    @property
    def _jumps(self) -> bool:
        gains = self.function(*against(as_inexact(np.ones(7)), self.omegas))
        return jnp.issubdtype(jnp.result_type(gains), np.bool_)


@partial(jax.jit, static_argnames="column")
def _averaged(gains: Array, others: Array, column: int) -> Array:
    return gains.at[:, column].set((gains[:, column] + others[:, 0]) / 2)


def joint_filter(
    response: Callable[[Array, Array], Any],
    operator: Any,
    x: Any,
    *,
    order: int | None = None,
    tol: float | None = None,
    max_order: int = 2048,
    method: Method = "auto",
) -> Array:
    """Multiply the :func:`joint_fourier` coefficients by ``response(λ, ω)``, without a basis.

    Time is periodic. The result is differentiable in the signal, the edge weights and whatever the
    response closes over. The options and the errors are those of :func:`jgsp.apply`.

    Args:
        response: A JAX function of two arrays of one shape: eigenvalues, and frequencies from
            ``-π`` to ``π`` radians a step. ``exp(-1j ω)`` delays by one step. A bank appends axes.
        operator: An operator, a matrix or a :class:`Basis`.
        x: Shape ``(N, T, ...)``.
        order: Use polynomials of this degree in ``λ``, whatever their error.
        tol: The error allowed, relative to the response's peak times the signal's norm.
        max_order: The highest degree to try for ``tol``.
        method: ``"chebyshev"``, ``"exact"``, or ``"auto"``, which is the first unless the operator
            is small and Hermitian.

    Returns:
        The shape and floating type of ``x``, and then a bank's axes.
    """
    if not callable(response) or isinstance(response, Response):
        raise TypeError(
            "The response must be a function of lam and omega, as in lambda lam, omega: "
            "heat(lam) * jnp.cos(omega). The order of arguments is (response, operator, signal)."
        )
    check_choice("method", method, ("auto", "chebyshev", "exact"))
    options = Options(order, tol, max_order, method)
    operator = resolved(operator, _Slices(response, 0, None), options)
    whole = operator_of(operator)
    x = as_series(x, whole.size)
    steps, dtype = x.shape[1], working_dtype(x.dtype)
    is_real = not (jnp.iscomplexobj(x) or whole._single().is_complex)
    omegas = 2 * np.pi * (np.fft.rfftfreq if is_real else np.fft.fftfreq)(steps)
    bank = _Slices(response, steps, omegas.astype(dtype))

    spectra = _forward(x, is_real=is_real)
    is_tiny = method == "auto" and order is None and whole.size <= TRACED_EXACT_LIMIT
    is_tiny &= whole.hermitian  # A skew basis magnifies rounding by the spread of the degrees.
    filtered = None
    if not (isinstance(operator, Basis) or method == "exact" or is_tiny):
        filtered = _by_series(bank, whole, spectra, options)
    if filtered is None:
        filtered = _by_basis(bank, operator, spectra)
    y = _backward(filtered, steps=steps, is_real=is_real, dtype=x.dtype)
    return require(_keeps_real(bank, whole), _NOT_REAL, y) if is_real else y


def _keeps_real(bank: _Slices, operator: Operator) -> Array:
    interval = approximation.interval_of(operator, bank.omegas.dtype)
    with jax.ensure_compile_time_eval():
        points = fit.sample_points(interval, 256)
        return _are_conjugate(bank(points), replace(bank, omegas=-bank.omegas)(points))


@jax.jit
def _are_conjugate(first: Array, second: Array) -> Array:
    return ~(jnp.abs(first - second.conj()) > 100 * jnp.finfo(first.dtype).eps * _peak(first)).any()


@jax.jit
def _peak(gains: Array) -> Array:
    sizes = jnp.abs(lax.stop_gradient(gains))
    return sizes.max((0, 1), where=jnp.isfinite(sizes), initial=0, keepdims=True)


@partial(jax.jit, static_argnames="is_real")
def _forward(x: Array, *, is_real: bool) -> Array:
    return (jnp.fft.rfft if is_real else jnp.fft.fft)(widened(x), axis=1)


@partial(jax.jit, static_argnames=("steps", "is_real", "dtype"))
def _backward(spectra: Array, *, steps: int, is_real: bool, dtype: Any) -> Array:
    if is_real:
        return jnp.fft.irfft(spectra, steps, axis=1).astype(dtype)
    return jnp.fft.ifft(spectra, axis=1)


def _by_series(bank: _Slices, operator: Operator, spectra: Array, options: Options) -> Array | None:
    """Filter by polynomials; give ``None`` where a basis can and must take over."""
    dtype, (order, _, max_order, method) = bank.omegas.dtype, options
    tol = checked_tolerance(options.tol, dtype, *approximation.TOLERANCES)
    verdict: Any
    if not operator._matrix.reversible:
        verdict = DIRECTED
    elif order is None and bank._jumps:
        verdict = approximation.TOO_SHARP
    else:
        if order is None:
            bank = _raised(bank, operator)
            fitted = approximation.with_tolerance(bank, operator, dtype, tol / 3, max_order, False)
        else:
            fitted = approximation.with_order(bank, operator, dtype, order)
        verdict = known(fitted.verdict)
    if verdict is None or verdict == approximation.FINE:
        parts = fitted.coefficients(), bank.offset, fitted.interval, fitted.degrees, fitted.verdict
        return _paired_series(operator._matrix, spectra, *parts)
    if method == "auto" and order is None and operator.size <= EXACT_LIMIT:
        return None
    if verdict == DIRECTED:
        raise ValueError(
            "A directed operator has complex eigenvalues, where a Chebyshev fit does not hold. "
            'Use method="exact", or the magnetic Laplacian.'
        )
    raise ValueError(REMEDIES[int(verdict)].format(tol=tol, max_order=max_order))


def _raised(bank: _Slices, operator: Operator) -> _Slices:
    """Lift all slices towards the joint peak; a faint one would be held to its own, and fail."""
    interval = approximation.interval_of(operator, bank.omegas.dtype)
    with jax.ensure_compile_time_eval():
        return replace(
            bank, offset=2 * jnp.minimum(_peak(bank(fit.sample_points(interval, 256))), 1)
        )


@jax.jit
def _paired_series(
    matrix: Matrix,
    spectra: Array,
    coefficients: Array,
    offset: Any,
    interval: Array,
    degrees: Any,
    verdict: Any,
) -> Array:
    coefficients = coefficients if offset is None else (4 * coefficients).at[:1].add(-offset)
    coefficients = nan_unless(verdict == approximation.FINE, coefficients)
    one = partial(series, matrix, interval=interval, degrees=degrees)
    return jax.vmap(one, 1, 1)(coefficients, spectra)  # The engine folds this into its channels.


def _by_basis(bank: _Slices, operator: Operator | Basis, spectra: Array) -> Array:
    with eager_unless_traced(operator):
        basis = operator if isinstance(operator, Basis) else fourier_basis(operator)
    if not is_traced((basis, spectra)):  # Inside vmap, its checks could only give NaN.
        filter_exactly(bank, basis, jnp.zeros(len(spectra), spectra.dtype))

    def one(index: Any, x: Array) -> Array:
        return filter_exactly(lambda lam: bank(lam)[:, index], basis, x)

    return jax.vmap(one, (0, 1), 1)(np.arange(len(bank.omegas)), spectra)
