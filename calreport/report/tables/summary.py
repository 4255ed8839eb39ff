"""Page one's table."""

from calreport.report import sentences
from calreport.report.elements import Block, Column, Table, text
from calreport.report.view import Reader, View

#: Rows shown at each step of making page one fit. From the second step, staying in the origin is left out.
ROW_BUDGETS = (40, 40, 14, 10, 6, 3, 1)


def _rows(view: View, destination: str) -> list[list[str]]:
    reader, key = view.reader, view.key.of(destination)

    def row(label: str, statistic: str, means: list[str]) -> list[str]:
        verdict = [reader.verdict(reader.table.get(key, statistic))] if reader.settings.margin else []
        return [label, *means, reader.gap(key, statistic), reader.gap_interval(key, statistic), *verdict]

    rows = [row(view.outcome(destination), "gap", [reader.share(key, "predicted"), reader.share(key, "observed")])]
    if _informative(view, destination):
        rows.append(row("… allowing for informative censoring", "gap_adjusted", ["", ""]))
    if reader.table.value(key, "gap_corrected") is not None:
        rows.append(row("… corrected for optimism", "gap_corrected", ["", ""]))
    return rows


def _informative(view: View, destination: str) -> bool:
    findings = view.reader.results.findings
    return any(each.code == "informative-censoring" and each.key == view.key.of(destination) for each in findings)


def headline(reader: Reader, squeeze: int = 0) -> Table:
    budget = ROW_BUDGETS[squeeze]
    every = [(view, name) for view in reader.views for name in view.destinations]
    wanted = [(view, name) for view, name in every if squeeze < 2 or name != view.origin or len(view.destinations) == 1]
    # Where rows must go, those that censoring moves stay.
    chosen = sorted(wanted, key=lambda each: not _informative(*each))[:budget]
    blocks = []
    for view in reader.views:
        rows = [row for name in view.destinations if (view, name) in chosen for row in _rows(view, name)]
        blocks.append(Block(view.label, rows, f"{sentences.definition(view)}; {sentences.cohort_size(view)}"))
    columns = [
        text("Outcome"),
        Column("Predicted, %"),
        Column("Observed, %"),
        Column("Gap, points"),
        Column(f"{reader.level} CI", "interval"),
    ]
    note = f"{reader.gap_note} Gaps are taken before rounding. CI:\u00a0confidence interval."
    if reader.settings.margin:
        set_aside = ", or censoring could change the verdict" * any(gap.note for gap in reader.overall)
        note += f" Inconclusive: the data allow a gap both within and beyond the margin{set_aside}."
    if len(chosen) < len(every):
        note += f" {len(chosen)} of {len(every)} gaps are shown here; all follow in the report."
    return Table(
        "summary",
        "Predicted and observed probabilities",
        columns + [text("Verdict")] * bool(reader.settings.margin),
        blocks,
        [note],
    )
