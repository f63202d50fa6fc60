"""What people call their columns."""

import re
from collections.abc import Sequence
from itertools import pairwise

_ENDS = [
    "source target",
    "source destination",
    "src dst",
    "src dest",
    "src tgt",
    "src trg",
    "from to",
    "origin destination",
    "source sink",
    "start end",
    "tail head",
    "sender receiver",
    "sender recipient",
    "parent child",
    "init term",
    "follower followee",
    "ego alter",
]
_NODE = re.compile(r"^(node|vertex|id)(?=..)|(?<=..)(node|vertex)?(id|name|label|index)?s?$")
_WEIGHTS = [
    {"weight", "weights", "edgeweight", "wt", "w"},
    {"value", "strength", "count", "score", "similarity", "affinity", "frequency", "freq", "n"},
]
_UNLIKE_NODES = r"|(edge|row)?(id|index|key|type)|row|unnamed\d*|time(stamp|set)?|date|year"
_BOOKKEEPING = re.compile(rf"{_UNLIKE_NODES}|(edge|source|target)?(id|index|label|name|type)\d?")
NODE_HEADINGS = {"node", "nodeid", "nodename", "vertex", "id", "name", "label"}


def key(heading: str) -> str:
    """Drop case, punctuation and units."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", heading[:1000]).casefold()


def named_ends(cells: Sequence[str], *, surely: bool = False) -> tuple[int, int] | None:
    """Find the columns whose headings say that they hold the two ends of an edge."""
    keys = list(map(key, cells))
    for words in keys, [_NODE.sub("", word) for word in keys]:
        for first, second in map(str.split, _ENDS[:8] if surely else _ENDS):
            if first in words and second in words:
                is_span = first == "start" and len(cells) > 3  # Those may be times.
                return (is_span and numbered_pair(cells)) or (
                    words.index(first),
                    words.index(second),
                )
    return None


def numbered_pair(cells: Sequence[str]) -> tuple[int, int] | None:
    """Find headings such as ``u, v`` or ``gene_1, gene_2``, which could also be nodes."""
    for i, pair in enumerate(pairwise(map(key, cells))):
        if re.fullmatch(r"u v|i j|(\D{2,})(1 (?:\1)2|a \1b|i \1j|x \1y)", " ".join(pair)):
            return i, i + 1
    return None


def lists_nodes(cells: Sequence[str]) -> bool:
    first, second = [*map(key, cells), "", ""][:2]
    is_detail = second != first and second in ("label", "name", "value", "signal", "cluster")
    return first in NODE_HEADINGS and is_detail and named_ends(cells) is None


def is_no_end(heading: str) -> bool:
    return is_weight(heading) or re.fullmatch(_UNLIKE_NODES, key(heading)) is not None


def is_bookkeeping(heading: str) -> bool:
    """Tell a column whose numbers are surely no measurements."""
    return _BOOKKEEPING.fullmatch(key(heading)) is not None


def is_weight(heading: str) -> bool:
    return key(heading) in _WEIGHTS[0]


def weight_among(numeric: Sequence[str]) -> str | None:
    """Choose the weights by their name, and refuse to pass over other numbers that could be."""
    for names in _WEIGHTS:
        found = [heading for heading in numeric if key(heading) in names]
        if len(found) == 1:
            return found[0]
        if found:
            break
    if unclaimed := [heading for heading in numeric if not is_bookkeeping(heading)]:
        raise ValueError(
            f"the numbers under {', '.join(map(repr, unclaimed[:10]))} could be weights. "
            f'Pass weight="{unclaimed[0]}" to use those, or weight=False to use none.'
        )
    return None
