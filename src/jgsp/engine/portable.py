"""The recurrences in pure XLA, for every platform, type and order of derivative.

With ``A`` the matrix mapped to [0, 2], Reinsch's form of the Chebyshev recurrence is
``sum' = 2 A term - sum`` and ``term' = sum' - term``. Unlike the usual form it loses no accuracy
at the low end of the spectrum. The same step runs forwards, backwards and as Clenshaw's sum.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.tree_util import Partial

from jgsp.engine.arrays import along_rows, matmul
from jgsp.engine.form import Form
from jgsp.engine.gathers import Gathers
from jgsp.engine.layout import SLICE
from jgsp.engine.matrix import Matrix
from jgsp.engine.shards import products
from jgsp.engine.shards.products import is_sharded, prepared

State = tuple[Array, Array]
Multiplier = Callable[[Matrix], Callable[[Array], Array]]


DENSE_ROWS, DENSE_TERMS = 128, 64
"""Batched matrices this small multiply densely. Longer series need the exact null space."""


def evaluate(form: Form, *, is_batched: bool, on_kernel: bool) -> Array:
    """Compute the form of one member of a batch; shards may multiply ``on_kernel``."""
    matrix = form.matrix
    balance = jnp.ones(matrix.rows, matrix.entries.dtype)
    balance = balance if matrix.balance is None else matrix.balance
    x = None if form.x is None else _enter(matrix, form.x, 1 / balance)
    y = None if form.y is None else _enter(matrix, form.y, balance)

    multiplier: Multiplier = partial(prepared, prepare=Matrix.multiplier)
    if on_kernel:
        multiplier = products.on_kernel
    elif is_batched and matrix.rows <= DENSE_ROWS and 2 < form.terms <= DENSE_TERMS:
        multiplier = _densely

    def loop(entries: Array) -> Array:
        changed = replace(form, matrix=replace(matrix, entries=entries), x=x, y=y)
        return _loop(changed, multiplier)

    derivative: Callable[[Array], Array] = loop
    for direction in form.directions:
        derivative = partial(_along, derivative, direction)
    result = derivative(matrix.entries)
    if form.hole in ("x", "y"):
        return _leave(matrix, result, balance if form.hole == "y" else 1 / balance, form.sizes[0])
    return result


def _along(function: Callable[[Array], Array], direction: Array, point: Array) -> Array:
    return jax.jvp(function, (point,), (direction,))[1]


def _enter(matrix: Matrix, signal: Array, scale: Array) -> Array:
    if matrix.layout is not None:
        signal = jnp.where(along_rows(matrix.live, signal), matrix.layout.to_rows(signal), 0)
    return signal * along_rows(scale, signal)


def _leave(matrix: Matrix, signal: Array, scale: Array, size: int) -> Array:
    signal = signal * along_rows(scale, signal)
    return signal if matrix.layout is None else matrix.layout.to_nodes(signal, size)


def _densely(matrix: Matrix) -> Callable[[Array], Array]:
    layout = matrix.layout
    if layout is None or matrix.is_factored or is_sharded(matrix):
        return prepared(matrix, Matrix.multiplier)
    plain = replace(matrix, layout=layout.by_rows(), balance=None)
    multiply = partial(matmul, plain.todense(matrix.rows))
    if not matrix.differences:
        return multiply
    # Measuring from one node of each component keeps constants at exactly zero.
    labels = layout.to_rows(layout.components)
    is_joined = (labels[:, None] == labels[None]) & (labels > 0)[None]
    anchors = jnp.where(labels > 0, is_joined.argmax(1), jnp.arange(matrix.rows))
    return lambda signal: multiply(signal - signal[anchors])


def _outer(matrix: Matrix, form: Form) -> Callable[[Array, Array], Array]:
    """Prepare the gradient of ``⟨mass left, M right⟩`` in the entries."""
    layout, mass = matrix.layout, _mass(form)
    if layout is None:
        return lambda left, right: matmul(mass * left, right.T)
    if matrix.is_factored and form.directions:
        return lambda left, right: jax.vjp(
            lambda entries: replace(matrix, entries=entries).multiplier()(right), matrix.entries
        )[1](mass * left)[0]
    is_symmetric = matrix.differences and matrix.mass is None
    pairs = prepared(matrix, partial(_pairing, is_symmetric=is_symmetric))
    if matrix.hidden_mass is None:
        return lambda left, right: pairs(mass * left, right)
    sweep = Gathers.of(layout, matrix.entries, None, False)
    masses = jnp.concatenate([mass, matrix.hidden_mass[:, None]])

    def lifted(signal: Array) -> Array:
        padded = jnp.pad(signal, [(0, layout.all_rows - matrix.rows), (0, 0)])
        return jnp.concatenate([signal, sweep(padded)[matrix.rows :]])

    return lambda left, right: pairs(masses * lifted(left), lifted(right))


def _pairing(matrix: Matrix, is_symmetric: bool) -> Any:
    layout, differences, keeps_zero = matrix.layout, matrix.differences, matrix.keeps_zero
    assert layout is not None
    rows = layout.all_rows

    def pairs(columns: Array, slices: Array, left: Array, right: Array) -> Array:
        def own(signal: Array) -> Array:
            return signal[:rows].reshape(rows // SLICE, SLICE, -1)[slices]

        rights = right[columns] - own(right) if differences else right[columns]
        # Where the matrix is symmetric, the part that cancels can go.
        values = (((own(left) - left[columns]) / 2 if is_symmetric else own(left)) * rights).sum(-1)
        if keeps_zero:
            return values
        return jnp.concatenate([values, (left * right)[:rows].sum(-1).reshape(-1, SLICE)])

    return Partial(pairs, layout.columns, layout.slice_of_tiers())


def _mass(form: Form) -> Array:
    """Give the scaling under which the matrix stands in for its transpose, if it does."""
    matrix = form.matrix
    if matrix.mass is None or not matrix.is_self_transposed or form.directions:
        return jnp.ones((matrix.rows, 1), matrix.entries.dtype)
    return matrix.mass[:, None]


@dataclass(frozen=True)
class _Recurrence:
    form: Form
    product: Callable[[Array], Array]

    def gain(self, doubled: Any) -> Any:
        low, high = self.form.interval
        return 1 if self.form.powers else jnp.where(doubled, 4, 2) / (high - low)

    def step(self, state: State, doubled: Any, source: Any = 0) -> State:
        term, total = state
        if self.form.powers:
            return (self.product(term) + source,) * 2
        shifted = self.product(term) - self.form.interval[0] * term
        total = self.gain(doubled) * shifted - total + source
        return total - term, total

    def ascend(self, x: Array, visit: Callable[[Any, Any, Array], Any], seen: Any) -> Any:
        """Fold ``visit`` over the terms; also give the state at the last one."""

        def body(k: Array, carry: Any) -> Any:
            state = self.step(carry[0], k > 1)
            return state, visit(carry[1], k, state[0])

        start = (x, jnp.zeros_like(x)), visit(seen, 0, x)
        return lax.fori_loop(1, self.form.degree + 1, body, start)

    def descend(self, y: Array, visit: Callable[[Any, Any, Array], Any], seen: Any) -> Any:
        """Run Clenshaw's sum of ``y``, folding ``visit`` over all but its last term."""

        def source(k: Array) -> Array:
            if self.form.mixes:
                return matmul(y[:, 0], self.form.coefficients[k].T)
            return (self.form.coefficients[k][None] * y).sum(-1)

        def body(done: Array, carry: Any) -> Any:
            k = self.form.degree - done
            return self.step(carry[0], k > 1, source(k - 1)), visit(carry[1], k, carry[0][0])

        start = (source(self.form.degree),) * 2, seen
        (_, total), seen = lax.fori_loop(0, self.form.degree, body, start)
        return total, seen


def _loop(form: Form, multiplier: Multiplier) -> Array:
    matrix, dtype = form.matrix, form.matrix.entries.dtype
    forward = _Recurrence(form, multiplier(matrix))
    if form.hole == "y":
        return _analyse(forward)
    if form.hole == "coefficients":

        def record(table: Array, k: Array, term: Array) -> Array:
            if form.mixes:
                return _stored(table, k, matmul(term.T, form.y[:, 0]))
            return _stored(table, k, (term[..., None] * form.y).sum(0))

        return forward.ascend(form.x, record, jnp.zeros((form.terms, *form.sizes[1:]), dtype))[1]
    mass = _mass(form)
    if form.directions:  # A direction need not be symmetric, nor stay within the mirrored entries.
        signal = jax.ShapeDtypeStruct((matrix.rows, form.sizes[1]), dtype)
        transposed = jax.linear_transpose(forward.product, signal)
        backward = _Recurrence(form, lambda signal: transposed(signal)[0])
    else:
        backward = forward if matrix.is_self_transposed else _Recurrence(form, multiplier(matrix.T))
    y = form.y / mass[..., None]
    if form.hole == "x" and y.shape[-1] == 1 and not form.mixes:  # Clenshaw's sums round more.
        return mass * _analyse(replace(backward, form=replace(form, x=y[..., 0])))[..., 0]
    if form.hole == "x":
        return mass * backward.descend(y, lambda *_: None, None)[0]

    outer, zero = _outer(matrix, form), jnp.zeros_like(matrix.entries)
    if not form.can_retrace:

        def add(gradient: Array, k: Array, adjoint: Array) -> Array:
            return gradient + forward.gain(k > 1) * outer(adjoint, terms[k - 1])

        terms = forward.ascend(form.x, _stored, jnp.zeros((form.terms, *form.x.shape), dtype))[1]
        return backward.descend(y, add, zero)[1]

    def retrace(carry: Any, k: Array, adjoint: Array) -> Any:
        state, gradient = carry
        gradient += forward.gain(k > 1) * outer(adjoint, state[0])
        return forward.step(state, True), gradient

    def remember(pair: State, _: Array, term: Array) -> State:
        return pair[1], term

    (_, total), (previous, _) = forward.ascend(form.x, remember, (form.x, form.x))
    return backward.descend(y, retrace, ((previous, total), zero))[1][1]


def _stored(table: Array, k: Any, row: Array) -> Array:
    return lax.dynamic_update_index_in_dim(table, row, k, 0)


def _analyse(recurrence: _Recurrence) -> Array:
    x, coefficients, mixes = recurrence.form.x, recurrence.form.coefficients, recurrence.form.mixes

    def add(y: Array, k: Array, term: Array) -> Array:
        if mixes:
            return y + matmul(term, coefficients[k])[:, None]
        return y + term[..., None] * coefficients[k][None]

    shape = len(x), 1 if mixes else x.shape[1], coefficients.shape[-1]
    return recurrence.ascend(x, add, jnp.zeros(shape, x.dtype))[1]
