"""An input's range: taken from a table's column, and its centre."""

import math

import numpy as np

from pipeline.store.dataset import Input


def input_from_values(name: str, unit: str, values: np.ndarray) -> Input:
    """The range of the values, on a log scale if they spread over a decade and look it."""
    low, high = float(values.min()), float(values.max())
    item = Input(name=name, unit=unit, low=low, high=high)
    if 0 < 10 * low <= high or low <= 10 * high < 0:
        logged, median = item.model_copy(update={"scale": "log"}), np.median(values)
        return min(item, logged, key=lambda guess: abs(math.log(centre(guess) / median)))
    return item


def is_logarithmic(item: Input) -> bool:
    return item.scale == "log" and (item.low > 0 or item.high < 0)


def centre(item: Input) -> float:
    if is_logarithmic(item):
        return math.copysign(math.sqrt(abs(item.low)) * math.sqrt(abs(item.high)), item.low)
    return item.low / 2 + item.high / 2
