"""How much of each filter lies at each node: the norms of atoms, and what is made of them."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arguments import count
from jgsp.engine.arrays import as_inexact, matmul, safe_root
from jgsp.engine.padding import resize
from jgsp.engine.tracing import eager_unless_traced, is_traced, require
from jgsp.filters import Heat, gabor
from jgsp.filters.designs import Design
from jgsp.filters.estimates import random_probes
from jgsp.filters.response import Response, as_response, register
from jgsp.filters.routes import operator_of
from jgsp.filters.wavelets import spectrum_top
from jgsp.operators import as_operator
from jgsp.signal.features import blockwise
from jgsp.signal.inputs import operator_or_basis
from jgsp.spectral import Basis
from jgsp.spectral.exact import evaluation_points


@register
@dataclass(frozen=True, eq=False)
class Bell(Design):
    """The window ``exp(-(λ / width)²)``."""

    width: Any
    _is_monotone = False

    def _gains(self, lam: Array) -> Array:
        return jnp.exp(-((lam / self.width) ** 2))


def row_energies(
    bank: Response, operator: Any, key: Any, samples: int | None, options: dict[str, Any]
) -> Array:
    """Give the squared norm of each row of each filter's matrix, or estimate it."""
    size = operator_of(operator).size
    operator = blockwise.prepared(bank, operator, options)
    whole = operator_of(operator)
    filtered, basis = blockwise.planned(bank, operator, whole.dtype, options)
    shape = blockwise.bank_shape(bank, operator)
    if basis is not None and basis.dual is None and not is_traced(basis.operator._matrix.entries):
        checked = filtered(jnp.zeros(whole.size, basis.eigenvalues.dtype)).real  # Zero, or NaN.
        return resize(_from_basis(basis, bank(evaluation_points(basis)), checked), size)
    if samples is not None:
        probes = random_probes(whole, key, samples)[0]
        return resize(signal_energies(filtered, probes, shape) / samples, size)

    def block(places: Array) -> Array:
        return _squares(filtered(blockwise.impulses(whole, places)))

    columns = min(size, blockwise.largest_member(whole))
    width = blockwise.block_width(columns, whole.size, shape)
    return resize(blockwise.over_blocks(block, columns, width, add=True), size)


def signal_energies(filtered: Any, x: Array, bank: tuple[int, ...]) -> Array:
    """Add up the squares of all filtered columns of ``x``, at each node and for each filter."""
    width = blockwise.block_width(x.shape[1], len(x), bank)
    return blockwise.over_blocks(
        lambda i: _squares(filtered(_columns(x, i))), x.shape[1], width, add=True
    )


@jax.jit
def _columns(x: Array, indices: Array) -> Array:
    return jnp.take(x, indices, 1, fill_value=0)


@jax.jit
def _squares(y: Array) -> Array:
    return (y * y.conj()).real.sum(1)


@jax.jit
def _from_basis(basis: Basis, gains: Array, zero: Array) -> Array:
    vectors = basis.eigenvectors
    return zero + matmul((vectors * vectors.conj()).real, (gains * gains.conj()).real)


_root = jax.jit(safe_root)


def atom_norms(
    bank: Any, operator: Any, *, key: Any = None, samples: int | None = None, **options: Any
) -> Array:
    """Give the norm of each of the :func:`jgsp.atoms`, without holding them all.

    Args:
        bank: A response or a bank.
        operator: An operator, a matrix or a :class:`Basis`.
        key: A JAX random key or an integer, for the estimate; by default 0.
        samples: Filter so many random signals instead of an impulse at every node. Each squared
            norm then has a relative standard error of at most ``√(2 / samples)``.
        options: Those of :func:`jgsp.apply`.

    Returns:
        Shape ``(N,)``. A bank appends its axis.
    """
    transposed = operator_or_basis(operator).T
    return _root(row_energies(as_response(bank), transposed, key, samples, options))


def heat_kernel_signature(
    operator: Any, times: Any, *, key: Any = None, samples: int | None = None, **options: Any
) -> Array:
    """Give the heat that stays at each node: the diagonal of ``exp(-t L)`` (Sun et al. 2009).

    The arguments are those of :func:`atom_norms`. A basis of the lowest pairs gives their share,
    which is most of it at long times.

    Returns:
        Shape ``(N, *times.shape)``.
    """
    if not isinstance(operator, Basis):
        operator = as_operator(operator)._hermitian  # That has the same diagonal.
    if not operator_of(operator).hermitian:
        raise ValueError(
            "Heat-kernel signatures need a symmetric, combinatorial or magnetic Laplacian, or its "
            "basis. The random-walk Laplacian has the same signatures as the symmetric one."
        )
    with eager_unless_traced(times):
        times = as_inexact(times)
        halves = require((times >= 0).all(), "times must be at least 0.", times) / 2
    return row_energies(Heat(halves), operator, key, samples, options)


def spectrogram(
    operator: Any,
    num_bands: int = 100,
    *,
    window: Any = None,
    key: Any = None,
    samples: int | None = None,
    **options: Any,
) -> Array:
    """Show where on the graph each frequency lives: squared :func:`atom_norms` of a sliding window.

    Args:
        operator: An operator, a matrix or a :class:`Basis`.
        num_bands: The number of centres, evenly spaced from 0 to ``λmax``.
        window: A response centred on 0; by default ``exp(-num_bands (λ / λmax)²)``.
        key: As for :func:`atom_norms`.
        samples: As for :func:`atom_norms`.
        options: Those of :func:`jgsp.apply`.

    Returns:
        Shape ``(N, num_bands)``.
    """
    operator = operator_or_basis(operator)
    operator_of(operator)._refuse_union("One set of bands")
    top, num_bands = spectrum_top(operator), count(num_bands, "num_bands", 1)
    with eager_unless_traced(top):
        centres = top * np.linspace(0, 1, num_bands, dtype=top.dtype)
        bank = gabor(Bell(top / num_bands**0.5) if window is None else window, centres)
    return row_energies(bank, operator.T, key, samples, options)
