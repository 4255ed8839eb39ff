"""Proportional hazards for one way of leaving a state, with a baseline that is constant within each step.

A stay with the terms x has the hazard λ_t exp(βx) in step t. With weights w, the part e_t of the step that each stay is
at risk in, and the weight d_t of the step's events, λ_t = d_t / Σ w e_t exp(βx), and β maximises

    Σ_events w βx − Σ_t d_t log Σ w e_t exp(βx) − RIDGE |β|² / 2.

This is the piecewise exponential model (Holford, 1980), and it nears Cox's as the steps shorten.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calreport.estimators.arrays import Floats, Ints, chunks, ratio, sums_before, totals
from calreport.estimators.lazy import lazy
from calreport.estimators.steps import Exposure

#: Worth about one event. It keeps the fit finite where terms are collinear, or separate the events from the rest.
RIDGE = 1.0
#: Only so that nothing overflows: where the study's end decides censoring, the coefficient of entry is huge.
LARGEST_LOG_RISK = 200.0
MAX_ITERATIONS, MAX_HALVINGS = 100, 30
#: Newton's last step is one of under this many standard errors. What it leaves is of the order of the square.
TOLERANCE = 0.01
#: For more stays than this, what only standard errors need is kept to seven digits, which halves time and memory.
MANY_STAYS = 50_000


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
        self.event_steps = exposure.stop.step[events]
        self.event_weights = np.ones(len(events)) if weights is None else weights[events]
        self.events_by_step = totals(self.event_steps, self.event_weights, exposure.steps)
        self._events_terms = np.take(transition.terms, events, axis=1) @ self.event_weights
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

    def expected(self) -> Floats:
        """Each stay's expected number of events."""
        return self.risk * self.transition.exposure.while_at_risk(self.baseline)

    def differentiate(self) -> None:
        """Set the terms' `means` (p, steps) among those at risk, and the coefficients' `score` and `information`
        without the ridge."""
        terms, expected = self.transition.terms, self.weigh(self.expected())
        self.means = ratio(self.transition.exposure.at_risk(self.weigh(self.risk), terms), self._at_risk)
        self.score = self._events_terms - self.means @ self.events_by_step
        self.information = -(self.means * self.events_by_step) @ self.means.T
        for own in chunks(len(expected)):
            self.information += (terms[:, own] * expected[own]) @ terms[:, own].T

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
                self._move_to(start + step)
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

    def add_influence(self, by_log_baseline: Floats, by_coefficients: Floats, into: Floats) -> None:
        """Add each stay's influence on d statistics with these derivatives, (d, steps) and (d, p), to (d, stays)."""
        direction = self._solve((by_coefficients - by_log_baseline @ self.means.T).T).T
        self.add_scores(direction, ratio(by_log_baseline, self.events_by_step), into)

    def add_scores(self, direction: Floats, by_step: Floats, into: Floats) -> None:
        """Add w Σ_t (direction · (x − mean_t) + by_step_t) dM_t to (d, stays), where dM is a stay's events less its
        expected events. Among stays that end in the same step, this is one combination of `_residual_parts`."""
        exposure, level = self.transition.exposure, by_step - direction @ self.means
        rates, parts = level * self.baseline, self._residual_parts
        combinations = np.empty((exposure.steps, len(level), len(parts)), dtype=parts.dtype)
        combinations[..., :-2] = direction
        combinations[..., -2] = level.T
        combinations[..., -1] = -ratio(sums_before(rates), sums_before(self.baseline)).T[:-1]
        for combination, own in zip(combinations, exposure.ending_in, strict=True):
            into[:, own] += combination @ parts[:, own]
        if exposure.start is not None:
            into += self.weigh(self.risk) * np.array([exposure.start.accumulated(row) for row in rates])

    @lazy
    def _residual_parts(self) -> NDArray[np.floating]:
        """(p + 2, stays), weighted: x times the whole residual, the last step's residual, and the expected events of
        all the steps before it."""
        terms, stop, risk = self.transition.terms, self.transition.exposure.stop, self.weigh(self.risk)
        events = totals(self.transition.events, self.event_weights, len(risk))
        parts = np.empty((len(terms) + 2, len(risk)), dtype=np.float32 if len(risk) > MANY_STAYS else np.float64)
        np.multiply(terms, events - self.weigh(self.expected()), out=parts[:-2])
        parts[-2] = events - risk * self.baseline[stop.step] * stop.fraction
        parts[-1] = risk * sums_before(self.baseline)[stop.step]
        return parts
