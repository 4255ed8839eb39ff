"""The whole cohort's gaps."""

from calreport import formatting as fmt
from calreport.report.elements import Block, Column, Table, estimate, text
from calreport.report.view import Reader, View
from calreport.results import Key


def gap_columns(reader: Reader) -> list[Column]:
    return [
        Column("Events"),
        Column("Predicted, %"),
        *estimate("Observed, %", reader.level),
        *estimate("Gap, points", reader.level),
        *estimate("O/E", reader.level),
    ]


def gap_cells(reader: Reader, key: Key) -> list[str]:
    return [
        reader.count(key, "events"),
        reader.share(key, "predicted"),
        reader.share(key, "observed"),
        reader.interval(key, "observed", reader.unsigned),
        reader.gap(key),
        reader.gap_interval(key),
        *reader.with_interval(key, "oe_ratio"),
    ]


def _gap_note(reader: Reader) -> str:
    return f"{reader.gap_note} Events: subjects seen with the outcome at the horizon. O/E: observed over predicted."


def overall(reader: Reader) -> Table:
    blocks = reader.by_outcome(lambda view, key: [view.outcome(key.destination or ""), *gap_cells(reader, key)])
    return Table(
        "overall",
        "Overall calibration",
        [text("Outcome"), *gap_columns(reader)],
        blocks,
        [_gap_note(reader), *reader.reasons(reader.table.rows("gap", grouping=None))],
    )


def _about(value: float | None) -> str:
    """Rounded up to two digits, so that it never looks like fewer than the study has."""
    if value is None:
        return fmt.ABSENT
    step = 10 ** max(0, len(str(int(value))) - 2)
    return fmt.count(-(-value // step) * step)


def acceptance(reader: Reader) -> Table:
    planning = bool(reader.table.rows("subjects_needed", grouping=None))

    def row(view: View, key: Key) -> list[str] | None:
        if (margin := reader.settings.margin_for(key.destination or "")) is None:
            return None
        gap = reader.table.get(key, "gap")
        cells = [
            view.outcome(key.destination or ""),
            f"±{fmt.plain(100 * margin)}",
            reader.gap(key),
            reader.gap_interval(key),
            reader.verdict(gap),
        ]
        needed, size = reader.table.value(key, "subjects_needed"), reader.table.value(key.of(None), "n")
        enough = needed is not None and size is not None and needed <= size
        plan = "already narrower" if enough else reader.cell(key, "subjects_needed", _about)
        return cells + [plan if gap.verdict == "inconclusive" else ""] * planning

    columns = [
        text("Outcome"),
        Column("Margin, points"),
        Column("Gap, points"),
        Column(f"{reader.level} CI", "interval"),
        text("Verdict"),
    ]
    note = f"{reader.gap_note} Within or outside the margin: the whole interval is."
    if planning:
        note += (
            " Subjects needed: about how many would make the whole interval narrower than the margin, with the same"
            " risk and follow-up. A gap close to the margin stays inconclusive even then."
        )
    notes = [note, *reader.reasons(reader.table.rows("gap", grouping=None))]
    return Table(
        "acceptance",
        "Acceptance margins and verdicts",
        columns + [Column("Subjects needed")] * planning,
        reader.by_outcome(row),
        notes,
    )


def optimism(reader: Reader) -> Table:
    def row(view: View, key: Key) -> list[str]:
        return [
            view.outcome(key.destination or ""),
            reader.gap(key),
            reader.gap(key, "optimism"),
            reader.gap(key, "gap_corrected"),
            reader.gap_interval(key, "gap_corrected"),
        ]

    columns = [text("Outcome"), Column("Apparent gap"), Column("Optimism"), *estimate("Corrected gap", reader.level)]
    return Table("optimism", "Gaps corrected for optimism", columns, reader.by_outcome(row), [reader.gap_note])


def mistakes(reader: Reader) -> Table:
    blocks = []
    for view in reader.targets:
        keys = {
            name: Key(view.spec.name, model, name)
            for model in reversed(view.spec.predictions)
            for name in view.spec.destinations(model)
        }
        ordered = sorted(keys, key=[*view.info.states, *view.spec.sets].index)
        rows = [
            [
                view.outcome(name),
                *(reader.share(keys[name], each) for each in ("observed", "observed_naive", "observed_km")),
            ]
            for name in ordered
        ]
        blocks.append(Block(view.spec.name if len(reader.targets) > 1 else None, rows))
    wrong = "What a mistake would give, %"
    columns = [
        text("Outcome"),
        Column("Observed, %"),
        Column("Events over all subjects", spanner=wrong),
        Column("Competing events as censored", spanner=wrong),
    ]
    note = "A dash: the mistake does not arise, because the state can be left or no competing event was seen."
    return Table("mistakes", "The observed probability beside two common mistakes", columns, blocks, [note])
