"""Who was studied, and for how long."""

from collections.abc import Sequence

from calreport import formatting as fmt
from calreport.report.elements import Block, Cell, Column, Number, Table, text
from calreport.report.tables.measures import stub
from calreport.report.view import Reader, View, firsts
from calreport.results import Tally

#: The cohorts that the tables of accounts and of characteristics have room for, and the groups listed of one grouping.
ACCOUNTS_ACROSS, COHORTS_ACROSS, LISTED_GROUPS = 7, 4, 12


def _tallies(view: View, table: str) -> list[Tally]:
    return [
        each for each in view.reader.results.tallies if each.table == table and each.place.cohort == view.place.cohort
    ]


def _count(tally: Tally, total: float | None = None) -> Number:
    return Number(tally.value, "count", total=total, hidden=tally.value is None)


def populations(reader: Reader) -> list[View]:
    """One cohort of each set that has the same subjects: that with the longest horizon."""

    def subjects(view: View) -> tuple:
        counted = tuple((each.row, each.value) for each in _tallies(view, "accounting"))
        return view.origin, view.window.landmark, view.size, counted

    sets: dict[tuple, list[View]] = {}
    for view in reader.cohorts:
        sets.setdefault(subjects(view), []).append(view)
    return [max(own, key=lambda view: view.window.horizon) for own in sets.values()]


def _population_label(view: View, every: Sequence[View]) -> str:
    if len(every) == 1:
        return "Cohort"
    if len({(each.origin, each.window.landmark) for each in every}) < len(every):
        return view.cohort_label
    return f"{view.origin} at {view.landmark}" if len({each.origin for each in every}) > 1 else f"At {view.landmark}"


def _spaced(every: list[View], most: int) -> tuple[list[View], list[str]]:
    """As many cohorts as a table has columns for, from the first to the last, and its note on the rest."""
    if len(every) <= most:
        return every, []
    shown = [every[round(index * (len(every) - 1) / (most - 1))] for index in range(most)]
    return shown, [f"{most} of the {len(every)} cohorts are shown; results.json has them all."]


def accounting(reader: Reader) -> Table:
    """Only where somebody in the data is not in a cohort."""
    every = populations(reader)
    views, notes = _spaced(every, ACCOUNTS_ACROSS)
    by_view = [{each.row: each for each in _tallies(view, "accounting")} for view in views]
    kinds = firsts((each for own in by_view for each in own.values() if each.value != 0), lambda each: each.row)
    rows: list[list[Cell]] = []
    for kind in kinds:
        counts = [_count(own[kind.row]) if kind.row in own else Number(0, "count") for own in by_view]
        rows.append([kind.row if kind.reason == "total" else f"Less: {fmt.uncapital(kind.row)}", *counts])
    rows.append(["Analysed", *(reader.cell(view.place.of(None), "n") for view in views)])
    columns = [text(reader.nouns.capitalize()), *(Column(_population_label(view, every)) for view in views)]
    return Table(
        "accounting", "From the data to the cohort", columns, [Block(None, rows if len(kinds) > 1 else [])], notes
    )


def _described(view: View) -> dict[tuple[str, str], Cell]:
    """Cells by characteristic and row."""
    reader, cells = view.reader, dict[tuple[str, str], Cell]()
    quartiles: dict[str, dict[str | None, Tally]] = {}
    for each in _tallies(view, "quartiles"):
        quartiles.setdefault(each.row, {})[each.column] = each
    for name, own in quartiles.items():
        median, unit = own["median"], own["median"].unit
        label = f"Median (quartiles), {unit}" if unit else "Median (quartiles)"
        cells[name, label] = Number(
            median.value, "number", own["lower"].value, own["upper"].value, hidden=median.value is None
        )
    of_predictions = {each.name for each in reader.study.subgroups if each.predicted}
    for grouping in view.groupings:
        if grouping.name in of_predictions:
            continue
        if len(grouping.groups) > LISTED_GROUPS:
            cells[grouping.name, "Groups"] = Number(len(grouping.groups), "count")
            continue
        for group in grouping.groups:
            size = reader.table.get(view.place.of(None).within(grouping.name, group), "n")
            cells[grouping.name, group] = Number(
                size.estimate, "count", total=view.size, hidden=size.hidden, source=size
            )
    for each in _tallies(view, "characteristics"):
        cells[each.row, each.column or ""] = _count(each, view.size)
    return cells


def characteristics(reader: Reader) -> Table:
    every = populations(reader)
    views, notes = _spaced(every, COHORTS_ACROSS)
    described = [_described(view) for view in views]
    levels: dict[str, list[str]] = {each.name: [] for each in reader.study.subgroups}
    for name, level in dict.fromkeys(key for own in described for key in own):
        levels.setdefault(name, []).append(level)
    rows: list[list[Cell]] = []
    for name, own_levels in levels.items():
        for index, level in enumerate(own_levels):
            rows.append(["" if index else name, level, *(own.get((name, level), "") for own in described)])
    columns = [text("Characteristic"), text("")]
    for view in views:
        size = "" if view.size is None else f" (n\u00a0=\u00a0{fmt.count(view.size)})"
        columns.append(Column(_population_label(view, every) + size))
    if reader.study.data.weights:
        notes.append("Counts and their shares are of the sample, without weights.")
    if reader.results.imputations > 1:
        notes.append("Counts are means over the imputations.")
    return Table("characteristics", "Characteristics of the cohort", columns, [Block(None, rows)], notes)


def follow_up(reader: Reader) -> Table:
    rows: list[list[Cell]] = []
    for view in reader.cohorts:
        run, cohort = view.place.of(None), view.place.cohort
        censored = reader.table.get(run, "censored")
        row: list[Cell] = [view.cohort_label, reader.cell(run, "n")]
        row += [reader.cell(cohort, "patients"), reader.cell(cohort, "clusters"), reader.cell(run, "effective_n")]
        row.append(Number(censored.estimate, "count", total=view.size, hidden=censored.hidden, source=censored))
        row += [reader.cell(cohort, "lost_by_half"), reader.cell(run, "at_risk")]
        for statistic in ("median_follow_up", "prediction_age_p50"):
            time = reader.table.value(cohort, statistic)
            row.append(reader.cell(cohort, statistic) if time is None else view.span(time))
        rows.append(row)
    labels = [reader.nouns.capitalize(), "Patients", "Clusters", "Effective size", "Censored", "Censored by halfway, %"]
    labels += ["At risk at the horizon", "Median follow-up", "Median age of predictions"]
    note = (
        "Censored: follow-up ended before the horizon, with the outcome unknown. The share censored by halfway and the"
        " median follow-up are by reverse Kaplan-Meier."
    )
    return Table("follow-up", "Size and follow-up", [text("Target"), *map(Column, labels)], [Block(None, rows)], [note])


def transitions(reader: Reader) -> Table:
    rows: list[list[Cell]] = [
        [each.row, each.column or "", _count(each)] for each in reader.results.tallies if each.table == "transitions"
    ]
    columns = [text("From"), text("To"), Column("Transitions")]
    return Table("transitions", "Transitions seen over all follow-up", columns, [Block(None, rows)])


def spread(reader: Reader, views: Sequence[View]) -> Table:
    """The predictions' centiles, and what the observed probability would be by two wrong methods."""
    centiles = {"5th": "predicted_p05", "50th": "predicted_p50", "95th": "predicted_p95"}
    others = {
        "predicted": Column("Mean", spanner="Predictions, %"),
        "predicted_trimmed": Column("Trimmed", spanner="Predictions, %"),
        "observed": Column("As reported", spanner="Observed, %"),
        "observed_naive": Column("Events over all", spanner="Observed, %"),
        "observed_km": Column("1 − KM", spanner="Observed, %"),
    }
    columns = [stub(reader, views), *(Column(label, spanner="Predictions, %") for label in centiles), *others.values()]
    blocks = reader.blocks(
        views, lambda view: [reader.cell(view.place, each) for each in (*centiles.values(), *others)]
    )
    note = (
        "5th, 50th and 95th are centiles. Trimmed: the mean without the 2% farthest from the median. 1 − KM, one minus"
        " Kaplan-Meier, is given where a competing event was seen."
    )
    return Table("spread", "The spread of the predictions, and two mistaken estimates", columns, blocks, [note])


def inputs(reader: Reader) -> Table:
    rows = [[each.name, each.sha256] for each in reader.results.provenance.inputs]
    return Table("inputs", "Input files", [text("File"), Column("SHA-256", "code")], [Block(None, rows)])


def readings(reader: Reader) -> Table:
    """Columns that were read alike share a row."""
    by_column: dict[tuple[str, str | None], list[str]] = {}
    for each in reader.results.provenance.readings:
        by_column.setdefault((each.file, each.column), []).append(each.text)
    files: dict[str, dict[str, list[str]]] = {}
    for (file, column), texts in by_column.items():
        files.setdefault(file, {}).setdefault(" ".join(texts), []).append(column or "The file")
    blocks = [Block(file, [[", ".join(names), how] for how, names in own.items()]) for file, own in files.items()]
    return Table("readings", "How each file and column was read", [text("Column"), text("Read as")], blocks)
