"""A whole study, and the checks that span its sections."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from calreport.study.data import Data, Outcome, StateAtHorizon, Timed
from calreport.study.fields import Name, Section, Text, as_list, require_distinct
from calreport.study.settings import Analysis, Report
from calreport.study.targets import Subgroup, Target
from calreport.units import days_per, in_data_units

Design = Literal["external", "temporal", "held-out", "cross-validated", "apparent"]


class Window(NamedTuple):
    """One prediction time and horizon of a target: in the data's unit, and as the study file gives them."""

    #: None for each subject's entry to the origin.
    landmark: float | None
    horizon: float
    given_landmark: float | str
    given_horizon: float | str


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
        require_distinct("the target name", (target.name for target in self.targets))
        require_distinct("the subgroup name", (subgroup.name for subgroup in self.subgroups))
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

    def windows(self, target: Target) -> list[Window]:
        """Every pair of the target's landmarks and horizons, by landmark and then by horizon, in the order given."""
        return [
            Window(
                None if landmark == "entry" else in_data_units(landmark, self.time_unit),
                in_data_units(horizon, self.time_unit),
                landmark,
                horizon,
            )
            for landmark in as_list(target.landmark)
            for horizon in as_list(target.horizon)
        ]

    def origin(self, target: Target) -> str:
        return target.origin or self.outcome.origin or ""
