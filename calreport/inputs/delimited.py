"""CSV and its relatives: finding the separator and the header, then reading every cell as text."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from calreport.errors import InputError
from calreport.inputs.codes import fold, is_number
from calreport.inputs.files import encoding_of
from calreport.inputs.numbers import number_pattern
from calreport.inputs.table import Table, as_mask

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
HEAD_BYTES, HEAD_ROWS = 2**20, 100


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[int, int]:
    """The header's position among the first rows, and how many of the wanted columns it has.

    Where no row has any, it is the first row that is about as full as the fullest.
    """
    names = {fold(name) for name in wanted}
    matches = [len(names & {fold(cell) for cell in row}) for row in rows]
    if max(matches, default=0):
        return matches.index(max(matches)), max(matches)
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    enough = max(min(2, max(filled, default=0)), 0.7 * max(filled, default=0))
    return next((index for index, cells in enumerate(filled) if cells >= enough), 0), 0


def without_empty_rows(table: Table) -> Table:
    empty = np.arange(len(table))
    for values in table.columns.columns:
        values = values.take(empty) if len(empty) < len(table) else values
        blank = pc.is_null(values, nan_is_null=True)
        if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
            blank = pc.equal(pc.utf8_trim_whitespace(values.fill_null("")), "")
        empty = empty[as_mask(blank)]
        if not len(empty):
            return table
    table.note(None, "Empty rows were passed over.")
    return table.take(np.delete(np.arange(len(table)), empty))


def read_delimited(raw: bytes, name: str, wanted: Collection[str]) -> Table:
    encoding = encoding_of(raw, name)
    head = raw[:HEAD_BYTES].decode(encoding, errors="ignore").removeprefix("\ufeff")
    if not head.strip():
        raise InputError(f"{name}: the file is empty.")
    if "\0" in head:
        raise InputError(f"{name}: this is not a text file. Give it the ending of its format, such as .xlsx.")
    lines = list(itertools.islice(io.StringIO(head, newline=""), HEAD_ROWS))
    separator = max(SEPARATORS, key=lambda each: _fit(_split(lines, each, name), wanted, each))
    rows = _split(lines, separator, name)
    position = find_header(rows, wanted)[0]
    names, body = rows[position], [row for row in rows[position + 1 :] if any(row)]
    width = Counter(map(len, body)).most_common(1)[0][0] if body else len(names)
    # R quotes all text, so a bare NA in such a file is missing and a quoted one is a label.
    quotes_text = lines[position].startswith('"') and lines[position].rstrip().endswith('"')
    if width > len(names) and not any(any(row[len(names) :]) for row in body):
        names = names + [""] * (width - len(names))
    elif width == len(names) + 1 and quotes_text and lines[position + 1].startswith('"'):
        names = ["", *names]  # R's row names
    elif width < len(names) and not any(names[width:]):
        names = names[:width]

    try:
        read = partial(_read_rows, raw, encoding, separator, position + 1, len(names), quotes_text)
        columns, ragged = read(in_order=False)
        if ragged:
            columns, ragged = read(in_order=True)
    except (pa.ArrowInvalid, UnicodeError) as error:
        reason = "it has a header but no rows" if not body else f"it cannot be read as a table ({error})"
        raise InputError(f"{name}: {reason}.") from None
    _refuse_ragged(ragged, name, separator)
    numbers = np.arange(len(columns) + len(ragged)) + position + 2
    numbers = np.delete(numbers, [row.number - position - 2 for row in ragged])
    table = Table(name, columns.rename_columns([each.strip() for each in names]), numbers, _decimal(body, separator))
    table.note(
        None, f"Text in {ENCODINGS[encoding]}, separated by {SEPARATORS[separator]}; header in row {position + 1}."
    )
    if quotes_text and any("NA" in row for row in body):
        table.note(None, "Text is quoted as R quotes it, so NA without quotes is missing.")
    if b'"' in raw:
        _refuse_swallowed_rows(table, separator)
    return without_empty_rows(table)


def _read_rows(
    raw: bytes, encoding: str, separator: str, skip: int, width: int, bare_na: bool, *, in_order: bool
) -> tuple[pa.Table, list[pyarrow.csv.InvalidRow]]:
    """The rows of the right width, and the others. Those have numbers only when read in order, which is slower."""
    ragged: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    keys = [str(index) for index in range(width)]
    columns = pyarrow.csv.read_csv(
        pa.BufferReader(raw),
        pyarrow.csv.ReadOptions(
            use_threads=not in_order,
            block_size=2**22,
            skip_rows=skip,
            column_names=keys,
            encoding=encoding.replace("_", "-"),
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=b'"' in raw, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(keys, pa.string()),
            null_values=["", "NA"] if bare_na else [""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    return columns, ragged


def _split(lines: list[str], separator: str, name: str) -> list[list[str]]:
    """Line by line, so that a stray quote in a title cannot take the header with it."""
    try:
        return [next(csv.reader([line], delimiter=separator), []) for line in lines]
    except csv.Error as error:
        raise InputError(f"{name}: it cannot be read as a table ({error}).") from None


def _fit(rows: list[list[str]], wanted: Collection[str], separator: str) -> tuple[int, bool, bool, int]:
    """How well a separator fits: the header has the wanted columns, and the rows below it are as wide."""
    position, matches = find_header(rows, wanted)
    header = rows[position]
    widths = Counter(len(row) for row in rows[position:] if any(row))
    regular = len(header) > 1 and widths.most_common(1)[0][0] - len(header) in (0, 1) if widths else False
    named = not any(is_number(cell.strip()) for cell in header)
    return matches if regular else matches - 1, regular and named, regular and separator != " ", len(header)


def _decimal(rows: list[list[str]], separator: str) -> str | None:
    cells = {cell.strip() for row in rows for cell in row}
    fits = {mark: {cell for cell in cells if re.match(number_pattern(mark), cell)} for mark in ".,"}
    point, comma = bool(fits["."] - fits[","]), bool(fits[","] - fits["."])
    if point != comma:
        return "." if point else ","
    return "." if separator == "," and not comma else None


def _refuse_ragged(rows: list[pyarrow.csv.InvalidRow], name: str, separator: str) -> None:
    if filled := [row for row in rows if row.text.strip(f'{separator} \t"\x1a')]:
        numbers = ", ".join(str(row.number) for row in filled[:8]) + (" and more" if len(filled) > 8 else "")
        from_r = len(filled) > 8 and filled[0].actual_columns == filled[0].expected_columns + 1
        advice = " If R wrote the file, write it again with row.names = FALSE." * from_r
        raise InputError(
            f"{name}, {'row' if len(filled) == 1 else 'rows'} {numbers}: {filled[0].actual_columns} cells where the "
            f"header has {filled[0].expected_columns}. Remove notes and totals, and put values that contain "
            f"{SEPARATORS[separator]} in quotes.{advice}"
        )


def _refuse_swallowed_rows(table: Table, separator: str) -> None:
    """A quote that is never closed turns the rows after it into one cell, and their subjects would vanish."""
    whole_row = rf"[\r\n]([^\r\n{separator}]*[{separator}]){{{min(table.columns.num_columns - 1, 999)}}}"
    for name, values in zip(table.columns.column_names, table.columns.columns, strict=True):
        long = pc.any(pc.greater_equal(pc.binary_length(values), table.columns.num_columns)).as_py()
        if long and (found := as_mask(pc.match_substring_regex(values, whole_row))).any():
            raise table.problem(name, found, "a quote is not closed, so later rows became part of this cell. Close it.")
