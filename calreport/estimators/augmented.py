"""Each subject's augmented value, and its derivatives by the working models, for a block of subjects at a time.

The working model is a Markov chain over the steps. With H_jk a subject's hazard of moving from state j to k in a step,
and H_j their sum, the chance of that move is H_jk / max(1 + H_j / 2, H_j): the actuarial rule, which gives the observed
share when nothing predicts. Let Q_t(j) be the chain's probability of ending in the destination from state j at the
start of step t, X_t the subject's own state then, and W_t the inverse of its chance of being followed to that step's
moves, at most MAX_WEIGHT. Then the subject's value is

    V = Q_0(origin) + Σ_t W_t (Q_{t+1}(X_{t+1}) − Q_t(X_t)),

summed over the steps in which the subject is followed. For one who is lost, the last Q is interpolated to that moment.
Where every W is 1 and follow-up is complete, the sum collapses to the outcome itself. The mean of V is right if either
the chain or the weights are (Robins and Rotnitzky, 1992; Bang and Robins, 2005).

Collecting the terms gives V = Σ_t (W_{t−1} − W_t) Q_t(X_t), with W_{−1} = 1 and W = 0 after follow-up. So one pass
forwards gives the values for all states: put the mass W_{t−1} − W_t in the subject's state at each step, and let the
chain carry it to the horizon. Arrays here are (steps, subjects of the block).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from calreport.estimators.arrays import Floats, Ints, Mask, totals
from calreport.estimators.hazards import Hazard, relative_risk
from calreport.estimators.paths import Paths
from calreport.estimators.steps import Steps, all_moves

#: Beyond this weight, the working model stands in for those who are lost.
MAX_WEIGHT = 20.0
#: So many subjects' arrays stay in the processor's cache.
BLOCK_SUBJECTS = 2048


@dataclass(frozen=True)
class WorkingModels:
    """The hazard of each move by (source, destination), and of being lost by the states in which it applies."""

    moves: dict[tuple[int, int], Hazard]
    losses: dict[tuple[int, ...], Hazard]

    def all(self) -> list[Hazard]:
        return [*self.moves.values(), *self.losses.values()]


class Journeys:
    """Subjects' paths on the steps, with their terms (p, subjects)."""

    def __init__(self, paths: Paths, terms: Floats, steps: Steps) -> None:
        self.paths, self.terms, self.steps = paths, terms, steps
        self.last_step = steps.of(paths.end)
        #: How much of the last step's moves were seen.
        self.seen = np.ones(len(paths))
        self.seen[paths.lost] = steps.moves.fraction(paths.end[paths.lost], "right")
        moves = all_moves(paths)
        order = np.argsort(moves.subject, kind="stable")
        self._mover, self._move_step = moves.subject[order], steps.of(moves.stop)[order]
        self._change = (moves.destination - moves.source)[order].astype(np.float64)
        self.last_state = paths.origin + totals(self._mover, self._change, len(paths)).astype(np.int16)

    def blocks(self, models: WorkingModels) -> Iterator["Block"]:
        for first in range(0, len(self.paths), BLOCK_SUBJECTS):
            yield Block(self, slice(first, min(first + BLOCK_SUBJECTS, len(self.paths))), models)

    def states(self, who: slice) -> Ints:
        """The state at the start of each step. After follow-up it is the last that was seen."""
        size, steps = who.stop - who.start, len(self.steps)
        own = slice(*np.searchsorted(self._mover, [who.start, who.stop]))
        cells = (self._move_step[own] + 1) * size + self._mover[own] - who.start
        changes = totals(cells, self._change[own], (steps + 1) * size).reshape(steps + 1, size)
        return self.paths.origin + np.cumsum(changes[:-1], axis=0).astype(np.int16)


class Exits:
    """The chain's moves out of one state. The chance of move k is `baselines[k, t] * risks[k, i] * scale[t, i]`."""

    def __init__(self, hazards: dict[int, Hazard], terms: Floats, steps: int) -> None:
        self.destinations = list(hazards)
        self.baselines = np.array([each.baseline for each in hazards.values()]).reshape(len(hazards), steps)
        coefficients = np.array([each.coefficients for each in hazards.values()]).reshape(len(hazards), len(terms))
        self.risks = relative_risk(coefficients, terms)
        self.total = self.baselines.T @ self.risks
        self.scale = 1 / np.maximum(1 + self.total / 2, self.total)
        self.staying = 1 - self.total * self.scale

    def chance(self, destination: int) -> Floats:
        move = self.destinations.index(destination)
        return np.outer(self.baselines[move], self.risks[move]) * self.scale


class Block:
    def __init__(self, journeys: Journeys, who: slice, models: WorkingModels) -> None:
        self.journeys, self.who, self.models = journeys, who, models
        paths, self.steps = journeys.paths, len(journeys.steps)
        self.terms, self.size = journeys.terms[:, who], who.stop - who.start
        self.last_step, self.last_state = journeys.last_step[who], journeys.last_state[who]
        self.seen = journeys.seen[who]
        self.passing = np.flatnonzero(~paths.absorbing).tolist()
        self.followed = np.arange(self.steps)[:, None] <= self.last_step
        #: For each state that can be left, who is in it and followed at the start of each step.
        self.present = {paths.origin: self.followed}
        if paths.stays is not None:
            states = journeys.states(who)
            self.present = {state: self.followed & (states == state) for state in self.passing}
        self.exits = {}
        for state in self.passing:
            hazards = {to: hazard for (source, to), hazard in models.moves.items() if source == state}
            self.exits[state] = Exits(hazards, self.terms, self.steps)

        self.loss_hazards = [self._loss_hazard(states, hazard) for states, hazard in models.losses.items()]
        #: Sums a hazard of being lost over the earlier steps, and over this step up to its average move.
        self.so_far = np.tri(self.steps, k=-1) + np.diag(journeys.steps.lost_first)
        self.log_weights = self.so_far @ sum(self.loss_hazards[1:], self.loss_hazards[0])
        self.weights = np.zeros((self.steps, self.size))
        np.exp(np.minimum(self.log_weights, np.log(MAX_WEIGHT)), out=self.weights, where=self.followed)
        self.last_weight = self.weights[self.last_step, np.arange(self.size)]

    def _loss_hazard(self, states: tuple[int, ...], hazard: Hazard) -> Floats:
        loss = np.outer(hazard.baseline, relative_risk(hazard.coefficients, self.terms))
        if len(states) < len(self.passing):
            loss *= np.any([self.present[state] for state in states], axis=0)
        return loss

    def _placed(self, state: int) -> Floats:
        """The mass (steps + 1, subjects) that is put in a state at each edge."""
        placed = np.zeros((self.steps + 1, self.size))
        placed[0] = 1 - self.weights[0]
        np.subtract(self.weights[:-1], self.weights[1:], out=placed[1:-1])
        placed[:-1] *= self.present[state]
        ending = np.flatnonzero(self.last_state == state)
        step, seen = self.last_step[ending], self.seen[ending]
        placed[step, ending] += self.last_weight[ending] * (1 - seen)
        placed[step + 1, ending] += self.last_weight[ending] * seen
        return placed

    def held(self) -> dict[int, Floats]:
        """The mass (steps + 1, subjects) at each edge in each state that can be left: placed, or carried there."""
        held = {state: self._placed(state) for state in self.passing}
        routes = [(held[state], self.exits[state].staying, held[state]) for state in self.passing]
        for source, to in self.models.moves:
            if to in held:
                routes.append((held[source], self.exits[source].chance(to), held[to]))
        for step in range(self.steps):
            for source_mass, chance, destination_mass in routes:
                destination_mass[step + 1] += source_mass[step] * chance[step]
        return held

    def values(self) -> Floats:
        """V for each state (states, subjects)."""
        absorbing = self.journeys.paths.absorbing
        values = np.zeros((len(absorbing), self.size))
        values[self.last_state, np.arange(self.size)] = self.last_weight
        held = self.held()
        for state, exits in self.exits.items():
            values[state] = held[state][-1]
            moved = exits.baselines @ (held[state][:-1] * exits.scale) * exits.risks
            for to, amount in zip(exits.destinations, moved, strict=True):
                if absorbing[to]:
                    values[to] += amount
        return values

    def flows(self, weights: Floats) -> Floats:
        """The weighted sum of what each step adds to each state's V, were it the last step: (states, steps)."""
        flows = np.zeros((len(self.journeys.paths.absorbing), self.steps))
        for state, held in self.held().items():
            for to in self.exits[state].destinations:
                moved = (held[:-1] * self.exits[state].chance(to)) @ weights
                flows[state] -= moved
                flows[to] += moved
        for state, row in enumerate(flows):
            # The subjects' own moves: the state at the end of each step, less that at its start.
            before = self.present.get(state, np.zeros_like(self.followed))
            after = np.roll(before, -1, axis=0) & self.followed
            after[self.last_step, np.arange(self.size)] = self.last_state == state
            row += (self.weights * (after.astype(np.float64) - before)) @ weights
        return flows

    def chance_of_follow_up(self) -> Floats:
        """Of not being lost by the horizon: in the states that were seen, and then in the last that could be left."""
        total = np.zeros(self.size)
        steps_seen = np.minimum(np.arange(self.steps)[:, None], self.last_step)
        for states, hazard in self.models.losses.items():
            applies = np.any([self.present[state] for state in states], axis=0)
            baseline = hazard.baseline @ np.take_along_axis(applies, steps_seen, axis=0)
            total += baseline * relative_risk(hazard.coefficients, self.terms)
        return np.exp(-total)

    def _prospects(self, states: Mask, chances: dict[tuple[int, int], Floats]) -> Floats:
        """Q (states, steps + 1, subjects), backwards from the horizon."""
        prospects = np.empty((len(states), self.steps + 1, self.size))
        prospects[:] = states[:, None, None]
        for step in reversed(range(self.steps)):
            after = prospects[:, step + 1]
            prospects[self.passing, step] = after[self.passing]
            for (source, to), chance in chances.items():
                prospects[source, step] += chance[step] * (after[to] - after[source])
        return prospects

    def sensitivities(self, states: Mask) -> list[Floats]:
        """For each of `models.all()`, the derivative of the states' V by the log of the hazard in each step."""
        chances = {(source, to): self.exits[source].chance(to) for source, to in self.models.moves}
        held, prospects = self.held(), self._prospects(states, chances)
        sensitivities = []
        for (source, to), chance in chances.items():
            now, staying, moving = prospects[source, :-1], prospects[source, 1:], prospects[to, 1:]
            # A higher hazard also lowers `scale`, and with it the chance of every move out of the state.
            crowding = np.where(self.exits[source].total < 2, 0.5, 1.0) * (now - staying)
            sensitivities.append(held[source][:-1] * chance * (moving - staying - crowding))

        everybody = np.arange(self.size)
        own = np.zeros((self.steps + 1, self.size))
        for state, present in self.present.items():
            own[:-1] += present * prospects[state, :-1]
        before, after = (prospects[self.last_state, self.last_step + edge, everybody] for edge in (0, 1))
        own[self.last_step + 1, everybody] = before + self.seen * (after - before)
        by_log_weight = np.diff(own, axis=0) * self.weights * (self.log_weights < np.log(MAX_WEIGHT))
        by_loss_hazard = self.so_far.T @ by_log_weight
        return sensitivities + [by_loss_hazard * loss for loss in self.loss_hazards]
