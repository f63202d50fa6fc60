"""Checks that raise on known values and yield NaN on traced ones."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike


def is_traced(tree: Any) -> bool:
    """Tell whether any leaf is being transformed by ``jit``, ``vmap`` or ``grad``."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def known(value: ArrayLike) -> np.ndarray | None:
    """Return the value if it is known now, as it still is under a plain ``grad``."""
    if isinstance(value, jax.core.Tracer):
        value = lax.stop_gradient(value)
    return None if isinstance(value, jax.core.Tracer) else np.asarray(value)


def require(condition: ArrayLike, message: str | Callable[[], str], result: Array) -> Array:
    """Return ``result`` if ``condition`` holds; otherwise raise or, when traced, give NaN.

    Multiplying makes gradients NaN too, where selecting would leave a plausible zero.
    """
    holds = known(condition)
    if holds is None:
        return result * jnp.where(condition, 1, jnp.nan).astype(result.dtype)
    if not holds:
        raise ValueError(message if isinstance(message, str) else message())
    return result


@jax.custom_jvp
def differentiable_if(condition: ArrayLike, value: Array) -> Array:
    """Return ``value``, whose derivatives are NaN unless ``condition`` holds."""
    return value


@differentiable_if.defjvp
def _differentiable_if_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    factor = jnp.where(primals[0], 1, jnp.nan).astype(primals[1].dtype)
    return primals[1], tangents[1] * factor


@jax.custom_batching.custom_vmap
def batch_maximum(value: Array) -> Array:
    """Give the largest of a constant's values over every enclosing ``vmap``, ignoring NaN."""
    return value


@batch_maximum.def_vmap
def _batch_maximum_vmap(_: int, __: Any, values: Array) -> tuple[Array, bool]:
    return batch_maximum(jnp.nanmax(values, axis=0, initial=-jnp.inf)), False


def eager_unless_traced(*inputs: Any) -> AbstractContextManager[Any]:
    """Compute now, even inside ``jit``, what depends on nothing that is traced.

    Bad input then raises instead of giving NaN, and XLA is spared folding large constants.
    """
    return nullcontext() if is_traced(inputs) else jax.core.eval_context()


def check_memory(size: int, bytes_per_entry: int, what: str, remedy: str) -> None:
    """Refuse a dense ``size`` by ``size`` computation that cannot fit in memory."""
    available = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")
    if available is None and hasattr(os, "sysconf"):
        available = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    needed = size * size * bytes_per_entry
    if available is not None and needed > available:
        raise MemoryError(
            f"{what} of {size:,} nodes needs about {needed / 2**30:,.0f} GiB of memory, "
            f"and there are {available / 2**30:,.0f} GiB. {remedy}"
        )


def as_inexact(value: Any) -> Array:
    """Convert to a JAX array, turning integers and booleans into the default float."""
    if not isinstance(value, Array):
        value = jnp.asarray(value) if is_traced(value) else np.asarray(value)
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OSUMm":
            raise TypeError(f"Expected an array of numbers, but got values of type {value.dtype}.")
        # JAX would wrap large integers round, and jnp.asarray compiles for every shape.
        is_exact = value.dtype.kind in "biu"
        with jax.core.eval_context():
            return jax.device_put(np.array(value, float if is_exact else None))
    return value if jnp.issubdtype(value.dtype, jnp.inexact) else value.astype(float)


def as_signal(x: Any, size: int, unit: str = "node") -> Array:
    """Convert to a floating signal, checking that its first axis has ``size`` entries."""
    signal = as_inexact(x)
    if signal.shape[:1] != (size,):
        hint = " Move that axis to the front." if size in signal.shape else ""
        raise ValueError(
            f"The signal needs one row for each {unit}, so shape ({size},) or ({size}, ...), "
            f"but has shape {signal.shape}.{hint}"
        )
    return signal


def working_dtype(dtype: Any) -> np.dtype:
    """Give the real type to compute in: that of ``dtype``, but at least float32."""
    return np.dtype(np.float64 if jnp.finfo(dtype).bits > 32 else np.float32)


def along_rows(values: Array, like: Array) -> Array:
    """Append axes to ``values`` so that it broadcasts over the trailing axes of ``like``."""
    return values.reshape(values.shape + (1,) * (like.ndim - values.ndim))
