"""Numbers a document's sections, tables and figures, for its contents and cross-references."""

from collections.abc import Iterable
from dataclasses import dataclass
from string import ascii_uppercase

from calreport.report.elements import Document, Figure, Paragraph, Section, See, Table, parts_of
from calreport.report.typesetting import Span


@dataclass(frozen=True)
class Item:
    anchor: str
    #: What stands before its title, and what a cross-reference calls it.
    label: str
    name: str
    title: str


class Outline:
    def __init__(self, document: Document) -> None:
        self.items: dict[str, Item] = {}
        self.sections: list[Item] = []
        self.exhibits: list[tuple[Item, Table | Figure]] = []
        for number, section in enumerate(document.body, start=1):
            self._add_section(section, "Section", str(number) if document.numbered else "")
        for letter, section in zip(ascii_uppercase, document.annex, strict=False):
            self._add_section(section, "Annex", letter if document.numbered else "")
        for kind in (Table, Figure):
            self._add_exhibits(kind, document.body, "")
            self._add_exhibits(kind, document.annex, document.annex_prefix)

    def _add_section(self, section: Section, word: str, label: str) -> None:
        item = Item(section.anchor, label, f"{word} {label}" if label else section.title, section.title)
        self.sections.append(item)
        self.items[item.anchor] = item

    def _add_exhibits(self, kind: type[Table] | type[Figure], sections: list[Section], prefix: str) -> None:
        captioned = [part for part in parts_of(sections) if isinstance(part, kind) and part.caption]
        for number, part in enumerate(captioned, start=1):
            label = f"{kind.__name__} {prefix}{number}"
            self.items[part.anchor] = Item(part.anchor, label, label, part.caption)
            self.exhibits.append((self.items[part.anchor], part))

    def found(self, *anchors: str) -> list[Item]:
        return [self.items[anchor] for anchor in anchors if anchor in self.items]

    def links(self, see: See) -> list[Span]:
        return list(_with_commas(self.found(*see.anchors))) or [Span("Not covered")]

    def linked(self, words: str, anchor: str) -> list[Span]:
        return [Span(words, "link", anchor) if anchor in self.items else Span(words)]

    def spans(self, paragraph: Paragraph) -> list[Span]:
        lead = [Span(paragraph.lead, "strong"), Span(" ")] if paragraph.lead else []
        if not (evidence := self.found(*paragraph.see)):
            return [*lead, Span(paragraph.text)]
        return [*lead, Span(paragraph.text.removesuffix(".") + " ("), *_with_commas(evidence), Span(").")]


def _with_commas(items: list[Item]) -> Iterable[Span]:
    for index, item in enumerate(items):
        if index:
            yield Span(", ")
        yield Span(item.name.replace(" ", "\u00a0") if item.label else item.name, "link", item.anchor)
