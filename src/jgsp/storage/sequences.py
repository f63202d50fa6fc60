"""Python's own values. Long runs of plain ones, such as names, are packed into a few tensors."""

import json
from collections.abc import Sequence
from itertools import chain, compress, islice
from typing import Any

import numpy as np

from jgsp.storage.kinds import LITERALS, MAX_DEPTH, Inline, Kind, Tensor

SHORT = 16
"""Up to this many values stay in the description."""
_SCALARS = np.number, np.bool_, np.str_


def listed(values: Sequence[Any], keys: Sequence[Any] | None = None) -> dict[str, Any]:
    """Give the fields that stand for some values."""
    if len(values) <= SHORT or not _are_plain(values):
        return {"items": Inline(values, keys)}
    types = dict.fromkeys(map(type, values))
    if types.keys() <= LITERALS:
        return {"text": _tensor(json.dumps(values, separators=(",", ":")).encode())}
    if len(types) > 1:
        numbers = {cls: number for number, cls in enumerate(types)}
        choices = np.array([numbers[type(value)] for value in values], np.uint8)
        groups = [list(compress(values, (choices == n).tolist())) for n in numbers.values()]
        return {"groups": Inline(groups), "choices": Tensor(choices)}
    if tuple in types:
        lengths = np.array(list(map(len, values)), np.uint32)
        return {"joined": list(chain.from_iterable(values)), "lengths": Tensor(lengths)}
    return {"scalars": np.array(values)}


def _are_plain(values: Sequence[Any]) -> bool:
    """Tell whether all are literals, NumPy's numbers and strings, or tuples of such."""
    for _ in range(MAX_DEPTH // 4):
        types = set(map(type, values)) - LITERALS
        is_odd = (cls is np.timedelta64 or not issubclass(cls, _SCALARS) for cls in types - {tuple})
        if any(is_odd):
            return False
        if tuple not in types:
            return True
        values = [part for value in values if type(value) is tuple for part in value]
    return False


def unlisted(**fields: Any) -> list[Any]:
    """Undo :func:`listed`."""
    if "text" in fields:
        return list(json.loads(fields["text"].tobytes()))
    if "groups" in fields:
        groups = list(map(iter, fields["groups"]))
        return [next(groups[choice], None) for choice in fields["choices"].tolist()]
    if "joined" in fields:
        parts = iter(fields["joined"])
        return [tuple(islice(parts, length)) for length in fields["lengths"].tolist()]
    return list(fields["scalars" if "scalars" in fields else "items"])


def _tensor(data: bytes) -> Tensor:
    return Tensor(np.frombuffer(data, np.uint8))


def _collection(cls: type) -> Kind:
    return Kind(cls.__name__, (cls,), lambda v: listed(list(v)), lambda **f: cls(unlisted(**f)))


KINDS = [
    *map(_collection, (list, tuple, set, frozenset)),
    Kind(
        "dict",
        (dict,),
        lambda table: {"keys": list(table), **listed(list(table.values()), list(table))},
        lambda keys, **fields: dict(zip(keys, unlisted(**fields), strict=True)),
    ),
    Kind("bytes", (bytes,), lambda data: {"data": _tensor(data)}, lambda data: data.tobytes()),
    Kind("complex_number", (complex,), lambda z: {"real": z.real, "imag": z.imag}, complex),
]
