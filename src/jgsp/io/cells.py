"""Splitting the body of a table into columns of text."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from jgsp.io.files import line_at


class Body(NamedTuple):
    """The rows below the header."""

    data: bytes
    start: int
    delimiter: str

    def columns(self, width: int, stored: int) -> list[pa.ChunkedArray]:
        """Give trimmed cells. The first row has ``stored`` of them, with empty ones at its end."""
        columns = self._parsed_quickly(width, stored) or self._parsed_patiently(width)
        return _without_empty_rows(columns)

    def _parsed_quickly(self, width: int, stored: int) -> list[pa.ChunkedArray] | None:
        """Arrow uses all cores, but takes only rows of one length and strict quotes."""
        is_quoted = self.data.find(b'"', self.start) >= 0
        if is_quoted and (self.data.count(b'"', self.start) % 2 or self._has_loose_quotes()):
            return None
        columns = self._arrow(pa.py_buffer(self.data)[self.start :], max(width, stored), is_quoted)
        if self.delimiter == " ":
            if not _is_full(columns, width) or self.data.find(b"\t", self.start) >= 0:
                if is_quoted:
                    return None
                columns = self._arrow(
                    pa.py_buffer(_squeezed(self.data[self.start :])), width, False
                )
            if not _is_full(columns, width):
                return None
        elif columns and (b" " in self.data or not self.data.isascii() or self._has_stray_tabs()):
            columns = [pc.utf8_trim_whitespace(column) for column in columns]
        if not columns or any(_lengths(column)[1] for column in columns[width:]):
            return None
        return columns[:width]

    def _has_loose_quotes(self) -> bool:
        return self.delimiter != " " and self.data.find(b' "', self.start) >= 0

    def _has_stray_tabs(self) -> bool:
        return self.delimiter != "\t" and b"\t" in self.data

    def _arrow(self, text: pa.Buffer, width: int, is_quoted: bool) -> list[pa.ChunkedArray] | None:
        types = dict.fromkeys(map(str, range(width)), pa.string())
        try:
            return pyarrow.csv.read_csv(
                text,
                pyarrow.csv.ReadOptions(column_names=list(types)),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=is_quoted),
                pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False),
            ).columns
        except pa.ArrowInvalid:
            return None

    def _parsed_patiently(self, width: int) -> list[pa.ChunkedArray]:
        def padded() -> Iterator[list[str]]:
            for row, (line, cells) in enumerate(self._rows()):
                # Filling short rows must not take far more memory than the file has bytes.
                is_filled = self.delimiter != " " and row * width < 100 * len(self.data)
                if len(cells) > width or (len(cells) < width and not is_filled):
                    raise ValueError(
                        f"line {line} has {len(cells)} cells, where the table has {width}. "
                        "Correct it, or put quotes round a cell that holds the separator."
                    )
                yield cells + [""] * (width - len(cells))

        rows, chunks = padded(), []
        while batch := list(islice(rows, 1 << 16)):
            chunks.append([pa.array(cells, pa.string()) for cells in zip(*batch, strict=True)])
        return [pa.chunked_array([c[i] for c in chunks], pa.string()) for i in range(width)]

    def line(self, row: int) -> int:
        return next(islice(self._rows(), row, None))[0]

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        text = self.data[self.start :]
        text = text.replace(b"\t", b" ") if self.delimiter == " " else text
        lines = io.TextIOWrapper(io.BytesIO(text), "utf-8")
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        line = first = line_at(self.data, self.start)
        try:
            for row in reader:
                if cells := trimmed(row):
                    yield line, cells
                is_long, begun = first + reader.line_num > line + 1, line
                line = first + reader.line_num
            if line > first and is_long and text.count(b'"') % 2:
                line = begun
                raise csv.Error
        except csv.Error:
            raise ValueError(f"line {line} opens a quote that never closes. Close it.") from None


def trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _squeezed(text: bytes) -> bytes:
    """Leave one space between cells, and none around them."""
    text = b"\n%s\n" % text.replace(b"\t", b" ").replace(b"\r", b"\n")
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    return text.replace(b"\n ", b"\n").replace(b" \n", b"\n")


def _lengths(column: pa.ChunkedArray) -> tuple[int, int]:
    """Give those of the shortest and the longest cell."""
    extremes = pc.min_max(pc.binary_length(column)).as_py()
    return (extremes["min"], extremes["max"]) if len(column) else (1, 0)


def _is_full(columns: list[pa.ChunkedArray] | None, width: int) -> bool:
    return bool(columns and all(_lengths(column)[0] for column in columns[:width]))


def _without_empty_rows(columns: list[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    if not columns or _lengths(columns[0])[0]:
        return columns
    is_filled = np.any([pc.binary_length(column).to_numpy() for column in columns], axis=0)
    return [column.filter(is_filled) for column in columns]
