"""Measurements of signals given in closed form."""

from math import hypot, log, log10, pi, sqrt

import numpy as np
import pytest
from pytest import approx

from pipeline.spice.failure import SampleError
from pipeline.study.measures import measure

TIME = np.sort(np.r_[0, np.random.default_rng(0).uniform(0, 40, 8000), 40])  # uneven, as in SPICE
SINE = np.sin(2 * pi * TIME)
SWEEP = np.logspace(0, 9, 91)
S = 1j * SWEEP


@pytest.mark.parametrize(
    "signal",
    [
        SINE * (TIME > 25),
        0.01 * SINE + 3 * np.minimum(TIME / 5, 1),
        SINE / (1 + np.exp(20 - TIME)),
        np.where(TIME < 10, 0.5 * np.sin(3 * pi * TIME), SINE),
        SINE * (1 + 0.3 * np.sin(2 * pi * TIME / 7)),
        np.sign(SINE) * ((TIME < 1) | (TIME > 20)),
        1e-9 * SINE,
    ],
    ids=["late", "on a ramp", "growing", "changes mode", "modulated", "gated", "faint"],
)
def test_the_frequency_is_that_of_the_lasting_oscillation(signal):
    assert measure("frequency", TIME, signal) == approx(1, rel=1e-3)


@pytest.mark.parametrize(
    "signal",
    [
        SINE * np.exp(-TIME / 3),
        SINE * np.exp(-TIME / 100),
        SINE * (TIME < 20),
        1e-14 * SINE,
        1e-8 * np.random.default_rng(0).normal(size=TIME.size),
        1e-3 * (-1) ** np.arange(TIME.size),
    ],
    ids=["rings", "rings for long", "stops", "rounding", "noise", "trapezoidal ringing"],
)
def test_what_does_not_keep_oscillating_has_no_frequency(signal):
    with pytest.raises(SampleError, match="not oscillating"):
        measure("frequency", TIME, signal)


def test_an_oscillation_that_is_still_growing_has_no_frequency():
    with pytest.raises(SampleError, match="still growing"):
        measure("frequency", TIME, SINE * np.exp(TIME / 4 - 10))


def test_distortion_is_the_harmonics_over_the_fundamental():
    signal = 5 + SINE + 0.003 * np.cos(4 * pi * TIME) + 0.004 * np.sin(6 * pi * TIME)
    assert measure("thd", TIME, signal) == approx(0.5, rel=1e-2)
    assert measure("thd", TIME, signal, fundamental=1, harmonics=2) == approx(0.3, rel=1e-4)
    assert measure("thd", TIME, SINE + TIME / 100, fundamental=1) < 1e-3
    square = 100 * hypot(1 / 3, 1 / 5, 1 / 7, 1 / 9)
    assert measure("thd", TIME, np.sign(SINE), fundamental=1) == approx(square, rel=0.01)


@pytest.mark.parametrize(
    ("signal", "fundamental", "reason"),
    [
        (SINE + TIME, 1, "does not yet repeat"),
        (SINE, 0.01, "shorter than one cycle"),
        (SINE, 50, "too few points"),
        (0 * SINE + 1, 1, "nothing at the fundamental"),
    ],
)
def test_distortion_needs_a_whole_steady_cycle(signal, fundamental, reason):
    with pytest.raises(SampleError, match=reason):
        measure("thd", TIME, signal, fundamental=fundamental)


def pulse(rise, fall, edge):
    return np.interp(TIME, [rise - edge, rise + edge, fall - edge, fall + edge], [0, 1, 1, 0])


def test_delay_is_between_the_half_way_points_of_either_edge():
    trigger, answer = pulse(5, 25, 2), 3 - 2 * pulse(4.5, 26, 0.2)
    assert measure("delay", TIME, answer, trigger) == approx(-0.5)
    assert measure("delay", TIME, answer, trigger, edge=-1) == approx(1)
    assert measure("delay", TIME, answer, trigger, start=15) == approx(1)
    assert measure("delay", TIME, answer, trigger, level=2.5, after_level=0.25) == approx(0.4)


def test_an_answer_that_is_late_slow_or_absent_needs_a_level():
    trigger, slow = pulse(5, 25, 0.1), 1 - np.exp(-(TIME - 5).clip(0) / 20)
    for answer in (pulse(30, 50, 0.1), pulse(6, 7, 0.1), slow):
        with pytest.raises(SampleError, match="give level"):
            measure("delay", TIME, answer, trigger)
    assert measure("delay", TIME, slow, trigger, level=0.5) == approx(20 * log(2))


def test_a_tuned_stage_has_its_peak_and_both_corners():
    centre, quality = 1.12e6, 50
    tuned = 10 / (1 + quality * (S / centre + centre / S))
    upper = centre * (sqrt(1 + 0.25 / quality**2) + 0.5 / quality)
    assert measure("gain", SWEEP, tuned) == approx(20, abs=0.01)
    assert measure("bandwidth", SWEEP, tuned) == approx(upper, rel=1e-4)
    assert measure("low_corner", SWEEP, tuned) == approx(centre**2 / upper, rel=1e-4)


def test_peaking_is_not_taken_for_the_pass_band():
    peaking = 10 / (1 + S / 5e7 + (S / 1e7) ** 2)
    assert measure("gain", SWEEP, peaking) == approx(20)
    assert measure("gain", SWEEP[60:], peaking[60:]) == approx(20 * log10(abs(peaking[60])))
    assert measure("gain", SWEEP, peaking * S / (S + 30)) == approx(20, abs=0.01)


def test_a_gain_that_only_rises_has_no_pass_band():
    assert measure("gain", SWEEP, S / (S + 30)) == approx(0, abs=1e-6)
    with pytest.raises(SampleError, match="give `at`"):
        measure("gain", SWEEP, S)
