"""The layouts with several rows per subject: intervals and msdata."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from calreport import limits
from calreport.errors import InputError, Problems, quoted
from calreport.estimators.arrays import Floats, Ints, Mask, run_starts
from calreport.estimators.history import CENSORED
from calreport.formatting import plural
from calreport.inputs.codes import MISSING_NUMBERS, CodeBook
from calreport.inputs.exclusion import WOULD_BIAS, are_many, refuse_blank_code, refuse_selective
from calreport.inputs.numbers import read_times
from calreport.inputs.sources import Sources
from calreport.inputs.states import EXCLUDE_ADVICE, Outcomes, States, missing_cells
from calreport.inputs.stays import RawStays, build_history
from calreport.inputs.subjects import ID_ADVICE, Subjects
from calreport.inputs.table import BLANK, Table, as_mask
from calreport.study import Intervals, Msdata, Study

MSDATA_COLUMNS = ("Tstart", "Tstop", "from", "to", "status")


def read_long(study: Study, outcome: Intervals | Msdata, subjects: Subjects, sources: Sources) -> Outcomes:
    columns: tuple[str, ...] = MSDATA_COLUMNS
    if isinstance(outcome, Intervals):
        columns = (outcome.start, outcome.stop, outcome.source, outcome.to)
    whole = sources.table(outcome.file, outcome.sheet, [study.data.id, *columns])
    ids = subjects.ids_in(whole)
    subject = subjects.positions(ids)
    table, strangers = whole.take(np.flatnonzero(subject >= 0)), subject < 0
    if subjects.all_ids is not None:
        strangers &= ~as_mask(pc.is_in(ids, subjects.all_ids))
    without_subject = len(pc.unique(ids.filter(strangers)))
    subject = subject[subject >= 0]

    codes = outcome.states or _states_in_data(study, outcome, table, columns[2], columns[3])
    names = sorted(codes.values(), key=lambda name: name in outcome.absorbing)
    states, problems = States(names, outcome.absorbing), Problems()
    values: list[Floats | Ints] = []
    for column in columns[:2]:
        with problems.collect():
            values.append(read_times(table, column, study.time_unit))
    with problems.collect():
        values.append(states.read(table, columns[2], codes, None))
    with problems.collect():
        values.append(
            states.read(table, columns[3], codes, outcome.censored if isinstance(outcome, Intervals) else None)
        )
    if isinstance(outcome, Msdata):
        with problems.collect():
            book, meanings = CodeBook({"0": 0, "1": 1}), {0: "no move", 1: "a move"}
            values.append(table.coded("status", book, meanings, "In msdata, status is 0 or 1."))
    problems.raise_any()

    blanks = [np.isnan(each) | (each == BLANK) for each in values]
    _refuse_selective(outcome, table, columns, values, blanks)
    missing_problems = missing_cells(*zip([table] * len(columns), columns, blanks, strict=True))
    missing = np.bincount(subject, minlength=len(subjects)) == 0
    if are_many(missing) and _all_move(outcome, subject, values):
        text = (
            f"{table.name} has no rows for {plural(missing.sum(), 'id')}, and everybody in it makes a move, so these"
            f" may be the censored. {WOULD_BIAS} Add a row for each, which ends when their follow-up did."
        )
        raise subjects.tables[0].problem(study.data.id, missing, text)
    if missing.any():
        text = f"{table.name} has no rows for {plural(missing.sum(), 'id')}. {EXCLUDE_ADVICE} {ID_ADVICE}"
        missing_problems.append(subjects.tables[0].problem(study.data.id, missing, text))
    if without_subject:
        text = f"{subjects.tables[0].name} has no row for {plural(without_subject, 'id')}. {EXCLUDE_ADVICE}"
        missing_problems.append(whole.problem(study.data.id, strangers, text))
    missing[subject[np.any(blanks, axis=0)]] = True
    stays = RawStays(np.arange(len(table)), subject, *values[:4])  # type: ignore[arg-type]
    if isinstance(outcome, Msdata):
        known = ~missing[subject]
        stays = _one_row_per_stay(stays.take(known), values[4][known] == 1, table)
    history = build_history(stays, table, states.absorbing, missing)
    return Outcomes(states, history, missing, missing_problems, without_subject)


def _moves(outcome: Intervals | Msdata, values: list[Floats | Ints]) -> Mask:
    if isinstance(outcome, Msdata):
        return np.asarray(values[4] == 1)
    return np.asarray((values[3] != BLANK) & (values[3] != CENSORED) & (values[3] != values[2]))


def _all_move(outcome: Intervals | Msdata, subject: Ints, values: list[Floats | Ints]) -> bool:
    return bool(len(subject) and np.isin(subject, subject[_moves(outcome, values)]).all())


def _refuse_selective(
    outcome: Intervals | Msdata, table: Table, columns: tuple[str, ...], values: list[Floats | Ints], blanks: list[Mask]
) -> None:
    moves, no_stop = _moves(outcome, values), blanks[1]
    stays = ~moves & ~blanks[-1]
    key = "censored" if isinstance(outcome, Intervals) else None
    refuse_blank_code(table, columns[-1], blanks[-1], stays, "censored", key)
    mend = "Give them the time at which follow-up ended."
    refuse_selective(table, columns[1], no_stop, stays, moves, "rows that are censored", mend)
    refuse_selective(table, columns[1], no_stop, moves, stays, "rows that end in a move", "Fill it in.")


def _states_in_data(study: Study, outcome: Intervals | Msdata, table: Table, source: str, to: str) -> dict[str, str]:
    """Without a map, the states are those that the study names or that somebody stays in.

    So a misspelt destination, or a code for censoring that the study lacks, is refused and never becomes a state.
    """
    stayed_in = sorted(set(table.categories(source).values))
    if len(stayed_in) > 4 * limits.STATES:
        raise InputError(
            f'{table.name}, column "{source}": it has {len(stayed_in):,} states, over the limit of {limits.STATES}.'
        )
    found = CodeBook({name: name for name in stayed_in})
    seen = [*stayed_in, *table.categories(to).values]
    named = [study.origin(target) for target in study.targets]
    named += [name for target in study.targets for model in target.predictions.values() for name in model]
    candidates = CodeBook({name: name for name in named})
    present = {candidates.get(value) for value in seen}
    names = [name for name in dict.fromkeys(named) if name in present] + outcome.absorbing
    for name in stayed_in:
        if name.casefold() not in MISSING_NUMBERS and not CodeBook({each: each for each in names}).get(name):
            names.append(found.get(name) or name)
    if isinstance(outcome, Intervals):
        censored = CodeBook(dict.fromkeys(outcome.censored, True))
        if clash := [name for name in names if censored.get(name)]:
            raise InputError(
                f'{table.name}, column "{source}": {quoted(clash)} means censored, so no stay can start in it.'
            )
    return {name: name for name in names}


def _one_row_per_stay(rows: RawStays, moved: np.ndarray, table: Table) -> RawStays:
    keys = (rows.destination, rows.state, rows.stop, rows.start, rows.subject)
    order = np.lexsort(keys)
    rows, moved = rows.take(order), moved[order]
    opens = np.any([run_starts(key[order]) for key in keys[1:]], axis=0)
    stay = np.cumsum(opens) - 1
    if (repeated := ~opens & ~run_starts(rows.destination)).any():
        raise table.problem(
            None,
            rows.row[repeated | np.roll(repeated, -1)],
            "the rows overlap: they are the same transition at the same time. Keep one.",
        )
    if (several := (np.bincount(stay, moved) > 1)[stay] & moved).any():
        raise table.problem(
            "status", rows.row[several], "one stay ends in more than one move. Only one can have status 1."
        )
    destination = np.full(int(opens.sum()), CENSORED, dtype=np.int16)
    destination[stay[moved]] = rows.destination[moved]
    return replace(rows.take(opens), destination=destination)
