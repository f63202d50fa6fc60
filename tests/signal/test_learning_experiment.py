import numpy as np
import pytest

from experiments import molene_graph
from jgsp import datasets


def test_temperatures_give_a_better_graph_than_the_map(data):
    stations, kelvins = datasets.molene(data)
    points = molene_graph.positions(stations)
    distances = np.load(data / "sensors/molene/molene_temperature.npz")["distances"]
    assert np.hypot(*(points - points[0]).T) == pytest.approx(distances[0] / 1000, rel=0.03)
    everything, geography, _, learned = molene_graph.run(points, kelvins, 0).values()
    assert learned[0] < geography[0] < everything[0]
    assert learned[2] < everything[2] / 2
