"""The analysis plan's lock file, and how a study differs from it."""

import datetime
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from calreport.errors import InputError
from calreport.inputs.sources import public_name
from calreport.inputs.study_file import build_study
from calreport.results import PlanStatus
from calreport.study import Study

PATH_KEYS = {"file", "predictions_file", "logo", "font", "font_bold"}


class Lock(BaseModel):
    format_version: Literal[1] = 1
    locked_on: datetime.date
    sha256: str
    plan: dict[str, Any]


def lock_path(study_path: Path) -> Path:
    return study_path.with_suffix(".lock.json")


def without_absolute_paths(study: Study) -> Study:
    def cleaned(value: Any, key: str | None = None) -> Any:
        if isinstance(value, dict):
            return {name: cleaned(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [cleaned(each) for each in value]
        return public_name(value) if key in PATH_KEYS and isinstance(value, str) else value

    return Study.model_validate(cleaned(study.model_dump()))


def plan_of(study: Study) -> dict[str, Any]:
    """What decides the results, with defaults spelt out. The title and the front matter are not part of it."""
    return without_absolute_paths(study).model_dump(mode="json", exclude={"title", "report"})


def _digest(plan: dict[str, Any], locked_on: datetime.date) -> str:
    text = json.dumps({"locked_on": locked_on.isoformat(), "plan": plan}, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def make_lock(study: Study, today: datetime.date) -> Lock:
    plan = plan_of(study)
    return Lock(locked_on=today, sha256=_digest(plan, today), plan=plan)


def compare_with_lock(study: Study, raw: bytes, name: str) -> PlanStatus:
    try:
        lock = Lock.model_validate_json(raw)
    except ValidationError:
        raise InputError(f"{name}: this is not a lock file that this version can read. Restore the original.") from None
    if _digest(lock.plan, lock.locked_on) != lock.sha256:
        raise InputError(f"{name}: its content does not match its hash, so it was edited. Restore the original.")
    # Through Study again, so that keys added by later versions take their defaults on both sides.
    locked, current = _by_name(plan_of(build_study(lock.plan | {"title": study.title}, name))), _by_name(plan_of(study))
    defining = ("column", "predicted", "cuts", "missing", "match_case")
    post_hoc = [
        group
        for group, spec in current["subgroup"].items()
        if (earlier := locked["subgroup"].get(group)) is None
        or earlier["prespecified"] is False
        or any(spec[key] != earlier[key] for key in defining)
    ]
    changes = list(_differences(locked, current, ""))
    return PlanStatus(sha256=lock.sha256, locked_on=lock.locked_on, changes=changes, post_hoc=post_hoc)


def _by_name(plan: dict[str, Any]) -> dict[str, Any]:
    return plan | {key: {each["name"]: each for each in plan[key]} for key in ("target", "subgroup")}


def _differences(old: Any, new: Any, path: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            place = f'{path} "{key}"' if path in ("target", "subgroup") else f"{path}.{key}".lstrip(".")
            if key not in old or key not in new:
                yield f"{place} was {'added' if key in new else 'removed'}"
            else:
                yield from _differences(old[key], new[key], place)
    elif old != new:
        shown = ["not set" if each is None else json.dumps(each, ensure_ascii=False) for each in (old, new)]
        yield f"{path} was {shown[0]} and is now {shown[1]}"
