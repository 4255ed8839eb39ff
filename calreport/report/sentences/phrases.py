"""The phrases that sentences about gaps are made of."""

from collections import Counter

from calreport import formatting as fmt
from calreport.report.view import Reader
from calreport.results import Estimate, Key


def limit_sizes(reader: Reader, row: Estimate) -> list[str]:
    margin = reader.settings.margin_for(row.destination or "")
    return [fmt.limit(abs(each or 0.0), reader.places, margin, signed=False) for each in (row.lower, row.upper)]


def compatible(reader: Reader, gap: Estimate) -> str:
    """What an interval still allows."""
    lower, upper = limit_sizes(reader, gap)
    below, above = (f"{fmt.direction(side, reader.results.gap_sign)}prediction" for side in (-1, 1))
    if not gap.side:
        first, second = sorted([(below, lower), (above, upper)])
        return (
            f"The data are compatible with anything from {first[1]} points of {first[0]} to {second[1]} points of"
            f" {second[0]}."
        )
    span = f"{lower} to {upper} points of {above}" if gap.side > 0 else f"{upper} to {lower} points of {below}"
    return f"The data are compatible with {span}."


def errs(reader: Reader, gap: Estimate) -> str:
    value = gap.estimate or 0.0
    if abs(value) < 1e-12:
        return "the gap in this sample is 0.0 points"
    return (
        f"in this sample the model {fmt.direction(value, reader.results.gap_sign)}predicts by"
        f" {fmt.size(value, reader.places)}"
    )


def rounding(reader: Reader, gap: Estimate) -> str:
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


def place(reader: Reader, key: Key, *, with_view: bool = True) -> str:
    view = reader.view_of(key)
    group = f" in “{key.grouping}: {key.group}”" if key.group else ""
    return f"“{view.outcome(key.destination or '')}”{group}" + (
        f" ({view.label})" if with_view and view.heading else ""
    )


def counted(count: int, singular: str, plural: str) -> str:
    return f"{count:,} {singular if count == 1 else plural}" if count else f"none {singular}"


def verdict_counts(reader: Reader, gaps: list[Estimate]) -> str:
    counts = Counter(gap.verdict for gap in gaps)
    parts = [
        f"{counted(counts['within-margin'], 'is', 'are')} within {margin(reader)}",
        f"{counted(counts['outside-margin'], 'is', 'are')} beyond it",
        f"{counted(counts['inconclusive'], 'is', 'are')} inconclusive",
    ]
    return fmt.listing(parts + ([f"{counted(counts[None], 'has', 'have')} no margin"] if counts[None] else []))


def unavailable(gaps: list[Estimate]) -> str:
    hidden = sum(gap.hidden for gap in gaps)
    absent = sum(gap.estimate is None for gap in gaps) - hidden
    parts = [f"{absent:,} more cannot be estimated"] * bool(absent) + [
        f"{counted(hidden, 'more is', 'more are')} hidden"
    ] * bool(hidden)
    return f"{fmt.listing(parts)}." if parts else ""
