"""What several kinds of panel draw: points with intervals, the margin, and round ticks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike, NDArray

from calreport import formatting as fmt
from calreport.report.figures.style import FLAG, GREY, Style
from calreport.results import Estimate

Floats = NDArray[np.float64]


def in_percent(values: Sequence[float | None]) -> Floats:
    return 100 * np.array(values, dtype=float)


@dataclass(frozen=True)
class Gaps:
    """One set of gaps in percentage points, each at a position along the panel's other axis."""

    label: str
    positions: Floats
    estimate: Floats
    lower: Floats
    upper: Floats
    #: Those that the conclusions find off.
    flagged: NDArray[np.bool_]

    @classmethod
    def of(cls, label: str, positions: ArrayLike, rows: Sequence[Estimate], flagged: Sequence[bool]) -> "Gaps":
        values = (in_percent([getattr(row, name) for row in rows]) for name in ("estimate", "lower", "upper"))
        estimate, lower, upper = values
        return cls(label, np.array(positions, dtype=float), estimate, lower, upper, np.array(flagged, dtype=bool))


def bars(axes: Axes, positions: Floats, lower: Floats, upper: Floats, *, colour: str, lying: bool = False) -> None:
    """Intervals, as one broken line."""
    at = np.repeat(positions, 3)
    ends = np.column_stack([lower, upper, np.full(len(positions), np.nan)]).ravel()
    axes.plot(*((ends, at) if lying else (at, ends)), color=colour, linewidth=0.8)


def draw_gaps(
    axes: Axes,
    style: Style,
    sets: Sequence[Gaps],
    spacing: float,
    order: Sequence[str],
    *,
    lying: bool = False,
    joined: bool = False,
) -> dict[str, Artist]:
    """Sets stand `spacing` apart. A flagged gap is red and, so that it shows in greyscale, framed by a square."""
    entries: dict[str, Artist] = {}
    for index, gaps in enumerate(sets):
        at = gaps.positions + spacing * (index - (len(sets) - 1) / 2)
        points = np.array([gaps.estimate, at] if lying else [at, gaps.estimate])
        look = style.marker(order.index(gaps.label) if order else 0, joined=joined)
        bars(axes, at, gaps.lower, gaps.upper, lying=lying, colour=look["color"])
        (entries[gaps.label],) = axes.plot(*points, gid=f"gaps-{index}", **look)
        if gaps.flagged.any():
            axes.plot(*points[:, gaps.flagged], gid=f"flagged-{index}", **FLAG)
    return entries if len(order) > 1 else {}


def span_of(values: Iterable[ArrayLike], padding: float = 0.07) -> tuple[float, float]:
    every = np.concatenate([np.ravel(each) for each in values])
    every = every[np.isfinite(every)]
    low, high = (float(every.min()), float(every.max())) if len(every) else (0.0, 0.0)
    pad = padding * (high - low) or 1.0
    return low - pad, high + pad


def gap_span(sets: Sequence[Gaps], margin: float, padding: float = 0.07) -> tuple[float, float]:
    return span_of(
        [[-margin, margin], *(each for gaps in sets for each in (gaps.lower, gaps.estimate, gaps.upper))], padding
    )


def round_ticks(axis: Axis, most: int, *, signed: bool = False) -> None:
    def label(tick: float, _position: int) -> str:
        tick = round(tick, 10) + 0.0
        return ("+" if signed and tick > 0 else "") + (fmt.count(tick) if abs(tick) >= 10_000 else fmt.plain(tick))

    axis.set_major_locator(MaxNLocator(max(2, most), steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(label))


def corner(axes: Axes, words: str, side: str, level: str) -> None:
    x, y = {"left": 0.025, "right": 0.99}[side], {"bottom": 0.02, "low": 0.14, "top": 0.99}[level]
    axes.text(x, y, words, transform=axes.transAxes, ha=side, va="top" if level == "top" else "bottom", color=GREY)
