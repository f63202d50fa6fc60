"""Finding the cells that fill a graph or a point cloud: cliques, rings and Delaunay simplices."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
lazy from scipy.spatial import Delaunay, QhullError

from jgsp.graphs.pairs import pair_keys, ranges
from jgsp.hodge.cells import check_cell_count, distinct, facets

CHUNK = 1 << 19
"""Paths are extended this many at a time, so that a refusal comes before memory fills."""
PATHS_PER_CELL, PATHS_PER_EDGE = 2, 100
"""The search for rings gives up after this many paths for each edge, and each cell allowed."""


class _Search:
    """A graph whose nodes are numbered by rising degree, which keeps hubs out of long paths."""

    def __init__(self, edges: np.ndarray, num_nodes: int) -> None:
        self.size = num_nodes
        self.nodes = np.argsort(np.bincount(edges.ravel(), minlength=num_nodes), kind="stable")
        tails, heads = np.argsort(self.nodes)[edges].T
        self.keys = np.sort(pair_keys(tails, heads, num_nodes))
        self.edges = np.stack(np.divmod(self.keys, max(num_nodes, 1)), axis=1)

    def are_joined(self, tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
        keys = pair_keys(tails, heads, self.size)
        return np.asarray(self.keys.take(np.searchsorted(self.keys, keys), mode="clip") == keys)

    def stepper(self, arcs: np.ndarray) -> Callable[[np.ndarray], Iterator[np.ndarray]]:
        """Give the function that extends paths by each of these arcs, in chunks."""
        heads = arcs[np.argsort(arcs[:, 0], kind="stable"), 1]
        degrees = np.bincount(arcs[:, 0], minlength=self.size)
        starts = np.cumsum(degrees) - degrees

        def extended(paths: np.ndarray) -> Iterator[np.ndarray]:
            chunks = np.cumsum(degrees[paths[:, -1]]) // CHUNK
            for part in np.split(paths, np.flatnonzero(np.diff(chunks)) + 1):
                owners, places = ranges(degrees[part[:, -1]])
                yield np.c_[part.take(owners, axis=0), heads[starts[part[:, -1]][owners] + places]]

        return extended


def _in_lexical_order(rows: np.ndarray) -> np.ndarray:
    return rows.astype(np.int32).take(distinct(rows)[0], axis=0)


def cliques(edges: np.ndarray, num_nodes: int, max_rank: int, max_cells: int) -> dict[int, Any]:
    """Give the cliques of 3 to ``max_rank + 1`` nodes, sorted, by their size."""
    search, found, total = _Search(edges, num_nodes), {}, 0
    extended, smaller = search.stepper(search.edges), search.edges
    remedy = "Lower max_rank, keep fewer edges, or raise max_cells."
    for size in range(3, max_rank + 2):
        parts = []
        for paths in extended(smaller):
            for column in range(size - 2):
                paths = paths[search.are_joined(paths[:, column], paths[:, -1])]
            parts.append(paths)
            total += len(paths)
            check_cell_count(total, max_cells, "This graph's clique complex", remedy)
        if not len(smaller := np.concatenate(parts)):
            break
        found[size] = smaller
    return {size: _in_lexical_order(np.sort(search.nodes[c], axis=1)) for size, c in found.items()}


def rings(edges: np.ndarray, num_nodes: int, longest: int, max_cells: int) -> list[np.ndarray]:
    """Give the chordless cycles by length, each from its lowest node to its lower neighbour."""
    search = _Search(edges, num_nodes)
    extended = search.stepper(np.r_[search.edges, search.edges[:, ::-1]])
    found: dict[int, list[np.ndarray]] = {}
    pending, total, tried = [extended(search.edges[:, ::-1])], 0, 0
    remedy = "Lower max_ring, keep fewer edges, or raise max_cells."
    while pending:
        if (paths := next(pending[-1], None)) is None:
            pending.pop()
            continue
        tried += len(paths)
        if tried > PATHS_PER_CELL * max_cells + PATHS_PER_EDGE * len(edges):
            raise ValueError(f"This graph has too many paths to search for its rings. {remedy}")
        # A ring starts at its highest node; a node within it is joined to two others only.
        paths = paths[(paths[:, -1] < paths[:, 0]) & (paths[:, -1] != paths[:, -3])]
        for column in range(1, paths.shape[1] - 2):
            paths = paths[~search.are_joined(paths[:, column], paths[:, -1])]
        closes = search.are_joined(paths[:, 0], paths[:, -1])
        closed = paths[closes & (paths[:, 1] < paths[:, -1])]
        found.setdefault(paths.shape[1], []).append(closed)
        total += len(closed)
        check_cell_count(total, max_cells, "This graph's ring complex", remedy)
        if paths.shape[1] < longest and not closes.all():
            pending.append(extended(paths[~closes]))
    return [_canonical(search.nodes[np.concatenate(found[size])]) for size in sorted(found)]


def _canonical(cycles: np.ndarray) -> np.ndarray:
    turns = (cycles.argmin(axis=1)[:, None] + np.arange(cycles.shape[1])) % cycles.shape[1]
    cycles = np.take_along_axis(cycles, turns, 1)
    is_reversed = cycles[:, 1] > cycles[:, -1]
    cycles[is_reversed, 1:] = cycles[is_reversed, :0:-1]
    return _in_lexical_order(cycles)


def delaunay(points: np.ndarray, max_length: float) -> dict[int, np.ndarray]:
    """Give Delaunay's simplices, positively oriented; of overlong ones, the short faces."""
    if points.ndim != 2 or points.shape[1] not in (2, 3) or not np.isfinite(points).all():
        raise ValueError(
            f"points must be finite and have shape (N, 2) or (N, 3); they have {points.shape}. "
            "In more dimensions, use Complex.from_graph(jgsp.graphs.knn(points, k))."
        )
    if len(points) <= points.shape[1]:
        raise ValueError(f"A triangulation needs more than {points.shape[1]} points.")
    try:  # Far from the origin, as in map coordinates, Qhull would lose digits.
        triangulation = Delaunay(points - points.mean(axis=0))
    except QhullError as error:
        raise ValueError(
            "The points lie on a line or a plane, so they have no Delaunay triangulation. "
            "Drop the coordinate that does not vary."
        ) from error
    if len(triangulation.coplanar):
        lost, _, kept = triangulation.coplanar[0]
        raise ValueError(f"Points {kept} and {lost} coincide, or all but do. Keep one of them.")
    simplices, neighbours = triangulation.simplices.astype(np.int32), triangulation.neighbors
    volumes = np.linalg.det(points[simplices[:, 1:]] - points[simplices[:, :1]])
    if points.shape[1] == 2:
        is_kept = ~_slivers(points[simplices], np.abs(volumes), neighbours)
        simplices, volumes = simplices[is_kept], volumes[is_kept]
    simplices[volumes < 0, :2] = simplices[volumes < 0, 1::-1]
    found = {}
    for width in range(simplices.shape[1], 1, -1):
        tails, heads = np.triu_indices(width, 1)
        lengths = np.linalg.norm(points[simplices[:, tails]] - points[simplices[:, heads]], axis=2)
        is_short = lengths.max(axis=1) <= max_length
        found[width], simplices = simplices[is_short], facets(simplices[~is_short])
    return found


def _slivers(corners: np.ndarray, areas: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Find the flat triangles that rounding puts over a straight rim, from the outside in."""
    squares = ((np.roll(corners, 1, axis=1) - np.roll(corners, 2, axis=1)) ** 2).sum(axis=2)
    behind = np.take_along_axis(neighbours, squares.argmax(axis=1)[:, None], 1)[:, 0]
    is_gone = np.r_[np.zeros(len(areas), bool), True]  # The last stands for the outside.
    # A needle's tip may be on the rim too, but its height is not small beside its shortest side.
    flat = np.flatnonzero(areas**2 < 1e-9 * squares.max(axis=1) * squares.min(axis=1))
    while (is_open := is_gone[behind[flat]]).any():
        is_gone[flat[is_open]], flat = True, flat[~is_open]
    return is_gone[:-1]
