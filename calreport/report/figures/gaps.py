"""Figures of gaps: in groups, across outcomes, along time and along ordered groups."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, Literal

import numpy as np

from calreport import formatting as fmt
from calreport.report.elements import PAGE_WIDTH, Figure, Panel
from calreport.report.figures.marks import Gaps
from calreport.report.figures.panels import ForestPanel, FunnelPanel, TrendPanel
from calreport.report.figures.style import CHARACTERS_PER_INCH
from calreport.report.view import Reader, View, firsts, group_name, keep_worst
from calreport.results import GroupingInfo, Place
from calreport.study import MISSING_GROUP

#: A grouping with more groups than this gets a funnel plot, or a trend, in place of a row for each.
MANY_GROUPS = 15
#: The rows that a forest has room for, and the inches that their labels may take.
FOREST_ROWS, LABEL_WIDTH = 36, 1.9
#: Fewer times than this are read more easily from the table.
LEAST_TIMES = 3


def _around_zero(view: View) -> dict[str, Any]:
    above = "low" if fmt.direction(1, view.reader.results.gap_sign) == "under" else "high"
    return {"margin": 100 * (view.margin or 0.0), "above": above}


def reading(reader: Reader, panels: Sequence[Panel]) -> str:
    """How to read panels of gaps."""
    own = [panel for panel in panels if isinstance(panel, ForestPanel | TrendPanel | FunnelPanel)]
    parts = [f"Bars are {reader.level} intervals."] if any(not isinstance(each, FunnelPanel) for each in own) else []
    if any(panel.margin for panel in own):
        parts.append("The margin is shaded.")
    if any(isinstance(panel, ForestPanel) and panel.runs_off for panel in own):
        parts.append("An arrow marks one that goes on beyond the axis.")
    if any(gaps.flagged.any() for panel in own for gaps in panel.sets):
        parts.append("A square marks an error that is beyond chance and large enough to matter.")
    return fmt.sentences(*parts)


def _is_off(view: View, place: Place) -> bool:
    return view.conclusion.average == "no" if place.group is None else place in view.group_gravities


def _gaps_at(view: View, label: str, places: Sequence[Place], positions: Sequence[float]) -> Gaps:
    rows = [view.reader.table.get(place, "gap") for place in places]
    return Gaps.of(label, positions, rows, [_is_off(view, place) for place in places])


def worst_groups(views: Sequence[View], most: int, groupings: Sequence[GroupingInfo] | None = None) -> list[Place]:
    """As places with only a grouping and a group."""
    concerns: dict[Place, tuple[float, float]] = {}
    for view in views:
        for gap in view.group_gaps(groupings):
            if gap.estimate is not None:
                group = Place(grouping=gap.grouping, group=gap.group)
                concerns[group] = max(view.concern(gap), concerns.get(group, (0.0, -1.0)))
    return keep_worst(list(concerns), most, lambda group: concerns[group])


def forest_panel(views: Sequence[View], groups: Sequence[Place], title: str, **layout: Any) -> ForestPanel:
    """Everybody, and then the groups, with a set of points for each view."""
    rows = [Place(), *groups]
    sets = [
        _gaps_at(view, view.model, [view.place.within(row.grouping, row.group) for row in rows], range(len(rows)))
        for view in views
    ]
    return ForestPanel(
        title=title,
        x_label=views[0].reader.gap_axis,
        sets=sets,
        rows=[group_name(row.grouping, row.group) for row in rows],
        **_around_zero(views[0]),
        **layout,
    )


def forest(
    views: Sequence[View], name: str = "groups", caption: str = "The gap in each group", *, with_trends: bool = True
) -> Figure:
    """A panel for each view, side by side, which it shares with the other models of its outcome.

    `with_trends` leaves the ordered groupings to their own figure.
    """
    reader = views[0].reader
    few = firsts(
        (
            each
            for view in views
            for each in view.groupings
            if len(each.groups) <= MANY_GROUPS and not (each.per and with_trends)
        ),
        lambda each: each.name,
    )
    order = list(dict.fromkeys(each.model for view in views for each in view.rivals))
    groups = worst_groups(views, FOREST_ROWS if len(order) == 1 else FOREST_ROWS // len(order), few)
    labels = min(
        LABEL_WIDTH,
        max((len(group_name(each.grouping, each.group)) for each in groups), default=0) / CHARACTERS_PER_INCH,
    )
    width = PAGE_WIDTH if len(views) > 1 else 0.75 * PAGE_WIDTH
    layout = {"order": order, "label_width": LABEL_WIDTH, "axes_width": (width - labels) / len(views) - 0.15}
    panels = [
        forest_panel(
            view.rivals,
            groups,
            view.shared_label if len(order) > 1 else view.label,
            labelled=view is views[0],
            **layout,
        )
        for view in views
        if groups
    ]
    cut = (
        "Only the groups of most concern are shown."
        if len(worst_groups(views, len(groups) + 1, few)) > len(groups)
        else ""
    )
    alt = f"The gap and its interval in each group, for {fmt.listing([view.shared_label for view in views])}."
    return Figure(name, caption, fmt.sentences(reading(reader, panels), cut), alt, panels, len(views), width)


def overview(views: Sequence[View], total: int) -> Figure:
    """A row for each view's overall gap."""
    reader = views[0].reader
    shown = [view for view in views if view.value("gap") is not None]
    gaps = Gaps.of(
        "", range(len(shown)), [view.get("gap") for view in shown], [_is_off(view, view.place) for view in shown]
    )
    look = _around_zero(views[0])
    if len({view.margin for view in shown}) > 1:
        look["margin"] = 0.0
    panel = ForestPanel(
        x_label=reader.gap_axis, sets=[gaps], rows=[view.label for view in shown], label_width=3.0, **look
    )
    panels = [panel] if shown else []
    alt = "The overall gap and its interval, for each outcome."
    caption = (
        "The gap for each outcome" if len(views) == total else f"The gap for the {len(views)} outcomes that matter most"
    )
    return Figure("overview", caption, reading(reader, panels), alt, panels)


def funnel_panel(view: View, grouping: GroupingInfo, title: str) -> FunnelPanel | None:
    reader = view.reader
    sized = [(reader.table.value(gap.place.of(None), "n"), gap) for gap in view.group_gaps([grouping])]
    shown = [(size, gap) for size, gap in sized if size and gap.estimate is not None and gap.se is not None]
    if not shown:
        return None
    places = [gap.place for _, gap in shown]
    # The error of a group of one, if errors shrink with the root of the size.
    unit_error = float(np.median([(gap.se or 0.0) * size**0.5 for size, gap in shown]))
    off = [index for index, place in enumerate(places) if place in view.group_gravities]
    worst = keep_worst(off, 1, lambda index: view.group_gravities[places[index]])
    return FunnelPanel(
        title=title,
        x_label=f"{reader.nouns.capitalize()} in the group",
        y_label=reader.gap_axis,
        sets=[_gaps_at(view, view.model, places, [size for size, _ in shown])],
        reach=100 * NormalDist().inv_cdf((1 + reader.settings.confidence) / 2) * unit_error,
        centre=100 * (view.value("gap") or 0.0),
        names={index: places[index].group or "" for index in worst},
        **_around_zero(view),
    )


def crowded(view: View) -> list[GroupingInfo]:
    return [each for each in view.groupings if len(each.groups) > MANY_GROUPS and not each.per]


def funnels(views: Sequence[View]) -> Figure:
    reader = views[0].reader
    drawn = [
        funnel_panel(view, grouping, f"{grouping.name}: {view.label}") for view in views for grouping in crowded(view)
    ]
    panels = [panel for panel in drawn if panel][: reader.room(4)]
    note = (
        f"Each point is a group. If all shared the overall gap, about {reader.level} of them would lie between the"
        f" dashed lines. {reading(reader, panels)}"
    )
    return Figure("funnel", "Groups’ gaps against their sizes", note, "Funnel plot of the groups’ gaps.", panels, 2)


def trend_panel(view: View, grouping: GroupingInfo, title: str) -> TrendPanel:
    groups = [group for group in grouping.groups if group != MISSING_GROUP]
    places = [view.place.within(grouping.name, group) for group in groups]
    return TrendPanel(
        title=title,
        x_label=grouping.name,
        y_label=view.reader.gap_axis,
        sets=[_gaps_at(view, view.model, places, range(len(places)))],
        ticks=groups,
        **_around_zero(view),
    )


def ordered(view: View) -> list[GroupingInfo]:
    """The ordered groupings that have a gap to show, those that drift first."""
    shown = [
        each for each in view.groupings if each.per and any(gap.estimate is not None for gap in view.group_gaps([each]))
    ]
    return sorted(shown, key=lambda each: each.name not in view.drifts)


def trends(pairs: Sequence[tuple[View, GroupingInfo]], reader: Reader) -> Figure:
    panels = [trend_panel(view, grouping, view.label) for view, grouping in pairs]
    alt = f"The gap along {fmt.listing(list(dict.fromkeys(grouping.name for _, grouping in pairs)))}."
    width = PAGE_WIDTH if len(panels) > 1 else 0.75 * PAGE_WIDTH
    return Figure("trend", "The gap along ordered groups", reading(reader, panels), alt, panels, 2, width)


def longer_dimension(view: View) -> Literal["horizon", "landmark"] | None:
    """The time along which the view has more fellows, if it has enough for a figure."""
    horizons, landmarks = len(view.along("horizon")), len(view.along("landmark"))
    if max(horizons, landmarks) < LEAST_TIMES:
        return None
    return "horizon" if horizons >= landmarks else "landmark"


def time_panel(lines: Sequence[View], dimension: Literal["horizon", "landmark"], title: str) -> TrendPanel:
    """Each of `lines` stands for all the views along the dimension from it."""
    unit, factor = lines[0].time_axis
    sets = []
    for line in lines:
        label = [line.model] if len({each.model for each in lines}) > 1 else []
        if dimension == "horizon" and len({each.window.landmark for each in lines}) > 1:
            label.append(f"From {line.landmark}")
        if dimension == "landmark" and len({each.window.horizon for each in lines}) > 1:
            label.append(f"{line.horizon} ahead")
        views = line.along(dimension)
        times = [round(factor * getattr(view.window, dimension), 6) for view in views]
        flagged = [view.conclusion.average == "no" for view in views]
        sets.append(Gaps.of(", ".join(label), times, [view.get("gap") for view in views], flagged))
    x_label = f"{fmt.capital(unit)} ahead" if dimension == "horizon" else f"Prediction time, {unit}"
    return TrendPanel(
        title=title, x_label=x_label, y_label=lines[0].reader.gap_axis, sets=sets, **_around_zero(lines[0])
    )


def over_time(reader: Reader, views: Sequence[View]) -> Figure:
    """A panel for each outcome that is predicted at many horizons or landmarks."""
    outcomes: dict[tuple, list[View]] = {}
    for view in views:
        if longer_dimension(view):
            outcomes.setdefault((view.origin, view.spec.estimand, view.destination), []).append(view)
    panels = []
    for own in keep_worst(list(outcomes.values()), reader.room(4), lambda own: max(each.gravity() for each in own)):
        dimension = longer_dimension(own[0]) or "horizon"
        lines = list(dict.fromkeys(view.along(dimension)[0] for view in own))
        repeated = sum(destination == own[0].destination for _, _, destination in outcomes) > 1
        panels.append(
            time_panel(lines, dimension, f"{own[0].outcome} ({own[0].spec.name})" if repeated else own[0].outcome)
        )
    alt = "The overall gap and its interval at each time."
    width = PAGE_WIDTH if len(panels) > 1 else 0.75 * PAGE_WIDTH
    return Figure("over-time", "The gap over time", reading(reader, panels), alt, panels, 2, width)
