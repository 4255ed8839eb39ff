"""Whether an update of a model can be had, and whether it helps."""

from calreport.conclusions.judge import Judge
from calreport.results import Conclusion, Outlook, Place, Reason, Update, located

WITHOUT_FORMULA: dict[Reason | None, Outlook] = {
    Reason.FEW_EVENTS: "too-few-events",
    Reason.HIDDEN: "too-few-events",
    Reason.INCOHERENT: "incoherent",
}


def _outlook(judge: Judge, model: Place, destinations: list[str], conclusions: list[Conclusion]) -> Outlook:
    if not destinations:
        return "no-fit"
    places = [model.of(name) for name in destinations]
    if (intercept := judge.shown.get(places[0], "update_intercept")).estimate is None:
        return WITHOUT_FORMULA.get(intercept.reason, "no-fit")
    own = [each for each in conclusions if each.place in places]
    if any(problem.question == "separation" and not problem.incidental for each in own for problem in each.problems):
        return "no-separation"
    # Bands of predicted risk are what a new slope mends.
    of_risk = {each.name for each in judge.study.subgroups if each.predicted}
    problems = [problem for each in own for problem in each.problems if not problem.secondary]
    if any(problem.question == "groups" and problem.grouping not in of_risk for problem in problems):
        return "group-differs"
    p_value = judge.shown.value(model, "update_test")
    if not problems and p_value is not None and p_value >= 1 - judge.study.analysis.confidence:
        return "not-needed"
    return "helps" if sum(judge.value(place, "updated_brier_change") for place in places) < 0 else "no-gain"


def update_for(
    judge: Judge, model: Place, destinations: list[str], reference: str | None, conclusions: list[Conclusion]
) -> Update:
    outlook = _outlook(judge, model, destinations, conclusions)
    return Update(**located(model), destinations=destinations, reference=reference, outlook=outlook)
