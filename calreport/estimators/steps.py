"""Time cut into a few steps, and how much of each step a stay is at risk in.

The steps hold about equal numbers of moves and losses. Within a step, time is measured by how many of the step's
moves have happened (or, for the hazard of being lost, how many of its losses). So only the order of the times matters,
moves come before losses at the same time, and those who leave together are at risk for half of their own instant.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from calreport.estimators.arrays import Floats, Ints, Mask, ratio, run_starts, sums_before, sums_from, totals
from calreport.estimators.lazy import lazy
from calreport.estimators.paths import BEFORE_START, NO_MOVE, Paths, Stays
from calreport.estimators.sample import Sample

STEPS = 20


class Clock:
    """Measures time within the steps by the weight of the `events`, which are ascending positions."""

    def __init__(self, edges: Ints, events: Ints, weights: Floats) -> None:
        self.edges, self.events, self.reached = edges, events, sums_before(weights)
        at_edges = np.append(0, self.reached[np.searchsorted(events, edges, side="right")])
        self.at_start, self.length = at_edges[:-1], np.diff(at_edges)

    def fraction(self, positions: Ints, side: Literal["left", "right"]) -> Floats:
        """How much of its step has passed just before ("left") or just after ("right") each position."""
        return self.moments(positions, side).fraction

    def moments(self, positions: Ints, side: Literal["left", "right"]) -> "Moments":
        step = np.searchsorted(self.edges, positions)
        passed = self.reached[np.searchsorted(self.events, positions, side=side)] - self.at_start[step]
        return Moments(step, passed / np.where(self.length > 0, self.length, np.inf)[step])


@dataclass(frozen=True)
class Moments:
    """One moment per stay: its step, and how much of that step has passed."""

    step: Ints
    fraction: Floats

    def accumulated(self, rates: Floats) -> Floats:
        """The sum of the steps' rates up to each moment."""
        return sums_before(rates)[self.step] + rates[self.step] * self.fraction


@dataclass(frozen=True)
class Exposure:
    """Stays in order of their `stop`. `start` is None where all are at risk from the beginning."""

    steps: int
    subject: Ints
    start: Moments | None
    stop: Moments

    @lazy
    def ending_in(self) -> list[slice]:
        """The stays that end in each step."""
        return [slice(*each) for each in pairwise(np.searchsorted(self.stop.step, np.arange(self.steps + 1)).tolist())]

    def at_risk(self, weights: Floats, values: Floats | None = None) -> Floats:
        """Per step, the weighted sum of `values` (p, stays), or of ones, times the part of the step spent at risk."""
        parts = np.stack([weights, weights * self.stop.fraction])
        if values is None:
            whole, partial = np.stack([parts[:, own].sum(axis=1) for own in self.ending_in], axis=-1)
        else:
            whole, partial = np.stack([parts[:, own] @ values[:, own].T for own in self.ending_in], axis=-1)
        if self.start is not None:
            weighted = weights if values is None else weights * values
            whole = whole - totals(self.start.step, weighted, self.steps)
            partial = partial - totals(self.start.step, weighted * self.start.fraction, self.steps)
        partial[..., :-1] += sums_from(whole)[..., 1:]
        return partial

    def while_at_risk(self, rates: Floats) -> Floats:
        """Per stay, the sum of each step's rate times the part of the step spent at risk."""
        total = self.stop.accumulated(rates)
        return total if self.start is None else total - self.start.accumulated(rates)


class Steps:
    """Step t holds the positions after `edges[t - 1]`, up to and including `edges[t]`."""

    def __init__(self, paths: Paths, sample: Sample) -> None:
        self.horizon = paths.horizon
        weights = sample.weigh(np.ones(len(paths)))
        moves = all_moves(paths)
        lost = np.flatnonzero(paths.lost)
        self.edges = _edges(np.append(moves.stop, paths.end[lost]), weights[np.append(moves.subject, lost)])
        self.edges[-1] = paths.horizon
        self.moves = Clock(self.edges, moves.stop, weights[moves.subject])
        self.losses = Clock(self.edges, paths.end[lost], weights[lost])
        lost_first = weights[moves.subject] * self.losses.fraction(moves.stop, "left")
        #: The share of each step's losses that come before its average move.
        self.lost_first = ratio(totals(self.of(moves.stop), lost_first, len(self)), self.moves.length)

    def __len__(self) -> int:
        return len(self.edges)

    def of(self, positions: Ints) -> Ints:
        return np.searchsorted(self.edges, positions)

    def are_lost(self, stays: Stays) -> Mask:
        return (stays.destination == NO_MOVE) & (stays.stop < self.horizon)

    def exposure_to_moves(self, stays: Stays) -> Exposure:
        stop, moved = self.moves.moments(stays.stop, "right"), np.flatnonzero(stays.destination != NO_MOVE)
        stop.fraction[moved] = (stop.fraction[moved] + self.moves.fraction(stays.stop[moved], "left")) / 2
        start = self.moves.moments(stays.start, "right") if (stays.start > BEFORE_START).any() else None
        return Exposure(len(self), stays.subject, start, stop)

    def exposure_to_loss(self, stays: Stays) -> Exposure:
        stop, lost = self.losses.moments(stays.stop, "left"), np.flatnonzero(self.are_lost(stays))
        stop.fraction[lost] = (stop.fraction[lost] + self.losses.fraction(stays.stop[lost], "right")) / 2
        start = self.losses.moments(stays.start, "left") if (stays.start > BEFORE_START).any() else None
        return Exposure(len(self), stays.subject, start, stop)


@dataclass(frozen=True)
class AllMoves:
    """Every move out of any state, in order of time."""

    subject: Ints
    stop: Ints
    source: Ints
    destination: Ints


def all_moves(paths: Paths) -> AllMoves:
    by_state = []
    for stays in paths.stays_by_state():
        moved = np.flatnonzero(stays.destination != NO_MOVE)
        source = np.full(len(moved), stays.state)
        by_state.append((stays.subject[moved], stays.stop[moved], source, stays.destination[moved]))
    subject, stop, source, destination = map(np.concatenate, zip(*by_state, strict=True))
    order = np.argsort(stop, kind="stable")
    return AllMoves(subject[order], stop[order], source[order], destination[order])


def whole_follow_up(paths: Paths) -> Stays:
    """Each subject's time under observation as one stay, whatever the states."""
    absorbed = ~paths.lost & paths.absorbing[paths.final]
    start = np.broadcast_to(np.int32(BEFORE_START), len(paths))
    return Stays(paths.origin, np.arange(len(paths)), start, paths.end, np.where(absorbed, paths.final, NO_MOVE))


def _edges(positions: Ints, weights: Floats) -> Ints:
    """Every distinct position if there are few, and otherwise their weighted quantiles."""
    order = np.argsort(positions, kind="stable")
    positions, reached = positions[order], np.cumsum(weights[order])
    distinct = positions[run_starts(positions)]
    if len(distinct) <= STEPS:
        return distinct
    # Just short of each quantile, so that rounding in the sum cannot move an edge.
    wanted = reached[-1] * np.arange(1, STEPS + 1) / STEPS * (1 - 1e-9)
    return np.unique(positions[np.searchsorted(reached, wanted)])
