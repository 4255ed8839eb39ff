"""A problem in words: what is wrong, the counts that show it, what to do, and what to ask."""

from calreport import formatting as fmt
from calreport.report.sentences.phrases import (
    TOO,
    Scale,
    against,
    chance_of,
    errs,
    had_it,
    in_the_group,
    quoted,
    the_model,
    the_outcome,
    when,
)
from calreport.report.sentences.unevenness import drift_ends, falls_behind, is_over_time
from calreport.report.view import Fault, View


def claim(fault: Fault, time: str = "") -> str:
    """What the model does, to follow its name. `time` follows the outcome's."""
    view, problem = fault
    chance, outcome = chance_of(view) + time, the_outcome(view) + time
    match problem.kind:
        case "average":
            return f"{errs(problem.direction)} {chance}"
        case "group":
            return f"{errs(problem.direction)} {chance} {in_the_group(fault.place)}"
        case "drift":
            drifts = "drifts over time" if is_over_time(view, problem.grouping) else f"drifts with {problem.grouping}"
            if falls_behind(view, problem.grouping) != (problem.direction == "under"):
                return f"{drifts}, and at first {errs(problem.direction)} {chance}"
            return f"{drifts}, towards {problem.direction}estimating {chance}"
        case "too-extreme":
            return f"gives predictions of {outcome} that are too extreme"
        case "too-alike":
            return f"gives predictions of {outcome} that differ too little between {view.reader.nouns}"
        case "risk-group":
            return f"{errs(problem.direction)} {chance} among {stretch(view, problem.risk_group)}"
        case "curve":
            return f"misjudges {chance} at some levels of risk"
        case "no-separation":
            who = "is at high risk of" if view.is_event else "will be in"
            return f"is little or no better than chance at telling who {who} {outcome}"
        case "inverted":
            return f"ranks {view.reader.nouns} the wrong way round for {chance}"
        case "harm":
            return f"leads to worse decisions about {outcome} than using no model"


def brief(fault: Fault) -> str:
    """For a table's cell."""
    too = TOO[fault.problem.direction].capitalize() if fault.problem.direction else "Off"
    return {
        "average": too,
        "group": f"{too} in a group",
        "drift": "Drifts",
        "too-extreme": "Too extreme",
        "too-alike": "Too alike",
        "risk-group": f"{too} at some risks",
        "curve": "Off at some risks",
        "no-separation": "Does not separate",
        "inverted": "Reversed",
        "harm": "Worse than no model",
    }[fault.problem.kind]


def stretch(view: View, index: int | None) -> str:
    """Who is in one of the risk groups."""
    series = view.series("risk_groups")
    if series is None or index is None:
        return f"some {view.reader.nouns}"
    predicted = series.columns["predicted"]
    if index in (0, len(predicted) - 1):
        return f"those with the {'highest' if index else 'lowest'} predictions"
    return f"those with predictions near {fmt.significant(100 * (predicted[index] or 0.0), 2)}%"


def ranking(view: View) -> str:
    """The AUC in ordinary words."""
    auc = view.get("auc")
    if auc.estimate is None:
        return ""
    interval = "" if auc.lower is None else f" ({fmt.count(100 * auc.lower)} to {fmt.count(100 * (auc.upper or 0))})"
    return (
        f"Of two {view.reader.nouns}, it rates higher the one with the outcome {fmt.count(100 * auc.estimate)} times"
        f" in 100{interval}. Chance gives 50."
    )


def typical_distance(view: View) -> str:
    ici = view.get("ici")
    if ici.estimate is None:
        return ""
    places = view.reader.places
    most = "" if ici.upper is None else f" (perhaps up to {fmt.limit(ici.upper, places, view.margin, signed=False)})"
    return f"It is typically {fmt.size(ici.estimate, places)} off{most}."


def _both_ends(view: View) -> str:
    series = view.series("risk_groups")
    if series is None:
        return ""
    predicted, observed = series.columns["predicted"], series.columns["observed"]
    low, high, seen_low, seen_high = predicted[0], predicted[-1], observed[0], observed[-1]
    if low is None or high is None or seen_low is None or seen_high is None or len(predicted) < 2:
        return ""
    scale = Scale.to_show(low, high, seen_low, seen_high)
    return (
        f"Where it predicted {scale.of(high)}, {scale.count(seen_high)} {had_it(view)} {when(view)}; where it"
        f" predicted {scale.of(low)}, {scale.count(seen_low)} did."
    )


def counts(fault: Fault, *, timed: bool = False) -> str:
    """What happened beside what was predicted, among those concerned."""
    view, problem = fault
    if problem.predicted is None or problem.observed is None:
        return ""
    return against(view, problem.predicted, problem.observed, timed=timed)


def _among(who: str, fault: Fault) -> str:
    compared = counts(fault, timed=True)
    return f"{who}, {compared}." if compared else ""


def harm(fault: Fault) -> str:
    view, problem = fault
    treat_all = view.reader.table.value(view.place._replace(threshold=problem.threshold), "net_benefit_all")
    default = "everybody" if treat_all is not None and treat_all > 0 else "nobody"
    return (
        f"Treating those with a predicted risk of {fmt.plain_percent(problem.threshold or 0.0)} or more does worse than"
        f" treating {default}."
    )


def evidence(fault: Fault) -> str:
    """The numbers behind the claim, in counts."""
    view, problem = fault
    size = "" if problem.subjects is None else f" of {fmt.plural(problem.subjects, view.reader.noun)}"
    match problem.kind:
        case "average":
            return fmt.capital(f"{counts(fault, timed=True)}.")
        case "group":
            return _among(f"In that group{size}", fault)
        case "drift":
            return fmt.sentences(
                drift_ends(view, problem.grouping), _among(fmt.capital(in_the_group(fault.place)), fault)
            )
        case "too-extreme" | "too-alike":
            return _both_ends(view) or typical_distance(view)
        case "risk-group":
            return _among("Among them", fault)
        case "curve":
            return typical_distance(view)
        case "no-separation" | "inverted":
            return ranking(view)
        case "harm":
            return harm(fault)


def next_step(fault: Fault) -> str:
    view, problem = fault
    match problem.kind:
        case "average":
            return "check that the predictions are for this outcome and time. If so, recalibrate the model before use."
        case "group":
            return "find out what differs in that group before relying on the predictions there."
        case "drift" if is_over_time(view, problem.grouping):
            return (
                f"find out what has changed, and update the model on recent {view.reader.nouns} before relying on it."
            )
        case "drift":
            return f"revise how the model uses {quoted(problem.grouping or '')} before relying on it."
        case "too-extreme" | "too-alike" | "risk-group" | "curve":
            return f"recalibrate the model, and validate it again, before quoting its risks to {view.reader.nouns}."
        case "no-separation":
            which = "those predictions" if len(view.reader.views) > 1 else "it"
            return f"do not use {which} to decide between individuals. That needs better predictors, not recalibration."
        case "inverted":
            return "check that the right column was supplied, and that it holds the risk and not its opposite."
        case "harm":
            return "do not base decisions at that threshold on the model."


def question(fault: Fault) -> str:
    """For a review board."""
    view, problem = fault
    model, outcome = the_model(view), the_outcome(view)
    too = TOO[problem.direction] if problem.direction else "off"
    match problem.kind:
        case "average":
            return (
                f"Would predictions of {outcome} that are this much {too} change decisions, and will {model} be"
                " corrected?"
            )
        case "group":
            return (
                f"Why are predictions of {outcome} {too} {in_the_group(fault.place)}, and will {model} be used there?"
            )
        case "drift":
            return (
                f"Why does the error for {outcome} change with {quoted(problem.grouping or '')}, and who will"
                " monitor it?"
            )
        case "too-extreme" | "too-alike" | "risk-group" | "curve":
            return f"At which predicted risks of {outcome} are decisions made, and how far off is {model} there?"
        case "no-separation":
            return f"What use is {model} if it cannot tell high from low chances of {outcome}?"
        case "inverted":
            return f"Were the right predictions of {outcome} supplied?"
        case "harm":
            return f"Why use {model} for decisions about {outcome}, if a rule that needs no model does better?"
