"""The study's ranges as a unit cube."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pipeline.errors import UserError
from pipeline.text.wording import interval
from sampling import Range

RESOLUTION = 1e-5  # of a range: designs are rounded to this, so that they can be typed


class Space:
    """Each variable runs from 0 to 1, on its own scale. Integers may lie between their values."""

    def __init__(self, ranges: Mapping[str, Range]) -> None:
        self.names = [name.lower() for name in ranges]
        spans = list(ranges.values())
        self.low, self.high = np.array([(span.low, span.high) for span in spans], float).T
        self.is_integer = np.array([span.scale == "integer" for span in spans])
        self._is_log = np.array([span.scale == "log" for span in spans])
        self._start = self._warped(self.low)
        self._length = self._warped(self.high) - self._start

    def _warped(self, values: np.ndarray) -> np.ndarray:
        return np.where(self._is_log, np.log(np.abs(np.where(self._is_log, values, 1))), values)

    def positions(self, points: Sequence[Mapping[str, float]]) -> np.ndarray:
        """A row for each point."""
        values = np.array([[point[name] for name in self.names] for point in points])
        return (self._warped(values.reshape(-1, len(self.names))) - self._start) / self._length

    def values(self, positions: np.ndarray) -> np.ndarray:
        values = self._start + self._length * positions
        values[..., self._is_log] = np.sign(self.low[self._is_log]) * np.exp(
            values[..., self._is_log]
        )
        return np.clip(values, self.low, self.high)

    def columns(self, positions: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(self.names, self.values(positions).T, strict=True))

    def point(self, position: np.ndarray) -> dict[str, float]:
        """The design at a position, rounded."""
        values = self.values(position)
        steps = RESOLUTION * np.abs(self._length * np.where(self._is_log, values, 1))
        digits = [math.ceil(-math.log10(step)) for step in steps]
        rounded = map(round, values.tolist(), np.where(self.is_integer, 0, digits).tolist())
        design = np.clip(list(rounded), self.low, self.high).tolist()
        return dict(zip(self.names, design, strict=True))

    def coordinate(self, name: str, value: float) -> tuple[int, float]:
        """A variable's index, and where this value of it lies."""
        index = self.names.index(name)
        low, high, whole = self.low[index], self.high[index], self.is_integer[index]
        if not low <= value <= high or (whole and value % 1):
            kind = "a whole number " if whole else ""
            raise UserError(f"{name} must be {kind}from {interval(low, high, '')}, as simulated")
        point = dict(zip(self.names, self.low, strict=True)) | {name: value}
        return index, self.positions([point])[0, index]

    def whole_positions(self, position: np.ndarray, index: int) -> list[float]:
        """Where an integer variable is whole: on either side of `position`, or at it."""
        steps = self._length[index]
        exact = round(float(position[index] * steps), 6)
        return [whole / steps for whole in sorted({math.floor(exact), math.ceil(exact)})]
