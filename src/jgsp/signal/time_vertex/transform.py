"""The Fourier transform over the nodes and over time at once."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arrays import as_signal, widened
from jgsp.engine.tracing import known
from jgsp.spectral import Basis, gft, igft
from jgsp.spectral.basis import single


def as_series(x: Any, size: int, unit: str = "node") -> Array:
    """Convert to a signal whose second axis is time."""
    x = as_signal(x, size, unit)
    if x.ndim < 2 or not x.shape[1]:
        raise ValueError(
            f"A time-vertex signal needs time as its second axis, so shape ({size}, T) or "
            f"({size}, T, ...), but has shape {x.shape}."
        )
    if (values := known(x)) is not None and not np.isfinite(values).all():
        row, step = np.argwhere(~np.isfinite(values))[0, :2]
        raise ValueError(
            f"The value at {unit} {row}, step {step} is missing or infinite, and would spoil all "
            "others. Fill it in first."
        )
    return x


def joint_fourier(basis: Basis, x: Any) -> Array:
    """Give the coefficients of ``x`` in the waves ``u[n] exp(i ω t) / √T``.

    Shape ``(N, T, ...)`` becomes ``(K, T, ...)``, and complex. The second axis then runs over
    ``ω = 2π numpy.fft.fftfreq(T)``. With a full orthonormal basis the transform is unitary.
    """
    x = widened(as_series(x, len(single(basis).eigenvectors)))
    return jnp.fft.fft(gft(basis, x), axis=1, norm="ortho")


def inverse_joint_fourier(basis: Basis, coefficients: Any) -> Array:
    """Undo :func:`joint_fourier`. The result is complex; take ``.real`` for a real signal."""
    c = widened(as_series(coefficients, len(single(basis).eigenvalues), "eigenvalue"))
    return igft(basis, jnp.fft.ifft(c, axis=1, norm="ortho"))
