"""State probabilities and follow-up over time, and the gap across horizons or landmarks."""

from typing import Literal

import numpy as np

from calreport import formatting as fmt
from calreport.report.elements import Figure, in_parts
from calreport.report.figures.canvas import (
    GREY,
    INK,
    MARKERS,
    Canvas,
    Panel,
    Style,
    grid,
    height_of,
    in_percent,
    legend_layout,
    padded_range,
    round_ticks,
    spread_apart,
)
from calreport.report.house_style import tint
from calreport.report.view import Reader, View
from calreport.results import Key


def incidence(view: View) -> list[Figure]:
    reader, key = view.reader, Key(view.spec.name)
    at_risk, followed = reader.series("at_risk", key), reader.series("follow_up", key)
    if at_risk is None or followed is None:
        return []
    stacked = len(view.info.states) - len(view.info.absorbing) > 1
    names = view.info.states if stacked else view.info.absorbing
    curves = {
        name: in_percent(series.columns["probability"])
        for name in names
        if (series := reader.series("state", key.of(name)))
    }
    curves = {name: curve for name, curve in curves.items() if curve.any() or not stacked}
    times, horizon = np.array(followed.columns["time"], dtype=float), reader.study.horizon(view.spec)
    coarse = reader.study.report.min_cell > 1
    steps = "default" if coarse else "steps-post"
    ticks = [tick or 0.0 for tick in at_risk.columns["time"]]

    def draw(style: Style) -> Canvas:
        labels = [style.wrap(name, 1.15) for name in curves]
        height = max(1.55, sum(height_of(label) for label in labels))
        canvas = Canvas(style, height + 0.98)
        top = (
            100.0 if stacked or not curves else min(100.0, 1.12 * max(1.0, *(curve.max() for curve in curves.values())))
        )
        main = canvas.panel(0.68, 0.26, 2.75, height, (0, horizon), (0, top))
        main.title("Probability of each state, %" if stacked else "Cumulative incidence, %")
        ends = _stack(main, style, times, curves, None if coarse else "post") if stacked else []
        for index, curve in enumerate(() if stacked else curves.values()):
            main.axes.plot(times, curve, drawstyle=steps, clip_on=False, **style.line(index))
            ends.append(curve[-1])
        if curves:
            places = spread_apart(
                [main.y(end) for end in ends],
                [height_of(label) for label in labels],
                main.top - 0.05,
                main.bottom + 0.05,
            )
            for label, place, end in zip(labels, places, ends, strict=True):
                canvas.line([main.x(horizon) + 0.02, main.x(horizon) + 0.1], [main.y(end), place])
                canvas.text(main.x(horizon) + 0.13, place, label)
        else:
            canvas.text(main.x(horizon / 2), main.y(top / 2), "Not estimable at the horizon", "center", color=GREY)
        main.x_axis(sorted({*ticks, horizon}))
        main.y_axis()
        canvas.text(0, main.bottom + 0.58, "At risk", color=GREY)
        for tick, count in zip(ticks, at_risk.columns["at_risk"], strict=True):
            canvas.text(main.x(tick), main.bottom + 0.58, _compact(count or 0), "center")
        side = canvas.panel(5.1, 0.26, 1.35, height, (0, horizon), (0, 100))
        side.title("Still followed, %")
        side.axes.plot(
            times, in_percent(followed.columns["followed"]), drawstyle=steps, color=INK, linewidth=1.2, clip_on=False
        )
        side.x_axis(round_ticks(0, horizon, 3))
        side.y_axis()
        for panel in (main, side):
            canvas.text(
                panel.x(horizon / 2),
                panel.bottom + 0.33,
                style.wrap(f"Time, {reader.study.time_unit}", 2.7).split("\n")[0],
                "center",
            )
        return canvas

    what = "State probabilities" if stacked else "Cumulative incidence"
    finals = "; ".join(f"{name} {fmt.percent(curve[-1] / 100)}" for name, curve in curves.items()) or "not estimable"
    note = "Time counts from the prediction time. Still followed: the reverse Kaplan-Meier estimate."
    note += " Points in time are joined by straight lines, and chosen so that no small count can be read off." * coarse
    caption = f"{what}, numbers at risk and follow-up" + (f": {view.spec.name}" if len(reader.targets) > 1 else "")
    return [Figure(f"incidence-{view.number}", caption, note, f"{what} over time. At the horizon: {finals}.", draw)]


def _compact(count: float) -> str:
    """Six numbers in the millions would run into one another."""
    return fmt.count(count) if count < 1e6 else f"{fmt.decimal(count / 1e6)} m"


def _stack(
    panel: Panel, style: Style, times: np.ndarray, curves: dict[str, np.ndarray], step: Literal["post"] | None
) -> list[float]:
    """The origin on top. Returns the middle of each band at the horizon."""
    upper, middles = np.full(len(times), 100.0), []
    shades = [
        tint(style.accent, 0.12),
        tint(style.accent, 0.55),
        tint(INK, 0.2),
        tint(style.accent, 0.95),
        tint(INK, 0.45),
        tint(INK, 0.9),
    ]
    for index, curve in enumerate(curves.values()):
        panel.axes.fill_between(
            times, upper - curve, upper, step=step, facecolor=shades[index % len(shades)], linewidth=0
        )
        middles.append(float(upper[-1] - curve[-1] / 2))
        upper = upper - curve
    return middles


def gap_over_time(reader: Reader) -> list[Figure]:
    """A figure for each set of targets that differ only in their horizon, or else in their landmark."""
    study = reader.study
    figures: list[Figure] = []
    families: dict[tuple[str, str, float | None, str], list[View]] = {}
    for view in reader.views:
        families.setdefault(("horizon", view.origin, study.landmark(view.spec), view.spec.estimand), []).append(view)
        if study.landmark(view.spec) is not None:
            families.setdefault(("landmark", view.origin, None, view.spec.estimand), []).append(view)
    for (varying, origin, _, _), views in families.items():
        times = [
            study.horizon(view.spec) if varying == "horizon" else study.landmark(view.spec) or 0.0 for view in views
        ]
        points = [
            (time, view, name)
            for time, view in zip(times, views, strict=True)
            for name in view.destinations
            if reader.table.value(view.key.of(name), "gap") is not None
        ]
        names = [
            name
            for name in dict.fromkeys(name for _, _, name in points)
            if len({time for time, _, each in points if each == name}) > 1
        ]
        for part, outcomes in in_parts(names, 6):
            figures.append(
                _gap_figure(
                    reader,
                    f"gap-over-time-{len(figures)}",
                    f"The gap by {varying}, from “{origin}”{part}",
                    varying,
                    points,
                    list(outcomes),
                )
            )
    return figures


def _gap_figure(
    reader: Reader, name: str, caption: str, varying: str, points: list[tuple[float, View, str]], outcomes: list[str]
) -> Figure:
    models = list(dict.fromkeys(view.model for _, view, _ in points))
    times = sorted({time for time, _, _ in points})
    span = times[-1] - times[0]

    def draw(style: Style) -> Canvas:
        footer = legend_layout(style, models)[1] if len(models) > 1 else 0.0
        titles = [points[0][1].outcome(each) for each in outcomes]
        canvas, boxes = grid(
            style, titles, f"{varying.capitalize()}, {reader.study.time_unit}", "Gap, points", aspect=0.7, footer=footer
        )
        looks = [
            {
                "color": style.line(index)["color"],
                "marker": MARKERS[index % len(MARKERS)],
                "markersize": 4,
                "linestyle": "none",
            }
            for index in range(len(models))
        ]
        for outcome, box in zip(outcomes, boxes, strict=True):
            own = [
                (time, reader.table.get(view.key.of(outcome), "gap")) for time, view, each in points if each == outcome
            ]
            margin = 100 * (reader.settings.margin_for(outcome) or 0)
            limits = padded_range(
                in_percent([each for _, gap in own for each in (gap.lower, gap.upper)]),
                np.array([-margin, margin]),
                bounds=(-100, 100),
            )
            panel = canvas.panel(*box, (times[0] - 0.2 * span, times[-1] + 0.2 * span), limits)
            if margin:
                panel.axes.axhspan(-margin, margin, color=style.band, linewidth=0)
            panel.axes.axhline(0, color=GREY, linewidth=0.7)
            for index, model in enumerate(models):
                at = [time + 0.05 * span * (index - (len(models) - 1) / 2) for time, gap in own if gap.model == model]
                values, lower, upper = (
                    in_percent([getattr(gap, each) for _, gap in own if gap.model == model])
                    for each in ("estimate", "lower", "upper")
                )
                panel.bars(at, list(lower), list(upper), color=looks[index]["color"])
                panel.axes.plot(at, values, **looks[index])
            panel.x_axis(
                [float(f"{time:.4g}") for time in times]
                if np.diff(times).min() > span / 4
                else round_ticks(times[0], times[-1], 3)
            )
            panel.y_axis(signed=True)
        if footer:
            canvas.legend(canvas.height - footer, list(zip(models, looks, strict=True)))
        return canvas

    note = f"{reader.gap_note} Bars are {reader.level} intervals." + " The margin is shaded." * bool(
        reader.settings.margin
    )
    note += " Each landmark has its own cohort, and its own target’s horizon." * (varying == "landmark")
    return Figure(
        name,
        caption,
        note,
        f"{caption}, for {fmt.listing(outcomes)}. The table of overall calibration has the values.",
        draw,
    )
