"""A cell's counts, probabilities and gaps."""

import math

import numpy as np

from calreport.analysis.bootstrap import Replicates
from calreport.analysis.cells import Cell
from calreport.analysis.gap import Gap, deviations, make_gap, usable, verdict
from calreport.analysis.recorder import Recorder
from calreport.estimators.arrays import Floats
from calreport.estimators.intervals import Interval, length
from calreport.results import Key

GAP_STATISTICS = ("observed", "gap", "oe_ratio")
CHANGED_BY_CENSORING = "allowing for informative censoring would change the verdict"


def record_counts(out: Recorder, cell: Cell, model: str) -> None:
    key, paths = cell.place.key(model), cell.sample.paths
    out.add(key, "n", cell.size)
    out.add(key, "censored", cell.size - cell.known)
    out.add(key, "at_risk", paths.at_risk(paths.horizon))
    for destination in cell.target.destinations:
        out.add(key.of(destination), "events", cell.events(destination))
    for name, states in cell.target.destinations.items():
        if cell.fit and name not in cell.target.spec.sets and (amount := cell.fit.stranded[states].sum()) > 0:
            out.add(key.of(name), "stranded", amount)


def estimate_gaps(
    out: Recorder, cell: Cell, model: str, predictions: dict[str, Floats], bootstrap: dict[Key, Replicates]
) -> dict[str, Gap]:
    """Records mean predictions and observed probabilities. The gaps wait for `record_gap`, which needs more."""
    gaps, draws = {}, cell.target.draws.get(model)
    for destination in cell.target.destinations:
        key = cell.place.key(model, destination)
        predicted = float(predictions[destination].mean()) if destination in predictions else None
        if predicted is not None:
            out.add(key, "predicted", predicted)
        if cell.fit is None:
            out.add_absent(key, ["observed"] if predicted is None else GAP_STATISTICS, cell.why_not)
            continue
        replicates = bootstrap.get(key)
        own_draws = cell.place.own(draws[destination]) if draws and predicted is not None else None
        gap = make_gap(cell, destination, predicted or 0.0, out.settings.interval, replicates, own_draws)
        out.add(key, "observed", gap.observed_interval(out.settings.confidence), gap.observed_se, method=gap.method)
        if predicted is not None:
            gaps[destination] = gap
            out.methods.add(gap.method)
        if replicates and replicates.refitted and usable(replicates, cell):
            _record_optimism(out, key, gap, replicates.observed, *replicates.refitted)
    first = bootstrap.get(cell.place.key(model, next(iter(predictions))))
    if first and cell.fit and (cell.units.cluster is not None or cell.target.units.cluster is None):
        out.add(cell.place.key(model), "failed_replicates", np.isnan(first.observed).sum())
    return gaps


def record_gap(out: Recorder, key: Key, gap: Gap, subjects: int, adjusted: Gap | None) -> None:
    """`adjusted` is the same gap allowing for censoring that depends on predicted risk."""
    confidence, margin = out.settings.confidence, out.settings.margin_for(key.destination or "")
    interval = gap.interval(confidence)
    judged, note = verdict(interval, margin), None
    if adjusted and judged not in ("inconclusive", verdict(adjusted.interval(confidence), margin)):
        judged, note = "inconclusive", CHANGED_BY_CENSORING
    out.add_limits(key, "gap", out.signed_limits(gap.interval), gap.se, verdict=judged, method=gap.method, note=note)
    if gap.predicted > 0:
        lower, upper = (1 + limit / gap.predicted for limit in (interval.lower, interval.upper))
        ratio = Interval(gap.observed / gap.predicted, max(0.0, lower), upper)
        out.add(key, "oe_ratio", ratio, gap.se / gap.predicted, method=gap.method)
    else:
        out.add_absent(key, ["oe_ratio"], "the mean prediction is 0")
    if judged == "inconclusive" and margin and "sensitivity" in out.settings.parts:
        out.add(key, "subjects_needed", _subjects_needed(gap, subjects, confidence, margin))


def _subjects_needed(gap: Gap, subjects: int, confidence: float, margin: float) -> float | None:
    """For an interval whose whole width is under the margin, with the same risk, follow-up and cluster sizes."""

    def too_wide(factor: float) -> bool:
        interval = gap.scaled(factor).interval(confidence)
        return interval.upper - interval.lower >= margin

    low, high = 1 / subjects, 1e9
    if too_wide(high):  # The model's own uncertainty is wider than the margin.
        return None
    while high > 1.002 * low:
        middle = math.sqrt(low * high)
        low, high = (middle, high) if too_wide(middle) else (low, middle)
    return math.ceil(subjects * high)


def _record_optimism(
    out: Recorder, key: Key, gap: Gap, observed: Floats, in_replicate: Floats, in_original: Floats
) -> None:
    """Optimism is a refitted model's gap in its own replicate, less its gap in the original subjects."""
    optimism = (observed - in_replicate) - (gap.observed - in_original)
    mean, spread = float(np.nanmean(optimism)), length(deviations(optimism))
    # The spread of the optimism is that of the apparent gap around the true one, fitting included.
    corrected = Gap(gap.observed, spread, gap.predicted + mean, gap.known, gap.clusters, "score")
    interval = out.signed(corrected.interval(out.settings.confidence))
    judged = verdict(interval, out.settings.margin_for(key.destination or ""))
    out.add(key, "optimism", out.sign * mean)
    out.add(key, "gap_corrected", interval, spread, verdict=judged, method="bootstrap")
    out.methods.add("refit")
