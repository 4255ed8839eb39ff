"""Calibration over the range of predictions: the curve, grouped estimates, and the intercept and slope."""

import numpy as np

from calreport.analysis.cells import Cell, Outcome
from calreport.analysis.coarsening import safe_cuts, safe_prediction_cuts
from calreport.analysis.recorder import Recorder
from calreport.estimators.aalen_johansen import NotEstimable
from calreport.estimators.arrays import Floats, Ints
from calreport.estimators.curves import MAX_LEVELS, calibration_curve, knots_for
from calreport.estimators.intervals import wilson
from calreport.estimators.observed import Observed, members_by_code
from calreport.estimators.regression import LINKS, Bins, NoConvergence, calibration_line
from calreport.findings import FEW_EVENTS
from calreport.results import Key

EVENTS_FOR_GROUP_CURVE = 50
DISTANCES = ("ici", "e50", "e90")
CURVE_STATISTICS = ("intercept", "slope", *DISTANCES)
NO_FIT = "the fit did not converge"
CONSTANT = "the predictions do not vary"
ALL_CERTAIN = "the predictions are 0 or 1, or otherwise do not vary"


def record_calibration(out: Recorder, cell: Cell, key: Key, predicted: Floats, order: Ints) -> None:
    """`order` sorts the predictions."""
    assert key.destination is not None
    events, needed = cell.rarer_count(key.destination), FEW_EVENTS if key.group is None else EVENTS_FOR_GROUP_CURVE
    if cell.fit is None or events < needed:
        reason = cell.why_not or f"fewer than {needed} subjects with the outcome, or without it"
        out.add_absent(key, CURVE_STATISTICS, reason)
        return
    settings = out.settings
    bins = Bins(predicted, order, cell.outcome(key.destination).pseudo_values, cell.units)
    out.methods.add("curves")
    note = None if bins.interior.all() else "predictions of exactly 0 or 1 stay there on any line, and do not inform it"
    for statistic, free_slope in (("intercept", False), ("slope", True)):
        if np.count_nonzero(bins.interior) <= free_slope:
            out.add_absent(key, [statistic], CONSTANT if bins.interior.all() else ALL_CERTAIN)
            continue
        try:
            line = calibration_line(bins, LINKS[settings.link], free_slope=free_slope)
            out.add_symmetric(key, statistic, line.value, line.se, cell.units, note=note)
        except NoConvergence:
            out.add_absent(key, [statistic], NO_FIT)
    critical = cell.units.critical_value(settings.confidence)
    try:
        curve = calibration_curve(bins, knots_for(events), critical, settings.confidence, settings.seed)
    except (NoConvergence, np.linalg.LinAlgError):
        out.add_absent(key, DISTANCES, NO_FIT)
    else:
        note = None if len(curve.predicted) else "few distinct predictions, so each is estimated on its own"
        for statistic, interval in zip(DISTANCES, curve.distances, strict=True):
            out.add(key, statistic, interval, method="simulation", note=note)
        if len(curve.predicted):
            out.add_series(
                key, "curve", predicted=curve.predicted, observed=curve.observed, lower=curve.lower, upper=curve.upper
            )
    if key.group is None:
        _record_risk_groups(out, cell, key, predicted, order, bins)


def _record_risk_groups(out: Recorder, cell: Cell, key: Key, predicted: Floats, order: Ints, bins: Bins) -> None:
    assert key.destination is not None
    if len(bins.count) <= MAX_LEVELS + 2:
        cuts = predicted[order[np.cumsum(bins.count)[:-1]]]
    else:
        groups = 10 if cell.rarer_count(key.destination) >= 200 else 5
        cuts = np.unique(predicted[order[np.arange(1, groups) * cell.size // groups]])
    # A subject who would be alone in a group joins the next one.
    below = np.searchsorted(predicted, cuts, sorter=order)
    cuts = cuts[safe_cuts(below[:, None], np.array([cell.size]), 2)]
    cases, final = cell.cases(key.destination), cell.sample.paths.final
    cuts = cuts[safe_prediction_cuts(predicted, final, cases, cuts, out.study.report.min_cell)]
    rows: list[tuple[float | None, ...]] = []
    for members in members_by_code(np.searchsorted(cuts, predicted, side="right").astype(np.int8)).values():
        sample, units = cell.sample.take(members), cell.units.take(members)
        try:
            outcome = Outcome.of(Observed(sample).fit(), cell.target.destinations[key.destination])
        except NotEstimable:
            rows.append((len(members), predicted[members].mean(), None, None, None))
            continue
        se, known = units.standard_error(outcome.influence), int(np.count_nonzero(~sample.paths.lost))
        interval = wilson(outcome.probability, se, known, units.critical_value(out.settings.confidence))
        rows.append((len(members), predicted[members].mean(), interval.estimate, interval.lower, interval.upper))
    names = ("subjects", "predicted", "observed", "lower", "upper")
    out.add_series(key, "risk_groups", **dict(zip(names, zip(*rows, strict=True), strict=True)))
