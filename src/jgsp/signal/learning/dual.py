"""Kalofolias' problem, solved on the host by Newton's method on its dual.

The weights that minimise ``2 zᵀw - barrier Σ log(degrees) + ‖w‖²`` are the positive parts of the
slack ``(p[i] + p[j]) / 2 - z``, at the prices ``p`` that minimise ``‖w‖² - barrier Σ log(p)``.
There, each node's price times its degree is the barrier.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
lazy from scipy import sparse
lazy from scipy.optimize import brentq
lazy from scipy.sparse.csgraph import connected_components
lazy from scipy.sparse.linalg import LinearOperator, cg, splu

lazy from jgsp.signal.learning.searches import search_groups  # Numba is slow to import.

_TOLERANCE = 1e-11
_MOST_STEPS = 500
_TIED = 1e-9
"""An edge with less than this share of its weaker end's degree is only just about to enter."""
_FLAT = 1e-7
"""Newton's steps assume this much curvature, or their flat part would round the rest away."""
_SEARCHED = -30, 300
"""How far the barrier's logarithm may move from its first guess."""
_TOO_FAR = (
    "Some nodes' signals lie too far from all others for float64 to weigh their edges. Remove "
    "those nodes or their fill values, or standardise each node's signals."
)
_TOO_MANY_TIES = (
    "No graph this sparse is optimal, since too many pairs of nodes have equal signals, or lie "
    "equally far apart. Raise degree, add signals, or merge the equal nodes."
)


class Dual:
    """The prices of some nodes, each of which has a candidate edge, and those edges' slack."""

    def __init__(self, edges: np.ndarray, distances: np.ndarray) -> None:
        self.ends, size = np.ascontiguousarray(edges.T), edges.max() + 1
        by_node = _incidence(self.ends, size).tocsr()
        numbers = by_node.indices.astype(np.int32)
        owners = np.repeat(np.arange(size, dtype=np.int32), np.diff(by_node.indptr))
        others = self.ends.sum(0, dtype=np.int32)[numbers] - owners
        self.incidence = by_node.indptr.astype(np.int64), numbers, others
        self.prices = 1 + np.minimum.reduceat(distances[numbers], by_node.indptr[:-1])
        if self.prices.max() > np.finfo(float).eps ** -2:
            raise ValueError(_TOO_FAR)
        # The slack is updated, never recomputed: an outlier's would cancel to nothing.
        self.slack = self.prices[self.ends].mean(0) - distances

    def solve(self, barrier: float) -> None:
        """Move to the optimum for this barrier.

        Each component of the present graph takes a Newton step of its own length, so that a hard
        one holds no other back. Moving the nodes one by one in between finds most new edges.
        """
        size = len(self.prices)
        nodes = np.arange(size, dtype=np.int32)
        for _ in range(_MOST_STEPS):
            active = np.flatnonzero(self.slack > 0)
            ends, weights = self.ends.take(active, 1), self.slack[active]
            degrees = np.bincount(ends[0], weights, size) + np.bincount(ends[1], weights, size)
            misses = 1 - degrees * self.prices / barrier
            # Rounding leaves more in a weak node, whose price is high.
            is_met = np.abs(misses) <= _TOLERANCE * np.clip(self.prices / barrier**0.5, 1, 1e3)
            if is_met.all():
                return
            self._newton_step(_links(ends, size), misses, ~is_met, barrier)
            far = nodes[np.abs(misses) > 1e-4]
            # The weakest go last, since a strong neighbour's least move can undo theirs.
            self._search(far[np.argsort(self.prices[far])], nodes, self.prices.copy(), barrier)
        raise ValueError(_TOO_FAR)

    def _newton_step(self, links: Any, misses: Any, is_unmet: Any, barrier: float) -> None:
        labels = _components(links)
        # Nodes far stronger than all unmet ones in their component would only add rounding.
        lowest = np.full(len(labels), np.inf)
        np.minimum.at(lowest, labels[is_unmet], self.prices[is_unmet])
        is_moved = 1e3 * self.prices > lowest[labels]
        moved = np.flatnonzero(is_moved).astype(np.int32)
        scales = barrier / self.prices[moved]
        curvatures = scales**2 / barrier
        if not is_moved.all():
            curvatures += (links @ ~is_moved + links.T @ ~is_moved)[moved]
            links, labels = links[moved][:, moved], np.full_like(labels, -1)
            labels[moved] = _components(links)
        direction, tol = np.zeros(len(labels)), np.clip(np.abs(misses).max(), 1e-6, 1e-3)
        solve = _solver(links, labels[moved], curvatures, _FLAT)
        direction[moved] = solve(scales * misses[moved], tol)
        order = moved[np.argsort(labels[moved], kind="stable")]
        self._search(order, labels, direction, barrier)
        # A tree of outliers is all but flat where its prices move by turns up and down.
        is_flat = np.bincount(labels[moved], curvatures - 10 * _FLAT) < 0
        self._search(order[is_flat[labels[order]]], labels, np.sign(direction), barrier)

    def _search(self, order: Any, labels: Any, direction: Any, barrier: float) -> None:
        search_groups(self.incidence, order, labels, direction, barrier, self.prices, self.slack)

    def shares(self, barrier: float) -> np.ndarray:
        """Give each edge's slack as a share of its weaker end's degree."""
        return self.slack / barrier * np.maximum(*self.prices.take(self.ends))


def _incidence(ends: np.ndarray, size: int) -> Any:
    starts = np.arange(0, ends.size + 1, 2)
    return sparse.csc_array((np.ones(ends.size), ends.T.ravel(), starts), (size, ends.shape[1]))


def _links(ends: np.ndarray, size: int) -> Any:
    return sparse.csr_array((np.full(ends.shape[1], 0.5), tuple(ends)), (size, size))


def _components(links: Any) -> Any:
    return connected_components(links, directed=False)[1]


def _solver(
    links: Any, labels: np.ndarray, curvatures: np.ndarray, least: float
) -> Callable[..., Any]:
    """Invert the dual's Hessian: half the signless Laplacian, plus a positive diagonal."""
    size, reverse = len(labels), links.T
    halves = (np.diff(links.indptr) + np.bincount(links.indices, minlength=size)) / 2
    diagonal = halves + np.where(halves > 0, np.maximum(curvatures, least), curvatures)
    hessian = LinearOperator(
        links.shape, lambda v: links @ v + reverse @ v + diagonal * v, dtype=float
    )
    jacobi = LinearOperator(links.shape, lambda v: v / diagonal, dtype=float)
    # A tree's matrix is nearly singular, but has no fill; cycles make the rest easy to iterate on.
    in_tree = np.bincount(labels, halves - 1)[labels] < -0.5
    if in_tree.any():
        forest = links[in_tree][:, in_tree]
        factors = splu((forest + forest.T + sparse.diags_array(diagonal[in_tree])).tocsc())

    def solve(b: np.ndarray, tol: float) -> np.ndarray:
        result = cg(hessian, np.where(in_tree, 0, b), rtol=tol, M=jacobi)[0]
        if in_tree.any():
            result[in_tree] = factors.solve(b[in_tree])
        return result

    return solve


def optimum(edges: np.ndarray, distances: np.ndarray, wanted: int) -> tuple[np.ndarray, ...]:
    """Raise the barrier until one edge more than is wanted is about to enter.

    Returns:
        The weights and the distances, in the units in which the barrier is 1; and that edge.
    """
    unit = np.partition(distances, wanted)[wanted]
    if unit == 0:
        raise ValueError(_TOO_MANY_TIES)
    distances, place = distances / unit, len(edges) - wanted - 1
    numbers = np.cumsum(np.bincount(edges.ravel()) > 0, dtype=np.int32) - 1
    dual = Dual(numbers[edges], distances)

    @cache
    def margin(logarithm: float) -> float:
        dual.solve(barrier := np.exp(logarithm))
        share = np.partition(dual.shares(barrier), place)[place]
        return 0.0 if abs(share) < _TIED / 10 else float(np.arcsinh(share))

    last, step = 0.0, -np.copysign(1.0, margin(0.0))
    while margin(last + step) * step < 0:
        last, step = last + step, np.copysign(min(2 * abs(step), 4), step)
        if not _SEARCHED[0] < last < _SEARCHED[1]:
            raise ValueError(_TOO_MANY_TIES)
    dual.solve(barrier := np.exp(brentq(margin, last, last + step, xtol=1e-13)))
    shares = dual.shares(barrier)
    entering = np.argpartition(shares, place)[place]
    weights = np.where(shares > max(shares[entering], 0) + _TIED, dual.slack, 0)
    return weights / barrier**0.5, distances / barrier**0.5, entering


def sensitivity(edges: np.ndarray, weights: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Give the symmetric map from a change in these edges' distances to that in their weights."""
    ends = np.unique(edges.T, return_inverse=True)[1].reshape(2, -1)
    size = int(ends.max()) + 1
    incidence, links = _incidence(ends, size), _links(ends, size)
    solve = _solver(links, _components(links), (incidence @ weights) ** 2, 1e-14)
    return lambda change: incidence.T @ solve(incidence @ change, 1e-13) / 2 - change
