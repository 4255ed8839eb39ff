"""Fills the templates. The HTML that they give is the one source of the web page, the PDF and the Word file."""

import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from calreport.errors import InputError, suggestion
from calreport.report import house_style
from calreport.report.elements import Document, Figure
from calreport.report.fonts import Fonts
from calreport.report.outline import Outline
from calreport.report.profiles.page_one import front_matter
from calreport.report.typesetting import printable, set_table
from calreport.report.view import Reader
from calreport.resources import TEMPLATES
from calreport.study import Report

#: The sections that have no template of their own. Each is set by section.html, unless "sections/NAME.html" is given.
SECTIONS = (
    "conclusion", "subjects", "overall", "curves", "subgroups", "performance", "net-benefit", "models", "update",
    "findings", "methods", "signatures", "group-gaps", "contrasts", "within-groups", "coherence", "sensitivity",
    "further", "provenance", "tripod", "problems", "averages", "questions", "glossary", "results", "references",
    "exhibits", "supplement",
)  # fmt: skip


def _finalize(value: Any) -> Any:
    return type(value)(printable(value)) if isinstance(value, str) else value


def _standard_templates() -> jinja2.BaseLoader:
    sections = {f"sections/{name}.html": '{% include "section.html" %}' for name in SECTIONS}
    return jinja2.ChoiceLoader([jinja2.FileSystemLoader(TEMPLATES), jinja2.DictLoader(sections)])


def _check_names(overrides: Path, given: list[str], standard: list[str]) -> None:
    """A file that is meant to replace a template, and does not, must not pass unnoticed."""
    known = [name for name in standard if name.endswith((".html", ".css"))]
    if not set(known) & set(given):
        advice = suggestion(given[0] if given else "", known, "templates")
        raise InputError(f"{overrides}: no file there has the name of a standard template. {advice}")
    for name in given:
        if name.startswith(("sections/", "profiles/")) and name.endswith(".html") and name not in known:
            raise InputError(
                f"{overrides}: {name} replaces no standard template. {suggestion(name, known, 'templates')} "
                "Keep templates of your own outside sections/ and profiles/."
            )


def environment(overrides: Path | None = None) -> jinja2.Environment:
    """An overriding template can extend the one that it replaces, as "standard/NAME"."""
    standard = _standard_templates()
    loaders: list[jinja2.BaseLoader] = [standard, jinja2.PrefixLoader({"standard": standard})]
    if overrides:
        loaders.insert(0, jinja2.FileSystemLoader(overrides))
        _check_names(overrides, loaders[0].list_templates(), standard.list_templates())
    filler = SandboxedEnvironment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filler.filters["markdown"] = house_style.markdown
    return filler


def _look(settings: Report, fonts: Fonts, document: Document) -> dict[str, Any]:
    """What the style sheet and the macros need."""
    accent, outline, ems = settings.accent, Outline(document), cache(fonts.width)
    return {
        "colours": {"accent": accent, "ink": house_style.readable(accent), "wash": house_style.tint(accent, 0.07)},
        "families": Markup(", ".join(f'"{each}"' for each in fonts.families)),
        "paper": settings.paper,
        "document": document,
        "outline": outline,
        "typeset": lambda table: set_table(table, ems, outline.links),
    }


def standalone_page(template: str, document: Document, **context: Any) -> str:
    """A page in the report's style that is not about a study."""
    return environment().get_template(template).render(context | _look(Report(), Fonts({}), document))


class Pages:
    def __init__(self, reader: Reader, profile: str, overrides: Path | None, fonts: Fonts, logo: str | None) -> None:
        self.profile, self.overrides, self.fonts, self.environment = profile, overrides, fonts, environment(overrides)
        self.settings, provenance = reader.study.report, reader.results.provenance
        front = self.settings
        self.context: dict[str, Any] = {
            "profile": profile,
            "study": reader.study,
            "settings": reader.settings,
            "provenance": provenance,
            "logo": logo,
            "logos": [(logo, f"Logo of {front.sponsor}" if front.sponsor else "Logo")] if logo else [],
            "stamps": ["DRAFT"] if front.draft else [],
            "identifiers": list(
                filter(None, [front.document_number, front.version and f"Version {front.version}", provenance.date])
            ),
            "facts": front_matter(reader),
        }

    def fill(
        self, document: Document, picture: Callable[[Figure], str], font_css: str = "", medium: str = "paper"
    ) -> str:
        """`picture` gives a figure's address. On "screen", the annex's sections fold away.

        A document without a body is page one alone.
        """
        context = self.context | _look(self.settings, self.fonts, document)
        context |= {"picture": picture, "font_css": Markup(font_css), "medium": medium}
        try:
            return self.environment.get_template(
                f"profiles/{self.profile}.html" if document.body else "base.html"
            ).render(context)
        except Exception as error:
            if self.overrides is None:
                raise
            frames = [
                each for each in traceback.extract_tb(error.__traceback__) if each.filename.endswith((".html", ".css"))
            ]
            place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else self.overrides
            raise InputError(f"{place}: the template cannot be filled: {error}.") from None
