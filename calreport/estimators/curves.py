"""The smoothed calibration curve, and its distance from the predictions."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from calreport.estimators.arrays import Floats, Ints
from calreport.estimators.intervals import Interval
from calreport.estimators.regression import Bins, NoConvergence, solve

#: With no more distinct predictions than this, each is estimated on its own and no line joins them.
MAX_LEVELS = 8
#: Harrell's positions for three, four and five knots.
KNOT_QUANTILES = {3: (0.1, 0.5, 0.9), 4: (0.05, 0.35, 0.65, 0.95), 5: (0.05, 0.275, 0.5, 0.725, 0.95)}
#: In standard deviations. Where predictions come in clumps, closer knots would make the curve swing between them.
MIN_KNOT_SPACING = 0.25
DRAWN_RANGE = (0.01, 0.99)
GRID_POINTS = 41
ERROR_DRAWS = 1000
#: The draws are evaluated at this many quantiles of the predictions.
ERROR_POINTS = 200


@dataclass(frozen=True)
class Curve:
    """The curve with pointwise limits (all empty where no line is drawn), and its ICI, E50 and E90."""

    predicted: Floats
    observed: Floats
    lower: Floats
    upper: Floats
    distances: tuple[Interval, Interval, Interval]


def knots_for(events: int) -> int:
    return 3 if events < 200 else 4 if events < 1000 else 5


def calibration_curve(bins: Bins, knots: int, critical: float, confidence: float, seed: int) -> Curve:
    """A logistic regression of pseudo-values on a restricted cubic spline of the prediction's logit.

    Predictions of exactly 0 or 1 have no logit. They get their own mean, as do the levels of a short score.
    """
    smooth = bins.interior if np.count_nonzero(bins.interior) > MAX_LEVELS else np.zeros(len(bins.count), dtype=bool)
    levels = np.flatnonzero(~smooth)
    fitted = bins.observed.copy()
    spline = _Spline(bins.predicted[smooth], bins.count[smooth], knots) if smooth.any() else None
    terms = spline.terms if spline else 0
    leverage = np.zeros((terms + len(levels), len(fitted)))
    leverage[terms + np.arange(len(levels)), levels] = 1 / bins.count[levels]
    # How the fitted values move with the parameters: first the spline's coefficients, then the levels' means.
    sensitivity = (leverage > 0).astype(np.float64)
    if spline:
        design = spline.basis(bins.predicted[smooth])
        coefficients = _fit_logistic(design, bins.observed[smooth], bins.count[smooth])
        fitted[smooth] = special.expit(coefficients @ design)
        sensitivity[:terms, smooth] = design * fitted[smooth] * (1 - fitted[smooth])
        information = (sensitivity[:terms, smooth] * bins.count[smooth]) @ design.T
        leverage[:terms, smooth] = np.linalg.solve(information, design)
    covariance = bins.covariance(leverage, fitted)
    inflation = critical / special.ndtri((1 + confidence) / 2)
    distances = _distances(bins, fitted, sensitivity, covariance * inflation**2, confidence, seed)
    if not spline:
        empty = np.zeros(0)
        return Curve(empty, empty, empty, empty, distances)
    low, high = bins.predicted[smooth][_at_quantiles(bins.count[smooth], np.array(DRAWN_RANGE))]
    grid = np.linspace(low, high, GRID_POINTS)
    basis = spline.basis(grid)
    centre = coefficients @ basis
    half = critical * np.sqrt(np.maximum(0, np.einsum("ig,ij,jg->g", basis, covariance[:terms, :terms], basis)))
    return Curve(grid, special.expit(centre), special.expit(centre - half), special.expit(centre + half), distances)


class _Spline:
    def __init__(self, predicted: Floats, count: Ints, knots: int) -> None:
        linked = special.logit(predicted)
        self.centre = float(np.average(linked, weights=count))
        self.scale = float(np.sqrt(np.average((linked - self.centre) ** 2, weights=count)))
        if not self.scale > 0:
            raise NoConvergence
        kept: list[float] = []
        for knot in linked[_at_quantiles(count, np.array(KNOT_QUANTILES[knots]))]:
            if not kept or knot - kept[-1] >= MIN_KNOT_SPACING * self.scale:
                kept.append(knot)
        self.knots = np.array(kept)
        self.terms = max(2, len(self.knots))

    def basis(self, predicted: Floats) -> Floats:
        x, knots = (special.logit(predicted) - self.centre) / self.scale, (self.knots - self.centre) / self.scale

        def bend(knot: float) -> Floats:
            return (np.maximum(x - knot, 0) ** 3 - np.maximum(x - knots[-1], 0) ** 3) / (knots[-1] - knot)

        bends = [(bend(knot) - bend(knots[-2])) / (knots[-1] - knots[0]) for knot in knots[:-2]]
        return np.vstack([np.ones(len(x)), x, *bends])


def _fit_logistic(design: Floats, observed: Floats, count: Ints) -> Floats:
    def loss(coefficients: Floats) -> float:
        linear = coefficients @ design
        return float(count @ (np.logaddexp(0, linear) - observed * linear))

    def step(coefficients: Floats) -> Floats:
        fitted = special.expit(coefficients @ design)
        information = (design * (count * fitted * (1 - fitted))) @ design.T
        return np.linalg.solve(information, design @ (count * (observed - fitted)))

    return solve(np.zeros(len(design)), loss, step, largest=200.0)


def _at_quantiles(count: Ints, levels: Floats) -> Ints:
    """The bins that hold these quantiles of the subjects."""
    return np.searchsorted(np.cumsum(count), levels * count.sum())


def _distances(
    bins: Bins, fitted: Floats, sensitivity: Floats, covariance: Floats, confidence: float, seed: int
) -> tuple[Interval, Interval, Interval]:
    """Noise alone moves a curve off the diagonal, so a percentile interval could never reach 0.

    The lower limit therefore takes off the distance that the curve's own error could account for.
    """
    distance = np.abs(fitted - bins.predicted)
    order = np.argsort(distance)
    median, high = distance[order[_at_quantiles(bins.count[order], np.array([0.5, 0.9]))]]
    estimates = np.array([np.average(distance, weights=bins.count), median, high])

    def summarise(values: Floats) -> Floats:
        ordered = np.sort(np.abs(values), axis=1)
        return np.vstack([ordered.mean(axis=1), ordered[:, ERROR_POINTS // 2], ordered[:, ERROR_POINTS * 9 // 10]])

    points = _at_quantiles(bins.count, (np.arange(ERROR_POINTS) + 0.5) / ERROR_POINTS)
    scales, axes = np.linalg.eigh(covariance)
    root = (axes * np.sqrt(np.maximum(scales, 0))) @ axes.T
    errors = np.random.default_rng(seed).standard_normal((ERROR_DRAWS, len(root))) @ root @ sensitivity[:, points]
    offset, tail = (fitted - bins.predicted)[points], (1 + confidence) / 2
    lower = np.maximum(0, estimates - np.quantile(summarise(errors), tail, axis=1))
    rise = np.quantile(summarise(offset + errors), tail, axis=1) - summarise(offset[None])[:, 0]
    ici, e50, e90 = (
        Interval(float(estimate), float(low), float(min(1.0, estimate + max(0.0, up))))
        for estimate, low, up in zip(estimates, lower, rise, strict=True)
    )
    return ici, e50, e90
