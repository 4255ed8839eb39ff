"""Columns of numbers, as spreadsheets and statistics packages in any locale write them."""

import contextlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from calreport.errors import quoted
from calreport.estimators.arrays import Floats, Mask
from calreport.inputs.codes import MISSING_NUMBERS
from calreport.inputs.table import Table, as_mask

#: Per decimal mark, the characters that may separate thousands.
_GROUPING = {".": "[, '\u00a0\u202f]", ",": "[. '\u00a0\u202f]"}


def number_pattern(mark: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}({_GROUPING[mark]}\d{{3}})+)"
    return rf"^[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$"


def read_numbers(table: Table, column: str, *, percent_sign: float | None = None, mend: str = "") -> Floats:
    """The column as floats, with NaN for missing values.

    Where "37.5%" makes sense, `percent_sign` is the factor that such a value takes.
    """
    values = table.column(column)
    numbers = None
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        if table.decimal == ".":
            with contextlib.suppress(pa.ArrowInvalid):
                numbers = np.asarray(pc.cast(values, pa.float64()))
        if numbers is None:
            numbers = _parse(table, column, values, percent_sign, mend)
    elif pa.types.is_temporal(values.type) or pa.types.is_binary(values.type):
        text = "it holds dates or durations, not numbers. Give a number, or use start_date and end_date."
        raise table.problem(column, np.ones(len(table), dtype=bool), text)
    else:
        numbers = np.asarray(pc.cast(values, pa.float64(), safe=False))
    if (infinite := np.isinf(numbers)).any():
        raise table.problem(column, infinite, "the value is infinite. Give a finite number.")
    return numbers


def _parse(table: Table, column: str, values: pa.ChunkedArray, percent_sign: float | None, mend: str) -> Floats:
    text = pc.replace_substring(pc.utf8_trim_whitespace(values.fill_null("")), "−", "-")
    missing = pc.is_in(pc.utf8_lower(text), pa.array(sorted(MISSING_NUMBERS)))
    if words := sorted(filter(None, pc.unique(text.filter(missing)).to_pylist())):
        table.note(column, f"{quoted(words)} read as missing, as in any column of numbers.")
    text = pc.if_else(missing, None, text)
    factor: Floats | float = 1.0
    if percent_sign is not None and (signed := as_mask(pc.ends_with(text, "%"))).any():
        text, factor = pc.utf8_rtrim(text, "% \u00a0\u202f"), np.where(signed, percent_sign, 1.0)
        table.note(column, "Values with a % sign read as percentages.")
    misfits = {mark: as_mask(pc.invert(pc.match_substring_regex(text, number_pattern(mark)))) for mark in ".,"}
    fitting = [mark for mark in ".," if not misfits[mark].any()]
    if not fitting:
        bad = min(misfits.values(), key=np.count_nonzero)
        raise table.problem(
            column, bad, f"not a number: {_examples(values, bad)}. {mend or 'Correct or empty these cells.'}"
        )
    mark = fitting[0] if len(fitting) == 1 else table.decimal
    if mark is None and (unclear := as_mask(pc.match_substring_regex(text, "[.,]"))).any():
        advice = 'could have decimals or thousands. Set decimal = "." or decimal = "," under [data].'
        raise table.problem(column, unclear, f"{_examples(values, unclear)} {advice}")
    if pc.any(pc.match_substring_regex(text, _GROUPING[mark or "."])).as_py():
        text = pc.replace_substring_regex(text, _GROUPING[mark or "."], "")
        table.note(column, "Read with separators between thousands.")
    if pc.any(pc.match_substring(text, ",")).as_py():
        text = pc.replace_substring(text, ",", ".")
        table.note(column, "Read with a decimal comma.")
    return np.asarray(pc.cast(text, pa.float64())) * factor


def _examples(values: pa.ChunkedArray, where: Mask) -> str:
    return quoted(pc.unique(values.take(np.flatnonzero(where)[:100])).to_pylist()[:3])


def read_times(table: Table, column: str, unit: str) -> Floats:
    times = read_numbers(table, column, mend="Times are numbers; for dates, use start_date and end_date.")
    if (negative := times < 0).any():
        raise table.problem(column, negative, "the time is negative. Count time from the start of follow-up.")
    table.note(column, f"Time in {unit}.")
    return times
