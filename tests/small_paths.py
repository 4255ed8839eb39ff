"""The subjects of brute.py as the estimators' own paths."""

import brute
import numpy as np

from calreport.estimators.history import CENSORED, History, whereabouts
from calreport.estimators.paths import follow

HORIZON = 5
COMPETING = {"Well": ["Ill", "Dead"]}


def paths_of(subjects, absorbing):
    """The product's paths, and each one's position among the subjects."""
    rows = [(index, *stay) for index, stays in enumerate(subjects) for stay in stays]
    subject, start, stop, source, to = map(np.array, zip(*rows, strict=True))
    number = {name: index for index, name in enumerate(brute.STATES)} | {"lost": CENSORED}
    states = [np.array([number[name] for name in names]) for names in (source, to)]
    history = History(len(subjects), np.isin(brute.STATES, absorbing), subject, 1.0 * start, 1.0 * stop, *states)
    return follow(history, whereabouts(history, 0, 0).stay, 0, 0, HORIZON, first_exit=False)


def competing_paths(time, status):
    """The same for first exits by the time 1. The status is 0 for censoring, or else the state."""
    everybody, zeros = np.arange(len(time)), np.zeros(len(time), dtype=int)
    exits = np.where(status == 0, CENSORED, status)
    history = History(len(time), np.array([False, True, True]), everybody, 1.0 * zeros, time, zeros, exits)
    return follow(history, everybody, 0, 0, 1.0, first_exit=True)
