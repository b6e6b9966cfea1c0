"""Margins of any loop, against the roots of its characteristic polynomial."""

from math import atan, degrees, log10

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import brentq
from threadpoolctl import threadpool_limits

from pipeline.spice.failure import SampleError
from pipeline.study.measures import measure

SWEEP = np.logspace(-1, 10, 111)


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield


def response(gain, poles, zeros=(), at=SWEEP):
    s = 1j * np.atleast_1d(at)[:, None]
    return (
        gain * np.prod(1 - s / np.array(zeros), axis=1) / np.prod(1 - s / np.array(poles), axis=1)
    )


def is_stable(gain, poles, zeros):
    above, below = (np.poly(r / 1e4) / np.prod(-r / 1e4) for r in (zeros, poles))
    return (np.roots(np.polyadd(below, gain * above).real).real < 0).all()


def pair(frequency, quality):
    root = frequency * np.exp(1j * np.arccos(-0.5 / quality))
    return [root, root.conjugate()]


def some_roots(random, count, share_on_the_right):
    roots = []
    while len(roots) < count:
        side, size = -1 if random.random() < share_on_the_right else 1, 10 ** random.uniform(1, 7)
        is_pair = random.random() < 0.35
        roots += pair(size, side * 10 ** random.uniform(0, 2.5)) if is_pair else [-side * size]
    return np.array(roots)


def test_the_sign_of_each_margin_is_the_closed_loop_s_stability():
    random, verdicts = np.random.default_rng(0), []
    for _ in range(150):
        poles = some_roots(random, random.integers(2, 7), 0.15)
        zeros = some_roots(random, random.integers(0, len(poles) - 1), 0.3)
        sign = {"sign": 1} if (poles.real > 0).sum() % 2 else {}
        gain = 10 ** random.uniform(0.2, 5) * random.choice([1, -1] if sign else [1])
        loop = response(gain, poles, zeros) * random.choice([1] if sign else [1, -1])
        if abs(loop[-1]) > 1:
            continue
        stable = is_stable(gain, poles, zeros)
        verdicts.append(stable)
        assert (measure("phase_margin", SWEEP, loop, **sign) > 0) == stable
        try:
            margin = measure("gain_margin", SWEEP, loop, **sign)
        except SampleError as error:
            assert ("does not reach" if stable else "unstable at any gain") in error.failure.reason
            continue
        assert (margin > 0) == stable
        for change, flips in ((abs(margin) + 0.3, True), (max(abs(margin) - 0.3, 0), False)):
            changed = {is_stable(gain * 10 ** (d / 20), poles, zeros) for d in (change, -change)}
            assert (changed != {stable}) == flips
    assert min(verdicts.count(True), verdicts.count(False)) > 30


def test_a_real_unstable_pole_needs_the_sign_of_the_loop():
    loop = response(-100, [1e3])  # 100 / (s / p - 1), which feedback makes stable
    with pytest.raises(SampleError, match="its sign matters"):
        measure("phase_margin", SWEEP, loop)
    assert measure("phase_margin", SWEEP, loop, sign=1) == approx(degrees(atan(9999**0.5)), 1e-4)
    assert measure("gain_margin", SWEEP, loop, sign=1) == approx(40)
    assert measure("phase_margin", SWEEP, loop, sign=-1) < 0


def test_with_its_sign_a_loop_that_latches_is_unstable():
    assert measure("phase_margin", SWEEP, response(-100, [-1e3]), sign=-1) == approx(90.57, 1e-4)
    assert measure("phase_margin", SWEEP, response(-100, [-1e3]), sign=1) < 0
    assert measure("gain_margin", SWEEP, response(-100, [-1e3]), sign=1) == approx(-40)


@pytest.mark.parametrize(("capacitors", "stable"), [(1, True), (2, True), (3, False)])
def test_coupling_capacitors_can_make_a_loop_motorboat(capacitors, stable):
    loop = response(100, [-1e3] * capacitors + [-1e6]) * (1j * SWEEP / 1e3) ** capacitors
    lead = capacitors * (90 - degrees(atan((100 ** (2 / capacitors) - 1) ** -0.5)))
    margin = measure("phase_margin", SWEEP, loop)
    assert (margin > 0) == stable
    assert abs(margin) == approx(abs(180 - lead), abs=0.02)


def test_a_resonance_that_peaks_between_two_points_is_found():
    poles = [-10, *pair(1.12e6, 1000)]
    loop = response(1e3, poles)
    assert np.abs(loop[SWEEP > 2e4]).max() < 1
    fu = brentq(lambda f: abs(response(1e3, poles, at=f)[0]) - 1, 1.12e6, 2e6)
    assert measure("fu", SWEEP, loop) == approx(fu, rel=1e-5)
    assert measure("gain_margin", SWEEP, loop) == approx(-20 * log10(1e7 / 1.12e6), abs=0.01)


@pytest.mark.parametrize("delay", [1e-8, 1e-6, 1e-5])
def test_a_delay_costs_its_phase(delay):
    loop = response(1e3, [-100]) * np.exp(-2j * np.pi * SWEEP * delay)
    assert measure("phase_margin", SWEEP, loop) == approx(90.057 - 360e5 * delay, abs=0.01)


def test_a_response_that_cannot_be_resolved_gives_no_margin():
    loop = response(1e3, [-100]) * np.exp(-2j * np.pi * SWEEP * 1e-3)
    with pytest.raises(SampleError, match="sweep with more points"):
        measure("phase_margin", SWEEP, loop)
    assert measure("gain", SWEEP, loop) == approx(60, abs=1e-4)
