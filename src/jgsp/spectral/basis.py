"""The graph Fourier basis and its transforms."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jgsp.engine.arrays import along_rows, as_signal, matmul
from jgsp.operators import Operator


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class Basis:
    """An operator's eigenpairs, or the first few, in order of rising frequency.

    Attributes:
        eigenvalues: Shape ``(K,)``. Copies of a repeated eigenvalue are exactly equal.
        eigenvectors: One a column, shape ``(N, K)``. The first entry of largest magnitude, to
            within 0.1 %, is real and positive.
        frequencies: ``λ`` for a Laplacian (``|λ|`` if directed), and ``|1 - λ / ρ|`` for a shift
            of spectral radius ``ρ``.
        mask: Which pairs are not padding. Padded ones come last and are zero.
        dual: Columns with ``dual.conj().T @ eigenvectors = I``; ``None`` if the basis is
            orthonormal, and so its own dual.
        operator: The operator that was decomposed.
        cuts_eigenspace: Whether the last eigenvalue has further copies, which were left out. Its
            vectors here are then an arbitrary part of its eigenspace.
    """

    eigenvalues: Array
    eigenvectors: Array
    frequencies: Array
    mask: Array
    dual: Array | None
    operator: Operator
    cuts_eigenspace: Array

    @property
    def _inverse(self) -> Array:
        return (self.eigenvectors if self.dual is None else self.dual).conj().T

    @property
    def T(self) -> Basis:
        """The basis of the operator's transpose."""
        if self.dual is None and not jnp.iscomplexobj(self.eigenvectors):
            return self
        dual = None if self.dual is None else self.eigenvectors.conj()
        return replace(self, eigenvectors=self._inverse.T, dual=dual, operator=self.operator.T)

    def __repr__(self) -> str:
        size, shape = self.operator.size, getattr(self.eigenvalues, "shape", ())
        part = f", {shape[-1]} pairs" if shape and shape[-1] != size else ""
        return f"Basis({size} nodes{part})"


def single(basis: Basis) -> Basis:
    """Refuse anything but one basis."""
    if not isinstance(basis, Basis):
        raise TypeError(
            f"Expected a Basis, but got {type(basis).__name__}. Make one with jgsp.fourier_basis."
        )
    basis.operator._single()
    return basis


def in_precision_of(signal: Array, result: Array) -> Array:
    """Cast a result to the signal's floating type, or to its complex counterpart."""
    is_complex = jnp.iscomplexobj(result)
    return result.astype(
        jnp.promote_types(signal.dtype, jnp.complex64) if is_complex else signal.dtype
    )


def gft(basis: Basis, x: Any) -> Array:
    """Give the graph Fourier coefficients of ``x``: shape ``(N, ...)`` becomes ``(K, ...)``."""
    x = as_signal(x, len(single(basis).eigenvectors))
    return _gft(basis, x)


@jax.jit
def _gft(basis: Basis, x: Array) -> Array:
    return in_precision_of(x, matmul(basis._inverse, x))


def igft(basis: Basis, coefficients: Any) -> Array:
    """Give the signal with these Fourier coefficients: ``(K, ...)`` becomes ``(N, ...)``."""
    coefficients = as_signal(coefficients, len(single(basis).eigenvalues), "eigenvalue")
    return in_precision_of(coefficients, matmul(basis.eigenvectors, coefficients))


def convolve(basis: Basis, x: Any, y: Any) -> Array:
    """Multiply two signals' Fourier coefficients; axes that one of them lacks are broadcast.

    On the directed ring this is circular convolution over ``√N``, and complex like the basis.
    By its definition it depends on the choice of eigenvectors.
    """
    first, second = gft(basis, x), gft(basis, y)
    return igft(basis, along_rows(first, second) * along_rows(second, first))
