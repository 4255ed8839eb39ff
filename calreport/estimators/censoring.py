"""The probability of still being followed: reverse Kaplan-Meier, or a Cox model with Breslow's baseline."""

import numpy as np

from calreport.estimators.arrays import Floats, Ints, ratio, run_starts, sums_before, sums_from, totals
from calreport.estimators.paths import Paths

#: A weak ridge on standardised covariates. It keeps the fit finite where a level has no censoring, or two
#: covariates are collinear, and is worth a tenth of one censored subject.
RIDGE = 0.1
MAX_ITERATIONS = 60


class CensoringModel:
    """The log of subject i's weight at time t is `risk[i] * cumulative[steps_before(t)]`.

    `covariates` is (p, subjects), or None for the reverse Kaplan-Meier estimate.
    """

    def __init__(self, paths: Paths, covariates: Floats | None = None, case_weights: Floats | None = None) -> None:
        self.lost = np.flatnonzero(paths.lost)
        new_time = run_starts(paths.end[self.lost])
        self.times = paths.end[self.lost[new_time]]
        self.lost_step = np.cumsum(new_time) - 1
        # Events come first among equal times, so those at risk of censoring are a tail of the subjects.
        self.tails = self.lost[new_time]
        self.exposed_steps = np.repeat(
            np.arange(len(self.tails) + 1), np.diff(self.tails, prepend=0, append=len(paths))
        )
        self.case_weights = np.ones(len(paths)) if case_weights is None else case_weights
        self.losses = totals(self.lost_step, self.case_weights[self.lost], len(self.times))
        self.design = _standardise(covariates if len(self.lost) else None, len(paths))
        self.coefficients = np.zeros(len(self.design))
        self._evaluate()
        if len(self.design):
            self._maximise()
            self.cumulative = sums_before(self.hazard)
            self.denominator = self.exposure
        else:
            # Where everybody left is lost, nobody needs a later weight.
            self.denominator = self.exposure - self.losses
            self.cumulative = sums_before(np.log1p(ratio(self.losses, self.denominator)))

    def steps_before(self, times: Ints) -> Ints:
        return np.searchsorted(self.times, times)

    def _tail_sums(self, values: Floats) -> Floats:
        if not len(self.tails):
            return np.zeros((*values.shape[:-1], 0))
        return sums_from(np.add.reduceat(values, self.tails, axis=-1))

    def _evaluate(self) -> float:
        """Set the risks and baseline for the current coefficients, and return the penalised log likelihood."""
        linear = self.coefficients @ self.design
        self.risk = np.exp(linear)
        self.exposure = self._tail_sums(self.case_weights * self.risk)
        self.hazard = ratio(self.losses, self.exposure)
        seen = self.losses > 0
        fit = self.case_weights[self.lost] @ linear[self.lost] - self.losses[seen] @ np.log(self.exposure[seen])
        return float(fit - RIDGE / 2 * self.coefficients @ self.coefficients)

    def _maximise(self) -> None:
        """Newton's method with step halving, which converges because the ridge makes the problem strictly concave."""
        observed = self.design[:, self.lost] @ self.case_weights[self.lost]
        likelihood = self._evaluate()
        for _ in range(MAX_ITERATIONS):
            weighted = self.design * (self.case_weights * self.risk)
            self.means = ratio(self._tail_sums(weighted), self.exposure)
            weighted *= sums_before(self.hazard)[self.exposed_steps]
            self.information = weighted @ self.design.T - (self.means * self.losses) @ self.means.T
            self.information += RIDGE * np.eye(len(self.design))
            score = observed - self.means @ self.losses - RIDGE * self.coefficients
            step = np.linalg.solve(self.information, score)
            if np.abs(step).max() < 1e-9:
                return
            start = self.coefficients
            # An outlying covariate must not send a first step into overflow.
            step /= max(1.0, np.abs(step @ self.design).max() / 10)
            for halvings in range(30):
                self.coefficients = start + step / 2**halvings
                if (proposed := self._evaluate()) >= likelihood - 1e-10 * (1 + abs(likelihood)):
                    break
            likelihood = proposed

    def influence(self, by_cumulative: Floats, by_coefficients: Floats) -> Floats:
        """Each subject's influence (d, subjects) on d statistics by way of the estimated weights.

        The arguments are the statistics' derivatives by `cumulative` (d, steps + 1) and by the coefficients (d, p).
        """
        by_hazard = sums_from(by_cumulative)[:, 1:]
        per_loss = ratio(by_hazard, self.denominator)
        per_exposure = per_loss * self.hazard
        if len(self.design):
            through_baseline = (by_hazard * self.hazard) @ self.means.T
            direction = np.linalg.solve(self.information, (by_coefficients - through_baseline).T).T
            centre = direction @ self.means
            per_loss -= centre
            per_exposure -= centre * self.hazard
        influence = np.take(sums_before(per_exposure), self.exposed_steps, axis=1)
        per_lost_subject = np.take(per_loss, self.lost_step, axis=1)
        if len(self.design):
            own = direction @ self.design
            per_lost_subject += own[:, self.lost]
            own *= sums_before(self.hazard)[self.exposed_steps]
            influence += own
        influence *= -self.risk
        for row, added in zip(influence, per_lost_subject, strict=True):
            row[self.lost] += added
        return influence


def _standardise(covariates: Floats | None, subjects: int) -> Floats:
    if covariates is None:
        return np.zeros((0, subjects))
    varying = covariates[np.ptp(covariates, axis=1) > 1e-9 * np.abs(covariates).max(axis=1)]
    varying -= varying.mean(axis=1, keepdims=True)
    varying /= varying.std(axis=1, keepdims=True)
    return varying
