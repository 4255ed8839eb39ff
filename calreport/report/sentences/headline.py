"""The box on page one: the worst problem anywhere in the study, or else what the data do and do not show."""

from calreport import formatting as fmt
from calreport.report.elements import Headline
from calreport.report.sentences import limits, models, problems, update
from calreport.report.sentences.phrases import (
    Scale,
    allowed,
    beside,
    chance_of,
    direction_of,
    had_it,
    off_by,
    quoted,
    shortened,
    starting,
    the_margin,
    the_model,
    when,
    why_absent,
)
from calreport.report.view import Fault, Reader, View
from calreport.results import Finding

CHECKS = {
    "range": "holds at low and high risk",
    "groups": "holds in every group",
    "separation": "tells high risk from low",
}


def headline(reader: Reader) -> Headline:
    serious = limits.undermining(reader)
    if reader.faults:
        return _problem(reader, serious)
    if reader.primary.value("gap") is None:
        return _no_estimate(reader, serious)
    if serious:
        return _undermined(reader, serious)
    if reader.primary.conclusion.overall == "no-problem-found":
        return _no_problem(reader)
    return _unsettled(reader)


def _alike(fault: Fault, view: View) -> bool:
    """Whether the view has the same problem."""
    own = fault.problem
    if own.kind == "average" and any(
        each.is_onset and each.problem.direction == own.direction for each in view.faults()
    ):
        return True
    return any(
        (each.kind, each.direction, each.grouping, each.group) == (own.kind, own.direction, own.grouping, own.group)
        for each in view.conclusion.problems
    )


def _onset(fault: Fault) -> tuple[str, str]:
    """At which of several horizons the problem is found: words for the claim, and a sentence on the earlier ones."""
    views = fault.view.along("horizon")
    found = [view for view in views if _alike(fault, view)]
    if len(views) == 1:
        return "", ""
    if found == views:
        first_time, last_time = views[0].horizon, views[-1].horizon
        return f" at {first_time} and {last_time}" if len(
            views
        ) == 2 else f" at every time from {first_time} to {last_time}", ""
    first = views.index(found[0])
    if len(found) > 1 and found == views[first:]:
        span = f" from {found[0].horizon} onward"
    else:
        span = f" at {shortened([view.horizon for view in found], 3)}"
    sound = 0
    while sound < first and views[sound].conclusion.overall == "no-problem-found":
        sound += 1
    if not sound:
        return span, ""
    return span, f"{'Up to' if sound > 1 else 'At'} {views[sound - 1].horizon}, no problem is found."


def _other_landmarks(fault: Fault) -> str:
    views = fault.view.along("landmark")
    found = [view for view in views if _alike(fault, view) and view is not fault.view]
    if not found:
        return ""
    if len(found) == len(views) - 1:
        return "The same is found at every prediction time."
    return f"The same is found when predicting at {shortened([view.landmark for view in found], 3)}."


def _context(fault: Fault) -> str:
    """What keeps the claim in proportion."""
    view, problem = fault
    reader, gap = view.reader, view.judged_gap
    if problem.kind == "average":
        if gap.verdict == "within-margin":
            size = f"That is within the authors’ {the_margin(view)} only because the margin is wide beside the risk."
        else:
            beyond = f", beyond the authors’ {the_margin(view)}" if gap.verdict == "outside-margin" else ""
            size = f"That is {off_by(reader, gap)}{beyond}."
        directions = [direction_of(reader, each.estimate) for each in view.group_gaps() if each.estimate is not None]
        everywhere = len(directions) > 1 and set(directions) == {problem.direction}
        return fmt.sentences(size, "Every group errs the same way." if everywhere else "")
    if view.conclusion.average != "yes":
        return ""
    if problem.kind == "group":
        return "The average over everybody hides this."
    return "It is right on average, but that is not enough."


def _mirror(fault: Fault) -> str:
    """Too few who stay means too many who do not."""
    view, problem = fault
    if not (view.stays and problem.direction and problem.kind in ("average", "group", "risk-group")):
        return ""
    return f"So it expects too {'many' if problem.direction == 'under' else 'few'} to leave that state."


def _lesser(count: int) -> str:
    if not count:
        return ""
    return "There is one lesser problem." if count == 1 else f"There are {count:,} lesser problems."


def _remedy(finding: Finding, reader: Reader) -> str:
    if finding.code == limits.APPARENT:
        return f"validate the model in {reader.nouns} who were not used to develop it."
    return fmt.uncapital(finding.remedy)


def _also(faults: list[Fault]) -> str:
    """The next worst problem, and how many more there are."""
    first, *others = faults
    if not others:
        return ""
    fellows = [each for each in others if each.view is first.view and each.problem.grouping == first.problem.grouping]
    if first.problem.kind == "group" and len(fellows) > 1:
        lesser = _lesser(len(others) - len(fellows))
        return fmt.sentences(
            f"It is off in {len(fellows):,} other groups by {quoted(first.problem.grouping or '')} too.", lesser
        )
    view, problem = second = others[0]
    subject = "It" if view.model == first.view.model else fmt.capital(the_model(view))
    aside = [] if view.info is first.view.info else [view.cohort_label]
    if (
        problem.kind in ("average", "group", "risk-group")
        and problem.predicted is not None
        and problem.observed is not None
    ):
        scale = Scale.to_tell_apart(problem.predicted, problem.observed)
        aside.append(f"{scale.of(problem.predicted)} predicted, {scale.count(problem.observed)} observed")
    bracket = f" ({': '.join(aside)})" if aside else ""
    return fmt.sentences(f"{subject} also {problems.claim(second)}{bracket}.", _lesser(len(others) - 1))


def _problem(reader: Reader, serious: list[Finding]) -> Headline:
    faults = reader.distinct_faults() or reader.faults[:1]
    worst = faults[0]
    span, earlier = _onset(worst)
    several_times = worst.problem.direction and sum(_alike(worst, each) for each in worst.view.along("horizon")) > 1
    which = span + starting(worst.view)
    if not which and worst.view.info is not reader.primary.info:
        which = f" {when(worst.view)}"
    lead = f"Problem found: {the_model(worst.view)} {problems.claim(worst)}{which}."
    detail = fmt.sentences(
        f"It is worst at {worst.view.horizon}." if several_times else "",
        problems.evidence(worst),
        _mirror(worst),
        "" if span or len(faults) > 1 else _context(worst),
        earlier,
        _other_landmarks(worst),
        _also(faults),
        *(models.placed(each, brief=True) for each in models.leading(reader)[:1]),
        *(limits.warning(reader, each) for each in serious[:2]),
    )
    advice = update.next_step(worst) or problems.next_step(worst)
    if earlier and worst.problem.kind == "average":
        advice = "do not rely on the predictions that far ahead until the model has been corrected for those times."
    for each in serious:
        if each.code in limits.WRONG_PREDICTIONS and each.model == worst.view.model:
            advice = _remedy(each, reader) if each.destination in (None, worst.view.destination) else advice
    return Headline("bad", lead, detail, advice)


def _no_estimate(reader: Reader, serious: list[Finding]) -> Headline:
    view = reader.primary
    lead = f"No conclusion: this report cannot say whether {the_model(view)} is right about {chance_of(view)} {when(view)}."
    others = [each for each in serious if each.code != limits.NO_FOLLOW_UP]
    unfollowed = [each for each in serious if each.code == limits.NO_FOLLOW_UP]
    why = limits.warning(reader, unfollowed[0]) if unfollowed else why_absent(view.judged_gap)
    detail = fmt.sentences(why, *(limits.warning(reader, each) for each in others[:2]))
    if unfollowed:
        advice = (
            "check the unit of time. Otherwise validate predictions for an earlier time, or wait for more follow-up."
        )
    else:
        advice = f"validate the model in more {reader.nouns}, or have those who may see the data read the full results."
    return Headline("open", lead, detail, advice)


def _undermined(reader: Reader, serious: list[Finding]) -> Headline:
    view, first = reader.primary, serious[0]
    if first.code == limits.NO_FOLLOW_UP:
        lead = "Incomplete: some of the predictions could not be checked."
    else:
        lead = "Caution: these results cannot show that the model is right."
    detail = fmt.sentences(
        *(limits.warning(reader, each) for each in serious[:2]),
        f"For {quoted(view.outcome)}{starting(view)}, {fmt.uncapital(beside(view, timed=True))}",
    )
    return Headline("open" if first.code == limits.NO_FOLLOW_UP else "bad", lead, detail, _remedy(first, reader))


def _open_elsewhere(reader: Reader) -> list[View]:
    return [view for view in reader.events if view is not reader.primary and view.conclusion.overall == "unsettled"]


def _with_comparison(reader: Reader, lead: str, detail: str) -> tuple[str, str]:
    """A clearly better model is the news, where no model has a problem."""
    compared = fmt.sentences(*(models.placed(each) for each in models.leading(reader)[:2]))
    if best := models.champion(reader):
        rank = "better of the two" if len(models.leading(reader)) == 1 else "best of the"
        return f"{quoted(best)} is clearly the {rank} models.", fmt.sentences(compared, lead, detail)
    return lead, fmt.sentences(detail, compared)


def _no_problem(reader: Reader) -> Headline:
    view, conclusion = reader.primary, reader.primary.conclusion
    answers = {question: getattr(conclusion, question) for question in CHECKS}
    all_sound = len(view.rivals) > 1 and all(each.conclusion.average == "yes" for each in view.rivals)
    subject = f"{'both' if len(view.rivals) == 2 else 'all'} models are" if all_sound else f"{the_model(view)} is"
    lead = f"No problem found: {subject} right on average about {chance_of(view)}{starting(view)}."
    parts = []
    if not all_sound:
        parts.append(beside(view, timed=True))
        parts.append(f"The true gap is within the authors’ {the_margin(view)}, even allowing for chance.")
        if shown := [CHECKS[question] for question, answer in answers.items() if answer == "yes"]:
            parts.append(f"It also {fmt.listing(shown)}.")
        if unsettled := [CHECKS[question] for question, answer in answers.items() if answer == "unsettled"]:
            parts.append(f"The data do not settle whether it {fmt.listing(unsettled, 'or')}.")
    if conclusion.wide_margin:
        parts.append("But the margin is wide beside the risk itself, so being within it says little.")
    if elsewhere := _open_elsewhere(reader):
        parts.append(f"Not settled: {shortened([quoted(each.label) for each in elsewhere], 2)}.")
    if limits.adjustment_matters(view):
        parts.append(limits.adjustment(view))
    advice = "find out whether using it improves decisions, and keep checking it in use."
    if conclusion.wide_margin:
        advice = "choose a margin that suits so small a risk, and judge the model against that."
    elif best := models.champion(reader):
        advice = f"prefer {quoted(best)}, and find out whether using it improves decisions."
    lead, detail = _with_comparison(reader, lead, fmt.sentences(*parts))
    return Headline("open" if conclusion.wide_margin else "good", lead, detail, advice)


def _unsettled(reader: Reader) -> Headline:
    view = reader.primary
    gap, observed, predicted = view.judged_gap, view.get("observed"), view.value("predicted")
    about = f"{the_model(view)} is right about {chance_of(view)}"
    numbers = beside(view, timed=True)
    if predicted is not None and observed.lower is not None and observed.upper is not None:
        scale = Scale.to_show(predicted, observed.estimate or 0.0)
        among = "" if view.size is None else f"Among {fmt.plural(view.size, reader.noun)}, "
        numbers = (
            fmt.capital(f"{among}{scale.about(observed.estimate or 0.0)} {had_it(view)} {when(view)}")
            + f", and it predicted {scale.count(predicted) if observed.estimate else scale.of(predicted)}."
        )
    room = f"On average its predictions could be {allowed(reader, gap)}."
    if view.conclusion.too_small:
        lead = f"No conclusion: the study is too small to show whether {about}."
        advice = limits.more_subjects(view)
    elif view.margin is None:
        lead = f"No clear problem, but no verdict: the study sets no margin by which to judge whether {about}."
        advice = "decide how large an error would be acceptable, and hold that range against it."
    else:
        lead = f"No conclusion: the data do not settle whether {about}."
        advice = limits.more_subjects(view)
    if view.margin is not None:
        room += f" The authors accept a {the_margin(view)}."
    adjusted = limits.adjustment(view) if limits.adjustment_matters(view) else ""
    lead, detail = _with_comparison(reader, lead, fmt.sentences(numbers, room, adjusted))
    return Headline("open", lead, detail, advice)
