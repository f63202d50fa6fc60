"""Peers that need not be installed."""

from importlib import import_module


class Absent:
    """Stands for a missing module: it is false, and using it raises what importing it did."""

    def __init__(self, error):
        self._error = error

    def __bool__(self):
        return False

    def __getattr__(self, _):
        raise self._error


def optional(name):
    try:
        return import_module(name)
    except ImportError as error:
        return Absent(error)


pygsp, torch = optional("pygsp"), optional("torch")
