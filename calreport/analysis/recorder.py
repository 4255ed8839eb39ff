"""Collects what the analysis finds."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from calreport.estimators.intervals import Interval, Units, critical_value
from calreport.results import Estimate, Key, Series
from calreport.study import Study

#: An estimate's interval at any confidence level.
Limits = Callable[[float], Interval]


def _finite(value: float | None) -> float | None:
    return float(value) + 0.0 if value is not None and math.isfinite(value) else None


class Recorder:
    def __init__(self, study: Study) -> None:
        self.study, self.settings = study, study.analysis
        #: Turns observed minus predicted into the study's sign.
        self.sign = 1 if study.analysis.gap_sign == "observed-minus-predicted" else -1
        self.estimates: list[Estimate] = []
        self.series: list[Series] = []
        self.methods: set[str] = set()
        #: For findings, which judge an estimate at a stricter level than the report's.
        self.limits: dict[tuple[Key, str], Limits] = {}

    def extend(self, other: "Recorder") -> None:
        self.estimates += other.estimates
        self.series += other.series
        self.methods |= other.methods
        self.limits |= other.limits

    def signed(self, interval: Interval) -> Interval:
        return interval if self.sign > 0 else -interval

    def signed_limits(self, limits: Limits) -> Limits:
        return limits if self.sign > 0 else lambda confidence: -limits(confidence)

    def add(
        self, key: Key, statistic: str, value: Interval | float | None, se: float | None = None, **more: Any
    ) -> None:
        if isinstance(value, Interval):
            more |= {"lower": _finite(value.lower), "upper": _finite(value.upper)}
            value = value.estimate
        row = Estimate(**key._asdict(), statistic=statistic, estimate=_finite(value), se=_finite(se), **more)
        self.estimates.append(row)

    def add_limits(self, key: Key, statistic: str, limits: Limits, se: float, **more: Any) -> None:
        self.limits[key, statistic] = limits
        self.add(key, statistic, limits(self.settings.confidence), se, **more)

    def add_symmetric(self, key: Key, statistic: str, value: float, se: float, units: Units, **more: Any) -> None:
        clusters = units.effective

        def limits(confidence: float) -> Interval:
            return Interval.symmetric(value, critical_value(confidence, clusters) * se)

        self.add_limits(key, statistic, limits, se, method="wald", **more)

    def add_absent(self, key: Key, statistics: Iterable[str], reason: str) -> None:
        for statistic in statistics:
            self.add(key, statistic, None, note=reason)

    def add_series(self, key: Key, kind: Any, **columns: Iterable[float | None]) -> None:
        place = {name: getattr(key, name) for name in ("target", "model", "destination", "grouping", "group")}
        values = {name: [_finite(value) for value in column] for name, column in columns.items()}
        self.series.append(Series(**place, kind=kind, columns=values))
