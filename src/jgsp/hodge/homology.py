"""Exact Betti numbers, by elimination over the integers."""

import heapq
import math
from collections import defaultdict
from typing import Any

import numpy as np
lazy from scipy.sparse.csgraph import connected_components

from jgsp.engine.blocks import Blocks
from jgsp.engine.layout import arcs_of
from jgsp.engine.ordering import search
from jgsp.graphs.batching import unstacked
from jgsp.graphs.pairs import ranges
from jgsp.hodge.cells import Level
from jgsp.hodge.complex import Complex, check_complex

MAX_OPERATIONS = 30_000_000
"""Elimination gives up after changing this many entries, which takes up to a minute."""


def betti(complex: Complex) -> Any:
    """Count the components, the holes, the cavities and so on: one number a rank.

    These are the dimensions of the harmonic spaces, so torsion does not count. They are computed
    on the host, in integers. A stack or a union gives an array with a row for each member.

    Examples:
        >>> betti(Complex.from_simplices([(0, 1, 2), (2, 3), (3, 0), (4,)]))
        (2, 1, 0)
    """
    if isinstance(complex, Complex) and complex._counts.ndim > 1:
        return np.array([betti(member) for member in unstacked(complex)])
    levels = [check_complex(complex)._on_host(k) for k in range(1, len(complex.sizes))]
    sizes = np.asarray(complex._counts).tolist()
    pivots = _spanning_forest(levels[0].corners.reshape(-1, 2), sizes[0])
    marks = [np.zeros(sizes[0], bool), pivots]
    for level, faces, cells in zip(levels[1:], sizes[1:], sizes[2:], strict=False):
        # A cycle is fixed by its values off the pivots below, so their rows add no rank.
        pivots = _pivots(Level(*(array[~pivots[level.faces]] for array in level)), faces, cells)
        marks.append(pivots)
    members = complex._members or [Blocks.whole(size) for size in sizes]
    holes = np.zeros((members[0].count, len(sizes)), int)
    for k, (blocks, is_pivot) in enumerate(zip(members, marks, strict=True)):
        # A pivot fills a hole of the rank below; any other cell opens one of its own.
        ids = np.asarray(blocks.ids)[: sizes[k]]
        holes[:, k] += np.bincount(ids[~is_pivot], minlength=blocks.count)
        holes[:, k - 1] -= np.bincount(ids[is_pivot], minlength=blocks.count)
    return holes if complex._members else tuple(holes[0].tolist())


def _spanning_forest(edges: np.ndarray, num_nodes: int) -> np.ndarray:
    """Prefer the edges at hubs: the shallower the forest, the more faces peel off."""
    pattern = arcs_of(edges, num_nodes).astype(bool, copy=False)
    pattern.data[:] = True
    labels = connected_components(pattern, connection="strong")[1]
    by_degree = np.argsort(-np.diff(pattern.indptr), kind="stable")
    roots = by_degree[np.unique(labels[by_degree], return_index=True)[1]]
    parents = search(pattern.indptr, pattern.indices, roots)[1]
    return np.asarray((parents[edges] == edges[:, ::-1]).any(axis=1))


def _pivots(level: Level, num_faces: int, num_cells: int) -> np.ndarray:
    """Choose as many independent columns as there are.

    An entry that is alone in its row or column is a pivot that changes nothing else. Peeling such
    entries off leaves little of a mesh or a clique complex.
    """
    size, ends = num_cells + num_faces, np.c_[level.cells, level.faces + num_cells]
    links = arcs_of(ends, size)
    lengths = np.diff(links.indptr)
    degrees, is_left = lengths.copy(), np.ones(size, bool)
    chosen, claims = np.zeros(num_cells, bool), np.zeros(size, np.int64)

    def neighbours(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        owners, places = ranges(lengths[lines])
        others = links.indices[links.indptr[lines][owners] + places]
        return lines[owners[is_left[others]]], others[is_left[others]]

    frontier = np.flatnonzero(degrees == 1)
    while len(frontier):
        lone, partners = neighbours(frontier[is_left[frontier] & (degrees[frontier] == 1)])
        claims[partners] = lone  # Of several with one partner, or two with each other, one wins.
        wins = (claims[partners] == lone) & ((degrees[partners] > 1) | (lone < partners))
        lone, partners = lone[wins], partners[wins]
        chosen[np.minimum(lone, partners)] = True
        is_left[lone] = is_left[partners] = False
        frontier, losses = np.unique(neighbours(partners)[1], return_counts=True)
        degrees[frontier] -= losses
    core = is_left[ends].all(axis=1)
    chosen[_eliminated(*(array[core].tolist() for array in level[:3]))] = True
    return chosen


def _eliminated(columns: list[int], rows: list[int], values: list[int]) -> list[int]:
    """Give the pivots' columns, taking the shortest row first so that little fills in."""
    matrix: dict[int, dict[int, int]] = defaultdict(dict)
    holders = defaultdict(set)
    for row, column, value in zip(rows, columns, values, strict=True):
        matrix[row][column] = value
        holders[column].add(row)
    queue = sorted((len(entries), row) for row, entries in matrix.items())
    pivots, operations = [], 0
    while queue:
        length, row = heapq.heappop(queue)
        if not length or len(matrix[row]) != length:
            continue
        source = matrix.pop(row)
        for column in source:
            holders[column].remove(row)
        pivots.append(pivot := min(source, key=lambda c: (abs(source[c]), len(holders[c]))))
        for other in list(holders[pivot]):
            operations += _subtract(matrix[other], source, pivot)
            for column in source:
                (holders[column].add if column in matrix[other] else holders[column].discard)(other)
            heapq.heappush(queue, (len(matrix[other]), other))
        if operations > MAX_OPERATIONS:
            raise ValueError(
                "This complex is too entangled for exact elimination. Count its zero eigenvalues "
                "with jgsp.fourier_basis(jgsp.hodge.laplacian(complex, k), count) instead."
            )
    return pivots


def _subtract(target: dict[int, int], source: dict[int, int], pivot: int) -> int:
    """Clear a row's entry under the pivot, in place; give the machine words that changed."""
    common = math.gcd(target[pivot], source[pivot]) * (1 if source[pivot] > 0 else -1)
    own, theirs = source[pivot] // common, target[pivot] // common
    if own != 1:
        target.update({column: own * value for column, value in target.items()})
    for column, value in source.items():
        target[column] = target.get(column, 0) - theirs * value
        if not target[column]:
            del target[column]
    if own != 1 and (divisor := math.gcd(*target.values())) > 1:
        target.update({column: value // divisor for column, value in target.items()})
    return (len(source) + (own != 1) * len(target)) * (1 + theirs.bit_length() // 64)
