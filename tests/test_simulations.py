"""A quick, seeded slice of the simulation studies. docs/validation.md has the full tables."""

import pytest

from validation import faults
from validation.cohorts import Setting
from validation.coverage import CURVES, GAPS, run_setting


@pytest.mark.parametrize(
    ("setting", "statistics"),
    [
        (Setting(100, 0.02, 0.3, analysis=GAPS), ("gap", "contrast")),
        (Setting(100, 0.2, 0.6, ties=True, analysis=GAPS), ("gap", "contrast")),
        (Setting(500, 0.2, 0.3, clusters=10, analysis=GAPS), ("gap", "contrast")),
        (Setting(300, 0.3, 0.3, history="illness-death", analysis=GAPS), ("gap", "contrast")),
        (Setting(500, 0.3, 0.4, dependent=True, analysis=GAPS | {"censoring_covariates": ["x"]}), ("gap", "contrast")),
        (Setting(1000, 0.3, 0.3, groups=1, analysis=CURVES), ("slope", "curve")),
    ],
    ids=["rare", "ties", "clusters", "illness-death", "weighted", "curves"],
)
def test_intervals_cover_and_estimates_are_unbiased(setting, statistics):
    for summary in run_setting(setting, statistics, runs=300).values():
        assert summary.coverage >= 0.91
        assert abs(summary.bias) < 3.5 * summary.bias_error


@pytest.mark.parametrize("index", range(len(faults.FAULTS)), ids=[each.code for each in faults.FAULTS])
def test_a_planted_fault_is_found(index):
    assert faults.detection_rate(index, runs=20) >= 0.9


def test_a_true_model_is_seldom_warned_of():
    assert faults.false_alarm_rate(faults.BASE, runs=100) <= 0.1


def test_a_known_distortion_gives_back_its_slope_and_ici():
    for truth, mean, _ in faults.recovered_distortion(10_000, runs=20).values():
        assert mean == pytest.approx(truth, rel=0.05)
