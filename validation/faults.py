"""How often planted faults raise their findings, and a true model any: python -m validation.faults [--runs N]"""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import click
import numpy as np
import pandas as pd
from scipy import special

import calreport
from calreport.results import Results
from validation.cohorts import KEY, Setting, simulate, study_for

#: The findings that speak of miscalibration or bias.
ALARMS = {
    *("miscalibration", "subgroup-miscalibration", "calibration-slope", "offsetting-gaps", "informative-censoring"),
    *("competing-as-censoring", "inverted-predictions", "incoherent-predictions", "influential-subjects"),
    "unstable-grouping",
}
GROUPINGS = [
    {"name": "Group", "column": "group"},
    {"name": "Predictor", "column": "x", "cuts": [0.5]},
    {"name": "Fifth", "column": "fifth"},
]
BASE = Setting(2000, 0.2, 0.15, analysis={"margin": 0.05})
TRUE_SLOPE = 0.6


def _too_extreme(data: pd.DataFrame) -> pd.Series:
    centre = special.logit(0.2)
    return special.expit(centre + (special.logit(data.risk) - centre) / TRUE_SLOPE)


def _ignoring_death(data: pd.DataFrame) -> pd.Series:
    """One minus the survival from illness alone, with the hazard recovered from the true risk."""
    death, hazard = 1.0 * np.exp(0.3 * data.x), data.risk.copy()
    for _ in range(50):
        hazard = data.risk * (hazard + death) / -np.expm1(-(hazard + death))
    return -np.expm1(-hazard)


def _few_stand_for_many(data: pd.DataFrame) -> pd.DataFrame:
    """All but twelve are lost at 0.8 years, and three of those twelve then fall ill."""
    late = data.index[data.time > 0.8]
    data.loc[late, ["time", "status"]] = 0.8, 0
    data.loc[late[:12], "time"] = [0.85, 0.9, 0.95] + [2] * 9
    data.loc[late[:3], "status"] = 1
    return data


def _errors_at_the_cut(data: pd.DataFrame) -> pd.DataFrame:
    """The subjects just above the cut all fall ill, whatever their predictions."""
    data.loc[data.x.between(0.5, 0.58), ["time", "status"]] = 0.5, 1
    return data


@dataclass(frozen=True)
class Fault:
    description: str
    code: str
    plant: Callable[[pd.DataFrame], pd.DataFrame]
    setting: Setting = BASE
    predictions: dict[str, str] = field(default_factory=lambda: {"Ill": "risk"})


FAULTS = [
    Fault(
        "Every prediction a quarter too high",
        "miscalibration",
        lambda data: data.assign(risk=np.minimum(1.25 * data.risk, 0.99)),
    ),
    Fault(
        "One group's predictions 40% too low",
        "subgroup-miscalibration",
        lambda data: data.assign(risk=data.risk * np.where(data.group == "A", 0.6, 1)),
    ),
    Fault(
        "Two groups off by 30% in opposite directions",
        "offsetting-gaps",
        lambda data: data.assign(risk=np.minimum(data.risk * np.where(data.group == "A", 0.7, 1.3), 0.99)),
    ),
    Fault(
        "Predictions too extreme: a true slope of 0.6",
        "calibration-slope",
        lambda data: data.assign(risk=_too_extreme(data)),
    ),
    Fault(
        "High-risk subjects leave earlier",
        "informative-censoring",
        lambda data: data,
        replace(BASE, censoring=0.5, dependent=True, strength=0.9),
    ),
    Fault(
        "Deaths ignored in the predictions",
        "competing-as-censoring",
        lambda data: data.assign(risk=_ignoring_death(data)),
        replace(BASE, death_rate=1.0),
    ),
    Fault(
        "One minus the risk",
        "inverted-predictions",
        lambda data: data.assign(risk=1 - data.risk),
        replace(BASE, size=500, risk=0.4),
    ),
    Fault(
        "Separate models that sum to over 1",
        "incoherent-predictions",
        lambda data: data.assign(other=np.minimum(2 * data.risk, 0.9)),
        predictions={"Ill": "risk", "Dead": "other"},
    ),
    Fault(
        "One prediction in 50 replaced by 0.95",
        "extreme-predictions",
        lambda data: data.assign(risk=np.where(data.id % 50, data.risk, 0.95)),
        replace(BASE, risk=0.05),
    ),
    Fault("Three events among the last twelve followed", "influential-subjects", _few_stand_for_many),
    Fault("Unpredicted events just above a cut", "unstable-grouping", _errors_at_the_cut),
]
TRUE_MODELS = [
    replace(BASE, size=size, risk=risk) for size, risk in ((300, 0.2), (1000, 0.05), (2000, 0.2), (10_000, 0.4))
]
TRUE_MODELS += [replace(BASE, history="illness-death"), replace(BASE, clusters=30), replace(BASE, analysis={})]


def results_with(fault: Fault, seed: int) -> Results:
    frames = simulate(fault.setting, np.random.default_rng([7, seed]))
    frames["data"] = fault.plant(frames["data"])
    target: dict[str, Any] = study_for(fault.setting).definition.targets[0].model_dump() | {
        "predictions": {"Model": fault.predictions}
    }
    return calreport.analyse(study_for(fault.setting, subgroup=GROUPINGS, target=[target]), frames).results


def detection_rate(index: int, runs: int) -> float:
    fault = FAULTS[index]
    return float(
        np.mean([fault.code in {each.code for each in results_with(fault, run).findings} for run in range(runs)])
    )


def false_alarm_rate(setting: Setting, runs: int) -> float:
    faultless = Fault("", "", lambda data: data, setting)
    raised = (
        {each.code for each in results_with(faultless, run).findings if each.severity != "note"} for run in range(runs)
    )
    return float(np.mean([bool(codes & ALARMS) for codes in raised]))


def recovered_distortion(size: int, runs: int) -> dict[str, tuple[float, float, float]]:
    """For the slope and the ICI: the truth, the mean estimate, and the intervals' coverage."""
    setting = Setting(size, 0.2, 0.3, groups=1, analysis={"parts": ["curves"]})
    population = simulate(replace(setting, size=1_000_000), np.random.default_rng(0))["data"]
    truths = {"slope": TRUE_SLOPE, "ici": float(np.abs(_too_extreme(population) - population.risk).mean())}
    tables = []
    for run in range(runs):
        data = simulate(setting, np.random.default_rng([8, run]))["data"]
        tables.append(calreport.analyse(study_for(setting), data.assign(risk=_too_extreme(data))).results.table)
    summary = {}
    for name, truth in truths.items():
        estimate, lower, upper = np.array(
            [(row.estimate, row.lower, row.upper) for row in (each.get(KEY, name) for each in tables)], dtype=float
        ).T
        summary[name] = truth, float(estimate.mean()), float(np.mean((lower <= truth) & (truth <= upper)))
    return summary


@click.command()
@click.option("--runs", default=400, show_default=True, help="Simulated cohorts per row.")
def main(runs: int) -> None:
    """Print the tables of docs/validation.md."""
    with ProcessPoolExecutor() as pool:
        click.echo("| Planted fault | Size | Finding | Raised |\n|---|---|---|---|")
        for fault, rate in zip(FAULTS, pool.map(detection_rate, range(len(FAULTS)), [runs] * len(FAULTS)), strict=True):
            click.echo(f"| {fault.description} | {fault.setting.size:,} | `{fault.code}` | {rate:.1%} |")
        click.echo(
            "\n| True model: size | Risk | Features | Any warning of miscalibration or bias |\n|---|---|---|---|"
        )
        for each, rate in zip(
            TRUE_MODELS, pool.map(false_alarm_rate, TRUE_MODELS, [runs] * len(TRUE_MODELS)), strict=True
        ):
            click.echo(
                f"| {each.size:,} | {each.risk:.0%} | {each.describe() if each.analysis else 'no margin'} |"
                f" {rate:.1%} |"
            )
        click.echo("\n| Distorted model: size | Statistic | Truth | Mean estimate | Coverage |\n|---|---|---|---|---|")
        sizes = (1000, 10_000)
        for size, summary in zip(sizes, pool.map(recovered_distortion, sizes, [runs] * len(sizes)), strict=True):
            for name, (truth, mean, coverage) in summary.items():
                click.echo(f"| {size:,} | `{name}` | {truth:.3f} | {mean:.3f} | {coverage:.1%} |")


if __name__ == "__main__":
    main()
