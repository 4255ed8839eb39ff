"""A random-effects summary of centres' gaps."""

from dataclasses import dataclass

from calreport.estimators.arrays import Floats

MAX_ITERATIONS = 200


@dataclass(frozen=True)
class RandomEffects:
    mean: float
    variance_of_mean: float
    between_variance: float


def random_effects(values: Floats, variances: Floats) -> RandomEffects:
    """From k centres' `values` and `variances` (k).

    The between-centre variance τ² solves Σ w (value − mean)² = k − 1 with w = 1 / (variance + τ²), or is 0, and the
    mean's variance is 1 / Σ w (Paule and Mandel, J Res Natl Bur Stand 1982;87:377). At that τ² the Hartung-Knapp factor
    is at most 1, so Student's t on this variance is their interval with the factor floored at 1.
    """
    between = 0.0
    for _ in range(MAX_ITERATIONS):
        weights = 1 / (variances + between)
        mean = float(weights @ values / weights.sum())
        squares = weights * (values - mean) ** 2
        excess = squares.sum() - (len(values) - 1)
        if excess < 1e-10:
            break
        between += excess / (weights @ squares)
    return RandomEffects(mean, float(1 / weights.sum()), float(between))
