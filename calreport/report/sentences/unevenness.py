"""An error that drifts, or differs between groups, belongs in the headline even where it is not the worst problem."""

from calreport import formatting as fmt
from calreport.report.sentences.phrases import quoted, the_model, the_outcome
from calreport.report.view import Fault, Reader, View
from calreport.results import Finding

BETWEEN_GROUPS = ("offsetting-gaps", "group-contrast")


def falls_behind(view: View, grouping: str | None) -> bool:
    """Whether predictions sink against what happened, along an ordered grouping."""
    change = view.reader.table.value(view.place.within(grouping), "trend_change")
    return fmt.direction(change or 0.0, view.reader.results.gap_sign) == "under"


def is_over_time(view: View, grouping: str | None) -> bool:
    return any(each.is_time for each in view.groupings if each.name == grouping)


def drift_ends(view: View, grouping: str | None) -> str:
    """How far the gap moves along an ordered grouping."""
    change = view.reader.table.value(view.place.within(grouping), "trend_change")
    if change is None:
        return ""
    span = "Over the period" if is_over_time(view, grouping) else "From the first group to the last"
    move = "fall" if falls_behind(view, grouping) else "rise"
    return f"{span}, its predictions {move} by {fmt.size(change, view.reader.places)} against what happened."


def drift(reader: Reader, said: list[Fault]) -> str:
    """The first drift, the primary outcome's before others, unless the faults that are `said` have one."""
    drifting = [view for view in (reader.primary, *reader.views) if view.drifts]
    if not drifting or any(each.problem.kind == "drift" for each in said):
        return ""
    view, grouping = drifting[0], drifting[0].drifts[0]
    along = "over time" if is_over_time(view, grouping) else f"with {grouping}"
    subject = the_model(view) if view is reader.focus else f"for {the_outcome(view)}, {the_model(view)}"
    return f"{fmt.capital(subject)} drifts {along}. {drift_ends(view, grouping)}"


def between_groups(reader: Reader) -> Finding | None:
    """For a headline that has no problem to name."""
    view = reader.primary
    for code in BETWEEN_GROUPS if not reader.faults else ():
        for each in reader.results.findings:
            if (
                each.code == code
                and each.place.within(None) == view.place
                and each.grouping not in (None, *view.drifts)
            ):
                return each
    return None


def groups_differ(reader: Reader) -> str:
    if (finding := between_groups(reader)) is None:
        return ""
    where = f"in {quoted(finding.group)}, " if finding.group else ""
    return f"Its error differs by {finding.grouping}: {where}{finding.detail}."
