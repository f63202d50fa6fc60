"""What ties a class to a name and fields in files.

Names and fields are permanent, since users' files hold them. When a class changes, change only how
it is described and built. A new field needs a default in ``build``.
"""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

MAX_DEPTH = 200
"""How many objects may lie inside each other."""
LITERALS = frozenset({type(None), bool, int, float, str})
"""What JSON holds as it is."""


class Kind(NamedTuple):
    """A kind of record.

    Attributes:
        name: In files.
        classes: What it stands for. Subclasses do not count, unless it ``inherits``.
        describe: Gives an object's fields, which may be anything that can be saved.
        build: Takes those as keywords, and gives the object.
        applies: Tells which objects it is for, where a class has several kinds.
    """

    name: str
    classes: tuple[type, ...]
    describe: Callable[[Any], dict[str, Any]]
    build: Callable[..., Any]
    applies: Callable[[Any], bool] = lambda _: True
    inherits: bool = False


class Tensor(NamedTuple):
    """A field that is one of the file's tensors."""

    values: np.ndarray


class Inline(NamedTuple):
    """A field that lists values, and the keys by which errors name them."""

    values: Sequence[Any]
    keys: Sequence[Any] | None = None


class OnDevice(NamedTuple):
    """Values on the host that stand for a JAX array."""

    values: np.ndarray
    is_weak: bool = False


def check_shapes(shape: tuple[int, ...], **arrays: Any) -> None:
    """Refuse fields that no constructor would look at, and that would fail only in use."""
    for name, array in arrays.items():
        if getattr(array, "shape", None) != shape:
            raise ValueError(f"The field {name} is no array of shape {shape}.")


def constructed(
    name: str, cls: type, fields: str, build: Callable[..., Any] | None = None, **renamed: str
) -> Kind:
    """Make a kind whose fields are attributes, and the constructor's arguments of those names.

    ``fields`` are named alike in files and in Python; ``renamed`` maps the first to the second.
    """
    attributes = {field: field for field in fields.split()} | renamed

    def describe(value: Any) -> dict[str, Any]:
        return {field: attrgetter(attribute)(value) for field, attribute in attributes.items()}

    def built(**given: Any) -> Any:
        return (build or cls)(**{attributes[field]: value for field, value in given.items()})

    return Kind(name, (cls,), describe, built)


def filled(name: str, cls: type, fields: str, **renamed: str) -> Kind:
    """Make a kind for a class whose constructor would learn its attributes from data."""

    def build(**attributes: Any) -> Any:
        value: Any = object.__new__(cls)
        vars(value).update({key: attributes[key] for key in [*fields.split(), *renamed.values()]})
        return value

    return constructed(name, cls, fields, build, **renamed)
