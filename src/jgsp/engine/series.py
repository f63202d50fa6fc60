"""Polynomials in a matrix applied to signals of any shape and type."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arrays import working_dtype
from jgsp.engine.form import Form
from jgsp.engine.matrix import Matrix
from jgsp.engine.padding import is_worth_padding, resize, resized
from jgsp.engine.primitive import evaluate
from jgsp.engine.shards.devices import check_automatic
from jgsp.engine.shards.layout import ShardedLayout
from jgsp.engine.tracing import is_traced


def series(
    matrix: Matrix,
    coefficients: Any,
    x: Array,
    interval: Any,
    *,
    degrees: Any = None,
    powers: bool = False,
    summed: bool = False,
    mixes: bool = False,
) -> Array:
    """Compute ``Σₖ coefficients[k] Pₖ(matrix) x``.

    Args:
        matrix: The matrix.
        coefficients: Shape ``(terms, *bank)``.
        x: Shape ``(N, ...)``.
        interval: The two ends of the polynomials' domain, a constant in derivatives.
        degrees: The last terms that count for the value and for its derivatives. They may be
            traced; by default all terms count.
        powers: Take powers for ``Pₖ``, not Chebyshev polynomials.
        summed: ``x`` ends in the bank's axes; give each filter its own slice, and add up.
        mixes: Each coefficient is a matrix, which takes the channels of ``x`` to others.

    Returns:
        Shape ``(N, ..., *bank)``, or ``(N, ...)`` if summed, in the precision of ``x``.
    """
    size = len(x)
    if not is_traced((matrix.entries, coefficients, x)) and is_worth_padding(x):
        x = resized(x, matrix.rows)
    y = _series(matrix, coefficients, x, interval, degrees, powers, summed, mixes)
    return resize(y, size)


def product(matrix: Matrix, x: Array) -> Array:
    """Compute ``matrix @ x``."""
    first_power = np.array([0, 1], np.float32)
    return series(matrix, first_power, x, first_power, powers=True)


@partial(jax.jit, static_argnames=("powers", "summed", "mixes"))
def _series(
    matrix: Matrix,
    coefficients: Array,
    x: Array,
    interval: Array,
    degrees: Any,
    powers: bool,
    summed: bool,
    mixes: bool,
) -> Array:
    real = working_dtype(x.dtype)
    complex_ = np.result_type(real, 1j)
    terms = len(coefficients)
    degrees = (terms - 1, terms - 1) if degrees is None else degrees

    if isinstance(matrix.layout, ShardedLayout):
        check_automatic(x)
        # This tells jit the devices, even if the matrix is a constant.
        matrix = replace(matrix, entries=matrix.layout.constrained(matrix.entries))

    def run(coefficients: Array, x: Array) -> Array:
        # A real matrix treats real and imaginary parts as more channels, or as more filters.
        if not matrix.is_complex and jnp.iscomplexobj(coefficients):
            if summed or mixes:
                return run(coefficients.real, x) + 1j * run(coefficients.imag, x)
            parts = run(jnp.stack([coefficients.real, coefficients.imag], -1), x)
            return parts[..., 0] + 1j * parts[..., 1]
        if not matrix.is_complex and jnp.iscomplexobj(x):
            if mixes:
                return lax.complex(run(coefficients, x.real), run(coefficients, x.imag))
            parts = run(coefficients, jnp.stack([x.real, x.imag], 1))
            return lax.complex(parts[:, 0], parts[:, 1])
        dtype = complex_ if matrix.is_complex else real
        bank = coefficients.shape[1 + mixes :]
        shape = x.shape[: x.ndim - len(bank)] if summed else x.shape
        flat, filters = (len(x), math.prod(shape[1:])), math.prod(bank)
        form = Form(
            (matrix.T if summed else matrix).astype(dtype),
            lax.stop_gradient(jnp.asarray(interval, real)),
            jnp.asarray(degrees[0], jnp.int32),
            jnp.asarray(degrees[1], jnp.int32),
            coefficients.astype(dtype).reshape(terms, flat[1] if mixes else 1, filters),
            x=None if summed else x.astype(dtype).reshape(flat),
            y=x.astype(dtype).reshape(*flat, filters) if summed else None,
            directions=(),
            hole="x" if summed else "y",
            terms=terms,
            powers=powers,
            mixes=mixes,
        )
        y = evaluate(jax.tree.map(lambda leaf: leaf[None], form))
        return y.reshape(shape if summed else shape[: 1 if mixes else None] + bank)

    y = run(coefficients, x)
    return y if jnp.iscomplexobj(y) else y.astype(x.dtype)
