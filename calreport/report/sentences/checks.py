"""Coherence, curves and the check of censoring, in words."""

from calreport import formatting as fmt
from calreport.report.sentences.phrases import place
from calreport.report.view import Reader, View

MAX_PLACES = 10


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
        return (
            f"{scope} For {fmt.plural(row.estimate, 'subject')} they do not, by more than rounding explains. They were"
            " analysed as given."
        )
    return f"{scope} They all do, to within rounding."


def groups_without_curves(view: View) -> str:
    """Why groups have no curve. Groups that lack the same curves for the same reason are named together."""
    lacking: dict[tuple[str | None, str], list[str]] = {}
    for row in view.rows("ici"):
        if row.group and row.destination in view.distinct and not view.reader.series("curve", row.key):
            lacking.setdefault((row.note, f"“{row.grouping}: {row.group}”"), []).append(row.destination or "")
    by_reason: dict[str | None, dict[str, list[str]]] = {}
    for (reason, group), names in lacking.items():
        start = "in" if len(names) == len(view.distinct) else f"for {_quoted(view, names)} in"
        by_reason.setdefault(reason, {}).setdefault(start, []).append(group)
    sentences = []
    for reason, alike in by_reason.items():
        places = [f"{start} {_some(groups)}" for start, groups in alike.items()]
        sentences.append(f"No curve is drawn {'; '.join(places)}. The reason: {reason}.")
    return " ".join(sentences)


def _some(groups: list[str]) -> str:
    more = [f"{len(groups) - MAX_PLACES:,} more"] * (len(groups) > MAX_PLACES)
    return fmt.listing(groups[:MAX_PLACES] + more)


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
            f"It would change {fmt.plural(changed, 'verdict')}, which {'is' if changed == 1 else 'are'} therefore given"
            " as inconclusive."
        )
    return " ".join(parts)
