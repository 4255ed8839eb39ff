"""The Aalen-Johansen estimator and its influence values, plain or weighted for censoring.

With hazard increments dA(t) = N(t) / Y(t), the estimate is p(h) = p(0) ∏ (I + dA(t)). Its derivative by the weight
of a subject who is in state j at time t is p_j(t−) / Y_j(t) · Σ_k (dN_k(t) − dA_jk(t)) · (P_k·(t, h) − P_j·(t, h)),
and a subject's influence is the sum of that over time: the infinitesimal jackknife.
"""

from dataclasses import dataclass

import numpy as np

from calreport.estimators.arrays import ROUNDING, Floats, Ints, ratio, snap_probabilities, sums_before, totals
from calreport.estimators.censoring import CensoringModel
from calreport.estimators.history import CENSORED
from calreport.estimators.paths import Paths
from calreport.estimators.products import CompetingProduct, Flow, MatrixProduct
from calreport.estimators.risk_sets import Growth, RiskSets, series_terms

#: A subject whose chance of still being followed is under e**-20 shows that the censoring model cannot be right.
MAX_LOG_WEIGHT = 20.0


class NotEstimable(Exception):
    """The data do not identify the state probabilities at the horizon."""


class NotFollowed(NotEstimable):
    """Nobody is followed to the horizon, and probability is left in a state that can still be left."""


class WeightsUnbounded(NotEstimable):
    """The censoring model gives somebody next to no chance of being followed."""


@dataclass(frozen=True)
class Fit:
    """`probabilities` at the horizon (states) and each subject's `influence` on them (states, subjects).

    `stranded` is the most probability that each state held while nobody in it was followed. `over_time` is
    (states, times) where times were asked for.
    """

    probabilities: Floats
    influence: Floats
    stranded: Floats
    over_time: Floats


@dataclass(frozen=True)
class _Weighted:
    """One state's risk sets under one set of weights."""

    sets: RiskSets
    growth: Growth | None
    at_risk: Floats
    hazard: Floats


class AalenJohansen:
    """Holds what does not depend on case weights, so that bootstrap replicates are cheap."""

    def __init__(self, paths: Paths, covariates: Floats | None = None) -> None:
        self.paths = paths
        self.covariates = covariates if paths.lost.any() else None
        self.states = len(paths.absorbing)
        self.risk_sets = [RiskSets(stays) for stays in paths.stays_by_state()]
        moves = [sets.moves for sets in self.risk_sets]
        self.product: CompetingProduct | MatrixProduct = (
            CompetingProduct(moves[0], self.states)
            if paths.stays is None
            else MatrixProduct(moves, self.states, paths.origin)
        )

    def probabilities(self, case_weights: Floats | None = None) -> Floats:
        return self._estimate(self._weigh(case_weights)[0], case_weights)

    def fit(self, times: Ints | None = None) -> Fit:
        weighted, censoring = self._weigh(None)
        probabilities = self._estimate(weighted, None)
        flow = self.product.flow([each.hazard for each in weighted])
        moved = [before[each.sets.moves.when] * each.hazard for each, before in zip(weighted, flow.before, strict=True)]
        over_time = np.zeros((self.states, 0))
        if times is not None:
            over_time = np.array([self._held(state, times, moved) for state in range(self.states)])
        influence = self._influence(weighted, flow, moved, censoring)
        return Fit(probabilities, influence, self._stranded(moved), over_time)

    def _weigh(self, case_weights: Floats | None) -> tuple[list[_Weighted], CensoringModel | None]:
        censoring = None
        if self.covariates is not None:
            censoring = CensoringModel(self.paths, self.covariates, case_weights)
            # A factor common to everybody at risk cancels, and leaving it out shortens the series.
            rate = (censoring.risk - censoring.risk.min()) * (censoring.case_weights > 0)
            largest = float((rate * censoring.cumulative[censoring.steps_before(self.paths.end)]).max())
            if not largest <= MAX_LOG_WEIGHT:
                raise WeightsUnbounded
        weighted = []
        for sets in self.risk_sets:
            subject, when = sets.stays.subject, sets.moves.when
            own = None if case_weights is None else case_weights[subject]
            moving = np.ones(len(when)) if own is None else own[sets.movers]
            growth = None
            if censoring:
                level = censoring.cumulative[censoring.steps_before(sets.moves.times)]
                growth = Growth(rate[subject], level, series_terms(largest))
                moving = moving * np.exp(growth.rate[sets.movers] * level[when])
            at_risk = sets.at_risk(own, growth)
            weighted.append(_Weighted(sets, growth, at_risk, ratio(moving, at_risk[when])))
        return weighted, censoring

    def _estimate(self, weighted: list[_Weighted], case_weights: Floats | None) -> Floats:
        paths = self.paths
        followed = paths.at_risk(paths.horizon)
        anybody = followed > 0 if case_weights is None else case_weights[len(paths) - followed :].any()
        probabilities = self.product.probabilities([each.hazard for each in weighted])
        # Weighted hazards are exact only to the tolerance of their series.
        left = probabilities[~paths.absorbing].sum() > (ROUNDING if self.covariates is None else 1e-8)
        if left and not anybody:
            raise NotFollowed
        return snap_probabilities(probabilities)

    def _influence(
        self, weighted: list[_Weighted], flow: Flow, moved: list[Floats], censoring: CensoringModel | None
    ) -> Floats:
        influence = None
        if censoring:
            by_cumulative = np.zeros((self.states, len(censoring.cumulative)))
            by_coefficients = np.zeros((self.states, len(censoring.design)))
        for each, direct, amount in zip(weighted, flow.worth, moved, strict=True):
            sets, growth, when = each.sets, each.growth, each.sets.moves.when
            direct *= amount
            drift = ratio(totals(when, direct, sets.size), each.at_risk)
            if censoring and growth:
                by_level = totals(when, direct * growth.rate[sets.movers], sets.size)
                by_level -= drift * sets.at_risk(growth.rate, growth)
                by_cumulative += totals(censoring.steps_before(sets.moves.times), by_level, len(censoring.cumulative))
                by_risk = _per_stay(sets, direct * growth.level[when], drift * growth.level, growth)
                by_risk *= censoring.risk[sets.stays.subject]
                by_coefficients += by_risk @ np.take(censoring.design, sets.stays.subject, axis=1).T
                del by_risk
            own = _per_stay(sets, direct, drift, growth)
            if self.paths.stays is not None:
                own = totals(sets.stays.subject, own, len(self.paths))
            influence = own if influence is None else influence + own
        assert influence is not None
        if censoring:
            influence += censoring.influence(by_cumulative, by_coefficients)
        return influence

    def _held(self, state: int, times: Ints, moved: list[Floats]) -> Floats:
        """The probability of `state` just after each of `times`."""
        held = np.full(len(times), float(state == self.paths.origin))
        for sets, amount in zip(self.risk_sets, moved, strict=True):
            moves = sets.moves
            change = -amount if moves.state == state else amount * (moves.destination == state)
            held += sums_before(change)[np.searchsorted(moves.times[moves.when], times, side="right")]
        return snap_probabilities(held)

    def _stranded(self, moved: list[Floats]) -> Floats:
        stranded = np.zeros(self.states)
        for stays in self.paths.stays or ():
            losses = stays.stop[(stays.destination == CENSORED) & (stays.stop < self.paths.horizon)]
            entered = np.searchsorted(np.sort(stays.start), losses, side="right")
            emptied = losses[entered == np.searchsorted(stays.stop, losses, side="right")]
            if len(emptied):
                stranded[stays.state] = self._held(stays.state, emptied, moved).max()
        return stranded


def _per_stay(sets: RiskSets, direct: Floats, drift: Floats, growth: Growth | None) -> Floats:
    """What each stay's own move adds, less what was expected of it while it was at risk."""
    values = sets.while_at_risk(-drift, growth)
    for row, added in zip(values, direct, strict=True):
        row[sets.movers] += added
    return values
