"""A loop's margins. Nyquist's criterion gives their sign: negative means unstable."""

import math
from typing import NamedTuple

import numpy as np

from pipeline.study.measures.bode import Bode, bode_of
from pipeline.study.measures.curves import crossing, cubic, failed, falls
from pipeline.study.measures.poles import unstable_poles

_SLOPING = 0.5  # in units of 20 dB a decade
_STILL_ABOVE = "the gain is still above 1 at the end of the sweep"


class Reversal(NamedTuple):
    """Where the feedback is purely positive."""

    place: float
    level: float  # dB
    poles: int  # that it adds to the closed loop's unstable ones, if the level is above 0 dB


class Loop(NamedTuple):
    bode: Bode
    phase: np.ndarray  # degrees; 0 is negative feedback
    reversals: list[Reversal]
    open_poles: int  # in the right half plane

    def is_stable(self, cut: float = 0.0) -> bool:
        """With the gain lowered by `cut` dB."""
        return self.open_poles + sum(r.poles for r in self.reversals if r.level > cut) == 0


def unity_gain_frequency(frequency: np.ndarray, response: np.ndarray) -> float:
    bode = bode_of(frequency, response)
    last = _unity_falls(bode)[-1]
    bode.check_resolved(last, last)
    return bode.hertz(last)


def phase_margin(
    frequency: np.ndarray, response: np.ndarray, *, sign: float | None = None
) -> float:
    """The least turn of phase, at unity gain, to positive feedback."""
    bode = bode_of(frequency, response)
    places = _unity_falls(bode)
    bode.check_resolved(-math.inf, places[-1])
    loop = _loop(bode, sign)
    phases = [cubic(bode.axis, loop.phase, place) for place in places]
    # One coupling capacitor leads by under 90 degrees, which is no threat.
    leads = [cubic(bode.axis, loop.phase, place) for place in falls(bode.axis, -bode.level, 0)]
    margins = [
        *map(_turn_to_reversal, phases),
        *(m for m in map(_turn_to_reversal, leads) if m < 90),
    ]
    if loop.is_stable():
        return min(margins)
    return 180 + min(phases) if min(phases) < -180 else -min(margins)


def gain_margin(frequency: np.ndarray, response: np.ndarray, *, sign: float | None = None) -> float:
    """The least change of gain, up or down, that makes a stable loop unstable, or the reverse."""
    bode = bode_of(frequency, response, whole=True)
    loop = _loop(bode, sign)
    stable = loop.is_stable()
    for place, level, _ in sorted(loop.reversals, key=lambda reversal: abs(reversal.level)):
        just_past = math.nextafter(level, math.inf if level > 0 else -math.inf)
        if math.isfinite(level) and loop.is_stable(just_past) != stable:
            if stable and bode.level[-1] > 0:
                raise failed(_STILL_ABOVE)
            bode.check_resolved(-math.inf, max([place, *falls(bode.axis, bode.level, 0)]))
            return abs(level) if stable else -abs(level)
    bode.check_resolved(-math.inf, math.inf)
    if stable:
        raise failed("the phase does not reach -180 degrees within the sweep")
    raise failed("the loop is unstable at any gain")


def _turn_to_reversal(phase: float) -> float:
    return abs(phase % 360 - 180)


def _unity_falls(bode: Bode) -> list[float]:
    if bode.level[-1] > 0:
        raise failed(_STILL_ABOVE)
    if not (places := falls(bode.axis, bode.level, 0)):
        raise failed("the gain never exceeds 1")
    return places


def _loop(bode: Bode, sign: float | None) -> Loop:
    """At the start of the sweep, the phase is 90 degrees for each 20 dB a decade of slope.

    Whole half turns beyond that are an inversion, which is the bench's own unless `sign` says
    how the loop is closed.
    """
    if bode.frequency.size < 2:
        raise failed("a margin needs a sweep, not one frequency")
    if sign not in (None, 1, -1):
        raise failed("sign is 1 if the loop subtracts `of` from its input, and -1 if it adds it")
    slope = float(bode.slopes()[0])
    half_turns = round((bode.phase[0] - 90 * slope) / 180)
    open_poles = unstable_poles(bode)
    if sign is None and open_poles % 2:
        raise failed(
            "the open loop has a real pole in the right half plane, so its sign matters: "
            "give sign = 1 if the loop subtracts `of` from its input, or -1 if it adds it"
        )
    inverted = sign is not None and (half_turns % 2 == 1) == (sign == 1)
    phase = bode.phase - 180 * (half_turns + inverted)
    turns = np.floor(phase / 360 + 0.5).astype(int)
    reversals = []
    if below := -int(inverted) - 2 * int(turns[0]):  # between DC and the start of the sweep
        level = math.copysign(math.inf, -slope) if abs(slope) > _SLOPING else bode.level[0]
        reversals.append(Reversal(bode.axis[0], level, below))
    for index in np.flatnonzero(np.diff(turns)).tolist():
        before, after = turns[index : index + 2].tolist()
        place = crossing(bode.axis, phase, 180 * (before + after), index)
        reversals.append(Reversal(place, bode.level_at(place), 2 * (before - after)))
    return Loop(bode, phase, reversals, open_poles)
