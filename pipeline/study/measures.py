"""The built-in measurements. Each takes an axis (frequency or time) and a signal along it.

A measurement's keyword arguments are its settings in the study file.
"""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pipeline.spice.failure import SampleError

HALF_POWER_DB = 10 * math.log10(2)
SETTLED_TAIL = 0.1  # the share of the time, at its end, over which a final value must hold still
SETTLED_DRIFT = 0.002  # how still, as a share of the step


def value(_: np.ndarray, signal: np.ndarray) -> float:
    return signal[0].real


def gain(frequency: np.ndarray, response: np.ndarray, *, at: float | None = None) -> float:
    if at is None:
        return _decibels(response)[0]
    if not frequency[0] <= at <= frequency[-1]:
        raise _failed(f"{at:g} Hz is outside the sweep")
    even = np.log if _is_logarithmic(frequency) else np.asarray
    position = np.interp(even(at), even(frequency), np.arange(frequency.size))
    return _cubic(_decibels(response), float(position))


def bandwidth(frequency: np.ndarray, response: np.ndarray) -> float:
    """Where the gain first falls 3 dB below that at the start of the sweep."""
    level = _decibels(response)
    falls = _falls(level, level[0] - HALF_POWER_DB)
    if not falls:
        raise _failed("the gain does not fall by 3 dB within the sweep")
    return _frequency_at(frequency, falls[0])


def unity_gain_frequency(frequency: np.ndarray, response: np.ndarray) -> float:
    return _frequency_at(frequency, _unity_crossings(response)[-1])


def phase_margin(frequency: np.ndarray, response: np.ndarray) -> float:
    """The least margin of any fall through unity gain; negative for an unstable loop."""
    phase = _loop_phase(frequency, response)
    return 180 + min(_cubic(phase, position) for position in _unity_crossings(response))


def gain_margin(frequency: np.ndarray, response: np.ndarray) -> float:
    falls = _falls(_loop_phase(frequency, response), -180)
    if not falls:
        raise _failed("the phase does not reach -180 degrees within the sweep")
    return -max(_cubic(_decibels(response), position) for position in falls)


def slew(
    time: np.ndarray,
    signal: np.ndarray,
    *,
    low: float = 0.1,
    high: float = 0.9,
    step: float | None = None,
) -> float:
    """The signed slope between two fractions of the step, which by default is the signal's own."""
    if not 0 < low < high <= 1:
        raise _failed("low and high are shares of the step: 0 < low < high <= 1")
    step = _step(time, signal) if step is None else step
    progress = (signal - signal[0]) / step
    begin, end = (_rises(time, progress, fraction) for fraction in (low, high))
    if not begin.size or not end.size:
        raise _failed(f"the signal does not get to {high:.0%} of its step")
    return (high - low) * step / (end[0] - begin[0])


def settling(time: np.ndarray, signal: np.ndarray, *, tolerance: float = 0.01) -> float:
    """The time until the signal stays within `tolerance` of its step from its final value."""
    if not 0 < tolerance < 1:
        raise _failed("the tolerance is a share of the step, between 0 and 1")
    error = np.abs((signal - signal[-1]) / _step(time, signal, drift=tolerance / 10))
    return _rises(time, -error, -tolerance)[-1] - time[0]


def overshoot(time: np.ndarray, signal: np.ndarray) -> float:
    return 100 * abs(np.max((signal - signal[-1]) / _step(time, signal)))


def frequency(time: np.ndarray, signal: np.ndarray) -> float:
    edges = _cycle_starts(time, signal)
    if edges.size < 3:
        raise _failed("the signal does not oscillate for two whole cycles")
    return (edges.size - 1) / (edges[-1] - edges[0])


def average(time: np.ndarray, signal: np.ndarray) -> float:
    return np.trapezoid(signal, time) / (time[-1] - time[0])


def swing(_: np.ndarray, signal: np.ndarray) -> float:
    return np.ptp(signal)


def window(
    time: np.ndarray, signal: np.ndarray, start: float | None, stop: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """The part of a transient from `start` to `stop`, with interpolated ends."""
    start = time[0] if start is None else max(start, time[0])
    stop = time[-1] if stop is None else stop
    if not start < stop <= time[-1] * (1 + 1e-9):
        raise _failed("the time from start to stop is outside the transient")
    inside = np.concatenate([[start], time[(time > start) & (time < stop)], [stop]])
    return inside, np.interp(inside, time, signal)


class Measure(NamedTuple):
    analysis: str
    unit: str
    function: Callable[..., float]

    @property
    def settings(self) -> list[str]:
        timed = ["start", "stop"] if self.analysis == "tran" else []
        return [*(self.function.__kwdefaults__ or ()), *timed]


MEASURES = {
    "op": Measure("op", "", value),
    "offset": Measure("op", "V", value),
    "power": Measure("op", "W", value),
    "gain": Measure("ac", "dB", gain),
    "bandwidth": Measure("ac", "Hz", bandwidth),
    "fu": Measure("ac", "Hz", unity_gain_frequency),
    "phase_margin": Measure("ac", "deg", phase_margin),
    "gain_margin": Measure("ac", "dB", gain_margin),
    "slew": Measure("tran", "V/s", slew),
    "settling": Measure("tran", "s", settling),
    "overshoot": Measure("tran", "%", overshoot),
    "frequency": Measure("tran", "Hz", frequency),
    "average": Measure("tran", "", average),
    "swing": Measure("tran", "V", swing),
    "noise": Measure("noise", "V", value),
}


def _failed(reason: str) -> SampleError:
    return SampleError("measurement", reason)


def _decibels(response: np.ndarray) -> np.ndarray:
    return 20 * np.log10(np.abs(response))


def _is_logarithmic(frequency: np.ndarray) -> bool:
    return frequency.size > 2 and np.ptp(np.diff(frequency[:3])) > 1e-9 * frequency[2]


def _frequency_at(frequency: np.ndarray, position: float) -> float:
    if _is_logarithmic(frequency):
        return math.exp(_cubic(np.log(frequency), position))
    return _cubic(frequency, position)


def _unity_crossings(response: np.ndarray) -> list[float]:
    level = _decibels(response)
    if level[-1] > 0:
        raise _failed("the gain is still above 1 at the end of the sweep")
    if not (falls := _falls(level, 0)):
        raise _failed("the gain never exceeds 1")
    return falls


def _loop_phase(frequency: np.ndarray, response: np.ndarray) -> np.ndarray:
    """Unwrapped degrees, less any inversion.

    At the start of the sweep a loop that does not invert has 90 degrees for each 20 dB a decade
    of its slope; whole half turns beyond that are its sign.
    """
    if frequency.size < 2:
        raise _failed("a margin needs a sweep, not one frequency")
    phase = np.degrees(np.unwrap(np.angle(response)))
    slope = np.log(abs(response[1] / response[0])) / np.log(frequency[1] / frequency[0])
    return phase - 180 * np.round((phase[0] - 90 * slope) / 180)


def _cubic(samples: np.ndarray, position: float) -> float:
    """The value at a fractional index, from the polynomial through the four nearest samples."""
    first = max(min(int(position) - 1, samples.size - 4), 0)
    differences = samples[first : first + 4].tolist()
    total, weight = 0.0, 1.0
    for order in range(len(differences)):  # Newton's forward form
        total += weight * differences[0]
        weight *= (position - first - order) / (order + 1)
        differences = [b - a for a, b in itertools.pairwise(differences)]
    return total


def _falls(samples: np.ndarray, level: float) -> list[float]:
    """The fractional indices at which the samples fall through a level."""
    positions = []
    for i in np.flatnonzero((samples[:-1] > level) & (samples[1:] <= level)).tolist():
        slope = float(samples[i + 1] - samples[i])
        position = float(i)
        for _ in range(5):
            position = min(max(position + (level - _cubic(samples, position)) / slope, i), i + 1)
        positions.append(position)
    return positions


def _rises(time: np.ndarray, signal: np.ndarray, level: float) -> np.ndarray:
    i = np.flatnonzero((signal[:-1] < level) & (signal[1:] >= level))
    return time[i] + (time[i + 1] - time[i]) * (level - signal[i]) / (signal[i + 1] - signal[i])


def _cycle_starts(time: np.ndarray, signal: np.ndarray) -> np.ndarray:
    """Rises through the middle, one for each visit to the lowest quarter, so ringing adds none."""
    if np.ptp(signal) <= 1e-6 * np.abs(signal).max():
        return np.empty(0)
    rises = _rises(time, signal, signal.min() + np.ptp(signal) / 2)
    lows = time[signal < signal.min() + np.ptp(signal) / 4]
    return rises[np.diff(np.searchsorted(lows, rises), prepend=0) > 0]


def _step(time: np.ndarray, signal: np.ndarray, drift: float = SETTLED_DRIFT) -> float:
    """From the first value to the last, which must be one that the signal has come to rest at."""
    step = signal[-1] - signal[0]
    if abs(step) <= 0.01 * np.ptp(signal):
        raise _failed("the signal ends where it began; give start and stop around one step")
    _, tail = window(time, signal, time[-1] - SETTLED_TAIL * (time[-1] - time[0]), None)
    if np.ptp(tail) > drift * abs(step):
        raise _failed("the signal has not settled by the end of the transient; run it for longer")
    return step
