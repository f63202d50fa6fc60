"""The largest eigenvalue of a Hermitian matrix, or of each of its diagonal blocks.

Lanczos' iteration runs without storing its vectors, doubling its length until the value settles.
Only a derivative needs the eigenvector, which a second pass rebuilds.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.arrays import along_rows
from jgsp.engine.blocks import Blocks
from jgsp.engine.matrix import Matrix
from jgsp.engine.series import product
from jgsp.engine.shards.products import among_rows
from jgsp.engine.tracing import is_traced

MAX_STEPS = 1 << 16


class Lanczos(NamedTuple):
    """Lanczos' recurrence on ``matrix / unit``; its state is two vectors and their coupling."""

    matrix: Matrix
    blocks: Blocks
    unit: Array
    start: Array

    @property
    def first(self) -> tuple[Array, Array, Array]:
        zero = jnp.zeros_like(self.start)
        return zero, self.start, self.blocks.sum(zero.real)

    def _advance(self, state: Any) -> tuple[Any, Array, Array]:
        (previous, current, beta), blocks = state, self.blocks
        image = product(self.matrix, current) / blocks.spread(self.unit)
        image -= blocks.spread(beta) * previous
        alpha = blocks.dot(current, image).real
        image -= blocks.spread(alpha) * current
        # Where the space is nearly used up, what rounding left would push values past the spectrum.
        left = blocks.dot(current, image)
        following, beta = blocks.normalised(image - blocks.spread(left) * current)
        return (current, following, beta), alpha + left.real, beta

    def record(self, k: Array, carry: Any) -> Any:
        """Take step ``k``, writing the tridiagonal matrix into the tables beside the state."""
        state, alphas, betas = carry
        following, alpha, beta = self._advance(state)
        # A block whose space is used up repeats a value that lies within its spectrum.
        alpha = jnp.where((k > 0) & (state[2] == 0), alphas[0], alpha)
        return following, alphas.at[k].set(alpha), betas.at[k].set(beta)

    def combine(self, weights: Array, steps: Array) -> Array:
        """Add up the vectors, by running the recurrence again; extra axes of weights remain."""

        def term(k: Array, vector: Array) -> Array:
            factors = self.blocks.spread(weights[k])
            return factors * along_rows(vector, factors)

        def add(k: Array, carry: Any) -> Any:
            state = self._advance(carry[0])[0]
            return state, carry[1] + term(k, state[1])

        return lax.fori_loop(1, steps, add, (self.first, term(jnp.int32(0), self.start)))[1]


def extreme_eigenvalues(matrix: Matrix) -> Array:
    """Give the ends of the spectrum to about 0.1 %, from within."""
    high = largest_eigenvalue(matrix, None, 1e-4)[0][0]
    low = 0 * high if matrix.differences else -largest_eigenvalue(-matrix, None, 1e-4)[0][0]
    return jnp.stack([low, high])


def largest_eigenvalue(matrix: Matrix, blocks: Blocks | None, tol: float) -> tuple[Array, Array]:
    """Give each block's largest eigenvalue, and whether all settled to the relative ``tol``."""
    return _largest(
        matrix, blocks or Blocks.whole(matrix.rows), tol, differentiable=is_traced(matrix)
    )


@partial(jax.jit, static_argnames="differentiable")
def _largest(matrix: Matrix, blocks: Blocks, tol: Any, *, differentiable: bool) -> Any:
    matrix, real = among_rows(matrix.hermitian)[0], matrix.entries.real.dtype
    fixed = lax.stop_gradient(matrix)
    noise = jax.random.normal(jax.random.key(0), (matrix.rows,), real)
    start = blocks.normalised(jnp.where(matrix.live, noise, 0).astype(matrix.entries.dtype))[0]
    unit = blocks.max(jnp.abs(product(fixed, start)))
    unit = jnp.where(unit <= 0, 1, unit)  # Working in this unit avoids overflow and underflow.
    room = min(MAX_STEPS, max(128, 4 << (blocks.largest - 1).bit_length()))

    lanczos = Lanczos(fixed, blocks, unit, start)

    def double(loop: Any) -> Any:
        done, carry, before, _ = loop
        steps = jnp.maximum(32, 2 * done)
        carry = lax.fori_loop(done, steps, lanczos.record, carry)
        value = _top_of_tridiagonal(carry[1], carry[2], steps)
        scale = jnp.maximum(jnp.abs(value), carry[2][0])
        return steps, carry, value, ~(jnp.abs(value - before) > tol * scale).any()

    table = jnp.zeros((room, blocks.count), unit.dtype)
    steps, (_, alphas, betas), value, settled = lax.while_loop(
        lambda loop: ~loop[3] & (loop[0] < room),
        double,
        (jnp.int32(0), (lanczos.first, table, table), table[0] + jnp.inf, jnp.array(False)),
    )
    if differentiable:
        vector = lanczos.combine(_top_vector(alphas, betas, steps, value), steps)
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
