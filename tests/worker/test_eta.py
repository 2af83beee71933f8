import pytest

from unmingle_worker.eta import EtaEstimator


def test_there_is_no_estimate_until_the_job_moves():
    eta = EtaEstimator()
    assert [eta.seconds_left(second, 0.1) for second in range(5)] == [None] * 5
    assert eta.seconds_left(5, 0.2) == pytest.approx(40)


def test_a_quick_first_stage_is_forgotten():
    eta = EtaEstimator()
    eta.seconds_left(0, 0)
    estimates = [eta.seconds_left(second, 0.5 + second / 1000) for second in range(1, 41)]
    assert estimates[-1] == pytest.approx(460)
