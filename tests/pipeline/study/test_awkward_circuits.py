"""Measurements through ngspice, of circuits that sampling finds and designers then measure."""

from math import log, log10, pi, sqrt

import pytest
from pytest import approx

from pipeline.errors import UserError
from pipeline.study.load import load_study
from pipeline.study.measures.phasors import phasor
from pipeline.study.measures.saturation import headroom

MARGINS = {"pm": 'measure = "phase_margin"', "gm": 'measure = "gain_margin"'}
OSCILLATOR = """.param x=1
.model n nmos level=1 vto=0.5 kp=200u lambda=0.05
vdd vdd 0 pwl(0 0 5n 1.8)
l1 vdd a 10n\nl2 vdd b 10n\nr1 vdd a {x}\nr2 vdd b {x}\nc1 a vdd 10p\nc2 b vdd 10.01p
m1 a b s 0 n w=20u l=1u\nm2 b a s 0 n w=20u l=1u\nrs s 0 70"""


def loop(above, below):
    """x times a ratio of polynomials in s."""
    model = f"gain={{x}} num_coeff=[{above}] den_coeff=[{below}] int_ic=[0 0 0]"
    return f".param x=1\nv1 in 0 dc 0 ac 1\na1 in out l\n.model l s_xfer({model})"


def test_a_loop_with_poles_on_the_right_is_unstable(measure):
    (row,) = measure(loop("1", "1e-6 -9.9e-5 0.9999 1"), "ac dec 10 1m 1meg", 1e4, **MARGINS)
    assert row.outputs["pm"] == approx(-93.1, abs=0.2)
    assert "unstable at any gain" in row.failures["gm"].reason


def test_a_conditionally_stable_loop_has_the_nearer_margin(measure):
    rows = measure(loop("1e-4 2e-2 1", "1 3 3 1"), "ac dec 20 1m 100k", 1e7, 1e5, **MARGINS)
    # By Routh and Hurwitz, it is unstable between the roots of (3 + x / 1e4)(3 + x / 50) = 1 + x.
    least = (0.9397 + sqrt(0.9397**2 - 64e-6)) / 4e-6
    for gain, row in zip((1e7, 1e5), rows, strict=True):
        assert row.outputs["gm"] == approx(20 * log10(gain / least), abs=0.01)
        assert (row.outputs["pm"] > 0) == (gain > least)


def test_a_sharp_resonance_measures_as_on_a_fine_sweep(measure):
    cards = (
        ".param x=1\nv1 in 0 dc 0 ac 1\ng1 0 a in 0 1m\nr1 a 0 1g\nc1 a 0 10n\ne1 b 0 a 0 1\n"
        "l1 b c 10u\nc2 c 0 1u\nr2 c 0 {x}\ne2 d 0 c 0 1\nr3 d out 1k\nc3 out 0 0.5n"
    )
    coarse, fine = (measure(cards, f"ac dec {n} 1 10meg", 30, **MARGINS)[0] for n in (10, 500))
    assert coarse.outputs == approx(fine.outputs, abs=0.02)
    assert coarse.outputs["pm"] == approx(-75, abs=1)


def test_an_oscillator_is_measured_once_it_starts_and_not_if_it_never_does(measure):
    outputs = {
        "f": 'measure = "frequency", of = "v(a)"',
        "late": 'measure = "frequency", of = "v(a) - v(b)", start = "350n"',
    }
    alive, dead = measure(OSCILLATOR, "tran 20p 400n", 600, 100, **outputs)
    assert alive.outputs == approx(dict.fromkeys(outputs, 503e6), rel=2e-3)
    assert all("not oscillating" in dead.failures[name].reason for name in outputs)


def test_an_ac_coupled_stage_has_the_gain_of_its_pass_band(measure):
    cards = (
        ".param x=1\nv1 in 0 dc 0 ac 1\nc1 in a 1u\nr1 a 0 10k\n"
        "g1 0 out a 0 10m\nr2 out 0 {x}\nc2 out 0 10p"
    )
    expected = {"gain": 40, "bandwidth": 1e7 / (2 * pi), "low_corner": 100 / (2 * pi)}
    outputs = {name: f'measure = "{name}"' for name in expected}
    assert measure(cards, "ac dec 20 1 10g", 1e4, **outputs)[0].outputs == approx(expected, 1e-4)


def test_decibels_and_magnitudes_measure_as_the_signal_itself(measure):
    cards = ".param x=1\nv1 in 0 dc 0 ac 2\ng1 0 out in 0 1m\nr1 out 0 {x}\nc1 out 0 10p"
    spellings = ["v(out)/v(in)", "vdb(out) - vdb(in)", "vm(out)/vm(in)", "db(v(out)/2)", "vp(out)"]
    outputs = {
        f"{name}{i}": f'measure = "{name}", of = "{of}"'
        for name in ("gain", "bandwidth", "phase_margin")
        for i, of in enumerate(spellings)
    }
    outputs["end"] = 'measure = "gain", at = "10g"'
    (row,) = measure(cards, "ac dec 20 1 10g", 1e6, **outputs)
    expected = {"gain": 60, "bandwidth": 1e5 / (2 * pi), "phase_margin": 90.057}
    expected = {f"{name}{i}": value for name, value in expected.items() for i in range(4)}
    assert row.outputs == approx(expected | {"end": 20 * log10(0.01 / pi)}, rel=1e-4)
    assert all("give the signal itself" in failure.reason for failure in row.failures.values())


@pytest.mark.parametrize("text", ["vm(a)-vm(b)", "vdb(a)*2", "mag(a)^2", "db(a)+3", "v(a)*-1"])
def test_a_sum_of_magnitudes_is_not_taken_for_one_of_signals(text):
    assert phasor(text) == text


@pytest.mark.parametrize("setting", ["", "set sqrnoise", "option sqrnoise"])
def test_noise_is_in_volts_even_if_the_deck_asks_for_squares(measure, setting):
    cards = ".param x=1\nv1 in 0 dc 0 ac 1\nr1 in out {x}"
    analyses = f'{setting}", "' * bool(setting) + "noise v(out) v1 dec 10 1 1meg"
    (row,) = measure(cards, analyses, 1e3, noise='measure = "noise", of = "output"')
    assert row.outputs["noise"] == approx(sqrt(4 * 1.380649e-23 * 300.15 * 1e9), rel=1e-4)


def test_distortion_of_a_square_law(measure):
    cards = ".param x=1\nv1 in 0 sin(0 1 1k)\nb1 out 0 v=v(in) + {x}*v(in)*v(in)"
    outputs = {"found": 'measure = "thd"', "given": 'measure = "thd", fundamental = "1k"'}
    for share, row in zip(
        (0.1, 1e-4), measure(cards, "tran 10u 4m", 0.1, 1e-4, **outputs), strict=True
    ):
        assert row.outputs == approx(dict.fromkeys(outputs, 50 * share), rel=5e-3)


def test_delay_of_an_rc(measure):
    cards = ".param x=1\nv1 in 0 pulse(0 2 1m 1n 1n 15m 1)\nr1 in out {x}\nc1 out 0 1u"
    keys = 'measure = "delay", after = "v(in)"'
    outputs = {"up": keys, "down": f'{keys}, edge = "fall"', "most": f"{keys}, level = 1.8"}
    (row,) = measure(cards, "tran 10u 30m", 1e3, **outputs)
    expected = {"up": log(2) / 1e3, "down": log(2) / 1e3, "most": log(10) / 1e3}
    assert row.outputs == approx(expected, rel=1e-4)


def test_each_dc_result_takes_the_sweep_of_its_kind(measure):
    cards = ".param x=1\nvdd in 0 2\nr1 in out {x} tc1=1m\nr2 out 0 1k\nil out 0 0"
    sweeps = 'dc temp 127 -73 -10", "dc il 0 1m 0.1m", "dc vdd 1 3 0.1'
    outputs = {name: f'measure = "{name}"' for name in ("line_regulation", "load_regulation")}
    outputs["tempco"] = 'measure = "tempco", at = 27'
    outputs["warm"] = 'measure = "tempco", at = 27, start = 27'
    outputs["dc"] = 'measure = "dc", at = 2.55'
    (row,) = measure(cards, sweeps, 1e3, **outputs)
    assert row.outputs == approx(
        {
            "line_regulation": 0.5,
            "load_regulation": 500,
            "tempco": 1e6 * (2 / 1.9 - 2 / 2.1) / 200,
            "warm": 1e6 * (1 - 2 / 2.1) / 100,
            "dc": 1.275,
        }
    )
    (row,) = measure(cards, "dc vdd 1 3 1 il 0 1m 1m", 1e3, **outputs)
    assert "nested" in row.failures["line_regulation"].reason
    assert "temp-sweep" in row.failures["tempco"].reason


def test_rejection_is_referred_to_the_gain_that_another_bench_gives(write_study, simulate):
    amplifier = ".param x=1\nvd d 0 ac {}\nvc c 0 ac {}\ne1 out a d 0 {{x}}\ne2 a 0 c 0 0.01"
    study = """
        variables.x = "1:1000"
        benches.wanted = { deck = "wanted.cir", analyses = ["ac dec 1 1 1k"] }
        benches.common = { deck = "common.cir", analyses = ["ac dec 1 1 1k"] }
        [outputs]
        CMRR = { measure = "cmrr", of = "v(out)", bench = "common", gain = "adm" }
        psrr = { measure = "psrr", of = "v(out)", bench = "common", at = 100 }
        adm = { measure = "gain", of = "v(out)", bench = "wanted" }
    """
    path = write_study(study, wanted=amplifier.format(1, 0), common=amplifier.format(0, 1))
    assert simulate(path, {"x": 1e3})[0].outputs == approx({"CMRR": 100, "psrr": 40, "adm": 60})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('"delay"', "needs `after`"),
        ('"fu", gain = 3', "no setting"),
        ('"thd", after = "a"', "after"),
    ],
)
def test_keys_that_do_not_fit_the_measurement_are_refused(write_study, keys, message):
    study = f'benches.b.deck = "b.cir"\noutputs.y = {{ of = "v(a)", measure = {keys} }}'
    with pytest.raises(UserError, match=message):
        load_study(write_study(study, b="r1 a 0 1"))


@pytest.mark.parametrize("ends", ["d g 0", "0 g d"])
@pytest.mark.parametrize(
    ("model", "sign"),
    [
        ("nmos level=54 version=4.8 vth0=0.7", 1),
        ("pmos level=54 version=4.8 vth0=-0.7", -1),
        ("pmos level=1 vto=-0.7", -1),
        ("nmos level=3 vto=0.7 nfs=1e11 tox=1e-8", 1),
    ],
)
def test_a_wrapped_transistor_is_saturated_only_if_it_conducts(
    write_study, simulate, model, sign, ends
):
    cards = (
        f".param vg=1\n.subckt fet d g s b\nmcore d g s b core w=1u l=1u\n.model core {model}\n"
        f".ends\nvg g 0 {{{sign}*vg}}\nvd d 0 {sign}\nxm1 {ends} 0 fet"
    )
    study = """
        variables.vg = "0:3"
        benches.b.deck = "b.cir"
        outputs.i = { measure = "op", of = "i(vd)" }
        checks.s.saturated = ["XM1", "xm1.mcore", "m.xm1.mcore"]
    """
    weak = 1 if "level=1" in model else 0.7
    rows = simulate(write_study(study, b=cards), *({"vg": vg} for vg in (0.2, weak, 1.2, 3)))
    assert [row.failure is None for row in rows] == [False, True, True, False]
    assert all(len(set(row.margins.values())) == 1 for row in rows)


def test_a_psp_device_has_its_own_names():
    def psp(vgs):
        values = {"ids": 1e-6, "gm": 1e-5, "vgs": vgs, "vds": 0.5, "vth": 0.4, "vdss": 0.2}
        return {f"@n.xm1.nfet[{key}]": value for key, value in values.items()}

    assert headroom(psp(0.6), "xm1") == approx(0.3)
    assert headroom(psp(0), "xm1") == approx(-0.4)
    assert headroom(psp(0), "xm1", off=-0.5) == approx(0.3)
