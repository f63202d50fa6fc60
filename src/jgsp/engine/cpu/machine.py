"""Pointers, atomics and C calls for Numba code that runs without the interpreter."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

I64 = ir.IntType(64)
LINE = 64
"""Bytes in a cache line."""

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
native = register_jitable(**_OPTIONS)
inlined = register_jitable(**_OPTIONS, forceinline=True)

calloc = types.ExternalFunction("calloc", types.int64(types.int64, types.int64))
free = types.ExternalFunction("free", types.void(types.int64))
madvise = types.ExternalFunction("madvise", types.int32(types.int64, types.int64, types.int32))
sched_yield = types.ExternalFunction("sched_yield", types.int32())


def _view(kind: Any) -> Any:
    @intrinsic
    def view(_: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return builder.inttoptr(values[0], context.get_value_type(kind))

        return kind(types.int64), generate

    return view


words, ints, indices = (_view(types.CPointer(t)) for t in (types.int64, types.int32, types.uint32))


def struct(fields: str) -> tuple[Any, int]:
    """Declare a struct of 64-bit words; give the function that views one, and its size."""
    dtype = np.dtype([(name, np.int64) for name in fields.split()])
    return _view(numba.from_dtype(dtype)), dtype.itemsize


@intrinsic
def stack_bytes(_: Any, size: Any) -> Any:
    """Reserve a literal number of bytes until the calling function returns."""
    if not isinstance(size, types.IntegerLiteral):
        return None

    def generate(_: Any, builder: Any, *__: Any) -> Any:
        space = cgutils.alloca_once(builder, ir.ArrayType(I64, -(-size.literal_value // 8)))
        return builder.ptrtoint(space, I64)

    return types.int64(size), generate


@intrinsic
def fetch_add(_: Any, address: Any, amount: Any) -> Any:
    """Add atomically, and give the value from before."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        pointer = builder.inttoptr(values[0], I64.as_pointer())
        return builder.atomic_rmw("add", pointer, values[1], "acq_rel")

    return types.int64(types.int64, types.int64), generate


@intrinsic
def replace_if(_: Any, address: Any, old: Any, new: Any) -> Any:
    """Swap atomically, and tell whether the old value was still there."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        pointer = builder.inttoptr(values[0], I64.as_pointer())
        return builder.extract_value(builder.cmpxchg(pointer, *values[1:], "acq_rel", "acquire"), 1)

    return types.boolean(types.int64, types.int64, types.int64), generate


@intrinsic
def _acquire(_: Any, address: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.load_atomic(builder.inttoptr(values[0], I64.as_pointer()), "acquire", 8)

    return types.int64(types.int64), generate


@inlined
def wait_for(counter: int, count: int) -> None:
    """Wait until another thread raises ``counter``; soon give way, in case it shares this core."""
    spins = 0
    while _acquire(counter) < count:
        spins += 1
        if spins > 2000:
            sched_yield()


@intrinsic
def call(_: Any, function: Any, arguments: Any) -> Any:
    """Call the C function at an address with a tuple of words."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        kind = ir.FunctionType(I64, [I64] * len(arguments))
        pointer = builder.inttoptr(values[0], kind.as_pointer())
        return builder.call(pointer, cgutils.unpack_tuple(builder, values[1]))

    return types.int64(types.int64, types.UniTuple(types.int64, len(arguments))), generate


@intrinsic
def symbol(_: Any, name: Any) -> Any:
    """Give a linker symbol's address. Unlike a plain number it survives Numba's disk cache."""
    if not isinstance(name, types.StringLiteral):
        return None

    def generate(_: Any, builder: Any, *__: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [])
        return builder.ptrtoint(
            cgutils.get_or_insert_function(builder.module, kind, name.literal_value), I64
        )

    return types.int64(name), generate
