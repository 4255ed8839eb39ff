"""The appendix's annex: the tables behind the body, the checks that showed something, and provenance."""

from calreport import formatting as fmt
from calreport.report.elements import Listing, Paragraph, Part, Section, caution, tabulated
from calreport.report.figures import curves
from calreport.report.profiles import shared
from calreport.report.profiles.tripod import tripod
from calreport.report.sentences import study
from calreport.report.sentences.phrases import quoted
from calreport.report.tables import general, groups, measures, sensitivity, subjects
from calreport.report.view import Reader, View
from calreport.results import Estimate, Place

#: The rows that the tables of groups, of contrasts and of one model's coherence have room for.
GAP_ROWS, CONTRAST_ROWS, COHERENCE_ROWS = 100, 40, 15
GROUP_CURVES, GROUP_ACCURACIES = 6, 12
IN_FULL = "Small groups have no such estimates; estimates.csv has those of the rest."


def sections(reader: Reader, body: list[Section]) -> list[Section]:
    numbers = [_gaps(reader), _contrasts(reader), _within_groups(reader), _coherence(reader), _sensitivity(reader)]
    further = general.remaining(reader, tabulated([*body, *numbers])) if reader.full else []
    return [*numbers, Section("further", "Further estimates", further), _provenance(reader), tripod(reader)]


def _with_groups(reader: Reader) -> list[View]:
    return [view for view in reader.events if view.groupings]


def _gaps(reader: Reader) -> Section:
    views = _with_groups(reader)
    main = reader.chosen(views, reader.room(12), "groups")
    tables = [groups.gaps(reader, views, GAP_ROWS), groups.trends(reader, main), groups.centres(reader, main)]
    return Section("group-gaps", "Gaps by group", tables)


def _contrasts(reader: Reader) -> Section:
    return Section(
        "contrasts", "Contrasts between groups", [groups.contrasts(reader, _with_groups(reader), CONTRAST_ROWS)]
    )


def _apart(own: Estimate, whole: Estimate) -> bool:
    """Whether a group's interval and the whole cohort's do not even overlap."""
    return whole.lower is not None and whole.upper is not None and bool(own.beyond(whole.lower, whole.upper))


def _standing_out(reader: Reader, statistic: str) -> list[tuple[View, Place]]:
    """The groups whose statistic is clearly unlike the whole cohort's, the furthest first, or all of them in full."""
    rows = [
        (view, row) for view in _with_groups(reader) for row in reader.table.rows(statistic, view.place) if row.group
    ]
    if reader.full:
        return [(view, row.place) for view, row in rows]
    apart = [(view, row) for view, row in rows if _apart(row, view.get(statistic))]
    apart.sort(key=lambda each: -abs((each[1].estimate or 0.0) - (each[0].value(statistic) or 0.0)))
    return [(view, row.place) for view, row in apart]


def _within_groups(reader: Reader) -> Section:
    views = _with_groups(reader)
    if not views or not (reader.has("auc") or reader.has("slope")):
        return Section("within-groups", "", [])
    off = [(each.view, each.place) for each in reader.distinct_faults("groups") if each.problem.kind == "group"]
    candidates = dict.fromkeys([*([] if reader.full else off), *_standing_out(reader, "slope")])
    drawn = [(view, place) for view, place in candidates if reader.results.series_at(place, "curve")][
        : reader.room(GROUP_CURVES)
    ]
    accuracies = _standing_out(reader, "auc")
    if not reader.full:
        # A lower AUC within a group is usual. One that may be no better than chance is worth a look.
        accuracies = [each for each in accuracies if reader.table.get(each[1], "auc").beyond(0.0, 0.5) == 0]
        accuracies = accuracies[:GROUP_ACCURACIES]
    parts: list[Part] = []
    if not reader.full:
        said = ["No group’s calibration slope is clearly unlike the whole cohort’s."]
        if drawn:
            said = ["Curves are shown for groups that are off, or whose slope is clearly unlike the whole cohort’s."]
        if accuracies:
            said.append("AUCs are shown for groups where they are clearly lower, and may be no better than chance.")
        else:
            said.append("In no group is the AUC both clearly lower than the cohort’s and compatible with chance.")
        said = [words for words, statistic in zip(said, ("slope", "auc"), strict=True) if reader.has(statistic)]
        parts.append(Paragraph(fmt.sentences(*said, IN_FULL)))
    for first in range(0, len(drawn), GROUP_CURVES):
        own = drawn[first : first + GROUP_CURVES]
        numbered = f" ({first + 1} to {first + len(own)} of {len(drawn)})" if len(drawn) > GROUP_CURVES else ""
        parts.append(
            curves.in_groups(reader, own, f"group-curves-{first}", f"Calibration curves within groups{numbered}")
        )
    parts.append(groups.accuracy(reader, accuracies))
    return Section("within-groups", "Curves and separation within groups", parts)


def _sums(reader: Reader) -> str:
    """Whether each subject's predictions add up."""
    counted = [(run, reader.table.get(run.place.of(None), "incoherent")) for run in reader.runs]
    failing = [run for run, row in counted if row.hidden or row.estimate]
    partial = any(reader.table.value(run.place.of(None), "states_unpredicted") for run in reader.runs)
    if failing:
        where = f" for {fmt.listing([quoted(run.run_label) for run in failing[:4]])}" if len(reader.runs) > 1 else ""
        return f"Some {reader.nouns}’ predictions do not add up{where}."
    if not groups.with_vectors(reader):
        return "Only one outcome is predicted, so there is no sum to check."
    if partial:
        return f"No {reader.noun}’s predictions exceed 100% in sum; where all states are predicted, they reach it."
    return f"Every {reader.noun}’s predictions add up to 100%, within rounding."


def _coherence(reader: Reader) -> Section:
    runs = groups.with_vectors(reader)
    said = "The probabilities of all states sum to 100%, so too much predicted for one is too little for another."
    pitfall = caution(
        "What this check cannot establish.",
        "Predictions can add up and still all be wrong. A small gap for one outcome does not imply one for another, or"
        " for a set of them, and correcting one outcome alone would break the sum.",
    )
    parts: list[Part] = [
        Paragraph(fmt.sentences(said, _sums(reader))),
        *groups.coherence(reader, runs, COHERENCE_ROWS),
        pitfall,
    ]
    return Section("coherence", "Coherence across outcomes", parts)


def _sensitivity(reader: Reader) -> Section:
    checks = {
        "gap_without_influential": f"each gap was estimated again without its most influential {reader.nouns}",
        "gap_shifted_cut": "each cut point was moved down and up",
    }
    done = fmt.capital(", and ".join(words for statistic, words in checks.items() if reader.has(statistic)))
    tables = [sensitivity.influence(reader), sensitivity.cut_shifts(reader)]
    if any(tables):
        found = "That shows how fragile a result is, and is not a better estimate."
        found += "" if reader.full else " Only the cases where it changed the conclusion are shown."
    elif reader.study.report.min_cell > 1:
        found = f"Those results are hidden, as they differ from the main ones by only a few {reader.nouns}."
    else:
        found = "That changed no conclusion by more than chance would."
    parts: list[Part] = [measures.earlier_adjustment(reader), Paragraph(f"{done}. {found}" if done else ""), *tables]
    mistakes = (
        "A few extreme predictions can move their mean. Two shortcuts would misstate the observed probability:"
        f" dividing events by all {reader.nouns} counts the censored as free of the outcome, and is too low; treating a"
        " competing event as censoring is too high. Neither is used in this report."
    )
    views = reader.chosen(reader.events, reader.room(12))
    return Section("sensitivity", "Sensitivity", [*parts, Paragraph(mistakes), subjects.spread(reader, views)])


def _provenance(reader: Reader) -> Section:
    provenance = reader.results.provenance
    lock = provenance.plan
    proof = (
        f"A lock proves its date only if its hash was deposited elsewhere. Its SHA-256 is {lock.sha256}."
        if lock
        else ""
    )
    versions = ", ".join(f"{name} {version}" for name, version in provenance.versions.items())
    software = (
        f"Computed with {versions}. Every estimate is in results.json and estimates.csv, unrounded, and calreport"
        " verify computes them again from the data. The software helps to prepare a submission; it is not approved or"
        " certified by anyone."
    )
    parts: list[Part] = [
        Paragraph(fmt.sentences(study.plan(reader), proof)),
        Listing([Paragraph(f"{change}.") for change in (lock.changes if lock else [])]),
        shared.deviations(reader),
        Paragraph(software),
        subjects.inputs(reader),
        subjects.readings(reader),
    ]
    return Section("provenance", "Provenance", parts)
