"""Where a model's arrays lie on a mesh, and mapping it over each device's share of a batch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh, PartitionSpec

from jgsp.engine.shards.devices import checked_mesh, copied, in_full, in_parts, placed
from jgsp.engine.shards.layout import ShardedLayout


def mesh_for(graph: Any, mesh: Any, *, stacked: bool) -> Mesh | None:
    """Give the devices to run on: those asked for, or those that one graph is sharded over."""
    devices = None if mesh is None else checked_mesh(mesh).devices.ravel()
    if stacked:
        # The user's names for the axes could be mistaken for that of the graphs.
        return None if devices is None else checked_mesh(Mesh(devices, "devices"))
    parts = jax.tree.leaves(graph, is_leaf=lambda part: isinstance(part, ShardedLayout))
    own = next((part.mesh for part in parts if isinstance(part, ShardedLayout)), None)
    if devices is not None and own is None:
        raise ValueError(
            "mesh splits the batches of a list of graphs, but this is one graph. "
            "Pass jgsp.shard(graph, mesh) in its place, and leave out mesh."
        )
    if devices is not None and own is not None and list(devices) != list(own.devices.flat):
        raise ValueError("The graph is sharded over other devices than mesh has. Leave out mesh.")
    return own


def is_key(leaf: Any) -> bool:
    return isinstance(leaf, Array) and jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _through_bits(function: Callable[[Any], Array], leaf: Any) -> Array:
    if not is_key(leaf):
        return function(leaf)
    bits = function(jax.random.key_data(leaf))
    return jax.random.wrap_key_data(bits, impl=jax.random.key_impl(leaf))


def on_host(leaf: Any) -> np.ndarray:
    """Copy an array, or a key's bits. If it is split among processes, all must call this."""
    leaf = jax.random.key_data(leaf) if is_key(leaf) else leaf
    if isinstance(leaf, Array) and not (leaf.is_fully_addressable or leaf.is_fully_replicated):
        leaf = jax.device_put(leaf, in_full(leaf.sharding.mesh))  # type: ignore[attr-defined]
    return np.array(leaf)


def refilled(leaf: Any, values: np.ndarray) -> Array:
    """Undo :func:`on_host`, for a leaf like this one."""
    return _through_bits(lambda _: jax.device_put(values), leaf)


def off_mesh(mesh: Mesh | None, tree: Any) -> Any:
    """Give ordinary arrays, which any device may then use."""
    return tree if mesh is None else jax.tree.map(lambda a: refilled(a, on_host(a)), tree)


def _is_on(mesh: Mesh, leaf: Any) -> bool:
    own = getattr(getattr(leaf, "sharding", None), "mesh", None)
    return isinstance(own, Mesh) and list(own.devices.flat) == list(mesh.devices.flat)


def on_mesh(mesh: Mesh | None, tree: Any) -> Any:
    """Give every device a copy of each array that is not on the mesh yet."""
    if mesh is None:
        return tree
    copy = partial(_through_bits, partial(copied, mesh))
    return jax.tree.map(lambda leaf: leaf if _is_on(mesh, leaf) else copy(leaf), tree)


def replicated(mesh: Mesh | None, tree: Any) -> Any:
    """Have compiled code leave its results whole on every device, for any process to read."""
    return tree if mesh is None else jax.lax.with_sharding_constraint(tree, in_full(mesh))


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Split:
    """An array's rows in equal shares. Its first rows are repeated to fill the last shares."""

    filled: Array
    length: int = field(metadata={"static": True})


def _is_split(part: Any) -> bool:
    return isinstance(part, Split)


def _filling(mesh: Mesh, length: int) -> np.ndarray:
    return np.arange(length + -length % mesh.size) % length


def split(mesh: Mesh | None, tree: Any) -> Any:
    """Send each device its share of the rows of each array that is not on the mesh yet."""
    if mesh is None:
        return tree

    def shares(leaf: Any) -> Any:
        if _is_on(mesh, leaf) or np.shape(leaf)[:1] in ((), (0,)):
            return on_mesh(mesh, leaf)
        values, rows = np.asarray(leaf), _filling(mesh, len(leaf)).reshape(mesh.size, -1)
        return Split(placed(mesh, lambda place: values[rows[place]]), len(values))

    return jax.tree.map(shares, tree)


def trimmed(tree: Any) -> Any:
    """Undo :func:`split` in compiled code, where devices may have unequal shares."""
    return jax.tree.map(
        lambda part: part.filled[: part.length] if _is_split(part) else part,
        tree,
        is_leaf=_is_split,
    )


def for_each_graph(
    function: Callable[..., Any], mesh: Mesh | None, size: int, common: Any, *stacks: Any
) -> Any:
    """Map ``function(axes, common, *members)`` over stacks, each device taking its own share.

    A mean over the named ``axes`` is one over the batch.
    """

    def mapped(axes: Any, name: str) -> Any:
        return jax.vmap(partial(function, axes), (None, *(0 for _ in stacks)), axis_name=name)

    whole = mapped("graphs", "graphs")
    if mesh is None:
        return whole(common, *stacks)

    def filled(part: Any) -> Array:
        return part.filled if _is_split(part) else part[_filling(mesh, size)]

    def on_devices(own: Any, spec: PartitionSpec, parts: Any) -> Any:
        # Left to itself, XLA would gather the batch and run the CPU kernel whole on each device.
        specs = PartitionSpec(), *(spec for _ in parts)
        each = jax.shard_map(own, mesh=mesh, in_specs=specs, out_specs=spec, check_vma=False)
        return jax.tree.map(lambda leaf: leaf[:size], each(common, *parts))

    # Filling would bias a mean over the shares.
    share = mapped("graphs" if size % mesh.size else ("share", *mesh.axis_names), "share")
    try:
        parts = jax.tree.map(filled, stacks, is_leaf=_is_split)
        return on_devices(share, in_parts(mesh).spec, parts)
    except NameError:  # The model needs the axis "graphs", which no share has.
        return on_devices(whole, in_full(mesh).spec, trimmed(stacks))
