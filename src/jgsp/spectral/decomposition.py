"""Making a Fourier basis: all eigenpairs densely, or the lowest by sparse products."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arguments import checked_tolerance, count
from jgsp.engine.arrays import check_memory
from jgsp.engine.blocks import Blocks
from jgsp.engine.lanczos import largest_eigenvalue
from jgsp.engine.shards.layout import ShardedLayout
from jgsp.engine.subspace import block_size
from jgsp.engine.tracing import eager_unless_traced, known, require
from jgsp.operators import Operator, as_operator
from jgsp.operators.measures import EXACT_LIMIT
from jgsp.spectral.basis import Basis
from jgsp.spectral.eigenpairs import Eigenpairs, eigenpairs
from jgsp.spectral.lowest import lowest_eigenpairs
from jgsp.spectral.signs import phases

DENSE_LIMIT = 256
"""Up to this many nodes, all pairs cost less than iterating for a few."""
MAX_STEPS = 100_000


def fourier_basis(
    operator: Any, k: int | None = None, *, tol: float | None = None, max_steps: int | None = None
) -> Basis:
    """Decompose an operator into all its eigenpairs, or the ``k`` of lowest frequency.

    Every copy of a repeated eigenvalue is found. If ``k`` cuts through the copies, the basis says
    so in ``cuts_eigenspace``, and outside ``jit`` and ``vmap`` there is a warning.

    Eigenvalues, simple eigenvectors and projectors on whole eigenspaces are differentiable in the
    weights. To differentiate a filter, use :func:`jgsp.apply` on the basis.

    Args:
        operator: An operator or a matrix. A directed one must be diagonalisable, and is always
            decomposed densely.
        k: How many pairs. They take memory in proportion to nodes times ``k``.
        tol: The angle by which those ``k`` vectors may miss their subspace. The default is 1e-4
            in float32 and 1e-9 in float64.
        max_steps: The sparse products to spend before raising an error or, under ``jit`` and
            ``vmap``, giving NaN. By default 100,000; but outside those, an operator of up to
            2,048 nodes that is slow to converge is decomposed densely.

    Examples:
        >>> import jgsp
        >>> fourier_basis(jgsp.laplacian(jgsp.graphs.ring(4))).eigenvalues.tolist()
        [0.0, 2.0, 2.0, 4.0]
        >>> fourier_basis(jgsp.laplacian(jgsp.graphs.ring(1000)), 5)
        Basis(1000 nodes, 5 pairs)
    """
    basis = decompose(as_operator(operator), k, tol, max_steps)
    if known(basis.cuts_eigenspace):
        values = known(basis.eigenvalues)
        assert values is not None
        whole = np.argmax(values == values[-1])
        warnings.warn(
            f"k={k} cuts through the eigenspace of {values[-1]:.4g}, so the vectors from column "
            f"{whole} on are an arbitrary part of it. Raise k{f', or use {whole}' * bool(whole)}.",
            stacklevel=2,
        )
    return basis


def decompose(
    operator: Operator,
    k: int | None = None,
    tol: float | None = None,
    max_steps: int | None = None,
    negligible: float = 0.0,
) -> Basis:
    """Give the basis, leaving it to the caller to heed a cut eigenspace.

    Vectors that did not converge still pass if their values are below ``negligible`` of the bound.
    """
    size, matrix = operator.size, operator._matrix
    if k is not None and (k := count(k, "k", 1)) > size:
        raise ValueError(f"k may be at most the number of nodes, {size:,}, but is {k:,}.")
    if k is not None and not matrix.reversible and size > EXACT_LIMIT:
        raise ValueError(
            f"A directed operator's eigenpairs need a dense matrix, and {size:,} nodes are more "
            f"than {EXACT_LIMIT:,}. Use the magnetic Laplacian, or leave out k."
        )
    tol = checked_tolerance(tol, operator.dtype, 1e-4, 1e-9)
    with eager_unless_traced(operator):
        if k is None or not matrix.reversible or size <= max(DENSE_LIMIT, 8 * block_size(k)):
            return _densely(operator, k)
        may_be_dense = (
            max_steps is None and size <= EXACT_LIMIT and known(operator.bounds) is not None
        )
        if max_steps is None:
            max_steps = MAX_STEPS // 10 if may_be_dense else MAX_STEPS
        max_steps = min(count(max_steps, "max_steps", 1), 1 << 28)
        basis, has_converged = _iterated(operator, k, tol, max_steps)
        if negligible:
            has_converged |= basis.eigenvalues[-1] < negligible * operator.bounds[1]
        if may_be_dense and known(has_converged) is not None and not has_converged:
            return _densely(operator, k)
        message = (
            f"The {k} lowest eigenpairs did not converge to tol={tol:g} in {max_steps:,} steps. "
            "They lie too close to the next ones, for the width of the spectrum. Drop edges of "
            "negligible weight, use a normalised Laplacian if degrees vary widely, or raise "
            "max_steps or tol."
        )
        return _required(has_converged, message, basis)


def _required(condition: Array, message: str, basis: Basis) -> Basis:
    arrays = basis.eigenvalues, basis.eigenvectors, basis.frequencies
    values, vectors, frequencies = (require(condition, message, array) for array in arrays)
    return replace(basis, eigenvalues=values, eigenvectors=vectors, frequencies=frequencies)


def _densely(operator: Operator, k: int | None) -> Basis:
    needed = operator.size**2 * (48 if operator._matrix.is_self_transposed else 96)
    remedy = "Ask for a few pairs with k, or let jgsp.apply filter with no basis."
    check_memory(needed, f"A dense basis of {operator.size:,} nodes", remedy)
    basis, is_sound = _dense(operator, k)
    message = (
        "The operator is not diagonalisable, or too nearly so for this precision, so it has no "
        "Fourier basis. Apply a jgsp.filters.Polynomial, or use the magnetic Laplacian."
    )
    return basis if operator._matrix.reversible else _required(is_sound, message, basis)


@partial(jax.jit, static_argnames="k")
def _dense(operator: Operator, k: int | None) -> tuple[Basis, Array]:
    matrix = operator._matrix
    pairs = eigenpairs(
        matrix.hermitian if matrix.reversible else matrix, operator.size, tidy=k is not None
    )
    is_sound = jnp.array(True)
    if not matrix.reversible:
        _, vectors, inverse, mask = pairs
        norms = jnp.sqrt(jnp.where(mask, (vectors * vectors.conj()).real.sum(0), 1))
        pairs = pairs._replace(vectors=vectors / norms[None], inverse=inverse * norms[:, None])
        condition = jnp.linalg.norm(pairs.inverse, axis=1).max(initial=0)
        is_sound = condition < min(1e6, 1e-4 / jnp.finfo(vectors.dtype).eps.item())
    return _assembled(operator, pairs, jnp.abs(pairs.values).max(initial=0), k), is_sound


def _iterated(operator: Operator, k: int, tol: float, max_steps: int) -> tuple[Basis, Array]:
    matrix, bounds = operator._matrix.hermitian, operator.bounds
    needed = 10 * operator.size * block_size(k) * operator.dtype.itemsize
    needed //= layout.mesh.size if isinstance(layout := matrix.layout, ShardedLayout) else 1
    check_memory(needed, f"A basis of {k:,} pairs on {operator.size:,} nodes", "Lower k.")
    if not operator.shift:
        pairs, has_converged = lowest_eigenpairs(matrix, bounds, k, tol, max_steps)
        return _assembled(operator, pairs, None, k), has_converged
    pairs, has_converged = lowest_eigenpairs(-matrix, -bounds[::-1], k, tol, max_steps)
    radius = -pairs.values[0]
    if operator._limits is None:  # With negative weights the other end may reach farther.
        radius = jnp.maximum(radius, largest_eigenvalue(-matrix, None, tol / 10)[0][0])
    return _assembled(operator, pairs._replace(values=-pairs.values), radius, k), has_converged


@partial(jax.jit, static_argnames="k")
def _assembled(operator: Operator, pairs: Eigenpairs, radius: Any, k: int | None) -> Basis:
    """Order the pairs, keep ``k`` of them, and fix their signs."""
    matrix, size, (values, vectors, inverse, mask) = operator._matrix, operator.size, pairs
    vectors, dual = vectors[:size], inverse[:, :size].conj().T
    frequencies = jnp.abs(values) if jnp.iscomplexobj(values) else values
    if operator.shift:
        frequencies = jnp.where(mask, jnp.abs(1 - values / jnp.where(radius == 0, 1, radius)), 0)
    arrays = [values, vectors, dual, frequencies, mask]
    if operator.shift or not matrix.reversible:
        order = jnp.lexsort((values.imag, -values.real, frequencies, ~mask))
        arrays = [array[..., order] for array in arrays]
    is_cut = jnp.array(False)
    if k is not None and k < len(values):
        is_cut = arrays[-1][k] & (arrays[0][k] == arrays[0][k - 1])
    values, vectors, dual, frequencies, mask = (array[..., :k] for array in arrays)

    if matrix.reversible and not operator.hermitian:
        scales = matrix.unbalancing[:size, None]
        vectors, dual = vectors * scales, dual / scales
    signs = phases(vectors, Blocks.whole(size))
    duals = None if operator.hermitian else dual / signs
    return Basis(values, vectors / signs, frequencies, mask, duals, operator, is_cut)
