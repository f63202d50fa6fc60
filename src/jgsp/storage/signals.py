"""The results of ``jgsp.signal``."""

from jgsp.signal import Coarsening, Labelling, PowerSpectrum, Pyramid, PyramidCoefficients
from jgsp.storage.kinds import constructed

KINDS = [
    constructed("signal.power_spectrum", PowerSpectrum, "centres powers counts"),
    constructed("signal.labelling", Labelling, "labels probabilities"),
    constructed("signal.coarsening", Coarsening, "graph labels"),
    constructed("signal.pyramid", Pyramid, "graphs kept"),
    constructed("signal.pyramid_coefficients", PyramidCoefficients, "coarse details"),
]
