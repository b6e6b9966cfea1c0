"""Decks as designers write them give the numbers of their closed forms."""

import math

import pytest
from pytest import approx

from pipeline.errors import UserError
from pipeline.simulation.simulations import Simulations
from pipeline.study.load import load_study

RC = """* low-pass
.param r=1k
v1 in 0 dc 0 ac 1 pulse(0 1 0 1n 1n 1 2)
r1 in out {r}
c1 out 0 1µ
"""
CORNER = 1 / (2 * math.pi * 2e-3)  # at r = 2k
HALF_TIME = math.log(2) * 2e-3


def test_meas_cards_of_several_analyses_are_all_outputs(write, simulate):
    cards = """.ac dec 200 1 10k
.tran 10u 10m
.meas ac f3 when vdb(out)=-3.0103
.MEASURE TRAN Half WHEN v(out)=0.5
.meas tran twice param='2*half'
.end"""
    (result,) = simulate(write(RC + cards), 2e3)
    wanted = {"f3": CORNER, "half": HALF_TIME, "twice": 2 * HALF_TIME}
    assert result.outputs == approx(wanted, rel=1e-3)


def test_a_schematic_editors_export_runs_unchanged(write, simulate, tmp_path):
    deck = write(f"""** sch_path: /home/me/rc.sch
**.subckt rc
V1 in GND dc 0 ac 1
R1 in out 'R' m=1
C1 out GND 1u m=1
**** begin user architecture code
.param R = 1k
.option savecurrents
.control
  save all
  set color0=white
  op
  remzerovec
  write {tmp_path}/rc.raw
  set appendwrite
  ac dec 200 1 10k
  plot vdb(out) xlimit 1 1k
  meas ac f3 WHEN vdb(out)=-3.0103 ; the corner
  let tau = 1/(2*pi*f3)
  print tau
  print v(out)
  echo "corner: $&f3"
  wrdata {tmp_path}/rc.txt v(out)
  quit 0
.endc
**** end user architecture code
**.ends
.GLOBAL GND
.end
""")
    first, second = simulate(deck, 2e3, 4e3)
    assert first.outputs == approx({"f3": CORNER, "tau": 2e-3}, rel=1e-3)
    assert second.outputs["tau"] == approx(4e-3, rel=1e-3)
    assert list(tmp_path.iterdir()) == [deck]


def test_a_script_that_runs_the_dot_cards_gives_both_kinds_of_result(write, simulate):
    cards = ".tran 10u 10m\n.meas tran half when v(out)=0.5\n"
    script = ".control\nrun\nmeas tran top max v(out)\n.endc\n"
    (result,) = simulate(write(RC + cards + script), 2e3)
    assert result.outputs == approx({"half": HALF_TIME, "top": 1 - math.exp(-5)}, rel=1e-3)


def test_a_lone_op_card_gives_the_operating_point(write, simulate):
    (result,) = simulate(write("t\n.param r=1\ni1 0 a 2m\nr1 a 0 {r}\n.op\n.end\n"), 500)
    assert list(result.outputs.values()) == approx([1])


@pytest.mark.parametrize(
    ("script", "wanted"),
    [
        (
            "foreach v 1 2\nalter v1 dc=$v\nop\nprint v(out)\nend",
            {"v(out)": 0.25, "v(out)_2": 0.5},
        ),
        ("ac lin 1 1 1\nprint v(out)", {"real(v(out))": 0.25, "imag(v(out))": 0}),
        ("op\nprint v(out) > out.txt", {"v(out)": 0.25}),
        ("op\nlet r = v(out)\nprint r", {"r_out": 0.25}),
        ("op\nlet a = 2*rr\nprint a", {"a": 6000}),
        ("if $?sharedmode\nrusage\nelse\nop\nprint v(out)\nend", {"v(out)": 0.25}),
        ("op\nif $?batchmode\nprint v(out)\nelse\nplot v(out)\nend", {"v(out)": 0.25}),
        ("op\nforeach a 1 2\nplot v(out)\nend\nprint v(out)", {"v(out)": 0.25}),
        ("let n = 0\nop\nlet n = n + v(out)\nprint n", {"n": 0.25}),
    ],
)
def test_a_script_gives_the_same_whatever_ran_before(divider, simulate, script, wanted):
    _, result = simulate(divider(script, ".csparam rr={r}"), 1e3, 3e3)
    assert result.outputs == approx(wanted)
    assert not result.reason


def test_a_failed_meas_is_a_failure_and_not_its_own_threshold(divider, simulate):
    script = "dc v1 0 1 0.1\nmeas dc at when v(out)=0.4 rise=1\nmeas dc top max v(out)"
    good, bad = simulate(divider(script), 1e3, 3e3)
    assert good.outputs == approx({"at": 0.8, "top": 0.5})
    assert bad.outputs == approx({"top": 0.25})
    assert "out of interval" in bad.failures["at"].reason


def test_a_failed_meas_card_fails_those_built_on_it(write, simulate):
    cards = ".tran 10u 2m\n.meas tran half when v(out)=0.5\n.meas tran twice param='2*half'\n"
    good, bad = simulate(write(RC + cards + ".meas tran top max v(out)\n"), 1e3, 1e4)
    assert list(good.outputs) == ["half", "twice", "top"]
    assert (list(bad.outputs), list(bad.failures)) == (["top"], ["half", "twice"])


def test_only_the_named_parameter_is_set(write, simulate):
    deck = write("""parameters
.PARAM Rs=10k vv=1
* a comment between
+ v=0.05 twice = {2 * v}  $ and one after
va a 0 {v}
vb b 0 {vv}
vc c 0 {twice}
vd d 0 {Rs}
.control
op
print v(a) v(b) v(c) v(d)
.endc""")
    assert list(simulate(deck, 3, name="v")[0].outputs.values()) == approx([3, 1, 6, 1e4])
    assert list(simulate(deck, 3, name="RS")[0].outputs.values()) == approx([0.05, 1, 0.1, 3])


@pytest.mark.parametrize("name", ["rr", "old", "idle"])
def test_a_parameter_that_sets_nothing_is_refused_before_any_simulation(divider, name):
    with pytest.raises(UserError, match=name):
        load_study(divider(cards="* .param old=1\n.param idle=1"), [f"{name}=1:2"])


def test_includes_and_sections_resolve_from_a_folder_with_capitals_and_spaces(write, simulate):
    write(
        ".lib FF\n.param k=1\n.endl\n.LIB tt\n.param k=2\n.include parts/load.sp\n.ENDL tt\n",
        "My PDK/Corners.lib",
    )
    write(".subckt load a b size=1\nr1 a b {k*size}\n.ends\n", "My PDK/parts/load.sp")
    write("i1 0 out 1µ\n", "My Work/Bias Source.inc")
    deck = """top
.lib "../My PDK/Corners.lib" TT
.inc 'Bias Source.inc'
.param r=1
X1 out 0 LOAD size={r}
.control
op
print v(out)
.endc"""
    assert simulate(write(deck, "My Work/Top.CIR"), 1e6)[0].outputs == approx({"v(out)": 2})


def test_a_data_file_is_read_from_the_decks_folder(divider, write, simulate):
    write("0 3\n1 3\n", "wave.txt")
    cards = 'a1 %v([w]) src\n.model src filesource(file="wave.txt" amploffset=[0] amplscale=[1])'
    (result,) = simulate(divider("tran 1m 10m\nmeas tran top max v(w)", cards), 1e3)
    assert result.outputs == approx({"top": 3})


@pytest.mark.parametrize(
    ("card", "command"),
    [
        ("", ""),
        (".temp 50", ""),
        (".options temp=50", ""),
        ("", "option temp=50"),
        ("", "set temp=50"),
    ],
)
def test_a_varied_temperature_replaces_the_decks_own(divider, simulate, card, command):
    deck = divider(f"{command}\nop\nprint v(t)", f"i1 0 t 1\nrt t 0 1 tc1=0.01\n{card}")
    results = simulate(deck, 127, -23, name="temp")
    assert [result.outputs["v(t)"] for result in results] == approx([2, 0.5])


def test_the_spiceinit_beside_the_deck_sets_the_dialect(divider, write, simulate):
    write("set ngbehavior=ps\n", ".spiceinit")
    write(".subckt half a b params: k=1\ne1 b 0 value={if(v(a)>0, k*v(a), 0)}\n.ends\n", "a.lib")
    deck = divider("op\nprint v(h)", ".lib a.lib\nx1 out h half params: k=2")
    assert simulate(deck, 3e3)[0].outputs == approx({"v(h)": 0.5})


@pytest.mark.parametrize(
    ("script", "cards"),
    [
        ("op\nprint v(n)", ".param x=agauss(0,1,1)\nvn n 0 {x}"),
        ("op\nprint v(n)", ".option seed=7\nvn n 0 {agauss(0,1,1)}"),
        ("op\nlet n = sgauss(0)\nprint n", ""),
        ("op\nlet n = sunif(0)\nprint n", ""),
        ("tran 1n 20n\nmeas tran n rms v(n)", "vn n 0 dc 0 trrandom(2 1n 0 1)"),
    ],
)
def test_random_numbers_follow_the_samples_seed_alone(divider, script, cards):
    study = load_study(divider(script, cards), ["r=1:2"])
    with Simulations(study, jobs=1) as simulations:
        a, b, again = (simulations.attempt({"r": 1}, seed).outputs for seed in (5, 6, 5))
    with Simulations(study, jobs=1) as simulations:
        assert simulations.attempt({"r": 1}, 6).outputs == b
    assert a == again != b


def test_each_sample_has_transient_noise_of_its_own(divider, simulate):
    deck = divider("tran 1n 20n\nmeas tran n rms v(n)", "vn n 0 dc 0 trnoise(1 1n 0 0)")
    assert len({result.outputs["n"] for result in simulate(deck, 1, 1, 1)}) == 3


@pytest.mark.parametrize(
    ("name", "script"),
    [("r", "alterparam R=5\nreset\nop"), ("temp", "foreach t 0 85\nset temp=$t\nop\nend")],
)
def test_a_variable_that_the_script_overrules_is_refused(divider, name, script):
    with pytest.raises(UserError, match=r"sets .* itself"):
        load_study(divider(f"{script}\nprint v(out)"), [f"{name}=1:2"])


def test_a_subcircuits_own_parameter_varies_unless_an_instance_sets_it(divider, simulate):
    load = ".subckt load a\n.param w=1\nr1 a 0 {w}\n.ends\nx1 out load"
    assert simulate(divider(cards=load), 500, name="w")[0].outputs == approx({"v(out)": 0.25})
    with pytest.raises(UserError, match="line 10: this line sets w"):
        load_study(divider(cards=f"{load} w=3"), ["w=1:2"])


@pytest.mark.parametrize("script", ["alter r2 3k\nrun", "alter r2 3k\nop", "alter r2 3k"])
def test_meas_cards_see_what_the_script_altered(divider, simulate, script):
    cards = ".tran 1u 9u\n.dc v1 0 1 0.1\n.meas tran a max v(out)\n.meas dc b max v(out)"
    assert simulate(divider(script, cards), 1e3)[0].outputs == approx({"a": 0.75, "b": 0.75})


def test_includes_are_found_along_the_sourcepath(divider, write, simulate, tmp_path, monkeypatch):
    monkeypatch.setenv("KIT", str(tmp_path / "Kit"))
    write("setcs sourcepath = ( $sourcepath $KIT/models )\n", ".spiceinit")
    write("r3 out 0 500\n", "Kit/models/load.inc")
    (result,) = simulate(divider(cards=".include load.inc"), 1e3)
    assert result.outputs == approx({"v(out)": 0.25})
