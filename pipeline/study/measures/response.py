"""Gain, corners and rejection, from an AC sweep."""

import math

import numpy as np

from pipeline.study.measures.bode import Bode, bode_of
from pipeline.study.measures.curves import failed, falls

HALF_POWER_DB = 10 * math.log10(2)
# Slopes, in units of 20 dB a decade.
_FLAT = 0.01
_NEARLY_FLAT = 0.1
_STEEP = 0.5


def gain(frequency: np.ndarray, response: np.ndarray, *, at: float | None = None) -> float:
    bode = bode_of(frequency, response, whole=at is not None)
    place = _pass_band(bode) if at is None else bode.place(at)
    bode.check_resolved(place, place)
    return bode.level_at(place)


def bandwidth(frequency: np.ndarray, response: np.ndarray, *, at: float | None = None) -> float:
    """Where the gain first falls 3 dB below that of the pass band."""
    return _corner(bode_of(frequency, response, whole=at is not None), at, upper=True)


def low_corner(frequency: np.ndarray, response: np.ndarray, *, at: float | None = None) -> float:
    return _corner(bode_of(frequency, response, whole=at is not None), at, upper=False)


def rejection(frequency: np.ndarray, response: np.ndarray, *, at: float | None = None) -> float:
    """By how many dB a disturbance is weakened."""
    bode = bode_of(frequency, response, whole=at is not None)
    place = bode.axis[0] if at is None else bode.place(at)
    bode.check_resolved(place, place)
    return -bode.level_at(place)


def _corner(bode: Bode, at: float | None, upper: bool) -> float:
    band = _pass_band(bode) if at is None else bode.place(at)
    side = 1 if upper else -1
    places = falls(bode.axis, side * bode.level, side * (bode.level_at(band) - HALF_POWER_DB))
    beyond = [place for place in places if side * (place - band) > 0]
    if not beyond:
        where = "" if upper else ", below its pass band,"
        raise failed(f"the gain does not fall by 3 dB{where} within the sweep")
    corner = min(beyond, key=lambda place: abs(place - band))
    bode.check_resolved(min(band, corner), max(band, corner))
    return bode.hertz(corner)


def _pass_band(bode: Bode) -> float:
    """The start of the sweep; if the gain climbs from there, the first plateau or peak."""
    slopes = bode.slopes()
    slopes = slopes[1:] if bode.frequency[0] == 0 else slopes
    if slopes.size < 2 or not _is_ac_coupled(bode, slopes):
        return bode.axis[0]
    flattest = (slopes < _NEARLY_FLAT) & (np.diff(slopes, append=np.inf) > 0)
    ends = np.flatnonzero((slopes <= 0) | flattest)
    if not ends.size:
        raise failed("the gain rises throughout the sweep; give `at`, or sweep further")
    index = ends[0] + bode.axis.size - 1 - slopes.size
    if slopes[ends[0]] > 0:
        return bode.axis[index + 1]
    near = slice(max(index - 1, 0), index + 2)
    bend, tilt, _ = np.polyfit(bode.axis[near] - bode.axis[index], bode.level[near], 2)
    return bode.axis[index] - tilt / (2 * bend)


def _is_ac_coupled(bode: Bode, slopes: np.ndarray) -> bool:
    """A gain that climbs ever faster from a flat start is only peaking."""
    if bode.frequency[0] == 0 and bode.level[0] > bode.level[1] - HALF_POWER_DB:
        return False
    return slopes[0] > _STEEP or (slopes[0] > _FLAT and 0 < slopes[1] < slopes[0])
