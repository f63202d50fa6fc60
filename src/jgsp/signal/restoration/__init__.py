"""Denoising signals on nodes, and filling in missing values and labels."""

from jgsp.signal.restoration.labels import Labelling, propagate_labels
from jgsp.signal.restoration.shrinkage import denoise_wavelets, denoise_wiener
from jgsp.signal.restoration.smoothing import denoise_tikhonov, interpolate, undetermined
from jgsp.signal.restoration.variation import denoise_total_variation

__all__ = [
    "Labelling",
    "denoise_tikhonov",
    "denoise_total_variation",
    "denoise_wavelets",
    "denoise_wiener",
    "interpolate",
    "propagate_labels",
    "undetermined",
]
