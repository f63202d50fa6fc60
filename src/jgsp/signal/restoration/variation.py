"""Total-variation denoising: exact values from the host, and derivatives from their plateaus."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arrays import non_negative, on_real_columns, quotient, safe_root, working_dtype
from jgsp.engine.matrix import Matrix
from jgsp.engine.padding import resize
from jgsp.engine.segments import spread, total
from jgsp.engine.shards.products import is_sharded
from jgsp.engine.tracing import departure
from jgsp.signal.host import on_host
from jgsp.signal.inputs import as_laplacian, combinatorial, complete
lazy from jgsp.signal.restoration import cuts  # Numba is slow to import.


def denoise_total_variation(operator: Any, x: Any, strength: Any) -> Array:
    r"""Minimise :math:`\frac12 \|z - x\|^2 + \text{strength} \sum \sqrt{w_{uv}} |z_u - z_v|`.

    The result is constant on plateaus, and keeps the jumps between them. It is exact, by minimum
    cuts on the host, and works under ``jit`` and ``vmap``. It is differentiable in the signal, the
    strength and the positive weights, except where plateaus are just about to merge.

    Args:
        operator: A Laplacian. The symmetric one takes the differences of ``z / √degree``, and the
            random-walk one weighs each node's error by its degree.
        x: A real signal, shape ``(N, ...)``. Each channel is denoised on its own.
        strength: The price of variation, in the signal's unit.

    Examples:
        >>> import jgsp
        >>> L = jgsp.laplacian(jgsp.graphs.path(4))
        >>> denoise_total_variation(L, [0, 1, 6, 5], 1.0).tolist()
        [1.0, 1.0, 5.0, 5.0]
    """
    operator = as_laplacian(operator, "Total variation")
    x, strength = complete(operator, x), non_negative(strength, "strength")
    if jnp.iscomplexobj(x):
        raise TypeError("Total variation needs a real signal. Denoise x.real and x.imag apart.")
    if is_sharded(matrix := operator._matrix):
        raise ValueError("Total variation runs on the host. Pass the Laplacian without sharding.")
    return resize(_denoised(matrix, resize(x, matrix.rows), strength), len(x))


@jax.jit
def _denoised(matrix: Matrix, x: Array, strength: Array) -> Array:
    layout, dtype = matrix.layout, working_dtype(x.dtype)
    assert layout is not None
    matrix, strength, ones = matrix.astype(dtype), strength.astype(dtype), jnp.ones(len(x), dtype)
    mass, balance = ((ones if v is None else v)[:, None] for v in (matrix.mass, matrix.balance))
    roots = safe_root(-combinatorial(matrix).entries)
    tails = layout.at_rows(jnp.arange(len(x), dtype=jnp.int32))

    def signs(values: Array) -> Array:
        return jnp.sign(values[tails] - values[layout.columns]).astype(dtype)

    def step(given: Array, levels: Array, plateaus: Array) -> Array:
        """Solve for the levels at which each plateau's forces cancel, less the present ones."""
        slopes = jnp.where(strength > 0, signs(plateaus), signs(levels))
        forces = mass[:, 0] * (given - levels) - strength * layout.sum_rows(roots * slopes)
        sums = (spread(total(v, plateaus, len(given)), plateaus) for v in (forces, mass[:, 0]))
        return quotient(*sums)

    def of_columns(x: Array) -> list[Array]:
        given = quotient(x[layout.order], balance).T
        numbers = lax.stop_gradient((strength * roots, mass[:, 0], given))
        results = given, jax.ShapeDtypeStruct(given.shape, np.int32)
        levels, plateaus = on_host(_flattened, results, tails, layout.columns, *numbers)
        moved = lax.map(lambda column: jax.checkpoint(step)(*column), (given, levels, plateaus))
        return [(balance * (levels + departure(moved)).T)[layout.position]]

    return on_real_columns(of_columns, x)[0]


def _flattened(*arrays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    tails, heads, capacities, mass, signals = arrays
    levels, plateaus = np.full_like(signals, np.nan), np.zeros(signals.shape, np.int32)
    if np.isfinite(capacities).all() and np.isfinite(mass).all():
        is_used = (tails < heads) & (capacities > 0)
        network = cuts.network(tails[is_used], heads[is_used], capacities[is_used], len(mass))
        for i in np.flatnonzero(np.isfinite(signals).all(1)):
            levels[i], plateaus[i] = cuts.flatten(network, mass, signals[i])
    return levels, plateaus
