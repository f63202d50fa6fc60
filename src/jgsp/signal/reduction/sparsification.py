"""Spectral sparsification: sampling edges by their effective resistances."""

from typing import Any

import numpy as np

from jgsp.engine.arguments import count
from jgsp.engine.tracing import known
from jgsp.graphs import Graph, subgraph
from jgsp.graphs.checks import number
from jgsp.graphs.derived import take_rows
from jgsp.graphs.seeds import Seed, random_source
from jgsp.signal.reduction.circuits import conductances, conducting_links, known_weights, rewired
from jgsp.signal.reduction.elimination import is_stiff, pair_resistances
from jgsp.signal.reduction.resistance import sketch_resistances
lazy from jgsp.signal.reduction.passes import forest

RISK = 0.01
SAMPLES = 32
EXACT_ENTRIES = 1 << 20
"""Beyond so many, exact resistances cost far more than a sketch."""


def sparsify(
    graph: Graph, epsilon: float | None = None, *, num_edges: int | None = None, key: Seed = 0
) -> Graph:
    """Keep a random subset of the edges, weighted so that the Laplacian's mean is unchanged.

    An edge's chance grows with its weight times its resistance (Spielman, Srivastava 2011). A
    spanning forest is always kept, and so are loops. Nodes, and the order and types of the edges,
    do not change. Under ``grad`` the chances are constants.

    Args:
        graph: An undirected graph without negative weights.
        epsilon: Keep enough edges that, in 99 draws of 100, ``xᵀ L x`` changes by less than this
            share for every ``x``. That takes up to ``3 N ln(200 N) / epsilon²`` of them.
        num_edges: Instead, keep about this many, without such a bound.
        key: A JAX key or an integer.

    Examples:
        >>> from jgsp.graphs import complete
        >>> 900 < sparsify(complete(100), num_edges=1000).num_edges < 1100
        True
    """
    if (epsilon is None) == (num_edges is None):
        raise ValueError("Say how sparse with either epsilon, such as 0.5, or num_edges.")
    if epsilon is not None and not 0 < number(epsilon, "epsilon", 0, 1) < 1:
        raise ValueError(f"epsilon must lie strictly between 0 and 1, not {epsilon}.")
    weights, random = conductances(graph, "sparsify"), random_source(key)
    values, matrix = known_weights(graph, "sparsify"), conducting_links(graph, "sparsify")
    (edges, _, types), size = graph._on_host(weights=False), matrix.shape[0]
    used = np.flatnonzero((values > 0) & (edges[:, 0] != edges[:, 1]))
    chances, degrees = (values > 0).astype(float), matrix.sum(axis=1)
    # An edge's leverage, its weight times its resistance, lies between this and 1.
    least = values[used] / np.minimum(*degrees[edges[used].T])
    if epsilon is None:
        loops = np.count_nonzero(values) - len(used)
        wanted = count(num_edges, "num_edges") - loops
        is_sparse = wanted >= len(used)
    else:  # The matrix Chernoff bound, with a share of the risk for each side.
        rate = np.log(2 * max(size, 1) / RISK) / ((1 + epsilon) * np.log1p(epsilon) - epsilon)
        is_sparse = (rate * least >= 1).all()

    if len(used) and not is_sparse:
        is_tried = matrix.nnz <= EXACT_ENTRIES or is_stiff(matrix)
        resistances = pair_resistances(matrix, edges[used], 1) if is_tried else None
        if resistances is None:
            frozen = graph.with_weights(known(weights))
            sketch = sketch_resistances(frozen, samples=SAMPLES, key=int(random.integers(2**31)))
            resistances = np.asarray(sketch)[used]
        leverages = np.clip(values[used] * resistances, least, 1).clip(np.finfo(float).tiny)
        is_sure = _spanning_forest(edges[used], leverages, size)
        if epsilon is None:
            if wanted < is_sure.sum():
                raise ValueError(
                    f"num_edges must be at least {loops + is_sure.sum():,}, "
                    "to keep every component connected."
                )
            rate = _rate_for(leverages[~is_sure], wanted - is_sure.sum())
        chances[used] = np.where(is_sure, 1, np.minimum(rate * leverages, 1))

    chosen = np.flatnonzero(random.random(len(edges)) < chances)
    scaled = take_rows(weights, chosen) / chances[chosen].astype(weights.dtype)
    nodes = graph if size == graph.num_nodes else subgraph(graph, np.arange(size))
    return rewired(nodes, edges[chosen], scaled, take_rows(types, chosen))


def _spanning_forest(edges: np.ndarray, leverages: np.ndarray, size: int) -> np.ndarray:
    """Mark a spanning forest that prefers high leverages, to within a factor of two."""
    octaves = np.frexp(leverages)[1].astype(np.int16)  # These sort in linear time.
    return forest(edges, np.argsort(-octaves, kind="stable"), size)


def _rate_for(leverages: np.ndarray, wanted: float) -> Any:
    """Solve ``Σ min(1, rate · leverage) = wanted``, a concave function of the rate."""
    rising = np.sort(leverages)
    unsure = np.arange(1, len(rising) + 1)
    return ((wanted - len(rising) + unsure) / np.cumsum(rising)).max(initial=0)
