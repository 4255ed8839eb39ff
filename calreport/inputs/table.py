"""A data file in memory, whatever its format, and the reading of its columns as ids and categories."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from calreport.errors import InputError, quoted, suggestion
from calreport.estimators.arrays import Ints, Mask
from calreport.inputs.codes import MISSING_NUMBERS, CodeBook, code_key, fold, number_text, tidy
from calreport.results import Reading

#: In place of a code: the cell is empty.
BLANK = -2
ROWS_NAMED = 8
T = TypeVar("T")


@dataclass(frozen=True)
class Categories:
    """Row i holds `values[codes[i]]`. An empty cell is the value "", and `labels` are a labelled file's own."""

    codes: Ints
    values: list[str]
    labels: list[str | None]

    def among(self, wanted: Iterable[str]) -> Mask:
        """The rows whose value or label is one of `wanted`."""
        hits = self.meanings(CodeBook(dict.fromkeys(wanted, True)))
        return np.array([bool(each) for each in hits], dtype=bool)[self.codes]

    def meanings(self, book: CodeBook[T]) -> list[set[T]]:
        """For each value, what the study says of it and of its label."""
        labels = list(dict.fromkeys(label for label in self.labels if label))
        by_label = dict(zip(labels, book.read(labels), strict=True))
        return [
            {each for each in (by_value, by_label.get(label or "")) if each is not None}
            for by_value, label in zip(book.read(self.values), self.labels, strict=True)
        ]

    def spelt(self, index: int) -> str:
        label = self.labels[index]
        return f"{self.values[index]} ({label})" if label else self.values[index]


@dataclass(frozen=True)
class Table:
    name: str
    columns: pa.Table
    #: Each row's number as the user sees it in the file.
    rows: Ints
    #: The decimal mark, where the file as a whole makes it clear.
    decimal: str | None = "."
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    readings: list[Reading] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.rows)

    def _matches(self, column: str) -> list[int]:
        names = self.columns.column_names
        exact = [index for index, name in enumerate(names) if name == column]
        return exact or [index for index, name in enumerate(names) if fold(name) == fold(column)]

    def has(self, column: str) -> bool:
        return bool(self._matches(column))

    def column(self, column: str) -> pa.ChunkedArray:
        matches = self._matches(column)
        if not matches:
            known = filter(None, self.columns.column_names)
            raise InputError(f'{self.name}: there is no column "{column}". {suggestion(column, known, "columns")}')
        if len(matches) > 1:
            raise InputError(f'{self.name}: {len(matches)} columns are called "{column}". Rename all but one.')
        values = self.columns.column(matches[0])
        if pa.types.is_nested(values.type):
            raise InputError(f'{self.name}: column "{column}" holds lists. It must hold one value per row.')
        return values

    def take(self, rows: Ints) -> "Table":
        if len(rows) == len(self) and (np.diff(rows) == 1).all():
            return self
        return replace(self, columns=self.columns.take(rows), rows=self.rows[rows])

    def followed_by(self, others: Iterable["Table"]) -> "Table":
        """These rows and then those of other takes from the same file, end to end."""
        parts = [self, *others]
        columns = pa.concat_tables([part.columns for part in parts])
        return replace(self, columns=columns, rows=np.concatenate([part.rows for part in parts]))

    def only(self, column: str) -> "Table":
        return replace(self, columns=self.columns.select(self._matches(column)))

    def note(self, column: str | None, text: str) -> None:
        if text and (reading := Reading(file=self.name, column=column, text=text)) not in self.readings:
            self.readings.append(reading)

    def problem(self, column: str | None, where: Mask | Ints, text: str) -> InputError:
        numbers = np.unique(self.rows[where])
        rows = ", ".join(map(str, numbers[:ROWS_NAMED]))
        more = f" and {len(numbers) - ROWS_NAMED:,} more" if len(numbers) > ROWS_NAMED else ""
        place = f'{self.name}, column "{column}"' if column else self.name
        return InputError(f"{place}, {'row' if len(numbers) == 1 else 'rows'} {rows}{more}: {text}")

    def ids(self, column: str) -> pa.Array:
        """As text, so that leading zeros are kept. A whole number stored as a float loses its ".0"."""
        values = self.column(column)
        if pa.types.is_floating(values.type) and pc.all(pc.equal(pc.floor(values), values)).as_py():
            values = pc.cast(values, pa.decimal256(76, 0), safe=False)
        text = pc.utf8_trim_whitespace(pc.cast(values, pa.large_string())).combine_chunks()
        if pc.any(pc.ends_with(text, ".0")).as_py():
            text = pc.replace_substring_regex(text, r"^(\d+)\.0$", r"\1")
        if (empty := as_mask(pc.equal(text.fill_null(""), ""))).any():
            raise self.problem(column, empty, "the value is missing. Fill it in, or remove these rows.")
        return text

    def _labels(self, column: str) -> Mapping[str, str]:
        return self.value_labels.get(self.columns.column_names[self._matches(column)[0]], {})

    def is_labelled(self, column: str) -> bool:
        """Whether the file has a label for each of the column's values, which makes its numbers codes."""
        if not self._labels(column):
            return False
        found = self.categories(column)
        return all(label or not value for value, label in zip(found.values, found.labels, strict=True))

    def categories(self, column: str) -> Categories:
        encoded = pc.dictionary_encode(self.column(column).combine_chunks(), null_encoding="encode")
        values = [_as_text(value) for value in encoded.dictionary.to_pylist()]
        labels = self._labels(column)
        named = [labels.get(code_key(value)) if labels else None for value in values]
        return Categories(encoded.indices.to_numpy(), values, named)

    def coded(self, column: str, book: CodeBook[int], meanings: Mapping[int, str], mend: str) -> Ints:
        """Each row's meaning under the study's codes, matched by value or by label, or BLANK."""
        found = self.categories(column)
        lookup = np.full(len(found.values), BLANK, dtype=np.int16)
        unknown, read = [], set()
        for index, (value, matches) in enumerate(zip(found.values, found.meanings(book), strict=True)):
            if len(matches) > 1:
                text = (
                    f'the value and the label of "{found.spelt(index)}" have different meanings in the study. Use one.'
                )
                raise self.problem(column, found.codes == index, text)
            if matches:
                lookup[index] = matches.pop()
                read.add(f'"{found.spelt(index)}" is {meanings[int(lookup[index])]}')
            elif value.casefold() not in MISSING_NUMBERS:
                unknown.append(index)
        if unknown:
            codes = quoted(sorted({found.spelt(index) for index in unknown}))
            raise self.problem(column, np.isin(found.codes, unknown), f"unknown code {codes}. {mend}")
        self.note(column, f"Codes: {'; '.join(sorted(read))}.")
        return lookup[found.codes]

    def matching(self, where: Mapping[str, list[str]]) -> Mask:
        kept = np.ones(len(self), dtype=bool)
        for column, wanted in where.items():
            found = self.categories(column)
            kept &= found.among(wanted)
            if not kept.any():
                values = quoted(sorted(found.values))
                raise InputError(
                    f'{self.name}: no row is left where "{column}" is {quoted(wanted)}. It holds {values}.'
                )
            self.note(column, f"Only rows with {quoted(wanted)} are kept.")
        return kept


def as_mask(values: pa.Array | pa.ChunkedArray) -> Mask:
    return np.asarray(values.fill_null(False), dtype=bool)


def _as_text(value: object) -> str:
    if value is None or value != value:
        return ""
    return number_text(value) if isinstance(value, float) else tidy(str(value))
