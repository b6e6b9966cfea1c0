"""The epsilon-tube loss: its parameters, and the schedule by which the tube narrows."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Tube:
    """Matousek's parameters. Radii are fractions of the target's range.

    Whenever `adaptation` percent of the rows lie within the tube, its radius falls by `reduction`
    percent: of the current radius under the "interest" model, and of `start` under the "linear"
    one. It stops at `stop`, or after `iterations` adaptations if that is given.
    """

    start: float = 1.0
    stop: float = 1e-7
    reduction: float = 10.0
    adaptation: float = 80.0
    model: str = "interest"
    iterations: int | None = None

    def __post_init__(self) -> None:
        if not 0 < self.stop <= self.start < float("inf"):
            raise ValueError("a tube needs 0 < stop <= start")
        if not (0.01 <= self.reduction < 100 and 0 < self.adaptation <= 100):
            raise ValueError("a tube's reduction and adaptation are percentages above 0")
        if self.model not in ("interest", "linear"):
            raise ValueError(f"a tube's model is 'interest' or 'linear', not {self.model!r}")
        if self.iterations is not None and self.iterations < 0:
            raise ValueError("a tube's iterations cannot be negative")

    def radius(self, adaptations: int) -> float:
        """The radius after that many adaptations."""
        if self.iterations is not None:
            adaptations = min(adaptations, self.iterations)
        rate = self.reduction / 100
        left = (1 - rate) ** adaptations if self.model == "interest" else 1 - rate * adaptations
        return max(self.start * left, self.stop)

    @property
    def kept_share(self) -> float:
        """The share of the rows that a trimmed fit keeps."""
        return min(max(self.adaptation / 100, 0.5), 0.8)

    def narrowed(self, adaptations: int, share_inside: Callable[[float], float]) -> int:
        """The count after every adaptation that is due. `share_inside` takes a radius."""
        while self.adapts(adaptations, share_inside(self.radius(adaptations))):
            adaptations += 1
        return adaptations

    def adapts(self, adaptations: int, share_inside: float) -> bool:
        """Whether the tube narrows, with that share of the rows inside it."""
        narrower = self.radius(adaptations + 1) < self.radius(adaptations)
        return narrower and self.is_met(share_inside)

    def is_met(self, share_inside: float) -> bool:
        """Shares are sums of rounded weights, so this allows for rounding."""
        return 100 * (share_inside + 1e-9) >= self.adaptation
