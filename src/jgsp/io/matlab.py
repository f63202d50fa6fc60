"""The numbers in MATLAB's files. SciPy's reader of versions 5 to 7 crashes on damaged ones."""

import math
import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
import scipy.io
from scipy import sparse

from jgsp.io.indices import check_indices

_HEADER, _TAG = 128, 8
_ORDERS = {b"IM": "<", b"MI": ">"}
_NUMBERS = dict(zip((1, 2, 3, 4, 5, 6, 7, 9, 12, 13), "bBhHiIfdqQ", strict=True))
_ARRAY, _COMPRESSED = 14, 15
_CELL, _STRUCT, _SPARSE, _DENSE = 1, 2, 5, range(6, 16)
_IS_LOGICAL, _IS_COMPLEX = 0x200, 0x800


class _Element(NamedTuple):
    """Tagged bytes: numbers of one type, or further elements."""

    kind: int
    data: memoryview
    order: str

    def numbers(self) -> np.ndarray:
        if self.kind not in _NUMBERS:
            raise ValueError(f"it has numbers of the unknown type {self.kind}")
        code = _NUMBERS[self.kind]
        return np.frombuffer(self.data, self.order + code).astype(code)

    def parts(self) -> Iterator[_Element]:
        rest = self.data
        while rest:
            kind, size = struct.unpack_from(self.order + "II", rest)
            start, end = _TAG, _TAG + size + (0 if kind == _COMPRESSED else -size % _TAG)
            if kind >> 16:  # Up to four bytes share the tag.
                (size, kind), start, end = divmod(kind, 1 << 16), 4, _TAG
            if start + size > min(end, len(rest)):
                raise ValueError("it is cut short")
            yield _Element(kind, rest[start : start + size], self.order)
            rest = rest[end:]

    def size(self) -> int:
        """Give the number of bytes, which compressed data declare at their start."""
        if self.kind != _COMPRESSED:
            return len(self.data)
        tag = zlib.decompressobj().decompress(self.data[:1024], _TAG)
        return _TAG + int(struct.unpack(self.order + "II", tag)[1])

    def unpacked(self) -> _Element:
        if self.kind != _COMPRESSED:
            return self
        data = zlib.decompressobj().decompress(self.data, self.size() + _TAG)
        return next(self._replace(data=memoryview(data)).parts())


def unpacked_size(data: bytes) -> int:
    return len(data) if _is_version_4(data) else sum(part.size() for part in _top(data))


def variables(data: bytes) -> dict[str, Any]:
    """Give matrices, cells as lists and structs as dictionaries. Text and objects are ``None``."""
    if _is_version_4(data):
        return dict(scipy.io.loadmat(BytesIO(data), spmatrix=False))
    return dict(_named(part.unpacked()) for part in _top(data))


def _is_version_4(data: bytes) -> bool:
    return 0 in data[:4]


def _top(data: bytes) -> Iterator[_Element]:
    if (order := _ORDERS.get(data[_HEADER - 2 : _HEADER])) is None:
        raise ValueError("its header is truncated or missing")
    return _Element(0, memoryview(data)[_HEADER:], order).parts()


def _named(array: _Element) -> tuple[str, Any]:
    if array.kind != _ARRAY:
        raise ValueError(f"it has an element of type {array.kind} in an array's place")
    if not array.data:
        return "", np.empty((0, 0))
    head, *parts = array.parts()
    flags = int(head.numbers()[0])
    if (kind := flags & 0xFF) not in (_CELL, _STRUCT, _SPARSE, *_DENSE):
        return "", None
    sizes, name, *parts = parts
    shape = tuple(sizes.numbers().tolist())
    value: Any
    if kind == _CELL:
        value = [_named(part)[1] for part in parts]
    elif kind == _STRUCT:
        value = _structs(math.prod(shape[:64]), *parts)
    elif kind == _SPARSE:
        value = _sparse(shape, flags, *parts)
    else:
        value = _values(flags, parts).reshape(shape, order="F")
    return _text(name.data), value


def _text(data: memoryview) -> str:
    return bytes(data).partition(b"\0")[0].decode("latin1")


def _structs(count: int, width: _Element, names: _Element, *parts: _Element) -> Any:
    step = max(int(width.numbers()[0]), 1)
    fields = [_text(names.data[i : i + step]) for i in range(0, len(names.data), step)]
    if len(parts) != count * len(fields):
        raise ValueError("a struct does not have a value for each field")
    values = (_named(part)[1] for part in parts)
    structs = [dict(zip(fields, values, strict=False)) for _ in range(count if fields else 0)]
    return structs[0] if len(structs) == 1 else structs


def _values(flags: int, parts: Any) -> np.ndarray:
    real = parts[0].numbers()
    return np.asarray(real + 1j * parts[1].numbers() if flags & _IS_COMPLEX else real)


def _sparse(shape: Any, flags: int, rows: _Element, columns: _Element, *parts: _Element) -> Any:
    starts = columns.numbers()
    count = int(starts[-1])
    if flags & _IS_LOGICAL and len(parts[0].data) < 8 * count:  # MATLAB tags its bytes as doubles.
        parts = (parts[0]._replace(kind=2),)
    matrix = sparse.csc_array(
        (_values(flags, parts)[:count], rows.numbers()[:count], starts), shape
    )
    check_indices(matrix)
    return matrix
