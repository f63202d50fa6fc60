"""Differentiable spectral signal processing on graphs, in JAX."""

from jgsp.engine import lazy as _lazy

__version__ = "0.1.0"

# The names are listed in __init__.pyi. Each loads on first use, so `jgsp --help` needs no JAX.
__getattr__, __dir__, __all__ = _lazy.names_of_stub(__name__, __file__)
