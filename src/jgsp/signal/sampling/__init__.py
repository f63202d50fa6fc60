"""Choosing the nodes at which to measure a bandlimited signal, and recovering it from them."""

from jgsp.signal.sampling.bandlimited import reconstruct_bandlimited
from jgsp.signal.sampling.sensors import (
    coherence,
    greedy_sensors,
    random_sensors,
    sampling_probabilities,
)

__all__ = [
    "coherence",
    "greedy_sensors",
    "random_sensors",
    "reconstruct_bandlimited",
    "sampling_probabilities",
]
