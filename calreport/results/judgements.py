"""What the numbers mean: findings, the answers to the report's questions, and which model is better."""

from typing import Literal

from calreport.results.places import Located, Record

Severity = Literal["serious", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("serious", "warning", "note")
Answer = Literal["yes", "no", "unsettled", "not-assessed"]
Question = Literal["average", "range", "groups", "separation", "benefit"]
#: The model predicts too few ("under") or too many ("over"), whatever the study's sign for gaps.
Direction = Literal["under", "over"]
ProblemKind = Literal[
    "average",  # The whole cohort's gap.
    "too-extreme",  # The slope is under 1.
    "too-alike",  # The slope is over 1.
    "risk-group",  # One stretch of predicted risk is off.
    "curve",  # The curve as a whole is off, though no one stretch is clearly so.
    "group",
    "drift",  # The gap moves along an ordered grouping. The numbers are those of its last group, or of its first.
    "no-separation",
    "inverted",  # Higher predictions go with fewer outcomes.
    "harm",  # At `threshold`, treating everybody or nobody does better than using the model.
]
#: In the first three cases an update has no formula. In the next two it has one, which cannot mend the model.
Outlook = Literal[
    "too-few-events", "incoherent", "no-fit", "no-separation", "group-differs", "not-needed", "no-gain", "helps"
]


class Finding(Located):
    code: str
    severity: Severity
    title: str
    #: Stands on its own: the place, then what was found there.
    message: str
    #: The message without the place.
    detail: str
    #: What it means, what to do, and what a review board could ask.
    explanation: str
    remedy: str
    question: str


class Problem(Record):
    """One reason for an answer of "no": who, which way and how much."""

    question: Question
    kind: ProblemKind
    grouping: str | None = None
    group: str | None = None
    threshold: float | None = None
    #: For `range`: which of the `risk_groups` series shows it best, counted from 0 at the lowest predictions.
    risk_group: int | None = None
    direction: Direction | None = None
    #: Among those concerned.
    subjects: float | None = None
    predicted: float | None = None
    observed: float | None = None
    #: Whether it says no more than another of the conclusion's problems, as a group that is off just as everybody is.
    secondary: bool = False
    #: A lack of separation in a destination other than the primary one, by a model that does separate another. The true
    #: risk of a competing event often varies too little for any model, so this alone says nothing against the model.
    incidental: bool = False
    #: For ordering problems across a report, the worst first. It has no unit.
    gravity: float


class Conclusion(Located):
    """The answers for one target, landmark, horizon, model and destination. `docs/conclusions.md` has the rules."""

    average: Answer
    range: Answer
    groups: Answer
    separation: Answer
    #: "not-assessed" without thresholds.
    benefit: Answer
    overall: Literal["problem", "no-problem-found", "unsettled"]
    #: The worst first, with the secondary ones last.
    problems: list[Problem]
    #: The margin is over a quarter of the risk itself, so that being within it says little.
    wide_margin: bool
    #: The margin is wide, and the average gap's interval reaches past a quarter of the risk too.
    rests_on_margin: bool
    #: The interval of the average gap is too wide to fit the margin even if the model is right or, without a margin,
    #: too wide to rule out an error of a quarter of the risk.
    too_small: bool


class Comparison(Located):
    """`model` against `versus`, on one measure."""

    versus: str
    #: The AUC, the Brier score, the size of the average gap, or net benefit at `threshold`.
    measure: Literal["separation", "accuracy", "average", "benefit"]
    threshold: float | None = None
    #: The model that the estimate favours, or None where the two are equal.
    better: str | None
    #: "clear" is beyond chance and large enough to matter, "slight" is beyond chance but small.
    certainty: Literal["clear", "slight", "unsettled"]


class Update(Located):
    """A recalibration of one model. Its coefficients and cross-validated performance are among the estimates."""

    #: The destinations in the formula, and the state whose prediction is p0, or None for one minus their sum.
    destinations: list[str]
    reference: str | None
    outlook: Outlook
