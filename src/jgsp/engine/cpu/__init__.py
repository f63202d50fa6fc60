"""The CPU lowering: a Numba kernel that XLA calls natively, on its own threads."""

from jgsp.engine.cpu.call import evaluate, pull_back, supports

__all__ = ["evaluate", "pull_back", "supports"]
