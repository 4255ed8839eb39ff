"""What tables and figures show is what results.json holds, read here without the report's own code."""

import dataclasses
import io
import json
import re

import docx
import lxml.html
import numpy as np
import pytest
from flawed import SIGNS, broad, flawed, many_horizons
from support import words

import calreport
from calreport.report import documents
from calreport.report.elements import tabulated
from calreport.report.figures import curves, drawing, gaps
from calreport.report.figures.style import Style
from calreport.report.fonts import Fonts
from calreport.report.sentences import problems
from calreport.report.view import Reader
from calreport.results import Description

#: By a column's heading: its statistic, and by what it is multiplied.
COLUMNS = {
    "n": ("n", 1),
    "Pred., %": ("predicted", 100),
    "Obs., %": ("observed", 100),
    "Censored": ("censored", 1),
    "Events": ("events", 1),
    "Predicted, %": ("predicted", 100),
    "Observed, %": ("observed", 100),
    "Gap, points": ("gap", 100),
    "O/E": ("oe_ratio", 1),
    "Slope": ("slope", 1),
    "Intercept": ("intercept", 1),
    "ICI, points": ("ici", 100),
    "E90": ("e90", 100),
    "AUC": ("auc", 1),
    "Brier score": ("brier", 1),
    "Scaled Brier score": ("scaled_brier", 1),
    "Intercept a": ("update_intercept", 1),
    "Slope b": ("update_slope", 1),
}
MAIN = ["Events", "Predicted, %", "Observed, %", "Gap, points", "O/E"]
#: By profile and caption: the columns that a table must have, and the question that its answers are to.
TABLES = {
    "appendix": {
        "Predicted and observed probabilities": (MAIN, "average"),
        "Calibration across the range of risk": (["Slope", "Intercept", "ICI, points", "E90"], "range"),
        "Discrimination and overall accuracy": (["AUC", "Brier score", "Scaled Brier score"], "separation"),
        "The coefficients of the update": (["Intercept a", "Slope b"], None),
        "Predicted and observed probabilities by group": (
            ["n", "Censored", "Events", "Pred., %", "Obs., %", *MAIN[3:]],
            None,
        ),
    },
    "manuscript": {"Performance in the validation cohort": ([*MAIN, "Slope", "AUC"], None)},
}


class Stored:
    def __init__(self, report):
        self.json = json.loads(report.files(["json"])["results.json"])

    def one(self, key, /, **where):
        where = dict.fromkeys(["destination", "grouping", "group", "versus", "threshold"]) | where
        (found,) = [row for row in self.json[key] if all(row.get(name) == value for name, value in where.items())]
        return found


def tidy(text):
    return " ".join(text.split())


def html_tables(files):
    """Rows of text by caption. A heading is a row of one cell."""
    tables = {}
    for table in lxml.html.fromstring(files["report.html"]).iter("table"):
        caption = tidy("".join(table.xpath("caption/text()")))
        tables[caption] = [[tidy(cell.text_content()) for cell in row] for row in table.iter("tr")]
    return tables


def word_tables(files):
    tables, caption = {}, ""
    for item in docx.Document(io.BytesIO(files["report.docx"])).iter_inner_content():
        if isinstance(item, docx.table.Table):
            rows = [row._tr.tc_lst for row in item.rows]
            tables[caption] = [[tidy("".join(cell.xpath(".//w:t/text()"))) for cell in row] for row in rows]
        else:
            caption = item.text.partition(". ")[2] if item.style.name == "Caption" else ""
    return tables


def assert_shows(cell, row, factor, with_interval):
    """To the last digit that is printed."""
    printed = re.findall(r"[−+]?[\d,]+\.?\d*", cell)
    wanted = [row[key] for key in (("estimate", "lower", "upper") if with_interval else ("estimate",))]
    assert len(printed) == len(wanted), (cell, row)
    for text, value in zip(printed, wanted, strict=True):
        half_digit = 0.5001 * 10.0 ** -len(text.partition(".")[2])
        assert float(text.replace("−", "-").replace(",", "")) == pytest.approx(factor * value, abs=half_digit), (
            cell,
            row,
        )


def place_of(heading, label):
    """In the broad study, whose labels tell their dimensions apart."""
    parts = [*re.findall(r"\w+", heading), label]
    named = {"target": ("Late", "Soon"), "model": ("Plain", "Wild"), "destination": ("Ill", "Dead")}
    place = {key: next(part for part in parts if part in names) for key, names in named.items()}
    if ": " in label:
        place["grouping"], place["group"] = label.split(": ")
    return place


def check_tables(report, profile, read):
    stored, tables = Stored(report), read(report.files(["docx" if read is word_tables else "html"], profile))
    for caption, (labels, question) in TABLES[profile].items():
        header, *rows = tables[caption]
        names = [each.removesuffix(" (95% CI)") for each in header]
        assert set(labels) <= set(names)
        checked = 0
        for row in rows:
            if len(row) == 1:
                heading = row[0]
                continue
            place, checked = place_of(heading, row[0]), checked + 1
            for label in labels:
                (statistic, factor), index = COLUMNS[label], names.index(label)
                at = place | {"destination": None} if statistic in ("n", "censored") else place
                assert_shows(
                    row[index], stored.one("estimates", statistic=statistic, **at), factor, "CI" in header[index]
                )
            if question:
                assert row[-1].rstrip("*").lower().replace(" ", "-") == stored.one("conclusions", **place)[question]
        assert checked == (30 if "by group" in caption else 6)


@pytest.mark.parametrize("read", [html_tables, word_tables])
@pytest.mark.parametrize(
    ("profile", "sign"), [("appendix", SIGNS[0]), ("appendix", SIGNS[1]), ("manuscript", SIGNS[0])]
)
def test_table_cells_are_the_stored_estimates(profile, sign, read):
    check_tables(broad(sign), profile, read)


def test_page_ones_numbers_are_those_of_everybody_and_the_worst_group():
    report = flawed("too low at C")
    (table,) = lxml.html.fromstring(report.html("board")).xpath("//div[contains(@class, 'table-summary')]//table")
    rows = [[tidy(cell.text_content()) for cell in row] for row in table.iter("tr")]
    assert rows[0][1:] == ["Predicted, %", "Observed, %", "Gap, points (95% CI)", "O/E"]
    assert [row[0] for row in rows[1:]] == ["Everybody", "Site: C"]
    for row, group in zip(rows[1:], [{}, {"grouping": "Site", "group": "C"}], strict=True):
        for cell, label in zip(row[1:], MAIN[1:], strict=True):
            statistic, factor = COLUMNS[label]
            assert_shows(
                cell,
                Stored(report).one("estimates", statistic=statistic, destination="Ill", **group),
                factor,
                statistic == "gap",
            )


def test_models_and_contrasts_are_subtracted_the_way_that_their_tables_say():
    report = broad()
    stored, tables = Stored(report), html_tables(report.files(["html"]))
    header, _, *rows = tables["The models side by side"]
    assert header[1:3] == ["Plain", "Wild"]
    brier = next(row for row in rows if row[0] == "Brier score")
    late = {"target": "Late", "destination": "Ill"}
    for cell, model in zip(brier[1:3], header[1:3], strict=True):
        assert_shows(cell, stored.one("estimates", statistic="brier", model=model, **late), 1, False)
    assert_shows(
        brier[3], stored.one("estimates", statistic="brier_difference", model="Plain", versus="Wild", **late), 1, True
    )
    assert brier[4] == "Plain, clearly"
    _, heading, row, *_ = tables["Contrasts between groups’ gaps"]
    label, versus = row[0].split(" vs ")
    assert_shows(
        row[1], stored.one("estimates", statistic="contrast", versus=versus, **place_of(heading[0], label)), 100, True
    )


def test_net_benefit_is_per_hundred_as_its_caption_says():
    report = broad()
    stored, tables = Stored(report), html_tables(report.files(["html"]))
    header, row, *_ = tables["Net benefit per 100 patients"]
    assert header[1:5] == ["Threshold", "By the model (95% CI)", "Treat all", "Gain (95% CI)"]
    place = place_of(row[0], "") | {"threshold": float(row[1].rstrip("%")) / 100}
    for cell, statistic in zip(row[2:5], ("net_benefit", "net_benefit_all", "net_benefit_gain"), strict=True):
        assert_shows(cell, stored.one("estimates", statistic=statistic, **place), 100, statistic != "net_benefit_all")
    compared = next(row for row in tables["The models side by side"] if row[0] == "Net benefit per 100, at 15%")
    place = {"target": "Late", "model": "Plain", "destination": "Ill", "threshold": 0.15}
    assert_shows(compared[1], stored.one("estimates", statistic="net_benefit", **place), 100, False)
    assert_shows(
        compared[3], stored.one("estimates", statistic="net_benefit_difference", versus="Wild", **place), 100, True
    )


def test_the_worked_example_follows_from_the_printed_coefficients_on_a_calculator():
    tables = html_tables(broad().files(["html"]))

    def first_number(cell):
        return float(cell.split()[0].replace("−", "-"))

    caption = next(each for each in tables if each.startswith("A worked example"))
    coefficients = tables["The coefficients of the update"]
    start = coefficients.index([caption.partition(": ")[2]]) + 1
    *rows, rest = tables[caption][1:]
    given, none = np.array([float(row[1]) for row in rows]), float(rest[1])
    intercepts, slopes = ([first_number(row[index]) for row in coefficients[start : start + 2]] for index in (1, 2))
    ratios = np.exp(intercepts + slopes * np.log(given / none))
    assert given.sum() + none == pytest.approx(1)
    assert [float(row[-1]) for row in (*rows, rest)] == pytest.approx([*ratios, 1] / (1 + ratios.sum()), abs=5e-4)


def drawn(report, profile, name):
    figure = next(each for each in documents.compose(Reader(report.results), profile).figures if each.name == name)
    style = Style(Fonts({}), "#1f4e79")
    with style.active():
        return drawing.draw(figure, style)


def plotted(axes, gid):
    (line,) = [each for each in axes.lines if each.get_gid() == gid]
    return line.get_xydata().T


def position_of(axes, label):
    """From 0 to 1 across the axes, and up them."""
    (text,) = [each for each in axes.texts if label in tidy(each.get_text()).lower()]
    return text.get_position()


def check_curve(report, profile, name):
    axes, stored = drawn(report, profile, name).axes[0], Stored(report)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Predicted, %", "Observed, %")
    for kind, gid in (("curve", "curve-0"), ("risk_groups", "groups-0")):
        columns = stored.one("series", kind=kind, destination="Ill")["columns"]
        assert plotted(axes, gid) == pytest.approx(100 * np.array([columns["predicted"], columns["observed"]]))
    # Above the diagonal, more happened than was predicted.
    across, up = position_of(axes, "too low")
    assert up > across
    across, up = position_of(axes, "too high")
    assert up < across


def check_forest(report, profile, name, panel=0):
    """In a study whose predictions are too low at site C."""
    axes, stored = drawn(report, profile, name).axes[panel], Stored(report)
    labels = {tick: label.get_text() for tick, label in zip(axes.get_yticks(), axes.get_yticklabels(), strict=True)}
    shown = {labels[height]: gap for gap, height in plotted(axes, "gaps-0").T}
    wanted = {
        f"{row['grouping']}: {row['group']}" if row["group"] else "Everybody": 100 * row["estimate"]
        for row in stored.json["estimates"]
        if row["statistic"] == "gap"
    }
    assert shown == pytest.approx(wanted)
    assert axes.get_xlabel().lower() == stored.json["gap_sign"].replace("-", " ") + ", points"
    assert axes.get_xlim()[0] < 0 < axes.get_xlim()[1]
    assert (position_of(axes, "too low")[0] > 0.5) == (shown["Site: C"] > 0)
    assert (position_of(axes, "too high")[0] > 0.5) == (shown["Site: C"] < 0)
    assert "Site: C" in [labels[height] for height in plotted(axes, "flagged-0")[1]]


@pytest.mark.parametrize(("profile", "name"), [("board", "summary-0"), ("manuscript", "main")])
def test_a_curve_plots_observed_against_predicted(profile, name):
    check_curve(flawed("too low at C"), profile, name)


@pytest.mark.parametrize("sign", SIGNS)
@pytest.mark.parametrize("where", [("board", "summary-1"), ("manuscript", "main", 1)])
def test_a_forest_plots_each_groups_gap_on_the_side_that_it_names(where, sign):
    check_forest(flawed("too low at C", sign), *where)


@pytest.mark.parametrize("sign", SIGNS)
def test_a_drift_is_drawn_on_page_one_in_its_direction(sign):
    report = flawed("falls behind", sign)
    (axes,) = drawn(report, "board", "summary-1").axes
    rows = [row for row in Stored(report).json["estimates"] if row["statistic"] == "gap" and row["grouping"] == "Year"]
    shown = plotted(axes, "gaps-0")[1]
    assert shown == pytest.approx([100 * row["estimate"] for row in rows])
    assert axes.get_xticklabels()[0].get_text() == "2010"
    assert (position_of(axes, "too low")[1] > 0.5) == (shown[-1] > shown[0])


def test_many_horizons_share_one_figure_in_the_unit_that_they_were_given_in():
    (axes,) = drawn(many_horizons(), "appendix", "over-time").axes
    rows = [row for row in Stored(many_horizons()).json["estimates"] if row["statistic"] == "gap" and not row["group"]]
    assert plotted(axes, "gaps-0") == pytest.approx(
        np.array([[row["horizon"], 100 * row["estimate"]] for row in rows]).T
    )
    assert axes.get_xlabel() == "Years ahead"
    soon = next(view for view in Reader(broad().results).views if view.spec.name == "Soon")
    incidence = curves.follow_up(soon).panels[0]
    assert (incidence.x_label, incidence.lines[0].x[-1]) == ("Months from the prediction", pytest.approx(24))


def test_a_decision_curve_plots_the_stored_net_benefits():
    axes = drawn(broad(), "board", "decisions").axes[0]
    plain, wild = (
        Stored(broad()).one("series", kind="decision", target="Late", model=model, destination="Ill")["columns"]
        for model in ("Plain", "Wild")
    )
    for line, values in zip(axes.lines, [plain["model"], wild["model"], plain["treat_all"]], strict=False):
        assert (
            pytest.approx(100 * np.array([plain["threshold"], values], dtype=float), nan_ok=True) == line.get_xydata().T
        )
    assert [text.get_text() for text in axes.figure.legends[0].texts] == ["Plain", "Wild", "Treat all", "Treat none"]


def check_slope_sentences():
    for flaw, said, unsaid in (
        ("too extreme", "too extreme", "too little"),
        ("too alike", "too little", "too extreme"),
    ):
        report = flawed(flaw)
        slope = Stored(report).one("estimates", statistic="slope", destination="Ill")
        assert slope["upper"] < 1 if flaw == "too extreme" else slope["lower"] > 1
        sentences = [
            report.headline,
            words(report.html("board"), "table[@class='answers']"),
            words(report.html("manuscript"), "p[@class='plain']"),
        ]
        assert all(
            said in each and unsaid not in each.partition("Predictions are too extreme, or")[0] for each in sentences
        )


def test_sentences_about_the_slope_have_its_direction():
    check_slope_sentences()


def _in_place_of(monkeypatch, replacements):
    cell = Reader.cell

    def faulty(self, place, statistic, **options):
        statistic = replacements.get(statistic, statistic)
        return cell(self, place, statistic, **options) if statistic else ""

    monkeypatch.setattr(Reader, "cell", faulty)


def swap_predicted_and_observed(monkeypatch):
    _in_place_of(monkeypatch, {"predicted": "observed", "observed": "predicted"})


def blank_the_auc(monkeypatch):
    _in_place_of(monkeypatch, {"auc": None})


def reverse_the_forests_labels(monkeypatch):
    around = gaps._around_zero
    other = {"low": "high", "high": "low"}
    monkeypatch.setattr(gaps, "_around_zero", lambda view: around(view) | {"above": other[around(view)["above"]]})


def transpose_the_curve(monkeypatch):
    points = curves._points
    monkeypatch.setattr(
        curves, "_points", lambda series: (own := points(series)) and dataclasses.replace(own, x=own.y, y=own.x)
    )


def reverse_the_slope_sentence(monkeypatch):
    claim, other = problems.claim, {"too-extreme": "too-alike", "too-alike": "too-extreme"}

    def faulty(fault, time=""):
        kind = other.get(fault.problem.kind, fault.problem.kind)
        return claim(fault._replace(problem=fault.problem.model_copy(update={"kind": kind})), time)

    monkeypatch.setattr(problems, "claim", faulty)


@pytest.mark.parametrize(
    ("plant", "check"),
    [
        (swap_predicted_and_observed, lambda: check_tables(broad(), "manuscript", html_tables)),
        (blank_the_auc, lambda: check_tables(broad(), "manuscript", word_tables)),
        (reverse_the_forests_labels, lambda: check_forest(flawed("too low at C"), "board", "summary-1")),
        (transpose_the_curve, lambda: check_curve(flawed("too low at C"), "board", "summary-0")),
        (reverse_the_slope_sentence, check_slope_sentences),
    ],
)
def test_these_checks_catch_a_planted_fault(plant, check, monkeypatch):
    check()
    plant(monkeypatch)
    with pytest.raises(AssertionError):
        check()


def test_a_new_statistic_gets_a_table_from_its_description_alone():
    results = flawed("none").results
    described = Description(name="novel", label="Novel index", family="curves", format="points", meaning="A new idea.")
    row = results.table.rows("gap")[0].model_copy(
        update={"statistic": "novel", "estimate": 0.123, "lower": -0.011, "upper": 0.456}
    )
    fields = {name: getattr(results, name) for name in type(results).model_fields}
    extended = type(results)(
        **fields | {"statistics": [*results.statistics, described], "estimates": [*results.estimates, row]}
    )
    page = words(calreport.Report(extended).html(detail="full"))
    assert all(
        each in page for each in ("Novel index, points (95% CI)", "+12.3 (−1.1 to +45.6)", "Novel index: a new idea.")
    )


def test_full_detail_tabulates_every_estimate():
    results = broad().results
    document = documents.compose(Reader(results, full=True), "appendix")
    shown = {(row.place, row.statistic) for row in tabulated([*document.body, *document.annex])}
    assert shown >= {(row.place, row.statistic) for row in results.estimates}
