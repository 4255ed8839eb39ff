"""Columns that divide the subjects: subgroups, strata, clusters and covariates."""

import contextlib
import itertools
import re
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from calreport import limits
from calreport.errors import InputError, quoted, suggestion
from calreport.estimators.arrays import Floats, Ints, Mask
from calreport.estimators.times import slack
from calreport.formatting import plain, plain_percent
from calreport.inputs.codes import MISSING_NUMBERS, CodeBook, column_keys, fold, is_number
from calreport.inputs.numbers import read_numbers
from calreport.inputs.table import Table
from calreport.study import MISSING_GROUP, Subgroup


@dataclass(frozen=True)
class Grouping:
    """Subject i is in the group `labels[codes[i]]`. The last label is always that of the missing values."""

    spec: Subgroup
    labels: list[str]
    codes: Ints
    reference: str | None
    #: What was cut into bands, where the groups are bands of numbers.
    values: Floats | None = None
    #: The models that it applies to. Bands of predicted risk belong to one.
    models: list[str] = field(default_factory=list)
    #: Where the subgroup is ordered: each subject's place along it, or NaN. Dates are decimal years.
    positions: Floats | None = None
    per: Literal["unit", "year", "group"] = "unit"
    #: Whether it is calendar time: a column of dates, or the study's entry_date.
    is_time: bool = False
    #: Whether it was added to examine drift, and so is not among the study's subgroups.
    automatic: bool = False
    #: Whether a group of one was joined to another, so that the groups no longer follow the cuts.
    pooled: bool = False

    def take(self, subjects: Ints) -> "Grouping":
        values, positions = (None if each is None else each[subjects] for each in (self.values, self.positions))
        return replace(self, codes=self.codes[subjects], values=values, positions=positions)

    @property
    def in_sequence(self) -> bool:
        """Whether each group lies between its neighbours."""
        return bool(self.spec.cuts or self.spec.period or self.spec.ordered)

    @property
    def movable_cuts(self) -> list[float]:
        """The cuts on `values` that lie between group i and group i + 1, for the analysis of shifted cuts."""
        return [] if self.pooled else self.spec.number_cuts

    @property
    def missing(self) -> Mask:
        return self.codes == len(self.labels) - 1


def band_codes(values: Floats, cuts: list[float]) -> Ints:
    """Bands are closed on the left, and a 32-bit 1.3 is not under 1.3."""
    edges = np.array(cuts) - slack(np.array(cuts))
    return np.where(np.isnan(values), len(cuts) + 1, np.searchsorted(edges, values, side="right")).astype(np.int16)


def bands(spec: Subgroup, values: Floats) -> Grouping:
    cuts = [plain_percent(cut) if spec.predicted else plain(cut) for cut in spec.number_cuts]
    between = (f"{low} to under {high}" for low, high in itertools.pairwise(cuts))
    labels = spec.labels or [f"Under {cuts[0]}", *between, f"{cuts[-1]} or more"]
    grouping = from_labels(spec, labels, band_codes(values, spec.number_cuts))
    return replace(grouping, values=values, positions=values if spec.ordered else None)


def from_labels(spec: Subgroup, labels: list[str], codes: Ints) -> Grouping:
    return Grouping(spec, [*labels, MISSING_GROUP], codes, _reference(spec, {label: label for label in labels}))


def rearranged(grouping: Grouping, labels: list[str]) -> Grouping:
    labels = [*labels, MISSING_GROUP]
    place = np.array([labels.index(label) for label in grouping.labels], dtype=np.int16)
    return replace(grouping, labels=labels, codes=place[grouping.codes])


def _in_given_order(grouping: Grouping, names: dict[str, str]) -> Grouping:
    """A group that `order` lists and the data lack keeps its place, so that the ranks are those of the plan."""
    spec = grouping.spec
    labels = list(dict.fromkeys(_label_of(name, names) or name for name in spec.order))
    if unlisted := [label for label in grouping.labels[:-1] if label not in labels]:
        raise InputError(f'subgroup "{spec.name}": order lacks {quoted(unlisted)}. List every group, or it as missing.')
    return rearranged(grouping, [label for label in labels if label != MISSING_GROUP])


def _natural(label: str) -> tuple[bool, float, list[str | int], str]:
    """Numbers in their order, then words in theirs, with "site 2" before "site 10"."""
    parts = re.split(r"(\d{1,30})", label.casefold())
    number = float(label.replace(",", ".")) if is_number(label) else 0.0
    return not is_number(label), number, [int(part) if index % 2 else part for index, part in enumerate(parts)], label


def refuse_too_many(spec: Subgroup, table: Table, column: str, groups: int, copies: int, *, numeric: bool) -> None:
    start = f'{table.name}, column "{column}": it has {groups:,} different values'
    if groups > limits.GROUPS or groups > max(limits.NUMERIC_GROUPS, len(table) / copies / 2):
        raise InputError(
            f"{start}, too many for groups (the limit is {limits.GROUPS}, or half the subjects). An id cannot be a"
            " subgroup; for a measurement, give cuts, and for dates, cuts or period."
        )
    if numeric and groups > limits.NUMERIC_GROUPS and not (spec.centres or spec.categories):
        raise InputError(
            f"{start}, so it looks like a measurement. Give cuts, such as cuts = [50, 70], or set categories = true if"
            " the numbers are codes."
        )


def read_categories(spec: Subgroup, table: Table, column: str, copies: int) -> Grouping:
    # Far past the limit, the values need not be looked at one by one.
    if (distinct := pc.count_distinct(table.column(column), "all").as_py()) > 10 * limits.GROUPS:
        refuse_too_many(spec, table, column, distinct, copies, numeric=False)
    found = table.categories(column)
    declared = found.meanings(CodeBook(dict.fromkeys([*spec.missing, "", MISSING_GROUP], True)))
    kept = [index for index, missing in enumerate(declared) if not missing]
    keys = column_keys([label or value for value, label in zip(found.values, found.labels, strict=True)])
    doubtful = [index for index in kept if found.values[index].casefold() in MISSING_NUMBERS]
    definite = [index for index in kept if index not in doubtful]
    # Beside a single number, "None" is more likely a level than a gap in a measurement.
    numeric = len(definite) > 1 and all(is_number(found.values[index]) for index in definite)
    kept = definite if numeric else kept

    spellings: dict[str, list[int]] = {}
    counts = np.bincount(found.codes)
    for index in sorted(kept, key=lambda index: (-counts[index], found.values[index])):
        spellings.setdefault(keys[index] if spec.match_case else fold(keys[index]), []).append(index)
    refuse_too_many(spec, table, column, len(spellings), copies, numeric=numeric and not any(found.labels))
    groups = {keys[indices[0]]: indices for indices in spellings.values()}
    if long := [label for label in groups if len(label) > limits.LABEL_CHARACTERS]:
        text = f"the label is over the limit of {limits.LABEL_CHARACTERS} characters. Free text cannot be a subgroup."
        raise table.problem(column, np.isin(found.codes, groups[long[0]]), text)
    labels = sorted(groups, key=_natural)
    lookup = np.full(len(found.values), len(labels), dtype=np.int16)
    for number, label in enumerate(labels):
        lookup[groups[label]] = number

    table.note(column, "Categories.")
    if words := sorted({found.values[index] for index in range(len(counts)) if index not in kept} - {""}):
        table.note(column, f"{quoted(words)} read as missing.")
    if not numeric and doubtful:
        words = sorted({found.values[index] for index in doubtful})
        table.note(column, f"{quoted(words)} read as a label, not as missing; the subgroup's key missing changes that.")
    for label in labels:
        if others := sorted({found.values[index] for index in groups[label]} - {found.values[groups[label][0]]}):
            table.note(column, f'{quoted(others)} read as "{label}".')
    names = {found.values[index]: label for label in labels for index in groups[label]}
    names |= {label: label for label in labels}
    grouping = Grouping(spec, [*labels, MISSING_GROUP], lookup[found.codes], _reference(spec, names))
    return _in_given_order(grouping, names) if spec.order else grouping


def _label_of(name: str, names: dict[str, str]) -> str | None:
    """The group that the study means: by its exact spelling or, where only one fits, in any case or form of number."""
    if name in names:
        return names[name]
    fitting = set(itertools.compress(names.values(), CodeBook({name: True}).read(list(names))))
    return fitting.pop() if len(fitting) == 1 else None


def _reference(spec: Subgroup, names: dict[str, str]) -> str | None:
    if spec.reference is None:
        return None
    if reference := _label_of(spec.reference, names):
        return reference
    advice = suggestion(spec.reference, dict.fromkeys(names.values()), "groups")
    raise InputError(f'subgroup "{spec.name}": the reference "{spec.reference}" is not one of its groups. {advice}')


def read_levels(table: Table, column: str, copies: int = 1) -> Grouping:
    """A column of categories that is not a subgroup."""
    return read_categories(Subgroup(name=column, column=column, categories=True), table, column, copies)


def read_measurement(table: Table, column: str) -> Floats | None:
    """The column's numbers, or None if it holds categories."""
    if not table.is_labelled(column):
        with contextlib.suppress(InputError):
            return read_numbers(table, column)
        # A measurement with a few bad cells must be mended, and never becomes a hundred categories.
        values = table.categories(column).values
        if sum(map(is_number, values)) > max(limits.NUMERIC_GROUPS, len(values) / 2):
            return read_numbers(table, column)
    return None
