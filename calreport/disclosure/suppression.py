"""Secondary suppression: hiding enough cells that the totals do not give a small one back."""

from dataclasses import dataclass

import numpy as np

from calreport.disclosure.coarsening import is_small
from calreport.estimators.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Relation:
    """A reader knows that `coefficients @ values[cells]` is zero, or some published number."""

    cells: Ints
    coefficients: Floats


def group_relations(overlaps: Floats) -> list[Relation]:
    """Every way in which groups add up, from how many subjects each pair shares.

    That covers each grouping's total, and also groupings that repeat or nest in one another.
    """
    relations, independent = [], [0]
    for group in range(1, len(overlaps)):
        weights = np.linalg.solve(overlaps[np.ix_(independent, independent)], overlaps[independent, group])
        if overlaps[group, group] - weights @ overlaps[independent, group] > 1e-4:
            independent.append(group)
            continue
        used = np.abs(weights) > 1e-6
        relations.append(Relation(np.append(np.array(independent)[used], group), np.append(weights[used], -1.0)))
    return relations


def protect(values: Floats, hidden: Mask, relations: list[Relation], cost: Floats, min_cell: int) -> None:
    """Hide further cells, the cheapest first, until no small cell and no small sum of hidden cells can be worked out.

    Zeros count as known to the reader, so they are never chosen, and protect nothing.
    """

    def hide_one_of(cells: Ints) -> bool:
        candidates = cells[~hidden[cells] & (values[cells] > 0) & np.isfinite(cost[cells])]
        if len(candidates):
            hidden[candidates[np.argmin(cost[candidates])]] = True
        return bool(len(candidates))

    def exposed(relation: Relation) -> bool:
        unknown = hidden[relation.cells] & (values[relation.cells] > 0)
        signs = np.sign(relation.coefficients[unknown])
        small_sum = abs(signs.sum()) == len(signs) and is_small(values[relation.cells[unknown]].sum(), min_cell)
        return bool(len(signs) == 1 or small_sum)

    while True:
        if sum(exposed(relation) and hide_one_of(relation.cells) for relation in relations):
            continue
        # Several relations together can pin a cell that no single one does.
        pinned = _pinned(hidden & (values > 0), relations)
        near = [relation.cells for relation in relations if pinned[relation.cells].any()]
        if not (is_small(values[pinned], min_cell).any() and hide_one_of(np.concatenate(near))):
            return


def _pinned(unknown: Mask, relations: list[Relation]) -> Mask:
    """The unknown cells whose values the relations determine."""
    pinned, column = np.zeros(len(unknown), dtype=bool), np.cumsum(unknown) - 1
    involved = [relation for relation in relations if unknown[relation.cells].any()]
    if not involved:
        return pinned
    system = np.zeros((len(involved), int(unknown.sum())))
    for row, relation in zip(system, involved, strict=True):
        own = unknown[relation.cells]
        row[column[relation.cells[own]]] = relation.coefficients[own]
    _, strengths, directions = np.linalg.svd(system, full_matrices=False)
    pinned[unknown] = (directions[strengths > 1e-8] ** 2).sum(axis=0) > 1 - 1e-8
    return pinned
