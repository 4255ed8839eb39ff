"""Turns numbers into text, and a table into rows of text with aligned decimals and fixed widths."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from calreport import formatting as fmt
from calreport.report.elements import Cell, Column, Judged, Number, See, Table

HIDDEN = "hidden"
FIGURE_SPACE = "\u2007"
#: About as wide as the brackets, points and "to" of an interval.
NO_INTERVAL = FIGURE_SPACE * 5
#: In ems of a table's text: the page, the room around a cell, and the longest word that is never broken.
PAGE_EMS, CELL_PADDING, LONG_WORD = 52.8, 0.9, 9.0
#: Bold text is wider than the regular face that measures it.
SLACK = 1.05
#: A table that needs little room is at least this share of the page wide, and its columns at most this much wider.
NARROWEST, ROOMIEST = 0.7, 1.5
#: Rows that are kept on one page: a whole table, and those under one heading.
SHORT_TABLE, SHORT_BLOCK = 14, 12
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")


def printable(text: str) -> str:
    """Control characters cannot be stored in Word or SVG files, so each is shown as a replacement mark."""
    return _CONTROL.sub("\ufffd", text)


def right_to_left(characters: set[str]) -> list[str]:
    return sorted(each for each in characters if unicodedata.bidirectional(each) in ("R", "AL"))


def _written(number: Number, value: float | None) -> str:
    if value is None:
        return fmt.ABSENT
    match number.format:
        case "count":
            return fmt.count(value)
        case "probability" | "points":
            return fmt.points(value, signed=number.format == "points", places=number.places or 1)
        case "ratio" | "coefficient":
            return fmt.decimal(value, number.places or 2)
        case "score":
            return fmt.decimal(value, number.places or 3)
        case "p-value":
            return fmt.p_value(value)
        case "number" | "time":
            return fmt.significant(value)


def value_text(number: Number) -> str:
    return HIDDEN if number.hidden else _written(number, number.value)


def bracket_text(number: Number) -> str:
    """What follows the value in brackets: its interval, or a count's share."""
    if number.value is not None and number.total:
        return fmt.percent(number.value / number.total)
    if number.lower is None or number.upper is None:
        return ""
    if number.format == "points":
        return " to ".join(fmt.limit(each, number.places or 1, number.margin) for each in (number.lower, number.upper))
    return f"{_written(number, number.lower)} to {_written(number, number.upper)}"


def number_text(number: Number) -> str:
    bracket = bracket_text(number)
    return f"{value_text(number)} ({bracket})" if bracket else value_text(number)


@dataclass(frozen=True)
class Span:
    """A stretch of a paragraph or a cell. `kind` names the macro that sets it."""

    text: str
    kind: str = "plain"
    anchor: str = ""


@dataclass(frozen=True)
class SetCell:
    text: str
    style: str
    links: Sequence[Span] = ()


@dataclass(frozen=True)
class SetBlock:
    headings: list[str]
    rows: list[Sequence[SetCell]]
    style: str


@dataclass(frozen=True)
class SetTable:
    columns: list[Column]
    #: Its share of the page's width, and each column's share of that, in per cent.
    width: int
    shares: list[float]
    #: No row, or one row of spanners with their widths in columns.
    spanner_rows: list[list[tuple[SetCell, int]]]
    blocks: list[SetBlock]
    notes: list[str]
    style: str


def _plain(cell: Cell) -> str:
    if isinstance(cell, Number):
        return number_text(cell)
    if isinstance(cell, See):
        return ""
    return cell.text if isinstance(cell, Judged) else cell


def _set_column(column: Column, cells: list[Cell], links: Callable[[See], list[Span]]) -> list[SetCell]:
    """Brackets are padded to one width, so that the decimals before them line up when set flush right."""
    brackets = [bracket_text(cell) if isinstance(cell, Number) else "" for cell in cells]
    digits = [sum(each not in " .,to" for each in bracket) for bracket in brackets]
    widest = max(digits, default=0)
    column_cells = []
    for cell, bracket, width in zip(cells, brackets, digits, strict=True):
        if isinstance(cell, Number) and column.kind == "limits":
            column_cells.append(SetCell(bracket or value_text(cell), "number"))
        elif isinstance(cell, Number):
            padding = FIGURE_SPACE * (widest - width)
            if widest and not bracket:
                padding += NO_INTERVAL
            column_cells.append(SetCell(number_text(cell) + padding, column.kind))
        elif isinstance(cell, See):
            column_cells.append(SetCell("", column.kind, links(cell)))
        elif isinstance(cell, Judged):
            column_cells.append(SetCell(cell.text, f"{column.kind} {cell.tone}"))
        else:
            column_cells.append(SetCell(cell, column.kind))
    return column_cells


def _granted(widths: list[float], wished: list[float]) -> list[float]:
    """Widens columns as far as the page allows. Small wishes come first, so that one long text does not take all."""
    wishes = [max(0.0, wish - width) for width, wish in zip(widths, wished, strict=True)]
    spare, granted = max(0.0, PAGE_EMS - sum(widths)), list(widths)
    for served, index in enumerate(sorted(range(len(widths)), key=lambda index: wishes[index])):
        given = min(wishes[index], spare / (len(widths) - served))
        granted[index] += given
        spare -= given
    return granted


def _widths(columns: list[Column], cells: list[list[SetCell]], ems: Callable[[str], float]) -> list[float]:
    """In ems. Every column gets its longest unbreakable piece, then room for its cells, then room for its heading.

    Widths that are fixed beforehand serve Word too, and spare the PDF a quarter of its time.
    """
    least, for_cells, for_headings = [], [], []
    for column, own in zip(columns, cells, strict=True):
        texts = {cell.text + "".join(link.text for link in cell.links) for cell in own}
        longest_word = max(ems(word) for text in (column.label, *texts) for word in text.split(" "))
        longest_cell = SLACK * max(map(ems, texts))
        narrowest = min(SLACK * longest_word, LONG_WORD)
        if column.kind in ("number", "limits", "word") and longest_cell < 1.5 * LONG_WORD:
            narrowest = max(narrowest, longest_cell)
        # Words stand further from the numbers on their left.
        padding = CELL_PADDING + (0.4 if column.kind in ("text", "word") else 0.0)
        least.append(padding + (LONG_WORD if column.kind == "sign" else narrowest))
        for_cells.append(padding + longest_cell)
        for_headings.append(padding + min(SLACK * ems(column.label), 1.5 * LONG_WORD))
    return _granted(_granted(least, for_cells), for_headings)


def _spanner_rows(columns: list[Column]) -> list[list[tuple[SetCell, int]]]:
    if not any(column.spanner for column in columns):
        return []
    runs = itertools.groupby(column.spanner for column in columns)
    return [[(SetCell(label or "", "spanner" if label else "blank"), len(list(run))) for label, run in runs]]


def _in_use(table: Table) -> list[int]:
    """A column that is blank throughout holds a statistic that this study does not have."""
    rows = table.rows
    return [
        index
        for index, column in enumerate(table.columns)
        if column.kind == "sign" or any(row[index] != "" for row in rows)
    ]


def _reasons(table: Table) -> list[str]:
    """Why values are absent, or what qualifies them."""
    noted = [row for row in table.estimates if row.note and not row.hidden]
    absent = list(dict.fromkeys(row.note or "" for row in noted if row.estimate is None))
    reasons = [f"A dash: {', or '.join(absent)}."] if absent else []
    qualified = dict.fromkeys(row.note for row in noted if row.estimate is not None)
    return reasons + [f"In some rows, {note}." for note in qualified]


def set_table(table: Table, ems: Callable[[str], float], links: Callable[[See], list[Span]]) -> SetTable:
    """`ems` measures text, and `links` resolves cross-references."""
    used, rows = _in_use(table), table.rows
    columns = [table.columns[index] for index in used]
    by_column = [_set_column(table.columns[index], [row[index] for row in rows], links) for index in used]
    set_rows = zip(*by_column, strict=True)
    blocks = [
        SetBlock(
            [block.heading] if block.heading else [],
            list(itertools.islice(set_rows, len(block.rows))),
            "short" if len(block.rows) <= SHORT_BLOCK else "long",
        )
        for block in table.blocks
        if block.rows
    ]
    note = " ".join(filter(None, [*table.notes, *_reasons(table)]))
    style = "short" if len(rows) <= SHORT_TABLE else "long"
    widths = _widths(columns, by_column, ems)
    shares = [round(100 * each / sum(widths), 2) for each in widths]
    width = round(100 * min(1.0, max(NARROWEST, ROOMIEST * sum(widths) / PAGE_EMS))) if table.caption else 100
    return SetTable(columns, width, shares, _spanner_rows(columns), blocks, [note] if note else [], style)


def flat(table: Table) -> Iterator[list[str]]:
    """For CSV: one header row, and each block's heading in a column of its own."""
    used, headed = _in_use(table), any(block.heading for block in table.blocks)
    header = [": ".join(filter(None, [table.columns[index].spanner, table.columns[index].label])) for index in used]
    header = [label.replace("\u00a0", " ") for label in header]
    yield ["Section", *header] if headed else header
    for block in table.blocks:
        for row in block.rows:
            cells = [_plain(row[index]) for index in used]
            yield [block.heading or "", *cells] if headed else cells
