"""The one table model and the one figure model that every format is drawn from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from calreport.report.figures.canvas import Canvas, Style

FIGURE_SPACE = "\u2007"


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

    def aligned(self) -> list[Block]:
        """With upper limits padded, so that the decimals of both limits line up in a column set flush right."""
        blocks = [
            Block(each.heading, [list(row) for row in each.rows], each.detail) for each in self.blocks if each.rows
        ]
        for index in (index for index, column in enumerate(self.columns) if column.kind == "interval"):
            rows = [row for block in blocks for row in block.rows if " to " in row[index]]
            width = max((len(row[index].split(" to ")[1]) for row in rows), default=0)
            for row in rows:
                lower, upper = row[index].split(" to ")
                row[index] = f"{lower} to {upper.rjust(width, FIGURE_SPACE)}"
        return blocks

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


def estimate(label: str, level: str, first: str = "Estimate") -> list[Column]:
    return [Column(first, "number", label), Column(f"{level} CI", "interval", label)]


def in_parts(items: Sequence, most: int) -> Iterable[tuple[str, Sequence]]:
    """Nearly equal parts of at most `most` items, each with what its caption needs to say."""
    count = -(-len(items) // most)
    for part in range(count):
        own = items[part * len(items) // count : (part + 1) * len(items) // count]
        yield (f" (part {part + 1} of {count})" if count > 1 else ""), own
