"""Cutting a graph into parts with few edges between them.

The aim is the normalised cut of Shi and Malik (2000): the sum, over the parts, of the weight that
leaves a part over the weight at its nodes. The lowest eigenvectors solve its relaxation.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.arguments import count
from jgsp.engine.arrays import matmul
from jgsp.engine.segments import total
from jgsp.engine.tracing import eager_unless_traced
from jgsp.graphs import Graph
from jgsp.operators import Operator, laplacian
from jgsp.spectral.embedding import lowest_of_members, second_pair

_TOLERANCE = 0.2
"""Rounding the vectors to labels loses more than this."""
_NEGLIGIBLE = 1e-6
"""Vectors this smooth give next to no cut, even if they cannot be told from others like them."""
_MEANS_ROUNDS, _MOVE_ROUNDS = 30, 12


def _walk(graph: Graph, action: str, parts: int) -> Operator:
    if isinstance(graph, Graph) and graph.directed:
        raise ValueError(f"{action} needs an undirected graph. Pass graph.undirected().")
    walk = lax.stop_gradient(laplacian(graph, "random_walk"))
    walk._refuse_union(action)
    if parts > walk.size:
        raise ValueError(
            f"The parts may be at most the number of nodes, {walk.size:,}, not {parts:,}."
        )
    return walk


def _volumes(graph: Graph, walk: Operator) -> Array:
    """Give the degrees; an isolated node weighs as the lightest other."""
    matrix = walk._matrix
    degrees = jnp.zeros(graph.num_nodes, walk.dtype).at[graph.edges].add(_weights(graph)[:, None])
    degrees = jnp.where(degrees > 0, matrix.at_nodes(matrix.mass)[: walk.size], jnp.inf)
    degrees = jnp.where(degrees < jnp.inf, degrees, jnp.nan_to_num(degrees.min(), posinf=1))
    return jnp.where(graph.node_mask, degrees, 0)


def _weights(graph: Graph) -> Array:
    return lax.stop_gradient(jnp.where(graph.edge_mask, graph.weights, 0))


def _unless_failed(vectors: Array, graph: Graph, labels: Array) -> Array:
    """Number labels by first appearance; give -1 to padding, and to all if vectors are NaN."""
    size, k = vectors.shape
    is_labelled = graph.node_mask & jnp.isfinite(vectors).all()
    firsts = jnp.full(k, size).at[labels].min(jnp.where(is_labelled, jnp.arange(size), size))
    return jnp.where(is_labelled, jnp.argsort(jnp.argsort(firsts))[labels], -1).astype(jnp.int32)


def spectral_bisection(graph: Graph, *, balanced: bool = False) -> Array:
    """Split a graph in two along its Fiedler vector, where the normalised cut is least.

    Args:
        graph: An undirected graph.
        balanced: Split at the median instead, so that the sizes differ by at most one.

    Returns:
        Labels 0 and 1, as from :func:`spectral_clustering`.

    Examples:
        >>> import jgsp
        >>> spectral_bisection(jgsp.graphs.path(6)).tolist()
        [0, 0, 0, 1, 1, 1]
    """
    walk = _walk(graph, "spectral_bisection", 2)
    with eager_unless_traced(graph):
        lowest = lowest_of_members(walk, 2, _TOLERANCE / 100, None, _NEGLIGIBLE)
        return _sweep(graph, walk, second_pair(walk, lowest)[1], bool(balanced))


@partial(jax.jit, static_argnames="balanced")
def _sweep(graph: Graph, walk: Operator, vector: Array, balanced: bool) -> Array:
    size, live = len(vector), graph.node_mask.sum()
    order = jnp.argsort(jnp.where(graph.node_mask, vector, jnp.inf))
    ranks, last = jnp.zeros_like(order).at[order].set(jnp.arange(size)), live // 2 - 1
    if not balanced:
        ends, weights, volumes = ranks[graph.edges], _weights(graph), _volumes(graph, walk)[order]
        changes = total(weights, ends.min(1), size) - total(weights, ends.max(1), size)
        cuts = jnp.maximum(jnp.cumsum(changes) / volumes.max(), jnp.finfo(vector.dtype).tiny ** 0.5)
        volumes /= volumes.max()
        scores = cuts[:-1] * (
            1 / jnp.cumsum(volumes)[:-1] + 1 / lax.cumsum(volumes, reverse=True)[1:]
        )
        last = jnp.argmin(scores)
    return _unless_failed(jnp.stack([vector, vector], 1), graph, (ranks > last).astype(jnp.int32))


def spectral_clustering(graph: Graph, k: int) -> Array:
    """Label the nodes with ``k`` clusters that have a low normalised cut.

    The ``k`` lowest eigenvectors are rounded by pivoted QR (Damle, Minden and Ying 2019) and
    k-means; then single nodes move while that lowers the cut. It needs no seed. Separate
    components, isolated nodes too, become clusters before any is split, the largest first.

    Returns:
        Integers from 0, in order of first appearance. Padding gets -1; so does every node where,
        under ``jit`` or ``vmap``, the eigenvectors fail to converge.

    Examples:
        >>> import jgsp
        >>> spectral_clustering(jgsp.graphs.path(9), 3).tolist()
        [0, 0, 0, 1, 1, 1, 2, 2, 2]
    """
    walk = _walk(graph, "spectral_clustering", count(k, "k", 1))
    with eager_unless_traced(graph):
        vectors, _, exists = lowest_of_members(walk, int(k), _TOLERANCE, None, _NEGLIGIBLE)
        return _clusters(graph, walk, vectors, exists[0])


@jax.jit
def _clusters(graph: Graph, walk: Operator, vectors: Array, exists: Array) -> Array:
    volumes = _volumes(graph, walk)
    cuts = _Cuts(walk, volumes / volumes.max(), len(exists))
    points = vectors / jnp.sqrt(jnp.where(graph.node_mask, cuts.volumes, 1))[:, None]
    pivots = _pivots(points, exists)
    # Angles suit clusters that share out the graph; distances suit small ones that hang off it.
    left, _, right = jnp.linalg.svd(pivots)
    angles = jnp.abs(matmul(points, matmul(left, right)))
    starts = jnp.argmax(jnp.where(exists[None], angles, -1), 1), _nearest(points, pivots, exists)
    found = lax.map(lambda start: _means(points, graph.node_mask, cuts.k, start), jnp.stack(starts))
    best = found[jnp.argmin(lax.map(lambda labels: cuts.of(labels).score, found))]
    weights = jnp.where(graph.edges[:, 0] == graph.edges[:, 1], 0, _weights(graph)) / volumes.max()
    own = total(jnp.repeat(weights, 2), graph.edges.ravel(), len(volumes))
    return _unless_failed(vectors, graph, _moved(cuts, own, best))


def _pivots(points: Array, exists: Array) -> Array:
    """Give the most independent points, as columns."""

    def pick(state: tuple[Array, Array], j: Array) -> tuple[Any, Array]:
        left, found = state
        point = points[jnp.argmax(left)]
        new = point - matmul(matmul(found, point), found)
        new = jnp.where(exists[j], new / jnp.linalg.norm(new), 0)
        return (left - matmul(points, new) ** 2, found.at[j].set(new)), point * exists[j]

    start = (points**2).sum(1), jnp.zeros((len(exists),) * 2, points.dtype)
    return lax.scan(pick, start, jnp.arange(len(exists)))[1].T


def _nearest(points: Array, centres: Array, exists: Array) -> Array:
    distances = (centres**2).sum(0, keepdims=True) - 2 * matmul(points, centres)
    return jnp.argmin(jnp.where(exists[None], distances, jnp.inf), 1)


def _means(points: Array, is_live: Array, k: int, labels: Array) -> Array:
    """Run Lloyd's iteration until few nodes change, but never empty a cluster."""

    def sizes_of(labels: Array) -> Array:
        return jnp.zeros(k, points.dtype).at[labels].add(is_live)

    def reassign(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        labels, _, rounds = state
        sizes, sums = sizes_of(labels), total(points, labels, k)
        new = _nearest(points, sums.T / jnp.maximum(sizes, 1)[None], sizes > 0)
        is_whole = ((sizes_of(new) > 0) == (sizes > 0)).all()
        is_moving = (is_live & (new != labels)).sum() > sizes.min(
            where=sizes > 0, initial=jnp.inf
        ) / 50
        return jnp.where(is_whole, new, labels), is_whole & is_moving, rounds + 1

    start = labels, jnp.array(True), jnp.int32(0)
    return lax.while_loop(lambda state: state[1] & (state[2] < _MEANS_ROUNDS), reassign, start)[0]


class _Partition(NamedTuple):
    """Labels, with each cluster's image under the Laplacian, its cut and its volume."""

    labels: Array
    flows: Array
    cuts: Array
    totals: Array

    @property
    def score(self) -> Array:
        return _shares(self.cuts, self.totals).sum()


def _shares(cuts: Array, totals: Array) -> Array:
    return jnp.where(totals > 0, cuts / totals, 2)  # Any cluster is better than none.


class _Cuts(NamedTuple):
    walk: Operator
    volumes: Array
    k: int

    def of(self, labels: Array) -> _Partition:
        members = jax.nn.one_hot(labels, self.k, dtype=self.volumes.dtype)
        flows = self.volumes[:, None] * (self.walk @ members)
        return _Partition(labels, flows, (members * flows).sum(0), matmul(self.volumes, members))


def _moved(cuts: _Cuts, own: Array, labels: Array) -> Array:
    """Let nodes go where they lower the cut; half at a time, lest neighbours swap for ever."""

    def move(old: _Partition, key: Array) -> tuple[_Partition, None]:
        signs = 1 - 2 * jax.nn.one_hot(old.labels, cuts.k, dtype=own.dtype)
        leaving = old.cuts[None] + 2 * signs * old.flows + own[:, None]
        changes = _shares(leaving, old.totals[None] + signs * cuts.volumes[:, None])
        changes -= _shares(old.cuts, old.totals)[None]
        joining = jnp.where(signs > 0, changes, jnp.inf)
        gains = -changes.sum(1, where=signs < 0) - joining.min(1)
        goes = (gains > 0) & jax.random.bernoulli(key, shape=labels.shape)
        new = cuts.of(jnp.where(goes, jnp.argmin(joining, 1), old.labels))
        return jax.tree.map(partial(jnp.where, new.score < old.score), new, old), None

    keys = jax.random.split(jax.random.key(0), _MOVE_ROUNDS)
    return lax.scan(move, cuts.of(labels), keys)[0].labels
