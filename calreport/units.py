"""Units of time, for horizons that are given in another unit than the data."""

import re

DAYS_PER = {"hour": 1 / 24, "day": 1.0, "week": 7.0, "month": 365.25 / 12, "year": 365.25}
_DURATION = re.compile(r"\s*(\d+\.?\d*)\s*([A-Za-z]+)\s*")


def unit_key(unit: str) -> str:
    return unit.strip().lower().removesuffix("s")


def days_per(unit: str) -> float:
    if unit_key(unit) not in DAYS_PER:
        raise ValueError(f'"{unit}" cannot be converted: use hours, days, weeks, months or years')
    return DAYS_PER[unit_key(unit)]


def split_duration(duration: float | str, data_unit: str) -> tuple[float, str]:
    """A number, which is in the data's unit, or text such as "5 years", as an amount and its unit."""
    if not isinstance(duration, str):
        return duration, data_unit
    if not (match := _DURATION.fullmatch(duration)):
        raise ValueError(f'"{duration}" is not a time: write a number without quotes, or text such as "5 years"')
    return float(match[1]), match[2]


def in_data_units(duration: float | str, data_unit: str) -> float:
    amount, unit = split_duration(duration, data_unit)
    return amount if unit_key(unit) == unit_key(data_unit) else amount * days_per(unit) / days_per(data_unit)
