"""Checks of the regressor's parameters, which say what each one must be."""

from collections.abc import Callable, Collection, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from caffeine.scale import Scale
from caffeine.tube import Tube

MAX_SIZE, MAX_DEPTH, MAX_FOLDS = 1000, 12, 20
LOSSES = ("auto", "relative", "squared", "tube")
PAPERS = ("whigham", "ge", "sux")
SEARCHES = ("guided", "constants", *PAPERS)


class Kind(NamedTuple):
    description: str
    holds: Callable[[Any], bool]

    def __or__(self, other: "Kind") -> "Kind":
        description = f"{self.description}, or {other.description}"
        return Kind(description, lambda value: self.holds(value) or other.holds(value))


def _instance(description: str, *types: type) -> Kind:
    return Kind(description, lambda value: isinstance(value, types))


def _whole(low: int, high: int) -> Kind:
    description = f"a whole number from {low} to {high}"
    return Kind(
        description, lambda value: isinstance(value, Integral) and low <= int(value) <= high
    )


def _one_of(choices: tuple[str, ...]) -> Kind:
    description = "one of " + ", ".join(map(repr, choices))
    return Kind(description, lambda value: isinstance(value, str) and value in choices)


_NONE = _instance("None", type(None))
_TEXT = _instance("text", str)
_POSITIVE = Kind("a number above 0", lambda x: isinstance(x, Real) and 0 < float(x) < np.inf)
_LIST = Kind("a list", lambda x: isinstance(x, Collection) and not isinstance(x, str))

_KINDS = {
    "max_size": _whole(1, MAX_SIZE),
    "max_time": _POSITIVE | _NONE,
    "effort": _POSITIVE,
    "n_jobs": _instance("a whole number", Integral) | _NONE,
    "operators": _LIST | _NONE,
    "exponents": _LIST | _NONE,
    "max_terms": _whole(1, MAX_SIZE) | _NONE,
    "max_depth": _whole(0, MAX_DEPTH) | _NONE,
    "start": _TEXT | _NONE,
    "bounds": _instance("a dict", Mapping) | _NONE,
    "loss": _one_of(LOSSES) | _instance("a Tube", Tube),
    "scale": _instance("a Scale", Scale) | _NONE,
    "folds": _whole(2, MAX_FOLDS) | Kind("0", lambda value: value == 0) | _NONE,
    "search": _one_of(SEARCHES),
    "grammar": _TEXT,
    "introns": _instance("True or False", bool, np.bool_),
}


def check_options(options: Mapping[str, Any]) -> None:
    """Raises ValueError."""
    for name, kind in _KINDS.items():
        if not kind.holds(options[name]):
            raise ValueError(f"{name} must be {kind.description}, not {options[name]!r}")
