"""The estimators again, as slow and literal loops that share no code with the product."""

from fractions import Fraction

import numpy as np
from scipy import optimize

STATES = ["Well", "Ill", "Worse", "Dead"]


def state_after(stays, time):
    """A subject's state once every move up to and including `time` is made."""
    state = stays[0][2]
    for _, stop, _, to in stays:
        if stop <= time and to != "lost":
            state = to
    return state


def aalen_johansen(subjects, horizon, weight=lambda index, time: Fraction(1), origin="Well", absorbing=("Dead",)):
    """`subjects` are lists of (start, stop, from, to), all starting in the origin at 0. None where not estimable."""
    held = {state: Fraction(state == origin) for state in STATES}
    for time in sorted({stop for stays in subjects for _, stop, _, to in stays if to != "lost" and stop <= horizon}):
        moves = [
            (state_after(stays, time - 1e-6), state_after(stays, time), weight(index, time))
            for index, stays in enumerate(subjects)
            if stays[-1][1] >= time
        ]
        changed = dict(held)
        for source, destination, own in moves:
            amount = held[source] * own / sum(each for state, _, each in moves if state == source)
            changed[source] -= amount
            changed[destination] += amount
        held = changed
    left = sum(value for state, value in held.items() if state not in absorbing)
    return None if left > 1e-9 and all(stays[-1][1] < horizon for stays in subjects) else held


def censoring_weight(subjects, covariates, horizon, case_weights, ridge):
    """Weights from a Cox model of censoring with Breslow's baseline, as a function of subject and time."""
    ends = np.array([stays[-1][1] for stays in subjects])
    lost = np.array([stays[-1][3] == "lost" for stays in subjects]) & (ends < horizon)
    design = (covariates - covariates.mean(axis=0)) / covariates.std(axis=0)

    def exposed(time):
        return case_weights * ((ends > time) | ((ends == time) & lost))

    def score(beta):
        total = -ridge * beta
        for index in np.flatnonzero(lost):
            risks = exposed(ends[index]) * np.exp(design @ beta)
            total = total + case_weights[index] * (design[index] - risks @ design / risks.sum())
        return total

    risk = np.exp(design @ optimize.root(score, np.zeros(design.shape[1]), tol=1e-14).x)
    steps = [(ends[index], case_weights[index] / (exposed(ends[index]) @ risk)) for index in np.flatnonzero(lost)]
    return lambda index, time: case_weights[index] * np.exp(risk[index] * sum(step for at, step in steps if at < time))


def random_subjects(rng, size, moves, follow_up=9):
    """Whole-number times, so with many ties and some stays of length zero."""
    subjects = []
    for _ in range(size):
        stays, now, state, lost = [], 0, "Well", rng.integers(0, follow_up + 1)
        while state in moves:
            stop, to = now + int(rng.choice([0, 1, 1, 2, 3, 5])), str(rng.choice(moves[state]))
            stop, to = (stop, to) if stop <= lost else (int(lost), "lost")
            stays.append((now, stop, state, to))
            now, state = stop, to
        subjects.append(stays)
    return subjects


def random_graph(rng):
    passing = STATES[:-1]
    return {
        state: ["Dead", *(other for other in passing if other != state and rng.random() < 0.8)] for state in passing
    }
