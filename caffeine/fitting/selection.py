"""Choosing among the models of a front."""

import math
from typing import NamedTuple

import numpy as np

from caffeine.expression import inputs_in
from caffeine.fitting.tuner import Finished, Tuner
from caffeine.guided.budget import price
from caffeine.tidying.clutter import clutter

# These were fitted to the errors on unseen rows of some 4,000 models of simulated and measured
# tables. Optimism grows with the fall in log loss, from a start as if it had fallen by HEAD_START.
OPTIMISM, HEAD_START = 0.28, 2.0
FEW_INPUTS, PICKING = 10, 3.0
# In pure noise, rows times the fall stays below LUCK, and LUCK_A_NODE (1 + log inputs) a node.
LUCK, LUCK_A_NODE = 6.0, 1.5
# A model whose RMS miss is over this share of the mean's is doubted, by this power of the excess.
RASH, RASHNESS = 0.9, 8
# A short equation has at most this many nodes, and every so many more must halve its error.
SHORT_SIZE, NODES_PER_HALVING = 32, 14
# An exact one may have this many.
EXACT_SIZE = 48
# Clutter, such as an odd exponent, counts as this many nodes.
CLUTTER_NODES = 0.5
# It has at least this share of the halvings that a short one can have.
MOST_OF_THE_GAIN = 0.7
# Nor does it grow to get below this loss, about 0.1 % of the range, unless that makes it exact.
GOOD_ENOUGH = 1e-5


class Evidence(NamedTuple):
    """Arrays have an entry a model, simplest first, starting with the constant."""

    press: np.ndarray
    usual: np.ndarray
    doubts: np.ndarray
    rms_shares: np.ndarray  # The RMS miss in the units of y, over that of the mean.
    sizes: np.ndarray
    clutter: np.ndarray
    used_inputs: np.ndarray
    rows: int
    inputs: int
    exact: float  # The PRESS of an exact fit.
    caution: float = 1.0  # The power of `optimism` that held-out rows have shown to be right.

    @classmethod
    def of(cls, front: list[Finished], tuner: Tuner) -> "Evidence":
        return cls(
            press=np.array([each.press for each in front]),
            usual=np.array([each.usual for each in front]),
            doubts=np.array([each.doubt for each in front]),
            rms_shares=_rms_shares(front, tuner),
            sizes=np.array([each.size for each in front]),
            clutter=np.array([clutter(each.expression) for each in front]),
            used_inputs=np.array([len(inputs_in(each.expression)) for each in front]),
            rows=int(np.count_nonzero(tuner.weights[tuner.rows])),
            inputs=len(tuner.objective.problem.names),
            exact=tuner.exact,
        )

    def optimism(self) -> np.ndarray:
        """PRESS pays for the tuned values, but not for the search that chose the form. This does.

        The factor grows with the nodes per row, and with how far PRESS has fallen from the
        constant's, because a part of every fall comes from fitting these rows in particular.
        Picking a few inputs out of many is one more way to be lucky.
        """
        crowding = 1.0 + price(self.rows, self.inputs) * (self.sizes - 1)
        picking = max(self.inputs / FEW_INPUTS, 1.0) ** (PICKING * self.used_inputs / self.rows)
        return picking * crowding ** (OPTIMISM * (self._fall() + HEAD_START))

    def inflation(self) -> np.ndarray:
        """The factor from a model's left-out misses on its own rows to those on new ones."""
        return np.sqrt(self.optimism() ** self.caution)

    def beats_luck(self) -> bool:
        """Whether some model beats the constant by more than luck ever does."""
        luck = LUCK + LUCK_A_NODE * (1 + math.log(self.inputs)) * self.sizes
        return bool(any(self.rows * self._fall() > luck))

    def best(self) -> int:
        return int(np.argmin(self.press * self._handicaps())) if self.beats_luck() else 0

    def short(self) -> int:
        """The knee of the front, among models that have most of what a short one can give."""
        best = self.best()
        if self.press[best] <= self.exact and self.sizes[best] <= EXACT_SIZE:
            return best
        count = np.count_nonzero(self.sizes[: best + 1] <= SHORT_SIZE)
        losses = np.maximum((self.usual * self._handicaps())[:count], GOOD_ENOUGH)
        halvings = 0.5 * np.log2(losses[0] / losses)
        merit = halvings - (self.sizes + CLUTTER_NODES * self.clutter)[:count] / NODES_PER_HALVING
        worthy = halvings >= MOST_OF_THE_GAIN * halvings.max()
        return int(np.argmax(np.where(worthy, merit, -np.inf)))

    def _handicaps(self) -> np.ndarray:
        """A robust or relative loss can be low although, in y's own units, the mean does better."""
        rashness = np.clip(self.rms_shares / RASH, 1.0, 1 / RASH**2) ** RASHNESS
        return self.inflation() ** 2 * self.doubts * rashness

    def _fall(self) -> np.ndarray:
        return np.log(np.maximum(self.press[0] / self.press, 1.0))


def _rms_shares(front: list[Finished], tuner: Tuner) -> np.ndarray:
    problem = tuner.objective.problem
    if tuner.objective.is_squared or not problem.span:
        return np.zeros(len(front))
    return np.array([each.train_error for each in front]) / np.std(problem.y / problem.span)
