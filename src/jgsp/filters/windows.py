"""Single filters that are scaled by ``lambda_max``, and windowed Fourier transforms."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jgsp.engine.arrays import along_rows, as_inexact, as_signal, check_memory
from jgsp.engine.tracing import eager_unless_traced, require
from jgsp.filters.application import apply
from jgsp.filters.designs import Design
from jgsp.filters.frames import synthesize
from jgsp.filters.response import Response, against, as_response, register
from jgsp.filters.wavelets import positive, spectrum_top
from jgsp.spectral import Basis
from jgsp.spectral.basis import in_precision_of, single


@register
@dataclass(frozen=True, eq=False)
class Wave(Design):
    """``cos(time arccos(1 - speed² λ / 2 top))``, which solves the wave equation in steps of 1."""

    time: Any
    speed: Any
    top: Any
    _is_monotone = False

    def _gains(self, lam: Array) -> Array:
        lam, time, speed, top = against(lam, self.time, self.speed, self.top)
        u = speed**2 * lam / (4 * top)
        # The root's slope is infinite at zero, though the response's is not; its series is safe.
        is_small = jnp.abs(u) * (1 + time**2) < 0.05
        small, total = jnp.where(is_small, u, 0), jnp.ones_like(u)
        for n in range(12, -1, -1):
            total = 1 + total * small * (n**2 - time**2) / ((n + 0.5) * (n + 1))
        angle = 2 * jnp.arcsin(jnp.sqrt(jnp.where(is_small | (u >= 1), 0.5, u)))
        # Loose bounds can reach u = 1, where the formula ends; so fade out after the spectrum does.
        room = jnp.minimum(1 - speed**2 / 4, 0.4)
        fading = jax.scipy.special.erfc(5 + 10 * (u - 1) / room) / 2
        return fading * jnp.where(is_small, total, jnp.cos(time * angle))


def wave(operator: Any, time: Any = 10.0, speed: Any = 1.0) -> Wave:
    """Make the filter that lets a displacement travel as a wave (Grassi et al. 2016).

    Args:
        operator: An operator, a basis, or a number to take for ``lambda_max``.
        time: How many steps it travels. An array makes a bank.
        speed: Below 2, in units of ``1 / √λmax``. An array makes a bank.
    """
    top = spectrum_top(operator)
    with eager_unless_traced(top, speed):
        speed = as_inexact(speed)
        message = "speed must be at least 0 and below 2, where the wave becomes unstable."
        speed = require(((speed >= 0) & (speed < 2)).all(), message, speed)
        return Wave(as_inexact(time), speed, top)


@register
@dataclass(frozen=True, eq=False)
class Expwin(Design):
    """A band whose infinitely smooth edges are ``width`` wide, and centred on its ends."""

    low: Any
    high: Any
    width: Any
    slope: Any
    _is_monotone = False

    def _gains(self, lam: Array) -> Array:
        ends = [0.0 if end is None else end for end in (self.low, self.high)]
        lam, low, high, width, slope = against(lam, *ends, self.width, self.slope)

        def rise(distance: Array) -> Array:
            u = 0.5 + distance / width
            is_between = jnp.abs(u - 0.5) < 0.5
            safe = jnp.where(is_between, u, 0.5)
            return jnp.where(is_between, jax.nn.sigmoid(slope / (1 - safe) - slope / safe), u > 0.5)

        gains = jnp.ones_like(lam) if self.low is None else rise(lam - low)
        return gains if self.high is None else gains * rise(high - lam)


def expwin(operator: Any, low: Any = None, high: Any = 0.2, *, slope: Any = 1.0) -> Expwin:
    """Make a smooth window whose gain is 1/2 at its ends.

    Args:
        operator: An operator, a basis, or a number to take for ``lambda_max``.
        low: The lower end, as a fraction of ``λmax``; ``None`` makes a low-pass.
        high: The upper end; ``None`` makes a high-pass.
        slope: The larger, the steeper the edges.
    """
    top = spectrum_top(operator)
    with eager_unless_traced(top, low, high, slope):
        low, high = (None if end is None else top * as_inexact(end) for end in (low, high))
        return Expwin(low, high, top, positive(slope, "slope"))


@register
@dataclass(frozen=True, eq=False)
class Gabor(Response):
    """The bank ``window(λ - centres)``."""

    window: Response
    centres: Array

    @property
    def _inner(self) -> tuple[Response, ...]:
        return (self.window,)

    def _gains(self, lam: Array) -> Array:
        return self.window(jnp.subtract(*against(lam, self.centres)))


def gabor(window: Any, centres: Any) -> Gabor:
    """Slide a window along the spectrum: the bank ``window(λ - centre)``.

    Args:
        window: A response that is centred on 0, and so sees negative arguments too.
        centres: An array, or a :class:`jgsp.Basis`, which stands for its eigenvalues.
    """
    centres = single(centres).eigenvalues if isinstance(centres, Basis) else as_inexact(centres)
    return Gabor(as_response(window), centres)


def _modulations(window: Any, basis: Basis, x: Array) -> tuple[Response, Array]:
    """Check the arguments; give the window, and the number of nodes that scales the atoms."""
    window, size = as_response(window), single(basis).operator.size
    if basis.dual is not None or window(basis.eigenvalues).ndim != 1:
        raise ValueError(
            "The windowed Fourier transform needs one window and a Hermitian operator."
        )
    basis.operator._refuse_union("A windowed Fourier transform")
    needed = 4 * len(basis.eigenvalues) * x.size * x.dtype.itemsize
    check_memory(needed, f"A windowed transform of {size:,} nodes", "Use a basis of fewer pairs.")
    return window, basis.operator._matrix.live.sum().astype(x.real.dtype)


def windowed_fourier(window: Any, basis: Basis, x: Any) -> Array:
    """Give the Fourier coefficients of ``x`` as seen through a window at each node.

    Entry ``[i, k]`` is ``N ⟨x, uₖ window(L) δᵢ⟩`` (Shuman, Ricaud and Vandergheynst 2016). Like
    :func:`jgsp.gft`, it depends on the choice of eigenvectors.

    Returns:
        Shape ``(N, ..., K)`` for a signal of shape ``(N, ...)``.
    """
    x = as_signal(x, single(basis).operator.size)
    window, size = _modulations(window, basis, x)
    modulated = x[..., None] * _across_channels(basis.eigenvectors, x.ndim).conj()
    # The window is that of the whole operator, even if the basis has only some pairs.
    whole = basis if len(basis.eigenvalues) == len(x) else basis.operator
    return size * synthesize(window, whole, in_precision_of(x, modulated))


def inverse_windowed_fourier(window: Any, basis: Basis, coefficients: Any) -> Array:
    """Undo :func:`windowed_fourier`. The window's atom at each node must not be zero."""
    c = as_signal(coefficients, single(basis).operator.size)
    if c.shape[1:][-1:] != c.shape[:1] or len(basis.eigenvalues) != len(c):
        raise ValueError(
            f"Inverting needs a full basis and coefficients of shape (N, ..., N), not {c.shape}."
        )
    window, size = _modulations(window, basis, c[..., 0])
    vectors, gains = basis.eigenvectors, jnp.abs(window(basis.eigenvalues)) ** 2
    energies = jnp.where(basis.mask, (jnp.abs(vectors) ** 2 * gains[None]).sum(1), 1)
    message = "The window vanishes on all that some node sees. Make it non-zero at λ = 0."
    energies = require(energies.min() > jnp.finfo(c.dtype).eps * gains.max(), message, energies)
    total = (apply(window, basis, c) * _across_channels(vectors, c.ndim - 1)).sum(-1)
    return in_precision_of(c, total / along_rows(size * energies, total))


def _across_channels(vectors: Array, axes: int) -> Array:
    return jnp.expand_dims(vectors, range(1, axes))
