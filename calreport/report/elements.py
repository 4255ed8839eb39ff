"""What a document is made of. Every format is drawn from these, and `kind` names the macro that sets each."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal

from calreport.results import Estimate, Format

if TYPE_CHECKING:  # The terminal words the headline without loading matplotlib.
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

    from calreport.report.figures.style import Style

#: Of the printed text, in inches.
PAGE_WIDTH = 6.6
Tone = Literal["good", "bad", "open"]


@dataclass(frozen=True)
class Number:
    """A table's cell. It is rounded only when it is set."""

    value: float | None
    format: Format
    lower: float | None = None
    upper: float | None = None
    #: Decimal places, where the format's usual ones will not do.
    places: int | None = None
    #: A limit is never rounded onto it.
    margin: float | None = None
    #: For a count, the total of which it is also shown as a share.
    total: float | None = None
    hidden: bool = False
    source: Estimate | None = None


@dataclass(frozen=True)
class Judged:
    """A cell whose words are a judgement."""

    text: str
    tone: Tone


@dataclass(frozen=True)
class See:
    """Links to those of these sections, tables and figures that the document has."""

    anchors: tuple[str, ...]


Cell = str | Number | Judged | See


@dataclass(frozen=True)
class Column:
    label: str
    #: "limits" shows a number's interval without the number.
    kind: Literal["text", "number", "limits", "word", "code", "sign"] = "number"
    spanner: str | None = None


def text(label: str) -> Column:
    return Column(label, "text")


@dataclass(frozen=True)
class Block:
    """Rows under one heading. A row's first cell names it."""

    heading: str | None
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Table:
    """One without a caption is not numbered."""

    kind: ClassVar = "table"
    name: str
    caption: str
    columns: Sequence[Column]
    blocks: Sequence[Block]
    notes: Sequence[str] = ()

    def __bool__(self) -> bool:
        return any(block.rows for block in self.blocks)

    @property
    def anchor(self) -> str:
        return f"table-{self.name}"

    @property
    def rows(self) -> list[Sequence[Cell]]:
        return [row for block in self.blocks for row in block.rows]

    @property
    def estimates(self) -> list[Estimate]:
        return [cell.source for row in self.rows for cell in row if isinstance(cell, Number) and cell.source]


@dataclass(frozen=True, kw_only=True)
class Panel(ABC):
    """One pair of axes, and the numbers that it plots."""

    title: str = ""
    x_label: str = ""
    y_label: str = ""

    @abstractmethod
    def height(self, style: "Style", width: float) -> float:
        """The inches that its axes need, where it has `width` of them with its labels."""

    def title_width(self, style: "Style", width: float) -> float:
        return width - 0.55

    @abstractmethod
    def draw(self, axes: "Axes", style: "Style", width: float) -> dict[str, "Artist"]:
        """Returns its entries for the figure's legend."""


@dataclass(frozen=True)
class Figure:
    kind: ClassVar = "figure"
    name: str
    caption: str
    #: How to read it, set under the picture.
    note: str
    alt: str
    panels: Sequence[Panel]
    across: int = 3
    width: float = PAGE_WIDTH
    #: In inches, where it is not left to the panels.
    height: float | None = None

    def __bool__(self) -> bool:
        return bool(self.panels)

    @property
    def anchor(self) -> str:
        return f"figure-{self.name}"


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar = "paragraph"
    text: str
    #: Set in bold before the text.
    lead: str = ""
    #: The anchors of its evidence.
    see: tuple[str, ...] = ()
    #: A caution is a pitfall, set where a reader would fall into it.
    style: Literal["plain", "caution", "formula", "note"] = "plain"

    def __bool__(self) -> bool:
        return bool(self.text)


def caution(lead: str, words: str) -> Paragraph:
    return Paragraph(words, lead, style="caution")


@dataclass(frozen=True)
class Listing:
    kind: ClassVar = "listing"
    items: Sequence[Paragraph]
    tag: Literal["ul", "ol"] = "ul"
    style: Literal["plain", "references"] = "plain"

    def __bool__(self) -> bool:
        return bool(self.items)


@dataclass(frozen=True)
class Caveat:
    """All findings of one code."""

    kind: ClassVar = "caveat"
    severity: str
    title: str
    paragraphs: Sequence[Paragraph]


@dataclass(frozen=True)
class Quotation:
    """The authors' own words, in Markdown."""

    kind: ClassVar = "quotation"
    title: str
    markdown: str | None

    def __bool__(self) -> bool:
        return bool(self.markdown)


Part = Paragraph | Listing | Caveat | Quotation | Table | Figure


@dataclass
class Section:
    """Empty parts are dropped, and a section without parts is left out of its document."""

    name: str
    title: str
    parts: Sequence[Part]

    def __post_init__(self) -> None:
        self.parts = [part for part in self.parts if part]

    @property
    def anchor(self) -> str:
        return f"section-{self.name}"


@dataclass(frozen=True)
class Headline:
    tone: Tone
    lead: str
    detail: str
    next_step: str

    def __str__(self) -> str:
        return f"{self.lead} {self.detail} Next: {self.next_step}"


@dataclass(frozen=True)
class Reply:
    """One of the report's questions, with its answer."""

    question: str
    answer: Judged
    reason: str
    evidence: str


@dataclass(frozen=True)
class Summary:
    """Page one."""

    cohort: str
    headline: Headline
    #: What the answers and pictures are about.
    subject: str
    replies: Sequence[Reply]
    pictures: Sequence[Figure]
    parts: Sequence[Part]


@dataclass
class Document:
    kind: str
    summary: Summary | None
    body: list[Section]
    annex: list[Section] = field(default_factory=list)
    #: Whether sections are numbered, and what leads the numbers of the annex's tables and figures.
    numbered: bool = True
    annex_prefix: str = "A"

    def __post_init__(self) -> None:
        self.body = [section for section in self.body if section.parts]
        self.annex = [section for section in self.annex if section.parts]

    @property
    def figures(self) -> list[Figure]:
        pictures = self.summary.pictures if self.summary else []
        return [*pictures, *(part for part in parts_of([*self.body, *self.annex]) if isinstance(part, Figure))]


def parts_of(sections: Sequence[Section]) -> Iterator[Part]:
    for section in sections:
        yield from section.parts


def tabulated(sections: Sequence[Section]) -> list[Estimate]:
    return [row for part in parts_of(sections) if isinstance(part, Table) for row in part.estimates]
