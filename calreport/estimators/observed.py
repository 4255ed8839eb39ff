"""Observed state probabilities for a sample, under the study's adjustment for censoring."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from calreport.estimators.aalen_johansen import AalenJohansen, Fit, NotFollowed
from calreport.estimators.arrays import Floats, Ints, Mask, ratio, run_starts, snap_probabilities, totals
from calreport.estimators.history import CENSORED
from calreport.estimators.paths import Paths


class StratumNotFollowed(NotFollowed):
    """One of several censoring strata is not followed to the horizon."""


@dataclass(frozen=True)
class Sample:
    """Paths, with what censoring depends on: a stratum number per subject, and covariates (p, subjects)."""

    paths: Paths
    strata: Ints | None = None
    covariates: Floats | None = None

    def __len__(self) -> int:
        return len(self.paths)

    def take(self, subjects: Ints) -> "Sample":
        """Some of the subjects, given in ascending order."""
        return Sample(
            self.paths.take(subjects),
            None if self.strata is None else self.strata[subjects],
            None if self.covariates is None else np.take(self.covariates, subjects, axis=1),
        )

    def with_covariates(self, more: Floats) -> "Sample":
        return replace(self, covariates=more if self.covariates is None else np.vstack([self.covariates, more]))

    def by_stratum(self) -> Iterator[tuple[Ints | slice, "Sample"]]:
        if self.strata is None or not self.paths.lost.any():
            yield slice(None), self
            return
        for subjects in members_by_code(self.strata).values():
            yield subjects, self.take(subjects)


def members_by_code(codes: Ints) -> dict[int, Ints]:
    """The ascending positions at which each code occurs."""
    order = np.argsort(codes, kind="stable")
    starts = np.flatnonzero(run_starts(codes[order]))
    return dict(zip(codes[order[starts]].tolist(), np.split(order, starts[1:]), strict=True))


class Observed:
    """The mean of the strata's Aalen-Johansen estimates, weighted by their sizes. Raises NotEstimable."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.strata = [(who, AalenJohansen(part.paths, part.covariates)) for who, part in sample.by_stratum()]

    def probabilities(self, case_weights: Floats | None = None) -> Floats:
        total, size = np.zeros(len(self.sample.paths.absorbing)), 0.0
        for who, estimator in self.strata:
            weights = None if case_weights is None else case_weights[who]
            share = len(estimator.paths) if weights is None else weights.sum()
            if share > 0:
                total += share * estimator.probabilities(weights)
                size += share
        if size == 0:
            raise NotFollowed
        return total / size

    def fit(self, times: Ints | None = None) -> Fit:
        if len(self.strata) == 1:
            return self.strata[0][1].fit(times)
        try:
            fits = [estimator.fit(times) for _, estimator in self.strata]
        except NotFollowed:
            paths = self.sample.paths
            raise StratumNotFollowed if paths.at_risk(paths.horizon) else NotFollowed from None
        size = len(self.sample)
        shares = np.array([len(estimator.paths) for _, estimator in self.strata]) / size
        probabilities = snap_probabilities(shares @ np.array([fit.probabilities for fit in fits]))
        influence = np.empty((len(probabilities), size))
        for (who, _), fit, share in zip(self.strata, fits, shares, strict=True):
            # The second term is there because the strata's sizes are estimated too.
            influence[:, who] = share * fit.influence + (fit.probabilities - probabilities)[:, None] / size
        stranded = shares @ np.array([fit.stranded for fit in fits])
        over_time = np.tensordot(shares, np.array([fit.over_time for fit in fits]), axes=1)
        return Fit(probabilities, influence, stranded, over_time)


def one_minus_kaplan_meier(paths: Paths, states: Mask) -> float:
    """The risk of the absorbing `states` when other absorbing states are wrongly treated as censoring."""
    times = paths.end[(paths.final != CENSORED) & states[paths.final]]
    new_time = run_starts(times)
    events = totals(np.cumsum(new_time) - 1, None, int(new_time.sum()))
    at_risk = len(paths) - np.searchsorted(paths.end, times[new_time])
    return float(1 - np.prod(1 - ratio(events, at_risk.astype(float))))
