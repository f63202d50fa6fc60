"""Telling known values from traced ones; checks raise on the first and give NaN on the second."""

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
    return jnp.where(condition, value, value)  # vmap must batch this as it does the derivative.


@differentiable_if.defjvp
def _differentiable_if_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    factor = jnp.where(primals[0], 1, jnp.nan).astype(primals[1].dtype)
    return differentiable_if(*primals), tangents[1] * factor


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
