"""Findings as a reader meets them: one entry per code, which lists its places."""

from dataclasses import dataclass

from calreport import formatting as fmt
from calreport.findings import CATALOGUE, Entry, Severity
from calreport.report.view import Reader, model_name
from calreport.results import Finding

#: Past this many lines, an entry points to results.json for the rest.
MAX_LINES = 30
#: What these say is true of the subjects, whichever model is looked at.
SAME_FOR_ALL_MODELS = {
    "few-events",
    "sparse-risk-set",
    "horizon-beyond-follow-up",
    "extreme-weights",
    "failed-replicates",
    "wald-declined",
}


@dataclass(frozen=True)
class Caveat:
    entry: Entry
    title: str
    severity: Severity
    lines: list[str]
    #: The first place alone, for page one.
    headline: str
    more: int


def _place(reader: Reader, finding: Finding) -> str:
    with_model = reader.several_models and finding.code not in SAME_FOR_ALL_MODELS
    parts = [
        finding.target if len(reader.targets) > 1 else None,
        model_name(finding.model) if with_model and finding.model else None,
        finding.destination,
    ]
    return ", ".join(filter(None, parts))


def _sentence(place: str, detail: str) -> str:
    if place.startswith("model "):
        place = f"M{place[1:]}"
    return fmt.placed(place, detail)


def caveats(reader: Reader) -> list[Caveat]:
    """The most serious first, as the results list them."""
    by_code: dict[str, list[Finding]] = {}
    for finding in reader.results.findings:
        by_code.setdefault(finding.code, []).append(finding)
    entries = []
    for code, findings in by_code.items():
        single = list(dict.fromkeys(_single(reader, each) for each in findings))
        lines = _by_outcome(reader, findings) if code == "few-events" else single
        others = f" Also in {fmt.plural(len(single) - 1, 'other place')}." if len(single) > 1 else ""
        entries.append(
            Caveat(
                CATALOGUE[code],
                _title(findings),
                findings[0].severity,
                lines[:MAX_LINES],
                single[0] + others,
                max(0, len(lines) - MAX_LINES),
            )
        )
    return entries


def _title(findings: list[Finding]) -> str:
    """A title must not sound true of the whole cohort where it is true only of groups."""
    title, groups = CATALOGUE[findings[0].code].title, {(each.grouping, each.group) for each in findings}
    if findings[0].code in ("subgroup-miscalibration", "unstable-grouping") or not all(group for _, group in groups):
        return title
    return f"In {'one group' if len(groups) == 1 else 'some groups'}, {title[0].lower()}{title[1:]}"


def _single(reader: Reader, finding: Finding) -> str:
    place = _place(reader, finding)
    if finding.group:
        place = (
            f"{place}, in “{finding.grouping}: {finding.group}”"
            if place
            else f"In “{finding.grouping}: {finding.group}”"
        )
    elif finding.grouping:
        place = f"{place}, by “{finding.grouping}”" if place else f"“{finding.grouping}”"
    return _sentence(place, finding.detail)


def _by_outcome(reader: Reader, findings: list[Finding]) -> list[str]:
    """One line per outcome, since the tables give each group's count."""
    lines: dict[str, None] = {}
    groups: dict[str, dict[str, None]] = {}
    for each in findings:
        if each.group is None or each.destination is None:
            lines[_single(reader, each)] = None
        else:
            groups.setdefault(_place(reader, each), {})[f"“{each.grouping}: {each.group}”"] = None
    return [*lines, *(f"{place}: in {fmt.listing(list(names))}." for place, names in groups.items())]
