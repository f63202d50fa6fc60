"""Bringing each edge's weight to the devices that store its entries."""

from dataclasses import dataclass, field

import jax
import numpy as np
from jax import Array
from jax.sharding import Mesh

from jgsp.engine.layout import NOWHERE, Layout
from jgsp.engine.shards.devices import own_places, placed
from jgsp.engine.shards.exchange import Exchange, planned


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Inlets:
    """Stands for the slots of a graph's edges, whose weights lie on the devices in equal runs.

    Attributes:
        sources: For each of a device's entries, its weight among what the exchange gives.
        slots: The entry's flat place in the device's own layout.
    """

    exchange: Exchange
    sources: Array
    slots: Array
    edges: int = field(metadata={"static": True})

    @classmethod
    def of(cls, slots: np.ndarray, room: int, mesh: Mesh) -> Inlets:
        """Plan for ``slots`` of shape ``(edges, 2)``, of which each device has ``room``."""
        flat, block = slots.ravel(), max(-(-len(slots) // mesh.size), 1)
        owners = np.where(flat == NOWHERE, mesh.size, flat // room)
        most = int(np.bincount(owners, minlength=mesh.size)[: mesh.size].max(initial=1))
        sources, places = {}, {}
        for place in own_places(mesh):
            own = np.flatnonzero(owners == place)
            spare = 0, most - len(own)
            sources[place] = np.pad(own // 2, spare, constant_values=place * block)
            places[place] = np.pad(flat[own] % room, spare, constant_values=NOWHERE)
        exchange, found = planned(mesh, sources, block)
        return cls(exchange, found, placed(mesh, places.__getitem__), block * mesh.size)

    def __len__(self) -> int:
        return self.edges

    def scatter(self, layout: Layout, weights: Array) -> Array:
        """On one device, add weights into their slots."""
        return layout.scatter(self.slots[:, None], self.exchange(weights)[self.sources])
