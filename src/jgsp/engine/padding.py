"""Rounding sizes to a few buckets, so that compiled code is shared between graphs."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.tracing import is_traced

SMALL = 4096
"""Eager calls pad up to this many rows, on the host."""
_CHEAP_COPY = 1 << 20
"""On a CPU, a thousand copies of this many numbers cost about as much as compiling once."""


def bucket(size: int) -> int:
    """Round up: to a power of two from 16 to 1024, then to four sizes an octave."""
    octave = 1 << (max(size, 16) - 1).bit_length()
    step = octave if octave <= 1024 else octave // 8
    return -(-max(size, 1) // step) * step


def resized(array: Any, rows: int, fill: Any = 0) -> Any:
    """Pad or trim the first axis; in NumPy if possible, since JAX compiles for each size."""
    if len(array) == rows:
        return array
    xp: Any = jnp if is_traced(array) or is_spread(array) else np
    if len(array) > rows:
        return xp.asarray(array)[:rows]
    filler = xp.full((rows - len(array), *array.shape[1:]), fill, array.dtype)
    return xp.concatenate([array, filler])


def resize(array: Any, rows: int, fill: Any = 0) -> Array:
    """Give :func:`resized` on the device. A compiled function puts it there faster."""
    array = resized(array, rows, fill)
    return array if isinstance(array, Array) else jax.device_put(array)


def is_worth_padding(x: Any) -> bool:
    """Tell whether a known signal is better copied into its bucket than compiled for."""
    if len(x) <= SMALL:
        return True
    return x.size <= _CHEAP_COPY and jax.default_backend() == "cpu" and not is_spread(x)


def is_spread(array: Any) -> bool:
    """Tell whether an array lies on several devices, from which NumPy would collect it."""
    return isinstance(array, Array) and len(array.sharding.device_set) > 1


def leading(count: Array, length: int) -> Array:
    """Mark the first ``count`` of so many places; ``count`` ends in an axis of one."""
    return jnp.arange(length).reshape((1,) * (count.ndim - 1) + (length,)) < count


def in_numpy_if_small(*arrays: Any) -> tuple[Any, ...]:
    """Spare a few eager operations from compiling for each size; ``device_put`` their result."""
    is_small = not is_traced(arrays) and all(np.shape(a)[:1] <= (SMALL,) for a in arrays)
    return tuple(map(np.asarray, arrays)) if is_small else arrays


def ragged(values: Any, lengths: np.ndarray, rows: int, fill: Any = 0) -> Array:
    """Cut an array into runs of these lengths, pad each to ``rows``, and stack them."""
    places = np.flatnonzero(np.arange(rows)[None] < lengths[:, None])
    shape = len(lengths) * rows, *values.shape[1:]
    if is_traced(values):
        padded: Any = jnp.full(shape, fill, values.dtype).at[places].set(values)
    else:
        padded = np.full(shape, fill, values.dtype)
        padded[places] = values
    return jax.device_put(padded.reshape(len(lengths), rows, *shape[1:]))
