"""A stretch of an AC response as a ratio of polynomials, which is what a lumped circuit gives.

The ratio holds between the samples, however sharp a resonance, and its poles are the circuit's.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_MOST_SAMPLES = 80
_FEWEST_SAMPLES = 6
_MOST_TERMS = 40
_TOLERANCE = 1e-10  # of the fit, over the largest sample
_MOST_MISS = 2e-3  # relative, at any sample, and so at one that the fit did not see
_LEAST_EFFECT = 0.01  # a pole that changes the response by less is the fit's own
_NOISE = 1e-4  # and so is one that changes every sample by less than this


class Ratio(NamedTuple):
    response: Callable[[np.ndarray], np.ndarray]  # at these frequencies
    poles: np.ndarray  # in hertz, within the stretch; both of each complex pair
    zeros: np.ndarray


def fit_ratio(
    frequency: np.ndarray, response: np.ndarray, tolerance: float = _TOLERANCE
) -> Ratio | None:
    """None if the ratio cannot predict the sample at which the response bends most."""
    from scipy.interpolate import AAA

    frequency, response = _thinned(frequency[frequency > 0], response[frequency > 0])
    if frequency.size < _FEWEST_SAMPLES:
        return None
    centre = np.sqrt(frequency[0] * frequency[-1])
    s = 1j * frequency / centre
    order = round(np.log(abs(response[-1] / response[0])) / np.log(frequency[-1] / frequency[0]))
    flat = response / s**order
    seen = np.arange(s.size) != 1 + np.argmax(np.abs(np.diff(_logarithm(response), 2)))
    with warnings.catch_warnings(action="ignore"):
        fit = AAA(
            np.concatenate([s[seen], s[seen].conj()]),
            np.concatenate([flat[seen], flat[seen].conj()]),
            rtol=tolerance,
            max_terms=min(_MOST_TERMS, s.size - 1),
            clean_up=False,
        )
        if not (np.abs(fit(s) / flat - 1) < _MOST_MISS).all():
            return None
        poles, zeros = fit.poles(), fit.roots()

    def within(roots: np.ndarray) -> np.ndarray:
        return centre * roots[(abs(s[0]) <= abs(roots)) & (abs(roots) <= abs(s[-1]))]

    return Ratio(
        lambda f: fit(1j * f / centre) * (1j * f / centre) ** order,
        within(_uncancelled(poles, zeros, s)),
        within(_uncancelled(zeros, poles, s)),
    )


def _logarithm(response: np.ndarray) -> np.ndarray:
    return np.log(np.abs(response)) + 1j * np.unwrap(np.angle(response))


def _thinned(frequency: np.ndarray, response: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of many samples, some that are evenly spaced along the curve."""
    if frequency.size <= _MOST_SAMPLES:
        return frequency, response
    steps = np.diff(np.log(frequency)) + np.abs(np.diff(_logarithm(response)))
    length = np.concatenate([[0], np.cumsum(steps)])
    kept = np.unique(length.searchsorted(np.linspace(0, length[-1], _MOST_SAMPLES)))
    return frequency[kept], response[kept]


def _uncancelled(roots: np.ndarray, opposite: np.ndarray, s: np.ndarray) -> np.ndarray:
    """A pole and a zero cancel if they are much nearer to each other than to what was swept."""
    nearest = np.abs(roots[:, None] - opposite).min(axis=1, initial=np.inf)
    to_samples = np.abs(roots.real[:, None] + 1j * np.abs(roots.imag[:, None]) - s).min(axis=1)
    return roots[nearest > np.maximum(_LEAST_EFFECT * np.abs(roots.real), _NOISE * to_samples)]
