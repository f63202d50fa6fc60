"""Sums over labelled rows that repeat bit for bit on every device.

A scatter adds in order on a CPU, but by racing atomics on a GPU. So there the rows are gathered
instead. The derivative of a lookup is such a sum too, which makes the two a pair of primitives.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from jgsp.engine.arguments import is_portable_forced
from jgsp.engine.arrays import along_rows
from jgsp.engine.fusion import FEW, fused_sum, stored

_PIECE = 256


def total(values: Array, labels: Any, count: int, *, is_sorted: bool = False) -> Array:
    """Add up the rows that have each label from 0 to ``count - 1``; others are left out."""
    return _total.bind(values, labels, count=count, is_sorted=is_sorted, batch=0)


def spread(values: Array, labels: Any, *, is_sorted: bool = False) -> Array:
    """Give ``values[labels]``, in which a label beyond it gets any value and no gradient."""
    return _spread.bind(values, labels, count=len(values), is_sorted=is_sorted, batch=0)


def suffix_sums(values: Array, labels: Array, longest: int, block: int = 4) -> Array:
    """Give each row the sum from itself to the end of its run, of at most ``longest`` rows.

    A row adds up what is left of its block, and the same problem on whole blocks gives the rest.
    """
    size, longest = len(values), min(longest, len(values))
    places = jnp.arange(size, dtype=jnp.int32)

    def kept(rows: Array, is_kept: Array) -> Array:
        return jnp.where(along_rows(is_kept, found := values[rows]), found, 0)

    def within(starts: Array, stops: Array, height: int) -> Array:
        rows = starts[None] + jnp.arange(height, dtype=jnp.int32)[:, None]
        is_same = (rows < stops.clip(max=size)[None]) & (labels[rows] == labels[starts][None])
        return fused_sum(kept, rows, is_same)

    if longest <= 1:
        return values
    if longest <= 2 * block or longest * size <= FEW:
        return stored(lambda: within(places, places + longest, longest))
    starts, nexts = places[::block], (places // block + 1) * block
    blocks = stored(lambda: within(starts, starts + block, block))
    rests = suffix_sums(blocks, labels[starts], -(-longest // block), 2 * block)
    goes_on = along_rows((nexts < size) & (labels[nexts] == labels), values)
    return stored(
        lambda: within(places, nexts, block) + jnp.where(goes_on, rests[nexts // block], 0)
    )


def first_at_least(rising: Array, wanted: Array) -> Array:
    """Search without a loop, whose every round would be a kernel of its own."""
    return jnp.searchsorted(rising, wanted, method="scan_unrolled").astype(jnp.int32)


def _gathered(values: Array, labels: Array, count: int, is_sorted: bool) -> Array:
    if not len(values):
        return jnp.zeros((count, *values.shape[1:]), values.dtype)
    if not is_sorted:
        order = jnp.argsort(labels)
        values, labels = values[order], labels[order]
    wanted = jnp.arange(count, dtype=labels.dtype)
    firsts, sums = first_at_least(labels, wanted), suffix_sums(values, labels, len(values))
    return jnp.where(along_rows(labels[firsts] == wanted, sums), sums[firsts], 0)


def _scattered(values: Array, labels: Array, count: int, is_sorted: bool) -> Array:
    if is_portable_forced():
        return _gathered(values, labels, count, is_sorted)
    if is_sorted and len(values) > _PIECE:  # Two stages keep rounding from piling up in long runs.
        pieces = labels + jnp.arange(len(labels), dtype=labels.dtype) // _PIECE
        room = count + len(labels) // _PIECE
        values = jax.ops.segment_sum(values, pieces, room, indices_are_sorted=True)
        labels = jnp.zeros(room, labels.dtype).at[pieces].max(labels)
    return jax.ops.segment_sum(values, labels, count)


def _looked_up(values: Array, labels: Array, count: int, is_sorted: bool) -> Array:
    return values[labels]


def _linear(name: str, rows: Callable[[int, int], int], **lowerings: Any) -> Primitive:
    """Define a primitive that is linear in its values; ``batch`` counts their leading axes."""
    primitive = Primitive(name)
    compiled = jax.jit(primitive.bind, static_argnames=("count", "is_sorted", "batch"))

    @primitive.def_impl
    def _(*arrays: Array, **settings: Any) -> Any:
        with jax.disable_jit(False):
            return compiled(*arrays, **settings)

    @primitive.def_abstract_eval
    def _(values: Any, labels: Any, *, count: int, batch: int, **_: Any) -> Any:
        shape = *values.shape[:batch], rows(count, labels.shape[-1]), *values.shape[batch + 1 :]
        return jax.core.ShapedArray(shape, values.dtype)

    def mapped(arrays: Any, axes: Any, *, batch: int, **settings: Any) -> tuple[Array, int]:
        if axes[1] is None:  # Shared labels make the new axis one more channel.
            values = jnp.moveaxis(arrays[0], axes[0], -1)
            return primitive.bind(values, arrays[1], batch=batch, **settings), values.ndim - 1
        size = arrays[1].shape[axes[1]]
        arrays = [batching.bdim_at_front(a, i, size) for a, i in zip(arrays, axes, strict=True)]
        return primitive.bind(*arrays, batch=batch + 1, **settings), 0

    def lowered(function: Any, *arrays: Array, batch: int, **settings: Any) -> Any:
        function = partial(function, **settings)
        for _ in range(batch):
            function = jax.vmap(function)
        # Lowering comes after the end of a block that has enabled float64 for itself.
        with jax.enable_x64(True):
            return function(*arrays).astype(arrays[0].dtype)

    for platform, function in lowerings.items():
        rule = mlir.lower_fun(partial(lowered, function), multiple_results=False)
        mlir.register_lowering(primitive, rule, platform=None if platform == "others" else platform)
    ad.defjvp(primitive, lambda change, _, labels, **s: primitive.bind(change, labels, **s), None)
    batching.primitive_batchers[primitive] = mapped
    return primitive


def _transpose(other: Primitive, cotangent: Any, _: Any, labels: Array, **settings: Any) -> Any:
    if type(cotangent) is ad.Zero:
        return None, None
    result = other.bind(cotangent, labels, **settings)
    if other is _spread:  # A row that was left out gets nothing.
        result = jnp.where(
            along_rows((labels >= 0) & (labels < settings["count"]), result), result, 0
        )
    return result, None


_total = _linear("segment_total", lambda count, _: count, cpu=_scattered, others=_gathered)
_spread = _linear("segment_spread", lambda _, labels: labels, others=_looked_up)
ad.primitive_transposes[_total] = partial(_transpose, _spread)
ad.primitive_transposes[_spread] = partial(_transpose, _total)
