"""The bootstrap: every cell's observed probabilities and mean predictions in each replicate."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from calreport.analysis.cells import Place, all_places
from calreport.errors import InputError
from calreport.estimators.aalen_johansen import NotEstimable
from calreport.estimators.arrays import Floats
from calreport.estimators.observed import Observed
from calreport.estimators.resampling import Resampler
from calreport.inputs.cohort import Cohort
from calreport.inputs.predictions import refitted_predictions
from calreport.results import Key
from calreport.study import Analysis

#: Fits the model to the first frame, and returns its prediction columns for every row of the second.
Refit = Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]
Progress = Callable[[range, str], Iterable[int]]


@dataclass(frozen=True)
class Replicates:
    """One value per replicate for one gap. `observed` is NaN where the replicate could not be estimated."""

    observed: Floats
    predicted: Floats
    #: The refitted model's mean prediction in the replicate, and in the original cell.
    refitted: tuple[Floats, Floats] | None


class _Tracker:
    """One cell through all the replicates."""

    def __init__(self, place: Place, replicates: int) -> None:
        self.place, self.estimator = place, Observed(place.sample())
        self.members = place.own(place.target.members)
        self.names = [(model, name) for model in place.models for name in place.target.predictions[model]]
        self.predictions = self._stack(place.target.predictions)
        self.observed = np.full((replicates, len(place.target.possible)), np.nan)
        self.predicted, self.refitted, self.refitted_original = np.full((3, replicates, len(self.names)), np.nan)

    def _stack(self, predictions: dict[str, dict[str, Floats]]) -> Floats:
        return np.array([self.place.own(predictions[model][name]) for model, name in self.names])

    def run(self, replicate: int, weights: Floats, refitted: dict[str, dict[str, Floats]] | None) -> None:
        own = weights[self.members]
        try:
            self.observed[replicate] = self.estimator.probabilities(own)
        except NotEstimable:
            return
        self.predicted[replicate] = self.predictions @ own / own.sum()
        if refitted:
            values = self._stack(refitted)
            self.refitted[replicate], self.refitted_original[replicate] = values @ own / own.sum(), values.mean(axis=1)

    def results(self, refit: bool) -> dict[Key, Replicates]:
        return {
            self.place.key(model, name): Replicates(
                self.observed[:, self.place.target.destinations[name]].sum(axis=1),
                self.predicted[:, index],
                (self.refitted[:, index], self.refitted_original[:, index]) if refit else None,
            )
            for index, (model, name) in enumerate(self.names)
        }


def run_bootstrap(settings: Analysis, cohort: Cohort, refit: Refit | None, progress: Progress) -> dict[Key, Replicates]:
    """All targets share each replicate, so a model is fitted again once per replicate."""
    design, analysed = cohort.design, cohort.analysed
    unit = np.arange(len(analysed)) if design.cluster is None else np.unique_inverse(design.cluster[analysed])[1]
    strata = None if design.resample_strata is None else design.resample_strata[analysed]
    resampler = Resampler(unit, strata, settings.seed)
    trackers = [[_Tracker(place, settings.replicates) for place in all_places(target)] for target in cohort.targets]
    weights = np.zeros(analysed.max() + 1)
    for replicate in progress(range(settings.replicates), "Bootstrap"):
        weights[analysed] = resampler.case_weights(replicate)
        frame = None
        if refit and cohort.frame is not None:
            drawn = cohort.frame.iloc[np.repeat(analysed, weights[analysed].astype(int))].reset_index(drop=True)
            frame = _checked(refit(drawn, cohort.frame.copy()), cohort.frame)
        for target, cells in zip(cohort.targets, trackers, strict=True):
            refitted = None if frame is None else refitted_predictions(target, frame)
            for tracker in cells:
                tracker.run(replicate, weights, refitted)
    return {key: each for cells in trackers for cell in cells for key, each in cell.results(bool(refit)).items()}


def _checked(returned: object, original: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(returned, pd.DataFrame) or not returned.index.equals(original.index):
        raise InputError("refit must return a DataFrame of predictions with the index of its second argument.")
    return returned
