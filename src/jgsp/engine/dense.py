"""Eigenpairs of dense Hermitian matrices, in double precision where the device has it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine import cpu as kernel
from jgsp.engine.arrays import in_widest, inner, matmul

KERNEL_LIMIT = 256
"""Beyond this size, LAPACK's blocked routines are faster than the kernel."""


def eigh(
    entries: Array,
    size: Any,
    dtype: Any,
    places: tuple[Array, Array] | None = None,
    padded: int = 0,
) -> tuple[Array, Array]:
    """Decompose the leading ``size`` rows of a matrix. Padded pairs come last, and are zero.

    Args:
        entries: The matrix; or values to add at ``places``, in a matrix of ``padded`` rows.
        size: The rows in use, which may be traced.
        dtype: That of the vectors. The values are as wide as the entries, which the caller
            should widen with :func:`in_widest`.
        places: A row and a column for each entry.
        padded: The size of the results, if there are ``places``.
    """
    padded = len(entries) if places is None else padded
    operands = entries, jnp.asarray(size, jnp.int32), places
    portable = partial(_by_lapack, padded=padded, dtype=dtype)
    if entries.dtype != jnp.float64 or not 0 < padded <= KERNEL_LIMIT or not kernel.is_usable():
        return portable(*operands)
    on_cpu = partial(kernel.eigenpairs, padded=padded, dtype=dtype)
    return lax.platform_dependent(*operands, cpu=on_cpu, default=portable)


def eigh_rounded(dense: Array, size: Any) -> tuple[Array, Array]:
    """Give :func:`eigh` in the precision of the matrix."""

    def decomposed(wide: Any) -> tuple[Array, Array]:
        values, vectors = eigh(dense.astype(wide), size, dense.dtype)
        return values.astype(jnp.finfo(dense.dtype).dtype), vectors

    return in_widest(decomposed, dense.dtype)


def padded_apart(dense: Array, size: Array) -> Array:
    """Give padding an eigenvalue whose real part is well above all others."""
    live = jnp.arange(len(dense)) < size
    dense = jnp.where(live[:, None] & live[None], dense, 0)
    beyond = 2 * jnp.abs(dense).sum(1).max(initial=0)
    return dense + jnp.diag(jnp.where(live, 0, jnp.where(beyond == 0, 1, beyond)))


def one_by_one(factorise: Callable[[Array], Any], matrix: Array) -> Any:
    """Factorise a constant matrix; on a CPU, a batch of them in turn.

    JAX shares a batch among XLA's threads and waits on one of them, so calls that come at once can
    leave no thread to do the work.
    """
    is_wide = jnp.finfo(matrix.dtype).bits > 32
    in_turn = jax.custom_batching.custom_vmap(factorise)

    @in_turn.def_vmap
    def _(_: int, __: Any, matrices: Array) -> Any:
        with jax.enable_x64(is_wide):  # The block that enabled it may have ended.
            results = lax.map(in_turn, matrices)
        return results, jax.tree.map(lambda _: True, results)

    return lax.platform_dependent(matrix, cpu=in_turn, default=factorise)


@jax.custom_jvp
def spectral_radius(matrix: Array) -> Array:
    """Give the largest modulus of an eigenvalue; the others need not have derivatives."""
    return jnp.abs(one_by_one(jnp.linalg.eigvals, matrix)).max(initial=0)


@spectral_radius.defjvp
def _spectral_radius_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    if not primals[0].size:
        return spectral_radius(*primals), spectral_radius(*primals)
    values, left, right = one_by_one(lambda matrix: tuple(lax.linalg.eig(matrix)), *primals)
    top = jnp.abs(values).argmax()
    value, left, right = values[top], left[:, top], right[:, top]
    along = jnp.where(value == 0, 0, jnp.sign(value).conj() / inner(left, right))
    return jnp.abs(value), (along * inner(left, matmul(tangents[0], right))).real


def _by_lapack(entries: Array, size: Array, places: Any, *, padded: int, dtype: Any) -> Any:
    if places is not None:
        entries = jnp.zeros((padded, padded), entries.dtype).at[places].add(entries)
    values, vectors = one_by_one(
        lambda dense: tuple(jnp.linalg.eigh(dense)), padded_apart(entries, size)
    )
    live = jnp.arange(padded) < size
    return jnp.where(live, values, 0), jnp.where(live[:, None] & live[None], vectors, 0).astype(
        dtype
    )
