"""Dense eigendecompositions whose derivatives stay finite at repeated eigenvalues."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arrays import in_widest, matmul, power_of_two
from jgsp.engine.blocks import Blocks
from jgsp.engine.dense import eigh, one_by_one, padded_apart
from jgsp.engine.matrix import Matrix
from jgsp.engine.null import by_components
from jgsp.engine.tracing import differentiable_if


class Eigenpairs(NamedTuple):
    """``matrix = vectors @ diag(values) @ inverse``, with padding zeroed and masked."""

    values: Array
    vectors: Array
    inverse: Array
    mask: Array


def eigenpairs(
    matrix: Matrix, size: int, blocks: Blocks | None = None, *, tidy: bool = False
) -> Eigenpairs:
    """Decompose a matrix that is Hermitian if it is ``reversible``, or each of its blocks.

    If ``tidy``, each null vector of a Laplacian lies on one component.
    """
    each: Any = (lambda function: function) if blocks is None else jax.vmap
    live, dtype = matrix.live[:size], matrix.entries.dtype
    counts = live.sum() if blocks is None else blocks.sum(live.astype(jnp.int32))
    constant = lax.stop_gradient(matrix)

    def decomposed(wide: np.dtype) -> Eigenpairs:
        if not matrix.reversible:
            return _general(constant.astype(wide).todense(size), counts, dtype)
        exact, power = _widened(constant, wide)
        hermitian = partial(_hermitian, dtype, power)
        if blocks is None and matrix.layout is not None and not matrix.is_factored:
            places, entries = exact.hermitian.triplets()
            return hermitian(entries, counts, places, size)
        return each(hermitian)(exact.hermitian.todense(size, blocks), counts)

    # In float32, small eigenvalues would blur, which long diffusions magnify.
    frozen = in_widest(decomposed, dtype)
    if tidy and matrix.differences:
        frozen = _tidied(constant, blocks, frozen)
    dense = matrix.todense(size, blocks).astype(frozen.vectors.dtype)
    values, vectors, inverse = each(_attach)(dense, *frozen[:3])
    return Eigenpairs(values, vectors, inverse, frozen.mask)


def _tidied(matrix: Matrix, blocks: Blocks | None, pairs: Eigenpairs) -> Eigenpairs:
    vectors, is_zero = pairs.vectors, (pairs.values == 0) & pairs.mask
    if blocks is None:
        vectors = by_components(matrix, Blocks.whole(matrix.rows), is_zero[None], vectors)
    else:
        rows = blocks.ids, blocks.places(matrix.live)
        vectors = vectors.at[rows].set(by_components(matrix, blocks, is_zero, vectors[rows]))
    return pairs._replace(vectors=vectors, inverse=vectors.mT)


def _widened(matrix: Matrix, wide: np.dtype) -> tuple[Matrix, Any]:
    """Cast a matrix, and give the power for :func:`_rounded`.

    The diagonal of a signed or magnetic Laplacian adds up the sizes of its row. Adding them again
    in the wider type keeps the rounding of heavy rows out of the small eigenvalues.
    """
    exact, layout = matrix.astype(wide), matrix.layout
    if layout is None or matrix.keeps_zero:
        return exact, 1 if matrix.differences else matrix.is_factored / 2
    values, diagonal = exact.split()
    sums, eps = layout.sum_rows(jnp.abs(values)), jnp.finfo(matrix.entries.dtype).eps
    is_laplacian = (jnp.abs(diagonal - sums) <= 32 * eps * sums).all()
    entries = layout.joined(values, jnp.where(is_laplacian, sums, diagonal))
    return replace(exact, entries=entries), jnp.where(is_laplacian, 0.5, 0)


def _hermitian(
    dtype: np.dtype, power: Any, entries: Array, count: Array, *where: Any
) -> Eigenpairs:
    values, vectors = eigh(entries, count, dtype, *where)
    mask = jnp.arange(len(values)) < count
    values = _rounded(values, mask, dtype, power)
    return Eigenpairs(values.astype(jnp.finfo(dtype).dtype), vectors, vectors.conj().T, mask)


def _general(dense: Array, count: Array, dtype: np.dtype) -> Eigenpairs:
    def factorised(matrix: Array) -> tuple[Array, ...]:
        values, vectors = jnp.linalg.eig(matrix)
        return values, vectors, jnp.linalg.inv(vectors)

    values, vectors, inverse = one_by_one(factorised, padded_apart(dense, count))
    dtype = np.result_type(dtype, 1j)
    mask = jnp.argsort(jnp.argsort(values.real)) < count
    values = _rounded(jnp.where(mask, values, 0), mask, dtype, 0)
    kept = (jnp.arange(len(dense)) < count)[:, None] & mask[None]
    vectors, inverse = jnp.where(kept, vectors, 0), jnp.where(kept.T, inverse, 0)
    return Eigenpairs(values.astype(dtype), vectors.astype(dtype), inverse.astype(dtype), mask)


def snapped(values: Array, mask: Array, blur: Array) -> Array:
    """Make zero exact, and the copies of an eigenvalue equal, so that cut-offs treat them alike.

    Real values must be sorted. Each may be off by its ``blur``.
    """
    if jnp.iscomplexobj(values):
        copies = (jnp.abs(values[:, None] - values[None]) <= blur[:, None]) & mask[None]
        shared = jnp.where(copies, values[None], 0).sum(1) / jnp.maximum(copies.sum(1), 1)
    else:
        is_joined = jnp.diff(values) <= jnp.maximum(blur[1:], blur[:-1])
        shared = lax.cummax(
            jnp.concatenate([values[:1], jnp.where(is_joined, -jnp.inf, values[1:])])
        )
    return jnp.where((jnp.abs(shared) <= blur) | ~mask, 0, shared)


def _rounded(values: Array, mask: Array, dtype: np.dtype, power: Any) -> Array:
    """Snap values, which rounding the entries moves in proportion to this power of their size.

    It is 1 for a graph's Laplacian, a half for a product of two factors, such as a signed or
    magnetic Laplacian, and otherwise 0.
    """
    scale, eps = jnp.abs(values).max(initial=0), jnp.finfo(values.dtype).eps
    sizes = jnp.abs(values) ** power * scale ** (1 - power)
    values = snapped(values, mask, 4 * jnp.finfo(dtype).eps.item() * sizes + 100 * eps * scale)
    grain = 64 * eps * power_of_two(scale)  # Lands round values exactly.
    return jnp.round(values / grain) * grain


def first_order_change(values: Array, change: Array, present: Array) -> tuple[Array, Array]:
    """Give how values move and vectors turn, for a change of the matrix in their basis.

    Within a repeated eigenvalue, vectors do not turn and the copies move by their mean. That is
    exact for all that depends on whole eigenspaces only, but a second turn would not be.
    """
    gaps = values[None] - values[:, None]
    copies = (gaps == 0) & present[None] & present[:, None]
    gaps = differentiable_if(copies.sum() == present.sum(), gaps)
    turn = change * jnp.where(gaps == 0, 0, 1 / jnp.where(gaps == 0, 1, gaps))
    shares = (copies / jnp.maximum(copies.sum(1, keepdims=True), 1)).astype(change.dtype)
    moves = matmul(shares, jnp.diagonal(change))
    return moves if jnp.iscomplexobj(values) else moves.real, turn


@jax.custom_jvp
def _attach(dense: Array, values: Array, vectors: Array, inverse: Array) -> tuple[Array, ...]:
    """Return a known decomposition of ``dense``, with derivatives in ``dense``."""
    return values, vectors, inverse


@_attach.defjvp
def _attach_jvp(primals: Any, tangents: Any) -> tuple[Any, Any]:
    values, vectors, inverse = result = _attach(*primals)
    change = matmul(matmul(inverse, tangents[0]), vectors)
    moves, turn = first_order_change(values, change, (vectors != 0).any(0))
    return result, (moves, matmul(vectors, turn), -matmul(turn, inverse))
