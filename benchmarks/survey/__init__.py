"""Every public feature, through each interface, at three sizes: what is slow comes out on top."""

from benchmarks.survey.runner import run

__all__ = ["run"]
