"""The command on real ngspice, against plain ngspice and closed forms."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from pipeline import api
from pipeline.cli.command import run_command
from pipeline.errors import UserError

STAGE = """* a resistor's line comes first, on purpose
.lib generic18.lib {res}
.lib generic18.lib {mos}
.param w=4u vsup={vsup} mismatch={mismatch}
.temp {temp}
vdd vdd 0 {{vsup}}
vg g 0 0.6
xr vdd d rpoly w=1u l=30u
x1 d g 0 0 nfet w={{w}} l=1u
.control
set numdgt=12
op
let vd = v(d)
print vd
.endc
.end
"""
# vos is normal with mean 1m and sigma 5m, of which va has 36 % and vb 64 %; size is its magnitude.
SOURCES = """* sources
.param scale=1 gain=0.1
va a 0 {agauss(10m*gain,3m*scale,1)}
vb b a {agauss(0,12m*scale,3)}
.control
op
let vos = v(b)
let size = abs(v(b))
print vos size
.endc
.end
"""


def stage(res="res_tt", mos="tt", vsup=1.8, temp=27, mismatch=1):
    return STAGE.format(**locals())


def verify(*arguments):
    status = run_command("verify", [*arguments, "--jobs", "1", "--out", "v.json"])
    return status, json.loads(Path("v.json").read_text())


def test_corners_equal_plain_ngspice_and_the_worst_is_marked(write, capsys):
    corners = ["--corner", "process=ss,ff+res_ss", "--corner", "temp=-40,125", "--set", "vsup=1.7"]
    status, found = verify(write("<b>.cir", stage()), *corners, "--require", "vd<=1.5")
    sections = {"ss": ("res_ss", "ss"), "ff+res_ss": ("res_ss", "ff")}
    expected = []
    for corner in found["corners"]:
        process, temp = corner["conditions"].values()
        write("plain.cir", stage(*sections[process], 1.7, temp, mismatch=0))
        said = subprocess.run(["ngspice", "-b", "plain.cir"], capture_output=True, text=True).stdout
        expected.append(float(re.search(r"vd = (\S+)", said)[1]))
    assert [c["simulated"]["vd"] for c in found["corners"]] == pytest.approx(expected, rel=1e-9)
    assert [c["met"] for c in found["corners"]] == [vd <= 1.5 for vd in expected]
    assert min(expected) < 1.5 < max(expected)
    assert (status, found["met"], found["simulations"], found["format"]) == (1, False, 4, 1)
    assert found["design"] == {"vsup": 1.7}
    assert found["specs"][0]["corner"] == np.argmax(expected)
    assert re.search(rf"{max(expected):.4g}( V)? \*!", capsys.readouterr().out)
    assert "Sign-off of &lt;b&gt;" in Path("v.html").read_text()


def test_a_four_sigma_yield_on_two_sides_and_a_second_run_from_the_store(write):
    arguments = write("s.cir", SOURCES), "--mc", "400", "--require", "size<=21m"
    arguments += "--set", "gain=0.1", "--require", "gain>=0.1"  # right on its limit
    status, found = verify(*arguments, "--yield", "0.9999")
    rate = stats.norm.sf(4) + stats.norm.sf(4.4)
    assert 1 / 1.5 < (1 - found["yield"]["value"]) / rate < 1.5
    assert found["yield"]["low"] <= 1 - rate <= found["yield"]["high"]
    assert (status, found["simulations"], found["reused"]) == (0, 400, 0)
    assert (found["mean"]["vos"], found["sigma"]["vos"]) == pytest.approx((1e-3, 5e-3), rel=1e-4)
    assert found["shares"]["vos"] == pytest.approx({"va": 0.36, "vb": 0.64}, abs=1e-4)
    assert found["looks_normal"] == {"vos": True, "size": False}

    status, again = verify(*arguments, "--yield", "0.99999")
    assert (status, again["reused"], again["yield"]["low"]) == (1, 400, found["yield"]["low"])


def test_a_draw_must_pass_at_every_corner_and_statistics_are_terms(write):
    specs = ["vos<=6m", "sigma(vos)<6m", "highest(sigma(vos))/lowest(sigma(vos))>1.9"]
    found = api.verify(write("s.cir", SOURCES), specs, corners={"scale": [-1, 2]}, mc=200, jobs=1)
    assert found.yield_.low <= 1 - stats.norm.sf(1) - stats.norm.sf(0.5) <= found.yield_.high
    rates = stats.norm.sf([1, 0.5])
    assert found.monte_carlo.by_corner == pytest.approx(rates, abs=0.02)
    assert found.monte_carlo.by_spec == pytest.approx({"vos <= 6m": sum(rates)}, abs=0.03)
    assert found.sigma["vos"] == pytest.approx(10e-3)
    assert [corner.missed for corner in found.corners] == [[], ["sigma(vos) < 6m"]]
    assert found.specs[2].value == pytest.approx(2)
    assert sorted(Path().iterdir()) == [Path("generic18.lib"), Path("s.cir")]


def test_a_corner_with_no_result_is_a_miss_with_its_reason(write):
    deck = "* rc\n.param r=1k\nv1 a 0 ac 1\nr1 a b {r}\nc1 b 0 1n\n.control\nac dec 9 1k 1meg\n"
    write("rc.cir", f"{deck}meas ac bw when vdb(b)=-3\n.endc\n.end\n")
    status, found = verify("rc.cir", "--corner", "r=1,1k", "--require", "bw>1k")
    assert (status, [corner["met"] for corner in found["corners"]]) == (1, [False, True])
    assert found["corners"][0]["faults"][0].startswith("bw: ")
    assert found["specs"][0]["corner"] == 0

    write("rc.cir", Path("rc.cir").read_text().replace("1n", "{gauss(1n,0.1,1)}"))
    _, found = verify("rc.cir", "--corner", "r=1,1k", "--require", "bw>1k", "--mc", "160")
    assert [corner["failure_rate"] for corner in found["corners"]] == pytest.approx([1, 0])
    assert 0.01 < found["yield"]["high"] < 0.03
    assert found["mc"]["faults"] == ["159 plain runs gave no bw"]


def test_a_sized_design_brings_its_specs_and_yields_to_corners(write):
    write("s.cir", stage())
    write("s.toml", '[variables]\nw="1u:9u"\n[corners]\nvsup=[1.6,2]\n[benches.b]\ndeck="s.cir"')
    specs = [{"spec": "vsup = 1.8"}, {"spec": "vd >= 1.6"}]
    sized = {"design": {"w": 2e-6, "VSUP": 1.8}, "source": {"study": "s.toml", "vary": []}}
    corners = [{"conditions": {"temp": 30, "process": process}} for process in ("ss", "ff")]
    _, found = verify(write("sized.json", json.dumps(sized | {"specs": specs, "corners": corners})))
    assert found["design"] == {"w": 2e-6, "temp": 30}
    assert [(c["conditions"], c["missed"]) for c in found["corners"]] == [
        ({"vsup": vsup, "process": process}, missed)
        for vsup, missed in ((1.6, ["vd >= 1.6"]), (2, []))
        for process in ("ss", "ff")
    ]


def test_a_design_is_verified_at_the_corners_that_it_was_sized_over(write):
    deck = write("s.cir", stage())
    corners = [{"conditions": {"process": p, "temp": t}} for p in ("ss", "ff") for t in (-40, 125)]
    sized = write("sized.json", json.dumps({"design": {"w": 2e-6}, "corners": corners}))
    found = api.verify(deck, design=sized, jobs=1)
    assert [c.conditions for c in found.corners] == [c["conditions"] for c in corners]
    found = api.verify(deck, design=sized, corners="process=tt", jobs=1)
    assert [c.conditions["process"] for c in found.corners] == ["tt", "tt"]


def test_derived_widths_stay_as_they_were_at_the_nominal_corner(write):
    write("s.cir", stage().replace("xr vdd d rpoly w=1u l=30u", "vr vdd d 0.8"))
    width = 'w = {device="x1", type="n", id="20u", vgs=0.6, vds=1}'
    outputs = 'id = {measure="op", of="i(vr)"}'
    write("s.toml", f'[widths]\n{width}\n[benches.b]\ndeck="s.cir"\n[outputs]\n{outputs}')
    found = api.verify("s.toml", corners="process=ss,tt,ff", jobs=1)
    slow, typical, fast = (corner.simulated["id"] for corner in found.corners)
    assert slow < 15e-6 and typical == pytest.approx(20e-6, rel=1e-3) and fast > 25e-6


def test_randomness_that_cannot_be_named_goes_by_seed_and_says_so(write):
    deck = "* n\nv1 a 0 1\n.control\nop\nlet y = v(a) + sunif(0)\nprint y\n.endc\n.end\n"
    found = api.verify(write("n.cir", deck), "y>0.5", mc=100, jobs=1)
    assert found.sigma["y"] == pytest.approx(3**-0.5, rel=0.2)
    assert found.yield_.low < 0.75 < found.yield_.high
    assert "drawn by seed" in repr(found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mc": 2}, "--mc must be from 3"),
        ({"mc": 50}, "no random draws"),
        ({"least_yield": 0.9}, "needs random draws"),
        ({"least_yield": 99, "mc": 50}, "between 0 and 1"),
        ({"set": "w=1u,2u"}, "takes one value"),
        ({"set": "w=1u", "corners": "W=1u,2u"}, "given twice"),
        ({"corners": "process=slow"}, "no section slow"),
        ({"corners": "process=ss+res_ss+ff"}, "more sections"),
        ({"corners": "vdd_=1,2"}, "vdd_"),
        ({"corners": {"w": range(1, 200), "vsup": range(200)}}, "at most 10,000"),
        ({"design": "s.cir"}, "a design is JSON"),
        ({"out": "s.cir"}, "s.cir exists"),
        ({"out": "mine.json"}, "mine.html exists"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(write, options, message):
    write("mine.html", "<p>mine</p>")
    with pytest.raises(UserError, match=message):
        api.verify(write("s.cir", stage(mismatch=0)), **options)
    assert {path.name for path in Path().iterdir()} == {"generic18.lib", "s.cir", "mine.html"}
