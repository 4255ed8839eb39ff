"""A journal's Methods and Results: a few paragraphs, one table, one figure and a supplement."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase

from calreport import formatting as fmt
from calreport.report.elements import (
    Block,
    Cell,
    Document,
    Figure,
    Judged,
    Panel,
    Paragraph,
    Part,
    Quotation,
    Section,
    Table,
    tabulated,
)
from calreport.report.figures import curves, gaps
from calreport.report.figures.panels import CurvePanel
from calreport.report.profiles import shared
from calreport.report.profiles.updating import formula
from calreport.report.sentences import limits, models, results, study, update
from calreport.report.sentences.phrases import quoted, the_model, whole_outcome
from calreport.report.tables import groups, measures, subjects
from calreport.report.tables import update as update_tables
from calreport.report.view import Reader, View

#: The rows of the main table, and of the supplement's tables of groups and contrasts.
MAIN_ROWS, GAP_ROWS, CONTRAST_ROWS = 12, 60, 20
PANELS = 4
PARAGRAPHS = (("cohort", "observed"), ("gaps", "groups"), ("curves", "performance", "update", "rules"))


def document(reader: Reader) -> Document:
    main = reader.chosen(reader.tabled, reader.room(MAIN_ROWS))
    exhibits = Section("exhibits", "Figure and table", [_figure(reader), measures.main(reader, main)])
    supplement = Section("supplement", "Supplement", [_without_colour(part) for part in _supplement(reader, main)])
    references = shared.References()
    body = [
        _methods(reader, references, {row.statistic for row in tabulated([exhibits, supplement])}),
        Section("results", "Results", _results(reader)),
        Section("conclusion", "Conclusion", [Quotation("From the authors", reader.study.report.text.conclusion)]),
        Section("references", "References", [references.listing()]),
        exhibits,
    ]
    return Document("Calibration results for a manuscript", None, body, [supplement], numbered=False, annex_prefix="S")


def _without_colour(part: Part) -> Part:
    def plain(row: Sequence[Cell]) -> list[Cell]:
        return [cell.text if isinstance(cell, Judged) else cell for cell in row]

    if not isinstance(part, Table):
        return part
    return replace(part, blocks=[Block(block.heading, [plain(row) for row in block.rows]) for block in part.blocks])


def _methods(reader: Reader, references: shared.References, reported: set[str]) -> Section:
    defined = study.definitions(reader)
    if len(defined) == 1:
        targets = f"Predictions were assessed {fmt.uncapital(defined[0][1])}"
    else:
        targets = fmt.sentences(
            *(f"Target {quoted(name)} was assessed {fmt.uncapital(words)}" for name, words in defined)
        )
    plan = study.plan(reader) if reader.results.provenance.plan else ""
    opening = fmt.sentences(study.design(reader), targets, study.prespecification(reader, by_the_authors=True), plan)
    described = [each for each in reader.results.methods if each.statistic is None or each.statistic in reported]
    paragraphs = [
        references.paragraph((each for topic in topics for each in described if each.topic == topic), detail=False)
        for topics in PARAGRAPHS
    ]
    software = f"Analyses used calreport {reader.results.provenance.versions.get('calreport', '')}."
    paragraphs[-1] = Paragraph(fmt.sentences(paragraphs[-1].text, software))
    return Section(
        "methods",
        "Methods",
        [Paragraph(opening), *shared.authors_account(reader), *paragraphs, shared.deviations(reader)],
    )


def _cohort(view: View) -> Paragraph:
    reader = view.reader
    which = f" for {quoted(view.cohort_label)}" if reader.several_cohorts else ""
    said = [f"The cohort{which} had {study.size(view)}.", study.seen(view)]
    if (median := reader.table.value(view.place.cohort, "median_follow_up")) is not None:
        said.append(f"Median follow-up was {view.span(median)}.")
    censored = reader.table.value(view.place.of(None), "censored")
    if censored and view.size:
        said.append(f"The outcome was censored for {fmt.count(censored)} ({fmt.percent(censored / view.size)}).")
    said += [limits.without_prediction(view), limits.prediction_age(reader), limits.imputation(view)]
    if view.info.adjusted:
        said += [limits.adjustment(view), limits.rarely_followed(view)]
    return Paragraph(fmt.sentences(*said), see=("table-characteristics", "table-follow-up"))


def _on(view: View, question: str) -> str:
    """What was found on one question."""
    match question:
        case "average":
            return results.average_in_numbers(view)
        case "range":
            return results.across_risk(view) if view.reader.has("slope") else ""
        case "groups":
            trends = [results.trend(view, each) for each in gaps.ordered(view)[:1]]
            return fmt.sentences(results.in_groups(view), *trends, results.centres(view))
        case "separation":
            return results.separation(view) if view.reader.has("auc") else ""
    return results.benefit(view)


def _introduced(view: View) -> str:
    by = f", as predicted by {the_model(view)}" if view.reader.several_models else ""
    return f"{whole_outcome(view)}{by}"


def _results(reader: Reader) -> list[Part]:
    view = reader.primary
    first = f"The primary outcome was {_introduced(view)}." if len(reader.views) > 1 else ""
    overall = fmt.sentences(
        first,
        _on(view, "average"),
        *(_on(view, each) for each in ("range", "separation", "benefit")),
    )
    parts: list[Part] = [
        _cohort(view),
        Paragraph(overall, see=("figure-main", "table-main")),
        Paragraph(_on(view, "groups"), see=("table-groups", "table-contrasts")),
    ]
    elsewhere: dict[View, list[str]] = {}
    for fault in reader.distinct_faults():
        if fault.view is not view:
            elsewhere.setdefault(fault.view, []).append(fault.problem.question)
    for other, questions in list(elsewhere.items())[: shared.SPOKEN_OF]:
        found = fmt.sentences(*(_on(other, each) for each in dict.fromkeys(questions)))
        parts.append(
            Paragraph(fmt.sentences(f"For {_introduced(other)}, {fmt.uncapital(found)}", results.other_times(other)))
        )
    compared = models.by_consequence(reader)[:2]
    parts.append(Paragraph(fmt.sentences(*map(results.compared, compared)), see=("table-models",)))
    parts.append(Paragraph(fmt.sentences(*update.outlooks(reader)), see=("table-coefficients", "table-update")))
    serious = [limits.warning(reader, each) for each in limits.undermining(reader)]
    parts.append(Paragraph(fmt.sentences(*serious, limits.too_small(view), *limits.other_warnings(reader))))
    return parts


def _panels(reader: Reader) -> list[tuple[str, Panel]]:
    """Each with what the legend says of it, the most needed first."""
    primary, focus = reader.primary, reader.focus
    order = list(dict.fromkeys(view.model for view in reader.views))
    panels: list[tuple[str, Panel]] = []

    def titled(title: str, view: View) -> str:
        return title if view in primary.rivals else f"{title}: {view.shared_label}"

    if curves.has_curve(primary):
        panels.append(
            (
                f"Calibration curve for {primary.shared_label}",
                curves.curve_panel(primary.rivals, titled("Calibration", primary), order),
            )
        )
    grouped = shared.spoken_of(reader, "groups")[0]
    many = gaps.crowded(grouped)
    if many and (funnel := gaps.funnel_panel(grouped, many[0], f"By {many[0].name}")):
        panels.append(
            (f"Gaps against the groups’ sizes, for {grouped.label}; dashed lines show the reach of chance", funnel)
        )
    elif chosen := gaps.worst_groups([grouped], 12):
        which = "by group" if len(gaps.worst_groups([grouped], 13)) == len(chosen) else "in the groups of most concern"
        panels.append(
            (
                f"Gaps {which}, for {grouped.shared_label}",
                gaps.forest_panel(grouped.rivals, chosen, titled("Groups", grouped), label_width=1.6, order=order),
            )
        )
    if dimension := gaps.longer_dimension(focus):
        panels.append(
            (f"Gaps at each {dimension}, for {focus.outcome}", gaps.time_panel([focus], dimension, "Over time"))
        )
    for grouping in gaps.ordered(grouped)[:1]:
        panels.append(
            (f"Gaps along {grouping.name}, for {grouped.label}", gaps.trend_panel(grouped, grouping, "Trend"))
        )
    if primary.series("decision"):
        panels.append(
            (f"Decision curve for {primary.shared_label}", curves.decision_panel(primary, "Net benefit", order))
        )
    if focus not in primary.rivals and curves.has_curve(focus):
        panels.append(
            (
                f"Calibration curve for {focus.shared_label}",
                curves.curve_panel(focus.rivals, titled("Calibration", focus), order),
            )
        )
    return panels[:PANELS]


def _figure(reader: Reader) -> Figure:
    described = list(zip(ascii_uppercase, _panels(reader), strict=False))
    panels = [replace(panel, title=f"({letter}) {panel.title}") for letter, (_, panel) in described]
    legend = fmt.sentences(*(f"({letter}) {words}." for letter, (words, _) in described))
    curved = [panel for panel in panels if isinstance(panel, CurvePanel)]
    note = fmt.sentences(legend, curves.reading(reader, curved) if curved else "", gaps.reading(reader, panels))
    figure = Figure("main", "Calibration in the validation cohort", note, legend, panels, 2)
    return replace(figure, width=figure.width / 2) if len(panels) == 1 else figure


def _supplement(reader: Reader, main: list[View]) -> list[Part]:
    with_groups = [view for view in reader.events if view.groupings]
    in_text = {reader.primary, *shared.spoken_of(reader, "groups")}
    named = [view for view in with_groups if view in in_text or reader.full]
    parts: list[Part] = [subjects.accounting(reader), subjects.characteristics(reader), subjects.follow_up(reader)]
    if len(main) < len(reader.tabled):
        parts.append(measures.overall(reader))
    parts += [measures.adjustment(reader), measures.optimism(reader), measures.line(reader), measures.accuracy(reader)]
    parts += [groups.gaps(reader, with_groups, GAP_ROWS), groups.contrasts(reader, named, CONTRAST_ROWS)]
    parts += [groups.trends(reader, named), groups.centres(reader, named), measures.net_benefit(reader, main)]
    if compared := [each for each in models.matches(reader) if each.view in main]:
        parts.append(measures.side_by_side(reader, compared))
    if updated := update.with_formula(reader):
        shown = reader.chosen(updated, reader.room(6))
        parts += [
            *formula(shown[0]),
            update_tables.coefficients(reader, updated),
            update_tables.before_and_after(reader, shown),
        ]
    return parts
