"""Regression of pseudo-values on predictions: the pooling into bins, the links, and the calibration line."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from calreport.estimators.arrays import Floats, Ints, Mask, run_starts, totals
from calreport.estimators.intervals import Units

#: With more distinct predictions than this, neighbours are pooled, so that fitting costs the same at any size.
MAX_BINS = 4000
MAX_ITERATIONS = 100


class NoConvergence(Exception):
    """The fit has no finite solution, or the predictions cannot tell the coefficients apart."""


@dataclass(frozen=True)
class Link:
    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    derivative: Callable[[Floats], Floats]


def _bounded_exp(values: Floats) -> Floats:
    return np.exp(np.minimum(values, 50.0))


LINKS = {
    "logit": Link(special.logit, special.expit, lambda x: special.expit(x) * special.expit(-x)),
    "cloglog": Link(
        lambda p: np.log(-np.log1p(-p)),
        lambda x: -np.expm1(-_bounded_exp(x)),
        lambda x: np.exp(np.minimum(x, 50.0) - _bounded_exp(x)),
    ),
}


class Bins:
    """Subjects pooled by prediction, in ascending order. Equal predictions share a bin; 0 and 1 have their own."""

    def __init__(self, predicted: Floats, order: Ints, pseudo_values: Floats, units: Units) -> None:
        ordered = predicted[order]
        starts = np.flatnonzero(run_starts(ordered))
        # A set's summed predictions can pass 1 by rounding; all such are pooled with 1.
        starts = starts[: np.searchsorted(ordered[starts], 1.0) + 1]
        if len(starts) > MAX_BINS:
            # Equal counts, and as many again in equal steps of the logit, which keep the tails fine.
            ends = ordered[starts[[0, 1, -2, -1]]]
            steps = special.expit(np.linspace(special.logit(ends[1]), special.logit(ends[2]), MAX_BINS // 2))
            edges = np.concatenate([ordered[:: len(ordered) // (MAX_BINS // 2)], steps, ends])
            starts = np.unique(np.searchsorted(ordered, np.minimum(edges, ends[-1])))
        self.count = np.diff(starts, append=len(ordered))
        last = starts + self.count - 1
        self.predicted = np.clip(np.add.reduceat(ordered, starts) / self.count, ordered[starts], ordered[last])
        self._values = pseudo_values[order]
        self.observed = np.add.reduceat(self._values, starts) / self.count
        self._within = np.add.reduceat((self._values - np.repeat(self.observed, self.count)) ** 2, starts)
        self._cluster = None if units.cluster is None else units.cluster[order]
        self._clusters = units.size

    @property
    def interior(self) -> Mask:
        return (self.predicted > 0) & (self.predicted < 1)

    def covariance(self, leverage: Floats, fitted: Floats) -> Floats:
        """The sandwich covariance of statistics that move by `leverage` (d, bins) per unit of a subject's residual."""
        if self._cluster is None:
            return (leverage * (self._within + self.count * (self.observed - fitted) ** 2)) @ leverage.T
        residuals = self._values - np.repeat(fitted, self.count)
        scores = np.array(
            [totals(self._cluster, np.repeat(row, self.count) * residuals, self._clusters) for row in leverage]
        )
        return scores @ scores.T


@dataclass(frozen=True)
class Coefficient:
    value: float
    se: float


def solve(
    start: Floats, loss: Callable[[Floats], float], newton_step: Callable[[Floats], Floats], largest: float
) -> Floats:
    """Minimise `loss` by steps that are halved until they help."""
    current, level = start, loss(start)
    for _ in range(MAX_ITERATIONS):
        try:
            step = newton_step(current)
        except np.linalg.LinAlgError:
            break
        if np.abs(step).max() < 1e-7:
            return current + step
        for _ in range(30):
            if (proposed := loss(current + step)) <= level + 1e-13 * abs(level):
                break
            step = step / 2
        current, level = current + step, proposed
        if not np.abs(current).max() < largest:
            break
    raise NoConvergence


def calibration_line(bins: Bins, link: Link, *, free_slope: bool) -> Coefficient:
    """The slope or, with the slope held at 1, the intercept, by least squares of pseudo-values on the linked scale.

    A prediction of exactly 0 or 1 stays there on any line of positive slope, so it tells nothing about the line.
    """
    used = bins.interior
    if np.count_nonzero(used) < 1 + free_slope:
        raise NoConvergence
    count, observed, linked = bins.count[used], bins.observed[used], link.forward(bins.predicted[used])
    centred = linked - np.average(linked, weights=count)
    design = np.vstack([np.ones(len(linked)), centred][: 1 + free_slope])

    def loss(coefficients: Floats) -> float:
        return float(count @ (observed - link.inverse(linked + coefficients @ design)) ** 2)

    def leverage(coefficients: Floats) -> Floats:
        gradient = design * link.derivative(linked + coefficients @ design)
        return np.linalg.solve((gradient * count) @ gradient.T, gradient)

    def step(coefficients: Floats) -> Floats:
        return leverage(coefficients) @ (count * (observed - link.inverse(linked + coefficients @ design)))

    coefficients = solve(np.zeros(len(design)), loss, step, largest=50.0)
    fitted, full = bins.predicted.copy(), np.zeros((1, len(used)))
    fitted[used] = link.inverse(linked + coefficients @ design)
    full[0, used] = leverage(coefficients)[-1]
    se = float(np.sqrt(bins.covariance(full, fitted)[0, 0]))
    if not se < 1e3:
        raise NoConvergence
    return Coefficient(float(coefficients[-1]) + free_slope, se)
