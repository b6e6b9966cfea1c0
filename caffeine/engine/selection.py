"""Choosing among the models of a front, from training rows alone."""

import math
from typing import NamedTuple

import numpy as np

# Fitted to the errors on unseen rows of some 4,000 models of simulated and measured tables.
OPTIMISM = 0.28
# A short equation has at most this many nodes, and every so many more must halve its error.
SHORT_SIZE, NODES_PER_HALVING = 32, 14
# Nor does it grow to get below this loss, about 0.1 % of the range, unless that makes it exact.
GOOD_ENOUGH = 1e-5


def price(rows: int, inputs: int) -> float:
    """The share of PRESS that a node must save to be worth having."""
    return (1.0 + 0.3 * math.log(inputs)) / rows


class Evidence(NamedTuple):
    """Arrays have an entry a model, simplest first, starting with the constant."""

    press: np.ndarray
    sizes: np.ndarray
    used_inputs: np.ndarray
    rows: int
    inputs: int
    exact: float  # The PRESS of an exact fit.

    def expected_losses(self) -> np.ndarray:
        """PRESS pays for the tuned values, but not for the search that chose the form. This does.

        The correction grows with the nodes per row, and with how far PRESS has fallen from the
        constant's, because a part of every fall comes from fitting these rows in particular.
        Picking a few inputs out of many is one more way to be lucky.
        """
        crowding = 1.0 + price(self.rows, self.inputs) * (self.sizes - 1)
        picking = max(self.inputs / 10, 1.0) ** (3.0 * self.used_inputs / self.rows)
        return self.press * picking * crowding ** (OPTIMISM * (self._fall() + 2.0))

    def best(self) -> int:
        """The constant, unless some model beats it by more than luck ever does."""
        luck = 6.0 + (1.5 + 1.5 * math.log(self.inputs)) * self.sizes
        return int(np.argmin(self.expected_losses())) if any(self.rows * self._fall() > luck) else 0

    def short(self) -> int:
        """The knee of the front, among models that have most of what a short one can give."""
        count = np.count_nonzero(self.sizes[: self.best() + 1] <= SHORT_SIZE)
        if self.press[count - 1] <= self.exact:
            return int(count - 1)
        losses = np.maximum(self.expected_losses()[:count], GOOD_ENOUGH)
        halvings = 0.5 * np.log2(losses[0] / losses)
        merit = halvings - self.sizes[:count] / NODES_PER_HALVING
        return int(np.argmax(np.where(halvings >= 0.7 * halvings.max(), merit, -np.inf)))

    def _fall(self) -> np.ndarray:
        return np.log(np.maximum(self.press[0] / self.press, 1.0))
