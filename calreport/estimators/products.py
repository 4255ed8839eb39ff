"""The product integral, forwards for state probabilities and backwards for what each move is worth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from calreport.estimators.arrays import Floats, Ints, ratio, sums_from, totals

#: Transition matrices are built this many numbers at a time, which keeps them in the processor's cache.
BLOCK_SIZE = 2**17


@dataclass(frozen=True)
class Moves:
    """The moves out of one state. `times` are distinct and ascending; move m happens at `times[when[m]]`."""

    state: int
    times: Ints
    when: Ints
    destination: Ints


@dataclass(frozen=True)
class Flow:
    """Per state that is left: its probability just before each of its times, and each move's worth (states, moves).

    A move's worth is how much it changes the probability of ending in each state.
    """

    before: list[Floats]
    worth: list[Floats]


class CompetingProduct:
    """The closed form for one state whose exits are all absorbing."""

    def __init__(self, moves: Moves, states: int) -> None:
        self.moves, self.states = moves, states

    def _survival(self, hazard: Floats) -> Floats:
        remaining = 1 - totals(self.moves.when, hazard, len(self.moves.times))
        return np.concatenate([[1.0], np.cumprod(remaining)])

    def probabilities(self, hazards: Sequence[Floats]) -> Floats:
        survival = self._survival(hazards[0])
        result = totals(self.moves.destination, survival[self.moves.when] * hazards[0], self.states)
        result[self.moves.state] = survival[-1]
        return result

    def flow(self, hazards: Sequence[Floats]) -> Flow:
        moves, size = self.moves, len(self.moves.times)
        survival = self._survival(hazards[0])
        cells = moves.destination.astype(np.int64) * (size + 1) + moves.when
        arriving = totals(cells, survival[moves.when] * hazards[0], self.states * (size + 1))
        if_staying = ratio(sums_from(arriving.reshape(self.states, size + 1))[:, 1:], survival[1:])
        if_staying[moves.state] = 1 - if_staying.sum(axis=0)
        worth = -np.take(if_staying, moves.when, axis=1)
        worth[moves.destination, np.arange(len(moves.when))] += 1
        return Flow([survival[:-1]], [worth])


class MatrixProduct:
    """Any state graph, by pairwise products of the transition matrices."""

    def __init__(self, moves: Sequence[Moves], states: int, origin: int) -> None:
        self.moves, self.states = moves, states
        self.initial = np.eye(states)[origin : origin + 1]
        time = np.concatenate([each.times[each.when] for each in moves])
        self.order = np.argsort(time, kind="stable")
        distinct, self.step = np.unique(time[self.order], return_inverse=True)
        self.source = np.concatenate([np.full(len(each.when), each.state) for each in moves])[self.order]
        self.destination = np.concatenate([each.destination for each in moves])[self.order]
        self.edges = [*range(0, len(distinct), max(2, BLOCK_SIZE // states**2)), len(distinct)]
        self.move_edges = np.searchsorted(self.step, self.edges)

    def _blocks(self, hazard: Floats, *, backwards: bool = False) -> Iterator[tuple[slice, Ints, Floats]]:
        size, blocks = self.states, range(len(self.edges) - 1)
        for block in reversed(blocks) if backwards else blocks:
            own = slice(self.move_edges[block], self.move_edges[block + 1])
            step, steps = self.step[own] - self.edges[block], self.edges[block + 1] - self.edges[block]
            row = step * size + self.source[own]
            matrices = totals(row * size + self.destination[own], hazard[own], steps * size * size)
            staying = 1 - totals(row, hazard[own], steps * size)
            matrices.reshape(steps, -1)[:, :: size + 1] = staying.reshape(steps, size)
            yield own, step, matrices.reshape(steps, size, size)

    def probabilities(self, hazards: Sequence[Floats]) -> Floats:
        current = self.initial
        for _, _, matrices in self._blocks(np.concatenate(hazards)[self.order]):
            while len(matrices) > 1:
                matrices = _pair_up(matrices)
            current = current @ matrices[0]
        return current[0]

    def flow(self, hazards: Sequence[Floats]) -> Flow:
        hazard = np.concatenate(hazards)[self.order]
        held, worth = np.empty(len(hazard)), np.empty((self.states, len(hazard)))
        current = self.initial
        for own, step, matrices in self._blocks(hazard):
            running = _running_products(current, matrices)
            held[self.order[own]] = running[step, 0, self.source[own]]
            current = running[-1] @ matrices[-1]
        current = np.eye(self.states)
        for own, step, matrices in self._blocks(hazard, backwards=True):
            reverse = np.ascontiguousarray(matrices[::-1].transpose(0, 2, 1))
            running = _running_products(current, reverse)
            after = running[::-1]
            worth[:, self.order[own]] = (after[step, :, self.destination[own]] - after[step, :, self.source[own]]).T
            current = running[-1] @ reverse[-1]
        cuts = np.cumsum([len(each.when) for each in self.moves])[:-1]
        before = []
        for moves, values in zip(self.moves, np.split(held, cuts), strict=True):
            before.append(np.zeros(len(moves.times)))
            before[-1][moves.when] = values
        return Flow(before, np.split(worth, cuts, axis=1))


def _pair_up(matrices: Floats) -> Floats:
    paired = matrices[0:-1:2] @ matrices[1::2]
    return np.concatenate([paired, matrices[-1:]]) if len(matrices) % 2 else paired


def _running_products(start: Floats, matrices: Floats) -> Floats:
    """Entry t is `start` times the first t matrices, in linear work and a logarithmic number of steps."""
    if len(matrices) == 1:
        return start[None]
    running = np.empty((len(matrices), *start.shape))
    running[0::2] = _running_products(start, _pair_up(matrices))
    running[1::2] = running[0:-1:2] @ matrices[0:-1:2]
    return running
