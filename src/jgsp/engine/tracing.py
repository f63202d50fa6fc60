"""Telling known values from traced ones; checks raise on the first and give NaN on the second."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, wraps
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike


def is_traced(tree: Any) -> bool:
    """Tell whether any leaf is being transformed by ``jit``, ``vmap`` or ``grad``."""
    return any(map(_is_tracer_type, map(type, jax.tree_util.tree_leaves(tree))))


@cache
def _is_tracer_type(kind: type) -> bool:
    return issubclass(kind, jax.core.Tracer)


def array_module(*inputs: Any) -> Any:
    """Give NumPy unless something is traced, since JAX compiles each operation for each size."""
    return jnp if is_traced(inputs) else np


def in_numpy_unless_traced(*static: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Compile a function of :func:`array_module` only for traced inputs.

    On a few thousand numbers NumPy is done before XLA has started, and never has to compile.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        compiled = jax.jit(function, static_argnames=static)

        @wraps(function)
        def call(*inputs: Any, **settings: Any) -> Any:
            if is_traced(inputs):
                return compiled(*inputs, **settings)
            with np.errstate(all="ignore"):
                on_host = (
                    a if a is None or type(a) in (int, float) else np.asarray(a) for a in inputs
                )
                return function(*on_host, **settings)

        return call

    return decorate


def frozen(value: Any) -> Any:
    """Make an array a constant in derivatives, and leave a known one where it is."""
    return lax.stop_gradient(value) if isinstance(value, jax.core.Tracer) else value


def known(value: ArrayLike) -> np.ndarray | None:
    """Return the value if it is known now, as it still is under a plain ``grad``."""
    value = frozen(value)
    return None if isinstance(value, jax.core.Tracer) else np.asarray(value)


def nan_unless(condition: ArrayLike, result: Array) -> Array:
    """Spoil a result by multiplying, so its gradients too; selecting leaves a plausible zero."""
    return result * jnp.where(condition, 1, jnp.nan).astype(result.dtype)


def require(condition: ArrayLike, message: str | Callable[[], str], result: Array) -> Array:
    """Return ``result`` if ``condition`` holds; otherwise raise or, when traced, give NaN."""
    holds = known(condition)
    if holds is None:
        return nan_unless(condition, result)
    if not holds:
        raise ValueError(message if isinstance(message, str) else message())
    return result


@jax.custom_jvp
def differentiable_if(condition: ArrayLike, value: Array) -> Array:
    """Return ``value``, whose derivatives are NaN unless ``condition`` holds."""
    return jnp.where(condition, value, value)  # vmap must batch this as it does the derivative.


@differentiable_if.defjvp
def _differentiable_if_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    return differentiable_if(*primals), nan_unless(primals[0], tangents[1])


@jax.custom_jvp
def first_order_only(change: Array) -> Array:
    """Mark a zero that may be differentiated once; further derivatives are NaN."""
    return change


@first_order_only.defjvp
def _first_order_only_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    return primals[0], tangents[0] * (1 + differentiable_if(False, primals[0]))


def zeros_batched_like(shape: tuple[int, ...], *inputs: Array) -> Array:
    """Make zeros that ``vmap`` batches like the inputs, as it does a custom derivative."""
    return jnp.broadcast_to(sum(array[:0].sum() for array in inputs), shape)


@jax.custom_jvp
def departure(value: Array) -> Array:
    """Give zeros that have the derivatives of ``value``, which XLA then need not compute."""
    return zeros_batched_like(value.shape, value)


departure.defjvp(lambda primals, tangents: (departure(*primals), tangents[0]))


def batch_maximum(value: Array) -> Array:
    """Give the largest of a constant's values over every enclosing ``vmap``, ignoring NaN."""
    return _batch_maximum(value) if is_traced(value) else value


@jax.custom_batching.custom_vmap
def _batch_maximum(value: Array) -> Array:
    return value


@_batch_maximum.def_vmap
def _batch_maximum_vmap(_: int, __: Any, values: Array) -> tuple[Array, bool]:
    return _batch_maximum(jnp.nanmax(values, axis=0, initial=-jnp.inf)), False


def in_any_member(condition: Array) -> Array:
    """Make a condition the same throughout a ``vmap``, whose ``cond`` then runs only one side."""
    return batch_maximum(condition.astype(jnp.float32)) > 0


def eager_unless_traced(*inputs: Any) -> AbstractContextManager[Any]:
    """Compute now, even inside ``jit``, what depends on nothing that is traced.

    Bad input then raises instead of giving NaN, and XLA is spared folding large constants.
    """
    return nullcontext() if is_traced(inputs) else jax.core.eval_context()
