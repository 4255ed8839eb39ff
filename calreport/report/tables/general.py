"""Tables of any statistics, from their stored descriptions alone. A new statistic needs nothing here."""

from collections.abc import Iterable, Sequence

from calreport import formatting as fmt
from calreport.report.elements import Block, Cell, Column, Table, text
from calreport.report.view import Reader, group_name
from calreport.results import Estimate, Place

STATISTICS_ACROSS = 3
UNITS = {"probability": ", %", "points": ", points"}


def _heading(reader: Reader, place: Place) -> str:
    cohort = next((view for view in reader.cohorts if view.place.cohort == place.cohort), None)
    parts = [place.destination]
    if cohort and reader.several_cohorts:
        parts.append(cohort.cohort_label)
    if reader.several_models:
        parts.append(place.model)
    return ", ".join(filter(None, parts))


def _detail(place: Place) -> str:
    parts = [f"By {place.grouping}" if place.grouping and not place.group else group_name(place.grouping, place.group)]
    if place.versus is not None:
        parts.append(f"against {place.versus}")
    if place.threshold is not None:
        parts.append(f"at {fmt.plain(place.threshold)}")
    return ", ".join(parts)


def _column(reader: Reader, statistic: str, rows: Sequence[Estimate]) -> Column:
    description = reader.results.descriptions[statistic]
    unit = f", {reader.study.time_unit}" if description.format == "time" else UNITS.get(description.format, "")
    label = fmt.capital(description.label) + unit
    return reader.with_ci(label) if any(row.lower is not None for row in rows) else Column(label)


def of_statistics(reader: Reader, name: str, caption: str, by_statistic: dict[str, list[Estimate]]) -> Table:
    """A column for each statistic, and a row for each place that has any of them."""
    places = list(dict.fromkeys(row.place for rows in by_statistic.values() for row in rows))
    detailed = any(place.grouping or place.versus or place.threshold is not None for place in places)
    blocks: dict[str, list[list[Cell]]] = {}
    for place in places:
        cells = [reader.cell(place, statistic, interval=True) for statistic in by_statistic]
        if detailed:
            blocks.setdefault(_heading(reader, place), []).append([_detail(place), *cells])
        else:
            blocks.setdefault("", []).append([_heading(reader, place) or _detail(place), *cells])
    columns = [text("For"), *(_column(reader, statistic, rows) for statistic, rows in by_statistic.items())]
    described = [reader.results.descriptions[statistic] for statistic in by_statistic]
    # The meanings also serve the manual, and have its marks for code.
    notes = [f"{fmt.capital(each.label)}: {fmt.uncapital(each.meaning).replace('`', '')}" for each in described]
    if any(each.format == "points" for each in described):
        notes.append(reader.gap_note)
    return Table(name, caption, columns, [Block(heading, rows) for heading, rows in blocks.items()], notes)


def remaining(reader: Reader, shown: Iterable[Estimate]) -> list[Table]:
    """Every estimate that is in no other table. Statistics share a table where they have the same places."""
    seen = {(row.place, row.statistic) for row in shown}
    by_statistic: dict[str, list[Estimate]] = {}
    for row in reader.results.estimates:
        if (row.place, row.statistic) not in seen:
            by_statistic.setdefault(row.statistic, []).append(row)
    alike: dict[tuple, list[str]] = {}
    for statistic, description in reader.results.descriptions.items():
        if rows := by_statistic.get(statistic):
            shape = frozenset(tuple(each is None for each in row.place[3:]) for row in rows)
            alike.setdefault((description.family, shape), []).append(statistic)
    tables: list[Table] = []
    for statistics in alike.values():
        for first in range(0, len(statistics), STATISTICS_ACROSS):
            own = {each: by_statistic[each] for each in statistics[first : first + STATISTICS_ACROSS]}
            caption = f"Further estimates: {fmt.listing(list(own))}"
            tables.append(of_statistics(reader, f"further-{len(tables)}", caption, own))
    return tables
