"""The study definition: what is validated, on which data, and how. `docs/study-file.md` explains every key."""

from calreport.study.data import (
    Adtte,
    Data,
    Intervals,
    Join,
    Msdata,
    MultiState,
    Outcome,
    StateAtHorizon,
    Timed,
    TimeToEvent,
    Wide,
    WideState,
)
from calreport.study.definition import Study, Window
from calreport.study.settings import Analysis, AuthorsText, Characteristic, GapSign, Part, Primary, Report
from calreport.study.targets import MISSING_GROUP, Subgroup, Target

__all__ = [
    "MISSING_GROUP",
    "Adtte",
    "Analysis",
    "AuthorsText",
    "Characteristic",
    "Data",
    "GapSign",
    "Intervals",
    "Join",
    "Msdata",
    "MultiState",
    "Outcome",
    "Part",
    "Primary",
    "Report",
    "StateAtHorizon",
    "Study",
    "Subgroup",
    "Target",
    "TimeToEvent",
    "Timed",
    "Wide",
    "WideState",
    "Window",
]
