"""The estimator for censoring that depends on covariates: the weighted mean of the values in augmented.py.

A subject's influence on a sum Σ m_i V_i has two parts: its own term, and what it does to every V through the working
models θ. The second is (Σ m_i ∂V_i/∂θ) · ∂θ/∂log w, where the sum comes from augmented.py and the rest from hazards.py.
The steps, the terms and the caps on the weights are held fixed.
"""

from dataclasses import dataclass

import numpy as np

from calreport.estimators.aalen_johansen import AalenJohansen
from calreport.estimators.arrays import Floats, Ints, Mask, snap_probabilities, sums_before, totals
from calreport.estimators.augmented import Journeys, weight_caps
from calreport.estimators.lazy import lazy
from calreport.estimators.outcome import Estimator, FollowUp, NotEstimable
from calreport.estimators.sample import Measure
from calreport.estimators.steps import Steps, all_moves
from calreport.estimators.terms import working_terms
from calreport.estimators.working_models import WorkingModels, fit_working_models

#: In a larger sample, so many subjects stand for all in Σ m_i ∂V_i/∂θ. That bears on the error, and on no estimate.
REPRESENTATIVES = 10_000


def adjusted_estimator(follow_up: FollowUp, *, adjust: bool) -> Estimator:
    """With complete follow-up there is nothing to adjust for, and each value is the outcome itself."""
    return Adjusted(follow_up, adjust=adjust) if follow_up.paths.lost.any() else AalenJohansen(follow_up)


@dataclass(frozen=True)
class Representatives:
    """Some `subjects`, with how many times its own weight each one stands for."""

    subjects: Ints
    factor: Floats
    journeys: Journeys


class Adjusted:
    """Needs somebody who is lost. Without `adjust`, censoring depends on the study's covariates alone."""

    def __init__(self, follow_up: FollowUp, *, adjust: bool) -> None:
        self.follow_up, self.adjust = follow_up, adjust
        self.steps = Steps(follow_up.paths, follow_up.sample)
        terms, self.covariate_count = working_terms(follow_up, adjust=adjust)
        caps = weight_caps(follow_up.paths, follow_up.sample, self.steps)
        self.journeys = Journeys(follow_up.paths, terms, self.steps, caps)

    def take(self, subjects: Ints) -> Estimator:
        return adjusted_estimator(self.follow_up.take(subjects), adjust=self.adjust)

    def fit(self) -> "AdjustedFit":
        if not self.follow_up.paths.at_risk(self.follow_up.paths.horizon):
            self.plain.fit()  # The working model is never carried beyond everybody's follow-up.
        return AdjustedFit(self, self.models, self.follow_up.sample.weights)

    def resampled(self, counts: Floats) -> Floats:
        paths = self.follow_up.paths
        if not counts[paths.end == paths.horizon].any():
            self.plain.resampled(counts)
        weights = self.follow_up.sample.weigh(counts)
        return AdjustedFit(self, self.models.refitted(weights), weights).probabilities

    @lazy
    def plain(self) -> AalenJohansen:
        return AalenJohansen(self.follow_up)

    @lazy
    def models(self) -> WorkingModels:
        def fit(journeys: Journeys, weights: Floats | None, near: WorkingModels | None = None) -> WorkingModels:
            only = None if self.adjust else self.covariate_count
            return fit_working_models(journeys.paths, weights, journeys.terms, self.steps, only=only, near=near)

        sample = self.follow_up.sample
        rough = fit(self.representatives.journeys, None) if sample.heads > 2 * REPRESENTATIVES else None
        return fit(self.journeys, sample.weights, rough)

    @lazy
    def representatives(self) -> Representatives:
        """Everybody, or a systematic sample with chances in proportion to the weights."""
        sample = self.follow_up.sample
        if sample.heads <= REPRESENTATIVES:
            return Representatives(np.arange(sample.heads), np.ones(sample.heads), self.journeys)
        order, weights = _order_by_content(self.follow_up), sample.weigh(np.ones(sample.heads))
        stride = sample.total_weight / REPRESENTATIVES
        drawn = order[np.searchsorted(np.cumsum(weights[order]), (np.arange(REPRESENTATIVES) + 0.5) * stride)]
        subjects, times = np.unique(drawn, return_counts=True)
        return Representatives(subjects, times * stride / weights[subjects], self.journeys.take(subjects))


def _order_by_content(follow_up: FollowUp) -> Ints:
    """The subjects by their end, their final state and then a blend of all else, so that row order plays no part."""
    paths = follow_up.paths
    columns = [*follow_up.predictions, *(() if follow_up.covariates is None else follow_up.covariates)]
    if follow_up.entry is not None:
        columns.append(follow_up.entry)
    if paths.stays is not None:
        moves = all_moves(paths)
        columns.append(totals(moves.subject, (moves.stop + 1) * np.sqrt(moves.destination + 2.0), len(paths)))
    blend = np.zeros(len(paths))
    for number, column in enumerate(columns):
        blend += column * (np.sqrt(number + 2) / (np.abs(column).max() or 1))
    within_end = paths.final + 1.5 + blend / (1 + 2 * np.abs(blend).max())
    return np.argsort(paths.end + within_end / (len(paths.absorbing) + 1))


class AdjustedFit:
    def __init__(self, estimator: Adjusted, models: WorkingModels, weights: Floats | None) -> None:
        self.estimator, self.models, self.journeys = estimator, models, estimator.journeys
        self.paths, self.sample = estimator.follow_up.paths, estimator.follow_up.sample
        self.values = np.empty((len(self.paths.absorbing), len(self.paths)))
        for block in self.journeys.blocks(models):
            self.values[:, block.who] = block.values()
        means = _finite(np.average(self.values, axis=1, weights=weights))
        self.probabilities = _as_probabilities(means)
        self.values += (self.probabilities - means)[:, None]
        #: By set of states. Several models' statistics ask for the same outcome.
        self.observed: dict[bytes, Measure] = {}
        self.sensitivities: dict[bytes, list[Floats]] = {}

    def outcome(self, states: Mask) -> "AdjustedOutcome":
        return AdjustedOutcome(self, states)

    @lazy
    def stranded(self) -> Floats:
        if self.paths.stays is None:
            return np.zeros(len(self.probabilities))
        return self.estimator.plain.fit().stranded

    def over_time(self, positions: Ints) -> Floats:
        """The estimate at the end of each step, and between those in proportion to the moves."""
        steps, weights = self.estimator.steps, self.sample.weigh(np.ones(len(self.paths))) / self.sample.total_weight
        flows = np.sum([block.flows(weights[block.who]) for block in self.journeys.blocks(self.models)], axis=0)
        step = steps.of(positions)
        held = sums_before(flows)[:, step] + flows[:, step] * steps.moves.fraction(positions, "right")
        held[self.paths.origin] += 1
        return _as_probabilities(held)

    def chance_of_follow_up(self) -> Floats:
        return np.concatenate([block.chance_of_follow_up() for block in self.journeys.blocks(self.models)])

    def censoring_weights(self) -> Floats:
        return np.concatenate([block.last_weight for block in self.journeys.blocks(self.models)])[~self.paths.lost]


class AdjustedOutcome:
    is_modelled = True

    def __init__(self, fit: AdjustedFit, states: Mask) -> None:
        self.fit, self.states, self.key, self.sample = fit, states, states.tobytes(), fit.sample

    @lazy
    def values(self) -> Floats:
        if np.count_nonzero(self.states) == 1:
            return self.fit.values[np.argmax(self.states)]
        return self.fit.values[self.states].sum(axis=0)

    @property
    def observed(self) -> Measure:
        if self.key not in self.fit.observed:
            probability = float(snap_probabilities(self.fit.probabilities[self.states].sum()))
            shares = self.sample.weigh(np.full((1, self.sample.heads), 1 / self.sample.total_weight))
            influence = self.sample.mean(self.values).influence + self.through_fit(shares)[0]
            self.fit.observed[self.key] = Measure(probability, influence)
        return self.fit.observed[self.key]

    def among(self, subjects: Ints) -> Measure:
        chosen = np.zeros(self.sample.heads, dtype=bool)
        chosen[subjects] = True
        mean = self.sample.mean_among(self.values, chosen)
        shares = self.sample.weigh(chosen / self.sample.weight_of(chosen))
        probability = float(snap_probabilities(np.asarray(mean.value)))
        return Measure(probability, mean.influence + self.through_fit(shares[None])[0])

    def _sensitivities(self) -> list[Floats]:
        """Per working model, the derivatives (steps, representatives) of the values by the log hazards."""
        if self.key not in self.fit.sensitivities:
            blocks = self.fit.estimator.representatives.journeys.blocks(self.fit.models)
            by_block = [block.sensitivities(self.states) for block in blocks]
            self.fit.sensitivities[self.key] = [np.concatenate(each, axis=1) for each in zip(*by_block, strict=True)]
        return self.fit.sensitivities[self.key]

    def through_fit(self, multipliers: Floats) -> Floats:
        few = self.fit.estimator.representatives
        standing_for = multipliers[:, few.subjects] * few.factor
        influence = np.zeros(multipliers.shape)
        for hazard, sensitivity in zip(self.fit.models.hazards(), self._sensitivities(), strict=True):
            terms = few.journeys.terms[: len(hazard.coefficients)]
            by_coefficients = (standing_for * sensitivity.sum(axis=0)) @ terms.T
            by_log_baseline, subject = standing_for @ sensitivity.T, hazard.transition.exposure.subject
            if self.fit.paths.stays is None:
                hazard.add_influence(by_log_baseline, by_coefficients, influence)
            else:
                by_stay = np.zeros((len(multipliers), len(subject)))
                hazard.add_influence(by_log_baseline, by_coefficients, by_stay)
                influence += totals(subject, by_stay, self.sample.heads)
        return _finite(influence)

    @lazy
    def masses(self) -> tuple[Floats, Floats]:
        return self.values, 1 - self.values

    def through_masses(self, by_case: Floats, by_control: Floats) -> Floats:
        return self.through_fit((by_case - by_control)[None])[0]


def _as_probabilities(means: Floats) -> Floats:
    """Means (states, ...) sum to 1, but a rare state's can fall just below 0. It is then 0, and the others shrink."""
    kept = np.maximum(means, 0)
    return snap_probabilities(kept / kept.sum(axis=0))


def _finite(values: Floats) -> Floats:
    if not np.isfinite(values.sum()):
        raise NotEstimable
    return values
