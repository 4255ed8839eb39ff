"""The pictures on page one, each a small figure of its own, so that they can stack on a phone."""

import textwrap

from calreport.report.elements import (
    PAGE_WIDTH,
    Figure,
    Panel,
)
from calreport.report.figures import curves, gaps
from calreport.report.figures.panels import ForestPanel
from calreport.report.figures.style import CHARACTERS_PER_INCH, LINE
from calreport.report.view import Reader, View, group_name
from calreport.results import GroupingInfo

#: In inches: what a picture's title and axis take of its height, and what a forest's labels may take of two or three.
FRAME, LABELS_OF_TWO, LABELS_OF_THREE = 0.85, 1.6, 1.0
#: Labels make a forest this much wider than its neighbours.
FOREST_SHARE = 1.25
TWO_MODELS = 1.4
MODELS_IN_A_CURVE = 3


def _third(reader: Reader) -> Panel | None:
    """A drift, or an error that grows with time, which neither the curve nor the groups would show."""
    for view, problem in [*reader.faults[:1], *reader.primary.faults("groups")]:
        if problem.kind == "drift":
            grouping = next(each for each in view.groupings if each.name == problem.grouping)
            return gaps.trend_panel(view, grouping, "The drift" if view is reader.primary else view.label)
        if problem.kind == "average" and (dimension := gaps.longer_dimension(view)):
            title = "Over time" if reader.primary in view.along(dimension) else view.label
            return gaps.time_panel([view], dimension, title)
    drifting = [each for each in reader.primary.groupings if each.name in reader.primary.drifts]
    return gaps.trend_panel(reader.primary, drifting[0], "The drift") if drifting else None


def _forest(view: View, groupings: list[GroupingInfo], most: int, height: float, label_width: float) -> Panel | None:
    """As many of the worst groups as the picture's height holds, once their labels are wrapped."""
    reader = view.reader
    elsewhere = view is not reader.focus and reader.faults[0].problem.question == "groups"
    # Where the headline names a group for a rival model, the picture shows that too.
    views = view.rivals if elsewhere and reader.focus in view.rivals and len(view.rivals) == 2 else [view]
    every = gaps.worst_groups(views, most + 1, groupings)
    for count in range(most, 0, -1):
        groups = gaps.worst_groups(views, count, groupings)
        names = [group_name(each.grouping, each.group) for each in groups]
        lines = 1 + sum(len(textwrap.wrap(name, int(CHARACTERS_PER_INCH * label_width))) for name in names)
        # Two models need a legend, and more height for each group.
        needed = lines * LINE if len(views) == 1 else (TWO_MODELS * lines + 1) * LINE
        if groups and needed <= height - FRAME:
            title = "In each group" if groups == every else "Groups of most concern"
            if elsewhere and len(views) == 1:
                # The headline names a group for another outcome, and these gaps must not seem to contradict it.
                title = view.label
            return gaps.forest_panel(
                views, groups, title, label_width=label_width, order=[each.model for each in views]
            )
    return None


def _groups(view: View, most: int, height: float, label_width: float) -> Panel | None:
    """Of very many groups, the worst few would give a false picture, so they get a funnel plot."""
    off = {place.grouping for place in view.group_gravities}
    for grouping in gaps.crowded(view):
        if grouping.name in off or len(view.groupings) == 1:
            return gaps.funnel_panel(view, grouping, f"By {grouping.name}")
    return _forest(view, [each for each in view.groupings if each.name not in view.drifts], most, height, label_width)


def pictures(reader: Reader, groups: int, height: float) -> list[Figure]:
    view, third = reader.primary, _third(reader)
    models = view.rivals if third is None and len(view.rivals) <= MODELS_IN_A_CURVE else [view]
    curve = curves.curve_panel(models, "From low to high risk", [each.model for each in models])
    described = {
        "Observed against predicted risk.": curve if curves.has_curve(view) else None,
        "The gap in groups.": _groups(view, groups, height, LABELS_OF_THREE if third else LABELS_OF_TWO),
        "The gap along time, or along ordered groups.": third,
    }
    panels = {alt: panel for alt, panel in described.items() if panel}
    shares = [FOREST_SHARE if isinstance(panel, ForestPanel) else 1.0 for panel in panels.values()]
    inches = 0.97 * PAGE_WIDTH / max(2, sum(shares))
    return [
        Figure(f"summary-{index}", "", "", alt, [panel], width=round(inches * shares[index], 2), height=height)
        for index, (alt, panel) in enumerate(panels.items())
    ]
