import pytest

from experiments import chickenpox


@pytest.mark.slow
def test_chickenpox_is_best_denoised_jointly(data):
    noisy, *separate, joint = chickenpox.run(*chickenpox.task(data), sigma=1.0, seed=0)
    assert joint < min(separate) < 0.6 * noisy
