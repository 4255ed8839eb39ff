"""Page one: the headline, the answers, the pictures and numbers behind them, and what limits them."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from calreport import formatting as fmt
from calreport.report.elements import (
    PAGE_WIDTH,
    Block,
    Cell,
    Column,
    Figure,
    Judged,
    Panel,
    Paragraph,
    Part,
    Quotation,
    Section,
    Summary,
    Table,
    text,
)
from calreport.report.figures import curves, gaps
from calreport.report.figures.panels import ForestPanel
from calreport.report.figures.style import CHARACTERS_PER_INCH, LINE
from calreport.report.sentences import limits, study
from calreport.report.sentences.answers import LOOSELY, WIDE_MARGIN_NOTE, answer, replies, verdict
from calreport.report.sentences.headline import headline
from calreport.report.sentences.phrases import quoted, shortened, starting, the_model, when
from calreport.report.typesetting import flat
from calreport.report.view import Reader, View, firsts, group_name
from calreport.results import GroupingInfo, Place

#: The most words on the page, and about how many a picture's titles and ticks, and the page's header, add.
MOST_WORDS, WORDS_PER_PICTURE, HEADER_WORDS = 500, 26, 16
#: A grid of the other targets has at most this many rows and columns.
GRID_ROWS, GRID_COLUMNS = 6, 8
#: The height of the pictures, in inches, on a page that has little else.
TALL = 3.0
AUTHORS = "The authors’ conclusion"


@dataclass(frozen=True)
class Room:
    groups: int
    lines: int
    limits: int
    authors_words: int
    #: Of the pictures, in inches.
    height: float = 2.3


#: Each is tried in turn, until the page holds it.
ROOMS = (
    Room(10, 8, 6, 80, 2.6),
    Room(8, 7, 4, 80),
    Room(8, 1, 4, 60),
    Room(6, 0, 3, 40),
    Room(3, 0, 1, 25),
    Room(0, 0, 1, 10, height=0),
)


def summaries(reader: Reader) -> Iterator[Summary]:
    """From the fullest that keeps to the words allowed, to the shortest."""
    for room in ROOMS:
        summary = _summary(reader, room)
        if room is ROOMS[-1] or _words(reader, summary) <= MOST_WORDS:
            yield summary


def _summary(reader: Reader, room: Room) -> Summary:
    view, box = reader.primary, headline(reader)
    model = f" for {the_model(view)}" if reader.several_models else ""
    subject = f"Answers{model}: {view.outcome} {when(view)}{starting(view)}"
    others = _other_runs(reader)
    listed = others if len(others) <= room.lines else []
    parts: list[Part] = [_numbers(reader, listed, room)]
    if others and not listed:
        parts.append((_grid(reader) if room.height else None) or _by_verdict(others))
    parts.append(
        Paragraph(_limits(reader, room, not reader.faults and not limits.undermining(reader)), "Keep in mind.")
    )
    parts.append(_authors_conclusion(reader, room))
    if room is ROOMS[0] and not others and not reader.study.report.text.conclusion:
        room = replace(room, height=TALL)
    pictures = _pictures(reader, room) if room.height else []
    return Summary(study.cohort(view), box, subject, replies(view), pictures, [part for part in parts if part])


def _words(reader: Reader, summary: Summary) -> int:
    texts = [reader.study.title, summary.cohort, str(summary.headline), summary.subject]
    texts += [f"{label} {value}" for label, value in front_matter(reader)]
    texts += [f"{each.question} {each.answer.text} {each.reason}" for each in summary.replies]
    for panel in (figure.panels[0] for figure in summary.pictures):
        texts += panel.rows if isinstance(panel, ForestPanel) else []
    for part in summary.parts:
        if isinstance(part, Table):
            texts += [*part.notes, *(cell for row in flat(part) for cell in row)]
        elif isinstance(part, Paragraph):
            texts += [part.lead, part.text]
        elif isinstance(part, Quotation):
            texts += [part.title, part.markdown or ""]
    return HEADER_WORDS + WORDS_PER_PICTURE * len(summary.pictures) + len(" ".join(texts).split())


def front_matter(reader: Reader) -> list[tuple[str, str]]:
    front = reader.study.report
    facts = {
        "Sponsor": front.sponsor,
        "Authors" if len(front.authors) > 1 else "Author": ", ".join(front.authors),
        "Model version": front.model_version,
        "Data cut-off": front.data_cutoff,
    }
    return [(label, value) for label, value in facts.items() if value]


def _named_elsewhere(reader: Reader) -> Panel | None:
    """What the headline speaks of, where neither the curve nor the groups would show it."""
    if not reader.faults:
        return None
    view, problem = reader.faults[0]
    named = "" if view is reader.primary else f": {view.outcome}"
    if problem.kind == "drift":
        grouping = next(each for each in view.groupings if each.name == problem.grouping)
        return gaps.trend_panel(view, grouping, f"The drift{named}")
    if problem.kind == "average" and (dimension := gaps.longer_dimension(view)):
        return gaps.time_panel(
            [view], dimension, "Over time" if view.outcome == reader.primary.outcome else view.outcome
        )
    return None


def _forest(view: View, groupings: list[GroupingInfo], room: Room, label_width: float) -> ForestPanel | None:
    """As many of the worst groups as the picture's height holds, once their labels are wrapped."""
    lines = (room.height - 0.85) / LINE
    for most in range(room.groups, 0, -1):
        groups = gaps.worst_groups([view], most, groupings)
        names = [group_name(each.grouping, each.group) for each in groups]
        needed = 1 + sum(len(textwrap.wrap(name, int(CHARACTERS_PER_INCH * label_width))) for name in names)
        if groups and needed <= lines:
            whole = len(gaps.worst_groups([view], most + 1, groupings)) == len(groups)
            return gaps.forest_panel(
                [view], groups, "In each group" if whole else "Groups of most concern", label_width=label_width
            )
    return None


def _pictures(reader: Reader, room: Room) -> list[Figure]:
    view, panels = reader.primary, dict[str, Panel]()
    third = _named_elsewhere(reader)
    drifts = [fault for fault in view.faults("groups") if fault.problem.kind == "drift"]
    if third is None and drifts:
        third = gaps.trend_panel(view, gaps.ordered(view)[0], "The drift")
    if curves.has_curve(view):
        order = [each.model for each in view.rivals] if third is None and len(view.rivals) <= 3 else [view.model]
        shown = [each for each in view.rivals if each.model in order]
        panels["Observed against predicted risk."] = curves.curve_panel(shown, "From low to high risk", order)
    drawn = {fault.problem.grouping for fault in drifts}
    many = [each for each in view.groupings if len(each.groups) > gaps.MANY_GROUPS and not each.per]
    crowded = next(
        (
            each
            for each in many
            if len(view.groupings) == 1 or each.name in {place.grouping for place in view.group_gravities}
        ),
        None,
    )
    if crowded and (funnel := gaps.funnel_panel(view, crowded, f"By {crowded.name}")):
        panels["Groups’ gaps against their sizes."] = funnel
    elif forest := _forest(
        view, [each for each in view.groupings if each.name not in drawn], room, 1.0 if third else 1.6
    ):
        panels["The gap in groups."] = forest
    if third:
        panels["The gap that the headline names."] = third
    # Labels make a forest wider than its neighbours.
    shares = [1.25 if isinstance(panel, ForestPanel) else 1.0 for panel in panels.values()]
    return [
        Figure(
            f"summary-{index}",
            "",
            "",
            alt,
            [panel],
            width=round(0.99 * PAGE_WIDTH * share / max(2, sum(shares)), 2),
            height=room.height,
        )
        for index, ((alt, panel), share) in enumerate(zip(panels.items(), shares, strict=True))
    ]


def _worst_view(views: Sequence[View]) -> View:
    order = {"problem": 2, "unsettled": 1, "no-problem-found": 0}
    return max(
        views,
        key=lambda view: (view is view.reader.focus, order[view.overall], view.gravity(), not view.stays),
    )


def _other_runs(reader: Reader) -> list[View]:
    """The primary cohort's other outcomes, then the worst outcome of each other cohort and model."""
    own = reader.primary.place.of(None)
    by_run: dict[Place, list[View]] = {}
    for view in reader.views:
        if view in reader.events or view.gravity() > 0:
            by_run.setdefault(view.place.of(None), []).append(view)
    beside = [view for view in by_run.pop(own) if view is not reader.primary and view in reader.events]
    return [*beside, *map(_worst_view, by_run.values())]


def _numbers(reader: Reader, others: Sequence[View], room: Room) -> Table:
    def row(label: str, place: Place, judged: Cell) -> list[Cell]:
        values = [reader.cell(place, "predicted"), reader.cell(place, "observed")]
        return [label, *values, reader.cell(place, "gap", interval=True), reader.cell(place, "oe_ratio"), judged]

    def worst_group(view: View) -> Place | None:
        faults = [each for each in view.faults("groups") if not each.problem.secondary and each.problem.group]
        return faults[0].place if faults else None

    primary, focus = reader.primary, reader.focus
    if room.height and focus is not primary and focus not in others:
        others = [focus, *others]
    rows = [row(primary.label if others else group_name(None, None), primary.place, verdict(primary) if others else "")]
    for view in [primary, *others]:
        if view is not primary:
            rows.append(row(view.label, view.place, verdict(view)))
        if view in (primary, focus) and (group := worst_group(view)):
            name = group_name(group.grouping, group.group)
            rows.append(row(f"– in {name}" if others else name, group, ""))
    columns = [text("Outcome" if others else primary.outcome), Column("Predicted, %"), Column("Observed, %")]
    columns += [reader.with_ci("Gap, points"), Column("O/E"), Column("Result", "word")]
    # The first answer explains the mark where it has it.
    explained = answer(primary, "average") is LOOSELY
    marked = any(each.answer is LOOSELY for each in replies(primary)) or any(
        view.conclusion.wide_margin and view.overall == "no-problem-found" for view in others
    )
    note = fmt.sentences(
        f"Gap: {reader.sign}. O/E: observed over predicted.",
        "Shaded: the margin." if primary.margin and primary.groupings and room.height else "",
        WIDE_MARGIN_NOTE if marked and not explained else "",
    )
    return Table("summary", "", columns, [Block(None, rows)], [note])


def _cell(views: Sequence[View]) -> Cell:
    if not views:
        return ""
    worst = _worst_view(views)
    words = {"problem": "Found", "no-problem-found": "Not found", "unsettled": "Unsettled"}
    return Judged(words[worst.overall], verdict(worst).tone)


def _grid(reader: Reader) -> Table | None:
    """Horizons across, and landmarks and models down, where those tell the targets apart."""
    views = reader.views
    horizons = sorted(firsts(views, lambda view: view.window.horizon), key=lambda view: view.window.horizon)
    lines = firsts(views, lambda view: (view.window.landmark, view.model))
    questions = {(view.origin, view.spec.estimand) for view in views}
    if len(questions) > 1 or len(horizons) > GRID_COLUMNS or len(lines) > GRID_ROWS:
        return None

    def at(line: View, horizon: View) -> Cell:
        times = (line.window.landmark, horizon.window.horizon, line.model)
        return _cell([view for view in views if (view.window.landmark, view.window.horizon, view.model) == times])

    def label(line: View) -> str:
        parts = [f"From {line.landmark}"] if len({each.window.landmark for each in lines}) > 1 else []
        return ", ".join([*parts, line.model] if reader.several_models else parts) or "Problems"

    if len(horizons) < len(lines) and len(horizons) <= 2:
        rows = [[f"{horizon.horizon} ahead", *(at(line, horizon) for line in lines)] for horizon in horizons]
        labels = [label(line) for line in lines]
    else:
        rows = [[label(line), *(at(line, horizon) for horizon in horizons)] for line in lines]
        labels = [horizon.horizon for horizon in horizons]
    return Table(
        "grid",
        "",
        [text("Problems" if len(rows) > 1 else "Looking ahead"), *(Column(each, "word") for each in labels)],
        [Block(None, rows)],
    )


def _by_verdict(others: Sequence[View]) -> Paragraph:
    named: dict[str, list[str]] = {"problem": [], "unsettled": [], "no-problem-found": []}
    for view in sorted(others, key=lambda view: -view.gravity()):
        named[view.overall].append(quoted(view.run_label if view.info is not view.reader.primary.info else view.label))
    openings = {"problem": "Problem found", "unsettled": "Unsettled", "no-problem-found": "No problem found"}
    listed = [
        f"{openings[overall]}: {shortened(names, 4 if overall == 'problem' else 2)}."
        for overall, names in named.items()
        if names
    ]
    return Paragraph(fmt.sentences(*listed), "The others.")


def _limits(reader: Reader, room: Room, all_said: bool) -> str:
    """By consequence. The headline has two serious findings and, with `all_said`, the study's size."""
    view = reader.primary
    serious = [limits.warning(reader, each) for each in limits.undermining(reader)[2:]]
    notes = []
    if view.info.adjusted and not (all_said and limits.adjustment_matters(view)):
        notes.append(limits.adjustment(view))
    if not all_said:
        notes += ["" if view.conclusion.average == "no" else limits.too_small(view), limits.flat(reader)]
    if view.conclusion.average == "unsettled":
        notes.append(limits.wide_margin(view))
    notes += [
        limits.hidden(reader),
        limits.rarely_followed(view),
        limits.imputation(view),
        limits.prediction_age(reader),
        limits.without_prediction(view),
    ]
    notes += [limits.unknown_outcomes(view), limits.selected(reader), *limits.other_warnings(reader)]
    return fmt.sentences(*serious, *[note for note in notes if note][: room.limits], limits.not_shown(view))


def _authors_conclusion(reader: Reader, room: Room) -> Part:
    words = (reader.study.report.text.conclusion or "").split()
    if len(words) <= room.authors_words:
        return Quotation(AUTHORS, reader.study.report.text.conclusion)
    return Paragraph("It follows this page.", f"{AUTHORS}.", see=("section-conclusion",))


def continued(reader: Reader, summary: Summary) -> Section:
    """The authors' conclusion, where page one has no room for it."""
    on_page_one = any(isinstance(part, Quotation) for part in summary.parts)
    own = None if on_page_one else reader.study.report.text.conclusion
    return Section("conclusion", AUTHORS, [Quotation("In their own words", own)])
