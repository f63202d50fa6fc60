"""What the data sets for node classification have in common."""

from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array

from jgsp.graphs import Graph


@dataclass(frozen=True, eq=False, repr=False)
class NodeData:
    """One graph whose nodes are to be classified.

    Attributes:
        graph: The graph, of ``N`` nodes.
        features: float32 and not normalised, shape ``(N, F)``: a SciPy CSR array if most are
            zero, otherwise NumPy. ``None`` if the set has none.
        labels: Classes from 0, and -1 where unknown, shape ``(N,)``.
        train: A mask of shape ``(N,)``, or ``(splits, N)`` if the set has several splits.
        validation: Likewise.
        test: Likewise.
        relations: The name of each edge type, if edges have types.
    """

    graph: Graph
    features: Any
    labels: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    relations: tuple[str, ...] | None = None

    @property
    def num_classes(self) -> int:
        """One more than the largest label."""
        return int(self.labels.max()) + 1

    def __repr__(self) -> str:
        width = 0 if self.features is None else self.features.shape[1]
        return f"NodeData({self.graph}, {width} features, {self.num_classes} classes)"


def compact(features: Any) -> Any:
    """Give a dense or sparse matrix as CSR if it is mostly zeros, and otherwise as NumPy."""
    matrix = csr_array(features, dtype=np.float32)
    return matrix if 2 * matrix.count_nonzero() < np.prod(matrix.shape) else matrix.toarray()
