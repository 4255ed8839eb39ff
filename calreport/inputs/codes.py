"""When two values in a data file are the same code."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Generic, TypeVar

from calreport.errors import InputError

#: What R, SAS, Stata, SPSS, Excel and pandas write for a missing number.
MISSING_NUMBERS = frozenset(["", "na", "nan", "none", "null", "n/a", "#n/a", "#null!", "<na>", "."])
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)")
T = TypeVar("T")


def tidy(text: str) -> str:
    """Without stray spaces, and with accents in one form."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """Without what typing leaves to chance: letter case, the width of letters, and a final full stop."""
    folded = tidy(unicodedata.normalize("NFKC", text)).casefold()
    return folded[:-1] if folded.endswith(".") and folded[-2:-1].isalpha() else folded


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def number_text(value: float) -> str:
    """Seven digits, so that a 32-bit 0.1 is the code 0.1."""
    return str(int(value)) if value.is_integer() else f"{value:.7g}"


def code_key(text: str) -> str:
    """1, 1.0 and "1" give one key. Letter case is kept."""
    text = tidy(text)
    if not is_number(text):
        return text
    return str(int(text)) if text.isdigit() and len(text) < 100 else number_text(float(text.replace(",", ".")))


class CodeBook(Generic[T]):
    """Looks up the study's meaning for a value: exactly or, where that is unambiguous, in any letter case."""

    def __init__(self, *meanings: Mapping[str, T]) -> None:
        self._exact: dict[str, T] = {}
        self._folded: dict[str, set[T]] = {}
        for code, meaning in (item for each in meanings for item in each.items()):
            if self._exact.setdefault(code_key(code), meaning) != meaning:
                raise InputError(f'outcome: the code "{code}" is given two meanings. Keep one.')
            self._folded.setdefault(fold(code_key(code)), set()).add(meaning)

    def get(self, text: str | None) -> T | None:
        if text is None:
            return None
        key = code_key(text)
        candidates = self._folded.get(fold(key), set())
        return self._exact.get(key, next(iter(candidates)) if len(candidates) == 1 else None)
