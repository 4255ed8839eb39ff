"""Do several groups' gaps differ, and what would a new centre's be?"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from calreport.estimators.arrays import Floats
from calreport.estimators.intervals import Interval


def equality_p_value(values: Floats, covariance: Floats, clusters: float = math.inf) -> float | None:
    """Wald's test that all values are equal; with clusters, Hotelling's. None if there are too few clusters."""
    freedom = len(values) - 1
    against_first = np.hstack([-np.ones((freedom, 1)), np.eye(freedom)])
    differences = against_first @ values
    statistic = differences @ np.linalg.pinv(against_first @ covariance @ against_first.T, hermitian=True) @ differences
    if math.isinf(clusters):
        return float(special.chdtrc(freedom, statistic))
    if clusters - freedom < 1:
        return None
    return float(special.fdtrc(freedom, clusters - freedom, statistic * (clusters - freedom) / (clusters * freedom)))


@dataclass(frozen=True)
class RandomEffects:
    mean: Interval
    se: float
    between_sd: float
    new_centre: Interval


def random_effects(values: Floats, variances: Floats, confidence: float) -> RandomEffects:
    """Paule and Mandel's between-centre variance, with Student's t for the mean and for a new centre. Needs 3 values.

    At that variance the Hartung-Knapp factor is at most 1, so this is their interval with the factor floored at 1.
    """
    count, between = len(values), 0.0
    for _ in range(200):
        weights = 1 / (variances + between)
        mean = float(weights @ values / weights.sum())
        squares = weights * (values - mean) ** 2
        excess = squares.sum() - (count - 1)
        if excess < 1e-10:
            break
        between += excess / (weights @ squares)
    se, tail = math.sqrt(1 / weights.sum()), (1 + confidence) / 2
    return RandomEffects(
        Interval.symmetric(mean, float(special.stdtrit(count - 1, tail)) * se),
        se,
        math.sqrt(between),
        Interval.symmetric(mean, float(special.stdtrit(count - 2, tail)) * math.sqrt(between + se**2)),
    )
