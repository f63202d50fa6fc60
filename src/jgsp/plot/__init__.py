"""Pictures of signals, spectra, filters and flows, drawn with Matplotlib."""

import lazy_loader

# The names are listed in __init__.pyi. Each loads on first use, so `layout` needs no Matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
