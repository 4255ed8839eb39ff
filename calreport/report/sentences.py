"""Sentences made from the numbers. None calls an interval that includes zero agreement, or equality."""

from collections import Counter
from collections.abc import Callable

from calreport import formatting as fmt
from calreport.report.view import Reader, View
from calreport.results import Estimate, Key
from calreport.units import DAYS_PER, unit_key

MAX_PLACES = 10
DESIGNS = {
    "external": "an external validation, in subjects from another source than the model was developed on",
    "temporal": "a temporal validation, in subjects from another period than the model was developed on",
    "held-out": "a validation in subjects who were held out when the model was developed",
    "cross-validated": "a cross-validation, in which each prediction came from a model fitted without that subject",
    "apparent": "an apparent validation, in the same subjects as the model was developed on",
}


def design(reader: Reader) -> str:
    return DESIGNS[reader.study.design]


def time(reader: Reader, value: float | str) -> str:
    """A time as the study gives it, with the years beside a round number of them in days."""
    unit = reader.study.time_unit
    if not isinstance(value, str) and unit_key(unit) == "day":
        years = round(value / DAYS_PER["year"])
        if years and abs(value - years * DAYS_PER["year"]) <= 2:
            return f"{fmt.duration(value, unit)} ({fmt.plural(years, 'year')})"
    return fmt.duration(value, unit)


def definition(view: View) -> str:
    """The origin, the prediction time, the horizon and the kind of outcome."""
    reader, spec = view.reader, view.spec
    landmark, horizon = reader.study.landmark(spec), time(reader, spec.horizon)
    if landmark is None:
        start = f"From entry to “{view.origin}”"
    else:
        start = f"From “{view.origin}” at {time(reader, spec.landmark) if landmark else 'time 0'}"
    if spec.estimand == "first-exit":
        return f"{start}: the first event within {'the next ' * bool(landmark)}{horizon}"
    return f"{start}: the state {horizon} later"


def cohort_size(view: View) -> str:
    size = view.reader.table.value(view.key, "n")
    return "number of subjects hidden" if size is None else fmt.plural(size, "subject")


def neighbour(view: View) -> str:
    """How a target differs from the one most like it."""
    study, own = view.reader.study, view.spec

    def differences(other: View) -> list[str]:
        theirs, found = other.spec, []
        if view.origin != other.origin:
            found.append(f"starts in “{view.origin}”, not “{other.origin}”, so its subjects are different")
        if study.landmark(own) != study.landmark(theirs):
            first, second = (
                "each subject’s entry to the origin"
                if each.landmark == "entry"
                else time(view.reader, each.landmark)
                if each.landmark
                else "time 0"
                for each in (own, theirs)
            )
            found.append(f"predicts at {first}, not at {second}")
        if own.estimand != theirs.estimand:
            kinds = {"first-exit": "which event came first", "occupancy": "where a subject is at the horizon"}
            found.append(f"asks {kinds[own.estimand]}, not {kinds[theirs.estimand]}")
        if study.horizon(own) != study.horizon(theirs):
            found.append(f"looks ahead {time(view.reader, own.horizon)}, not {time(view.reader, theirs.horizon)}")
        return found

    others = [each for each in view.reader.targets if each.spec is not own]
    if not others:
        return ""
    nearest = min(others, key=lambda each: len(differences(each)))
    if found := differences(nearest):
        return f"Unlike “{nearest.spec.name}”, it {'; it '.join(found)}."
    return f"It asks the same question as “{nearest.spec.name}”."


def _sizes(reader: Reader, row: Estimate) -> list[str]:
    margin = reader.settings.margin_for(row.destination or "")
    return [fmt.limit(abs(each or 0.0), reader.places, margin, signed=False) for each in (row.lower, row.upper)]


def compatible(reader: Reader, gap: Estimate) -> str:
    """What an interval still allows."""
    lower, upper = _sizes(reader, gap)
    below, above = (f"{fmt.direction(side, reader.results.gap_sign)}prediction" for side in (-1, 1))
    if not gap.side:
        first, second = sorted([(below, lower), (above, upper)])
        return f"The data are compatible with anything from {first[1]} points of {first[0]} to {second[1]} points of {second[0]}."
    span = f"{lower} to {upper} points of {above}" if gap.side > 0 else f"{upper} to {lower} points of {below}"
    return f"The data are compatible with {span}."


def _errs(reader: Reader, gap: Estimate) -> str:
    value = gap.estimate or 0.0
    if abs(value) < 1e-12:
        return "the gap in this sample is 0.0 points"
    return f"in this sample the model {fmt.direction(value, reader.results.gap_sign)}predicts by {fmt.size(value, reader.places)}"


def _rounding(reader: Reader, gap: Estimate) -> str:
    """Said where a reader who subtracts the two rounded percentages would get another number."""
    predicted, observed = (float(reader.share(gap.key, each)) for each in ("predicted", "observed"))
    return (
        ""
        if reader.unsigned(abs(observed - predicted) / 100) == reader.unsigned(abs(gap.estimate or 0))
        else " (before rounding)"
    )


def margin(reader: Reader, destination: str | None = None) -> str:
    value = reader.settings.margin_for(destination) if destination else reader.settings.margin
    return f"the margin of ±{fmt.plain(100 * value)} points" if isinstance(value, float) else "their margin"


def judged(reader: Reader, gap: Estimate) -> str:
    bound = margin(reader, gap.destination)
    if gap.verdict == "inconclusive" and gap.note:
        return f"Against {bound} it is inconclusive, because {gap.note}."
    return {
        "within-margin": f"All of that is within {bound}.",
        "outside-margin": f"All of that is beyond {bound}.",
        "inconclusive": f"That runs from within {bound} to beyond it, so the verdict is inconclusive.",
        None: "",
    }[gap.verdict]


def result(view: View, destination: str) -> str:
    """One overall gap, in full."""
    reader, key = view.reader, view.key.of(destination)
    gap = reader.table.get(key, "gap")
    if gap.estimate is None:
        return (
            "The result is hidden, to protect a small count."
            if gap.hidden
            else f"There is no estimate, because {gap.note}."
        )
    predicted, observed = (reader.share(key, each) for each in ("predicted", "observed"))
    means = f"The mean prediction is {predicted}% and the observed probability is {observed}%, so {_errs(reader, gap)}{_rounding(reader, gap)}."
    return " ".join(filter(None, [means, compatible(reader, gap), judged(reader, gap)]))


def place(reader: Reader, key: Key, *, with_view: bool = True) -> str:
    view = reader.view_of(key)
    group = f" in “{key.grouping}: {key.group}”" if key.group else ""
    return f"“{view.outcome(key.destination or '')}”{group}" + (
        f" ({view.label})" if with_view and view.heading else ""
    )


def _verb(count: int, singular: str, plural: str) -> str:
    return f"{count:,} {singular if count == 1 else plural}" if count else f"none {singular}"


def _verdicts(reader: Reader, gaps: list[Estimate]) -> str:
    counts = Counter(gap.verdict for gap in gaps)
    parts = [
        f"{_verb(counts['within-margin'], 'is', 'are')} within {margin(reader)}",
        f"{_verb(counts['outside-margin'], 'is', 'are')} beyond it",
        f"{_verb(counts['inconclusive'], 'is', 'are')} inconclusive",
    ]
    return fmt.listing(parts + ([f"{_verb(counts[None], 'has', 'have')} no margin"] if counts[None] else []))


def _unavailable(gaps: list[Estimate]) -> str:
    hidden = sum(gap.hidden for gap in gaps)
    absent = sum(gap.estimate is None for gap in gaps) - hidden
    parts = [f"{absent:,} more cannot be estimated"] * bool(absent) + [
        f"{_verb(hidden, 'more is', 'more are')} hidden"
    ] * bool(hidden)
    return f"{fmt.listing(parts)}." if parts else ""


def answer(reader: Reader) -> list[str]:
    """Page one's answer: a first sentence that can stand alone, then the rest."""
    every, gaps = reader.table.rows("gap", grouping=None), reader.overall
    if not gaps:
        why = "the gaps are hidden, to protect small counts" if every[0].hidden else every[0].note
        return ["This report cannot say whether the predictions match what happened.", f"That is because {why}."]
    if len(every) == 1:
        gap = gaps[0]
        predicted, observed = (reader.share(gap.key, each) for each in ("predicted", "observed"))
        first = f"The model predicted {predicted}% on average for {place(reader, gap.key)}, and {observed}% was observed: {_errs(reader, gap)}{_rounding(reader, gap)}."
        caution = (
            "" if gap.side or gap.verdict else "An interval that includes zero does not show that the true gap is zero."
        )
        return [first, " ".join(filter(None, [compatible(reader, gap), judged(reader, gap), caution]))]
    parts = [f"Of the {fmt.plural(len(gaps), 'gap')} between predicted and observed probability, "]
    clear = [gap for gap in gaps if gap.side]
    parts[0] += (
        f"{_verdicts(reader, gaps)}"
        if any(gap.verdict for gap in gaps)
        else f"{_verb(len(clear), 'has', 'have')} an interval that excludes zero"
    )
    parts[0] += f"; {_unavailable(every)}" if _unavailable(every) else "."

    def chosen(candidates: list[Estimate], end: Callable[..., float]) -> Estimate:
        """By the interval's near or far end. Of two mirror images, the one that is an event."""
        return max(
            candidates,
            key=lambda gap: (
                round(end(abs(gap.lower or 0), abs(gap.upper or 0)), 9),
                gap.destination != reader.view_of(gap.key).origin,
            ),
        )

    if notable := [gap for gap in clear if gap.verdict != "within-margin"]:
        gap = chosen(notable, min)
        parts.append(f"An error is clearest for {place(reader, gap.key)}: {_errs(reader, gap)}.")
    else:
        gap = chosen(gaps, max)
        parts.append(f"The most room for error is left for {place(reader, gap.key)}.")
    return [_conclusion(reader, every), " ".join([*parts, compatible(reader, gap)])]


def _conclusion(reader: Reader, gaps: list[Estimate]) -> str:
    verdicts = {gap.verdict for gap in gaps}
    if "outside-margin" in verdicts:
        return (
            f"On average, {'the' if len(verdicts) == 1 else 'some'} predictions are off by more than {margin(reader)}."
        )
    if verdicts == {"within-margin"}:
        return f"On average over the whole cohort, the predictions for every outcome are within {margin(reader)}."
    if verdicts != {None}:
        return f"The data do not settle whether, on average, all of the predictions are within {margin(reader)}."
    if any(gap.side for gap in gaps):
        return "On average, some predictions appear to be too high or too low."
    return "The data show no clear error in the average predictions, but do not rule one out."


def subgroups(reader: Reader, view: View | None = None) -> str:
    every = [gap for gap in (view.rows("gap") if view else reader.table.rows("gap")) if gap.group is not None]
    gaps = [gap for gap in every if gap.estimate is not None]
    if not gaps:
        return "No subgroup gap can be shown." if every else ""
    clear = [gap for gap in gaps if gap.side]
    chance = len(gaps) * (1 - reader.settings.confidence)
    parts = [
        f"Of {fmt.plural(len(gaps), 'subgroup gap')}, {_verb(len(clear), 'has', 'have')} an interval that excludes zero"
    ]
    parts[0] += f" (chance alone would give about {fmt.count(chance)} on average)." if clear and chance >= 0.5 else "."
    if any(gap.verdict for gap in gaps):
        parts.append(f"In all, {_verdicts(reader, gaps)}{'; ' + _unavailable(every) if _unavailable(every) else '.'}")
    elif _unavailable(every):
        parts[0] = f"{parts[0][:-1]}; {_unavailable(every)}"
    # Page one names a group only where that is more than the largest of many chance results.
    named = clear if view else [gap for gap in clear if gap.verdict == "outside-margin"]
    if named:
        largest = max(named, key=lambda gap: min(abs(gap.lower or 0), abs(gap.upper or 0)))
        label = place(reader, largest.key, with_view=view is None)
        parts.append(
            f"The interval farthest from zero is for {label}: {_errs(reader, largest)}. {compatible(reader, largest)}"
        )
    return " ".join(parts)


def contrasts(view: View) -> str:
    reader = view.reader
    rows = [row for row in view.rows("contrast") if row.estimate is not None]
    if not rows:
        return "No contrast can be shown."
    clear = sum(bool(row.side) for row in rows)
    jointly = sum(bool(row.side) for row in view.rows("simultaneous_contrast"))
    count = fmt.plural(reader.table.value(view.key, "comparisons") or 0, "comparison")
    opening = f"Among the contrasts, zero is excluded by {clear or 'none'} of the pointwise intervals, and by {jointly or 'none'} of the simultaneous ones, which allow for {count}."
    largest = max(rows, key=lambda row: abs(row.estimate or 0))
    sign = reader.results.gap_sign
    lower, upper = _sizes(reader, largest)
    below, above = (f"{fmt.direction(side, sign)}prediction" for side in (-1, 1))
    if largest.side:
        span = (
            f"{lower} to {upper} points further towards {above}"
            if largest.side > 0
            else f"{upper} to {lower} points further towards {below}"
        )
    else:
        span = f"anything from {lower} points further towards {below} to {upper} points further towards {above}"
    pair = f"the gap in “{largest.grouping}: {largest.group}” may lie {span} than that in “{largest.versus}”"
    return f"{opening} The largest contrast is for “{view.outcome(largest.destination or '')}”: by its pointwise interval, {pair}."


def coherence(reader: Reader) -> dict[str, list[str]]:
    """Each sentence, with the targets and models of which it is true."""
    views: dict[str, list[str]] = {}
    for view in reader.views:
        views.setdefault(_coherence(view), []).append(view.label)
    return views


def _coherence(view: View) -> str:
    row = view.reader.table.get(view.key, "incoherent")
    complete = view.reader.table.get(view.key, "predicted_sum").note == "all states"
    scope = (
        "The model predicts every state, so each subject’s predictions should sum to 100%."
        if complete
        else "The model predicts only some states, so each subject’s predictions should sum to 100% or less."
    )
    if row.hidden:
        return "The number of subjects whose predictions do not add up is hidden; see the findings."
    if row.estimate:
        return f"{scope} For {fmt.plural(row.estimate, 'subject')} they do not, by more than rounding explains. They were analysed as given."
    return f"{scope} They all do, to within rounding."


def groups_without_curves(view: View) -> str:
    """Why a group has no curve, with each group named once."""
    absent = [
        row
        for row in view.rows("ici")
        if row.group and row.destination in view.distinct and not view.reader.series("curve", row.key)
    ]
    per_outcome, groups = Counter(row.destination for row in absent), sum(len(each.groups) for each in view.groupings)
    nowhere = [name for name in view.distinct if per_outcome[name] == groups]
    sentences = []
    for reason in dict.fromkeys(row.note for row in absent):
        own = [row for row in absent if row.note == reason]
        outcomes: dict[str, list[str]] = {}
        for row in own:
            outcomes.setdefault(f"“{row.grouping}: {row.group}”", []).append(row.destination or "")
        common = [name for name in nowhere if sum(row.destination == name for row in own) > groups / 2]
        places = [
            f"for {_quoted(view, common)} in {'any group' if all(per_outcome[name] == sum(row.destination == name for row in own) for name in common) else 'the other groups'}"
        ] * bool(common)
        alike: dict[str, list[str]] = {}
        for group, names in outcomes.items():
            if rest := [name for name in names if name not in common]:
                alike.setdefault(
                    "in" if len(names) == len(view.distinct) else f"for {_quoted(view, rest)} in", []
                ).append(group)
        for start, each in alike.items():
            more = [f"{len(each) - MAX_PLACES:,} more"] * (len(each) > MAX_PLACES)
            places.append(f"{start} {fmt.listing(each[:MAX_PLACES] + more)}")
        sentences.append((bool(common), f"No curve is drawn {'; '.join(places)}. The reason: {reason}."))
    return " ".join(text for _, text in sorted(sentences, key=lambda each: each[0]))


def _quoted(view: View, destinations: list[str]) -> str:
    return fmt.listing([f"“{view.outcome(name)}”" for name in destinations])


def slopes(view: View) -> str:
    meanings: dict[str, list[str]] = {}
    for name in view.distinct:
        row = view.reader.table.get(view.key.of(name), "slope")
        if row.lower is None or row.upper is None:
            continue
        if row.upper < 0:
            meaning = "lies below 0, so higher predictions go with lower risk"
        elif row.upper < 1:
            meaning = "lies below 1, so the predictions vary more than the risks do"
        elif row.lower > 1:
            meaning = "lies above 1, so the predictions vary less than the risks do"
        else:
            meaning = "includes 1, and allows predictions that vary either too much or too little"
        meanings.setdefault(meaning, []).append(name)
    return " ".join(
        f"For {_quoted(view, names)}, the slope’s interval {meaning}." for meaning, names in meanings.items()
    )


def uncertainty(reader: Reader) -> str:
    """Which sources of uncertainty the gaps' intervals include."""
    settings = reader.settings
    included, omitted = ["sampling of the outcomes"], []
    if settings.cluster:
        included.append(f"clustering by “{settings.cluster}”")
    if reader.ran("censored") and (settings.censoring_strata or settings.censoring_covariates):
        included.append("the estimated adjustment for censoring")
    if reader.ran("bootstrap"):
        included.append("sampling of the mean prediction")
    drawn = [view for view in reader.views if view.model in view.spec.draws]
    if drawn:
        included.append(
            "the fitting of the model, by draws of its predictions"
            + ("" if len(drawn) == len(reader.views) else " where the study gives them")
        )
    else:
        omitted.append("hold each subject’s prediction fixed, so leave out uncertainty from fitting the model")
    if not settings.cluster:
        omitted.append("take subjects to be independent")
    if reader.ran("censored"):
        given = [f"“{each}”" for each in (*settings.censoring_strata, *settings.censoring_covariates)]
        omitted.append(
            "assume independent censoring: that those lost to follow-up fared like those who stayed"
            + (f" with the same {fmt.listing(given)}" if given else "")
        )
    rest = f" They {'; they '.join(omitted)}." if omitted else ""
    refit = " The optimism-corrected gaps also allow for fitting the model." if reader.ran("refit") else ""
    return f"The intervals allow for {fmt.listing(included)}.{rest}{refit}"


def censoring_check(reader: Reader) -> str:
    shifts = [row for row in reader.table.rows("censoring_shift") if row.estimate is not None]
    parts = []
    for rows, what in (
        ([r for r in shifts if r.group is None], "an overall gap"),
        ([r for r in shifts if r.group], "a subgroup gap"),
    ):
        if rows:
            largest = max(rows, key=lambda row: abs(row.estimate or 0))
            parts.append(
                f"The most that it moves {what} is {fmt.size(largest.estimate or 0)}, for {place(reader, largest.key)}."
            )
    changed = sum(gap.verdict == "inconclusive" and bool(gap.note) for gap in reader.table.rows("gap"))
    if changed:
        parts.append(
            f"It would change {fmt.plural(changed, 'verdict')}, which {'is' if changed == 1 else 'are'} therefore given as inconclusive."
        )
    return " ".join(parts)


def manuscript_results(view: View) -> str:
    """A results paragraph in a journal's style."""
    reader, table = view.reader, view.reader.table
    size, censored = (table.value(view.key, each) for each in ("n", "censored"))
    parts = [] if size is None else [f"The cohort had {fmt.plural(size, 'subject')}."]
    if size and censored:
        parts.append(
            f"The state at the horizon was unknown for {fmt.count(censored)} ({fmt.percent(censored / size)})."
        )
    for name in [name for name in view.distinct if name != view.origin] or view.destinations:
        key = view.key.of(name)
        gap, label = table.get(key, "gap"), f"For “{view.outcome(name)}”"
        if gap.estimate is None:
            parts.append(
                f"{label}, "
                + ("the result is hidden." if gap.hidden else f"there was no estimate, because {gap.note}.")
            )
            continue
        events = (
            "" if table.value(key, "events") is None else f" ({fmt.plural(table.value(key, 'events') or 0, 'event')})"
        )
        verdict = f"; {reader.verdict(gap)}" if gap.verdict else ""
        parts.append(
            f"{label}{events}, the mean prediction was {reader.share(key, 'predicted')}% and the observed probability "
            f"{reader.share(key, 'observed')}%: {fmt.error(gap.estimate, reader.results.gap_sign, reader.places)} "
            f"({reader.sign} {reader.gap(key)}, {reader.level} CI {reader.gap_interval(key)}{verdict})."
        )
        measures = []
        for statistic, words, places in (
            ("slope", "calibration slope", 2),
            ("auc", "AUC", 2),
            ("brier", "Brier score", 3),
        ):
            value, interval = reader.with_interval(key, statistic, places)
            measures += [f"the {words} was {value} ({interval})"] * bool(interval)
        if measures:
            parts.append(f"T{fmt.listing(measures)[1:]}.")
    return " ".join(parts)
