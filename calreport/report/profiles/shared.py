"""Parts that more than one profile has."""

from collections.abc import Callable, Iterable, Sequence

from calreport import formatting as fmt
from calreport.report.elements import Block, Column, Listing, Paragraph, Part, Quotation, Section, Table, text
from calreport.report.sentences import study
from calreport.report.view import Reader, View, firsts
from calreport.results import Method, Question

#: How many outcomes a section speaks of by name.
SPOKEN_OF = 3


def spoken_of(reader: Reader, question: Question) -> list[View]:
    """The outcomes with a problem on this question, the worst first, or else the primary one."""
    faults = (
        reader.distinct_faults(question) or [each for each in reader.faults if each.problem.question == question][:1]
    )
    return list(dict.fromkeys(each.view for each in faults))[:SPOKEN_OF] or [reader.primary]


def about_each(views: Sequence[View], say: Callable[[View], str]) -> list[Paragraph]:
    return [Paragraph(say(view), f"{view.label}." if len(view.reader.views) > 1 else "") for view in views]


def authors_account(reader: Reader) -> list[Part]:
    own = reader.study.report.text
    return [
        Quotation("The source of the data, from the authors", own.data_source),
        Quotation("How the predictions were made, from the authors", own.predictions),
    ]


def deviations(reader: Reader) -> Quotation:
    return Quotation("Deviations from the plan, from the authors", reader.study.report.text.deviations)


def targets(reader: Reader) -> Part:
    defined = study.definitions(reader)
    if len(reader.study.targets) == 1:
        return Paragraph(defined[0][1], "What was predicted.")
    return Listing([Paragraph(definition, f"{name}.") for name, definition in defined])


class References:
    """Numbers the sources in the order in which they are cited."""

    def __init__(self) -> None:
        self.sources: list[str] = []

    def cited(self, method: Method, *, detail: bool) -> str:
        self.sources += [each for each in dict.fromkeys(method.sources) if each not in self.sources]
        numbers = ", ".join(str(number) for number in sorted({self.sources.index(each) + 1 for each in method.sources}))
        sentence = f"{method.text.removesuffix('.')} [{numbers}]." if numbers else method.text
        return fmt.sentences(sentence, method.detail if detail else "")

    def paragraph(self, methods: Iterable[Method], lead: str = "", *, detail: bool) -> Paragraph:
        distinct = firsts(methods, lambda each: each.text)
        return Paragraph(fmt.sentences(*(self.cited(each, detail=detail) for each in distinct)), lead)

    def listing(self) -> Listing:
        return Listing([Paragraph(each) for each in self.sources], "ol", "references")


def signatures(reader: Reader) -> Section:
    columns = [text("Role"), *(Column(label, "sign") for label in ("Name", "Signature", "Date"))]
    rows = [[role, "", "", ""] for role in reader.study.report.signatures]
    return Section("signatures", "Signatures", [Table("signatures", "", columns, [Block(None, rows)])])
