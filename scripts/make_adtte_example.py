"""Write the simulated data of example_studies/adtte: python scripts/make_adtte_example.py"""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat

FOLDER = Path(__file__).parent.parent / "example_studies" / "adtte"
SUBJECTS, HORIZON_DAYS = 1200, 730.5


def main() -> None:
    rng = np.random.default_rng(2024)
    age, site = rng.normal(68, 9, SUBJECTS).round(), rng.integers(8, size=SUBJECTS)
    admission = np.exp(-8.1 + 0.02 * (age - 68) + 0.7 * rng.normal(size=SUBJECTS))
    death = np.exp(-8.8 + 0.06 * (age - 68) + 0.3 * rng.normal(size=SUBJECTS))
    # The model does not know that sites differ in how readily they admit.
    true_admission = admission * np.exp(np.linspace(-0.45, 0.55, 8))[site]
    admitted, died = rng.exponential(1 / true_admission), rng.exponential(1 / death)
    study_end, withdrew = rng.uniform(600, 1400, SUBJECTS), rng.exponential(12_000, SUBJECTS)
    ids = [f"SIM01-{each + 1:02}-{number:04}" for number, each in enumerate(site, start=1)]

    def parameter(code: str, events: dict[str, np.ndarray]) -> pd.DataFrame:
        times = np.array([*events.values(), study_end, withdrew])
        first, descriptions = times.argmin(axis=0), np.array([*events, "END OF STUDY", "WITHDREW CONSENT"])
        columns = {"AVAL": np.ceil(times.min(axis=0)), "AVALU": "DAYS", "CNSR": np.maximum(0, first - len(events) + 1)}
        return pd.DataFrame({"USUBJID": ids, "PARAMCD": code, **columns, "EVNTDESC": descriptions[first]})

    first_event = parameter("TTHFD", {"HEART FAILURE HOSPITALIZATION": admitted, "DEATH": died})
    adtte = pd.concat([first_event, parameter("OS", {"DEATH": died})]).sort_values(["USUBJID", "PARAMCD"])
    adsl = pd.DataFrame({"USUBJID": ids, "SITEID": [f"{each + 1:02}" for each in site], "AGE": age})
    adsl = adsl.assign(SEX=rng.choice(["F", "M"], SUBJECTS), FASFL=np.where(rng.random(SUBJECTS) < 0.98, "Y", "N"))
    for name, table in (("adtte", adtte), ("adsl", adsl)):
        pyreadstat.write_xport(table, FOLDER / f"{name}.xpt", table_name=name.upper(), file_format_version=5)
    either = -np.expm1(-HORIZON_DAYS * (admission + death)) / (admission + death)
    risks = pd.DataFrame({"USUBJID": ids, "PHOSP": 100 * either * admission, "PDEATH": 100 * either * death})
    risks.round(2).to_csv(FOLDER / "predictions.csv", index=False)


if __name__ == "__main__":
    main()
