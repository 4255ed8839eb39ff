"""What was validated, and what the intervals allow for."""

from calreport import formatting as fmt
from calreport.report.view import Reader, View
from calreport.units import DAYS_PER, unit_key

DESIGNS = {
    "external": "an external validation, in subjects from another source than the model was developed on",
    "temporal": "a temporal validation, in subjects from another period than the model was developed on",
    "held-out": "a validation in subjects who were held out when the model was developed",
    "cross-validated": "a cross-validation, in which each prediction came from a model fitted without that subject",
    "apparent": "an apparent validation, in the same subjects as the model was developed on",
}


def design(reader: Reader) -> str:
    return DESIGNS[reader.study.design]


def time(reader: Reader, value: float | str) -> str:
    """A time as the study gives it, with the years beside a round number of them in days."""
    unit = reader.study.time_unit
    if not isinstance(value, str) and unit_key(unit) == "day":
        years = round(value / DAYS_PER["year"])
        if years and abs(value - years * DAYS_PER["year"]) <= 2:
            return f"{fmt.duration(value, unit)} ({fmt.plural(years, 'year')})"
    return fmt.duration(value, unit)


def definition(view: View) -> str:
    """The origin, the prediction time, the horizon and the kind of outcome."""
    reader, spec = view.reader, view.spec
    landmark, horizon = reader.study.landmark(spec), time(reader, reader.study.windows(spec)[0].given_horizon)
    if landmark is None:
        start = f"From entry to “{view.origin}”"
    else:
        given = reader.study.windows(spec)[0].given_landmark
        start = f"From “{view.origin}” at {time(reader, given) if landmark else 'time 0'}"
    if spec.estimand == "first-exit":
        return f"{start}: the first event within {'the next ' * bool(landmark)}{horizon}"
    return f"{start}: the state {horizon} later"


def cohort_size(view: View) -> str:
    size = view.reader.table.value(view.key, "n")
    return "number of subjects hidden" if size is None else fmt.plural(size, "subject")


def neighbour(view: View) -> str:
    """How a target differs from the one most like it."""
    study, own = view.reader.study, view.spec

    def differences(other: View) -> list[str]:
        theirs, found = other.spec, []
        if view.origin != other.origin:
            found.append(f"starts in “{view.origin}”, not “{other.origin}”, so its subjects are different")
        if study.landmark(own) != study.landmark(theirs):
            first, second = (
                (
                    "each subject’s entry to the origin"
                    if each.landmark == "entry"
                    else time(view.reader, study.windows(each)[0].given_landmark)
                    if each.landmark
                    else "time 0"
                )
                for each in (own, theirs)
            )
            found.append(f"predicts at {first}, not at {second}")
        if own.estimand != theirs.estimand:
            kinds = {"first-exit": "which event came first", "occupancy": "where a subject is at the horizon"}
            found.append(f"asks {kinds[own.estimand]}, not {kinds[theirs.estimand]}")
        if study.horizon(own) != study.horizon(theirs):
            ahead = [time(view.reader, study.windows(each)[0].given_horizon) for each in (own, theirs)]
            found.append(f"looks ahead {ahead[0]}, not {ahead[1]}")
        return found

    others = [each for each in view.reader.targets if each.spec is not own]
    if not others:
        return ""
    nearest = min(others, key=lambda each: len(differences(each)))
    if found := differences(nearest):
        return f"Unlike “{nearest.spec.name}”, it {'; it '.join(found)}."
    return f"It asks the same question as “{nearest.spec.name}”."


def uncertainty(reader: Reader) -> str:
    """Which sources of uncertainty the gaps' intervals include."""
    settings = reader.settings
    included, omitted = ["sampling of the outcomes"], []
    if settings.cluster:
        included.append(f"clustering by “{settings.cluster}”")
    if reader.ran("censored") and (settings.censoring_strata or settings.censoring_covariates):
        included.append("the estimated adjustment for censoring")
    if reader.ran("bootstrap"):
        included.append("sampling of the mean prediction")
    drawn = [view for view in reader.views if view.model in view.spec.draws]
    if drawn:
        included.append(
            "the fitting of the model, by draws of its predictions"
            + ("" if len(drawn) == len(reader.views) else " where the study gives them")
        )
    else:
        omitted.append("hold each subject’s prediction fixed, so leave out uncertainty from fitting the model")
    if not settings.cluster:
        omitted.append("take subjects to be independent")
    if reader.ran("censored"):
        given = [f"“{each}”" for each in (*settings.censoring_strata, *settings.censoring_covariates)]
        omitted.append(
            "assume independent censoring: that those lost to follow-up fared like those who stayed"
            + (f" with the same {fmt.listing(given)}" if given else "")
        )
    rest = f" They {'; they '.join(omitted)}." if omitted else ""
    refit = " The optimism-corrected gaps also allow for fitting the model." if reader.ran("refit") else ""
    return f"The intervals allow for {fmt.listing(included)}.{rest}{refit}"
