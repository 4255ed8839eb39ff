"""Everything that a report is drawn from, and nothing about single subjects. `docs/results.md` gives the format."""

import datetime
from functools import cached_property
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, model_validator

from calreport.findings import CATALOGUE, Severity
from calreport.study import GapSign, Study

FORMAT_VERSION = 1
Verdict = Literal["within-margin", "outside-margin", "inconclusive"]


class Key(NamedTuple):
    """Where an estimate belongs. With the statistic's name it identifies the estimate."""

    target: str | None = None
    model: str | None = None
    destination: str | None = None
    grouping: str | None = None
    group: str | None = None
    versus: str | None = None
    threshold: float | None = None

    def of(self, destination: str | None) -> "Key":
        return self._replace(destination=destination)

    def within(self, grouping: str | None, group: str | None = None) -> "Key":
        return self._replace(grouping=grouping, group=group)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Located(Record):
    target: str | None = None
    model: str | None = None
    destination: str | None = None
    grouping: str | None = None
    group: str | None = None

    @property
    def key(self) -> Key:
        return Key(self.target, self.model, self.destination, self.grouping, self.group)


class Estimate(Located):
    versus: str | None = None
    threshold: float | None = None
    statistic: str
    estimate: float | None = None
    se: float | None = None
    lower: float | None = None
    upper: float | None = None
    verdict: Verdict | None = None
    #: How the interval was made.
    method: str | None = None
    #: Why the value is null, or what qualifies it.
    note: str | None = None
    hidden: bool = False

    @property
    def key(self) -> Key:
        return Key(self.target, self.model, self.destination, self.grouping, self.group, self.versus, self.threshold)

    @property
    def side(self) -> int:
        """+1 or -1 where the interval lies wholly on that side of zero, otherwise 0."""
        if self.lower is None or self.upper is None:
            return 0
        return 1 if self.lower > 0 else -1 if self.upper < 0 else 0


class Finding(Located):
    code: str
    severity: Severity
    #: Stands on its own: the place, then what was found there.
    message: str
    #: The message without the place.
    detail: str


class Series(Located):
    """The numbers behind one line or histogram."""

    kind: Literal["at_risk", "follow_up", "state", "histogram", "curve", "risk_groups", "decision"]
    columns: dict[str, list[float | None]]


class Tally(Record):
    """A count, or a quartile, that describes the subjects and belongs to no model."""

    table: Literal["accounting", "transitions", "characteristics", "quartiles"]
    target: str | None = None
    row: str
    column: str | None = None
    value: float | None


class GroupingInfo(Record):
    name: str
    models: list[str]
    groups: list[str]


class TargetInfo(Record):
    name: str
    #: The states in which a subject of this cohort can be at the horizon.
    states: list[str]
    absorbing: list[str]
    groupings: list[GroupingInfo]


class InputFile(Record):
    name: str
    sha256: str


class Reading(Record):
    """How a file, or one of its columns, was read."""

    file: str
    column: str | None = None
    text: str


class PlanStatus(Record):
    sha256: str
    locked_on: datetime.date
    changes: list[str]
    #: The groupings that were added or changed since.
    post_hoc: list[str]
    #: "not-covered" where the lock holds no hash of some of the predictions that were used.
    predictions: Literal["unchanged", "changed", "not-covered"] = "not-covered"


class Provenance(Record):
    date: datetime.date
    versions: dict[str, str]
    inputs: list[InputFile]
    readings: list[Reading]
    plan: PlanStatus | None = None


class Results(Record):
    format_version: Literal[1] = 1
    gap_sign: GapSign
    study: Study
    states: list[str]
    absorbing: list[str]
    targets: list[TargetInfo]
    #: The steps that ran, from which the methods section is written.
    methods: list[str]
    provenance: Provenance
    findings: list[Finding]
    tallies: list[Tally]
    estimates: list[Estimate]
    series: list[Series]

    @model_validator(mode="after")
    def _whole(self) -> Self:
        """A file that was cut down by hand would give a report that seems complete."""
        gaps = {row.key for row in self.estimates if row.statistic == "gap"}
        wanted = {
            Key(each.name, model, name)
            for each in self.study.targets
            for model in each.predictions
            for name in each.destinations(model)
        }
        same_targets = [each.name for each in self.targets] == [each.name for each in self.study.targets]
        if wanted - gaps or not same_targets:
            raise ValueError("it lacks results for some of its study's targets")
        if unknown := {each.code for each in self.findings} - CATALOGUE.keys():
            raise ValueError(f"it has a finding that this version does not know, {min(unknown)}")
        return self

    @cached_property
    def table(self) -> "EstimateTable":
        return EstimateTable(self.estimates)

    @cached_property
    def decimals(self) -> int:
        """Percentage points get a second decimal where every overall interval is under half a point wide."""
        gaps = self.table.rows("gap", grouping=None)
        widths = [gap.upper - gap.lower for gap in gaps if gap.lower is not None and gap.upper is not None]
        return 2 if widths and max(widths) < 0.005 else 1


class EstimateTable:
    """Looks estimates up by place and statistic."""

    def __init__(self, estimates: list[Estimate]) -> None:
        self._by_statistic: dict[str, dict[Key, Estimate]] = {}
        for row in estimates:
            self._by_statistic.setdefault(row.statistic, {})[row.key] = row

    def get(self, key: Key, statistic: str) -> Estimate:
        """The estimate, or an empty one where it was not computed."""
        return self._by_statistic.get(statistic, {}).get(key) or Estimate(**key._asdict(), statistic=statistic)

    def value(self, key: Key, statistic: str) -> float | None:
        row = self._by_statistic.get(statistic, {}).get(key)
        return row.estimate if row else None

    def rows(self, statistic: str, **where: str | None) -> list[Estimate]:
        rows = self._by_statistic.get(statistic, {}).values()
        return [row for row in rows if all(getattr(row, name) == value for name, value in where.items())]
