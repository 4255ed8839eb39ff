"""When a statistic may be shown under min_cell. Every declaration names one of these."""

from enum import Enum


class Shown(Enum):
    ALWAYS = "always, as it is not about subjects"
    WITH_SIZE = "with its group's size"
    WITH_CENSORED = "unless its count is hidden"
    WITH_EVENTS = "with its group's events"
    WITH_ESTIMATE = "with its group's observed probability"
    WITH_ESTIMATE_AND_CENSORED = "with its group's events and censored count"
    WITH_ALL_COUNTS = "where none of its group's counts is hidden"
    WITH_BOTH_GROUPS = "with both groups' observed probabilities"
    WITH_ALL_GROUPS = "with all its groups' observed probabilities"
    AS_A_COUNT = "unless it, or the rest of the cohort, is a small count"
    LIKE = "with the count that it describes"
    IF_ZERO = "if it is 0"
    NEVER = "never, as it differs from another result by a few subjects"
