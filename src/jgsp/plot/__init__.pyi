from .curves import band, response, spectrogram, spectrum
from .flows import flow, hodge
from .galleries import atoms, eigenvectors, signals, uncertainty
from .nodes import clusters, signal
from .positions import layout

__all__ = [
    "atoms",
    "band",
    "clusters",
    "eigenvectors",
    "flow",
    "hodge",
    "layout",
    "response",
    "signal",
    "signals",
    "spectrogram",
    "spectrum",
    "uncertainty",
]
