"""One gap, observed minus predicted, with all that its interval and its contrasts need."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from calreport.analysis.bootstrap import Replicates
from calreport.analysis.cells import Cell, Outcome
from calreport.estimators.arrays import Floats
from calreport.estimators.intervals import Interval, correlation, critical_value, length, wilson
from calreport.findings import WALD_EVENTS
from calreport.results import Verdict


@dataclass(frozen=True)
class Gap:
    observed: float
    observed_se: float
    predicted: float
    known: float
    clusters: float
    method: str
    #: The bootstrap's error of the mean prediction, and its correlation with the observed probability.
    predicted_se: float = 0.0
    correlation: float = 0.0
    #: The gap's deviations by cluster or by replicate, which other groups share. None where groups are independent.
    shared: Floats | None = None
    #: The mean prediction's deviations over the model's draws.
    draws: Floats | None = None

    @property
    def estimate(self) -> float:
        return self.observed - self.predicted

    @property
    def sampling_se(self) -> float:
        cross = 2 * self.correlation * self.observed_se * self.predicted_se
        return math.sqrt(max(0.0, self.observed_se**2 + self.predicted_se**2 - cross))

    @property
    def se(self) -> float:
        return math.hypot(self.sampling_se, 0.0 if self.draws is None else length(self.draws))

    def observed_interval(self, confidence: float) -> Interval:
        critical = critical_value(confidence, self.clusters)
        if self.method == "wald":
            return Interval.symmetric(self.observed, critical * self.observed_se)
        return wilson(self.observed, self.observed_se, self.known, critical)

    def sampling_interval(self, confidence: float) -> Interval:
        predicted = Interval.symmetric(self.predicted, critical_value(confidence, self.clusters) * self.predicted_se)
        return self.observed_interval(confidence).minus(predicted, self.correlation)

    def interval(self, confidence: float) -> Interval:
        return _with_draws(self.sampling_interval(confidence), self.draws, confidence)

    def correlation_with(self, other: "Gap") -> float:
        if self.shared is None or other.shared is None or not (self.observed_se and other.observed_se):
            return 0.0
        return correlation(self.shared, other.shared)

    def scaled(self, factor: float) -> "Gap":
        """The same gap from `factor` times as many subjects."""
        root = math.sqrt(factor)
        larger = replace(self, known=self.known * factor, clusters=self.clusters * factor)
        return replace(larger, observed_se=self.observed_se / root, predicted_se=self.predicted_se / root)

    def with_observed(self, observed: float, se: float) -> "Gap":
        return replace(self, observed=observed, observed_se=se)

    def with_predicted(self, predicted: float) -> "Gap":
        return replace(self, predicted=predicted)


@dataclass(frozen=True)
class Contrast:
    group: Gap
    versus: Gap

    @property
    def _draws(self) -> Floats | None:
        return None if self.group.draws is None or self.versus.draws is None else self.group.draws - self.versus.draws

    @property
    def se(self) -> float:
        first, second = self.group.sampling_se, self.versus.sampling_se
        variance = first**2 + second**2 - 2 * self.group.correlation_with(self.versus) * first * second
        return math.hypot(math.sqrt(max(0.0, variance)), 0.0 if self._draws is None else length(self._draws))

    def interval(self, confidence: float) -> Interval:
        first, second = self.group.sampling_interval(confidence), self.versus.sampling_interval(confidence)
        return _with_draws(first.minus(second, self.group.correlation_with(self.versus)), self._draws, confidence)


def _with_draws(interval: Interval, draws: Floats | None, confidence: float) -> Interval:
    if draws is None:
        return interval
    return interval.minus(
        Interval.symmetric(0.0, special.stdtrit(len(draws) - 1, (1 + confidence) / 2) * length(draws))
    )


def deviations(values: Floats) -> Floats:
    """Scaled so that their sum of squares is the variance. A NaN is a failed replicate and counts for nothing."""
    usable = ~np.isnan(values)
    return np.where(usable, values - values[usable].mean(), 0.0) / math.sqrt(usable.sum() - 1)


def usable(replicates: Replicates | None, cell: Cell) -> bool:
    """Resampling clusters tells nothing about a group that lies within one of them."""
    within_one_cluster = cell.target.units.cluster is not None and cell.units.cluster is None
    return replicates is not None and not within_one_cluster and np.isnan(replicates.observed).mean() <= 0.5


def make_gap(
    cell: Cell, destination: str, predicted: float, method: str, replicates: Replicates | None, draws: Floats | None
) -> Gap:
    outcome: Outcome = cell.outcome(destination)
    by_unit = cell.units.deviations(outcome.influence)
    gap = Gap(
        outcome.probability,
        length(by_unit),
        predicted,
        cell.known,
        cell.units.effective,
        "wald" if method == "wald" and cell.rarer_count(destination) >= WALD_EVENTS else "score",
        shared=None if cell.units.cluster is None else by_unit,
        draws=None if draws is None else deviations(draws.mean(axis=1)),
    )
    if replicates is None:
        return gap
    if not usable(replicates, cell):
        return replace(gap, shared=None)
    observed, predictions = deviations(replicates.observed), deviations(replicates.predicted)
    return replace(
        gap,
        method="bootstrap",
        observed_se=length(observed),
        predicted_se=length(predictions),
        correlation=correlation(observed, predictions),
        shared=observed - predictions,
    )


def verdict(interval: Interval, margin: float | None) -> Verdict | None:
    if margin is None:
        return None
    if -margin <= interval.lower and interval.upper <= margin:
        return "within-margin"
    return "outside-margin" if interval.lower > margin or interval.upper < -margin else "inconclusive"
