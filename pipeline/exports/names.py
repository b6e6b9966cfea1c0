"""Users' column names as identifiers and as comments, in which they can only ever be text."""

import json
import re
import unicodedata
from collections.abc import Callable, Collection

from caffeine.model import Model
from pipeline.store.models import SavedModels
from pipeline.text.wording import percent

_LONGEST = 100
_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


def identifiers(
    saved: SavedModels, reserved: Collection[str], fold: Callable[[str], str] = str
) -> dict[str, str]:
    """A distinct identifier for each input and target; a name that is already one is kept.

    `fold` gives the form in which the language compares names.
    """
    names = [item.name for item in saved.inputs] + [target.name for target in saved.targets]
    taken, result = set(reserved), {}
    for name in sorted(names, key=lambda name: name != _ascii(name) or fold(name) in reserved):
        stem = candidate = _ascii(name)
        number = 0
        while fold(candidate) in taken:
            number += 1
            candidate = f"{stem}_{number if number > 1 else ''}"
        taken.add(fold(candidate))
        result[name] = candidate
    return result


def _ascii(name: str) -> str:
    if _IDENTIFIER.fullmatch(name):
        return name[:_LONGEST]
    letters = "".join(map(_spell, unicodedata.normalize("NFKD", name)))
    text = re.sub(r"[^A-Za-z0-9]+", "_", letters).strip("_")[:_LONGEST]
    return text if text[:1].isalpha() else f"x{text}"


def _spell(character: str) -> str:
    words = unicodedata.name(character, "").lower().split()
    if character == "μ":
        return "u"
    if words[:1] == ["greek"]:
        return words[-1].replace("lamda", "lambda")
    return "" if unicodedata.combining(character) else character


def comments(saved: SavedModels, models: dict[str, Model], names: dict[str, str]) -> list[str]:
    """Lines that say what each name is, where the equations hold, and how well."""
    lines = [f"Equations for {_quoted(saved.name)}, written by caffeine-spice.", "Valid for:"]
    for item in saved.used_inputs(models):
        lines.append(f"  {_label(item.name, item.unit, names)}: {item.low:.6g} to {item.high:.6g}")
    lines.append("Error on unseen rows (RMS, as a share of the range):")
    for name, model in models.items():
        target = saved.target(name)
        error = next(equation.test_error for equation in target.front if equation.model is model)
        figure = "not measured" if error is None else percent(error)
        lines.append(f"  {_label(name, target.unit, names)}: {figure}")
    return lines


def _label(name: str, unit: str, names: dict[str, str]) -> str:
    column = "" if names[name] == name else f", the column {_quoted(name)}"
    return names[name] + column + (f", in {_quoted(unit)}" if unit else "")


def _quoted(text: str) -> str:
    return json.dumps(text[:_LONGEST], ensure_ascii=not text.isprintable())
