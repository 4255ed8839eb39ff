"""AUC, Brier score and net benefit at the horizon, each with its influence values. All arrays are (subjects)."""

import numpy as np

from calreport.estimators.arrays import Floats, Mask
from calreport.estimators.outcome import Outcome
from calreport.estimators.ranking import Ranking
from calreport.estimators.sample import Measure, Sample


def _from_masses(value: float, by_case: Floats, by_control: Floats, outcome: Outcome, sample: Sample) -> Measure:
    """A statistic with its influence, from its derivatives by each subject's weighted masses as case and control."""
    cases, controls = outcome.masses
    by_case, by_control = sample.weigh(by_case), sample.weigh(by_control)
    return Measure(value, by_case * cases + by_control * controls + outcome.through_masses(by_case, by_control))


def auc(ranking: Ranking, outcome: Outcome, sample: Sample) -> Measure:
    """Σᵢ Σⱼ caseᵢ controlⱼ [pᵢ > pⱼ] / (Σ case · Σ control), where a tie counts half and everybody without the outcome
    is a control (Blanche et al., Stat Med 2013;32:5381). Needs cases and controls."""
    cases, controls = (sample.weigh(each) for each in outcome.masses)
    case_total, control_total = cases.sum(), controls.sum()
    controls_below = ranking.total_below(controls) / control_total
    cases_above = 1 - ranking.total_below(cases) / case_total
    value = float(cases @ controls_below / case_total)
    by_case, by_control = (controls_below - value) / case_total, (cases_above - value) / control_total
    return _from_masses(value, by_case, by_control, outcome, sample)


def brier(predicted: Floats, outcome: Outcome, sample: Sample) -> Measure:
    """Σ (case·(1 − p)² + control·p²) / Σ (case + control) (Graf et al., Stat Med 1999;18:2529)."""
    cases, controls = (sample.weigh(each) for each in outcome.masses)
    total = cases.sum() + controls.sum()
    if_case, if_control = (1 - predicted) ** 2, predicted**2
    value = float((cases @ if_case + controls @ if_control) / total)
    return _from_masses(value, (if_case - value) / total, (if_control - value) / total, outcome, sample)


def share_of_cases(outcome: Outcome, sample: Sample) -> Measure:
    """Σ case / Σ (case + control), which is the Brier score of predicting 0."""
    return brier(np.zeros(sample.heads), outcome, sample)


def scaled_brier(score: Measure, risk: Measure) -> Measure:
    """1 − Brier / r(1 − r), with the score of predicting the risk r for all (Kattan and Gerds, DPR 2018;2:7)."""
    null = risk.value * (1 - risk.value)
    share = score.value / null
    return Measure(1 - share, (share * (1 - 2 * risk.value) * risk.influence - score.influence) / null)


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
