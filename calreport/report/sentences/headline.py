"""The box on page one: the worst problem anywhere in the study, or else what the data do and do not show."""

from dataclasses import replace

from calreport import formatting as fmt
from calreport.report.elements import Headline
from calreport.report.sentences import limits, models, unevenness, worst
from calreport.report.sentences.phrases import (
    Scale,
    allowed,
    beside,
    chance_of,
    direction_of,
    errs,
    had_it,
    quoted,
    shortened,
    starting,
    the_margin,
    the_model,
    the_outcome,
    when,
    why_absent,
)
from calreport.report.view import Reader
from calreport.results import Finding

CHECKS = {
    "range": "holds at low and high risk",
    "groups": "holds in every group",
    "separation": "tells high risk from low",
}


def headline(reader: Reader) -> Headline:
    serious = limits.undermining(reader)
    if reader.faults:
        return worst.headline(reader, serious)
    box = _without_problem(reader, serious)
    if not (uneven := fmt.sentences(unevenness.drift(reader, []), unevenness.groups_differ(reader))):
        return box
    return replace(box, tone="open" if box.tone == "good" else box.tone, detail=fmt.sentences(box.detail, uneven))


def _without_problem(reader: Reader, serious: list[Finding]) -> Headline:
    if reader.primary.value("gap") is None:
        return _no_estimate(reader, serious)
    if serious:
        return _undermined(reader, serious)
    if reader.primary.overall == "no-problem-found":
        return _no_problem(reader)
    return _unsettled(reader)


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
    return Headline("open" if first.code == limits.NO_FOLLOW_UP else "bad", lead, detail, limits.remedy(first, reader))


def _elsewhere(reader: Reader) -> str:
    """What is unsettled beside the primary outcome."""
    others = [view for view in reader.events if view is not reader.primary and view.overall == "unsettled"]
    if off := [view for view in others if view.may_be_off]:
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
    if conclusion.rests_on_margin:
        statement += ", but only within a margin that is wide beside it"
    parts = []
    if not all_sound:
        parts.append(beside(view, timed=True))
        parts.append(f"The true gap is within the authors’ {the_margin(view)}, even allowing for chance.")
        if shown := [CHECKS[question] for question, answer in answers.items() if answer == "yes"]:
            parts.append(f"It also {fmt.listing(shown)}.")
        if unsettled := [CHECKS[question] for question, answer in answers.items() if answer == "unsettled"]:
            parts.append(f"The data do not settle whether it {fmt.listing(unsettled, 'or')}.")
    if conclusion.rests_on_margin:
        parts.append("Being within so wide a margin says little.")
    parts += [_elsewhere(reader), limits.flat(reader)]
    if limits.adjustment_matters(view):
        parts.append(limits.adjustment(view))
    advice = "find out whether using it improves decisions, and keep checking it in use."
    if conclusion.rests_on_margin:
        advice = "choose a margin that suits so small a risk, and judge the model against that."
    elif best := models.champion(reader):
        advice = f"prefer {quoted(best)}, and find out whether using it improves decisions."
    lead, detail = _with_comparison(reader, "No problem found", statement, fmt.sentences(*parts))
    return Headline("open" if conclusion.rests_on_margin else "good", lead, detail, advice)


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
    if view.may_be_off:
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
    if any(each.may_be_off for each in reader.events if each is not view):
        room += f" {_elsewhere(reader)}"
    adjusted = limits.adjustment(view) if limits.adjustment_matters(view) else ""
    lead, detail = _with_comparison(
        reader, label, statement, fmt.sentences(numbers, room, limits.flat(reader), adjusted)
    )
    return Headline("open", lead, detail, advice)
