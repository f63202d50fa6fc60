import pytest

from experiments import edge_gp, node_gp


def printed(experiment, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", [experiment.__name__, "--quick"])
    experiment.main()
    return capsys.readouterr().out.splitlines()[1].split()


@pytest.mark.slow
def test_citations_alone_classify_cora(data, monkeypatch, capsys):
    assert float(printed(node_gp, monkeypatch, capsys)[0]) > 70


@pytest.mark.slow
def test_only_the_hodge_kernel_predicts_exchange_rates(data, monkeypatch, capsys):
    recipe, compositional, plain = map(float, printed(edge_gp, monkeypatch, capsys)[2:5])
    assert recipe == pytest.approx(edge_gp.PUBLISHED, rel=0.01)
    assert compositional < plain / 50
