"""The order of the analysis: each target's cells, then their comparisons, disclosure control and findings."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import ThreadpoolController

from calreport.analysis import calibration_rules, data_rules, description, sensitivity
from calreport.analysis.bootstrap import Progress, Refit, Replicates, run_bootstrap
from calreport.analysis.calibration import CURVE_STATISTICS, record_calibration
from calreport.analysis.cells import NO_SUBJECTS, ONE_SUBJECT, Cell, Place, all_places
from calreport.analysis.coherence import record_coherence
from calreport.analysis.contrasts import GroupGaps, record_comparisons
from calreport.analysis.diagnostics import record_mistakes, record_spread
from calreport.analysis.evidence import Evidence
from calreport.analysis.follow_up import record_follow_up, time_grid
from calreport.analysis.gap import Gap
from calreport.analysis.gaps import GAP_STATISTICS, estimate_gaps, record_counts, record_gap
from calreport.analysis.performance import MEASURES, Performance, record_gap_differences
from calreport.analysis.recorder import Recorder
from calreport.findings import CATALOGUE, SEVERITIES
from calreport.inputs.cohort import Cohort, group_sizes
from calreport.inputs.lock import without_absolute_paths
from calreport.inputs.targets import TargetCohort
from calreport.results import EstimateTable, Key, Provenance, Results
from calreport.study import Study

#: Cells are analysed two at a time from this size, where numpy does the work. More would cost too much memory.
THREADS, SUBJECTS_FOR_THREADS = 2, 50_000
LINEAR_ALGEBRA = ThreadpoolController()


def analyse_cohort(
    study: Study, cohort: Cohort, provenance: Provenance, refit: Refit | None, progress: Progress
) -> Results:
    out = Recorder(study)
    # With one thread the linear algebra adds in one order, so the results are the same on any number of cores.
    with LINEAR_ALGEBRA.limit(limits=1, user_api="blas"):
        bootstrap = {}
        if study.analysis.interval == "bootstrap":
            bootstrap = run_bootstrap(study.analysis, cohort, refit, progress)
        for target in cohort.targets:
            _analyse_target(out, target, bootstrap, progress)
        return _assemble(out, cohort, provenance)


def _analyse_target(out: Recorder, target: TargetCohort, bootstrap: dict[Key, Replicates], progress: Progress) -> None:
    places = all_places(target)
    gaps: dict[Key, Gap] = {}
    threads = min(THREADS, os.cpu_count() or 1) if len(target.sample) >= SUBJECTS_FOR_THREADS else 1
    pool = ThreadPoolExecutor(threads)
    try:
        # The smallest groups run beside the whole cohort, which keeps the peak of memory low.
        by_size = sorted(
            range(len(places)), key=lambda index: len(each) if (each := places[index].subjects) is not None else 0
        )
        pending = {index: pool.submit(_analyse_place, out.study, places[index], bootstrap) for index in by_size}
        for step in progress(range(len(places)), target.spec.name):
            pending[by_size[step]].result()
    finally:
        pool.shutdown(cancel_futures=True)
    for recorded, own_gaps in (pending[index].result() for index in range(len(places))):
        out.extend(recorded)
        gaps |= own_gaps
    for model in target.predictions:
        record_comparisons(out, Key(target.spec.name, model), list(_group_gaps(target, model, gaps)))
    for grouping in target.groupings:
        sizes = group_sizes(grouping)
        for label in (label for label in description.listed_groups(grouping) if not sizes[label]):
            _record_size_only(out, Place(target, grouping, label), 0)
        if grouping.movable_cuts and "sensitivity" in out.settings.parts:
            sensitivity.record_cut_shifts(out, target, grouping)


def _analyse_place(study: Study, place: Place, bootstrap: dict[Key, Replicates]) -> tuple[Recorder, dict[Key, Gap]]:
    out, parts, whole = Recorder(study), study.analysis.parts, place.group is None
    # min_cell hides such a group itself, size included, and needs its counts to protect them.
    if place.subjects is not None and len(place.subjects) == 1 and study.report.min_cell <= 1:
        _record_size_only(out, place, 1)
        return out, {}
    timed = whole and study.outcome.layout != "state-at-horizon"
    grid = time_grid(place.target.sample.paths, study.report.min_cell) if timed else None
    cell = Cell(place, grid.positions if grid else None)
    performance, all_gaps = Performance(out, cell) if "performance" in parts else None, {}
    for model in place.models:
        predictions = cell.predictions(model)
        record_counts(out, cell, model)
        gaps = estimate_gaps(out, cell, model, predictions, bootstrap)
        adjusted = sensitivity.adjust_for_risk(out, cell, model, predictions, gaps) if "sensitivity" in parts else {}
        record_coherence(out, cell, model, predictions)
        if whole:
            record_mistakes(out, cell, model)
        for name, predicted in predictions.items():
            key = place.key(model, name)
            if gap := gaps.get(name):
                all_gaps[key] = gap
                record_gap(out, key, gap, cell.size, adjusted.get(name))
            if whole:
                record_spread(out, key, predicted)
            if whole and gap:
                sensitivity.record_association(out, cell, key, predicted, gap)
            if "sensitivity" in parts and gap:
                sensitivity.record_influence(out, cell, key, predicted, gap)
            if "curves" in parts or performance:
                order = np.argsort(predicted)
                if "curves" in parts:
                    record_calibration(out, cell, key, predicted, order)
                if performance:
                    performance.record(key, predicted, order)
    if performance:
        performance.record_differences()
    if whole:
        record_gap_differences(out, cell)
        if cell.units.cluster is not None:
            out.add(place.key(None), "effective_clusters", cell.units.effective)
    if grid:
        record_follow_up(out, cell, grid)
    if cell.known < cell.size:
        out.methods.add("censored")
    return out, all_gaps


def _group_gaps(target: TargetCohort, model: str, gaps: dict[Key, Gap]) -> Iterator[GroupGaps]:
    for name in target.predictions[model]:
        for grouping in (each for each in target.groupings if model in each.models):
            key = Key(target.spec.name, model, name, grouping.spec.name)
            own = {label: gaps[at] for label in grouping.labels if (at := key._replace(group=label)) in gaps}
            yield GroupGaps(key, grouping, own)


def _record_size_only(out: Recorder, place: Place, size: int) -> None:
    """For a group that is empty, or whose every number would be one subject's own."""
    count, note = (None, ONE_SUBJECT) if size else (0, None)
    statistics = ["predicted", *GAP_STATISTICS]
    if "curves" in out.settings.parts:
        statistics += CURVE_STATISTICS
    if "performance" in out.settings.parts:
        statistics += MEASURES
    for model in place.models:
        out.add(place.key(model), "n", size)
        out.add(place.key(model), "censored", count, note=note)
        for name in place.target.destinations:
            out.add(place.key(model, name), "events", count, note=note)
        for name in place.target.predictions[model]:
            out.add_absent(place.key(model, name), statistics, note or NO_SUBJECTS)


def _assemble(out: Recorder, cohort: Cohort, provenance: Provenance) -> Results:
    study, full = out.study, EstimateTable(out.estimates)
    all_tallies = list(description.tallies(cohort))
    estimates, series, tallies = out.estimates, out.series, all_tallies
    if study.report.min_cell > 1:
        from calreport.analysis.disclosure import Disclosure

        disclosure = Disclosure(cohort.targets, full, study.report.min_cell)
        estimates = [disclosure.estimate(row) for row in estimates]
        series, tallies = list(filter(disclosure.shows, series)), disclosure.tallies(tallies)
    targets = [description.target_info(cohort, target) for target in cohort.targets]
    evidence = Evidence(
        study,
        targets,
        full,
        EstimateTable(estimates),
        out.limits,
        list(zip(all_tallies, tallies, strict=True)),
        provenance.plan,
        study.report.min_cell > 1,
    )
    findings = [finding for rule in (*data_rules.RULES, *calibration_rules.RULES) for finding in rule(evidence)]
    findings.sort(key=lambda each: (SEVERITIES.index(each.severity), list(CATALOGUE).index(each.code)))
    return Results(
        gap_sign=study.analysis.gap_sign,
        study=without_absolute_paths(study),
        states=cohort.states.names,
        absorbing=cohort.states.named(cohort.states.absorbing),
        targets=targets,
        methods=sorted(out.methods),
        provenance=provenance,
        findings=findings,
        tallies=tallies,
        estimates=estimates,
        series=series,
    )
