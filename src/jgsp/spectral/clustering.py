"""Cutting a graph into parts with few edges between them.

The aim is the normalised cut of Shi and Malik (2000): the sum, over the parts, of the weight that
leaves a part over the weight at its nodes. The lowest eigenvectors solve its relaxation.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.arguments import count
from jgsp.engine.arrays import inner, matmul
from jgsp.engine.tracing import eager_unless_traced
from jgsp.graphs import Graph
from jgsp.operators import Operator, laplacian
from jgsp.spectral.embedding import fiedler, lowest_of_members

_TOLERANCE = 1e-2
"""Rounding the vectors to labels loses more than this."""
_MEANS_ROUNDS, _MOVE_ROUNDS = 30, 12


def _walk(graph: Graph, action: str) -> Operator:
    if isinstance(graph, Graph) and graph.directed:
        raise ValueError(f"{action} needs an undirected graph. Pass graph.undirected().")
    walk = lax.stop_gradient(laplacian(graph, "random_walk"))
    walk._refuse_union(action)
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
    walk = _walk(graph, "spectral_bisection")
    with eager_unless_traced(graph):
        return _sweep(graph, walk, fiedler(walk, tol=_TOLERANCE / 10)[1], bool(balanced))


@partial(jax.jit, static_argnames="balanced")
def _sweep(graph: Graph, walk: Operator, vector: Array, balanced: bool) -> Array:
    size, live = len(vector), graph.node_mask.sum()
    order = jnp.argsort(jnp.where(graph.node_mask, vector, jnp.inf))
    ranks, last = jnp.zeros_like(order).at[order].set(jnp.arange(size)), live // 2 - 1
    if not balanced:
        ends, weights, volumes = ranks[graph.edges], _weights(graph), _volumes(graph, walk)[order]
        changes = jnp.zeros_like(vector).at[ends.min(1)].add(weights).at[ends.max(1)].add(-weights)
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
    k-means; then single nodes move while that lowers the cut. Nothing is left to chance. Separate
    components, isolated nodes too, become clusters before any is split, the largest first.

    Returns:
        Integers from 0, in order of first appearance. Padding gets -1; so does every node where,
        under ``jit`` or ``vmap``, the eigenvectors fail to converge.

    Examples:
        >>> import jgsp
        >>> spectral_clustering(jgsp.graphs.path(9), 3).tolist()
        [0, 0, 0, 1, 1, 1, 2, 2, 2]
    """
    walk = _walk(graph, "spectral_clustering")
    if count(k, "k", 1) > walk.size:
        raise ValueError(f"k may be at most the number of nodes, {walk.size:,}, but is {k:,}.")
    with eager_unless_traced(graph):
        vectors, _, exists = lowest_of_members(walk, int(k), _TOLERANCE)
        return _clusters(graph, walk, vectors, exists[0])


@jax.jit
def _clusters(graph: Graph, walk: Operator, vectors: Array, exists: Array) -> Array:
    volumes = _volumes(graph, walk)
    unit, shares = volumes.max(), volumes / volumes.max()
    points = vectors / jnp.sqrt(jnp.where(graph.node_mask, shares, 1))[:, None]
    labels = _means(points, shares, exists, _by_pivots(vectors, exists))
    return _unless_failed(vectors, graph, _moved(graph, walk, shares, unit, len(exists), labels))


def _by_pivots(vectors: Array, exists: Array) -> Array:
    """Pick the most independent rows, and give each node to the one that it is nearest in angle."""

    def pick(state: tuple[Array, Array], j: Array) -> tuple[Any, Array]:
        left, found = state
        row = vectors[jnp.argmax(left)]
        new = row - matmul(matmul(found, row), found)
        new = jnp.where(exists[j], new / jnp.linalg.norm(new), 0)
        return (left - matmul(vectors, new) ** 2, found.at[j].set(new)), row * exists[j]

    k = len(exists)
    start = (vectors**2).sum(1), jnp.zeros((k, k), vectors.dtype)
    left, _, right = jnp.linalg.svd(lax.scan(pick, start, jnp.arange(k))[1].T)
    return jnp.argmax(jnp.where(exists[None], jnp.abs(matmul(vectors, matmul(left, right))), -1), 1)


def _members(labels: Array, k: int, like: Array) -> Array:
    return (labels[:, None] == jnp.arange(k)[None]).astype(like.dtype)


def _means(points: Array, weights: Array, exists: Array, labels: Array) -> Array:
    """Run Lloyd's iteration, but never empty a cluster."""

    def reassign(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        labels, _, rounds = state
        members = _members(labels, len(exists), points) * weights[:, None]
        totals = members.sum(0)
        centres = inner(points, members) / jnp.where(totals > 0, totals, 1)[None]
        distances = (centres**2).sum(0, keepdims=True) - 2 * matmul(points, centres)
        new = jnp.argmin(jnp.where(totals[None] > 0, distances, jnp.inf), 1)
        is_whole = ((jnp.zeros_like(totals).at[new].add(weights) > 0) == (totals > 0)).all()
        changed = weights.sum(where=new != labels) > 1e-3 * weights.sum()
        return jnp.where(is_whole, new, labels), is_whole & changed, rounds + 1

    start = labels, jnp.array(True), jnp.int32(0)
    return lax.while_loop(lambda state: state[1] & (state[2] < _MEANS_ROUNDS), reassign, start)[0]


def _moved(
    graph: Graph, walk: Operator, volumes: Array, unit: Array, k: int, labels: Array
) -> Array:
    """Let nodes go where they lower the cut; half at a time, lest neighbours swap for ever."""
    weights = jnp.where(graph.edges[:, 0] == graph.edges[:, 1], 0, _weights(graph)) / unit
    own = jnp.zeros_like(volumes).at[graph.edges].add(weights[:, None])

    def judged(labels: Array) -> tuple[Array, ...]:
        members = _members(labels, k, volumes)
        flows = volumes[:, None] * (walk @ members)
        cuts, totals = (members * flows).sum(0), matmul(volumes, members)
        return labels, flows, cuts, totals

    def score(cuts: Array, totals: Array) -> Array:
        return jnp.where(totals > 0, cuts / totals, 1)  # A cluster is never worse than none.

    def move(state: tuple[Array, ...], key: Array) -> tuple[tuple[Array, ...], None]:
        labels, flows, cuts, totals = state
        signs = 1 - 2 * _members(labels, k, volumes)
        after = (
            cuts[None] + 2 * signs * flows + own[:, None],
            totals[None] + signs * volumes[:, None],
        )
        changes = score(*after) - score(cuts, totals)[None]
        joining = jnp.where(signs > 0, changes, jnp.inf)
        gains = -changes.sum(1, where=signs < 0) - joining.min(1)
        goes = (gains > 0) & jax.random.bernoulli(key, shape=labels.shape)
        new = judged(jnp.where(goes, jnp.argmin(joining, 1), labels))
        is_better = score(*new[2:]).sum() < score(cuts, totals).sum()
        is_better &= ((new[3] > 0) == (totals > 0)).all()
        return jax.tree.map(partial(jnp.where, is_better), new, state), None

    return lax.scan(move, judged(labels), jax.random.split(jax.random.key(0), _MOVE_ROUNDS))[0][0]
