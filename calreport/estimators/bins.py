"""Subjects pooled by prediction, so that fitting a curve costs the same at any size."""

import numpy as np
from scipy import special

from calreport.estimators.arrays import Floats, Ints, Mask, run_starts, totals
from calreport.estimators.outcome import Outcome
from calreport.estimators.sample import Sample

#: With more distinct predictions than this, neighbours are pooled.
MAX_BINS = 4000


class Bins:
    """In ascending order of prediction. Equal predictions share a bin, and 0 and 1 have their own.

    Per bin there are the total `weight` and the weighted means `predicted` and `observed`; per subject, its `bin`.
    """

    def __init__(self, predicted: Floats, order: Ints, outcome: Outcome, sample: Sample) -> None:
        self.outcome, self.sample = outcome, sample
        ordered = predicted[order]
        self.starts = _starts(predicted, order, ordered, sample)
        sizes = np.diff(self.starts, append=len(ordered))
        self.bin = np.empty(len(order), dtype=np.intp)
        self.bin[order] = np.repeat(np.arange(len(sizes)), sizes)
        self.weight = sizes.astype(np.float64) if sample.weights is None else self._totals(sample.weights)
        means = self._totals(sample.weigh(predicted)) / self.weight
        self.predicted = np.clip(means, ordered[self.starts], ordered[self.starts + sizes - 1])
        self.observed = self._totals(sample.weigh(outcome.values)) / self.weight

    def __len__(self) -> int:
        return len(self.starts)

    def _totals(self, values: Floats) -> Floats:
        return totals(self.bin, values, len(self))

    @property
    def interior(self) -> Mask:
        return (self.predicted > 0) & (self.predicted < 1)

    def covariance(self, leverage: Floats, fitted: Floats) -> Floats:
        """The sandwich covariance of d statistics that move by `leverage` (d, bins) per unit of weighted residual."""
        residuals = self.sample.weigh(self.outcome.values - fitted[self.bin])
        if self.sample.cluster is None and not self.outcome.is_modelled:
            return (leverage * self._totals(residuals**2)) @ leverage.T
        multipliers = np.take(leverage, self.bin, axis=1)
        influence = multipliers * residuals
        if (through_fit := self.outcome.through_fit(self.sample.weigh(multipliers))) is not None:
            influence += through_fit
        return self.sample.covariance(influence)


def _starts(predicted: Floats, order: Ints, ordered: Floats, sample: Sample) -> Ints:
    starts = np.flatnonzero(run_starts(ordered))
    # A set's summed predictions can pass 1 by rounding; all such are pooled with 1.
    starts = starts[: np.searchsorted(ordered[starts], 1.0) + 1]
    if len(starts) <= MAX_BINS:
        return starts
    # Equal weights, and as many again in equal steps of the logit, which keep the tails fine.
    ends = ordered[starts[[0, 1, -2, -1]]]
    even = sample.ranked(predicted, np.arange(0, sample.total_weight, sample.total_weight // (MAX_BINS // 2)), order)
    steps = special.expit(np.linspace(special.logit(ends[1]), special.logit(ends[2]), MAX_BINS // 2))
    return np.unique(np.searchsorted(ordered, np.minimum(np.concatenate([even, steps, ends]), ends[-1])))
