"""The catalogue of findings: what raises each, what it means, and what to do about it."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["serious", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("serious", "warning", "note")

HEAVY_CENSORING = 0.30
EARLY_CENSORING = 0.20
SPARSE_COUNT = 10
SPARSE_SHARE = 0.10
FEW_EVENTS_IN_GROUP = 10
FEW_EVENTS = 20
EXTREME_SHARE = 0.02
EXTREME_PULL = 0.15
MANY_CONTRASTS = 10
MANY_GAPS = 20
MATERIAL_GAP = 0.01
SLOPE_TOLERANCE = 0.1
INFLUENTIAL_COUNT = 3
EXTREME_WEIGHT = 10
FEW_CLUSTERS = 20
WALD_EVENTS = 5
#: The chance that a true model raises each finding that rests on a test, however many gaps the report holds.
FALSE_ALARM = 0.02

CLEARLY = (
    f"by more than chance would explain (at the {FALSE_ALARM:.0%} level, shared among all such checks in the report)"
)
ONE_POINT = f"{100 * MATERIAL_GAP:g} percentage point"
MATERIALLY = f"at least {ONE_POINT} (or a tenth of the observed probability, if that is less)"


@dataclass(frozen=True)
class Entry:
    code: str
    severity: Severity
    title: str
    threshold: str
    explanation: str
    remedy: str
    #: What a review board could ask the authors.
    question: str
    #: The severity where it concerns one group, not the whole cohort.
    in_group: Severity | None = None

    @property
    def severity_text(self) -> str:
        return self.severity + (f"; {self.in_group} in a group" if self.in_group else "")


_ENTRIES = [
    Entry(
        "miscalibration",
        "serious",
        "The average prediction is off",
        f"The whole cohort's gap is outside the margin. Or it is not within the margin, is {MATERIALLY}, and differs "
        f"from zero {CLEARLY}; where its verdict is inconclusive, this is a warning. It must remain when allowing for "
        "informative censoring.",
        "On average the model predicts more, or fewer, of these outcomes than happened in this cohort.",
        "Check that the predictions are for this outcome and horizon. If they are, update the model for this "
        "population and validate it again in new data.",
        "Would an error of this size change decisions, and will the model be updated before it is used?",
    ),
    Entry(
        "apparent-validation",
        "serious",
        "The model was developed on these subjects",
        'The study\'s design is "apparent".',
        "A model nearly always fits the data that it was built from, so agreement here is optimistic and says little "
        "about new patients.",
        "Validate in other subjects, or correct for optimism by giving the Python API a refit function.",
        "How does the model perform in patients who were not used to build it?",
    ),
    Entry(
        "inverted-predictions",
        "serious",
        "A column looks like one minus the risk",
        f"Higher predictions go with fewer outcomes {CLEARLY}; or they do not go with more outcomes, the gap is clear "
        "and over 20 points, and one minus the prediction would leave less than a quarter of it.",
        "The column may hold the probability of avoiding the outcome, or belong to another state. If so, every result "
        "for it is wrong.",
        'Check the export. For survival probabilities, set scale = "survival" in the target.',
        "Were the right columns of predictions supplied?",
    ),
    Entry(
        "incoherent-predictions",
        "serious",
        "Some predicted probabilities cannot all be true",
        "A subject's predictions for all states do not sum to 1, or those for some states exceed 1, by more than the "
        "rounding of the numbers as given can explain.",
        "A subject is in exactly one state at the horizon. Separate models for competing outcomes often break this "
        "rule. The predictions are analysed as they were given, and are not rescaled.",
        "Derive all of a subject's probabilities from one competing-risk or multi-state model.",
        "Why do some patients' predicted probabilities not add up?",
    ),
    Entry(
        "competing-as-censoring",
        "serious",
        "The model seems to ignore competing events",
        f"The model overpredicts {CLEARLY}, by at least {ONE_POINT}, and its mean prediction is less than half as far "
        "from one minus Kaplan-Meier as from the cumulative incidence.",
        "The predictions match the risk in a world where the competing events cannot happen. Real patients can have "
        "them, so such predictions are too high.",
        "Predict the cumulative incidence, from cause-specific hazards for all events or a subdistribution model.",
        "Does the model allow for patients who have another event first?",
    ),
    Entry(
        "informative-censoring",
        "serious",
        "Who was lost to follow-up changes the result",
        f"Allowing for censoring that depends on predicted risk moves a gap by {MATERIALLY}, and {CLEARLY}.",
        "Subjects who left early differ in predicted risk from those who stayed, so the main estimate is probably "
        "biased. Curves and other measures share that bias.",
        "Name what censoring depends on under censoring_covariates or censoring_strata; a column of predictions can be "
        "one. Neither estimate allows for reasons that were not recorded.",
        "Why did patients leave the study, and were they sicker than those who stayed?",
        in_group="warning",
    ),
    Entry(
        "horizon-beyond-follow-up",
        "serious",
        "Nobody is followed to the horizon",
        "Nobody in the cohort, group or censoring stratum is followed to the horizon, and some probability is left in a"
        " state that can still be left.",
        "The data cannot say what happened by the horizon, so no observed probability or gap is given. The last "
        "estimate is not carried forward.",
        "Check the time unit. Otherwise validate predictions for an earlier horizon, merge groups or strata, or wait "
        "for more follow-up.",
        "Is there other evidence for the patients who were not followed long enough?",
        in_group="warning",
    ),
    Entry(
        "offsetting-gaps",
        "warning",
        "Errors in opposite directions cancel",
        "In one grouping, or between the lower and upper halves of predicted risk, one interval lies above zero and "
        f"another below, and the two gaps differ {CLEARLY}.",
        "The model overpredicts for some subjects and underpredicts for others, so the overall gap looks better than "
        "the predictions are.",
        "Judge the model by the groups and the curve. A single correction to all predictions will not mend this.",
        "Which patients get too high a prediction, and which too low?",
    ),
    Entry(
        "subgroup-miscalibration",
        "warning",
        "The average prediction is off in a group",
        f"A group's gap is not within the margin, is {MATERIALLY}, differs from zero {CLEARLY}, and remains when "
        f"allowing for informative censoring. Groups need {FEW_EVENTS_IN_GROUP} seen or expected subjects both with "
        "and without the outcome.",
        "The model overpredicts or underpredicts for this group. That does not show why, nor that other groups differ: "
        "the contrasts address that.",
        "Weigh the size of the gap against the decisions made in this group, and confirm it in new data.",
        "Is the model safe to use in the groups where it is off?",
    ),
    Entry(
        "calibration-slope",
        "warning",
        "Predictions are too extreme, or too alike",
        f"The whole cohort's calibration slope is more than {SLOPE_TOLERANCE:g} from 1, and differs from it {CLEARLY}.",
        "Below 1, the predictions differ between subjects more than their risks do. Above 1, they differ less. The gap "
        "can be zero either way.",
        "Read the curve over the risks at which decisions are made. Consider recalibrating the slope.",
        "How far off are the predictions for patients at the highest and lowest risk?",
    ),
    Entry(
        "excluded-subjects",
        "warning",
        "Subjects were left out for missing values",
        "Anybody was excluded for lack of an outcome or a prediction.",
        "The results describe only those who remain. If values are missing for reasons related to risk, the gaps are "
        "biased.",
        "Recover the values, or compare those left out with those included.",
        "Why are values missing, and how do those patients differ?",
    ),
    Entry(
        "heavy-censoring",
        "warning",
        "Much of the follow-up is incomplete",
        f"The state at the horizon is unknown for {HEAVY_CENSORING:.0%} of the cohort or more.",
        "The estimate assumes that those who were lost fared like those who stayed. The more are lost, the more rests "
        "on that assumption, which the data cannot prove.",
        "Say why follow-up ended. Consider an earlier horizon, or adjust for what censoring depends on.",
        "Why is follow-up incomplete for so many patients?",
    ),
    Entry(
        "early-censoring",
        "warning",
        "Follow-up is lost early",
        f"By reverse Kaplan-Meier, {EARLY_CENSORING:.0%} or more are lost by half of the horizon.",
        "Subjects who are lost early tell little about the horizon, and are more often drop-outs than late recruits.",
        "Find out why they left, and adjust for what censoring depends on.",
        "Why did so many patients leave the study early?",
    ),
    Entry(
        "sparse-risk-set",
        "warning",
        "Few are still followed at the horizon",
        f"Somebody was lost, and fewer than {SPARSE_COUNT} subjects, or under {SPARSE_SHARE:.0%} of those whom the "
        "estimate leaves at risk, are followed to the horizon. Or probability is left in a state in which nobody is "
        "followed any longer.",
        "A few subjects stand for many, so one more event would move the estimate far, and the interval may be too "
        "narrow. Probability in a state that nobody is followed in cannot be seen to leave it.",
        "Use an earlier horizon or larger groups, or wait for more follow-up.",
        "Do the results hold at an earlier time, when more patients were still followed?",
    ),
    Entry(
        "few-events",
        "warning",
        "Too few events for a stable estimate",
        f"Fewer than {FEW_EVENTS} subjects in the cohort, or {FEW_EVENTS_IN_GROUP} in a group, are seen with the "
        "outcome, or without it.",
        "The estimate would change noticeably with a few more or fewer events. Read the interval, not the estimate.",
        "Use a larger sample, wider groups or a set of destinations.",
        "Is a larger validation planned for the outcomes and groups with few events?",
        in_group="note",
    ),
    Entry(
        "extreme-predictions",
        "warning",
        "Some predictions are extreme",
        f"Some predictions are exactly 0 or 1; or leaving out the {EXTREME_SHARE:.0%} farthest from the median moves"
        f" the mean by {EXTREME_PULL:.0%} of itself (or of its distance from 1) or more.",
        "A mean that a few subjects drive does not describe the rest. A prediction of 0 or 1 claims certainty, and is "
        "often the result of rounding.",
        "Check those subjects' predictors, and export predictions with more digits.",
        "Are the most extreme predictions plausible?",
    ),
    Entry(
        "influential-subjects",
        "warning",
        "A few subjects change the conclusion",
        f"Leaving out the {INFLUENTIAL_COUNT} subjects who pull hardest in one direction moves a gap by at least "
        f"{ONE_POINT} and more than its standard error or, for the whole cohort, by half of that while changing its "
        "verdict or whether its interval includes zero. Gaps with few events are left to that finding.",
        "The result rests on very few people, often because they stand for many who were lost.",
        "Check their records, but do not remove them because of this. Use an earlier horizon or more subjects.",
        "Would the conclusion survive a few more patients?",
        in_group="note",
    ),
    Entry(
        "unstable-grouping",
        "warning",
        "A modest move of a cut changes the conclusion",
        "Moving a cut point changes a band's verdict or whether its interval includes zero, and moves its gap by more "
        "than half its standard error and three times what the subjects moved would cause by chance.",
        "The result belongs to the exact cut more than to the patients on either side of it.",
        "Keep the prespecified cut, report the shifts with it, and look at the subjects near it. Do not search for a "
        "better cut.",
        "Why was this cut point chosen, and when?",
    ),
    Entry(
        "extreme-weights",
        "warning",
        "Some censoring weights are extreme",
        f"Under the study's censoring adjustment a subject's weight exceeds {EXTREME_WEIGHT}, or is too large to use.",
        "Some kinds of subject are hardly ever followed to the horizon, so a few stand for many. The estimate is "
        "unstable and its interval may be too narrow. Weights are never trimmed.",
        "Use an earlier horizon, fewer covariates or wider strata.",
        "Which kinds of patient were hardly ever followed to the end?",
    ),
    Entry(
        "few-clusters",
        "warning",
        "There are few clusters",
        f"The cohort has fewer than {FEW_CLUSTERS} clusters, after allowing for their unequal sizes.",
        "Variation between clusters is poorly estimated. The intervals are widened for that, but remain approximate.",
        "Add clusters, or report each as a subgroup.",
        "Would the results hold at other centres?",
    ),
    Entry(
        "failed-replicates",
        "warning",
        "Some bootstrap replicates could not be estimated",
        "In at least one replicate a group was empty or was not followed to the horizon.",
        "The interval rests on the other replicates and may be too narrow. Where over half fail, the score interval is "
        "given instead.",
        "Use larger groups or an earlier horizon, or resample within strata.",
        "Are the smallest groups large enough to judge?",
        in_group="note",
    ),
    Entry(
        "post-hoc-subgroup",
        "warning",
        "A grouping was not prespecified",
        "The grouping has prespecified = false, or was added or changed after the plan was locked.",
        "Groups chosen after seeing outcomes can show striking gaps by chance, and no interval allows for the search.",
        "Treat the result as a question for new data, and report every grouping that was tried.",
        "Which other groupings were tried?",
    ),
    Entry(
        "plan-changed",
        "warning",
        "The analysis plan changed after it was locked",
        "The study file differs from its lock file in anything but the title and the report's settings.",
        "Choices made after seeing outcomes can flatter a model.",
        "Explain each change under deviations, in the report's text.",
        "Why was the plan changed, and what did the original plan show?",
    ),
    Entry(
        "multiplicity",
        "note",
        "Many comparisons are made",
        f"The report has more than {MANY_CONTRASTS} contrasts or more than {MANY_GAPS} subgroup gaps.",
        "Among many intervals, some exclude zero by chance alone.",
        "Use the simultaneous intervals, and give most weight to the comparisons that were named in advance.",
        "Which comparisons were the main ones?",
    ),
    Entry(
        "wald-declined",
        "note",
        "A score interval stands in for a Wald interval",
        f"Wald intervals were asked for, but fewer than {WALD_EVENTS} subjects are seen with the outcome, or"
        " without it.",
        "With so few, a Wald interval misses the truth far more often than it claims, and can have no width at all.",
        "Use the default score interval throughout.",
        "Why were Wald intervals chosen?",
    ),
    Entry(
        "hidden-cells",
        "note",
        "Small counts are hidden",
        "The study sets min_cell.",
        "Small counts are hidden, with the estimates and other counts that would give them back. A hidden gap raises "
        "no finding about calibration, so silence about it is no reassurance.",
        "Those who may see the data can run the study without min_cell.",
        "Do the hidden results change the conclusions?",
    ),
]

CATALOGUE = {entry.code: entry for entry in _ENTRIES}
