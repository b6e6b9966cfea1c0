import numpy as np
import pytest

from pipeline import api
from pipeline.modelling.loading import load_task
from pipeline.textbook.evidence import logarithms
from pipeline.textbook.smallsignal import SmallSignal

THERMAL = 0.025865
DECK = """every kind
.model plain nmos level=1 kp=100u vto=0.7 lambda=0.05 tox=20n cgdo=1e-10
.model bsim nmos level=8 version=3.3.0 tox=17n cgso=3e-10 cgdo=3e-10
.model npn npn is=1e-16 bf=100 vaf=50 rb=200 cje=1p cjc=1p
.model diode d is=1e-14 cjo=1p
.param w=10u ib=50u rl=5k
.subckt pair out in vdd
m1 out in 0 0 plain w={w} l=1u
rl vdd out {2*rl}
.ends
vdd vdd 0 5
vin in 0 dc 1 ac 1
x1 a in vdd pair
x2 b in vdd pair
m2 0 in c 0 bsim w={w} l=1u m=2 pd=30u ps=30u
rc vdd c 4k
q1 vdd c e npn
ib e 0 {ib}
cx e d 1p
cy d 0 1p
rd vdd d 100k
d1 d 0 diode
g1 out 0 d 0 1m
lo out 0 10u
ro out 0 1k
e1 end 0 out a 2
rfb end b 1e9 ac=1e15
.control
ANALYSIS
.endc
.end
"""
AC = (
    "ac lin 3 10meg 30meg\nmeas ac level find vm(end) at=20meg\nmeas ac phase find vp(end) at=20meg"
)


def columns_of(folder, analysis):
    (folder / "deck.cir").write_text(DECK.replace("ANALYSIS", analysis))
    vary = ["w=5u:20u", "ib=20u:80u", "rl=2k:8k"]
    api.generate(folder / "deck.cir", folder / "out", vary=vary, train=6, test=0, edge=0, jobs=1)
    task = load_task(folder / "out")
    return task, task.columns(task.train)


@pytest.fixture(scope="module")
def circuit(tmp_path_factory):
    return columns_of(tmp_path_factory.mktemp("kinds"), AC)


def test_quantities_agree_with_closed_forms(circuit):
    task, q = circuit
    square_law = 100e-6 * q["w"] / 1e-6 * 0.3
    assert q["vov_m1"] == pytest.approx(0.3)
    assert q["gm_m1"] == pytest.approx(square_law * (1 + 0.05 * q["vds_m1"]), rel=1e-3)
    assert q["gds_m1"] == pytest.approx(square_law * 0.15 * 0.05, rel=1e-3)
    assert q["cgd_m2"] == pytest.approx(2 * 3e-10 * q["w"], rel=0.05)
    assert q["gm_q1"] == pytest.approx(q["ic_q1"] / THERMAL, rel=1e-2)
    assert q["rpi_q1"] == pytest.approx(THERMAL / q["ib_q1"], rel=1e-2)
    assert q["gd_d1"] == pytest.approx(q["id_d1"] / THERMAL, rel=1e-2)
    units = {item.name: item.unit for item in task.devices}
    assert [units[n] for n in ("gm_m1", "ib", "cx", "vdd", "rc")] == ["S", "A", "F", "V", "ohm"]


def test_twins_are_one_and_what_is_idle_is_left_out(circuit):
    task, q = circuit
    names = {item.name for item in task.devices}
    assert not {name for name in names if "x1" in name or "x2" in name}
    assert not names & {"gmb_m1", "csb_m1", "vin", "rfb"}
    assert {"cx", "cy"} <= names  # equal by chance
    assert q["rl_value"] == pytest.approx(2 * q["rl"])  # an element that is not its namesake


def test_a_transistor_wired_backwards_has_its_drain_where_it_acts(circuit):
    (m2,) = (element for element in circuit[0].dataset.elements if element.name == "m2")
    assert m2.nodes == ["c", "in", "0", "0"]
    assert circuit[1]["vgs_m1"] == pytest.approx(1) and m2.values["vgs"] == "vgs_m1"


def test_the_small_signal_circuit_answers_as_ngspice_does(circuit):
    task, q = circuit
    names = [item.name for item in task.devices]
    small = SmallSignal(task.dataset.elements, names)
    logs = np.array([logarithms(q[name]) for name in names])
    end = small.voltages(logs, np.full((6, 1), 20e6))[:, 0, small.nodes.index("end")]
    level, phase = task.train.Y.T
    assert end == pytest.approx(level * np.exp(1j * phase), rel=5e-3)


def test_a_script_with_no_operating_point_gets_one(tmp_path, circuit):
    _, q = columns_of(
        tmp_path, "tran 1n 5n\nmeas tran a find v(a) at=2n\nmeas tran e find v(e) at=2n"
    )
    assert q["gm_m1"] == pytest.approx(circuit[1]["gm_m1"], rel=1e-3)
