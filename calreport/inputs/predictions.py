"""A target's predictions, as probabilities, for the subjects in its cohort."""

import fnmatch
from dataclasses import dataclass

import numpy as np

from calreport.errors import InputError, Problems
from calreport.estimators.arrays import ROUNDING, Floats, Ints, Mask
from calreport.formatting import plain, plural
from calreport.inputs.codes import fold
from calreport.inputs.numbers import read_numbers
from calreport.inputs.sources import Sources
from calreport.inputs.states import EXCLUDE_ADVICE, missing_cells
from calreport.inputs.subjects import ID_ADVICE, Subjects
from calreport.inputs.table import Table
from calreport.study import Target

SCALES = {
    "probability": "Predicted probability",
    "percent": "Predicted percentage, divided by 100",
    "survival": "Predicted survival probability, taken from 1",
    "survival-percent": "Predicted survival percentage, divided by 100 and taken from 1",
}


@dataclass(frozen=True)
class Predictions:
    """Per model and destination, sets included: `values` (subjects) and `draws` (draws, subjects)."""

    values: dict[str, dict[str, Floats]]
    draws: dict[str, dict[str, Floats]]
    missing: Mask
    missing_problems: list[InputError]


def with_sets(target: Target, model: str, columns: dict[str, Floats]) -> dict[str, Floats]:
    return {
        name: columns[name] if name in columns else np.sum([columns[each] for each in target.sets[name]], axis=0)
        for name in target.destinations(model)
    }


def read_probabilities(table: Table, column: str, scale: str) -> Floats:
    top = 100.0 if scale.endswith("percent") else 1.0
    values = read_numbers(table, column, percent_sign=top / 100) / top
    if (outside := (values < -ROUNDING) | (values > 1 + ROUNDING)).any():
        example, mend = top * values[outside][0], "Correct the predictions."
        if top == 1 and 1 < example <= 100:
            wanted = "survival-percent" if scale == "survival" else "percent"
            mend = f'If these are percentages, set scale = "{wanted}" in the target.'
        raise table.problem(column, outside, f"a prediction of {plain(example)} is outside 0 to {top:g}. {mend}")
    values = np.clip(values, 0, 1)  # Only by floating-point rounding.
    return 1 - values if scale.startswith("survival") else values


def read_predictions(target: Target, subjects: Subjects, members: Ints, sources: Sources) -> Predictions:
    """`members` are the subjects who need predictions. Other subjects' cells are not looked at."""
    missing, missing_problems = np.zeros(len(members), dtype=bool), []
    joined = None
    if target.predictions_file:
        wanted = [subjects.id_column, *(column for model in target.predictions.values() for column in model.values())]
        joined = sources.table(target.predictions_file, target.predictions_sheet, wanted)
        joined = joined.take(np.flatnonzero(joined.matching(target.predictions_where)))
        rows = subjects.rows_in(joined, "Give each subject one row, or choose rows with predictions_where.")
        missing = rows[members] < 0
        if missing.any():
            text = f'{joined.name} lacks {plural(missing.sum(), "id")} that target "{target.name}" needs.'
            where = members[missing]
            missing_problems.append(
                subjects.tables[0].problem(subjects.id_column, where, f"{text} {EXCLUDE_ADVICE} {ID_ADVICE}")
            )
        joined = joined.take(rows[members][~missing])
    present = ~missing
    tables = [joined] if joined is not None else subjects.tables

    def read(column: str, meaning: str) -> Floats:
        table = joined if joined is not None else subjects.table_with(column).only(column).take(members)
        values = np.full(len(members), np.nan)
        values[present] = read_probabilities(table, column, target.scale)
        table.note(column, meaning)
        missing_problems.extend(missing_cells((table, column, np.isnan(values[present]))))
        missing[np.isnan(values)] = True
        return values

    problems = Problems()
    values: dict[str, dict[str, Floats]] = {model: {} for model in target.predictions}
    draws: dict[str, dict[str, Floats]] = {model: {} for model in target.draws}
    for model, columns in target.predictions.items():
        for destination, column in columns.items():
            with problems.collect():
                values[model][destination] = read(column, f"{SCALES[target.scale]}: {destination}.")
    for model, patterns in target.draws.items():
        with problems.collect():
            named = {destination: _expand(each, tables) for destination, each in patterns.items()}
            if len(sizes := {len(each) for each in named.values()}) > 1 or min(sizes) < 2:
                raise InputError(
                    f'target "{target.name}", draws.{model}: each destination needs the same number of columns, and at'
                    " least 2."
                )
            draws[model] = {name: np.array([read(column, "") for column in each]) for name, each in named.items()}
    problems.raise_any()
    return Predictions(
        {model: with_sets(target, model, columns) for model, columns in values.items()},
        {model: with_sets(target, model, columns) for model, columns in draws.items()},
        missing,
        missing_problems,
    )


def _expand(patterns: list[str], tables: list[Table]) -> list[str]:
    names = [name for table in tables for name in table.columns.column_names]
    columns: list[str] = []
    for pattern in patterns:
        # Sorted, so that the draws of different destinations pair up whatever the order of the file's columns.
        matches = sorted(name for name in names if fnmatch.fnmatchcase(fold(name), fold(pattern)))
        columns += matches if "*" in pattern and matches else [pattern]
    return list(dict.fromkeys(columns))
