"""Numbers the sections, tables and figures as the templates place them, for contents and cross-references."""

from dataclasses import dataclass

from calreport.report.elements import Figure, Table


@dataclass(frozen=True)
class Item:
    anchor: str
    label: str
    title: str
    level: int = 1


class Outline:
    """A document is rendered twice. The second time, `earlier` knows what comes later."""

    def __init__(self, earlier: "Outline | None" = None) -> None:
        self.earlier = earlier or self
        self.items: dict[str, Item] = {}
        self.sections: list[Item] = []
        self.tables: list[tuple[Item, Table]] = []
        self.figures: list[tuple[Item, Figure]] = []
        self.cited: list[str] = []
        self._numbers = [0, 0]

    def section(self, name: str, title: str, level: int = 1) -> Item:
        self._numbers = [self._numbers[0] + 1, 0] if level == 1 else [self._numbers[0], self._numbers[1] + 1]
        self.sections.append(Item(f"section-{name}", ".".join(map(str, self._numbers[:level])), title, level))
        return self._keep(self.sections[-1])

    def table(self, table: Table) -> Item:
        self.tables.append((Item(f"table-{table.name}", f"Table {len(self.tables) + 1}", table.caption), table))
        return self._keep(self.tables[-1][0])

    def figure(self, figure: Figure) -> Item:
        self.figures.append((Item(f"figure-{figure.name}", f"Figure {len(self.figures) + 1}", figure.caption), figure))
        return self._keep(self.figures[-1][0])

    def cite(self, work: str) -> str:
        if work not in self.cited:
            self.cited.append(work)
        return f"[{self.cited.index(work) + 1}]"

    def _keep(self, item: Item) -> Item:
        self.items[item.anchor] = item
        return item

    def find(self, anchor: str) -> Item | None:
        return self.earlier.items.get(anchor)
