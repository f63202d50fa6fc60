"""The multilinear form of which every filter and every derivative of one is a case."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import jax
from jax import Array

from jgsp.engine.arrays import unbroadcast
from jgsp.engine.matrix import Matrix

Slot = Literal["coefficients", "x", "y", "entries"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Form:
    """``Σₖ ⟨y, Dʳ Pₖ(matrix)[directions] x coefficients[k]⟩`` with one slot, the hole, left open.

    Leaving ``y`` open filters ``x``. The other holes give the gradients: to the signal, to the
    coefficients and, as one more direction, to the matrix's entries. Every leaf has a leading
    batch axis, of length one if the members share it.

    Attributes:
        interval: What is mapped to [-1, 1] for the Chebyshev polynomials ``Pₖ``.
        degree: The last term that counts; it may be traced.
        derivative_degree: The same for derivatives in the coefficients or the matrix.
        coefficients: Shape ``(terms, channels or 1, filters)``, or ``None`` if it is the hole.
        x: Shape ``(nodes, channels)``, or ``None``.
        y: Shape ``(nodes, channels, filters)``, or ``None``.
        directions: Changes of the matrix's entries, one for each derivative taken.
        powers: ``Pₖ`` is the k-th power instead.
        mixes: All channels share one ``y``, of shape ``(nodes, 1, filters)``, and each has
            coefficients of its own. Each term of ``x`` is then multiplied by a matrix.
    """

    matrix: Matrix
    interval: Array
    degree: Array
    derivative_degree: Array
    coefficients: Any
    x: Any
    y: Any
    directions: tuple[Array, ...]
    hole: Slot = field(metadata={"static": True})
    terms: int = field(metadata={"static": True})
    powers: bool = field(metadata={"static": True})
    mixes: bool = field(default=False, metadata={"static": True})

    @property
    def batch(self) -> int:
        return int(max((leaf.shape[0] for leaf in jax.tree.leaves(self)), key=lambda n: n != 1))

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The numbers of nodes, channels and filters."""
        if self.y is None:
            return self.x.shape[-2], self.x.shape[-1], self.coefficients.shape[-1]
        nodes, channels, filters = self.y.shape[-3:]
        if self.mixes:
            channels = self.coefficients.shape[-2] if self.x is None else self.x.shape[-1]
        return nodes, channels, filters

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the result."""
        nodes, channels, filters = self.sizes
        shapes = {
            "coefficients": (self.terms, channels, filters),
            "x": (nodes, channels),
            "y": (nodes, 1 if self.mixes else channels, filters),
            "entries": self.matrix.entries.shape[1:],
        }
        return self.batch, *shapes[self.hole]

    @property
    def shares_coefficients(self) -> bool:
        return self.coefficients is not None and self.coefficients.shape[-2] == 1

    @property
    def is_empty(self) -> bool:
        return 0 in (self.batch, *self.sizes)

    def opened(self, slot: Slot) -> Form:
        """Make a filled slot the hole."""
        changes: dict[str, Any] = {"hole": slot, slot: None}
        return replace(self, **changes)

    @property
    def can_retrace(self) -> bool:
        """Whether earlier terms can be recomputed from later ones instead of being stored."""
        return self.terms <= 2 or (self.matrix.reversible and not self.powers)


def gradients_of(evaluate: Callable[[Form], Array], form: Form) -> list[Array]:
    """With every slot filled, give the gradient in the coefficients, and that in the hole."""
    slots: dict[Slot, None] = {"coefficients": None, form.hole: None}
    return [unbroadcast(evaluate(form.opened(s)), getattr(form, s).shape) for s in slots]


def each_member(function: Any, tree: Any) -> Any:
    """Map over the batch axis of ``tree`` without repeating leaves that members share."""
    leaves, structure = jax.tree.flatten(tree)
    axes = [None if len(leaf) == 1 else 0 for leaf in leaves]
    leaves = [leaf[0] if axis is None else leaf for leaf, axis in zip(leaves, axes, strict=True)]

    def member(*leaves: Array) -> Any:
        return function(jax.tree.unflatten(structure, leaves))

    if 0 in axes:
        return jax.vmap(member, axes)(*leaves)
    return jax.tree.map(lambda result: result[None], member(*leaves))
