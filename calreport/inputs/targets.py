"""One target's cohort: who is in it, their paths and predictions, and who is not and why."""

from dataclasses import dataclass, replace

import numpy as np

from calreport.errors import InputError, Problems
from calreport.estimators.arrays import Floats, Ints, Mask
from calreport.estimators.history import Absence, whereabouts
from calreport.estimators.intervals import Units
from calreport.estimators.observed import Sample
from calreport.estimators.paths import follow
from calreport.inputs.design import Design
from calreport.inputs.groupings import Grouping, bands
from calreport.inputs.predictions import Predictions, read_predictions
from calreport.inputs.sources import Sources
from calreport.inputs.states import Outcomes, States
from calreport.inputs.subjects import Subjects
from calreport.study import Study, Target

ABSENCES = {
    Absence.FOLLOW_UP_ENDED: "Follow-up ended by the prediction time",
    Absence.ENTERED_LATER: "Entered the study after the prediction time",
    Absence.NEVER_IN_ORIGIN: "Never seen in {origin}",
}
NO_PREDICTION = "Excluded for no prediction"


@dataclass(frozen=True)
class Selection:
    """The subjects in a target's origin at its prediction time, before any is excluded for missing predictions."""

    target: Target
    origin: int
    members: Ints
    opening_stays: Ints
    predictions: Predictions
    absent: dict[str, int]


@dataclass(frozen=True)
class TargetCohort:
    """Everything here is in the order of `sample`'s subjects."""

    spec: Target
    sample: Sample
    #: Each subject's position among the study's subjects.
    members: Ints
    units: Units
    #: The states that a subject can be in at the horizon.
    possible: Mask
    #: The states that count for each possible state and each set.
    destinations: dict[str, Mask]
    predictions: dict[str, dict[str, Floats]]
    draws: dict[str, dict[str, Floats]]
    groupings: list[Grouping]
    #: How many subjects with an outcome are not in the cohort, by reason.
    absent: dict[str, int]


def check_states(study: Study, target: Target, states: States) -> None:
    key, problems = f'target "{target.name}"', Problems()
    with problems.collect():
        if states.absorbing[states.number(study.origin(target), f"{key}, origin")]:
            problems.add(f'{key}: the origin "{study.origin(target)}" is absorbing, so there is nothing to predict.')
    for name, members in target.sets.items():
        if name in states.names:
            problems.add(f'{key}: the set "{name}" has the name of a state. Give it another.')
        with problems.collect():
            states.mask(members, f"{key}, sets.{name}")
    for model, columns in target.predictions.items():
        for name in columns.keys() - target.sets.keys():
            with problems.collect():
                states.number(name, f"{key}, predictions.{model}")
    problems.raise_any()


def select(study: Study, target: Target, outcomes: Outcomes, subjects: Subjects, sources: Sources) -> Selection:
    states, origin_name = outcomes.states, study.origin(target)
    origin = states.number(origin_name)
    where = whereabouts(outcomes.history, origin, study.landmark(target))
    inside = where.state == origin
    absent = {}
    for state, count in zip(*np.unique(where.state[~inside], return_counts=True), strict=True):
        reason = (
            ABSENCES[state].format(origin=origin_name)
            if state < 0
            else f"In {states.names[state]} at the prediction time"
        )
        absent[reason] = int(count)
    if not inside.any():
        raise InputError(
            f'target "{target.name}": nobody is in "{origin_name}" and followed at its prediction time. Check its'
            " origin and landmark, and the time unit."
        )
    members = np.flatnonzero(~outcomes.missing)[inside]
    return Selection(
        target, origin, members, where.stay[inside], read_predictions(target, subjects, members, sources), absent
    )


def assemble(
    study: Study, selection: Selection, outcomes: Outcomes, design: Design, by_column: dict[str, Grouping]
) -> TargetCohort:
    target, read, states = selection.target, selection.predictions, outcomes.states
    complete = np.flatnonzero(~read.missing)
    if not len(complete):
        raise InputError(f'target "{target.name}": no subject has all of its predictions.')
    if len(complete) == 1:
        raise InputError(f'target "{target.name}": it has only one subject, whose own values a report would show.')
    opening = selection.opening_stays[complete]
    paths, followed = follow(
        outcomes.history,
        opening,
        selection.origin,
        study.landmark(target),
        study.horizon(target),
        first_exit=target.estimand == "first-exit",
    )
    position = np.empty(outcomes.history.subjects, dtype=np.int64)
    position[outcomes.history.subject[opening]] = complete
    order = position[followed]
    members = selection.members[order]
    predictions = {model: {name: values[order] for name, values in each.items()} for model, each in read.values.items()}
    draws = {model: {name: values[:, order] for name, values in each.items()} for model, each in read.draws.items()}

    groupings = []
    for spec in study.subgroups:
        if spec.column:
            groupings.append(replace(by_column[spec.name].take(members), models=list(predictions)))
        for model, each in predictions.items():
            if spec.predicted in each:
                groupings.append(replace(bands(spec, each[spec.predicted]), models=[model]))

    possible = _possible_states(target, selection.origin, outcomes)
    destinations = {name: states.mask([name]) for name in states.named(possible)}
    destinations |= {name: states.mask(each) for name, each in target.sets.items()}
    sample = Sample(
        paths,
        None if design.censoring_strata is None else design.censoring_strata[members],
        None if design.covariates is None else np.take(design.covariates, members, axis=1),
    )
    units = Units() if design.cluster is None else Units.of(design.cluster[members], int(design.cluster.max()) + 1)
    absent = selection.absent | ({NO_PREDICTION: int(read.missing.sum())} if read.missing.any() else {})
    return TargetCohort(target, sample, members, units, possible, destinations, predictions, draws, groupings, absent)


def _possible_states(target: Target, origin: int, outcomes: Outcomes) -> Mask:
    """Those that the data's moves lead to, those that the target names, and those that the data never show."""
    moves = outcomes.history.transition_counts > 0
    possible = moves[origin].copy()
    for _ in range(len(moves) if target.estimand == "occupancy" else 0):
        possible |= moves[possible].any(axis=0)
    possible |= ~moves.any(axis=0) & ~moves.any(axis=1)
    possible[origin] = True
    named = {name for each in (*target.predictions.values(), *target.sets.values()) for name in each}
    return possible | outcomes.states.mask(named - target.sets.keys())
