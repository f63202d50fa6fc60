"""The scattering transform: wavelets and absolute values in turn (Gao, Wolf and Hirn 2019)."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arguments import count
from jgsp.engine.arrays import check_memory, widened
from jgsp.engine.padding import resize
from jgsp.filters.designs import Design
from jgsp.filters.response import as_response, register
from jgsp.filters.routes import operator_of
from jgsp.graphs import Graph
from jgsp.operators import Operator, as_operator, laplacian
from jgsp.signal.features import blockwise
from jgsp.signal.inputs import complete, without_null_space

_MOST_SCALES, _MOST_LAYERS = 24, 8


@register
@dataclass(frozen=True, eq=False)
class DiffusionWavelets(Design):
    """Differences ``P^(2^j) - P^(2^(j+1))`` of the lazy walk ``P = 1 - λ / top``."""

    top: Any
    scales: int = field(metadata={"static": True})

    def _gains(self, lam: Array) -> Array:
        # Squaring P itself would double its rounding error at each scale.
        spent, wavelets = lam / self.top, []
        for _ in range(self.scales):
            wavelets.append(spent * (1 - spent))
            spent += wavelets[-1]
        return jnp.stack(wavelets, -1)


def scattering(
    operator: Any,
    x: Any,
    *,
    scales: int = 5,
    layers: int = 2,
    moments: int | None = 4,
    bank: Any = None,
    **options: Any,
) -> Array:
    """Describe a signal by ``x``, ``|Ψj x|``, ``|Ψk |Ψj x||`` for ``j < k``, and so on.

    The wavelets are ``Ψj = P^(2^j) - P^(2^(j+1))`` from ``j = 0``, where ``P = I - L / 2`` for a
    normalised Laplacian and ``I - L / λmax`` for any other. Paths come in order of their length,
    and then of their indices: there are 16 by default.

    Args:
        operator: A graph, which gets the paper's ``P = (I + A D⁻¹) / 2``; an operator or a basis.
        x: Shape ``(N, ...)``.
        scales: The number of wavelets.
        layers: The longest path.
        moments: Add up each path's powers from 1 to this over the nodes, which makes the result
            independent of their numbering. ``None`` keeps the values at each node.
        bank: Other wavelets, in place of ``scales``. Then every pair is a path, not only ``j < k``.
        options: Those of :func:`jgsp.apply`.

    Returns:
        Shape ``(..., paths, moments)``, with a first axis for the members of a union. Without
        moments, ``(N, ..., paths)``.
    """
    if isinstance(operator, Graph):
        operator = laplacian(operator, "random_walk").T
    whole = as_operator(operator_of(operator))
    x, size = complete(whole, x), whole.size
    moments = None if moments is None else count(moments, "moments", 1)
    if count(layers, "layers") > _MOST_LAYERS or count(scales, "scales", 1) > _MOST_SCALES:
        raise ValueError(f"There may be at most {_MOST_LAYERS} layers and {_MOST_SCALES} scales.")
    is_rising = bank is None
    if is_rising:
        bank = DiffusionWavelets(blockwise.usual_top(whole), scales)
    operator = blockwise.prepared(bank := as_response(bank), operator, options)
    whole, shape = operator_of(operator), blockwise.bank_shape(bank, operator)
    if len(shape) != 1:
        raise ValueError(f"bank must be a list of filters with one axis, but has shape {shape}.")
    filtered = blockwise.planned(bank, operator, x.dtype, options)[0]

    signals = _first(resize(x, whole.size))
    parts, last = [_summary(whole, signals, moments)], np.array([-1])
    for _ in range(min(layers, scales) if is_rising else layers):
        needed = 3 * signals.size * shape[0] * signals.dtype.itemsize
        check_memory(needed, "This scattering", "Use fewer layers, or a few channels at a time.")
        follows = (np.arange(shape[0]) > last[:, None]) | (not is_rising)
        parents = np.flatnonzero(follows.any(1))
        paths, last = np.flatnonzero(follows[parents]), np.nonzero(follows)[1]
        signals = _moduli(filtered(_parents(whole, signals, parents, is_rising)), paths)
        parts.append(_summary(whole, signals, moments))
    result = _joined(parts, -1 if moments is None else -2, x.dtype)
    return resize(result, size) if moments is None else result


@jax.jit
def _first(x: Array) -> Array:
    return widened(x)[..., None]


@partial(jax.jit, static_argnames="centre")
def _parents(operator: Operator, signals: Array, chosen: Array, centre: bool) -> Array:
    signals, matrix = signals[..., chosen], operator._matrix
    # The default wavelets remove a Laplacian's null space; a series would leave some of it.
    for _ in range(2 * centre):  # The second pass removes the first one's rounding.
        signals = without_null_space(matrix, signals)
    return signals


@jax.jit
def _moduli(coefficients: Array, paths: Array) -> Array:
    return jnp.abs(lax.collapse(coefficients, coefficients.ndim - 2)[..., paths])


@partial(jax.jit, static_argnames="moments")
def _summary(operator: Operator, signals: Array, moments: int | None) -> Array:
    if moments is None:
        return signals
    sums = jnp.stack([operator._parts.sum(signals**q) for q in range(1, moments + 1)], -1)
    return sums[0] if operator._members is None else sums


@partial(jax.jit, static_argnames=("axis", "dtype"))
def _joined(parts: list[Array], axis: int, dtype: Any) -> Array:
    return jnp.concatenate(parts, axis).astype(dtype)
