"""Spreading class labels over a graph."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arguments import count
from jgsp.engine.arrays import check_memory, non_negative, working_dtype
from jgsp.engine.padding import resize
from jgsp.engine.tracing import array_module, is_traced, require
from jgsp.signal.inputs import as_laplacian, as_mask, live_nodes
from jgsp.signal.restoration.smoothing import MAX_STEPS, smoothest


class Labelling(NamedTuple):
    """Each node's class, and the odds of all classes.

    Attributes:
        labels: The likeliest class, shape ``(N,)``; -1 where no label reaches.
        probabilities: Shape ``(N, classes)``. A row sums to 1, or is zero where no label reaches.
    """

    labels: Array
    probabilities: Array


def propagate_labels(
    operator: Any,
    labels: Any,
    known: Any = None,
    *,
    strength: Any = 0.0,
    num_classes: int | None = None,
    tol: float | None = None,
    max_steps: int = MAX_STEPS,
) -> Labelling:
    """Classify every node by smoothing the indicator of each class (Zhu et al. 2003).

    The probabilities are differentiable in the weights and the strength. On the combinatorial
    Laplacian they are also the best fit among all rows that lie in the simplex. On the symmetric
    one, rows are scaled to sum to 1.

    Args:
        operator: A combinatorial, symmetric or random-walk Laplacian.
        labels: Whole numbers from 0, shape ``(N,)``.
        known: One boolean a node. By default, where the label is neither negative nor NaN.
        strength: That of :func:`denoise_tikhonov`. Above 0, known labels may be overruled.
        num_classes: By default, one more than the largest known label. Traced labels need it.
        tol: As for :func:`interpolate`.
        max_steps: As for :func:`interpolate`.

    Examples:
        >>> import jgsp
        >>> L = jgsp.laplacian(jgsp.graphs.path(4))
        >>> propagate_labels(L, [0, -1, -1, 1]).labels.tolist()
        [0, 0, 1, 1]
    """
    operator = as_laplacian(operator, "Propagating labels")
    strength, size = non_negative(strength, "strength"), operator.size
    labels = array_module(labels).asarray(labels)
    if labels.shape != (size,) or labels.dtype.kind not in "biuf":
        raise ValueError(
            f"labels must be one number for each of {size:,} nodes, not {labels.dtype} of shape "
            f"{labels.shape}. Number the classes from 0, as np.unique(return_inverse=True) does."
        )
    known = as_mask(labels >= 0 if known is None else known, (size,))
    if num_classes is None:
        if is_traced(labels):
            raise ValueError(
                "Traced labels do not show how many classes there are. Pass num_classes."
            )
        counted = np.isfinite(labels) & (True if is_traced(known) else known)
        num_classes = int(labels.max(where=counted, initial=0)) + 1
    classes, dtype = count(num_classes, "num_classes", 1), working_dtype(operator.dtype)
    what = f"Propagating {classes:,} classes"
    check_memory(12 * size * classes * dtype.itemsize, what, "Number the classes from 0.")
    indicators = (labels[:, None] == np.arange(classes)[None]).astype(dtype)
    is_valid = (indicators.any(1) | ~known | ~live_nodes(operator)).all()
    message = f"Each known label must be a whole number from 0 to {classes - 1}."
    indicators = require(is_valid, message, indicators)
    scores, _ = smoothest(operator, indicators, known, strength, 0.0, 0.0, tol, max_steps)
    decided = _decided(resize(scores, operator._matrix.rows))
    return Labelling(*(resize(part, size) for part in decided))


@jax.jit
def _decided(scores: Array) -> tuple[Array, Array]:
    scores -= lax.stop_gradient(jnp.minimum(scores, 0))  # Only rounding makes one negative.
    totals = scores.sum(1, keepdims=True)
    labels = jnp.where(totals[:, 0] > 0, scores.argmax(1), -1)
    return labels, scores / jnp.where(totals == 0, 1, totals)
