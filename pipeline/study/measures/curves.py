"""Values and crossings between the samples of a curve."""

import numpy as np

from pipeline.spice.failure import SampleError

ROUNDING = 1e-9  # how far past the end of a sweep is still its end, as a share of the value
_CROSSING_STEPS = 5


def failed(reason: str) -> SampleError:
    return SampleError("measurement", reason)


def window(
    axis: np.ndarray,
    signal: np.ndarray,
    start: float | None,
    stop: float | None = None,
    kind: str = "transient",
) -> tuple[np.ndarray, np.ndarray]:
    """The part from `start` to `stop`, in rising order, with interpolated ends."""
    if axis[0] > axis[-1]:
        axis, signal = axis[::-1], signal[::-1]
    if (np.diff(axis) < 0).any():
        raise failed("the sweep is nested in another; sweep one source")
    start = axis[0] if start is None else max(start, axis[0])
    stop = axis[-1] if stop is None else stop
    if not start < stop <= axis[-1] + ROUNDING * max(abs(axis[0]), abs(axis[-1])):
        raise failed(f"the span from start to stop is outside the {kind}")
    inside = np.concatenate([[start], axis[(axis > start) & (axis < stop)], [stop]])
    return inside, np.interp(inside, axis, signal)


def cubic(axis: np.ndarray, samples: np.ndarray, place: float) -> float:
    """The value of the polynomial through the four nearest samples."""
    first = max(min(int(axis.searchsorted(place, "right")) - 2, axis.size - 4), 0)
    return _neville(axis[first : first + 4].tolist(), samples[first : first + 4].tolist(), place)


def _neville(places: list[float], values: list[float], place: float) -> float:
    for order in range(1, len(places)):
        values = [
            low + (high - low) * (place - left) / (right - left)
            for low, high, left, right in zip(
                values, values[1:], places, places[order:], strict=False
            )
        ]
    return values[0]


def crossing(axis: np.ndarray, samples: np.ndarray, level: float, index: int) -> float:
    """Where the cubic passes a level that lies between the sample at `index` and the next."""
    left, right = axis[index : index + 2].tolist()
    slope = float(samples[index + 1] - samples[index]) / (right - left)
    place = left
    for _ in range(_CROSSING_STEPS):
        place = min(max(place + (level - cubic(axis, samples, place)) / slope, left), right)
    return place


def falls(axis: np.ndarray, samples: np.ndarray, level: float) -> list[float]:
    """Where a smooth curve falls through a level."""
    indices = np.flatnonzero((samples[:-1] > level) & (samples[1:] <= level))
    return [crossing(axis, samples, level, index) for index in indices.tolist()]


def rises(time: np.ndarray, signal: np.ndarray, level: float) -> np.ndarray:
    """When a signal, straight between its samples, rises through a level."""
    i = np.flatnonzero((signal[:-1] < level) & (signal[1:] >= level))
    return time[i] + (time[i + 1] - time[i]) * (level - signal[i]) / (signal[i + 1] - signal[i])


def runs(flags: np.ndarray, reach: int = 0) -> list[slice]:
    """The stretches that are flagged, each widened by `reach`, and joined where they meet."""
    places = np.flatnonzero(flags)
    groups = np.split(places, np.flatnonzero(np.diff(places) > 2 * reach + 1) + 1)
    return [
        slice(max(int(group[0]) - reach, 0), min(int(group[-1]) + reach + 1, flags.size))
        for group in groups
        if group.size
    ]
