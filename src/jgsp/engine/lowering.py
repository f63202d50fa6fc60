"""Choosing between the CPU kernel and the portable loops, and what both need done first."""

from dataclasses import replace
from functools import partial

import jax.numpy as jnp
from jax import Array

from jgsp.engine import cpu as kernel
from jgsp.engine import portable
from jgsp.engine.families import monomial_to_chebyshev
from jgsp.engine.form import Form, each_member, gradients_of
from jgsp.engine.matrix import Matrix
from jgsp.engine.shards.products import is_sharded


def evaluate(form: Form, *, cpu: bool) -> Array:
    """Compute the form with ordinary JAX operations, on the kernel where it can run."""
    if form.is_empty:
        return jnp.zeros(form.shape, form.matrix.entries.dtype)
    if form.hole == "entries" and form.matrix.reversible and not form.can_retrace:
        # A power cannot be undone, but the same polynomial's Chebyshev recurrence can.
        pair = form.coefficients, form.interval
        coefficients = each_member(lambda pair: monomial_to_chebyshev(*pair), pair)
        form = replace(form, coefficients=coefficients, powers=False)
    if form.matrix.differences and (form.directions or form.hole == "entries"):
        form = _without_means(form)
    on_kernel = cpu and kernel.supports(form)
    if on_kernel and not is_sharded(form.matrix):
        return kernel.evaluate(form)
    return each_member(
        partial(portable.evaluate, is_batched=form.batch > 1, on_kernel=on_kernel), form
    )


def pull_back(form: Form, *, cpu: bool) -> list[Array]:
    """Compute :func:`gradients_of`, on the kernel from one recurrence."""
    if cpu and not form.is_empty and kernel.supports(form) and not is_sharded(form.matrix):
        return kernel.pull_back(form)
    return gradients_of(partial(evaluate, cpu=cpu), form)


def _without_means(form: Form) -> Form:
    def centred(signal: Array) -> Array:
        return each_member(lambda pair: Matrix.centred(*pair), (form.matrix, signal))

    x = None if form.x is None else centred(form.x)
    y = form.y if form.y is None or form.matrix.mass is not None else centred(form.y)
    return replace(form, x=x, y=y)
