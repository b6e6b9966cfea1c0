"""The usual readings of a frequency response, each for many designs at once.

`response` is the complex logarithm of the voltage, with its phase unwrapped, and `axis` the
logarithm of frequency; both end in the axis of the sweep. A reading gives its value, as a
logarithm or in radians, and the logarithm of the frequency at which it was taken.
"""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

Taken = tuple[np.ndarray, np.ndarray]
Sort = Literal["level", "frequency", "phase"]
HALF_POWER = math.log(2) / 2


def logarithm(voltages: np.ndarray) -> np.ndarray:
    """With the phase counted from the nearest whole number of half turns at the sweep's start."""
    phase = np.unwrap(np.angle(voltages))
    phase -= np.pi * np.round(phase[..., :1] / np.pi)
    return np.log(np.abs(voltages) + 1e-300) + 1j * phase


def _at(place: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.take_along_axis(values, place[..., None], axis=-1)[..., 0]


def _where_falls(height: np.ndarray, values: np.ndarray, axis: np.ndarray) -> Taken:
    """`values` and `axis` where `height` first falls through 0; NaN if it never does."""
    falls = (height[..., :-1] > 0) & (height[..., 1:] <= 0)
    before = falls.argmax(axis=-1)
    drop = np.where(falls.any(axis=-1), _at(before, height) - _at(before + 1, height), np.nan)
    share = _at(before, height) / drop
    value, place = (
        _at(before, v) * (1 - share) + _at(before + 1, v) * share for v in (values, axis)
    )
    return value, place


def level(response: np.ndarray, axis: np.ndarray) -> Taken:
    return response.real[..., 0], axis[..., 0]


def peak(response: np.ndarray, axis: np.ndarray) -> Taken:
    return response.real.max(axis=-1), _at(response.real.argmax(axis=-1), axis)


def bandwidth(response: np.ndarray, axis: np.ndarray) -> Taken:
    return _where_falls(response.real - response.real[..., :1] + HALF_POWER, axis, axis)


def upper_corner(response: np.ndarray, axis: np.ndarray) -> Taken:
    return _where_falls(response.real - peak(response, axis)[0][..., None] + HALF_POWER, axis, axis)


def lower_corner(response: np.ndarray, axis: np.ndarray) -> Taken:
    return upper_corner(response[..., ::-1], axis[..., ::-1])


def gain_bandwidth(response: np.ndarray, axis: np.ndarray) -> Taken:
    corner, _ = bandwidth(response, axis)
    return corner + response.real[..., 0], corner


def unity_gain(response: np.ndarray, axis: np.ndarray) -> Taken:
    return _where_falls(response.real, axis, axis)


def phase_at_unity(response: np.ndarray, axis: np.ndarray) -> Taken:
    return _where_falls(response.real, response.imag, axis)


def level_at_inversion(response: np.ndarray, axis: np.ndarray) -> Taken:
    return _where_falls(response.imag + np.pi, response.real, axis)


Reading = Callable[[np.ndarray, np.ndarray], Taken]
SWEPT: dict[Reading, Sort] = {
    peak: "level",
    level_at_inversion: "level",
    bandwidth: "frequency",
    upper_corner: "frequency",
    lower_corner: "frequency",
    gain_bandwidth: "frequency",
    unity_gain: "frequency",
    phase_at_unity: "phase",
}
