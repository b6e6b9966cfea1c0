"""The range of one variable."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

Scale = Literal["linear", "log", "integer"]


@dataclass(frozen=True)
class Range:
    """From `low` to `high`, both included. A log range may be wholly negative."""

    low: float
    high: float
    scale: Scale = "linear"

    def __post_init__(self) -> None:
        if not math.isfinite(self.high - self.low):
            raise ValueError("both ends must be finite")
        if self.low >= self.high:
            raise ValueError(f"the low end, {self.low:g}, must be below the high, {self.high:g}")
        if self.scale == "log" and self.low <= 0 <= self.high:
            raise ValueError("a log range cannot reach or cross zero")
        if self.scale == "integer" and (self.low % 1 or self.high % 1):
            raise ValueError("an integer range needs whole numbers at both ends")

    def at(self, fraction: np.ndarray | float) -> np.ndarray:
        """Map [0, 1] onto the range; each integer gets an equal share."""
        if self.scale == "log":
            values = self.low * (self.high / self.low) ** fraction
        elif self.scale == "integer":
            values = np.floor(self.low + (self.high - self.low + 1) * fraction)
        else:
            values = self.low + (self.high - self.low) * fraction
        return np.clip(values, self.low, self.high)
