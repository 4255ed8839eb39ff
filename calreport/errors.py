"""The one error that users see, and helpers for wording it."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Unusable input. Each of `problems` names the place and the mend."""

    def __init__(self, *problems: str) -> None:
        self.problems = tuple(dict.fromkeys(problems))
        super().__init__("\n".join(self.problems))


class Problems:
    """Collects problems from independent steps, so that the user sees them all at once."""

    def __init__(self) -> None:
        self.found: list[str] = []

    def add(self, problem: str) -> None:
        self.found.append(problem)

    @contextmanager
    def collect(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.found.extend(error.problems)

    def raise_any(self) -> None:
        if self.found:
            raise InputError(*self.found)


def quoted(values: Iterable[object], most: int = 12) -> str:
    items = list(values)
    shown = ", ".join(f'"{str(item)[:60]}"' for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def suggestion(name: str, known: Iterable[str], kind: str) -> str:
    """The near match for a misspelt name or, failing that, what there is to choose from."""
    by_folded = {each.casefold(): each for each in known}
    if close := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f'Did you mean "{by_folded[close[0]]}"?'
    return f"The {kind} are {quoted(by_folded.values(), 25)}." if by_folded else f"There are no {kind}."
