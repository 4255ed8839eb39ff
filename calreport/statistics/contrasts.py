"""Whether groups' gaps differ: contrasts, a joint test, and a summary over centres."""

import math
from dataclasses import replace

import numpy as np

from calreport.disclosure.rules import Shown
from calreport.estimators.arrays import Floats
from calreport.estimators.centres import RandomEffects, random_effects
from calreport.quantities.kinds import Absent, JointTest, Quantity
from calreport.results import Reason
from calreport.statistics import sources
from calreport.statistics.contexts import once
from calreport.statistics.declaration import Says, statistic
from calreport.statistics.group_gaps import Contrast, Contrasts, GroupGaps, covariance_of, fewest_clusters

MIN_CENTRES = 3
PAIRS = {"family": "contrasts", "format": "points", "shown": Shown.WITH_BOTH_GROUPS}
#: Centres are weighted by their precision, which depends on how many people they have.
CENTRES = {"family": "contrasts", "format": "points", "shown": Shown.WITH_ALL_GROUPS, "by_heads": True}


@statistic(
    Contrast,
    "Contrast",
    "The gap of `group` less that of `versus`.",
    says=Says(
        "groups",
        "Groups were compared by the difference of their gaps, with square-and-add limits.",
        sources=[sources.NEWCOMBE],
    ),
    **PAIRS,
)
@once
def contrast(pair: Contrast) -> Quantity:
    if pair.group is None or pair.versus is None:
        raise Absent(Reason.UNDEFINED, "one of the two gaps is not estimable")
    return pair.group.gap.contrast(pair.versus.gap)


@statistic(
    Contrast,
    "Contrast, simultaneous",
    "The same, with Bonferroni limits.",
    says=Says(
        "groups", "Simultaneous intervals used Bonferroni’s correction over all contrasts of a target and model."
    ),
    **PAIRS,
)
def simultaneous_contrast(pair: Contrast) -> Quantity:
    return replace(contrast(pair), family=pair.family.estimable, method="bonferroni")


@statistic(
    Contrasts,
    "Comparisons",
    "How many contrasts the simultaneous intervals allow for.",
    family="contrasts",
    format="count",
    shown=Shown.ALWAYS,
)
def comparisons(family: Contrasts) -> float:
    return family.estimable


@once
def _at_common_gap(family: GroupGaps) -> tuple[Floats, Floats]:
    """The gaps, and their covariance if all were the same."""
    gaps = [each.gap for each in family.groups.values()]
    values = np.array([gap.value for gap in gaps])
    common = np.average(values, weights=[gap.seen.known for gap in gaps])
    return values, covariance_of(gaps, np.array([gap.variance_at(gap.predicted.value + common) for gap in gaps]))


@statistic(
    GroupGaps,
    "Test of equal gaps",
    "The p-value of the test that a grouping's gaps are all the same.",
    family="contrasts",
    format="p-value",
    shown=Shown.WITH_ALL_GROUPS,
    by_heads=True,
    says=Says("groups", "A Wald test compared all of a grouping’s gaps.", "Variances were taken at the common gap."),
)
def gap_test(family: GroupGaps) -> JointTest | None:
    if (count := len(family.groups)) < 2:
        return None
    values, covariance = _at_common_gap(family)
    against_first = np.hstack([-np.ones((count - 1, 1)), np.eye(count - 1)])
    clusters = fewest_clusters([each.gap for each in family.groups.values()])
    return JointTest.of(against_first @ values, against_first @ covariance @ against_first.T, clusters)


@once
def _over_centres(family: GroupGaps) -> RandomEffects | None:
    if not family.grouping.spec.centres:
        return None
    if len(family.groups) < MIN_CENTRES:
        raise Absent(Reason.FEW_GROUPS, f"fewer than {MIN_CENTRES} centres")
    values, covariance = _at_common_gap(family)
    return random_effects(next(iter(family.groups.values())).gap.sign * values, np.diag(covariance))


@statistic(
    GroupGaps,
    "Mean gap over centres",
    "With `centres`, the random-effects mean of their gaps.",
    says=Says(
        "groups",
        "Centres were summarised by a random-effects model, with the Paule-Mandel variance and Student’s t for the "
        "mean and for a new centre.",
    ),
    **CENTRES,
)
def pooled_gap(family: GroupGaps) -> Quantity | None:
    if (summary := _over_centres(family)) is None:
        return None
    freedom = len(family.groups) - 1
    return Quantity(value=summary.mean, variance=summary.variance_of_mean, freedom=freedom, method="random-effects")


@statistic(GroupGaps, "SD between centres", "The standard deviation of the centres' true gaps.", **CENTRES)
def centre_sd(family: GroupGaps) -> float | None:
    summary = _over_centres(family)
    return None if summary is None else math.sqrt(summary.between_variance)


@statistic(GroupGaps, "Gap at a new centre", "The prediction interval for a new centre's gap.", **CENTRES)
def new_centre_gap(family: GroupGaps) -> Quantity | None:
    if (summary := _over_centres(family)) is None:
        return None
    variance = summary.between_variance + summary.variance_of_mean
    return Quantity(value=summary.mean, variance=variance, freedom=len(family.groups) - 2, method="random-effects")
