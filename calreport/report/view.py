"""Results as a document reads them: one view per target and model, with numbers ready for a table's cell."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from calreport import formatting as fmt
from calreport.report.elements import Block
from calreport.results import Estimate, GroupingInfo, Key, Results, Series, TargetInfo
from calreport.study import MultiState, Target

HIDDEN = "hidden"
EVERYBODY = "All subjects"
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")


def printable(text: str) -> str:
    """Control characters cannot be stored in Word or SVG files, so each is shown as a replacement mark."""
    return _CONTROL.sub("\ufffd", text)


def model_name(model: str) -> str:
    return model if "model" in model.casefold() else f"model {model}"


class Reader:
    """The whole study's results."""

    def __init__(self, results: Results) -> None:
        self.results, self.study, self.table = results, results.study, results.table
        self.settings = results.study.analysis
        self.level = fmt.plain_percent(self.settings.confidence)
        self.sign = results.gap_sign.replace("-", " ")
        self.overall = [gap for gap in self.table.rows("gap", grouping=None) if gap.estimate is not None]
        self.places = results.decimals
        self.multi_state = isinstance(results.study.outcome, MultiState)
        self._series: dict[tuple[str, Key], Series] = {(each.kind, each.key): each for each in results.series}

    @cached_property
    def views(self) -> list["View"]:
        pairs = [
            (spec, info, model)
            for spec, info in zip(self.study.targets, self.results.targets, strict=True)
            for model in spec.predictions
        ]
        return [View(self, number, *each) for number, each in enumerate(pairs, start=1)]

    @property
    def targets(self) -> list["View"]:
        """The first view of each target, for what does not depend on the model."""
        return [view for view in self.views if view.model == next(iter(view.spec.predictions))]

    @property
    def several_models(self) -> bool:
        return len({view.model for view in self.views}) > 1

    def view_of(self, key: Key) -> "View":
        return next(view for view in self.views if (view.spec.name, view.model) == (key.target, key.model))

    def series(self, kind: str, key: Key) -> Series | None:
        return self._series.get((kind, key))

    def ran(self, method: str) -> bool:
        return method in self.results.methods

    def has(self, statistic: str) -> bool:
        return bool(self.table.rows(statistic))

    def cell(self, key: Key, statistic: str, form: Callable[[float | None], str]) -> str:
        row = self.table.get(key, statistic)
        return HIDDEN if row.hidden else form(row.estimate)

    def count(self, key: Key, statistic: str) -> str:
        return self.cell(key, statistic, fmt.count)

    def share(self, key: Key, statistic: str) -> str:
        """A probability in per cent, without the sign, for a column whose heading has it."""
        return self.cell(key, statistic, self.unsigned)

    def unsigned(self, value: float | None) -> str:
        return fmt.points(value, signed=False, places=self.places)

    def signed(self, value: float | None) -> str:
        return fmt.points(value, places=self.places)

    def gap(self, key: Key, statistic: str = "gap") -> str:
        return self.cell(key, statistic, self.signed)

    def interval(self, key: Key, statistic: str, form: Callable[[float | None], str]) -> str:
        row = self.table.get(key, statistic)
        return "" if row.lower is None else f"{form(row.lower)} to {form(row.upper)}"

    def gap_interval(self, key: Key, statistic: str = "gap", *, margin: bool = True) -> str:
        bound = self.settings.margin_for(key.destination or "") if margin else None
        return self.interval(key, statistic, lambda limit: fmt.limit(limit or 0.0, self.places, bound))

    def with_interval(self, key: Key, statistic: str, places: int = 2, *, signed: bool = False) -> list[str]:
        def form(value: float | None) -> str:
            return fmt.decimal(value, places, signed=signed)

        return [self.cell(key, statistic, form), self.interval(key, statistic, form)]

    def verdict(self, row: Estimate) -> str:
        if row.estimate is None:
            return "" if row.hidden else "not estimable"
        return (row.verdict or "").replace("-", " ")

    def by_outcome(self, row: Callable[["View", Key], list[str] | None]) -> list[Block]:
        """A block for each view, with a row for each of its destinations."""
        return [
            Block(view.heading, [cells for name in view.destinations if (cells := row(view, view.key.of(name)))])
            for view in self.views
        ]

    def reasons(self, rows: Iterable[Estimate]) -> list[str]:
        """A table's note on why values are absent, or what qualifies them."""
        every = [row for row in rows if row.note and not row.hidden]
        absent = list(dict.fromkeys(row.note or "" for row in every if row.estimate is None))
        others = dict.fromkeys(row.note or "" for row in every if row.estimate is not None)
        notes = [f"A dash: {', or '.join(absent)}."] * bool(absent) + [f"In some rows, {each}." for each in others]
        return [" ".join(notes)] if notes else []

    @property
    def gap_note(self) -> str:
        above = fmt.direction(1, self.results.gap_sign)
        return f"Gap: {self.sign}, in percentage points. Above zero, the model {above}predicts."


@dataclass(frozen=True)
class View:
    """One model's results for one target."""

    reader: Reader
    number: int
    spec: Target
    info: TargetInfo
    model: str

    @property
    def key(self) -> Key:
        return Key(self.spec.name, self.model)

    @property
    def label(self) -> str:
        return f"{self.spec.name}, {model_name(self.model)}" if self.reader.several_models else self.spec.name

    @property
    def heading(self) -> str | None:
        return self.label if len(self.reader.views) > 1 else None

    def titled(self, caption: str) -> str:
        return f"{caption}: {self.label}" if self.heading else caption

    @property
    def origin(self) -> str:
        return self.reader.study.origin(self.spec)

    @property
    def destinations(self) -> list[str]:
        return self.spec.destinations(self.model)

    @property
    def mirrors(self) -> dict[str, str]:
        """The sets that are one minus a single state, in prediction as in outcome, each with that state."""
        table, mirrors = self.reader.table, {}
        coherent = table.value(self.key, "incoherent") == 0
        for name, members in self.spec.sets.items():
            rest = [state for state in self.info.states if state not in members]
            if coherent and len(rest) == 1 and {*members, *rest} <= set(self.spec.predictions[self.model]):
                mirrors[name] = rest[0]
        return {name: state for name, state in mirrors.items() if name not in self.spec.predictions[self.model]}

    @property
    def distinct(self) -> list[str]:
        """The destinations for secondary tables and figures, which need not show a result and its mirror image."""
        return [name for name in self.destinations if name not in self.mirrors]

    @property
    def groupings(self) -> list[GroupingInfo]:
        return [each for each in self.info.groupings if self.model in each.models]

    def groups(self) -> Iterator[tuple[str, Key]]:
        """Each group's label and key, after those of the whole cohort."""
        yield EVERYBODY, self.key
        for grouping in self.groupings:
            for group in grouping.groups:
                yield f"{grouping.name}: {group}", self.key.within(grouping.name, group)

    def rows(self, statistic: str, **where: str | None) -> list[Estimate]:
        return self.reader.table.rows(statistic, target=self.spec.name, model=self.model, **where)

    def outcome(self, destination: str) -> str:
        """A destination's label. For a first exit, the origin means that nothing has happened yet."""
        staying = destination == self.origin and self.spec.estimand == "first-exit"
        return f"Still in {destination}" if staying and not destination.casefold().endswith("free") else destination
