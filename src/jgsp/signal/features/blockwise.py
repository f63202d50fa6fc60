"""Filtering more signals than memory could hold the results of, a block at a time."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arrays import working_dtype
from jgsp.engine.padding import SMALL, bucket
from jgsp.engine.tracing import is_traced
from jgsp.filters.response import Response
from jgsp.filters.routes import Options, choose_route, exactly, operator_of, resolved
from jgsp.filters.wavelets import spectrum_top
from jgsp.operators import Operator
from jgsp.spectral import Basis, fourier_basis

_BLOCK = 1 << 22
"""About how many numbers a block's results hold."""
_TILE = 16  # The kernel filters this many channels for little more than one.


def prepared(response: Response, operator: Any, options: dict[str, Any]) -> Operator | Basis:
    """Check the options, and pad a small operator so that others of its size compile nothing."""
    operator = resolved(operator, response, Options(**options))
    if isinstance(operator, Basis):
        return operator
    rows = operator._single().rows
    return replace(operator, size=rows) if rows <= SMALL else operator


def planned(
    response: Response, operator: Operator | Basis, dtype: Any, options: dict[str, Any]
) -> tuple[Callable[[Array], Array], Basis | None]:
    """Fit the response, or find the basis, once for all blocks; give the filter and that basis."""
    dtype = working_dtype(dtype)
    route = choose_route(response, operator, dtype, Options(**options))
    if getattr(route.filter, "func", None) is not exactly:
        return lambda x: route.filter(x, False), None
    basis = operator if isinstance(operator, Basis) else fourier_basis(operator)
    return partial(exactly, response, basis, summed=False), basis


def usual_top(operator: Operator) -> Any:
    """Give what the papers scale by: 2 for a normalised Laplacian, and otherwise ``λmax``."""
    if operator._limits == (0, 2):
        return 2.0
    operator._refuse_union("Scaling by one lambda_max", ", or use a normalised Laplacian")
    return spectrum_top(operator)


def bank_shape(response: Response, operator: Operator | Basis) -> tuple[int, ...]:
    with jax.ensure_compile_time_eval():
        return response(np.ones(7, working_dtype(operator_of(operator).dtype))).shape[1:]


def block_width(columns: int, size: int, bank: tuple[int, ...] = ()) -> int:
    """Choose how many of the columns to filter at a time."""
    room = max(_BLOCK // max(size * math.prod(bank), 1), 1)
    return min(max(1 << room.bit_length() - 1, _TILE), bucket(columns))


def over_blocks(function: Callable[[Any], Array], columns: int, width: int, *, add: bool) -> Array:
    """Add up, or join, ``function(indices)`` for blocks of indices that may run past the columns.

    Gradients recompute each block instead of keeping it.
    """
    blocks = np.arange(max(columns + -columns % width, width), dtype=np.int32).reshape(-1, width)
    total = function(blocks[0])  # Compiled code drops this if it goes on to scan.
    if len(blocks) == 1:
        return total
    if not is_traced(total):
        if not add:
            return jax.device_put(np.concatenate([total, *map(function, blocks[1:])]))
        for block in blocks[1:]:
            total = (total + function(block)).block_until_ready()  # Or the queue would hold all.
        return total
    function = jax.checkpoint(function)
    if not add:
        return lax.collapse(lax.map(function, blocks), 0, 2)
    zero = jnp.zeros_like(total)
    return lax.scan(lambda total, block: (total + function(block), None), zero, blocks)[0]


@jax.jit
def impulses(operator: Operator, places: Array) -> Array:
    """Give a column for each place, which is 1 at that node of every member."""
    live = operator._matrix.live[: operator.size]
    is_hit = (operator._parts.places(live)[:, None] == places[None]) & live[:, None]
    return is_hit.astype(working_dtype(operator.dtype))


def largest_member(operator: Operator) -> int:
    """Bound the number of impulses that reach every node."""
    return operator.size if operator._members is None else operator._members.largest
