"""Calling NumPy code from traced code."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


def on_host(function: Callable[..., Any], results: Sequence[Any], *arrays: Array) -> list[Array]:
    """Call a function whose results have the shapes and types of ``results``.

    Arrays travel as bits, since a callback's thread may not know that float64 is enabled.
    """
    kinds = [(array.dtype, array.shape) for array in arrays]

    def call(*words: Any) -> list[np.ndarray]:
        pairs = zip(words, kinds, strict=True)
        found = function(*(np.asarray(w).view(dtype).reshape(shape) for w, (dtype, shape) in pairs))
        return [np.ravel(array).view(np.uint32) for array in found]

    sizes = [jax.ShapeDtypeStruct((r.size * r.dtype.itemsize // 4,), np.uint32) for r in results]
    sent = (jnp.ravel(array).view(np.uint32) for array in arrays)
    words = jax.pure_callback(call, sizes, *sent, vmap_method="sequential")
    return [w.view(r.dtype).reshape(r.shape) for w, r in zip(words, results, strict=True)]
