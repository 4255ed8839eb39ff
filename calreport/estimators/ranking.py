"""Predictions in ascending order, with their ties."""

import numpy as np

from calreport.estimators.arrays import Floats, Ints, run_starts, sums_before
from calreport.estimators.lazy import lazy


class Ranking:
    """`order` sorts the values, which are then `ordered`. Each run of equal ones begins at one of `starts`."""

    def __init__(self, values: Floats) -> None:
        # Sorting is several times quicker than argsort, so each position rides in its value's lowest bits. Floats that
        # are not negative sort as their bits do, and a stable sort then mends the few that those bits had told apart.
        low_bits = np.uint64(2 ** len(values).bit_length() - 1)
        keys = (np.abs(values).view(np.uint64) & ~low_bits) | np.arange(len(values), dtype=np.uint64)
        keys.sort()
        self.order: Ints = (keys & low_bits).view(np.int64)
        self.ordered = values[self.order]
        if (self.ordered[1:] < self.ordered[:-1]).any():
            again = np.argsort(self.ordered, kind="stable")
            self.order, self.ordered = self.order[again], self.ordered[again]
        self.starts = np.flatnonzero(run_starts(self.ordered))

    @lazy
    def _ties(self) -> tuple[Ints, Ints, Ints]:
        """The ranks that share their value, each with the start and the end of its run."""
        sizes = np.diff(self.starts, append=len(self.order))
        starts, sizes = self.starts[sizes > 1], sizes[sizes > 1]
        first = np.repeat(starts, sizes)
        within = np.arange(len(first)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        return first + within, first, first + np.repeat(sizes, sizes)

    def total_below(self, amounts: Floats) -> Floats:
        """For each subject, the sum of `amounts` over those with a lower value, and half of that over its equals."""
        sums = sums_before(amounts[self.order])
        halfway = (sums[:-1] + sums[1:]) / 2
        tied, first, end = self._ties
        halfway[tied] = (sums[first] + sums[end]) / 2
        by_subject = np.empty(len(halfway))
        by_subject[self.order] = halfway
        return by_subject
