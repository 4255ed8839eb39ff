"""The report's answers, from stored estimates alone. `docs/conclusions.md` states each rule."""

from collections.abc import Mapping

from calreport.conclusions.answers import conclusion_for
from calreport.conclusions.comparisons import comparisons
from calreport.conclusions.judge import Judge
from calreport.conclusions.updates import update_for
from calreport.results import Comparison, Conclusion, Place, Update, predicted_places


def conclude(
    judge: Judge, formulas: Mapping[Place, tuple[list[str], str | None]]
) -> tuple[list[Conclusion], list[Comparison], list[Update]]:
    """`formulas` has, for each model that was updated, the destinations in its formula and the reference."""
    conclusions = [conclusion_for(judge, place) for place in predicted_places(judge.study)]
    updates = [update_for(judge, place, *terms, conclusions) for place, terms in formulas.items()]
    return conclusions, list(comparisons(judge)), updates
