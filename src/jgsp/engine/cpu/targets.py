"""Compiling the kernel on first use, and registering it with XLA."""

import contextlib
import ctypes
import threading
import zlib
from pathlib import Path
from typing import Any

import jax
import llvmlite.binding
import numba
from numba.core.ccallback import CFunc

from jgsp.engine.cpu import sweeps, threads
from jgsp.engine.cpu.protocol import KERNELS

_FAILURE = ctypes.create_string_buffer(
    b"jgsp: the graph's index arrays are inconsistent, or memory ran out. "
    b"Change a graph only through its constructors and with_weights."
)
_SWEEPS: Any = (ctypes.c_int64 * KERNELS)()
_compiled: dict[Any, CFunc] = {}  # Also keeps the machine code alive.
_lock = threading.Lock()


def tile_shape(channels: int, itemsize: int) -> tuple[int, int]:
    """Choose the rows and channels of a tile, so that a step's values fit in registers."""
    width = min(1 << (channels - 1).bit_length(), 16)
    has_wide_registers = llvmlite.binding.get_host_cpu_features().get("avx512f", False)
    rows = (256 if has_wide_registers else 128) // (itemsize * width)
    return max(2, min(rows, 16 if width < 4 else 8 if width < 8 else 4)), width


def register(bits: int, rows: int, width: int) -> tuple[str, int]:
    """Make a sweep available; give the name of its FFI target and its number in the table."""
    kernel = 2 * width.bit_length() + bits // 64
    name = f"jgsp_f{bits}_{rows}x{width}"
    with _lock:
        if "handle" not in _compiled:
            llvmlite.binding.add_symbol("jgsp_sweeps", ctypes.addressof(_SWEEPS))
            _compiled["help_out"] = _compile(threads.help_out, 1)
            llvmlite.binding.add_symbol("jgsp_help_out", _compiled["help_out"].address)
            llvmlite.binding.add_symbol("jgsp_failure", ctypes.addressof(_FAILURE))
            _compiled["handle"] = _compile(threads.handle, 1)
        if name not in _compiled:
            sweep = _compile(sweeps.specialise(bits, rows, width), 5)
            _SWEEPS[kernel] = sweep.address
            capsule = jax.ffi.pycapsule(_compiled["handle"].ctypes)
            jax.ffi.register_ffi_target(name, capsule, platform="cpu")
            _compiled[name] = sweep
    return name, kernel


def _compile(function: Any, arity: int) -> CFunc:
    # Numba's cache would not notice a change in the modules that the function calls into.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    function.__qualname__ += f"_{zlib.crc32(sources):08x}"
    signature = numba.int64(*[numba.int64] * arity)
    with contextlib.suppress(RuntimeError):  # Numba found no folder that it may write to.
        return numba.cfunc(signature, cache=True, error_model="numpy")(function)
    return numba.cfunc(signature, error_model="numpy")(function)
