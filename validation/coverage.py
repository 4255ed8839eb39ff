"""Bias and coverage of every kind of interval: python -m validation.coverage [--runs N] [--only WORD]"""

import itertools
import math
import zlib
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import click
import numpy as np

from calreport.results import Results
from validation.cohorts import KEY, Setting, analyse

GAPS: dict[str, Any] = {"parts": ["gaps"]}
CURVES: dict[str, Any] = {"parts": ["curves"]}


def _default_settings() -> list[Setting]:
    grid = [Setting(*each) for each in itertools.product((25, 100, 500, 5000), (0.02, 0.2, 0.5), (0.0, 0.3, 0.6))]
    features = [
        *(Setting(size, 0.2, 0.4, ties=True) for size in (50, 500)),
        *(
            Setting(size, risk, 0.3, clusters=clusters)
            for size, risk, clusters in ((200, 0.2, 100), (500, 0.2, 10), (1000, 0.05, 20), (2000, 0.5, 50))
        ),
        *(
            Setting(size, risk, censoring, history="illness-death")
            for size, risk, censoring in ((50, 0.2, 0.3), (500, 0.05, 0.6), (2000, 0.4, 0.3))
        ),
        Setting(500, 0.3, 0.3, ties=True, history="illness-death"),
        *(Setting(size, 0.4, censoring, history="landmark") for size, censoring in ((200, 0.3), (2000, 0.6))),
    ]
    return [replace(each, analysis=GAPS) for each in grid + features]


def _variants(analysis: dict[str, Any], *settings: Setting) -> list[Setting]:
    return [replace(each, analysis=analysis) for each in settings]


_DEPENDENT = [
    Setting(size, risk, censoring, dependent=True)
    for size, risk, censoring in ((200, 0.2, 0.3), (1000, 0.2, 0.5), (5000, 0.5, 0.4))
]
#: Per study: its settings, the statistics that it reports, and its share of the runs, since some are slow.
STUDIES: dict[str, tuple[list[Setting], tuple[str, ...], float]] = {
    "Default intervals": (_default_settings(), ("gap", "contrast"), 1),
    "Simultaneous intervals, over the 10 contrasts of 5 groups": (
        _variants(
            GAPS,
            Setting(125, 0.2, 0.3, groups=5),
            Setting(1000, 0.05, 0.3, groups=5),
            Setting(2500, 0.5, 0.6, groups=5),
            Setting(2000, 0.2, 0.3, clusters=40, groups=5),
        ),
        ("simultaneous",),
        0.5,
    ),
    "Bootstrap, with 200 replicates": (
        _variants(
            GAPS | {"interval": "bootstrap", "replicates": 200},
            Setting(25, 0.2, 0.3),
            Setting(100, 0.02, 0.3),
            Setting(500, 0.5, 0.6),
            Setting(500, 0.2, 0.3, clusters=25),
            Setting(200, 0.2, 0.3, history="illness-death"),
        ),
        ("gap", "contrast"),
        0.5,
    ),
    "Wald intervals, with the score interval under 5 events": (
        _variants(
            GAPS | {"interval": "wald"},
            Setting(25, 0.2, 0.3),
            Setting(25, 0.5),
            Setting(100, 0.02, 0.3),
            Setting(100, 0.2, 0.6),
            Setting(500, 0.02, 0.3),
            Setting(500, 0.5, 0.6),
        ),
        ("gap", "contrast"),
        0.5,
    ),
    "Dependent censoring, ignored (the default's assumption fails)": (_variants(GAPS, *_DEPENDENT), ("gap",), 0.25),
    "Dependent censoring, in the default sensitivity check": (
        _variants({"parts": ["sensitivity"]}, *_DEPENDENT),
        ("gap_adjusted",),
        0.5,
    ),
    "Dependent censoring, with censoring_covariates": (
        _variants(
            GAPS | {"censoring_covariates": ["x"]},
            *_DEPENDENT,
            Setting(1000, 0.2, 0.4, dependent=True, history="illness-death"),
        ),
        ("gap", "contrast"),
        0.5,
    ),
    "Dependent censoring, with censoring_strata by fifths": (
        _variants(GAPS | {"censoring_strata": ["fifth"]}, *_DEPENDENT),
        ("gap", "contrast"),
        0.5,
    ),
    "Slope and curve": (
        [
            *_variants(
                CURVES,
                Setting(200, 0.2, 0.3, groups=1),
                Setting(1000, 0.05, 0.3, groups=1),
                Setting(500, 0.5, 0.6, groups=1),
                Setting(5000, 0.2, 0.3, groups=1),
                Setting(2000, 0.2, 0.3, groups=1, history="illness-death"),
            ),
            Setting(2000, 0.2, 0.4, groups=1, dependent=True, analysis=CURVES | {"censoring_covariates": ["x"]}),
            Setting(2000, 0.2, 0.3, groups=1, clusters=40, analysis=CURVES),
        ],
        ("slope", "curve", "ici"),
        0.5,
    ),
}


@dataclass(frozen=True)
class Summary:
    """Over the runs in which the product gave an interval. Each figure is followed by its Monte Carlo error."""

    given: float
    bias: float
    bias_error: float
    coverage: float
    coverage_error: float


def _measure(results: Results, statistic: str) -> tuple[float, float] | None:
    """The error of the estimate, and whether the interval covers the truth."""
    if statistic == "curve":
        # Pointwise: the share of the drawn range that the band covers.
        curve = next((each.columns for each in results.series if each.kind == "curve" and each.key == KEY), None)
        if curve is None:
            return None
        truth, fitted, lower, upper = (
            np.array(curve[each], dtype=float) for each in ("predicted", "observed", "lower", "upper")
        )
        return float(np.mean(fitted - truth)), float(np.mean((lower <= truth) & (truth <= upper)))
    name, true_value = statistic.replace("simultaneous", "simultaneous_contrast"), float(statistic == "slope")
    rows = results.table.rows(name) if "contrast" in name else [results.table.get(KEY, name)]
    given = [
        (row.estimate - true_value, row.lower <= true_value <= row.upper)
        for row in rows
        if row.estimate is not None and row.lower is not None and row.upper is not None
    ]
    return (given[0][0], float(all(covers for _, covers in given))) if given else None


def run_setting(setting: Setting, statistics: tuple[str, ...], runs: int) -> dict[str, Summary]:
    measured = defaultdict(list)
    for run in range(runs):
        results = analyse(setting, [zlib.crc32(repr(setting).encode()), run])
        for statistic in statistics:
            if outcome := _measure(results, statistic):
                measured[statistic].append(outcome)
    summaries = {}
    for statistic, outcomes in measured.items():
        (bias, coverage), spread = np.mean(outcomes, axis=0), np.std(outcomes, axis=0) / math.sqrt(len(outcomes))
        summaries[statistic] = Summary(len(outcomes) / runs, bias, spread[0], coverage, spread[1])
    return summaries


def _table(settings: list[Setting], statistics: tuple[str, ...], summaries: list[dict[str, Summary]]) -> Iterator[str]:
    header = ["Size", "Risk", "Censoring", "Features", "Given"]
    header += [
        f"{each.replace('_', ' ').capitalize().replace('Ici', 'ICI')}: {what}"
        for each in statistics
        for what in ("bias", "coverage")
    ]
    yield f"| {' | '.join(header)} |\n|{'---|' * len(header)}"
    for setting, own in zip(settings, summaries, strict=True):
        cells = [f"{setting.size:,}", f"{setting.risk:.0%}", f"{setting.censoring:.0%}", setting.describe()]
        cells.append(f"{min(own[each].given for each in statistics):.0%}")
        for name in statistics:
            each, scale = own[name], 1 if name == "slope" else 100
            cells += [
                f"{scale * each.bias:+.2f} ({scale * each.bias_error:.2f})",
                f"{100 * each.coverage:.1f} ({100 * each.coverage_error:.1f})",
            ]
        yield f"| {' | '.join(cells)} |"
    yield ""
    for name in statistics:
        coverages = [100 * own[name].coverage for own in summaries]
        yield f"- {name.replace('_', ' ')}: lowest coverage {min(coverages):.1f}%, mean {np.mean(coverages):.1f}%."


@click.command()
@click.option(
    "--runs", default=2000, show_default=True, help="Simulated cohorts per setting, before each study's share."
)
@click.option("--only", default="", help="Run only the studies whose titles contain this.")
def main(runs: int, only: str) -> None:
    """Print the tables of docs/validation.md."""
    with ProcessPoolExecutor() as pool:
        pending = {
            title: [pool.submit(run_setting, setting, statistics, round(share * runs)) for setting in settings]
            for title, (settings, statistics, share) in STUDIES.items()
            if only.lower() in title.lower()
        }
        for title, futures in pending.items():
            settings, statistics, share = STUDIES[title]
            click.echo(f"### {title}\n\n{round(share * runs):,} runs per setting.\n")
            click.echo("\n".join(_table(settings, statistics, [each.result() for each in futures])) + "\n")


if __name__ == "__main__":
    main()
