"""The one table model and the one figure model that every format is drawn from."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from markupsafe import Markup

if TYPE_CHECKING:
    from calreport.report.figures.canvas import Canvas, Style

FIGURE_SPACE = "\u2007"
#: In ems of a table's text: the page, the room around a cell, and the longest word that is never broken.
PAGE_EMS, CELL_PADDING, LONG_WORD = 52.8, 1.0, 9.0
#: About as wide as the brackets, points and "to" of an interval.
BLANK_INTERVAL = FIGURE_SPACE * 5


@dataclass(frozen=True)
class Column:
    label: str
    kind: Literal["text", "number", "interval", "vector", "word", "code"] = "number"
    spanner: str | None = None


@dataclass(frozen=True)
class Block:
    """Rows under one heading. A row's first cell names it."""

    heading: str | None
    rows: list[list[str]]
    detail: str | None = None


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    columns: list[Column]
    blocks: list[Block]
    notes: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any(block.rows for block in self.blocks)

    @property
    def spanners(self) -> list[tuple[str | None, int]]:
        """Each spanner with its width in columns. Empty where the table has none."""
        spans: list[tuple[str | None, int]] = []
        for column in self.columns:
            joins = spans and spans[-1][0] == column.spanner
            spans.append((column.spanner, spans.pop()[1] + 1 if joins else 1))
        return spans if any(name for name, _ in spans) else []

    def shares(self, ems: Callable[[str], float]) -> list[float]:
        """Each column's share of the page's width, in per cent, given a measure of text.

        Every column gets its longest unbreakable piece, and those that wrap share what is left. Widths that are fixed
        beforehand serve Word too, and spare the PDF a quarter of its time.
        """
        least, most = [], []
        for index, column in enumerate(self.columns):
            cells = {
                re.sub("<[^>]*>", "", row[index]) if isinstance(row[index], Markup) else row[index]
                for block in self.blocks
                for row in block.rows
            }
            whole = column.kind in ("number", "interval", "word")
            pieces = [
                *column.label.split(" "),
                *(cells if whole else (word for cell in cells for word in cell.split(" "))),
            ]
            longest = max(map(ems, pieces))
            least.append(CELL_PADDING + (longest if whole and longest < 1.5 * LONG_WORD else min(longest, LONG_WORD)))
            most.append(max(least[-1], CELL_PADDING + max([min(ems(column.label), LONG_WORD), *map(ems, cells)])))
        wanted = [high - low for low, high in zip(least, most, strict=True)]
        # Short wishes are met first, so that one column of long text does not make every label wrap.
        spare, widths = PAGE_EMS - sum(least), list(least)
        for served, index in enumerate(sorted(range(len(least)), key=lambda index: wanted[index])):
            given = min(wanted[index], max(0.0, spare) / (len(least) - served))
            widths[index], spare = widths[index] + given, spare - given
        widths = [width + max(0.0, spare) / len(widths) for width in widths]
        return [round(100 * width / sum(widths), 2) for width in widths]

    def for_reading(self) -> "Table":
        """With each estimate and its interval in one cell, padded so that the decimals line up when set flush right."""
        blocks = [replace(each, rows=[list(row) for row in each.rows]) for each in self.blocks if each.rows]
        rows, columns = [row for block in blocks for row in block.rows], list(self.columns)
        for index in reversed(range(1, len(columns))):
            first, second = columns[index - 1], columns[index]
            if second.kind != "interval":
                continue
            if first.kind == "number" and first.spanner and first.spanner == second.spanner:
                widest = max((len(row[index]) for row in rows), default=0)
                for row in rows:
                    interval = row.pop(index)
                    # A word such as "hidden" has no decimals to line up.
                    blank = "" if row[index - 1][-1:].isalpha() else BLANK_INTERVAL + FIGURE_SPACE * (widest - 6)
                    row[index - 1] += f" ({interval}){FIGURE_SPACE * (widest - len(interval))}" if interval else blank
                columns[index - 1 : index + 1] = [
                    Column(f"{first.spanner} ({second.label})".replace(" CI", "\u00a0CI"))
                ]
            else:
                filled = [row for row in rows if row[index]]
                widest = max((len(row[index].partition(" to ")[2]) for row in filled), default=0)
                for row in filled:
                    lower, _, upper = row[index].partition(" to ")
                    row[index] = f"{lower} to {upper.rjust(widest, FIGURE_SPACE)}"
        return replace(self, columns=columns, blocks=blocks)

    def flat(self) -> Iterator[list[str]]:
        """For CSV: one header row, and each block's heading in a column of its own."""
        headed = any(block.heading for block in self.blocks)
        yield ["Section"] * headed + [": ".join(filter(None, [each.spanner, each.label])) for each in self.columns]
        for block in self.blocks:
            for row in block.rows:
                yield [block.heading or ""] * headed + [cell.replace(FIGURE_SPACE, "") for cell in row]


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    #: How to read it, set under the picture.
    note: str
    alt: str
    draw: Callable[["Style"], "Canvas"]


def text(label: str) -> Column:
    return Column(label, "text")


def estimate(label: str, level: str) -> list[Column]:
    return [Column("Estimate", "number", label), Column(f"{level} CI", "interval", label)]


def in_parts(items: Sequence, most: int) -> Iterable[tuple[str, Sequence]]:
    """Nearly equal parts of at most `most` items, each with what its caption needs to say."""
    count = -(-len(items) // most)
    for part in range(count):
        own = items[part * len(items) // count : (part + 1) * len(items) // count]
        yield (f" (part {part + 1} of {count})" if count > 1 else ""), own
