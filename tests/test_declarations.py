"""A statistic is declared once, and the parts of the analysis do not lean on each other."""

import itertools

import numpy as np
import pytest
from support import BY_SEX, ILL, cohort, dependent_cohort, report, run, words

from calreport.disclosure.rules import Shown
from calreport.statistics import STATISTICS
from calreport.statistics.contexts import Prediction
from calreport.statistics.declaration import Says, statistic
from scripts.write_reference_pages import statistics_page

PARTS = ["curves", "performance", "sensitivity"]
#: The findings that are about one part's own results.
OWN_FINDINGS = {
    "calibration-slope": "curves",
    "influential-subjects": "sensitivity",
    "unstable-grouping": "sensitivity",
}


@pytest.fixture
def new_statistic():
    @statistic(
        Prediction,
        "Mean square",
        "The mean squared prediction.",
        family="predictions",
        format="probability",
        shown=Shown.WITH_ESTIMATE,
        says=Says("performance", "Predictions were squared and averaged."),
    )
    def mean_square(prediction):
        return prediction.sample.average(prediction.predicted**2)

    yield
    del STATISTICS["mean_square"]


def test_one_declaration_gives_a_value_a_table_a_methods_sentence_a_disclosure_rule_and_docs(new_statistic):
    data = cohort(2000).assign(sex=lambda each: np.where(each.id <= 6, "X", each.sex))
    drawn = report(data, subgroup=BY_SEX, report={"min_cell": 11})
    assert drawn.results.table.value(ILL, "mean_square") == pytest.approx((data.risk**2).mean())
    assert drawn.results.table.get(ILL.within("Sex", "X"), "mean_square").hidden
    page = drawn.html(detail="full")
    assert "Mean square" in words(page, "table")
    assert f"{100 * (data.risk**2).mean():.1f}" in words(page, "table")
    assert "Predictions were squared and averaged." in words(page)
    assert "`mean_square` | The mean squared prediction." in statistics_page()


def test_an_unknown_statistic_raises():
    table = run(cohort(100)).table
    for look_up in (lambda: table.get(ILL, "gpa"), lambda: table.value(ILL, "gpa"), lambda: table.rows("gpa")):
        with pytest.raises(KeyError):
            look_up()


@pytest.mark.parametrize("fault", ["dependent censoring", "inverted", "too extreme"])
def test_leaving_a_part_out_changes_nothing_in_the_others(fault):
    data = dependent_cohort(1500) if fault == "dependent censoring" else cohort(1500)
    data = data.assign(risk={"inverted": 1 - data.risk, "too extreme": data.risk**2 * 1.1}.get(fault, data.risk))

    def with_parts(parts):
        analysis = {"margin": 0.03, "thresholds": [0.2], "update": "slope", "parts": list(parts)}
        return run(data, subgroup=[*BY_SEX, {"name": "Age", "column": "age", "cuts": [60]}], analysis=analysis)

    whole = with_parts(PARTS)
    for parts in (each for size in range(3) for each in itertools.combinations(PARTS, size)):
        some, ran = with_parts(parts), {"gaps", *parts}
        assert some.estimates == [row for row in whole.estimates if STATISTICS[row.statistic].part in ran]
        assert some.findings == [each for each in whole.findings if OWN_FINDINGS.get(each.code, "gaps") in ran]
        assert [(each.average, each.groups) for each in some.conclusions] == [
            (each.average, each.groups) for each in whole.conclusions
        ]
        assert (some.conclusions[0].range == "not-assessed") == ("curves" not in parts)
        assert (some.conclusions[0].separation == "not-assessed") == ("performance" not in parts)
