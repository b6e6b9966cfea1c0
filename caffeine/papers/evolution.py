"""The settings of an evolutionary run, and those that the papers published."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

_WHOLE = {
    "population": (2, 10_000),
    "generations": (0, 10**9),
    "max_bases": (1, 100),
    "depth": (2, 40),
    "tournament": (1, 100),
    "codons": (1, 150),
    "wraps": (0, 20),
}
_REAL = {"target_error": (0, 1), "decades": (0.1, 50), "cauchy_scale": (1e-6, 100)}
_CHOICES = {"objectives": ("error+complexity", "error"), "selection": ("nsga2", "tournament")}
_OPTIONAL = ("generations", "max_bases", "depth", "target_error")


class Progress(NamedTuple):
    """A run after one generation, as its fittest individual stands: not pruned, not rounded."""

    generation: int
    error: float  # RMSE over the target's range; under the tube loss, the share outside the tube.
    radius: float | None  # The tube's, over the target's range.
    fitted: int  # Individuals fitted so far. The others were undefined or over a limit.
    predict: Callable[[np.ndarray], np.ndarray]  # Holds until the next generation.


@dataclass(frozen=True)
class Evolution:
    """The defaults are the baseline of the CAFFEINE paper's section 3.3.

    population : individuals, and offspring in each generation.
    generations : times `effort`. By default 500, or as many as `max_time` allows.
    objectives : "error+complexity", or "error" alone.
    target_error : stop at this RMSE over the target's range.
    max_bases : basis functions in an individual. By default `max_terms`, or 15.
    depth : of a derivation tree. By default 8, or what `max_depth` needs.
    selection : "nsga2", where parents compete with their offspring, or "tournament", where the
        offspring replace all but the best parent.
    tournament : how many individuals compete to be a parent.
    linear_weights : fit an offset and a weight for each basis. Without them an individual is one
        expression, whose constants all come from the grammar.
    structural : for GE, the second paper's operators in place of the first's.
    codons, wraps : for GE, the most codons in a string, and how often it may be read again.
    decades : weights lie between 10**-decades and 10**decades in size.
    cauchy_scale : of the noise that mutates weights, in decades.
    scale_inputs : divide each input by its geometric mean. The papers do not.
    prune : by forward regression on PRESS, at the end.
    observer : called with a `Progress` after each generation.
    """

    population: int = 200
    generations: int | None = None
    objectives: str = "error+complexity"
    target_error: float | None = None
    max_bases: int | None = None
    depth: int | None = None
    selection: str = "nsga2"
    tournament: int = 2
    linear_weights: bool = True
    structural: bool = False
    codons: int = 10
    wraps: int = 2
    decades: float = 10.0
    cauchy_scale: float = 0.1
    scale_inputs: bool = False
    prune: bool = True
    observer: Callable[[Progress], object] | None = None

    def __post_init__(self) -> None:
        for kind, noun, ranges in ((Integral, "whole number", _WHOLE), (Real, "number", _REAL)):
            for name, (low, high) in ranges.items():
                value = getattr(self, name)
                if value is None and name in _OPTIONAL:
                    continue
                if not (isinstance(value, kind) and low <= float(value) <= high):
                    raise ValueError(f"{name} must be a {noun} from {low} to {high}, not {value!r}")
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be {choices[0]!r} or {choices[1]!r}")
        if self.selection == "tournament" and self.objectives != "error":
            raise ValueError("tournament selection has one objective: set objectives='error'")
        if not self.linear_weights and (self.max_bases or 1) > 1:
            raise ValueError("several bases need linear weights")


# McConaghy and Gielen, section 5.4.
SECTION_5 = Evolution(generations=500, objectives="error", target_error=0.05, max_bases=7, depth=7)
# Matousek, section II. The paper gives the operators; the numbers are ours.
MATOUSEK = Evolution(
    population=1000,
    generations=100,
    objectives="error",
    selection="tournament",
    tournament=3,
    linear_weights=False,
    structural=True,
    codons=100,
    wraps=0,
    depth=6,
)
