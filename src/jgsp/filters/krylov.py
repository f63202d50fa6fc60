"""Filtering by Lanczos' iteration: ``g(L) x ≈ ‖x‖ Q g(T) e₁``, for each channel on its own.

The vectors ``Q`` are not stored, but rebuilt in a second pass. With ``T = S diag(θ) Sᵀ`` after m
steps, the error is at most ``‖x‖ βₘ max |Σⱼ S[m, j] S[1, j] g[θⱼ, λ]|`` over the spectrum, where
the brackets are a divided difference. Unlike the change between steps, this cannot be small just
because no Ritz value has reached the pass band yet.

The iteration is not linear in ``x``, and where it ends early its own derivative is wrong. So
derivatives are taken from the Chebyshev series.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine import fit
from jgsp.engine.arrays import along_rows, matmul, working_dtype
from jgsp.engine.blocks import Blocks
from jgsp.engine.dense import eigh_rounded
from jgsp.engine.lanczos import Lanczos
from jgsp.engine.padding import bucket
from jgsp.engine.tracing import batch_maximum, departure, is_traced, nan_unless, require
from jgsp.filters import approximation
from jgsp.filters.response import Response
from jgsp.operators import Operator

MAX_STEPS = 4096
"""The tridiagonal matrix is decomposed densely."""


class _Progress(NamedTuple):
    """The recurrence so far, with its tables, and the weights that it gives the vectors."""

    steps: Array
    carry: Any
    weights: Array
    error: Array


def filter_by_lanczos(
    response: Response,
    operator: Operator,
    order: int | None,
    tol: float,
    max_order: int,
    x: Array,
    summed: bool,
) -> Array:
    """Take ``order + 1`` steps or, without an order, as many as ``tol`` needs."""
    if summed:
        raise ValueError('method="lanczos" does not synthesise. Leave the method out.')
    dtype, limit = working_dtype(x.dtype), (max_order if order is None else order) + 1
    if limit > MAX_STEPS:
        raise ValueError(f'method="lanczos" takes an order below {MAX_STEPS:,}, not {limit - 1:,}.')
    limit = min(limit, 8 * bucket(operator.size))  # Rounding delays the end, but not for long.
    interval = approximation.interval_of(operator, dtype)
    points = fit.sample_points(interval, fit.sample_count(max_order))

    def gains(lam: Array) -> Array:
        values = lax.stop_gradient(response(lam.ravel()))
        dtypes = dtype, jnp.result_type(dtype, 1j)
        return values.astype(dtypes[jnp.iscomplexobj(values)]).reshape(*lam.shape, -1)

    samples, bank = gains(points), response(points[:1]).shape[1:]
    ordered, rows, in_node_order = operator._among_rows(x)
    lanczos, constant, scales, shares = _begin(*lax.stop_gradient((ordered, interval, rows)))

    def extend(before: _Progress) -> _Progress:
        steps = jnp.minimum(jnp.maximum(16, before.steps * 3 // 2), limit)
        steps = steps if order is None else jnp.int32(limit)
        carry, nodes = _extend(lanczos, interval, before.carry, before.steps, steps)
        weights, errors = _assess(lanczos, carry, steps, nodes, gains(nodes), points, samples)
        return _Progress(steps, carry, weights, (shares * errors).max(initial=0))

    def is_open(progress: _Progress) -> Array:
        return (progress.steps < limit) & (progress.error > tol)

    table = jnp.zeros((limit, 1, len(shares)), dtype)
    weights = jnp.zeros((*table.shape, samples.shape[1]), samples.dtype)
    progress = _Progress(jnp.int32(0), (lanczos.first, table, table), weights, dtype.type("inf"))
    if is_traced((lanczos, samples)):
        # Differentiated even in vain, the loop would hoist float64 constants on to a TPU.
        step = jax.make_jaxpr(extend)(progress)
        frozen = partial(jax.core.eval_jaxpr, step.jaxpr, lax.stop_gradient(step.consts))
        structure: Any = jax.tree.structure(progress)
        progress = lax.while_loop(
            is_open, lambda old: structure.unflatten(frozen(*jax.tree.leaves(old))), progress
        )
    while not is_traced(progress) and is_open(progress):  # A new response then compiles nothing.
        progress = extend(progress)

    at_zero = gains(jnp.zeros(1, dtype)) if operator._matrix.differences else 0 * samples[:1]
    y = in_node_order(_finish(lanczos, progress, constant, scales, at_zero)).reshape(x.shape + bank)
    y = y if jnp.iscomplexobj(y) else y.astype(x.dtype)
    message = (
        f"Lanczos' iteration did not reach tol={tol:g} in {limit:,} steps. If the response has a "
        "jump, a kink or a pole within L.bounds, pass an explicit order. If it is only steep, "
        'raise max_order or tol, use float64, or use method="auto", which rounds less.'
    )
    if order is None:
        y = require((progress.error <= tol) | ~jnp.isfinite(x).all(), message, y)
    if not is_traced((operator, x, response(points[:1]))):
        return y
    fitted = approximation.with_tolerance(response, operator, dtype, tol, max_order, False)
    is_rough = (fitted.verdict == approximation.ROUGH) & response._has_corners
    is_valid = ((fitted.verdict == approximation.FINE) | is_rough) & (not response._jumps)
    return y + departure(fitted(operator, x, False, is_valid & jnp.isfinite(y).all()))


@jax.jit
def _begin(operator: Operator, interval: Array, x: Array) -> tuple[Lanczos, Array, Array, Array]:
    """Set aside the part in a Laplacian's null space, where steep responses round worst.

    Gives the recurrence, that part, the scale of the rest, and its share of each channel.
    """
    matrix, real = operator._matrix, interval.dtype
    x = x.reshape(len(x), math.prod(x.shape[1:]))
    dtype = jnp.result_type(real, 1j) if matrix.is_complex or jnp.iscomplexobj(x) else real
    scales = matrix.unbalancing[: len(x), None].astype(real)
    x = jnp.where(matrix.live[: len(x), None], x.astype(dtype) / scales, 0)
    units, whole = operator._parts.peaks(x), Blocks.whole(matrix.rows)
    rest = matrix.hermitian.centred(x)
    start, norms = whole.normalised(rest / units)
    shares = norms / jnp.maximum(whole.normalised(x / units)[1], 1)
    lanczos = Lanczos(matrix.hermitian, whole, jnp.abs(interval).max(), start)
    return lanczos, scales * (x - rest), scales * units * norms, shares[0]


def _for_each_channel(function: Any, carry: Any, steps: Array, *more: Array) -> Any:
    """Decompose each tridiagonal matrix, in the smallest of a few sizes that holds it."""
    _, alphas, betas = carry
    room = len(alphas)

    def of_size(size: int, alphas: Array, betas: Array, *more: Array) -> Any:
        off = betas[: size - 1]
        pairs = eigh_rounded(jnp.diag(alphas[:size]) + jnp.diag(off, 1) + jnp.diag(off, -1), steps)
        column, number = function(*pairs, betas[steps - 1], *(array[:size] for array in more))
        return jnp.pad(column, [(0, room - size)] + [(0, 0)] * (column.ndim - 1)), number

    sizes = [size for size in (64, 256, 768) if size < room] + [room]
    rung = (batch_maximum(steps.astype(jnp.float32)) > jnp.array(sizes, jnp.float32)).sum()
    branches = [partial(of_size, size) for size in sizes]
    tables = [jnp.moveaxis(table[:, 0], 1, 0) for table in (alphas, betas, *more)]
    columns, numbers = lax.map(lambda table: lax.switch(rung, branches, *table), tables)
    return jnp.moveaxis(columns, 0, 1)[:, None], numbers


@jax.jit
def _extend(lanczos: Lanczos, interval: Array, carry: Any, done: Array, steps: Array) -> Any:
    """Take more steps; give the Ritz values, and beside each what rounding might have made it."""
    carry = lax.fori_loop(done, steps, lanczos.record, carry)
    nodes = _for_each_channel(lambda values, *_: (values, 0), carry, steps)[0] * lanczos.unit
    nodes = jnp.where(along_rows(jnp.arange(len(nodes)) < steps, nodes), nodes, nodes[:1])
    blurred = nodes + jnp.finfo(nodes.dtype).eps * lanczos.unit / 4
    return carry, jnp.clip(jnp.stack([nodes, blurred], -1), *interval)


@jax.jit
def _assess(
    lanczos: Lanczos,
    carry: Any,
    steps: Array,
    nodes: Array,
    gains: Array,
    points: Array,
    samples: Array,
) -> tuple[Array, Array]:
    """Give ``g(T) e₁`` for every channel, and its error relative to the response's peak."""
    peaks = jnp.abs(samples).max(0, keepdims=True)
    peaks, eps = jnp.where(peaks == 0, 1, peaks), jnp.finfo(points.dtype).eps

    def of_channel(_: Array, vectors: Array, beta: Array, nodes: Array, gains: Array) -> Any:
        exact, first = gains[:, 0], vectors[0, :, None]
        gaps = (nodes[None, :, 0] - points[:, None]) / lanczos.unit
        shares = beta * vectors[steps - 1] * vectors[0]
        cauchy = shares[None] / jnp.where(jnp.abs(gaps) > eps**2, gaps, eps**2)
        bound = jnp.abs(matmul(cauchy, exact) - cauchy.sum(1, keepdims=True) * samples) / peaks
        # Less the differences' own rounding, which also silences a point that lies on a node.
        bound -= 8 * eps * jnp.abs(cauchy).sum(1, keepdims=True)
        rounding = jnp.linalg.norm(first * (gains[:, 1] - exact) / peaks, axis=0)
        return matmul(vectors, first * exact), jnp.maximum(bound.max(), rounding.max())

    weights, errors = _for_each_channel(of_channel, carry, steps, nodes, gains)
    return weights, nan_unless(jnp.isfinite(samples).all(), errors)


@jax.jit
def _finish(
    lanczos: Lanczos, progress: _Progress, constant: Array, scales: Array, at_zero: Array
) -> Array:
    y = lanczos.combine(progress.weights, progress.steps)
    return scales[..., None] * y + constant[..., None] * at_zero[None]
