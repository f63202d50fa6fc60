"""Saving objects to files that every later release opens."""

from jgsp.storage.files import load, save

__all__ = ["load", "save"]
