"""How far predictions fall from rows, in an output's own terms and as a share of its range."""

import numpy as np

from caffeine import Scale, relative_error
from pipeline.store.models import Misses
from pipeline.text.wording import percent, quantity

# Designers give a tolerance on the first in the unit itself, and on the second in percent.
ABSOLUTE_UNITS = {"dB", "dBm", "dBc", "deg", "degrees", "°", "°C", "degC", "rad"}
_RELATIVE_UNITS = {"Hz", "s", "A", "W", "V/s", "F", "H", "S", "Ω", "Ohm", "ohm", "J", "C", "rad/s"}
_WIDE = 10  # the ratio of an output's large values to its small ones
_PLAIN = 1e-2, 1e3  # a number with no unit, and outside these, is no ratio, angle or voltage
EXACT = 1e-6  # of the range: a simulator prints about seven digits


def miss_scale(y: np.ndarray, unit: str, fitted: Scale | None = None) -> Scale:
    """The terms in which to state misses. `fitted` is the search's scale, once that is known."""
    if unit in ABSOLUTE_UNITS:
        return Scale()
    if not ((y > 0).all() or (y < 0).all()):
        return fitted or Scale()
    small, large = np.quantile(np.abs(y), [0.02, 0.98])
    wide = large > _WIDE * small and (fitted is None or fitted.relative)
    is_odd = not unit and not _PLAIN[0] < large < _PLAIN[1]
    return Scale("log" if wide or is_odd or unit in _RELATIVE_UNITS else "linear")


def span_of(y: np.ndarray) -> float:
    return float(np.ptp(y) or abs(y[0]) or 1)


def misses(y: np.ndarray, predicted: np.ndarray, scale: Scale, span: float) -> np.ndarray:
    """A miss for each row. One that is not finite counts as the whole value, or the whole span."""
    found = scale.misses(y, predicted)
    return np.where(np.isfinite(found), found, 1.0 if scale.relative else span)


def summarise(found: np.ndarray) -> Misses | None:
    """Weibull's quantile is the one that a new row stays under nine times in ten."""
    if not len(found):
        return None
    median, p90 = np.quantile(found, [0.5, 0.9], method="weibull")
    return Misses(rows=len(found), median=median, p90=p90, worst=found.max())


def range_errors(
    y: np.ndarray, predicted: np.ndarray, span: float
) -> tuple[float | None, float | None]:
    """The RMS and the worst miss as fractions of `span`; None without rows."""
    if not len(y):
        return None, None
    worst = misses(y, predicted, Scale(), span).max() / span
    return relative_error(y, predicted, span), float(worst)


def miss_text(miss: float, scale: Scale, unit: str) -> str:
    """`1.2 %` or `0.35 dB`."""
    return percent(float(f"{miss:.2g}")) if scale.relative else quantity(miss, unit, 2)
