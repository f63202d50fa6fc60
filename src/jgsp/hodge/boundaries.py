"""The maps between neighbouring ranks: boundaries, gradient, divergence and curl."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arguments import count
from jgsp.engine.arrays import along_rows, as_signal, check_memory
from jgsp.engine.padding import bucket, in_numpy_if_small, resize
from jgsp.engine.segments import total
from jgsp.hodge.assembly import at
from jgsp.hodge.complex import Complex, check_complex


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class Boundary:
    """A boundary map or its transpose, with ``@``, ``T``, ``shape`` and ``todense``."""

    _rows: Array
    _columns: Array
    _signs: Array
    shape: tuple[int, int] = field(metadata={"static": True})

    @property
    def T(self) -> Boundary:
        return replace(self, _rows=self._columns, _columns=self._rows, shape=self.shape[::-1])

    def __matmul__(self, x: Any) -> Array:
        x = resize(as_signal(x, self.shape[1], "cell"), bucket(self.shape[1]))
        rows = bucket(self.shape[0])
        return resize(signed_sums(self._rows, self._columns, self._signs, x, rows), self.shape[0])

    def todense(self) -> Array:
        """Give the matrix as a dense array."""
        needed = 8 * self.shape[0] * self.shape[1]
        check_memory(needed, f"A dense matrix of shape {self.shape}", "Use B @ x instead.")
        return jnp.zeros(self.shape).at[self._rows, self._columns].add(self._signs, mode="drop")

    def __repr__(self) -> str:
        return f"Boundary({self.shape[0]} x {self.shape[1]})"


@partial(jax.jit, static_argnames="size")
def signed_sums(rows: Array, columns: Array, signs: Array, x: Array, size: int) -> Array:
    """Multiply by the matrix that has these signs at these places."""
    return total(along_rows(signs, x).astype(x.dtype) * at(x, columns), rows, size)


def boundary(complex: Complex, k: int = 1) -> Boundary:
    """Make the boundary map ``B[k]``, from rank ``k`` to the rank below. It has no weights.

    An edge ``(u, v)`` has -1 at ``u`` and 1 at ``v``. A face has 1 at each edge that runs its way
    round, and -1 at the others.

    Examples:
        >>> boundary(Complex.from_triangles([(0, 1, 2)]), 2).todense().tolist()
        [[1.0], [-1.0], [1.0]]
    """
    k = check_complex(complex)._rank(count(k, "k", 1))
    level = complex._levels[k - 1]
    return Boundary(level.faces, level.cells, level.signs, (complex.sizes[k - 1], complex.sizes[k]))


def gradient(complex: Complex, x: Any) -> Array:
    """Give ``x[v] - x[u]`` on each edge ``(u, v)``."""
    return boundary(complex, 1).T @ complex._signal(x, 0)


def divergence(complex: Complex, flow: Any) -> Array:
    """Give each node's net outflow, ``-W[0]⁻¹ B[1] W[1] flow``: that of a gradient is ``-L x``."""
    flow = check_complex(complex)._signal(flow, 1)
    nodes, edges = (np.ones(1) if w is None else w for w in complex._weights[:2])
    flow, edges = in_numpy_if_small(flow, edges)
    outflow = boundary(complex, 1) @ (flow * -along_rows(edges, flow).astype(flow.dtype))
    outflow, nodes = in_numpy_if_small(outflow, nodes)
    return jax.device_put(outflow / along_rows(nodes, outflow).astype(flow.dtype))


def curl(complex: Complex, flow: Any) -> Array:
    """Give the sum of the flow round each face."""
    return boundary(complex, 2).T @ complex._signal(flow, 1)
