"""What the lowest eigenvectors, and short random walks, say about each node."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.arguments import count
from jgsp.engine.arrays import check_memory
from jgsp.engine.series import product
from jgsp.engine.tracing import departure, eager_unless_traced
from jgsp.graphs import Graph
from jgsp.operators import Operator, adjacency, as_operator, laplacian
from jgsp.spectral.decomposition import decompose
from jgsp.spectral.eigenpairs import eigenpairs
from jgsp.spectral.signs import phases

_WALKERS = 64
"""How many walks run side by side."""


class Encoding(NamedTuple):
    """Eigenpairs as features of the nodes. In a union, each member has its own.

    Attributes:
        vectors: Shape ``(N, k)``.
        eigenvalues: Shape ``(k,)``, or ``(members, k)``.
        mask: Which pairs exist. Those that a small graph lacks are zero.
    """

    vectors: Array
    eigenvalues: Array
    mask: Array


def _laplacian_like(operator: Any, action: str) -> Operator:
    operator = as_operator(operator)
    if operator.shift or not operator._matrix.reversible:
        raise ValueError(
            f"{action} needs a Laplacian with real eigenvalues, not an adjacency or a directed "
            'operator. Use jgsp.laplacian(graph); for directed edges, with kind="magnetic".'
        )
    if not operator.size:
        raise ValueError(f"{action} needs a graph with at least one node.")
    return operator


def lowest_of_members(operator: Operator, k: int, *accuracy: Any) -> Encoding:
    """Give each member's ``k`` lowest pairs, of the Hermitian form; see :func:`decompose`."""
    operator, parts = operator._hermitian, operator._parts
    if parts.count == 1:
        basis = decompose(operator, min(k, operator.size), *accuracy)
        found = Encoding(basis.eigenvectors, basis.eigenvalues[None], basis.mask[None])
    else:
        remedy = "Take large graphs one at a time, or join graphs of similar size."
        check_memory(48 * parts.count * parts.largest**2, "Decomposing each member", remedy)
        found = _each_member(operator, min(k, parts.largest))
    missing = k - found.mask.shape[1]
    return (
        Encoding(*(jnp.pad(part, [(0, 0), (0, missing)]) for part in found)) if missing else found
    )


@partial(jax.jit, static_argnames="k")
def _each_member(operator: Operator, k: int) -> Encoding:
    matrix, parts, size = operator._matrix, operator._parts, operator.size
    pairs = eigenpairs(matrix, size, parts, tidy=True)
    values, vectors, _, mask = (part[..., :k] for part in pairs)
    rows = parts.ids[:size], parts.places(matrix.live[:size])
    return Encoding(vectors.at[rows].get(mode="fill", fill_value=0), values, mask)


def _of_operator(operator: Operator, found: Encoding) -> Encoding:
    """Turn vectors of the Hermitian form into the operator's own, with the usual signs."""
    vectors, values, mask = found
    if not operator.hermitian:
        vectors *= operator._matrix.unbalancing[: operator.size, None]
    vectors /= phases(vectors, operator._parts)
    return Encoding(vectors, *((values, mask) if operator._members else (values[0], mask[0])))


def fiedler(
    operator: Any, *, tol: float | None = None, max_steps: int | None = None
) -> tuple[Array, Array]:
    """Give a Laplacian's second eigenvalue, the algebraic connectivity, and its eigenvector.

    Both are differentiable in the weights. Where the value is repeated, the vector is one of many
    and the value's gradient is one of its supergradients. A disconnected graph has value 0, and a
    vector that is positive on some components and negative on the others.

    Args:
        operator: A Laplacian. A union gives one value a member, and their vectors end to end.
        tol: That of :func:`jgsp.fourier_basis`.
        max_steps: That of :func:`jgsp.fourier_basis`.

    Examples:
        >>> import jgsp
        >>> value, vector = fiedler(jgsp.laplacian(jgsp.graphs.path(4)))
        >>> round(float(value), 3), [round(entry, 3) for entry in vector.tolist()]
        (0.586, [0.653, 0.271, -0.271, -0.653])
    """
    operator = _laplacian_like(operator, "fiedler")
    if operator.size < 2:
        raise ValueError("fiedler needs at least two nodes, since one has no second eigenvalue.")
    with eager_unless_traced(operator):
        return second_pair(operator, lowest_of_members(operator, 2, tol, max_steps))


@jax.jit
def second_pair(operator: Operator, found: Encoding) -> tuple[Array, Array]:
    """Make the Fiedler pair of the two lowest."""
    matrix, parts, size = operator._matrix.hermitian, operator._parts, operator.size
    vectors, values, mask = found
    vector, value = vectors[:, 1], values[:, 1]
    if matrix.differences:  # Of several null vectors, take one that is orthogonal to the first.
        first = parts.normalised(jnp.where(matrix.live, matrix.at_nodes(matrix.balance), 0)[:size])[
            0
        ]
        shares = parts.dot(first[:, None], vectors)
        rests = vectors - first[:, None] * parts.spread(shares, size)
        takes_second = parts.spread(jnp.abs(shares[:, 1]) <= jnp.abs(shares[:, 0]), size)
        other = parts.normalised(jnp.where(takes_second, rests[:, 1], rests[:, 0]))[0]
        is_split = (value == 0) & mask[:, 1]
        vector = jnp.where(parts.spread(is_split, size), other, vector)
        # The first eigenvalue stays at zero, so it takes no share of what a new edge adds.
        fixed = lax.stop_gradient(vector)
        value = jnp.where(is_split, departure(parts.dot(fixed, product(matrix, fixed))), value)
    vectors, values, _ = _of_operator(operator, Encoding(vector[:, None], value[:, None], mask))
    return values[..., 0], vectors[:, 0]


def laplacian_encoding(
    operator: Any, k: int, *, tol: float | None = None, max_steps: int | None = None
) -> Encoding:
    """Give the ``k`` eigenpairs after the first, as positional encodings (Dwivedi et al. 2023).

    Signs follow the rule of :class:`jgsp.Basis`, and within a repeated eigenvalue the vectors are
    one orthonormal choice of many.

    Args:
        operator: A Laplacian, usually the symmetric one; or a graph, which stands for that.
        k: How many. A graph with too few nodes gets zeros, and a mask that says so.
        tol: That of :func:`jgsp.fourier_basis`.
        max_steps: That of :func:`jgsp.fourier_basis`.

    Examples:
        >>> import jgsp
        >>> laplacian_encoding(jgsp.graphs.path(3), 4).mask.tolist()
        [True, True, False, False]
    """
    operator = laplacian(operator, "symmetric") if isinstance(operator, Graph) else operator
    operator = _laplacian_like(operator, "laplacian_encoding")
    with eager_unless_traced(operator):
        return _after_first(
            operator, lowest_of_members(operator, count(k, "k", 1) + 1, tol, max_steps)
        )


@jax.jit
def _after_first(operator: Operator, found: Encoding) -> Encoding:
    return _of_operator(operator, Encoding(*(part[:, 1:] for part in found)))


def eigenmap(
    graph: Graph, dimensions: int = 2, *, tol: float | None = None, max_steps: int | None = None
) -> Array:
    """Place the nodes so that heavy edges are short (Belkin and Niyogi 2003).

    The columns, shape ``(N, dimensions)``, solve ``L v = λ D v`` with ``vᵀ D v = 1``, from the
    second eigenvalue on. They are differentiable in the weights. In a disconnected graph the first
    ones only tell components apart; :func:`jgsp.spectral_layout` unfolds each.
    """
    operator, dimensions = laplacian(graph, "random_walk"), count(dimensions, "dimensions", 1)
    return laplacian_encoding(operator, dimensions, tol=tol, max_steps=max_steps).vectors


def random_walk_encoding(graph: Graph, steps: int) -> Array:
    """Give the chance that a walk from each node is back after each step (Dwivedi et al. 2022).

    The result, shape ``(N, steps)``, is exact and differentiable in the weights. Its time grows as
    edges times nodes, in a union those of the largest member; its memory only as their sum.

    Examples:
        >>> import jgsp
        >>> random_walk_encoding(jgsp.graphs.path(3), 2).tolist()
        [[0.0, 0.5], [0.0, 1.0], [0.0, 0.5]]
    """
    walk = adjacency(graph, "random_walk")
    with eager_unless_traced(walk):
        return _returns(walk, count(steps, "steps", 1))


@partial(jax.jit, static_argnames="steps")
def _returns(walk: Operator, steps: int) -> Array:
    size = walk.size
    places = walk._parts.places(walk._matrix.live[:size])
    starts = max(min(walk._parts.largest, size), 1)
    width = min(starts, _WALKERS)

    @jax.checkpoint
    def add_walks(total: Array, first: Array) -> tuple[Array, None]:
        is_home = (places - first)[:, None] == jnp.arange(width)[None]

        def step(chances: Array, _: None) -> tuple[Array, Array]:
            chances = walk @ chances
            return chances, chances.sum(1, where=is_home)

        return total + lax.scan(step, is_home.astype(walk.dtype), length=steps)[1].T, None

    return lax.scan(add_walks, jnp.zeros((size, steps), walk.dtype), jnp.arange(0, starts, width))[
        0
    ]
