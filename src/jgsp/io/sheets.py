"""Delimited text: its separator, its comments and its first rows."""

import csv
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from jgsp.io.cells import Body, trimmed
from jgsp.io.files import line_at
from jgsp.io.numbers import is_number
from jgsp.io.tables import Table

SAMPLE_ROWS = 200
DELIMITERS = "\t;|,"
"""In the order in which they win a tie: a comma may be a decimal one."""

_LINE = re.compile(rb"[^\r\n]+")
_ASIDE = re.compile(r"\s#\s")
_DECIMAL_AFTER_SPACE = re.compile(r"(?<=[^,\s]\s)(\s*-?\d+),(\d+)(?=\s|$)")


class Row(NamedTuple):
    """Trimmed cells without the empty ones at the end, and where they lie among the bytes."""

    cells: list[str]
    start: int
    end: int


class Sheet:
    """A table's text, of which only the first rows have been parsed.

    Attributes:
        rows: The first rows that are not empty, and no comments.
        remarks: The comments among those.
    """

    def __init__(self, data: bytes, delimiter: str | None, comments: str | None) -> None:
        if b"\0" in data[:4096]:
            raise ValueError(
                "it is not plain text. Save it as CSV, or name its encoding, "
                'as with encoding="utf-16-le".'
            )
        if delimiter is not None and not (len(delimiter) == 1 and delimiter.isascii()):
            raise ValueError(f"the delimiter must be one ASCII character, not {delimiter!r}.")
        self._data, self._comments = data, comments
        self._marks = "#%" if comments is None else comments
        plain: list[re.Match[bytes]] = []
        marked: list[re.Match[bytes]] = []
        for match in islice(_LINE.finditer(data), 100 * SAMPLE_ROWS):
            if (text := match[0].strip()).strip(b"\t ;,|"):
                (marked if chr(text[0]) in self._marks else plain).append(match)
            if len(plain) == SAMPLE_ROWS:
                break
        self.delimiter = delimiter or _delimiter([m[0].decode() for m in plain or marked])
        self.rows = [row for match in plain if (row := self._row(match)).cells]
        lengths = {len(row.cells) - 1 for row in self.rows[1:]}
        if self.rows and lengths == {len(self.rows[0].cells)} and self.text(self.rows[0])[0] == '"':
            # R gives its row names no heading.
            self.rows[0] = self.rows[0]._replace(cells=["", *self.rows[0].cells])
        self.remarks = [self._row(match) for match in marked]

    def remark_as_header(self) -> Row | None:
        """Give the comment just above the first row, without its mark: it may name the columns."""
        above = [row for row in self.remarks if not self.rows or row.start < self.rows[0].start]
        if not above:
            return None
        text = self.text(above[-1]).strip().lstrip(self._marks)
        return above[-1]._replace(cells=_cells(text, self.delimiter))

    def _row(self, match: re.Match[bytes]) -> Row:
        return Row(_cells(match[0].decode(), self.delimiter), *match.span())

    def text(self, row: Row) -> str:
        return self._data[row.start : row.end].decode()

    def line(self, row: Row) -> int:
        return line_at(self._data, row.start)

    def table(self, start: int, header: list[str] | None) -> Table:
        """Parse everything from a byte on, as text."""
        rows = [row.cells for row in self.rows if row.start >= start]
        data = self._without_comments(start, rows[len(rows) // 2] if rows else None)
        first = _LINE.search(data, start)
        stored = _split(first[0].decode(), self.delimiter) if first else []
        width = len(header) if header else Counter(map(len, rows or [[]])).most_common(1)[0][0]
        if not header and self.delimiter != " ":
            width = max([width, *map(len, rows)])
        body = Body(data, start, self.delimiter)
        return Table(body.columns(width, len(stored)), header, self.delimiter, body.line)

    def _without_comments(self, start: int, typical: list[str] | None) -> bytes:
        """Empty the comments after a byte, so that all lines keep their numbers."""
        data = self._data
        if not any(data.find(mark.encode(), start) >= 0 for mark in self._marks):
            return data
        shape = list(map(is_number, typical or [""]))

        def kept(match: re.Match[bytes]) -> bytes:
            before = data[max(0, match.start() - 256) : match.start()]
            is_spaced = match[0][1:2] in b" \t" + match[0][:1]
            if before.rstrip(b" \t")[-1:] not in b"\r\n":
                is_aside = self.delimiter == " " and before[-1:].isspace() and is_spaced
                is_quoted = before.splitlines()[-1].count(b'"') % 2
                return b"" if is_aside and match[0][:1] == b"#" and not is_quoted else match[0]
            cells = _cells(match[0].decode(), self.delimiter)
            # A mark before a number, where the names are numbers, hides a row.
            is_plain = is_spaced or (shape[0] and is_number(cells[0][1:]))
            is_row = list(map(is_number, cells[1:])) == shape[1:] if typical else len(cells) > 1
            if self._comments is None and is_row and not is_plain:
                raise ValueError(
                    f"line {line_at(data, match.start())} could be a comment, or a row whose first "
                    f'name is {cells[0]!r}. Pass comments="{cells[0][0]}" to skip such lines, '
                    'or comments="" to read them.'
                )
            return b""

        comment = re.compile(b"[%s][^\r\n]*" % re.escape(self._marks.encode()))
        pieces, end = [data[:start]], start
        for match in comment.finditer(data, start):
            pieces += [data[end : match.start()], kept(match)]
            end = match.end()
        return b"".join([*pieces, data[end:]])


def _delimiter(lines: list[str]) -> str:
    """Choose the separator that gives most lines one length."""

    def agreement(delimiter: str) -> int:
        texts = (_DECIMAL_AFTER_SPACE.sub(r"\1.\2", line) for line in lines)
        rows = (_split(line, delimiter) for line in (texts if delimiter == "," else lines))
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    best = max(DELIMITERS, key=agreement)
    if 2 * agreement(best) >= agreement(" ") and agreement(best):
        return best
    is_headed = any("," in line and not re.search(r"\d", line) for line in lines[:1])
    return "," if is_headed and sum("," in line for line in lines) == len(lines) else " "


def _split(line: str, delimiter: str) -> list[str]:
    line = line.replace("\t", " ") if delimiter == " " else line
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        raise ValueError(f"a cell is over {csv.field_size_limit():,} characters long.") from None


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " " and (aside := _ASIDE.search(line, line.rfind('"') + 1)):
        line = line[: aside.start()]
    return trimmed(_split(line, delimiter))
