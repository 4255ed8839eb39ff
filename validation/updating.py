"""Whether the formula of an update undoes a known distortion of three states' probabilities."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import special

import calreport
from calreport.estimators.arrays import Floats
from validation.cohorts import HORIZON, Setting
from validation.studies import study_for
from validation.tables import Row, Table, marked

SIZE, STATES = 60_000, ["Well", "Ill", "Dead"]
#: The true log odds of Ill and of Dead against Well are these intercepts plus these slopes times the predicted ones.
INTERCEPTS, SLOPES = np.array([0.4, -0.5]), np.array([0.7, 1.3])
#: The coefficients are taken to as many decimals as a reader would copy.
DECIMALS = 3
MOST_ERROR = 0.007


def _probabilities(log_odds: Floats) -> Floats:
    """(subjects, 2) against Well, to (subjects, 3)."""
    return special.softmax(np.column_stack([np.zeros(len(log_odds)), log_odds]), axis=1)


def _log_odds(probabilities: Floats) -> Floats:
    return np.log(probabilities[:, 1:] / probabilities[:, :1])


def _cohort(size: int, dependence: float, rng: np.random.Generator) -> tuple[pd.DataFrame, Floats]:
    """The data with their distorted predictions, and the true probabilities (subjects, 3)."""
    x, z = rng.normal(size=(2, size))
    rates = np.column_stack([0.25 * np.exp(0.7 * x), 0.2 * np.exp(0.2 * x + 0.5 * z)])
    either = rates.sum(axis=1, keepdims=True)
    truth = np.hstack([np.exp(-either * HORIZON), rates / either * -np.expm1(-either * HORIZON)])
    times = np.column_stack([rng.exponential(1 / (0.4 * np.exp(dependence * x))), rng.exponential(1 / rates)])
    data = pd.DataFrame(_probabilities((_log_odds(truth) - INTERCEPTS) / SLOPES), columns=STATES)
    return data.assign(id=np.arange(size), time=times.min(axis=1), status=times.argmin(axis=1)), truth


def errors(size: int, dependence: float, seed: int) -> tuple[float, float]:
    """The mean distance of new subjects' predictions from their true risks in the worst state, before and after."""
    rng = np.random.default_rng([9, seed])
    target = {"name": "Target", "estimand": "first-exit", "horizon": HORIZON}
    target["predictions"] = {"Model": {state: state for state in STATES}}
    study = study_for(Setting(size, analysis={"update": "slope"}), target=[target])
    results = calreport.analyse(study, _cohort(size, dependence, rng)[0]).results
    places = [results.targets[0].place.by("Model").of(state) for state in STATES[1:]]
    intercepts, slopes = (
        np.array([results.table.value(place, name) for place in places], dtype=float).round(DECIMALS)
        for name in ("update_intercept", "update_slope")
    )
    new, truth = _cohort(size, dependence, rng)
    before = new[STATES].to_numpy()
    after = _probabilities(intercepts + slopes * _log_odds(before))
    return float(np.abs(before - truth).mean(axis=0).max()), float(np.abs(after - truth).mean(axis=0).max())


def _row(dependence: float, runs: int) -> Row:
    before, after = np.array([errors(SIZE, dependence, seed) for seed in range(runs)]).T
    worst = marked(f"{100 * after.max():.2f}", meets_standard=after.max() <= MOST_ERROR)
    return Row([f"{dependence:g}", str(runs), f"{100 * before.mean():.2f}", f"{100 * after.mean():.2f}", worst])


TABLE = Table(
    "Updating a model",
    f"The update is fitted to {SIZE:,} subjects whose predictions of three states are distorted, and its formula is"
    " applied to new ones.\nThe figures are the mean distance from their true risks, in points, in the state where it"
    " is largest. The standard is 0.7.",
    ["Dependence", "Runs", "Before", "After", "After, in the worst run"],
    [partial(_row, dependence) for dependence in (0.0, 0.5)],
    runs=10,
)
