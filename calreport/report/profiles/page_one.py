"""Page one: the headline, the answers, the pictures and numbers behind them, and what limits them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from calreport import formatting as fmt
from calreport.report.elements import (
    Paragraph,
    Part,
    Quotation,
    Section,
    Summary,
    Table,
)
from calreport.report.figures import summary as figures
from calreport.report.figures.panels import ForestPanel
from calreport.report.sentences import limits, study
from calreport.report.sentences.answers import LOOSELY, answer, replies
from calreport.report.sentences.headline import headline
from calreport.report.sentences.phrases import starting, the_model, when
from calreport.report.tables import summary as tables
from calreport.report.typesetting import flat
from calreport.report.view import Reader

#: The most words on the page, and about how many a picture's titles and ticks, and the page's header, add.
MOST_WORDS, WORDS_PER_PICTURE, HEADER_WORDS = 500, 26, 16
#: The height of the pictures, in inches, on a page that has little else.
TALL = 3.0
AUTHORS = "The authors’ conclusion"


@dataclass(frozen=True)
class Room:
    groups: int
    lines: int
    limits: int
    authors_words: int
    #: Of the pictures, in inches.
    height: float = 2.3


#: Each is tried in turn, until the page holds it.
ROOMS = (
    Room(10, 8, 6, 80, 2.6),
    Room(8, 7, 4, 80),
    Room(8, 1, 4, 80),
    Room(6, 0, 3, 80),
    Room(3, 0, 1, 50),
    Room(0, 0, 1, 10, height=0),
)


def summaries(reader: Reader) -> Iterator[Summary]:
    """From the fullest that keeps to the words allowed, to the shortest."""
    first = True
    for room in ROOMS:
        summary = _summary(reader, room)
        if room is not ROOMS[-1] and _words(reader, summary) > MOST_WORDS:
            continue
        if first and room is not ROOMS[0] and room.height:
            # Words, not space, shortened the page, so its pictures may have room to grow.
            taller = _summary(reader, replace(room, height=ROOMS[0].height))
            if _words(reader, taller) <= MOST_WORDS:
                yield taller
        first = False
        yield summary


def _summary(reader: Reader, room: Room) -> Summary:
    view, box = reader.primary, headline(reader)
    model = f" for {the_model(view)}" if reader.several_models else ""
    subject = f"Answers{model}: {view.outcome} {when(view)}{starting(view)}"
    others = tables.other_runs(reader)
    listed = others if len(others) <= room.lines else []
    parts: list[Part] = [tables.numbers(reader, listed, with_pictures=bool(room.height))]
    if others and not listed:
        parts.append((tables.grid(reader) if room.height else None) or tables.by_verdict(others))
    parts.append(Paragraph(_limits(reader, room), "Keep in mind."))
    parts.append(_authors_conclusion(reader, room))
    if room is ROOMS[0] and not others and not reader.study.report.text.conclusion:
        room = replace(room, height=TALL)
    pictures = figures.pictures(reader, room.groups, room.height) if room.height else []
    return Summary(study.cohort(view), box, subject, replies(view), pictures, [part for part in parts if part])


def _words(reader: Reader, summary: Summary) -> int:
    texts = [reader.study.title, summary.cohort, str(summary.headline), summary.subject]
    texts += [f"{label} {value}" for label, value in front_matter(reader)]
    texts += [f"{each.question} {each.answer.text} {each.reason}" for each in summary.replies]
    for panel in (figure.panels[0] for figure in summary.pictures):
        texts += panel.rows if isinstance(panel, ForestPanel) else []
    for part in summary.parts:
        if isinstance(part, Table):
            texts += [*part.notes, *(cell for row in flat(part) for cell in row)]
        elif isinstance(part, Paragraph):
            texts += [part.lead, part.text]
        elif isinstance(part, Quotation):
            texts += [part.title, part.markdown or ""]
    return HEADER_WORDS + WORDS_PER_PICTURE * len(summary.pictures) + len(" ".join(texts).split())


def front_matter(reader: Reader) -> list[tuple[str, str]]:
    front = reader.study.report
    facts = {
        "Sponsor": front.sponsor,
        "Authors" if len(front.authors) > 1 else "Author": ", ".join(front.authors),
        "Model version": front.model_version,
        "Data cut-off": front.data_cutoff,
    }
    return [(label, value) for label, value in facts.items() if value]


def _limits(reader: Reader, room: Room) -> str:
    """By consequence, and without what the headline has said."""
    view, serious = reader.primary, limits.undermining(reader)
    # A headline with nothing worse to report goes on to these.
    headline_had_room = not reader.faults and not serious
    notes = limits.other_warnings(reader)
    if view.info.adjusted and not (headline_had_room and limits.adjustment_matters(view)):
        notes.insert(0, limits.adjustment(view))
    if not headline_had_room and view.conclusion.average != "no":
        notes.append(limits.too_small(view))
    # The first answer says so where it rests on the margin.
    if view.conclusion.average != "no" and answer(view, "average") is not LOOSELY:
        notes.append(limits.wide_margin(view))
    notes += [limits.hidden(reader), limits.rarely_followed(view), limits.imputation(view)]
    notes += [limits.prediction_age(reader), limits.without_prediction(view), limits.unknown_outcomes(view)]
    notes += [limits.selected(reader), "" if headline_had_room else limits.flat(reader)]
    further = [limits.warning(reader, each) for each in serious[2:]]
    return fmt.sentences(*further, *[note for note in notes if note][: room.limits], limits.not_shown(view))


def _authors_conclusion(reader: Reader, room: Room) -> Part:
    words = (reader.study.report.text.conclusion or "").split()
    if len(words) <= room.authors_words:
        return Quotation(AUTHORS, reader.study.report.text.conclusion)
    return Paragraph("It follows this page.", f"{AUTHORS}.", see=("section-conclusion",))


def continued(reader: Reader, summary: Summary) -> Section:
    """The authors' conclusion, where page one has no room for it."""
    on_page_one = any(isinstance(part, Quotation) for part in summary.parts)
    own = None if on_page_one else reader.study.report.text.conclusion
    return Section("conclusion", AUTHORS, [Quotation("In their own words", own)])
