"""From a Study and its files to a checked Cohort, with every problem that can be found reported at once."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from calreport import limits
from calreport.errors import InputError, Problems, quoted, suggestion
from calreport.estimators.arrays import Floats, Ints
from calreport.inputs import long_layouts, single_exit, wide
from calreport.inputs.codes import fold
from calreport.inputs.design import Design, read_design
from calreport.inputs.groupings import Grouping, bands, read_grouping, read_levels, read_measurement
from calreport.inputs.predictions import read_predictions
from calreport.inputs.sources import Sources
from calreport.inputs.states import Outcomes, States
from calreport.inputs.subjects import Subjects, read_subjects
from calreport.inputs.targets import Selection, TargetCohort, assemble, check_states, select
from calreport.study import MISSING_GROUP, Intervals, Msdata, MultiState, StateAtHorizon, Study, Wide

NOT_SELECTED = "Not selected by the study's filter"
NO_OUTCOME = "Excluded for no outcome"
NO_SUBJECT = "Excluded for a history but no row in the data file"
MAX_GROUPS_FOR_ALL_PAIRS = 5
#: Fewer subjects than this could all have entered a state on their last day by chance.
ENTRIES_THAT_SHOW_AN_END = 10


@dataclass(frozen=True)
class Cohort:
    states: States
    transitions: Ints
    targets: list[TargetCohort]
    #: Everybody in the files, and how many of them enter no target, by reason.
    total: int
    left_out: dict[str, int]
    #: Per subject, for the table of characteristics.
    characteristics: dict[str, Floats | Grouping]
    design: Design
    #: The subjects with an outcome, in the order of their ids where the bootstrap needs that.
    analysed: Ints
    #: Every column, where a model is to be fitted again.
    frame: pd.DataFrame | None
    #: Where no id is named, how many rows repeat an earlier one beyond what chance and coarse data explain.
    repeated_rows: int


def contrast_pairs(sizes: dict[str, int], reference: str | None) -> list[tuple[str, str]]:
    """The (group, versus) pairs of a grouping, from the sizes of its groups."""
    groups = [label for label, size in sizes.items() if size and label != MISSING_GROUP]
    if reference not in groups:
        if len(groups) <= MAX_GROUPS_FOR_ALL_PAIRS:
            return [(later, earlier) for earlier, later in itertools.combinations(groups, 2)]
        reference = max(groups, key=lambda label: sizes[label])
    return [(group, reference) for group in groups if group != reference]


def group_sizes(grouping: Grouping) -> dict[str, int]:
    return dict(zip(grouping.labels, np.bincount(grouping.codes, minlength=len(grouping.labels)).tolist(), strict=True))


def read_cohort(study: Study, sources: Sources, *, keep_frame: bool = False) -> Cohort:
    problems = Problems()
    _check_destinations(study, problems)
    for column in (*study.data.where, *(each for target in study.targets for each in target.predictions_where)):
        with problems.collect():
            _refuse_id(study, column, "where")
    with problems.collect():
        subjects = read_subjects(study, sources)
        cohort = _read(study, sources, subjects, problems, keep_frame)
    problems.raise_any()
    _check_size(cohort.targets)
    return cohort


def _read(study: Study, sources: Sources, subjects: Subjects, problems: Problems, keep_frame: bool) -> Cohort:
    outcomes = None
    with problems.collect():
        outcomes = _read_outcomes(study, subjects, sources)
        _refuse_undeclared_ends(study, outcomes)
    has_outcome = np.ones(len(subjects), dtype=bool) if outcomes is None else ~outcomes.missing
    if not has_outcome.any():
        problems.add(f"{subjects.tables[0].name}: no subject has an outcome.")
    selections = _select_all(study, outcomes, subjects, sources, problems)
    if outcomes and study.data.missing == "refuse":
        missing = [*outcomes.missing_problems, *(each for s in selections for each in s.predictions.missing_problems)]
        problems.found.extend(map(str, missing))

    by_column: dict[str, Grouping] = {}
    characteristics: dict[str, Floats | Grouping] = {}
    for spec in study.subgroups:
        with problems.collect():
            if spec.column is None:
                bands(spec, np.zeros(0))
                continue
            _refuse_id(study, spec.column, f'subgroup "{spec.name}"')
            by_column[spec.name] = read_grouping(spec, subjects.table_with(spec.column), spec.column)
    for column in study.report.characteristics:
        with problems.collect():
            _refuse_id(study, column, "report.characteristics")
            table = subjects.table_with(column)
            values = read_measurement(table, column)
            few = values is None or len(np.unique(values[:10_000])) <= 6
            characteristics[column] = read_levels(table, column) if few or values is None else values
    with problems.collect():
        design = read_design(study.analysis, subjects, has_outcome | ~has_outcome.any())
    problems.raise_any()

    assert outcomes is not None
    left_out = {
        NOT_SELECTED: subjects.in_file - len(subjects),
        NO_SUBJECT: outcomes.without_subject,
        NO_OUTCOME: int(outcomes.missing.sum()),
    }
    order = subjects.in_id_order() if study.analysis.interval == "bootstrap" else np.arange(len(subjects))
    return Cohort(
        outcomes.states,
        outcomes.history.transition_counts,
        [assemble(study, selection, outcomes, design, by_column) for selection in selections],
        subjects.in_file + outcomes.without_subject,
        {reason: count for reason, count in left_out.items() if count},
        characteristics,
        design,
        order[has_outcome[order]],
        subjects.frame() if keep_frame else None,
        subjects.repeated_rows,
    )


def _read_outcomes(study: Study, subjects: Subjects, sources: Sources) -> Outcomes:
    outcome = study.outcome
    if isinstance(outcome, StateAtHorizon):
        return single_exit.read_state_at_horizon(study, outcome, subjects)
    if isinstance(outcome, Intervals | Msdata):
        return long_layouts.read_long(study, outcome, subjects, sources)
    if isinstance(outcome, Wide):
        return wide.read_wide(study, outcome, subjects)
    return single_exit.read_time_to_event(study, outcome, subjects)


def _refuse_undeclared_ends(study: Study, outcomes: Outcomes) -> None:
    """Were death not listed as absorbing, everybody who dies would count as lost to follow-up."""
    history, states = outcomes.history, outcomes.states
    if not isinstance(study.outcome, MultiState) or all(each.estimand == "first-exit" for each in study.targets):
        return
    moves = history.transition_counts
    followed = np.bincount(history.state, history.stop > history.start, len(states.names)) > 0
    entered = moves.sum(axis=0) >= (ENTRIES_THAT_SHOW_AN_END if study.outcome.absorbing else 1)
    if ends := states.named(entered & ~followed & ~moves.any(axis=1) & ~states.absorbing):
        raise InputError(
            f"outcome.absorbing: nobody is followed after entering {quoted(ends)}. If it cannot be left, list it as "
            "absorbing. Otherwise, add the follow-up in it."
        )


def _select_all(
    study: Study, outcomes: Outcomes | None, subjects: Subjects, sources: Sources, problems: Problems
) -> list[Selection]:
    selections = []
    for target in study.targets:
        selection = None
        if outcomes and outcomes.history.subjects:
            with problems.collect():
                check_states(study, target, outcomes.states)
                selections.append(selection := select(study, target, outcomes, subjects, sources))
        if selection is None:
            # The cohort is not known, but faults in the predictions can be shown now all the same.
            with problems.collect():
                read_predictions(target, subjects, np.arange(len(subjects)), sources)
    return selections


def _refuse_id(study: Study, column: str, key: str) -> None:
    if study.data.id and fold(column) == fold(study.data.id):
        raise InputError(
            f'{key}: "{column}" is the id, and no output may show ids. Use categories, or a measurement with cuts.'
        )


def _check_destinations(study: Study, problems: Problems) -> None:
    known = [name for target in study.targets for model in target.predictions for name in target.destinations(model)]
    named = {f'subgroup "{spec.name}", predicted': spec.predicted for spec in study.subgroups if spec.predicted}
    if isinstance(study.analysis.margin, dict):
        named |= {f"analysis.margin.{name}": name for name in study.analysis.margin}
    for key, name in named.items():
        if name not in known:
            problems.add(f'{key}: no model predicts "{name}". {suggestion(name, known, "destinations")}')


def _check_size(targets: Sequence[TargetCohort]) -> None:
    gaps = contrasts = 0
    for target in targets:
        gaps += sum(map(len, target.predictions.values()))
        for grouping in target.groupings:
            destinations, sizes = (
                sum(len(target.predictions[model]) for model in grouping.models),
                group_sizes(grouping),
            )
            gaps += destinations * len(sizes)
            contrasts += destinations * len(contrast_pairs(sizes, grouping.reference))
    for count, limit, what in ((gaps, limits.GAPS, "gaps"), (contrasts, limits.CONTRASTS, "comparisons")):
        if count > limit:
            raise InputError(
                f"The study asks for {count:,} {what}, and the limit is {limit:,}. Use fewer groups, or split the"
                " study."
            )
