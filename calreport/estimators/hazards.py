"""Proportional hazards for one way of leaving a state, with a baseline that is constant within each step.

A stay with the terms x has the hazard λ_t exp(βx) in step t. With weights w, the part e_t of the step that each stay is
at risk in, and the weight d_t of the step's events, λ_t = d_t / Σ w e_t exp(βx), and β maximises

    Σ_events w βx − Σ_t d_t log Σ w e_t exp(βx) − RIDGE |β|² / 2.

This is the piecewise exponential model (Holford, 1980), and it nears Cox's as the steps shorten.
"""

from dataclasses import dataclass

import numpy as np

from calreport.estimators.arrays import Floats, Ints, ratio, totals
from calreport.estimators.steps import Exposure

#: Worth about one event. It keeps the fit finite where terms are collinear, or separate the events from the rest.
RIDGE = 1.0
#: Only so that nothing overflows: where the study's end decides censoring, the coefficient of entry is huge.
LARGEST_LOG_RISK = 200.0
MAX_ITERATIONS, MAX_HALVINGS = 100, 30
#: Newton's method stops within this many standard errors of the solution.
TOLERANCE = 1e-7


@dataclass(frozen=True)
class Transition:
    """The stays that are at risk, their `terms` (p, stays), and the `events`: those of them that end this way."""

    exposure: Exposure
    terms: Floats
    events: Ints


def relative_risk(coefficients: Floats, terms: Floats) -> Floats:
    linear = coefficients @ terms
    return np.exp(np.clip(linear, -LARGEST_LOG_RISK, LARGEST_LOG_RISK, out=linear), out=linear)


class Hazard:
    """The model at the given coefficients, with its best baseline. `weights` are the stays' own, or None."""

    def __init__(self, transition: Transition, weights: Floats | None, coefficients: Floats) -> None:
        self.transition, self.weights = transition, weights
        exposure, events = transition.exposure, transition.events
        self.event_steps = exposure.last_step[events]
        event_weights = np.ones(len(events)) if weights is None else weights[events]
        self.events_by_step = totals(self.event_steps, event_weights, exposure.steps)
        self._events_terms = np.take(transition.terms, events, axis=1) @ event_weights
        self._move_to(coefficients)

    def weigh(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def _move_to(self, coefficients: Floats) -> float:
        """Take these coefficients, and return the penalised log likelihood."""
        self.coefficients = coefficients
        self.risk = relative_risk(coefficients, self.transition.terms)
        self._at_risk = self.transition.exposure.at_risk(self.weigh(self.risk))
        self.baseline = ratio(self.events_by_step, self._at_risk)
        seen = self.events_by_step > 0
        self.likelihood = -np.inf
        if (self._at_risk[seen] > 0).all():
            fit = coefficients @ self._events_terms - self.events_by_step[seen] @ np.log(self._at_risk[seen])
            self.likelihood = float(fit - RIDGE / 2 * coefficients @ coefficients)
        return self.likelihood

    def differentiate(self) -> None:
        """Set each stay's `expected` events, the terms' `means` (p, steps) among those at risk, and the `score` and
        `information` of the coefficients without the ridge."""
        exposure, terms = self.transition.exposure, self.transition.terms
        cumulative = exposure.while_at_risk(self.baseline)
        self.expected = self.risk * cumulative
        weighted = terms * self.weigh(self.risk)
        sums = np.array([exposure.at_risk(row) for row in weighted]).reshape(len(terms), exposure.steps)
        self.means = ratio(sums, self._at_risk)
        weighted *= cumulative
        self.score = self._events_terms - self.means @ self.events_by_step
        self.information = weighted @ terms.T - (self.means * self.events_by_step) @ self.means.T

    def _solve(self, right_side: Floats) -> Floats:
        penalised = self.information + RIDGE * np.eye(len(self.information))
        return np.asarray(np.linalg.solve(penalised, right_side), dtype=np.float64)

    def maximise(self) -> "Hazard":
        """Newton's method with step halving, which converges because the ridge makes the problem strictly concave."""
        for _ in range(MAX_ITERATIONS):
            self.differentiate()
            start, likelihood = self.coefficients, self.likelihood
            slope = self.score - RIDGE * start
            step = self._solve(slope)
            if step @ slope < TOLERANCE**2:
                return self
            for halvings in range(MAX_HALVINGS):
                if self._move_to(start + step / 2**halvings) >= likelihood - 1e-11 * (1 + abs(likelihood)):
                    break
            else:
                # Only the bound on the log risk stops all progress, and any model near that bound serves.
                self._move_to(start)
                return self
        self.differentiate()
        return self

    def influence(self, by_log_baseline: Floats, by_coefficients: Floats) -> Floats:
        """Each stay's influence (d, stays) on d statistics with these derivatives, (d, steps) and (d, p)."""
        direction = self._solve((by_coefficients - by_log_baseline @ self.means.T).T).T
        return self.scores(direction, ratio(by_log_baseline, self.events_by_step))

    def scores(self, direction: Floats, by_step: Floats) -> Floats:
        """w Σ_t (direction · (x − mean_t) + by_step_t) dM_t for each stay (d, stays), where dM is its events less its
        expected events."""
        exposure, events = self.transition.exposure, self.transition.events
        scores = direction @ self.transition.terms
        for row, level in zip(scores, by_step - direction @ self.means, strict=True):
            at_events = row[events] + level[self.event_steps]
            row *= self.expected
            through_baseline = exposure.while_at_risk(-level * self.baseline)
            through_baseline *= self.risk
            np.subtract(through_baseline, row, out=row)
            row[events] += at_events
        return self.weigh(scores)
