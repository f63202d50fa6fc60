import numpy as np
import pytest

import jgsp
from experiments import (
    aifb,
    arbitrage,
    citations,
    deduction,
    denoise_wavelets,
    drifters,
    graph_classification,
    learn_filters,
    missing_flows,
    polynomial_networks,
    raise_connectivity,
    subgraph_matching,
)
from jgsp import datasets


@pytest.mark.slow
def test_learned_filters_reach_the_least_squares_floor(data):
    losses, floors = learn_filters.run(data, side=12)
    assert losses.shape == (50, 5)
    np.testing.assert_allclose(losses.mean(0), floors.mean(0), rtol=0.003)


@pytest.mark.slow
def test_wavelet_shrinkage_beats_tikhonov_on_the_roads(data):
    graph, signals = denoise_wavelets.tasks(data)["Minnesota"]
    noisy, tikhonov, fixed, learned = denoise_wavelets.run(graph, signals, 0.5, seed=0, steps=30)
    assert max(fixed, learned) < tikhonov < 0.6 * noisy


def test_ascent_reaches_the_best_connectivity_of_a_path():
    _, after, bound, weights = raise_connectivity.run(jgsp.graphs.path(20), 300)
    assert after == pytest.approx(12 / 20 / 21, rel=1e-3)
    assert after <= bound * (1 + 1e-5) < 1.05 * after
    i = np.arange(1, 20)
    np.testing.assert_allclose(weights, 6 * i * (20 - i) / 20 / 21, rtol=0.02)


@pytest.mark.slow
def test_fair_exchange_rates_allow_no_arbitrage(data, x64):
    result = arbitrage.run(datasets.forex(root=data))
    assert result["its gain"] == pytest.approx(3.5, abs=0.1)  # As in the published matrices.
    assert result["gain left"] < 1e-6


@pytest.mark.slow
def test_two_harmonic_coordinates_tell_a_drifters_route(data):
    routes, _, scores = drifters.run(*datasets.drifters(data), splits=3)
    assert np.mean(scores["harmonic"]) > np.mean(routes == 0) + 0.1


def test_conservation_recovers_most_of_the_water(data):
    conserved, _, with_demand = missing_flows.run(
        *missing_flows.networks(data)["Zhi Jiang"], 0.2, 8
    )
    assert np.median(with_demand) < 0.1
    assert np.median(conserved) < 0.6


@pytest.mark.slow
def test_convolutions_classify_cora(data, quick):
    assert min(quick(citations)) > 78.5


@pytest.mark.slow
def test_learned_polynomials_classify_chameleon(data, quick):
    assert min(quick(polynomial_networks)) > 55  # Without the graph, 47 is published.


def test_splits_and_folds_share_no_example():
    labels = np.repeat([0, 1, 2], [10, 40, 50])
    masks = np.array(polynomial_networks.split(labels, 0))
    assert (masks.sum(0) == 1).all()
    assert (np.bincount(labels[masks[0]]).tolist(), masks[1].sum()) == ([10, 20, 20], 20)
    folds = graph_classification.folds_of(labels)
    assert all(np.bincount(labels[folds == fold]).tolist() == [1, 4, 5] for fold in range(10))


@pytest.mark.slow
def test_the_graph_classifier_tells_mutagens(data, quick):
    assert min(quick(graph_classification)) > 72  # The larger class is 66 %.


@pytest.mark.slow
def test_rgcn_tells_the_research_groups(data, quick):
    assert min(quick(aifb)) > 80  # The largest group is 42 %.


def test_ggnn_deduces_what_an_animal_fears(quick):
    assert quick(deduction) == [100]


@pytest.mark.slow
def test_the_fixed_point_network_sees_more_than_labels(quick):
    label_only, fixed_point = quick(subgraph_matching)
    assert fixed_point > label_only + 10
