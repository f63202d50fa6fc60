"""The vertices and cells of OBJ, OFF, PLY and STL files, exactly as they are numbered there.

Mesh libraries serve rendering: they cut polygons into triangles, split and reorder vertices, and
pass over missing data. Each of those would change the complex.
"""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from jgsp.graphs.pairs import ranges
from jgsp.io.files import parsing

_SHORT = "it ends early. Save or download it again."
_LONG = "it holds more than its header counts. Correct the header."
_PLY_TYPES = dict(
    zip(
        re.findall(
            r"\w+",
            "char uchar short ushort int uint float double "
            "int8 uint8 int16 uint16 int32 uint32 float32 float64",
        ),
        2 * "bBhHiIfd",
        strict=True,
    )
)
_STL_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


class Mesh(NamedTuple):
    """Points, and cells' vertices end to end. A cell of length two is an edge."""

    points: Any
    corners: Any
    lengths: Any


class _Repeat(Exception):
    """A face names one vertex twice."""


class _Lines:
    """The words on each line that has any; an error within :meth:`blamed` names the last one."""

    def __init__(self, data: bytes) -> None:
        if b"\0" in data[:1024]:
            raise ValueError(
                "it is binary, cut short, or in UTF-16. Save it again, as UTF-8 if text."
            )
        self.number, self.text = 0, ""
        self.words = self._split(data.decode("utf-8", "replace").replace("\ufeff", "").lower())

    def _split(self, text: str) -> Iterator[list[str]]:
        words: list[str] = []
        for self.number, self.text in enumerate(text.splitlines(), 1):
            line = self.text.partition("#")[0].rstrip()
            words += line.removesuffix("\\").split()
            if line and words and not (line.endswith("\\") and words[0] in ("v", "f", "l")):
                yield words
                words = []

    @property
    def _place(self) -> str:
        return f"line {self.number}, {self.text.strip()[:60]!r},"

    @contextmanager
    def blamed(self) -> Iterator[Iterator[list[str]]]:
        try:
            yield self.words
        except _Repeat:
            raise ValueError(f"{self._place} repeats a vertex. Drop the repeat.") from None
        except ValueError, IndexError:
            raise ValueError(
                f"{self._place} has too few entries or a faulty "
                "one. Numbers need spaces between them and a decimal point; OBJ counts from 1."
            ) from None


def _point(words: list[str]) -> tuple[float, float, float]:
    return float(words[0]), float(words[1]), float(words[2])


def read_obj(data: bytes) -> Mesh:
    mesh = Mesh([], [], [])
    with _Lines(data).blamed() as lines:
        for keyword, *words in lines:
            if keyword == "v":
                mesh.points.append(_point(words))
            elif keyword in ("f", "l"):
                ids = [int(word.partition("/")[0]) for word in words]
                if 0 in ids or len(ids) < 2 + (keyword == "f"):
                    raise IndexError
                if keyword == "f" and len(set(ids)) < len(ids):
                    raise _Repeat
                ids = [i - 1 if i > 0 else i + len(mesh.points) for i in ids]
                for cell in [ids] if keyword == "f" else pairwise(ids):
                    mesh.corners.extend(cell)
                    mesh.lengths.append(len(cell))
    return mesh


def read_off(data: bytes) -> Mesh:
    mesh, counts = Mesh([], [], []), None
    with _Lines(data).blamed() as lines:
        for words in lines:  # The counts may share the keyword's line, even without a space.
            if header := re.fullmatch(r"(?:st)?c?n?off *([\d ]*)|(\d+ \d+ \d+)", " ".join(words)):
                words = (header[1] or header[2] or "").split() or next(lines, [])
                counts = int(words[0]), int(words[1])
                mesh.points.extend(map(_point, islice(lines, counts[0])))
                for length, *ids in islice(lines, counts[1]):
                    mesh.corners.extend([int(ids[i]) for i in range(int(length))])
                    mesh.lengths.append(max(int(length), 0))
                break
    if counts is None:
        raise ValueError("it has no line OFF. Save it as text, with three coordinates a vertex.")
    if counts != (len(mesh.points), len(mesh.lengths)):
        raise ValueError(_SHORT)
    if next(lines, None):
        raise ValueError(_LONG)
    return mesh


def read_stl(data: bytes) -> Mesh:
    # A binary file's header may start with "solid" too, so only its length can tell.
    facets = int.from_bytes(data[80:84], "little")
    if (spare := len(data) - 84 - facets * _STL_FACET.itemsize) >= 0 and b"\0" in data[:84]:
        if spare >= _STL_FACET.itemsize and data[-spare:].strip(b"\0"):
            raise ValueError(_LONG)
        points = np.frombuffer(data, _STL_FACET, facets, 84)["corners"].reshape(-1, 3)
    else:
        found, last = [], ""
        with _Lines(data).blamed() as lines:
            for last, *words in lines:
                if last == "vertex":
                    found.append(_point(words))
        if last not in ("endsolid", "end") or len(found) % 3:
            raise ValueError(_SHORT)
        points = np.array(found)
    return Mesh(points, np.arange(len(points)), np.full(len(points) // 3, 3))


def read_ply(data: bytes) -> Mesh:
    header = re.search(rb"(?i)(?<=[\r\n])[ \t]*end_header[ \t]*(\r\n|\n|\r)", data)
    if header is None:
        raise ValueError("it has no line end_header. Save it again as PLY.")
    elements: list[tuple[str, int, dict[str, str]]] = []
    form, body = "", data[header.end() :]
    with _Lines(data[: header.start()]).blamed() as lines:
        for keyword, *words in lines:
            if keyword == "format":
                form = words[0]
            elif keyword == "element":
                elements.append((words[0], abs(int(words[1])), {}))
            elif keyword == "property":
                kinds = words[words[0] == "list" : -1]
                if not 0 < len(kinds) < 3 or not set(kinds) <= set(_PLY_TYPES):
                    raise IndexError
                codes = ("d" if form == "ascii" else _PLY_TYPES[kind] for kind in kinds)
                elements[-1][2][words[-1]] = "".join(codes)
    if form == "ascii":  # From here on, text is binary in which all numbers are doubles.
        with parsing("PLY"):
            body = np.fromiter(map(float, body.split()), "<f8").tobytes()
    order, start, tables = ">" if form == "binary_big_endian" else "<", 0, {}
    for name, rows, properties in elements:
        tables[name], start = _ply_table(body, start, rows, properties, order)
    if body[start:].strip(b"" if form == "ascii" else b"\0\r\n "):
        raise ValueError(_LONG)
    if not {"x", "y"} <= set(vertices := tables.get("vertex", {})):
        raise ValueError("it has no vertices with properties x and y.")
    points = np.stack([vertices[axis][0] for axis in "xyz" if axis in vertices], axis=1)
    faces, edges = tables.get("face", {}), tables.get("edge", {})
    lists = [faces[name] for name in ("vertex_indices", "vertex_index") if name in faces]
    if "tristrips" in tables or (faces and not lists):
        raise ValueError("its faces are not lists named vertex_indices. Save it with plain faces.")
    if {"vertex1", "vertex2"} <= set(edges):
        ends = np.c_[edges["vertex1"][0], edges["vertex2"][0]]
        lists.append((ends.ravel(), np.full(len(ends), 2)))
    return Mesh(points, *(np.concatenate([[], *(pair[i] for pair in lists)]) for i in (0, 1)))


def _ply_table(
    body: bytes, start: int, rows: int, properties: dict[str, str], order: str
) -> tuple[dict[str, tuple[np.ndarray, np.ndarray]], int]:
    """Give each property's values and how many each row has, and where the table ends."""
    heads = [struct.Struct(order + codes[0]) for codes in properties.values()]
    widths = [struct.calcsize(order + codes[1:]) for codes in properties.values()]
    sizes = np.array([head.size for head in heads], np.int64)
    if start + rows * int(sizes.sum()) > len(body) or (rows and not properties):
        raise ValueError(_SHORT)
    lengths, end = np.ones((rows, len(heads)), np.int64), start
    for row in range(rows if any(widths) else 0):
        for column, (head, width) in enumerate(zip(heads, widths, strict=True)):
            if width:
                length = head.unpack_from(body, end)[0] if end + head.size <= len(body) else -1
                if not 0 <= length <= len(body):
                    raise ValueError(_SHORT)
                lengths[row, column], end = length, end + int(length) * width
            end += head.size
    spans = sizes + lengths * np.array(widths, np.int64)
    starts, end = start + np.cumsum(spans).reshape(spans.shape) - spans, start + int(spans.sum())
    if end > len(body):
        raise ValueError(_SHORT)
    table = {}
    for column, (name, codes) in enumerate(properties.items()):
        dtype, (owners, places) = np.dtype(order + codes[-1]), ranges(lengths[:, column])
        offsets = (
            starts[owners, column] + places * dtype.itemsize + sizes[column] * (len(codes) - 1)
        )
        unaligned: Any = np.ndarray(max(len(body) - dtype.itemsize + 1, 0), dtype, body, 0, 1)
        table[name] = unaligned[offsets].astype(float), lengths[:, column]
    return table, end


READERS = {".obj": read_obj, ".off": read_off, ".ply": read_ply, ".stl": read_stl}
