"""Durations from a start date and an end date."""

import re

import numpy as np
import pandas as pd

from calreport.errors import InputError, quoted
from calreport.estimators.arrays import Floats
from calreport.inputs.codes import MISSING_NUMBERS
from calreport.inputs.table import Table

_DATES = [
    *(f"%d{mark}%m{mark}%Y" for mark in "/.-"),
    *(f"%m{mark}%d{mark}%Y" for mark in "/.-"),
    *("%d%b%Y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
]
FORMATS = ["ISO8601", *(date + clock for date in _DATES for clock in ("", " %H:%M", " %H:%M:%S", ":%H:%M:%S"))]
#: ISO 8601 allows "2020" and "2020-03", but a duration from those would be a guess.
_WHOLE_ISO_DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?|\d{8}")


def _days(values: list[str], date_format: str) -> Floats:
    if date_format == "ISO8601":
        values = [value if _WHOLE_ISO_DATE.match(value) else "" for value in values]
    parsed = pd.to_datetime(pd.Series(values, dtype=object), format=date_format, errors="coerce", utc=True)
    return np.asarray((parsed - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1), dtype=np.float64)


def read_dates(table: Table, column: str, date_format: str | None) -> Floats:
    """Days since 1970, with NaN for missing values."""
    (days,), found_format = _read_together([(table, column)], date_format, "data")
    table.note(column, f"Dates ({found_format}).")
    return days


def _read_together(named: list[tuple[Table, str]], date_format: str | None, section: str) -> tuple[list[Floats], str]:
    """Days since 1970. One format must fit all the columns, and no other may fit with another result."""
    found = [table.categories(column) for table, column in named]
    values = sorted({value for each in found for value in each.values if value.casefold() not in MISSING_NUMBERS})
    # A stored date arrives in ISO form, whatever format the study gives for dates that are text.
    formats = [date_format, "ISO8601"] if date_format else FORMATS
    try:
        sample = values[:: len(values) // 20 + 1]
        formats = [each for each in formats if not np.isnan(_days(sample, each)).all()] or formats[:1]
        readings = {each: _days(values, each) for each in formats}
    except (ValueError, re.error) as error:
        raise InputError(f'{section}.date_format: {error}. Write it like "%d/%m/%Y".') from None
    best = min(readings, key=lambda each: np.isnan(readings[each]).sum())
    days = dict(zip(values, readings[best], strict=True))
    columns = []
    for (table, column), each in zip(named, found, strict=True):
        if unread := [index for index, value in enumerate(each.values) if np.isnan(days.get(value, 0.0))]:
            examples = quoted([each.values[index] for index in unread[:3]])
            text = (
                f"not a whole date in the format of the others: {examples}. Correct it, or set date_format, such as"
                ' "%d/%m/%y".'
            )
            raise table.problem(column, np.isin(each.codes, unread), text)
        columns.append(np.array([days.get(value, np.nan) for value in each.values])[each.codes])
    for other, reading in readings.items():
        if not date_format and not np.isnan(reading).any() and (reading != readings[best]).any():
            example = values[int(np.argmax(reading != readings[best]))]
            raise InputError(
                f"{named[0][0].name}, {quoted(column for _, column in named)}: day and month are ambiguous, as in"
                f' "{example}". Set date_format = "{best}" or "{other}" under [{section}].'
            )
    return columns, best


def days_between(start: tuple[Table, str], end: tuple[Table, str], date_format: str | None) -> Floats:
    """The end less the start, in days."""
    columns, best = _read_together([start, end], date_format, "outcome")
    duration = columns[1] - columns[0]
    if (negative := duration < 0).any():
        raise end[0].problem(end[1], negative, f'the date is before that in "{start[1]}". Correct one of them.')
    end[0].note(end[1], f'Dates ({best}). Time is this date less "{start[1]}", with no day added.')
    return duration
