"""The review board's version, which stands alone: it shows whatever its text names."""

from dataclasses import replace

from calreport import formatting as fmt
from calreport.report.elements import Caveat, Document, Figure, Listing, Paragraph, Part, Section, Summary
from calreport.report.figures import curves, gaps
from calreport.report.profiles import page_one, shared
from calreport.report.sentences import limits, models, problems, study, update
from calreport.report.sentences.phrases import quoted, starting, the_margin, the_model
from calreport.report.view import Fault, Reader, View

#: How many problems, outcomes and questions from findings a board is asked to take in.
PROBLEMS, OUTCOMES, QUESTIONS = 4, 14, 4


def document(reader: Reader, summary: Summary) -> Document:
    faults = problems.distinct(reader.faults)[:PROBLEMS]
    body = [
        page_one.continued(reader, summary),
        _problems(reader, faults),
        _overall(reader),
        _benefit(reader),
        Section("update", "Can recalibration mend it?", _update(reader)),
        _uncertain(reader),
        _questions(reader, faults),
        _glossary(reader),
        shared.signatures(reader),
    ]
    return Document("Calibration report for a review board", summary, body, numbered=False)


def _told(fault: Fault) -> Paragraph:
    view = fault.view
    lead = fmt.capital(f"{the_model(view)} {problems.claim(fault)}{starting(view)}.")
    return Paragraph(problems.evidence(fault), lead)


def _pictures(reader: Reader, faults: list[Fault]) -> list[Figure]:
    """Of the problems that page one has no picture of."""

    def views(*kinds: str) -> list[View]:
        return list(dict.fromkeys(each.view for each in faults if each.problem.kind in kinds))

    figures = []
    in_groups = views("group")
    if in_groups and (in_groups != [reader.primary] or len(reader.primary.group_gaps()) > page_one.ROOMS[2].groups):
        figures += [gaps.forest(in_groups[:3]), gaps.funnels(in_groups[:2])]
    drifting = [view for view in views("drift") if view not in (reader.primary, reader.focus)]
    figures.append(gaps.trends([(view, gaps.ordered(view)[0]) for view in drifting], reader))
    curved = views("average", "too-extreme", "too-alike", "risk-group", "curve", "no-separation", "inverted")
    figures.append(
        curves.calibration(reader, curves.outcomes_with_curves([view for view in curved if view is not reader.primary]))
    )
    return figures


def _problems(reader: Reader, faults: list[Fault]) -> Section:
    # The headline has told the first.
    told = Listing([_told(each) for each in faults]) if len(faults) > 1 else Listing([])
    return Section("problems", "The problems found", [told, *_pictures(reader, faults)])


def _overall(reader: Reader) -> Section:
    parts: list[Part] = []
    if len(reader.events) > 1:
        over_time = gaps.over_time(reader, reader.events)
        figure = over_time or gaps.overview(reader.chosen(reader.events, OUTCOMES, "average"))
        if not over_time and len(reader.events) > OUTCOMES:
            figure = replace(figure, caption=f"The gap for the {OUTCOMES} outcomes that matter most")
        said = "A bar shows the gaps that the data still allow. One that crosses zero does not show that the model is right: look at how far it reaches."
        parts += [Paragraph(said if figure else ""), figure]
    compared = [each for each in models.matches(reader) if each.view in reader.events]
    if len(compared) > 1:
        parts.append(
            Listing(
                [
                    Paragraph(models.placed(each))
                    for each in sorted(compared, key=lambda each: not each.clear_winners)[:3]
                ]
            )
        )
    return Section("overall", "All outcomes, on average", parts)


def _benefit(reader: Reader) -> Section:
    figure = curves.decisions(reader.chosen(curves.outcomes_with_decisions(reader.events), 3, "benefit"))
    said = (
        f"Net benefit counts the {reader.nouns} who would rightly be treated, less a penalty for those treated needlessly."
        " The model helps where its line is above both simple policies. That is a calculation, and not a trial of the model"
        " in use."
    )
    return Section("net-benefit", "Would it improve decisions?", [Paragraph(said if figure else ""), figure])


def _update(reader: Reader) -> list[Part]:
    if not (said := update.outlooks(reader)):
        return []
    figure = curves.before_and_after(reader, reader.chosen(update.with_formula(reader), 3))
    internal = "An updated model is a new one, and needs its own validation in other data." if figure else ""
    return [Paragraph(fmt.sentences(*said, internal)), figure]


def _uncertain(reader: Reader) -> Section:
    parts: list[Part] = []
    for own in shared.by_code(each for each in limits.caveats(reader) if each.severity != "note"):
        lines = list(dict.fromkeys(limits.line(reader, each) for each in own))
        rest = f"Likewise in {fmt.plural(len(lines) - 1, 'other result')}." if len(lines) > 1 else ""
        parts.append(
            Caveat(own[0].severity, own[0].title, [Paragraph(fmt.sentences(lines[0], rest, own[0].explanation))])
        )
    if reader.study.report.min_cell > 1:
        parts.append(
            Paragraph("Results that rest on small counts are hidden, so silence about a small group is no reassurance.")
        )
    return Section("findings", "What is uncertain", [*parts, Paragraph(study.plan(reader)), shared.deviations(reader)])


def _questions(reader: Reader, faults: list[Fault]) -> Section:
    view = reader.primary
    findings = shared.by_code(each for each in limits.caveats(reader) if each.severity != "note")
    asked = [own[0].question for own in findings if own[0].severity == "serious"]
    asked += [problems.question(each) for each in faults]
    if view.conclusion.too_small:
        asked.append(f"Is a study planned that is large enough to judge predictions of {quoted(view.destination)}?")
    if view.margin is None:
        asked.append("How large an error would be acceptable for the decisions that the model will inform?")
    elif view.conclusion.wide_margin:
        asked.append(f"Why is a {the_margin(view)} acceptable for so small a risk?")
    if view.info.adjusted:
        asked.append(f"Why were some kinds of {reader.noun} followed for longer than others?")
    if best := models.champion(reader):
        asked.append(f"Is there any reason not to prefer {quoted(best)}?")
    asked += [own[0].question for own in findings if own[0].severity != "serious"][:QUESTIONS]
    if not faults:
        asked.append(
            f"Are these {reader.nouns} like those in whom the model will be used, and how will it be monitored there?"
        )
    return Section(
        "questions", "What to ask the authors", [Listing([Paragraph(each) for each in dict.fromkeys(asked)], "ol")]
    )


def _glossary(reader: Reader) -> Section:
    terms = {
        "Gap.": "The difference between what happened and the average prediction, in percentage points. A model that"
        " predicts 20% where 25% is observed is 5 points too low.",
        "Interval (CI).": "The range of true values that are compatible with the data. A larger study makes it narrower.",
    }
    if reader.settings.margin:
        terms["Margin."] = "The largest gap that the authors consider acceptable."
    terms["Unsettled."] = "The data allow both an error that matters and none. It is not a pass."
    if any(each.severity != "note" for each in limits.caveats(reader)):
        terms["Horizon."] = (
            "How far ahead the prediction looks. Those followed for less long, with no outcome, are censored."
        )
    return Section("glossary", "Words used", [Listing([Paragraph(words, term) for term, words in terms.items()])])
