"""The Laplacian pyramid transform on a graph (Shuman, Faraji, Vandergheynst 2016)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arrays import as_signal
from jgsp.engine.tracing import array_module, known
from jgsp.filters import Tikhonov, apply
from jgsp.filters.response import as_response
from jgsp.operators import Operator, laplacian
from jgsp.signal.reduction.multiresolution import Pyramid
from jgsp.signal.restoration.smoothing import interpolate


class PyramidCoefficients(NamedTuple):
    """A signal, as :func:`pyramid_analysis` splits it.

    Attributes:
        coarse: Its approximation on the coarsest graph.
        details: On each other graph, finest first, what interpolating from the next one misses.
    """

    coarse: Array
    details: tuple[Array, ...]


def pyramid_analysis(pyramid: Pyramid, x: Any, *, response: Any = None) -> PyramidCoefficients:
    """Smooth and subsample a signal at each level, and record what that loses.

    Args:
        pyramid: The graphs.
        x: Shape ``(N, ...)``.
        response: The low-pass filter of each level's combinatorial Laplacian, or a list with one
            for each level. The default is ``1 / (1 + 2λ)``.

    Examples:
        >>> import jgsp
        >>> pyramid = jgsp.signal.kron_pyramid(jgsp.graphs.ring(12), 2)
        >>> coarse, details = pyramid_analysis(pyramid, np.arange(12))
        >>> coarse.shape, [len(detail) for detail in details]
        ((3,), [12, 6])
        >>> bool(np.allclose(pyramid_synthesis(pyramid, coarse, details), np.arange(12), atol=1e-6))
        True
    """
    operators, response = _laplacians(pyramid), Tikhonov(2.0) if response is None else response
    responses = response if isinstance(response, list | tuple) else [response] * len(operators)
    _check_levels(responses, operators, "response")
    signals = [_complete(x, pyramid.sizes[0])]
    for operator, kept, lowpass in zip(operators, pyramid.kept, responses, strict=True):
        smooth = _smoothed(lowpass, operator, signals[-1])
        signals.append(_taken(smooth, kept))

    # Predicting from what synthesis will have leaves it only the rounding of its last sum.
    restored, details = signals[-1], []
    for level in reversed(range(len(operators))):
        guess = _predicted(operators[level], pyramid.kept[level], restored)
        details.append(_combined("subtract", signals[level], guess))
        restored = _combined("add", guess, details[-1])
    return PyramidCoefficients(signals[-1], tuple(reversed(details)))


def pyramid_synthesis(pyramid: Pyramid, coarse: Any, details: Sequence[Any]) -> Array:
    """Invert :func:`pyramid_analysis`, whatever its response: interpolate, and add the details."""
    operators, x = _laplacians(pyramid), _complete(coarse, pyramid.sizes[-1])
    _check_levels(details, operators, "details")
    for level in reversed(range(len(operators))):
        detail = _complete(details[level], pyramid.sizes[level])
        if detail.shape[1:] != x.shape[1:]:
            raise ValueError(
                f"details[{level}] has trailing axes {detail.shape[1:]}, "
                f"but the coarse signal has {x.shape[1:]}."
            )
        x = _combined("add", _predicted(operators[level], pyramid.kept[level], x), detail)
    return x


def _laplacians(pyramid: Pyramid) -> list[Operator]:
    if not isinstance(pyramid, Pyramid):
        raise TypeError(
            f"Expected a Pyramid, not a {type(pyramid).__name__}. "
            "Make one with jgsp.signal.kron_pyramid or jgsp.signal.tree_pyramid."
        )
    return [laplacian(graph) for graph in pyramid.graphs[:-1]]


def _check_levels(values: Sequence[Any], levels: Sequence[Any], name: str) -> None:
    if len(values) != len(levels):
        raise ValueError(f"{name} needs {len(levels)} entries, one a level, not {len(values)}.")


def _complete(x: Any, size: int) -> Array:
    x = as_signal(x, size)
    if (values := known(x)) is not None and not np.isfinite(values).all():
        raise ValueError(
            "The signal holds NaN or infinity. Fill in missing values with jgsp.signal.interpolate."
        )
    return x


def _smoothed(response: Any, operator: Operator, x: Array) -> Array:
    """Filter a constant apart, since a large mean would drown the details in error."""
    gain, xp = as_response(response)(jnp.zeros((), x.real.dtype)), array_module(x)
    if jnp.ndim(gain):
        raise ValueError("Each level takes one response, not a bank. Pick one of its filters.")
    level = xp.asarray(x).mean(0, keepdims=True)
    rest = apply(response, operator, _combined("subtract", x, level))
    return _combined("add", rest, _combined("multiply", gain, level))


def _predicted(operator: Operator, kept: Array, coarse: Array) -> Array:
    """Give the smoothest signal with these values on the kept nodes."""
    xp = array_module(kept)
    places = xp.searchsorted(xp.asarray(kept), xp.arange(operator.size)).clip(max=len(kept) - 1)
    is_kept = xp.asarray(kept)[places] == xp.arange(operator.size)
    return interpolate(operator, _taken(coarse, places), is_kept, fill=0.0)


def _taken(x: Array, rows: Any) -> Array:
    xp = array_module(x, rows)
    return jax.device_put(xp.asarray(x)[xp.asarray(rows)])


def _combined(operation: str, left: Array, right: Array) -> Array:
    """Work in NumPy if possible, since JAX compiles for each level's size."""
    return jax.device_put(getattr(array_module(left, right), operation)(left, right))
