"""AUC, Brier score and net benefit at the horizon, each with its influence values."""

from dataclasses import dataclass

import numpy as np

from calreport.estimators.arrays import Floats, Ints, Mask, run_starts, sums_before, totals
from calreport.estimators.censoring import CensoringModel
from calreport.estimators.observed import Observed, Sample


@dataclass(frozen=True)
class Measure:
    value: float
    influence: Floats

    def __sub__(self, other: "Measure") -> "Measure":
        return Measure(self.value - other.value, self.influence - other.influence)


class HorizonWeights:
    """For those whose state at the horizon is known, the inverse of the probability of that; 0 for the others."""

    def __init__(self, sample: Sample) -> None:
        self.values = np.zeros(len(sample))
        self._strata: list[tuple[Ints | slice, CensoringModel, Ints]] = []
        for who, part in sample.by_stratum():
            model = CensoringModel(part.paths, part.covariates)
            steps = model.steps_before(part.paths.end)
            self.values[who] = np.exp(np.where(part.paths.lost, -np.inf, model.risk * model.cumulative[steps]))
            self._strata.append((who, model, steps))

    def measure(self, value: float, by_log_weight: Floats) -> Measure:
        """A statistic's influence is its derivative by each log weight, plus the effect of estimating the weights."""
        influence = by_log_weight
        for who, model, steps in self._strata:
            by_hazard = by_log_weight[who] * model.risk
            by_coefficients = model.design @ (by_hazard * model.cumulative[steps]) if len(model.design) else np.zeros(0)
            influence[who] += model.influence(
                totals(steps, by_hazard, len(model.cumulative))[None], by_coefficients[None]
            )[0]
        return Measure(value, influence)

    def mean(self, values: Floats) -> Measure:
        total = self.values.sum()
        mean = float(self.values @ values / total)
        return self.measure(mean, self.values * (values - mean) / total)


def auc(predicted: Floats, order: Ints, case: Mask, weights: HorizonWeights) -> Measure:
    """The weighted share of case-control pairs in which the case has the higher prediction; a tie counts half.

    `order` sorts the predictions. Needs at least one case and one control.
    """
    starts = np.flatnonzero(run_starts(predicted[order]))
    ordered, is_case = weights.values[order], case[order]
    cases, controls = np.add.reduceat(ordered * is_case, starts), np.add.reduceat(ordered * ~is_case, starts)
    case_total, control_total = cases.sum(), controls.sum()
    controls_below = (sums_before(controls)[:-1] + controls / 2) / control_total
    cases_above = 1 - (sums_before(cases)[:-1] + cases / 2) / case_total
    value = float(cases @ controls_below / case_total)
    sizes = np.diff(starts, append=len(order))
    as_case = np.repeat((controls_below - value) / case_total, sizes)
    as_control = np.repeat((cases_above - value) / control_total, sizes)
    by_log_weight = np.empty(len(order))
    by_log_weight[order] = ordered * np.where(is_case, as_case, as_control)
    return weights.measure(value, by_log_weight)


def brier(predicted: Floats, case: Mask, weights: HorizonWeights) -> Measure:
    return weights.mean((case - predicted) ** 2)


def scaled_brier(score: Measure, case: Mask, weights: HorizonWeights) -> Measure:
    """One minus the Brier score over that of predicting the observed probability for everybody."""
    risk = weights.mean(case.astype(np.float64))
    null = risk.value * (1 - risk.value)
    null_influence = (1 - 2 * risk.value) * risk.influence
    return Measure(1 - score.value / null, (score.value * null_influence / null - score.influence) / null)


def net_benefit(sample: Sample, treated: Mask, states: Mask, threshold: float) -> Measure:
    """True positives less weighted false positives per subject, with the risk estimated among the treated alone.

    Raises NotEstimable where the treated are not followed to the horizon.
    """
    size, who = len(sample), np.flatnonzero(treated)
    if not len(who):
        return Measure(0.0, np.zeros(size))
    fit = Observed(sample.take(who)).fit()
    share = len(who) / size
    per_treated = (float(fit.probabilities[states].sum()) - threshold) / (1 - threshold)
    influence = per_treated * (treated - share) / size
    influence[who] += share * fit.influence[states].sum(axis=0) / (1 - threshold)
    return Measure(share * per_treated, influence)
