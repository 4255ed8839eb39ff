"""The whole cohort's results on each question, with a row for each outcome, time and model."""

from collections.abc import Sequence

from calreport import formatting as fmt
from calreport.report.elements import Block, Cell, Column, Judged, Table, text
from calreport.report.sentences import models
from calreport.report.sentences.answers import LOOSELY, WIDE_MARGIN_NOTE, answer
from calreport.report.sentences.results import score_places
from calreport.report.view import LONG_TABLE, Reader, View
from calreport.results import Comparison, Place, Question

ANSWER = Column("Answer", "word")
MEASURES = {
    "separation": ("AUC", "auc"),
    "accuracy": ("Brier score", "brier"),
    "average": ("Gap, points", "gap"),
    "benefit": ("Net benefit per 100", "net_benefit"),
}


def stub(reader: Reader, views: Sequence[View]) -> Column:
    """The first column of `Reader.blocks`."""
    if not reader.through_time(views):
        return text("Outcome")
    return text(
        fmt.listing(
            [*(["Target"] if reader.several_cohorts else []), *(["model"] if reader.several_models else [])]
        ).capitalize()
    )


def overall(reader: Reader) -> Table:
    views = reader.views if len(reader.views) <= LONG_TABLE else reader.tabled

    def cells(view: View) -> list[Cell]:
        return [
            reader.cell(view.place, "events"),
            reader.cell(view.place, "predicted"),
            reader.cell(view.place, "observed", interval=True),
            reader.cell(view.place, "gap", interval=True),
            reader.cell(view.place, "oe_ratio", interval=True),
            answer(view, "average"),
        ]

    columns = [stub(reader, views), Column("Events"), Column("Predicted, %")]
    columns += [*map(reader.with_ci, ["Observed, %", "Gap, points", "O/E"]), ANSWER]
    notes = [
        reader.gap_note,
        "O/E: observed over predicted. Events: those seen with the outcome.",
        margins(reader),
        loosely(views, "average"),
    ]
    return Table("overall", "Predicted and observed probabilities", columns, reader.blocks(views, cells), notes)


def loosely(views: Sequence[View], question: Question) -> str:
    if not any(answer(view, question) is LOOSELY for view in views):
        return ""
    return WIDE_MARGIN_NOTE


def margins(reader: Reader) -> str:
    margin = reader.settings.margin
    if isinstance(margin, dict):
        return (
            f"Margins, in points: {fmt.listing([f'{name} ±{fmt.plain(100 * each)}' for name, each in margin.items()])}."
        )
    return f"The margin is ±{fmt.plain(100 * margin)} points." if margin else ""


def _compared_with_gap(reader: Reader, name: str, caption: str, labels: dict[str, str], notes: list[str]) -> Table:
    """The main gap beside other estimates, for the views that have the last of them."""
    last = list(labels)[-1]
    views = [view for view in reader.events if reader.has(last) and reader.table.has(view.place, last)]
    columns = [stub(reader, views), *(reader.with_ci(label) for label in labels.values())]
    blocks = reader.blocks(views, lambda view: [reader.cell(view.place, each, interval=True) for each in labels])
    return Table(name, caption, columns, blocks, [reader.gap_note, *notes])


def adjustment(reader: Reader) -> Table:
    labels = {"gap": "Adjusted gap", "observed_unadjusted": "Plain observed, %", "gap_unadjusted": "Plain gap"}
    caption = "Gaps with and without the adjustment for censoring"
    return _compared_with_gap(reader, "adjustment", caption, labels, ["All other results are the adjusted ones."])


def earlier_adjustment(reader: Reader) -> Table:
    """Results of calreport 0.1.0 have the adjustment as a check beside a plain main estimate."""
    labels = {"gap": "Main gap", "gap_adjusted": "Allowing for informative censoring"}
    return _compared_with_gap(reader, "censoring-check", "Gaps when censoring may depend on predicted risk", labels, [])


def optimism(reader: Reader) -> Table:
    labels = {"gap": "Apparent gap", "optimism": "Optimism", "gap_corrected": "Corrected gap"}
    return _compared_with_gap(reader, "optimism", "Gaps corrected for optimism", labels, [])


def line(reader: Reader) -> Table:
    def cells(view: View) -> list[Cell]:
        values = [reader.cell(view.place, each, interval=True) for each in ("slope", "intercept", "ici")]
        return [*values, reader.cell(view.place, "e90"), answer(view, "range")]

    views = [view for view in reader.tabled if reader.table.has(view.place, "slope")]
    columns = [stub(reader, views), *map(reader.with_ci, ["Slope", "Intercept", "ICI, points"]), Column("E90"), ANSWER]
    scale = "logit" if reader.settings.link == "logit" else "complementary log-log"
    notes = [
        (
            f"Slope and intercept are on the {scale} scale, and ideally 1 and 0. A slope under 1 means predictions that"
            " are too extreme, and an intercept above 0 predictions that are too low. ICI and E90: the mean and 90th"
            " centile of the distance between prediction and curve, which noise alone makes larger than zero."
        ),
        loosely(views, "range"),
    ]
    return Table("line", "Calibration across the range of risk", columns, reader.blocks(views, cells), notes)


def accuracy_cells(view: View, place: Place) -> list[Cell]:
    reader = view.reader
    return [
        reader.cell(place, "auc", interval=True, places=2),
        reader.cell(place, "brier", interval=True, places=score_places(view)),
        reader.cell(place, "scaled_brier", interval=True, places=2),
    ]


def accuracy_columns(reader: Reader) -> list[Column]:
    return [reader.with_ci(label) for label in ("AUC", "Brier score", "Scaled Brier score")]


def accuracy(reader: Reader) -> Table:
    views = [view for view in reader.tabled if reader.table.has(view.place, "auc")]
    blocks = reader.blocks(views, lambda view: [*accuracy_cells(view, view.place), answer(view, "separation")])
    note = (
        "AUC: 0.5 is chance and 1 is perfect. Brier score: the mean squared error. Scaled Brier score: 0 is as good as"
        " giving everybody the observed probability, and 1 is perfect."
    )
    columns = [stub(reader, views), *accuracy_columns(reader), ANSWER]
    return Table("accuracy", "Discrimination and overall accuracy", columns, blocks, [note])


def net_benefit(reader: Reader, views: Sequence[View]) -> Table:
    blocks = []
    for view in views:
        rows: list[list[Cell]] = []
        for index, row in enumerate(reader.table.rows("net_benefit", view.place)):
            rows.append(
                [
                    "" if index else view.label,
                    fmt.plain_percent(row.threshold or 0.0),
                    reader.per_hundred(row.place, "net_benefit", interval=True),
                    reader.per_hundred(row.place, "net_benefit_all"),
                    reader.per_hundred(row.place, "net_benefit_gain", interval=True, signed=True),
                    "" if index else answer(view, "benefit"),
                ]
            )
        blocks.append(Block(None, rows))
    columns = [text("Outcome"), Column("Threshold"), reader.with_ci("By the model"), Column("Treat all")]
    columns += [reader.with_ci("Gain"), ANSWER]
    note = (
        "Those rightly treated, less those treated needlessly weighted by the threshold’s odds. Treating none gives 0."
        " Gain: over the better of treating all and treating none."
    )
    return Table("net-benefit", f"Net benefit per 100 {reader.nouns}", columns, blocks, [note])


def _comparison_row(match: models.Match, comparison: Comparison) -> list[Cell]:
    reader, (label, statistic) = match.view.reader, MEASURES[comparison.measure]
    place = match.view.place._replace(threshold=comparison.threshold)
    places = {"auc": 3, "brier": score_places(match.view)}.get(statistic)
    if comparison.threshold is not None:
        label += f", at {fmt.plain_percent(comparison.threshold)}"
    if comparison.certainty == "unsettled":
        better = Judged("Unsettled", "open")
    else:
        better = Judged(
            f"{comparison.better}, {comparison.certainty}ly", "good" if comparison.certainty == "clear" else "open"
        )
    paired, difference = place._replace(versus=match.versus), f"{statistic}_difference"
    if comparison.measure == "benefit":
        own = [reader.per_hundred(place.by(model), statistic) for model in match.models]
        return [label, *own, reader.per_hundred(paired, difference, interval=True, signed=True), better]
    own = [reader.cell(place.by(model), statistic, places=places) for model in match.models]
    return [label, *own, reader.cell(paired, difference, interval=True, places=places), better]


def side_by_side(reader: Reader, matches: Sequence[models.Match]) -> Table:
    one_pair = len({match.models for match in matches}) == 1
    blocks = [
        Block(
            match.view.shared_label + ("" if one_pair else f": {' against '.join(match.models)}"),
            [_comparison_row(match, each) for each in match.comparisons],
        )
        for match in matches
    ]
    names = matches[0].models if one_pair else ("First", "Second")
    columns = [text("Measure"), *map(Column, names), reader.with_ci("First less second"), text("Better")]
    note = (
        f"Differences are paired, in the same {reader.nouns}. A higher AUC or net benefit is better, as is a lower"
        " Brier score and a gap nearer zero. Slightly: beyond chance, but small."
    )
    return Table("models", "The models side by side", columns, blocks, [note, reader.gap_note])


def main(reader: Reader, views: Sequence[View]) -> Table:
    """A manuscript's one table."""

    def cells(view: View) -> list[Cell]:
        return [
            reader.cell(view.place, "events"),
            reader.cell(view.place, "predicted"),
            reader.cell(view.place, "observed"),
            reader.cell(view.place, "gap", interval=True),
            reader.cell(view.place, "oe_ratio"),
            reader.cell(view.place, "slope", interval=True),
            reader.cell(view.place, "auc", interval=True, places=2),
        ]

    columns = [stub(reader, views), Column("Events"), Column("Predicted, %"), Column("Observed, %")]
    columns += [reader.with_ci("Gap, points"), Column("O/E"), reader.with_ci("Slope"), reader.with_ci("AUC")]
    notes = [reader.gap_note, "O/E: observed over predicted.", margins(reader)]
    return Table("main", "Performance in the validation cohort", columns, reader.blocks(views, cells), notes)
