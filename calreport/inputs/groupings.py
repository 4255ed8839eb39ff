"""Columns that divide the subjects: subgroups, strata, clusters and covariates."""

import contextlib
import itertools
import re
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc

from calreport import limits
from calreport.errors import InputError, quoted, suggestion
from calreport.estimators.arrays import Floats, Ints
from calreport.estimators.times import slack
from calreport.formatting import plain, plain_percent
from calreport.inputs.codes import MISSING_NUMBERS, CodeBook, code_key, fold, is_number
from calreport.inputs.numbers import read_numbers
from calreport.inputs.table import Categories, Table
from calreport.study import MISSING_GROUP, Subgroup


@dataclass(frozen=True)
class Grouping:
    """Subject i is in the group `labels[codes[i]]`. The last label is always that of the missing values."""

    spec: Subgroup
    labels: list[str]
    codes: Ints
    reference: str | None
    #: What was cut into bands, where the groups are bands.
    values: Floats | None = None
    #: The models that it applies to. Bands of predicted risk belong to one.
    models: list[str] = field(default_factory=list)

    def take(self, subjects: Ints) -> "Grouping":
        return replace(self, codes=self.codes[subjects], values=None if self.values is None else self.values[subjects])

    @property
    def missing(self) -> np.ndarray:
        return self.codes == len(self.labels) - 1


def band_codes(values: Floats, cuts: list[float]) -> Ints:
    """Bands are closed on the left, and a 32-bit 1.3 is not under 1.3."""
    edges = np.array(cuts) - slack(np.array(cuts))
    return np.where(np.isnan(values), len(cuts) + 1, np.searchsorted(edges, values, side="right")).astype(np.int16)


def bands(spec: Subgroup, values: Floats) -> Grouping:
    cuts = [plain_percent(cut) if spec.predicted else plain(cut) for cut in spec.cuts]
    between = (f"{low} to under {high}" for low, high in itertools.pairwise(cuts))
    labels = spec.labels or [f"Under {cuts[0]}", *between, f"{cuts[-1]} or more"]
    reference = _reference(spec, {label: label for label in labels})
    return Grouping(spec, [*labels, MISSING_GROUP], band_codes(values, spec.cuts), reference, values)


def read_grouping(spec: Subgroup, table: Table, column: str) -> Grouping:
    if not spec.cuts:
        return _categories(spec, table, column)
    declared = np.zeros(len(table), dtype=bool)
    if spec.missing:
        declared = table.categories(column).among(spec.missing)
        table.note(column, f"{quoted(spec.missing)} read as missing, as the study says.")
    values = np.full(len(table), np.nan)
    mend = "cuts need numbers; list codes for missing values under the subgroup's missing."
    values[~declared] = read_numbers(table.only(column).take(np.flatnonzero(~declared)), column, mend=mend)
    table.note(column, f"Numbers, cut at {', '.join(map(plain, spec.cuts))}.")
    return bands(spec, values)


def _natural(label: str) -> tuple[bool, float, list[str | int], str]:
    """Numbers in their order, then words in theirs, with "site 2" before "site 10"."""
    parts = re.split(r"(\d{1,30})", label.casefold())
    number = float(label.replace(",", ".")) if is_number(label) else 0.0
    return not is_number(label), number, [int(part) if index % 2 else part for index, part in enumerate(parts)], label


def _refuse_too_many(spec: Subgroup, table: Table, column: str, groups: int, numeric: bool) -> None:
    start = f'{table.name}, column "{column}": it has {groups:,} different values'
    if groups > limits.GROUPS or groups > max(limits.NUMERIC_GROUPS, len(table) / 2):
        raise InputError(
            f"{start}, too many for groups (the limit is {limits.GROUPS}, or half the subjects). An id cannot be a"
            " subgroup; for a measurement, give cuts."
        )
    if numeric and groups > limits.NUMERIC_GROUPS and not (spec.centres or spec.categories):
        raise InputError(
            f"{start}, so it looks like a measurement. Give cuts, such as cuts = [50, 70], or set categories = true if"
            " the numbers are codes."
        )


def _categories(spec: Subgroup, table: Table, column: str) -> Grouping:
    if (
        len(table) > 10 * limits.GROUPS
        and (distinct := pc.count_distinct(table.column(column)[:100_000], "all").as_py()) > 10 * limits.GROUPS
    ):
        _refuse_too_many(spec, table, column, max(distinct, pc.count_distinct(table.column(column)).as_py()), False)
    found = table.categories(column)
    declared = CodeBook(dict.fromkeys([*spec.missing, "", MISSING_GROUP], True))
    kept = [i for i, value in enumerate(found.values) if not (declared.get(value) or declared.get(found.labels[i]))]
    doubtful = [index for index in kept if found.values[index].casefold() in MISSING_NUMBERS]
    definite = [index for index in kept if index not in doubtful]
    # Beside a single number, "None" is more likely a level than a gap in a measurement.
    numeric = len(definite) > 1 and all(is_number(found.values[index]) for index in definite)
    kept = definite if numeric else kept

    spellings: dict[str, list[int]] = {}
    counts = np.bincount(found.codes)
    for index in sorted(kept, key=lambda index: (-counts[index], found.values[index])):
        key = code_key(found.labels[index] or found.values[index])
        spellings.setdefault(key if spec.match_case else fold(key), []).append(index)
    _refuse_too_many(spec, table, column, len(spellings), numeric and not any(found.labels))
    groups = {_label(found, indices[0]): indices for indices in spellings.values()}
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
    reference = _reference(spec, names | {label: label for label in labels})
    return Grouping(spec, [*labels, MISSING_GROUP], lookup[found.codes], reference)


def _label(found: Categories, index: int) -> str:
    value = found.labels[index] or found.values[index]
    return code_key(value) if is_number(value) and not value.isdigit() else value


def _reference(spec: Subgroup, names: dict[str, str]) -> str | None:
    if spec.reference is None:
        return None
    if reference := CodeBook(names).get(spec.reference):
        return reference
    advice = suggestion(spec.reference, dict.fromkeys(names.values()), "groups")
    raise InputError(f'subgroup "{spec.name}": the reference "{spec.reference}" is not one of its groups. {advice}')


def read_levels(table: Table, column: str) -> Grouping:
    """A column of categories that is not a subgroup."""
    return _categories(Subgroup(name=column, column=column, categories=True), table, column)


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
