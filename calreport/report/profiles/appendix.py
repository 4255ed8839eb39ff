"""The appendix: a short body that follows the questions of page one, and an annex."""

from collections.abc import Sequence

from calreport import formatting as fmt
from calreport.report.elements import Caveat, Document, Figure, Listing, Paragraph, Part, Section, Summary, caution
from calreport.report.figures import curves, gaps
from calreport.report.figures.diagram import state_diagram
from calreport.report.profiles import annex, page_one, shared
from calreport.report.profiles.shared import about_each, spoken_of
from calreport.report.profiles.updating import update_section
from calreport.report.sentences import limits, models, results, study
from calreport.report.sentences.answers import QUESTIONS, SECTIONS
from calreport.report.tables import groups, measures, subjects
from calreport.report.view import Reader, View
from calreport.results import Question
from calreport.study import MultiState

#: How many panels a figure of curves, and one of groups, has room for; and how many places a finding lists.
CURVES, FORESTS, PLACES = 6, 3, 3
TOPICS = {
    "cohort": "The cohort.",
    "observed": "Outcomes.",
    "gaps": "Gaps.",
    "groups": "Groups.",
    "curves": "Curves.",
    "performance": "Performance.",
    "sensitivity": "Sensitivity.",
    "update": "Updating.",
    "rules": "Conclusions.",
}


def document(reader: Reader, summary: Summary) -> Document:
    body = [
        page_one.continued(reader, summary),
        _subjects(reader),
        _average(reader),
        _range(reader),
        _groups(reader),
        _separation(reader),
        _benefit(reader),
        _models(reader),
        update_section(reader),
        _findings(reader),
        _methods(reader),
        shared.signatures(reader),
    ]
    return Document("Calibration report", summary, body, annex.sections(reader, body))


def _question(question: Question, parts: Sequence[Part]) -> Section:
    return Section(SECTIONS[question], QUESTIONS[question], parts)


def _subjects(reader: Reader) -> Section:
    view = reader.primary.along("horizon")[-1]
    parts: list[Part] = [Paragraph(study.design(reader)), shared.targets(reader)]
    if reader.study.outcome.layout in ("time-to-event", "adtte") and any(
        each.estimand == "occupancy" for each in reader.study.targets
    ):
        parts.append(Paragraph("The data record only first events, so each is taken to last."))
    parts.append(
        caution(
            "What only the authors can confirm.",
            "The predictions must be for these same outcomes and times, and use only what was known when they were"
            " made. The cohort must represent those for whom the model is meant. A result holds for its own target"
            " only.",
        )
    )
    parts += shared.authors_account(reader)
    if isinstance(reader.study.outcome, MultiState):
        parts.append(state_diagram(reader) or subjects.transitions(reader))
    parts += [subjects.accounting(reader), subjects.characteristics(reader)]
    if study.has_censoring(reader):
        assumption = (
            f"Censored {reader.nouns} are assumed to have fared like those who were followed for longer, given whatever"
            " the methods adjust for. The data cannot prove this independent censoring, and the more are censored, and"
            " the earlier, the more rests on it."
        )
    else:
        assumption = "Everybody’s outcome is known, so no assumption about censoring is needed."
    parts += [Paragraph(fmt.sentences(assumption, limits.prediction_age(reader))), subjects.follow_up(reader)]
    if reader.full:
        parts += [
            curves.follow_up(each, f"follow-up-{index}") for index, each in enumerate(subjects.populations(reader))
        ]
    elif reader.table.value(view.place.of(None), "censored") != 0:
        parts.append(curves.follow_up(view))
    return Section("subjects", "What was validated, and in whom", parts)


def _on_average(view: View) -> str:
    return fmt.sentences(results.average(view), results.size_needed(view), results.other_times(view))


def _average(reader: Reader) -> Section:
    views = spoken_of(reader, "average")
    doubtful = [view for view in reader.events if view.may_be_off and view not in views]
    views += reader.chosen(doubtful, reader.room(2), "average")
    adjusted = [view for view in (*views, *reader.events) if view.info.adjusted][:1]
    parts: list[Part] = [
        *about_each(views, _on_average),
        measures.overall(reader),
        gaps.over_time(reader, reader.events),
        *about_each(adjusted, limits.adjustment),
        measures.adjustment(reader),
        measures.optimism(reader),
        Paragraph(fmt.sentences(study.uncertainty(reader), limits.imputation(reader.primary))),
        caution(
            "An interval that includes zero does not show that the gap is zero.",
            f"It shows which gaps the data still allow. Its {reader.level} describes how often the method covers the"
            " true gap, and is not the probability that this one interval does. And agreement on average says nothing"
            " of individuals: errors in opposite directions cancel, and nobody’s own true risk is ever observed.",
        ),
    ]
    return _question("average", parts)


def _in_parts(items: Sequence[View], most: int) -> list[Sequence[View]]:
    return [items[first : first + most] for first in range(0, len(items), most)]


def _spanning(caption: str, views: Sequence[View]) -> str:
    """Tells apart the figures of one kind, where there is more than one."""
    return f"{caption}: {views[0].label}" + (f" to {views[-1].label}" if len(views) > 1 else "")


def _curves(reader: Reader) -> list[Part]:
    every = curves.outcomes_with_curves(reader, reader.events)
    if reader.full and len(every) > CURVES:
        return [
            curves.calibration(reader, own, f"curves-{index}", _spanning("Calibration curves", own))
            for index, own in enumerate(_in_parts(every, CURVES))
        ]
    shown = reader.chosen(every, CURVES, "range")
    caption = "Calibration curves" + (
        f": the {len(shown)} of {len(every)} that matter most" if len(shown) < len(every) else ""
    )
    return [curves.calibration(reader, shown, caption=caption)]


def _range(reader: Reader) -> Section:
    if not reader.has("slope"):
        return _question("range", [])
    pitfall = caution(
        "The intercept is not the gap.",
        "It comes from a regression on another scale, so near zero the two can even differ in direction. Neither"
        " replaces the slope or the curve, which show errors that cancel in an average.",
    )
    said = about_each(spoken_of(reader, "range"), results.across_risk_in_brief)
    return _question("range", [*said, *_curves(reader), measures.line(reader), pitfall])


def _forests(reader: Reader, views: Sequence[View]) -> list[Figure]:
    if reader.full and len(views) > FORESTS:
        return [
            gaps.forest(own, f"groups-{index}", _spanning("The gap in each group", own))
            for index, own in enumerate(_in_parts(views, FORESTS))
        ]
    return [gaps.forest(reader.chosen(views, FORESTS, "groups"))]


def _groups(reader: Reader) -> Section:
    views = [view for view in reader.events if view.groupings]
    if not views:
        return _question(
            "groups",
            [
                Paragraph(
                    "The study names no groups, so errors that are confined to one, or that cancel between them, would"
                    " go unseen."
                )
            ],
        )
    named = spoken_of(reader, "groups")
    main = reader.chosen(views, reader.room(FORESTS), "groups")
    along = [(view, grouping) for view in main for grouping in gaps.ordered(view)][: reader.room(4)]

    def found(view: View) -> str:
        trends = [results.trend(view, each) for each in gaps.ordered(view)[:1]]
        return fmt.sentences(results.in_groups(view), *trends, results.centres(view))

    parts: list[Part] = [
        *about_each(named, found),
        *_forests(reader, reader.outcomes(views, "groups")),
        gaps.funnels(main),
        gaps.trends(along[:6], reader),
        groups.worst_of_each(reader),
        Paragraph(
            fmt.sentences(
                study.prespecification(reader),
                "Groups and cut points that are chosen afterwards can show striking gaps by chance.",
                "The annex has each group’s results.",
            ),
            see=("table-groups", "table-trends", "table-centres", "table-contrasts"),
        ),
        caution(
            "Two separate intervals are not a contrast.",
            "If one group’s interval excludes zero and another’s does not, their gaps need not differ; and a contrast"
            " that includes zero does not show that they are the same. Groups differ in case mix and follow-up, so a"
            " gap is not a cause or a verdict on fairness, and a small group’s gap need not carry over to another"
            " cohort.",
        ),
    ]
    return _question("groups", parts)


def _separation(reader: Reader) -> Section:
    if not reader.has("auc"):
        return _question("separation", [])
    explained = (
        f"The AUC is the chance that a {reader.noun} with the outcome has a higher prediction than one without it. It"
        " ignores calibration: halving every prediction leaves it unchanged."
    )
    if not reader.settings.thresholds:
        explained += (
            " Good calibration and separation are not clinical usefulness, and with no decision thresholds the study"
            " does not assess that."
        )
    failing = [view for view in spoken_of(reader, "separation") if view.conclusion.separation == "no"]
    explained = fmt.sentences(explained, limits.flat(reader))
    return _question(
        "separation", [*about_each(failing, results.separation), Paragraph(explained), measures.accuracy(reader)]
    )


def _benefit(reader: Reader) -> Section:
    views = [view for view in reader.events if reader.table.rows("net_benefit", view.place)]
    if not views:
        return _question("benefit", [])
    shown = reader.chosen(views, reader.room(max(1, 30 // len(reader.settings.thresholds))), "benefit")
    parts: list[Part] = [
        curves.decisions(reader.chosen(curves.outcomes_with_decisions(reader, views), FORESTS, "benefit")),
        measures.net_benefit(reader, shown),
        Paragraph(groups.left_out(len(shown), len(views), "outcomes"), style="note"),
        caution(
            "A small gap is not clinical usefulness.",
            "Net benefit speaks to that, but only at thresholds that reflect how a real decision trades benefit against"
            " harm, and only for outcomes that a treatment aims to prevent. It does not replace a study of the model in"
            " use.",
        ),
    ]
    return _question("benefit", parts)


def _models(reader: Reader) -> Section:
    if not (every := models.by_consequence(reader)):
        return Section("models", "", [])
    shown = every[: reader.room(6)]
    said = [Paragraph(models.placed(each)) for each in shown]
    table = measures.side_by_side(reader, shown)
    cut = Paragraph(groups.left_out(len(shown), len(every), "comparisons"), style="note")
    return Section("models", "Which model is better?", [Listing(said) if len(said) > 1 else said[0], table, cut])


def _findings(reader: Reader) -> Section:
    parts: list[Part] = []
    notes = []
    for own in limits.by_code(reader.results.findings if reader.full else limits.caveats(reader)):
        first = own[0]
        if first.severity == "note":
            found = limits.places(reader, own, reader.room(1))
            notes.append(Paragraph(fmt.sentences(found, first.explanation), f"{limits.title(own)}."))
        else:
            advice = Paragraph(fmt.sentences(first.explanation, first.remedy), style="note")
            parts.append(
                Caveat(
                    first.severity,
                    limits.title(own),
                    [Paragraph(limits.places(reader, own, reader.room(PLACES))), advice],
                )
            )
    quiet = "No other check was raised." if parts or notes else "No check of the data or the design was raised."
    closing = Paragraph(
        f"{quiet} A check that stays quiet is not proof that all is well, least of all in a small cohort."
    )
    return Section("findings", "What else limits these results", [*parts, Listing(notes), closing])


def _methods(reader: Reader) -> Section:
    references = shared.References()
    parts: list[Part] = [
        references.paragraph((each for each in reader.results.methods if each.topic == topic), lead, detail=True)
        for topic, lead in TOPICS.items()
    ]
    return Section("methods", "Methods", [*parts, references.listing()])
