"""Fills the templates. The HTML that they give is the one source of the web page, the PDF and the Word file."""

import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from calreport import findings, formatting
from calreport.errors import InputError, suggestion
from calreport.report import house_style, sentences
from calreport.report.caveats import caveats
from calreport.report.elements import Block, Column, Figure, Table
from calreport.report.figures import diagram, forest, over_time, predictions
from calreport.report.fonts import Fonts
from calreport.report.outline import Outline
from calreport.report.tables import gaps, groups, measures, provenance, stability, subjects, summary
from calreport.report.view import Reader, printable
from calreport.resources import TEMPLATES
from calreport.study import Report


def _finalize(value: Any) -> Any:
    return type(value)(printable(value)) if isinstance(value, str) else value


def environment(overrides: Path | None = None) -> jinja2.Environment:
    """An overriding template can extend the one that it replaces, as "standard/NAME"."""
    standard = jinja2.FileSystemLoader(TEMPLATES)
    loaders: list[jinja2.BaseLoader] = [standard, jinja2.PrefixLoader({"standard": standard})]
    if overrides:
        loaders.insert(0, jinja2.FileSystemLoader(overrides))
        known = [name for name in standard.list_templates() if name.endswith((".html", ".css"))]
        if not set(known) & set(given := loaders[0].list_templates()):
            advice = suggestion(given[0] if given else "", known, "templates")
            raise InputError(f"{overrides}: no file there has the name of a standard template. {advice}")
    filler = SandboxedEnvironment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filler.filters["markdown"] = house_style.markdown
    filler.globals.update(fmt=formatting, Table=Table, Block=Block, Column=Column)
    return filler


def _look(settings: Report, fonts: Fonts) -> dict[str, Any]:
    """What the style sheet and the table macro need."""
    accent = settings.accent
    return {
        "colours": {"accent": accent, "ink": house_style.readable(accent), "wash": house_style.tint(accent, 0.07)},
        "families": Markup(", ".join(f'"{each}"' for each in fonts.families)),
        "paper": settings.paper,
        "ems": cache(fonts.width),
    }


def standalone_page(template: str, **context: Any) -> str:
    """A page in the report's style that is not about a study."""
    return environment().get_template(template).render(context | _look(Report(), Fonts({})), outline=Outline())


class Pages:
    def __init__(self, reader: Reader, profile: str, overrides: Path | None, fonts: Fonts, logo: str | None) -> None:
        self.profile, self.overrides, self.environment = profile, overrides, environment(overrides)
        self.context: dict[str, Any] = {
            "profile": profile,
            "reader": reader,
            "study": reader.study,
            "settings": reader.settings,
            "provenance": reader.results.provenance,
            "caveats": caveats(reader),
            "say": sentences,
            "limit": findings,
            "tables": {
                each.__name__.rpartition(".")[2]: each
                for each in (gaps, groups, measures, provenance, stability, subjects, summary)
            },
            "figures": {each.__name__.rpartition(".")[2]: each for each in (diagram, forest, over_time, predictions)},
            **_look(reader.study.report, fonts),
            "logo": logo,
        }
        self.outline = Outline()
        self.fill(lambda figure: "")

    def fill(
        self, picture: Callable[[Figure], str], font_css: str = "", squeeze: int = 0, *, first_page_only: bool = False
    ) -> str:
        """`picture` gives a figure's address. `squeeze` is how far page one is shortened to fit its page."""
        outline = Outline(self.outline)
        name = "base.html" if first_page_only else f"profiles/{self.profile}.html"
        context = self.context | {
            "outline": outline,
            "picture": picture,
            "font_css": Markup(font_css),
            "squeeze": squeeze,
        }
        try:
            page = self.environment.get_template(name).render(context)
        except Exception as error:
            if self.overrides is None:
                raise
            frames = [
                each for each in traceback.extract_tb(error.__traceback__) if each.filename.endswith((".html", ".css"))
            ]
            place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else self.overrides
            raise InputError(f"{place}: the template cannot be filled: {error}.") from None
        if not first_page_only:
            outline.earlier = outline
            self.outline = outline
        return page
