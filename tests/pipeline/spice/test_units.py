import pytest

from pipeline.spice.cards import Card
from pipeline.spice.results import script_results
from pipeline.spice.units import parameter_units, result_units


def cards(text):
    return [Card(line) for line in text.splitlines()]


def last_unit(script, circuit=""):
    commands = cards(script)
    units = result_units(cards(circuit), commands, script_results(commands), startup="")
    return list(units.values())[-1]


@pytest.mark.parametrize(
    ("script", "unit"),
    [
        ("op\nprint v(out)", "V"),
        ("op\nprint v(/out)", "V"),
        ("op\nlet p = -i(vdd)*v(vdd)\nprint p", "W"),
        ("op\nlet r = v(a)/vdd#branch\necho $&r", "ohm"),
        ("op\nprint @m1[gm]/@m1[id]", "1/V"),
        ("op\nlet ft = @m1[gm]/(2*pi*@m1[cgg])\nprint ft", "Hz"),
        ("ac dec 9 1 1g\nmeas ac g find vdb(out) at=1", "dB"),
        ("ac dec 9 1 1g\nmeas ac f when vdb(out)=0", "Hz"),
        ("ac dec 9 1 1g\nlet p = 180+cph(v(out))*180/pi\nmeas ac pm find p at=1", "deg"),
        ("ac dec 9 1 1g\nmeas ac p find vp(out) at=1", "rad"),
        ("set units=degrees\nac dec 9 1 1g\nmeas ac p find vp(out) at=1", "deg"),
        ("tran 1n 1u\nmeas tran d trig v(a) val=1 rise=1 targ v(b) val=1 rise=1", "s"),
        ("tran 1n 1u\nmeas tran t when v(a)=1\nlet f = 1/t\nprint f", "Hz"),
        ("tran 1n 1u\nmeas tran q integ i(vdd)", "C"),
        ("tran 1n 1u\nlet s = deriv(v(out))\nmeas tran sr max s", "V/s"),
        ("dc iin 0 1m 1u\nmeas dc at when v(out)=1", "A"),
    ],
)
def test_a_result_has_the_unit_that_its_lines_show(script, unit):
    assert last_unit(script) == unit


@pytest.mark.parametrize(
    "script",
    [
        "op\nlet microamps = i(vdd)*1e6\nprint microamps",
        "op\nlet power = 1.8*i(vdd)\nprint power",  # 1.8 is a voltage that the line does not show
        "tran 1n 1u\nmeas tran t when v(a)=1\nlet slew = 0.8/t\nprint slew",
        "op\nlet odd = v(a) + i(vdd)\nprint odd",
        "ac dec 9 1 1g\nmeas ac gain find vm(out) at=1",
        "dc temp 0 99 1\nmeas dc at when v(out)=1",
        "op\nprint undefined",
    ],
)
def test_a_unit_that_the_deck_does_not_show_is_left_out(script):
    assert last_unit(script) == ""


def test_a_meas_card_has_the_unit_of_those_that_it_is_built_on():
    circuit = ".meas tran t when v(a)=1\n.meas tran top max v(a)\n.meas tran sr param='top/t'"
    assert last_unit("", circuit) == "V/s"


def test_a_parameter_has_the_unit_of_the_components_that_it_alone_sets():
    circuit = "r1 a 0 {r}\nc1 a 0 'c'\nv1 a 0 dc {both}\ni1 a 0 {both}\nr2 a 0 {2*k}"
    assert parameter_units(cards(circuit)) == {"r": "ohm", "c": "F"}
