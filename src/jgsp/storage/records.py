"""Objects as a list of records, each of which refers only to tensors and to earlier records."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from itertools import count
from typing import Any

import jax

from jgsp.io.files import cause_of
from jgsp.storage.arrays import on_device
from jgsp.storage.container import Tensors
from jgsp.storage.kinds import LITERALS, MAX_DEPTH, Inline, Kind, OnDevice, Tensor

_TABLES = {
    "": ("arrays", "sequences", "graphs", "complexes", "operators", "responses"),
    "gp": ("processes",),
    "nn": ("models",),
    "pandas": ("tables",),
    "signal": ("signals",),
}
"""The modules that list the kinds, by the prefix of their names. Some are slow to import."""
_PREFIXES = {
    "jgsp.gp.": "gp",
    "jgsp.nn.": "nn",
    "flax.": "nn",
    "jgsp.signal.": "signal",
    "pandas": "pandas",
}
_TOO_DEEP = f"Objects lie inside each other over {MAX_DEPTH} deep, which is the limit."
_FUNCTION = (
    "It is a function, and files hold no code. Save its parameters instead, or replace it by a "
    "built-in filter, such as the polynomial that jgsp.filters.least_squares fits to it."
)


@cache
def table(prefix: str) -> dict[str, Kind]:
    """Give the kinds whose names have this prefix."""
    modules = [import_module(f"jgsp.storage.{name}") for name in _TABLES.get(prefix, ())]
    return {kind.name: kind for module in modules for kind in module.KINDS}


@cache
def kinds_of(cls: type) -> list[Kind]:
    """Give the kinds that a class's instances may have."""
    homes = tuple(base.__module__ for base in cls.__mro__)
    needed = {name for start, name in _PREFIXES.items() for h in homes if h.startswith(start)}
    return [
        kind
        for prefix in ("", *needed)
        for kind in table(prefix).values()
        if (issubclass(cls, kind.classes) if kind.inherits else cls in kind.classes)
    ]


class Writer:
    """Takes an object apart. What occurs in it several times is recorded once."""

    def __init__(self) -> None:
        self.tensors: Tensors = {}
        self._records: list[dict[str, Any]] = []
        self._seen: dict[int, tuple[Any, Any]] = {}  # Holding an object keeps its id unique.

    def description(self, value: Any) -> dict[str, Any]:
        return {"root": self._field(value, "object", 0), "records": self._records}

    def _field(self, value: Any, place: str, depth: int) -> Any:
        if type(value) in LITERALS:
            return value
        if isinstance(value, Tensor):
            name = str(len(self.tensors))
            self.tensors[name] = value.values
            return {"tensor": name}
        if isinstance(value, Inline):
            pairs = zip(value.keys or count(), value.values, strict=False)
            return [self._field(item, f"{place}[{key!r}]", depth) for key, item in pairs]
        if id(value) not in self._seen:
            self._records.append(self._record(value, place, depth + 1))
            self._seen[id(value)] = value, {"record": len(self._records) - 1}
        return self._seen[id(value)][1]

    def _record(self, value: Any, place: str, depth: int) -> dict[str, Any]:
        if depth > MAX_DEPTH:
            raise ValueError(f"Cannot save {place:.60}... {_TOO_DEEP} Does one contain itself?")
        try:
            if isinstance(value, jax.core.Tracer):
                raise TypeError("It is traced. Save outside jit, vmap and grad.")
            cls: type = type(value)
            kind = next((kind for kind in kinds_of(cls) if kind.applies(value)), None)
            if kind is None:
                raise TypeError(_refusal(value))
            fields = kind.describe(value)
        except jax.errors.JAXTypeError:
            raise TypeError(f"Cannot save {place}. Save outside jit, vmap and grad.") from None
        except TypeError as error:
            raise TypeError(f"Cannot save {place}. {error}") from None
        record = {"kind": kind.name}
        for name, field in fields.items():
            is_unnamed = name in ("items", "values")
            record[name] = self._field(field, place if is_unnamed else f"{place}.{name}", depth)
        return record


def _refusal(value: Any) -> str:
    cls = type(value)
    if callable(value) and (hasattr(value, "__name__") or hasattr(value, "func")):
        return _FUNCTION
    if cls.__module__.startswith("jgsp."):
        if hasattr(value, "function"):
            return _FUNCTION
        return f"A {cls.__name__} is not saved. Save what it was made from, and make it again."
    return (
        f"It is a {cls.__module__}.{cls.__qualname__}, and files hold only jgsp's own classes, "
        "arrays, tables and plain Python values. Save its contents as those, and rebuild it "
        "after loading."
    )


def rebuilt(description: Any, tensors: Tensors, *, narrow: bool) -> Any:
    """Build the object that a description stands for, or raise a ``ValueError``."""
    objects: dict[int, tuple[Any, int]] = {}

    def resolved(field: Any, depths: list[int]) -> Any:
        if isinstance(field, list):
            return [resolved(item, depths) for item in field]
        if not isinstance(field, dict):
            return field
        if "tensor" in field:
            return tensors[field["tensor"]]
        value, depth = objects[field["record"]]
        depths.append(depth)
        return value

    with _blaming("description"):
        records = [(str(record["kind"]), record) for record in description["records"]]
    for index, (name, record) in enumerate(records):
        kind, depths = _named(name), [0]
        with _blaming(name):
            fields = {
                key: resolved(field, depths) for key, field in record.items() if key != "kind"
            }
            if max(depths) >= MAX_DEPTH:
                raise ValueError(_TOO_DEEP)
            value = kind.build(**fields)
        value = on_device(value, narrow) if isinstance(value, OnDevice) else value
        objects[index] = value, max(depths) + 1
    with _blaming("description"):
        return resolved(description["root"], [])


@contextmanager
def _blaming(subject: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # Constructors meet fields of the wrong sort with every error.
        raise ValueError(
            f"Its {subject} is malformed: {cause_of(error)}. Make the object anew, and save that."
        ) from error


def _named(name: str) -> Kind:
    prefix = name.partition(".")[0]
    kind = table(prefix if prefix in _TABLES else "").get(name)
    if kind is None:
        raise ValueError(f"It holds a {name[:60]!r}, which this release lacks. Upgrade jgsp.")
    return kind
