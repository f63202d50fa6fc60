"""The largest eigenvalue of a Hermitian matrix, or of each of its diagonal blocks.

Lanczos' iteration runs without storing its vectors, doubling its length until the value settles.
Only a derivative needs the eigenvector, which a second pass rebuilds.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.matrix import Matrix
from jgsp.engine.series import product
from jgsp.engine.tracing import is_traced

MAX_STEPS = 1 << 16


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Blocks:
    """A partition of the nodes into parts that no entry joins, each reduced on its own.

    Attributes:
        ids: The block of each node, padded like the matrix.
        count: The number of blocks.
        largest: A bound on the nodes in one block.
    """

    ids: Array
    count: int = field(metadata={"static": True})
    largest: int = field(metadata={"static": True})

    def sum(self, values: Array) -> Array:
        if self.count == 1:
            return values.sum(0, keepdims=True)
        return jax.ops.segment_sum(values, self.ids[: len(values)], self.count)

    def max(self, values: Array) -> Array:
        if self.count == 1:
            return values.max(0, keepdims=True)
        return jax.ops.segment_max(values, self.ids, self.count)

    def spread(self, values: Array) -> Array:
        return values if self.count == 1 else values[self.ids]

    def dot(self, left: Array, right: Array) -> Array:
        return self.sum(left.conj() * right)

    def normalised(self, vector: Array) -> tuple[Array, Array]:
        norms = jnp.sqrt(self.dot(vector, vector).real)
        return vector / self.spread(jnp.where(norms > 0, norms, 1)), norms


def largest_eigenvalue(matrix: Matrix, blocks: Blocks | None, tol: float) -> tuple[Array, Array]:
    """Give each block's largest eigenvalue, and whether all settled to the relative ``tol``."""
    if blocks is None:
        blocks = Blocks(jnp.zeros((), jnp.int32), 1, matrix.rows)
    return _largest(matrix, blocks, tol, differentiable=is_traced(matrix))


@partial(jax.jit, static_argnames="differentiable")
def _largest(matrix: Matrix, blocks: Blocks, tol: Any, *, differentiable: bool) -> Any:
    matrix, real = matrix.hermitian, matrix.entries.real.dtype
    fixed = lax.stop_gradient(matrix)
    noise = jax.random.normal(jax.random.key(0), (matrix.rows,), real)
    start = blocks.normalised(jnp.where(matrix.live, noise, 0).astype(matrix.entries.dtype))[0]
    unit = blocks.max(jnp.abs(product(fixed, start)))
    unit = jnp.where(unit <= 0, 1, unit)  # Working in this unit avoids overflow and underflow.
    room = min(MAX_STEPS, max(64, 4 << (blocks.largest - 1).bit_length()))

    def advance(state: Any) -> tuple[Any, Array, Array]:
        previous, current, beta = state
        image = product(fixed, current) / blocks.spread(unit) - blocks.spread(beta) * previous
        alpha = blocks.dot(current, image).real
        following, beta = blocks.normalised(image - blocks.spread(alpha) * current)
        return (current, following, beta), alpha, beta

    def record(k: Array, carry: Any) -> Any:
        state, alphas, betas = carry
        following, alpha, beta = advance(state)
        # A block whose space is used up repeats a value that changes no maximum.
        alpha = jnp.where((k > 0) & (state[2] == 0), alphas[0], alpha)
        return following, alphas.at[k].set(alpha), betas.at[k].set(beta)

    def double(loop: Any) -> Any:
        done, carry, before, _ = loop
        steps = jnp.maximum(16, 2 * done)
        carry = lax.fori_loop(done, steps, record, carry)
        value = _top_of_tridiagonal(carry[1], carry[2], steps)
        scale = jnp.maximum(jnp.abs(value), carry[2][0])
        return steps, carry, value, ~(jnp.abs(value - before) > tol * scale).any()

    table = jnp.zeros((room, blocks.count), unit.dtype)
    first = jnp.zeros_like(start), start, table[0]
    steps, (_, alphas, betas), value, settled = lax.while_loop(
        lambda loop: ~loop[3] & (loop[0] < room),
        double,
        (jnp.int32(0), (first, table, table), table[0] + jnp.inf, jnp.array(False)),
    )
    if differentiable:
        weights = _top_vector(alphas, betas, steps, value)

        def add(k: Array, carry: Any) -> Any:
            return advance(carry[0])[0], carry[1] + blocks.spread(weights[k]) * carry[0][1]

        vector = lax.fori_loop(0, steps, add, (first, jnp.zeros_like(start)))[1]
        return _eigenvalue(matrix, blocks, unit * value, blocks.normalised(vector)[0]), settled
    return unit * value, settled


def _top_of_tridiagonal(alphas: Array, betas: Array, steps: Array) -> Array:
    """Narrow down the least shift that makes every pivot of ``shift - T`` positive."""
    used = (jnp.arange(len(alphas)) < steps)[:, None]
    low = alphas.max(0, where=used, initial=-jnp.inf)
    fractions = jnp.arange(1, 17, dtype=alphas.dtype)[:, None] / 16

    def narrow(_: Array, bracket: tuple[Array, Array]) -> tuple[Array, Array]:
        low, width = bracket
        shifts = low[None] + width[None] * fractions

        def eliminate(k: Array, pivots: Array) -> Array:
            following = shifts - alphas[k][None] - betas[k - 1][None] ** 2 / pivots
            return jnp.where(pivots > 0, following, -1)

        below = lax.fori_loop(1, steps, eliminate, shifts - alphas[:1]) <= 0
        return low + width * below.sum(0).astype(low.dtype) / 16, width / 16

    rounds = jnp.finfo(alphas.dtype).nmant // 4 + 2
    return lax.fori_loop(0, rounds, narrow, (low, 2 * betas.max(0)))[0]


def _top_vector(alphas: Array, betas: Array, steps: Array, value: Array) -> Array:
    """Find the tridiagonal matrix's top eigenvector by inverse iteration."""
    scale = jnp.maximum(jnp.abs(value), betas[0])[:, None]
    scale = jnp.where(scale > 0, scale, 1)
    k = jnp.arange(len(alphas))[None]
    gaps = (value[:, None] - alphas.T) / scale + 16 * jnp.finfo(value.dtype).eps
    diagonal, upper = jnp.where(k < steps, gaps, 1), jnp.where(k < steps - 1, -betas.T / scale, 0)
    vector = jnp.zeros_like(diagonal).at[:, 0].set(1)[..., None]
    for _ in range(3):
        vector = lax.linalg.tridiagonal_solve(jnp.roll(upper, 1, 1), diagonal, upper, vector)
        vector /= jnp.abs(vector).max(1, keepdims=True)
    return vector[..., 0].T


def _with_rule(rule: Callable[..., Array], result: int) -> Any:
    """Make a function that returns one of a known eigenpair, with ``rule`` as its derivative."""

    @jax.custom_jvp
    def function(matrix: Matrix, blocks: Blocks, value: Array, vector: Array) -> Array:
        return (value, vector)[result]

    @function.defjvp
    def _(primals: Any, tangents: Any) -> tuple[Array, Array]:
        matrix, blocks = primals[:2]
        value, vector = _eigenvalue(*primals), _eigenvector(*primals)
        change = jax.jvp(lambda m: product(m, vector), (matrix,), (tangents[0],))[1]
        return (value, vector)[result], rule(matrix, blocks, value, vector, change)

    return function


def _value_rule(_: Matrix, blocks: Blocks, __: Array, vector: Array, change: Array) -> Array:
    return blocks.dot(vector, change).real


def _vector_rule(
    matrix: Matrix, blocks: Blocks, value: Array, vector: Array, change: Array
) -> Array:
    def along(v: Array) -> Array:
        return vector * blocks.spread(blocks.dot(vector, v))

    def shifted(v: Array) -> Array:  # The last term fills the null space.
        return (blocks.spread(value) * v - product(matrix, v)) / unit + along(v)

    unit = blocks.spread(lax.stop_gradient(jnp.where(value == 0, 1, jnp.abs(value))))
    tol = 100 * jnp.finfo(value.dtype).eps
    return jax.scipy.sparse.linalg.cg(shifted, (change - along(change)) / unit, tol=tol)[0]


_eigenvalue, _eigenvector = _with_rule(_value_rule, 0), _with_rule(_vector_rule, 1)
