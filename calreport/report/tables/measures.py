"""The calibration line and curve, discrimination, net benefit, and models side by side."""

from collections.abc import Iterable

from calreport import formatting as fmt
from calreport.report.elements import Block, Column, Table, estimate, text
from calreport.report.view import Reader, View
from calreport.results import Estimate, Key

DIFFERENCES = {
    "gap_difference": "gap, points",
    "auc_difference": "AUC",
    "brier_difference": "Brier score",
    "scaled_brier_difference": "scaled Brier score",
    "net_benefit_difference": "net benefit",
}


def _overall_rows(reader: Reader, statistics: Iterable[str]) -> list[Estimate]:
    return [row for statistic in statistics for row in reader.table.rows(statistic, grouping=None)]


def _per_hundred(reader: Reader, key: Key, statistic: str) -> list[str]:
    return [reader.share(key, statistic), reader.interval(key, statistic, reader.unsigned)]


def line(reader: Reader) -> Table:
    def row(view: View, key: Key) -> list[str]:
        return [
            view.outcome(key.destination or ""),
            *reader.with_interval(key, "intercept", signed=True),
            *reader.with_interval(key, "slope"),
        ]

    columns = [
        text("Outcome"),
        *estimate("Intercept", reader.level),
        *estimate("Slope", reader.level),
    ]
    scale = "logit" if reader.settings.link == "logit" else "complementary log-log"
    note = (
        f"On the {scale} scale; ideally 0 and 1. The intercept is fitted with the slope held at 1; above zero, the"
        " model underpredicts."
    )
    return Table(
        "line",
        "Calibration intercept and slope",
        columns,
        reader.by_outcome(row),
        [note, *reader.reasons(_overall_rows(reader, ["intercept", "slope"]))],
    )


def distances(reader: Reader) -> Table:
    names = {"ici": "ICI, points", "e50": "E50, points", "e90": "E90, points"}

    def row(view: View, key: Key) -> list[str]:
        return [
            view.outcome(key.destination or ""),
            *(cell for each in names for cell in _per_hundred(reader, key, each)),
        ]

    columns = [text("Outcome"), *(column for label in names.values() for column in estimate(label, reader.level))]
    note = (
        "The mean (ICI), median (E50) and 90th centile (E90) over subjects of the distance between the curve and the"
        " prediction. Noise alone makes them larger than zero, most of all in small samples."
    )
    return Table(
        "distances",
        "Distance between the calibration curve and the predictions",
        columns,
        reader.by_outcome(row),
        [note, *reader.reasons(_overall_rows(reader, ["ici"]))],
    )


def _accuracy_columns(reader: Reader) -> list[Column]:
    return [
        column for label in ("AUC", "Brier score", "Scaled Brier score") for column in estimate(label, reader.level)
    ]


def _accuracy_cells(reader: Reader, key: Key) -> list[str]:
    return [
        *reader.with_interval(key, "auc"),
        *reader.with_interval(key, "brier", 3),
        *reader.with_interval(key, "scaled_brier"),
    ]


def accuracy(reader: Reader) -> Table:
    blocks = reader.by_outcome(lambda view, key: [view.outcome(key.destination or ""), *_accuracy_cells(reader, key)])
    note = (
        "AUC: 0.5 is chance and 1 is perfect. Brier score: lower is better. Scaled Brier score: 0 is as good as"
        " predicting the observed probability for everybody, and 1 is perfect."
    )
    return Table(
        "accuracy",
        "Discrimination and overall accuracy",
        [text("Outcome"), *_accuracy_columns(reader)],
        blocks,
        [note, *reader.reasons(_overall_rows(reader, ["auc"]))],
    )


def group_accuracy(view: View) -> Table:
    reader, groups = view.reader, list(view.groups())[1:]
    blocks = [
        Block(view.outcome(name), [[label, *_accuracy_cells(reader, key.of(name))] for label, key in groups])
        for name in view.distinct
    ]
    notes = reader.reasons(row for row in view.rows("auc") if row.group is not None)
    return Table(
        f"group-accuracy-{view.number}",
        view.titled("Discrimination and accuracy by subgroup"),
        [text("Group"), *_accuracy_columns(reader)],
        blocks,
        notes,
    )


def net_benefit(reader: Reader) -> Table:
    blocks = [
        Block(
            view.heading,
            [
                [
                    view.outcome(row.destination or ""),
                    fmt.plain_percent(row.threshold or 0),
                    *_per_hundred(reader, row.key, "net_benefit"),
                    *_per_hundred(reader, row.key, "net_benefit_all"),
                ]
                for row in view.rows("net_benefit")
            ],
        )
        for view in reader.views
    ]
    columns = [
        text("Outcome"),
        Column("Threshold"),
        *estimate("Treat by the model", reader.level),
        *estimate("Treat all", reader.level),
    ]
    note = (
        "True positives per 100 subjects, less false positives weighted by the odds of the threshold. Treating none has"
        " a net benefit of 0."
    )
    return Table(
        "net-benefit",
        "Net benefit per 100 subjects",
        columns,
        blocks,
        [note, *reader.reasons(reader.table.rows("net_benefit"))],
    )


def _compared(reader: Reader, key: Key, statistic: str) -> list[str]:
    own = statistic.removesuffix("_difference")
    sides = [key._replace(model=model, versus=None) for model in (key.model, key.versus)]
    if own == "gap":
        return [
            *(reader.gap(side) for side in sides),
            reader.gap(key, statistic),
            reader.gap_interval(key, statistic, margin=False),
        ]
    if own == "net_benefit":
        return [
            *(reader.share(side, own) for side in sides),
            reader.gap(key, statistic),
            reader.gap_interval(key, statistic, margin=False),
        ]
    return [
        *(reader.with_interval(side, own, 3)[0] for side in sides),
        *reader.with_interval(key, statistic, 3, signed=True),
    ]


def models(reader: Reader) -> list[Table]:
    tables: list[Table] = []
    for target, first, second in dict.fromkeys(
        (row.target, row.model, row.versus) for row in reader.table.rows("gap_difference")
    ):
        view, blocks = reader.view_of(Key(target, first)), []
        for name in view.destinations:
            rows = []
            for statistic, label in DIFFERENCES.items():
                for row in view.rows(statistic, destination=name, versus=second):
                    at = f" per 100, at {fmt.plain_percent(row.threshold)}" if row.threshold else ""
                    rows.append([f"{label[0].upper()}{label[1:]}{at}", *_compared(reader, row.key, statistic)])
            blocks.append(Block(view.outcome(name), rows))
        columns = [
            text("Measure"),
            Column(first or ""),
            Column(second or ""),
            *estimate("First less second", reader.level),
        ]
        note = (
            f"Differences are paired, on the same subjects. {reader.gap_note} Two gaps differ only by the models’ mean"
            " predictions; the better one is nearer zero."
        )
        tables.append(
            Table(f"models-{len(tables)}", f"“{first}” and “{second}” side by side: {target}", columns, blocks, [note])
        )
    return tables
