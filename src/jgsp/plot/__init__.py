"""Pictures of signals, spectra, filters and flows, drawn with Matplotlib."""

from jgsp.engine import lazy as _lazy

# The names are listed in __init__.pyi. Each loads on first use, so `layout` needs no Matplotlib.
__getattr__, __dir__, __all__ = _lazy.names_of_stub(__name__, __file__)
