"""A cell is a target's whole cohort, or one group of it: the subjects behind one row of a table."""

from dataclasses import dataclass

import numpy as np

from calreport.estimators.aalen_johansen import Fit, NotEstimable, WeightsUnbounded
from calreport.estimators.arrays import Floats, Ints, Mask, snap_probabilities
from calreport.estimators.intervals import Units
from calreport.estimators.observed import Observed, Sample, StratumNotFollowed, members_by_code
from calreport.inputs.groupings import Grouping
from calreport.inputs.targets import TargetCohort
from calreport.results import Key

NOT_FOLLOWED = "nobody is followed to the horizon"
STRATUM_NOT_FOLLOWED = "a censoring stratum is not followed to the horizon"
WEIGHTS_UNBOUNDED = "the censoring weights are too large to use"
NO_SUBJECTS = "no subjects"
ONE_SUBJECT = "the group has only one subject, whose own values are not shown"


def reason(error: NotEstimable) -> str:
    if isinstance(error, WeightsUnbounded):
        return WEIGHTS_UNBOUNDED
    return STRATUM_NOT_FOLLOWED if isinstance(error, StratumNotFollowed) else NOT_FOLLOWED


@dataclass(frozen=True)
class Place:
    """Which subjects a cell has, without anything computed from them. `subjects` is None for the whole cohort."""

    target: TargetCohort
    grouping: Grouping | None = None
    group: str | None = None
    subjects: Ints | None = None

    @property
    def models(self) -> list[str]:
        return self.grouping.models if self.grouping else list(self.target.predictions)

    def key(self, model: str | None, destination: str | None = None) -> Key:
        return Key(
            self.target.spec.name, model, destination, self.grouping.spec.name if self.grouping else None, self.group
        )

    def sample(self) -> Sample:
        return self.target.sample if self.subjects is None else self.target.sample.take(self.subjects)

    def units(self) -> Units:
        return self.target.units if self.subjects is None else self.target.units.take(self.subjects)

    def own(self, values: np.ndarray) -> np.ndarray:
        """The cell's part of an array whose last axis is the cohort's subjects."""
        return values if self.subjects is None else np.take(values, self.subjects, axis=-1)


def places_in(target: TargetCohort, grouping: Grouping) -> list[Place]:
    """The groups that have subjects."""
    members = members_by_code(grouping.codes)
    return [Place(target, grouping, grouping.labels[code], subjects) for code, subjects in members.items()]


def all_places(target: TargetCohort) -> list[Place]:
    return [Place(target), *(place for grouping in target.groupings for place in places_in(target, grouping))]


@dataclass(frozen=True)
class Outcome:
    """One destination's observed probability in a cell."""

    probability: float
    influence: Floats

    @classmethod
    def of(cls, fit: Fit, states: Mask) -> "Outcome":
        rows = np.flatnonzero(states)
        influence = fit.influence[rows[0]] if len(rows) == 1 else fit.influence[rows].sum(axis=0)
        return cls(float(snap_probabilities(fit.probabilities[rows].sum())), influence)

    @property
    def pseudo_values(self) -> Floats:
        return self.probability + len(self.influence) * self.influence


class Cell:
    """A place with its estimate. It holds arrays as long as its subjects, so few should be alive at a time."""

    def __init__(self, place: Place, times: Ints | None = None) -> None:
        self.place, self.target = place, place.target
        self.sample, self.units = place.sample(), place.units()
        self.size = len(self.sample)
        self.counts = self.sample.paths.final_counts()
        self.known = int(self.counts.sum())
        self.fit: Fit | None = None
        self.why_not = ""
        try:
            self.fit = Observed(self.sample).fit(times)
        except NotEstimable as error:
            self.why_not = reason(error)

    def outcome(self, destination: str) -> Outcome:
        assert self.fit is not None
        return Outcome.of(self.fit, self.target.destinations[destination])

    def events(self, destination: str) -> int:
        return int(self.counts[self.target.destinations[destination]].sum())

    def rarer_count(self, destination: str) -> int:
        """Subjects seen with the outcome or without it, whichever are fewer."""
        return min(self.events(destination), self.known - self.events(destination))

    def cases(self, destination: str) -> Mask:
        return np.append(self.target.destinations[destination], False)[self.sample.paths.final]

    def predictions(self, model: str) -> dict[str, Floats]:
        return {name: self.place.own(values) for name, values in self.target.predictions[model].items()}
