"""An AC response as gain and phase, with more points wherever the sweep has too few."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pipeline.study.measures.curves import ROUNDING, cubic, failed, runs
from pipeline.study.measures.rational import Ratio, fit_ratio

# Fourth differences of the response's logarithm. A cubic misses by about a fortieth of one.
_ROUGH = 0.1
_UNREADABLE = 2.0  # less hides no peak
_LOW = 0.3  # of a gain
_LARGEST_TURN = 2.5  # radians in one step, beyond which the way round is in doubt
_CONTEXT = 8  # samples on each side of a rough stretch that help to fit it
_SUBDIVISIONS = 8
_ACROSS_A_ROOT = np.sinh(np.linspace(-12, 12, 161))  # in units of its distance from the axis
_FAINTEST = 1e-300


@dataclass(frozen=True, eq=False)
class Bode:
    frequency: np.ndarray
    response: np.ndarray
    logarithmic: bool
    axis: np.ndarray  # on which the sweep is even: the frequency, or its logarithm
    level: np.ndarray  # dB
    phase: np.ndarray  # degrees, unwrapped
    doubts: list[tuple[float, float]]  # spans of the axis that could not be resolved

    def hertz(self, place: float) -> float:
        return math.exp(place) if self.logarithmic else place

    def place(self, frequency: float) -> float:
        low, high = self.frequency[[0, -1]]
        if not low * (1 - ROUNDING) <= frequency <= high * (1 + ROUNDING):
            raise failed(f"{frequency:g} Hz is outside the sweep, from {low:g} to {high:g} Hz")
        return math.log(frequency) if self.logarithmic else frequency

    def level_at(self, place: float) -> float:
        return cubic(self.axis, self.level, place)

    def slopes(self) -> np.ndarray:
        """Between samples, in units of 20 dB a decade."""
        return np.diff(self.level) / 20 / np.diff(np.log10(self.frequency))

    def check_resolved(self, start: float, stop: float) -> None:
        for low, high in self.doubts:
            if low < stop and start < high:
                raise failed(
                    f"the response changes too fast near {self.hertz(low):.3g} Hz; "
                    "sweep with more points"
                )


def bode_of(frequency: np.ndarray, response: np.ndarray, whole: bool = False) -> Bode:
    """Unless it is wanted `whole`, a mild bend far below unity and the first gain stays coarse."""
    if not np.iscomplexobj(response):
        raise failed("`of` is real, as a magnitude or dB is; give the signal itself, as v(out)")
    if not np.isfinite(response).all() or not response.any():
        raise failed("the response is zero or not finite; does a source have `ac 1`?")
    return _bode(frequency.astype(float).tobytes(), response.astype(complex).tobytes(), whole)


@lru_cache(maxsize=4)  # several measurements read one response
def _bode(frequency_bytes: bytes, response_bytes: bytes, whole: bool) -> Bode:
    frequency, response = np.frombuffer(frequency_bytes), np.frombuffer(response_bytes, complex)
    response = np.where(response == 0, _FAINTEST, response)
    logarithmic = frequency.size > 2 and np.ptp(np.diff(frequency[:3])) > ROUNDING * frequency[2]
    even = np.log if logarithmic else np.asarray
    phase = np.unwrap(np.angle(response))
    roughness = _roughness(np.log(np.abs(response)) + 1j * phase)
    if not whole:
        is_low = np.abs(response) < _LOW * min(1, abs(response[0]))
        roughness[is_low & (roughness < _UNREADABLE)] = 0
    doubts = []
    for stretch in reversed(runs(roughness > _ROUGH, _CONTEXT)):
        part = frequency[stretch]
        if ratio := fit_ratio(part, response[stretch]):
            finer = _finer(part[part > 0], ratio)
            before, after = slice(stretch.start + int(part[0] == 0)), slice(stretch.stop, None)
            frequency = np.concatenate([frequency[before], finer, frequency[after]])
            response = np.concatenate([response[before], ratio.response(finer), response[after]])
            phase = np.unwrap(np.angle(response))
        else:
            spans = runs(roughness[stretch] > _UNREADABLE, 1)
            doubts += [tuple(even(part[span][[0, -1]])) for span in spans]
    level = 20 * np.log10(np.abs(response))
    return Bode(
        frequency, response, logarithmic, even(frequency), level, np.degrees(phase), sorted(doubts)
    )


def _roughness(logarithm: np.ndarray) -> np.ndarray:
    """For each sample, how badly the curve near it fits a cubic."""
    roughness = np.zeros(logarithm.size)
    if logarithm.size > 4:
        roughness[2:-2] = np.abs(np.diff(logarithm, 4))
    roughness[1:][np.abs(np.diff(logarithm.imag)) > _LARGEST_TURN] = np.inf
    return roughness


def _finer(frequency: np.ndarray, ratio: Ratio) -> np.ndarray:
    """Points between the samples, which crowd around each resonance and each notch."""
    between = np.linspace(0, frequency.size - 1, (frequency.size - 1) * _SUBDIVISIONS + 1)
    points = [np.exp(np.interp(between, np.arange(frequency.size), np.log(frequency)))]
    for root in np.concatenate([ratio.poles, ratio.zeros]):
        if root.imag > abs(root.real):
            points.append(root.imag + max(abs(root.real), 1e-7 * root.imag) * _ACROSS_A_ROOT)
    found = np.unique(np.concatenate(points).clip(frequency[0], frequency[-1]))
    return found[np.diff(found, prepend=0) > ROUNDING * found]
