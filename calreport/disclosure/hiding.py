"""Applies min_cell to the results. A statistic that is not listed here is hidden, so a new one cannot leak."""

from calreport.analysis.coarsening import is_small
from calreport.analysis.count_tables import CENSORED, FIRST_OUTCOME, SIZE, count_tables
from calreport.analysis.diagnostics import PERCENTILES
from calreport.inputs.targets import TargetCohort
from calreport.results import Estimate, EstimateTable, Key, Series, Tally

#: Not about subjects.
ALWAYS_SHOWN = {"comparisons"}
#: Shown with the group's size.
WITH_SIZE = {
    *("n", "predicted", "predicted_sum", "predicted_trimmed", "certain", "gap_difference", "effective_clusters"),
    *(f"predicted_p{percentile:02}" for percentile in PERCENTILES),
}
#: Shown with the estimate of their destination in their group.
WITH_ESTIMATE = {
    *("observed", "gap", "oe_ratio", "gap_adjusted", "censoring_shift", "gap_corrected", "optimism", "subjects_needed"),
    *("intercept", "slope", "ici", "e50", "e90", "covariance", "auc", "brier", "scaled_brier", "net_benefit"),
    *("net_benefit_all", "auc_difference", "brier_difference", "scaled_brier_difference", "net_benefit_difference"),
}
#: Shown only where none of the group's counts is hidden.
WITH_ALL_COUNTS = {"observed_sum", "observed_km", "lost_by_horizon", "weight_median", "weight_p99", "weight_max"}
WITH_BOTH_GROUPS = {"contrast", "simultaneous_contrast"}
WITH_ALL_GROUPS = {"gap_test", "pooled_gap", "centre_sd", "new_centre_gap"}


class Disclosure:
    def __init__(self, targets: list[TargetCohort], table: EstimateTable, min_cell: int) -> None:
        self.table, self.min_cell = table, min_cell
        self.tables = count_tables(targets, table, min_cell)

    def estimate(self, row: Estimate) -> Estimate:
        if not row.hidden and self._shown(row):
            return row
        return Estimate(**row.key._asdict(), statistic=row.statistic, hidden=True, note="hidden by min_cell")

    def _shown(self, estimate: Estimate) -> bool:
        key, statistic = estimate.key, estimate.statistic
        counts = self.tables[key.target or ""]
        row = counts.row(key)
        if row is None or statistic in ALWAYS_SHOWN:
            return True
        if statistic in WITH_ALL_GROUPS:
            groups = [each for each in counts.rows if each.grouping == key.grouping and each.model == key.model]
            return all(self._estimate_shown(each.of(key.destination)) for each in groups)
        if statistic in WITH_BOTH_GROUPS:
            return self._estimate_shown(key) and self._estimate_shown(key._replace(group=key.versus))
        if statistic in WITH_SIZE:
            return not counts.counts[row, SIZE]
        if statistic in WITH_ESTIMATE:
            return self._estimate_shown(key)
        if statistic in ("events", "observed_naive"):
            return not counts.counts[row, counts.columns[key.destination or ""]]
        if statistic == "censored":
            return not counts.counts[row, CENSORED]
        if statistic in ("incoherent", "mean_sum_error"):
            count = self.table.value(key, "incoherent") or 0
            return not (counts.counts[row, SIZE] or self._any_small(count, counts.values[row, SIZE] - count))
        if statistic == "failed_replicates":
            # The share that fails tells how few are followed to the horizon.
            return not estimate.estimate
        return statistic in WITH_ALL_COUNTS and not counts.counts[row].any()

    def _any_small(self, *counts: float) -> bool:
        return any(is_small(count, self.min_cell) for count in counts)

    def _estimate_shown(self, key: Key) -> bool:
        counts = self.tables[key.target or ""]
        row = counts.row(key)
        return row is None or not counts.estimates[row, counts.columns[key.destination or ""]]

    def shows(self, series: Series) -> bool:
        counts = self.tables[series.target or ""]
        if series.kind == "histogram":
            return not counts.counts[0, SIZE]
        if series.kind == "curve":
            return self._estimate_shown(series.key)
        if series.kind in ("risk_groups", "decision"):
            return not counts.counts[0, [CENSORED, counts.columns[series.destination or ""]]].any()
        return not counts.counts[0].any()

    def tallies(self, tallies: list[Tally]) -> list[Tally]:
        """A table with a small count is hidden whole, since its other counts and the cohort's size would reveal it."""

        def block(tally: Tally) -> tuple[str, str | None]:
            return tally.table, tally.row if tally.table in ("characteristics", "quartiles") else None

        unsafe = set()
        for tally in tallies:
            size = self.tables[tally.target].values[0, SIZE] if tally.target else 0
            small = tally.table != "quartiles" and self._any_small(tally.value or 0)
            if tally.table == "characteristics":
                small = small or self._any_small(size - (tally.value or 0))
            if small or (tally.target and self.tables[tally.target].counts[0, SIZE]):
                unsafe.add(block(tally))
        if any(
            each.counts[0, FIRST_OUTCOME:].any() or self._late_moves_few(name, tallies)
            for name, each in self.tables.items()
        ):
            unsafe.add(("transitions", None))
        return [tally.model_copy(update={"value": None}) if block(tally) in unsafe else tally for tally in tallies]

    def _late_moves_few(self, target: str, tallies: list[Tally]) -> bool:
        """Moves into a state over all follow-up, less those by the horizon, are a count too."""
        counts = self.tables[target]
        return any(
            self._any_small(
                sum(t.value or 0 for t in tallies if t.table == "transitions" and t.column == name)
                - counts.values[0, column]
            )
            for name, column in counts.columns.items()
        )
