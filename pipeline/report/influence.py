"""Which inputs matter to an equation, and how."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from caffeine import Scale
from caffeine.model import Model
from pipeline.modelling.prediction import evaluate
from pipeline.modelling.ranges import centre
from pipeline.store.condition import Condition
from pipeline.store.indicators import indicators, numeric_inputs
from sampling import Variable

_SAMPLES = 2000
_STEP = 1e-4  # of the input's magnitude, for the slope
_WILD = 0.02  # Values in these tails are cut, or a few dead circuits would set every share.
_CURVE_POINTS = 60

Columns = dict[str, np.ndarray]


class Influence(NamedTuple):
    input: Variable
    share: float  # of the output's variation
    per_percent: float | None = None  # the change when the input rises by 1 % of its magnitude
    exponent: float | None = None  # the slope of log |output| against log |input|
    levels: tuple[tuple[str, float], ...] = ()  # for text: the change from its first value


@dataclass
class Neighbourhood:
    """An equation around a reference design. `rows` are training rows, as it sees them."""

    model: Model
    inputs: list[Variable]
    rows: Columns
    scale: Scale = Scale()  # noqa: RUF009 (it is frozen)
    condition: Condition | None = None

    @cached_property
    def centre(self) -> dict[str, float]:
        """Text takes its first value."""
        middle = {item.name: centre(item) for item in self.inputs if not item.is_text}
        return middle | dict.fromkeys(indicators(self.inputs), 0.0)

    @cached_property
    def reference(self) -> dict[str, float]:
        """The centre, or the nearest row to it if the equation does not hold there."""
        if self.condition is None or self.condition.holds(self.centre):
            return self.centre
        numbers = [item for item in self.inputs if not item.is_text]
        distances = sum((item.fraction(self.rows[item.name]) - 0.5) ** 2 for item in numbers)
        nearest = np.argmin(np.where(self.condition.holds(self.rows), distances, np.inf))
        return {name: float(self.rows[name][nearest]) for name in self.centre}

    def influences(self) -> list[Influence]:
        """The inputs that the equation uses, the most telling first."""
        used = [v for v in self.inputs if set(_columns_of(v)) & set(self.model.used_inputs)]
        found = map(self._influence, used, self._shares(used))
        return sorted(found, key=lambda influence: -influence.share)

    def curve(self, item: Variable) -> tuple[np.ndarray, np.ndarray]:
        """Across one input's range; NaN where the equation does not hold."""
        x = (np.geomspace if item.is_log else np.linspace)(item.low, item.high, _CURVE_POINTS)
        return x, self._values(self._varied({item.name: x}))

    def _varied(self, changes: Columns) -> Columns:
        shape = np.shape(next(iter(changes.values())))
        return {name: np.full(shape, value) for name, value in self.reference.items()} | changes

    def _values(self, columns: Columns) -> np.ndarray:
        values = evaluate(self.model, columns)
        return np.where(self.condition.holds(columns), values, np.nan) if self.condition else values

    def _shares(self, used: list[Variable]) -> list[float]:
        """Total-effect (Sobol) indices by Jansen's estimator over the rows, scaled to sum to 1."""
        if not used:
            return []
        count = len(next(iter(self.rows.values())))
        first, second = np.random.default_rng(0).integers(count, size=(2, _SAMPLES))
        base = {name: self.rows[name][first] for name in self.centre}
        swaps = [{name: self.rows[name][second] for name in _columns_of(item)} for item in used]
        with np.errstate(all="ignore"):
            usual, *others = (self.scale.forward(self._values(base | s)) for s in [{}, *swaps])
            ends = np.quantile([*usual[np.isfinite(usual)]] or [0], [_WILD, 1 - _WILD])
            changes = np.nan_to_num(np.clip(others, *ends) - np.clip(usual, *ends))
        effects = np.mean(np.square(changes / (np.abs(changes).max() or 1)), axis=1)
        return (effects / (effects.sum() or 1)).tolist()

    def _influence(self, item: Variable, share: float) -> Influence:
        if item.is_text:
            flags = dict(zip(_columns_of(item), np.eye(len(item.values))[1:], strict=True))
            first, *others = evaluate(self.model, self._varied(flags)).tolist()
            changes = zip(map(str, item.values[1:]), [v - first for v in others], strict=True)
            return Influence(item, share, levels=tuple(changes))
        at = self.reference[item.name]
        x = at + abs(at) * _STEP * np.arange(-1, 2)
        low, value, high = evaluate(self.model, self._varied({item.name: x})).tolist()
        per_percent = (high - low) / (2 * _STEP) / 100
        if at == 0 or not np.isfinite(per_percent):
            return Influence(item, share)
        exponent = 100 * per_percent / value * (1 if at > 0 else -1) if value else None
        return Influence(item, share, per_percent, exponent)


def _columns_of(item: Variable) -> list[str]:
    return [column.name for column in numeric_inputs([item])]
