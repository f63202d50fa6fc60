"""Writing a dense or a factored matrix with one stored entry for each of its own."""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jgsp.engine.arrays import check_memory
from jgsp.engine.layout import NOWHERE, SLICE, build_layout
from jgsp.engine.matrix import Matrix
from jgsp.engine.padding import bucket, resize
from jgsp.engine.tracing import is_traced


def explicit(matrix: Matrix) -> Matrix:
    """Give the same matrix in a plain sparse layout. Its entries may be traced."""
    if matrix.layout is None:
        size, entries = matrix.rows, matrix.entries
        is_stored = np.ones(entries.shape, bool) if is_traced(entries) else np.asarray(entries) != 0
        tails, heads = np.nonzero(is_stored)
        values = entries[tails, heads]
    elif matrix.is_factored:
        size, (tails, heads, values) = int(matrix.layout.size), _products(matrix)
    else:
        return matrix
    keys = np.minimum(tails, heads).astype(int) * size + np.maximum(tails, heads)
    keys, groups = np.unique(keys, return_inverse=True)
    pairs = np.stack(np.divmod(keys, max(size, 1)), 1).astype(np.int32)
    rows = bucket(matrix.rows)
    with jax.core.eval_context():
        layout, slots = build_layout(pairs, size, rows, mirrored=not matrix.is_self_transposed)
    slots = slots[groups, (tails > heads).astype(int)]
    stored = layout.scatter(np.c_[slots, np.full_like(slots, NOWHERE)], values)
    sparse = Matrix.sparse(layout, stored, jnp.zeros(rows), reversible=matrix.reversible)
    scalings = jax.tree.map(
        lambda values: layout.to_rows(resize(matrix.at_nodes(values), rows, 1)),
        {"mass": matrix.mass, "balance": matrix.balance},
    )
    return replace(sparse, **scalings)


def _products(matrix: Matrix) -> tuple[np.ndarray, np.ndarray, Any]:
    """Pair each entry of the outer factor with those of the hidden row that it reads."""
    layout: Any = jax.tree.map(np.asarray, matrix.layout)
    heights = np.diff(layout.offsets)
    rows = np.repeat(np.arange(layout.all_rows).reshape(-1, SLICE), heights, axis=0).ravel()
    outer = np.flatnonzero(rows < layout.size)
    if not is_traced(matrix.entries):
        outer = outer[np.asarray(matrix.entries).ravel()[outer] != 0]
    hidden = layout.columns.ravel()[outer]
    counts = heights[hidden // SLICE]
    remedy = "Its hubs join too many cells; use it without sharding."
    check_memory(100 * counts.sum(), "Multiplying out this Laplacian", remedy, on_host=True)
    firsts = layout.offsets[hidden // SLICE] - (np.cumsum(counts) - counts)
    inner = (np.repeat(firsts, counts) + np.arange(counts.sum())) * SLICE
    outer, inner = np.repeat(outer, counts), inner + np.repeat(hidden % SLICE, counts)
    values = matrix.entries.ravel()[outer] * matrix.entries.ravel()[inner]
    reads = layout.columns.ravel()[inner]
    is_kept = reads < layout.size
    if not is_traced(values):
        is_kept &= np.asarray(values) != 0
    return layout.order[rows[outer[is_kept]]], layout.order[reads[is_kept]], values[is_kept]
