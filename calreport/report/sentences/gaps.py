"""The gaps in words: overall, on page one, by subgroup, and for a manuscript."""

from collections.abc import Callable

from calreport import formatting as fmt
from calreport.report.sentences.phrases import (
    compatible,
    counted,
    errs,
    judged,
    limit_sizes,
    margin,
    place,
    rounding,
    unavailable,
    verdict_counts,
)
from calreport.report.view import Reader, View
from calreport.results import Estimate

#: From this many subgroup gaps, the most extreme one is also selected for its noise.
MANY = 10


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
    means = (
        f"The mean prediction is {predicted}% and the observed probability is {observed}%, so"
        f" {errs(reader, gap)}{rounding(reader, gap)}."
    )
    return " ".join(filter(None, [means, compatible(reader, gap), judged(reader, gap)]))


def answer(reader: Reader) -> list[str]:
    """Page one's answer: a first sentence that can stand alone, then the rest."""
    every, gaps = reader.table.rows("gap", grouping=None), reader.overall
    if not gaps:
        why = "the gaps are hidden, to protect small counts" if every[0].hidden else every[0].note
        return ["This report cannot say whether the predictions match what happened.", f"That is because {why}."]
    if len(every) == 1:
        gap = gaps[0]
        predicted, observed = (reader.share(gap.key, each) for each in ("predicted", "observed"))
        first = (
            f"The model predicted {predicted}% on average for {place(reader, gap.key)}, and {observed}% was observed:"
            f" {errs(reader, gap)}{rounding(reader, gap)}."
        )
        caution = (
            "" if gap.side or gap.verdict else "An interval that includes zero does not show that the true gap is zero."
        )
        return [first, " ".join(filter(None, [compatible(reader, gap), judged(reader, gap), caution]))]
    parts = [f"Of the {fmt.plural(len(gaps), 'gap')} between an average prediction and what was observed, "]
    clear = [gap for gap in gaps if gap.side]
    parts[0] += (
        f"{verdict_counts(reader, gaps)}"
        if any(gap.verdict for gap in gaps)
        else f"{counted(len(clear), 'has', 'have')} an interval that excludes zero"
    )
    parts[0] += f"; {unavailable(every)}" if unavailable(every) else "."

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
        parts.append(f"An error is clearest for {place(reader, gap.key)}: {errs(reader, gap)}.")
    else:
        gap = chosen(gaps, max)
        parts.append(f"The most room for error is left for {place(reader, gap.key)}.")
    return [_conclusion(reader, every), " ".join([*parts, compatible(reader, gap)])]


def _conclusion(reader: Reader, gaps: list[Estimate]) -> str:
    bounded = [gap for gap in gaps if reader.settings.margin_for(gap.destination or "")]
    verdicts, every = {gap.verdict for gap in bounded}, len(bounded) == len(gaps)
    if "outside-margin" in verdicts:
        which = "the" if every and len(verdicts) == 1 else "some"
        return f"On average, {which} predictions are off by more than {margin(reader)}."
    if verdicts == {"within-margin"}:
        outcomes = "every outcome" if every else "the outcomes that have one"
        return f"On average over the whole cohort, the predictions are within {margin(reader)} for {outcomes}."
    if verdicts:
        return f"The data do not settle whether the average prediction is within {margin(reader)} for every outcome."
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
    excluding = counted(len(clear), "has", "have")
    parts = [f"Of {fmt.plural(len(gaps), 'subgroup gap')}, {excluding} an interval that excludes zero"]
    parts[0] += f" (chance alone would give about {fmt.count(chance)} on average)." if clear and chance >= 0.5 else "."
    if any(gap.verdict for gap in gaps):
        parts.append(
            f"In all, {verdict_counts(reader, gaps)}{'; ' + unavailable(every) if unavailable(every) else '.'}"
        )
    elif unavailable(every):
        parts[0] = f"{parts[0][:-1]}; {unavailable(every)}"
    # Page one names a group only where that is more than the largest of many chance results.
    named = clear if view else [gap for gap in clear if gap.verdict == "outside-margin"]
    if named:
        largest = max(named, key=lambda gap: min(abs(gap.lower or 0), abs(gap.upper or 0)))
        label = place(reader, largest.key, with_view=view is None)
        parts.append(
            f"The interval farthest from zero is for {label}: {errs(reader, largest)}. {compatible(reader, largest)}"
        )
        parts += ["As the most extreme of many, it may overstate the error."] * (len(gaps) >= MANY)
    return " ".join(parts)


def contrasts(view: View) -> str:
    reader = view.reader
    rows = [row for row in view.rows("contrast") if row.estimate is not None]
    if not rows:
        return "No contrast can be shown."
    clear = sum(bool(row.side) for row in rows)
    jointly = sum(bool(row.side) for row in view.rows("simultaneous_contrast"))
    count = fmt.plural(reader.table.value(view.key, "comparisons") or 0, "comparison")
    opening = (
        f"Among the contrasts, zero is excluded by {clear or 'none'} of the pointwise intervals, and by"
        f" {jointly or 'none'} of the simultaneous ones, which allow for {count}."
    )
    largest = max(rows, key=lambda row: abs(row.estimate or 0))
    sign = reader.results.gap_sign
    lower, upper = limit_sizes(reader, largest)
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
    return (
        f"{opening} The largest contrast is for “{view.outcome(largest.destination or '')}”: by its pointwise interval,"
        f" {pair}."
    )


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
