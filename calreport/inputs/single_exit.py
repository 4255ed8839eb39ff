"""The layouts with one exit per subject: state-at-horizon, time-to-event and ADTTE."""

import numpy as np

from calreport.errors import InputError, Problems, quoted
from calreport.estimators.arrays import Floats, Ints
from calreport.estimators.history import CENSORED, History
from calreport.inputs.dates import days_between
from calreport.inputs.numbers import read_numbers, read_times
from calreport.inputs.states import Outcomes, States, missing_cells
from calreport.inputs.subjects import Subjects
from calreport.inputs.table import BLANK
from calreport.study import Adtte, StateAtHorizon, Study, Timed, TimeToEvent
from calreport.units import DAYS_PER, days_per, unit_key


def read_state_at_horizon(study: Study, outcome: StateAtHorizon, subjects: Subjects) -> Outcomes:
    names = [outcome.origin, *outcome.states.values()]
    states = States(names, set(names) - {outcome.origin})
    table = subjects.table_with(outcome.state)
    final = states.read(table, outcome.state, outcome.states, None)
    times = np.full(len(subjects), study.windows(study.targets[0])[0].horizon)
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
    with problems.collect():
        time_column, times = _read_duration(study, outcome, subjects)
    with problems.collect():
        if isinstance(outcome, Adtte):
            exits, missing = _read_adtte_exits(outcome, subjects, states)
        else:
            table = subjects.table_with(outcome.status)
            exits = states.read(table, outcome.status, outcome.states, outcome.censored)
            missing = missing_cells((table, outcome.status, exits == BLANK))
    problems.raise_any()
    missing += missing_cells((subjects.table_with(time_column), time_column, np.isnan(times)))
    return _outcomes(states, times, exits, missing)


def _read_duration(study: Study, outcome: Timed, subjects: Subjects) -> tuple[str, Floats]:
    if outcome.start_date and outcome.end_date:
        start, end = ((subjects.table_with(column), column) for column in (outcome.start_date, outcome.end_date))
        days = days_between(start, end, outcome.date_format)
        unstarted = start[0].categories(start[1])
        blank = "" in unstarted.values
        return outcome.start_date if blank else outcome.end_date, days / days_per(study.time_unit)
    column = outcome.time or "AVAL"
    table = subjects.table_with(column)
    if isinstance(outcome, Adtte) and column == "AVAL" and table.has("AVALU"):
        units = {unit_key(each) for each in table.categories("AVALU").values} & DAYS_PER.keys()
        if units - {unit_key(study.time_unit)}:
            raise InputError(
                f'{table.name}, column "AVALU": the unit is {quoted(sorted(units))}, but time_unit is '
                f'"{study.time_unit}". Set time_unit to the data\'s unit; a horizon can still be "5 years".'
            )
    return column, read_times(table, column, study.time_unit)


def _read_adtte_exits(outcome: Adtte, subjects: Subjects, states: States) -> tuple[Ints, list[InputError]]:
    table = subjects.table_with("CNSR")
    flag = read_numbers(table, "CNSR")
    if (invalid := (flag < 0) | (flag % 1 > 0)).any():
        raise table.problem("CNSR", invalid, "CNSR must be 0 for an event, or a positive whole number for censoring.")
    table.note("CNSR", "0 is an event; any positive value is censored.")
    exits = np.where(flag > 0, CENSORED, np.where(flag == 0, 1, BLANK))
    missing = missing_cells((table, "CNSR", np.isnan(flag)))
    if outcome.states:
        events = np.flatnonzero(flag == 0)
        described = subjects.table_with(outcome.description).take(events)
        exits[events] = states.read(described, outcome.description, outcome.states, None)
        missing += missing_cells((described, outcome.description, exits[events] == BLANK))
    return exits, missing


def _outcomes(states: States, times: Floats, exits: Ints, problems: list[InputError]) -> Outcomes:
    missing = np.isnan(times) | (exits == BLANK)
    size = int((~missing).sum())
    start, origin = np.zeros(size), np.zeros(size, dtype=np.int16)
    history = History(size, states.absorbing, np.arange(size), start, times[~missing], origin, exits[~missing])
    return Outcomes(states, history, missing, problems)
