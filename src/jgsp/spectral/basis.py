"""The graph Fourier basis and its transforms."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jgsp.engine.arrays import along_rows, as_signal, check_memory
from jgsp.engine.tracing import eager_unless_traced, require
from jgsp.operators import Operator, as_operator
from jgsp.spectral.eigenpairs import eigenpairs, matmul


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class Basis:
    """An operator's eigenpairs, in order of rising frequency.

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
    """

    eigenvalues: Array
    eigenvectors: Array
    frequencies: Array
    mask: Array
    dual: Array | None
    operator: Operator

    @property
    def _inverse(self) -> Array:
        return (self.eigenvectors if self.dual is None else self.dual).conj().T

    def __repr__(self) -> str:
        return f"Basis({self.operator.size} nodes)"


def fourier_basis(operator: Any) -> Basis:
    """Decompose an operator into eigenpairs, densely.

    To differentiate a filter in the weights, use :func:`jgsp.apply` on the basis. Single
    eigenvalues and eigenvectors have no derivative where an eigenvalue repeats.

    Args:
        operator: An operator or a matrix. A directed one must be diagonalisable.

    Examples:
        >>> import jgsp
        >>> fourier_basis(jgsp.laplacian(jgsp.graphs.ring(4))).eigenvalues.tolist()
        [0.0, 2.0, 2.0, 4.0]
    """
    operator = as_operator(operator)
    is_real = operator._matrix.is_self_transposed
    remedy = "jgsp.apply filters on the operator itself, with no basis."
    check_memory(operator.size, 48 if is_real else 96, "A dense Fourier basis", remedy)
    with eager_unless_traced(operator):
        basis, is_sound = _fourier_basis(operator)
        message = (
            "The operator is not diagonalisable, or too nearly so for this precision, so it has "
            "no Fourier basis. Apply a jgsp.filters.Polynomial, or use the magnetic Laplacian."
        )
        if operator._matrix.reversible:
            return basis
        arrays = basis.eigenvalues, basis.eigenvectors, basis.frequencies
        values, vectors, frequencies = (require(is_sound, message, array) for array in arrays)
        return Basis(values, vectors, frequencies, basis.mask, basis.dual, operator)


@jax.jit
def _fourier_basis(operator: Operator) -> tuple[Basis, Array]:
    matrix, size = operator._matrix, operator.size
    values, vectors, inverse, mask = eigenpairs(
        matrix.hermitian if matrix.reversible else matrix, size
    )
    if not matrix.reversible:
        norms = jnp.sqrt(jnp.where(mask, (vectors * vectors.conj()).real.sum(0), 1))
        vectors, inverse = vectors / norms[None], inverse * norms[:, None]
    elif not operator.hermitian:
        scales = (matrix.at_nodes(matrix.balance) / jnp.sqrt(matrix.at_nodes(matrix.mass)))[:size]
        vectors, inverse = vectors * scales[:, None], inverse / scales[None]
    condition = jnp.linalg.norm(inverse, axis=1).max(initial=0)
    is_sound = condition < min(1e6, 1e-4 / jnp.finfo(vectors.dtype).eps.item())

    frequencies = jnp.abs(values) if jnp.iscomplexobj(values) else values
    if operator.shift:
        radius = jnp.abs(values).max(initial=0)
        frequencies = jnp.where(mask, jnp.abs(1 - values / jnp.where(radius == 0, 1, radius)), 0)
    order = jnp.lexsort((values.imag, -values.real, frequencies, ~mask))
    phases = _phases(vectors)
    dual = None if operator.hermitian else (inverse.conj().T / phases)[:, order]
    vectors = (vectors / phases)[:, order]
    return Basis(values[order], vectors, frequencies[order], mask[order], dual, operator), is_sound


def _phases(vectors: Array) -> Array:
    if not vectors.size:
        return vectors
    sizes = jnp.abs(vectors)
    first = jnp.argmax(sizes >= 0.999 * sizes.max(0, keepdims=True), axis=0, keepdims=True)
    pivots = jnp.take_along_axis(vectors, first, axis=0)
    pivots = jnp.where(pivots == 0, 1, pivots)
    return pivots / jnp.abs(pivots)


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
