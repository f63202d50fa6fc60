"""Numbers as people write them: with either decimal mark, and with grouped thousands."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jgsp.engine.slices import over_slices

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")

_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_LOOSE = re.compile(r"[+−-]?[.,]?\d[\d.,]*(['’\s]\d{3}[\d.,]*)*([eE][+-]?\d+)?", re.ASCII)
_SPACED = r"^[+-]?[1-9]\d{0,2}(['’ \x{a0}\x{202f}]\d{3})+([.,]\d*)?$"


def is_number(cell: str) -> bool:
    return _LOOSE.fullmatch(cell.replace("\xa0", " ").replace("\u202f", " ")) is not None


def is_missing(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.is_in(pc.utf8_lower(cells), pa.array(MISSING, pa.string()))


def parsed(
    cells: pa.ChunkedArray, delimiter: str, decimal: str | None, place: Callable[[int], str]
) -> np.ndarray:
    """Give float64 values, with NaN for the missing ones."""
    # Where semicolons part the cells, 1.234 may well be a thousand.
    if decimal == "." or (decimal is None and delimiter != ";"):
        with suppress(pa.ArrowInvalid):
            return _plain(cells)
        with suppress(pa.ArrowInvalid):
            return _plain(pc.if_else(is_missing(cells), "nan", cells))
    text = pc.replace_substring(cells, "−", "-")
    text = _ungrouped(text, _SPACED, r"['’ \x{a0}\x{202f}]")
    decimal = decimal or _decimal_mark(text, delimiter, place)
    group = r"\." if decimal == "," else ","
    text = _ungrouped(text, _grouped(group, rf"(\{decimal}\d*)?"), group)
    is_bad = pc.match_substring_regex(text, group).to_numpy()
    text = pc.replace_substring(text, decimal, ".")
    is_gap = is_missing(text)
    is_bad |= ~pc.or_(is_gap, pc.match_substring_regex(text, _PLAIN)).to_numpy()
    if is_bad.any():
        row = int(np.argmax(is_bad))
        raise ValueError(
            f"{place(row)} has {cells[row].as_py()!r}, which is no number. Correct it."
        )
    return _plain(pc.if_else(is_gap, "nan", text))


def _plain(cells: pa.ChunkedArray) -> np.ndarray:
    values = np.empty(len(cells))
    over_slices(lambda rows: np.copyto(values[rows], cells[rows].cast("float64")), len(cells))
    return values


def _grouped(mark: str, fraction: str = "") -> str:
    return rf"^[+-]?[1-9]\d{{0,2}}({mark}\d{{3}})+{fraction}$"


def _ungrouped(text: pa.ChunkedArray, number: str, mark: str) -> pa.ChunkedArray:
    is_grouped = pc.match_substring_regex(text, number)
    if not pc.any(is_grouped).as_py():
        return text
    return pc.if_else(is_grouped, pc.replace_substring_regex(text, mark, ""), text)


def _decimal_mark(text: pa.ChunkedArray, delimiter: str, place: Callable[[int], str]) -> str:
    """Find a cell that leaves no doubt, or else trust the mark that goes with the delimiter."""

    def rows(pattern: str) -> np.ndarray:
        return pc.match_substring_regex(text, pattern).to_numpy()

    doubts = {mark: rows(rf"^[+-]?[1-9]\d{{0,2}}\{mark}\d{{3}}$") for mark in ".,"}
    votes = {}
    for mark, other in ".,", ",.":
        is_fraction = rows(rf"^[^{mark}]*\{mark}\d*([eE].*)?$") & ~doubts[mark]
        votes[mark] = (is_fraction | rows(rf"\{other}\d{{3}}\{other}\d{{3}}")).sum()
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    usual, other = ",." if delimiter == ";" else ".,"
    if doubts[other].any():
        row = int(np.argmax(doubts[other]))
        raise ValueError(
            f"{place(row)} has {text[row].as_py()!r}, whose mark could part decimals or thousands. "
            'Name the decimal mark, with decimal="." or decimal=",".'
        )
    return usual
