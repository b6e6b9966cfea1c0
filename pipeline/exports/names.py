"""Users' column names as identifiers."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable

LONGEST = 100
_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


class Identifiers(dict[str, str]):
    """A distinct identifier for each name; a name that is already one is kept.

    `fold` gives the form in which the language compares names.
    """

    def __init__(
        self, names: Iterable[str], reserved: Collection[str], fold: Callable[[str], str] = str
    ) -> None:
        self._taken, self._fold = set(reserved), fold
        for name in sorted(names, key=lambda name: name != _ascii(name) or fold(name) in reserved):
            self[name] = self.fresh(name)

    def fresh(self, wanted: str) -> str:
        """A further identifier, as like the wanted one as is free."""
        stem = candidate = _ascii(wanted)
        number = 0
        while self._fold(candidate) in self._taken:
            number += 1
            candidate = f"{stem}_{number if number > 1 else ''}"
        self._taken.add(self._fold(candidate))
        return candidate


def _ascii(name: str) -> str:
    if _IDENTIFIER.fullmatch(name):
        return name[:LONGEST]
    letters = "".join(map(_spell, unicodedata.normalize("NFKD", name)))
    text = re.sub(r"[^A-Za-z0-9]+", "_", letters).strip("_")[:LONGEST]
    return text if text[:1].isalpha() else f"x{text}"


def _spell(character: str) -> str:
    words = unicodedata.name(character, "").lower().split()
    if character == "μ":
        return "u"
    if words[:1] == ["greek"]:
        return words[-1].replace("lamda", "lambda")
    return "" if unicodedata.combining(character) else character
