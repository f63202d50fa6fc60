"""Turning graphs and their signals into channels that have no units."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jgsp.gp.collection import Item
from jgsp.hodge import Complex

MAX_DEGREE_CHANNELS = 128
FARTHEST = 1e6
"""The largest flow, in its unit, whose energies can still be squared."""
KNEE = 4
"""The deviations beyond which an attribute grows as its logarithm, so that outliers do no harm."""


@dataclass(frozen=True, eq=False)
class Scaling:
    """Chosen columns of attributes, each moved to an origin, divided by a unit, and lifted."""

    columns: np.ndarray
    origins: np.ndarray
    units: np.ndarray
    lifts: np.ndarray

    def __call__(self, table: np.ndarray) -> np.ndarray:
        return _compressed((table[:, self.columns] - self.origins) / self.units) + self.lifts

    @classmethod
    def of(cls, table: np.ndarray, *, keep_signs: bool) -> Scaling:
        """Drop constants, put columns with two values at 0 and 1, and standardise the others.

        Energies cannot tell above the middle from below. To ``keep_signs``, those others enter a
        second time, from near their least value.
        """
        precision = np.finfo(table.dtype).eps if table.dtype.kind == "f" else 0
        rows: list[Any] = []
        for index in range(table.shape[1] if len(table) else 0):
            column = table[:, index].astype(float)
            low, high = column.min(), column.max()
            if high - low <= min(4 * precision, 1e-6) * max(-low, high):
                continue
            if ((column == low) | (column == high)).all():
                rows.append((index, low, (high - low) / (KNEE * np.sinh(1 / KNEE)), 0))
                continue
            low, middle = np.percentile(column, [1, 50])
            # A normal distribution has nine tenths of its values within 1.645 deviations.
            unit = np.percentile(np.abs(column[column != middle] - middle), 90) / 1.645
            lifts = [0, _compressed((middle - low) / unit)][: 1 + keep_signs]
            rows += [(index, middle, unit, lift) for lift in lifts]
        columns, *rest = np.reshape(rows, (-1, 4)).T
        return cls(columns.astype(int), *rest)


def _compressed(deviations: Any) -> np.ndarray:
    return np.asarray(KNEE * np.arcsinh(deviations / KNEE))


def root_mean_square(table: np.ndarray) -> np.ndarray:
    """Give each column's, whatever its magnitude."""
    peaks = np.abs(table.astype(float)).max(0, initial=0)
    squares = (table / np.where(peaks > 0, peaks, 1)) ** 2
    return np.asarray(peaks * np.sqrt(squares.sum(0) / max(len(table), 1)))


@dataclass(frozen=True, eq=False)
class Channels:
    """The encoding of signals and structure that the training graphs call for.

    Attributes:
        degrees: The lowest degree of each one-hot channel.
        types: The edge types that get one each.
        faces: For the number of faces at each edge, if there are complexes.
        flow_units: Each flow's root mean square; its zero is no matter of choice.
    """

    degrees: np.ndarray
    types: np.ndarray
    nodes: Scaling
    edges: Scaling
    weights: Scaling
    faces: Scaling | None
    flow_units: np.ndarray

    @classmethod
    def of(cls, items: list[Item], *, keep_signs: bool, use_types: bool) -> Channels:
        graphs, *signals = zip(*items, strict=True)
        degrees = np.concatenate([[0], *(graph._degrees for graph in graphs)])
        common = np.unique(degrees[degrees <= np.ceil(np.percentile(degrees, 99))])
        picks = np.unique(np.linspace(0, len(common) - 1, MAX_DEGREE_CHANNELS).round().astype(int))
        typed = [graph._types for graph in graphs if use_types and graph._types is not None]

        def scaling(tables: Any) -> Scaling:
            return Scaling.of(np.concatenate(tables), keep_signs=keep_signs)

        has_faces = any(isinstance(graph.graph, Complex) for graph in graphs)
        return cls(
            common[picks],
            np.unique(np.concatenate([[], *typed])),
            scaling(signals[0]),
            scaling(signals[1]),
            scaling([graph._weights[:, None] for graph in graphs]),
            scaling([graph._faces[:, None] for graph in graphs]) if has_faces else None,
            root_mean_square(np.concatenate(signals[2])),
        )

    def flows(self, item: Item) -> np.ndarray:
        is_used = self.flow_units > 0
        flows = item.flows[:, is_used] / self.flow_units[is_used]
        if np.abs(flows).max(initial=0) > FARTHEST:
            raise ValueError(
                f"Its flows are over {FARTHEST:,.0f} times those of the training graphs. "
                "Is one a mark for missing values, or in other units?"
            )
        return np.asarray(flows)

    def on_nodes(self, item: Item) -> np.ndarray:
        """Give one-hot degrees, the nodes' signal, and the mean attributes of their edges."""
        graph = item.graph
        degrees, attributes = graph._degrees, self.on_edges(item)
        slots = np.searchsorted(self.degrees, degrees, "right") - 1
        sums = np.zeros((len(degrees), attributes.shape[1]))
        if attributes.size:
            np.add.at(sums, graph._edges.T, attributes * (graph._weights > 0)[:, None])
        one_hot = slots[:, None] == np.arange(len(self.degrees))
        return np.hstack([one_hot, self.nodes(item.nodes), sums / np.maximum(degrees, 1)[:, None]])

    def on_edges(self, item: Item) -> np.ndarray:
        """Give the plain attributes: the user's, one-hot types, weights and numbers of faces."""
        graph = item.graph
        types = np.full(len(graph._edges), -1) if graph._types is None else graph._types
        columns = [self.edges(item.edges), types[:, None] == self.types]
        columns.append(self.weights(graph._weights[:, None]))
        return np.hstack(columns + ([self.faces(graph._faces[:, None])] if self.faces else []))
