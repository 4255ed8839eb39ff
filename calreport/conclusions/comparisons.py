"""Which of two models is better, on what, and how surely."""

from collections.abc import Iterator
from typing import Literal

from calreport.conclusions.judge import Judge
from calreport.results import Comparison, Estimate, located

Measure = Literal["separation", "accuracy", "average", "benefit"]
#: The differences that matter: in the AUC, and in the Brier score or net benefit as a share of what is at stake.
MATERIAL_AUC, MATERIAL_SHARE = 0.02, 0.01


def _compared(row: Estimate, measure: Measure, advantage: float, *, sure: bool, least: float) -> Comparison:
    """`advantage` is above 0 where the row's model is better than the one in `versus`."""
    better = None if abs(advantage) < 1e-12 else row.model if advantage > 0 else row.versus
    certainty: Literal["clear", "slight", "unsettled"] = "unsettled"
    if sure and better:
        certainty = "clear" if abs(advantage) >= least else "slight"
    return Comparison(
        **located(row.place),
        versus=row.versus or "",
        threshold=row.threshold,
        measure=measure,
        better=better,
        certainty=certainty,
    )


def _average(judge: Judge, row: Estimate) -> Iterator[Comparison]:
    """Which mean prediction is closer turns on which side of their midpoint the truth lies."""
    place = row.place._replace(versus=None)
    first, second = (judge.shown.get(place.by(model), "gap") for model in (row.model, row.versus))
    if first.estimate is None or second.estimate is None:
        return
    lower, upper = (first.lower or 0.0) + (second.lower or 0.0), (first.upper or 0.0) + (second.upper or 0.0)
    sure = bool(row.side) and (lower > 0 or upper < 0)
    advantage = abs(second.estimate) - abs(first.estimate)
    yield _compared(row, "average", advantage, sure=sure, least=judge.material(judge.risk(place)))


def comparisons(judge: Judge) -> Iterator[Comparison]:
    def estimated(statistic: str) -> Iterator[tuple[Estimate, float, float]]:
        for row in judge.shown.rows(statistic):
            if row.estimate is not None:
                yield row, row.estimate, judge.value(row.place._replace(versus=None, threshold=None), "observed")

    for row, difference, _ in estimated("auc_difference"):
        yield _compared(row, "separation", difference, sure=bool(row.side), least=MATERIAL_AUC)
    for row, difference, risk in estimated("brier_difference"):
        yield _compared(row, "accuracy", -difference, sure=bool(row.side), least=MATERIAL_SHARE * risk * (1 - risk))
    for row, _, _ in estimated("gap_difference"):
        yield from _average(judge, row)
    for row, difference, risk in estimated("net_benefit_difference"):
        yield _compared(row, "benefit", difference, sure=bool(row.side), least=MATERIAL_SHARE * risk)
