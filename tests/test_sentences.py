"""Every sentence is true of its numbers."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import BY_SEX, ILL, cohort, example, frame, report, run, words

from calreport import formatting
from calreport.report import sentences
from calreport.report.view import Reader

SIGNS = ["observed-minus-predicted", "predicted-minus-observed"]


@given(st.integers(0, 80), st.floats(0.01, 0.99), st.sampled_from(SIGNS))
def test_a_result_says_what_its_interval_allows_under_either_sign(events, risk, sign):
    results = run(
        frame([1] * events + [9] * (80 - events), [1] * events + [0] * (80 - events), risk),
        analysis={"gap_sign": sign, "parts": ["gaps"]},
    )
    text, observed = sentences.result(Reader(results).views[0], "Ill"), results.table.get(ILL, "observed")
    if abs(events / 80 - risk) > 1e-9:
        assert ("underpredicts" if events / 80 > risk else "overpredicts") in text
    if both := re.search(r"from ([\d.]+) points of overprediction to ([\d.]+) points of underprediction", text):
        said = [-float(both[1]), float(both[2])]
    else:
        low, high, kind = re.search(r"with ([\d.]+) to ([\d.]+) points of (\w+)prediction", text).groups()
        said = [float(low), float(high)] if kind == "under" else [-float(high), -float(low)]
    assert said == pytest.approx([100 * (observed.lower - risk), 100 * (observed.upper - risk)], abs=0.0501)


@pytest.mark.parametrize("sign", SIGNS)
def test_a_contrast_names_the_right_direction(sign):
    data = cohort(3000).assign(risk=lambda each: each.risk * (1 - 0.5 * (each.sex == "M")))
    text = sentences.contrasts(Reader(run(data, subgroup=BY_SEX, analysis={"gap_sign": sign})).views[0])
    assert re.search(r"“Sex: M” may lie [\d.]+ to [\d.]+ points further towards underprediction than that in “F”", text)


@pytest.mark.parametrize(
    ("factor", "margin", "opening"),
    [
        (1, 0.1, "points for every outcome"),
        (1, {"Ill": 0.1}, "for the outcomes that have one"),
        (0.3, 0.05, "off by more than"),
        (1, 0.005, "do not settle"),
        (0.3, None, "appear to be too high or too low"),
        (1, None, "do not rule one out"),
    ],
)
def test_page_one_concludes_no_more_than_the_verdicts(factor, margin, opening):
    data = cohort(3000).assign(risk=lambda each: factor * each.risk)
    results = run(
        data,
        target={"predictions": {"M": {"Ill": "risk", "Dead": "p_dead"}}},
        analysis={"margin": margin, "parts": ["gaps"]},
    )
    assert opening in sentences.answer(Reader(results))[0]


def test_the_pitfalls_are_covered_and_agreement_is_never_claimed():
    text = words(example("gbsg").html())
    for pitfall in (
        "says nothing of individuals",
        "does not show that the gap is zero",
        "Two separate intervals are not a contrast",
        "The intercept is not the gap",
        "not a cause or a verdict on fairness",
        "not clinical usefulness",
        "need not carry over",
        "prediction fixed",
        "independent censoring",
        "What this check cannot establish",
    ):
        assert pitfall in text
    assert not re.search(r"well.calibrated|no difference|\bequal\b|[−-]0\.0\b(?!\d)|\bnan\b|\bNone\b", text)


def test_the_methods_describe_what_ran():
    complete, weighted = (
        words(example("worked-gap").html()),
        words(report(cohort(), analysis={"censoring_covariates": ["x"], "parts": ["gaps"]}).html()),
    )
    assert "Wald intervals were" in complete
    assert "Aalen-Johansen" not in complete
    assert "Cox model of censoring on x" in weighted
    assert "pseudo-value" not in weighted


@pytest.mark.parametrize(
    ("value", "text"), [(-0.0004, "0.0"), (-0.0125, "−1.3"), (0.15 - 0.1, "+5.0"), (0.0005, "+0.1"), (None, "–")]
)
def test_points(value, text):
    assert formatting.points(value) == text


@pytest.mark.parametrize(("value", "text"), [(0.0003, "+0.03"), (-0.05004, "−5.004"), (0.0123, "+1.2"), (0.0, "0.0")])
def test_a_limit_is_never_rounded_onto_zero_or_the_margin(value, text):
    assert formatting.limit(value, 1, 0.05) == text
