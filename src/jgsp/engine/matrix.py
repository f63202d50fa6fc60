"""The matrix that the engine multiplies by."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jgsp.engine.arrays import along_rows, quotient
from jgsp.engine.blocks import Blocks
from jgsp.engine.gathers import Gathers
from jgsp.engine.layout import SLICE, Layout


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Matrix:
    """The square matrix ``diag(balance) @ M @ diag(balance)⁻¹``, in bucketed arrays.

    Keeping the scalings apart lets a normalised Laplacian use an ``M`` whose rows sum to zero.

    Attributes:
        layout: The pattern of ``M``, or ``None`` if ``M`` is dense.
        entries: The dense ``M``; or its tiers and then, unless it ``keeps_zero``, its diagonal.
        mass: Positive numbers, one a row, that make ``diag(mass) @ M`` Hermitian.
        balance: Positive numbers, one a row.
        hidden_mass: If ``M`` is the product of its layout's rows and its hidden ones, a number
            for each of those, of any sign, that makes the two factors each other's transpose.
        differences: ``M @ x`` is ``Σⱼ entries[i, j] (x[j] - x[i])``, which maps constants to
            exactly zero.
        reversible: ``M`` is Hermitian, up to ``mass``, so that Chebyshev recurrences are stable
            in both directions.
    """

    layout: Layout | None
    entries: Array
    mass: Array | None = None
    balance: Array | None = None
    hidden_mass: Array | None = None
    differences: bool = field(default=False, metadata={"static": True})
    reversible: bool = field(default=True, metadata={"static": True})

    @classmethod
    def sparse(cls, layout: Layout, values: Array, diagonal: Array, *, reversible: bool) -> Matrix:
        """Join values, shaped like ``layout.columns``, and a diagonal to add to them."""
        return cls(layout, layout.joined(values, diagonal), reversible=reversible)

    @property
    def rows(self) -> int:
        """The number of rows, padding included."""
        return self.entries.shape[-1] if self.layout is None else self.layout.rows

    @property
    def is_complex(self) -> bool:
        return bool(jnp.iscomplexobj(self.entries))

    @property
    def is_factored(self) -> bool:
        return self.hidden_mass is not None

    @property
    def keeps_zero(self) -> bool:
        """Whether rounding the entries leaves an eigenvalue of zero where it is."""
        return self.differences or self.is_factored

    @property
    def is_self_transposed(self) -> bool:
        """Whether ``M.T`` is ``diag(mass) @ M @ diag(mass)⁻¹``, and needs no entries of its own."""
        return self.reversible and not self.is_complex

    def split(self) -> tuple[Array, Array]:
        """Give a sparse ``M``'s stored values, and the diagonal that completes them."""
        assert self.layout is not None and not self.is_factored
        if self.differences:
            return self.entries, -self.layout.sum_rows(self.entries)
        return self.layout.parted(self.entries)

    def scaled(self, factor: Any) -> Matrix:
        """Multiply by a number, which for ``differences`` must be positive."""
        if self.layout is None or self.hidden_mass is None:
            return replace(self, entries=factor * self.entries)
        is_outer = jnp.arange(len(self.entries)) < self.layout.offsets[self.rows // SLICE]
        entries = jnp.where(is_outer[:, None], factor * self.entries, self.entries)
        return replace(self, entries=entries, hidden_mass=factor * self.hidden_mass)

    def scaled_by_block(self, factors: Array, blocks: Blocks) -> Matrix:
        """Multiply each diagonal block by a positive number of its own."""
        if blocks.count == 1:
            return self.scaled(factors[0])
        assert self.layout is not None
        layout, rows = self.layout, self.layout.to_rows(blocks.spread(factors))
        scales = layout.at_rows(jnp.pad(rows, (0, layout.all_rows - self.rows), constant_values=1))
        if not self.keeps_zero:
            scales = layout.joined(scales, rows)
        mass = self.mass
        if self.is_factored:  # Only the outer factor was scaled.
            mass = quotient(1.0 if mass is None else mass, rows)
        return replace(self, entries=scales * self.entries, mass=mass)

    def __neg__(self) -> Matrix:
        if self.layout is None or not self.differences:
            return self.scaled(-1)
        negated = Matrix.sparse(self.layout, *(-part for part in self.split()), reversible=True)
        return replace(self, entries=negated.entries, differences=False)

    @property
    def T(self) -> Matrix:
        inverse = None if self.balance is None else quotient(1.0, self.balance)
        if self.is_self_transposed:
            if self.mass is None or inverse is None:
                return replace(self, balance=inverse if self.mass is None else self.mass)
            return replace(self, balance=self.mass * inverse)
        if self.layout is None:
            entries = self.entries.T
        else:
            values, diagonal = self.split()
            values = self.layout.transpose(values)
            entries = Matrix.sparse(self.layout, values, diagonal, reversible=False).entries
        mass = None if self.mass is None else quotient(1.0, self.mass)
        return replace(self, entries=entries, mass=mass, balance=inverse)

    def at_nodes(self, values: Array | None) -> Array:
        """Put one value a row into node order; ``None`` stands for ones."""
        if values is None:
            return jnp.ones(self.rows, self.entries.real.dtype)
        return values if self.layout is None else self.layout.to_nodes(values)

    def multiplier(self) -> Callable[[Array], Array]:
        """Prepare ``M @ signal`` in pure XLA, for shape ``(rows, channels)`` in row order."""
        if self.layout is None:
            return partial(jnp.matmul, self.entries, precision="highest")
        values, diagonal = (self.entries, None) if self.keeps_zero else self.split()
        sweep = Gathers.of(self.layout, values, diagonal, self.differences)
        if not self.is_factored:
            return sweep
        hidden = [(0, self.layout.all_rows - self.rows), (0, 0)]
        return lambda signal: sweep(sweep(jnp.pad(signal, hidden)))[: self.rows]

    def centred(self, signal: Array) -> Array:
        """Remove the part of a signal that the matrix maps to zero whatever its entries are.

        Left in, a large mean would swamp derivatives in the entries with its rounding errors.
        """
        if self.layout is None or not self.differences:
            return signal
        add_up, sizes = self.layout.sum_components, self.layout.component_sizes
        null: Any = 1
        norms = jnp.maximum(sizes, 1).astype(signal.dtype)
        if self.balance is not None:
            null = self.at_nodes(self.balance)[: len(signal)].astype(signal.dtype)
            null, norms = along_rows(null, signal), jnp.where(sizes > 0, add_up(null**2), 1)
        means = quotient(add_up(null * signal), along_rows(norms, signal)).at[0].set(0)
        return signal - null * self.layout.at_components(means, len(signal))

    @property
    def live(self) -> Array:
        """Which rows, and equally which nodes, are not padding."""
        return jnp.arange(self.rows) < (self.rows if self.layout is None else self.layout.size)

    @property
    def hermitian(self) -> Matrix:
        """The Hermitian matrix that a reversible one is similar to."""
        return replace(self, balance=None if self.mass is None else jnp.sqrt(self.mass))

    @property
    def unbalancing(self) -> Array:
        """What multiplies the :attr:`hermitian` matrix's eigenvectors to give this one's."""
        if not self.reversible:  # There is none, so nothing is scaled.
            return self.at_nodes(None)
        return self.at_nodes(self.balance) / jnp.sqrt(self.at_nodes(self.mass))

    def triplets(self, blocks: Blocks | None = None) -> tuple[tuple[Array, ...], Array]:
        """Give a sparse matrix's values, and where to add them up: by nodes, or within blocks."""
        assert self.layout is not None
        layout, (values, diagonal) = self.layout, self.split()
        if self.balance is not None:
            values *= quotient(layout.at_rows(self.balance), layout.at_columns(self.balance))
        rows = [layout.order]
        if blocks is not None:
            rows = [blocks.ids[layout.order], blocks.places(self.live)[layout.order]]
        indices = [jnp.concatenate([layout.at_rows(row).ravel(), row]) for row in rows]
        columns = jnp.concatenate([rows[-1][layout.columns].ravel(), rows[-1]])
        return (*indices, columns), jnp.concatenate([values.ravel(), diagonal])

    def todense(self, size: int, blocks: Blocks | None = None) -> Array:
        """Give the matrix densely: its first ``size`` nodes, or each of its blocks."""
        if self.layout is None:
            return self.entries
        if self.is_factored:
            return self._multiplied_out(size, blocks)
        shape = [size, size] if blocks is None else [blocks.count, blocks.largest, blocks.largest]
        places, values = self.triplets(blocks)
        return jnp.zeros(shape, values.dtype).at[places].add(values)

    def _multiplied_out(self, size: int, blocks: Blocks | None) -> Array:
        """Multiply by impulses. No entry joins two blocks, so one product serves them all."""
        assert self.layout is not None
        rows, balance = self.layout.position[:size], self.at_nodes(self.balance)[:size]
        places, width = self.layout.order, size
        if blocks is not None:
            places, width = blocks.places(self.live)[places], blocks.largest

        multiply = self.multiplier()

        @jax.checkpoint
        def columns(picked: Array) -> Array:
            impulses = places[:, None] == picked[None]
            return multiply(impulses.astype(self.entries.dtype))[rows].T

        picks = jnp.arange(width + -width % SLICE, dtype=jnp.int32).reshape(-1, SLICE)
        dense = jax.lax.collapse(jax.lax.map(columns, picks), 0, 2)[:width].T
        if blocks is not None:
            where, shape = (blocks.ids[:size], places[rows]), (blocks.count, width)
            dense = jnp.zeros((*shape, width), dense.dtype).at[where].set(dense, mode="drop")
            balance = jnp.ones(shape, balance.dtype).at[where].set(balance, mode="drop")
        if self.balance is None:
            return dense
        return dense * quotient(balance[..., None], balance[..., None, :])

    def astype(self, dtype: jnp.dtype) -> Matrix:
        """Cast the entries to ``dtype``, and the scalings to its real counterpart."""
        scalings = {name: getattr(self, name) for name in ("mass", "balance", "hidden_mass")}
        scalings = jax.tree.map(lambda scale: scale.astype(jnp.finfo(dtype).dtype), scalings)
        return replace(self, entries=self.entries.astype(dtype), **scalings)


def on_diagonal(layout: Layout) -> Array:
    """Mark the stored entries that read their own row, in a whole layout or a sharded one."""
    return layout.columns == layout.at_rows(jnp.arange(layout.rows, dtype=jnp.int32))
