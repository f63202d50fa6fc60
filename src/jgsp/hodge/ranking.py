"""HodgeRank: scores from pairwise comparisons."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arrays import along_rows, as_signal
from jgsp.engine.tracing import require
from jgsp.graphs import Graph, connected_components
from jgsp.graphs.edges import checked_edges, checked_weights
from jgsp.hodge.cells import TooManyCells
from jgsp.hodge.complex import Complex
from jgsp.hodge.decomposition import Decomposition, decompose
from jgsp.hodge.flows import flow_from_pairs


class Ranking(NamedTuple):
    """The result of :func:`rank`.

    Attributes:
        scores: One for each item, with a mean of zero in each component.
        names: The item that each score belongs to, if the pairs held names.
        components: Which items are linked by comparisons; scores compare only within one.
        local_inconsistency: The share of the comparisons' energy that goes round triangles.
        global_inconsistency: The share that goes round longer cycles only.
        complex: The compared pairs, with their total weights, and their triangles.
        parts: The decomposition of the mean margins on that complex.
    """

    scores: Array
    names: tuple[Any, ...] | None
    components: np.ndarray
    local_inconsistency: Array
    global_inconsistency: Array
    complex: Complex
    parts: Decomposition


def rank(
    pairs: Any,
    margins: Any = None,
    weights: Any = None,
    *,
    num_items: int | None = None,
    triangles: bool = True,
) -> Ranking:
    """Score items from pairwise comparisons by HodgeRank (Jiang et al. 2011).

    The scores' differences fit the margins best in weighted least squares. The result is
    differentiable in the margins and the weights.

    Args:
        pairs: Item numbers or strings, shape ``(M, 2)``. Pairs may repeat, either way round.
        margins: By how much the first item of each pair beat the second; by default 1.
        weights: How much each comparison counts; by default 1.
        num_items: By default, one more than the largest number.
        triangles: Whether to look for local inconsistency; otherwise all of it counts as global.
            Many items that are all compared have too many triangles.

    Examples:
        >>> print(np.round(rank([(0, 1), (1, 2), (0, 2)], [1, 1, 2]).scores.tolist(), 4) + 0)
        [ 1.  0. -1.]
    """
    pairs, names = np.asarray(pairs if hasattr(pairs, "shape") else list(pairs)), None
    if pairs.dtype.kind in "OU":
        items, pairs = np.unique(pairs, return_inverse=True)
        names = tuple(items.tolist())
    pairs, size = checked_edges(pairs, num_items)
    if (selves := pairs[pairs[:, 0] == pairs[:, 1], 0]).size:
        item = selves[0] if names is None else names[selves[0]]
        raise ValueError(f"Item {item} is compared with itself. Drop that comparison.")
    ones = np.ones(len(pairs))
    margins = as_signal(ones if margins is None else margins, len(pairs), "comparison")
    weights = checked_weights(ones if weights is None else weights, len(pairs), "comparison")
    weights = require((weights > 0).all(), "Each comparison needs a positive weight.", weights)
    graph = Graph.from_edges(pairs, weights, num_nodes=size, duplicates="sum")
    try:
        complex_ = Complex.from_graph(graph, max_rank=2 if triangles else 1)
    except TooManyCells:
        raise ValueError(
            "These comparisons have too many triangles. Pass triangles=False."
        ) from None
    weighed = margins * along_rows(weights, margins).astype(margins.dtype)
    totals = flow_from_pairs(complex_, pairs[:, ::-1], weighed, duplicates="sum")
    counts = along_rows(graph.weights, totals).astype(totals.dtype)
    parts = decompose(complex_, totals / counts)
    energies = [(counts * jnp.abs(part) ** 2).sum(0) for part in parts[:3]]
    whole = sum(energies)
    local, rest = (energy / jnp.where(whole == 0, 1, whole) for energy in energies[1:])
    components = connected_components(complex_._skeleton)
    return Ranking(parts.gradient_potential, names, components, local, rest, complex_, parts)
