"""Simulated cohorts whose predictions are the true risks, so that every true gap is 0 and every true slope is 1."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import optimize

import calreport
from calreport.results import Key, Results

HORIZON, LANDMARK = 1.0, 0.4
#: The log hazard ratios per standard deviation of the predictor, for illness, death and dependent censoring.
ON_ILLNESS, ON_DEATH, ON_CENSORING = 0.6, 0.3, 0.8
CLUSTER_SD = 0.4
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
NODE_WEIGHTS = NODE_WEIGHTS / NODE_WEIGHTS.sum()
ONSETS, ONSET_WEIGHTS = np.polynomial.legendre.leggauss(40)
KEY = Key("Target", "Model", "Ill")


@dataclass(frozen=True)
class Setting:
    """`risk` is the probability of "Ill" at the horizon. `censoring` is the chance of being lost by then, events aside.

    In an illness-death history, the hazard of death falls with the time since illness, so it is not Markov.
    """

    size: int
    risk: float
    censoring: float = 0.0
    dependent: bool = False
    ties: bool = False
    clusters: int = 0
    history: Literal["competing", "illness-death", "landmark"] = "competing"
    groups: int = 2
    strength: float = ON_ILLNESS
    death_rate: float = 0.25
    analysis: dict[str, Any] = field(default_factory=dict, hash=False)

    def describe(self) -> str:
        features = [
            {"competing": "", "illness-death": "illness-death", "landmark": "illness-death from a landmark"}[
                self.history
            ],
            "dependent censoring" * self.dependent,
            "ties" * self.ties,
            f"{self.clusters} clusters" * bool(self.clusters),
        ]
        return ", ".join(filter(None, features))


def _survives_illness(duration: Any) -> Any:
    return np.exp(-0.5 * np.sqrt(duration))


def _true_risk(setting: Setting, rate: float, x: np.ndarray) -> np.ndarray:
    """Given the predictor, averaged over clusters."""
    effects, weights = (CLUSTER_SD * NODES, NODE_WEIGHTS) if setting.clusters else (np.zeros(1), np.ones(1))
    illness = rate * np.exp(setting.strength * x[:, None] + effects)
    either = illness + setting.death_rate * np.exp(ON_DEATH * x[:, None])
    if setting.history == "competing":
        return illness / either * -np.expm1(-either * HORIZON) @ weights
    # By the square root of the time since illness, in which the integrand is smooth.
    root = (ONSETS + 1) / 2
    density = illness[..., None] * np.exp(-either[..., None] * (HORIZON - root**2))
    return density @ (ONSET_WEIGHTS * root * _survives_illness(root**2)) @ weights


@cache
def _rates(setting: Setting) -> tuple[float, float]:
    """The baseline rates of illness and of censoring that give the setting's risk and censoring."""
    illness = optimize.brentq(lambda rate: _true_risk(setting, rate, NODES) @ NODE_WEIGHTS - setting.risk, 1e-4, 3)
    relative = np.exp(ON_CENSORING * setting.dependent * NODES)
    lost = optimize.brentq(lambda rate: -np.expm1(-rate * relative) @ NODE_WEIGHTS - setting.censoring, 0, 20)
    return illness, max(lost, 1e-12)


def simulate(setting: Setting, rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """The files "data" and, for an illness-death history, "history"."""
    size, (illness_rate, censoring_rate) = setting.size, _rates(setting)
    x, cluster = rng.normal(size=size), rng.integers(max(1, setting.clusters), size=size)
    effect = rng.normal(0, CLUSTER_SD, setting.clusters)[cluster] if setting.clusters else 0.0
    ill = rng.exponential(1 / (illness_rate * np.exp(setting.strength * x + effect)))
    died = rng.exponential(1 / (setting.death_rate * np.exp(ON_DEATH * x)))
    lost = rng.exponential(1 / (censoring_rate * np.exp(ON_CENSORING * setting.dependent * x)))
    died_ill = ill + (rng.exponential(size=size) / 0.5) ** 2
    falls_ill = ill < died
    if setting.ties:
        ill, died, lost, died_ill = (np.ceil(10 * each) / 10 for each in (ill, died, lost, died_ill))
    first = np.minimum(ill, died)
    status = np.where(first <= lost, np.where(falls_ill, 1, 2), 0)
    data = pd.DataFrame(
        {
            "id": np.arange(size),
            "x": x,
            "fifth": np.searchsorted([-0.8416, -0.2533, 0.2533, 0.8416], x),
            "cluster": cluster,
            "group": np.array(list("ABCDEFGH"))[np.arange(size) % setting.groups],
            "time": np.minimum(first, lost),
            "status": status,
            "risk": _true_risk(setting, illness_rate, x),
        }
    )
    if setting.history == "competing":
        return {"data": data}
    if setting.history == "landmark":
        onset = np.minimum(ill, LANDMARK)
        data["risk"] = _survives_illness(HORIZON - onset) / _survives_illness(LANDMARK - onset)
    well = {
        "id": data.id,
        "start": 0.0,
        "stop": data.time,
        "from": "Well",
        "to": np.array(["lost", "Ill", "Dead"])[status],
    }
    later = {
        "id": data.id,
        "start": ill,
        "stop": np.minimum(died_ill, lost),
        "from": "Ill",
        "to": np.where(died_ill <= lost, "Dead", "lost"),
    }
    return {"data": data, "history": pd.concat([pd.DataFrame(well), pd.DataFrame(later)[status == 1]])}


def study_for(setting: Setting, **changes: Any) -> calreport.StudyFile:
    target: dict[str, Any] = {
        "name": "Target",
        "estimand": "occupancy",
        "horizon": HORIZON,
        "predictions": {"Model": {"Ill": "risk"}},
    }
    outcome: dict[str, Any] = {
        "layout": "time-to-event",
        "origin": "Well",
        "time": "time",
        "status": "status",
        "censored": [0],
        "states": {1: "Ill", 2: "Dead"},
    }
    if setting.history != "competing":
        outcome = {
            "layout": "intervals",
            "file": "history",
            "origin": "Well",
            "absorbing": ["Dead"],
            "censored": ["lost"],
        }
        outcome |= {key: key for key in ("start", "stop", "from", "to")} | {
            "states": {name: name for name in ("Well", "Ill", "Dead")}
        }
    if setting.history == "landmark":
        target |= {"origin": "Ill", "landmark": LANDMARK, "horizon": HORIZON - LANDMARK}
    definition = {
        "title": "Simulation",
        "population": "Simulated",
        "design": "external",
        "time_unit": "years",
        "data": {"id": "id"},
        "outcome": outcome,
        "target": [target],
        "subgroup": [{"name": "Group", "column": "group"}] if setting.groups > 1 else [],
        "analysis": ({"cluster": "cluster"} if setting.clusters else {}) | setting.analysis,
    }
    return calreport.build_study(definition | changes)


def analyse(setting: Setting, seed: int | list[int]) -> Results:
    return calreport.analyse(study_for(setting), simulate(setting, np.random.default_rng(seed))).results
