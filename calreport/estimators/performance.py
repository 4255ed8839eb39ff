"""AUC, Brier score and net benefit at the horizon, each with its influence values. All arrays are (subjects)."""

import numpy as np

from calreport.estimators.arrays import Floats, Ints, Mask, run_starts, sums_before
from calreport.estimators.outcome import Outcome
from calreport.estimators.sample import Measure, Sample


def _from_masses(value: float, by_case: Floats, by_control: Floats, outcome: Outcome, sample: Sample) -> Measure:
    """A statistic with its influence, from its derivatives by each subject's weighted masses as case and control."""
    cases, controls = outcome.masses
    by_case, by_control = sample.weigh(by_case), sample.weigh(by_control)
    return Measure(value, by_case * cases + by_control * controls + outcome.through_masses(by_case, by_control))


def auc(predicted: Floats, order: Ints, outcome: Outcome, sample: Sample) -> Measure:
    """Σᵢ Σⱼ caseᵢ controlⱼ [pᵢ > pⱼ] / (Σ case · Σ control), where a tie counts half and everybody without the outcome
    is a control (Blanche et al., Stat Med 2013;32:5381). `order` sorts the predictions. Needs cases and controls."""
    cases, controls = (sample.weigh(each)[order] for each in outcome.masses)
    starts = np.flatnonzero(run_starts(predicted[order]))
    tied = len(starts) < len(order)
    if tied:
        cases, controls = np.add.reduceat(cases, starts), np.add.reduceat(controls, starts)
    case_total, control_total = cases.sum(), controls.sum()
    controls_below = (sums_before(controls)[:-1] + controls / 2) / control_total
    cases_above = 1 - (sums_before(cases)[:-1] + cases / 2) / case_total
    value = float(cases @ controls_below / case_total)

    def by_subject(by_prediction: Floats) -> Floats:
        values = np.empty(len(order))
        values[order] = np.repeat(by_prediction, np.diff(starts, append=len(order))) if tied else by_prediction
        return values

    by_case, by_control = (controls_below - value) / case_total, (cases_above - value) / control_total
    return _from_masses(value, by_subject(by_case), by_subject(by_control), outcome, sample)


def brier(predicted: Floats, outcome: Outcome, sample: Sample) -> Measure:
    """Σ (case·(1 − p)² + control·p²) / Σ (case + control) (Graf et al., Stat Med 1999;18:2529)."""
    cases, controls = (sample.weigh(each) for each in outcome.masses)
    total = cases.sum() + controls.sum()
    if_case, if_control = (1 - predicted) ** 2, predicted**2
    value = float((cases @ if_case + controls @ if_control) / total)
    return _from_masses(value, (if_case - value) / total, (if_control - value) / total, outcome, sample)


def null_brier(outcome: Outcome, sample: Sample) -> Measure:
    """That of predicting the share of cases for everybody. It is a minimum, so the share's error adds nothing."""
    cases, controls = (sample.weigh(each).sum() for each in outcome.masses)
    return brier(np.full(sample.heads, cases / (cases + controls)), outcome, sample)


def scaled_brier(score: Measure, null: Measure) -> Measure:
    """1 − Brier / null Brier (Kattan and Gerds, Diagn Progn Res 2018;2:7)."""
    share = score.value / null.value
    return Measure(1 - share, (share * null.influence - score.influence) / null.value)


def net_benefit(treated: Mask, threshold: float, outcome: Outcome, sample: Sample) -> Measure:
    """s (O − t) / (1 − t), where s is the share treated and O their observed probability (Vickers et al., BMC Med
    Inform Decis Mak 2008;8:53). Raises NotEstimable where the treated are not followed to the horizon."""
    if not treated.any():
        return Measure(0.0, np.zeros(sample.heads))
    share = sample.mean(treated.astype(np.float64))
    risk = outcome.observed if treated.all() else outcome.among(np.flatnonzero(treated))
    per_treated = (risk.value - threshold) / (1 - threshold)
    influence = per_treated * share.influence + share.value * risk.influence / (1 - threshold)
    return Measure(share.value * per_treated, influence)
