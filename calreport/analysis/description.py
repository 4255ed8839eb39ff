"""Who is in the study: the accounting of subjects, transition counts and characteristics."""

from collections.abc import Iterator

import numpy as np

from calreport.estimators.arrays import Floats
from calreport.inputs.cohort import Cohort, group_sizes
from calreport.inputs.groupings import Grouping
from calreport.inputs.targets import TargetCohort
from calreport.results import GroupingInfo, Tally, TargetInfo
from calreport.study import MISSING_GROUP

TOTAL = "In the data"
QUARTILES = {"lower": 0.25, "median": 0.5, "upper": 0.75}


def listed_groups(grouping: Grouping) -> list[str]:
    """Bands are listed even when they are empty. Categories, and Missing, only when they are not."""
    sizes = group_sizes(grouping)
    return [label for label, size in sizes.items() if size or (grouping.spec.cuts and label != MISSING_GROUP)]


def target_info(cohort: Cohort, target: TargetCohort) -> TargetInfo:
    return TargetInfo(
        name=target.spec.name,
        states=cohort.states.named(target.possible),
        absorbing=cohort.states.named(target.possible & target.sample.paths.absorbing),
        groupings=[
            GroupingInfo(name=each.spec.name, models=each.models, groups=listed_groups(each))
            for each in target.groupings
        ],
    )


def tallies(cohort: Cohort) -> Iterator[Tally]:
    names = cohort.states.names
    for source, destination in zip(*np.nonzero(cohort.transitions), strict=True):
        yield Tally(
            table="transitions",
            row=names[source],
            column=names[destination],
            value=cohort.transitions[source, destination],
        )
    for target in cohort.targets:
        name = target.spec.name
        for reason, count in [
            (TOTAL, cohort.total),
            *((each.label, each.count) for each in cohort.left_out + target.absent),
        ]:
            yield Tally(table="accounting", target=name, row=reason, value=count)
        for grouping in target.groupings:
            if grouping.spec.column and grouping.values is not None:
                yield from _quartiles(name, grouping.spec.name, grouping.values)
        shown = {each.spec.column for each in target.groupings} | {each.spec.name for each in target.groupings}
        for characteristic, values in cohort.characteristics:
            column = characteristic.column
            if column in shown:
                continue
            if isinstance(values, Grouping):
                sizes = group_sizes(values.take(target.members))
            else:
                yield from _quartiles(name, column, values[target.members])
                sizes = {MISSING_GROUP: int(np.isnan(values[target.members]).sum())}
            for label, size in sizes.items():
                if size:
                    yield Tally(table="characteristics", target=name, row=column, column=label, value=size)


def _quartiles(target: str, row: str, values: Floats) -> Iterator[Tally]:
    if len(known := values[~np.isnan(values)]) > 1:
        for column, value in zip(QUARTILES, np.quantile(known, list(QUARTILES.values())), strict=True):
            yield Tally(table="quartiles", target=target, row=row, column=column, value=float(f"{value:.4g}"))
