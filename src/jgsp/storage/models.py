"""The variables of Flax models. A model's structure is code, so its user builds it again."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from flax import nnx

from jgsp.nn.coarsening import Hierarchy
from jgsp.nn.training import History
from jgsp.storage.kinds import Kind, constructed

_MODELS = nnx.Module, nnx.Optimizer, nnx.Rngs


def _variables(model: Any) -> dict[Any, Any]:
    state = model if isinstance(model, nnx.State) else nnx.state(model)
    return dict(nnx.to_pure_dict(state))


def restored(into: Any, loaded: Any) -> Any:
    """Put saved variables into models, changing none unless all fit."""
    updates: list[tuple[Any, Any]] = []

    def matched(target: Any, saved: Any, place: str) -> Any:
        if isinstance(target, _MODELS):
            _check_fit(target, saved, place)
            updates.append((target, saved))
            return target
        if not isinstance(target, dict | list | tuple):
            raise TypeError(
                f"{place} must be a Flax model, or a dictionary or list of them, not "
                f"{type(target).__name__}. Other objects load without it."
            )
        if isinstance(target, dict) and isinstance(saved, dict) and target.keys() <= saved.keys():
            return saved | {k: matched(v, saved[k], f"{place}[{k!r}]") for k, v in target.items()}
        are_lists = isinstance(saved, list | tuple) and not isinstance(target, dict)
        if are_lists and len(saved) == len(target):
            pairs = enumerate(zip(target, saved, strict=True))
            return type(saved)(matched(*pair, f"{place}[{i}]") for i, pair in pairs)
        raise ValueError(f"For {place}, which is {_outline(target)}, it holds {_outline(saved)}.")

    result = matched(into, loaded, "into")
    for model, variables in updates:
        nnx.update(model, variables)
    return result


def _outline(value: Any) -> str:
    if isinstance(value, dict):
        return f"a dict with the keys {list(value)[:8]}"
    length = f" of {len(value)}" if isinstance(value, list | tuple) else ""
    return f"a {type(value).__name__}{length}"


def _leaves(tree: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if not isinstance(tree, dict):
        yield path, jax.tree.map(np.shape, tree)
        return
    for key, branch in tree.items():
        yield from _leaves(branch, (*path, key))


def _check_fit(model: Any, saved: Any, place: str) -> None:
    """Every saved variable needs a place of its shape, and every parameter a saved value."""
    if not isinstance(saved, dict):
        raise ValueError(f"For {place}, it holds {_outline(saved)} and not a model.")
    own, given = dict(_leaves(_variables(model))), dict(_leaves(saved))
    needed = dict(_leaves(_variables(nnx.state(model, nnx.Param))))
    for path in needed | given:
        if path not in own or path not in given or own[path] != given[path]:
            here, there = (f"of shape {s[path]}" if path in s else "missing" for s in (own, given))
            raise ValueError(
                f"The variable {'.'.join(map(str, path))} is {there} in the file, but {here} in "
                f"{place}. Build the {type(model).__name__} with the arguments of the saved one."
            )


KINDS = [
    Kind(
        "nn.variables",
        (*_MODELS, nnx.State),
        lambda model: {"values": _variables(model)},
        lambda values: values,
        inherits=True,
    ),
    constructed(
        "nn.history",
        History,
        "loss accuracy validation_loss validation_accuracy kept_epochs diverged",
    ),
    constructed("nn.hierarchy", Hierarchy, "graphs pairs"),
]
