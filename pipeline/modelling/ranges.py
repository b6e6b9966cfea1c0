"""An input's range: taken from a table's column, its centre, and the rows that leave it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from caffeine.model import outside_notes
from sampling import Variable


def input_from_values(name: str, unit: str, values: np.ndarray) -> Variable:
    """The range of the values, on a log scale if they spread over a decade and look it."""
    low, high = float(values.min()), float(values.max())
    item = Variable(name, low, high, unit=unit)
    if 0 < 10 * low <= high or low <= 10 * high < 0:
        logged, median = replace(item, scale="log"), np.median(values)
        return min(item, logged, key=lambda guess: abs(math.log(centre(guess) / median)))
    return item


def centre(item: Variable) -> float:
    if item.is_log:
        return math.copysign(math.sqrt(abs(item.low)) * math.sqrt(abs(item.high)), item.low)
    return item.low / 2 + item.high / 2


def range_warnings(inputs: Iterable[Variable], columns: Mapping[str, np.ndarray]) -> list[str]:
    bounds = {v.name: (v.low, v.high) for v in inputs if not v.is_text}
    return [f"{note}; the equations extrapolate there" for note in outside_notes(bounds, columns)]
