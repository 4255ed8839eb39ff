"""What the rules for findings look at, and how they word a place."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from calreport import formatting as fmt
from calreport.analysis.recorder import Limits
from calreport.findings import CATALOGUE, FALSE_ALARM, FEW_EVENTS_IN_GROUP
from calreport.results import Estimate, EstimateTable, Finding, Key, PlanStatus, Tally, TargetInfo
from calreport.study import Study

Rule = Callable[["Evidence"], Iterator[Finding]]


@dataclass(frozen=True)
class Evidence:
    """A rule decides on `full`, but takes every number that it prints from `shown`, where min_cell has been applied."""

    study: Study
    targets: list[TargetInfo]
    full: EstimateTable
    shown: EstimateTable
    limits: dict[tuple[Key, str], Limits]
    tallies: list[tuple[Tally, Tally]]
    plan: PlanStatus | None
    hides_counts: bool

    def value(self, key: Key, statistic: str) -> float:
        return self.full.value(key, statistic) or 0.0

    def cells(self) -> Iterator[Key]:
        """Each cohort and group that was analysed, once per model."""
        return (row.key for row in self.full.rows("at_risk"))

    def rarer_count(self, key: Key) -> float:
        events, cell = self.value(key, "events"), key.of(None)
        return min(events, self.value(cell, "n") - self.value(cell, "censored") - events)

    def testable(self, key: Key) -> bool:
        """With very few events seen or expected, an interval cannot be trusted far into its tails."""
        predicted, cell = self.value(key, "predicted"), key.of(None)
        expected = (self.value(cell, "n") - self.value(cell, "censored")) * min(predicted, 1 - predicted)
        return max(expected, self.rarer_count(key)) >= FEW_EVENTS_IN_GROUP

    def estimates(self, statistic: str, *, in_groups: bool) -> list[Estimate]:
        rows = self.shown.rows(statistic)
        return [row for row in rows if row.estimate is not None and (row.group is not None) == in_groups]

    def clear_side(self, row: Estimate, tests: int, null: float = 0.0) -> int:
        """+1 or -1 where the estimate is above or below `null` beyond chance, with `tests` such checks in all."""
        interval = self.limits[row.key, row.statistic](1 - FALSE_ALARM / tests)
        return 1 if interval.lower > null else -1 if interval.upper < null else 0

    def error(self, gap: float | None) -> str:
        """Such as "3.2 points of overprediction"."""
        return fmt.error(gap or 0.0, self.study.analysis.gap_sign)

    def finding(self, code: str, key: Key, detail: str) -> Finding:
        entry = CATALOGUE[code]
        several_models = any(len(target.predictions) > 1 for target in self.study.targets if target.name == key.target)
        group = f"{key.grouping}: {key.group}" if key.group else key.grouping
        place = ", ".join(filter(None, [key.target, key.model if several_models else None, key.destination, group]))
        return Finding(
            **{name: getattr(key, name) for name in ("target", "model", "destination", "grouping", "group")},
            code=code,
            severity=entry.in_group if key.group and entry.in_group else entry.severity,
            message=fmt.placed(place, detail),
            detail=detail,
        )
