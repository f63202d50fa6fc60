"""Bases that respect the Hodge decomposition.

The lower Laplacian minus the upper one has the full one's eigenvectors, with the gradients at
``λ`` and the curls at ``-λ``. It therefore keeps the two apart where they share an eigenvalue.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp import spectral
from jgsp.engine.arguments import count as checked_count
from jgsp.engine.arrays import check_memory, inner, matmul
from jgsp.engine.blocks import Blocks
from jgsp.engine.matrix import Matrix
from jgsp.engine.tracing import departure, eager_unless_traced, is_traced, require
from jgsp.hodge.complex import Complex, check_complex
from jgsp.hodge.decomposition import parts_of
from jgsp.hodge.homology import betti
from jgsp.hodge.operators import combination, laplacian
from jgsp.hodge.unions import refuse_union
from jgsp.operators import Operator
from jgsp.spectral import Basis
from jgsp.spectral.eigenpairs import eigenpairs, snapped
from jgsp.spectral.signs import phases

SPARE = 8
"""Extra random signals, with which those that span the harmonic space are well conditioned."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class HodgeBasis(Basis):
    """A :class:`jgsp.Basis` in which each vector belongs to one part.

    Attributes:
        k: The rank of its signals.
    """

    _signs: Array
    _signed: Operator
    k: int = field(metadata={"static": True})

    @property
    def gradient(self) -> Array:
        """Which vectors are gradients."""
        return self._signs > 0

    @property
    def curl(self) -> Array:
        """Which vectors are curls."""
        return self._signs < 0

    @property
    def harmonic(self) -> Array:
        """Which vectors are harmonic."""
        return self.mask & (self._signs == 0)

    @property
    def T(self) -> HodgeBasis:
        transposed: Any = super().T
        return replace(transposed, _signed=self._signed.T)


def fourier_basis(
    complex: Complex, k: int = 1, count: int | None = None, **options: Any
) -> HodgeBasis:
    """Decompose the Hodge Laplacian of rank ``k`` so that each vector belongs to one part.

    The vectors are orthonormal under that rank's weights. ``count`` asks for only the lowest
    pairs, and the options are those of :func:`jgsp.fourier_basis`.

    Examples:
        >>> basis = fourier_basis(Complex.from_triangles([(0, 1, 2)]))
        >>> basis.eigenvalues.tolist(), basis.curl.tolist()
        ([3.0, 3.0, 3.0], [False, False, True])
    """
    full, signed = laplacian(complex, k), combination(complex, k, (1, -1))
    with eager_unless_traced(full):
        if count is None:
            basis = spectral.fourier_basis(signed, **options)
            return _sorted(basis, jnp.abs(basis.eigenvalues), full, int(k))
        refuse_union(complex, "Taking the lowest pairs")
        count = checked_count(count, "count", 1)
        return _sorted(*_rotated(spectral.fourier_basis(full, count, **options), signed), full, k)


@jax.jit
def _rotated(basis: Basis, signed: Operator) -> tuple[Basis, Array]:
    """Turn some of the full Laplacian's vectors into the signed one's; also give the former's λ."""
    vectors, lam = basis.eigenvectors, basis.eigenvalues
    mass = signed._matrix.at_nodes(signed._matrix.mass)[: len(vectors), None]
    small = inner(mass * vectors, signed @ vectors)
    # Harmonic vectors and padding stay as they are, on diagonal entries of their own.
    is_free = lam > 0
    beyond = jnp.where(is_free.any(), lax.stop_gradient(lam).max(), 1)
    small = jnp.where(is_free[:, None] & is_free[None], (small + small.T) / 2, 0)
    small += jnp.diag(jnp.where(is_free, 0, (2 + jnp.arange(len(lam)) / len(lam)) * beyond))
    values, turn, *_ = eigenpairs(Matrix(None, small.astype(lam.dtype)), len(lam))
    sizes, mask = (matmul(weights.astype(lam.dtype), turn**2) for weights in (lam, basis.mask))
    is_free = values < 1.5 * beyond
    sizes, values = jnp.where(is_free, sizes, 0), jnp.where(is_free, values, 0)
    vectors = matmul(vectors, turn)

    # A cut through an eigenspace that both parts share leaves mixed vectors; keep the larger part.
    is_mixed = basis.cuts_eigenspace & (jnp.abs(values) < 0.999 * sizes)
    values = jnp.where(is_mixed, jnp.where(values < 0, -sizes, sizes), values)
    pure = vectors + (signed @ vectors) / jnp.where(is_mixed, values, 1)[None]
    squares = jnp.where(is_mixed[None], (mass * pure**2).sum(0, keepdims=True), 1)
    vectors = jnp.where(is_mixed[None], pure * lax.rsqrt(squares), vectors)
    dual = None if basis.dual is None else mass * vectors
    rotated = Basis(values, vectors, values, mask > 0.5, dual, signed, basis.cuts_eigenspace)
    return rotated, sizes


@partial(jax.jit, static_argnames="k")
def _sorted(signed: Basis, sizes: Array, full: Operator, k: int) -> HodgeBasis:
    """Order the signed operator's pairs by size, with gradients before the curls that match."""
    signs, sizes = jnp.sign(signed.eigenvalues), lax.stop_gradient(sizes)
    order = jnp.lexsort((sizes, ~signed.mask))
    blur = 16 * jnp.finfo(sizes.dtype).eps * sizes[order]
    sizes = sizes.at[order].set(snapped(sizes[order], signed.mask[order], blur))
    order = jnp.lexsort((-signs, sizes, ~signed.mask))
    values = (sizes + departure(signs * signed.eigenvalues))[order]
    vectors = signed.eigenvectors[:, order]
    flips = phases(vectors, Blocks.whole(len(vectors)))
    dual = None if signed.dual is None else signed.dual[:, order] / flips
    fields = values, vectors / flips, values, signed.mask[order], dual, full, signed.cuts_eigenspace
    return HodgeBasis(*fields, signs[order].astype(jnp.int8), signed.operator, k)


def harmonic_basis(complex: Complex, k: int = 1, count: int | None = None) -> Array:
    """Give columns that span the harmonic signals, orthonormal under the weights of rank ``k``.

    They come from :func:`decompose`, so memory is in proportion to cells times columns. Any
    rotation of them would do as well. They vary smoothly with the weights.

    Args:
        complex: The complex.
        k: The rank.
        count: The number of columns; any beyond the Betti number are zero, and too few are an
            error. By default that number, which a complex that is traced cannot tell.
    """
    size = check_complex(complex).sizes[complex._rank(k)]
    refuse_union(complex, "A harmonic basis")
    if count is None and is_traced(complex._counts):
        raise ValueError(
            "Under jit and vmap, pass count: the largest that jgsp.hodge.betti gives outside them."
        )
    count = checked_count(np.ravel(betti(complex))[k] if count is None else count, "count")
    remedy = "Fill more faces, or take only the harmonic parts of signals with decompose."
    check_memory(100 * size * count, f"A harmonic basis of {count:,} vectors", remedy)
    plain, (mass,) = replace(complex, _weights=(None,) * len(complex.sizes)), complex._masses([k])
    with eager_unless_traced(complex._counts):
        noise = np.random.default_rng(0).standard_normal((size, count + SPARE)).astype(mass.dtype)
        # The first pass leaves errors in proportion to all of the noise, the second to its result.
        vectors = _leading(parts_of(plain, noise, k).harmonic, 1e-4, count + 1)
        vectors = _leading(parts_of(plain, vectors, k).harmonic, 0.25, count + 1)
        message = f"There are more than count={count} harmonic vectors. Raise it or leave it out."
        vectors = require(~vectors[:, count].any(), message, vectors[:, :count])
    if (weights := complex._weights[k]) is not None:
        for _ in range(2):
            vectors = _orthonormal(parts_of(complex, vectors, k).harmonic, weights[:, None])
    return vectors


@partial(jax.jit, static_argnames="count")
def _leading(vectors: Array, floor: float, count: int) -> Array:
    """Give unit vectors along the columns' main directions, or zero where those are too weak."""
    squares, turn = jnp.linalg.eigh(inner(vectors, vectors))
    squares, turn = squares[::-1][:count], turn[:, ::-1][:, :count]
    is_kept = squares > jnp.maximum(floor, 1e-5 * squares[0])
    vectors = matmul(vectors, turn) * is_kept[None]
    # Directions of equal strength are arbitrary, so fix them by a choice that rounding cannot move.
    noise: Any = np.random.default_rng(1).standard_normal(vectors.shape).astype(vectors.dtype)
    ones = jnp.ones((len(vectors), 1), vectors.dtype)
    vectors = _orthonormal(vectors, ones)
    mixing = jnp.where(is_kept[None] & is_kept[:, None], inner(vectors, noise), jnp.eye(count))
    turn, upper = jnp.linalg.qr(mixing.astype(vectors.dtype))
    return matmul(vectors, turn * jnp.sign(jnp.diagonal(upper))[None]) * is_kept[None]


@jax.jit
def _orthonormal(vectors: Array, weights: Array) -> Array:
    gram = inner(vectors, weights.astype(vectors.dtype) * vectors)
    lower = jnp.linalg.cholesky(gram + jnp.diag(jnp.diagonal(gram) == 0))
    return lax.linalg.triangular_solve(lower, vectors, lower=True, transpose_a=True)
