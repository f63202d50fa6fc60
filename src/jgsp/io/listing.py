"""What a file says of a graph, before the user's choices are applied."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import jax
import numpy as np

from jgsp.graphs import Graph
from jgsp.graphs.edges import Duplicates, group_pairs, mirrors


def check_coordinates(points: Any) -> None:
    dtype = jax.dtypes.canonicalize_dtype(float)
    if (np.abs(points) > np.finfo(dtype).max).any():
        raise ValueError(f"it has a coordinate too large for {dtype}. Correct it, or its unit.")


@dataclass(frozen=True)
class Listing:
    """Edges as they are listed, with any repeats.

    Attributes:
        is_arc: Whether all edges are directed, or each; ``None`` if the file does not say, and
            ``"unless mirrored"`` if it lists every undirected edge in both directions.
        line: Gives the line of the file on which an edge is listed.
    """

    edges: np.ndarray
    weights: np.ndarray | None
    size: int
    names: Any
    is_arc: bool | np.ndarray | Literal["unless mirrored"] | None
    types: np.ndarray | None = None
    coordinates: Any = None
    line: Callable[[int], int] | None = None

    def graph(self, directed: bool | None, duplicates: Duplicates) -> Graph:
        if self.coordinates is not None:
            check_coordinates(self.coordinates)
        is_open = isinstance(self.is_arc, str)
        if directed is None:
            if is_open:
                return self._built(True, duplicates)._undirected_if_symmetric()
            directed = bool(np.any(self.is_arc))
        if directed and not is_open and self.is_arc is not None and not np.all(self.is_arc):
            return self._with_reverses()._built(True, duplicates)
        return self._built(directed, duplicates)

    def take(self, rows: np.ndarray, **changes: Any) -> Listing:
        def part(values: Any) -> Any:
            return values[rows] if isinstance(values, np.ndarray) else values

        fields = {name: part(vars(self)[name]) for name in ("edges", "weights", "types", "is_arc")}
        line = self.line
        return replace(self, **fields | changes, line=line and (lambda row: line(int(rows[row]))))

    def _with_reverses(self) -> Listing:
        is_two_way = ~np.asarray(self.is_arc) & (self.edges[:, 0] != self.edges[:, 1])
        rows, count = np.flatnonzero(is_two_way), len(self.edges)
        both = self.take(np.r_[np.arange(count), rows])
        both.edges[count:] = self.edges[rows, ::-1]
        return both

    def _built(self, directed: bool, duplicates: Duplicates) -> Graph:
        try:
            return Graph.from_edges(
                self.edges,
                self.weights,
                num_nodes=self.size,
                directed=directed,
                types=self.types,
                duplicates=duplicates,
                coordinates=self.coordinates,
                names=self.names,
            )
        except ValueError:
            if duplicates is None and self.weights is not None:
                self._name_repeat(directed)
            raise

    def _name_repeat(self, directed: bool) -> None:
        """Raise the error for a repeated edge in the file's own terms, if there is one."""
        repeats = group_pairs(self.edges, directed=directed, types=self.types)
        if repeats is None:
            return
        later, is_fine = mirrors(self.edges, self.weights, *repeats)
        if is_fine.all():
            return
        row = int(later[np.argmin(is_fine)])
        first = int(repeats[0][repeats[1][row]])
        pair = tuple(str(self.names[n]) if self.names else n for n in self.edges[first].tolist())
        where = f"on lines {self.line(first)} and {self.line(row)}" if self.line else "twice"
        is_reversed = self.edges[row, 0] != self.edges[first, 0]
        raise ValueError(
            f"the pair {pair} is listed {where}, with weights. Merge repeats with "
            'duplicates="sum", "mean" or "max"'
            + (", or keep the directions with directed=True." if is_reversed else ".")
        ) from None
