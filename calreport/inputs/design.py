"""The columns that describe how the data were gathered: clusters, strata, and what censoring depends on."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from calreport import limits
from calreport.errors import InputError, Problems
from calreport.estimators.arrays import Floats, Ints, Mask
from calreport.inputs.codes import MISSING_NUMBERS, code_key, fold
from calreport.inputs.groupings import read_levels, read_measurement
from calreport.inputs.subjects import Subjects
from calreport.study import Analysis

FILL_IN = "the value is missing, and {} needs it for every subject. Fill it in, or leave these rows out with where."


@dataclass(frozen=True)
class Design:
    """One entry per subject. `covariates` is (p, subjects)."""

    cluster: Ints | None = None
    resample_strata: Ints | None = None
    censoring_strata: Ints | None = None
    covariates: Floats | None = None


def read_design(analysis: Analysis, subjects: Subjects, needed: Mask) -> Design:
    """`needed` are the subjects who have an outcome; the others may lack these values too."""
    problems = Problems()
    cluster = resample_strata = censoring_strata = covariates = None
    with problems.collect():
        cluster = _clusters(analysis.cluster, subjects, needed) if analysis.cluster else None
    with problems.collect():
        resample_strata = _strata(analysis.resample_strata, "resample_strata", subjects, needed)
    with problems.collect():
        censoring_strata = _strata(analysis.censoring_strata, "censoring_strata", subjects, needed)
    with problems.collect():
        covariates = _covariates(analysis.censoring_covariates, subjects, needed)
    problems.raise_any()
    if cluster is not None and resample_strata is not None:
        pairs = np.unique(np.array([cluster[needed], resample_strata[needed]]), axis=1)
        if len(np.unique(pairs[0])) < pairs.shape[1]:
            raise InputError("analysis.resample_strata: whole clusters are resampled, so each must lie in one stratum.")
    return Design(cluster, resample_strata, censoring_strata, covariates)


def _refuse_missing(subjects: Subjects, column: str, missing: Mask, key: str) -> None:
    if missing.any():
        raise subjects.table_with(column).problem(column, missing, FILL_IN.format(key))


def _clusters(column: str, subjects: Subjects, needed: Mask) -> Ints:
    table = subjects.table_with(column)
    found = table.categories(column)
    # Leading zeros count, as in any id.
    keys = [fold(value if value.isdigit() else code_key(value)) for value in found.values]
    _refuse_missing(subjects, column, needed & found.among(MISSING_NUMBERS), "cluster")
    # Numbered by name, so that the bootstrap does not depend on the order of the rows.
    cluster = (pc.rank(keys, tiebreaker="dense").to_numpy().astype(np.int64) - 1)[found.codes]
    if np.ptp(cluster[needed]) == 0:
        raise InputError(
            f'{table.name}, column "{column}": everybody is in one cluster. Remove cluster under [analysis].'
        )
    table.note(column, "Clusters.")
    return cluster


def _strata(columns: list[str], key: str, subjects: Subjects, needed: Mask) -> Ints | None:
    if not columns:
        return None
    strata = np.zeros(len(subjects), dtype=np.int64)
    for column in columns:
        levels = read_levels(subjects.table_with(column), column)
        _refuse_missing(subjects, column, needed & levels.missing, key)
        strata = np.unique(strata * len(levels.labels) + levels.codes, return_inverse=True)[1]
    if strata.max() >= limits.CENSORING_STRATA:
        raise InputError(
            f"analysis.{key}: these make {strata.max() + 1:,} strata, over the limit of {limits.CENSORING_STRATA:,}."
        )
    return strata


def _covariates(columns: list[str], subjects: Subjects, needed: Mask) -> Floats | None:
    terms: list[Floats] = []
    for column in columns:
        table = subjects.table_with(column)
        if (values := read_measurement(table, column)) is not None:
            _refuse_missing(subjects, column, needed & np.isnan(values), "censoring_covariates")
            table.note(column, "A number in the model of censoring.")
            added, count = iter([values]), 1
        else:
            levels = read_levels(table, column)
            _refuse_missing(subjects, column, needed & levels.missing, "censoring_covariates")
            table.note(column, "A factor in the model of censoring.")
            # Every level has a term, so that under the ridge no level is special.
            count = len(levels.labels) - 1
            added = (np.asarray(levels.codes == level, dtype=np.float64) for level in range(count))
        if len(terms) + count > limits.CENSORING_TERMS:
            raise InputError(
                f"analysis.censoring_covariates: these make more terms than the limit of {limits.CENSORING_TERMS}."
            )
        terms.extend(added)
    return np.array(terms) if terms else None
