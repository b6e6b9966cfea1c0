"""The frequency and distortion of a signal once it repeats."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from pipeline.study.measures.curves import ROUNDING, failed, rises, window

_TAILS = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)  # shares of the time in which to look for cycles
_SILENT = 1e-12  # peak to peak, in any unit
_FAINT = 1e-6  # absolute, or over the signal's value: it may be the simulator's own noise
_FEWEST_SAMPLES = 3  # in a cycle; the trapezoidal rule rings with two
_FEWEST_FAINT_SAMPLES = 8
_STEADY = 0.05  # how far a cycle's extremes may be from the last ones', over their swing
_PAUSE = 4  # typical periods
_DYING = 0.95  # of the swing remains after the later half of the cycles
_GROWING = 1.1  # times the swing of the cycle before
_GRID = 2048  # points in a cycle, for its spectrum
_MOST_HARMONICS = 100
_MOST_BULGE = 0.02  # of a spline between two samples, over the swing
_MOST_DRIFT = 0.03  # of the mean in one cycle, over the swing; less is subtracted


def frequency(time: np.ndarray, signal: np.ndarray) -> float:
    """The mean over whole cycles, from the first that has the final swing."""
    starts = _lasting_cycles(time, signal)
    cycles = [signal[begin:end] for begin, end in pairwise(time.searchsorted(starts))]
    extremes = np.array([(cycle.min(), cycle.max()) for cycle in cycles])
    swings = extremes[:, 1] - extremes[:, 0]
    later = swings[(swings.size - 1) // 2 :]
    if later[-1] < _DYING * later[0] and (np.diff(later) < 0).all():
        raise failed("the signal is not oscillating: its ringing dies away")
    if swings[-1] > _GROWING * swings[-2] and (np.diff(swings) > 0).all():
        raise failed("the oscillation is still growing at the end; run it for longer")
    final = np.median(extremes[-3:], axis=0)
    steady = np.abs(extremes - final).max(axis=1) <= _STEADY * np.ptp(final)
    starts = starts[min(np.argmax(steady), starts.size - 3) :]
    return (starts.size - 1) / (starts[-1] - starts[0])


def distortion(
    time: np.ndarray, signal: np.ndarray, *, fundamental: float | None = None, harmonics: float = 9
) -> float:
    """Harmonics 2 to `harmonics` over the fundamental, in the last cycle, as a percentage."""
    if harmonics not in range(2, _MOST_HARMONICS + 1):
        raise failed(f"harmonics is a whole number from 2 to {_MOST_HARMONICS}")
    fundamental = frequency(time, signal) if fundamental is None else fundamental
    if fundamental * (time[-1] - time[0]) < 1 - ROUNDING:
        raise failed("the transient is shorter than one cycle of the fundamental")
    period = 1 / fundamental
    if (time > time[-1] - period).sum() <= 2 * harmonics:
        raise failed("a cycle has too few points for its harmonics; shorten the time step")
    curve = _curve(*window(time, signal, time[-1] - 3 * period))
    share = np.arange(_GRID) / _GRID
    last = time[-1] - period + period * share
    cycle, drift = curve(last), 0.0
    if (shift := min(period, last[0] - time[0])) > period / 2:
        drift = (cycle.mean() - curve(last - shift).mean()) * period / shift
    if abs(drift) > _MOST_DRIFT * np.ptp(cycle):
        raise failed("the signal does not yet repeat at the fundamental; run it for longer")
    amplitudes = np.abs(np.fft.rfft(cycle - drift * share))[1 : int(harmonics) + 1] * 2 / _GRID
    if amplitudes[0] <= max(_SILENT, ROUNDING * np.abs(cycle).max()):
        raise failed("the signal has nothing at the fundamental")
    return float(100 * np.linalg.norm(amplitudes[1:]) / amplitudes[0])


def _curve(time: np.ndarray, signal: np.ndarray) -> Callable[[np.ndarray], Any]:
    """A spline, which adds almost no distortion; straight lines if it would ring at an edge."""
    from scipy.interpolate import CubicSpline

    time, first = np.unique(time, return_index=True)
    spline, straight = (
        CubicSpline(time, signal[first]),
        partial(np.interp, xp=time, fp=signal[first]),
    )
    between = (time[1:] + time[:-1]) / 2
    rings = np.abs(spline(between) - straight(between)).max() > _MOST_BULGE * np.ptp(signal)
    return straight if rings else spline


def _lasting_cycles(time: np.ndarray, signal: np.ndarray) -> np.ndarray:
    """The starts of the cycles that run to the end. A start-up's swing may hide them at first."""
    for share in _TAILS:
        tail = time >= time[-1] - share * (time[-1] - time[0])
        starts = _cycle_starts(time[tail], signal[tail])
        if starts.size < 3:
            continue
        pause = _PAUSE * np.median(np.diff(starts))
        starts = starts[np.flatnonzero(np.diff(starts, prepend=-np.inf) > pause)[-1] :]
        lasts = starts.size >= 3 and time[-1] - starts[-1] <= 2 * np.diff(starts).max()
        if lasts and not _is_noise(*window(time, signal, starts[0], starts[-1]), starts):
            return starts
    raise failed("the signal is not oscillating: it does not end with two whole cycles")


def _cycle_starts(time: np.ndarray, signal: np.ndarray) -> np.ndarray:
    """Rises through the middle, one for each visit to the lowest quarter, so ringing adds none."""
    if np.ptp(signal) <= max(_SILENT, _FAINT * np.abs(signal).max()):
        return np.empty(0)
    starts = rises(time, signal, signal.min() + np.ptp(signal) / 2)
    lows = time[signal < signal.min() + np.ptp(signal) / 4]
    return starts[np.diff(np.searchsorted(lows, starts), prepend=0) > 0]


def _is_noise(time: np.ndarray, signal: np.ndarray, starts: np.ndarray) -> bool:
    periods = np.diff(starts)
    samples = time.size / periods.size
    if np.ptp(signal) > _FAINT:
        return samples < _FEWEST_SAMPLES
    return samples < _FEWEST_FAINT_SAMPLES or np.ptp(periods) > _STEADY * periods.mean()
