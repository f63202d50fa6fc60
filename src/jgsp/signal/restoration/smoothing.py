"""The smoothest signal that agrees with the known values, exactly or at a price."""

import warnings
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arguments import checked_steps, checked_tolerance
from jgsp.engine.arrays import (
    along_rows,
    as_signal,
    non_negative,
    on_real_columns,
    quotient,
    working_dtype,
)
from jgsp.engine.blocks import Blocks
from jgsp.engine.matrix import Matrix
from jgsp.engine.null import first_nodes
from jgsp.engine.padding import resize
from jgsp.engine.segments import spread, total
from jgsp.engine.series import product
from jgsp.engine.tracing import array_module
from jgsp.engine.tracing import known as value_of
from jgsp.filters import Tikhonov, apply
from jgsp.filters.approximation import TOLERANCES
from jgsp.filters.routes import operator_of
from jgsp.operators import Operator
from jgsp.signal.inputs import (
    as_laplacian,
    as_mask,
    combinatorial,
    complete,
    for_each_mask,
    live_nodes,
    operator_or_basis,
    readings,
)
from jgsp.signal.restoration.anchored import solve_anchored
from jgsp.signal.restoration.shrinkage import less_noise

MAX_STEPS = 200_000


def interpolate(
    operator: Any,
    x: Any,
    known: Any = None,
    *,
    ridge: Any = 0.0,
    fill: float | None = None,
    tol: float | None = None,
    max_steps: int = MAX_STEPS,
) -> Array:
    """Give the smoothest signal that agrees with ``x`` where it is known.

    It minimises ``zᵀ (L + ridge I) z``, and is differentiable in the known values, the weights and
    ``ridge``. A component without a known value is :func:`undetermined`, and gets ``fill``.

    Args:
        operator: A combinatorial, symmetric or random-walk Laplacian.
        x: Shape ``(N, ...)``. What it holds where it is not known does not count.
        known: Booleans, one for each node or for each value. By default, where ``x`` is not NaN.
        ridge: Makes the result fade to zero far from known values (Pesenson 2009).
        fill: The value of undetermined nodes. By default NaN, with a warning.
        tol: The error allowed at a node, relative to the signal's range; by default 1e-5 in
            float32 and 1e-10 in float64.
        max_steps: The sparse products to spend before raising an error or, under ``jit`` and
            ``vmap``, giving NaN.

    Examples:
        >>> import jgsp
        >>> L = jgsp.laplacian(jgsp.graphs.path(4))
        >>> print(np.round(interpolate(L, [0, np.nan, np.nan, 6]).tolist(), 4))
        [0. 2. 4. 6.]
    """
    operator, ridge = as_laplacian(operator, "Interpolating"), non_negative(ridge, "ridge")
    y, is_lost = smoothest(operator, x, known, 0.0, ridge, fill, tol, max_steps)
    _report(is_lost, fill)
    return y


def denoise_tikhonov(
    operator: Any,
    x: Any,
    strength: Any,
    *,
    known: Any = None,
    fill: float | None = None,
    tol: float | None = None,
    max_steps: int = MAX_STEPS,
) -> Array:
    """Minimise ``‖z - x‖² + strength zᵀ L z``, with the norm taken over the known values.

    The result is differentiable in the signal, the strength and the weights. Without ``known``
    every value counts, and this is the filter :class:`jgsp.filters.Tikhonov`, on any operator or
    basis. With it, the options are those of :func:`interpolate`, which a strength of 0 gives.

    Examples:
        >>> import jgsp
        >>> L = jgsp.laplacian(jgsp.graphs.path(3))
        >>> z = denoise_tikhonov(L, [0, np.nan, 4], 1.0, known=[True, False, True])
        >>> print(np.round(z.tolist(), 4))
        [1. 2. 3.]
    """
    strength = non_negative(strength, "strength")
    if known is None:
        whole = operator_of(operator := operator_or_basis(operator))
        x = complete(whole, x, "If values are missing, pass known=~np.isnan(x).")
        return less_noise(whole, x, lambda x: x - apply(Tikhonov(strength), operator, x, tol=tol))
    operator = as_laplacian(operator, "Denoising with a mask")
    y, is_lost = smoothest(operator, x, known, strength, 0.0, fill, tol, max_steps)
    _report(is_lost, fill)
    return y


def undetermined(operator: Any, known: Any) -> Array:
    """Mark the nodes that no path of positive weights joins to a known one.

    Examples:
        >>> import jgsp
        >>> L = jgsp.laplacian(jgsp.Graph.from_edges([(0, 1), (2, 3)]))
        >>> undetermined(L, [True, False, False, False]).tolist()
        [False, False, True, True]
    """
    operator = as_laplacian(operator, "Finding undetermined nodes")
    known, matrix = array_module(known).asarray(known), operator._matrix
    as_mask(known, (operator.size, *known.shape[1:]))
    return resize(_undetermined(matrix, resize(known, matrix.rows)), operator.size)


@jax.jit
def _undetermined(matrix: Matrix, known: Array) -> Array:
    firsts = first_nodes(lax.stop_gradient(matrix))
    return along_rows(matrix.live, known) & ~jnp.zeros_like(known).at[firsts].max(known)[firsts]


def _report(is_lost: Array, fill: float | None) -> None:
    lost = value_of(is_lost)
    if fill is None and lost is not None and lost.any():
        nodes = np.flatnonzero(lost.reshape(len(lost), -1).any(1))
        warnings.warn(
            f"No known value reaches {len(nodes):,} of the nodes, such as {nodes[0]}, so they are "
            "undetermined and NaN. jgsp.signal.undetermined marks them, and fill sets their value.",
            stacklevel=3,
        )


def smoothest(
    operator: Operator,
    x: Any,
    known: Any,
    strength: Any,
    ridge: Any,
    fill: float | None,
    tol: float | None,
    max_steps: int,
) -> tuple[Array, Array]:
    """Give the minimiser for a checked Laplacian and checked prices, and where there is none."""
    x, known = readings(as_signal(x, operator.size), known, live_nodes(operator))
    matrix, dtype = operator._matrix, working_dtype(x.dtype)
    tol = checked_tolerance(tol, dtype, *TOLERANCES)
    steps = checked_steps(max_steps)
    numbers = (array_module(n).asarray(n, dtype) for n in (strength, ridge))
    arrays = resize(x, matrix.rows), resize(known, matrix.rows), *numbers
    fill = np.nan if fill is None else fill
    y, is_lost, is_sound = _smoothest(matrix, operator._members, *arrays, fill, tol, steps)
    if value_of(is_sound) is not None and not is_sound:
        raise ValueError(
            f"The solve did not converge to tol={tol:g} in {max_steps:,} steps. Some nodes are "
            "very far from all known ones, or hang on very light edges. Use float64, raise "
            "max_steps or tol, or narrow the range of the weights."
        )
    return resize(y, len(x)), resize(is_lost, len(x))


@jax.jit
def _smoothest(
    matrix: Matrix,
    members: Blocks | None,
    x: Array,
    known: Array,
    strength: Array,
    ridge: Array,
    fill: Any,
    tol: Any,
    max_steps: Any,
) -> tuple[Array, Array, Array]:
    layout, dtype = matrix.layout, working_dtype(x.dtype)
    assert layout is not None
    firsts = layout.to_rows(first_nodes(lax.stop_gradient(matrix)))
    matrix, ones = matrix.astype(dtype), jnp.ones(matrix.rows, dtype)
    blocks = Blocks.whole(matrix.rows) if members is None else members
    blocks = blocks if members is None else replace(blocks, ids=blocks.ids[layout.order])
    mass, balance = ((ones if v is None else v)[:, None] for v in (matrix.mass, matrix.balance))
    importance = balance if matrix.balance is None else balance / blocks.peaks(balance)
    # In the unit of the heaviest edge, neither tiny nor huge weights leave the range of floats.
    whole = combinatorial(matrix)
    heaviest = -lax.stop_gradient(whole.entries).min()
    unit = jnp.where(heaviest == 0, 1, heaviest)

    def in_component(values: Array) -> Array:
        return spread(total(values, firsts, len(values)), firsts)

    def of_mask(x: Array, known: Array) -> tuple[Array, Array]:
        totals = in_component(jnp.where(known[:, None], mass, 0))
        is_reached, known = totals > 0, known[:, None]
        # An edge of weight zero to an undetermined node must not pull, even in derivatives.
        entries = jnp.where(layout.at_columns(is_reached[:, 0]), whole.entries / unit, 0)
        laplacian = replace(whole, entries=entries)
        price, leak = jnp.where(known, strength, is_reached), ridge * mass / unit
        spring = jnp.where(known, mass / unit, 0)
        hold = jnp.where(is_reached, spring + price * leak, 1)
        is_firm = known & (spring >= strength * laplacian.split()[1][:, None])

        def means(x: Array) -> Array:
            return in_component(jnp.where(known, mass / totals, 0) * x)

        def of_columns(x: Array) -> list[Array]:
            # Errors are relative to the change from here. This makes that about the signal's
            # spread, even if its mean is large or the answer is flat.
            given = quotient(x, balance)
            level = lax.stop_gradient(means(given) + means(jnp.abs(given - means(given))))
            start = jnp.where(is_firm, given, level)
            b = spring * jnp.where(is_firm, 0, given - level)
            b -= price * (product(laplacian, start) + leak * start)
            change = solve_anchored(laplacian, hold, price, b, blocks, importance, tol, max_steps)
            return [jnp.where(is_firm, x, balance * level) + balance * change]

        return on_real_columns(of_columns, x)[0], matrix.live & ~is_reached[:, 0]

    results = for_each_mask(of_mask, layout.to_rows(x), layout.to_rows(known))
    y, is_lost = map(layout.to_nodes, results)
    filled = jnp.where(along_rows(is_lost, y), jnp.asarray(fill, y.dtype), y)
    return filled, is_lost, jnp.isfinite(y).all()
