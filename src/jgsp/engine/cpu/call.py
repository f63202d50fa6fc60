"""Calling the kernel from JAX."""

import functools
import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arguments import is_portable_forced
from jgsp.engine.arrays import unbroadcast
from jgsp.engine.cpu import protocol as p
from jgsp.engine.form import Form, each_member
from jgsp.engine.layout import SLICE
lazy from jgsp.engine.cpu import targets  # Numba is slow to import.

_PRIVATE_BYTES = 1 << 19
"""Up to this size of a plane, each thread takes whole tasks in work arrays of its own."""
_GROUPS = 4
"""How many runs of a batch's members there are for each thread, when each run adds up its own."""


def supports(form: Form) -> bool:
    """Tell whether the kernel can compute this form here."""
    matrix = form.matrix
    if matrix.layout is None or matrix.is_complex or form.directions:
        return False
    return (form.hole != "entries" or form.can_retrace) and is_usable()


def is_usable() -> bool:
    """Tell whether kernels can run here, and are wanted."""
    return not is_portable_forced() and _is_available()


@functools.cache
def _is_available() -> bool:
    header = Path(jax.ffi.include_dir(), "xla", "ffi", "api", "c_api.h")
    if (
        os.name != "posix"
        or sys.maxsize < 2**32
        or sys.byteorder != "little"
        or not header.exists()
    ):
        return False
    version = re.findall(rb"#define XLA_FFI_API_M(?:AJ|IN)OR (\d+)", header.read_bytes())
    # XLA's minor versions only add fields at the end of its structs.
    return p.FFI_VERSION <= tuple(map(int, version)) < (p.FFI_VERSION[0] + 1,)


def evaluate(form: Form) -> Array:
    """Compute a form that the kernel :func:`supports`."""
    _check_shapes(form)
    if form.hole == "entries":
        return _call(form, p.GRADIENT, form.x, form.y, form.shape)[0]
    if form.hole == "coefficients":
        return _moments(form, form.batch)
    if form.hole == "x":
        return _call(_transposed(form), p.DESCENT, None, form.y, form.shape)[0]
    if form.mixes:  # Clenshaw's sum gives each tile of the result on its own.
        form = replace(_mirrored(form), matrix=form.matrix, hole="x")
        return _call(form, p.DESCENT, None, form.y, form.shape)[0][:, :, None]
    if form.sizes[2] == 1:  # Clenshaw's sum only reads the plane that an ascent would update.
        return _call(form, p.DESCENT, None, form.x, form.shape)[0]
    return _call(form, p.ASCENT, form.x, None, form.shape)[0]


def pull_back(form: Form) -> list[Array]:
    """Compute :func:`jgsp.engine.form.gradients_of`, for one filter or for mixed channels."""
    _check_shapes(form)
    members = len(form.coefficients)
    if form.hole == "coefficients":
        return [_moments(form, members)]
    if form.mixes:
        mirrored = _mirrored(form)
        out, moments = _call(mirrored, p.ASCENT, mirrored.x, mirrored.y, form.shape, members)
        moments = moments.swapaxes(2, 3)
    else:
        out, moments = _call(_transposed(form), p.ASCENT, form.y, form.x, form.shape)
    return [unbroadcast(moments, form.coefficients.shape), unbroadcast(out, form.x.shape)]


def _moments(form: Form, members: int) -> Array:
    if form.mixes and form.sizes[2] < form.sizes[1]:  # The narrower recurrence is the cheaper.
        return _moments(_mirrored(form), members).swapaxes(2, 3)
    return _call(form, p.ASCENT, form.x, form.y, None, members)[1]


def _mirrored(form: Form) -> Form:
    """Write a form that mixes channels with x and y in each other's place."""
    changes = {
        "coefficients": jax.tree.map(lambda c: c.swapaxes(2, 3), form.coefficients),
        "x": None if form.y is None else form.y[:, :, 0],
        "y": None if form.x is None else form.x[:, :, None],
    }
    return replace(_transposed(form), **changes)


def eigenpairs(entries: Array, size: Array, places: Any, *, padded: int, dtype: Any) -> Any:
    """Compute :func:`jgsp.engine.dense.eigh` for real entries in float64."""
    positions: Any = np.zeros(0, np.int32)
    if places is not None:
        rows, columns = (jnp.minimum(place, padded) for place in places)
        positions = rows << 16 | columns
    shapes = jax.ShapeDtypeStruct((padded,), np.float64), jax.ShapeDtypeStruct((padded,) * 2, dtype)
    call = jax.ffi.ffi_call(targets.register_eigenpairs(), shapes, vmap_method="broadcast_all")
    plan = np.array([padded, np.dtype(dtype).itemsize], np.int32)
    return call(plan, size.reshape(1), positions, entries)


def _transposed(form: Form) -> Form:
    return replace(form, matrix=each_member(lambda matrix: matrix.T, form.matrix))


def _call(
    form: Form, mode: int, x: Any, y: Any, shape: Any, members: int | None = None
) -> tuple[Array, Array]:
    """Give a result of ``shape``, unless that is ``None``, and an ascent's inner products.

    Those of a form that mixes are added up over the batch if ``members`` is 1.
    """
    matrix, (nodes, channels, filters) = form.matrix, form.sizes
    layout, dtype = matrix.layout, matrix.entries.dtype
    assert layout is not None
    tile_rows, width = targets.tile_shape(
        max(channels, form.mixes * p.MIXING_WIDTH), dtype.itemsize
    )
    target, kernel = targets.register(8 * dtype.itemsize, tile_rows, width, form.mixes)
    tiles, threads = -(-channels // width), os.cpu_count() or 1

    plane = layout.all_rows * width + p.STAGGER
    tasks = form.batch * (1 if mode == p.GRADIENT or form.mixes else tiles)
    slots = min(tasks, threads) if plane * dtype.itemsize <= _PRIVATE_BYTES else 1
    chunks = 1 if slots > 1 else min(8 * threads, 1 + layout.rows // 256)
    has_moments = mode == p.ASCENT and y is not None
    banks = 2 if has_moments and shape else 1
    sources, coefficients = -(-filters // width) if form.mixes else filters, form.coefficients
    table: tuple[int, ...] = form.batch, form.terms * has_moments, channels, filters
    cells = form.terms * sources * width
    work = ((6 if mode == p.GRADIENT else 3) + banks * sources) * plane + SLICE
    work += (1 + has_moments * (chunks + 1) * (width if form.mixes else tile_rows)) * cells
    if form.mixes:
        groups = min(form.batch, _GROUPS * slots) if members == 1 else form.batch
        table = groups, tiles, table[1], sources * width, width
        coefficients = None if shape is None else _tiled(coefficients, width, has_moments)
        y = y[:, :, 0]  # XLA would copy it to place an axis of one.

    plan = [mode, kernel, tile_rows, width, dtype.itemsize, form.powers, matrix.keeps_zero]
    mass = matrix.mass if mode == p.GRADIENT and matrix.reversible else None
    if mass is not None and matrix.is_factored:
        mass = each_member(jnp.concatenate, (mass, matrix.hidden_mass))
    operands = (
        np.array([[*plan, nodes, channels, filters, form.terms, chunks, form.mixes]], np.int32),
        *(layout.order, layout.offsets, layout.columns, layout.size, layout.reach, form.degree),
        *(matrix.entries, form.interval, coefficients, x, y, matrix.balance, mass),
    )
    shapes = shape or (form.batch, 0), table, (slots, work)
    call = jax.ffi.ffi_call(target, [jax.ShapeDtypeStruct(size, dtype) for size in shapes])
    out, moments, _ = call(*(np.zeros((1, 0, 0), dtype) if a is None else a for a in operands))
    if form.mixes:
        moments = moments.sum(0, keepdims=True) if members == 1 else moments
        moments = lax.collapse(moments.transpose(0, 2, 1, 4, 3), 2, 4)[..., :channels, :filters]
    return out, moments


def _tiled(matrices: Array, width: int, ascending: bool) -> Array:
    """Cut ``(batch, terms, channels, filters)`` into square blocks, by tile, term and plane.

    A block's rows are what it is multiplied by: filters in a descent, and channels in an ascent.
    """
    padded = jnp.pad(matrices, [(0, 0), (0, 0), *((0, -n % width) for n in matrices.shape[2:])])
    batch, terms, channels, _ = padded.shape
    blocks = padded.reshape(batch, terms, channels // width, width, -1, width)
    return blocks.transpose(0, 2, 1, 4, *((3, 5) if ascending else (5, 3)))


def _check_shapes(form: Form) -> None:
    """Refuse arrays that do not belong together; the kernel itself checks what they hold."""
    matrix, layout = form.matrix, form.matrix.layout
    assert layout is not None
    rows, tiers, dtype = layout.rows, layout.tiers, matrix.entries.dtype
    hidden = 0 if matrix.hidden_mass is None else matrix.hidden_mass.shape[-1]
    slices, (nodes, channels, filters) = (rows + hidden) // SLICE, form.sizes
    integers = [
        (layout.order, (rows,)),
        (layout.offsets, (slices + 1,)),
        (layout.columns, (tiers, SLICE)),
        *((count, ()) for count in (layout.size, layout.reach, form.degree)),
    ]
    floats = [
        (matrix.entries, (tiers + (0 if matrix.keeps_zero else slices), SLICE)),
        *((scale, (rows,)) for scale in (matrix.mass, matrix.balance)),
        (matrix.hidden_mass, (hidden,)),
        (form.interval, (2,)),
        (
            form.coefficients,
            (form.terms, 1 if form.shares_coefficients and not form.mixes else channels, filters),
        ),
        (form.x, (nodes, channels)),
        (form.y, (nodes, 1 if form.mixes else channels, filters)),
    ]
    fits = (
        array is None
        or (array.dtype == kind and array.shape in ((1, *shape), (form.batch, *shape)))
        for arrays, kind in ((integers, np.int32), (floats, dtype))
        for array, shape in arrays
    )
    if rows % SLICE or hidden % SLICE or not form.terms or not all(fits):
        raise ValueError(
            "The operator's arrays do not fit together. "
            "Change a graph only through its constructors and with_weights."
        )
