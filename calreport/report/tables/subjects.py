"""Who was studied, and for how long."""

from calreport import formatting as fmt
from calreport.report.elements import Block, Column, Table, in_parts, text
from calreport.report.view import HIDDEN, Reader, View
from calreport.results import Key, Tally

TARGETS_ACROSS = 5
PERCENTILES = {
    "predicted_p05": "5th",
    "predicted_p25": "25th",
    "predicted_p50": "50th",
    "predicted_p75": "75th",
    "predicted_p95": "95th",
}


def _tallies(reader: Reader, table: str) -> dict[tuple[str | None, str, str | None], Tally]:
    return {(each.target, each.row, each.column): each for each in reader.results.tallies if each.table == table}


def _count(tally: Tally | None) -> str:
    return "0" if tally is None else HIDDEN if tally.value is None else fmt.count(tally.value)


def accounting(reader: Reader) -> list[Table]:
    tallies = _tallies(reader, "accounting")
    tables: list[Table] = []
    for part, targets in in_parts(reader.targets, TARGETS_ACROSS):
        names = [view.spec.name for view in targets]
        reasons = list(dict.fromkeys(row for target, row, _ in tallies if target in names))
        reasons[1:] = sorted(reasons[1:], key=lambda reason: ("prediction time" in reason, reason))
        flow = [
            [
                reason if reason == reasons[0] else f"Less: {reason[0].lower()}{reason[1:]}",
                *(_count(tallies.get((name, reason, None))) for name in names),
            ]
            for reason in reasons
        ]
        flow.append(["In the target’s cohort", *(reader.count(view.key, "n") for view in targets)])
        states = [state for state in reader.results.states if any(state in view.info.states for view in targets)]
        ends = [
            [f"Seen in {state}", *(reader.count(view.key.of(state), "events") for view in targets)] for state in states
        ]
        ends.append(["Unknown (censored earlier)", *(reader.count(view.key, "censored") for view in targets)])
        blocks = [Block("From the data to the cohort", flow), Block("The cohort at the horizon", ends)]
        note = "For a first-event target, a subject is counted in the state of the first event."
        first_exit = any(view.spec.estimand == "first-exit" for view in targets)
        notes = [note] if first_exit and reader.multi_state else []
        tables.append(
            Table(
                f"accounting-{len(tables)}",
                f"Every subject accounted for{part}",
                [text("Subjects"), *map(Column, names)],
                blocks,
                notes,
            )
        )
    return tables


def _with_share(count: float | None, total: float | None, *, hidden: bool) -> str:
    if hidden:
        return HIDDEN
    return f"{fmt.count(count or 0)} ({fmt.percent((count or 0) / total)})" if total else fmt.count(count or 0)


def _quartiles(reader: Reader, view: View, row: str) -> str:
    found = {
        column: each.value
        for (target, name, column), each in _tallies(reader, "quartiles").items()
        if (target, name) == (view.spec.name, row)
    }
    if not found or None in found.values():
        return HIDDEN if found else fmt.ABSENT
    lower, median, upper = (fmt.plain(found[each] or 0.0) for each in ("lower", "median", "upper"))
    return f"{median} ({lower}–{upper})"


def characteristics(reader: Reader) -> list[Table]:
    counts = _tallies(reader, "characteristics")
    tables: list[Table] = []
    measured = dict.fromkeys(row for _, row, _ in _tallies(reader, "quartiles"))
    by_column = [spec.name for spec in reader.study.subgroups if spec.column]
    for part, targets in in_parts(reader.targets, TARGETS_ACROSS):
        blocks = []
        for name in dict.fromkeys([*by_column, *measured, *(row for _, row, _ in counts)]):
            rows = (
                [["Median (quartiles)", *(_quartiles(reader, view, name) for view in targets)]]
                if name in measured
                else []
            )
            groups = [
                group for view in targets for each in view.groupings if each.name == name for group in each.groups
            ]
            for group in dict.fromkeys([*groups, *(column for _, row, column in counts if row == name)]):
                cells = []
                for view in targets:
                    size, tally = (
                        reader.table.get(view.key.within(name, group), "n"),
                        counts.get((view.spec.name, name, group)),
                    )
                    value, hidden = (tally.value, tally.value is None) if tally else (size.estimate, size.hidden)
                    cells.append(_with_share(value, reader.table.value(view.key, "n"), hidden=hidden))
                rows.append([group or "", *cells])
            blocks.append(Block(name, rows))
        columns = [text("Characteristic"), *(Column(view.spec.name) for view in targets)]
        tables.append(Table(f"characteristics-{len(tables)}", f"Characteristics of the cohort{part}", columns, blocks))
    return tables


def transitions(reader: Reader) -> Table:
    rows = [
        [source, destination or "", _count(each)]
        for (_, source, destination), each in _tallies(reader, "transitions").items()
    ]
    return Table(
        "transitions",
        "Transitions seen over all follow-up",
        [text("From"), text("To"), Column("Transitions")],
        [Block(None, rows)],
    )


def follow_up(reader: Reader) -> Table:
    weighted, rows = reader.has("weight_max"), []
    for view in reader.targets:
        whole, size, censored = (
            Key(view.spec.name),
            reader.table.value(view.key, "n"),
            reader.table.get(view.key, "censored"),
        )
        row = [view.spec.name, _with_share(censored.estimate, size, hidden=censored.hidden)]
        row += [
            reader.share(whole, "lost_by_half"),
            reader.share(whole, "lost_by_horizon"),
            reader.count(view.key, "at_risk"),
        ]
        rows.append(
            row
            + [
                reader.cell(whole, each, fmt.decimal)
                for each in ("weight_median", "weight_p99", "weight_max")
                if weighted
            ]
        )
    columns = [text("Target"), Column("State unknown at the horizon")]
    columns += [
        Column("Half the horizon", spanner="Lost, %, by"),
        Column("The horizon", spanner="Lost, %, by"),
        Column("At risk at the horizon"),
    ]
    columns += [
        Column(label, spanner="Censoring weights") for label in ("Median", "99th centile", "Largest") if weighted
    ]
    note = (
        "Lost: the reverse Kaplan-Meier estimate, which is the share who would have been lost had no event ended their"
        " follow-up first."
    )
    if weighted:
        note += " Weights: how many subjects each one with a known state stands for."
    return Table("follow-up", "Completeness of follow-up", columns, [Block(None, rows)], [note])


def spread(reader: Reader) -> Table:
    def row(view: View, key: Key) -> list[str]:
        centiles = [reader.cell(key, each, lambda value: fmt.points(value, signed=False)) for each in PERCENTILES]
        means = [reader.share(key, "predicted"), reader.share(key, "predicted_trimmed")]
        return [view.outcome(key.destination or ""), *centiles, *means, reader.count(key, "certain")]

    columns = [text("Outcome"), *(Column(label, spanner="Centile, %") for label in PERCENTILES.values())]
    columns += [Column("All", spanner="Mean, %"), Column("Trimmed", spanner="Mean, %"), Column("Exactly 0 or 1")]
    note = "Trimmed: without the 2% of predictions that lie farthest from the median."
    return Table("spread", "Distribution of the predictions", columns, reader.by_outcome(row), [note])
