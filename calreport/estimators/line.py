"""The calibration intercept and slope: a regression of outcome values on the linked predictions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from calreport.estimators.arrays import Floats
from calreport.estimators.bins import Bins
from calreport.estimators.newton import NoConvergence, solve
from calreport.estimators.sample import Measure

#: A standard error beyond this shows that the predictions cannot tell the coefficients apart.
LARGEST_ERROR = 1e3


@dataclass(frozen=True)
class Link:
    """`terms` gives, at the linear predictors η, the mean μ, its derivative, and the factor h of the equations."""

    forward: Callable[[Floats], Floats]
    terms: Callable[[Floats], tuple[Floats, Floats, Floats | float]]
    loss: Callable[[Floats, Floats], Floats]


def _logistic_terms(linear: Floats) -> tuple[Floats, Floats, float]:
    mean = special.expit(linear)
    return mean, mean * (1 - mean), 1.0


def _cloglog_terms(linear: Floats) -> tuple[Floats, Floats, Floats]:
    hazard = np.exp(np.minimum(linear, 50.0))
    derivative = hazard * np.exp(-hazard)
    return -np.expm1(-hazard), derivative, derivative


LINKS = {
    "logit": Link(special.logit, _logistic_terms, lambda linear, value: np.logaddexp(0, linear) - value * linear),
    "cloglog": Link(
        lambda p: np.log(-np.log1p(-p)), _cloglog_terms, lambda linear, value: (value - _cloglog_terms(linear)[0]) ** 2
    ),
}


class Line:
    """Solves Σ w x h(η) (value − μ(η)) = 0 for η = a + b·g(prediction), with a sandwich error.

    With the logit, h = 1 and these are the score equations of logistic regression (Cox, Biometrika 1958;45:562). With
    the complementary log-log, h = μ′, which is least squares (van Geloven et al., BMJ 2022;377:e069249). A prediction
    of exactly 0 or 1 stays there on any line of positive slope, so it tells nothing about the line.
    """

    def __init__(self, predicted: Floats, bins: Bins, link: Link) -> None:
        self.bins, self.link = bins, link
        self.weights = bins.sample.weights
        if not bins.interior.all():
            informative = bins.interior[bins.bin]
            predicted = np.where(informative, predicted, 0.5)
            self.weights = bins.sample.weigh(informative.astype(np.float64))
        self.linked = link.forward(predicted)

    def intercept(self) -> Measure:
        """a, with b held at 1."""
        return self._last_coefficient(terms=1)

    def slope(self) -> Measure:
        change = self._last_coefficient(terms=2)
        return Measure(1 + change.value, change.influence)

    def _fit_to_bins(self, terms: int) -> tuple[Floats, float]:
        used = self.bins.interior
        weight, observed = self.bins.weight[used], self.bins.observed[used]
        linked = self.link.forward(self.bins.predicted[used])
        centre = float(np.average(linked, weights=weight))
        design = np.vstack([np.ones(len(linked)), linked - centre])[:terms]

        def loss(coefficients: Floats) -> float:
            return float(weight @ self.link.loss(linked + coefficients @ design, observed))

        def step(coefficients: Floats) -> Floats:
            mean, derivative, factor = self.link.terms(linked + coefficients @ design)
            scores = design * (weight * factor)
            return np.linalg.solve((scores * derivative) @ design.T, scores @ (observed - mean))

        return solve(np.zeros(terms), loss, step, largest=50.0), centre

    def _last_coefficient(self, terms: int) -> Measure:
        """The bins find the solution, and one more step on the subjects themselves takes out the binning."""
        coefficients, centre = self._fit_to_bins(terms)
        linear = self.linked + coefficients[0]
        if terms == 2:
            centred = self.linked - centre
            linear += coefficients[1] * centred
        mean, derivative, factor = self.link.terms(linear)
        scores = factor if self.weights is None else factor * self.weights
        information = scores * derivative
        if terms == 2:
            # The part of the prediction that the intercept does not take up.
            centred -= information @ centred / information.sum()
            scores, information = scores * centred, information * centred**2
        if not (total := information.sum()) > LARGEST_ERROR**-2:
            raise NoConvergence
        multipliers = np.broadcast_to(scores / total, len(mean))
        influence = multipliers * (self.bins.outcome.values - mean)
        value = float(coefficients[-1] + influence.sum())
        if (through_fit := self.bins.outcome.through_fit(multipliers[None])) is not None:
            influence += through_fit[0]
        return Measure(value, influence)
