"""The CPU lowering: a Numba kernel that XLA calls natively, on its own threads."""

from jgsp.engine.cpu.call import eigenpairs, evaluate, is_usable, pull_back, supports

__all__ = ["eigenpairs", "evaluate", "is_usable", "pull_back", "supports"]
