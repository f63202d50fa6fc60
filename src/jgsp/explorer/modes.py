"""The eigenpairs that a page holds: all of them, or the lowest whole eigenspaces."""

from typing import NamedTuple

import numpy as np

from jgsp.graphs import Graph, connected_components
from jgsp.operators import Operator
from jgsp.spectral.decomposition import decompose

FULL_LIMIT = 3_000
"""The whole basis of this many nodes takes 48 MB of a page."""
MAX_NODES = 50_000
MAX_ENTRIES = FULL_LIMIT**2
LOWEST = 200
"""How many pairs a larger graph gets if they fit, beyond one for each component."""
FEWEST = 20


class Modes(NamedTuple):
    """Eigenpairs, on the host.

    Attributes:
        values: Shape ``(K,)``, rising.
        vectors: Shape ``(N, K)``.
        mass: Shape ``(N,)``. The vectors are orthonormal under these weights.
        horizon: The lowest eigenvalue that was left out, if any was.
    """

    values: np.ndarray
    vectors: np.ndarray
    mass: np.ndarray
    horizon: float | None


def pair_count(graph: Graph) -> int | None:
    """Say how many pairs to compute, or ``None`` for all; or refuse the graph for its size."""
    size = graph.num_nodes
    if not 1 <= size <= MAX_NODES:
        raise ValueError(
            f"The explorer takes 1 to {MAX_NODES:,} nodes, and this graph has {size:,}. Pick a "
            "part with jgsp.graphs.subgraph, or draw jgsp.apply's result with jgsp.plot."
        )
    if size <= FULL_LIMIT:
        return None
    components, room = int(connected_components(graph).max()) + 1, MAX_ENTRIES // size
    if components + FEWEST > room:
        raise ValueError(
            f"A page of {size:,} nodes holds {room:,} eigenvectors, and this graph's "
            f"{components:,} components take one each, which leaves too few. Pick the large "
            "ones with jgsp.connected_components and jgsp.graphs.subgraph."
        )
    return min(components + LOWEST, room)


def lowest_modes(operator: Operator, count: int | None) -> Modes:
    """Decompose the operator, leaving out an eigenspace that ``count`` may have cut."""
    basis = decompose(operator, count or operator.size)  # Given k, null vectors keep to components.
    values, vectors = np.asarray(basis.eigenvalues), np.asarray(basis.eigenvectors)
    mass = np.ones(len(vectors))
    if basis.dual is not None:  # It differs from the vectors by one factor a node.
        wide = vectors.astype(np.float64)
        mass = np.einsum("nk,nk->n", np.asarray(basis.dual), wide) / np.square(wide).sum(1)
    if count is None:
        return Modes(values, vectors, mass, None)
    is_kept = values < values[-1]
    if not is_kept.any():
        raise ValueError(
            f"The {count:,} lowest eigenvalues are all {values[-1]:.3g}, so a page could show "
            "nothing of this graph. Drop edges of negligible weight, and pick one component."
        )
    return Modes(values[is_kept], vectors[:, is_kept], mass, float(values[-1]))
