"""What a recalibration can and cannot do for a model."""

from calreport import formatting as fmt
from calreport.report.sentences.phrases import quoted, the_model
from calreport.report.view import Fault, Reader, View, firsts
from calreport.results import Update

OUTLOOKS = {
    "too-few-events": "There are too few events to update {model}, so no formula is given.",
    "incoherent": "No update of {model} was fitted, because its predictions do not add up.",
    "no-fit": "No update of {model} could be fitted.",
    "no-separation": (
        "Updating cannot mend {model}: it does not tell high risk from low, and recalibration does not change that."
    ),
    "group-differs": "Updating cannot mend {model}: its error differs between groups, and one formula moves all alike.",
    "not-needed": "The data do not show that {model} needs updating, so there is no reason to use the formula.",
    "no-gain": "In cross-validation, updating did not clearly improve {model}.",
    "helps": "In cross-validation, updating brought {model} closer to what happened.",
}
WITHOUT_FORMULA = ("too-few-events", "incoherent", "no-fit")


def update_of(view: View) -> Update | None:
    return next((each for each in view.reader.results.updates if each.place == view.place.of(None)), None)


def with_formula(reader: Reader) -> list[View]:
    """The views of the destinations that a formula updates."""
    return [
        view
        for view in reader.views
        if (own := update_of(view)) and own.outlook not in WITHOUT_FORMULA and view.destination in own.destinations
    ]


def outlooks(reader: Reader) -> list[str]:
    """A statement for each model and outlook, which names its targets where they differ."""
    runs = [(view, own.outlook) for view in reader.runs if (own := update_of(view))]
    statements = []
    for view, outlook in firsts(runs, lambda each: (each[0].model, each[1])):
        of_model = [each for each in runs if each[0].model == view.model]
        alike = [quoted(each.cohort_label) for each, its in of_model if its == outlook]
        words = OUTLOOKS[outlook].format(model=the_model(view))
        statements.append(words if len(alike) == len(of_model) else f"For {fmt.listing(alike)}: {fmt.uncapital(words)}")
    return statements


def next_step(fault: Fault) -> str:
    """Where the study has tried the recalibration that would otherwise be advised."""
    if (own := update_of(fault.view)) is None:
        return ""
    mends_group = fault.problem.kind == "group" and own.outlook == "helps"
    if fault.problem.question not in ("average", "range") and not mends_group:
        return ""
    if own.outlook == "helps":
        return (
            "the recalibration that was fitted here helps. Validate the updated model in new"
            f" {fault.view.reader.nouns}."
        )
    if own.outlook == "too-few-events":
        return "do not rely on these predictions. There are too few events here to recalibrate the model."
    return "revise the model before use. The recalibration that was tried here does not mend it."
