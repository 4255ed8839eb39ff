"""Whether the data show censoring that depends on something in a way that matters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from calreport.estimators.arrays import sums_before
from calreport.estimators.censoring import Losses
from calreport.estimators.outcome import Cause, FollowUp

LEVEL = 0.05


@dataclass(frozen=True)
class Dependence:
    """The p-value of a score test that censoring does not depend on the predictions."""

    predictions: float


def examine(follow_up: FollowUp) -> Dependence:
    losses = Losses(follow_up.paths, follow_up.sample)
    residual = follow_up.paths.lost - sums_before(losses.lost / losses.exposed)[losses.times_exposed]
    smallest = 1.0
    for predicted in follow_up.predictions:
        scores = follow_up.sample.mean(predicted).influence * residual
        if scores.any():
            smallest = min(
                smallest, special.chdtrc(1, scores.sum() ** 2 / (scores @ scores)) * len(follow_up.predictions)
            )
    return Dependence(float(smallest))


def causes(evidence: Sequence[Dependence]) -> list[Cause]:
    """What censoring was seen to depend on, from one Dependence per imputation. None means the plain estimate."""
    return ["predictions"] if np.median([each.predictions for each in evidence]) < LEVEL else []
