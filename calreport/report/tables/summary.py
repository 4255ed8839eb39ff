"""The numbers on page one, with a line or a cell for each target that it is not about."""

from collections.abc import Sequence

from calreport import formatting as fmt
from calreport.report.elements import (
    Block,
    Cell,
    Column,
    Judged,
    Paragraph,
    Table,
    text,
)
from calreport.report.sentences.answers import LOOSELY, WIDE_MARGIN_NOTE, answer, replies, verdict
from calreport.report.sentences.phrases import quoted, shortened
from calreport.report.view import Reader, View, firsts, group_name
from calreport.results import Place

#: A grid of the other targets has at most this many rows and columns.
GRID_ROWS, GRID_COLUMNS = 6, 8


def _worst_view(views: Sequence[View]) -> View:
    order = {"problem": 2, "unsettled": 1, "no-problem-found": 0}
    return max(views, key=lambda view: (order[view.overall], view.gravity(), view is view.reader.focus, not view.stays))


def other_runs(reader: Reader) -> list[View]:
    """The primary cohort's other outcomes, then the worst outcome of each other cohort and model."""
    own = reader.primary.place.of(None)
    by_run: dict[Place, list[View]] = {}
    for view in reader.views:
        if view in reader.events or view.gravity() > 0:
            by_run.setdefault(view.place.of(None), []).append(view)
    beside = [view for view in by_run.pop(own) if view is not reader.primary and view in reader.events]
    return [*beside, *map(_worst_view, by_run.values())]


def numbers(reader: Reader, others: Sequence[View], *, with_pictures: bool) -> Table:
    def row(label: str, place: Place, judged: Cell) -> list[Cell]:
        values = [reader.cell(place, "predicted"), reader.cell(place, "observed")]
        return [label, *values, reader.cell(place, "gap", interval=True), reader.cell(place, "oe_ratio"), judged]

    def worst_group(view: View) -> Place | None:
        faults = [each for each in view.faults("groups") if not each.problem.secondary and each.problem.group]
        return faults[0].place if faults else None

    primary, focus = reader.primary, reader.focus
    if with_pictures and focus is not primary and focus not in others:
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
        view.conclusion.rests_on_margin and view.overall == "no-problem-found" for view in others
    )
    note = fmt.sentences(
        f"Gap: {reader.sign}. O/E: observed over predicted.",
        "Shaded: the margin." if primary.margin and primary.groupings and with_pictures else "",
        "Square: clearly off." if with_pictures and (primary.group_gravities or focus.faults("average")) else "",
        WIDE_MARGIN_NOTE if marked and not explained else "",
    )
    return Table("summary", "", columns, [Block(None, rows)], [note])


def _cell(views: Sequence[View]) -> Cell:
    if not views:
        return ""
    worst = _worst_view(views)
    words = {"problem": "Found", "no-problem-found": "Not found", "unsettled": "Unsettled"}
    return Judged(words[worst.overall], verdict(worst).tone)


def grid(reader: Reader) -> Table | None:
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
    columns = [text("Problems" if len(rows) > 1 else "Looking ahead"), *(Column(each, "word") for each in labels)]
    return Table("grid", "", columns, [Block(None, rows)])


def by_verdict(others: Sequence[View]) -> Paragraph:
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
