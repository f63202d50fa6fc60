"""What ``jgsp.signal`` estimates from data."""

from jgsp.signal.features import PowerSpectrum
from jgsp.storage.kinds import constructed

KINDS = [constructed("signal.power_spectrum", PowerSpectrum, "centres powers counts")]
