"""The review board's version, which stands alone: it shows whatever its text names."""

from typing import TypeVar

from calreport import formatting as fmt
from calreport.report.elements import Caveat, Document, Figure, Listing, Panel, Paragraph, Part, Section, Summary, Table
from calreport.report.figures import curves, gaps
from calreport.report.figures.panels import ForestPanel, TrendPanel
from calreport.report.profiles import page_one, shared
from calreport.report.sentences import limits, models, problems, study, update
from calreport.report.sentences.phrases import quoted, shortened, starting, the_margin, the_model, the_outcome, when
from calreport.report.view import Fault, Reader, View, firsts, group_name

#: How many problems, outcomes and questions from findings a board is asked to take in.
PROBLEMS, OUTCOMES, QUESTIONS = 5, 14, 4
Kind = TypeVar("Kind", bound=Panel)


def document(reader: Reader, summary: Summary) -> Document:
    faults = reader.distinct_faults()[:PROBLEMS]
    body = [
        page_one.continued(reader, summary),
        _problems(reader, faults, summary),
        _averages(reader, summary),
        _models(reader),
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
    lead = fmt.capital(f"{the_model(view)} {problems.claim(fault, ' ' + when(view))}{starting(view)}.")
    return Paragraph(problems.evidence(fault), lead)


def _on_page_one(summary: Summary, kind: type[Kind]) -> list[Kind]:
    return [panel for figure in summary.pictures for panel in figure.panels if isinstance(panel, kind)]


def _pictures(reader: Reader, faults: list[Fault], summary: Summary) -> list[Figure]:
    """Of the problems that page one has no picture of."""
    rows = {row for panel in _on_page_one(summary, ForestPanel) for row in panel.rows}

    def unseen(fault: Fault) -> bool:
        if fault.problem.kind == "group":
            return (
                fault.view is not reader.primary or group_name(fault.problem.grouping, fault.problem.group) not in rows
            )
        if fault.problem.kind == "drift":
            return not (summary.pictures and fault is faults[0])
        return not summary.pictures or fault.view is not reader.primary

    def views(*kinds: str) -> list[View]:
        return list(dict.fromkeys(each.view for each in faults if each.problem.kind in kinds and unseen(each)))

    figures = []
    if in_groups := views("group"):
        figures.append(gaps.forest(reader.outcomes(in_groups, "groups")[:3], with_trends=False))
    figures.append(gaps.funnels([reader.focus]))
    figures.append(gaps.trends([(view, gaps.ordered(view)[0]) for view in views("drift")][:2], reader))
    curved = views("average", "too-extreme", "too-alike", "risk-group", "curve", "no-separation", "inverted")
    return [*figures, curves.calibration(reader, curves.outcomes_with_curves(reader, curved)[:3])]


def _problems(reader: Reader, faults: list[Fault], summary: Summary) -> Section:
    """The headline has told the first."""
    rest = len(reader.distinct_faults()) - len(faults)
    parts: list[Part] = [
        Paragraph("Besides the problem on the first page, these were found:" if len(faults) > 1 else ""),
        Listing([_told(each) for each in faults[1:]]),
        Paragraph(f"The full report has {fmt.plural(rest, 'lesser problem')} more." if rest else ""),
    ]
    return Section("problems", "A closer look", [*parts, *_pictures(reader, faults, summary)])


def _averages(reader: Reader, summary: Summary) -> Section:
    """The gaps that page one has neither in its table nor in a picture."""
    tabled = {row.place for part in summary.parts if isinstance(part, Table) for row in part.estimates}
    drawn = (
        reader.focus.along(gaps.longer_dimension(reader.focus) or "horizon")
        if _on_page_one(summary, TrendPanel)
        else []
    )
    if all(view.place in tabled or view in drawn for view in reader.events):
        return Section("averages", "", [])
    over_time = gaps.over_time(reader, reader.events)
    rest = [view for view in reader.events if not gaps.longer_dimension(view)]
    overview = gaps.overview(reader.chosen(rest, OUTCOMES, "average"), len(rest)) if rest else Listing([])
    return Section("averages", "All outcomes, on average", [over_time, overview])


def _models(reader: Reader) -> Section:
    """The headline has the first comparison."""
    others = [each for each in models.by_consequence(reader) if each not in models.leading(reader)[:1]]
    return Section("models", "The models on other outcomes", [Paragraph(models.placed(each)) for each in others[:3]])


def _benefit(reader: Reader) -> Section:
    figure = curves.decisions(reader.chosen(curves.outcomes_with_decisions(reader, reader.events), 3, "benefit"))
    said = (
        f"Net benefit counts the {reader.nouns} who would rightly be treated, less a penalty for those treated"
        " needlessly. The model helps where its line is above both simple policies. That is a calculation, and not a"
        " trial of the model in use."
    )
    return Section("net-benefit", "Would it improve decisions?", [Paragraph(said if figure else ""), figure])


def _update(reader: Reader) -> list[Part]:
    if not (said := update.outlooks(reader)):
        return []
    figure = curves.before_and_after(reader, reader.chosen(update.with_formula(reader), 3))
    internal = "An updated model is a new one, and needs its own validation in other data." if figure else ""
    return [Paragraph(fmt.sentences(*said, internal)), figure]


def _unsettled(reader: Reader) -> str:
    names = [quoted(view.label) for view in reader.events if view.conclusion.average == "unsettled"]
    if not names or len(reader.events) == 1:
        return ""
    return f"The data do not settle whether predictions are right on average for {shortened(names, 4)}."


def _uncertain(reader: Reader) -> Section:
    parts: list[Part] = []
    for own in limits.by_code(each for each in limits.caveats(reader) if each.severity != "note"):
        said = Paragraph(fmt.sentences(limits.places(reader, own, 1), own[0].explanation))
        parts.append(Caveat(own[0].severity, limits.title(own), [said]))
    general = [
        _unsettled(reader),
        (
            "An interval that includes zero does not show that the model is right: look at how far it reaches. And a"
            f" model that is right on average can be wrong for any one {reader.noun}."
        ),
    ]
    if reader.primary.groupings:
        general.append(
            "An error in a group does not show its cause, or that the model is unfair, and may not recur elsewhere. The"
            " worst of many groups tends to look worse than it is."
        )
    if reader.study.report.min_cell > 1:
        general.append(
            "Results that rest on small counts are hidden, so silence about a small group is no reassurance."
        )
    listed = Listing([Paragraph(each) for each in (*general, study.plan(reader)) if each])
    return Section("findings", "What is uncertain", [*parts, listed, shared.deviations(reader)])


def _questions(reader: Reader, faults: list[Fault]) -> Section:
    view = reader.primary
    findings = limits.by_code(each for each in limits.caveats(reader) if each.severity != "note")
    asked = [own[0].question for own in findings if own[0].severity == "serious"]
    asked += [problems.question(each) for each in firsts(faults, lambda each: (each.view, each.problem.question))]
    if view.conclusion.too_small:
        asked.append(f"Is a study planned that is large enough to judge predictions of {the_outcome(view)}?")
    if view.margin is None:
        asked.append("How large an error would be acceptable for the decisions that the model will inform?")
    elif view.conclusion.rests_on_margin:
        asked.append(f"Why is a {the_margin(view)} acceptable for so small a risk?")
    if view.info.adjusted:
        asked.append(f"Why were some kinds of {reader.noun} followed for longer than others?")
    if best := models.champion(reader):
        asked.append(f"Is there any reason not to prefer {quoted(best)}?")
    asked += [own[0].question for own in findings if own[0].severity != "serious"][:QUESTIONS]
    asked.append(
        f"Are these {reader.nouns} like those in whom the model will be used, and how will it be monitored there?"
    )
    return Section(
        "questions", "What to ask the authors", [Listing([Paragraph(each) for each in dict.fromkeys(asked)], "ol")]
    )


def _glossary(reader: Reader) -> Section:
    terms = [
        (
            "The gap is the difference between what happened and the average prediction: a model that predicts 20%"
            " where 25% is observed is 5 points too low."
        ),
        "An interval (CI) is the range of true values that the data allow.",
        "The margin is the largest gap that the authors accept." if reader.settings.margin else "",
        "“Unsettled” is not a pass: the data allow both an error that matters and none.",
        f"The horizon is how far ahead a prediction looks, and a censored {reader.noun} was not followed that long.",
    ]
    return Section("glossary", "Words used", [Paragraph(fmt.sentences(*terms), style="note")])
