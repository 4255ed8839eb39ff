"""Where the appendix answers the items of the TRIPOD+AI checklist."""

from calreport.report.elements import Block, Cell, Paragraph, Section, See, Table, text
from calreport.report.view import Reader

PERFORMANCE = ["section-overall", "section-curves", "section-subgroups", "section-performance"]


def tripod(reader: Reader) -> Section:
    own, results = reader.study.report.text, reader.results
    # The item, its topic, where the report speaks to it, and what is left to the authors.
    items: list[tuple[str, str, list[str], str]] = [
        ("5a, 5b", "Source and dates of the data", ["section-subjects"] if own.data_source else [], ""),
        ("7", "Preparation of the data", ["table-readings"], "Cleaning before this analysis."),
        ("8a", "Outcome and horizon", ["section-subjects"], "How outcomes were assessed."),
        ("10, 21", "Study size, and events", ["table-follow-up", "table-overall"], "How the size was decided."),
        ("11, 20a", "Missing data, and flow", ["section-subjects"], "Reasons, and earlier exclusions."),
        ("12d, 23b", "Variation between clusters", ["table-centres"] if reader.has("pooled_gap") else [], ""),
        ("12e", "Measures and plots", ["section-methods"], "Why these were chosen."),
        ("12f, 24", "Updating of the model", ["section-update"] if results.updates else [], ""),
        ("12g", "How predictions were made", ["section-subjects"] if own.predictions else [], ""),
        ("14", "Fairness", ["section-subgroups"] if reader.study.subgroups else [], "The approach taken."),
        (
            "18c, 18d",
            "Protocol and registration",
            ["section-provenance"] if results.provenance.plan else [],
            "Where they are.",
        ),
        (
            "20b",
            "Characteristics",
            ["table-characteristics"] if reader.study.subgroups or reader.study.report.characteristics else [],
            "Predictors and treatments not shown.",
        ),
        ("23a", "Performance, with intervals", PERFORMANCE, ""),
        ("25, 26", "Interpretation and limitations", ["section-findings"], "Clinical meaning, and earlier studies."),
    ]
    rows: list[list[Cell]] = [
        [number, topic, See(tuple(anchors)), left] for number, topic, anchors, left in items if anchors
    ]
    said = (
        "An aid to completing the TRIPOD+AI checklist (Collins and others, BMJ 2024;385:e078378), which it does not"
        " replace. The authors must supply every item that is not in the table."
    )
    columns = [text(label) for label in ("Item", "Topic", "In this report", "For the authors")]
    return Section(
        "tripod",
        "TRIPOD+AI cross-reference",
        [Paragraph(said), Table("tripod", "The items that this report speaks to", columns, [Block(None, rows)])],
    )
