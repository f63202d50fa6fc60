"""Recovering a signal in the span of a basis from a few of its values."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.linalg import solve_triangular

from jgsp.engine.arrays import as_signal, inner, matmul, widened
from jgsp.engine.padding import bucket, resize
from jgsp.engine.tracing import array_module, in_any_member, nan_unless, require
from jgsp.engine.tracing import known as value_of
from jgsp.signal.inputs import for_each_mask, live_nodes, readings
from jgsp.signal.sampling.sensors import check_enough, orthonormal
from jgsp.spectral.basis import Basis, in_precision_of


def reconstruct_bandlimited(basis: Basis, samples: Any, sensors: Any) -> Array:
    """Give the signal in the basis' span that fits the samples best: ``U U[sensors]⁺ samples``.

    It is differentiable in the samples and, through the basis, in the weights. Sensors that do not
    determine the signal raise an error or, under ``jit`` and ``vmap``, give NaN.

    Args:
        basis: The ``k`` frequencies that the signal has, from ``jgsp.fourier_basis(L, k)``.
        samples: One row a sensor, shape ``(S, ...)``. NaN is a missing reading.
        sensors: The node of each row, shape ``(S,)``. Nodes may repeat.

    Returns:
        Shape ``(N, ...)``.

    Examples:
        >>> import jgsp
        >>> basis = jgsp.fourier_basis(jgsp.laplacian(jgsp.graphs.ring(6)), 3)
        >>> print(np.round(reconstruct_bandlimited(basis, [5, 2, 2], [0, 2, 4]).tolist(), 4))
        [5. 4. 2. 1. 2. 4.]
    """
    vectors, size = orthonormal(basis, "One reconstruction"), len(basis.eigenvectors)
    sensors = array_module(sensors).asarray(sensors)
    if sensors.ndim != 1 or (sensors.size and sensors.dtype.kind not in "iu"):
        raise ValueError(
            f"sensors must be a list of nodes, not {sensors.dtype} of shape {sensors.shape}. "
            "For a mask, pass np.flatnonzero(mask)."
        )
    samples = as_signal(samples, len(sensors), "sensor")
    samples, known = readings(samples, None, message="A sample is infinite. Use NaN for a gap.")
    if (pairs := value_of(basis.mask)) is not None:
        counts = len(sensors) if (seen := value_of(known)) is None else seen.sum(0).min()
        check_enough(int(counts), int(pairs.sum()))
    is_node = (sensors >= 0) & (sensors < live_nodes(basis.operator).sum())
    is_node |= ~known.any(tuple(range(1, known.ndim)))  # Padding is -1, and has no reading.
    samples = require(
        is_node.all(),
        lambda: f"The graph has no node {sensors[~is_node][0]}. Nodes count from 0.",
        samples,
    )
    if not size:
        return resize(samples, 0)
    arrays = (resize(a, bucket(len(sensors))) for a in (samples, known, sensors.astype(np.int32)))
    y, is_determined = _fitted(vectors, basis.mask, *arrays)
    if value_of(is_determined) is not None and not is_determined:
        raise ValueError(
            "These sensors do not determine the signal: some mix of the frequencies vanishes at "
            "all of them, as when a component has none. Add sensors, choose them with "
            "greedy_sensors, or keep fewer frequencies."
        )
    return resize(y, size)


@jax.jit
def _fitted(
    vectors: Array, mask: Array, samples: Array, known: Array, sensors: Array
) -> tuple[Array, Array]:
    def of_mask(samples: Array, known: Array) -> tuple[Array, Array]:
        rows = jnp.where(known[:, None], vectors[sensors], 0)
        unit = lax.stop_gradient(jnp.abs(rows).max())  # Padded pairs get equations of their own.
        q, r = jnp.linalg.qr(jnp.concatenate([rows, unit * jnp.diag(~mask).astype(rows.dtype)]))
        projected = inner(q[: len(rows)], widened(samples).reshape(len(rows), -1))
        coefficients = solve_triangular(r.astype(projected.dtype), projected)
        is_determined = _is_well_posed(lax.stop_gradient(r))
        coefficients = nan_unless(is_determined, coefficients)
        return coefficients.reshape(len(mask), *samples.shape[1:]), is_determined

    coefficients, is_determined = for_each_mask(of_mask, samples, known)
    return in_precision_of(samples, matmul(vectors, coefficients)), is_determined.all()


def _is_well_posed(r: Array) -> Array:
    """Bound a triangle's condition number; only a doubtful one needs its singular values."""
    # Beyond this, what the sensors see of a direction may be the eigenvectors' own error.
    limit = jnp.finfo(r.dtype).eps ** -0.5
    inverse = solve_triangular(r, jnp.linalg.norm(r) * jnp.eye(len(r), dtype=r.dtype))
    is_clear = jnp.linalg.norm(inverse) < limit
    return lax.cond(in_any_member(~is_clear), lambda: jnp.linalg.cond(r) < limit, lambda: is_clear)
