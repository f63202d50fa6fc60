"""Packages whose names load on first use."""

import ast
import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

# Python raises an error when two threads enter one package by different modules.
_one_at_a_time = threading.RLock()


def names_of_stub(
    package: str, file: str
) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """Give ``__getattr__``, ``__dir__`` and ``__all__`` for what a package's stub imports."""
    homes = {
        alias.name: statement.module
        for statement in ast.parse(Path(file).with_suffix(".pyi").read_bytes()).body
        if isinstance(statement, ast.ImportFrom)
        for alias in statement.names
    }

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        # An import statement may hold a module for which the lock's owner is waiting.
        is_statement = sys._getframe(1).f_code.co_name == "_handle_fromlist"
        with nullcontext() if is_statement else _one_at_a_time:
            module = import_module(f"{package}.{homes[name] or name}")
        value = getattr(module, name) if homes[name] else module
        setattr(sys.modules[package], name, value)
        return value

    return load, lambda: sorted(homes), sorted(homes)
