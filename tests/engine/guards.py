"""A pytest plugin that runs the kernels with every buffer beside a page that may not be touched.

The kernels address memory by raw pointers, which Numba's own bounds checks do not see. Here each
call is served twice, on copies that start and that end at a forbidden page, so that a stray access
ends the process. Operands are read-only, and results start as NaN, so that a number never written
shows. What the kernels allocate ends at such a page too, and is unmapped when they free it.
"""

import ctypes
import math
import mmap
from ctypes import c_int64, c_size_t, c_void_p

FENCE = 1 << 20
"""The forbidden bytes on either side."""

_ITEM_SIZES = {4: 4, 11: 4, 12: 8}  # By XLA's numbers for int32, float32 and float64.
_DTYPE, _COUNT_BEFORE_LIST = 2, 2
_callbacks, _heap, _calls = [], {}, []


class Fenced:
    """Zeroed bytes between two fences, touching one of them."""

    def __init__(self, size, at_end=True):
        self.size, self._room = size, -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
        self._memory = mmap.mmap(-1, self._room + 2 * FENCE, mmap.MAP_PRIVATE)
        self._first = ctypes.addressof(ctypes.c_char.from_buffer(self._memory)) + FENCE
        self.address = self._first + (self._room - size) * at_end
        self.allow(0, FENCE)
        self.allow(mmap.PROT_READ | mmap.PROT_WRITE)

    def allow(self, access, margin=0):
        start, size = c_void_p(self._first - margin), c_size_t(self._room + 2 * margin)
        assert ctypes.pythonapi.mprotect(start, size, access) == 0


def _words(address):
    return ctypes.cast(address, ctypes.POINTER(c_int64))


def _serve(handler, frame, at_end):
    from jgsp.engine.cpu import xla

    moves = []
    for field in xla._ARGUMENTS, xla._RESULTS:
        for address in _words(_words(frame)[field])[: _words(frame)[field - _COUNT_BEFORE_LIST]]:
            buffer = _words(address)
            shape = _words(buffer[xla._DIMENSIONS])[: buffer[xla._RANK]]
            copy = Fenced(math.prod(shape) * _ITEM_SIZES[buffer[_DTYPE] & 0xFF], at_end)
            if field == xla._RESULTS:
                ctypes.memset(copy.address, 0xFF, copy.size)
            else:
                ctypes.memmove(copy.address, buffer[xla._DATA], copy.size)
                copy.allow(mmap.PROT_READ)
            moves.append((buffer, buffer[xla._DATA], copy, field == xla._RESULTS))
            buffer[xla._DATA] = copy.address
    error = handler(frame)
    for buffer, home, copy, is_result in moves:
        buffer[xla._DATA] = home
        ctypes.memmove(home, copy.address, copy.size * is_result)
    _calls.append(error)
    return error


def _guarded(handler):
    from jgsp.engine.cpu import xla

    @ctypes.CFUNCTYPE(c_int64, c_int64)
    def serve(frame):
        if _words(frame)[xla._EXTENSION]:
            return handler(frame)
        _serve(handler, frame, at_end=False)
        return _serve(handler, frame, at_end=True)

    _callbacks.append(serve)
    return serve


@ctypes.CFUNCTYPE(c_int64, c_int64, c_int64)
def _calloc(count, size):
    block = Fenced(count * size)
    _heap[block.address] = block
    return block.address


@ctypes.CFUNCTYPE(None, c_int64)
def _free(address):
    if address:
        del _heap[address]


def pytest_configure():
    import jax
    import llvmlite.binding

    capsule = jax.ffi.pycapsule
    jax.ffi.pycapsule = lambda handler: capsule(_guarded(handler))
    for name, function in ("calloc", _calloc), ("free", _free):
        llvmlite.binding.add_symbol(name, ctypes.cast(function, c_void_p).value)


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"{len(_calls)} guarded calls")
