"""A layout of which each device holds as many rows, and as many tiers, as any other."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh

from jgsp.engine import segments
from jgsp.engine.layout import NOWHERE, SLICE, Layout
from jgsp.engine.profile import Profile
from jgsp.engine.shards.devices import Parts, check_automatic, copied, in_parts, on_each, placed
from jgsp.engine.shards.exchange import Exchange, planned
from jgsp.engine.shards.inlets import Inlets


class Shard(NamedTuple):
    """A device's arrays. Each of its indices points into what the exchange before it gives."""

    entering: Exchange
    order: Array
    leaving: Exchange
    position: Array
    halo: Exchange
    columns: Array
    mirroring: Exchange
    mirror: Array | None
    offsets: Array
    components: Array

    def layout(self, profile: Profile) -> Layout:
        rows: Any = np.int32(len(self.order))
        arrays = self.order, self.position, self.components, self.components[:0], self.offsets
        return Layout(*arrays, self.columns, self.mirror, rows, rows, profile)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class ShardedLayout:
    """Answers as a :class:`Layout` does, on arrays that are the devices' parts end to end.

    A signal is cut into equal runs of nodes. It *enters* row order, and leaves it, by one exchange
    among all devices. Within row order only the *halo* moves: the rows that others read.
    """

    shards: Shard
    component_sizes: Array
    size: Array
    mesh: Mesh = field(metadata={"static": True})
    profile: Profile = field(metadata={"static": True})

    def each(self, function: Callable[..., Any], *arrays: Any) -> Any:
        """Call a function on each device, with its shard, that one's layout and its parts."""

        def on_device(shard: Shard, *parts: Any) -> Any:
            return function(shard, shard.layout(self.profile), *parts)

        return on_each(self.mesh, on_device, self.shards, *arrays)

    @property
    def rows(self) -> int:
        return len(self.shards.order)

    all_rows = rows

    @property
    def tiers(self) -> int:
        return len(self.shards.columns)

    @property
    def components(self) -> Array:
        return self.shards.components

    @property
    def order(self) -> Array:
        return self.to_rows(jnp.arange(self.rows, dtype=jnp.int32))

    @property
    def position(self) -> Array:
        return self.to_nodes(jnp.arange(self.rows, dtype=jnp.int32))

    @property
    def columns(self) -> Array:
        return self.at_columns(jnp.arange(self.rows, dtype=jnp.int32))

    @property
    def offsets(self) -> Array:
        """A device's spare tiers count as those of its last slice."""
        starts = np.arange(0, self.tiers, self.tiers // self.mesh.size, dtype=np.int32)
        offsets = self.shards.offsets.reshape(len(starts), -1)[:, :-1] + starts[:, None]
        return jnp.append(offsets, np.int32(self.tiers))

    @property
    def halo_share(self) -> float:
        """The part of a signal that crosses between devices in each step."""
        return self.shards.halo.traffic(self.mesh.size) / self.rows

    def constrained(self, values: Array) -> Array:
        return lax.with_sharding_constraint(values, in_parts(self.mesh))

    def _padded(self, values: Array) -> Array:
        check_automatic(values)
        return jnp.pad(values, [(0, self.rows - len(values))] + [(0, 0)] * (values.ndim - 1))

    @jax.jit
    def to_rows(self, values: Array) -> Array:
        return self.each(lambda s, own, v: own.to_rows(s.entering(v)), self._padded(values))

    @partial(jax.jit, static_argnames="size")
    def to_nodes(self, values: Array, size: int | None = None) -> Array:
        return self.each(lambda s, own, v: own.to_nodes(s.leaving(v)), values)[:size]

    @jax.jit
    def by_rows(self) -> Self:
        rows = self.each(lambda _, own: jnp.arange(own.rows, dtype=jnp.int32))
        changes = {"order": rows, "position": rows, "components": self.to_rows(self.components)}
        shards = self.shards._replace(entering=Exchange(), leaving=Exchange(), **changes)
        return replace(self, shards=shards)

    @jax.jit
    def at_rows(self, values: Array) -> Array:
        return self.each(lambda _, own, v: own.at_rows(v), values)

    @jax.jit
    def at_columns(self, values: Array) -> Array:
        return self.each(lambda s, own, v: own.at_columns(s.halo(v)), values)

    @jax.jit
    def sum_rows(self, terms: Array) -> Array:
        return self.each(lambda _, own, v: own.sum_rows(v), terms)

    @jax.jit
    def sum_components(self, values: Array) -> Array:
        count = len(self.component_sizes)
        sums = self.each(
            lambda s, _, v: segments.total(v, s.components, count)[None], self._padded(values)
        )
        return sums.sum(0)

    @partial(jax.jit, static_argnames="size")
    def at_components(self, values: Array, size: int) -> Array:
        copies = jnp.broadcast_to(values, (self.mesh.size, *values.shape))
        return self.each(lambda s, _, v: segments.spread(v[0], s.components), copies)[:size]

    @jax.jit
    def joined(self, values: Array, diagonal: Array) -> Array:
        return self.each(lambda _, own, *parts: own.joined(*parts), values, diagonal)

    @jax.jit
    def parted(self, entries: Array) -> tuple[Array, Array]:
        return self.each(lambda _, own, v: own.parted(v), entries)

    def scatter(self, slots: Inlets, values: Array) -> Array:
        return self.each(lambda _, own, inlets, v: inlets.scatter(own, v), slots, values)

    @jax.jit
    def transpose(self, values: Array) -> Array:
        return self.each(lambda s, own, v: own.transpose(s.mirroring(v.ravel())), values)


def sharded_layout(
    mesh: Mesh,
    size: int,
    order: np.ndarray,
    components: tuple[np.ndarray, np.ndarray],
    heights: np.ndarray,
    columns: Parts,
    mirror: Parts | None = None,
) -> Any:
    """Place a layout, of which this process need have only its own devices' entries.

    Args:
        mesh: The devices.
        size: The rows in use.
        order: The node in each row of all devices.
        components: That of each node, and the size of each.
        heights: The tiers of each slice, shape ``(devices, slices)``.
        columns: The row that each entry reads, in the tiers that are in use.
        mirror: The flat slot of each one's transpose, among all devices' tiers.
    """
    block, tiers = len(order) // mesh.size, tiers_for(heights)
    position = np.empty_like(order)
    position[order] = np.arange(len(order))

    def own(values: np.ndarray) -> Parts:
        return {place: values[place * block : (place + 1) * block] for place in columns}

    def filled(parts: Parts, spare: Callable[[int], Any]) -> Parts:
        return {i: np.r_[p, np.tile(spare(i), (tiers - len(p), 1))] for i, p in parts.items()}

    lanes = np.arange(SLICE, dtype=np.int32)
    mirrored: Any = Exchange(), None
    if mirror is not None:
        nowhere = np.full(SLICE, NOWHERE, np.int32)
        mirrored = planned(mesh, filled(mirror, lambda _: nowhere), tiers * SLICE)
    fields: Any = (
        *planned(mesh, own(order), block),
        *planned(mesh, own(position), block),
        *planned(mesh, filled(columns, lambda place: (place + 1) * block - SLICE + lanes), block),
        *mirrored,
        placed(mesh, lambda place: np.cumsum([0, *heights[place]], dtype=np.int32)),
        placed(mesh, own(components[0].astype(np.int32)).__getitem__),
    )
    sizes, live = (copied(mesh, np.int32(count)) for count in (components[1], size))
    return ShardedLayout(Shard(*fields), sizes, live, mesh, Profile.fitted(heights))


def tiers_for(heights: np.ndarray) -> int:
    """Give the tiers that each device gets."""
    return max(int(heights.sum(1).max()), 1)


def rows_for(size: int, mesh: Mesh) -> int:
    """Give the rows that each device gets."""
    return max(-(-size // (mesh.size * SLICE)), 1) * SLICE
