"""One variable, and the values that it may take."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

Scale = Literal["linear", "log", "integer"]
Value = float | str

_SLACK = 1e-9  # of a range or a step: what arithmetic may have lost


@dataclass(frozen=True)
class Variable:
    """From `low` to `high`, both included: anywhere, on a grid that starts at `low`, or listed.

    A log range may be wholly negative. With `scale="log"` and `step=1` it is of log-spaced whole
    numbers. A text variable's `low` and `high` are the first and last index of its `values`.
    """

    name: str
    low: float
    high: float
    scale: Scale = "linear"
    unit: str = ""
    step: float | None = None
    values: tuple[Value, ...] = ()

    @classmethod
    def listed(cls, name: str, values: Iterable[Any], unit: str = "") -> Self:
        """Texts in their order, or numbers in theirs."""
        levels = tuple(dict.fromkeys(values))
        if any(isinstance(level, str) for level in levels):
            return cls(name, 0, len(levels) - 1, unit=unit, values=tuple(map(str, levels)))
        levels = tuple(sorted(map(float, levels)))
        is_wide = 0 < 10 * levels[0] <= levels[-1]
        return cls(name, levels[0], levels[-1], "log" if is_wide else "linear", unit, values=levels)

    def check(self) -> None:
        """Raise ValueError unless this is a range to sample."""
        if not math.isfinite(self.high - self.low):
            raise ValueError("both ends must be finite")
        if self.values:
            return
        if self.low >= self.high:
            raise ValueError(f"the low end, {self.low:g}, must be below the high, {self.high:g}")
        if self.scale == "log" and not self.is_log:
            raise ValueError("a log range cannot reach or cross zero")
        if self.scale == "integer" and (self.low % 1 or self.high % 1):
            raise ValueError("an integer range needs whole numbers at both ends")
        if self.step is not None and not 0 < self.step <= (self.high - self.low) * (1 + _SLACK):
            raise ValueError("the step must be above 0, and no longer than the range")

    @property
    def is_text(self) -> bool:
        return bool(self.values) and isinstance(self.values[0], str)

    @property
    def is_log(self) -> bool:
        return self.scale == "log" and (self.low > 0 or self.high < 0)

    @property
    def grid(self) -> float | None:
        """The distance between neighbouring values, if there is one."""
        return self.step or (1.0 if self.scale == "integer" else None)

    @property
    def is_discrete(self) -> bool:
        return bool(self.values or self.grid)

    def at(self, fraction: Any) -> np.ndarray:
        """Map [0, 1] onto the values. Each discrete value gets its own share."""
        if self.values:
            index = np.clip(np.asarray(fraction) * len(self.values), 0, len(self.values) - 1)
            return np.array(self.values)[index.astype(int)]
        first, last = self._ends
        if self.is_log:
            return self.snap(first * (last / first) ** np.asarray(fraction))
        return self.snap(first + (last - first) * np.asarray(fraction))

    def fraction(self, value: Any) -> np.ndarray:
        """The inverse of `at`."""
        if self.values:
            return (self._index(value) + 0.5) / len(self.values)
        first, last = self._ends
        if self.is_log:
            return np.log(np.asarray(value) / first) / math.log(last / first)
        return (np.asarray(value) - first) / (last - first or 1.0)

    def snap(self, value: Any) -> np.ndarray:
        """The nearest value that the variable may take."""
        if self.values:
            return np.array(self.values)[self._index(value)]
        if not self.grid:
            return np.clip(value, self.low, self.high)
        steps = np.clip(np.round((np.asarray(value) - self.low) / self.grid), 0, self._steps)
        return _as_typed(self.low + steps * self.grid, max(abs(self.low), abs(self.high)))

    def holds(self, value: Value) -> bool:
        if self.is_text or isinstance(value, str):
            return value in self.values
        return abs(float(self.snap(value)) - value) <= _SLACK * max(abs(value), self.grid or 0)

    @property
    def _steps(self) -> int:
        return math.floor((self.high - self.low) / (self.grid or 1) + _SLACK)

    @property
    def _ends(self) -> tuple[float, float]:
        """Half a step beyond each end of a grid, so that the ends get whole shares."""
        if not self.grid:
            return self.low, self.high
        first, last = self.low - self.grid / 2, self.low + (self._steps + 0.5) * self.grid
        if not self.is_log:
            return first, last
        if self.low > 0:
            return max(first, self.low / 2), last
        return first, min(last, self.high / 2)

    def _index(self, value: Any) -> np.ndarray:
        levels, given = np.array(self.values), np.asarray(value)[..., None]
        return (levels != given if self.is_text else np.abs(levels - given)).argmin(axis=-1)


def _as_typed(values: np.ndarray, largest: float) -> np.ndarray:
    """0.15 + 3*0.005 is 0.16499999999999998; a designer would write 0.165."""
    digits = 12 - math.ceil(math.log10(largest))
    return np.vectorize(lambda value: round(float(value), digits), otypes=[float])(values)
