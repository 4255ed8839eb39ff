"""The hazards behind the adjusted estimator: of each kind of move, and of being lost."""

from dataclasses import dataclass, replace

import numpy as np

from calreport.estimators.arrays import Floats, Ints, members_by_code, totals
from calreport.estimators.hazards import Hazard, Transition
from calreport.estimators.paths import NO_MOVE, Paths, Stays
from calreport.estimators.steps import Steps, whole_follow_up

#: A move whose hazards are not proportional gets separate coefficients in so many periods, with equal numbers of moves.
PERIODS = 3
#: That needs this χ² (p = 0.05), and this change from the first move to the last in the log hazard ratio per SD.
NOT_PROPORTIONAL, CHANGE_THAT_MATTERS = 3.84, 0.15


@dataclass(frozen=True)
class Move:
    """A move's hazard is the sum of those with its source and destination, each of which covers some of the steps."""

    source: int
    destination: int
    hazard: Hazard


@dataclass(frozen=True)
class Loss:
    """The hazard of being lost while in one of these states."""

    states: list[int]
    hazard: Hazard


@dataclass(frozen=True)
class WorkingModels:
    moves: list[Move]
    losses: list[Loss]

    def hazards(self) -> list[Hazard]:
        return [move.hazard for move in self.moves] + [loss.hazard for loss in self.losses]

    def refitted(self, weights: Floats) -> "WorkingModels":
        """With other weights for the subjects, and the same periods."""
        return WorkingModels(
            [replace(move, hazard=_fit(move.hazard.transition, weights, move.hazard)) for move in self.moves],
            [replace(loss, hazard=_fit(loss.hazard.transition, weights, loss.hazard)) for loss in self.losses],
        )


def fit_working_models(
    paths: Paths, weights: Floats | None, terms: Floats, steps: Steps, *, only: int | None, near: WorkingModels | None
) -> WorkingModels:
    """Each state has its own model of being lost or, with `only`, all share one that has so many of the first terms.

    Starting from `near` only saves time.
    """
    near_move = {(move.source, move.destination): move.hazard for move in near.moves} if near else {}
    near_loss = {loss.states[0]: loss.hazard for loss in near.losses} if near else {}

    def fit_loss(states: list[int], stays: Stays, own: Floats) -> Loss:
        transition = Transition(steps.exposure_to_loss(stays), own, np.flatnonzero(steps.are_lost(stays)))
        return Loss(states, _fit(transition, weights, near_loss.get(states[0])))

    moves, losses = [], []
    for stays in paths.stays_by_state():
        own = terms if paths.stays is None else np.take(terms, stays.subject, axis=1)
        exposure = steps.exposure_to_moves(stays)
        for to, events in moves_by_destination(stays).items():
            hazard = _fit(Transition(exposure, own, events), weights, near_move.get((stays.state, to)))
            moves += [Move(stays.state, to, each) for each in _by_period(hazard, weights)]
        if only is None and steps.are_lost(stays).any():
            losses.append(fit_loss([stays.state], stays, own))
    if only is not None:
        losses.append(fit_loss(np.flatnonzero(~paths.absorbing).tolist(), whole_follow_up(paths), terms[:only]))
    return WorkingModels(moves, losses)


def moves_by_destination(stays: Stays) -> dict[int, Ints]:
    """The stays that end in each kind of move that was seen."""
    seen = np.flatnonzero(np.bincount(stays.destination[stays.destination != NO_MOVE]))
    return {to: np.flatnonzero(stays.destination == to) for to in seen.tolist()}


def _fit(transition: Transition, weights: Floats | None, near: Hazard | None) -> Hazard:
    own = None if weights is None else weights[transition.exposure.subject]
    start = np.zeros(len(transition.terms)) if near is None else near.coefficients
    return Hazard(transition, own, start).maximise()


def _by_period(hazard: Hazard, weights: Floats | None) -> list[Hazard]:
    """The hazard itself, or one for each period if its effects change with time.

    Those who are lost early stand on what the model says of later times, so a fading effect must not be carried on.
    The test is for a trend in the linear predictor's Schoenfeld residuals (Grambsch and Therneau, 1994).
    """
    transition, events, coefficients = hazard.transition, hazard.events_by_step, hazard.coefficients
    rank = (np.cumsum(events) - events / 2) / events.sum()
    linear = coefficients @ np.take(transition.terms, transition.events, axis=1)
    residuals = totals(hazard.event_steps, hazard.event_weights * linear, len(events))
    residuals -= events * (coefficients @ hazard.means)
    variance = coefficients @ hazard.information @ coefficients / events.sum()
    trend, spread = (rank - 0.5) @ residuals, (rank - 0.5) ** 2 @ events
    if variance < 1e-6 or spread < 1e-6:
        return [hazard]
    change = abs(trend) / (spread * np.sqrt(variance))
    if change**2 * spread < NOT_PROPORTIONAL or change < CHANGE_THAT_MATTERS:
        return [hazard]
    period = (PERIODS * rank - 1e-9).astype(np.int64)[hazard.event_steps]
    parts = [replace(transition, events=transition.events[own]) for own in members_by_code(period).values()]
    return [_fit(part, weights, hazard) for part in parts]
