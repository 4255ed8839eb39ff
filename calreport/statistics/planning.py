"""How large a study would settle a gap that this one leaves open."""

import math
from dataclasses import dataclass

from scipy import special

from calreport.disclosure.rules import Shown
from calreport.estimators.intervals import critical_value
from calreport.quantities.kinds import Absent, Quantity, WithDraws
from calreport.results import Place, Reason
from calreport.statistics.contexts import Context, once
from calreport.statistics.declaration import Says, statistic

POWER = 0.8
#: A study this many times larger is as good as impossible.
LARGEST_FACTOR = 1e4
PLANNING = {"family": "gaps", "shown": Shown.WITH_ESTIMATE, "by_heads": True}


@dataclass(eq=False)
class OpenGap(Context):
    """An inconclusive gap, after any pooling over imputations."""

    place: Place
    gap: Quantity
    subjects: float
    margin: float
    alpha: float


def _chance_of_verdict(open_gap: OpenGap, true_gap: float, factor: float) -> float:
    """With `factor` times the subjects, and the same risks, follow-up and sizes of clusters."""
    gap, margin = open_gap.gap, open_gap.margin
    sampling, lasting = (gap.first, gap.second.se) if isinstance(gap, WithDraws) else (gap, 0.0)
    interval = sampling.interval(open_gap.alpha)
    # The interval has a width even where there is no event to give the error one.
    from_width = (interval.upper - interval.lower) / (2 * sampling.critical(open_gap.alpha))
    se = max(sampling.se, from_width) / math.sqrt(factor)
    half = critical_value(open_gap.alpha, gap.clusters * factor) * math.hypot(se, lasting)

    def below(limit: float) -> float:
        return float(special.ndtr((limit - true_gap) / se))

    within = max(0.0, below(margin - half) - below(half - margin))
    return within + below(-margin - half) + 1 - below(margin + half)


@statistic(
    OpenGap,
    "Assumed true gap",
    "The true gap that `subjects_needed` assumes: 0 if the data allow it and are too few for it, else the estimate.",
    format="points",
    **PLANNING,
)
@once
def assumed_gap(open_gap: OpenGap) -> float:
    interval = open_gap.gap.interval(open_gap.alpha)
    if interval.lower <= 0 <= interval.upper and _chance_of_verdict(open_gap, 0.0, 1.0) < POWER:
        return 0.0
    return open_gap.gap.value


@statistic(
    OpenGap,
    "Subjects needed",
    f"For an inconclusive gap, the size with an {POWER:.0%} chance of a verdict.",
    format="count",
    says=Says(
        "gaps",
        f"For an inconclusive gap, the number of subjects needed was that with an {POWER:.0%} chance of a verdict, at "
        "the same risks and follow-up, if the true gap is the one stated.",
    ),
    **PLANNING,
)
def subjects_needed(open_gap: OpenGap) -> float:
    true_gap, low, high = assumed_gap(open_gap), 1.0, LARGEST_FACTOR
    if _chance_of_verdict(open_gap, true_gap, high) < POWER:
        raise Absent(Reason.UNDEFINED, "no study of a practical size is likely to settle it")
    while high > 1.002 * low:
        middle = math.sqrt(low * high)
        if _chance_of_verdict(open_gap, true_gap, middle) < POWER:
            low = middle
        else:
            high = middle
    return math.ceil(open_gap.subjects * high)
