"""Weighted sums over the risk sets of one state, without a subjects-by-times array."""

import math
from dataclasses import dataclass

import numpy as np

from calreport.estimators.arrays import Floats, Ints, run_starts, sums_before, sums_from, totals
from calreport.estimators.history import CENSORED
from calreport.estimators.paths import BEFORE_START, Stays
from calreport.estimators.products import Moves

#: The series for exp(x) is cut where the next term is this small beside the sum.
SERIES_TOLERANCE = 1e-10


@dataclass(frozen=True)
class Growth:
    """Weights that change with time: stay s has the weight `exp(rate[s] * level[t])` at the state's time t.

    The exponential's power series separates stays from times, so `terms` running sums do the work of a full array.
    Rates and levels are not negative, so the terms never cancel.
    """

    rate: Floats
    level: Floats
    terms: int


def series_terms(largest_exponent: float) -> int:
    terms, term = 1, largest_exponent
    while terms <= largest_exponent or term > SERIES_TOLERANCE * math.exp(largest_exponent):
        terms += 1
        term *= largest_exponent / terms
    return terms


class RiskSets:
    """Stay s is at risk at the state's move times `first[s]` up to but not including `last[s]`."""

    def __init__(self, stays: Stays) -> None:
        self.stays = stays
        self.movers = np.flatnonzero(stays.destination != CENSORED)
        move_times = stays.stop[self.movers]
        new_time = run_starts(move_times)
        self.moves = Moves(stays.state, move_times[new_time], np.cumsum(new_time) - 1, stays.destination[self.movers])
        self.size = len(self.moves.times)
        reached = np.searchsorted(stays.stop, self.moves.times)
        self.last = np.repeat(np.arange(self.size + 1), np.diff(reached, prepend=0, append=len(stays.stop)))
        late = (stays.start > BEFORE_START).any()
        self.first: Ints | None = np.searchsorted(self.moves.times, stays.start, side="right") if late else None

    def at_risk(self, values: Floats | None, growth: Growth | None = None) -> Floats:
        """The weighted sum of `values` (one per stay; None for ones) over those at risk at each time."""
        total = self._sum_at_risk(values)
        if growth:
            powers = np.ones(len(self.last)) if values is None else values.copy()
            factor = np.ones(self.size)
            for term in range(1, growth.terms):
                powers *= growth.rate
                factor *= growth.level / term
                total += factor * self._sum_at_risk(powers)
        return total

    def while_at_risk(self, values: Floats, growth: Growth | None = None) -> Floats:
        """The weighted sum of `values` (d, times) over the times at which each stay is at risk: (d, stays)."""
        total = np.empty((len(values), len(self.last)))
        for row, into in zip(values, total, strict=True):
            if growth is None:
                into[:] = self._sum_while_at_risk(row)
                continue
            into[:] = 0
            for term in reversed(range(growth.terms)):
                into *= growth.rate
                into += self._sum_while_at_risk(row * (growth.level**term / math.factorial(term)))
        return total

    def _sum_at_risk(self, values: Floats | None) -> Floats:
        leaving = totals(self.last, values, self.size + 1)
        if self.first is not None:
            leaving -= totals(self.first, values, self.size + 1)
        return sums_from(leaving[1:])

    def _sum_while_at_risk(self, values: Floats) -> Floats:
        running = sums_before(values)
        return running[self.last] if self.first is None else running[self.last] - running[self.first]
