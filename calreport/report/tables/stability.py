"""The sensitivity checks."""

from calreport import formatting as fmt
from calreport.report.elements import Block, Column, Table, estimate, in_parts, text
from calreport.report.tables.groups import by_group
from calreport.report.view import Reader, View
from calreport.results import Key

CHECKS = {
    "gap_adjusted": ("Allowing for informative censoring", "Adjusted"),
    "gap_without_influential": ("Without the 3 most influential", "Without 3"),
}


def _available(reader: Reader) -> list[str]:
    return [each for each in CHECKS if any(not row.hidden for row in reader.table.rows(each))]


def overall(reader: Reader) -> Table:
    checks = _available(reader)

    def row(view: View, key: Key) -> list[str] | None:
        cells = [cell for each in ("gap", *checks) for cell in (reader.gap(key, each), reader.gap_interval(key, each))]
        return [view.outcome(key.destination or ""), *cells] if checks else None

    labels = ["Main estimate", *(CHECKS[each][0] for each in checks)]
    columns = [text("Outcome"), *(column for label in labels for column in estimate(label, reader.level))]
    notes = [reader.gap_note, *reader.reasons(row for each in checks for row in reader.table.rows(each, grouping=None))]
    return Table("stability", "Overall gaps under the sensitivity checks", columns, reader.by_outcome(row), notes)


def groups(view: View) -> list[Table]:
    reader, checks = view.reader, _available(view.reader)
    if not (checks and view.groupings):
        return []
    meanings = [f"{CHECKS[each][1]}: {CHECKS[each][0][0].lower()}{CHECKS[each][0][1:]}." for each in checks]
    return by_group(
        view,
        "group-stability",
        "Subgroup gaps under the sensitivity checks",
        view.distinct,
        3,
        lambda label: [Column(each, spanner=label) for each in ("Main", *(CHECKS[check][1] for check in checks))],
        lambda key: [reader.gap(key, each) for each in ("gap", *checks)],
        [" ".join([reader.gap_note, *meanings, "A dash: not estimable, or the check does not apply."])],
    )


def cut_shifts(view: View) -> list[Table]:
    reader = view.reader
    tables: list[Table] = []
    shifts = [row for row in view.rows("n_shifted_cut") if not row.hidden]
    for part, outcomes in in_parts(view.distinct if shifts else [], 3):
        blocks = []
        for grouping, cut in dict.fromkeys((row.grouping, row.versus) for row in shifts):
            own, rows = [row for row in shifts if (row.grouping, row.versus) == (grouping, cut)], []
            planned = float((cut or "").replace(fmt.MINUS, "-"))
            for group in dict.fromkeys(row.group for row in own):
                keys = {row.threshold or 0.0: row.key for row in own if row.group == group} | {
                    planned: view.key.within(grouping, group)
                }
                for value, key in sorted(keys.items()):
                    size, statistic = ("n", "gap") if value == planned else ("n_shifted_cut", "gap_shifted_cut")
                    gaps = [
                        cell
                        for name in outcomes
                        for cell in (reader.gap(key.of(name), statistic), reader.gap_interval(key.of(name), statistic))
                    ]
                    label = (
                        f"{group}, as planned" if value == planned else f"{group}, with the cut at {fmt.plain(value)}"
                    )
                    rows.append([label, reader.count(key, size), *gaps])
            blocks.append(Block(f"{grouping}, the cut at {cut}", rows))
        columns = [
            text("Band beside the cut"),
            Column("Subjects"),
            *(column for name in outcomes for column in estimate(view.outcome(name), reader.level)),
        ]
        note = (
            "A sensitivity check, not a search for the best cut. Each band’s other end stays as planned."
            f" {reader.gap_note}"
        )
        tables.append(
            Table(
                f"cuts-{view.number}-{len(tables)}",
                view.titled("Gaps with each cut point moved") + part,
                columns,
                blocks,
                [note],
            )
        )
    return tables
