"""Findings about the design, the follow-up and the predictions as given."""

from collections.abc import Iterator

from calreport import findings as limit
from calreport import formatting as fmt
from calreport.analysis.cells import NOT_FOLLOWED, ONE_SUBJECT, WEIGHTS_UNBOUNDED
from calreport.analysis.evidence import Evidence, Rule
from calreport.results import Finding, Key


def _design(evidence: Evidence) -> Iterator[Finding]:
    study, plan = evidence.study, evidence.plan
    if study.design == "apparent":
        corrected = bool(evidence.full.rows("gap_corrected"))
        detail = "the gaps are optimistic" + (
            ", so read the optimism-corrected ones" if corrected else " and are not corrected"
        )
        yield evidence.finding("apparent-validation", Key(), f"the model was developed on these subjects; {detail}")
    for spec in study.subgroups:
        if plan and spec.name in plan.post_hoc:
            yield evidence.finding("post-hoc-subgroup", Key(grouping=spec.name), "not prespecified in the locked plan")
        elif spec.prespecified is False:
            yield evidence.finding(
                "post-hoc-subgroup", Key(grouping=spec.name), "the study marks it as not prespecified"
            )
    if plan and plan.changes:
        detail = f"the plan locked on {plan.locked_on} has {fmt.plural(len(plan.changes), 'change')}"
        yield evidence.finding("plan-changed", Key(), detail)
    contrasts = int(sum(row.estimate or 0 for row in evidence.full.rows("comparisons")))
    gaps = sum(row.group is not None and row.estimate is not None for row in evidence.full.rows("gap"))
    if contrasts > limit.MANY_CONTRASTS or gaps > limit.MANY_GAPS:
        detail = f"the analysis has {fmt.plural(gaps, 'subgroup gap')} and {fmt.plural(contrasts, 'contrast')}"
        yield evidence.finding("multiplicity", Key(), detail)
    if evidence.hides_counts:
        detail = f"counts under {study.report.min_cell}, and values that would give them back, are hidden"
        yield evidence.finding("hidden-cells", Key(), detail)


def _exclusions(evidence: Evidence) -> Iterator[Finding]:
    for full, shown in evidence.tallies:
        if full.table == "accounting" and full.row.startswith("Excluded for "):
            who = "some subjects" if shown.value is None else fmt.plural(shown.value, "subject")
            detail = f"{who} left out with {full.row.removeprefix('Excluded for ')}"
            yield evidence.finding("excluded-subjects", Key(full.target), detail)


def _censoring(evidence: Evidence) -> Iterator[Finding]:
    for target in evidence.study.targets:
        whole, cell = Key(target.name), Key(target.name, next(iter(target.predictions)))
        size = evidence.value(cell, "n")
        if evidence.value(cell, "censored") >= limit.HEAVY_CENSORING * size:
            count = evidence.shown.value(cell, "censored")
            share = f"{limit.HEAVY_CENSORING:.0%} or more" if count is None else fmt.percent(count / size)
            yield evidence.finding("heavy-censoring", whole, f"the state at the horizon is unknown for {share}")
        if evidence.value(whole, "lost_by_half") >= limit.EARLY_CENSORING - 1e-12:
            lost = evidence.shown.value(whole, "lost_by_half")
            share = f"{limit.EARLY_CENSORING:.0%} or more" if lost is None else fmt.percent(lost)
            yield evidence.finding("early-censoring", whole, f"an estimated {share} are lost by half of the horizon")
        if evidence.value(whole, "weight_max") > limit.EXTREME_WEIGHT:
            weight = evidence.shown.value(whole, "weight_max")
            largest = f"over {limit.EXTREME_WEIGHT}" if weight is None else fmt.decimal(weight, 1)
            yield evidence.finding("extreme-weights", whole, f"the largest weight is {largest}")
        if 0 < (clusters := evidence.value(whole, "effective_clusters")) < limit.FEW_CLUSTERS - 1e-9:
            shown = evidence.shown.value(whole, "effective_clusters") is not None
            worth = fmt.decimal(clusters, 1) if shown else f"fewer than {limit.FEW_CLUSTERS}"
            yield evidence.finding("few-clusters", whole, f"the clusters are worth {worth} of equal size")


def _risk_sets(evidence: Evidence) -> Iterator[Finding]:
    targets = {target.name: target for target in evidence.targets}
    for key in evidence.cells():
        target = targets[key.target or ""]
        passing = [state for state in target.states if state not in target.absorbing]
        if (observed := evidence.full.get(key.of(passing[0]), "observed")).estimate is None:
            code = "extreme-weights" if observed.note == WEIGHTS_UNBOUNDED else "horizon-beyond-follow-up"
            yield evidence.finding(
                code, key, "no gap can be estimated" + f", because {observed.note}" * (observed.note != NOT_FOLLOWED)
            )
            continue
        expected = evidence.value(key, "n") * sum(evidence.value(key.of(state), "observed") for state in passing)
        followed = evidence.value(key, "at_risk")
        if evidence.value(key, "censored") and followed < max(limit.SPARSE_COUNT, limit.SPARSE_SHARE * expected):
            count = evidence.shown.value(key, "at_risk")
            who = "few" if count is None else fmt.plural(count, "subject")
            yield evidence.finding("sparse-risk-set", key, f"{who} at risk at the horizon")
        for state in passing:
            if evidence.value(key.of(state), "stranded"):
                amount = evidence.shown.value(key.of(state), "stranded")
                some = "some probability" if amount is None else f"a probability of {fmt.percent(amount)}"
                yield evidence.finding(
                    "sparse-risk-set", key.of(state), f"{some} is left here while nobody in this state is followed"
                )
        if evidence.value(key, "failed_replicates"):
            failed = evidence.shown.value(key, "failed_replicates")
            detail = (
                f"{'some' if failed is None else fmt.count(failed)} of {evidence.study.analysis.replicates:,}"
                " replicates failed"
            )
            yield evidence.finding("failed-replicates", key, detail)


def _events(evidence: Evidence) -> Iterator[Finding]:
    for row in evidence.full.rows("censored"):
        if row.note == ONE_SUBJECT:
            yield evidence.finding("few-events", row.key, ONE_SUBJECT)
    for gap in evidence.full.rows("gap"):
        # Naming a hidden cell here would tell a small count from one that is hidden only to protect it.
        events = evidence.shown.value(gap.key, "events")
        if gap.estimate is None or (events is None and gap.group):
            continue
        rarer = evidence.rarer_count(gap.key)
        if rarer < (limit.FEW_EVENTS_IN_GROUP if gap.group else limit.FEW_EVENTS):
            detail = "few seen with the outcome, or without it"
            if events is not None and not evidence.hides_counts:
                detail = f"{fmt.plural(rarer, 'subject')} seen {'with' if rarer == events else 'without'} the outcome"
            yield evidence.finding("few-events", gap.key, detail)
        if evidence.study.analysis.interval == "wald" and gap.method == "score" and events is not None:
            yield evidence.finding("wald-declined", gap.key, "the interval is a score interval")


def _predictions(evidence: Evidence) -> Iterator[Finding]:
    for row in evidence.full.rows("incoherent"):
        if row.estimate:
            count, error = (evidence.shown.value(row.key, each) for each in ("incoherent", "mean_sum_error"))
            fault = "do not sum to 1" if row.note == "all states" else "sum to more than 1"
            who = "some subjects" if count is None else fmt.plural(count, "subject")
            by = "" if error is None else f", and are off by {fmt.size(error)} on average"
            yield evidence.finding("incoherent-predictions", row.key, f"the predictions for {who} {fault}{by}")
    for row in evidence.full.rows("certain"):
        key, mean = row.key, evidence.value(row.key, "predicted")
        if row.estimate:
            count = evidence.shown.value(key, "certain")
            who = "some subjects" if count is None else fmt.plural(count, "subject")
            yield evidence.finding("extreme-predictions", key, f"the prediction is exactly 0 or 1 for {who}")
        trimmed = evidence.shown.value(key, "predicted_trimmed")
        if trimmed is not None and abs(trimmed - mean) >= max(1e-9, limit.EXTREME_PULL * min(mean, 1 - mean)):
            detail = (
                f"without the most extreme {limit.EXTREME_SHARE:.0%}, the mean prediction is {fmt.percent(trimmed)},"
                f" not {fmt.percent(mean)}"
            )
            yield evidence.finding("extreme-predictions", key, detail)


RULES: list[Rule] = [_design, _exclusions, _censoring, _risk_sets, _events, _predictions]
