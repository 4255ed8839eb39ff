"""Sentences made from the numbers. None calls an interval that includes zero agreement, or equality."""

from calreport.report.sentences.checks import censoring_check, coherence, groups_without_curves, slopes
from calreport.report.sentences.gaps import answer, contrasts, manuscript_results, result, subgroups
from calreport.report.sentences.study import cohort_size, definition, design, neighbour, uncertainty

__all__ = [
    "answer",
    "censoring_check",
    "coherence",
    "cohort_size",
    "contrasts",
    "definition",
    "design",
    "groups_without_curves",
    "manuscript_results",
    "neighbour",
    "result",
    "slopes",
    "subgroups",
    "uncertainty",
]
