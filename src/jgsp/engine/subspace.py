"""The lowest eigenpairs of a Hermitian matrix, by Chebyshev-filtered subspace iteration.

Each round applies to a block of vectors the polynomial that is small above the block's Ritz values
and grows fastest below them, and then takes new Ritz pairs (Zhou and Saad 2007). A block sees every
copy of an eigenvalue, where a single Krylov sequence sees one.

In float32, rounding alone leaves residuals that can exceed the eigenvalues. So a vector's error is
judged by how far the filter moved it out of the old block, over what the filter gained.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arrays import inner, matmul
from jgsp.engine.blocks import Blocks
from jgsp.engine.dense import eigh_rounded
from jgsp.engine.fit import jackson
from jgsp.engine.matrix import Matrix
from jgsp.engine.null import null_vectors
from jgsp.engine.series import product, series

MAX_DEGREE = 1024
"""The longest polynomial in one call of the recurrence; longer ones are composed."""
MAX_GROWTH = 9.5
"""The logarithm of how far one vector may outgrow another between orthogonalisations."""
MIN_GROWTH = 3.0
"""The logarithm of what a round must gain for its error estimates to mean something."""


class Ritz(NamedTuple):
    """Orthonormal approximate eigenvectors, by rising value. Surplus columns are zero.

    Attributes:
        errors: How much of each vector lies outside the block that it is converging to.
        residuals: The norms of ``matrix @ vector - value * vector``.
    """

    values: Array
    vectors: Array
    errors: Array
    residuals: Array


def block_size(k: int) -> int:
    """Give room for guard vectors, which widen the gap that decides the speed, in whole tiles."""
    return -(-(k + max(6, k // 2)) // 16) * 16


def growth_rate(value: Array, cut: Array, top: Array) -> Array:
    """Give ``t`` such that Chebyshev's ``Tₘ`` on ``[cut, top]`` has size ``cosh(m t)`` at value."""
    return 2 * jnp.arcsinh(jnp.sqrt(jnp.maximum(cut - value, 0) / (top - cut)))


def width_of(bounds: Array) -> Array:
    """Give the unit to work in, so that squares neither overflow nor vanish."""
    return jnp.where(bounds[1] > bounds[0], bounds[1] - bounds[0], 1)


def blur(matrix: Matrix, ritz: Ritz, bounds: Array, tol: Any) -> Array:
    """Give how far each value may be from a copy of the same eigenvalue."""
    eps, scale = jnp.finfo(ritz.values.dtype).eps, jnp.abs(bounds).max()
    # Rounding moves a Laplacian's values only in proportion; elsewhere it averages over the nodes.
    spread = 16 * eps if matrix.differences else jnp.linalg.norm(jnp.abs(ritz.vectors) ** 2, axis=0)
    # What a vector still holds of others lies just above the block, or is noise from far above.
    errors, residuals = jnp.minimum(ritz.errors, 30 * tol), ritz.residuals
    near, far = 4 * errors**2 * (ritz.values[-1] - ritz.values), residuals / width_of(bounds)
    unsettled = jnp.minimum(residuals * errors, near + 16 * residuals * far)
    return 32 * eps * jnp.abs(ritz.values) + 4 * eps * scale * spread + unsettled


@partial(jax.jit, static_argnames="k")
def lowest_eigenpairs(
    matrix: Matrix, bounds: Array, k: int, tol: Any, max_steps: Any
) -> tuple[Ritz, Array]:
    """Give a block that starts with the ``k`` lowest eigenpairs, and whether they met ``tol``."""
    search = _Search(matrix, bounds, k, tol)
    start, nulls = _start(matrix, block_size(k))

    def refine(state: tuple[Ritz, Array, Array]) -> tuple[Ritz, Array, Array]:
        old, steps, allowed = state
        plan = search.plan(old, steps, allowed, max_steps)
        new = _rayleigh_ritz(search, _smoothed(search, _filtered(matrix, old.vectors, plan), plan))
        errors = jnp.where(steps == 0, 1, search.errors(old, new, plan))
        total = plan.degree * plan.calls + 1
        return new._replace(errors=errors), steps + total, jnp.maximum(allowed, 3 * total)

    def is_open(state: tuple[Ritz, Array, Array]) -> Array:
        ritz, steps, _ = state
        has_hope = (steps < max_steps) & jnp.isfinite(ritz.values[0])
        return (steps == 0) | (has_hope & ~search.is_done(ritz))

    unknown = jnp.ones(block_size(k), bounds.dtype)
    first = Ritz(bounds[0] * unknown, start, unknown, unknown), jnp.int32(0), jnp.int32(16)
    ritz = lax.while_loop(is_open, refine, first)[0]
    has_full_rank = jnp.abs(jnp.linalg.norm(ritz.vectors) ** 2 - search.used) < 0.5
    has_converged = search.is_done(ritz) & has_full_rank & jnp.isfinite(ritz.values).all()
    values = jnp.where(jnp.arange(len(ritz.values)) < nulls, 0, ritz.values)
    errors = jnp.where(search.is_whole, 0, ritz.errors)
    return ritz._replace(values=values, errors=errors), has_converged


class _Plan(NamedTuple):
    """One round's filter: ``T(degree * calls)`` on an interval, with some vectors locked."""

    interval: Array
    degree: Array
    calls: Array
    locked: Array


class _Search(NamedTuple):
    matrix: Matrix
    bounds: Array
    k: int
    tol: Any

    @property
    def used(self) -> Array:
        return jnp.minimum(self.matrix.live.sum(), block_size(self.k))

    @property
    def is_whole(self) -> Array:
        """Whether the block spans everything, as for a tiny graph in a stack."""
        return self.matrix.live.sum() <= block_size(self.k)

    @property
    def width(self) -> Array:
        return width_of(self.bounds)

    @property
    def top(self) -> Array:
        return self.bounds[0] + 1.001 * self.width

    def excess(self, ritz: Ritz) -> Array:
        """Give each pair's error over what is allowed; a tiny eigenvalue needs a better vector."""
        floor = (16 * jnp.finfo(ritz.values.dtype).eps) ** 2
        allowed = 10 * self.tol * jnp.abs(ritz.values - self.bounds[0]) / self.width + floor
        return ritz.errors * jnp.maximum(1 / self.tol, ritz.residuals / self.width / allowed)

    def is_done(self, ritz: Ritz) -> Array:
        # The pair after the last tells whether an eigenspace is cut: it must be apart, or known.
        k, excess = self.k, self.excess(ritz)
        is_apart = ritz.values[k] - ritz.values[k - 1] > 3 * ritz.residuals[k]
        return ((excess[:k] <= 1).all() & (is_apart | (excess[k] <= 30))) | self.is_whole

    def plan(self, ritz: Ritz, steps: Array, allowed: Array, max_steps: Array) -> _Plan:
        """Choose the next filter, of at most ``allowed`` steps; in the first round, none."""
        values, last, top, excess = ritz.values, self.k - 1, self.top, self.excess(ritz)
        # Early Ritz values are far too high, so cut lower, and look again sooner.
        is_early = ritz.errors[last] >= 1
        cut = jnp.where(is_early, values[-1 - (len(values) - self.k) // 5], values[-1])
        growth = jnp.where(is_early, 2 * MIN_GROWTH, MAX_GROWTH)
        # Where the whole block shares one eigenvalue, the cut must still lie above it.
        margin = (top - values[last]) * (MIN_GROWTH / (2 * allowed.astype(top.dtype))) ** 2
        cut = jnp.minimum(jnp.maximum(cut, values[last] + margin), top - self.width / 2000)
        index = jnp.arange(len(values))
        locked = index < jnp.argmax((excess > 1) | (ritz.errors > 1e-4) | (index >= last))

        rates, lacking = growth_rate(values, cut, top), jnp.log(4 * excess[: self.k].max())
        needed = jnp.maximum(lacking, MIN_GROWTH) / rates[last]
        total = jnp.minimum(needed, growth / rates[locked.sum()])
        total = jnp.clip(total, 1, jnp.minimum(allowed, max_steps - steps))
        is_first = steps == 1  # Until then nothing tells how far down the spectrum reaches.
        fastest = jnp.where(is_first, growth_rate(self.bounds[0], cut, top), rates[0])
        longest = jnp.clip(MAX_GROWTH // fastest, 1, MAX_DEGREE)
        calls = jnp.where(is_first, 1, jnp.ceil(total / longest - 0.1).clip(1))
        degree = jnp.minimum(jnp.ceil(total / calls), longest)
        is_idle = (steps == 0) | self.is_done(ritz)  # Under vmap, others may still be running.
        counts = jnp.where(is_idle, 0, jnp.stack([degree, calls])).astype(jnp.int32)
        return _Plan(jnp.stack([cut, top]), counts[0], counts[1], locked)

    def errors(self, old: Ritz, new: Ritz, plan: _Plan) -> Array:
        """Estimate the errors that are left after a round."""
        outside = new.vectors - matmul(old.vectors, inner(old.vectors, new.vectors))
        moves = jnp.linalg.norm(outside, axis=0)
        growth = growth_rate(new.values, *plan.interval)
        growth = jnp.minimum(growth * plan.degree * jnp.where(plan.locked, 1, plan.calls), 30)
        gains = jnp.cosh(growth) / jnp.cosh(growth[-1])
        # A vector that moved far came from nowhere, and its gain says nothing.
        errors = jnp.where(moves < 0.3, moves / jnp.maximum(gains - 1, moves + 1e-30), 1)
        # Nothing is gained within an eigenspace that fills the block, and nothing need be.
        blurs = blur(self.matrix, new._replace(errors=moves), self.bounds, self.tol)
        rounding = blur(self.matrix, new, self.bounds, 0)
        within = jnp.fmin(moves, self.tol * new.residuals / rounding)
        errors = jnp.where(new.values[-1] - new.values <= blurs, within, errors)
        return jnp.where(plan.locked, jnp.minimum(errors, old.errors), errors)


def _start(matrix: Matrix, size: int) -> tuple[Array, Array]:
    """Take a Laplacian's null vectors, and noise for the rest; count the first."""
    dtype, rows = matrix.entries.dtype, matrix.rows
    bits = jnp.arange(rows * size, dtype=jnp.uint32).reshape(rows, size)
    for factor in 0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35:  # A hash; jax.random would cost a round.
        bits = (bits ^ (bits >> 15)) * np.uint32(factor)
    noise = (bits >> 8).astype(jnp.finfo(dtype).dtype) / 2**23 - 1
    null, count = null_vectors(matrix, Blocks.whole(rows), size)
    start = jnp.where(jnp.arange(size)[None] < count[:, None], null, noise)
    start = jnp.where(matrix.live.sum() <= size, jnp.eye(rows, size, dtype=start.dtype), start)
    return jnp.where(matrix.live[:, None], start, 0).astype(dtype), count[0]


def _filtered(matrix: Matrix, block: Array, plan: _Plan) -> Array:
    """Apply ``T(degree * calls)`` as ``T(calls)`` of ``T(degree)``.

    Between calls the ``locked`` vectors are removed from the others, which they would outgrow.
    """
    interval, degree, calls, locked = plan
    coefficients = (jnp.arange(MAX_DEGREE + 1) == degree).astype(interval.dtype)

    def image(block: Array) -> Array:
        return series(matrix, coefficients, block, interval, degrees=(degree, degree))

    def deflated(image: Array) -> Array:
        overlaps = jnp.where(locked[:, None] & ~locked[None], inner(block, image), 0)
        return image - matmul(block, overlaps)

    def call(_: Array, pair: tuple[Array, Array]) -> tuple[Array, Array]:
        previous, current = pair[0], deflated(pair[1])
        return current, jnp.where(locked[None], current, 2 * image(current) - previous)

    return lax.fori_loop(1, calls, call, (block, image(block)))[1]


def _smoothed(search: _Search, block: Array, plan: _Plan) -> Array:
    """Damp the rounding noise of a long filter, which would lift tiny eigenvalues."""
    low = search.bounds[0]
    peak = jackson(jnp.asarray(np.r_[1, 2 * (-1) ** np.arange(1, 33)], low.dtype))
    smooth = partial(
        series, search.matrix, peak / jnp.abs(peak).sum(), interval=jnp.stack([low, search.top])
    )
    is_deep = (plan.degree > 0) & (plan.interval[0] - low < 3e-5 * search.width)
    return lax.cond(is_deep, smooth, lambda block: block, block)


def _whitening(block: Array, shift: float) -> Array:
    """Give the upper triangular matrix that makes the block orthonormal.

    This is Cholesky's method. LAPACK's would leave its threads spinning in the recurrence's way.
    """
    gram, index = inner(block, block), jnp.arange(block.shape[1])
    squares = jnp.diagonal(gram).real
    gram += jnp.diag(jnp.where(squares == 0, 1, shift * squares))

    def eliminate(j: Array, both: Array) -> Array:  # The Gram matrix lies above the result.
        return both - both[:, j, None] * jnp.where(index > j, both[j] / both[j, j].real, 0)[None]

    both = jnp.concatenate([gram, jnp.eye(len(gram), dtype=gram.dtype)])
    both = lax.fori_loop(0, len(gram), eliminate, both)
    return both[len(gram) :] * lax.rsqrt(jnp.diagonal(both).real)[None]


def _rayleigh_ritz(search: _Search, block: Array) -> Ritz:
    matrix, count, width = search.matrix, search.used, search.width
    # Whiten twice. The first is shifted, so that it survives a nearly dependent block.
    shift = 16 * block.shape[1] * jnp.finfo(block.dtype).eps.item()
    block = matmul(block, _whitening(block, shift))
    image = product(matrix, block) / width
    second, small = _whitening(block, 0.0), inner(block, image)
    # Of each pair of entries take that of the smaller image, so small values keep their digits.
    small = inner(second, matmul(jnp.tril(small) + jnp.tril(small, -1).conj().T, second))
    values, turn = eigh_rounded(small, count)
    turn = matmul(second, turn)
    vectors = matmul(block, turn)
    residuals = jnp.linalg.norm(matmul(image, turn) - vectors * values[None], axis=0)
    values = jnp.where(jnp.arange(len(values)) < count, width * values, search.top)
    return Ritz(values, vectors, jnp.ones_like(values), width * residuals)
