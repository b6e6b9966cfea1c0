"""How outputs are to be modelled. The options are saved with each, so that `refine` keeps them."""

from collections.abc import Mapping
from dataclasses import dataclass, is_dataclass
from typing import Any

import numpy as np

from caffeine import Scale, Tube

_OURS = ("formula", "consistent_units", "textbook")
FORM_OPTIONS = {"max_size", "operators", "exponents", "max_terms", "max_depth", "search", "grammar"}


@dataclass(frozen=True)
class ModellingOptions:
    """`given` holds the parameters of `CaffeineRegressor`, and of `_OURS`, that the user gave.

    `start` and `formula` may be dicts, with an equation a target.
    """

    given: Mapping[str, Any]
    jobs: int = -1
    baselines: bool = True
    command: str = ""  # that repeats the run, for the report

    @property
    def seed(self) -> int:
        state = self.given.get("random_state")
        return state if isinstance(state, int) else 0

    @property
    def search(self) -> dict[str, Any]:
        theirs = {name: value for name, value in self.given.items() if name not in _OURS}
        return theirs | {"n_jobs": self.jobs}

    @property
    def effort(self) -> float:
        return self.given.get("effort", 1.0)

    def quick(self, share: float) -> dict[str, Any]:
        """For a search with this share of the work."""
        return self.search | {"effort": share * self.effort, "max_time": None}

    @property
    def sets_the_form(self) -> bool:
        """Whether the user asked for something of `best` that only the search can promise."""
        return any(self.given.get(name) is not None for name in (*FORM_OPTIONS, "bounds"))

    def plain(self) -> dict[str, Any]:
        return _plain(self.given)


def restored(plain: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `ModellingOptions.plain`."""
    given = dict(plain)
    for name, kind in (("loss", Tube), ("scale", Scale)):
        if isinstance(given.get(name), Mapping):
            given[name] = kind(**given[name])
    if isinstance(given.get("evolution"), Mapping):
        from caffeine.papers.evolution import Evolution

        given["evolution"] = Evolution(**given["evolution"])
    return given


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        value = {name: item for name, item in vars(value).items() if not callable(item)}
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
