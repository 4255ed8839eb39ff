"""Workloads that are large in their design: stacked imputations, and many targets."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from benchmarks.make_registry import STUDY, write_registry

IMPUTATIONS, TARGETS = 20, 36


def write_imputations(subjects: int, folder: Path) -> None:
    """The registry, in which the predictions and age groups of 30% differ between imputations."""
    write_registry(subjects, folder)
    cohort, rng = pd.read_csv(folder / "cohort.csv"), np.random.default_rng(2)
    missing, columns = rng.random(subjects) < 0.3, ["p_well", "p_ill", "p_dead"]
    stack = []
    for number in range(1, IMPUTATIONS + 1):
        imputed = cohort.assign(imputation=number, age=np.where(missing, rng.permutation(cohort.age), cohort.age))
        noise = rng.normal(0, 0.3, (subjects, len(columns))) * missing[:, None]
        imputed[columns] = special.softmax(np.log(cohort[columns].to_numpy()) + noise, axis=1).round(8)
        stack.append(imputed)
    pd.concat(stack).to_csv(folder / "cohort.csv", index=False)
    study = folder / "study.toml"
    study.write_text(study.read_text().replace('id = "id"', 'id = "id"\nimputation = "imputation"'))


def write_targets(subjects: int, folder: Path) -> None:
    """One outcome at horizons from 3 months to 9 years, each a target of its own, with 6 groups in two groupings."""
    write_registry(subjects, folder)
    cohort, study = pd.read_csv(folder / "cohort.csv"), STUDY.partition("[[target]]")[0]
    for quarter in range(1, TARGETS + 1):
        left = 1 - cohort.p_well ** (quarter / 20)
        cohort[f"risk_{quarter}"] = (left * cohort.p_ill / (1 - cohort.p_well)).round(6)
        study += f'[[target]]\nname = "Month {3 * quarter}"\nestimand = "first-exit"\nhorizon = {quarter / 4}\n'
        study += f'predictions.True.Ill = "risk_{quarter}"\n\n'
    for name in ("sex", "age"):
        study += f'[[subgroup]]\nname = "{name}"\ncolumn = "{name}"\n\n'
    cohort.to_csv(folder / "cohort.csv", index=False)
    (folder / "study.toml").write_text(study + "[analysis]\nmargin = 0.03\n")
