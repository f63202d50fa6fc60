"""How far training has come: all that changes from one epoch to the next."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from jgsp.nn.running import Variables


@dataclass
class Run:
    """What is known of one model. ``best`` and ``last`` count epochs."""

    best: int = 0
    last: int = 0
    best_score: list[float] = field(default_factory=lambda: [np.inf, np.inf])
    losses: list[float] = field(default_factory=list)
    has_stopped: bool = False
    has_diverged: bool = False

    def record(self, epochs: int, loss: float, score: float) -> None:
        self.losses.append(loss)
        if [score, loss] < self.best_score:
            self.best, self.best_score = epochs, [score, loss]


class Standing:
    """The state of training between two epochs.

    Attributes:
        variables: Those after each number of epochs that is still needed. Arrays never change, so
            keeping them copies nothing.
        state: The optimiser's.
        runs: One for each model.
        rows: The figures of each epoch.
        shuffling: What orders the batches.
    """

    def __init__(
        self, variables: Variables, state: Any, models: int, shuffling: np.random.Generator
    ) -> None:
        self.variables, self.state, self.shuffling = {0: variables}, state, shuffling
        self.runs, self.rows = [Run() for _ in range(models)], list[np.ndarray]()

    @property
    def epochs(self) -> int:
        return len(self.rows)

    def is_over(self, epochs: int) -> bool:
        return self.epochs >= epochs or all(run.has_stopped for run in self.runs)

    def advance(self, variables: Variables, state: Any, row: np.ndarray) -> None:
        """Note an epoch's results, and forget the variables that no model can return to."""
        needed = {self.epochs, *(end for run in self.runs for end in (run.best, run.last))}
        self.variables = {n: self.variables[n] for n in needed} | {self.epochs + 1: variables}
        self.state = state
        self.rows.append(row)

    def packed(self) -> tuple[dict[str, Any], Any]:
        """Give what JSON can hold, and the arrays."""
        notes = {
            "kept": sorted(self.variables),
            "runs": list(map(asdict, self.runs)),
            "rows": [row.tolist() for row in self.rows],
            "shuffling": self.shuffling.bit_generator.state,
        }
        return notes, (self.variables, self.state)

    def unpack(self, notes: dict[str, Any], arrays_like: Callable[[Any], Any]) -> None:
        """Go from the start to where :meth:`packed` was called."""
        pattern = dict.fromkeys(notes["kept"], self.variables[0]), self.state
        self.variables, self.state = arrays_like(pattern)
        self.runs = [Run(**run) for run in notes["runs"]]
        self.rows = list(map(np.array, notes["rows"]))
        self.shuffling.bit_generator.state = notes["shuffling"]
