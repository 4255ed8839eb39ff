"""What was read, and how."""

from calreport.report.elements import Block, Column, Table, text
from calreport.report.view import Reader


def inputs(reader: Reader) -> Table:
    rows = [[each.name, each.sha256] for each in reader.results.provenance.inputs]
    return Table("inputs", "Input files", [text("File"), Column("SHA-256", "code")], [Block(None, rows)])


def readings(reader: Reader) -> Table:
    files: dict[str, dict[str, list[str]]] = {}
    for each in reader.results.provenance.readings:
        files.setdefault(each.file, {}).setdefault(each.column or "The file", []).append(each.text)
    blocks = [
        Block(file, [[column, " ".join(texts)] for column, texts in columns.items()]) for file, columns in files.items()
    ]
    return Table("readings", "How each file and column was read", [text("Column"), text("Read as")], blocks)
