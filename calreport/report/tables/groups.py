"""Results within groups: gaps, contrasts, trends, centres and coherence."""

import itertools
from collections.abc import Sequence

from calreport import formatting as fmt
from calreport.report.elements import Block, Cell, Column, Judged, Table, text
from calreport.report.sentences.answers import answer
from calreport.report.sentences.phrases import TOO, direction_of
from calreport.report.sentences.results import trend_places, trend_unit
from calreport.report.tables.measures import ANSWER, accuracy_cells, accuracy_columns, loosely, stub
from calreport.report.view import EVERYBODY, Reader, View, group_name, keep_worst
from calreport.results import Estimate, Place

MARGIN = {"within-margin": "within", "outside-margin": "outside", "inconclusive": "unsettled", None: ""}
STATES_ACROSS, WORST_ROWS = 4, 24


def _name(row: Estimate | Place) -> str:
    return group_name(row.grouping, row.group)


def _heading(view: View) -> str | None:
    return view.label if len(view.reader.views) > 1 else None


def left_out(shown: int, total: int, what: str) -> str:
    if shown >= total:
        return ""
    return f"These are the {shown:,} of {total:,} {what} that matter most; estimates.csv has them all."


def within_room(views: Sequence[View], rows_each: int, room: int) -> list[View]:
    """The views of most consequence whose rows fit."""
    reader = views[0].reader if views else None
    return reader.chosen(views, max(1, reader.room(room) // max(1, rows_each)), "groups") if reader else []


def worst_of_each(reader: Reader) -> Table:
    """The answer for each outcome, with the group that most concerns it."""
    every = reader.tabled if len(reader.tabled) > 1 else []
    views = reader.chosen(every, reader.room(WORST_ROWS), "groups")

    def cells(view: View) -> list[Cell]:
        gaps = [gap for gap in view.group_gaps() if gap.estimate is not None]
        if not gaps:
            return ["", "", "", answer(view, "groups")]
        worst = max(gaps, key=view.concern)
        size = reader.cell(worst.place.of(None), "n")
        return [_name(worst), size, reader.cell(worst.place, "gap", interval=True), answer(view, "groups")]

    columns = [stub(reader, views), text("Group of most concern"), Column(reader.nouns.capitalize())]
    columns += [reader.with_ci("Its gap, points"), ANSWER]
    notes = [
        reader.gap_note,
        "As the most extreme of several, a group’s gap may overstate its error.",
        loosely(views, "groups"),
        left_out(len(views), len(every), "outcomes"),
    ]
    return Table(
        "worst-groups", "The group of most concern for each outcome", columns, reader.blocks(views, cells), notes
    )


def gaps(reader: Reader, views: Sequence[View], room: int) -> Table:
    def row(view: View, gap: Estimate) -> list[Cell]:
        place = gap.place
        return [
            _name(gap),
            *(reader.cell(place.of(None), each) for each in ("n", "effective_n", "censored")),
            *(reader.cell(place, each) for each in ("events", "predicted", "observed")),
            reader.cell(place, "gap", interval=True),
            reader.cell(place, "oe_ratio"),
            (
                Judged(TOO[direction_of(reader, gap.estimate or 0.0)], "bad")
                if place in view.group_gravities
                else MARGIN[gap.verdict]
            ),
        ]

    shown = within_room(views, max((len(view.group_gaps()) for view in views), default=0), room)
    blocks = [
        Block(
            _heading(view),
            [row(view, gap) for gap in keep_worst(view.group_gaps(), reader.room(2 * room), view.concern)],
        )
        for view in shown
    ]
    columns = [text("Group"), Column("n"), Column("Effective n"), Column("Censored")]
    columns += [Column("Events"), Column("Pred.,\u00a0%"), Column("Obs.,\u00a0%"), reader.with_ci("Gap, points")]
    columns += [Column("O/E"), Column("Result", "word")]
    total = sum(len(view.group_gaps()) for view in views)
    notes = [
        reader.gap_note,
        (
            "Too high, too low: beyond chance, allowing for the number of groups, and large enough to matter."
            if any(view.group_gravities for view in shown)
            else ""
        ),
        "Within, outside: where the whole interval lies against the margin." if reader.settings.margin else "",
        left_out(sum(len(block.rows) for block in blocks), total, "gaps"),
    ]
    return Table("groups", "Predicted and observed probabilities by group", columns, blocks, notes)


def contrasts(reader: Reader, views: Sequence[View], room: int) -> Table:

    def weight(pair: tuple[View, Estimate]) -> tuple[float, ...]:
        view, row = pair
        clear = reader.table.get(row.place, "simultaneous_contrast").side
        return abs(clear), view in (reader.focus, reader.primary), -(1.0 if row.p_value is None else row.p_value)

    every = [(view, row) for view in views for row in reader.table.rows("contrast", view.place)]
    if not reader.full:
        every = [(view, row) for view, row in every if row.estimate is not None]
    blocks: dict[View, list[list[Cell]]] = {}
    shown = keep_worst(every, reader.room(room), weight)
    for (view, grouping), pairs in itertools.groupby(shown, lambda pair: (pair[0], pair[1].grouping)):
        test = reader.cell(view.place.within(grouping), "gap_test")
        rows: list[list[Cell]] = [
            [
                f"{_name(row)} vs {row.versus}",
                reader.cell(row.place, "contrast", interval=True),
                reader.cell(row.place, "simultaneous_contrast", interval=True),
                "",
            ]
            for _, row in pairs
        ]
        if len(reader.table.rows("contrast", view.place.within(grouping))) == 1:
            rows[0][-1] = test
        elif test:
            rows.append([f"{grouping}: all groups", "", "", test])
        blocks.setdefault(view, []).extend(rows)
    columns = [text("Comparison"), reader.with_ci("Contrast, points")]
    columns += [Column(f"Simultaneous {reader.level}\u00a0CI", "limits"), Column("Joint p")]
    notes = [
        (
            f"Contrast: the first group’s gap less the second’s, where a gap is {reader.sign}. The simultaneous"
            " intervals allow for the number of contrasts, so use them when looking for the largest. Joint p: the test"
            " that all of a grouping’s gaps are the same."
        ),
        left_out(len(shown), len(every), "contrasts"),
    ]
    headed = [Block(_heading(view), own) for view, own in blocks.items()]
    return Table("contrasts", "Contrasts between groups’ gaps", columns, headed, notes)


def trends(reader: Reader, views: Sequence[View]) -> Table:
    blocks = []
    for view in views:
        rows: list[list[Cell]] = []
        for grouping in view.groupings:
            if reader.table.has(place := view.place.within(grouping.name), "gap_trend"):
                places = trend_places(reader.table.get(place, "gap_trend"), reader.places)
                trend = reader.cell(place, "gap_trend", interval=True, places=places)
                rows.append(
                    [
                        grouping.name,
                        trend,
                        trend_unit(view, grouping),
                        reader.cell(place, "trend_change", interval=True),
                    ]
                )
        blocks.append(Block(_heading(view), rows))
    columns = [
        text("Along"),
        reader.with_ci("Trend, points"),
        Column("Per", "word"),
        reader.with_ci("From end to end, points"),
    ]
    return Table("trends", "Trends in the gap", columns, blocks, [reader.gap_note])


def centres(reader: Reader, views: Sequence[View]) -> Table:
    rows: list[list[Cell]] = [
        [
            f"{view.label}, by {row.grouping}",
            reader.cell(row.place, "pooled_gap", interval=True),
            reader.per_hundred(row.place, "centre_sd"),
            reader.cell(row.place, "new_centre_gap", interval=True),
        ]
        for view in views
        for row in reader.table.rows("pooled_gap", view.place)
    ]
    columns = [text("Outcome"), reader.with_ci("Mean gap, points"), Column("SD between centres")]
    columns.append(Column(f"A new centre’s gap ({reader.level} prediction interval)", "limits"))
    notes = [reader.gap_note, "With fewer than about ten centres, the prediction interval is rough."]
    return Table("centres", "Gaps across centres", columns, [Block(None, rows)], notes)


def accuracy(reader: Reader, groups: Sequence[tuple[View, Place]]) -> Table:
    blocks: dict[View, list[list[Cell]]] = {}
    for view, place in groups:
        blocks.setdefault(view, [[EVERYBODY, *accuracy_cells(view, view.place)]]).append(
            [_name(place), *accuracy_cells(view, place)]
        )
    rows = [Block(_heading(view), own) for view, own in blocks.items()]
    note = (
        f"{reader.nouns.capitalize()} within a group are often more alike, which lowers the AUC without any fault in"
        " the model."
    )
    return Table(
        "group-accuracy",
        "Discrimination and accuracy by group",
        [text("Group"), *accuracy_columns(reader)],
        rows,
        [note],
    )


def _vector(run: View) -> list[str]:
    own = run.spec.predictions[run.model]
    return [name for name in own if name not in run.spec.sets] or list(own)


def with_vectors(reader: Reader) -> list[View]:
    return [run for run in reader.runs if len(_vector(run)) > 1]


def coherence(reader: Reader, runs: Sequence[View], room: int) -> list[Table]:
    """Predicted beside observed for each state, and their sums. Models that predict the same states share a table."""
    by_states: dict[tuple[str, ...], list[View]] = {}
    for run in runs:
        by_states.setdefault(tuple(_vector(run)), []).append(run)
    tables: list[Table] = []
    for states, own in by_states.items():
        for first in range(0, len(states), STATES_ACROSS):
            shown = states[first : first + STATES_ACROSS]
            columns = [text("Group" if any(run.groupings for run in own) else "Cohort")]
            for name in (*shown, "Sum" if len(shown) == len(states) else "Sum of all states"):
                columns += [Column("Pred.", spanner=name), Column("Obs.", spanner=name)]
            caption = f"Predicted and observed probabilities of {fmt.listing(list(shown))}, %"
            blocks = _vector_blocks(reader, own, shown, room)
            tables.append(
                Table(f"coherence-{len(tables)}", caption, columns, blocks, ["Sums are taken before rounding."])
            )
    return tables


def _vector_blocks(reader: Reader, runs: Sequence[View], states: Sequence[str], room: int) -> list[Block]:
    """Everybody in every run, and the groups too in the run of most consequence."""

    def row(label: str, place: Place) -> list[Cell]:
        pairs = [reader.cell(place.of(state), each) for state in states for each in ("predicted", "observed")]
        return [label, *pairs, reader.cell(place, "predicted_sum"), reader.cell(place, "observed_sum")]

    blocks = [
        Block(
            EVERYBODY if len(runs) > 1 else None, [row(run.run_label or EVERYBODY, run.place.of(None)) for run in runs]
        )
    ]
    for run in runs:
        if reader.full or run.place.of(None) == reader.focus.place.of(None):
            view = reader.focus if run.place.of(None) == reader.focus.place.of(None) else run
            gaps = keep_worst(view.group_gaps(), reader.room(room), view.concern)
            heading = f"By group: {run.run_label}" if len(runs) > 1 else None
            blocks.append(Block(heading, [row(_name(gap), gap.place.of(None)) for gap in gaps]))
    return blocks
