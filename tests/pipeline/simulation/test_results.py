"""A result is known by the line that makes it; a component's value by its name."""

import math

import pytest
from pytest import approx

from pipeline.errors import UserError
from pipeline.simulation.generation import generate
from pipeline.simulation.simulations import Simulations
from pipeline.study.load import load_study

KICAD = """.title KiCad schematic
V1 /in GND DC 3 AC 1
R1 /in Net-_R2-Pad2_ 1k
R2 /out Net-_R2-Pad2_ 1k
R3 /out GND 1k
M1 d /in GND GND n w=10u l=1u
Vd d GND 5
X1 /in e load size=1
Ve e GND 0
.model n nmos level=1 vto=1 kp=100u
.subckt load a b size=1
Rin a b {size*1k}
Rtop a b 1k
.ends
.op
.end
"""
KICAD_STUDY = """[benches.b]
deck = "my.cir"
[outputs]
out = { measure = "op", of = "v(/out)" }
across = { measure = "op", of = "v(/in, Net-_R2-Pad2_)" }
id = { measure = "op", of = "-i(vd)" }
ie = { measure = "op", of = "i(ve)" }
"""


def test_each_way_to_report_has_a_column_named_after_its_source(divider, simulate):
    script = """op
let a = 2*v(out)
let b = 3*v(out)
let c1 = 4*v(out)
let d = 5*v(out)
set kept = $&d
echo $&a
echo "in volts, b is $&b" >> log.txt
echo "d = $kept"
wrdata one.txt c1
if v(out) > 0.4
print v(in)
else
print i(v1)
end
print v(out) - v(in)"""
    high, low = simulate(divider(script), 1e3, 3e3)
    shared = {"a": 2, "b": 3, "kept": 5, "c1": 4}
    assert high.outputs == approx(
        {k: v / 2 for k, v in shared.items()} | {"v(in)": 1, "v(out) - v(in)": -0.5}
    )
    assert low.outputs == approx(
        {k: v / 4 for k, v in shared.items()} | {"i(v1)": -2.5e-4, "v(out) - v(in)": -0.75}
    )


def test_times_and_swings_have_every_digit(write, simulate):
    cards = "ramp\n.param r=1\nv1 a 0 pwl(0 0 3 {r})\n.tran 0.1 3\n.meas tran card when v(a)=1\n"
    script = """.control
run
meas tran once when v(a)=1
meas tran between trig v(a) val=1 rise=1 targ v(a) val=2 rise=1
meas tran swing pp v(a)
.endc"""
    (result,) = simulate(write(cards + script), math.pi)
    wanted = dict.fromkeys(["card", "once", "between"], 3 / math.pi) | {"swing": math.pi}
    assert result.outputs == approx(wanted, rel=1e-12)


def test_dot_lines_inside_a_script_count_as_in_ngspice(divider, write, simulate):
    write("alter r2 3k\n", "steps.inc")
    script = ".options savecurrents\n.include steps.inc\ntran 1u 9u\nmeas tran top max @r2[i]"
    assert simulate(divider(script), 1e3)[0].outputs == approx({"top": 2.5e-4})


def test_a_sweep_of_temperature_runs_on_a_model_that_follows_it(divider, simulate):
    cards = "r3 out 0 warm\n.model warm r r='10*temper'\nd1 0 out d\n.model d d"
    (result,) = simulate(
        divider("dc temp 10 100 10\nlet top = vecmax(v(out))\nprint top", cards), 1e3
    )
    assert result.outputs == approx({"top": 1 / 3}, rel=1e-4)
    assert result.devices


def test_an_analysis_may_stop_and_resume(divider, simulate):
    script = "stop when time = 2u\ntran 1u 4u\nalter r2 3k\nresume\nmeas tran top max v(out)"
    assert simulate(divider(script), 1e3)[0].outputs == approx({"top": 0.75})


def test_dot_analyses_that_give_single_numbers_all_report(write, simulate):
    deck = "rc\n.param r=1\nv1 in 0 dc 1 ac 1\nr1 in out {r}\nc1 out 0 1u\n.tf v(out) v1\n"
    (result,) = simulate(write(f"{deck}.pz in 0 out 0 vol pol\n.noise v(out) v1 lin 9 1 2\n"), 1e3)
    assert result.outputs["transfer_function"] == approx(1)
    assert result.outputs["real(pole(1))"] == approx(-1e3)
    assert result.outputs["onoise_total"] == approx(4.07e-9, rel=1e-2)


def test_results_of_one_name_are_named_by_bench_and_have_units(divider, write, tmp_path):
    for volts in (1, 2, 3):
        deck = divider(f"alter v1 dc={volts}\nop\nlet p = -v(in)*i(v1)\nprint p")
        deck.rename(tmp_path / f"{volts}.cir")
    benches = "".join(f'[benches.V{n}]\ndeck = "{n}.cir"\n' for n in (1, 2, 3))
    study = write(benches, "study.toml")
    dataset = generate(study, tmp_path / "out", vary=["r=1k:3k"], train=2, test=0, jobs=1)
    assert [(o.name, o.unit) for o in dataset.outputs] == [(f"p_v{n}", "W") for n in (1, 2, 3)]
    assert dataset.inputs[0].unit == "ohm"
    r, *powers = map(float, (tmp_path / "out/train.csv").read_text().split()[1].split(","))
    assert powers == approx([volts**2 / (r + 1e3) for volts in (1, 2, 3)])


def test_a_kicad_export_is_varied_and_measured_by_its_own_names(write):
    write(KICAD)
    names = ["R1", "V1", "m1.w", "m1.m", "X1.size", "x1.rtop"]
    study = load_study(write(KICAD_STUDY, "study.toml"), [f"{name}=1:2" for name in names])
    assert study.defaults == {"R1": 1e3, "V1": 3, "m1.w": 1e-5, "X1.size": 1, "x1.rtop": 1e3}
    with Simulations(study, jobs=1) as simulations:
        own, moved = simulations.rows(
            [{}, dict(zip(names, [2e3, 2, 2e-5, 3, 4, 500], strict=True))]
        )
    assert own.outputs == approx({"out": 1, "across": 1, "id": 2e-3, "ie": 6e-3})
    assert moved.outputs == approx({"out": 0.5, "across": 1, "id": 3e-3, "ie": 4.5e-3})


@pytest.mark.parametrize(
    ("name", "cause"),
    [("R9", "no .param or component value R9"), ("m1", "did you mean m1"), ("x1.rin", "load.rin")],
)
def test_a_name_that_is_not_one_value_is_refused(write, name, cause):
    with pytest.raises(UserError, match=cause):
        load_study(write(KICAD.replace(".op", "X2 e GND load\n.op")), [f"{name}=1:2"])
