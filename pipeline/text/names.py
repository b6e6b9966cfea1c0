"""Finding a column or an output by the name that a user typed."""

import re
from collections.abc import Collection

_UNIT_IN_NAME = re.compile(r"\s+\(.*\)$|\s*\[.*\]$")


def find_name(wanted: str, names: Collection[str], without_units: bool = False) -> str | None:
    """The exact name, or else the only one that differs in case or, if allowed, by a unit."""
    if wanted in names:
        return wanted
    alike = [name for name in names if _same(wanted, name, without_units)]
    return alike[0] if len(alike) == 1 else None


def _same(wanted: str, name: str, without_units: bool) -> bool:
    spellings = [name, _UNIT_IN_NAME.sub("", name)] if without_units else [name]
    return wanted.strip().lower() in map(str.lower, spellings)


def unit_in_name(name: str) -> str:
    """`pF` in `C (pF)` or in `C [pF]`; empty if the name has none."""
    found = _UNIT_IN_NAME.search(name)
    return found[0].strip()[1:-1].strip() if found else ""
