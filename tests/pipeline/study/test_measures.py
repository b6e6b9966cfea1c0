"""Each built-in measurement, through ngspice, on a circuit with a closed form."""

from math import atan, degrees, exp, hypot, log, log10, pi, sqrt

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import brentq

from pipeline.study import measures

BOLTZMANN = 1.380649e-23
POLES = (1e3, 1e5, 1e6)
THREE_POLES = "\n".join(
    [".param x=1", "v1 in 0 dc 0 ac 1", "e0 n0 0 in 0 {x}", "eout out 0 n3 0 1"]
    + [
        f"r{i} n{i} p{i} 1\nc{i} p{i} 0 {1 / (2 * pi * pole)}\ne{i + 1} n{i + 1} 0 p{i} 0 1"
        for i, pole in enumerate(POLES)
    ]
)
RC = ".param x=1\nv1 in 0 dc 0 ac 1 pwl(0 0 1m 0 1.000001m {x})\nr1 in out 1k\nc1 out 0 1u"
LOW_PASS = ".param x=1\nv1 in 0 dc 0 ac 1\nr1 in out {x * 1k}\nc1 out 0 1u"
RLC = ".param x=1\nv1 in 0 ac 1 pwl(0 0 1n {x})\nr1 in a 400\nl1 a out 1\nc1 out 0 1u"  # zeta 0.2
LOOP = {name: f'measure = "{name}"' for name in ("gain", "fu", "phase_margin", "gain_margin")}


def test_one_pole_gives_gain_bandwidth_fu_and_phase_margin(measure):
    cards = ".param x=1\nv1 in 0 ac 1\ng1 0 out in 0 {x}\nr1 out 0 1k\nc1 out 0 1n"
    more = {"bandwidth": 'measure = "bandwidth"', "high": 'measure = "gain", at = "333k"'}
    (result,) = measure(cards, "ac dec 10 1 1g", 0.02, **LOOP, **more)
    pole = 1 / (2 * pi * 1e-6)
    assert result.outputs == approx(
        {
            "gain": 20 * log10(20),
            "high": 20 * log10(20 / hypot(1, 333e3 / pole)),
            "bandwidth": pole,
            "fu": pole * sqrt(399),
            "phase_margin": 180 - degrees(atan(sqrt(399))),
        },
        rel=3e-4,
    )
    assert "does not reach -180" in result.failures["gain_margin"].reason


@pytest.mark.parametrize("start", ["1", "3k"], ids=["from below the poles", "from above one"])
def test_three_pole_loops_have_their_margins_whether_inverting_or_unstable(measure, start):
    def lag(f):
        return sum(degrees(atan(f / pole)) for pole in POLES)

    def loss(f):
        return sum(20 * log10(hypot(1, f / pole)) for pole in POLES)

    gains = (100, -100, 1e4, -1e4)
    results = measure(THREE_POLES, f"ac dec 10 {start} 1g", *gains, **LOOP)
    for gain, result in zip(gains, results, strict=True):
        level = 20 * log10(abs(gain))
        fu = brentq(lambda f, level=level: loss(f) - level, 1, 1e9)
        half_turn = brentq(lambda f: lag(f) - 180, 1, 1e9)
        assert result.outputs["fu"] == approx(fu, rel=3e-4)
        assert result.outputs["phase_margin"] == approx(180 - lag(fu), abs=0.02)
        assert result.outputs["gain_margin"] == approx(loss(half_turn) - level, abs=0.01)
        assert (result.outputs["phase_margin"] < 0) == (abs(gain) == 1e4)


@pytest.mark.parametrize(
    ("gain", "reason"), [(0.5, "never exceeds 1"), (1e15, "still above 1 at the end")]
)
def test_without_a_unity_crossing_the_other_outputs_are_kept(measure, gain, reason):
    (result,) = measure(THREE_POLES, "ac dec 10 1 1g", gain, **LOOP)
    assert result.outputs["gain"] == approx(20 * log10(gain), abs=1e-4)
    assert result.failures.keys() == {"fu", "phase_margin"}
    assert all(reason in failure.reason for failure in result.failures.values())


def test_a_sweep_that_misses_the_answer_gives_a_reason(measure):
    outputs = {"bandwidth": 'measure = "bandwidth"', "gain": 'measure = "gain", at = "1meg"'}
    (result,) = measure(LOW_PASS, "ac dec 10 1 10", 1, **outputs)
    assert "does not fall by 3 dB" in result.failures["bandwidth"].reason
    assert "outside the sweep" in result.failures["gain"].reason


def test_a_linear_sweep_from_zero_measures_as_a_log_sweep_does(measure):
    cards = ".param x=1\nv1 in 0 ac 1\ng1 out 0 in 0 {x}\nr1 out 0 1k\nc1 out 0 1u"
    more = {"bandwidth": 'measure = "bandwidth"', "low": 'measure = "gain", at = 5'}
    (result,) = measure(cards, "ac lin 501 0 5k", 0.02, **LOOP, **more)
    pole = 1e3 / (2 * pi)
    assert result.outputs["low"] == approx(20 * log10(20 / hypot(1, 5 / pole)), abs=1e-3)
    assert result.outputs["bandwidth"] == approx(pole, rel=1e-4)
    assert result.outputs["phase_margin"] == approx(180 - degrees(atan(sqrt(399))), abs=0.01)


def test_gain_at_a_single_frequency(measure):
    outputs = {"first": 'measure = "gain"', "named": 'measure = "gain", at = "1k"'}
    (result,) = measure(LOW_PASS, "ac lin 1 1k 1k", 1, **outputs, fu='measure = "fu"')
    assert result.outputs == approx(dict.fromkeys(outputs, -20 * log10(hypot(1, 2 * pi))))


def test_an_rc_step_gives_slew_settling_and_no_overshoot_either_way(measure):
    outputs = {
        "slew": 'measure = "slew"',
        "early": 'measure = "slew", low = 0.2, high = 0.5, step = "x", stop = "2m"',
        "settling": 'measure = "settling", start = "1m"',
        "fine": 'measure = "settling", start = "1m", tolerance = "1m"',
        "overshoot": 'measure = "overshoot"',
    }
    for step, result in zip((2, -2), measure(RC, "tran 10u 21m", 2, -2, **outputs), strict=True):
        expected = {
            "slew": 0.8 * step / (1e-3 * log(9)),
            "early": 0.3 * step / (1e-3 * log(0.8 / 0.5)),
            "settling": 1e-3 * log(100),
            "fine": 1e-3 * log(1000),
            "overshoot": 0,
        }
        assert result.outputs == approx(expected, rel=2e-4, abs=1e-9)


def test_a_current_limited_follower_slews_at_i_over_c(measure):
    cards = ".param x=1\nv1 in 0 pwl(0 0 1n 1)\nb1 0 out i={x}*tanh(100*v(in,out))\nc1 out 0 1n"
    (result,) = measure(cards, "tran 10n 20u", 1e-4, slew='measure = "slew"')
    assert result.outputs["slew"] == approx(1e5, rel=1e-4)


def test_a_ringing_step_gives_overshoot_and_its_last_entry_into_the_band(measure):
    outputs = {"overshoot": 'measure = "overshoot"', "settling": 'measure = "settling"'}
    time = np.linspace(0, 0.08, 800_001)
    damped = 1e3 * sqrt(1 - 0.2**2)
    error = np.exp(-200 * time) * (np.cos(damped * time) + 200 / damped * np.sin(damped * time))
    expected = {"overshoot": 100 * exp(-200 * pi / damped), "settling": time[abs(error) > 0.01][-1]}
    for result in measure(RLC, "tran 10u 80m", 1, -3, **outputs):
        assert result.outputs == approx(expected, rel=1e-3)


@pytest.mark.parametrize(("cards", "stop"), [(RC, "3m"), (RC, "5m"), (RLC, "3.3m"), (RLC, "9.7m")])
def test_a_transient_cut_short_gives_no_number_that_needs_the_final_value(measure, cards, stop):
    outputs = {name: f'measure = "{name}"' for name in ("slew", "settling", "overshoot")}
    (result,) = measure(cards, f"tran 10u {stop}", 1, **outputs)
    assert not result.outputs
    assert all("has not settled" in failure.reason for failure in result.failures.values())


def test_steps_that_are_not_there_give_reasons(measure):
    outputs = {
        "flat": 'measure = "slew", stop = "0.5m"',
        "short": 'measure = "slew", step = 5',
        "late": 'measure = "slew", start = 1',
        "past": 'measure = "average", stop = 1',
        "backwards": 'measure = "slew", low = 0.9, high = 0.1',
        "percent": 'measure = "settling", tolerance = 2',
        "still": 'measure = "frequency"',
    }
    (result,) = measure(RC, "tran 10u 21m", 1, **outputs)
    reasons = {name: failure.reason for name, failure in result.failures.items()}
    assert "ends where it began" in reasons["flat"]
    assert "does not get to 90%" in reasons["short"]
    assert "outside the transient" in reasons["late"]
    assert "outside the transient" in reasons["past"]
    assert "0 < low < high" in reasons["backwards"]
    assert "between 0 and 1" in reasons["percent"]
    assert "not oscillating" in reasons["still"]


def test_a_sine_gives_frequency_average_and_swing(measure):
    outputs = {name: f'measure = "{name}"' for name in ("frequency", "average", "swing")}
    (result,) = measure(".param x=1\nv1 out 0 sin(1 2 {x})", "tran 1u 5m", 2e3, **outputs)
    assert result.outputs == approx({"frequency": 2e3, "average": 1, "swing": 4}, rel=1e-4)


def test_ringing_on_the_edges_adds_no_cycles():
    time = np.linspace(0, 10, 20_001)
    signal = np.sin(2 * pi * time) + 0.2 * np.sin(2 * pi * 25 * time)
    assert measures.measure("frequency", time, signal) == approx(1, rel=1e-3)


def test_offset_of_a_follower(measure):
    cards = ".param x=1\nv1 in 0 1\nvos in p {x}\ne1 out 0 p out 1000"
    (result,) = measure(cards, "op", 5e-3, offset='measure = "offset", of = "v(in) - v(out)"')
    assert result.outputs["offset"] == approx(1 - 0.995 * 1000 / 1001, rel=1e-9)


def test_power_is_what_the_named_sources_deliver(measure):
    cards = (
        ".param x=1\nvdd p 0 3\nvss n 0 -2\nr1 p n {x}\nvref m 0 1\nr2 p m 1k\ni1 0 q 1m\nr3 q 0 2k"
    )
    sources = {"rails": "vdd, VSS", "net": "vdd vss vref", "current": "i1"}
    outputs = {name: f'measure = "power", of = "{of}"' for name, of in sources.items()}
    (result,) = measure(cards, "op", 500, **outputs)
    assert result.outputs == approx({"rails": 0.056, "net": 0.054, "current": 0.002})


def test_noise_of_an_rc_is_kt_over_c(measure):
    outputs = {"out": 'measure = "noise", of = "output"', "in": 'measure = "noise", of = "input"'}
    (result,) = measure(LOW_PASS, "noise v(out) v1 dec 40 1m 100meg", 1, **outputs)
    assert result.outputs["out"] == approx(sqrt(BOLTZMANN * 300.15 / 1e-6), rel=1e-3)
    assert result.outputs["in"] == approx(sqrt(4 * BOLTZMANN * 300.15 * 1e3 * 1e8), rel=0.03)


def test_operating_point_values_are_those_before_the_transient(measure):
    cards = (
        ".param x=1\n.model n nmos level=1 vto=0.5 kp=100u\nvd d 0 3\n"
        "vg g 0 dc {x} pwl(0 {x} 1u 3)\nm1 d g 0 0 n w=10u l=1u"
    )
    outputs = {name: f'measure = "op", of = "@M1[{name}]"' for name in ("id", "gm", "vdsat")}
    (result,) = measure(cards, "tran 0.1u 2u", 1.3, **outputs)
    assert result.outputs == approx({"id": 0.5e-3 * 0.8**2, "gm": 0.8e-3, "vdsat": 0.8}, rel=1e-6)
