"""Discrimination, overall accuracy and net benefit, and paired differences between models."""

import itertools

import numpy as np

from calreport.analysis.cells import Cell, reason
from calreport.analysis.coarsening import safe_prediction_cuts
from calreport.analysis.recorder import Recorder
from calreport.estimators import performance
from calreport.estimators.aalen_johansen import NotEstimable
from calreport.estimators.arrays import Floats, Ints
from calreport.estimators.intervals import Interval, on_logit_scale
from calreport.estimators.performance import HorizonWeights, Measure
from calreport.estimators.times import slack
from calreport.findings import FEW_EVENTS_IN_GROUP
from calreport.results import Key

MEASURES = ("auc", "brier", "scaled_brier")
DECISION_POINTS = 20
FEW = f"fewer than {FEW_EVENTS_IN_GROUP} subjects with the outcome, or without it"


class Performance:
    """One cell's measures. Those of the whole cohort are kept where there are models to compare."""

    def __init__(self, out: Recorder, cell: Cell) -> None:
        self.out, self.cell, self.weights = out, cell, HorizonWeights(cell.sample) if cell.fit else None
        self.compare = cell.place.group is None and len(cell.place.models) > 1
        self.kept: dict[tuple[str, Key], dict[str, Measure]] = {}

    def record(self, key: Key, predicted: Floats, order: Ints) -> None:
        assert key.destination is not None
        out, cell = self.out, self.cell
        if self.weights is None or not cell.rarer_count(key.destination):
            out.add_absent(key, MEASURES, cell.why_not or "no subjects with the outcome, or without it")
            return
        out.methods.add("performance")
        cases = cell.cases(key.destination)
        brier = performance.brier(predicted, cases, self.weights)
        self._record(key, "auc", performance.auc(predicted, order, cases, self.weights))
        self._record(key, "brier", brier)
        self._record(key, "scaled_brier", performance.scaled_brier(brier, cases, self.weights))
        # Staying in the origin is not something that anybody is treated for.
        if (
            out.settings.thresholds
            and key.group is None
            and not cell.target.destinations[key.destination][cell.sample.paths.origin]
        ):
            self._record_decisions(key, predicted)

    def _record(self, key: Key, statistic: str, measure: Measure, *, hidden: bool = False) -> None:
        assert key.destination is not None
        units = self.cell.units
        se, critical = units.standard_error(measure.influence), units.critical_value(self.out.settings.confidence)
        if self.cell.rarer_count(key.destination) < FEW_EVENTS_IN_GROUP:
            self.out.add(key, statistic, measure.value, note=f"there is no interval, with {FEW}", hidden=hidden)
            return
        if statistic in ("auc", "brier") and 1e-9 < measure.value < 1 - 1e-9:
            self.out.add(key, statistic, on_logit_scale(measure.value, se, critical), se, method="logit")
        elif statistic in ("auc", "brier"):
            self.out.add(key, statistic, measure.value, note="there is no interval, because the value is at its bound")
        else:
            self.out.add(
                key, statistic, Interval.symmetric(measure.value, critical * se), se, method="wald", hidden=hidden
            )
        if self.compare and key.model and not hidden:
            self.kept.setdefault((statistic, key._replace(model=None)), {})[key.model] = measure

    def _record_decisions(self, key: Key, predicted: Floats) -> None:
        assert key.destination is not None
        out, cell, min_cell = self.out, self.cell, self.out.study.report.min_cell
        states, outcome = cell.target.destinations[key.destination], cell.outcome(key.destination)
        chosen = sorted(out.settings.thresholds)
        points = DECISION_POINTS if min_cell <= 1 else 0
        grid = np.linspace(0, min(0.95, max(2 * chosen[-1], 0.05)), points + 1)[1:]
        thresholds = np.array(sorted({*chosen, *np.round(grid, 10)}))
        edges = thresholds - slack(thresholds)
        safe = safe_prediction_cuts(predicted, cell.sample.paths.final, cell.cases(key.destination), edges, min_cell)
        curve: list[float | None] = []
        for index, threshold in enumerate(thresholds.tolist()):
            at = key._replace(threshold=threshold)
            try:
                measure = performance.net_benefit(cell.sample, predicted >= edges[index], states, threshold)
            except NotEstimable as error:
                curve.append(None)
                if threshold in chosen:
                    out.add_absent(at, ["net_benefit"], f"among those treated, {reason(error)}")
            else:
                curve.append(measure.value if index in safe else None)
                if threshold in chosen:
                    self._record(at, "net_benefit", measure, hidden=index not in safe)
            if threshold in chosen:
                treat_all = Measure(
                    (outcome.probability - threshold) / (1 - threshold), outcome.influence / (1 - threshold)
                )
                self._record(at, "net_benefit_all", treat_all)
        everybody = (outcome.probability - thresholds) / (1 - thresholds)
        out.add_series(key, "decision", threshold=thresholds, model=curve, treat_all=everybody)
        out.methods.add("net-benefit")

    def record_differences(self) -> None:
        for (statistic, key), by_model in self.kept.items():
            for first, second in itertools.combinations(by_model if statistic != "net_benefit_all" else (), 2):
                difference, at = by_model[first] - by_model[second], key._replace(model=first, versus=second)
                se = self.cell.units.standard_error(difference.influence)
                self.out.add_symmetric(at, f"{statistic}_difference", difference.value, se, self.cell.units)


def record_gap_differences(out: Recorder, cell: Cell) -> None:
    """Two models share the observed probability, so their gaps differ only by their mean predictions."""
    predictions = cell.target.predictions
    for first, second in itertools.combinations(predictions, 2):
        for name in (name for name in predictions[first] if name in predictions[second]):
            paired = out.sign * (predictions[second][name] - predictions[first][name])
            se = cell.units.standard_error((paired - paired.mean()) / cell.size)
            out.add_symmetric(
                cell.place.key(first, name)._replace(versus=second), "gap_difference", paired.mean(), se, cell.units
            )
            out.methods.add("model-differences")
