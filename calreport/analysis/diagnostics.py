"""The spread of a cohort's predictions, and what two common mistakes would have given."""

import math

import numpy as np

from calreport.analysis.cells import Cell
from calreport.analysis.coarsening import is_small, safe_cuts
from calreport.analysis.recorder import Recorder
from calreport.estimators.arrays import Floats
from calreport.estimators.observed import one_minus_kaplan_meier
from calreport.findings import EXTREME_SHARE
from calreport.results import Key

PERCENTILES = (5, 25, 50, 75, 95)
BIN_WIDTHS = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05)
MAX_BINS = 30
MIN_SUBJECTS_TO_TRIM = 20


def record_mistakes(out: Recorder, cell: Cell, model: str) -> None:
    paths = cell.sample.paths
    for name in cell.target.predictions[model]:
        key, states = cell.place.key(model, name), cell.target.destinations[name]
        out.add(key, "observed_naive", cell.events(name) / cell.size)
        has_rivals = cell.counts[paths.absorbing & ~states].any()
        if cell.fit and paths.absorbing[states].all() and has_rivals and out.study.outcome.layout != "state-at-horizon":
            out.add(key, "observed_km", one_minus_kaplan_meier(paths, states))


def record_spread(out: Recorder, key: Key, predicted: Floats) -> None:
    ordered, min_cell = np.sort(predicted), out.study.report.min_cell
    for percentile in PERCENTILES:
        # Rounded, because a percentile is often one subject's own prediction.
        value = np.interp(percentile / 100 * (len(ordered) - 1), np.arange(len(ordered)), ordered)
        out.add(key, f"predicted_p{percentile:02}", round(float(value), 3))
    if len(ordered) >= MIN_SUBJECTS_TO_TRIM:
        kept = len(ordered) - math.ceil(EXTREME_SHARE * len(ordered))
        distance = np.abs(ordered - ordered[len(ordered) // 2])
        out.add(key, "predicted_trimmed", ordered[np.argpartition(distance, kept - 1)[:kept]].mean())
    certain = int(np.count_nonzero((ordered <= 0) | (ordered >= 1)))
    out.add(key, "certain", certain, hidden=bool(is_small(np.array([certain, len(ordered) - certain]), min_cell).any()))

    width = next((each for each in BIN_WIDTHS if ordered[-1] - ordered[0] <= MAX_BINS * each), BIN_WIDTHS[-1])
    first = min(math.floor(ordered[0] / width + 1e-6), round(1 / width) - 1)
    last = max(first + 1, math.ceil(ordered[-1] / width - 1e-6))
    edges = np.round(np.arange(first, last + 1) * width, 10)
    below = np.searchsorted(ordered, edges[1:-1] - 1e-7 * edges[1:-1])
    cuts = safe_cuts(below[:, None], np.array([len(ordered)]), min_cell)
    edges = np.concatenate([edges[:1], edges[1:-1][cuts], edges[-1:]])
    counts = np.diff(below[cuts], prepend=0, append=len(ordered))
    out.add_series(key, "histogram", lower=edges[:-1], upper=edges[1:], subjects=counts)
