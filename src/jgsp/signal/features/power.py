"""The power spectral density of a stationary signal (Perraudin and Vandergheynst 2017)."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arguments import count
from jgsp.engine.arrays import as_signal, matmul, widened
from jgsp.engine.padding import resize
from jgsp.engine.tracing import eager_unless_traced, require
from jgsp.filters import gabor
from jgsp.filters.designs import Design
from jgsp.filters.estimates import random_probes
from jgsp.filters.response import against, register
from jgsp.filters.routes import operator_of
from jgsp.filters.wavelets import spectrum_top
from jgsp.operators import Operator, as_operator
from jgsp.signal.features import blockwise
from jgsp.signal.features.energies import Bell, signal_energies

_EMPTY = 1e-8
"""A band's count of eigenvalues below this share of the largest is mostly the filter's error."""


@register
@dataclass(frozen=True, eq=False)
class PowerSpectrum(Design):
    """The variance of a signal's Fourier coefficient at each eigenvalue: a smooth response.

    Attributes:
        centres: The bands' frequencies, evenly spaced from 0 to ``λmax``.
        powers: The mean variance in each band.
        counts: The sum of each band's squared window over the eigenvalues. A band with a count
            near zero holds no eigenvalue, and the response bridges it.
    """

    centres: Array
    powers: Array
    counts: Array
    _is_monotone = False

    def _gains(self, lam: Array) -> Array:
        steps = jnp.subtract(*against(lam, self.centres)) / (self.centres[1] - self.centres[0])
        trust = jnp.log(self.counts / (1 + self.counts) + _EMPTY)
        return matmul(jax.nn.softmax(against(lam, trust)[1] - 2 * steps**2), self.powers)


def power_spectral_density(
    operator: Any,
    x: Any,
    *,
    num_bands: int = 30,
    remove_mean: bool = True,
    key: Any = None,
    samples: int = 64,
    **options: Any,
) -> PowerSpectrum:
    """Estimate the response ``p`` for which the signals have covariance ``p(L)``.

    A band's power is the signals' energy in a Gaussian window, over that of white noise. Even one
    signal will do on a large graph, since a band averages many eigenvalues.

    Args:
        operator: A Hermitian operator, a matrix or a :class:`Basis`.
        x: Shape ``(N, ...)``; all columns are draws of one process.
        num_bands: More resolve finer detail, with more noise.
        remove_mean: First subtract one number, the mean over all nodes and columns.
        key: A JAX random key or an integer, for the white noise; by default 0.
        samples: The number of white signals; with as many as there are nodes they add no error.
        options: Those of :func:`jgsp.apply`.
    """
    whole = as_operator(operator_of(operator))
    if not whole.hermitian:
        raise ValueError(
            "A covariance is Hermitian, so the operator must be. Use the combinatorial, symmetric "
            "or magnetic Laplacian."
        )
    whole._refuse_union("One power spectral density")
    x, num_bands = widened(as_signal(x, whole.size)), count(num_bands, "num_bands", 2)
    if not x.size:
        raise ValueError(f"There is no signal to estimate from: x has shape {x.shape}.")
    top = spectrum_top(operator)
    with eager_unless_traced(top):
        centres = top * np.linspace(0, 1, num_bands, dtype=top.dtype)
        bank = gabor(Bell(2**0.5 * centres[1]), centres)
    operator = blockwise.prepared(bank, operator, options)
    whole = operator_of(operator)
    x, is_finite = _columns(whole, resize(x, whole.size), remove_mean=bool(remove_mean))
    x = require(is_finite, "x has missing or infinite readings. Fill them in first.", x)
    filtered = blockwise.planned(bank, operator, x.dtype, options)[0]
    noise = random_probes(whole, key, samples)[0].astype(x.real.dtype)
    energies, counts = (signal_energies(filtered, v, (num_bands,)) for v in (x, noise))
    return PowerSpectrum(centres, *_powers(energies, counts, x.shape[1], samples))


@partial(jax.jit, static_argnames="remove_mean")
def _columns(operator: Operator, x: Array, *, remove_mean: bool) -> tuple[Array, Array]:
    live = operator._matrix.live[: len(x), None]
    x = jnp.where(live, x.reshape(len(x), math.prod(x.shape[1:])), 0)
    for _ in range(2 * remove_mean):  # The second pass removes the first one's rounding.
        x = jnp.where(live, x - x.mean(1).sum() / live.sum(dtype=x.dtype), 0)
    return x, jnp.isfinite(x).all()


@jax.jit
def _powers(energies: Array, counts: Array, signals: int, samples: int) -> tuple[Array, Array]:
    energies, counts = energies.sum(0) / signals, counts.sum(0) / samples
    floor = _EMPTY * counts.max()  # An empty band gets the mean power.
    return (energies + floor * energies.sum() / counts.sum()) / (counts + floor), counts
