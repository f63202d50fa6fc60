"""Steering which operations XLA joins into one loop. No result depends on it beyond rounding."""

from collections.abc import Callable

import jax
from jax import Array
from jax.experimental.xla_metadata import set_xla_metadata

FEW = 4096
"""Up to this many terms, compiling costs more than computing."""


def fused_sum(term: Callable[..., Array], *arrays: Array) -> Array:
    """Add up a term for each place along the arrays' first axis.

    Spelt out, the sum joins its gathers in one loop; a reduction would first store every term.
    """
    if (terms := term(*arrays)).size <= FEW:
        return terms.sum(0)
    first, *others = map(term, *arrays, strict=True)
    return sum(others, first)


def stored(compute: Callable[[], Array]) -> Array:
    """Compute an array once. XLA would compute an element again for each gather that reads it."""
    if jax.default_backend() != "cpu":
        return jax.lax.optimization_barrier(compute())
    # The CPU's compiler drops barriers before it fuses, but keeps this call.
    return jax.lax.optimization_barrier(set_xla_metadata(jax.jit(compute)(), inlineable="false"))
