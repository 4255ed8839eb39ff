"""The multi-state layouts: what they accept, what they refuse, and who is in a cohort."""

import numpy as np
import pandas as pd
import pytest
from support import INTERVALS, WHOLE, assert_same_estimates, example, refusal, run, with_history

from calreport.resources import EXAMPLES

OCCUPANCY = {"estimand": "occupancy"}
NEIGHBOUR = (9, 0, 9, "Well", "Ill")


def analyse(stays, **target):
    return run(with_history(stays), outcome=INTERVALS, target=OCCUPANCY | target)


def accounting(results, target="T"):
    return {each.row: each.value for each in results.tallies if each.table == "accounting" and each.target == target}


@pytest.mark.parametrize(
    ("stays", "message"),
    [
        ([(1, 0, 3, "Well", "Ill"), (1, 2, 5, "Ill", "lost")], "rows 1, 2: a subject's stays overlap"),
        ([(1, 0, 3, "Well", "Ill"), (1, 0, 3, "Well", "Ill")], "rows 1, 2: a subject's stays overlap"),
        ([(1, 0, 3, "Well", "Ill"), (1, 4, 5, "Ill", "lost")], "rows 1, 2: there is a gap"),
        ([(1, 0, 3, "Well", "Ill"), (1, 3, 5, "Well", "lost")], "rows 1, 2: a stay starts in another state"),
        ([(1, 0, 3, "Well", "Dead"), (1, 3, 5, "Dead", "Ill")], "row 2: a move out of an absorbing state"),
        ([(1, 0, 3, "Well", "Dead"), (1, 3, 5, "Ill", "lost")], "rows 1, 2: a stay follows a move into an absorbing"),
        ([(1, 3, 2, "Well", "Ill")], "row 1: the stay stops before it starts"),
        ([(1, -1, 2, "Well", "Ill")], "row 1: the time is negative"),
        ([(1, 0, 2, "Well", "Deda")], 'row 1: unknown code "Deda"'),
        ([(1, 0, None, "Well", "Ill")], "row 1: the value is missing"),
    ],
)
def test_a_broken_history_is_refused_with_its_rows(stays, message):
    assert message in refusal(with_history([*stays, NEIGHBOUR]), outcome=INTERVALS, target=OCCUPANCY)


@pytest.mark.parametrize("goes_on", ["lost", "Well"])
@pytest.mark.parametrize("target", [{}, {"estimand": "first-exit"}, {"landmark": 1}, {"landmark": "entry"}])
def test_a_stay_split_over_rows_is_one_stay(goes_on, target):
    rest = [(1, 3, 9, "Ill", "lost"), (2, 0, 4, "Well", "Dead"), NEIGHBOUR]
    split = [(1, 0, 0.1 + 0.2, "Well", goes_on), (1, 0.3, 1, "Well", goes_on), (1, 1, 3, "Well", "Ill")]
    assert_same_estimates(analyse([(1, 0, 3, "Well", "Ill"), *rest], **target), analyse(rest + split[::-1], **target))


def test_a_forgotten_absorbing_state_is_refused():
    frames = with_history([(each, 0, 1 + each, "Well", "Dead" if each < 12 else "lost") for each in range(20)])
    named = INTERVALS | {"states": {name: name for name in ("Well", "Ill", "Dead")}}
    for absorbing in ([], ["Ill"]):
        assert 'followed after entering "Dead"' in refusal(
            frames, outcome=named | {"absorbing": absorbing}, target=OCCUPANCY
        )


MIXED = [
    *[(1, 0, 2, "Well", "Ill"), (1, 2, 9, "Ill", "lost")],
    *[(2, 0, 4, "Ill", "Dead")],
    *[(3, 1, 3, "Well", "Ill"), (3, 3, 9, "Ill", "lost")],
    *[(4, 0, 2, "Well", "lost")],
    *[(5, 0, 1, "Well", "Dead")],
    *[(6, 5, 9, "Well", "lost")],
]


def test_those_who_start_elsewhere_or_enter_late_are_accounted_for():
    assert accounting(analyse(MIXED)) == {
        "In the data": 6,
        "In Ill at the prediction time": 1,
        "Entered the study after the prediction time": 2,
    }


def test_a_landmark_takes_the_state_after_its_moves_and_needs_follow_up_beyond_it():
    results = analyse([*MIXED, (7, 0, 9, "Well", "lost")], landmark=2)
    assert results.table.value(WHOLE._replace(landmark=2), "n") == 2
    assert accounting(results) == {
        "In the data": 7,
        "In Ill at the prediction time": 2,
        "In Dead at the prediction time": 1,
        "Follow-up ended by the prediction time": 1,
        "Entered the study after the prediction time": 1,
    }


def test_entry_starts_each_clock_at_the_first_entry():
    table = analyse([*MIXED, (7, 0, 3, "Well", "Ill")], origin="Ill", landmark="entry", horizon=4).table
    (size,), (observed,) = table.rows("n"), table.rows("observed", destination="Dead")
    assert size.estimate == 3
    assert observed.estimate == pytest.approx(1 / 3)


def test_probability_in_a_state_that_nobody_is_followed_in_is_reported_with_its_amount():
    stays = [
        (1, 0, 1, "Well", "Ill"),
        (1, 1, 2, "Ill", "lost"),
        *((each, 0, 9, "Well", "lost") for each in range(2, 21)),
    ]
    (finding,) = [each for each in analyse(stays).findings if each.code == "sparse-risk-set"]
    assert finding.destination == "Ill"
    assert "5.0%" in finding.message


def test_every_subject_is_accounted_for_in_rotterdam():
    results = example("rotterdam").results
    for target in results.study.targets:
        total, *absent = accounting(results, target.name).values()
        (size,) = results.table.rows("n", target=target.name, grouping=None)
        assert total - sum(absent) == size.estimate


def test_a_history_without_a_subject_or_a_subject_without_a_history_is_not_dropped_silently():
    frames = with_history([(1, 0, 9, "Well", "Ill"), (2, 0, 9, "Well", "lost"), (3, 0, 9, "Well", "lost")])
    frames["data"]["id"] = [1, 2, 4]
    message = refusal(frames, outcome=INTERVALS)
    assert "history has no rows for 1 id" in message
    assert "data has no row for 1 id" in message
    results = run(frames, outcome=INTERVALS, data={"missing": "exclude"})
    assert results.table.value(WHOLE, "n") == 2
    assert [each.code for each in results.findings].count("excluded-subjects") == 2


def test_intervals_msdata_and_wide_agree_on_rotterdam():
    names = {"Disease-free": "Well", "Recurrence": "Ill", "Death": "Dead", "censored": "lost"}
    history = pd.read_csv(EXAMPLES / "rotterdam" / "history.csv").replace(names)
    data = pd.read_csv(EXAMPLES / "rotterdam" / "cohort.csv").rename(columns={"occupy_recurrence": "risk"})
    changes = {"target": OCCUPANCY | {"landmark": 365}, "horizon": 1826}
    expected = run({"data": data, "history": history}, outcome=INTERVALS, **changes)

    number = {"Well": 1, "Ill": 2, "Dead": 3}
    rows = [
        (id_, number[source], number[other], start, stop, int(to == other))
        for id_, start, stop, source, to in history.itertuples(index=False)
        for other in ("Ill", "Dead")
        if other != source
    ]
    msdata = pd.DataFrame(rows, columns=["id", "from", "to", "Tstart", "Tstop", "status"]).sample(
        frac=1, random_state=0
    )
    outcome = {
        "layout": "msdata",
        "file": "ms",
        "origin": "Well",
        "absorbing": ["Dead"],
        "states": {v: k for k, v in number.items()},
    }
    assert_same_estimates(expected, run({"data": data, "ms": msdata}, outcome=outcome, **changes))

    first, last = (getattr(history.groupby("id"), end)().loc[data.id] for end in ("first", "last"))
    wide = data.assign(
        ill=first.stop.values,
        ill_s=np.int8(first.to == "Ill"),
        dead=last.stop.values,
        dead_s=np.int8(last.to == "Dead"),
    )
    assert_same_estimates(expected, run(wide, outcome=wide_outcome("Ill", "Dead"), **changes))


def wide_outcome(*states, **more):
    columns = {name: {"time": name.lower(), "status": f"{name.lower()}_s"} for name in states}
    return {"layout": "wide", "origin": "Well", "absorbing": ["Dead"], "states": columns} | more


def test_wide_follows_the_allowed_transitions_where_two_states_are_entered_at_once():
    data = pd.DataFrame(
        {
            "id": [1, 2],
            "risk": 0.5,
            "ill": 1,
            "ill_s": 1,
            "weak": 3,
            "weak_s": 1,
            "both": 3,
            "both_s": 1,
            "dead": 9,
            "dead_s": 0,
        }
    )
    transitions = {"Well": ["Ill", "Weak", "Dead"], "Ill": ["Both", "Dead"], "Weak": ["Both", "Dead"], "Both": ["Dead"]}
    results = run(data, outcome=wide_outcome("Ill", "Weak", "Both", "Dead", transitions=transitions), target=OCCUPANCY)
    assert {(each.row, each.column) for each in results.tallies if each.table == "transitions"} == {
        ("Well", "Ill"),
        ("Ill", "Both"),
    }


def test_wide_refuses_an_entry_after_death():
    data = pd.DataFrame({"id": [1, 2], "risk": 0.5, "ill": [4, 9], "ill_s": [1, 0], "dead": [2, 9], "dead_s": [1, 0]})
    assert "row 1: a state is entered after an absorbing one" in refusal(data, outcome=wide_outcome("Ill", "Dead"))


def test_msdata_refuses_two_moves_from_one_stay():
    msdata = pd.DataFrame({"id": 1, "from": 1, "to": [2, 3], "Tstart": 0, "Tstop": 2, "status": 1})
    outcome = {"layout": "msdata", "file": "ms", "origin": "Well", "states": {1: "Well", 2: "Ill", 3: "Dead"}}
    assert "rows 1, 2: one stay ends in more than one move" in refusal(
        {"data": pd.DataFrame({"id": [1], "risk": 0.5}), "ms": msdata}, outcome=outcome
    )


@pytest.mark.parametrize("seed", range(3))
def test_without_from_each_stay_is_in_the_state_last_entered(seed):
    stays = [
        *[(1, 0, 1, "Well", "lost"), (1, 1, 2, "Well", "Ill"), (1, 2, 3, "Ill", "lost"), (1, 3, 4, "Ill", "Dead")],
        *[(2, 0, 1, "Well", "Ill"), (2, 1, 3, "Ill", "Well"), (2, 3, 9, "Well", "lost")],
        *[(3, 0, 2, "Well", "Ill"), (3, 2, 2, "Ill", "Dead"), (4, 0, 3, "Well", "Ill"), (4, 3, 8, "Ill", "lost")],
    ]
    frames = with_history(stays)
    frames["history"] = frames["history"].drop(columns="from").sample(frac=1, random_state=seed)
    results = run(frames, outcome=INTERVALS | {"from": None}, target=OCCUPANCY)
    observed = {state: results.table.value(WHOLE.of(state), "observed") for state in ("Well", "Ill", "Dead")}
    assert observed == pytest.approx({"Well": 1 / 4, "Ill": 1 / 4, "Dead": 1 / 2})
    assert_same_estimates(results, analyse(stays))
