"""95 % confidence intervals for the probability of an event."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, gammaincinv

TAIL = 0.025


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def complement(self) -> "Estimate":
        return Estimate(1 - self.value, 1 - self.high, 1 - self.low)

    def negated(self) -> "Estimate":
        return Estimate(-self.value, -self.high, -self.low)


def counted(events: np.ndarray) -> Estimate:
    """Clopper and Pearson's interval, for independent plain draws."""
    hits, misses = int(events.sum()), int((~events).sum())
    low = betaincinv(hits, misses + 1, TAIL) if hits else 0
    high = betaincinv(hits + 1, misses, 1 - TAIL) if misses else 1
    return Estimate(hits / len(events), float(low), float(high))


def weighted(events: np.ndarray, weights: np.ndarray, unseen: float) -> Estimate:
    """A gamma interval for weighted draws; its top allows for one more event, of weight `unseen`.

    Unlike a normal interval, it stays honest with few events or none.
    """
    shares, extra = weights * events / len(events), unseen / len(events)
    value, variance = float(shares.sum()), float(shares @ shares)
    low = _gamma_quantile(value, variance, TAIL)
    return Estimate(value, low, _gamma_quantile(value + extra, variance + extra**2, 1 - TAIL))


def total(*parts: Estimate) -> Estimate:
    """The sum of independent estimates, as a probability."""
    values, lows, highs = np.array(parts).T
    value = values.sum()
    ends = value, value - np.linalg.norm(values - lows), value + np.linalg.norm(highs - values)
    return Estimate(*np.clip(ends, 0, 1).tolist())


def _gamma_quantile(mean: float, variance: float, level: float) -> float:
    if not variance:
        return mean
    return float(gammaincinv(mean**2 / variance, level) * variance / mean)
