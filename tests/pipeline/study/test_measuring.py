"""What a study file can ask for, through ngspice."""

from math import log10, sqrt

import pytest
from pytest import approx

from pipeline.errors import UserError
from pipeline.simulation.generation import generate

DIVIDER = ".param r=1k\nv1 in 0 dc 1 ac 1\nr1 in out {r}\nr2 out 0 1k"
HEAD = '[variables]\nr = "1k:3k"\n[benches.b]\ndeck = "b.cir"\n'
VOUT = '[outputs]\nvout = { measure = "op", of = "v(out)" }\n'
MODELS = (
    ".model n nmos level=1 vto=0.5 kp=100u lambda=0.1 gamma=0.4 phi=0.6\n"
    ".model p pmos level=1 vto=-0.7 kp=40u gamma=0.4 phi=0.6\n"
)
STAGE = MODELS + ".param vd=1\nvd d 0 {vd}\nvg g 0 1.5\nm1 d g 0 0 n w=1u l=1u"  # vdsat is 1 V


def test_benches_share_variables_and_formulas_join_their_results(write_study, simulate):
    study = """
        variables.R = "1k:3k"
        parameters = { half = "r / 2", quarter = "half / 2" }
        benches.dc = { deck = "a.cir" }
        benches.ac = { deck = "b.cir", analyses = ["ac dec 1 {r} {10 * r}"] }
        [measures]
        low = { measure = "op", of = "v(out)", bench = "dc" }
        [outputs]
        Gain = { measure = "gain", of = "v(out)", bench = "ac" }
        both = "gain - db(low)"
        again = "both * quarter"
    """
    other = DIVIDER.replace("r=1k", "half=1").replace("{r}", "{half}")
    (result,) = simulate(write_study(study, a=DIVIDER, b=other), {"R": 2e3})
    both = 20 * log10(1.5)
    assert result.outputs == approx({"Gain": 20 * log10(0.5), "both": both, "again": 500 * both})


def test_an_output_is_not_confused_with_what_another_deck_prints(write_study, simulate):
    study = """
        variables.r = "1k:3k"
        benches = { a = { deck = "a.cir" }, b = { deck = "b.cir" } }
        outputs.x = { measure = "op", of = "v(out)", bench = "b" }
    """
    prints = f"{DIVIDER}\n.control\nop\nlet x = 42\nprint x\n.endc"
    (result,) = simulate(write_study(study, a=prints, b=DIVIDER), {"r": 3e3})
    assert result.outputs == approx({"x": 0.25})


def test_a_deck_s_own_analyses_and_meas_lines_serve_a_study(write_study, simulate):
    cards = f"{DIVIDER}\n.ac dec 2 1 10\n.tran 1u 10u\n.meas tran top max v(out)"
    outputs = '[outputs]\ntop = "top"\ngain = { measure = "gain", of = "v(out)" }\nno = "ln(-top)"'
    (result,) = simulate(write_study(HEAD + outputs, b=cards), {"r": 3e3})
    assert result.outputs == approx({"top": 0.25, "gain": 20 * log10(0.25)})
    assert "not a finite number" in result.failures["no"].reason


@pytest.mark.parametrize("script", ["run", "op\nprint v(out)"])
def test_what_a_script_alters_holds_for_every_analysis(write_study, simulate, script):
    cards = (
        f"{DIVIDER}\n.dc v1 0 1 0.5\n.tran 1u 10u\n.meas tran a max v(out)\n.meas dc b max v(out)\n"
        f".control\nalter r2=3k\n{script}\n.endc"
    )
    (result,) = simulate(write_study(HEAD, b=cards), {"r": 1e3})
    printed = {"v(out)": 0.75} if "print" in script else {}
    assert result.outputs == approx({"a": 0.75, "b": 0.75, **printed})


def test_an_implied_operating_point_follows_the_set_up(write_study, simulate):
    study = f'{HEAD}analyses = ["alter r2=3k", "ac dec 1 1 10"]\n{VOUT}'
    (result,) = simulate(write_study(study, b=DIVIDER), {"r": 1e3})
    assert result.outputs == approx({"vout": 0.75})


@pytest.mark.parametrize("own", ["", ".temp 50", ".options temp=50"])
def test_temperature_and_supply_vary(write_study, simulate, own):
    cards = f".param vdd=1\nv1 in 0 {{vdd}}\nr1 in out 1k tc1=0.01\nr2 out 0 1k\n{own}"
    study = f'variables = {{ temp = "-40:125", vdd = "1:5" }}\nbenches.b.deck = "b.cir"\n{VOUT}'
    results = simulate(
        write_study(study, b=cards), {"temp": 127, "vdd": 3}, {"temp": -23, "vdd": 5}
    )
    assert [result.outputs["vout"] for result in results] == approx([1, 5 / 1.5])


def test_settings_overrule_the_deck_s(write_study, simulate):
    cards = DIVIDER.replace("{r}", "{r} tc1=0.01") + "\n.options TNOM = 27 rshunt=1"
    settings = "[simulator]\noptions = { tnom = -73, rshunt = false, noopiter = true }\n"
    (result,) = simulate(write_study(HEAD + VOUT + settings, b=cards), {"r": 1e3})
    assert result.outputs == approx({"vout": 1 / 3})


def test_the_study_s_timeout_ends_a_sample(write_study, simulate):
    study = f'{HEAD}analyses = ["tran 1n 2m"]\n{VOUT}[simulator]\ntimeout = "200m"'
    (result,) = simulate(write_study(study, b=DIVIDER), {"r": 1e3})
    assert result.failure.kind == "timeout"


def test_a_failed_check_drops_the_sample_and_shows_the_values(write_study, simulate):
    path = write_study(f'{HEAD}{VOUT}[checks]\nroom = "vout > 0.3"', b=DIVIDER)
    bad, good = simulate(path, {"r": 3e3}, {"r": 1e3})
    assert (bad.outputs, bad.reason) == ({}, "check room (vout > 0.3) failed: vout = 0.25")
    assert good.outputs == approx({"vout": 0.5})


def test_saturation_is_checked_with_its_margin_in_each_bench(write_study, simulate):
    study = """
        variables.vd = "0:3"
        benches = { high = { deck = "high.cir" }, Low = { deck = "low.cir" } }
        outputs.id = { measure = "op", of = "@m1[id]", bench = "high" }
        checks.high = { saturated = ["M1"], bench = "high" }
        checks.low = { saturated = ["M1"], bench = "Low", margin = "100m" }
    """
    path = write_study(study, high=STAGE.replace("{vd}", "{vd+1}"), low=STAGE)
    good, bad = simulate(path, {"vd": 1.15}, {"vd": 1.05})
    assert not good.reason
    assert bad.reason.startswith("check low") and bad.reason.endswith("= 0.05")


def test_derived_widths_are_those_of_the_square_law(write_study, simulate):
    cards = (
        f"{MODELS}.param wn=1u wp=1u\nvdd d 0 3\n"
        "m1 d d 0 0 n w={wn} l=2u\nm2 0 0 d d p w={wp} l=1u m=2"
    )
    study = """
        variables = { i = "1u:1m:log", vgs = "0.5:2" }
        benches.b.deck = "b.cir"
        widths.wn = { device = "M1", type = "n", id = "i", vgs = "vgs", vds = 2, vsb = 1 }
        widths.wp = { device = "m2", type = "p", id = "2 * i", vgs = "vgs", vds = 2, vsb = 1 }
        [outputs]
        n = "wn"
        p = { measure = "op", of = "@m2[w]" }
    """
    points = {"i": 1e-4, "vgs": -1}, {"i": 1e-4, "vgs": 1.5}
    off, on = simulate(write_study(study, b=cards), *points)
    body = 0.4 * (sqrt(1.6) - sqrt(0.6))
    wn = 2e-6 * 1e-4 / (50e-6 * (1 - body) ** 2 * 1.2)
    wp = 1e-6 * 1e-4 / (20e-6 * (0.8 - body) ** 2)
    assert on.outputs == approx({"n": wn, "p": wp}, rel=1e-5)
    assert off.failure.kind == "width" and "no value of wn" in off.reason


@pytest.mark.parametrize(
    ("cards", "rest", "message"),
    [
        ("q1 out in 0 nomodel", VOUT, r"find model .nomodel.*line 6 of b\.cir"),
        ("r3 out 0 {missing}", VOUT, r"line 6 of b\.cir.*Undefined parameter \[missing\]"),
        ("x1 out 0 nosuch", VOUT, "unknown subckt.*nosuch"),
        ("", VOUT.replace("v(out)", "v(typo)"), r"vout: cannot read v\(typo\).*typo"),
        ("", 'outputs.g = { measure = "op", of = "@r1[gm]" }', r"@r1\[gm\].*no such parameter"),
        ("", VOUT + '[checks]\nsat = { saturated = ["m9"] }', "check sat.*no MOS device m9"),
        ("", f'analyses = ["ac dek 10 1 1k"]\n{VOUT}', "ngspice rejects b.cir"),
    ],
)
def test_the_trial_shows_a_mistake_in_ngspice_s_words(write_study, tmp_path, cards, rest, message):
    text = rest + "\n" + HEAD if rest.startswith("outputs") else HEAD + rest
    with pytest.raises(UserError, match=message):
        generate(write_study(text, b=f"{DIVIDER}\n{cards}"), tmp_path / "out", jobs=1)
    assert not list((tmp_path / "out").glob("[!.]*"))
