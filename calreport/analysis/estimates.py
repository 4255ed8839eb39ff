"""From quantities to what is stored: intervals, verdicts and p-values."""

import math
from typing import Any

from calreport.estimators.intervals import Interval
from calreport.quantities.kinds import Absent, Quantity, has_interval
from calreport.results import Estimate, Place, Series, Verdict, located
from calreport.statistics.declaration import Columns, Line, Statistic
from calreport.study import Analysis


def _finite(value: float | None) -> float | None:
    """Adding 0.0 takes the sign from a negative zero."""
    return float(value) + 0.0 if value is not None and math.isfinite(value) else None


def verdict(interval: Interval, margin: float | None) -> Verdict | None:
    if margin is None:
        return None
    if -margin <= interval.lower and interval.upper <= margin:
        return "within-margin"
    return "outside-margin" if interval.lower > margin or interval.upper < -margin else "inconclusive"


def estimate_of(place: Place, declared: Statistic, quantity: Quantity | Absent, settings: Analysis) -> Estimate:
    row: dict[str, Any] = place._asdict() | {"statistic": declared.name, "note": quantity.note}
    if isinstance(quantity, Absent):
        return Estimate(**row, reason=quantity.reason)
    if not has_interval(quantity):
        return Estimate(**row, estimate=_finite(quantity.value))
    interval = quantity.interval((1 - settings.confidence) / quantity.family)
    return Estimate(
        **row,
        estimate=_finite(quantity.value),
        se=None if quantity.variance is None else quantity.se,
        lower=_finite(interval.lower),
        upper=_finite(interval.upper),
        verdict=verdict(interval, settings.margin_for(place.destination or "")) if declared.judged else None,
        p_value=None if declared.null is None else quantity.p_value(declared.null),
        missing_information=quantity.missing_information,
        method=quantity.method,
    )


def series_of(place: Place, declared: Line, columns: Columns, settings: Analysis) -> Series:
    stored: dict[str, list[float | None]] = {}
    for name, points in columns.items():
        stored[name] = [_finite(each.value if isinstance(each, Quantity) else each) for each in points]
        quantities = [each if isinstance(each, Quantity) else None for each in points]
        if name in declared.limits:
            intervals = [each.interval(1 - settings.confidence) if each else None for each in quantities]
            lower, upper = declared.limits[name]
            stored[lower] = [_finite(each.lower) if each else None for each in intervals]
            stored[upper] = [_finite(each.upper) if each else None for each in intervals]
        if name == declared.tested:
            stored["p_value"] = [each.p_value(0.0) if each else None for each in quantities]
    return Series(**located(place), kind=declared.kind, columns=stored)
