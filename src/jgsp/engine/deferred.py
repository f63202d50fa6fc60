"""Structure that is worked out on the host, and only if something needs it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import jax


@jax.tree_util.register_pytree_node_class
class Deferred:
    """A pytree that is made on first use, which includes being passed to a transformation."""

    def __init__(self, make: Callable[..., Any], *arguments: Any) -> None:
        self._recipe = make, arguments

    @classmethod
    def of(cls, value: Any) -> Self:
        """Wrap what is made already."""
        self = object.__new__(cls)
        self.value = value
        return self

    @cached_property
    def value(self) -> Any:
        make, arguments = self._recipe
        with jax.core.eval_context():
            return make(*arguments)

    def tree_flatten(self) -> tuple[Any, None]:
        return (self.value,), None

    @classmethod
    def tree_unflatten(cls, _: None, children: Any) -> Any:
        return cls.of(*children)
