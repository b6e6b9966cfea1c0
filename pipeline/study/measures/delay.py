"""Propagation delay, from an edge of one signal to the answer of another."""

import numpy as np

from pipeline.study.measures.curves import failed, rises, window
from pipeline.study.measures.steps import SETTLED_TAIL

_AT_REST = 0.02  # within this share of its step, a signal has not yet left, or has arrived
_LEAST_STEP = 1e-3  # of the output, over its value; less is leakage


def delay(
    time: np.ndarray,
    signal: np.ndarray,
    trigger: np.ndarray,
    *,
    edge: float = 0,
    level: float | None = None,
    after_level: float | None = None,
) -> float:
    """From the trigger's first rise (`edge` 1), fall (-1) or either (0). Levels default to 50 %.

    The answer may cross first, if the trigger's edge is slow.
    """
    low, high = _two_states(time, trigger)
    middle = (low + high) / 2 if after_level is None else after_level
    edges = _crossings(time, trigger, middle)
    wanted = rises(time, edge * trigger, edge * middle) if edge else edges
    if not wanted.size:
        raise failed("`after` has no such edge between start and stop")
    resting = time[np.minimum(trigger - low, high - trigger) <= _AT_REST * (high - low)]
    begin = resting[resting <= wanted[0]].max(initial=time[0])
    if level is None:
        following = edges[edges > wanted[0]].min(initial=np.inf)
        end = resting[resting <= following].max(initial=begin)
        level = _half_way(*window(time, signal, begin, end if end > wanted[0] else None))
    answers = _crossings(*window(time, signal, begin), level)
    if not answers.size:
        raise failed(f"the signal does not cross {level:.4g} after the edge")
    return answers[0] - wanted[0]


def _crossings(time: np.ndarray, signal: np.ndarray, level: float) -> np.ndarray:
    return np.sort(np.concatenate([rises(time, signal, level), rises(time, -signal, -level)]))


def _two_states(time: np.ndarray, signal: np.ndarray) -> tuple[float, float]:
    """The medians over time of the lower and the upper half, which overshoot does not move."""
    if not np.ptp(signal):
        raise failed("`after` never changes")
    upper, spans = signal > signal.min() + np.ptp(signal) / 2, np.gradient(time)
    low, high = (
        float(np.quantile(signal[half], 0.5, weights=spans[half], method="inverted_cdf"))
        for half in (~upper, upper)
    )
    # A window that starts just before an edge spends too little time in its first state.
    return (low, max(high, signal[0])) if upper[0] else (min(low, signal[0]), high)


def _half_way(time: np.ndarray, signal: np.ndarray) -> float:
    step = signal[-1] - signal[0]
    if abs(step) <= max(np.ptp(signal) / 4, _LEAST_STEP * np.abs(signal).max()):
        raise failed(
            "the signal does not switch before the next edge; if it does later, give level"
        )
    _, tail = window(time, signal, time[-1] - SETTLED_TAIL * (time[-1] - time[0]))
    if np.ptp(tail) > _AT_REST * abs(step):
        raise failed("the signal has not settled by the next edge or the end; give level")
    return signal[0] + step / 2
