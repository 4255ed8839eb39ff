"""What is predicted, and for which groups it is examined."""

import itertools
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from calreport import limits
from calreport.study.fields import (
    Codes,
    Name,
    Names,
    Number,
    Section,
    Text,
    Where,
    as_list,
    require_distinct,
)

MISSING_GROUP = "Missing"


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
            require_distinct(f'in set "{name}", the state', members)
            if not any(name in self.destinations(model) for model in self.predictions):
                raise ValueError(f'no model predicts every state of the set "{name}", nor the set itself')
        for model, columns in self.predictions.items():
            require_distinct(f'in model "{model}", the column', columns.values())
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
    cuts: Annotated[list[Number], BeforeValidator(as_list), Field(max_length=limits.GROUPS - 1)] = []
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
    ordered: bool = False
    """For numbers, bands or periods whose order matters. Adds the trend of the gap along them."""
    unit: Name | None = None
    """The column's unit, such as "mg/dl", for the report."""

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
        require_distinct("the label", self.labels)
        if MISSING_GROUP in self.labels:
            raise ValueError(f'the label "{MISSING_GROUP}" is kept for subjects without a value')
        return self
