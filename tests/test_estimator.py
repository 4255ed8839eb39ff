"""The Aalen-Johansen estimator against exact fractions, and its influence values against nudged case weights."""

import brute
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ILL, INTERVALS, run, with_history

from calreport.estimators import products
from calreport.estimators.censoring import RIDGE
from calreport.estimators.history import CENSORED, History, whereabouts
from calreport.estimators.observed import Observed, Sample
from calreport.estimators.paths import follow
from calreport.estimators.performance import HorizonWeights, auc, brier

HORIZON = 5
NAMED = INTERVALS | {"states": {name: name for name in brute.STATES}}
COMPETING = {"Well": ["Ill", "Dead"]}
seeds = st.integers(0, 10**6)


def paths_of(subjects, absorbing):
    """The product's paths, and each one's position among the subjects."""
    rows = [(index, *stay) for index, stays in enumerate(subjects) for stay in stays]
    subject, start, stop, source, to = map(np.array, zip(*rows, strict=True))
    number = {name: index for index, name in enumerate(brute.STATES)} | {"lost": CENSORED}
    states = [np.array([number[name] for name in names]) for names in (source, to)]
    history = History(len(subjects), np.isin(brute.STATES, absorbing), subject, 1.0 * start, 1.0 * stop, *states)
    return follow(history, whereabouts(history, 0, 0).stay, 0, 0, HORIZON, first_exit=False)


def nudged(estimate, size, step=1e-5):
    def at(index, change):
        weights = np.ones(size)
        weights[index] += change
        return np.array(estimate(weights), dtype=float)

    return np.array([(at(index, step) - at(index, -step)) / (2 * step) for index in range(size)]).T


def analyse(subjects, rng, **target):
    stays = [(index, *stay) for index, each in enumerate(subjects) for stay in each]
    frames = with_history([stays[index] for index in rng.permutation(len(stays))])
    results = run(frames, outcome=NAMED, target={"estimand": "occupancy"} | target, analysis={"parts": ["gaps"]})
    return {state: results.table.value(ILL.of(state), "observed") for state in results.targets[0].states}


def assert_matches(got, exact):
    if exact is None:
        assert set(got.values()) == {None}
    else:
        assert {state: got.get(state, 0) for state in exact} == pytest.approx(
            {k: float(v) for k, v in exact.items()}, abs=1e-12
        )


def unambiguous(subjects):
    """A round trip within one instant at time 0 does not show where it began, once rows are shuffled."""
    kept = [stays for stays in subjects if sum(stop == 0 for _, stop, _, _ in stays) <= 1]
    return kept + [[(0, 9, "Well", "lost")]] * (2 - len(kept))  # A target needs two subjects.


@given(seeds, st.integers(1, 14))
def test_occupancy_on_random_graphs_with_shuffled_rows_equals_exact_fractions(seed, size):
    rng = np.random.default_rng(seed)
    subjects = unambiguous(brute.random_subjects(rng, size, brute.random_graph(rng)))
    assert_matches(analyse(subjects, rng), brute.aalen_johansen(subjects, HORIZON))


@given(seeds, st.integers(1, 14))
def test_first_exit_equals_exact_fractions(seed, size):
    rng = np.random.default_rng(seed)
    subjects = unambiguous(brute.random_subjects(rng, size, brute.random_graph(rng)))
    exact = brute.aalen_johansen([stays[:1] for stays in subjects], HORIZON, absorbing=brute.STATES[1:])
    assert_matches(analyse(subjects, rng, estimand="first-exit"), exact)


@given(seeds)
def test_landmark_equals_exact_fractions_among_those_in_the_origin(seed):
    rng = np.random.default_rng(seed)
    subjects = [
        *unambiguous(brute.random_subjects(rng, 30, brute.random_graph(rng))),
        *[[(0, 1, "Well", "Ill"), (1, 4, "Ill", "lost")]] * 2,
    ]
    chosen = [stays for stays in subjects if brute.state_after(stays, 2) == "Ill" and stays[-1][1] > 2]
    later = [[(start - 2, stop - 2, source, to) for start, stop, source, to in stays if stop > 2] for stays in chosen]
    assert_matches(analyse(subjects, rng, origin="Ill", landmark=2), brute.aalen_johansen(later, HORIZON, origin="Ill"))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("adjustment", ["plain", "strata", "covariates"])
@pytest.mark.parametrize("loops", [True, False])
def test_influence_is_the_derivative_by_each_case_weight(seed, adjustment, loops, monkeypatch):
    monkeypatch.setattr(products, "BLOCK_SIZE", 32)  # So that the products cross blocks.
    rng = np.random.default_rng(seed)
    moves = brute.random_graph(rng) if loops else COMPETING
    absorbing = [state for state in brute.STATES if state not in moves]
    subjects = [[(0, 9, "Well", "lost")]] * 2 + [[(0, 1, "Well", "lost")]] + brute.random_subjects(rng, 15, moves)
    strata, covariates = np.arange(len(subjects)) % 2, rng.normal(size=(len(subjects), 2))

    def estimate(weights):
        if adjustment == "covariates":
            parts = [(subjects, brute.censoring_weight(subjects, covariates, HORIZON, weights, RIDGE), 1)]
        else:
            layers = [slice(0, None, 2), slice(1, None, 2)] if adjustment == "strata" else [slice(None)]
            parts = [
                (subjects[own], lambda index, _, own=own: weights[own][index], weights[own].sum() / weights.sum())
                for own in layers
            ]
        return sum(
            share * np.array(list(brute.aalen_johansen(own, HORIZON, weight, absorbing=absorbing).values()), float)
            for own, weight, share in parts
        )

    paths, order = paths_of(subjects, absorbing)
    sample = Sample(
        paths,
        strata[order] if adjustment == "strata" else None,
        covariates[order].T if adjustment == "covariates" else None,
    )
    fit = Observed(sample).fit()
    assert fit.probabilities == pytest.approx(estimate(np.ones(len(subjects))), abs=1e-8)
    assert fit.influence == pytest.approx(nudged(estimate, len(subjects))[:, order], abs=1e-6)
    weights = rng.integers(1, 4, len(subjects)).astype(float)
    assert Observed(sample).probabilities(weights[order]) == pytest.approx(estimate(weights), abs=1e-8)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("cox", [False, True])
def test_auc_and_brier_and_their_influence_equal_a_count_over_all_pairs(seed, cox):
    rng = np.random.default_rng(seed)
    subjects = [
        [(0, 9, "Well", "lost")],
        [(0, 1, "Well", "lost")],
        [(0, 2, "Well", "Ill")],
        *brute.random_subjects(rng, 20, COMPETING),
    ]
    ends, to = (np.array([stays[0][index] for stays in subjects]) for index in (1, 3))
    lost, case = (to == "lost") & (ends < HORIZON), (to == "Ill") & (ends <= HORIZON)
    predicted, covariates = rng.integers(1, 8, len(subjects)) / 8, rng.normal(size=(len(subjects), 1))

    def estimate(own):
        def kaplan_meier(index, time):
            chances = [
                1 - own[lost & (ends == at)].sum() / own[(ends > at) | (lost & (ends == at))].sum()
                for at in set(ends[lost])
                if at < time
            ]
            return own[index] / np.prod(chances)

        weight = brute.censoring_weight(subjects, covariates, HORIZON, own, RIDGE) if cox else kaplan_meier
        weights = np.array([0 if lost[index] else weight(index, min(end, HORIZON)) for index, end in enumerate(ends)])
        pairs = np.outer(weights * case, weights * ~case)
        wins = (np.sign(predicted[:, None] - predicted) + 1) / 2
        return (pairs * wins).sum() / pairs.sum(), np.average((case - predicted) ** 2, weights=weights)

    paths, order = paths_of(subjects, ["Ill", "Worse", "Dead"])
    weights = HorizonWeights(Sample(paths, None, covariates[order].T if cox else None))
    measures = (
        auc(predicted[order], np.argsort(predicted[order]), case[order], weights),
        brier(predicted[order], case[order], weights),
    )
    assert [each.value for each in measures] == pytest.approx(estimate(np.ones(len(subjects))), abs=1e-9)
    assert np.array([each.influence for each in measures]) == pytest.approx(
        nudged(estimate, len(subjects))[:, order], abs=1e-6
    )
