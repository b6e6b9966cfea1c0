"""The scale on which a miss is measured: y's own, or relative to y."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Scale:
    """y, log|y|, or asinh(y/knee), which is linear within `knee` of 0 and logarithmic beyond."""

    kind: Literal["linear", "log", "asinh"] = "linear"
    knee: float = 0.0

    def __post_init__(self) -> None:
        if self.kind not in ("linear", "log", "asinh"):
            raise ValueError(f"a scale is 'linear', 'log' or 'asinh', not {self.kind!r}")
        if self.kind == "asinh" and not 0 < self.knee < np.inf:
            raise ValueError("an asinh scale needs a knee above 0")

    @property
    def relative(self) -> bool:
        return self.kind != "linear"

    def forward(self, y: ArrayLike) -> np.ndarray:
        values = np.asarray(y, float)
        if self.kind == "log":
            with np.errstate(divide="ignore"):
                return np.log(np.abs(values))
        return np.arcsinh(values / self.knee) if self.relative else values

    def back(self, scaled: ArrayLike) -> np.ndarray:
        """The inverse of `forward`; on the log scale, the magnitude."""
        values = np.asarray(scaled, float)
        if self.kind == "log":
            return np.exp(values)
        return self.knee * np.sinh(values) if self.relative else values

    def yardstick(self, y: ArrayLike) -> np.ndarray:
        """What a miss at y is divided by: the inverse of the slope of `forward`."""
        values = np.asarray(y, float)
        return np.hypot(values, self.knee) if self.relative else np.ones_like(values)

    def misses(self, y: ArrayLike, predicted: ArrayLike) -> np.ndarray:
        """In y's units, or as fractions of y. A prediction that is not finite misses infinitely."""
        with np.errstate(all="ignore"):
            misses = np.abs(np.asarray(predicted, float) - np.asarray(y, float)) / self.yardstick(y)
        return np.where(np.isnan(misses), np.inf, misses)
