"""Columns of text, and their reading as names or as numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jgsp.io import numbers
from jgsp.io.headings import is_bookkeeping, key
from jgsp.io.names import unguarded_cell

Column = str | int
Columns = Column | Sequence[Column] | None


def find_columns(labels: list[str], columns: Column | Sequence[Column]) -> list[int]:
    """Give the places of columns that the user names by heading, or by number from 1."""

    def find(wanted: str) -> int:
        for same in str, str.casefold, key:
            places = [i for i, label in enumerate(labels) if same(label) == same(wanted)]
            if len(places) == 1:
                return places[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(labels):
            return int(wanted) - 1
        raise ValueError(f"it has no single column {wanted!r}, only {', '.join(labels[:20])}.")

    return [find(str(c).strip()) for c in ([columns] if isinstance(columns, Column) else columns)]


@dataclass(frozen=True)
class Table:
    """Trimmed cells, and the line of the file on which each row starts."""

    columns: list[pa.ChunkedArray]
    header: list[str] | None
    delimiter: str
    line: Callable[[int], int]

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @cached_property
    def labels(self) -> list[str]:
        """The heading of each column, or else its number from 1."""
        header = self.header or [""] * len(self.columns)
        return [heading or str(i + 1) for i, heading in enumerate(header)]

    def title(self, column: int) -> str:
        """Give a name to the signal in a column."""
        is_only = self.header is None and column == len(self.columns) - 1 <= 2
        return "value" if is_only else unguarded_cell(self.labels[column])

    def measured(self, among: list[int], columns: Columns) -> list[int]:
        """Give the columns that the user names, or else those of numbers but for ids and times."""
        if columns is not None:
            return find_columns(self.labels, columns)
        if not (numeric := list(filter(self.holds_numbers, among))):
            raise ValueError("it has no column of numbers beside the names. Add one.")
        header = self.header or self.labels
        return [i for i in numeric if not is_bookkeeping(header[i])] or numeric

    def place(self, column: int) -> Callable[[int], str]:
        return lambda row: f"line {self.line(row)}, column {self.labels[column]},"

    def holds_numbers(self, column: int) -> bool:
        """Tell whether most of the first cells that are not missing are numbers."""
        cells = self.columns[column]
        for part in cells[:200], cells:
            if sample := part.filter(pc.invert(numbers.is_missing(part)))[:200].to_pylist():
                return 2 * sum(map(_starts_as_number, sample)) >= len(sample)
        return False

    def numbers(self, column: int, decimal: str | None) -> np.ndarray:
        """Give float64 values, with NaN for the missing ones."""
        values = numbers.parsed(self.columns[column], self.delimiter, decimal, self.place(column))
        self.refuse(np.isinf(values), column, "is infinite. Give it a finite value.")
        return values

    def filled(
        self, column: int, decimal: str | None, missing: float | None, is_used: Any = True
    ) -> np.ndarray:
        """Give numbers with ``missing`` in the gaps; without it, a used row may have none."""
        values = self.numbers(column, decimal)
        if missing is not None:
            return np.where(np.isnan(values), missing, values)
        fault = "has no value. Give it one, or give all such cells one, as with missing=0."
        self.refuse(np.isnan(values) & is_used, column, fault)
        return values

    def refuse(self, is_bad: np.ndarray, column: int, fault: str) -> None:
        if is_bad.any():
            raise ValueError(f"{self.place(column)(int(np.argmax(is_bad)))} {fault}")

    def without(self, is_dropped: np.ndarray) -> Table:
        rows = np.flatnonzero(~is_dropped)
        columns = [column.take(rows) for column in self.columns]
        return Table(columns, self.header, self.delimiter, lambda row: self.line(int(rows[row])))


def _starts_as_number(cell: str) -> bool:
    """Count ``5%`` and ``<0.1``, so that they are refused and not passed over as text."""
    return numbers.is_number(cell.partition(" ")[0].strip("$€£%()<>~"))
