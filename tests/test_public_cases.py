"""Cases that other tools have got wrong in public. Status 0 is censored, 1 is the target and 2 competes."""

import itertools

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import (
    ILL,
    INTERVALS,
    TIME_TO_EVENT,
    assert_same_estimates,
    codes,
    cohort,
    frame,
    refusal,
    run,
    timed,
    with_history,
)


def observed(times, status, horizon):
    return run(frame(times, status), horizon=horizon).table.get(ILL._replace(horizon=horizon), "observed")


def test_an_event_at_time_zero_counts():
    assert observed([0, 1, 3, 8], [1, 0, 1, 0], 4).estimate == pytest.approx(5 / 8, abs=1e-15)


def test_ties_give_the_same_in_any_row_order():
    rows = list(zip([3, 3, 3, 5, 9, 9], [1, 2, 0, 1, 0, 0], strict=True))
    for order in itertools.islice(itertools.permutations(rows), 0, None, 19):
        assert observed(*map(list, zip(*order, strict=True)), 6).estimate == pytest.approx(7 / 18, abs=1e-15)


def test_estimable_when_everybody_has_an_event_before_the_horizon():
    assert observed([1, 2, 4], [1, 2, 2], 6).estimate == pytest.approx(1 / 3)


def test_not_estimable_when_the_last_is_censored_before_the_horizon():
    results = run(frame([1, 2, 4], [1, 2, 0]), horizon=6)
    assert [results.table.get(timed(ILL, results), each).reason for each in ("observed", "gap", "oe_ratio")] == [
        "not-followed"
    ] * 3
    assert "horizon-beyond-follow-up" in codes(results)


@pytest.mark.parametrize("interval", ["score", "wald", "bootstrap"])
def test_a_horizon_before_the_first_event_has_an_interval_of_positive_width(interval):
    results = run(frame([5, 6, 7, 8], [1, 1, 0, 2]), horizon=1, analysis={"interval": interval, "replicates": 50})
    row = results.table.get(timed(ILL, results), "observed")
    assert (row.estimate, row.lower, row.upper) == pytest.approx((0, 0, 1.96**2 / (4 + 1.96**2)), abs=1e-4)


@pytest.mark.parametrize("time", [0.1 + 0.2, np.float32(0.3), float(np.float32(0.3)), "0.300000012"])
def test_an_event_a_rounding_error_after_the_horizon_counts(time):
    assert observed(np.array([time, type(time)(1)]), [1, 0], 0.3).estimate == 0.5


def test_an_event_truly_after_the_horizon_does_not_count():
    assert observed([0.30001, 1], [1, 0], 0.3).estimate == 0
    assert observed([100_000_001, 200_000_000], [1, 0], 100_000_000).estimate == 0


def test_times_that_differ_by_rounding_are_tied():
    assert observed([0.1 + 0.2, 0.3, 1], [1, 0, 0], 1).estimate == pytest.approx(1 / 3)


def test_status_coded_one_and_two():
    data = cohort().assign(status=lambda data: (data.status == 1).astype(int))
    usual = run(data, outcome=TIME_TO_EVENT | {"states": {"1": "Ill"}})
    assert_same_estimates(
        usual,
        run(data.assign(status=data.status + 1), outcome=TIME_TO_EVENT | {"censored": [1], "states": {"2": "Ill"}}),
    )


def test_destinations_that_never_occur_are_zero_and_the_others_keep_their_names():
    results = run(
        frame([1, 2, 9, 9], [2, 2, 0, 0], other=0.4), target={"predictions": {"M": {"Ill": "risk", "Dead": "other"}}}
    )
    assert [results.table.value(ILL.of(each), "observed") for each in ("Well", "Ill", "Dead")] == [0.5, 0, 0.5]


def test_the_one_subject_with_a_longer_path_is_counted():
    stays = [(1, 0, 1, "Well", "Ill"), (1, 1, 2, "Ill", "Dead"), *((each, 0, 9, "Well", "lost") for each in (2, 3, 4))]
    table = run(with_history(stays), outcome=INTERVALS, target={"estimand": "occupancy"}).table
    assert [table.value(ILL.of(each), "observed") for each in ("Ill", "Dead")] == [0, 0.25]


def test_a_predictions_file_is_joined_by_id():
    data, own_file = cohort(), {"predictions_file": "risks"}
    frames = {"data": data.drop(columns="risk"), "risks": data[["id", "risk"]].sample(frac=1, random_state=1)}
    assert_same_estimates(run(data), run(frames, target=own_file))
    assert "risks lacks 7 ids" in refusal(frames | {"risks": frames["risks"][7:]}, target=own_file)


def test_incoherent_predictions_are_reported_and_left_as_they_are():
    data = frame([1, 2, 9], [1, 2, 0], [0.7, 0.1, 0.1], other=[0.5, 0.1, 0.1])
    results = run(data, target={"predictions": {"M": {"Ill": "risk", "Dead": "other"}}})
    assert "incoherent-predictions" in codes(results)
    assert results.table.value(ILL, "predicted") == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("last", "raised"), [(0.33, False), (0.35, False), (0.32, True), (0.3301, False), (0.37, True)]
)
def test_a_sum_that_rounding_explains_is_no_finding(last, raised):
    data = frame([1, 2, 9], [1, 2, 0], 0.33, b=0.33, c=last)
    results = run(data, target={"predictions": {"M": {"Ill": "risk", "Dead": "b", "Well": "c"}}})
    assert ("incoherent-predictions" in codes(results)) == raised


def test_cnsr_in_a_transport_file(tmp_path):
    adtte = pd.DataFrame({"id": list("abcd"), "PARAMCD": "OS", "AVAL": [0, 1, 3, 8], "CNSR": [0, 2, 0, 1], "risk": 0.5})
    pyreadstat.write_xport(adtte, tmp_path / "adtte.xpt")
    outcome = {"layout": "adtte", "paramcd": "OS", "origin": "Well", "event": "Ill"}
    results = run(None, folder=tmp_path, data={"file": "adtte.xpt"}, outcome=outcome, horizon=4)
    assert results.table.value(timed(ILL, results), "observed") == pytest.approx(5 / 8)
