"""Comparisons between groups' gaps: contrasts, a joint test, and a summary over centres."""

from dataclasses import dataclass

import numpy as np

from calreport.analysis.gap import Contrast, Gap
from calreport.analysis.recorder import Recorder
from calreport.estimators.arrays import Floats
from calreport.estimators.pooling import equality_p_value, random_effects
from calreport.inputs.cohort import contrast_pairs, group_sizes
from calreport.inputs.groupings import Grouping
from calreport.results import Key
from calreport.study import MISSING_GROUP

ONE_NOT_ESTIMABLE = "one of the two gaps is not estimable"
MIN_CENTRES = 3


@dataclass(frozen=True)
class GroupGaps:
    """One grouping's gaps for one destination, by group. Groups that are not estimable are absent."""

    key: Key
    grouping: Grouping
    gaps: dict[str, Gap]


def record_comparisons(out: Recorder, model: Key, families: list[GroupGaps]) -> None:
    """All contrasts of one target and model are one family for the simultaneous intervals."""
    contrasts: dict[Key, Contrast | None] = {}
    pairs = {id(each.grouping): each.grouping for each in families}
    chosen = {name: contrast_pairs(group_sizes(grouping), grouping.reference) for name, grouping in pairs.items()}
    for each in families:
        for group, versus in chosen[id(each.grouping)]:
            estimable = group in each.gaps and versus in each.gaps
            key = each.key._replace(group=group, versus=versus)
            contrasts[key] = Contrast(each.gaps[group], each.gaps[versus]) if estimable else None
        _record_joint(out, each)
    if not contrasts:
        return
    count = sum(each is not None for each in contrasts.values())
    out.add(model, "comparisons", count)
    out.methods.add("contrasts")
    for key, contrast in contrasts.items():
        if contrast is None:
            out.add_absent(key, ["contrast", "simultaneous_contrast"], ONE_NOT_ESTIMABLE)
            continue
        limits = out.signed_limits(contrast.interval)
        out.add_limits(key, "contrast", limits, contrast.se, method=contrast.group.method)
        level = 1 - (1 - out.settings.confidence) / count
        out.add(key, "simultaneous_contrast", limits(level), contrast.se, method="bonferroni")


def _variance_at(gap: Gap, probability: float) -> float:
    """The gap's variance if the group's risk were `probability`.

    A group's own variance is smallest where it has few events by chance, which would give chance the most weight.
    """
    spread = gap.observed * (1 - gap.observed)
    per_unit = gap.sampling_se**2 / spread if spread and gap.observed_se else 1 / gap.known
    bounded = min(max(probability, 0.5 / (gap.known + 1)), 1 - 0.5 / (gap.known + 1))
    return per_unit * bounded * (1 - bounded)


def _record_joint(out: Recorder, family: GroupGaps) -> None:
    gaps = [gap for group, gap in family.gaps.items() if group != MISSING_GROUP]
    if len(gaps) < 2:
        return
    values = np.array([gap.estimate for gap in gaps])
    common = np.average(values, weights=[gap.known for gap in gaps])
    variances = np.array([_variance_at(gap, gap.predicted + common) for gap in gaps])
    covariance = _correlations(gaps) * np.sqrt(np.outer(variances, variances))
    if gaps[0].draws is not None:
        draws = np.array([gap.draws for gap in gaps])
        covariance += draws @ draws.T
    p_value = equality_p_value(values, covariance, _clusters(gaps))
    note = "too few clusters" if p_value is None else None
    out.add(family.key, "gap_test", p_value, note=note)
    out.methods.add("joint-test")
    if not family.grouping.spec.centres:
        return
    if len(gaps) < MIN_CENTRES:
        out.add_absent(family.key, ["pooled_gap", "centre_sd", "new_centre_gap"], f"fewer than {MIN_CENTRES} centres")
        return
    summary = random_effects(out.sign * values, np.diag(covariance), out.settings.confidence)
    out.add(family.key, "pooled_gap", summary.mean, summary.se, method="random-effects")
    out.add(family.key, "centre_sd", summary.between_sd)
    out.add(family.key, "new_centre_gap", summary.new_centre, method="random-effects")
    out.methods.add("random-effects")


def _correlations(gaps: list[Gap]) -> Floats:
    linked = [index for index, gap in enumerate(gaps) if gap.shared is not None and gap.observed_se]
    correlations = np.eye(len(gaps))
    if len(linked) > 1:
        shared = np.array([gaps[index].shared for index in linked])
        shared /= np.maximum(np.linalg.norm(shared, axis=1, keepdims=True), np.finfo(float).tiny)
        correlations[np.ix_(linked, linked)] = shared @ shared.T
    return correlations


def _clusters(gaps: list[Gap]) -> float:
    return min(gap.clusters for gap in gaps)
