"""What every search is given, and what it hands back."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from caffeine.engine.archive import Archive
from caffeine.expression import Sum
from caffeine.scale import Scale
from caffeine.tube import Tube


@dataclass(frozen=True)
class Settings:
    """The regressor's parameters, checked. None leaves a choice to the search."""

    max_size: int
    max_terms: int | None
    max_depth: int | None
    operators: tuple[str, ...] | None
    exponents: tuple[float, ...] | None
    start: Sum | None
    loss: str
    scale: Scale | None
    folds: int
    tube: Tube | None
    effort: float
    max_time: float | None
    jobs: int
    seed: int

    def with_share(self, share: float) -> "Settings":
        """The same, with that share of the budget."""
        return replace(
            self, effort=share * self.effort, max_time=self.max_time and share * self.max_time
        )

    def start_clock(self) -> Callable[[], float]:
        """A function for the share of `max_time` that has gone since now; 0 if there is none."""
        started, seconds = time.perf_counter(), self.max_time or math.inf
        return lambda: (time.perf_counter() - started) / seconds


class Outcome(NamedTuple):
    """`archive` is indexed by size and holds canonical trees on `Problem.normalised(scaled=...)`.

    Values that are marked free get a last tuning. Under the tube loss, `inliers` masks the rows
    that it uses.
    """

    archive: Archive
    interrupted: bool
    inliers: np.ndarray | None = None
    scaled: bool = True
