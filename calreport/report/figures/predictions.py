"""Figures over the scale of predicted risk: histograms, predicted against observed, and calibration curves."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from calreport import formatting as fmt
from calreport.report.elements import Figure, in_parts
from calreport.report.figures.canvas import (
    GREY,
    INK,
    Canvas,
    Panel,
    Style,
    grid,
    in_percent,
    legend_layout,
    padded_range,
)
from calreport.report.house_style import tint
from calreport.report.view import Reader, View
from calreport.results import Series

PANELS = 6
PREDICTED, OBSERVED = "Predicted probability, %", "Observed, %"
#: More lines than this in a panel cannot be told apart.
GROUPS_PER_PANEL = 6
Draw = Callable[[Style, View, Sequence[str]], Canvas]


def _figures(
    view: View, name: str, caption: str, note: str, alt: str, outcomes: Sequence[str], draw: Draw, most: int = PANELS
) -> list[Figure]:
    def figure(index: int, part: str, own: Sequence[str]) -> Figure:
        described = f"{alt}, for {fmt.listing([view.outcome(each) for each in own])}."
        return Figure(
            f"{name}-{view.number}-{index}",
            view.titled(caption) + part,
            note,
            described,
            lambda style: draw(style, view, own),
        )

    return [figure(index, *each) for index, each in enumerate(in_parts(outcomes, most))]


def _with(view: View, *kinds: str) -> list[str]:
    return [name for name in view.distinct if any(view.reader.series(kind, view.key.of(name)) for kind in kinds)]


def _bars(series: Series) -> tuple[np.ndarray, np.ndarray]:
    """Edges, and the share of subjects per bar of the narrowest width, so that merged bars keep their area."""
    edges, counts = (
        in_percent([*series.columns["lower"], series.columns["upper"][-1]]),
        np.array(series.columns["subjects"], dtype=float),
    )
    return edges, 100 * counts / counts.sum() * np.diff(edges).min() / np.diff(edges)


def histograms(view: View) -> list[Figure]:
    def draw(style: Style, view: View, outcomes: Sequence[str]) -> Canvas:
        canvas, boxes = grid(
            style,
            [view.outcome(each) for each in outcomes],
            PREDICTED,
            "Subjects, %",
            aspect=0.5 if len(outcomes) < 4 else 0.7,
        )
        for name, box in zip(outcomes, boxes, strict=True):
            series = view.reader.series("histogram", view.key.of(name))
            assert series is not None
            edges, heights = _bars(series)
            panel = canvas.panel(
                *box, padded_range(edges, edges.mean() + np.array([-0.5, 0.5])), (0, 1.08 * heights.max())
            )
            panel.axes.stairs(heights, edges, fill=True, color=tint(style.accent, 0.55), linewidth=0)
            panel.axes.axvline(
                100 * (view.reader.table.value(view.key.of(name), "predicted") or 0),
                color=INK,
                linewidth=0.9,
                linestyle=(0, (3, 1.5)),
            )
            panel.x_axis()
            panel.y_axis()
        return canvas

    note = "The dashed line is the mean. Each panel has its own scale."
    return _figures(
        view,
        "histograms",
        "Distribution of the predictions",
        note,
        "Histograms of the predictions",
        _with(view, "histogram"),
        draw,
    )


def _square(canvas: Canvas, box: tuple[float, float, float, float], *values: np.ndarray) -> Panel:
    limits = padded_range(*values)
    panel = canvas.panel(*box, limits, limits)
    panel.diagonal()
    panel.y_axis()
    return panel


def agreement(view: View) -> list[Figure]:
    reader = view.reader
    looks: list[dict[str, Any]] = [
        {"marker": "o", "markersize": 3.6, "color": GREY, "markerfacecolor": "white"},
        {"marker": "D", "markersize": 5},
    ]

    def draw(style: Style, view: View, outcomes: Sequence[str]) -> Canvas:
        canvas, boxes = grid(
            style, [view.outcome(each) for each in outcomes], "Mean predicted probability, %", OBSERVED, widest=2.0
        )
        for name, box in zip(outcomes, boxes, strict=True):
            rows = [row for row in view.rows("observed", destination=name) if row.estimate is not None]
            predicted = in_percent([reader.table.value(row.key, "predicted") for row in rows])
            observed, lower, upper = (
                in_percent([getattr(row, each) for row in rows]) for each in ("estimate", "lower", "upper")
            )
            whole = np.array([row.group is None for row in rows])
            reach = np.quantile(upper - lower, 0.75) / 2
            panel = _square(
                canvas,
                box,
                predicted,
                np.maximum(lower, observed - reach),
                np.minimum(upper, observed + reach),
                lower[whole],
                upper[whole],
            )
            for chosen, look in zip((~whole, whole), looks, strict=True):
                colour = look.get("color", style.accent)
                panel.bars(
                    list(predicted[chosen]),
                    list(lower[chosen]),
                    list(upper[chosen]),
                    color=colour,
                    linewidth=0.6 if "color" in look else 1.6,
                )
                panel.axes.plot(
                    predicted[chosen], observed[chosen], linestyle="none", clip_on=False, **(look | {"color": colour})
                )
            panel.x_axis()
        return canvas

    marks = "The diamond is the whole cohort" + (", and each circle a subgroup" if view.groupings else "")
    note = (
        f"{marks}. Bars are {reader.level} intervals, cut off at the panel’s edge. Above the diagonal, the model"
        " underpredicts."
    )
    shown = [name for name in view.distinct if reader.table.value(view.key.of(name), "gap") is not None]
    return _figures(
        view,
        "agreement",
        "Predicted against observed",
        note,
        "Mean predicted against observed probability",
        shown,
        draw,
    )


def _percent_columns(series: Series | None) -> dict[str, np.ndarray]:
    return {name: in_percent(values) for name, values in series.columns.items() if name != "subjects"} if series else {}


def curves(view: View) -> list[Figure]:
    reader = view.reader

    def draw(style: Style, view: View, outcomes: Sequence[str]) -> Canvas:
        canvas, boxes = grid(style, [view.outcome(each) for each in outcomes], PREDICTED, OBSERVED, below=0.34)
        for name, box in zip(outcomes, boxes, strict=True):
            curve, groups = (
                _percent_columns(reader.series(kind, view.key.of(name))) for kind in ("curve", "risk_groups")
            )
            panel = _square(
                canvas, box, *(curve[each] for each in ("predicted", "observed") if curve), *groups.values()
            )
            if curve:
                panel.axes.fill_between(
                    curve["predicted"], curve["lower"], curve["upper"], facecolor=style.band, linewidth=0
                )
                panel.axes.plot(curve["predicted"], curve["observed"], color=style.accent, linewidth=1.5)
            if groups:
                panel.bars(
                    list(groups["predicted"]), list(groups["lower"]), list(groups["upper"]), color=INK, linewidth=0.6
                )
                panel.axes.plot(groups["predicted"], groups["observed"], "o", markersize=3.2, color=INK, clip_on=False)
            histogram = reader.series("histogram", view.key.of(name))
            edges, heights = _bars(histogram) if histogram else (np.array([0.0, 1.0]), np.zeros(1))
            strip = canvas.panel(
                panel.left, panel.bottom + 0.05, panel.width, 0.29, panel.axes.get_xlim(), (0, heights.max() or 1)
            )
            strip.axes.stairs(heights, edges, fill=True, color=tint(INK, 0.35), linewidth=0)
            strip.x_axis()
        return canvas

    note = (
        f"The line is the smoothed curve, with its pointwise {reader.level} band, from the 1st to the 99th centile of"
        " the predictions. Points are estimates in groups of predicted risk, and the histogram shows where the"
        " predictions lie. Above the diagonal, the model underpredicts."
    )
    return _figures(
        view,
        "curves",
        "Calibration curves",
        note,
        "Observed against predicted probability",
        _with(view, "curve", "risk_groups"),
        draw,
    )


def group_curves(view: View) -> list[Figure]:
    """A figure for each grouping, or for each six of its groups."""
    figures: list[Figure] = []
    for number, grouping in enumerate(view.groupings):
        lines = {
            (group, name): _percent_columns(series)
            for group in grouping.groups
            for name in view.distinct
            if (series := view.reader.series("curve", view.key.of(name).within(grouping.name, group)))
        }
        for page, (_, groups) in enumerate(
            in_parts(list(dict.fromkeys(group for group, _ in lines)), GROUPS_PER_PANEL)
        ):
            outcomes = [name for name in view.distinct if any((group, name) in lines for group in groups)]
            caption = f"Calibration curves by {grouping.name}" + ", continued" * bool(page)
            note = (
                f"Shading is each curve’s pointwise {view.reader.level} band. Above the diagonal, the model"
                " underpredicts."
            )
            draw = partial(_draw_group_curves, groups, lines)
            figures += _figures(view, f"group-curves-{number}-{page}", caption, note, caption, outcomes, draw)
    return figures


def _draw_group_curves(
    groups: Sequence[str],
    lines: dict[tuple[str, str], dict[str, np.ndarray]],
    style: Style,
    view: View,
    outcomes: Sequence[str],
) -> Canvas:
    footer, titles = legend_layout(style, groups)[1], [view.outcome(name) for name in outcomes]
    canvas, boxes = grid(style, titles, PREDICTED, OBSERVED, aspect=0.8, footer=footer, widest=1.7)
    for name, box in zip(outcomes, boxes, strict=True):
        own = {index: lines[group, name] for index, group in enumerate(groups) if (group, name) in lines}
        panel = _square(canvas, box, *(line[each] for line in own.values() for each in ("predicted", "observed")))
        for index, line in own.items():
            look = style.line(index)
            panel.axes.fill_between(
                line["predicted"], line["lower"], line["upper"], facecolor=look["color"], alpha=0.1, linewidth=0
            )
            panel.axes.plot(line["predicted"], line["observed"], **look)
        panel.x_axis()
    canvas.legend(canvas.height - footer, [(group, style.line(index)) for index, group in enumerate(groups)])
    return canvas


def decision_curves(target: View) -> list[Figure]:
    reader: Reader = target.reader
    views = [view for view in reader.views if view.spec is target.spec]
    outcomes = list(
        dict.fromkeys(
            name for view in views for name in view.destinations if reader.series("decision", view.key.of(name))
        )
    )
    marker = {"marker": "o", "markersize": 3} if reader.study.report.min_cell > 1 else {}

    def draw(style: Style, own: Sequence[str]) -> Canvas:
        entries: list[tuple[str, dict[str, Any]]] = [
            (view.model, style.line(index) | marker) for index, view in enumerate(views)
        ]
        entries += [
            ("Treat all", {"color": GREY, "linewidth": 1.0, "linestyle": (0, (1, 1.2))} | marker),
            ("Treat none", {"color": GREY, "linewidth": 0.7}),
        ]
        footer = legend_layout(style, [label for label, _ in entries])[1]
        canvas, boxes = grid(
            style,
            [target.outcome(each) for each in own],
            "Threshold, %",
            "Net benefit per 100",
            aspect=0.65,
            footer=footer,
        )
        for name, box in zip(own, boxes, strict=True):
            lines = {
                index: _percent_columns(series)
                for index, view in enumerate(views)
                if (series := reader.series("decision", view.key.of(name)))
            }
            first = next(iter(lines.values()))
            top = max(
                1.0,
                *(np.nanmax(np.append(line[each], 0)) for line in lines.values() for each in ("model", "treat_all")),
            )
            lowest = min(np.nanmin(np.append(line["model"], 0)) for line in lines.values())
            panel = canvas.panel(*box, (0, 1.03 * first["threshold"][-1]), (min(-0.15 * top, 1.1 * lowest), 1.1 * top))
            panel.axes.axhline(0, **entries[-1][1])
            panel.axes.plot(first["threshold"], first["treat_all"], **entries[-2][1])
            for index, line in lines.items():
                panel.axes.plot(line["threshold"], line["model"], **entries[index][1])
            panel.x_axis()
            panel.y_axis()
        canvas.legend(canvas.height - footer, entries)
        return canvas

    note = (
        "A model helps at a threshold only where its line is above both of the others. The table gives intervals at the"
        " study’s thresholds."
    )
    caption = "Decision curves" + (f": {target.spec.name}" if len(reader.targets) > 1 else "")
    return [
        Figure(
            f"decision-{target.number}-{index}",
            caption + part,
            note,
            f"Net benefit against the threshold, for {fmt.listing(list(own))}.",
            partial(draw, own=own),
        )
        for index, (part, own) in enumerate(in_parts(outcomes, PANELS))
    ]
