"""The adjusted estimator against plain loops, nudged weights, repeated rows and known truths."""

import brute
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_paths import COMPETING, paths_of

from calreport.estimators import augmented, hazards
from calreport.estimators.adjusted import AdjustedFit
from calreport.estimators.observed import estimator_for
from calreport.estimators.outcome import FollowUp
from calreport.estimators.sample import Sample

ILL = np.array([False, True, False, False])
seeds = st.integers(0, 10**6)


def random_case(seed, size, *, loops, tied=True):
    """Subjects, their absorbing states, and a weight, a prediction, a date of entry and a covariate for each."""
    rng = np.random.default_rng(seed)
    moves = brute.random_graph(rng) if loops else COMPETING
    subjects = [[(0, 9, "Well", "lost")], [(0, 1, "Well", "lost")], *brute.random_subjects(rng, size, moves)]
    if not tied:
        paces = rng.uniform(0.7, 1.3, len(subjects))
        subjects = [
            [(a * pace, b * pace, *rest) for a, b, *rest in own] for own, pace in zip(subjects, paces, strict=True)
        ]
    columns = np.vstack([rng.integers(1, 4, len(subjects)), rng.random((3, len(subjects)))])
    columns[0, 0] = 1
    return subjects, [state for state in brute.STATES if state not in moves], columns


def follow_up_of(subjects, absorbing, columns):
    paths, order = paths_of(subjects, absorbing)
    weights, predicted, entry, covariate = columns[:, order]
    sample = Sample.of(len(order), weights if np.ptp(weights) else None)
    return FollowUp(paths, sample, None, covariate[None], [predicted], entry), order


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("loops", [False, True])
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("adjust", [False, True])
def test_influence_is_the_derivative_by_the_log_of_each_weight(seed, loops, tied, adjust, monkeypatch):
    monkeypatch.setattr(augmented, "BLOCK_SUBJECTS", 16)
    monkeypatch.setattr(hazards, "TOLERANCE", 1e-11)  # Differences need more digits than estimates do.
    monkeypatch.setattr(augmented, "LEAST_CAP", 1.0)
    monkeypatch.setattr(augmented, "CAP_POWER", 0.1)  # So that some weights are capped.
    follow_up, _ = follow_up_of(*random_case(seed, 28, loops=loops, tied=tied))
    estimator, own = estimator_for(follow_up, adjust=adjust), follow_up.sample.weights
    outcome = estimator.fit().outcome(~ILL)
    multipliers, some = np.random.default_rng(seed).normal(size=(2, len(own))), np.arange(0, len(own), 2)

    def estimates(weights):
        values = AdjustedFit(estimator, estimator.models.refitted(weights), weights).values[~ILL].sum(axis=0)
        among = np.average(values[some], weights=weights[some])
        return [estimator.resampled(weights / own)[~ILL].sum(), among, *(multipliers @ values)]

    expected = brute.nudged(estimates, own, step=1e-4)
    assert outcome.observed.influence == pytest.approx(expected[0], abs=1e-5)
    assert outcome.among(some).influence == pytest.approx(expected[1], abs=1e-5)
    assert outcome.through_fit(multipliers) == pytest.approx(expected[2:], abs=1e-4)
    assert outcome.through_masses(*multipliers) == pytest.approx(expected[2] - expected[3], abs=1e-4)


@given(seeds, st.integers(1, 60), st.booleans(), st.booleans())
def test_whole_weights_equal_repeated_rows_in_any_order(seed, size, loops, tied):
    subjects, absorbing, columns = random_case(seed, size, loops=loops, tied=tied)
    rows = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(subjects)), columns[0].astype(int)))
    repeated = np.vstack([np.ones(len(rows)), columns[1:, rows]])
    weighted, order = follow_up_of(subjects, absorbing, columns)
    unweighted, repeated_order = follow_up_of([subjects[row] for row in rows], absorbing, repeated)
    one, other = (estimator_for(each, adjust=True).fit() for each in (weighted, unweighted))
    assert one.probabilities == pytest.approx(other.probabilities, abs=1e-7)
    assert one.probabilities.sum() == pytest.approx(1) and one.probabilities.min() >= 0
    values = one.outcome(ILL).values
    assert values[np.argsort(order)][rows[repeated_order]] == pytest.approx(other.outcome(ILL).values, abs=1e-6)
    assert weighted.sample.average(values) == pytest.approx(one.probabilities[1], abs=1e-11)
    assert (
        pytest.approx(np.array([[1, 0, 0, 0], one.probabilities]), abs=1e-10)
        == one.over_time(np.array([-1, weighted.paths.horizon])).T
    )


@given(seeds, st.integers(1, 30))
def test_with_nothing_to_depend_on_and_few_times_competing_risks_are_aalen_johansen(seed, size):
    follow_up, _ = follow_up_of(*random_case(seed, size, loops=False))
    bare = FollowUp(follow_up.paths, follow_up.sample, predictions=[np.full(size + 2, 0.3)])
    fit, plain = (estimator_for(bare, adjust=adjust).fit() for adjust in (True, False))
    positions = np.arange(bare.paths.horizon + 1)
    assert fit.probabilities == pytest.approx(plain.probabilities, abs=1e-10)
    assert fit.over_time(positions) == pytest.approx(plain.over_time(positions), abs=1e-10)
