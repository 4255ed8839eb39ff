"""Each finding is raised where it should be, and stays quiet on a sound study."""

from functools import cache

import numpy as np
import pytest
from support import BY_SEX, ILL, cli, codes, cohort, copy_example, edit, frame, report, run, words

import calreport
from calreport.findings import CATALOGUE
from validation import faults
from validation.cohorts import KEY, Setting, simulate, study_for

SOUND = cohort(2000)


def _locked_then_changed(folder):
    study = copy_example("gbsg", folder)
    cli("lock", study)
    edit(study, "margin = 0.05", "margin = 0.1")
    return calreport.analyse(study).results


RAISERS = {
    "apparent-validation": lambda _: run(SOUND, design="apparent"),
    "excluded-subjects": lambda _: run(SOUND.assign(risk=SOUND.risk.where(SOUND.id > 1)), data={"missing": "exclude"}),
    "heavy-censoring": lambda _: run(cohort(lost_by=8)),
    "early-censoring": lambda _: run(cohort(lost_by=8)),
    "sparse-risk-set": lambda _: run(cohort(lost_by=5.05)),
    "horizon-beyond-follow-up": lambda _: run(cohort(lost_by=4)),
    "few-events": lambda _: run(cohort(illness=0.003)),
    "multiplicity": lambda _: run(SOUND, subgroup=[{"name": "Age", "column": "age", "cuts": list(range(44, 90, 4))}]),
    "post-hoc-subgroup": lambda _: run(SOUND, subgroup=[BY_SEX[0] | {"prespecified": False}]),
    "extreme-weights": lambda _: run(cohort(2000, lost_by=5.3), analysis={"censoring_covariates": ["x"]}),
    "few-clusters": lambda _: run(SOUND.assign(site=SOUND.id % 5), analysis={"cluster": "site"}),
    "failed-replicates": lambda _: run(
        frame([1, 2, 2, 9], [1, 0, 0, 0]), analysis={"interval": "bootstrap", "replicates": 50}
    ),
    "wald-declined": lambda _: run(frame([1] + [9] * 50, [1] + [0] * 50), analysis={"interval": "wald"}),
    "hidden-cells": lambda _: run(SOUND, report={"min_cell": 11}),
    "plan-changed": _locked_then_changed,
} | {fault.code: lambda _, fault=fault: faults.results_with(fault, 0) for fault in faults.FAULTS}


@cache
def sound_codes():
    """With every check switched on that a sound study can have."""
    data = SOUND.assign(family=SOUND.id // 2)
    target = {"predictions": {"M": {"Ill": "risk", "Dead": "p_dead", "Well": "p_well"}}}
    subgroups = [BY_SEX[0] | {"prespecified": True}, {"name": "Age", "column": "age", "cuts": [65]}]
    designs = [
        {"interval": "wald", "cluster": "family", "censoring_covariates": ["x"]},
        {"interval": "bootstrap", "replicates": 100},
    ]
    return set().union(
        *(
            codes(
                run(
                    data,
                    target=target,
                    subgroup=subgroups,
                    data={"missing": "exclude"},
                    analysis=each | {"margin": 0.05},
                )
            )
            for each in designs
        )
    )


@pytest.mark.parametrize("code", CATALOGUE)
def test_each_finding_is_raised_and_reaches_the_board(code, tmp_path):
    results = RAISERS[code](tmp_path)
    assert code in codes(results)
    assert CATALOGUE[code].explanation in words(calreport.Report(results).html("board"))


@pytest.mark.parametrize("code", CATALOGUE)
def test_each_finding_stays_quiet_on_a_sound_study(code):
    assert code not in sound_codes()


@pytest.mark.parametrize("code", CATALOGUE)
def test_each_finding_is_explained(code):
    entry, printed = CATALOGUE[code], "".join(cli("explain", code).stdout.split())
    assert all(
        "".join(text.split()) in printed for text in (entry.title, entry.threshold, entry.explanation, entry.remedy)
    )


def test_explain_suggests_a_code():
    assert 'Did you mean "few-events"?' in cli("explain", "few-event").stderr


@pytest.mark.parametrize(
    ("risk", "margin", "severities"),
    [
        (0.492, None, []),
        (0.48, None, ["serious"]),
        (0.48, 0.02, ["warning"]),
        (0.48, 0.01, ["serious"]),
        (0.48, 0.05, []),
    ],
)
def test_a_clear_gap_is_serious_only_where_its_size_matters(risk, margin, severities):
    results = run(frame([1, 9] * 50_000, [1, 0] * 50_000, risk), analysis={"margin": margin, "parts": ["gaps"]})
    assert [each.severity for each in results.findings if each.code == "miscalibration"] == severities


def test_exact_zeros_are_extreme():
    assert "extreme-predictions" in codes(run(SOUND.assign(risk=np.where(SOUND.id < 3, 0, SOUND.risk))))


def test_informative_censoring_sets_the_verdict_aside_and_puts_both_estimates_on_page_one():
    setting = Setting(8000, 0.3, 0.5, dependent=True, strength=1.2, groups=1, analysis={"margin": 0.02})
    drawn = calreport.analyse(study_for(setting), simulate(setting, np.random.default_rng(1)))
    gap, adjusted = (drawn.results.table.get(KEY, each) for each in ("gap", "gap_adjusted"))
    assert gap.upper < -0.02
    assert adjusted.lower < 0 < adjusted.upper
    assert gap.verdict == "inconclusive"
    assert "miscalibration" not in codes(drawn.results)
    assert "allowing for informative censoring" in words(drawn.html(), "section[@class='summary']//table")


def test_a_finding_in_many_cells_is_one_entry():
    drawn = report(cohort(200), subgroup=[{"name": "Age", "column": "age", "cuts": [45, 50, 55, 60]}])
    assert sum(each.code == "few-events" and each.destination == ILL.destination for each in drawn.results.findings) > 2
    assert words(drawn.html()).count(CATALOGUE["few-events"].explanation) == 1
