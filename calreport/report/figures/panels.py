"""The kinds of panel. Each holds its numbers in the units of its axes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from calreport.report.elements import Panel
from calreport.report.figures.marks import Floats, Gaps, bars, corner, draw_gaps, gap_span, round_ticks, span_of
from calreport.report.figures.style import FLAG, GREY, INK, LINE, PALE, REFERENCE, Style, height_of

#: In inches: the width that one tick's label needs, and the tallest axes.
PER_TICK, TALLEST = 0.42, 2.0
#: How many times the usual width makes an interval very wide.
VERY_WIDE = 4
#: In inches, between the models in a forest's row.
SET_SPACING = 0.075
MARGIN_SHADE = "#e4e8ec"


@dataclass(frozen=True)
class Points:
    """Values with their limits, along x."""

    x: Floats
    y: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class Calibration:
    label: str
    curve: Points | None
    groups: Points | None


@dataclass(frozen=True, kw_only=True)
class CurvePanel(Panel):
    """Observed against predicted risk, above a histogram of the predictions."""

    models: Sequence[Calibration]
    #: The edges of the bins, and the density in each.
    histogram: tuple[Floats, Floats] | None = None
    x_label: str = "Predicted, %"
    y_label: str = "Observed, %"
    #: The labels of all the figure's lines, so that each looks the same in every panel.
    order: Sequence[str] = ()

    def height(self, style: Style, width: float) -> float:
        return min(TALLEST, 0.9 * (width - 0.5))

    def draw(self, axes: Axes, style: Style, width: float) -> dict[str, Artist]:
        entries: dict[str, Artist] = {}
        spans = []
        for model in self.models:
            index = self.order.index(model.label) if self.order else 0
            colour = style.colour(index)
            if curve := model.curve:
                if len(self.models) == 1:
                    axes.fill_between(curve.x, curve.lower, curve.upper, color=style.band, linewidth=0)
                (entries[model.label],) = axes.plot(curve.x, curve.y, gid=f"curve-{index}", **style.line(index))
                spans += [curve.x, curve.y]
            if groups := model.groups:
                bars(axes, groups.x, groups.lower, groups.upper, colour=colour)
                (points,) = axes.plot(groups.x, groups.y, gid=f"groups-{index}", **style.marker(index))
                entries.setdefault(model.label, points)
                spans += [groups.x, groups.lower, groups.upper]
        low, high = span_of(spans, 0.04)
        low, high = (0.0 if low < 0.25 * high else low), min(high, 100.0)
        axes.plot([low, high], [low, high], color=GREY, linewidth=0.7, zorder=1.5)
        floor = low - 0.12 * (high - low) if self.histogram else low
        if self.histogram:
            edges, density = self.histogram
            tops = floor + 0.9 * (low - floor) * density / density.max()
            axes.stairs(tops, edges, baseline=floor, fill=True, color=PALE, linewidth=0)
        axes.set(xlim=(low, high), ylim=(floor, high))
        for axis in (axes.xaxis, axes.yaxis):
            round_ticks(axis, min(5, int((width - 0.4) / PER_TICK) + 1))
        ticks = [tick for tick in axes.get_xticks() if low - 1e-9 <= tick <= high + 1e-9]
        axes.set_xticks(ticks)
        axes.set_yticks(ticks)
        corner(axes, "Model\ntoo low", "left", "top")
        corner(axes, "Model\ntoo high", "right", "low")
        return entries if len(self.order) > 1 else {}


@dataclass(frozen=True, kw_only=True)
class GapPanel(Panel):
    """Gaps around zero, with the margin shaded."""

    sets: Sequence[Gaps]
    margin: float
    #: What predictions are, where the gap is above zero.
    above: Literal["low", "high"]

    @property
    def below(self) -> str:
        return "high" if self.above == "low" else "low"

    def height(self, style: Style, width: float) -> float:
        return 1.75

    def _upright(self, axes: Axes) -> None:
        if self.margin:
            axes.axhspan(-self.margin, self.margin, color=MARGIN_SHADE, linewidth=0)
        axes.axhline(0, color=GREY, linewidth=0.7)
        round_ticks(axes.yaxis, 5, signed=True)
        corner(axes, f"Model too {self.above}", "left", "top")
        corner(axes, f"Model too {self.below}", "left", "bottom")


@dataclass(frozen=True, kw_only=True)
class ForestPanel(GapPanel):
    """A row for each label. Positions count the rows from the top."""

    rows: Sequence[str]
    #: The inches that labels may take. Panels beside the first have the same rows, and do not repeat them.
    label_width: float
    labelled: bool = True
    #: The width of the axes, where panels share the figure's labels.
    axes_width: float | None = None
    #: The labels of all the figure's sets, so that each looks the same in every panel.
    order: Sequence[str] = ()

    @property
    def span(self) -> tuple[float, float]:
        """The very wide interval of a tiny group runs off the edge, so that it does not squeeze the others."""
        usual = float(np.nanmedian([0.0, *(width for each in self.sets for width in each.upper - each.lower)]))
        kept = []
        for each in self.sets:
            wide = (each.upper - each.lower > VERY_WIDE * max(usual, self.margin)) & ~each.flagged
            kept.append(
                replace(each, lower=np.where(wide, np.nan, each.lower), upper=np.where(wide, np.nan, each.upper))
            )
        return gap_span(kept, self.margin)

    @property
    def runs_off(self) -> bool:
        low, high = self.span
        return any((each.lower < low).any() or (each.upper > high).any() for each in self.sets)

    def _labels(self, style: Style) -> list[str]:
        return [style.wrap(row, self.label_width) for row in self.rows]

    def _row_heights(self, style: Style) -> Floats:
        least = LINE + 0.015 + 0.06 * max(0, len(self.order) - 1)
        return np.array([max(least, 1.1 * height_of(label)) for label in self._labels(style)])

    def height(self, style: Style, width: float) -> float:
        return max(0.7, float(self._row_heights(style).sum()) + LINE + 0.05)

    def title_width(self, style: Style, width: float) -> float:
        return self.axes_width or width - max(map(style.measure, self._labels(style))) - 0.15

    def draw(self, axes: Axes, style: Style, width: float) -> dict[str, Artist]:
        heights = self._row_heights(style)
        middles = np.cumsum(heights) - heights / 2
        placed = [replace(each, positions=middles[each.positions.astype(int)]) for each in self.sets]
        if self.margin:
            axes.fill_betweenx([0, heights.sum()], -self.margin, self.margin, color=MARGIN_SHADE, linewidth=0)
        axes.plot([0, 0], [0, heights.sum()], color=GREY, linewidth=0.7)
        entries = draw_gaps(axes, style, placed, SET_SPACING, self.order, lying=True)
        low, high = self.span
        for index, gaps in enumerate(placed):
            heads = gaps.positions + SET_SPACING * (index - (len(placed) - 1) / 2)
            for edge, beyond, arrow in ((low, gaps.lower < low, "<"), (high, gaps.upper > high, ">")):
                if beyond.any():
                    axes.plot(
                        np.full(beyond.sum(), edge), heads[beyond], arrow, color=GREY, markersize=4, clip_on=False
                    )
        axes.set_yticks(
            middles if self.labelled else [], self._labels(style) if self.labelled else [], linespacing=1.05
        )
        axes.tick_params(axis="y", length=0, pad=4)
        axes.spines["left"].set_visible(False)
        axes.set(xlim=self.span, ylim=(heights.sum(), -LINE - 0.05))
        round_ticks(axes.xaxis, min(6, int(self.title_width(style, width) / PER_TICK) + 1), signed=True)
        corner(axes, f"← Too {self.below}", "left", "top")
        corner(axes, f"Too {self.above} →", "right", "top")
        return entries


@dataclass(frozen=True, kw_only=True)
class TrendPanel(GapPanel):
    """Gaps along time, or along ordered groups, whose labels are then the `ticks` at 0, 1, 2 and so on."""

    ticks: Sequence[str] = ()

    def draw(self, axes: Axes, style: Style, width: float) -> dict[str, Artist]:
        positions = np.unique(np.concatenate([each.positions for each in self.sets]))
        step = float(np.diff(positions).min()) if len(positions) > 1 else 1.0
        entries = draw_gaps(
            axes,
            style,
            self.sets,
            min(0.15, 0.6 / len(self.sets)) * step,
            [each.label for each in self.sets],
            joined=True,
        )
        axes.set(xlim=(positions[0] - step / 2, positions[-1] + step / 2), ylim=gap_span(self.sets, self.margin, 0.16))
        self._upright(axes)
        if self.ticks:
            widest_word = min(0.9, max(style.measure(word) for tick in self.ticks for word in tick.split())) + 0.08
            every = -(-len(self.ticks) // max(1, int((width - 0.6) / widest_word)))
            room = max(widest_word, every * (width - 0.6) / len(self.ticks)) - 0.06
            axes.set_xticks(range(0, len(self.ticks), every), [style.wrap(each, room) for each in self.ticks[::every]])
        elif (
            (positions[-1] - positions[0]) / step < (width - 0.6) / 0.18
            and np.allclose(positions % 1, 0)
            and positions[-1] < 100
        ):
            axes.set_xticks(positions)
        else:
            round_ticks(axes.xaxis, int(width / (1.3 * PER_TICK)))
        return entries


@dataclass(frozen=True, kw_only=True)
class FunnelPanel(GapPanel):
    """Many groups' gaps against their sizes. Chance alone reaches about `reach` over the root of the size."""

    reach: float
    centre: float
    #: Of the points that are named, by their index.
    names: dict[int, str]

    def height(self, style: Style, width: float) -> float:
        return TALLEST

    def draw(self, axes: Axes, style: Style, width: float) -> dict[str, Artist]:
        (gaps,) = self.sets
        low, high = span_of([gaps.positions])
        sizes = np.linspace(max(low, 0.8 * np.nanmin(gaps.positions)), high, 60)
        for side in (-1, 1):
            axes.plot(
                sizes, self.centre + side * self.reach / np.sqrt(sizes), color=GREY, linewidth=0.8, linestyle="--"
            )
        axes.plot(gaps.positions, gaps.estimate, "o", color=style.accent, markersize=2.6, gid="gaps-0")
        axes.plot(gaps.positions[gaps.flagged], gaps.estimate[gaps.flagged], gid="flagged-0", **FLAG)
        axes.set(xlim=(max(0.0, low), high), ylim=span_of([gaps.estimate, [-self.margin, self.margin]], 0.16))
        for index, name in self.names.items():
            leftward = gaps.positions[index] > (low + high) / 2
            axes.annotate(
                style.wrap(name, width / 3),
                (gaps.positions[index], gaps.estimate[index]),
                (-6 if leftward else 6, 0),
                textcoords="offset points",
                ha="right" if leftward else "left",
                va="center",
            )
        self._upright(axes)
        round_ticks(axes.xaxis, int(width / (1.5 * PER_TICK)))
        return {}


@dataclass(frozen=True)
class Line:
    label: str
    x: Floats
    y: Floats
    #: Which of the style's lines it is, or None for a grey one that is there for reference.
    look: int | None


@dataclass(frozen=True, kw_only=True)
class LinesPanel(Panel):
    lines: Sequence[Line]
    y_span: tuple[float, float]
    steps: bool = False
    #: Positions along x with their labels, where round numbers will not do.
    ticks: Sequence[tuple[float, str]] = ()
    marked: Sequence[float] = ()

    def height(self, style: Style, width: float) -> float:
        return 1.5 + (LINE if self.ticks else 0.0)

    def draw(self, axes: Axes, style: Style, width: float) -> dict[str, Artist]:
        entries: dict[str, Artist] = {}
        references = iter([{"color": GREY, "linewidth": 0.9}, {"color": INK, "linewidth": 0.7, "linestyle": ":"}])
        for line in self.lines:
            look = next(references) | {"gid": REFERENCE} if line.look is None else style.line(line.look)
            if np.count_nonzero(np.isfinite(line.y)) < 6:
                look = look | {"marker": "."}
            (entries[line.label],) = axes.plot(
                line.x, line.y, drawstyle="steps-post" if self.steps else "default", **look
            )
        for position in self.marked:
            axes.axvline(position, color=PALE, linewidth=0.8, zorder=0)
        axes.set(xlim=(0, span_of([line.x for line in self.lines], 0.01)[1]), ylim=self.y_span)
        round_ticks(axes.yaxis, 5)
        if self.ticks:
            axes.set_xticks([position for position, _ in self.ticks], [label for _, label in self.ticks])
        else:
            round_ticks(axes.xaxis, int(width / PER_TICK))
        return {label: line for label, line in entries.items() if label}
