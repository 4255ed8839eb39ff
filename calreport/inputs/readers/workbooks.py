"""Excel and OpenDocument workbooks."""

import io
import zipfile
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from calreport import limits
from calreport.inputs.codes import fold
from calreport.inputs.columns import Column, Columns, Unusable
from calreport.inputs.files import reading_as, too_large
from calreport.inputs.readers.headers import HEAD_ROWS, choose, find_header, new_table, refuse_headless
from calreport.inputs.readers.types import cell_text, from_cells
from calreport.inputs.table import Table

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


def read_workbook(raw: bytes, name: str, sheet: str | None, wanted: Collection[str]) -> Table:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    with reading_as("a workbook", name):
        if zipfile.is_zipfile(io.BytesIO(raw)):
            unpacked = sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(raw)).infolist())
            if unpacked > limits.FILE_BYTES:
                raise too_large(name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        titles = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        titles = [title for title in titles if sheet and fold(title) == fold(sheet)] or titles
        sheets = {
            title: each for title in titles if (each := book.get_sheet_by_name(title, load_merged_cells=False)).height
        }
        heads = {
            title: [list(map(cell_text, row)) for row in each.to_python(False, HEAD_ROWS)]
            for title, each in sheets.items()
        }
    headers = {title: find_header(head, wanted) for title, head in heads.items()}
    title = choose(name, sheet, {title: matches for title, (_, matches) in headers.items()}, "sheet")
    cells, position = sheets[title], headers[title][0]
    refuse_headless(heads[title][position], name, wanted)

    def read(indices: list[int]) -> list[Column | Unusable]:
        with reading_as("a workbook", name):
            rows = cells.to_python(skip_empty_area=False)[position + 1 :]
        return [from_cells([None if row[index] == "" else row[index] for row in rows]) for index in indices]

    columns = Columns(heads[title][position], read)
    columns.load_wanted(wanted)
    numbers = np.arange(position + 2, (cells.end or (0, 0))[0] + 2)
    table = new_table(name, columns, numbers, f'Workbook, sheet "{title}"; header in row {position + 1}.')
    return replace(table, is_workbook=True)
