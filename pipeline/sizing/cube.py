"""The variables being sized, as a cube in which a circuit is as nearly linear as it can be."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from sampling.variable import Variable

Design = dict[str, float]  # by lower-case name

RESOLUTION = 1e-5  # of a range: designs are rounded to this, so that they can be typed
_WIDEST_AS_LOG = 100  # a linear range that comes nearer to zero is meant to be linear


class Cube:
    """Each variable runs from 0 to 1, and may lie between the values that it can take.

    Sizes, counts and currents act through products, so a positive range is a logarithmic one,
    however it is sampled.
    """

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = list(variables)
        self.names = [variable.name.lower() for variable in variables]
        self.is_discrete = np.array([variable.is_discrete for variable in variables], bool)
        self._low = np.array([variable.low for variable in variables], float)
        self._high = np.array([variable.high for variable in variables], float)
        self._is_log = np.array([_acts_as_factor(variable) for variable in variables], bool)
        self._start = self._warped(self._low)
        self.lengths = self._warped(self._high) - self._start
        middles = np.where(self._is_log, 1, np.abs(self._low) + np.abs(self.lengths) / 2)
        self.stretches = self.lengths / middles  # of each value's logarithm, from end to end

    def __len__(self) -> int:
        return len(self.names)

    def positions(self, values: np.ndarray) -> np.ndarray:
        return (self._warped(values) - self._start) / self.lengths

    def position(self, design: Mapping[str, float]) -> np.ndarray:
        return self.positions(np.array([design[name] for name in self.names], float))

    def values(self, positions: np.ndarray) -> np.ndarray:
        warped = self._start + self.lengths * positions
        return np.where(self._is_log, np.sign(self._low) * np.exp(warped * self._is_log), warped)

    def columns(self, positions: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(self.names, self.values(positions).T, strict=True))

    def design(self, position: np.ndarray) -> Design:
        """The nearest values that the variables may take."""
        values = self.values(position)
        finest = RESOLUTION * np.abs(self.lengths * np.where(self._is_log, values, 1))
        return {
            name: float(variable.snap(round(value, math.ceil(-math.log10(step)))))
            for name, variable, value, step in zip(
                self.names, self.variables, values.tolist(), finest, strict=True
            )
        }

    def snapped(self, position: np.ndarray) -> np.ndarray:
        return self.position(self.design(position))

    def neighbours(self, position: np.ndarray) -> np.ndarray:
        """Two rows: a discrete variable's next value down and up. Others stay where they are."""
        values = np.tile(self.values(position), (2, 1))
        for i in np.flatnonzero(self.is_discrete):
            values[:, i] = _beside(self.variables[i], values[0, i])
        return self.positions(values)

    def by_coarseness(self, position: np.ndarray) -> list[np.ndarray]:
        """Masks: of the discrete variables with the widest gaps here, and then of them all."""
        if not self.is_discrete.any():
            return []
        gaps = np.ptp(self.neighbours(position), axis=0)
        coarse = self.is_discrete & (gaps > np.median(gaps[self.is_discrete]))
        return [coarse, self.is_discrete] if coarse.any() else [self.is_discrete]

    def _warped(self, values: np.ndarray) -> np.ndarray:
        return np.where(self._is_log, np.log(np.abs(np.where(self._is_log, values, 1))), values)


def _acts_as_factor(variable: Variable) -> bool:
    is_near = variable.is_discrete or variable.high <= _WIDEST_AS_LOG * variable.low
    return variable.is_log or (variable.low > 0 and is_near)


def _beside(variable: Variable, value: float) -> np.ndarray:
    value = float(variable.snap(value))
    if variable.grid:
        return variable.snap(value + variable.grid * np.array([-1, 1]))
    index = variable.values.index(value) + np.array([-1, 1])
    return np.take(variable.values, index, mode="clip")
