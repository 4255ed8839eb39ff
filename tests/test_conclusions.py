"""The answers to the report's questions, on studies whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from support import BY_SEX, ILL, codes, cohort, example, frame, report, run

import calreport
from calreport.results import Place

LARGE = cohort(12_000)
LOGITS = special.logit(LARGE.risk)
QUESTIONS = ("average", "range", "groups", "separation")


def concluded(data, margin=0.03, **analysis):
    return run(data, subgroup=BY_SEX, analysis={"margin": margin} | analysis).conclusions[0]


def answers(conclusion):
    return tuple(getattr(conclusion, each) for each in QUESTIONS)


def with_mean(logits, mean):
    for _ in range(30):
        risk = special.expit(logits)
        logits = logits + (mean - risk.mean()) / (risk * (1 - risk)).mean()
    return risk


def test_a_true_model_passes_with_a_margin_and_is_unsettled_without():
    assert (answers(concluded(LARGE)), concluded(LARGE).overall) == (("yes",) * 4, "no-problem-found")
    without = concluded(LARGE, margin=None)
    assert (answers(without), without.overall) == (("unsettled",) * 3 + ("yes",), "unsettled")


def test_a_small_study_is_too_small_and_settles_nothing():
    conclusion = concluded(cohort(120))
    assert (conclusion.overall, conclusion.too_small, conclusion.problems) == ("unsettled", True, [])


MEAN = LARGE.risk.mean()
SHUFFLED = np.random.default_rng(0).permutation
FAULTS = {
    "too high everywhere": (with_mean(LOGITS, MEAN + 0.08), ("average", "over", None)),
    "too low everywhere": (LARGE.risk * 0.7, ("average", "under", None)),
    "too extreme": (with_mean(2 * LOGITS, MEAN), ("too-extreme", "over", None)),
    "too alike": (with_mean(LOGITS / 3, MEAN), ("too-alike", "under", None)),
    "too high at the top": (np.minimum(LARGE.risk + 0.2 * (LARGE.risk > 0.45), 0.99), ("risk-group", "over", None)),
    "noise": (SHUFFLED(with_mean(0.2 * LOGITS, MEAN)), ("no-separation", None, None)),
    "constant": (MEAN, ("no-separation", None, None)),
    "inverted": (1 - LARGE.risk, ("inverted", None, None)),
    "next to none in women": (LARGE.risk * np.where(LARGE.sex == "F", 1e-4, 1), ("group", "under", "F")),
    "low in women": (LARGE.risk * np.where(LARGE.sex == "F", 0.6, 1), ("group", "under", "F")),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_worst_problem_is_the_planted_one(fault):
    risk, expected = FAULTS[fault]
    for sign in ("observed-minus-predicted", "predicted-minus-observed"):
        conclusion = concluded(LARGE.assign(risk=risk), gap_sign=sign)
        worst = conclusion.problems[0]
        assert (conclusion.overall, (worst.kind, worst.direction, worst.group)) == ("problem", expected)
        assert worst.direction is None or (worst.observed > worst.predicted) == (worst.direction == "under")


def test_an_error_everywhere_makes_no_group_or_range_a_problem_of_its_own():
    problems = concluded(LARGE.assign(risk=FAULTS["too high everywhere"][0])).problems
    assert [each.kind for each in problems if not each.secondary] == ["average"]


def test_an_error_in_the_middle_that_the_slope_misses_is_found():
    middle = LARGE.risk.between(*LARGE.risk.quantile([0.4, 0.6]))
    ill = middle & (LARGE.id % 6 == 0)
    conclusion = concluded(LARGE.assign(time=LARGE.time.mask(ill, 0.01), status=LARGE.status.mask(ill, 1)), margin=0.04)
    assert (conclusion.range, conclusion.problems[0].kind) == ("no", "risk-group")
    assert conclusion.problems[0].risk_group in (4, 5)


def test_a_rare_outcome_predicted_twice_over_fails_within_a_wide_margin():
    data = cohort(40_000, illness=0.001)
    results = run(data.assign(risk=2 * data.risk), analysis={"margin": 0.01})
    assert results.table.get(ILL, "gap").verdict == "within-margin"
    assert (results.conclusions[0].average, results.conclusions[0].wide_margin) == ("no", True)
    assert "miscalibration" in codes(results)


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.integers(30, 3000), st.floats(0.5, 1.3), st.sampled_from([None, 0.02, 0.1]))
def test_the_answers_keep_to_their_definitions(seed, size, factor, margin):
    data = cohort(size, seed)
    results = run(data.assign(risk=np.minimum(factor * data.risk, 1)), subgroup=BY_SEX, analysis={"margin": margin})
    (conclusion,), gap, ratio = results.conclusions, results.table.get(ILL, "gap"), results.table.get(ILL, "oe_ratio")
    otherwise = "no-problem-found" if conclusion.average == "yes" else "unsettled"
    assert conclusion.overall == ("problem" if "no" in answers(conclusion) else otherwise)
    assert {each.question for each in conclusion.problems} == {
        each for each in QUESTIONS if getattr(conclusion, each) == "no"
    }
    assert margin or "yes" not in answers(conclusion)[:3]
    assert (conclusion.average == "yes") == (gap.verdict == "within-margin" and not ratio.beyond(0.8, 1.25))
    assert conclusion.average != "no" or gap.side or ratio.beyond(0.8, 1.25)
    assert conclusion.average == "no" or not (gap.verdict == "outside-margin" or ratio.beyond(0.8, 1.25))
    if conclusion.groups == "yes":
        assert {row.verdict for row in results.table.rows("gap", grouping="Sex")} == {"within-margin"}


def test_more_horizons_silence_nothing():
    data = cohort(1500).assign(risk=lambda each: each.risk * np.where(each.sex == "F", 0.72, 1))
    first = {"name": "T", "estimand": "first-exit", "horizon": 5, "predictions": {"M": {"Ill": "risk"}}}
    others = [first | {"name": f"T{each}", "horizon": 5 + each / 100} for each in range(1, 30)]
    definition = report(data, subgroup=BY_SEX).results.study.model_dump()
    alone, among = (
        calreport.analyse(calreport.build_study(definition | {"target": each}), data).results
        for each in ([first], [first, *others])
    )
    assert alone.conclusions[0].groups == "no"
    assert alone.conclusions[0] == among.conclusions[0]


def test_the_gap_at_high_creatinine_in_mgus_is_a_problem():
    place = Place("10 years", 0, 120, "Age and sex", "Death")
    (conclusion,) = (each for each in example("mgus").results.conclusions if each.place == place)
    assert (conclusion.problems[0].grouping, conclusion.problems[0].direction) == ("Creatinine", "under")


@pytest.mark.parametrize("expected", [4, 8, 15])
def test_an_excess_over_few_expected_events_is_judged_as_the_exact_test_would(expected):
    def is_problem(events):
        status = [1] * events + [0] * (1000 - events) + [1] * 400 + [0] * 600
        data = frame(
            np.where(status, 1, 9), status, [expected / 1000] * 1000 + [0.4] * 1000, sex=["F"] * 1000 + ["M"] * 1000
        )
        return concluded(data, parts=["gaps"]).groups == "no"

    first = next(each for each in range(expected, 60) if is_problem(each))
    # One side of a level of 2% for two groups.
    assert stats.binom.sf(first - 1, 1000, expected / 1000) < 0.01


def test_a_group_whose_last_subject_has_the_event_is_no_problem():
    late = frame([0.5] * 199 + [0.6], [0] * 199 + [1], 0.25, sex="Late").assign(id=lambda each: each.id + 10**6)
    results = run(pd.concat([LARGE, late]), subgroup=BY_SEX, analysis={"margin": 0.03, "adjust_censoring": "never"})
    assert results.table.value(ILL.within("Sex", "Late"), "observed") == 1
    assert results.conclusions[0].groups == "unsettled"


def test_a_competing_event_whose_true_risk_hardly_varies_is_incidental():
    models = {"predictions": {"M": {"Ill": "risk", "Dead": "p_dead"}}}
    for primary, incidental in (("Ill", True), ("Dead", False)):
        dead = run(LARGE, target=models, analysis={"primary": {"destination": primary}}).conclusions[1]
        assert [(each.kind, each.incidental) for each in dead.problems] == [("no-separation", incidental)]


def test_net_benefit_is_a_fifth_question():
    assert concluded(LARGE).benefit == "not-assessed"
    assert concluded(LARGE, thresholds=[0.2, 0.3]).benefit == "yes"
    assert concluded(LARGE.assign(risk=LARGE.risk / 3), thresholds=[0.15]).benefit == "no"


def test_models_are_compared_on_each_measure():
    data = LARGE.assign(old=with_mean(0.3 * LOGITS + 0.3 * SHUFFLED(LOGITS), MEAN), same=LARGE.risk)
    models = {"Old": {"Ill": "old"}, "New": {"Ill": "risk"}, "Same": {"Ill": "same"}}
    results = run(data, target={"predictions": models}, analysis={"thresholds": [0.3]})
    found = {(each.model, each.versus, each.measure): (each.better, each.certainty) for each in results.comparisons}
    assert [found["Old", "New", each] for each in ("separation", "accuracy", "benefit")] == [("New", "clear")] * 3
    assert found["Old", "New", "average"][1] == "unsettled"
    assert {value for key, value in found.items() if key[:2] == ("New", "Same")} == {(None, "unsettled")}


def test_the_python_api_lists_the_conclusions():
    (row,) = report(LARGE, analysis={"margin": 0.03}).conclusions.to_dict("records")
    assert (row["horizon"], row["overall"], row["groups"]) == (5, "no-problem-found", "not-assessed")
