"""The Hodge decomposition, by two sparse least-squares problems."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arguments import checked_steps, checked_tolerance
from jgsp.engine.arrays import on_real_columns, quotient, working_dtype
from jgsp.engine.bounds import perron_bound
from jgsp.engine.layout import Layout
from jgsp.engine.padding import resize
from jgsp.engine.preconditioners import MAX_DEGREE, smoother
from jgsp.engine.projection import System, project
from jgsp.engine.series import product
from jgsp.engine.tracing import departure, in_any_member, known
from jgsp.filters.approximation import TOLERANCES
from jgsp.hodge import assembly
from jgsp.hodge.assembly import LOWER, UPPER, Side
from jgsp.hodge.boundaries import signed_sums
from jgsp.hodge.complex import Complex, check_complex
from jgsp.hodge.networks import Network
from jgsp.hodge.operators import sides_of, structure_of
from jgsp.hodge.unions import refuse_union

MAX_STEPS = 5_000


class Decomposition(NamedTuple):
    """Three parts that add up to a signal, and are orthogonal under its rank's weights ``W``.

    Of all potentials that give a part, these have the least sum of squares: on nodes, each
    component's mean is zero.

    Attributes:
        gradient: ``B[k]ᵀ gradient_potential``, which has no curl.
        curl: ``W⁻¹ B[k+1] curl_potential``, which has no divergence.
        harmonic: The rest, which has neither.
        gradient_potential: A signal on the rank below; empty if there is none.
        curl_potential: A signal on the rank above; empty if there is none.
    """

    gradient: Array
    curl: Array
    harmonic: Array
    gradient_potential: Array
    curl_potential: Array


class _Cells(NamedTuple):
    """Solves with a boundary map of any kind, through the factored Laplacians on both its sides.

    Attributes:
        unknown: The layout of the potential's rank, with the signal's rank hidden.
        given: The layout of the signal's rank, with the potential's rank hidden.
    """

    unknown: tuple[Layout, list[Side]]
    given: tuple[Layout, list[Side]]
    span: Array

    def system(self, weights: Array) -> System:
        layout, (side,) = self.unknown
        diagonal = assembly.diagonal_of(side, weights, layout.rows)
        mass = jnp.where(diagonal > 0, diagonal, 1)
        matrix = assembly.factored(layout, [side], mass, [(None, weights)])
        top, degree = jnp.maximum(perron_bound(matrix), 1), jnp.clip(self.span // 3, 2, MAX_DEGREE)
        return System(
            partial(signed_sums, side.others, side.cells, side.signs, size=len(weights)),
            lambda x: mass[:, None] * product(matrix, x),
            lambda b: smoother(matrix, top, degree, b / mass[:, None]),
            diagonal,
            jnp.maximum(self.span / degree, 2).astype(weights.dtype) ** 2,
            (degree + 2.0).astype(weights.dtype) ** 2,
        )

    def least(self, x: Array, diagonal: Array, tol: Any, max_steps: Any) -> Array:
        """Remove from a potential what the boundary map does not see."""
        ones = jnp.ones(len(x), x.dtype)

        def projected(x: Array) -> Array:
            system = self._replace(unknown=self.given).system(ones)
            return project(system, ones, x, None, tol, max_steps)[0]

        # Under an even diagonal the preconditioner is a polynomial, so nothing of that got in.
        is_uneven = in_any_member(((diagonal > 0) & (diagonal != diagonal.max())).any())
        value = lax.cond(is_uneven, projected, lambda x: x, lax.stop_gradient(x))
        return value + departure(projected(x))


def decompose(
    complex: Complex, flow: Any, k: int = 1, *, tol: float | None = None, max_steps: int = MAX_STEPS
) -> Decomposition:
    """Split a signal into its gradient, curl and harmonic parts, without a dense matrix.

    The result is differentiable in the signal and in the weights of rank ``k``, the only ones that
    it depends on. On nodes, the harmonic part is each component's mean and the rest counts as curl.

    Args:
        complex: The complex.
        flow: The signal, shape ``(sizes[k], ...)``. Each column is split on its own.
        k: The signal's rank.
        tol: The error allowed in each part, relative to the signal, in the norm that the weights
            give. The default is 1e-5 in float32 and 1e-10 in float64.
        max_steps: The iterations to spend before raising an error or, under ``jit`` and ``vmap``,
            giving NaN.

    Examples:
        >>> parts = decompose(Complex.from_triangles([(0, 1, 2)]), [3, 0, 0])
        >>> print(np.round(parts.gradient.tolist(), 4), np.round(parts.curl.tolist(), 4))
        [ 2.  1. -1.] [ 1. -1.  1.]
    """
    return parts_of(check_complex(complex), flow, k, tol, max_steps, potentials=True)


def parts_of(
    complex_: Complex,
    x: Any,
    k: int,
    tol: float | None = None,
    max_steps: int = MAX_STEPS,
    *,
    potentials: bool = False,
) -> Decomposition:
    """Decompose, leaving the potentials empty unless they are wanted."""
    # The solves share one tolerance, under which a member with a large signal drowns the others.
    refuse_union(complex_, "A Hodge decomposition")
    x, sides = complex_._signal(x, k), sides_of(complex_, k)
    tol = checked_tolerance(tol, working_dtype(x.dtype), *TOLERANCES)
    max_steps = checked_steps(max_steps)
    check_finite(complex_, x, k)
    solvers = {side: _solver(complex_, k, side) for side in sides}
    (mass,) = complex_._masses([k])
    arguments = solvers, mass, complex_._counts[k], resize(x, len(mass)), tol, max_steps
    results, is_finite = _decompose(*arguments, on_nodes=k == 0, potentials=potentials)
    if known(is_finite) is not None and not is_finite:
        raise ValueError(
            f"The decomposition did not converge to tol={tol:g} in {max_steps:,} steps. "
            "Raise max_steps or tol, use float64, or narrow the range of the weights."
        )
    beside = (complex_.sizes[k + s] if s in sides and potentials else 0 for s in (LOWER, UPPER))
    return Decomposition(*map(resize, results, [len(x)] * 3 + list(beside), strict=True))


def check_finite(complex_: Complex, x: Array, k: int) -> None:
    """Refuse a signal that is known to have gaps."""
    values, used = known(x), known(complex_._counts)
    if values is not None and used is not None and not np.isfinite(values[: used[k]]).all():
        raise ValueError(
            "The signal holds NaN or infinity. Fill in missing values with jgsp.hodge.interpolate."
        )


def _solver(complex_: Complex, k: int, side: int) -> Network | _Cells:
    ranks = {k, k + side}
    if ranks == {0, 1}:
        return complex_._primal.value
    if (k, side) == (1, UPPER) and complex_._dual.value is not None:
        return complex_._dual.value
    layouts = structure_of(complex_, k + side, (-side,)), structure_of(complex_, k, (side,))
    return _Cells(*layouts, complex_._arrangement.value.span)


@partial(jax.jit, static_argnames=("on_nodes", "potentials"))
def _decompose(
    solvers: dict[int, Any],
    mass: Array,
    used: Array,
    x: Array,
    tol: Any,
    max_steps: Any,
    *,
    on_nodes: bool,
    potentials: bool,
) -> tuple[list[Array], Array]:
    is_live = jnp.arange(len(x)) < used

    def of_columns(x: Array) -> list[Array]:
        x = jnp.where(is_live[:, None], x, 0)
        # Only the weights' ratios matter, and in their own unit they cannot overflow.
        unit = lax.stop_gradient(mass.max(where=is_live, initial=0))
        unit = jnp.where(unit == 0, 1, unit)
        weights = jnp.where(is_live, quotient(mass, unit), 1).astype(x.dtype)
        none = jnp.zeros_like(x), x[:0]
        gradient, below = none
        if LOWER in solvers:
            gradient, below = _nearest(solvers[LOWER], weights, x, tol, max_steps)
        curl, above = none
        if on_nodes:
            curl = solvers[UPPER].centred(*map(solvers[UPPER].to_rows, (x, weights)))
            above = _routed(solvers[UPPER], weights[:, None] * curl, tol, max_steps)
        elif UPPER in solvers:
            scaled = weights[:, None] * x
            curl, above = _nearest(solvers[UPPER], quotient(1.0, weights), scaled, tol, max_steps)
            curl = quotient(curl, weights[:, None])
        parts = [gradient, curl, x - gradient - curl]
        return parts + ([below, unit.astype(x.dtype) * above] if potentials else [x[:0]] * 2)

    results = on_real_columns(of_columns, x)
    return results, jnp.array([jnp.isfinite(result).all() for result in results[2:]]).all()


def _nearest(
    solver: Network | _Cells, weights: Array, x: Array, tol: Any, max_steps: Any
) -> tuple[Array, Array]:
    """Give the nearest image of a potential, and that potential."""
    system = solver.system(lax.stop_gradient(weights))
    image, potential = project(system, weights, x, None, tol, max_steps)
    if isinstance(solver, _Cells):
        return image, solver.least(potential, system.diagonal, tol, max_steps)
    return image, solver.centred(potential) if solver.turns is None else solver.on_cells(potential)


def _routed(network: Network, inflow: Array, tol: Any, max_steps: Any) -> Array:
    """Give the least flow that has this inflow at each node."""
    ones = jnp.ones(len(network.edges), inflow.dtype)
    none = jnp.zeros((len(ones), inflow.shape[1]), inflow.dtype)
    load = network.to_rows(network.centred(network.to_rows(inflow)))
    return project(network.system(ones), ones, none, load, tol, max_steps)[0]
