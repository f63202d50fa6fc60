"""Samples of a response's derivatives in its parameters, which a series must serve as well.

``Heat(0)`` is constant and needs one term, but with one term its gradient would be zero.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

from jgsp.engine.tracing import is_traced
from jgsp.filters.response import Response
from jgsp.spectral.exact import slope

ENTRYWISE = 256
"""Up to this many entries times filters, each entry of a parameter is probed on its own."""


def parameter_probes(response: Response, points: Array) -> tuple[Array, Array] | None:
    """Give a random mix of first derivatives, and a second one, in all traced values it holds."""
    traced = jax.make_jaxpr(lambda lam: response(lam))(points)
    random, filters = np.random.default_rng(0), traced.out_avals[0].size // len(points)
    directions = {
        i: random.uniform(0.5, 1.5, value.shape).astype(value.dtype)
        for i, value in enumerate(traced.consts)
        if is_traced(value) and jnp.issubdtype(value.dtype, jnp.inexact)
    }
    if not directions:
        return None
    constants, zero = lax.stop_gradient(list(traced.consts)), jnp.zeros((), points.dtype)

    def moved(along: dict[int, np.ndarray]) -> Callable[[Array], Array]:
        def gains(step: Array) -> Array:
            values = list(constants)
            for i, direction in along.items():
                values[i] = values[i] + step.astype(direction.dtype) * direction
            return jaxpr_as_fun(ClosedJaxpr(traced.jaxpr, values))(points)[0]

        return gains

    def first(i: int, direction: np.ndarray) -> Array:
        rows = direction[None]
        if direction.size * filters <= ENTRYWISE:
            rows = np.eye(direction.size, dtype=rows.dtype).reshape(
                direction.size, *direction.shape
            )
        return jax.vmap(lambda row: slope(moved({i: row}))(zero))(rows)

    firsts = jnp.concatenate([first(i, direction) for i, direction in directions.items()])
    return _mixed(firsts), _mixed(slope(slope(moved(directions)))(zero)[None])


@jax.jit
def _mixed(probes: Array) -> Array:
    """Add up probes so that a small one counts as much as a large one."""
    probes = jnp.where(jnp.isfinite(probes), probes, 0)
    peaks = jnp.abs(probes).max(1, keepdims=True)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(probes)).astype(probes.dtype)
    return jnp.tensordot(weights, probes / jnp.where(peaks > 0, peaks, 1), 1, precision="highest")
