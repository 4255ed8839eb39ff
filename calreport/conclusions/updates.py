"""Whether an update of a model can be had, and whether it helps."""

from calreport.conclusions.judge import OE_LIMITS, Judge
from calreport.results import Conclusion, Outlook, Place, Reason, Update, located

WITHOUT_FORMULA: dict[Reason | None, Outlook] = {
    Reason.FEW_EVENTS: "too-few-events",
    Reason.HIDDEN: "too-few-events",
    Reason.INCOHERENT: "incoherent",
}


def _leaves_a_group_off(judge: Judge, place: Place) -> bool:
    """A group at high risk can be off just because the slope is, so what counts is its gap after the update."""
    groups = [gap.place for gap in judge.group_gaps(place) if gap.estimate is not None and judge.is_testable(gap.place)]
    after = [judge.shown.get(group, "updated_gap") for group in groups]
    return any(
        judge.gap_is_clear(gap, len(after)) and abs(gap.estimate or 0.0) > _size(judge, gap.place) for gap in after
    )


def _size(judge: Judge, group: Place) -> float:
    return min(judge.yardstick(group), (max(OE_LIMITS) - 1) * judge.risk(group))


def _outlook(judge: Judge, model: Place, destinations: list[str], conclusions: list[Conclusion]) -> Outlook:
    if not destinations:
        return "no-fit"
    places = [model.of(name) for name in destinations]
    if (intercept := judge.shown.get(places[0], "update_intercept")).estimate is None:
        return WITHOUT_FORMULA.get(intercept.reason, "no-fit")
    own = [each for each in conclusions if each.place in places]
    if any(problem.question == "separation" and not problem.incidental for each in own for problem in each.problems):
        return "no-separation"
    if any(_leaves_a_group_off(judge, place) for place in places):
        return "group-differs"
    problems = [problem for each in own for problem in each.problems if not problem.incidental]
    p_value = judge.shown.value(model, "update_test")
    if not problems and p_value is not None and p_value >= 1 - judge.study.analysis.confidence:
        return "not-needed"
    return "helps" if sum(judge.value(place, "updated_brier_change") for place in places) < 0 else "no-gain"


def update_for(
    judge: Judge, model: Place, destinations: list[str], reference: str | None, conclusions: list[Conclusion]
) -> Update:
    outlook = _outlook(judge, model, destinations, conclusions)
    return Update(**located(model), destinations=destinations, reference=reference, outlook=outlook)
