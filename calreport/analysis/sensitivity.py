"""How far the gaps move under informative censoring, without a few subjects, and with other cut points."""

import numpy as np
from scipy import special

from calreport.analysis.cells import Cell, Outcome, Place, reason
from calreport.analysis.gap import Gap, make_gap, verdict
from calreport.analysis.recorder import Recorder
from calreport.estimators.aalen_johansen import NotEstimable
from calreport.estimators.arrays import Floats
from calreport.estimators.observed import Observed
from calreport.findings import INFLUENTIAL_COUNT
from calreport.formatting import plain
from calreport.inputs.groupings import Grouping, band_codes
from calreport.inputs.targets import TargetCohort
from calreport.results import Key

#: Only as covariates of censoring, predictions are kept this far from 0 and 1, whose logits are infinite.
LOGIT_BOUND = 1e-4
#: Where removing subjects moves a gap by less than this many standard errors, the first-order answer is exact enough.
REFIT_ABOVE = 0.1
#: A shifted cut moves about this share of the smaller neighbouring band, and never more than the second share of one.
CUT_SHIFT, MAX_CUT_SHIFT = 0.1, 0.5


def _record(out: Recorder, key: Key, statistic: str, gap: Gap) -> None:
    interval = out.signed(gap.interval(out.settings.confidence))
    judged = verdict(interval, out.settings.margin_for(key.destination or ""))
    out.add(key, statistic, interval, gap.se, verdict=judged, method=gap.method)


def _re_estimated(gap: Gap, cell: Cell, destination: str, observed: float, se: float) -> Gap:
    """The gap with another estimate. A bootstrap error is scaled as the analytic one changes."""
    before = cell.units.standard_error(cell.outcome(destination).influence)
    return gap.with_observed(observed, se * gap.observed_se / before if before else se)


def adjust_for_risk(
    out: Recorder, cell: Cell, model: str, predictions: dict[str, Floats], gaps: dict[str, Gap]
) -> dict[str, Gap]:
    """The gaps when censoring may depend on the logits of this model's predictions."""
    if not gaps or cell.known == cell.size:
        return {}
    origin = cell.sample.paths.origin
    own = list(cell.target.spec.predictions[model])
    risks = [name for name in own if not cell.target.destinations[name][origin]] or own
    logits = special.logit(np.clip([predictions[name] for name in risks], LOGIT_BOUND, 1 - LOGIT_BOUND))
    out.methods.add("informative-censoring")
    try:
        fit = Observed(cell.sample.with_covariates(logits)).fit()
    except NotEstimable as error:
        for name in gaps:
            out.add_absent(cell.place.key(model, name), ["gap_adjusted"], reason(error))
        return {}
    adjusted = {}
    for name, gap in gaps.items():
        key, outcome = cell.place.key(model, name), Outcome.of(fit, cell.target.destinations[name])
        adjusted[name] = _re_estimated(
            gap, cell, name, outcome.probability, cell.units.standard_error(outcome.influence)
        )
        _record(out, key, "gap_adjusted", adjusted[name])
        se = cell.units.standard_error(outcome.influence - cell.outcome(name).influence)
        out.add_symmetric(key, "censoring_shift", out.sign * (outcome.probability - gap.observed), se, cell.units)
    return adjusted


def record_influence(out: Recorder, cell: Cell, key: Key, predicted: Floats, gap: Gap) -> None:
    """The gap without the few subjects who pull hardest in one direction."""
    assert key.destination is not None
    if cell.size <= 3 * INFLUENTIAL_COUNT:
        return
    outcome = cell.outcome(key.destination)
    pull = outcome.influence - (predicted - gap.predicted) / cell.size
    ends = [np.argpartition(sign * pull, INFLUENTIAL_COUNT)[:INFLUENTIAL_COUNT] for sign in (1, -1)]
    removed = max(ends, key=lambda each: abs(pull[each].sum()))
    left = cell.size - INFLUENTIAL_COUNT
    observed = gap.observed - outcome.influence[removed].sum() * cell.size / left
    without = gap.with_observed(min(1.0, max(0.0, observed)), gap.observed_se)
    out.methods.add("influence")
    if abs(pull[removed].sum()) > REFIT_ABOVE * gap.se and cell.rarer_count(key.destination):
        kept = np.delete(np.arange(cell.size), removed)
        try:
            again = Outcome.of(Observed(cell.sample.take(kept)).fit(), cell.target.destinations[key.destination])
        except NotEstimable as error:
            out.add_absent(key, ["gap_without_influential"], f"without them, {reason(error)}")
            return
        se = cell.units.take(kept).standard_error(again.influence)
        without = _re_estimated(gap, cell, key.destination, again.probability, se)
    _record(
        out, key, "gap_without_influential", without.with_predicted((predicted.sum() - predicted[removed].sum()) / left)
    )


def record_association(out: Recorder, cell: Cell, key: Key, predicted: Floats, gap: Gap) -> None:
    """Whether outcomes rise with the predictions, and the gaps in the two halves of predicted risk."""
    assert key.destination is not None
    pseudo_values = cell.outcome(key.destination).pseudo_values
    products = (predicted - gap.predicted) * (pseudo_values - gap.observed)
    se = cell.units.standard_error((products - products.mean()) / cell.size)
    out.add_symmetric(key, "covariance", products.mean(), se, cell.units)
    upper = predicted > np.median(predicted)
    upper = upper if upper.any() else predicted >= np.median(predicted)
    if not 1 < np.count_nonzero(upper) < cell.size - 1:
        return
    residuals = out.sign * (pseudo_values - predicted)
    halves = []
    for statistic, half in (("gap_lower_half", ~upper), ("gap_upper_half", upper)):
        mean = residuals[half].mean()
        halves.append((mean, (residuals - mean) * half / half.sum()))
        out.add_symmetric(key, statistic, mean, cell.units.standard_error(halves[-1][1]), cell.units)
    se = cell.units.standard_error(halves[1][1] - halves[0][1])
    out.add_symmetric(key, "halves_contrast", halves[1][0] - halves[0][0], se, cell.units)


def _shifted_cuts(grouping: Grouping, index: int) -> list[float]:
    """A lower and a higher cut, each the roundest number that moves about the wanted number of subjects."""
    assert grouping.values is not None
    cut = grouping.movable_cuts[index]
    below, above = (np.sort(grouping.values[grouping.codes == code]) for code in (index, index + 1))
    wanted = max(1, round(CUT_SHIFT * min(len(below), len(above))))
    if min(len(below), len(above)) <= wanted:
        return []
    shifted = []
    beyond = above[np.searchsorted(above, above[wanted - 1], side="right") :]
    for band, value in ((below, below[-wanted]), (above, beyond[0] if len(beyond) else cut)):
        rounded = (float(f"{value:.{digits}g}") for digits in range(1, 8))
        new = next((each for each in rounded if abs(each - value) <= 0.25 * abs(value - cut)), cut)
        moved = np.count_nonzero(band_codes(band, [new]) != band_codes(band, [cut]))
        if 0 < moved <= MAX_CUT_SHIFT * len(band) and len(band) - moved > 1:
            shifted.append(new)
    return shifted


def record_cut_shifts(out: Recorder, target: TargetCohort, grouping: Grouping) -> None:
    """The two bands beside each cut, with that cut moved down and up. Intervals are analytic."""
    assert grouping.values is not None
    for index, cut in enumerate(grouping.movable_cuts):
        neighbours = np.flatnonzero((grouping.codes == index) | (grouping.codes == index + 1))
        for new in _shifted_cuts(grouping, index):
            out.methods.add("cut-shifts")
            side = band_codes(grouping.values[neighbours], [new])
            for offset in (0, 1):
                cell = Cell(Place(target, grouping, grouping.labels[index + offset], neighbours[side == offset]))
                for model in grouping.models:
                    at = cell.place.key(model)._replace(versus=plain(cut), threshold=new)
                    out.add(at, "n_shifted_cut", cell.size)
                    for name, predicted in cell.predictions(model).items():
                        if cell.fit is None:
                            out.add_absent(at.of(name), ["gap_shifted_cut"], cell.why_not)
                            continue
                        gap = make_gap(cell, name, predicted.mean(), out.settings.interval, None, None)
                        _record(out, at.of(name), "gap_shifted_cut", gap)
