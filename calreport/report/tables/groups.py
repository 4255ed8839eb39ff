"""Gaps by subgroup, with their contrasts and coherence."""

from collections.abc import Callable, Sequence

from calreport import formatting as fmt
from calreport.report.elements import FIGURE_SPACE, Block, Column, Table, estimate, in_parts, text
from calreport.report.tables.gaps import gap_cells, gap_columns
from calreport.report.view import Reader, View
from calreport.results import Key

STATES_ACROSS, STATES_IN_A_LINE = 6, 4
VECTORS = "Predicted and observed vectors"


def by_group(
    view: View,
    name: str,
    caption: str,
    across: Sequence[str],
    most: int,
    columns: Callable[[str], list[Column]],
    cells: Callable[[Key], list[str]],
    notes: list[str],
    lead: Sequence[tuple[str, str]] = (),
) -> list[Table]:
    """Groups down and outcomes across, in as many tables as fit the page. `lead` are counts that come first."""
    tables: list[Table] = []
    for part, outcomes in in_parts(across, most):
        header = [
            text("Group"),
            *(Column(label) for label, _ in lead),
            *(column for each in outcomes for column in columns(view.outcome(each))),
        ]
        rows = [
            [
                label,
                *(view.reader.count(key, statistic) for _, statistic in lead),
                *(cell for each in outcomes for cell in cells(key.of(each))),
            ]
            for label, key in view.groups()
        ]
        tables.append(
            Table(
                f"{name}-{view.number}-{len(tables)}", view.titled(caption) + part, header, [Block(None, rows)], notes
            )
        )
    return tables


def group_counts(view: View) -> list[Table]:
    lead = [("Subjects", "n"), ("State unknown", "censored")]
    return by_group(
        view,
        "group-counts",
        "Subjects and events by group",
        view.info.states,
        STATES_ACROSS,
        lambda label: [Column(label, spanner="Seen at the horizon")],
        lambda key: [view.reader.count(key, "events")],
        view.reader.reasons(view.rows("censored")),
        lead,
    )


def subgroups(view: View) -> Table:
    reader, judged = view.reader, bool(view.reader.settings.margin)
    short = {"within-margin": "within", "outside-margin": "outside", "inconclusive": "inconclusive", None: ""}
    blocks = []
    for name in view.destinations:
        rows = []
        for label, key in list(view.groups())[1:]:
            cells, gap = gap_cells(reader, key.of(name))[1:-1], reader.table.get(key.of(name), "gap")
            rows.append([label, *cells, *[short[gap.verdict] + "*" * bool(gap.verdict and gap.note)] * judged])
        blocks.append(Block(view.outcome(name), rows))
    gaps = [gap for gap in view.rows("gap") if gap.group is not None]
    note = (
        f"{reader.gap_note} O/E: observed over predicted."
        + " Margin: the interval is within it, outside it, or inconclusive." * judged
    )
    if any(gap.verdict and gap.note for gap in gaps):
        note += " * Allowing for informative censoring would change the verdict."
    columns = [text("Group"), *gap_columns(reader)[1:-2], Column("O/E"), *[Column("Margin", "word")] * judged]
    return Table(
        f"subgroups-{view.number}",
        view.titled("Calibration by subgroup"),
        columns,
        blocks,
        [note, *reader.reasons(gap for gap in gaps if gap.estimate is None)],
    )


def contrasts(view: View) -> Table:
    reader, blocks = view.reader, []
    tested = bool(view.rows("gap_test"))
    for name in view.destinations:
        rows, seen = [], set()
        for row in view.rows("contrast", destination=name):
            test = (
                ""
                if row.grouping in seen
                else reader.cell(view.key.of(name).within(row.grouping), "gap_test", fmt.p_value)
            )
            seen.add(row.grouping)
            intervals = [
                reader.gap_interval(row.key, each, margin=False) for each in ("contrast", "simultaneous_contrast")
            ]
            rows.append(
                [
                    f"{row.grouping}: {row.group} vs {row.versus}",
                    reader.gap(row.key, "contrast"),
                    *intervals,
                    *[test] * tested,
                ]
            )
        blocks.append(Block(view.outcome(name), rows))
    spanner = f"{reader.level} CI"
    columns = [
        text("Comparison"),
        Column("Contrast, points"),
        Column("Pointwise", "interval", spanner),
        Column("Simultaneous", "interval", spanner),
    ]
    count = fmt.plural(reader.table.value(view.key, "comparisons") or 0, "comparison")
    note = (
        f"Contrast: the first group’s gap less the second’s, where a gap is {reader.sign}. The simultaneous intervals"
        f" allow for {count}."
    )
    note += (
        " Joint p: the test that all of a grouping’s gaps are the same, not adjusted for the number of tests." * tested
    )
    return Table(
        f"contrasts-{view.number}",
        view.titled("Contrasts between groups’ gaps"),
        columns + [Column("Joint p")] * tested,
        blocks,
        [note, *reader.reasons(view.rows("contrast"))],
    )


def centres(reader: Reader) -> Table:
    blocks = [
        Block(
            view.heading,
            [
                [
                    f"{view.outcome(row.destination or '')}, by {row.grouping}",
                    reader.gap(row.key, "pooled_gap"),
                    reader.gap_interval(row.key, "pooled_gap"),
                    reader.share(row.key, "centre_sd"),
                    reader.gap_interval(row.key, "new_centre_gap"),
                ]
                for row in view.rows("pooled_gap")
            ],
        )
        for view in reader.views
    ]
    columns = [
        text("Outcome"),
        *estimate("Average gap, points", reader.level),
        Column("SD between centres"),
        Column(f"{reader.level} prediction interval for a new centre", "interval"),
    ]
    return Table(
        "centres",
        "Gaps across centres",
        columns,
        blocks,
        [reader.gap_note, *reader.reasons(reader.table.rows("pooled_gap"))],
    )


def coherence(view: View) -> list[Table]:
    states = [name for name in view.destinations if name not in view.spec.sets] or view.destinations
    if len(states) <= STATES_IN_A_LINE:
        return [_vectors_in_a_line(view, states)]
    reader, tables = view.reader, []
    rows = (
        ("Predicted, %", "predicted", reader.share),
        ("Observed, %", "observed", reader.share),
        ("Gap, points", "gap", reader.gap),
    )
    for index, (part, names) in enumerate(in_parts(states, STATES_ACROSS)):
        blocks = [
            Block(
                label,
                [
                    [
                        title,
                        *(form(key.of(name), statistic) for name in names),
                        "" if statistic == "gap" else reader.share(key, f"{statistic}_sum"),
                    ]
                    for title, statistic, form in rows
                ],
            )
            for label, key in view.groups()
        ]
        columns = [text("Group"), *(Column(view.outcome(name)) for name in names), Column("Sum of all")]
        tables.append(
            Table(f"coherence-{view.number}-{index}", view.titled(VECTORS) + part, columns, blocks, [reader.gap_note])
        )
    return tables


def _vectors_in_a_line(view: View, states: list[str]) -> Table:
    reader = view.reader
    groups = list(view.groups())

    def vectors(statistic: str, joint: str) -> list[str]:
        form = reader.gap if statistic == "gap" else reader.share
        cells = [[form(key.of(name), statistic) for name in states] for _, key in groups]
        widths = [
            max((len(row[index]) for row in cells if row[index][-1].isdigit()), default=0)
            for index in range(len(states))
        ]
        return [
            (
                row[0]
                if len(set(row)) == 1 and not row[0][-1].isdigit()
                else joint.join(cell.rjust(width, FIGURE_SPACE) for cell, width in zip(row, widths, strict=True))
            )
            for row in cells
        ]

    rows = [
        [label, predicted, reader.share(key, "predicted_sum"), observed, reader.share(key, "observed_sum"), gaps]
        for (label, key), predicted, observed, gaps in zip(
            groups, vectors("predicted", " + "), vectors("observed", " + "), vectors("gap", ", "), strict=True
        )
    ]
    columns = [text("Group")]
    for spanner in ("Predicted, %", "Observed, %"):
        columns += [Column("Vector", "vector", spanner), Column("Sum", "number", spanner)]
    columns.append(Column("Gaps, points", "vector"))
    note = (
        f"In the order {fmt.listing([f'“{view.outcome(name)}”' for name in states])}. Sums are taken before rounding."
        f" {reader.gap_note}"
    )
    return Table(f"coherence-{view.number}", view.titled(VECTORS), columns, [Block(None, rows)], [note])
