"""Forest plots of gaps and contrasts, with the margin shaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from calreport import formatting as fmt
from calreport.report.elements import Figure, in_parts
from calreport.report.figures.canvas import (
    GREY,
    INK,
    PALE,
    WIDTH,
    Canvas,
    Panel,
    Style,
    height_of,
    in_percent,
    padded_range,
)
from calreport.report.view import EVERYBODY, HIDDEN, Reader, View
from calreport.results import Estimate, Key

PANELS = 4
#: Lines of text that fit on a page, with room for a caption.
MAX_LINES, LINE_CHARACTERS = 38, 34


@dataclass(frozen=True)
class _Row:
    label: str
    #: None for a heading.
    key: Key | None = None

    @property
    def statistic(self) -> str:
        return "contrast" if self.key and self.key.versus else "gap"


def _pages(rows: list[_Row]) -> list[tuple[str, Sequence[_Row]]]:
    lines = sum(1 + len(row.label) // LINE_CHARACTERS for row in rows)
    return list(in_parts(rows, max(1, MAX_LINES * len(rows) // lines)))


def _by_outcome(view: View, name: str, caption: str, note: str, rows: list[_Row]) -> list[Figure]:
    def figure(index: int, page: Sequence[_Row], names: Sequence[str]) -> Figure:
        panels = [(view.outcome(each), each) for each in names]
        part = f" (part {index + 1} of {len(parts)})" if len(parts) > 1 else ""
        alt = f"Forest plot. {caption}, for {fmt.listing([title for title, _ in panels])}, with their intervals."
        return Figure(
            f"{name}-{view.number}-{index}",
            view.titled(caption) + part,
            note,
            alt,
            lambda style: _draw(style, view.reader, page, panels),
        )

    parts = [(page, names) for _, names in in_parts(view.destinations, PANELS) for _, page in _pages(rows)]
    return [figure(index, *each) for index, each in enumerate(parts)]


def subgroups(view: View) -> list[Figure]:
    reader = view.reader
    note = f"{reader.gap_note} Bars are {reader.level} intervals; an arrow marks one that runs off the scale."
    note += " The margin is shaded." * bool(reader.settings.margin)
    return _by_outcome(view, "forest", "Gaps by subgroup", note, [_Row(*each) for each in view.groups()])


def contrasts(view: View) -> list[Figure]:
    reader, pairs = view.reader, view.rows("contrast", destination=view.destinations[0])
    note = (
        f"Each contrast is the first group’s gap less the second’s, where a gap is {reader.sign}. Thick bars are"
        f" pointwise {reader.level} intervals, and thin bars simultaneous ones; an arrow marks one that runs off the"
        " scale."
    )
    rows = [_Row(f"{row.grouping}: {row.group} vs {row.versus}", row.key) for row in pairs]
    return _by_outcome(view, "contrasts", "Contrasts between groups’ gaps", note, rows) if rows else []


def overall(reader: Reader) -> list[Figure]:
    rows = []
    for view in reader.views:
        rows += [_Row(view.label)] * bool(view.heading) + [
            _Row(view.outcome(name), view.key.of(name)) for name in view.destinations
        ]
    note = f"{reader.gap_note} Bars are {reader.level} intervals." + " The margin is shaded." * bool(
        reader.settings.margin
    )
    alt = "Forest plot of the overall gaps, with their intervals."
    return [
        Figure(
            f"overall-forest-{index}",
            f"The gap for each outcome{part}",
            note,
            alt,
            partial(_draw, reader=reader, rows=page, panels=[("", None)]),
        )
        for index, (part, page) in enumerate(_pages(rows))
    ]


def _draw(style: Style, reader: Reader, rows: Sequence[_Row], panels: Sequence[tuple[str, str | None]]) -> Canvas:
    stub = min(2.15, max(style.measure(row.label) for row in rows)) + 0.15
    labels = [style.wrap(row.label, stub - 0.14) for row in rows]
    width = (WIDTH - stub + 0.08) / len(panels) - 0.2
    titles = [style.wrap(title, width + 0.1) for title, _ in panels]
    top = height_of(*titles) + 0.1 if any(titles) else 0.05
    edges = top + np.cumsum(
        [0, *(height_of(label) + (0.035 if row.key else 0.09) for label, row in zip(labels, rows, strict=True))]
    )
    canvas, middles = Canvas(style, edges[-1] + 0.5), (edges[:-1] + edges[1:]) / 2
    for index, (row, label, middle) in enumerate(zip(rows, labels, middles, strict=True)):
        canvas.text(0.01, middle, label, bold=row.key is None or row.label == EVERYBODY)
        earlier = rows[index - 1].key if index else None
        if earlier and (row.key is None or row.key.grouping != earlier.grouping):
            canvas.line([0, WIDTH], [edges[index]] * 2, color=PALE, zorder=0)
    for index, ((_, destination), title) in enumerate(zip(panels, titles, strict=True)):
        keys = [row.key and row.key.of(destination or row.key.destination) for row in rows]
        found = [reader.table.get(key, row.statistic) if key else None for key, row in zip(keys, rows, strict=True)]
        panel = canvas.panel(
            stub + index * (width + 0.2),
            top,
            width,
            edges[-1] - top,
            _scale(reader, [each for each in found if each]),
            (edges[-1], top),
        )
        panel.title(title)
        _marks(panel, reader, found, edges)
        panel.x_axis(signed=True)
    left, right = (fmt.direction(side, reader.results.gap_sign) for side in (-1, 1))
    axis = f"← {left}predicts  ·  {reader.sign}, points  ·  {right}predicts →"
    if rows[0].statistic == "contrast":
        axis = f"Difference in {reader.sign}, points"
    canvas.text((stub + WIDTH) / 2, edges[-1] + 0.36, axis, "center")
    return canvas


def _scale(reader: Reader, rows: list[Estimate]) -> tuple[float, float]:
    """Wide enough for every estimate and for most intervals. One tiny group's interval should not flatten the rest."""
    shown = [row for row in rows if row.estimate is not None]
    margins = [100 * (reader.settings.margin_for(row.destination or "") or 0) for row in rows]
    estimates = in_percent([0, *(row.estimate for row in shown)])
    widest = [reader.table.get(row.key, "simultaneous_contrast") if row.versus else row for row in shown]
    limits = in_percent([each for row in widest for each in (row.lower, row.upper)])
    reach = 3.5 * np.median(np.abs(limits)) if len(shown) > 4 else np.inf
    return padded_range(
        1.1 * estimates,
        np.clip(limits, -reach, reach),
        np.array([-1.2, 1.2]) * max(margins, default=0),
        bounds=(-200, 200),
    )


def _marks(panel: Panel, reader: Reader, rows: list[Estimate | None], edges: np.ndarray) -> None:
    style, (low, high) = panel.canvas.style, panel.axes.get_xlim()
    middles = (edges[:-1] + edges[1:]) / 2
    margins = np.array(
        [
            100 * (reader.settings.margin_for(row.destination or "") or 0) if row and row.statistic == "gap" else 0
            for row in rows
        ]
    )
    if margins.any():
        panel.axes.fill_betweenx(
            np.repeat(edges, 2)[1:-1], -np.repeat(margins, 2), np.repeat(margins, 2), facecolor=style.band, linewidth=0
        )
    panel.axes.axvline(0, color=GREY, linewidth=0.7)
    for statistic, colour, marker, weight in (
        ("simultaneous_contrast", INK, "", 0.5),
        ("contrast", INK, "s", 1.5),
        ("gap", style.accent, "o", 1.5),
    ):
        own = [
            (middle, reader.table.get(row.key, statistic))
            for middle, row in zip(middles, rows, strict=True)
            if row and statistic.endswith(row.statistic) and row.estimate is not None
        ]
        at = np.array([middle for middle, _ in own])
        values, lower, upper = (
            in_percent([getattr(row, each) for _, row in own]) for each in ("estimate", "lower", "upper")
        )
        panel.bars(list(at), list(lower), list(upper), across=True, color=colour, linewidth=weight)
        for x, where, shape in (
            (values, np.ones(len(at), dtype=bool), marker),
            (low, lower < low, "<"),
            (high, upper > high, ">"),
        ):
            if where.any() and shape:
                panel.axes.plot(
                    np.broadcast_to(x, len(at))[where],
                    at[where],
                    marker=shape,
                    markersize=4.2 if shape == marker else 3,
                    color=colour,
                    linestyle="none",
                    clip_on=False,
                )
    for middle, row in zip(middles, rows, strict=True):
        if row and row.estimate is None:
            panel.canvas.text(
                panel.left + panel.width / 2,
                middle,
                HIDDEN if row.hidden else "not estimable",
                "center",
                color=GREY,
                bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.5},
            )
