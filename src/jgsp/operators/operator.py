"""The operator: a square matrix that knows where its spectrum lies."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arrays import as_signal, check_memory
from jgsp.engine.blocks import Blocks
from jgsp.engine.lanczos import extreme_eigenvalues
from jgsp.engine.matrix import Matrix
from jgsp.engine.padding import SMALL
from jgsp.engine.series import product
from jgsp.engine.shards.layout import ShardedLayout
from jgsp.engine.shards.products import among_rows
from jgsp.engine.tracing import frozen, is_traced, known, require


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class Operator:
    """A linear map on signals, made by :func:`laplacian`, :func:`adjacency` or :func:`as_operator`.

    Attributes:
        bounds: Two numbers that are certain to enclose the real parts of all eigenvalues.
        size: The length of a signal's first axis.
        hermitian: Whether the operator equals its conjugate transpose.
        shift: Whether smooth signals have large eigenvalues, as for an adjacency matrix.
    """

    _matrix: Matrix
    bounds: Array
    _attained: Array  # An interval that the spectrum is certain to span.
    _members: Blocks | None
    size: int = field(metadata={"static": True})
    hermitian: bool = field(metadata={"static": True})
    shift: bool = field(metadata={"static": True})
    # The bounds again, if no weights can change them: a whole batch then shares one fit.
    _limits: tuple[float, float] | None = field(default=None, metadata={"static": True})

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.size

    @property
    def dtype(self) -> np.dtype:
        return self._matrix.entries.dtype

    @property
    def T(self) -> Operator:
        """The transpose, without conjugation."""
        if self.hermitian and not self._matrix.is_complex:
            return self
        return replace(self, _matrix=self._single().T)

    def __matmul__(self, x: Any) -> Array:
        return product(self._single(), as_signal(x, self.size, host_rows=SMALL))

    def todense(self) -> Array:
        """Give the operator as a dense array."""
        needed = 2 * self.size**2 * self.dtype.itemsize
        check_memory(needed, f"A dense matrix of {self.size:,} nodes", "Use L @ x instead.")
        return _todense(self)

    def _single(self) -> Matrix:
        if self.bounds.ndim != 1:
            raise ValueError("This is a stack of operators. Map over it with jax.vmap.")
        return self._matrix

    def _inside(self, interval: Any, name: str, remedy: str, result: Any) -> Array:
        """Give ``result``, unless the spectrum is known to exceed the interval by 0.1 %."""
        low, high = interval

        def holds(ends: Any) -> Any:
            slack = 1e-3 * (high - low)
            return (ends[0] >= low - slack) & (ends[1] <= high + slack)

        if self._limits is not None and not is_traced(interval) and known(holds(self._limits)):
            return result  # Under vmap, a check would give each member a copy of its own.
        ends: Any = known(self.bounds)
        if ends is None or known(holds(ends)) is None:
            ends = self._attained
        elif not holds(ends):
            ends = known(self._attained) if self._extremes is None else self._extremes

        def message() -> str:
            return (
                f"The operator has eigenvalues from {ends[0]:.4g} to {ends[1]:.4g}, beyond "
                f"{name} ({known(low):.4g}, {known(high):.4g}). {remedy}"
            )

        return require(holds(ends), message, result)

    @cached_property
    def _extremes(self) -> np.ndarray | None:
        """The ends of a real spectrum to about 0.1 %, from within; ``None`` if it is traced."""
        if not self._matrix.reversible or is_traced(matrix := jax.tree.map(frozen, self._matrix)):
            return None
        with jax.core.eval_context():
            return np.asarray(extreme_eigenvalues(matrix))

    @property
    def _ends(self) -> Array:
        """The same ends, also under tracing; they are constants in derivatives."""
        if self._extremes is not None:
            return jax.device_put(self._extremes)
        return extreme_eigenvalues(jax.lax.stop_gradient(self._matrix))

    @property
    def _parts(self) -> Blocks:
        """The members of a union, or else the whole."""
        return self._members or Blocks.whole(self._matrix.rows)

    @property
    def _hermitian(self) -> Operator:
        """The Hermitian operator with the same spectrum, if there is one."""
        if self.hermitian or not self._matrix.reversible:
            return self
        return replace(self, _matrix=self._matrix.hermitian, hermitian=True)

    def _among_rows(self, x: Array) -> tuple[Operator, Array, Callable[[Array], Array]]:
        """Ready a signal for an iteration, as :func:`jgsp.engine.shards.products.among_rows`."""
        matrix, x, in_node_order = among_rows(self._matrix, x)
        return self if matrix is self._matrix else replace(self, _matrix=matrix), x, in_node_order

    def _refuse_union(self, action: str, remedy: str = "") -> None:
        if self._members is not None and self._members.count > 1:
            raise ValueError(
                f"{action} would mix the members of this union. "
                f"Map over jgsp.stack(graphs) with jax.vmap{remedy}."
            )

    def __repr__(self) -> str:
        shape: tuple[int, ...] = getattr(self.bounds, "shape", ())
        facts = [f"stack of {n}" for n in shape[:-1]] + [f"{self.size} x {self.size}"]
        facts.append("Hermitian" if self.hermitian else "not Hermitian")
        if shape == (2,) and isinstance(self.bounds, Array) and not is_traced(self.bounds):
            facts.append("bounds [{:.4g}, {:.4g}]".format(*self.bounds.tolist()))
        if isinstance(layout := self._matrix.layout, ShardedLayout) and shape == (2,):
            facts.append(f"on {layout.mesh.size} devices, halo {layout.halo_share:.1%}")
        return f"Operator({', '.join(facts)})"


@jax.jit
def _todense(operator: Operator) -> Array:
    dense = operator._single().todense(operator.size)
    return (dense + jnp.conj(dense.T)) / 2 if operator.hermitian else dense
