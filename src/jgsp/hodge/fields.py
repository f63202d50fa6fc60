"""Flows as vector fields."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arguments import count
from jgsp.engine.arrays import along_rows, as_inexact, working_dtype
from jgsp.engine.segments import spread, total
from jgsp.hodge.complex import Complex, check_complex


def segments(complex_: Complex) -> tuple[Array, Array]:
    """Give each edge's start, and the vector along it."""
    points = check_complex(complex_).coordinates
    if points is None or points.ndim != 2:
        raise ValueError("This needs a point for each node. Build the complex with coordinates.")
    tails, heads = complex_.edges.T
    lost = complex_._rounded_off
    assert lost is not None
    return points[tails], (points[heads] - points[tails]) + (lost[heads] - lost[tails])


def flow_from_field(complex: Complex, field: Any, *, samples: int = 5) -> Array:
    """Integrate a vector field along each straight edge.

    Args:
        complex: A complex with coordinates, shape ``(N, D)``.
        field: A vector at each node, shape ``(N, D, ...)``, taken to vary linearly along edges.
            Or a function that maps points ``(P, D)`` to vectors ``(P, D, ...)``.
        samples: The points of Gauss' rule on each edge, for a function.
    """
    starts, spans = segments(complex)
    if callable(field):
        places, shares = np.polynomial.legendre.leggauss(count(samples, "samples", 1))
        means: Any = 0
        for place, share in zip(places.tolist(), shares.tolist(), strict=True):
            means += share / 2 * as_inexact(field(starts + (place + 1) / 2 * spans))
    else:
        field = complex._signal(field, 0)
        means = (spread(field, complex.edges[:, 0]) + spread(field, complex.edges[:, 1])) / 2
    if means.shape[:2] != spans.shape:
        raise ValueError(
            f"The field needs a vector of {spans.shape[1]} numbers at each point, as its second "
            f"axis, but gave shape {means.shape} for {len(spans)} points."
        )
    return (means * along_rows(spans, means).astype(means.dtype)).sum(1)


def flow_to_field(complex: Complex, flow: Any) -> Array:
    """Give at each node the constant field that best fits its edges' flows: ``(N, D, ...)``.

    On a surface in space the field is tangent. Directions that no edge reaches in get zero.
    """
    spans, flow = segments(complex)[1], complex._signal(flow, 1)
    spans = spans.astype(jnp.finfo(flow.dtype).dtype)
    lengths = jnp.linalg.norm(spans, axis=1)
    is_used = complex.mask(1) & (lengths > 0)
    scales = jnp.where(is_used, 1 / jnp.where(is_used, lengths, 1), 0)
    directions = spans * scales[:, None]
    speeds = jnp.where(along_rows(is_used, flow), flow * along_rows(scales, flow), 0)

    def at_nodes(values: Array) -> Array:
        tails, heads = (total(values, i, complex.num_nodes) for i in complex.edges.T)
        return tails + heads

    gram = at_nodes(directions[:, :, None] * directions[:, None])
    pulls = at_nodes(along_rows(directions, speeds[:, None]) * speeds[:, None])
    reaches, axes = jnp.linalg.eigh(gram.astype(working_dtype(gram.dtype)))
    is_kept = reaches > 16 * jnp.finfo(reaches.dtype).eps * reaches[:, -1:]
    if spans.shape[1] == 3:  # A surface's edges reach off it only by its curvature.
        level = complex._levels[1]
        faces = jax.ops.segment_sum(jnp.abs(level.signs).astype(int), level.faces, len(spans))
        most = jax.ops.segment_max(faces, complex.graph_ids(1), complex.num_graphs)
        is_surface = (at_nodes(faces) > 0) & (most[complex.graph_ids(0)] <= 2)
        is_kept &= (jnp.arange(3)[None] > 0) | ~is_surface[:, None]
    gains = jnp.where(is_kept, 1 / jnp.where(is_kept, reaches, 1), 0)
    inverses = jnp.einsum("nia,na,nja->nij", axes, gains, axes, precision="highest")
    inverses = inverses.astype(gram.dtype)
    return jnp.einsum("nij,nj...->ni...", inverses, pulls, precision="highest")
