import numpy as np

from experiments import learn_filters


def test_learned_filters_reach_the_least_squares_floor(data):
    losses, floors = learn_filters.run(data / "filter_learning" / "2Dgrid.mat", side=30)
    assert losses.shape == (50, 5)
    np.testing.assert_allclose(losses.mean(0), floors.mean(0), rtol=0.003)
