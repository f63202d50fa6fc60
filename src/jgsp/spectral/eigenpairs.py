"""Dense eigendecompositions whose derivatives stay finite at repeated eigenvalues."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.matrix import Matrix


class Eigenpairs(NamedTuple):
    """``matrix = vectors @ diag(values) @ inverse``, with padding zeroed and masked."""

    values: Array
    vectors: Array
    inverse: Array
    mask: Array


def matmul(left: Array, right: Array) -> Array:
    """Contract with the first axis of ``right``, in full precision on every device."""
    return jnp.tensordot(left, right, 1, precision="highest")


def eigenpairs(matrix: Matrix, size: int) -> Eigenpairs:
    """Decompose a matrix that is Hermitian if it is ``reversible``."""
    frozen = _decompose(lax.stop_gradient(matrix), size)
    dense = matrix.todense(size).astype(frozen.vectors.dtype)
    values, vectors, inverse = _attach(dense, *frozen[:3])
    return Eigenpairs(values, vectors, inverse, frozen.mask)


def _decompose(matrix: Matrix, size: int) -> Eigenpairs:
    dtype, live = matrix.entries.dtype, matrix.live[:size]
    # In float32, LAPACK would blur small eigenvalues, which long diffusions magnify.
    with jax.enable_x64(jax.default_backend() != "tpu"):
        wide = jax.dtypes.canonicalize_dtype(np.result_type(dtype, np.float64))
        matrix = matrix.astype(wide)
        dense = (matrix.hermitian if matrix.reversible else matrix).todense(size)
        beyond = 2 * jnp.abs(dense).sum(1).max(initial=0)
        beyond = jnp.where(beyond == 0, 1, beyond)
        dense += jnp.diag(jnp.where(live, 0, beyond))  # Sets padding apart from every eigenvalue.
        if matrix.reversible:
            values, vectors = jnp.linalg.eigh(dense)
            inverse, dtypes = vectors.conj().T, (jnp.finfo(dtype).dtype, dtype)
        else:
            values, vectors = jnp.linalg.eig(dense)
            inverse, dtypes = jnp.linalg.inv(vectors), (np.result_type(dtype, 1j),) * 2
        mask = ~(values.real > 0.75 * beyond)
        values = _snapped(jnp.where(mask, values, 0), mask, dtype, relative=matrix.differences)
        kept = live[:, None] & mask[None]
        vectors, inverse = jnp.where(kept, vectors, 0), jnp.where(kept.T, inverse, 0)
        return Eigenpairs(
            values.astype(dtypes[0]), vectors.astype(dtypes[1]), inverse.astype(dtypes[1]), mask
        )


def _snapped(values: Array, mask: Array, dtype: np.dtype, *, relative: bool) -> Array:
    """Make zero exact, and the copies of an eigenvalue equal, so that cut-offs treat them alike.

    Rounding the weights moves a Laplacian's eigenvalues only relative to their own size.
    """
    scale, eps = jnp.abs(values).max(initial=0), jnp.finfo(values.dtype).eps
    blur = (
        4 * jnp.finfo(dtype).eps.item() * (jnp.abs(values) if relative else scale)
        + 100 * eps * scale
    )
    blur = jnp.broadcast_to(blur, values.shape)
    copies = (jnp.abs(values[:, None] - values[None]) <= blur[:, None]) & mask[None]
    means = jnp.where(copies, values[None], 0).sum(1) / jnp.maximum(copies.sum(1), 1)
    grain = jnp.ldexp(32 * eps, jnp.frexp(scale)[1])  # Lands round values exactly.
    return jnp.where(jnp.abs(means) <= blur, 0, jnp.round(means / grain) * grain)


@jax.custom_jvp
def _attach(dense: Array, values: Array, vectors: Array, inverse: Array) -> tuple[Array, ...]:
    """Return a known decomposition of ``dense``, with derivatives in ``dense``.

    Within a repeated eigenvalue, vectors do not turn and the copies move by their mean. That is
    exact for all that depends on whole eigenspaces only.
    """
    return values, vectors, inverse


@_attach.defjvp
def _attach_jvp(primals: Any, tangents: Any) -> tuple[Any, Any]:
    values, vectors, inverse = result = _attach(*primals)
    change = matmul(matmul(inverse, tangents[0]), vectors)
    gaps = values[None] - values[:, None]
    present = (vectors != 0).any(0)
    copies = (gaps == 0) & present[None] & present[:, None]
    turn = change * jnp.where(gaps == 0, 0, 1 / jnp.where(gaps == 0, 1, gaps))
    shares = (copies / jnp.maximum(copies.sum(1, keepdims=True), 1)).astype(change.dtype)
    moves = matmul(shares, jnp.diagonal(change))
    moves = moves if jnp.iscomplexobj(values) else moves.real
    return result, (moves, matmul(vectors, turn), -matmul(turn, inverse))
