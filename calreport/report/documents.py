"""The documents of one profile, as bytes by file name."""

import re
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

import lxml.html

from calreport.report import house_style, pdf
from calreport.report.elements import Figure
from calreport.report.figures.canvas import Canvas, Style
from calreport.report.fonts import Fonts
from calreport.report.pages import Pages
from calreport.report.tables.summary import ROW_BUDGETS
from calreport.report.view import Reader
from calreport.results import Results
from calreport.spreadsheets import csv_bytes

#: What the style sheet adds to the text: running headers and list marks.
STYLE_CHARACTERS = "Page of 0123456789.•·"


class Pictures:
    """Each figure drawn once, whatever formats it is saved in."""

    def __init__(self, figures: list[Figure], style: Style) -> None:
        self.style = style
        with style.active():
            self._canvases: dict[str, Canvas] = {figure.name: figure.draw(style) for figure in figures}
        self.characters = {each for canvas in self._canvases.values() for each in canvas.characters}
        self._saved: dict[tuple[str, str], bytes] = {}

    def saved(self, name: str, file_format: str) -> bytes:
        if (name, file_format) not in self._saved:
            with self.style.active():
                self._saved[name, file_format] = self._canvases[name].save(file_format)
        return self._saved[name, file_format]

    @cached_property
    def _font_rules(self) -> bytes:
        return self.style.fonts.css(self.characters, for_figures=True).encode()

    def portable_svg(self, name: str) -> bytes:
        """With its own fonts, because a browser does not lend a page's fonts to a picture."""
        return self.saved(name, "svg").replace(b"</style>", self._font_rules + b"</style>", 1)


def render(
    results: Results, formats: Collection[str], profile: str, assets: Mapping[str, Path], templates: Path | None
) -> dict[str, bytes]:
    if "pdf" in formats:
        pdf.load_weasyprint()
    fonts, settings = Fonts(assets), results.study.report
    logo = house_style.logo_uri(assets["logo"]) if "logo" in assets else None
    pages = Pages(Reader(results), profile, templates, fonts, logo)
    by_name = pages.fill(lambda figure: figure.name)
    text = set(STYLE_CHARACTERS).union(
        lxml.html.fromstring(by_name).body.text_content(),
        *(pages.fill(lambda _: "", squeeze=each, first_page_only=True) for each in (1, 2)),
    )
    if "pdf" in formats:
        fonts.require(text, "the PDF")
    pictures = Pictures(
        [figure for _, figure in pages.outline.figures], Style(fonts, house_style.readable(settings.accent))
    )
    if set(formats) - {"html"} or profile == "manuscript":
        fonts.require(pictures.characters, "the figures")

    files = {}
    font_css = fonts.css(text | pictures.characters) if {"html", "pdf"} & set(formats) else ""
    if "html" in formats:
        files["report.html"] = pages.fill(
            lambda figure: _svg_uri(pictures.portable_svg(figure.name)), font_css
        ).encode()
    if "pdf" in formats:
        page = pages.fill(
            lambda figure: _svg_uri(pictures.saved(figure.name, "svg")), font_css, _squeeze(pages, font_css)
        )
        files["report.pdf"] = pdf.to_pdf(page)
    if "docx" in formats:
        from calreport.report.word import to_word

        files["report.docx"] = to_word(by_name, lambda name: pictures.saved(name, "png"), results, fonts)
    if profile == "manuscript":
        for item, figure in pages.outline.figures:
            files[f"figures/{_file_name(item.label)}.svg"] = pictures.portable_svg(figure.name)
            files[f"figures/{_file_name(item.label)}.png"] = pictures.saved(figure.name, "png")
        for item, table in pages.outline.tables:
            files[f"tables/{_file_name(item.label)}.csv"] = csv_bytes(table.flat())
    return files


def _svg_uri(content: bytes) -> str:
    return house_style.data_uri("image/svg+xml", content)


def _file_name(label: str) -> str:
    """From the number alone, since captions hold users' text."""
    return re.sub(r" (\d+)", lambda number: f"-{number[1]:0>2}", label.lower())


def _squeeze(pages: Pages, font_css: str) -> int:
    """The least shortening with which the summary fits on page one."""
    if pages.profile == "manuscript":
        return 0
    for squeeze in range(len(ROW_BUDGETS)):
        if len(pdf.lay_out(pages.fill(lambda _: "", font_css, squeeze, first_page_only=True)).pages) == 1:
            break
    return squeeze
