"""The report's questions, each with its answer for one outcome and the reason in a sentence or two."""

from collections.abc import Callable

from calreport import formatting as fmt
from calreport.report.elements import Judged, Reply
from calreport.report.sentences import problems
from calreport.report.sentences.phrases import (
    TOO,
    allowed,
    beside,
    in_the_group,
    off_by,
    quoted,
    the_margin,
    why_absent,
)
from calreport.report.sentences.unevenness import drift_ends
from calreport.report.view import View
from calreport.results import Answer, Question
from calreport.study import MISSING_GROUP

QUESTIONS: dict[Question, str] = {
    "average": "Is it right on average?",
    "range": "Is it right at low and high risk?",
    "groups": "Is it right in every group?",
    "separation": "Does it tell high risk from low?",
    "benefit": "Does it improve decisions?",
}
#: The section that holds each one's evidence.
SECTIONS: dict[Question, str] = {
    "average": "overall",
    "range": "curves",
    "groups": "subgroups",
    "separation": "performance",
    "benefit": "net-benefit",
}
ANSWERS: dict[Answer, Judged] = {
    "yes": Judged("Yes", "good"),
    "no": Judged("No", "bad"),
    "unsettled": Judged("Unsettled", "open"),
    "not-assessed": Judged("Not assessed", "open"),
}


#: A yes against a margin that is wide beside the risk, which must not look like a pass.
LOOSELY = Judged("Yes*", "open")
WIDE_MARGIN_NOTE = "*Only within a margin that is wide beside the risk."


def answer(view: View, question: Question) -> Judged:
    own = getattr(view.conclusion, question)
    if own == "yes" and question in ("average", "range", "groups") and view.conclusion.rests_on_margin:
        return LOOSELY
    if question == "separation" and view.is_flat:
        return Judged("No", "open")
    return ANSWERS[own]


def verdict(view: View) -> Judged:
    """All the answers in a few words."""
    if faults := view.faults():
        return Judged(problems.brief(faults[0]), "bad")
    if view.is_flat:
        return Judged("Does not separate", "open")
    if view.overall == "no-problem-found":
        return (
            Judged("No problem found*", "open")
            if view.conclusion.rests_on_margin
            else Judged("No problem found", "good")
        )
    if view.may_be_off:
        return Judged(f"Perhaps {TOO[fmt.direction(view.judged_gap.side, view.reader.results.gap_sign)]}", "open")
    return ANSWERS["not-assessed" if view.conclusion.average == "not-assessed" else "unsettled"]


def _average(view: View) -> str:
    gap = view.judged_gap
    if gap.estimate is None:
        return why_absent(gap)
    if view.conclusion.average == "yes" and view.conclusion.rests_on_margin:
        return f"{beside(view)} *Only within a {the_margin(view)}, which is wide beside this risk."
    if view.conclusion.average == "yes":
        return f"{beside(view)} That is within the {the_margin(view)}."
    if view.conclusion.average == "no":
        return f"{beside(view)} That is {off_by(view.reader, gap)}."
    return f"{beside(view)} It could be {allowed(view.reader, gap)}."


def _range(view: View) -> str:
    faults = view.faults("range")
    if not faults:
        if view.conclusion.range == "not-assessed":
            return why_absent(view.get("ici"))
        return problems.typical_distance(view) or why_absent(view.get("ici"))
    fault, kind = faults[0], faults[0].problem.kind
    opening = {"too-extreme": "Predictions are too extreme.", "too-alike": "Predictions differ too little."}.get(kind)
    if kind == "curve" or not (compared := problems.counts(fault)):
        return fmt.sentences(opening, problems.typical_distance(view))
    return fmt.sentences(opening, f"Among {problems.stretch(view, fault.problem.risk_group)}, {compared}.")


def _groups(view: View) -> str:
    reader, faults = view.reader, view.faults("groups")
    gaps = [gap for gap in view.group_gaps() if gap.lower is not None and gap.upper is not None]
    if faults and faults[0].problem.kind == "drift":
        grouping = faults[0].problem.grouping or ""
        return f"The error changes with {quoted(grouping)}. {drift_ends(view, grouping)}"
    if faults:
        worst, others = faults[0], len(view.group_gravities) - 1
        size = f"it is {off_by(reader, reader.table.get(worst.place, 'gap'))} {in_the_group(worst.place)}"
        if worst.problem.secondary:
            return f"The groups share the overall error: {size}."
        if others:
            return f"{fmt.capital(size)}, and off in {fmt.plural(others, 'other group')}."
        return f"{fmt.capital(size)}. No other group is clearly off."
    if not view.groupings:
        return "The study names no groups."
    if not gaps:
        return why_absent(next(iter(view.group_gaps()), view.get("gap")))
    if view.conclusion.groups == "yes":
        return (
            f"All {len(gaps):,} groups are within the margin."
            if len(gaps) > 1
            else "The one group is within the margin."
        )
    if doubtful := [gap for gap in gaps if gap.side and gap.verdict != "within-margin"]:
        gap = max(doubtful, key=view.concern)
        return f"No group is clearly off. The most doubtful is {off_by(reader, gap)} {in_the_group(gap.place)}."
    gaps = [gap for gap in gaps if gap.group != MISSING_GROUP] or gaps
    reach, widest = max(
        ((limit or 0.0, gap) for gap in gaps for limit in (gap.lower, gap.upper)), key=lambda each: abs(each[0])
    )
    too = TOO[fmt.direction(reach, reader.results.gap_sign)]
    return (
        f"No group is clearly off, but it could be {fmt.size(reach, reader.places)} {too} {in_the_group(widest.place)}."
    )


def _separation(view: View) -> str:
    return problems.ranking(view) or why_absent(view.get("auc"))


def _benefit(view: View) -> str:
    if faults := view.faults("benefit"):
        return problems.harm(faults[0])
    gains = view.reader.table.rows("net_benefit_gain", view.place)
    if view.conclusion.benefit == "not-assessed" or not gains:
        if gains:
            return why_absent(gains[0])
        return (
            "Nobody is treated for this outcome." if view.stays else "The results do not have the gain in net benefit."
        )
    helps = [fmt.plain_percent(each.threshold or 0.0) for each in gains if each.side > 0]
    unclear = [fmt.plain_percent(each.threshold or 0.0) for each in gains if each.side <= 0]
    if not helps:
        return f"Treating from a risk of {fmt.listing(unclear, 'or')} is not shown to beat treating all or none."
    rest = f" At {fmt.listing(unclear)} that is not shown." if unclear else ""
    return f"Treating from a risk of {fmt.listing(helps, 'or')} beats treating all or none.{rest}"


REASONS: dict[Question, Callable[[View], str]] = {
    "average": _average,
    "range": _range,
    "groups": _groups,
    "separation": _separation,
    "benefit": _benefit,
}


def replies(view: View) -> list[Reply]:
    asked = [question for question in QUESTIONS if question != "benefit" or view.reader.settings.thresholds]
    return [
        Reply(QUESTIONS[question], answer(view, question), REASONS[question](view), f"section-{SECTIONS[question]}")
        for question in asked
    ]
