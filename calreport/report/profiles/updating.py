"""The section on a recalibration of the model."""

from calreport.report.elements import Paragraph, Part, Section
from calreport.report.figures import curves
from calreport.report.sentences import update as words
from calreport.report.sentences.phrases import quoted
from calreport.report.tables import update as tables
from calreport.report.view import Reader, View

#: How many outcomes the comparison of before and after has room for.
COMPARED = 6


def formula(view: View) -> list[Part]:
    own = words.update_of(view)
    rest = f" (that of {quoted(own.reference)})" if own and own.reference else ""
    slopes = "every b is 1" if view.reader.settings.update == "intercept" else "b its slope"
    return [
        Paragraph(
            f"For each outcome, p is the model’s prediction, a its intercept and {slopes}. With p₀ the predicted"
            f" probability of none of these outcomes{rest}, the updated prediction q is:"
        ),
        Paragraph("r = exp(a + b ln(p / p₀)),\u2003q = r / (1 + the sum of all outcomes’ r)", style="formula"),
    ]


def update_section(reader: Reader) -> Section:
    parts: list[Part] = [Paragraph(each) for each in words.outlooks(reader)]
    if views := words.with_formula(reader):
        shown = reader.chosen(views, reader.room(COMPARED))
        example = reader.chosen(views, 1)[0]
        parts += [
            *formula(example),
            tables.coefficients(reader, views),
            tables.worked_example(example),
            curves.before_and_after(reader, reader.chosen(views, COMPARED)),
            tables.before_and_after(reader, shown),
            Paragraph("Every other result in this report is about the model as it was given."),
        ]
    return Section("update", "Can recalibration mend it?", parts)
