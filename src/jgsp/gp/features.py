"""Features of whole graphs: how a signal's energy is spread over the frequencies.

Each is a sum over eigenpairs of a function of the eigenvalue, so node order, padding and the basis
within an eigenspace change nothing. They are pure, and a spectrum in NumPy stays in NumPy.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arguments import count
from jgsp.engine.arrays import as_inexact, as_signal, matmul, widened
from jgsp.engine.tracing import require
from jgsp.filters.designs import Design
from jgsp.filters.response import against, as_response, register
from jgsp.hodge import HodgeBasis
from jgsp.hodge.filters import PARTS
from jgsp.spectral import Basis, gft
from jgsp.spectral.basis import single

SLACK = 1e-5
"""An eigenvalue this far above a frequency, relative to the range, is on it but for rounding."""
_HAT = 2 * math.sqrt(2 / 3) * math.pi**-0.25


class Spectrum(NamedTuple):
    """A signal in the Fourier domain.

    Attributes:
        eigenvalues: Shape ``(K,)``.
        coefficients: Shape ``(K, C)``, with a column for each channel. Padding is zero.
    """

    eigenvalues: Any
    coefficients: Any

    def only(self, pairs: Any) -> Spectrum:
        """Keep the marked eigenpairs' share of the signal."""
        return self._replace(coefficients=pairs[:, None] * self.coefficients)


def spectrum(basis: Basis, x: Any, *, oriented: bool = True) -> Spectrum:
    """Transform a signal of shape ``(N, ...)`` once, for all the features to use.

    Args:
        basis: A real basis, usually that of the symmetric Laplacian.
        x: The signal.
        oriented: Pass ``False`` for plain attributes of edges or faces, which keep their sign when
            a cell is flipped. Their energies are the mean over all orientations, and only those
            of single channels have a meaning.
    """
    vectors = single(basis).eigenvectors
    basis.operator._refuse_union("One spectrum")
    x = widened(as_signal(x, len(vectors)))
    if jnp.iscomplexobj(vectors) or jnp.iscomplexobj(x):
        raise TypeError("Features need a real basis and signal. Use an undirected graph.")
    x = x.reshape(len(x), math.prod(x.shape[1:]))
    coefficients = gft(basis, x) if oriented else unoriented(basis._inverse, x)
    message = "This basis cuts through its last eigenspace. Take more or fewer pairs."
    return Spectrum(basis.eigenvalues, require(~basis.cuts_eigenspace, message, coefficients))


def unoriented(transform: Any, x: Any) -> Any:
    """Give the root mean square of ``transform @ x`` over all signs of the rows of ``x``."""
    return _root(_product(transform**2, x**2))


def hodge_spectra(basis: HodgeBasis, x: Any, *, oriented: bool = True) -> dict[str, Spectrum]:
    """Give the :func:`spectrum` of each part: ``"gradient"``, ``"curl"`` and ``"harmonic"``."""
    if not isinstance(basis, HodgeBasis):
        raise TypeError(f"Expected jgsp.hodge.fourier_basis(complex), not {type(basis).__name__}.")
    whole = spectrum(basis, x, oriented=oriented)
    return {part: whole.only(getattr(basis, part)) for part in PARTS}


def fourier_energies(spectrum: Spectrum, points: int = 30, top: float = 2.0) -> Array:
    """Give the energy up to each of so many frequencies from 0 to ``top``: ``(C, points)``.

    These are the features of FT-GP (Opolka et al. 2023). The last also counts all beyond ``top``.

    Examples:
        >>> import jgsp
        >>> basis = jgsp.fourier_basis(jgsp.laplacian(jgsp.graphs.ring(4), "symmetric"))
        >>> print(fourier_energies(spectrum(basis, [2, 0, 0, 0]), 3).round(4))
        [[1. 3. 4.]]
    """
    limits = np.r_[np.linspace(0, top, count(points, "points", 2))[:-1] + SLACK * top, np.inf]
    return _product(spectrum.coefficients.T**2, spectrum.eigenvalues[:, None] <= limits[None])


@register
@dataclass(frozen=True, eq=False)
class Wavelets(Design):
    """The bank of WT-GP: each filter is ``1 / (1 + low λ)`` plus Mexican hats of ``bands * λ``.

    Args:
        low: Shape ``(F,)``.
        bands: Shape ``(F, B)``.
    """

    low: Any
    bands: Any
    _is_monotone = False

    @classmethod
    def random(cls, seed: Any = 0, num_filters: int = 10, num_bands: int = 3) -> Wavelets:
        """Draw the scales that the paper starts from, for a spectrum in about [0, 2]."""
        uniform, size = np.random.default_rng(seed).uniform, count(num_filters, "num_filters", 1)
        shape = size, count(num_bands, "num_bands", 1)
        return cls(as_inexact(uniform(4, 6, size)), as_inexact(uniform(0.1, 5, shape)))

    def _gains(self, lam: Array) -> Array:
        squares = jnp.multiply(*against(lam, self.bands)) ** 2
        hats = _HAT * (squares * jnp.exp(-squares / 2)).sum(-1)
        return 1 / (1 + jnp.multiply(*against(lam, self.low))) + hats


def wavelet_energies(bank: Any, spectrum: Spectrum) -> Array:
    """Give the norm of each channel after each filter: ``(C, F)``. These are WT-GP's features."""
    return filtered_norms(bank, spectrum.eigenvalues, spectrum.coefficients.T**2)


def filtered_norms(bank: Any, eigenvalues: Any, powers: Any) -> Array:
    """Give those norms from the energy at each eigenvalue, which is the last axis of ``powers``."""
    return _root(_product(powers, _gains(bank, eigenvalues) ** 2))


def hodgelet_energies(bank: Any, spectra: Mapping[str, Spectrum]) -> dict[str, Array]:
    """Give the :func:`wavelet_energies` of each part (Alain et al. 2024), for a kernel each.

    ``bank`` serves all parts, or is a dictionary with one for each.
    """
    banks = bank if isinstance(bank, Mapping) else dict.fromkeys(spectra, bank)
    return {part: wavelet_energies(banks[part], own) for part, own in spectra.items()}


def cross_energies(spectrum: Spectrum, bands: int = 10, top: float = 2.0) -> Array:
    """Give ``Xᵀ g(L) X`` for Gaussian bands ``g`` from 0 to ``top``: ``(bands, C, C)``.

    The entries off the diagonal say which channels lie near which, at each scale. The bands'
    standard deviation is their spacing, and the last also counts all beyond ``top``.
    """
    lam, coefficients = spectrum
    xp, last = _module(lam, coefficients), count(bands, "bands", 2) - 1
    steps = (
        xp.minimum(lam * (last / top), last)[None] - xp.arange(last + 1, dtype=lam.dtype)[:, None]
    )
    return _product(xp.exp(-(steps**2) / 2)[:, None] * coefficients.T[None], coefficients)


def cross_features(spectrum: Spectrum, bands: int = 10, top: float = 2.0) -> Array:
    """Give the signed roots of the upper triangles of :func:`cross_energies`.

    Below about 0.3 the root turns into a line, so as not to magnify rounding.
    """
    rows, columns = np.triu_indices(spectrum.coefficients.shape[1])
    return signed_root(cross_energies(spectrum, bands, top)[:, rows, columns])


def signed_root(values: Any) -> Any:
    return values * (values**2 + 0.1) ** -0.25


def _gains(bank: Any, eigenvalues: Any) -> Array:
    gains = as_response(bank)(eigenvalues)
    return gains.reshape(len(gains), math.prod(gains.shape[1:]))


def _module(*arrays: Any) -> Any:
    return np if all(isinstance(array, np.ndarray) for array in arrays) else jnp


def _product(left: Any, right: Any) -> Any:
    if _module(left, right) is np:
        return left @ right.astype(left.dtype)
    return matmul(left, right.astype(jnp.result_type(left)))


def _root(squares: Any) -> Any:
    """Take the root, with a zero derivative at zero: a channel is often absent from a graph."""
    xp, is_empty = _module(squares), squares <= 0
    return xp.where(is_empty, 0, xp.sqrt(xp.where(is_empty, 1, squares)))
