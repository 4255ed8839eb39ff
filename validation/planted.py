"""How often the ten planted studies get the right conclusion."""

from functools import partial

import calreport
from calreport.results import Conclusion, Results
from validation.planted_cohorts import TRUTH, cohort, definition
from validation.tables import Row, Table, marked

#: What the worst problem must be, for the studies that have one, in words and as its fields.
WORST = {
    "b": ("too high on average", {"kind": "average", "direction": "over"}),
    "c": ("no separation", {"kind": "no-separation"}),
    "d": ("too extreme", {"kind": "too-extreme"}),
    "e": ("too low in site C", {"kind": "group", "group": "C", "direction": "under"}),
    "f": ("too high on average", {"kind": "average", "direction": "over"}),
}
RIGHT = {kind: f"the worst problem: {words}" for kind, (words, _) in WORST.items()} | {
    "a": "`no-problem-found`",
    "g": "`unsettled`, and too small",
    "h": "`no-problem-found`, and adjusted",
    "i": "`no-problem-found` in both, and New clearly separates better",
    "j": "no problem up to 4 years; too low on average from 6",
}
TRUE_MODELS = "aghi"


def _worst_is(conclusion: Conclusion, fields: dict[str, str]) -> bool:
    return bool(conclusion.problems) and fields.items() <= conclusion.problems[0].model_dump().items()


def is_right(kind: str, results: Results) -> bool:
    conclusions = results.conclusions
    if kind in WORST:
        return _worst_is(conclusions[0], WORST[kind][1])
    if kind == "g":
        return conclusions[0].overall == "unsettled" and conclusions[0].too_small
    if kind == "j":
        right_early = all(each.overall != "problem" for each in conclusions[:4])
        return right_early and all(
            _worst_is(each, {"kind": "average", "direction": "under"}) for each in conclusions[5:]
        )
    cleared = all(each.overall == "no-problem-found" for each in conclusions)
    if kind == "i":
        verdicts = {(each.measure, each.better, each.certainty) for each in results.comparisons}
        return cleared and ("separation", "New", "clear") in verdicts
    return cleared and (kind != "h" or results.targets[0].adjusted)


def right_conclusions(kind: str, seeds: int) -> int:
    study = calreport.build_study(definition(kind))
    return sum(is_right(kind, calreport.analyse(study, cohort(kind, seed)).results) for seed in range(seeds))


def _row(kind: str, seeds: int) -> Row:
    right = right_conclusions(kind, seeds)
    enough = 20 * right >= (18 if kind in TRUE_MODELS else 19) * seeds
    return Row([kind, TRUTH[kind], RIGHT[kind], marked(f"{right} of {seeds}", meets_standard=enough)])


TABLE = Table(
    "Ten planted studies",
    "The standard is 19 of 20 seeds, and 18 for the true models.",
    ["Study", "Truth", "The right conclusion", "Reached"],
    [partial(_row, kind) for kind in TRUTH],
    runs=20,
)
