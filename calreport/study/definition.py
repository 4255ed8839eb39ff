"""A whole study, and the checks that span its sections."""

import itertools
import math
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from calreport.errors import suggestion
from calreport.study.data import Data, Outcome, StateAtHorizon, Timed
from calreport.study.fields import Name, Section, Text, as_list, require_distinct
from calreport.study.settings import Analysis, Report
from calreport.study.targets import CoxModel, Subgroup, Target, Window
from calreport.units import days_per, in_data_units

Design = Literal["external", "temporal", "held-out", "cross-validated", "apparent"]


class Question(NamedTuple):
    """One model's prediction of one destination, in one window of one target."""

    target: Target
    window: Window
    model: str
    destination: str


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
                self._check_each_horizon_is_predicted(target)
            except ValueError as error:
                raise ValueError(f'target "{target.name}": {error}') from None
        horizons = {window.horizon for target in self.targets for window in self.windows(target)}
        if isinstance(self.outcome, StateAtHorizon) and len(horizons) > 1:
            raise ValueError("the state-at-horizon layout holds one horizon, but the targets have several")
        self.primary()
        return self

    def _check_times(self, target: Target) -> None:
        windows = self.windows(target)
        for window in windows:
            if window.horizon <= 0:
                raise ValueError("horizon must be above 0")
            if window.landmark is not None and window.landmark < 0:
                raise ValueError("landmark must not be negative")
            if window.landmark and isinstance(self.outcome, StateAtHorizon):
                raise ValueError("a landmark needs event times, which the state-at-horizon layout does not have")
        for key, given in (("horizon", target.horizon), ("landmark", target.landmark)):
            if any(self._same_time(first, second) for first, second in itertools.combinations(as_list(given), 2)):
                raise ValueError(f"{key} lists the same time more than once")
        by_landmark = windows[:: len(as_list(target.horizon))]
        for pattern in (*target.column_patterns, *target.draw_patterns):
            if "{landmark}" in pattern and len({each.column(pattern) for each in by_landmark}) < len(by_landmark):
                raise ValueError(
                    f'"{pattern}" would stand for several landmarks. {{landmark}} is the number without its unit, so'
                    " write the landmarks in one unit"
                )
        if not (target.origin or self.outcome.origin):
            raise ValueError("origin is needed, here or under [outcome]")

    def _check_each_horizon_is_predicted(self, target: Target) -> None:
        """A probability belongs to one horizon, so it must never be judged at another."""
        windows = self.windows(target)[: len(as_list(target.horizon))]
        for model, predictions in target.predictions.items():
            for destination, prediction in predictions.items():
                key = f"predictions.{model}.{destination}"
                patterns = list(target.draws.get(model, {}).get(destination, []))
                if isinstance(prediction, CoxModel):
                    _check_baseline(key, as_list(prediction.baseline_survival), windows)
                else:
                    patterns.insert(0, prediction)
                for pattern in patterns:
                    if not target.predictions_horizon:
                        _check_pattern(key, pattern, windows)

    def _same_time(self, first: float | str, second: float | str) -> bool:
        if "entry" in (first, second):
            return first == second
        return math.isclose(in_data_units(first, self.time_unit), in_data_units(second, self.time_unit))

    def primary(self) -> Question:
        """What page one is about: the first question that fits `analysis.primary`, the origin aside."""
        wanted, questions = self.analysis.primary, []
        for target in self.targets:
            for window, model in itertools.product(self.windows(target), target.predictions):
                origin_last = sorted(target.destinations(model), key=self.origin(target).__eq__)
                questions += [Question(target, window, model, destination) for destination in origin_last]
        for key, name in wanted.model_dump(exclude_none=True).items():
            offered = [_as_written(question, key) for question in questions]
            if key in ("landmark", "horizon"):
                try:
                    fits = [self._same_time(name, each) for each in offered]
                except ValueError as error:
                    raise ValueError(f"analysis.primary.{key}: {error}") from None
            else:
                fits = [name == each for each in offered]
            if not any(fits):
                advice = suggestion(_text(name), dict.fromkeys(map(_text, offered)), f"{key}s to choose from")
                raise ValueError(f'analysis.primary: "{_text(name)}" is not a {key} here. {advice.removesuffix(".")}')
            questions = list(itertools.compress(questions, fits))
        return questions[0]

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

    def prediction_columns(self, target: Target) -> list[str]:
        """Every column that the target's predictions name, draws aside."""
        return list(dict.fromkeys(column for window in self.windows(target) for column in target.columns(window)))

    @property
    def date_format(self) -> str | None:
        """For the dates of `entry_date`, `predictions_time` and subgroups."""
        return self.data.date_format or (self.outcome.date_format if isinstance(self.outcome, Timed) else None)


def _check_pattern(key: str, pattern: str, windows: list[Window]) -> None:
    if len({window.column(pattern) for window in windows}) == len(windows):
        return
    mend = (
        'Put {horizon} in its name, as in "risk_{horizon}", or set predictions_horizon for a file with a row per'
        " horizon"
    )
    if "{horizon}" in pattern:
        mend = "{horizon} is the number without its unit, so write the horizons in one unit"
    raise ValueError(f'{key}: "{pattern}" would stand for several horizons. {mend}')


def _check_baseline(key: str, survival: list[float], windows: list[Window]) -> None:
    if len(survival) != len(windows):
        raise ValueError(f"{key}: baseline_survival needs one value for each horizon, so {len(windows)} in all")
    over_time = [value for _, value in sorted(zip((each.horizon for each in windows), survival, strict=True))]
    if over_time != sorted(over_time, reverse=True):
        raise ValueError(f"{key}: baseline_survival rises with the horizon. Give survival, in the order of horizon")


def _as_written(question: Question, key: str) -> float | str:
    values: dict[str, float | str] = {
        "target": question.target.name,
        "landmark": question.window.given_landmark,
        "horizon": question.window.given_horizon,
        "model": question.model,
        "destination": question.destination,
    }
    return values[key]


def _text(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.10g}"
