"""Folders that a wheel holds inside the package, and a checkout beside it."""

from pathlib import Path

PACKAGE = Path(__file__).parent


def _folder(name: str) -> Path:
    return PACKAGE / name if (PACKAGE / name).is_dir() else PACKAGE.parent / name


TEMPLATES = _folder("templates")
EXAMPLES = _folder("example_studies")


def example_names() -> list[str]:
    return sorted(study.parent.name for study in EXAMPLES.glob("*/study.toml"))
