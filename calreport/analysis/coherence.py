"""Whether predicted probabilities add up, for each subject and on average."""

import numpy as np

from calreport.analysis.cells import Cell
from calreport.analysis.recorder import Recorder
from calreport.estimators.arrays import Floats

#: A value is taken as rounded to the fewest places that it can be written in, but to at least 2 and at most 4.
ROUNDED_PLACES = (4, 3, 2)


def rounding_allowance(values: Floats) -> Floats:
    allowance = np.full(len(values), 0.5 * 10.0 ** -ROUNDED_PLACES[0])
    for places in ROUNDED_PLACES[1:]:
        allowance[np.abs(values - np.round(values, places)) < 1e-7] = 0.5 * 10.0**-places
    return allowance


def record_coherence(out: Recorder, cell: Cell, model: str, predictions: dict[str, Floats]) -> None:
    target, key = cell.target, cell.place.key(model)
    # A set with a column of its own is part of the vector only where none of its states has one.
    covered = np.zeros(len(target.possible), dtype=bool)
    vector = []
    for name in sorted(target.spec.predictions[model], key=lambda name: name in target.spec.sets):
        if not (covered & target.destinations[name]).any():
            covered |= target.destinations[name]
            vector.append(predictions[name])
    complete = bool(covered[target.possible].all())
    total = np.sum(vector, axis=0)
    kind = "all states" if complete else "some states"
    out.add(key, "predicted_sum", total.mean(), note=kind)
    out.add(key, "observed_sum", cell.fit.probabilities[covered].sum() if cell.fit else None, note=cell.why_not or kind)
    if cell.place.group is None:
        error = np.abs(total - 1) if complete else total - 1
        suspects = np.flatnonzero(error > 0.5 * 10.0 ** -ROUNDED_PLACES[0])
        allowed = np.sum([rounding_allowance(values[suspects]) for values in vector], axis=0)
        incoherent = error[suspects][error[suspects] > allowed + 1e-7]
        out.add(key, "incoherent", len(incoherent), note=kind)
        if len(incoherent):
            out.add(key, "mean_sum_error", incoherent.mean())
