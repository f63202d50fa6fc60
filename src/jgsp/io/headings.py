"""What people call their columns."""

import re
from collections.abc import Sequence

_ENDS = [
    "source target",
    "source destination",
    "source sink",
    "src dst",
    "src dest",
    "src tgt",
    "src trg",
    "from to",
    "origin destination",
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
_BOOKKEEPING = re.compile(
    r"|(edge|row|source|target)?(id|index|key|label|name|type)\d?|row|no|unnamed\d*"
    r"|time(stamp|set)?|date|year"
)
NODE_HEADINGS = {"node", "nodeid", "nodename", "vertex", "id", "name", "label"}


def key(heading: str) -> str:
    """Drop case, punctuation and units."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", heading).casefold()


def named_ends(cells: Sequence[str]) -> tuple[int, int] | None:
    """Find the columns whose headings say that they hold the two ends of an edge."""
    keys = list(map(key, cells))
    for words in keys, [_NODE.sub("", word) for word in keys]:
        for first, second in map(str.split, _ENDS):
            if first in words and second in words:
                return words.index(first), words.index(second)
    return None


def lists_nodes(cells: Sequence[str]) -> bool:
    first, second = [*map(key, cells), "", ""][:2]
    is_detail = second != first and second in ("label", "name", "value", "signal", "cluster")
    return first in NODE_HEADINGS and is_detail and named_ends(cells) is None


def is_numbered_pair(first: str, second: str) -> bool:
    """Tell headings such as ``u, v`` or ``gene_1, gene_2``, which could also be nodes."""
    pair = f"{key(first)} {key(second)}"
    return bool(re.fullmatch(r"u v|i j|(\D{2,})(1 (?:\1)2|a \1b|i \1j|x \1y)", pair))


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
