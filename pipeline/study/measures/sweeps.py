"""A signal's level and spread over a sweep of time, of temperature or of a source."""

import numpy as np

from pipeline.study.measures.curves import ROUNDING, failed


def average(axis: np.ndarray, signal: np.ndarray) -> float:
    return np.trapezoid(signal, axis) / (axis[-1] - axis[0])


def swing(_: np.ndarray, signal: np.ndarray) -> float:
    return np.ptp(signal)


def value_at(axis: np.ndarray, signal: np.ndarray, *, at: float | None = None) -> float:
    """The value at one point of the sweep, or else the mean."""
    if at is None:
        return average(axis, signal)
    slack = ROUNDING * np.ptp(axis)
    if not axis[0] - slack <= at <= axis[-1] + slack:
        raise failed(f"{at:g} is outside the sweep, from {axis[0]:g} to {axis[-1]:g}")
    return float(np.interp(at, axis, signal))


def regulation(axis: np.ndarray, signal: np.ndarray) -> float:
    """The whole spread of the signal, over the span of the sweep."""
    return np.ptp(signal) / np.ptp(axis)


def temperature_coefficient(
    temperature: np.ndarray, signal: np.ndarray, *, at: float | None = None
) -> float:
    """By the box method, in parts per million of the mean, or of the value `at` a temperature."""
    return 1e6 * regulation(temperature, signal) / abs(value_at(temperature, signal, at=at))
