"""Fetching the few values that a device needs from the others' parts of an array."""

from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh

from jgsp.engine.shards.devices import Parts, placed, shared

Pair = tuple[int, int]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Exchange:
    """Rounds in each of which a device sends to at most one other, and hears from at most one.

    Attributes:
        sent: For each round, the places in its own part of what each device sends.
        rounds: For each round, its pairs of a sender and a receiver.
    """

    sent: tuple[Array, ...] = ()
    rounds: tuple[tuple[Pair, ...], ...] = field(default=(), metadata={"static": True})
    axes: tuple[str, ...] = field(default=(), metadata={"static": True})

    def __call__(self, part: Array) -> Array:
        """On one device, append what the others send to its part."""
        rounds = zip(self.sent, self.rounds, strict=True)
        received = [lax.ppermute(part[sent], self.axes, pairs) for sent, pairs in rounds]
        return jnp.concatenate([part, *received])

    def traffic(self, devices: int) -> int:
        """Count the values that cross between all devices, padding included."""
        rounds = zip(self.sent, self.rounds, strict=True)
        return sum(len(sent) // devices * len(pairs) for sent, pairs in rounds)


def planned(mesh: Mesh, wanted: Parts, block: int) -> tuple[Exchange, Array]:
    """Plan the lookup of indices into an array of which each device holds ``block`` values.

    Returns:
        The exchange, and the same indices into what it gives. One beyond the array stays so.
    """

    def is_foreign(place: int) -> np.ndarray:
        return (wanted[place] // block != place) & (wanted[place] < block * mesh.size)

    lists = shared(mesh, {place: np.unique(wanted[place][is_foreign(place)]) for place in wanted})
    cuts = [np.searchsorted(indices, block * np.arange(mesh.size + 1)) for indices in lists]
    counts = np.diff(cuts).T
    rounds = _rounds(counts)
    lengths = [counts[pairs[0]] for pairs in rounds]
    landings = np.zeros_like(counts)
    for pairs, start in zip(rounds, block + np.cumsum([0, *lengths]), strict=False):
        landings[tuple(np.transpose(pairs))] = start

    def sent(pairs: tuple[Pair, ...], length: int) -> Array:
        def part(place: int) -> np.ndarray:
            if (receiver := dict(pairs).get(place)) is None:
                return np.zeros(length, np.int32)
            indices = lists[receiver][cuts[receiver][place] : cuts[receiver][place + 1]]
            return np.resize(np.int32(indices % block), length)

        return placed(mesh, part)

    def local(place: int) -> np.ndarray:
        indices, is_far = wanted[place], is_foreign(place)
        senders, ranks = indices[is_far] // block, np.searchsorted(lists[place], indices[is_far])
        indices = np.where(indices // block == place, indices % block, indices)
        indices[is_far] = landings[senders, place] + ranks - cuts[place][senders]
        return indices.astype(np.int32)

    return Exchange(
        tuple(map(sent, rounds, lengths, strict=False)), rounds, mesh.axis_names
    ), placed(mesh, local)


def _rounds(counts: np.ndarray) -> tuple[tuple[Pair, ...], ...]:
    """Put each message into the first round with room. Longest first, so few need much padding."""
    rounds: list[dict[int, int]] = []
    for flat in np.argsort(-counts, axis=None, kind="stable")[: np.count_nonzero(counts)].tolist():
        sender, receiver = divmod(flat, len(counts))
        free = (pairs for pairs in rounds if sender not in pairs and receiver not in pairs.values())
        if (pairs := next(free, None)) is None:
            rounds.append(pairs := {})
        pairs[sender] = receiver
    return tuple(tuple(pairs.items()) for pairs in rounds)
