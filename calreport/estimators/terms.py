"""The terms (p, subjects) of the working models, made from what censoring may depend on.

Each term is centred, and is scaled so that a log hazard ratio of 1 per unit is large but not absurd. One ridge then
suits them all. Only weighted means and covariances are used, so weights act as repeated rows, in any order.
"""

from collections.abc import Sequence

import numpy as np

from calreport.estimators.arrays import Floats, chunks
from calreport.estimators.outcome import FollowUp
from calreport.estimators.sample import Sample

#: As a term, a prediction is kept from 0 by this share of the mean prediction, and likewise from 1.
NEAREST_TO_CERTAIN = 1e-3
#: A score is held within this many standard deviations of its mean, so that no outlier decides a coefficient.
FURTHEST = 4.0
#: The knots of the restricted cubic splines, in standard deviations from the mean.
KNOTS = (-1.5, -0.5, 0.5, 1.5)
#: Many predictions are reduced to this many principal components, and their splines to that many.
MOST_LINEAR, MOST_CURVED = 8, 4
#: The standard deviation of a curved term. It is small, so that curvature is believed only on some evidence.
CURVED_SCALE = 0.3
#: A component with less variance than this is what collinear scores leave behind.
LEAST_VARIANCE = 1e-6


def working_terms(follow_up: FollowUp, *, adjust: bool) -> tuple[Floats, int]:
    """The terms, and how many of the first of them are the study's covariates.

    The predictions are always among them: a value that rests on the models of the moves must follow its subject's
    risk, or slopes and curves would be flattened. The date of entry comes with `adjust`.
    """
    terms = [covariate_terms(follow_up), smooth_terms(prediction_scores(follow_up), follow_up.sample)]
    if adjust:
        terms.append(smooth_terms(entry_scores(follow_up), follow_up.sample))
    return np.concatenate(terms), len(terms[0])


def covariate_terms(follow_up: FollowUp) -> Floats:
    return _standardised(() if follow_up.covariates is None else list(follow_up.covariates), follow_up.sample)


def entry_scores(follow_up: FollowUp) -> Floats:
    scores = _standardised(() if follow_up.entry is None else [follow_up.entry], follow_up.sample)
    return np.clip(scores, -FURTHEST, FURTHEST, out=scores)


def prediction_scores(follow_up: FollowUp) -> Floats:
    """log(−log(1 − p)) of each prediction that varies, which is its linear predictor under proportional hazards."""
    linear_predictors = []
    for predicted in follow_up.predictions:
        if np.ptp(predicted) > 1e-9:
            mean = follow_up.sample.average(predicted)
            highest = 1 - max(NEAREST_TO_CERTAIN * (1 - mean), np.finfo(float).eps)
            linear_predictors.append(np.log(-np.log1p(-np.clip(predicted, NEAREST_TO_CERTAIN * mean, highest))))
    scores = _standardised(linear_predictors, follow_up.sample)
    return np.clip(scores, -FURTHEST, FURTHEST, out=scores)


def smooth_terms(scores: Floats, sample: Sample) -> Floats:
    """The scores' principal components, and then those of what their splines add to them."""
    count = len(scores)
    if not count:
        return scores
    basis = np.empty((count * (len(KNOTS) - 1), sample.heads))
    basis[:count] = scores
    for some in chunks(sample.heads):
        basis[count:, some] = np.concatenate(_spline(scores[:, some]))
    basis -= sample.weigh(basis).sum(axis=1, keepdims=True) / sample.total_weight
    covariance = sample.weigh(basis) @ basis.T / sample.total_weight

    every_term = np.eye(len(basis))
    linear, variances = _components(every_term[:count], covariance, MOST_LINEAR)
    explained = (covariance[count:] @ linear.T / variances) @ linear
    curved, variances = _components(every_term[count:] - explained, covariance, MOST_CURVED)
    return np.concatenate([linear, curved * (CURVED_SCALE / np.sqrt(variances))[:, None]]) @ basis


def _components(combinations: Floats, covariance: Floats, most: int) -> tuple[Floats, Floats]:
    """The leading principal components of some combinations (rows) of the basis, and their variances."""
    variances, directions = np.linalg.eigh(combinations @ covariance @ combinations.T)
    kept = np.flatnonzero(variances > LEAST_VARIANCE)[::-1][:most]
    return directions[:, kept].T @ combinations, variances[kept]


def _spline(score: Floats) -> list[Floats]:
    """The curved terms of a cubic spline that is linear beyond its outer knots (Harrell, 2015, section 2.4.5)."""
    cubes = []
    for knot in KNOTS:
        beyond = np.maximum(score - knot, 0)
        cubes.append(beyond * beyond * beyond)
    width = KNOTS[-1] - KNOTS[-2]
    return [
        cube - cubes[-2] * ((KNOTS[-1] - knot) / width) + cubes[-1] * ((KNOTS[-2] - knot) / width)
        for knot, cube in zip(KNOTS[:-2], cubes, strict=False)
    ]


def _standardised(columns: Sequence[Floats], sample: Sample) -> Floats:
    """Those that vary, with mean 0 and standard deviation 1."""
    varying = [column for column in columns if np.ptp(column) > 1e-9 * np.abs(column).max()]
    rows = np.empty((len(varying), sample.heads))
    for column, row in zip(varying, rows, strict=True):
        np.subtract(column, sample.average(column), out=row)
        row /= np.sqrt(sample.weigh(row) @ row / sample.total_weight)
    return rows
