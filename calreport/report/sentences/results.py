"""What was found on each question, with its estimates and intervals, for the appendix and the manuscript."""

from dataclasses import replace

from calreport import formatting as fmt
from calreport.report.sentences import models
from calreport.report.sentences.limits import assuming, rounded_up
from calreport.report.sentences.phrases import (
    TOO,
    allowed,
    direction_of,
    quoted,
    stated,
    the_group,
    the_margin,
    why_absent,
)
from calreport.report.typesetting import bracket_text, number_text, value_text
from calreport.report.view import Fault, View
from calreport.results import Estimate, GroupingInfo, Place

#: How many groups a sentence names.
NAMED_GROUPS = 3


def _share(view: View, place: Place, statistic: str) -> str:
    return f"{value_text(view.reader.number(place, statistic))}%"


def _against_margin(view: View) -> str:
    """Where the interval lies, to follow "The interval is" or "was"."""
    verdict, answer = view.judged_gap.verdict, view.conclusion.average
    if verdict is None:
        return ""
    relation = {"within-margin": "wholly within", "outside-margin": "wholly beyond", "inconclusive": "partly beyond"}
    words = f"{relation[verdict]} the {the_margin(view)}"
    if verdict == "within-margin" and answer == "no":
        return f"{words}, but large beside the risk itself"
    if answer == "yes" and view.conclusion.rests_on_margin:
        return f"{words}, though that margin is wide beside the risk itself"
    if verdict != "inconclusive" and answer == "unsettled":
        return f"{words}, but too few were followed that long for it to be relied on"
    return words


def average_in_numbers(view: View) -> str:
    reader, place = view.reader, view.place
    if view.value("gap") is None:
        return f"There was no estimate. {why_absent(view.get('gap'))}"
    ratio = "" if view.value("oe_ratio") is None else f" and an O/E ratio of {stated(reader, place, 'oe_ratio')}"
    said = [
        f"The mean prediction was {_share(view, place, 'predicted')} and the observed probability"
        f" {_share(view, place, 'observed')}, a gap ({reader.sign}) of"
        f" {stated(reader, place, 'gap', ' points')}{ratio}."
    ]
    if view.judged_gap.statistic == "gap_corrected":
        said.append(f"Corrected for optimism, the gap was {stated(reader, place, 'gap_corrected', ' points')}.")
    if view.conclusion.average == "no":
        said.append(f"Predictions were thus {TOO[direction_of(reader, view.judged_gap.estimate or 0.0)]} on average.")
    if judged := _against_margin(view):
        said.append(f"The gap’s interval lay {judged}.")
    return fmt.sentences(*said)


def average(view: View) -> str:
    """Where a table has the numbers."""
    gap, answer = view.judged_gap, view.conclusion.average
    if gap.estimate is None:
        return why_absent(gap)
    if answer == "no":
        opening = f"Predictions were {TOO[direction_of(view.reader, gap.estimate)]} on average."
    elif answer == "yes":
        opening = "Predictions were right on average."
    elif view.may_be_off:
        too = TOO[direction_of(view.reader, gap.estimate)]
        opening = f"Predictions were {too} on average, but the data do not settle whether by more than is acceptable."
    else:
        opening = "The data do not settle whether predictions were right on average."
    corrected = ", corrected for optimism," if gap.statistic == "gap_corrected" else ""
    judged = f", which is {_against_margin(view)}" if gap.verdict else ""
    return f"{opening} The interval{corrected} allows them to be {allowed(view.reader, gap)}{judged}."


def _worst_stretch(fault: Fault) -> str:
    view, problem = fault
    if problem.predicted is None or problem.observed is None:
        return ""
    predicted, observed = (
        fmt.points(each, signed=False, places=view.reader.places) for each in (problem.predicted, problem.observed)
    )
    among = "" if problem.subjects is None else f" among {fmt.plural(problem.subjects, view.reader.noun)}"
    return f"The clearest error was where the mean prediction was {predicted}%: {observed}% was observed{among}."


def _range_verdict(view: View) -> str:
    faults = view.faults("range")
    if faults and faults[0].problem.secondary:
        return "The error on average ran through the range of risk"
    if faults:
        kinds = {"too-extreme": "were too extreme", "too-alike": "differed too little"}
        return f"Predictions {kinds.get(faults[0].problem.kind, 'were off over part of the range of risk')}"
    if view.conclusion.range == "yes":
        return "Predictions held across the range of risk"
    return "An error at low or high risk was neither shown nor ruled out"


def across_risk_in_brief(view: View) -> str:
    """Where a table has the slope and the ICI."""
    if view.conclusion.range == "not-assessed":
        return f"There is no calibration curve. {why_absent(view.get('ici'))}"
    return fmt.sentences(f"{_range_verdict(view)}.", *(_worst_stretch(each) for each in view.faults("range")[:1]))


def across_risk(view: View) -> str:
    reader, place = view.reader, view.place
    measures = []
    if view.value("slope") is not None:
        measures.append(f"the calibration slope was {stated(reader, place, 'slope')}")
    if view.value("ici") is not None:
        measures.append(
            f"the integrated calibration index {'' if measures else 'was '}{stated(reader, place, 'ici', ' points')}"
        )
    if not measures:
        return across_risk_in_brief(view)
    stretches = [_worst_stretch(each) for each in view.faults("range")[:1]]
    return fmt.sentences(f"{_range_verdict(view)}: {' and '.join(measures)}.", *stretches)


def size_needed(view: View) -> str:
    needed = view.value("subjects_needed")
    if view.conclusion.average != "unsettled" or needed is None or (view.size and needed <= view.size):
        return ""
    return (
        f"About {fmt.count(rounded_up(needed))} {view.reader.nouns} would give an 80% chance of a"
        f" verdict{assuming(view)}."
    )


def other_times(view: View) -> str:
    """At which horizons the average is off the same way."""
    views = view.along("horizon")
    alike = [each for each in views if each.conclusion.average == "no" and each.get("gap").side == view.get("gap").side]
    if view not in alike or len(views) < 2:
        return ""
    sound = [each.horizon for each in views if each.conclusion.average == "yes"]
    right = f", and right at {fmt.listing(sound)}" if sound else ""
    return f"The average was off in this direction at {fmt.listing([each.horizon for each in alike])}{right}."


def _group_error(fault: Fault) -> str:
    reader = fault.view.reader
    too = TOO[fault.problem.direction] if fault.problem.direction else "off"
    gap = reader.number(fault.place, "gap", interval=True)
    return f"{too} in {the_group(fault.place)} (gap {value_text(gap)} points, {reader.level} CI {bracket_text(gap)})"


def clear_contrasts(view: View) -> list[Estimate]:
    """Those whose simultaneous interval excludes zero, the largest first."""
    rows = [row for row in view.reader.table.rows("simultaneous_contrast", view.place) if row.side]
    return sorted(rows, key=lambda row: -abs(row.estimate or 0.0))


def contrast(view: View) -> str:
    """The clearest difference between two groups' gaps, or else how far apart they may still be."""
    reader = view.reader
    rows = [row for row in reader.table.rows("simultaneous_contrast", view.place) if row.lower is not None]
    if not rows:
        return ""
    if clear := clear_contrasts(view):
        row = clear[0]
        number = reader.number(row.place, row.statistic, interval=True)
        return (
            f"The gap in {the_group(row.place)} differed from that in {quoted(row.versus or '')} by"
            f" {value_text(number)} points (simultaneous {reader.level} CI {bracket_text(number)})."
        )
    reach = max(abs(limit or 0.0) for row in rows for limit in (row.lower, row.upper))
    return (
        "No contrast between groups was beyond chance, but the simultaneous intervals allow differences of up to"
        f" {fmt.size(reach, reader.places)}."
    )


def in_groups(view: View) -> str:
    faults = [each for each in view.faults("groups") if each.problem.kind == "group"]
    own = [each for each in faults if not each.problem.secondary]
    if own:
        rest = len(own) - NAMED_GROUPS
        further = f", and off in {fmt.plural(rest, 'further group')}" if rest > 0 else ""
        opening = f"Predictions were {fmt.listing([_group_error(each) for each in own[:NAMED_GROUPS]])}{further}."
    elif any(each.problem.kind == "drift" for each in view.faults("groups")):
        return ""
    elif faults:
        opening = f"The groups shared the overall error: at worst, predictions were {_group_error(faults[0])}."
    elif view.conclusion.groups == "yes":
        opening = f"Every group’s interval lay within the {the_margin(view)}."
    elif view.conclusion.groups == "not-assessed":
        return ""
    else:
        opening = "No single group was clearly off."
    return fmt.sentences(opening, contrast(view))


def trend_places(row: Estimate, usual: int) -> int:
    """A trend per day or per milligram needs more decimals than a gap."""
    width = 100 * ((row.upper or 0.0) - (row.lower or 0.0))
    places = usual
    while 0 < width < 5 * 10.0**-places and places < 8:
        places += 1
    return places


def trend_unit(view: View, grouping: GroupingInfo) -> str:
    if grouping.per == "unit":
        return next((each.unit for each in view.reader.study.subgroups if each.name == grouping.name), None) or "unit"
    return grouping.per or "group"


def trend(view: View, grouping: GroupingInfo) -> str:
    reader, place = view.reader, view.place.within(grouping.name)
    row = reader.table.get(place, "gap_trend")
    if row.estimate is None:
        return ""
    slope = stated(
        reader, place, "gap_trend", f" points per {trend_unit(view, grouping)}", places=trend_places(row, reader.places)
    )
    whole = number_text(reader.number(place, "trend_change", interval=True))
    opening = "The gap drifted" if grouping.name in view.drifts else "No drift that matters was shown"
    return f"{opening} along {quoted(grouping.name)}: the trend was {slope}, or {whole} from end to end."


def centres(view: View) -> str:
    reader, sentences = view.reader, []
    for row in reader.table.rows("new_centre_gap", view.place):
        if row.lower is not None:
            sentences.append(
                f"Across {quoted(row.grouping or '')}, gaps varied with an SD of"
                f" {fmt.size(reader.table.value(row.place, 'centre_sd') or 0.0, reader.places)}, so that predictions in"
                f" a new centre could be {allowed(reader, row)} ({reader.level} prediction interval)."
            )
    return fmt.sentences(*sentences)


def separation(view: View) -> str:
    reader, faults = view.reader, view.faults("separation")
    if view.value("auc") is None:
        return f"There was no AUC. {why_absent(view.get('auc'))}"
    measures = f"the AUC was {stated(reader, view.place, 'auc', places=2)}"
    if view.value("brier") is not None:
        measures += f" and the Brier score {stated(reader, view.place, 'brier', places=score_places(view))}"
    if view.conclusion.separation != "no":
        return f"{fmt.capital(measures)}."
    if faults and faults[0].problem.kind == "inverted":
        return f"Higher predictions went with fewer outcomes: {measures}."
    return f"Discrimination was little or no better than chance: {measures}."


def compared(match: models.Match) -> str:
    """Two models' paired differences, and which that favours."""
    view, reader = match.view, match.view.reader
    paired = view.place._replace(versus=match.versus)
    differences = [
        f"{stated(reader, paired, statistic, places=places)} in the {name}"
        for statistic, name, places in (
            ("auc_difference", "AUC", 3),
            ("brier_difference", "Brier score", score_places(view)),
        )
        if reader.table.value(paired, statistic) is not None
    ]
    first, second = map(quoted, match.models)
    numbers = f"The differences, {first} less {second}, were {fmt.listing(differences)}." if differences else ""
    return fmt.sentences(models.placed(match, brief=True, past=True), numbers)


def score_places(view: View) -> int:
    """A rare outcome's Brier score is small."""
    brier = view.value("brier") or 1.0
    return 3 if brier >= 0.02 else 4 if brier >= 0.002 else 5


def benefit(view: View) -> str:
    reader = view.reader
    gains = [row for row in reader.table.rows("net_benefit_gain", view.place) if row.estimate is not None]
    if not gains:
        return ""
    shown = []
    for row in gains:
        gain = replace(reader.number(row.place, row.statistic, interval=True, places=reader.places), format="points")
        shown.append(f"{number_text(gain)} at a threshold of {fmt.plain_percent(row.threshold or 0.0)}")
    return (
        f"Against the better of treating all and treating none, the model’s gain in net benefit per 100 {reader.nouns}"
        f" was {fmt.listing(shown)}."
    )
