"""Ordinary words for an outcome, a model, a group and a probability."""

import re
from dataclasses import dataclass

from calreport import formatting as fmt
from calreport.report.typesetting import bracket_text, value_text
from calreport.report.view import Reader, View, group_name
from calreport.results import Direction, Estimate, Place

LARGEST_BASE = 1_000_000
#: A count smaller than this is mostly rounding, so it is given out of ten times as many.
LEAST_COUNT = 4.5
#: From this ratio, "times as many" tells more than the two counts do.
STRIKING_RATIO = 1.75
#: Labels that read as ordinary nouns within a sentence. Any other, such as "Dead" or "MACE", is quoted as it is.
NOUN = re.compile(
    r"(?=[A-Z][a-z])[A-Za-z][a-z ]*(ion|ure|ence|ment|sis|ity|eath|elapse|troke|plant|event|charge|leeding)"
)
TOO = {"over": "too high", "under": "too low"}


@dataclass(frozen=True)
class Scale:
    """Probabilities as counts out of a round number."""

    base: int

    @classmethod
    def to_show(cls, *probabilities: float) -> "Scale":
        rarer = max(min(each, 1 - each) for each in probabilities)
        base = 100
        while 0 < rarer * base < LEAST_COUNT and base < LARGEST_BASE:
            base *= 10
        return cls(base)

    @classmethod
    def to_tell_apart(cls, first: float, second: float) -> "Scale":
        scale = cls.to_show(first, second)
        return cls(10 * scale.base) if scale.count(first) == scale.count(second) else scale

    def count(self, probability: float) -> str:
        expected = min(max(probability, 0.0), 1.0) * self.base
        if 0 < expected < 0.5:
            return "under 1"
        if self.base - 0.5 <= expected < self.base * (1 - 1e-9):
            return f"over {fmt.count(self.base - 1)}"
        return fmt.count(expected)

    def of(self, probability: float) -> str:
        return f"{self.count(probability)} in {fmt.count(self.base)}"

    def about(self, probability: float) -> str:
        if probability <= 0:
            return "none"
        bounded = not 0.5 <= probability * self.base < self.base - 0.5
        return self.of(probability) if bounded else f"about {self.of(probability)}"


def quoted(label: str) -> str:
    return f"“{label}”"


def the_outcome(view: View) -> str:
    name = view.destination
    return fmt.uncapital(name) if view.is_event and NOUN.fullmatch(name) else quoted(name)


def in_the_group(place: Place) -> str:
    """For a reader who has seen no table."""
    grouping, group = place.grouping or "", place.group or ""
    if group_name(grouping, group) == group:
        return f"for {group}"
    if len(group) <= 2 or group.isdigit():
        return f"for {grouping} {group}"
    return f"where {grouping} is {group if group[0].isdigit() else quoted(group)}"


def named_model(model: str) -> str:
    return quoted(model) if "model" in model.casefold() else f"model {quoted(model)}"


def the_model(view: View) -> str:
    return named_model(view.model) if view.reader.several_models else "the model"


def the_group(place: Place) -> str:
    return quoted(group_name(place.grouping, place.group))


def chance_of(view: View) -> str:
    name = the_outcome(view)
    if view.is_event:
        return f"the risk of {name}"
    if view.destination == view.origin and view.spec.estimand == "first-exit":
        return f"the chance of staying in {name}"
    return f"the chance of being in the state {name}"


def starting(view: View) -> str:
    """Which prediction is meant, where the outcome and the horizon do not say."""
    if len({(each.origin, each.spec.estimand) for each in view.reader.cohorts}) > 1:
        return f" (target {quoted(view.cohort_label)})"
    if view.window.landmark is None:
        return f", counting from entry to {quoted(view.origin)}"
    several = len({each.window.landmark for each in view.reader.cohorts}) > 1
    return f", as predicted at {view.landmark}" if view.window.landmark or several else ""


def when(view: View) -> str:
    return f"{'within' if view.is_event else 'after'} {view.horizon}"


def had_it(view: View) -> str:
    return "had the outcome" if view.is_event else "were in that state"


def whole_outcome(view: View) -> str:
    return f"{chance_of(view)} {when(view)}{starting(view)}"


def errs(direction: Direction | str | None) -> str:
    return f"{direction}estimates" if direction else "misjudges"


def direction_of(reader: Reader, gap: float) -> str:
    return fmt.direction(gap, reader.results.gap_sign)


def against(view: View, predicted: float, observed: float, *, timed: bool = False) -> str:
    """What happened beside what was predicted, where the two differ."""
    scale = Scale.to_tell_apart(predicted, observed)
    happened = fmt.sentences(scale.about(observed), had_it(view), when(view) if timed else "")
    expected = scale.count(predicted) if observed > 0 else scale.of(predicted)
    words = f"{happened}, but the model predicted {expected}"
    if observed > 0 and predicted >= STRIKING_RATIO * observed:
        times = predicted / observed
        words += f", about {'twice' if round(times) == 2 else f'{fmt.count(times)} times'} as many"
    return words


def beside(view: View, *, timed: bool = False) -> str:
    """The whole cohort's prediction and outcome, with no word on whether they agree."""
    predicted, observed = view.value("predicted"), view.value("observed")
    if predicted is None or observed is None:
        return ""
    scale = Scale.to_show(predicted, observed)
    happened = scale.count(observed) if observed > 0 else "none"
    return (
        fmt.sentences(f"It predicted {scale.of(predicted)}, and {happened}", had_it(view), when(view) if timed else "")
        + "."
    )


def the_margin(view: View) -> str:
    size = 100 * (view.margin or 0.0)
    return f"margin of {fmt.plain(size)} {'point' if size == 1 else 'points'}"


def allowed(reader: Reader, gap: Estimate) -> str:
    """What a gap's interval still allows, in words that need no sign."""
    margin = reader.settings.margin_for(gap.destination or "")
    lower, upper = (fmt.limit(abs(each or 0.0), reader.places, margin, signed=False) for each in (gap.lower, gap.upper))
    below, above = (TOO[direction_of(reader, side)] for side in (-1, 1))
    if gap.side > 0:
        return f"{lower} to {upper} points {above}"
    if gap.side < 0:
        return f"{upper} to {lower} points {below}"
    first, second = sorted([(below, lower), (above, upper)])
    return f"from {first[1]} points {first[0]} to {second[1]} points {second[0]}"


def off_by(reader: Reader, gap: Estimate) -> str:
    value = gap.estimate or 0.0
    return f"{fmt.size(value, reader.places)} {TOO[direction_of(reader, value)]}"


def stated(reader: Reader, place: Place, statistic: str, unit: str = "", *, places: int | None = None) -> str:
    """An estimate with its interval, for a sentence."""
    number = reader.number(place, statistic, interval=True, places=places)
    interval = bracket_text(number)
    return f"{value_text(number)}{unit} ({reader.level} CI {interval})" if interval else f"{value_text(number)}{unit}"


def why_absent(row: Estimate) -> str:
    if row.hidden:
        return "The result is hidden, to protect a small count."
    return f"{fmt.capital(row.note)}." if row.note else "The study left this part out."


def shortened(names: list[str], most: int) -> str:
    """The first few, so the worst must come first."""
    if len(names) > most + 1:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    return fmt.listing(names)
