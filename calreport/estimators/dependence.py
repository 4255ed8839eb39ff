"""Whether the data show censoring that depends on something, and by enough to matter.

Each cause gets score tests in the working model of being lost, within the study's strata and given its covariates:
the predictions within each state, the current state, and the date of entry. Where a study ends on a fixed day, entry
decides censoring, which is harmless unless the outcome depends on entry too. So for entry both must be seen.

A score z for something that explains the share R² of the outcome's variance goes with a bias in the plain estimate of
about z √(R² L / (1 − L)) / 2 standard errors, where L is the share who are lost. (The bias is the score times the
outcome's slope, of which about half is still to come when a subject is lost.)
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from calreport.estimators.arrays import Floats, Ints, members_by_code, totals
from calreport.estimators.hazards import RIDGE, Hazard, Transition
from calreport.estimators.outcome import Cause, FollowUp
from calreport.estimators.paths import Stays
from calreport.estimators.sample import Sample
from calreport.estimators.steps import Exposure, Steps
from calreport.estimators.terms import covariate_terms, entry_scores, prediction_scores, smooth_terms
from calreport.estimators.working_models import moves_by_destination

#: The chance of adjusting where censoring is independent. It is shared by the causes that a study can show.
LEVEL = 0.07
#: Their shares of it. Entry has more, because a drift that is too slight to be seen costs the most coverage.
SHARES: dict[Cause, float] = {"predictions": 1, "state": 1, "entry": 2}
#: Of the predictions' share, this goes to each one's own trend, and the rest to any smooth dependence.
FOR_TRENDS = 0.75
#: A bias of this many standard errors takes half a point off the coverage of a 95% interval.
BIAS_THAT_MATTERS = 0.2
#: With more events than this, and equal weights, the model's own variance of a score is trusted.
MANY_EVENTS = 5000


@dataclass(frozen=True)
class Sign:
    """One cause's p-value, and the rough size in standard errors of the bias that it would bring."""

    p_value: float
    bias: float


@dataclass(frozen=True)
class Dependence:
    """Has a sign for each cause that the study could show."""

    signs: dict[Cause, Sign]


def causes(evidence: Sequence[Dependence]) -> list[Cause]:
    """What censoring was seen to depend on, from the medians over imputations (Eekhout and others, 2017)."""
    examined = list(dict.fromkeys(cause for each in evidence for cause in each.signs))
    found: list[Cause] = []
    for cause in examined:
        level = LEVEL * SHARES[cause] / sum(SHARES[each] for each in examined)
        signs = [each.signs.get(cause, Sign(1.0, 0.0)) for each in evidence]
        beyond_chance = np.median([sign.p_value for sign in signs]) < level
        if beyond_chance and np.median([sign.bias for sign in signs]) > BIAS_THAT_MATTERS:
            found.append(cause)
    return found


@dataclass(frozen=True)
class Score:
    """A score (p) with two estimates of its variance (p, p): from the model, and from the residuals."""

    value: Floats
    modelled: Floats
    robust: Floats

    def __add__(self, other: "Score") -> "Score":
        return Score(self.value + other.value, self.modelled + other.modelled, self.robust + other.robust)

    def of(self, terms: slice) -> "Score":
        return Score(self.value[terms], self.modelled[terms, terms], self.robust[terms, terms])

    def test(self) -> tuple[float, int]:
        """χ² and its degrees of freedom. With few events either variance can be far too small, so the larger counts."""
        variances, directions = np.linalg.eigh(self.modelled)
        kept = directions[:, variances > 1e-8 * max(1.0, variances.max(initial=0))]
        value = self.value @ kept
        both = [value @ np.linalg.pinv(kept.T @ each @ kept) @ value for each in (self.modelled, self.robust)]
        return float(min(both)), len(value)


def _p_value(chi_squared: float, freedom: int) -> float:
    return float(special.chdtrc(freedom, chi_squared)) if freedom else 1.0


def examine(follow_up: FollowUp) -> Dependence:
    paths, sample = follow_up.paths, follow_up.sample
    lost = sample.weight_of(paths.lost) / sample.total_weight
    if not 0 < lost < 1:
        return Dependence({})
    strata = _strata(follow_up)
    # The bias, in standard errors, of a score of 1 for something that decides the outcome.
    most = np.sqrt(lost / (1 - lost)) / 2
    signs: dict[Cause, Sign] = {}
    if len(scores := prediction_scores(follow_up)):
        signs["predictions"] = _predictions_sign(follow_up, strata, scores, most)
    if sum(len(stays.stop) > 0 for stays in paths.stays_by_state()) > 1:
        chi_squared, freedom = _sum([stratum.loss_by_state() for stratum in strata]).test()
        signs["state"] = Sign(_p_value(chi_squared, freedom), float(most * np.sqrt(chi_squared)))
    if len(scores := entry_scores(follow_up)):
        loss, freedom = _sum([stratum.loss_by(smooth_terms(scores, sample)) for stratum in strata]).test()
        outcome, outcome_freedom = _outcome_test(strata, scores)
        p_value = max(_p_value(loss, freedom), _p_value(outcome, outcome_freedom))
        signs["entry"] = Sign(p_value, float(most * np.sqrt(loss * outcome / _effective_size(sample))))
    return Dependence(signs)


def _predictions_sign(follow_up: FollowUp, strata: list["Stratum"], scores: Floats, most: float) -> Sign:
    sample = follow_up.sample
    terms = smooth_terms(scores, sample)
    score = _sum([stratum.loss_by(np.concatenate([scores, terms])) for stratum in strata])
    trend = max(score.of(slice(each, each + 1)).test()[0] for each in range(len(scores)))
    smooth, freedom = score.of(slice(len(scores), None)).test()
    p_value = min(_p_value(trend, 1) * len(scores) / FOR_TRENDS, _p_value(smooth, freedom) / (1 - FOR_TRENDS), 1.0)
    # Even useless predictions bias the Brier score by their spread, so what they claim to explain counts too.
    per_root_explained = most * np.sqrt(max(trend, smooth))
    explained = max(_claimed(predicted, sample) for predicted in follow_up.predictions)
    if p_value < LEVEL and per_root_explained * np.sqrt(explained) <= BIAS_THAT_MATTERS:
        explained = max(explained, _outcome_test(strata, scores)[0] / _effective_size(sample))
    return Sign(p_value, float(per_root_explained * np.sqrt(explained)))


def _claimed(predicted: Floats, sample: Sample) -> float:
    """The share of the outcome's variance that these predictions would explain if they were right."""
    mean = sample.average(predicted)
    return sample.average((predicted - mean) ** 2) / (mean * (1 - mean)) if 0 < mean < 1 else 0.0


def _outcome_test(strata: list["Stratum"], terms: Floats) -> tuple[float, int]:
    """χ² and degrees of freedom, summed over the kinds of move, for hazards that depend on the terms."""
    by_move: dict[tuple[int, int], list[Score]] = {}
    for stratum in strata:
        for move, score in stratum.moves_by(terms).items():
            by_move.setdefault(move, []).append(score)
    tests = [_sum(scores).test() for scores in by_move.values()]
    return sum(chi_squared for chi_squared, _ in tests), sum(freedom for _, freedom in tests)


def _effective_size(sample: Sample) -> float:
    return sample.effective_size(np.ones(sample.heads, dtype=bool))


def _sum(scores: list[Score]) -> Score:
    return sum(scores[1:], scores[0])


def _strata(follow_up: FollowUp) -> list["Stratum"]:
    """Those in which somebody is lost."""
    bare = replace(follow_up, predictions=(), entry=None)
    if follow_up.strata is None:
        return [Stratum(bare, slice(None))]
    members = members_by_code(follow_up.strata).values()
    lost = follow_up.paths.lost
    return [Stratum(bare.take(who), who) for who in members if lost[who].any()]


class Stratum:
    """Gives one stratum's scores for terms (p, all subjects)."""

    def __init__(self, follow_up: FollowUp, who: Ints | slice) -> None:
        self.paths, self.sample, self.who = follow_up.paths, follow_up.sample, who
        self.steps, self.covariates = Steps(self.paths, self.sample), covariate_terms(follow_up)
        self.stays = self.paths.stays_by_state()

    def _of_stays(self, terms: Floats, subject: Ints) -> Floats:
        return terms if self.paths.stays is None else np.take(terms, subject, axis=1)

    def _loss(self, stays: Stays, terms: Floats) -> Score:
        return self._score(self.steps.exposure_to_loss(stays), np.flatnonzero(self.steps.are_lost(stays)), terms)

    def loss_by(self, terms: Floats) -> Score:
        return _sum([self._loss(stays, self._of_stays(terms[:, self.who], stays.subject)) for stays in self.stays])

    def loss_by_state(self) -> Score:
        columns = zip(*((each.subject, each.start, each.stop, each.destination) for each in self.stays), strict=True)
        subject, start, stop, destination = map(np.concatenate, columns)
        order = np.argsort(stop, kind="stable")
        pooled = Stays(self.paths.origin, subject[order], start[order], stop[order], destination[order])
        indicators = np.repeat(np.eye(len(self.stays)), [len(each.stop) for each in self.stays], axis=1)
        return self._loss(pooled, indicators[:, order])

    def moves_by(self, terms: Floats) -> dict[tuple[int, int], Score]:
        scores = {}
        for stays in self.stays:
            exposure, own = self.steps.exposure_to_moves(stays), self._of_stays(terms[:, self.who], stays.subject)
            for to, events in moves_by_destination(stays).items():
                scores[stays.state, to] = self._score(exposure, events, own)
        return scores

    def _score(self, exposure: Exposure, events: Ints, terms: Floats) -> Score:
        """The efficient score of the terms (p, stays) at 0, with the covariates' coefficients at their best."""
        weights = None if self.sample.weights is None else self.sample.weights[exposure.subject]
        given, coefficients = len(self.covariates), np.zeros(len(terms))
        if given:
            covariates = self._of_stays(self.covariates, exposure.subject)
            fitted = Hazard(Transition(exposure, covariates, events), weights, np.zeros(given)).maximise()
            terms, coefficients = np.concatenate([covariates, terms]), np.append(fitted.coefficients, coefficients)
        model = Hazard(Transition(exposure, terms, events), weights, coefficients)
        model.differentiate()
        information = model.information
        regression = np.linalg.solve(information[:given, :given] + RIDGE * np.eye(given), information[:given, given:])
        efficient = np.hstack([-regression.T, np.eye(len(terms) - given)])

        score, modelled = efficient @ model.score, efficient @ information @ efficient.T
        if weights is None and len(events) > MANY_EVENTS:
            return Score(score, modelled, modelled)

        residuals = np.zeros((len(efficient), len(exposure.subject)))
        model.add_scores(efficient, np.zeros((len(efficient), exposure.steps)), residuals)
        if self.paths.stays is not None:
            residuals = totals(exposure.subject, residuals, self.sample.heads)
        if weights is not None and len(events):
            # A weighted sample has less information than the sum of its weights.
            modelled *= np.average(weights, weights=weights * model.expected())
        return Score(score, modelled, residuals @ residuals.T)
