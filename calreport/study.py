"""The study definition: what is validated, on which data, and how. `docs/study-file.md` explains every key."""

import datetime
import itertools
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from calreport import limits
from calreport.units import days_per, in_data_units

MISSING_GROUP = "Missing"


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float | datetime.date) else value


def _proportion(value: float) -> float:
    if not 0 < value < 1:
        hint = f": for {value:g}%, write {value / 100:g}" if 1 <= value < 100 else ""
        raise ValueError(f"must lie between 0 and 1{hint}")
    return value


def _require_distinct(what: str, names: Iterable[object]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f'{what} "{repeated[0]}" is given more than once')


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), BeforeValidator(_as_text)]
Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.LABEL_CHARACTERS),
    BeforeValidator(_as_text),
]
#: A value in a data file. Numbers are held as text, because 1, 1.0 and "1" are one code.
Code = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float | bool)]
Codes = Annotated[list[Code], BeforeValidator(_as_list, json_schema_input_type=list[Code] | Code)]
Names = Annotated[list[Name], BeforeValidator(_as_list, json_schema_input_type=list[str] | str)]
Where = dict[Name, Codes]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Proportion = Annotated[Number, AfterValidator(_proportion)]
Part = Literal["gaps", "curves", "performance", "sensitivity"]
GapSign = Literal["observed-minus-predicted", "predicted-minus-observed"]
Design = Literal["external", "temporal", "held-out", "cross-validated", "apparent"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, serialize_by_alias=True, use_attribute_docstrings=True)


class Join(Section):
    """A further file with one row per subject, joined by id."""

    file: Text
    sheet: Name | None = None
    where: Where = {}


class Data(Section):
    """The file with one row per subject."""

    file: Text = "data"
    id: Name | None = None
    """The column that identifies a subject. Needed wherever files are joined."""
    sheet: Name | None = None
    """The sheet of a workbook, or the object in an R data file."""
    where: Where = {}
    """Keeps the rows in which each named column has the value, or one of the values, given."""
    missing: Literal["refuse", "exclude"] = "refuse"
    """What to do with subjects who lack an outcome or a prediction."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the files leave it ambiguous."""
    join: list[Join] = []


class StateAtHorizon(Section):
    """One row per subject, with everybody's state at the horizon known."""

    layout: Literal["state-at-horizon"]
    origin: Name
    state: Name
    states: dict[Code, Name] = Field(min_length=1)


class Timed(Section):
    origin: Name
    time: Name | None = None
    start_date: Name | None = None
    end_date: Name | None = None
    date_format: Text | None = None
    """Such as "%d/%m/%Y". Needed where day and month could be confused."""

    @model_validator(mode="after")
    def _one_clock(self) -> Self:
        if bool(self.start_date) != bool(self.end_date) or (self.time and self.start_date):
            raise ValueError("give either time, or both start_date and end_date")
        return self


class TimeToEvent(Timed):
    """One row per subject: the first exit from the origin, or censoring."""

    layout: Literal["time-to-event"]
    status: Name
    censored: Codes = []
    states: dict[Code, Name]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not (self.time or self.start_date):
            raise ValueError("give either time, or both start_date and end_date")
        if not self.states:
            raise ValueError("states is empty: give each event's code a name, and list the others under censored")
        return self


class Adtte(Timed):
    """A CDISC ADaM time-to-event data set. CNSR 0 is an event, and any positive CNSR is censoring."""

    layout: Literal["adtte"]
    paramcd: Code
    event: Name | None = None
    """The name of the event, where there is only one kind."""
    description: Name = "EVNTDESC"
    states: dict[Code, Name] = {}
    """Maps the description column's values to competing events."""

    @model_validator(mode="after")
    def _events_named(self) -> Self:
        if bool(self.event) == bool(self.states):
            raise ValueError("give either event (one kind of event) or states (competing events, by description)")
        return self


class MultiState(Section):
    origin: Name | None = None
    absorbing: Names = []


class Intervals(MultiState):
    """One row per stay, (start, stop]."""

    layout: Literal["intervals"]
    file: Text
    sheet: Name | None = None
    start: Name
    stop: Name
    source: Name = Field(alias="from")
    to: Name
    censored: Codes = []
    states: dict[Code, Name] = {}
    """Without it, the data's codes are the states' names."""


class Msdata(MultiState):
    """R mstate's long form, with the columns from, to, Tstart, Tstop and status."""

    layout: Literal["msdata"]
    file: Text
    sheet: Name | None = None
    states: dict[Code, Name] = Field(min_length=1)


class WideState(Section):
    time: Name
    status: Name


class Wide(MultiState):
    """One row per subject, with a time column and a status column for each state that can be entered."""

    layout: Literal["wide"]
    origin: Name
    states: dict[Name, WideState] = Field(min_length=1)
    transitions: dict[Name, Names] = {}
    """The states that can be entered from each state. By default, any that has not been visited."""
    entered: Codes = ["1"]
    censored: Codes = ["0"]


Outcome = StateAtHorizon | TimeToEvent | Adtte | Intervals | Msdata | Wide


class Target(Section):
    """One question: from which state, predicted when, over what horizon."""

    name: Name
    estimand: Literal["first-exit", "occupancy"]
    horizon: Number | str
    """Counted from the prediction time: a number in the data's unit, or text such as "5 years"."""
    origin: Name | None = None
    landmark: Number | str = 0.0
    """The prediction time, or "entry" for each subject's first entry to the origin."""
    sets: dict[Name, Annotated[Names, Field(min_length=1)]] = {}
    predictions: dict[Name, Annotated[dict[Name, Name], Field(min_length=1)]] = Field(min_length=1)
    """Per model: destination state = column."""
    draws: dict[Name, dict[Name, Names]] = {}
    """Per model: destination state = the columns, or a pattern with *, that hold draws of the prediction."""
    scale: Literal["probability", "percent", "survival", "survival-percent"] = "probability"
    """With "survival", a column holds the probability of not reaching its destination."""
    predictions_file: Text | None = None
    predictions_sheet: Name | None = None
    predictions_where: Where = {}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.predictions_where or self.predictions_sheet) and not self.predictions_file:
            raise ValueError("predictions_where and predictions_sheet need predictions_file")
        for name, members in self.sets.items():
            _require_distinct(f'in set "{name}", the state', members)
            if not any(name in self.destinations(model) for model in self.predictions):
                raise ValueError(f'no model predicts every state of the set "{name}", nor the set itself')
        for model, columns in self.predictions.items():
            _require_distinct(f'in model "{model}", the column', columns.values())
        for model, draws in self.draws.items():
            if set(draws) != set(self.predictions.get(model, ())):
                raise ValueError(f"draws.{model} must name the same destinations as predictions.{model}")
        return self

    def destinations(self, model: str) -> list[str]:
        """What a model predicts: its own columns, then the sets that are sums of them."""
        columns = self.predictions[model]
        summed = [name for name, members in self.sets.items() if name not in columns and set(members) <= set(columns)]
        return [*columns, *summed]


class Subgroup(Section):
    """One way of dividing the cohort."""

    name: Name
    column: Name | None = None
    predicted: Name | None = None
    """A destination, for bands of its predicted risk."""
    cuts: Annotated[list[Number], BeforeValidator(_as_list), Field(max_length=limits.GROUPS - 1)] = []
    """Bands are closed on the left."""
    labels: Names = []
    reference: Name | None = None
    prespecified: bool | None = None
    missing: Codes = []
    """Further values that mean missing, such as "NA" or 999."""
    centres: bool = False
    """Adds a random-effects summary, with a prediction interval for a new centre."""
    categories: bool = False
    """Takes a column with many different numbers as codes."""
    match_case: bool = False
    """Keeps apart labels that differ only in letter case."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.column is None) == (self.predicted is None):
            raise ValueError("give either column or predicted")
        if any(first >= second for first, second in itertools.pairwise(self.cuts)):
            raise ValueError("cuts must be in ascending order, without repeats")
        if self.predicted and not (self.cuts and self.cuts[0] > 0 and self.cuts[-1] < 1):
            raise ValueError("bands of predicted risk need cuts between 0 and 1, such as [0.1, 0.2]")
        if self.labels and (not self.cuts or len(self.labels) != len(self.cuts) + 1):
            raise ValueError("labels name the bands that cuts make, so there must be one more label than cuts")
        _require_distinct("the label", self.labels)
        if MISSING_GROUP in self.labels:
            raise ValueError(f'the label "{MISSING_GROUP}" is kept for subjects without a value')
        return self


class Analysis(Section):
    """How estimates and intervals are made."""

    gap_sign: GapSign = "observed-minus-predicted"
    interval: Literal["score", "wald", "bootstrap"] = "score"
    confidence: Annotated[Proportion, Field(ge=0.5)] = 0.95
    margin: Proportion | dict[Name, Proportion] | None = None
    """The largest acceptable gap, as a probability: one number, or one per destination."""
    replicates: int = Field(default=2000, ge=20, le=limits.REPLICATES)
    seed: int = Field(default=1, ge=0)
    cluster: Name | None = None
    resample_strata: Names = []
    """Columns within whose levels the bootstrap resamples."""
    censoring_strata: Names = []
    censoring_covariates: Names = []
    link: Literal["logit", "cloglog"] = "logit"
    thresholds: Annotated[list[Proportion], BeforeValidator(_as_list), Field(max_length=limits.THRESHOLDS)] = []
    parts: Annotated[list[Part], BeforeValidator(_as_list)] = ["gaps", "curves", "performance", "sensitivity"]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _require_distinct("the threshold", self.thresholds)
        if self.resample_strata and self.interval != "bootstrap":
            raise ValueError('resample_strata needs interval = "bootstrap"')
        return self

    def margin_for(self, destination: str) -> float | None:
        return self.margin.get(destination) if isinstance(self.margin, dict) else self.margin


class AuthorsText(Section):
    """The authors' own words, in Markdown."""

    data_source: Text | None = None
    predictions: Text | None = None
    deviations: Text | None = None


class Report(Section):
    """Disclosure control, front matter and house style."""

    min_cell: int = Field(default=0, ge=0)
    """Hides counts from 1 to one less than this, and whatever would give them back."""
    document_number: Name | None = None
    version: Name | None = None
    sponsor: Name | None = None
    authors: Names = []
    model_version: Name | None = None
    data_cutoff: Name | None = None
    date: datetime.date | None = None
    draft: bool = False
    signatures: Names = []
    """The roles that sign, such as "Statistician"."""
    characteristics: Names = []
    """Columns to describe, beside those of the subgroups."""
    text: AuthorsText = AuthorsText()
    paper: Literal["A4", "Letter"] = "A4"
    logo: Text | None = None
    accent: str = Field(default="#1f4e79", pattern=r"^#[0-9a-fA-F]{6}$")
    font: Text | None = None
    """A TrueType or OpenType file."""
    font_bold: Text | None = None


class Study(Section):
    """A calibration study."""

    title: Annotated[Text, Field(max_length=300)]
    population: Annotated[Text, Field(max_length=500)]
    time_unit: Name
    design: Design
    data: Data = Data()
    outcome: Outcome = Field(discriminator="layout")
    targets: list[Target] = Field(alias="target", min_length=1)
    subgroups: list[Subgroup] = Field(alias="subgroup", default=[])
    analysis: Analysis = Analysis()
    report: Report = Report()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _require_distinct("the target name", (target.name for target in self.targets))
        _require_distinct("the subgroup name", (subgroup.name for subgroup in self.subgroups))
        if isinstance(self.outcome, Timed) and self.outcome.start_date:
            days_per(self.time_unit)
        for target in self.targets:
            try:
                self._check_times(target)
            except ValueError as error:
                raise ValueError(f'target "{target.name}": {error}') from None
        if isinstance(self.outcome, StateAtHorizon) and len({self.horizon(each) for each in self.targets}) > 1:
            raise ValueError("the state-at-horizon layout holds one horizon, but the targets have several")
        return self

    def _check_times(self, target: Target) -> None:
        landmark = self.landmark(target)
        if self.horizon(target) <= 0:
            raise ValueError("horizon must be above 0")
        if landmark is not None and landmark < 0:
            raise ValueError("landmark must not be negative")
        if landmark and isinstance(self.outcome, StateAtHorizon):
            raise ValueError("a landmark needs event times, which the state-at-horizon layout does not have")
        if not (target.origin or self.outcome.origin):
            raise ValueError("origin is needed, here or under [outcome]")

    def horizon(self, target: Target) -> float:
        return in_data_units(target.horizon, self.time_unit)

    def landmark(self, target: Target) -> float | None:
        """The prediction time in the data's unit, or None for each subject's entry to the origin."""
        return None if target.landmark == "entry" else in_data_units(target.landmark, self.time_unit)

    def origin(self, target: Target) -> str:
        return target.origin or self.outcome.origin or ""
