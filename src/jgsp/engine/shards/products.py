"""Working on each shard's rows after one exchange of halos."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.tree_util import Partial

from jgsp.engine.layout import SLICE, Layout
from jgsp.engine.matrix import Matrix
from jgsp.engine.shards.layout import Shard, ShardedLayout
lazy from jgsp.engine.series import product  # The primitive's own lowering calls this.


def is_sharded(matrix: Matrix) -> bool:
    return isinstance(matrix.layout, ShardedLayout)


def prepared(matrix: Matrix, prepare: Callable[[Matrix], Any]) -> Callable[..., Array]:
    """Give what ``prepare`` makes of a matrix: a pytree to call on signals in row order.

    A sharded matrix is prepared on each device, and its signals come with their halos appended.
    """
    layout: Any = matrix.layout
    if not is_sharded(matrix):
        return prepare(matrix)

    def made(_: Shard, own: Layout, entries: Array) -> Any:
        local = replace(matrix, layout=own, entries=entries, mass=None, balance=None)
        return jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], prepare(local))

    def called(shard: Shard, _: Layout, function: Any, *signals: Array) -> Array:
        return jax.tree.map(lambda leaf: leaf[0], function)(*map(shard.halo, signals))

    return Partial(layout.each, called, layout.each(made, matrix.entries))


def on_kernel(matrix: Matrix) -> Callable[[Array], Array]:
    """Multiply each shard by the primitive. That takes squares, so the halo gets empty rows."""
    layout: Any = matrix.layout
    own = layout.rows // layout.mesh.size
    halo = sum(len(sent) for sent in layout.shards.halo.sent) // layout.mesh.size
    rows = -(-(own + halo) // SLICE) * SLICE

    def times(square: Matrix, signal: Array) -> Array:
        return product(square, signal)[:own]

    def squared(local: Matrix) -> Any:
        assert local.layout is not None
        order, extra = jnp.arange(rows, dtype=jnp.int32), [(0, (rows - own) // SLICE)]
        offsets, size = jnp.pad(local.layout.offsets, extra, "edge"), jnp.int32(own + halo)
        columns = local.layout.columns
        unused = order[:1]  # An empty array that leaves shard_map has crashed JAX.
        square = Layout(order, order, unused, unused, offsets, columns, None, size, size)
        entries = local.entries if local.differences else jnp.pad(local.entries, [*extra, (0, 0)])
        return Partial(times, replace(local, layout=square, entries=entries))

    return prepared(matrix, squared)


def among_rows(matrix: Matrix, x: Array | None = None) -> tuple[Matrix, Any, Callable[..., Array]]:
    """Ready a sharded matrix and a signal for an iteration whose products exchange only halos.

    Also give what takes a result back to node order. Any other matrix needs no change.
    """
    layout: Any = matrix.layout
    if not is_sharded(matrix):
        return matrix, x, lambda y: y
    size = matrix.rows if x is None else len(x)
    x = None if x is None else layout.to_rows(x)
    return replace(matrix, layout=layout.by_rows()), x, lambda y: layout.to_nodes(y, size)
