"""Excel, Parquet, SAS, Stata, SPSS and R files, and DataFrames, as Tables. Libraries load when they are needed."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from calreport import limits
from calreport.errors import InputError, quoted, suggestion
from calreport.inputs.codes import code_key, fold, tidy
from calreport.inputs.delimited import HEAD_ROWS, find_header, read_delimited, without_empty_rows
from calreport.inputs.files import inflate, too_large, unpack
from calreport.inputs.table import Table

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
R_FILES = {".rds", ".rda", ".rdata"}
READSTAT = {
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS transport", "read_xport"),
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
}
#: Columns of anything else, such as numbers among text or dates among times of day, are read as text.
PLAIN_KINDS = {"string", "integer", "floating", "boolean", "empty"}
R_COMPRESSION = {b"\x1f\x8b": ".gz", b"BZ": ".bz2", b"\xfd7": ".xz"}


def read_table(raw: bytes, name: str, sheet: str | None, wanted: Collection[str]) -> Table:
    """`wanted` are the columns that the study names. They help to find the header, and the sheet."""
    raw, suffix = unpack(raw, name)
    if sheet and suffix not in WORKBOOKS | R_FILES:
        raise InputError(
            f'{name}: the study asks for sheet "{sheet}", but only workbooks and R data files have sheets.'
        )
    if suffix not in WORKBOOKS | R_FILES | {".parquet", ".pq", *READSTAT}:
        return read_delimited(raw, name, wanted)
    try:
        if suffix in WORKBOOKS:
            return _read_workbook(raw, name, sheet, wanted)
        if suffix in R_FILES:
            return _read_r(raw, name, sheet, wanted)
        return _read_readstat(raw, name, suffix) if suffix in READSTAT else _read_parquet(raw, name)
    except InputError:
        raise
    except Exception as error:  # Each reader has its own errors for a damaged file.
        raise InputError(f"{name}: cannot be read as a {suffix} file ({error}). Save or copy it again.") from None


def from_frame(frame: pd.DataFrame, name: str, description: str) -> Table:
    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()
    arrays = [_as_array(frame.iloc[:, index]) for index in range(frame.shape[1])]
    return _table(name, pa.table(arrays, [str(each).strip() for each in frame.columns]), description)


def _table(name: str, columns: pa.Table, description: str, first_row: int = 1) -> Table:
    arrays = [
        each.cast(each.type.value_type) if pa.types.is_dictionary(each.type) else each for each in columns.columns
    ]
    table = Table(name, pa.table(arrays, columns.column_names), np.arange(len(columns)) + first_row)
    table.note(None, description)
    return without_empty_rows(table)


def _as_array(values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    if values.dtype == object and pd.api.types.infer_dtype(values) not in PLAIN_KINDS:
        values = pd.Series([None if pd.isna(each) is True else _cell_text(each) for each in values], dtype=object)
    return pa.array(values, from_pandas=True)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)


def _choose(name: str, sheet: str | None, matches: Mapping[str, int], kind: str) -> str:
    """The sheet that the study names, or else the only one that has any of the study's columns."""
    if sheet:
        if named := [each for each in matches if fold(each) == fold(sheet)]:
            return named[0]
        raise InputError(f'{name}: there is no {kind} "{sheet}" with data. {suggestion(sheet, matches, kind + "s")}')
    if not matches:
        raise InputError(f"{name}: the file holds no {kind} with data.")
    candidates = [each for each, count in matches.items() if count] or list(matches)
    if len(candidates) > 1:
        raise InputError(
            f'{name}: it has the {kind}s {quoted(candidates)}. Choose one, as in sheet = "{candidates[0]}".'
        )
    return candidates[0]


def _read_workbook(raw: bytes, name: str, sheet: str | None, wanted: Collection[str]) -> Table:
    from python_calamine import CalamineWorkbook

    if zipfile.is_zipfile(io.BytesIO(raw)):
        unpacked = sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(raw)).infolist())
        if unpacked > limits.FILE_BYTES:
            raise too_large(name)
    book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
    sheets = {
        title: each
        for title in book.sheet_names
        if (each := book.get_sheet_by_name(title, load_merged_cells=False)).height
    }
    headers = {
        title: find_header([list(map(_cell_text, row)) for row in each.to_python(False, HEAD_ROWS)], wanted)
        for title, each in sheets.items()
    }
    title = _choose(name, sheet, {title: matches for title, (_, matches) in headers.items()}, "sheet")
    position = headers[title][0]
    header, *rows = sheets[title].to_python(skip_empty_area=False)[position:]
    arrays = [
        _as_array(pd.Series([None if row[index] == "" else row[index] for row in rows], dtype=object))
        for index in range(len(header))
    ]
    columns = pa.table(arrays, [_cell_text(cell).strip() for cell in header])
    return _table(name, columns, f'Workbook, sheet "{title}"; header in row {position + 1}.', position + 2)


def _read_parquet(raw: bytes, name: str) -> Table:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(pa.BufferReader(raw))
    stored = sum(file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups))
    # Repeated values take next to no room in the file, but do in memory.
    if max(stored, 4 * file.metadata.num_rows * file.metadata.num_columns) > limits.FILE_BYTES:
        raise too_large(name)
    return _table(name, file.read(), "Parquet.")


def _with_labels(table: Table, labels: Mapping[str, Mapping[Any, str]]) -> Table:
    tidied = {
        column: {code_key(str(value)): tidy(str(label)) for value, label in each.items()}
        for column, each in labels.items()
    }
    return replace(table, value_labels=tidied)


def _read_readstat(raw: bytes, name: str, suffix: str) -> Table:
    import pyreadstat

    description, reader = READSTAT[suffix]
    read = getattr(pyreadstat, reader)
    head = read(io.BytesIO(raw), metadataonly=True)[1]
    if 8 * (head.number_rows or 0) * head.number_columns > limits.FILE_BYTES:
        raise too_large(name)
    frame, metadata = read(io.BytesIO(raw))
    return _with_labels(from_frame(frame, name, f"{description} file."), metadata.variable_value_labels)


def _read_r(raw: bytes, name: str, sheet: str | None, wanted: Collection[str]) -> Table:
    import rdata

    def labelled(values: Any, attributes: Mapping[str, Any]) -> pd.Series:
        series, labels = pd.Series(values), attributes["labels"]
        series.attrs["labels"] = dict(zip(labels.values.tolist(), labels[labels.dims[0]].values.tolist(), strict=True))
        return series

    def data_frame(columns: Mapping[str, Any], attributes: Mapping[str, Any]) -> pd.DataFrame:
        labels = {str(key): each.attrs["labels"] for key, each in columns.items() if isinstance(each, pd.Series)}
        plain = {key: each.to_numpy() if str(key) in labels else each for key, each in columns.items()}
        frame = rdata.conversion.DEFAULT_CLASS_MAP["data.frame"](plain, attributes)
        frame.attrs["labels"] = labels
        return frame

    constructors = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "data.frame": data_frame,
        "haven_labelled": labelled,
        "Date": lambda values, _: pd.to_datetime(np.ma.filled(values.astype(float), np.nan), unit="D").array,
        "POSIXct": lambda values, _: pd.to_datetime(np.ma.filled(values.astype(float), np.nan), unit="s").array,
    }
    raw = inflate(raw, R_COMPRESSION[raw[:2]], name) if raw[:2] in R_COMPRESSION else raw
    with warnings.catch_warnings(
        action="ignore"
    ):  # It warns of each class, such as tibble, that it reads as its parent.
        parsed = rdata.parser.parse_data(raw)
        content = rdata.conversion.convert(parsed, constructors, default_encoding="utf-8")
    objects = content if isinstance(content, dict) else {"data": content}
    frames = {str(key): each for key, each in objects.items() if isinstance(each, pd.DataFrame)}
    matches = {key: find_header([list(map(str, each.columns))], wanted)[1] for key, each in frames.items()}
    title = _choose(name, sheet, matches, "data frame")
    return _with_labels(from_frame(frames[title], name, f'R data frame "{title}".'), frames[title].attrs["labels"])
