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
    errs,
    had_it,
    off_by,
    quoted,
    shortened,
    starting,
    the_margin,
    the_model,
    the_outcome,
    when,
    why_absent,
)
from calreport.report.view import Fault, Reader, View
from calreport.results import Finding

#: Past this many words under the lead, the next worst problem is only counted.
MOST_WORDS = 70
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
    if reader.primary.overall == "no-problem-found":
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
    if found == views and len(views) == 2:
        return f" at {views[0].horizon} and {views[1].horizon}", ""
    if found == views:
        return f" at every time from {views[0].horizon} to {views[-1].horizon}", ""
    first = views.index(found[0])
    if len(found) > 1 and found == views[first:]:
        span = f" from {found[0].horizon} onward"
    else:
        span = f" at {shortened([view.horizon for view in found], 3)}"
    sound = 0
    while sound < first and views[sound].overall == "no-problem-found":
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
        also = f"It is also off in {len(fellows):,} other groups by {first.problem.grouping}."
        return fmt.sentences(also, _lesser(len(others) - len(fellows)))
    view = others[0].view
    subject = "it" if view.model == first.view.model else the_model(view)
    claim = problems.claim(others[0])
    if view.info is not first.view.info:
        claim = problems.claim(others[0], f" {when(view)}") + starting(view)
    return fmt.sentences(f"In addition, {subject} {claim}.", _lesser(len(others) - 1))


def _bridge(reader: Reader) -> str:
    """From the headline's outcome to the one that the rest of the page is about."""
    view = reader.primary
    if view is reader.focus:
        return ""
    if view.overall == "problem":
        stands = "which has a problem too"
    else:
        stands = "where no problem is found" if view.overall == "no-problem-found" else "which is unsettled"
    if view in reader.focus.rivals:
        return f"The answers below are for {the_model(view)}, {stands}."
    by = f" by {the_model(view)}" if reader.several_models else ""
    return f"The answers below are for {the_outcome(view)} {when(view)}{by}{starting(view)}, {stands}."


def _advice(worst: Fault, serious: list[Finding], begins_late: bool) -> str:
    view = worst.view
    for each in serious:
        concerns_it = each.model == view.model and each.destination in (None, view.destination)
        if each.code in limits.WRONG_PREDICTIONS and concerns_it:
            return _remedy(each, view.reader)
    if begins_late and worst.problem.kind == "average":
        return "do not rely on the predictions that far ahead until the model has been corrected for those times."
    return update.next_step(worst) or problems.next_step(worst)


def _problem(reader: Reader, serious: list[Finding]) -> Headline:
    faults = reader.distinct_faults() or reader.faults[:1]
    worst, (span, earlier) = faults[0], _onset(faults[0])
    times = worst.view.along("horizon")
    if not span and worst.view.info is not reader.primary.info:
        span = f" {when(worst.view)}"
    lead = f"Problem found: {the_model(worst.view)} {problems.claim(worst, span)}{starting(worst.view)}."
    several_times = worst.problem.direction and sum(_alike(worst, each) for each in times) > 1
    opening = fmt.sentences(
        f"It is worst at {worst.view.horizon}." if several_times else "",
        problems.evidence(worst),
        _mirror(worst),
        _context(worst) if len(times) == 1 and len(faults) == 1 else "",
        earlier,
        _other_landmarks(worst),
    )
    closing = fmt.sentences(
        *(limits.warning(reader, each) for each in serious[:2]),
        *(models.placed(each, brief=True) for each in models.leading(reader)[:1]),
        "" if earlier and reader.primary in times else _bridge(reader),
    )
    detail = fmt.sentences(opening, _also(faults), closing)
    if len(detail.split()) > MOST_WORDS:
        detail = fmt.sentences(opening, _lesser(len(faults) - 1), closing)
    return Headline("bad", lead, detail, _advice(worst, serious, bool(earlier)))


def _no_estimate(reader: Reader, serious: list[Finding]) -> Headline:
    view = reader.primary
    lead = (
        f"No conclusion: this report cannot say whether {the_model(view)} is right about {chance_of(view)}"
        f" {when(view)}."
    )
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
        f"For {the_outcome(view)}{starting(view)}, {fmt.uncapital(beside(view, timed=True))}",
    )
    return Headline("open" if first.code == limits.NO_FOLLOW_UP else "bad", lead, detail, _remedy(first, reader))


def _clearly_off(view: View) -> bool:
    """Whether the gap is beyond chance, though perhaps within the margin."""
    return any(each.code == "miscalibration" and each.place == view.place for each in view.reader.results.findings)


def _elsewhere(reader: Reader) -> str:
    """What is unsettled beside the primary outcome."""
    others = [view for view in reader.events if view is not reader.primary and view.overall == "unsettled"]
    if off := [view for view in others if _clearly_off(view)]:
        view = max(off, key=lambda each: abs(each.judged_gap.estimate or 0.0))
        return f"For {quoted(view.label)}, predictions are {allowed(reader, view.judged_gap)}, which may matter."
    if not others:
        return ""
    return f"The data do not settle whether it is right for {shortened([quoted(each.label) for each in others], 1)}."


def _with_comparison(reader: Reader, label: str, statement: str, detail: str) -> tuple[str, str]:
    """The lead and the detail. A clearly better model is the news, where no model has a problem."""
    matches = models.leading(reader)
    if (best := models.champion(reader)) is None:
        return f"{label}: {statement}.", fmt.sentences(detail, *map(models.placed, matches[:2]))
    lead = f"{quoted(best)} is clearly better than {shortened([quoted(each.other(best)) for each in matches], 2)}."
    return lead, fmt.sentences(
        models.advantage(matches[0], best, named=len(matches) > 1), f"{fmt.capital(statement)}.", detail
    )


def _no_problem(reader: Reader) -> Headline:
    view, conclusion = reader.primary, reader.primary.conclusion
    answers = {question: getattr(conclusion, question) for question in CHECKS}
    all_sound = len(view.rivals) > 1 and all(each.conclusion.average == "yes" for each in view.rivals)
    subject = f"{'both' if len(view.rivals) == 2 else 'all'} models are" if all_sound else f"{the_model(view)} is"
    statement = f"{subject} right on average about {chance_of(view)}{starting(view)}"
    if conclusion.wide_margin:
        statement += ", but only within a margin that is wide beside it"
    parts = []
    if not all_sound:
        parts.append(beside(view, timed=True))
        parts.append(f"The true gap is within the authors’ {the_margin(view)}, even allowing for chance.")
        if shown := [CHECKS[question] for question, answer in answers.items() if answer == "yes"]:
            parts.append(f"It also {fmt.listing(shown)}.")
        if unsettled := [CHECKS[question] for question, answer in answers.items() if answer == "unsettled"]:
            parts.append(f"The data do not settle whether it {fmt.listing(unsettled, 'or')}.")
    if conclusion.wide_margin:
        parts.append("Being within so wide a margin says little.")
    parts += [_elsewhere(reader), limits.flat(reader)]
    if limits.adjustment_matters(view):
        parts.append(limits.adjustment(view))
    advice = "find out whether using it improves decisions, and keep checking it in use."
    if conclusion.wide_margin:
        advice = "choose a margin that suits so small a risk, and judge the model against that."
    elif best := models.champion(reader):
        advice = f"prefer {quoted(best)}, and find out whether using it improves decisions."
    lead, detail = _with_comparison(reader, "No problem found", statement, fmt.sentences(*parts))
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
    room, advice = f"On average its predictions could be {allowed(reader, gap)}.", limits.more_subjects(view)
    if _clearly_off(view):
        claim = f"{the_model(view)} {errs(direction_of(reader, gap.side))} {chance_of(view)}"
        label, statement = "Possible problem", f"{claim}, perhaps by more than is acceptable"
    elif view.conclusion.too_small:
        label, statement = "No conclusion", f"the study is too small to show whether {about}"
    elif view.margin is None:
        label, statement = (
            "No clear problem, but no verdict",
            f"the study sets no margin by which to judge whether {about}",
        )
    else:
        label, statement = "No conclusion", f"the data do not settle whether {about}"
    if view.margin is not None:
        room += f" The authors accept a {the_margin(view)}."
    elif view.conclusion.too_small:
        room += " The study sets no margin for an acceptable error, so no answer on accuracy can be yes."
    else:
        room += " Larger errors on average are ruled out, but without a margin no answer on accuracy can be yes."
        advice = "decide how large an error would be acceptable, and hold that range against it."
    if any(_clearly_off(each) for each in reader.events if each is not view):
        room += f" {_elsewhere(reader)}"
    adjusted = limits.adjustment(view) if limits.adjustment_matters(view) else ""
    lead, detail = _with_comparison(
        reader, label, statement, fmt.sentences(numbers, room, limits.flat(reader), adjusted)
    )
    return Headline("open", lead, detail, advice)
