"""Training rows as kernels see them: normalised, one column a row of memory."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from caffeine.engine.kernel import aligned

LANES = 16
# The loss at which a fit to unrounded rows counts as exact, for a target of unit variance.
EXACT = 1e-19


class Inputs(NamedTuple):
    """Each input divided by its `scale`, which makes an input of one sign positive and near 1."""

    values: np.ndarray  # (inputs, padded rows)
    logs: np.ndarray  # (inputs, padded rows); meaningless where `low` is negative
    low: np.ndarray  # (inputs,) the box, normalised
    high: np.ndarray
    scale: np.ndarray


class Data(NamedTuple):
    """What a tree is fitted to. The loss is the sum of (weights * (target - tree))**2.

    The squared weights sum to 1, and the rows that pad a column to whole vectors have weight 0.
    """

    inputs: Inputs
    target: np.ndarray
    weights: np.ndarray
    unit: float  # The user's target is `target * unit`.
    exact: float  # The loss at which a fit is as exact as the target's digits.


@dataclass(frozen=True)
class Problem:
    """The user's rows, in the user's units. `bounds` has a (low, high) row for each input.

    `places` says where each row that the user gave now is; -1 if it has been left out.
    """

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    names: tuple[str, ...]
    bounds: np.ndarray
    places: np.ndarray

    @classmethod
    def of_rows(
        cls,
        X: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        names: tuple[str, ...],
        wider: Mapping[str, tuple[float, float]],
    ) -> "Problem":
        """Merge equal rows, which would vouch for each other when one is left out, and shuffle.

        The result does not depend on the rows' order, and any prefix of it is a fair sample.
        """
        table = np.ascontiguousarray(np.column_stack([X, y])[weights > 0] + 0.0)
        as_bytes = table.view(f"V{table.shape[1] * 8}").ravel()
        _, first, which = np.unique(as_bytes, return_index=True, return_inverse=True)
        order = np.random.default_rng(0).permutation(len(first))
        table, merged = table[first[order]], np.bincount(which, weights[weights > 0])[order]
        bounds = np.column_stack([table[:, :-1].min(axis=0), table[:, :-1].max(axis=0)])
        for name, (low, high) in wider.items():
            if name not in names or not -np.inf < low <= high < np.inf:
                raise ValueError(f"bounds: {name!r} must be an input, with finite low <= high")
            pair = bounds[names.index(name)]
            pair[:] = min(pair[0], low), max(pair[1], high)
        places = np.full(len(weights), -1)
        places[weights > 0] = np.argsort(order)[which]
        X, y = np.asfortranarray(table[:, :-1]), table[:, -1].copy()
        return cls(X, y, merged, names, bounds, places)

    def only(self, kept: np.ndarray) -> "Problem":
        """The rows of a mask, in the same box."""
        places = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[self.places]
        X, y, weights = np.asfortranarray(self.X[kept]), self.y[kept], self.weights[kept]
        return Problem(X, y, weights, self.names, self.bounds, places)

    def as_given(self, column: np.ndarray, absent: float | bool) -> np.ndarray:
        """A value for each of our rows, laid out as the user's rows were."""
        return np.append(column, absent)[self.places]

    @property
    def span(self) -> float:
        return float(np.ptp(self.y))

    @cached_property
    def precision(self) -> float:
        """The relative step of a y that was cut to 5 to 10 significant digits, or else 0.

        Values with fewer digits are more likely to be exact ones, such as whole numbers.
        """
        digits = max(np.format_float_scientific(abs(y)).index("e") for y in self.y[:256]) - 1
        return 10.0 ** (1 - digits) if 5 <= digits <= 10 else 0.0

    def normalised(self, rows: int | np.ndarray | None = None, scaled: bool = True) -> Data:
        """The first `rows` rows, or those listed. Unless `scaled`, inputs only lose their sign."""
        chosen = rows if isinstance(rows, np.ndarray) else np.arange(len(self.y[:rows]))
        count = len(chosen)
        padded = np.resize(chosen, -(-count // LANES) * LANES)
        largest = float(np.abs(self.y).max()) or 1.0
        unit = largest * (float(np.std(self.y / largest)) if self.span else 1.0)
        target, weights = aligned(2, len(padded))
        target[:] = self.y[padded] / unit
        weights[:count] = np.sqrt(self.weights[chosen] / self.weights[chosen].sum())
        inputs = self.inputs_at(self.X[padded], scaled)
        return Data(inputs, target, weights, unit, exact_loss(target, self.precision))

    def inputs_at(self, points: np.ndarray, scaled: bool = True) -> Inputs:
        scale = self._scales if scaled else np.where(self._negative(), -1.0, 1.0)
        values, logs = aligned(2, len(scale), len(points))
        values[:] = (points / scale).T
        logs[:] = np.log(values, where=values > 0, out=np.full_like(values, -1e9))
        low, high = np.sort(self.bounds.T / scale, axis=0).copy()
        return Inputs(values, logs, low, high, scale)

    def _negative(self) -> np.ndarray:
        return (self.bounds[:, 0] < 0) & (self.bounds[:, 1] <= 0)

    @cached_property
    def _scales(self) -> np.ndarray:
        """The signed geometric mean; for an input that reaches 0, the mean magnitude."""
        magnitude = np.abs(self.X[:4096])
        one_sign = np.sign(self.bounds).prod(axis=1) > 0
        geometric = np.exp(np.log(np.where(one_sign, magnitude, 1.0)).mean(axis=0))
        scale = np.where(one_sign, geometric, magnitude.mean(axis=0))
        return np.where(self._negative(), -1.0, 1.0) * np.where(scale > 0, scale, 1.0)


def exact_loss(target: np.ndarray, precision: float) -> float:
    """The loss that rounding alone gives. It allows for the rounding of a few inputs as well."""
    return float(np.clip(np.mean(target**2) * precision**2 / 6, EXACT, 1e-6))
