"""The square operators of a complex: its Hodge Laplacians and its Dirac operator."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jax import Array, lax

from jgsp.engine.arguments import check_choice
from jgsp.engine.arrays import as_signal, quotient
from jgsp.engine.bounds import perron_bound, spectral_intervals
from jgsp.engine.layout import SLICE, Layout
from jgsp.engine.matrix import Matrix
from jgsp.engine.padding import bucket
from jgsp.engine.segments import total
from jgsp.engine.tracing import eager_unless_traced, is_traced
from jgsp.hodge import assembly
from jgsp.hodge.assembly import LOWER, UPPER, Side, at
from jgsp.hodge.complex import Complex, check_complex
from jgsp.hodge.unions import refuse_union
from jgsp.operators import Operator
from jgsp.operators import laplacian as graph_laplacian
from jgsp.operators.graph_operators import normalized_by

Part = Literal["full", "lower", "upper"]
_FACTORS = {"full": (1, 1), "lower": (1, 0), "upper": (0, 1)}
_UNIT_RANGE = 0.0, 1.0


def laplacian(
    complex: Complex,
    k: int = 1,
    part: Part = "full",
    *,
    normalized: bool = False,
    symmetric: bool = False,
) -> Operator:
    """Make the Hodge Laplacian of rank ``k``, differentiable in the weights of every rank.

    With boundary maps ``B`` and weights ``W``, it is the sum of two parts:

    - ``"lower"``, which sees divergence: ``B[k]ᵀ W[k-1]⁻¹ B[k] W[k]``.
    - ``"upper"``, which sees curl: ``W[k]⁻¹ B[k+1] W[k+1] B[k+1]ᵀ``.

    Args:
        complex: The complex.
        k: The rank of the signals. Rank 0 gives the graph's Laplacian.
        part: Which part, or both.
        normalized: Take the random walk's Laplacian of Schaub et al. (2020), whose spectrum lies
            in [0, 1]. It is the transpose of the above, with degrees for weights.
        symmetric: Give the symmetric matrix with the same spectrum, ``W^(1/2) L W^(-1/2)``.

    Examples:
        >>> laplacian(Complex.from_triangles([(0, 1, 2)]), 1, "upper").todense().tolist()
        [[1.0, -1.0, 1.0], [-1.0, 1.0, -1.0], [1.0, -1.0, 1.0]]
    """
    check_choice("part", part, tuple(_FACTORS))
    operator = combination(check_complex(complex), complex._rank(k), _FACTORS[part], normalized)
    with eager_unless_traced(operator):
        return operator._hermitian if symmetric else operator.T if normalized else operator


def sides_of(complex_: Complex, k: int) -> tuple[int, ...]:
    """Give the sides on which rank ``k`` has a neighbour."""
    return tuple(side for side in (LOWER, UPPER) if 0 <= k + side <= complex_.dimension)


def structure_of(complex_: Complex, k: int, sides: tuple[int, ...]) -> tuple[Layout, list[Side]]:
    """Give the layout of rank ``k``, which no weight changes."""
    topology = complex_._levels, complex_._arrangement.value, complex_._counts
    with eager_unless_traced(topology):
        return assembly.structure(*topology, k, sides)


def combination(
    complex_: Complex, k: int, factors: tuple[int, int], normalized: bool = False
) -> Operator:
    """Give the lower and the upper Laplacian, each times -1, 0 or 1, added up."""
    key = k, factors, bool(normalized), jax.dtypes.canonicalize_dtype(float)
    if (operator := complex_._memo.get(key)) is None:
        operator = _combined(complex_, *key[:3])
        if not is_traced(operator):
            complex_._memo[key] = operator
    return operator


def _combined(complex_: Complex, k: int, factors: tuple[int, int], normalized: bool) -> Operator:
    is_plain = complex_._weights[k] is None and not normalized
    if k == 0 and factors[1] == 1:
        return _on_nodes(complex_, is_plain, normalized)
    # A normalised Laplacian's weights come from both sides, whichever part is wanted.
    sides = tuple(s for s in sides_of(complex_, k) if normalized or factors[s == UPPER])
    layout, parts = structure_of(complex_, k, sides)
    masses = complex_._masses([k, *(k + side for side in sides)])
    with eager_unless_traced(layout, masses):
        signs = tuple((side, factors[side == UPPER]) for side in sides)
        matrix, bounds, attained = _laplacian(layout, parts, masses, signs, normalized)
    members, limits = complex_._blocks(k), _UNIT_RANGE if normalized else None
    return Operator(matrix, bounds, attained, members, complex_.sizes[k], is_plain, False, limits)


@partial(jax.jit, static_argnames=("signs", "normalized"))
def _laplacian(
    layout: Layout, parts: list[Side], masses: list[Array], signs: Any, normalized: bool
) -> tuple[Matrix, Array, Array]:
    mass, *beside = masses
    if normalized:
        mass, beside = _degrees(parts, mass, beside)
    terms, diagonal, bounds = [], jnp.zeros_like(mass), jnp.zeros(2, mass.dtype)
    for part, weights, (side, sign) in zip(parts, beside, signs, strict=True):
        couplings = sign * (quotient(1.0, weights) if side == LOWER else weights)
        terms.append((mass if side == LOWER else None, couplings))
        sums = assembly.diagonal_of(part, couplings, len(mass))
        diagonal += sums * mass if side == LOWER else sums / mass
    matrix = assembly.factored(layout, parts, mass, terms)
    if normalized:
        bounds = bounds.at[1].set(1)
    for i, (_, sign) in enumerate(() if normalized else signs):
        # The parts' product is zero, so each can be bounded on its own.
        own = jnp.zeros(matrix.entries.size, bool).at[parts[i].slots[0]].set(True, mode="drop")
        is_inner = jnp.arange(layout.tiers) >= layout.offsets[layout.rows // SLICE]
        is_kept = own.reshape(matrix.entries.shape) | is_inner[:, None]
        top = perron_bound(replace(matrix, entries=is_kept * matrix.entries))
        bounds = bounds.at[1].max(top) if sign > 0 else bounds.at[0].min(-top)
    ends = diagonal.min(where=matrix.live, initial=bounds[1]), diagonal.max(initial=bounds[0])
    return matrix, bounds, lax.stop_gradient(jnp.stack(ends))


def _degrees(parts: list[Side], mass: Array, beside: list[Array]) -> tuple[Array, list[Array]]:
    """Give the weights under which both parts have a spectrum within [0, 1]."""
    lower, above = parts[0], []
    if len(parts) > 1:
        upper, weights = parts[1], beside[1]
        degrees = assembly.diagonal_of(upper, weights, len(mass))
        mass = jnp.where(degrees >= mass, degrees, mass)
        above = [weights / _tally(upper.others, weights)]
    shares = at(mass * _tally(lower.cells, mass), lower.cells)
    below = total(shares, lower.others, len(beside[0]))
    return mass, [jnp.where(below == 0, 1, below), *above]


def _tally(cells: Array, like: Array) -> Array:
    return jnp.maximum(jnp.zeros_like(like).at[cells].add(1, mode="drop"), 1)


def _on_nodes(complex_: Complex, is_plain: bool, normalized: bool) -> Operator:
    """Rank 0 takes the graph's own operator, which knows its null space."""
    operator = graph_laplacian(complex_.graph, "random_walk" if normalized else "combinatorial")
    if is_plain:
        return operator
    with eager_unless_traced(operator, complex_._weights[0]):
        if normalized:
            matrix = operator._matrix.scaled(0.5)
            bounds, attained = operator.bounds / 2, operator._attained / 2
        else:
            matrix, bounds, attained = _divided(operator._matrix, *complex_._masses([0]))
    limits = _UNIT_RANGE if normalized else None
    return Operator(
        matrix, bounds, attained, operator._members, operator.size, False, False, limits
    )


@jax.jit
def _divided(matrix: Matrix, mass: Array) -> tuple[Matrix, Array, Array]:
    assert matrix.layout is not None
    dtype = jnp.result_type(matrix.entries, mass)
    mass = mass[matrix.layout.order].astype(dtype)
    matrix = normalized_by(matrix.astype(dtype), mass, symmetric=False)
    return matrix, *spectral_intervals(matrix, limits=(0, jnp.inf), refinements=2)


def dirac(complex: Complex, *, symmetric: bool = False) -> Operator:
    """Make the Dirac operator, whose square is the Hodge Laplacians of all ranks.

    It adds each ``B[k]ᵀ`` and its adjoint ``W[k-1]⁻¹ B[k] W[k]``, and acts on the ranks' signals
    laid end to end; see :func:`join`. Its eigenvalues come in pairs ``±√λ``, and a basis lists
    them from the most negative on. ``symmetric`` is as for :func:`laplacian`.
    """
    refuse_union(check_complex(complex), "Laying the ranks end to end for the Dirac operator")
    topology = complex._levels, complex._arrangement.value, complex._counts
    with eager_unless_traced(topology):
        layout, slots = assembly.dirac_structure(*topology, bucket(complex._total))
    masses = complex._masses(range(len(complex.sizes)))
    is_plain = all(weights is None for weights in complex._weights)
    with eager_unless_traced(topology, masses):
        matrix, bounds, attained = _dirac(layout, slots, complex._levels, complex._counts, masses)
        operator = Operator(matrix, bounds, attained, None, complex._total, is_plain, False)
        return operator._hermitian if symmetric else operator


@jax.jit
def _dirac(*arguments: Any) -> tuple[Matrix, Array, Array]:
    matrix = assembly.dirac_matrix(*arguments)
    return matrix, *spectral_intervals(matrix, refinements=8)


def join(complex: Complex, signals: Sequence[Any]) -> Array:
    """Lay one signal a rank end to end, for :func:`dirac`. In a stack, padding comes last."""
    if len(signals) != len(check_complex(complex).sizes):
        raise ValueError(
            f"Pass one signal for each of the {len(complex.sizes)} ranks, not {len(signals)}."
        )
    signals = [complex._signal(signal, k) for k, signal in enumerate(signals)]
    if len(shapes := {signal.shape[1:] for signal in signals}) > 1:
        raise ValueError(f"The signals must agree beyond their first axes, but have {shapes}.")
    return assembly.joined(signals, complex._counts, complex._total)


def split(complex: Complex, x: Any) -> list[Array]:
    """Undo :func:`join`."""
    x = as_signal(x, check_complex(complex)._total, "cell of any rank")
    return assembly.parted(x, complex._counts, complex.sizes)
