"""A commented study file from the columns of a data file. It suggests columns, but never what a code means."""

import contextlib
import json
import re
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from calreport.errors import InputError
from calreport.estimators.arrays import Floats
from calreport.inputs.codes import code_key, tidy
from calreport.inputs.numbers import read_numbers
from calreport.inputs.table import Table

FEW_VALUES = 12
ADTTE_COLUMNS = ("PARAM", "AVAL", "EVNTDESC", "CNSDTDSC")
NAMES = {
    "id": r"^(.*[_. ])?id$|subj|^pat(ient)?_?(id|no)$",
    "status": r"status|event|outcome|cause|cens|cnsr|dead|death",
    "time": r"time|days|weeks|months|years|follow|^fu|duration|^aval$",
}


@dataclass(frozen=True, eq=False)
class _Column:
    name: str
    distinct: int
    numbers: Floats | None
    codes: dict[str, str | None]

    @property
    def probability(self) -> bool:
        numbers = self.numbers
        return numbers is not None and not ((numbers < 0) | (numbers > 1)).any() and bool((numbers % 1 > 0).any())


def _text(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _describe(table: Table, name: str) -> _Column:
    distinct, numbers, codes = pc.count_distinct(table.column(name), "all").as_py(), None, {}
    with contextlib.suppress(InputError):
        numbers = read_numbers(table, name, percent_sign=0.01)
        numbers = numbers[~np.isnan(numbers)]
    if distinct <= FEW_VALUES:
        found = table.categories(name)
        codes = dict(
            sorted((code_key(value), label) for value, label in zip(found.values, found.labels, strict=True) if value)
        )
    return _Column(name, distinct, numbers, codes)


def _named_like(role: str, columns: list[_Column]) -> _Column | None:
    return next((each for each in columns if re.search(NAMES[role], each.name, re.IGNORECASE)), None)


def starter_study(table: Table, file: str, sheet: str | None) -> str:
    columns = []
    for name in filter(None, table.columns.column_names):
        with contextlib.suppress(InputError, NotImplementedError):
            columns.append(_describe(table, name))
    adtte = table.has("PARAMCD") and table.has("CNSR")
    subject = _named_like("id", [each for each in columns if adtte or each.distinct == len(table)])
    status = _named_like("status", [each for each in columns if each.codes and not each.probability])
    numeric = [each for each in columns if each.numbers is not None and each not in (subject, status)]
    time = _named_like("time", [each for each in numeric if not each.probability])
    risks = [each for each in numeric if each.probability]
    others = [each for each in columns if each not in (subject, status, time, *risks)]
    others = [each for each in others if not (adtte and each.name.upper().startswith(ADTTE_COLUMNS))]

    def name_of(column: _Column | None) -> str:
        return _text(column.name if column else "")

    lines = [
        "# Fill in every empty value, then run: calreport check <this file>",
        f"# Columns found: {', '.join(tidy(each.name) for each in columns)}",
        "",
        'title = ""',
        'population = ""  # who the subjects are, such as "Adults with newly diagnosed heart failure"',
        'design = ""  # external, temporal, held-out, cross-validated or apparent',
        'time_unit = ""  # the unit of the time column: days, weeks, months or years',
        "",
        "[data]",
        f"file = {_text(file)}",
        *([f"sheet = {_text(sheet)}"] if sheet else []),
        f"id = {name_of(subject)}",
        *(['# join = [{ file = "adsl.xpt" }]  # for subgroups in a subject-level file'] if adtte else []),
        "",
        "[outcome]",
        "# Other layouts: state-at-horizon for complete follow-up; intervals, msdata or wide for several moves.",
        f'layout = "{"adtte" if adtte else "time-to-event"}"',
        'origin = "Event-free"  # the state in which everybody starts',
    ]
    if adtte:
        parameters = ", ".join(map(_text, sorted(table.categories("PARAMCD").values)))
        lines += [f'paramcd = ""  # one of {parameters}', 'event = ""  # the name of the event']
        lines += ['# Or, for competing events: states = { "a value of EVNTDESC" = "the name of the event" }']
    else:
        codes = status.codes if status else {}
        lines += [
            f"time = {name_of(time)}  # or start_date and end_date",
            f"status = {name_of(status)}",
            f"# The codes in that column: {', '.join(map(_text, codes)) or 'choose the column first'}.",
            "# Each code is either listed under censored, or named under [outcome.states]. None is guessed.",
            "censored = []",
            "",
            "[outcome.states]",
            *(
                f'# {_text(code)} = "{{name of the event}}"' + (f"  # labelled {label}" if label else "")
                for code, label in codes.items()
            ),
        ]
    lines += [
        "",
        "[[target]]",
        'name = ""  # such as "5 years"',
        'estimand = "first-exit"',
        'horizon = ""  # a number in the time unit, or text such as "5 years"',
        '# predictions_file = "predictions.csv"  # if the predictions are in a file of their own, joined by id',
        '# scale = "percent"  # or "survival", if the predictions are not probabilities of the event',
        "",
        "# For each event that the model predicts: the event's name = the column of predictions.",
        "[target.predictions.Model]",
        *(f'# "{{name of the event}}" = {column}' for column in [name_of(each) for each in risks] or ['""']),
    ]
    for column in others:
        if len(column.codes) > 1 or (column.numbers is not None and len(column.numbers) and not column.codes):
            lines += ["", "# [[subgroup]]", f"# name = {name_of(column)}", f"# column = {name_of(column)}"]
            lines += [] if column.codes else ["# cuts = []  # chosen before looking at outcomes"]
    lines += ["", "[analysis]", "# margin = 0.05  # the largest acceptable gap, chosen before looking at outcomes", ""]
    return "\n".join(lines)
