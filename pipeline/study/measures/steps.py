"""A signal's response to one step."""

import numpy as np

from pipeline.study.measures.curves import failed, rises, window

SETTLED_TAIL = 0.1  # the share of the time, at its end, over which a final value must hold still
SETTLED_DRIFT = 0.002  # how still, as a share of the step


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
        raise failed("low and high are shares of the step: 0 < low < high <= 1")
    step = settled_step(time, signal) if step is None else step
    progress = (signal - signal[0]) / step
    begin, end = (rises(time, progress, fraction) for fraction in (low, high))
    if not begin.size or not end.size:
        raise failed(f"the signal does not get to {high:.0%} of its step")
    return (high - low) * step / (end[0] - begin[0])


def settling(time: np.ndarray, signal: np.ndarray, *, tolerance: float = 0.01) -> float:
    """The time until the signal stays within `tolerance` of its step from its final value."""
    if not 0 < tolerance < 1:
        raise failed("the tolerance is a share of the step, between 0 and 1")
    error = np.abs((signal - signal[-1]) / settled_step(time, signal, drift=tolerance / 10))
    return rises(time, -error, -tolerance)[-1] - time[0]


def overshoot(time: np.ndarray, signal: np.ndarray) -> float:
    return 100 * abs(np.max((signal - signal[-1]) / settled_step(time, signal)))


def settled_step(time: np.ndarray, signal: np.ndarray, drift: float = SETTLED_DRIFT) -> float:
    """From the first value to the last, which must be one that the signal has come to rest at."""
    step = signal[-1] - signal[0]
    if abs(step) <= 0.01 * np.ptp(signal):
        raise failed("the signal ends where it began; give start and stop around one step")
    _, tail = window(time, signal, time[-1] - SETTLED_TAIL * (time[-1] - time[0]))
    if np.ptp(tail) > drift * abs(step):
        raise failed("the signal has not settled by the end of the transient; run it for longer")
    return step
