"""The trial against the deck as written, and that deck as it is handed to the user."""

import re
import subprocess

import pytest
from pytest import approx

from pipeline.errors import UserError
from pipeline.simulation.simulations import Simulations
from pipeline.simulation.simulator import Simulator
from pipeline.study.load import load_study

LIBRARY = ".lib tt\n.param k=1\n.endl\n.lib ff\n.param k=3\n.endl\n"
OWN = """My divider
.lib kit.lib tt
* the upper leg
.param r=1k
+ volts=1 $ the supply
.include parts/leg.inc
v1 in 0 {volts}
R1 in out {r}

.control
op
print v(out)
plot v(out)
.endc
.end
"""


@pytest.fixture
def own(write):
    write(LIBRARY, "kit.lib")
    write("* the lower leg\nr2 out mid 500\n.include more.inc\n", "parts/leg.inc")
    write("r3 mid 0 {k*500} tc1=0.01\n", "parts/more.inc")
    return write(OWN)


def test_where_the_quick_way_is_wrong_the_deck_runs_as_written(
    own, write, monkeypatch, caplog, tmp_path
):
    def misread(cards, also_used):
        return [card for card in cards if not card.text.startswith("rx")]

    def row(extra):
        write(OWN.replace("v1 in", f"rx out 0 {extra}\nv1 in"))
        with Simulations(load_study(own, ["r=1k:3k"]), tmp_path / "out", jobs=1) as simulations:
            return simulations.row({"r": 1e3}).outputs["v(out)"], simulations.simulated

    monkeypatch.setattr("pipeline.study.benches.without_unused", misread)
    assert row("1k") == (approx(1 / 3), 1)
    assert "as written" in caplog.text
    assert row("1k") == (approx(1 / 3), 0)
    assert row("500") == (approx(1 / 4), 1)


def test_the_trial_is_made_once(divider, simulate, monkeypatch):
    deck, runs, perform = divider(cards="r9 in 0 9"), [], Simulator.perform

    def counted(self, tasks):
        for answer in perform(self, tasks):
            runs.append(answer)
            yield answer

    monkeypatch.setattr(Simulator, "perform", counted)
    simulate(deck, 1e3)
    assert len(runs) == 1 + 3 + 1  # the sample, the comparison, and the variable
    simulate(deck, 2e3)
    assert len(runs) == 6


@pytest.mark.parametrize(
    ("script", "cards"),
    [
        ("op\nalter r1 5k\nop\nprint v(out)", ""),
        ("op\nprint v(out)", ".subckt leg a r=1k\nr1 a 0 {r}\n.ends\nx1 out leg\n* r1 fixed"),
    ],
    ids=["altered", "shadowed"],
)
def test_a_variable_that_is_overruled_is_refused(divider, simulate, script, cards):
    deck = divider(script, cards)
    if "fixed" in cards:
        deck.write_text(deck.read_text().replace("out {r}", "out 1k"))
    with pytest.raises(UserError, match="varying r has no effect"):
        simulate(deck, 1e3)


def test_a_variable_that_acts_in_one_corner_of_the_ranges_is_kept(write):
    deck = "t\n.param a=1 b=1\nv1 out 0 {a + max(a - 1.9, 0)*b}\nr1 out 0 1\n.op\n"
    with Simulations(load_study(write(deck), ["a=1:2", "b=1:2"]), jobs=1) as simulations:
        assert simulations.row({"a": 2, "b": 2}).outputs["out"] == approx(2.2)


def test_the_users_own_deck_comes_back_with_the_values_in_it(own, write):
    study = load_study(own, ["r=1k:3k", "r2=1k:2k", "temp=0:127", "process=tt,ff"])
    point = {"r": 2500, "r2": 1500, "temp": 127, "process": "ff"}
    with Simulations(study, jobs=1) as simulations:
        ((name, text),) = simulations.decks(point, as_written=True).items()
    lines = text.splitlines()
    assert {f".lib {own.parent}/kit.lib ff", "* the upper leg", "plot v(out)"} <= set(lines)
    assert {".param r=2500 volts=1", "r2 out mid 1500", "R1 in out {r}"} <= set(lines)
    assert "k=3" not in text and "tc1" not in text
    folder = write(text, f"elsewhere/{name}").parent
    said = subprocess.run(["ngspice", "-b", name], cwd=folder, capture_output=True, text=True)
    assert float(re.search(r"v\(out\) = (\S+)", said.stdout)[1]) == approx(4500 / 7000)
