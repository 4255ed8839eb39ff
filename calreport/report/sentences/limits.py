"""What limits this study's results: its findings, its follow-up and its design."""

from collections.abc import Iterable

from calreport import formatting as fmt
from calreport.report.sentences import unevenness
from calreport.report.sentences.phrases import (
    TOO,
    Scale,
    direction_of,
    named_model,
    quoted,
    shortened,
    the_margin,
    the_model,
    the_outcome,
)
from calreport.report.typesetting import value_text
from calreport.report.view import Reader, View, firsts, group_name
from calreport.results import Finding

NO_FOLLOW_UP = "horizon-beyond-follow-up"
APPARENT = "apparent-validation"
CENSORING = "informative-censoring"
#: Findings that the conclusions, and the sections on their questions, already put into words.
RESTATED = {"miscalibration", "subgroup-miscalibration", "calibration-slope", "drift"}
#: Findings whose titles already say that they are about groups.
ABOUT_GROUPS = {"group-contrast", "offsetting-gaps", "subgroup-miscalibration", "unstable-grouping"}
#: The predictions themselves were wrongly made or exported, which comes before any advice on the model.
WRONG_PREDICTIONS = {"inverted-predictions", "incoherent-predictions", "competing-as-censoring"}
#: Page one has its own sentences on these.
ABOUT_FOLLOW_UP = {"heavy-censoring", "early-censoring", "rarely-followed"}
#: From this many groups, the most extreme is also chosen for its noise.
MANY = 20
#: An unknown outcome is worth page one's words from this share.
NOTABLE_SHARE = 0.05
#: The accounting's reasons for which somebody had no prediction.
NO_PREDICTION = {"no-prediction"}
DEPENDS_ON = {"predictions": "predicted risk", "state": "current state", "entry": "date of entry"}


def _is_said_elsewhere(reader: Reader, finding: Finding) -> bool:
    if finding.code == CENSORING:
        return any(info.adjusted for info in reader.results.targets if info.place == finding.place.cohort)
    if finding.code in ("group-contrast", "offsetting-gaps") and (
        view := reader.by_place.get(finding.place.within(None))
    ):
        return view.gravity("groups") > 0 if finding.grouping else bool(view.faults("range"))
    return finding.code in RESTATED


def caveats(reader: Reader) -> list[Finding]:
    """The findings that no conclusion states, the most serious first."""
    return [each for each in reader.results.findings if not _is_said_elsewhere(reader, each)]


def by_code(findings: Iterable[Finding]) -> list[list[Finding]]:
    grouped: dict[str, list[Finding]] = {}
    for each in findings:
        grouped.setdefault(each.code, []).append(each)
    return list(grouped.values())


def undermining(reader: Reader) -> list[Finding]:
    """One of each serious kind."""
    return firsts((each for each in caveats(reader) if each.severity == "serious"), lambda each: each.code)


def where(reader: Reader, finding: Finding) -> str:
    """A finding's place, as far as the study has several."""
    parts = [finding.destination or ""]
    cohort = next((view for view in reader.cohorts if view.place.cohort == finding.place.cohort), None)
    if reader.several_cohorts:
        parts.append(cohort.cohort_label if cohort else finding.target or "")
    if finding.model and reader.several_models:
        parts.append(named_model(finding.model))
    if finding.group:
        parts.append(f"in {quoted(group_name(finding.grouping, finding.group))}")
    elif finding.grouping:
        parts.append(f"by {quoted(finding.grouping)}")
    return ", ".join(filter(None, parts))


def line(reader: Reader, finding: Finding) -> str:
    place = where(reader, finding)
    starts_with_label = finding.destination or (reader.several_cohorts and finding.target)
    return fmt.placed(place if starts_with_label else fmt.capital(place), finding.detail)


def places(reader: Reader, findings: list[Finding], most: int) -> str:
    """One code's findings, without those of the origin and the sets where single states have it too."""
    repeating = {view.place for view in reader.views if view not in reader.events}
    own = [each for each in findings if each.place.within(None) not in repeating] or findings
    lines = list(dict.fromkeys(line(reader, each) for each in own))
    rest = f"Likewise in {fmt.plural(len(lines) - most, 'other result')}." if len(lines) > most else ""
    return fmt.sentences(*lines[:most], rest)


def title(findings: list[Finding]) -> str:
    """Of one code's findings. It must not sound true of the whole cohort where it is true only of groups."""
    first, groups = findings[0], {(each.grouping, each.group) for each in findings}
    if first.code in ABOUT_GROUPS or not all(group for _, group in groups):
        return first.title
    return f"In {'one group' if len(groups) == 1 else 'some groups'}, {fmt.uncapital(first.title)}"


def warning(reader: Reader, finding: Finding) -> str:
    """A serious finding, for the headline."""
    if finding.code == NO_FOLLOW_UP:
        unfollowed = [
            each.place.cohort for each in reader.results.findings if each.code == NO_FOLLOW_UP and not each.group
        ]
        names = [quoted(view.cohort_label) for view in reader.cohorts if view.place.cohort in unfollowed]
        if reader.several_cohorts and names:
            return f"Follow-up is too short to check {shortened(names, 2)}."
        return f"Follow-up is too short: {finding.detail}."
    if finding.code == APPARENT:
        return f"The model was developed on these same {reader.nouns}, so it looks better here than it will elsewhere."
    place = where(reader, finding)
    return f"{finding.title}{f' ({place})' if place else ''}."


def remedy(finding: Finding, reader: Reader) -> str:
    if finding.code == APPARENT:
        return f"validate the model in {reader.nouns} who were not used to develop it."
    return fmt.uncapital(finding.remedy)


def _depends_on(view: View) -> str:
    return fmt.listing([DEPENDS_ON[each] for each in view.info.censoring_depends_on])


def adjustment_matters(view: View) -> bool:
    """Whether a reader who made the plain estimate would come to another answer."""
    gap, plain = view.get("gap"), view.get("gap_unadjusted")
    return plain.estimate is not None and (plain.side != gap.side or plain.verdict not in (None, gap.verdict))


def adjustment(view: View) -> str:
    """Why the main estimate is the adjusted one, with the plain one beside it."""
    reader, reason = view.reader, _depends_on(view)
    if reason:
        words = f"Results allow for length of follow-up, which depended on {reason}"
    else:
        words = f"Results allow for follow-up that may differ between kinds of {reader.noun}"
    if view.value("observed") is None or view.value("observed_unadjusted") is None:
        return f"{words}."
    adjusted, plain = (value_text(reader.number(view.place, each)) for each in ("observed", "observed_unadjusted"))
    if adjusted == plain:
        return f"{words}; that hardly changes this one."
    return f"{words}; without that, the observed {adjusted}% would be {plain}%."


def without_prediction(view: View) -> str:
    tallies = [each for each in view.reader.results.tallies if each.place.cohort == view.place.cohort]
    if not (count := sum(each.value or 0.0 for each in tallies if each.reason in NO_PREDICTION)):
        return ""
    return f"Left out for lack of a prediction: {fmt.plural(count, view.reader.noun)}."


def more_subjects(view: View) -> str:
    needed, nouns = view.value("subjects_needed"), view.reader.nouns
    if needed is None or (view.size is not None and needed <= view.size):
        return f"validate it in more {nouns}. Until then it is neither confirmed nor refuted."
    return (
        f"validate it in a larger study. About {fmt.count(rounded_up(needed))} {nouns} would probably settle"
        f" it{assuming(view)}."
    )


def assuming(view: View) -> str:
    """The true gap that the size needed assumes."""
    if (assumed := view.value("assumed_gap")) is None:
        return ""
    if assumed == 0:
        return ", if the model is in fact right"
    return f", if it is in fact {fmt.size(assumed, view.reader.places)} {TOO[direction_of(view.reader, assumed)]}"


def rounded_up(size: float) -> float:
    """To two digits, and never down, so that it does not look like fewer than are needed."""
    step = 10 ** max(0, len(str(int(size))) - 2)
    return -(-size // step) * step


def unknown_outcomes(view: View) -> str:
    reader, censored = view.reader, view.reader.table.value(view.place.of(None), "censored")
    if not censored or not view.size or censored / view.size < NOTABLE_SHARE:
        return ""
    settings = reader.settings
    matched = view.info.adjusted or settings.censoring_strata or settings.censoring_covariates
    return (
        f"Follow-up ended too soon to know the outcome for {Scale(100).of(censored / view.size)}, who are assumed to"
        f" have fared like {f'similar {reader.nouns}' if matched else 'the rest'}."
    )


def rarely_followed(view: View) -> str:
    reader, cohort = view.reader, view.place.cohort
    if not (count := reader.table.value(cohort, "rarely_followed")):
        return ""
    risk = view.value("rarely_followed_predicted")
    if risk is None:
        risk = reader.table.value(view.place.by(None), "rarely_followed_predicted")
    who = "" if risk is None else f", with a mean prediction of {fmt.count(100 * risk)}%,"
    return (
        f"{fmt.plural(count, reader.noun)}{who} had almost no chance of being followed that long, so their part rests"
        " on a statistical model."
    )


def prediction_age(reader: Reader) -> str:
    """In the cohort whose predictions were oldest."""
    view = max(reader.cohorts, key=lambda each: reader.table.value(each.place.cohort, "prediction_age_p90") or 0.0)
    median, oldest = (reader.table.value(view.place.cohort, f"prediction_age_{each}") for each in ("p50", "p90"))
    if median is None or not oldest:
        return ""
    return (
        f"Predictions used at {view.landmark} were typically {view.span(median)} old, and one in ten over"
        f" {view.span(oldest)}."
    )


def flat(reader: Reader) -> str:
    """The outcomes that the primary model does not separate, though it is not meant for them."""
    own = [view for view in reader.views if view.is_flat and view.model == reader.primary.model]
    names = list(dict.fromkeys(map(the_outcome, [view for view in own if not view.derived] or own)))
    if not names:
        return ""
    model = fmt.capital(the_model(reader.primary))
    return f"{model} does not tell high from low chances of {shortened(names, 2)}, which may simply vary little."


def hidden(reader: Reader) -> str:
    if not any(gap.hidden for gap in reader.table.rows("gap")):
        return ""
    return "Results that rest on small counts are hidden, and could hold a problem."


def selected(reader: Reader) -> str:
    """Where the headline names the worst of many groups."""
    if (
        not reader.faults
        or reader.faults[0].problem.kind != "group"
        or (count := len(reader.focus.group_gaps())) < MANY
    ):
        return ""
    return f"The worst of {count:,} groups tends to look worse than it is."


def imputation(view: View) -> str:
    imputations, share = view.reader.results.imputations, view.get("gap").missing_information
    if imputations == 1:
        return ""
    due = "" if share is None else f", which accounts for {fmt.count(100 * share)}% of the gap’s variance"
    return f"Missing values were imputed {imputations:,} times{due}."


def wide_margin(view: View) -> str:
    if not view.conclusion.wide_margin:
        return ""
    if not view.conclusion.rests_on_margin:
        return f"The {the_margin(view)} is wide beside this risk, though the gap’s interval is narrower."
    return f"The {the_margin(view)} is wide beside the risk itself, so being within it says little."


def too_small(view: View) -> str:
    if not view.conclusion.too_small:
        return ""
    return f"The study is too small to show that predictions of {the_outcome(view)} are right."


def other_warnings(reader: Reader) -> list[str]:
    """The titles of warnings about the whole study, or about what page one shows."""
    shown = [reader.primary.place, reader.focus.place]

    def bears(finding: Finding) -> bool:
        own = finding.place._replace(grouping=None)
        return any(all(mine in (None, theirs) for mine, theirs in zip(own, place, strict=True)) for place in shown)

    relevant = [
        each
        for each in caveats(reader)
        if each.severity == "warning" and each.code not in ABOUT_FOLLOW_UP and bears(each)
    ]
    if unevenness.between_groups(reader):
        relevant = [each for each in relevant if not (each.code in unevenness.BETWEEN_GROUPS and each.grouping)]
    return [f"{title(own)}." for own in by_code(relevant)]


def not_shown(view: View) -> str:
    faults = view.reader.faults
    why = "why groups differ, or " if faults and faults[0].problem.question == "groups" else ""
    return f"These results describe this cohort, and do not show {why}that using the model helps."
