"""Laying out a symmetric matrix of which each process sees only its own rows."""

from typing import Any

import numpy as np
from jax import Array
from jax.sharding import Mesh
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from jgsp.engine.layout import SLICE, check_index_range, numbered_components
from jgsp.engine.ordering import order_rows
from jgsp.engine.shards.devices import placed, shared
from jgsp.engine.shards.layout import rows_for, sharded_layout, tiers_for


def laid_out(blocks: dict[int, Any], size: int, mesh: Mesh) -> tuple[Any, Array]:
    """Give the layout and its values, from the CSR rows of each device of this process.

    A node stays on the device that was given its row. All processes learn a few numbers a node.
    """
    block = rows_for(size, mesh)

    def joined(parts: dict[int, np.ndarray]) -> np.ndarray:
        return np.concatenate(shared(mesh, parts))

    orders, labels, lengths = {}, {}, {}
    for place, csr in blocks.items():
        start, count = place * block, csr.shape[0]
        inner = csr[:, start : start + count]
        order, found, _ = order_rows(inner.indptr, inner.indices, SLICE, np.diff(csr.indptr))
        orders[place] = start + np.r_[order, count:block]
        labels[place] = start + np.pad(found, (0, block - count))
        lengths[place] = np.pad(np.diff(csr.indptr), (0, block - count))
    order, pieces, counts = joined(orders), joined(labels), joined(lengths)
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order))
    heights = counts[order].reshape(mesh.size, -1, SLICE).max(axis=2)
    check_index_range(tiers_for(heights) * SLICE, "matrix entries on one device")

    columns, values = {}, {}
    for place, csr in blocks.items():
        rows = position[place * block :][: csr.shape[0]] - place * block
        firsts = (np.cumsum(heights[place]) - heights[place])[rows // SLICE] * SLICE + rows % SLICE
        slots = np.repeat(firsts - SLICE * csr.indptr[:-1].astype(int), np.diff(csr.indptr))
        slots += SLICE * np.arange(csr.nnz)
        own = np.arange(place * block, (place + 1) * block, dtype=np.int32).reshape(-1, SLICE)
        columns[place] = np.repeat(own, heights[place], axis=0)
        values[place] = np.zeros((tiers_for(heights), SLICE), csr.dtype)
        columns[place].ravel()[slots], values[place].ravel()[slots] = (
            position[csr.indices],
            csr.data,
        )

    links = joined({place: _links(csr, place * block, pieces) for place, csr in blocks.items()})
    labelled, sizes = numbered_components(_merged(pieces, links), counts[None])
    layout = sharded_layout(mesh, size, order, (labelled[0], sizes[0]), heights, columns)
    return layout, placed(mesh, values.__getitem__)


def _links(csr: Any, start: int, pieces: np.ndarray) -> np.ndarray:
    """Give the pairs of connected pieces that these rows join across devices, end to end."""
    tails = np.repeat(pieces[start : start + csr.shape[0]], np.diff(csr.indptr))
    heads = pieces[csr.indices]
    keys = np.unique(tails[tails < heads].astype(int) * len(pieces) + heads[tails < heads])
    return np.ravel(np.divmod(keys, len(pieces)), order="F")


def _merged(pieces: np.ndarray, links: np.ndarray) -> np.ndarray:
    joins = coo_array((np.ones(len(links) // 2), (links[::2], links[1::2])), (len(pieces),) * 2)
    return connected_components(joins, directed=False)[1][pieces]


def asymmetry(blocks: dict[int, Any], size: int, mesh: Mesh) -> int:
    """Give a checksum of all processes' rows that is zero if they make a symmetric matrix."""

    def mixed(bits: np.ndarray) -> np.ndarray:
        for factor in 0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93:
            bits = (bits ^ bits >> np.uint64(29)) * np.uint64(factor)
        return bits

    def checksum(place: int) -> np.ndarray:
        coo = blocks[place].tocoo()
        tails, heads = coo.row + np.int64(place * rows_for(size, mesh)), coo.col
        pairs = np.minimum(tails, heads) << 32 | np.maximum(tails, heads)
        hashes = mixed(mixed(pairs.view(np.uint64)) + coo.data.astype(float).view(np.uint64))
        signed = (hashes >> np.uint64(32)).astype(np.int32) * np.sign(tails - heads)
        return signed.sum(keepdims=True).astype(np.int32)

    return int(np.sum(shared(mesh, {place: checksum(place) for place in blocks}), dtype=np.int32))
