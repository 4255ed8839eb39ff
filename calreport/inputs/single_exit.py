"""The layouts with one exit per subject: state-at-horizon, time-to-event and ADTTE."""

import datetime
from dataclasses import dataclass

import numpy as np

from calreport.errors import InputError, Problems, quoted
from calreport.estimators.arrays import Floats, Ints, Mask
from calreport.estimators.history import CENSORED, History
from calreport.inputs.codes import MISSING_NUMBERS, CodeBook
from calreport.inputs.dates import SERIAL_ADVICE, read_together
from calreport.inputs.exclusion import refuse_blank_code, refuse_selective
from calreport.inputs.numbers import read_numbers, read_times
from calreport.inputs.states import Outcomes, States, missing_cells
from calreport.inputs.subjects import Subjects
from calreport.inputs.table import BLANK, Table
from calreport.study import Adtte, StateAtHorizon, Study, Timed, TimeToEvent
from calreport.units import days_per, known_unit, unit_key

EPOCH = datetime.date(1970, 1, 1)


@dataclass(frozen=True)
class FollowUp:
    """Each subject's time, and for each column the subjects who lack a time because it is empty."""

    times: Floats
    lacking: list[tuple[Table, str, Mask]]


def read_state_at_horizon(study: Study, outcome: StateAtHorizon, subjects: Subjects) -> Outcomes:
    names = [outcome.origin, *outcome.states.values()]
    states = States(names, set(names) - {outcome.origin})
    table = subjects.table_with(outcome.state)
    final = states.read(table, outcome.state, outcome.states, None)
    refuse_blank_code(table, outcome.state, final == BLANK, final == 0, f'in "{outcome.origin}"', "states")
    times = np.full(len(subjects), study.horizon(study.targets[0]))
    # Still in the origin is censored exactly at the horizon, which is a known state.
    exits = np.where(final == 0, CENSORED, final)
    return _outcomes(states, times, exits, missing_cells((table, outcome.state, final == BLANK)))


def read_time_to_event(study: Study, outcome: TimeToEvent | Adtte, subjects: Subjects) -> Outcomes:
    events = list(outcome.states.values())
    if isinstance(outcome, Adtte) and outcome.event:
        events = [outcome.event]
    if outcome.origin in events:
        raise InputError(
            f'outcome.states: "{outcome.origin}" is the origin, not an event. List its code under censored.'
        )
    states, problems = States([outcome.origin, *events], events), Problems()
    exits = np.full(len(subjects), BLANK)
    with problems.collect():
        if isinstance(outcome, Adtte):
            exits, missing = _read_adtte_exits(outcome, subjects, states)
        else:
            table = subjects.table_with(outcome.status)
            exits = states.read(table, outcome.status, outcome.states, outcome.censored)
            refuse_blank_code(table, outcome.status, exits == BLANK, exits == CENSORED, "censored", "censored")
            missing = missing_cells((table, outcome.status, exits == BLANK))
    with problems.collect():
        read = _follow_up_from_dates if outcome.start_date else _follow_up_from_times
        follow_up = read(study, outcome, subjects, exits == CENSORED)
    problems.raise_any()
    _refuse_selective_times(outcome, follow_up, exits, states)
    return _outcomes(states, follow_up.times, exits, missing + missing_cells(*follow_up.lacking))


def _follow_up_from_times(study: Study, outcome: Timed, subjects: Subjects, censored: Mask) -> FollowUp:
    column = outcome.time or "AVAL"
    table = subjects.table_with(column)
    if isinstance(outcome, Adtte) and column.upper() == "AVAL" and table.has("AVALU"):
        _check_adtte_unit(table, study.time_unit)
    times = read_times(table, column, study.time_unit)
    _refuse_stale_unit(study, table, column, times)
    if not outcome.censoring_time:
        return FollowUp(times, [(table, column, np.isnan(times))])
    other = subjects.table_with(outcome.censoring_time)
    last_seen = read_times(other, outcome.censoring_time, study.time_unit)
    other.note(outcome.censoring_time, f'The time of the censored. Where it is empty, they take "{column}".')
    times = np.where(censored & ~np.isnan(last_seen), last_seen, times)
    lacking = np.isnan(times)
    return FollowUp(times, [(table, column, lacking & ~censored), (other, outcome.censoring_time, lacking & censored)])


def _refuse_stale_unit(study: Study, table: Table, column: str, times: Floats) -> None:
    """In R, (end - start) / 365.25 is a number of years that still says that it is days."""
    unit, longest = table.stored(column).unit, np.max(times, initial=0, where=~np.isnan(times))
    if unit is None:
        return
    as_stored = longest * days_per(known_unit(study.time_unit) or unit) / days_per(unit)
    horizon = min(window.horizon for target in study.targets for window in study.windows(target))
    if 2 * longest < horizon <= as_stored:
        raise InputError(
            f'{table.name}, column "{column}": it is stored as durations in {unit}, so all follow-up would end long'
            f" before the horizon. If the numbers are really {study.time_unit}, store them as plain numbers, as R's"
            " as.numeric does."
        )


def _follow_up_from_dates(study: Study, outcome: Timed, subjects: Subjects, censored: Mask) -> FollowUp:
    columns = [each for each in (outcome.start_date, outcome.end_date, outcome.censoring_date) if each]
    named = [(subjects.table_with(column), column) for column in columns]
    dates = read_together(named, outcome.date_format, "outcome")
    start, end = dates.days[:2]
    table, column = named[1]
    table.note(column, f'Dates ({dates.described}). Time is this date less "{columns[0]}", with no day added.')
    # Where each subject's end comes from, for messages.
    sources = [(table, column, np.ones(len(end), dtype=bool))]
    if outcome.censoring_date:
        last_seen = dates.days[2]
        named[2][0].note(columns[2], f'The end date of the censored. Where it is empty, they take "{column}".')
        replaced = censored & (~np.isnan(last_seen) | np.isnan(end))
        end, sources = np.where(replaced, last_seen, end), [(table, column, ~replaced), (*named[2], replaced)]
    for own, name, rows in sources:
        if (negative := rows & (end < start)).any():
            raise own.problem(name, negative, f'the date is before that in "{columns[0]}". Correct one of them.')
    if outcome.closing_date:
        if dates.serial:
            raise InputError(f'{table.name}, column "{column}": closing_date cannot be set against serial numbers, {SERIAL_ADVICE}')
        closing = (outcome.closing_date - EPOCH).days
        for own, name, late in [(*named[0], start >= closing + 1), *((*each[:2], each[2] & (end >= closing + 1)) for each in sources)]:
            if late.any():
                text = "the date is after closing_date. Correct one of them, so that everybody is followed to the same day."
                raise own.problem(name, late, text)
        table.note(column, f"The censored without an end date are followed to the closing date, {outcome.closing_date}.")
        end = np.where(censored & np.isnan(end), np.fmax(closing, start), end)
    lacking = [(*named[0], np.isnan(start)), *((own, name, rows & np.isnan(end)) for own, name, rows in sources)]
    return FollowUp((end - start) / days_per(study.time_unit), lacking)


def _refuse_selective_times(outcome: Timed, follow_up: FollowUp, exits: Ints, states: States) -> None:
    lacking, known = np.isnan(follow_up.times), exits != BLANK
    if not lacking.any():
        return
    for code in (CENSORED, *range(1, len(states.names))):
        among = exits == code
        table, column, _ = max(follow_up.lacking, key=lambda each: np.count_nonzero(each[2] & among))
        who = "censored subjects" if code == CENSORED else f'subjects with the event "{states.names[code]}"'
        mend = _mend_times(outcome, column, is_censored=code == CENSORED)
        refuse_selective(table, column, lacking, among, known & ~among, who, mend)


def _mend_times(outcome: Timed, column: str, *, is_censored: bool) -> str:
    if column == outcome.start_date or outcome.censoring_time or (outcome.censoring_date and not is_censored):
        return "Fill it in."
    if not is_censored:
        own, other = ("end_date", "censoring_date") if outcome.start_date else ("time", "censoring_time")
        return f"Fill it in or, if another column holds it, name that as {own} and this as {other} under [outcome]."
    if not outcome.start_date:
        return "Fill it in, or name the column with their length of follow-up as censoring_time under [outcome]."
    closing = "If they were followed until the data were closed, give that day under [outcome], as in closing_date = 2021-12-31."
    return closing if outcome.censoring_date else f"{closing} If a column says when they were last seen, name it as censoring_date."


def _check_adtte_unit(table: Table, time_unit: str) -> None:
    stated = [each for each in table.categories("AVALU").values if each.casefold() not in MISSING_NUMBERS]
    units = {known_unit(each) or unit_key(each): each for each in stated}
    if not units.keys() - {known_unit(time_unit) or unit_key(time_unit)}:
        return
    place = f'{table.name}, column "AVALU"'
    if len(units) > 1:
        raise InputError(f"{place}: the rows have different units, {quoted(sorted(units.values()))}. Convert AVAL to one.")
    (unit,) = units.values()
    mend = f'Set time_unit = "{known_unit(unit)}"; a horizon can still be "5 years".'
    if not known_unit(unit):
        mend = f'If they are the same, write "{time_unit}" in AVALU. If not, set time_unit to the data\'s unit.'
    raise InputError(f'{place}: the unit is "{unit}", but time_unit is "{time_unit}". {mend}')


def _read_adtte_exits(outcome: Adtte, subjects: Subjects, states: States) -> tuple[Ints, list[InputError]]:
    table = subjects.table_with("CNSR")
    flag = read_numbers(table, "CNSR")
    if (invalid := (flag < 0) | (flag % 1 > 0)).any():
        raise table.problem("CNSR", invalid, "CNSR must be 0 for an event, or a positive whole number for censoring.")
    table.note("CNSR", "0 is an event; any positive value is censored.")
    exits = np.where(flag > 0, CENSORED, np.where(flag == 0, 1, BLANK))
    refuse_blank_code(table, "CNSR", np.isnan(flag), flag > 0, "censored", None)
    missing = missing_cells((table, "CNSR", np.isnan(flag)))
    if outcome.states:
        events = np.flatnonzero(flag == 0)
        described = subjects.table_with(outcome.description)
        exits[events] = states.read(described.take(events), outcome.description, outcome.states, None)
        _refuse_censored_states(outcome, described, flag)
        unnamed = (flag == 0) & (exits == BLANK)
        refuse_selective(described, outcome.description, unnamed, flag == 0, flag > 0, "events", "Fill it in.")
        missing += missing_cells((described, outcome.description, unnamed))
    return exits, missing


def _refuse_censored_states(outcome: Adtte, table: Table, flag: Floats) -> None:
    """A cause-specific ADTTE censors the competing event, which would then never be observed."""
    found = table.categories(outcome.description)
    meanings = found.meanings(CodeBook({code: code for code in outcome.states}))
    for code, state in outcome.states.items():
        rows = np.array([code in each for each in meanings])[found.codes]
        if (rows & (flag > 0)).any() and not (rows & (flag == 0)).any():
            text = (
                f'the study counts "{code}" as the event "{state}", but CNSR marks every such row as censored. If it is'
                " a competing event, set CNSR to 0 in these rows. If it only ends follow-up, remove it from states."
            )
            raise table.problem(outcome.description, rows, text)


def _outcomes(states: States, times: Floats, exits: Ints, problems: list[InputError]) -> Outcomes:
    missing = np.isnan(times) | (exits == BLANK)
    size = int((~missing).sum())
    start, origin = np.zeros(size), np.zeros(size, dtype=np.int16)
    history = History(size, states.absorbing, np.arange(size), start, times[~missing], origin, exits[~missing])
    return Outcomes(states, history, missing, problems)
