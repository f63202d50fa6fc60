"""Converting users' arrays, and small operations on them."""

import math
import os
from collections.abc import Callable
from numbers import Number
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.tracing import array_module, is_traced, require


def check_memory(needed: float, what: str, remedy: str, *, on_host: bool = False) -> None:
    """Refuse a computation whose bytes cannot fit in the device's memory, or in the host's."""
    available = (
        None if on_host else (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")
    )
    if available is None and hasattr(os, "sysconf"):
        available = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if available is not None and needed > available:
        raise MemoryError(
            f"{what} needs about {needed / 2**30:,.0f} GiB of memory, "
            f"and there are {available / 2**30:,.0f} GiB. {remedy}"
        )


def as_inexact(value: Any, *, host_rows: int = -1) -> Array:
    """Convert to a JAX array, turning integers and booleans into the default float.

    NumPy arrays of up to ``host_rows`` stay on the host, for callers that go on there.
    """
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        raise TypeError("A mask would be ignored. Put values in its place, as by filled(np.nan).")
    if not isinstance(value, Array):
        value = jnp.asarray(value) if is_traced(value) else np.asarray(value)
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OSUMm":
            odd = (item for item in value.flat if not isinstance(item, Number))
            found = next(odd, value)
            hint = " Make it dense with toarray()." * hasattr(found, "toarray")
            raise TypeError(
                f"Expected an array of numbers, but found {type(found).__name__}.{hint}"
            )
        # JAX would wrap large integers round, and jnp.asarray compiles for every shape.
        dtype = jax.dtypes.canonicalize_dtype(float if value.dtype.kind in "biu" else value.dtype)
        if value.ndim and len(value) <= host_rows:
            return cast(Array, np.array(value, dtype))
        with jax.core.eval_context():
            return jax.device_put(np.array(value, dtype))
    return value if jnp.issubdtype(value.dtype, jnp.inexact) else value.astype(float)


def as_signal(x: Any, size: int, unit: str = "node", *, host_rows: int = -1) -> Array:
    """Convert to a floating signal, checking that its first axis has ``size`` entries."""
    signal = as_inexact(x, host_rows=host_rows)
    if signal.shape[:1] != (size,):
        hint = " Move that axis to the front." if size in signal.shape else ""
        raise ValueError(
            f"The signal needs one row for each {unit}, so shape ({size},) or ({size}, ...), "
            f"but has shape {signal.shape}.{hint}"
        )
    return signal


def as_key(key: Any) -> Array:
    """Take a JAX random key, or make one of an integer."""
    return jax.random.key(key) if isinstance(key, int | np.integer) else key


def working_dtype(dtype: Any) -> np.dtype:
    """Give the real type to compute in: that of ``dtype``, but at least float32."""
    return np.dtype(np.float64 if jnp.finfo(dtype).bits > 32 else np.float32)


def widened(x: Array) -> Array:
    """Raise half precision to single, in which long sums and squares are safe."""
    return x.astype(jnp.promote_types(x.dtype, jnp.float32))


def in_widest(compute: Callable[[np.dtype], Any], dtype: Any) -> Any:
    """Call ``compute`` with the double-precision counterpart of ``dtype``.

    A TPU has none, and gets ``dtype`` itself. The results must have the same types either way.
    """

    def in_double() -> Any:
        with jax.enable_x64(True):
            return compute(np.result_type(dtype, np.float64))

    return jax.lax.platform_dependent(tpu=lambda: compute(np.dtype(dtype)), default=in_double)


def power_of_two(size: Array) -> Array:
    """Round a size down to one, or give a half if it is zero or not finite.

    ``jnp.ldexp`` would be expanded only after :func:`in_widest` has ended.
    """
    bits, places = jnp.finfo(size.dtype).bits, jnp.finfo(size.dtype).nmant
    word = jax.lax.bitcast_convert_type(jax.lax.stop_gradient(size), f"int{bits}")
    power = jax.lax.bitcast_convert_type(word >> places << places, size.dtype)
    return jnp.where((power > 0) & jnp.isfinite(power), power, 0.5)


def matmul(left: Array, right: Array) -> Array:
    """Contract with the first axis of ``right``, in full precision on every device."""
    return jnp.tensordot(left, right, 1, precision="highest")


def inner(left: Array, right: Array) -> Array:
    """Give the inner products of two sets of columns."""
    return jnp.tensordot(left.conj(), right, (0, 0), precision="highest")


@jax.custom_jvp
def quotient(numerator: Any, denominator: Array) -> Array:
    """Divide; the usual derivative squares the denominator, which overflows at 1e±19."""
    return numerator / denominator


@quotient.defjvp
def _quotient_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    result = quotient(*primals)
    return result, (tangents[0] - result * tangents[1]) / primals[1]


def on_real_columns(function: Callable[..., list[Array]], *signals: Array) -> list[Array]:
    """Apply a real linear map of columns to signals of one shape and any floating type."""
    trailing, dtype = signals[0].shape[1:], signals[0].dtype
    columns = [x.reshape(len(x), math.prod(trailing)) for x in signals]
    if jnp.iscomplexobj(signals[0]):
        results = function(*(jnp.concatenate([x.real, x.imag], 1) for x in columns))
        results = [jax.lax.complex(*jnp.split(y, 2, axis=1)) for y in results]
    else:
        results = function(*(x.astype(working_dtype(dtype)) for x in columns))
    return [y.reshape(len(y), *trailing).astype(dtype) for y in results]


def unbroadcast(cotangent: Array, shape: tuple[int, ...]) -> Array:
    """Add up over the axes along which an array of this shape was repeated."""
    shared = [axis for axis, size in enumerate(shape) if size != cotangent.shape[axis]]
    return cotangent.sum(shared, keepdims=True) if shared else cotangent


def along_rows(values: Any, like: Array) -> Array:
    """Append axes to ``values`` so that it broadcasts over the trailing axes of ``like``."""
    return values.reshape(values.shape + (1,) * (like.ndim - values.ndim))


def safe_root(squares: Array, at_zero: float = 0) -> Array:
    """Take square roots, with a derivative of zero at zero."""
    return jnp.where(squares == 0, at_zero, jnp.sqrt(jnp.where(squares == 0, 1, squares)))


def non_negative(value: Any, name: str, shapes: tuple[tuple[int, ...], ...] = ((),)) -> Array:
    """Check a strength or a threshold."""
    value = as_inexact(value)
    if value.shape not in shapes or jnp.iscomplexobj(value):
        others = "".join(f", or have shape {shape}" for shape in shapes[1:])
        raise ValueError(
            f"{name} must be one real number{others}, not {value.dtype} of shape {value.shape}."
        )
    seen = array_module(value).asarray(value)
    is_valid = ((seen >= 0) & (seen < np.inf)).all()
    return require(is_valid, f"{name} must be finite and at least 0.", value)
