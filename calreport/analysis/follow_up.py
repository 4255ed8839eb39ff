"""The whole cohort over time: numbers at risk, loss to follow-up, state probabilities, and censoring weights."""

from dataclasses import dataclass

import numpy as np

from calreport.analysis.cells import Cell
from calreport.analysis.coarsening import safe_cuts
from calreport.analysis.recorder import Recorder
from calreport.estimators.arrays import Floats, Ints
from calreport.estimators.censoring import CensoringModel
from calreport.estimators.history import CENSORED
from calreport.estimators.paths import Paths
from calreport.estimators.performance import HorizonWeights
from calreport.estimators.times import slack

CURVE_POINTS = 121


@dataclass(frozen=True)
class TimeGrid:
    """`ticks` are the times of the numbers at risk. The curves at `times` include all up to the clock's `positions`."""

    ticks: Floats
    times: Floats
    positions: Ints


def _first_at(paths: Paths, times: Floats) -> Ints:
    return np.searchsorted(paths.clock, times - slack(times))


def _last_by(paths: Paths, times: Floats) -> Ints:
    return np.searchsorted(paths.clock, times + slack(times), side="right") - 1


def time_grid(paths: Paths, min_cell: int) -> TimeGrid:
    horizon = float(paths.clock[-1])
    parts = next((parts for parts in (5, 4, 6, 3) if horizon % parts == 0), 5 if horizon >= 25 else 4)
    ticks = np.linspace(0, horizon, parts + 1)
    ticks[:-1] = np.round(ticks[:-1], 0 if horizon >= 25 else 2 - int(np.floor(np.log10(horizon))))
    if min_cell <= 1:
        times = np.linspace(0, horizon, CURVE_POINTS)
        return TimeGrid(ticks, times, _last_by(paths, times))
    # Each step of a curve is a count, so the curves are given only at ticks with no small count between them.
    before = _first_at(paths, ticks[:-1])
    endings = [
        stays.stop[(stays.destination == destination) & ((destination != CENSORED) | (stays.stop < paths.horizon))]
        for stays in paths.stays_by_state()
        for destination in range(CENSORED, len(paths.absorbing))
    ]
    below = np.array([np.searchsorted(each, before) for each in endings]).T
    kept = sorted({0, *safe_cuts(below, np.array([len(each) for each in endings]), min_cell)})
    return TimeGrid(ticks[kept], np.append(ticks[kept], horizon), np.append(before[kept] - 1, paths.horizon))


def record_follow_up(out: Recorder, cell: Cell, grid: TimeGrid) -> None:
    paths, key = cell.sample.paths, cell.place.key(None)
    out.add_series(
        key, "at_risk", time=grid.ticks, at_risk=[paths.at_risk(each) for each in _first_at(paths, grid.ticks)]
    )
    censoring = CensoringModel(paths)
    followed = np.concatenate([[1.0], np.cumprod(1 - censoring.hazard)])
    out.add_series(key, "follow_up", time=grid.times, followed=followed[censoring.steps_before(grid.positions + 1)])
    halfway = _last_by(paths, paths.clock[-1:] / 2)
    out.add(key, "lost_by_half", 1 - followed[censoring.steps_before(halfway + 1)][0])
    out.add(key, "lost_by_horizon", 1 - followed[-1])
    if cell.fit is None:
        return
    for name, states in cell.target.destinations.items():
        if name not in cell.target.spec.sets:
            out.add_series(key.of(name), "state", time=grid.times, probability=cell.fit.over_time[states][0])
    if cell.sample.strata is not None or cell.sample.covariates is not None:
        weights = HorizonWeights(cell.sample).values[~paths.lost]
        out.add(key, "weight_median", np.median(weights))
        out.add(key, "weight_p99", np.quantile(weights, 0.99))
        out.add(key, "weight_max", weights.max())
