"""The headline where a problem is found: the worst in any target, and how the rest stands beside it."""

from calreport import formatting as fmt
from calreport.report.elements import Headline
from calreport.report.sentences import limits, models, problems, unevenness, update
from calreport.report.sentences.phrases import (
    direction_of,
    off_by,
    shortened,
    starting,
    the_margin,
    the_model,
    the_outcome,
    when,
)
from calreport.report.view import Fault, Reader, View
from calreport.results import Finding

#: Past this many words under the lead, the asides are cut short.
MOST_WORDS = 70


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
    if view.may_be_off:
        return f"Over everybody, it is {off_by(reader, gap)}."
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


def _fellows(faults: list[Fault]) -> list[Fault]:
    """Where several other groups of the worst group's grouping are off too, their faults."""
    first, *others = faults
    fellows = [each for each in others if each.view is first.view and each.problem.grouping == first.problem.grouping]
    return fellows if first.problem.kind == "group" and len(fellows) > 1 else []


def _also(faults: list[Fault]) -> str:
    """The next worst problem, and how many more there are."""
    first, *others = faults
    if not others:
        return ""
    if fellows := _fellows(faults):
        also = f"It is also off in {len(fellows):,} other groups by {first.problem.grouping}."
        return fmt.sentences(also, _lesser(len(others) - len(fellows)))
    view = others[0].view
    subject = "it" if view.model == first.view.model else the_model(view)
    claim = problems.claim(others[0])
    if view.info is not first.view.info:
        claim = problems.claim(others[0], f" {when(view)}") + starting(view)
    return fmt.sentences(f"In addition, {subject} {claim}.", _lesser(len(others) - 1))


def _bridge(reader: Reader, *, brief: bool = False) -> str:
    """From the headline's outcome to the one that the rest of the page is about."""
    view = reader.primary
    if view is reader.focus:
        return ""
    if view.overall == "problem":
        stands = "which has a problem too"
    else:
        stands = "where no problem is found" if view.overall == "no-problem-found" else "which is unsettled"
    ending = "." if brief else f", {stands}."
    if view in reader.focus.rivals:
        return f"The answers below are for {the_model(view)}{ending}"
    by = f" by {the_model(view)}" if reader.several_models else ""
    return f"The answers below are for {the_outcome(view)} {when(view)}{by}{starting(view)}{ending}"


def _advice(worst: Fault, serious: list[Finding], begins_late: bool) -> str:
    view = worst.view
    for each in serious:
        concerns_it = each.model == view.model and each.destination in (None, view.destination)
        if each.code in limits.WRONG_PREDICTIONS and concerns_it:
            return limits.remedy(each, view.reader)
    if begins_late and worst.problem.kind == "average":
        return "do not rely on the predictions that far ahead until the model has been corrected for those times."
    return update.next_step(worst) or problems.next_step(worst)


def headline(reader: Reader, serious: list[Finding]) -> Headline:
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
    warnings = fmt.sentences(*(limits.warning(reader, each) for each in serious[:2]))
    better = fmt.sentences(*(models.placed(each, brief=True) for each in models.leading(reader)[:1]))
    bridged = not (earlier and reader.primary in times)
    drift = unevenness.drift(reader, faults[:1] if _fellows(faults) else faults[:2])
    detail = fmt.sentences(opening, _also(faults), drift, warnings, better, _bridge(reader) if bridged else "")
    if len(detail.split()) > MOST_WORDS:
        lesser = "" if better else _lesser(len(faults) - 1)
        detail = fmt.sentences(
            opening,
            lesser,
            unevenness.drift(reader, faults[:1]),
            warnings,
            better,
            _bridge(reader, brief=True) if bridged else "",
        )
    return Headline("bad", lead, detail, _advice(worst, serious, bool(earlier)))
