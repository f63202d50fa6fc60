"""XLA's foreign function interface, read as 64-bit words.

The offsets follow ``xla/ffi/api/c_api.h``, which jaxlib ships.
"""

from jgsp.engine.cpu.machine import call, inlined, ints, native, stack_bytes, words
from jgsp.engine.cpu.protocol import FFI_VERSION

_EXTENSION, _API, _CONTEXT, _ARGUMENTS, _RESULTS = 1, 2, 3, 9, 14  # XLA_FFI_CallFrame
_DATA, _RANK, _DIMENSIONS = 3, 4, 5  # XLA_FFI_Buffer
_ERROR_CREATE, _ERROR_DESTROY, _SCHEDULE, _NUM_THREADS = 6, 8, 17, 18  # XLA_FFI_Api
_INVALID_ARGUMENT = 3


@inlined
def answer_version_query(frame: int) -> bool:
    """If XLA only asks which version the handler speaks, tell it."""
    extension = words(frame)[_EXTENSION]
    if extension:
        metadata = ints(words(extension)[3])
        metadata[6], metadata[7], metadata[8] = FFI_VERSION[0], FFI_VERSION[1], 0
    return bool(extension)


@inlined
def argument(frame: int, index: int) -> int:
    return words(words(frame)[_ARGUMENTS])[index]


@inlined
def result(frame: int, index: int) -> int:
    return words(words(frame)[_RESULTS])[index]


@inlined
def length(buffer: int, axis: int) -> int:
    return words(words(buffer)[_DIMENSIONS])[axis]


@native
def member_size(buffer: int) -> int:
    """Count the elements behind one index of the first axis."""
    size = 1
    for axis in range(1, words(buffer)[_RANK]):
        size *= length(buffer, axis)
    return size


@inlined
def data(buffer: int) -> int:
    return words(buffer)[_DATA]


@inlined
def element_count(buffer: int) -> int:
    return length(buffer, 0) * member_size(buffer)


@native
def member(buffer: int, index: int, itemsize: int) -> int:
    """Give the address of a member of the batch, or 0 if the buffer is empty."""
    size = member_size(buffer) * itemsize
    return data(buffer) + (index * size if length(buffer, 0) > 1 else 0) if size else 0


@native
def _request(frame: int, function: int, size: int, a: int, b: int, c: int) -> int:
    address = stack_bytes(40)
    fields = words(address)
    fields[0], fields[1], fields[2], fields[3], fields[4] = size, 0, a, b, c
    return call(words(words(frame)[_API])[function], (address,))


@inlined
def _succeeded(frame: int, error: int) -> bool:
    if error:
        _request(frame, _ERROR_DESTROY, 24, error, 0, 0)
    return not error


@inlined
def thread_count(frame: int) -> int:
    count = stack_bytes(8)
    error = _request(frame, _NUM_THREADS, 32, words(frame)[_CONTEXT], count, 0)
    return max(1, words(count)[0]) if _succeeded(frame, error) else 1


@inlined
def schedule(frame: int, function: int, data: int) -> bool:
    """Ask XLA's thread pool to call ``function(data)`` at some point."""
    return _succeeded(frame, _request(frame, _SCHEDULE, 40, words(frame)[_CONTEXT], function, data))


@inlined
def new_error(frame: int, message: int) -> int:
    return _request(frame, _ERROR_CREATE, 28, message, _INVALID_ARGUMENT, 0)
