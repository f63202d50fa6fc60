"""Denoising flows, and filling in missing ones."""

from typing import Any, get_args

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.arguments import checked_steps, checked_tolerance
from jgsp.engine.arrays import along_rows, non_negative, on_real_columns, working_dtype
from jgsp.engine.padding import resize
from jgsp.engine.series import product
from jgsp.engine.solve import least_norm
from jgsp.engine.tracing import known as value_of
from jgsp.engine.tracing import require
from jgsp.filters import Tikhonov, apply
from jgsp.filters.approximation import TOLERANCES
from jgsp.hodge.boundaries import gradient
from jgsp.hodge.complex import Complex, check_complex
from jgsp.hodge.decomposition import check_finite
from jgsp.hodge.filters import Filter
from jgsp.hodge.operators import Part, laplacian
from jgsp.hodge.unions import refuse_union
from jgsp.operators import Operator


def denoise(complex: Complex, flow: Any, *, divergence: Any = 1.0, curl: Any = 0.0) -> Array:
    """Give the flow that is nearest to this one, at a price for its divergence and its curl.

    That is ``(I + divergence L_lower + curl L_upper)⁻¹ flow`` (Schaub and Segarra 2018), which is
    differentiable in both strengths. The default suits flows that are conserved at nodes.
    """
    strengths = non_negative(divergence, "divergence"), non_negative(curl, "curl")
    flow = check_complex(complex)._signal(flow, 1)
    check_finite(complex, flow, 1)
    return apply(Filter(*map(Tikhonov, strengths)), complex, flow)


def interpolate(
    complex: Complex,
    flow: Any,
    known: Any = None,
    *,
    divergence: Any = 1.0,
    curl: Any = 0.0,
    ridge: Any = 0.0,
    sources: Any = None,
    tol: float | None = None,
    max_steps: int = 20_000,
) -> Array:
    """Fill in a flow where it is not known, so that it is as nearly conserved as can be.

    The result keeps the known values, and minimises the weighted sum of
    ``divergence · (div f - sources)² + curl · (curl f)² + ridge · f²`` (Jia et al. 2019). Of
    several that do, it is the least: nothing circulates round a cycle of unknown edges.

    Args:
        complex: The complex.
        flow: Shape ``(E, ...)``. What it holds where it is not known does not count.
        known: Booleans, one for each edge or for each value. By default, where it is not NaN.
        divergence: The price of flow that appears or vanishes at nodes.
        curl: The price of flow round faces.
        ridge: The price of flow itself, which helps if it is only roughly conserved.
        sources: The :func:`divergence` that each node is known to have; by default zero.
        tol: The relative accuracy of the residuals above; 1e-5 in float32 and 1e-10 in float64.
        max_steps: The iterations to spend before raising an error or, when traced, giving NaN.

    Examples:
        >>> import jgsp, numpy as np
        >>> ring = Complex.from_graph(jgsp.graphs.ring(4))
        >>> print(np.round(interpolate(ring, [2, np.nan, np.nan, np.nan]).tolist(), 4))
        [2. 2. 2. 2.]
    """
    flow = check_complex(complex)._signal(flow, 1)
    refuse_union(complex, "Interpolating")
    tol = checked_tolerance(tol, working_dtype(flow.dtype), *TOLERANCES)
    known = ~jnp.isnan(flow) if known is None else jnp.asarray(known)
    if known.dtype != bool or known.shape not in (flow.shape[:1], flow.shape):
        raise ValueError(
            f"known must be booleans of shape {flow.shape[:1]}, or of the flow's, "
            f"not {known.dtype} of shape {known.shape}."
        )
    is_live, known = along_rows(complex.mask(1), flow), along_rows(known, flow)
    flow = jnp.where(known & is_live, flow, 0)
    flow = require(jnp.isfinite(flow).all(), "A value that is marked as known is not finite.", flow)
    names = "divergence", "curl", "ridge"
    *prices, ridge = map(non_negative, (divergence, curl, ridge), names, strict=True)
    weak, strong = jnp.minimum(*prices), jnp.maximum(*prices)
    is_felt = (weak == 0) | (
        weak + ridge >= 8000 * jnp.finfo(working_dtype(flow.dtype)).eps * strong
    )
    message = (
        "One price is too small beside the other for this precision. Use float64, or make it 0."
    )
    flow, pull = require(is_felt, message, flow), jnp.zeros_like(flow)
    if sources is not None:
        sources = gradient(complex, sources).astype(flow.dtype)
        sources = require(jnp.isfinite(sources).all(), "The sources must be finite.", sources)
        if sources.shape != flow.shape[: sources.ndim]:
            raise ValueError("Beyond their first axis, the sources need the flow's shape, or none.")
        pull -= prices[0].astype(flow.dtype) * along_rows(sources, flow)
    # A part that plainly has no price need not be multiplied by.
    terms = [
        (price, laplacian(complex, 1, part, symmetric=True))
        for price, given, part in zip(prices, (divergence, curl), get_args(Part)[1:], strict=True)
        if not (isinstance(given, int | float) and given == 0)
    ]
    (mass,) = complex._masses([1])
    arrays = (
        resize(jnp.broadcast_to(a, flow.shape), len(mass)) for a in (flow, pull, ~known & is_live)
    )
    steps = checked_steps(max_steps)
    result = resize(_interpolated(terms, ridge, mass, *arrays, tol, steps), len(flow))
    message = (
        f"The interpolation did not converge to tol={tol:g} in {max_steps:,} steps. "
        "Raise ridge, max_steps or tol, or use float64."
    )
    return (
        result if value_of(result) is None else require(jnp.isfinite(result).all(), message, result)
    )


@jax.jit
def _interpolated(
    terms: list[tuple[Array, Operator]],
    ridge: Array,
    mass: Array,
    flow: Array,
    pull: Array,
    is_free: Array,
    tol: Any,
    max_steps: Any,
) -> Array:
    dtype = working_dtype(flow.dtype)
    top = lax.stop_gradient(ridge + sum(price * L.bounds[1] for price, L in terms))
    top, roots = jnp.where(top > 0, top, 1), jnp.sqrt(mass).astype(dtype)[:, None]

    def energy(parameters: Any, x: Array) -> Array:
        terms, ridge = parameters
        images = ((price / top).astype(dtype) * product(L._matrix, x) for price, L in terms)
        return sum(images, (ridge / top).astype(dtype) * x)

    def of_columns(flow: Array, pull: Array, is_free: Array) -> list[Array]:
        def restricted(parameters: Any, x: Array) -> Array:
            return is_free * energy(parameters, is_free * x)

        given = roots * flow
        b = is_free * (roots * pull / top.astype(dtype) - energy((terms, ridge), given))
        return [flow + least_norm(restricted, (terms, ridge), b, given, tol, max_steps) / roots]

    is_free = is_free * (1 + 1j if jnp.iscomplexobj(flow) else 1)
    return on_real_columns(of_columns, flow, pull, is_free.astype(flow.dtype))[0]
