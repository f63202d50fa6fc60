"""Pooling into soft clusters that are trained towards a small normalised cut."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from jgsp.engine.arrays import quotient, safe_root, widened
from jgsp.engine.blocks import Blocks
from jgsp.engine.matrix import Matrix
from jgsp.engine.tracing import require
from jgsp.graphs import Graph
from jgsp.nn.features import MLP, as_features, dense
from jgsp.nn.operators import SpectralLayer, propagation
from jgsp.operators import Operator


class Pooled(NamedTuple):
    """What :class:`MinCutPool` gives. For a union, all but the assignments have an axis of members.

    Attributes:
        operator: The clusters' normalised adjacency matrix, without loops, for the next layers.
        x: Their features.
        assignments: Each node's share in each cluster, shape ``(N, clusters)``.
        cut_loss: Minus the share of the edge weight that stays within clusters.
        orthogonality_loss: How far the clusters are from being distinct and of equal size.
    """

    operator: Operator
    x: Array
    assignments: Array
    cut_loss: Array
    orthogonality_loss: Array

    @property
    def loss(self) -> Array:
        """What to add to the loss of the task."""
        return self.cut_loss + self.orthogonality_loss


class MinCutPool(SpectralLayer):
    """Assigns nodes to clusters by a softmax of their features (Bianchi, Grattarola, Alippi 2020).

    A graph stands for its normalised adjacency matrix, which is never made dense. ``hidden`` gives
    the inner widths of the network that assigns.
    """

    def __init__(
        self, in_features: int, clusters: int, *, hidden: Sequence[int] = (), rngs: nnx.Rngs
    ) -> None:
        self.assign = MLP([in_features, *hidden, clusters], rngs=rngs)

    def __call__(self, graph: Any, x: Any) -> Pooled:
        operator = self._any_operator(graph)
        x, live = as_features(x, operator.size, None), operator._matrix.live[: operator.size]
        shares = jnp.where(live[:, None], jax.nn.softmax(widened(self.assign(x))), 0)
        message = "MinCutPool needs a graph or its adjacency matrix, without negative entries."
        shares = require(~(operator._matrix.entries.real < 0).any(), message, shares)
        images = operator @ jnp.concatenate([shares, jnp.ones_like(shares[:, :1])], 1)
        products = partial(_inner_products, operator._parts, live, shares)
        volumes = operator._parts.sum(images[:, -1] * (shares**2).sum(1))
        pooled = partial(_pooled, hermitian=operator.hermitian)
        results = jax.vmap(pooled)(products(images[:, :-1]), products(shares), volumes)
        results = *results, products(widened(dense(x))).astype(x.dtype)
        if operator._members is None:
            results = jax.tree.map(lambda leaf: leaf[0], results)
        coarse, cut, orthogonality, features = results
        return Pooled(coarse, features, shares, cut, orthogonality)

    def _operator(self, graph: Graph) -> Operator:
        return propagation(graph, self_loops=False)


def _inner_products(blocks: Blocks, live: Array, left: Array, right: Array) -> Array:
    """Give ``leftᵀ right`` for each block, by whichever way takes less memory."""
    if blocks.count == 1:
        return (left.T @ right)[None]
    shape, (size, clusters) = (blocks.count, blocks.largest), left.shape
    if shape[0] * shape[1] > size * min(clusters, right.shape[1]):
        return blocks.sum(left[:, :, None] * right[:, None])
    places = blocks.ids[:size], blocks.places(live)
    stacks = (jnp.zeros((*shape, a.shape[1]), a.dtype).at[places].set(a) for a in (left, right))
    return jnp.einsum("bnk,bnf->bkf", *stacks)


def _pooled(joined: Array, overlaps: Array, volume: Array, *, hermitian: bool) -> Any:
    size, identity = len(joined), jnp.eye(len(joined), dtype=joined.dtype)
    cut = -jnp.trace(joined) / jnp.where(volume == 0, 1, volume)
    misfit = overlaps / safe_root((overlaps**2).sum(), 1) - identity / size**0.5
    between = ((joined + joined.T) / 2 if hermitian else joined) * (1 - identity)
    between = quotient(between, jnp.where(joined.sum() == 0, 1, joined.sum()))
    # A cluster that a saturated softmax has emptied is isolated, or its gradient would overflow.
    is_used = between.sum(1) > jnp.finfo(joined.dtype).eps ** 2
    scales = is_used / safe_root(jnp.where(is_used, between.sum(1), 0), 1)
    matrix = Matrix(None, between * jnp.outer(scales, scales), reversible=hermitian)
    ends = jnp.array([-1, 1], joined.dtype)
    operator = Operator(matrix, ends, 0 * ends, None, size, hermitian, True, (-1.0, 1.0))
    return operator, cut, safe_root((misfit**2).sum())
