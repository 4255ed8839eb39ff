"""The sensitivity checks: in full, or where one raised a finding."""

from calreport import formatting as fmt
from calreport.report.elements import Block, Cell, Column, Table, text
from calreport.report.view import Reader, group_name
from calreport.results import Estimate, Place

ROWS = 16


def _shown(reader: Reader, statistic: str, code: str) -> list[Estimate]:
    """A finding may be about a whole grouping."""
    raised = {each.place for each in reader.results.findings if each.code == code}

    def is_raised(place: Place) -> bool:
        return place in raised or (place.group is not None and place._replace(group=None) in raised)

    rows = [row for row in reader.table.rows(statistic) if not row.hidden]
    return (
        rows
        if reader.full
        else [row for row in rows if is_raised(row.place._replace(versus=None, threshold=None))][:ROWS]
    )


def _blocks(reader: Reader, rows: list[tuple[Estimate, list[Cell]]]) -> list[Block]:
    blocks: dict[str, list[list[Cell]]] = {}
    for row, cells in rows:
        view = reader.by_place[row.place.cohort.by(row.model).of(row.destination)]
        blocks.setdefault(view.label, []).append([group_name(row.grouping, row.group), *cells])
    return [Block(heading, own) for heading, own in blocks.items()]


def influence(reader: Reader) -> Table:
    rows = [
        (row, [reader.cell(row.place, each, interval=True) for each in ("gap", row.statistic)])
        for row in _shown(reader, "gap_without_influential", "influential-subjects")
    ]
    columns = [text("Group"), reader.with_ci("Gap"), reader.with_ci("Without them")]
    return Table(
        "influence",
        f"Gaps without the most influential {reader.nouns}",
        columns,
        _blocks(reader, rows),
        [reader.gap_note],
    )


def cut_shifts(reader: Reader) -> Table:
    rows: list[tuple[Estimate, list[Cell]]] = []
    for row in _shown(reader, "gap_shifted_cut", "unstable-grouping"):
        planned = reader.cell(row.place._replace(versus=None, threshold=None), "gap", interval=True)
        size = reader.cell(row.place.of(None), "n_shifted_cut")
        moved = f"{row.versus} to {fmt.plain(row.threshold or 0.0)}"
        rows.append((row, [planned, moved, size, reader.cell(row.place, row.statistic, interval=True)]))
    columns = [text("Band"), reader.with_ci("Gap as planned"), Column("Cut moved from", "word")]
    columns += [Column(reader.nouns.capitalize()), reader.with_ci("Gap then")]
    notes = ["The planned cuts remain the result.", reader.gap_note]
    return Table("cuts", "Gaps with a cut point moved", columns, _blocks(reader, rows), notes)
