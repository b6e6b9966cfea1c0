"""Counting a response's poles in the right half plane, which its margins alone do not show.

Bode's integral gives the phase that the gain implies. Zeros on the right and delays lag behind
that; only poles on the right lead it. Where the phase does, a rational fit counts them.
"""

import math
from functools import lru_cache

import numpy as np

from pipeline.study.measures.bode import Bode
from pipeline.study.measures.curves import failed, runs
from pipeline.study.measures.rational import fit_ratio

_STEP = math.log(10) / 20  # of the grid in log frequency
_REACH = 80  # steps, beyond which the gain's slope has no say in the phase
_CONTEXT = 16  # steps on each side of a lead that help to fit it
_END = 6  # steps
_COARSE = 1e-6
_SAME_POLE = 0.1  # of its distance from the frequency axis
# Degrees of lead.
_NOISE = 0.2  # in one step
_SUSPECT = 5.0
_SUSPECT_AT_THE_END = 45.0  # where zeros just past the sweep lead too
_CERTAIN = 90.0


def _weights() -> np.ndarray:
    """Degrees for a slope of 20 dB a decade in each step away: the integral of log coth."""
    odd = np.arange(1, 400, 2)[:, None]
    beyond = 2 * (np.exp(-odd * _STEP * np.arange(1, _REACH + 1)) / odd**2).sum(axis=0)
    return np.degrees(-np.diff(beyond, prepend=math.pi**2 / 4) / math.pi)


_WEIGHTS = _weights()
_KERNEL = np.concatenate([_WEIGHTS[::-1], _WEIGHTS])


@lru_cache(maxsize=4)
def unstable_poles(bode: Bode) -> int:
    """Those within the sweep, as far as it is resolved."""
    known = (bode.frequency > 0) & (bode.axis <= (bode.doubts[0][0] if bode.doubts else np.inf))
    frequency, response = bode.frequency[known], bode.response[known]
    if frequency.size < 2 or frequency[-1] < frequency[0] * math.exp(2 * _STEP):
        return 0
    axis = np.log(frequency)
    grid = np.arange(axis[0], axis[-1], _STEP)
    lead = _lead(*(np.interp(grid, axis, curve[known]) for curve in (bode.level, bode.phase)))
    suspect = np.zeros(lead.size, bool)
    for stretch in runs(lead > _NOISE):
        least = _SUSPECT if stretch.stop < lead.size - _END else _SUSPECT_AT_THE_END
        suspect[stretch] = lead[stretch].sum() > least
    total = 0
    for stretch in runs(suspect, _CONTEXT):
        near = (grid[stretch.start] <= axis) & (axis <= grid[stretch.stop] + _STEP)
        if (found := _fitted_count(frequency[near], response[near])) is not None:
            total += found
        elif lead[stretch].clip(0).sum() > _CERTAIN:
            place = math.exp(grid[stretch][np.argmax(lead[stretch])])
            raise failed(f"the loop may be unstable near {place:.3g} Hz; sweep with more points")
    return total


def _fitted_count(frequency: np.ndarray, response: np.ndarray) -> int | None:
    """The circuit's poles are those that a coarser fit has too; the simulator's rounding moves."""
    if (fine := fit_ratio(frequency, response)) is None:
        return None
    poles = fine.poles[fine.poles.real > 0]
    if poles.size and (coarse := fit_ratio(frequency, response, _COARSE)):
        apart = np.abs(poles[:, None] - coarse.poles).min(axis=1, initial=np.inf)
        return int((apart < _SAME_POLE * poles.real).sum())
    return poles.size


def _lead(level: np.ndarray, phase: np.ndarray) -> np.ndarray:
    """For each step, the degrees that the phase gains beyond what the gain implies."""
    slopes = np.diff(level) * math.log(10) / 20 / _STEP
    padded = slopes[np.arange(-_REACH, slopes.size + _REACH).clip(0, slopes.size - 1)]
    lead = np.diff(phase - np.convolve(padded, _KERNEL, "valid"))
    unseen = np.zeros(lead.size)  # what a change of slope just outside the sweep would explain
    unseen[:_REACH] = _WEIGHTS[: lead.size]
    return lead - unseen - unseen[::-1]
