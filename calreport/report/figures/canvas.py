"""A figure laid out in inches, at the size at which it is printed, so that its text is 9 pt on the page."""

import io
import itertools
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from calreport import formatting as fmt
from calreport.report.fonts import BOLD, Fonts
from calreport.report.house_style import tint
from calreport.report.view import printable

WIDTH = 6.6
TEXT_POINTS = 9
LINE = 1.2 * TEXT_POINTS / 72
INK, GREY, PALE = "#1c2126", "#69727b", "#e3e6e9"
DASHES: list[Any] = ["solid", (0, (4, 1.5)), (0, (1, 1.2)), (0, (6, 1.5, 1, 1.5)), (0, (2.5, 2.5)), (0, (8, 2))]
MARKERS = "osD^vP"


@dataclass(frozen=True)
class Style:
    fonts: Fonts
    accent: str

    def line(self, index: int) -> dict[str, Any]:
        """Lines differ in their dashes, so that they can be told apart in greyscale."""
        colour = (self.accent, INK, "#b3541e", GREY)[index % 4]
        return {"color": colour, "linestyle": DASHES[index % len(DASHES)], "linewidth": 1.4}

    @property
    def band(self) -> str:
        return tint(self.accent, 0.18)

    def measure(self, text: str) -> float:
        """The width in inches, with room for bold."""
        return 1.05 * max(self.fonts.width(line) for line in text.split("\n")) * TEXT_POINTS / 72

    def wrap(self, text: str, width: float) -> str:
        lines = [""]
        for word in text.split():
            if lines[-1] and self.measure(f"{lines[-1]} {word}") <= width:
                lines[-1] += f" {word}"
                continue
            lines += [""] * bool(lines[-1])
            for character in word:
                lines += [""] * (self.measure(lines[-1] + character) > width)
                lines[-1] += character
        return "\n".join(lines)

    @contextmanager
    def active(self) -> Iterator[None]:
        """The user's own matplotlib settings must not reach the report."""
        settings = {
            "font.family": self.fonts.families,
            "font.size": TEXT_POINTS,
            "text.parse_math": False,
            "svg.fonttype": "none",
            "svg.hashsalt": "calreport",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.linewidth": 0.6,
            "axes.edgecolor": GREY,
            "text.color": INK,
            "lines.solid_capstyle": "butt",
        }
        with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
            # Where a missing character would show as a box, Fonts.require has refused it already.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            yield


def height_of(*texts: str) -> float:
    return LINE * max((text.count("\n") + 1 for text in texts), default=0)


def round_ticks(low: float, high: float, most: int = 5) -> list[float]:
    ticks = MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high)
    return [float(tick) for tick in np.round(ticks, 10) if low - 1e-9 <= tick <= high + 1e-9]


class Canvas:
    """Positions are in inches from the top left."""

    def __init__(self, style: Style, height: float) -> None:
        self.style, self.height = style, height
        self.figure = Figure((WIDTH, height))
        self.characters: set[str] = set()

    def panel(
        self, left: float, top: float, width: float, height: float, x: tuple[float, float], y: tuple[float, float]
    ) -> "Panel":
        axes = self.figure.add_axes(
            (left / WIDTH, 1 - (top + height) / self.height, width / WIDTH, height / self.height)
        )
        axes.set_axis_off()
        axes.set_xlim(*x)
        axes.set_ylim(*y)
        return Panel(self, axes, left, top, width, height)

    def text(self, left: float, top: float, text: str, align: str = "left", *, bold: bool = False, **more: Any) -> None:
        """`top` is the middle of the text."""
        text = printable(text)
        self.characters |= set(text)
        weight = BOLD if bold else "normal"
        self.figure.text(left / WIDTH, 1 - top / self.height, text, ha=align, va="center", weight=weight, **more)

    def line(self, lefts: Sequence[float], tops: Sequence[float], **style: Any) -> None:
        x, y = np.array(lefts) / WIDTH, 1 - np.array(tops) / self.height
        look: dict[str, Any] = {"color": GREY, "linewidth": 0.6} | style
        self.figure.add_artist(Line2D(x, y, **look))

    def legend(self, top: float, entries: Sequence[tuple[str, dict[str, Any]]], left: float = 0.5) -> None:
        places = legend_layout(self.style, [label for label, _ in entries], left)[0]
        # A legend of one row is centred.
        spare = WIDTH - places[-1][0] - 0.36 - self.style.measure(entries[-1][0]) if places[-1][1] == 0 else 0.0
        places = [(x + max(0.0, spare) / 2, y) for x, y in places]
        for (x, y), (label, style) in zip(places, entries, strict=True):
            self.line([x, x + 0.15, x + 0.3], [top + y + LINE / 2] * 3, markevery=[1], **style)
            wrapped = self.style.wrap(label, WIDTH - left - 0.4)
            self.text(x + 0.36, top + y + height_of(wrapped) / 2, wrapped)

    def save(self, file_format: str) -> bytes:
        metadata: dict[str, Any] = dict.fromkeys(
            ["Date", "Creator", "Format", "Type"] if file_format == "svg" else ["Software"]
        )
        self.figure.savefig(packed := io.BytesIO(), format=file_format, dpi=300, metadata=metadata)
        return packed.getvalue()


def legend_layout(style: Style, labels: Sequence[str], left: float = 0.5) -> tuple[list[tuple[float, float]], float]:
    """Where each entry starts, and the height of them all."""
    places, x, y, row = [], left, 0.0, 0.0
    for label in (style.wrap(label, WIDTH - left - 0.4) for label in labels):
        width = 0.36 + style.measure(label)
        if x + width > WIDTH and x > left:
            x, y, row = left, y + row, 0.0
        places.append((x, y))
        x, row = x + width + 0.18, max(row, height_of(label) + 0.03)
    return places, y + row


@dataclass(frozen=True)
class Panel:
    """One pair of axes. Ticks are drawn here, which is several times quicker than matplotlib's own."""

    canvas: Canvas
    axes: Axes
    left: float
    top: float
    width: float
    height: float

    @property
    def bottom(self) -> float:
        return self.top + self.height

    def x(self, value: float) -> float:
        low, high = self.axes.get_xlim()
        return self.left + self.width * (value - low) / (high - low)

    def y(self, value: float) -> float:
        low, high = self.axes.get_ylim()
        return self.bottom - self.height * (value - low) / (high - low)

    def x_axis(self, ticks: Sequence[float] | None = None, *, signed: bool = False) -> None:
        ticks = round_ticks(*self.axes.get_xlim(), max(2, min(6, int(self.width / 0.36)))) if ticks is None else ticks
        marks = [(self.x(tick), self.bottom + drop) for tick in ticks for drop in (0, 0.04, np.nan)]
        self.canvas.line(
            *zip((self.left, self.bottom), (self.left + self.width, self.bottom), (np.nan, np.nan), *marks, strict=True)
        )
        for tick in ticks:
            self.canvas.text(
                self.x(tick), self.bottom + 0.13, "+" * (signed and tick > 0) + fmt.plain(tick + 0.0), "center"
            )

    def y_axis(self, *, signed: bool = False) -> None:
        ticks = round_ticks(*self.axes.get_ylim(), max(2, min(5, int(self.height / 0.28))))
        marks = [(self.left - reach, self.y(tick)) for tick in ticks for reach in (0, 0.04, np.nan)]
        self.canvas.line(*zip((self.left, self.top), (self.left, self.bottom), (np.nan, np.nan), *marks, strict=True))
        for tick in ticks:
            self.canvas.text(
                self.left - 0.07, self.y(tick), "+" * (signed and tick > 0) + fmt.plain(tick + 0.0), "right"
            )

    def title(self, wrapped: str) -> None:
        self.canvas.text(self.left, self.top - 0.07 - height_of(wrapped) / 2, wrapped, bold=True)

    def diagonal(self) -> None:
        self.axes.plot([0, 100], [0, 100], color=GREY, linewidth=0.7)

    def bars(
        self,
        x: Sequence[float],
        lower: Sequence[float],
        upper: Sequence[float],
        *,
        color: str,
        linewidth: float = 0.9,
        across: bool = False,
    ) -> None:
        """Intervals, as one broken line."""
        at = np.repeat(np.asarray(x, dtype=float), 3)
        ends = np.column_stack([lower, upper, np.full(len(x), np.nan)]).ravel()
        self.axes.plot(*((ends, at) if across else (at, ends)), color=color, linewidth=linewidth)


def grid(
    style: Style,
    titles: Sequence[str],
    x_label: str,
    y_label: str,
    *,
    aspect: float = 1.0,
    below: float = 0.0,
    footer: float = 0.0,
    widest: float = 2.6,
) -> tuple[Canvas, list[tuple[float, float, float, float]]]:
    """Titled boxes for panels, in rows. `below` is room under each panel, and `footer` room under them all."""
    columns = len(titles) if len(titles) <= 4 else 3
    margin, gutter = 0.22, 0.42
    width = min(widest, (WIDTH - margin - 0.1) / columns - gutter)
    start = (WIDTH - 0.1 - margin - columns * (width + gutter)) / 2 + margin + gutter
    wrapped = [style.wrap(title, width + 0.08) for title in titles]
    boxes, top = [], 0.0
    for first in range(0, len(titles), columns):
        row = wrapped[first : first + columns]
        top += height_of(*row) + 0.12
        boxes += [(start + index * (width + gutter), top, width, aspect * width) for index in range(len(row))]
        top += aspect * width + below + 0.27
    canvas = Canvas(style, top + 0.2 + footer)
    for (left, box_top, _, _), title in zip(boxes, wrapped, strict=True):
        canvas.text(left, box_top - 0.07 - height_of(title) / 2, title, bold=True)
    canvas.text((start + boxes[min(columns, len(boxes)) - 1][0] + width) / 2, top + 0.06, x_label, "center")
    middle = (boxes[0][1] + boxes[-1][1] + aspect * width) / 2
    canvas.text(start - gutter - 0.08, max(middle, style.measure(y_label) / 2), y_label, "center", rotation=90)
    return canvas, boxes


def in_percent(values: Sequence[float | None]) -> np.ndarray:
    return 100 * np.array(values, dtype=float)


def padded_range(*values: np.ndarray, bounds: tuple[float, float] = (0.0, 100.0)) -> tuple[float, float]:
    every = np.concatenate([np.ravel(each) for each in values])
    every = every[np.isfinite(every)]
    low, high = (float(every.min()), float(every.max())) if len(every) else bounds
    pad = 0.06 * (high - low) or 1.0
    return max(min(bounds[0], low), low - pad), min(max(bounds[1], high), high + pad)


def spread_apart(wanted: Sequence[float], sizes: Sequence[float], low: float, high: float) -> list[float]:
    """Positions for labels of these sizes, in the same order as `wanted` and as near to it as they can be."""
    order = sorted(range(len(wanted)), key=lambda index: wanted[index])
    places = {index: min(max(wanted[index], low + sizes[index] / 2), high - sizes[index] / 2) for index in order}
    for first, second in itertools.pairwise(order):
        places[second] = max(places[second], places[first] + (sizes[first] + sizes[second]) / 2)
    places[order[-1]] = min(places[order[-1]], high - sizes[order[-1]] / 2)
    for second, first in itertools.pairwise(order[::-1]):
        places[first] = min(places[first], places[second] - (sizes[first] + sizes[second]) / 2)
    return [places[index] for index in range(len(wanted))]
