"""Each subject's augmented value, and its derivatives by the working models, for a block of subjects at a time.

The working model is a Markov chain over the steps. With H_jk a subject's hazard of moving from state j to k in a step,
and H_j their sum, the chance of that move is H_jk / max(1 + H_j / 2, H_j): the actuarial rule, which gives the observed
share when nothing predicts. Let Q_t(j) be the chain's probability of ending in the destination from state j at the
start of step t, X_t the subject's own state then, and W_t the inverse of its chance of being followed to that step's
moves, up to a cap. Then the subject's value is

    V = Q_0(origin) + Σ_t W_t (Q_{t+1}(X_{t+1}) − Q_t(X_t)),

summed over the steps in which the subject is followed. For one who is lost, the last Q is interpolated to that moment.
Where every W is 1 and follow-up is complete, the sum collapses to the outcome itself. The mean of V is right if either
the chain or the weights are (Robins and Rotnitzky, 1992; Bang and Robins, 2005).

Collecting the terms gives V = Σ_t (W_{t−1} − W_t) Q_t(X_t), with W_{−1} = 1 and W = 0 after follow-up. So one pass
forwards gives the values for all states: put the mass W_{t−1} − W_t in the subject's state at each step, and let the
chain carry it to the horizon. Arrays here are (steps, subjects of the block).
"""

from collections.abc import Iterator

import numpy as np

from calreport.estimators.arrays import ROUNDING, Floats, Ints, Mask, chunks, totals
from calreport.estimators.censoring import reverse_kaplan_meier
from calreport.estimators.hazards import relative_risk
from calreport.estimators.lazy import lazy
from calreport.estimators.paths import Paths
from calreport.estimators.sample import Sample
from calreport.estimators.steps import Steps, all_moves
from calreport.estimators.working_models import Loss, Move, WorkingModels

#: Weights are capped at this power of the sample's size: 4 for 300 subjects, 10 for 10,000 and 32 for a million.
CAP_POWER = 0.25
#: But they may always reach this multiple of the weight that independent censoring would give everybody.
LEAST_CAP = 2.0
#: So many subjects' arrays stay in the processor's cache.
BLOCK_SUBJECTS = 2048


def weight_caps(paths: Paths, sample: Sample, steps: Steps) -> Floats:
    """The largest weight in each step. Beyond it, the chain stands in for those who are lost."""
    positions, followed = reverse_kaplan_meier(paths, sample)
    overall = np.append(1, followed[followed > 0])
    losses_before = np.minimum(np.searchsorted(positions, steps.edges), len(overall) - 1)
    return np.maximum(sample.total_weight**CAP_POWER, LEAST_CAP / overall[losses_before])


class Journeys:
    """Subjects' paths on the steps, with their terms (p, subjects) and the caps (steps) on their weights."""

    def __init__(self, paths: Paths, terms: Floats, steps: Steps, caps: Floats) -> None:
        self.paths, self.terms, self.steps, self.caps = paths, terms, steps, caps
        self.last_step = steps.of(paths.end)
        #: How much of the last step's moves were seen.
        self.seen = np.ones(len(paths))
        self.seen[paths.lost] = steps.moves.fraction(paths.end[paths.lost], "right")
        #: Turns a hazard of being lost in each step into that between the previous step's average move and its own.
        #: A subject spends that time in the state that it has at the start of the step.
        self.between_moves = np.diag(steps.lost_first) + np.diag(1 - steps.lost_first[:-1], k=-1)
        moves = all_moves(paths)
        order = np.argsort(moves.subject, kind="stable")
        self._mover, self._move_step = moves.subject[order], steps.of(moves.stop)[order]
        self._change = (moves.destination - moves.source)[order].astype(np.float64)
        self.last_state = paths.origin + totals(self._mover, self._change, len(paths)).astype(np.int16)

    def take(self, subjects: Ints) -> "Journeys":
        return Journeys(self.paths.take(subjects), np.take(self.terms, subjects, axis=1), self.steps, self.caps)

    def blocks(self, models: WorkingModels) -> Iterator["Block"]:
        for who in chunks(len(self.paths), BLOCK_SUBJECTS):
            yield Block(self, who, models)

    def states(self, who: slice) -> Ints:
        """The state at the start of each step. After follow-up it is the last that was seen."""
        size, steps = who.stop - who.start, len(self.steps)
        own = slice(*np.searchsorted(self._mover, [who.start, who.stop]))
        cells = (self._move_step[own] + 1) * size + self._mover[own] - who.start
        changes = totals(cells, self._change[own], (steps + 1) * size).reshape(steps + 1, size)
        return self.paths.origin + np.cumsum(changes[:-1], axis=0).astype(np.int16)


class Exits:
    """The chain's moves out of one state. The chance of move k is `baselines[k, t] * risks[k, i] * scale[t, i]`."""

    def __init__(self, moves: list[Move], terms: Floats, steps: int) -> None:
        self.moves = moves
        self.baselines = np.array([move.hazard.baseline for move in moves]).reshape(len(moves), steps)
        coefficients = np.array([move.hazard.coefficients for move in moves]).reshape(len(moves), len(terms))
        self.risks = relative_risk(coefficients, terms)
        self.total = self.baselines.T @ self.risks
        self.scale = 1 / np.maximum(1 + 0.5 * self.total, self.total)
        self.staying = 1 - self.total * self.scale

    def chance(self, move: Move) -> Floats:
        return np.outer(move.hazard.baseline, self.risks[self.moves.index(move)]) * self.scale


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

    @lazy
    def exits(self) -> dict[int, Exits]:
        by_source = {state: [move for move in self.models.moves if move.source == state] for state in self.passing}
        return {state: Exits(moves, self.terms, self.steps) for state, moves in by_source.items()}

    @lazy
    def weights(self) -> Floats:
        """W, which is 0 after follow-up."""
        weights, used = np.zeros((self.steps, self.size)), slice(0, self.last_step.max() + 1)
        for loss in self.models.losses:
            weights[used] += self._cumulative_loss(loss)[used]
        np.exp(np.minimum(weights[used], np.log(self.journeys.caps[used, None])), out=weights[used])
        weights[used] *= self.followed[used]
        return weights

    @lazy
    def last_weight(self) -> Floats:
        return self.weights[self.last_step, np.arange(self.size)]

    def _exposed(self, loss: Loss) -> Mask:
        return np.any([self.present[state] for state in loss.states], axis=0)

    def _risk(self, loss: Loss) -> Floats:
        return relative_risk(loss.hazard.coefficients, self.terms[: len(loss.hazard.coefficients)])

    def _cumulative_loss(self, loss: Loss) -> Floats:
        """This model's part of log W."""
        baseline = self.journeys.between_moves @ loss.hazard.baseline
        risk = self._risk(loss)
        if loss.states == self.passing:
            return np.outer(np.cumsum(baseline), risk)
        return (np.tri(self.steps) * baseline) @ self._exposed(loss) * risk

    def _chance(self, move: Move) -> Floats:
        return self.exits[move.source].chance(move)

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
        for move in self.models.moves:
            if move.destination in held:
                routes.append((held[move.source], self._chance(move), held[move.destination]))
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
            for move, amount in zip(exits.moves, moved, strict=True):
                if absorbing[move.destination]:
                    values[move.destination] += amount
        return values

    def flows(self, weights: Floats) -> Floats:
        """The weighted sum of what each step adds to each state's V, were it the last step: (states, steps)."""
        flows = np.zeros((len(self.journeys.paths.absorbing), self.steps))
        held = self.held()
        for move in self.models.moves:
            moved = (held[move.source][:-1] * self._chance(move)) @ weights
            flows[move.source] -= moved
            flows[move.destination] += moved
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
        for loss in self.models.losses:
            baseline = loss.hazard.baseline.sum()
            if loss.states != self.passing:
                last_seen = np.minimum(np.arange(self.steps)[:, None], self.last_step)
                baseline = loss.hazard.baseline @ np.take_along_axis(self._exposed(loss), last_seen, axis=0)
            total += baseline * self._risk(loss)
        return np.exp(-total)

    def _prospects(self, states: Mask, chances: list[tuple[Move, Floats]]) -> Floats:
        """Q (states, steps + 1, subjects), backwards from the horizon."""
        prospects = np.empty((len(states), self.steps + 1, self.size))
        prospects[:] = states[:, None, None]
        for step in reversed(range(self.steps)):
            after = prospects[:, step + 1]
            prospects[self.passing, step] = after[self.passing]
            for move, chance in chances:
                prospects[move.source, step] += chance[step] * (after[move.destination] - after[move.source])
        return prospects

    def sensitivities(self, states: Mask) -> list[Floats]:
        """For each of `models.hazards()`, the derivative of the states' V by the log of the hazard in each step."""
        chances = [(move, self._chance(move)) for move in self.models.moves]
        held, prospects = self.held(), self._prospects(states, chances)
        sensitivities = []
        for move, chance in chances:
            source = move.source
            now, staying, moving = prospects[source, :-1], prospects[source, 1:], prospects[move.destination, 1:]
            # A higher hazard also lowers `scale`, and with it the chance of every move out of the state.
            crowding = np.where(self.exits[source].total < 2, 0.5, 1.0) * (now - staying)
            sensitivities.append(held[source][:-1] * chance * (moving - staying - crowding))

        everybody = np.arange(self.size)
        own = np.zeros((self.steps + 1, self.size))
        for state, present in self.present.items():
            own[:-1] += present * prospects[state, :-1]
        before, after = (prospects[self.last_state, self.last_step + edge, everybody] for edge in (0, 1))
        own[self.last_step + 1, everybody] = before + self.seen * (after - before)
        uncapped = self.weights < self.journeys.caps[:, None] * (1 - ROUNDING)
        by_later_weights = np.tri(self.steps).T @ (np.diff(own, axis=0) * self.weights * uncapped)
        for loss in self.models.losses:
            hazard = np.outer(loss.hazard.baseline, self._risk(loss))
            sensitivities.append(hazard * (self.journeys.between_moves.T @ (by_later_weights * self._exposed(loss))))
        return sensitivities
