"""Confidence limits: Wilson's for a probability, and square-and-add for differences."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from calreport.estimators.arrays import ROUNDING, Floats, Ints, totals


@dataclass(frozen=True)
class Interval:
    estimate: float
    lower: float
    upper: float

    @classmethod
    def symmetric(cls, estimate: float, half_width: float) -> "Interval":
        return cls(estimate, estimate - half_width, estimate + half_width)

    def __neg__(self) -> "Interval":
        return Interval(-self.estimate, -self.upper, -self.lower)

    def shifted(self, amount: float) -> "Interval":
        return Interval(self.estimate + amount, self.lower + amount, self.upper + amount)

    def minus(self, other: "Interval", correlation: float = 0.0) -> "Interval":
        """Newcombe's square-and-add limits for a difference, with the term for correlated estimates."""

        def combine(first: float, second: float) -> float:
            return math.sqrt(max(0.0, first**2 + second**2 - 2 * correlation * first * second))

        estimate = self.estimate - other.estimate
        below = combine(self.estimate - self.lower, other.upper - other.estimate)
        above = combine(self.upper - self.estimate, other.estimate - other.lower)
        return Interval(estimate, estimate - below, estimate + above)


def critical_value(confidence: float, clusters: float = math.inf) -> float:
    """The normal quantile or, with clusters, Student's times the small-sample factor of a clustered error."""
    tail = (1 + confidence) / 2
    if math.isinf(clusters):
        return float(special.ndtri(tail))
    clusters = max(clusters, 2.0)
    return float(special.stdtrit(clusters - 1, tail)) * math.sqrt(clusters / (clusters - 1))


def wilson(probability: float, se: float, known: float, critical: float) -> Interval:
    """Wilson's interval at the effective size, or at the number with a known state where the error is 0."""
    spread = probability * (1 - probability)
    size = spread / se**2 if se > 0 and spread > 0 else known
    pull = critical**2 / size
    centre = (probability + pull / 2) / (1 + pull)
    half = math.sqrt(pull * spread + pull**2 / 4) / (1 + pull)
    return Interval(probability, centre - half if probability > 0 else 0.0, centre + half if probability < 1 else 1.0)


def on_logit_scale(probability: float, se: float, critical: float) -> Interval:
    """A symmetric interval for the logit, so that the limits stay between 0 and 1. Needs 0 < probability < 1."""
    centre, half = special.logit(probability), critical * se / (probability * (1 - probability))
    return Interval(probability, float(special.expit(centre - half)), float(special.expit(centre + half)))


@dataclass(frozen=True)
class Units:
    """The independent units of a sample: its subjects, or the clusters (numbered below `size`) that hold them."""

    cluster: Ints | None = None
    size: int = 0
    #: Kish's effective number of clusters, which is smaller than their count when their sizes differ.
    effective: float = math.inf

    @classmethod
    def of(cls, cluster: Ints | None, size: int) -> "Units":
        """Within a single cluster, the subjects are the units: the inference is about that cluster."""
        if cluster is None or np.ptp(cluster) == 0:
            return cls()
        counts = totals(cluster, None, size)
        return cls(cluster, size, float(counts.sum() ** 2 / (counts @ counts)))

    def take(self, subjects: Ints) -> "Units":
        return self if self.cluster is None else Units.of(self.cluster[subjects], self.size)

    def deviations(self, influence: Floats) -> Floats:
        """Influence summed within units. Their sum of squares is the variance."""
        return influence if self.cluster is None else totals(self.cluster, influence, self.size)

    def standard_error(self, influence: Floats) -> float:
        return length(self.deviations(influence))

    def critical_value(self, confidence: float) -> float:
        return critical_value(confidence, self.effective)


def length(deviations: Floats) -> float:
    value = math.sqrt(deviations @ deviations)
    return value if value > ROUNDING else 0.0


def correlation(first: Floats, second: Floats) -> float:
    scale = length(first) * length(second)
    return float(first @ second / scale) if scale else 0.0
