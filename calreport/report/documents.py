"""The documents of one profile, as bytes by file name."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

import lxml.html

from calreport.report import house_style, pdf
from calreport.report.elements import Document, Figure, Summary, Table
from calreport.report.figures import drawing
from calreport.report.figures.style import Style
from calreport.report.fonts import Fonts
from calreport.report.outline import Outline
from calreport.report.pages import Pages
from calreport.report.profiles import appendix, board, manuscript, page_one
from calreport.report.typesetting import flat
from calreport.report.view import Reader
from calreport.results import Results
from calreport.spreadsheets import csv_bytes

#: What the style sheet adds to the text: running headers and list marks.
STYLE_CHARACTERS = "Page of 0123456789.•·"


class Pictures:
    """Each figure drawn once, whatever formats it is saved in."""

    def __init__(self, figures: list[Figure], style: Style, file_formats: Collection[str]) -> None:
        self.style, self.characters = style, set[str]()
        self._saved: dict[tuple[str, str], bytes] = {}
        with style.active():
            for figure in figures:
                picture = drawing.draw(figure, style)
                self.characters |= drawing.characters(picture)
                for file_format in file_formats:
                    self._saved[figure.name, file_format] = drawing.save(picture, file_format)

    def saved(self, name: str, file_format: str) -> bytes:
        return self._saved[name, file_format]

    def portable_svg(self, name: str) -> bytes:
        """With its own fonts, because a browser does not lend a page's fonts to a picture."""
        rules = self.style.fonts.css(self.characters, for_figures=True).encode()
        return self.saved(name, "svg").replace(b"</style>", rules + b"</style>", 1)


def compose(reader: Reader, profile: str, summary: Summary | None = None) -> Document:
    if profile == "manuscript":
        return manuscript.document(reader)
    summary = summary or next(page_one.summaries(reader))
    return board.document(reader, summary) if profile == "board" else appendix.document(reader, summary)


def render(
    results: Results,
    formats: Collection[str],
    profile: str,
    assets: Mapping[str, Path],
    templates: Path | None,
    *,
    full: bool = False,
) -> dict[str, bytes]:
    if "pdf" in formats:
        pdf.load_weasyprint()
    reader, fonts = Reader(results, full=full), Fonts(assets)
    logo = house_style.logo_uri(assets["logo"]) if "logo" in assets else None
    pages = Pages(reader, profile, templates, fonts, logo)
    fitted = _fitting_page_one(reader, pages) if "pdf" in formats and profile != "manuscript" else None
    document = compose(reader, profile, fitted)
    by_name = pages.fill(document, lambda figure: figure.name)
    text = _characters(by_name)
    if "pdf" in formats:
        fonts.require(text, "the PDF")
    rasterised = "docx" in formats or profile == "manuscript"
    style = Style(fonts, house_style.readable(results.study.report.accent))
    pictures = Pictures(document.figures, style, ["svg", "png"] if rasterised else ["svg"])
    if rasterised or "pdf" in formats:
        fonts.require(pictures.characters, "the figures")

    files = {}
    font_css = fonts.css(text | pictures.characters) if {"html", "pdf"} & set(formats) else ""
    if "html" in formats:
        page = pages.fill(document, lambda figure: _svg_uri(pictures.portable_svg(figure.name)), font_css, "screen")
        files["report.html"] = page.encode()
    if "pdf" in formats:
        files["report.pdf"] = pdf.to_pdf(
            pages.fill(document, lambda figure: _svg_uri(pictures.saved(figure.name, "svg")), font_css)
        )
    if "docx" in formats:
        from calreport.report.word import to_word

        files["report.docx"] = to_word(by_name, lambda name: pictures.saved(name, "png"), results, fonts)
    if profile == "manuscript":
        files |= _exhibits(document, pictures)
    return files


def _characters(page: str) -> set[str]:
    return set(STYLE_CHARACTERS).union(lxml.html.fromstring(page).body.text_content())


def _svg_uri(content: bytes) -> str:
    return house_style.data_uri("image/svg+xml", content)


def _exhibits(document: Document, pictures: Pictures) -> dict[str, bytes]:
    """Named by their numbers alone, since captions hold users' text."""
    files = {}
    for item, exhibit in Outline(document).exhibits:
        name = re.sub(r" (s?)(\d+)", lambda number: f"-{number[1]}{number[2]:0>2}", item.label.lower())
        if isinstance(exhibit, Table):
            files[f"tables/{name}.csv"] = csv_bytes(flat(exhibit))
        else:
            files[f"figures/{name}.svg"] = pictures.portable_svg(exhibit.name)
            files[f"figures/{name}.png"] = pictures.saved(exhibit.name, "png")
    return files


def _fitting_page_one(reader: Reader, pages: Pages) -> Summary:
    """The fullest summary that one page holds. Its pictures have a fixed height, so blank ones stand in for them."""

    def blank(figure: Figure) -> str:
        return _svg_uri(
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{figure.width}in" height="{figure.height}in"/>'.encode()
        )

    for summary in page_one.summaries(reader):
        alone = Document("Calibration report for a review board", summary, [])
        font_css = pages.fonts.css(_characters(pages.fill(alone, blank)))
        if len(pdf.lay_out(pages.fill(alone, blank, font_css)).pages) == 1:
            break
    return summary
