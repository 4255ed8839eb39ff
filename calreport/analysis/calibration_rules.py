"""Findings about the gaps themselves. Each test shares its level with all its like, so a true model stays quiet."""

import math
from collections import defaultdict
from collections.abc import Iterator

from calreport import findings as limit
from calreport import formatting as fmt
from calreport.analysis.evidence import Evidence, Rule
from calreport.results import Estimate, Finding
from calreport.study import MISSING_GROUP

INVERTED_GAP = 0.2


def _with_interval(evidence: Evidence, gap: Estimate) -> str:
    low, high = sorted(abs(each or 0.0) for each in (gap.lower, gap.upper))
    interval = f" (interval {fmt.points(low, signed=False)} to {fmt.points(high, signed=False)})" if gap.side else ""
    return evidence.error(gap.estimate) + interval


def _material(evidence: Evidence, row: Estimate) -> bool:
    observed = evidence.value(row.key, "observed")
    return abs(row.estimate or 0.0) >= min(limit.MATERIAL_GAP, min(observed, 1 - observed) / 10)


def _gaps(evidence: Evidence) -> Iterator[Finding]:
    for code, in_groups in (("miscalibration", False), ("subgroup-miscalibration", True)):
        gaps = evidence.estimates("gap", in_groups=in_groups)
        testable = {gap.key for gap in gaps if evidence.testable(gap.key)}
        for gap in gaps:
            # A gap that allowing for informative censoring would remove is reported under that finding.
            adjusted = evidence.shown.get(gap.key, "gap_adjusted")
            explained = adjusted.estimate is not None and adjusted.side != gap.side
            if explained or gap.verdict == "within-margin":
                continue
            outside = gap.verdict == "outside-margin"
            clear = gap.key in testable and evidence.clear_side(gap, len(testable))
            if (outside and not in_groups) or (clear and (outside or _material(evidence, gap))):
                finding = evidence.finding(
                    code, gap.key, _with_interval(evidence, gap) + ", beyond the margin" * outside
                )
                yield finding.model_copy(update={"severity": "warning"}) if gap.verdict == "inconclusive" else finding


def _slopes(evidence: Evidence) -> Iterator[Finding]:
    slopes = evidence.estimates("slope", in_groups=False)
    for slope in slopes:
        value = slope.estimate or 0.0
        if abs(value - 1) > limit.SLOPE_TOLERANCE and evidence.clear_side(slope, len(slopes), null=1.0):
            fault = "vary too little" if value > 1 else "are too extreme" if value > 0 else "do not rise with the risk"
            detail = (
                f"the slope is {fmt.decimal(value)} (interval {fmt.decimal(slope.lower)} to"
                f" {fmt.decimal(slope.upper)}), so the predictions {fault}"
            )
            yield evidence.finding("calibration-slope", slope.key, detail)


def _offsetting(evidence: Evidence) -> Iterator[Finding]:
    by_grouping = defaultdict(list)
    for gap in evidence.estimates("gap", in_groups=True):
        if gap.group != MISSING_GROUP and evidence.testable(gap.key):
            by_grouping[gap.key.within(gap.grouping)].append(gap)
    halves = [row for row in evidence.full.rows("halves_contrast") if evidence.rarer_count(row.key) >= limit.FEW_EVENTS]
    tests = len(halves) + sum(math.comb(len(gaps), 2) for gaps in by_grouping.values())
    for key, gaps in by_grouping.items():
        level = 1 - limit.FALSE_ALARM / max(tests, 1)
        above, below = (
            [(gap, evidence.limits[gap.key, "gap"](level)) for gap in gaps if gap.side == side] for side in (1, -1)
        )
        pairs = [(first.minus(second).lower, high, low) for high, first in above for low, second in below]
        if pairs and (best := max(pairs, key=lambda pair: pair[0]))[0] > 0:
            detail = ", but ".join(f"{evidence.error(gap.estimate)} in “{gap.group}”" for gap in best[1:])
            yield evidence.finding("offsetting-gaps", key, detail)
    for row in halves:
        lower, upper = (evidence.full.get(row.key, each) for each in ("gap_lower_half", "gap_upper_half"))
        if (
            lower.side * upper.side < 0
            and evidence.clear_side(row, tests)
            and evidence.shown.value(row.key, "gap") is not None
        ):
            sign = evidence.study.analysis.gap_sign
            first, second = (
                (
                    f"{fmt.direction(each.side, sign)}prediction"
                    if evidence.hides_counts
                    else evidence.error(each.estimate)
                )
                for each in (lower, upper)
            )
            detail = f"{first} in the half with lower predictions, but {second} in the other half"
            yield evidence.finding("offsetting-gaps", row.key, detail)


def _informative_censoring(evidence: Evidence) -> Iterator[Finding]:
    for in_groups in (False, True):
        shifts = evidence.estimates("censoring_shift", in_groups=in_groups)
        for shift in shifts:
            enough = evidence.rarer_count(shift.key) >= limit.FEW_EVENTS_IN_GROUP
            if enough and _material(evidence, shift) and evidence.clear_side(shift, 2 * len(shifts)):
                before, after = (evidence.error(evidence.value(shift.key, each)) for each in ("gap", "gap_adjusted"))
                yield evidence.finding(
                    "informative-censoring",
                    shift.key,
                    f"{before} becomes {after} when censoring may depend on predicted risk",
                )


def _wrong_columns(evidence: Evidence) -> Iterator[Finding]:
    gaps = evidence.estimates("gap", in_groups=False)
    for gap in gaps if "sensitivity" in evidence.study.analysis.parts else ():
        key, clear = gap.key, evidence.clear_side(gap, len(gaps))
        predicted, observed = evidence.value(key, "predicted"), evidence.value(key, "observed")
        excess, naive = predicted - observed, evidence.full.value(key, "observed_km")
        means = f"the mean prediction is {fmt.percent(predicted)} and the observed probability {fmt.percent(observed)}"
        if clear and naive is not None and excess >= limit.MATERIAL_GAP and abs(predicted - naive) < excess / 2:
            value = "" if evidence.shown.value(key, "observed_km") is None else f", at {fmt.percent(naive)}"
            yield evidence.finding("competing-as-censoring", key, f"{means}; one minus Kaplan-Meier is closer{value}")
        covariance = evidence.full.get(key, "covariance")
        enough = evidence.rarer_count(key) >= limit.FEW_EVENTS_IN_GROUP
        if enough and evidence.clear_side(covariance, len(gaps)) < 0:
            yield evidence.finding("inverted-predictions", key, f"higher predictions go with fewer outcomes; {means}")
        elif clear and covariance.side <= 0 and abs(excess) > max(INVERTED_GAP, 4 * abs(1 - predicted - observed)):
            yield evidence.finding("inverted-predictions", key, means)


def conclusion_changes(first: Estimate, second: Estimate) -> bool:
    # A note on a gap means that its verdict was set aside, so only the intervals can be compared.
    return first.side != second.side or (first.verdict != second.verdict and not first.note)


def _influential(evidence: Evidence) -> Iterator[Finding]:
    for without in evidence.full.rows("gap_without_influential"):
        key = without.key
        gap = evidence.shown.get(key, "gap")
        if gap.estimate is None or evidence.rarer_count(key) < limit.FEW_EVENTS_IN_GROUP:
            continue
        who = "without a few subjects" if evidence.hides_counts else f"without {limit.INFLUENTIAL_COUNT} subjects"
        if without.estimate is None:
            yield evidence.finding("influential-subjects", key, f"{who} there is no estimate")
            continue
        shift, se = abs(without.estimate - gap.estimate), gap.se or 0.0
        decisive = key.group is None and shift > se / 2 and conclusion_changes(gap, without)
        if shift >= limit.MATERIAL_GAP and (shift > se or decisive):
            after = "changes" if evidence.hides_counts else f"becomes {evidence.error(without.estimate)}"
            yield evidence.finding("influential-subjects", key, f"{who}, {evidence.error(gap.estimate)} {after}")


def _unstable(evidence: Evidence) -> Iterator[Finding]:
    for shifted in evidence.full.rows("gap_shifted_cut"):
        key = shifted.key._replace(versus=None, threshold=None)
        gap = evidence.shown.get(key, "gap")
        if gap.estimate is None or shifted.estimate is None or evidence.rarer_count(key) < limit.FEW_EVENTS_IN_GROUP:
            continue
        before, after = evidence.value(key.of(None), "n"), evidence.value(shifted.key.of(None), "n_shifted_cut")
        by_chance = math.sqrt(abs(after - before) / after)
        if abs(shifted.estimate - gap.estimate) > max(0.5, 3 * by_chance) * max(
            gap.se or 0, shifted.se or 0
        ) and conclusion_changes(gap, shifted):
            moved = "changes" if evidence.hides_counts else f"becomes {evidence.error(shifted.estimate)}"
            detail = (
                f"with the cut at {fmt.plain(shifted.threshold or 0)}, not {shifted.versus},"
                f" {evidence.error(gap.estimate)} {moved}"
            )
            yield evidence.finding("unstable-grouping", key, detail)


RULES: list[Rule] = [_gaps, _slopes, _offsetting, _informative_censoring, _wrong_columns, _influential, _unstable]
