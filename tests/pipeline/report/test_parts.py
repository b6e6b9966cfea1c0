"""Axes, influences, failures and the commands that repeat a run."""

import shlex

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caffeine.model import Model
from caffeine.parsing import parse
from pipeline.cli.command import run_command
from pipeline.report.axes import Axis
from pipeline.report.failures import failure_causes
from pipeline.report.influence import Neighbourhood
from pipeline.simulation.generation import generate
from pipeline.store.condition import Clause, Condition
from pipeline.store.dataset import read_dataset
from pipeline.store.indicators import numeric_inputs
from pipeline.text.wording import quantity
from sampling import Variable

INPUTS = [Variable("a", 1, 3), Variable("b", 1, 3), Variable("n", -3, -1)]
INPUTS.append(Variable.listed("process", ["tt", "ss", "ff"]))


def surface(text, condition=None):
    random, names = np.random.default_rng(0), [item.name for item in numeric_inputs(INPUTS)]
    rows = {item.name: item.at(random.random(2000)) for item in INPUTS}
    rows |= {f"process=='{value}'": 1.0 * (rows["process"] == value) for value in ("ss", "ff")}
    model = Model(parse(text, names), tuple(names), ((-3, 3),) * 5, 0, 0, 0)
    return Neighbourhood(model, INPUTS, rows, condition=condition)


def test_shares_of_a_plane_go_as_the_squares_of_its_slopes():
    found = surface("a - 3*b").influences()
    assert [item.input.name for item in found] == ["b", "a"]
    assert [item.share for item in found] == pytest.approx([0.9, 0.1], abs=0.02)
    assert found[0].per_percent == pytest.approx(-0.06)


def test_a_power_law_gives_its_exponents():
    found = surface("-5*sqrt(a)/n**2").influences()
    assert [item.exponent for item in found] == pytest.approx([-2, 0.5])


def test_raising_a_negative_input_moves_the_output_along_its_slope():
    assert surface("5*n").influences()[0].per_percent == pytest.approx(0.1)


def test_a_text_input_is_one_influence_with_a_change_for_each_value():
    [found] = surface("2*process=='ss' - process=='ff'").influences()
    assert (found.input.name, found.share) == ("process", 1)
    assert found.levels == (("ss", 2), ("ff", -1))


def test_slopes_and_curves_stay_where_the_equation_holds():
    above = surface("a*b", Condition(clauses=[Clause(slopes={"a": 1}, above=True, limit=2.5)]))
    x, y = above.curve(INPUTS[0])
    assert 2.5 < above.reference["a"] < 2.7 and (np.isnan(y) == (x <= 2.5)).all()


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.floats(-1e150, 1e150), min_size=1, max_size=5))
def test_any_values_get_a_few_distinct_ticks(values):
    for axis in (Axis("", values), Axis("", values, log=True), Axis.fitting("", values)):
        labels = [label for _, label in axis.labelled_ticks()]
        assert 1 <= len(set(labels)) == len(labels) <= 8


DECADES = np.geomspace(1e-12, 1e-3, 50)


@pytest.mark.parametrize("values", [DECADES, -DECADES, [0, *DECADES], [*-DECADES, *DECADES]])
def test_an_output_over_decades_is_readable_at_both_ends(values):
    axis, sign = Axis.fitting("", values), np.sign(values[-1])
    small, large = np.diff(axis.place(sign * np.array([[1e-11, 1e-10], [1e-4, 1e-3]]), 0, 1))
    assert abs(small) > 0.04 and small == pytest.approx(large, rel=0.05)


def test_a_narrow_range_stays_linear():
    for values in (np.linspace(-1, 1, 99), np.linspace(0, 5, 99), np.linspace(60, 80, 99)):
        axis = Axis.fitting("", values)
        assert not axis.log and not axis.knee


def test_quantities_take_prefixes_only_on_si_units():
    assert quantity(4.7e-5, "A") == "47 µA" and quantity(999.9, "Hz") == "1 kHz"
    assert quantity(0.002, "dB") == "0.002 dB"


DECK = """two transistors, each of which leaves saturation at its own end of a range
.param r1=10k r2=10k vg=1
.model n nmos vto=0.5 kp=200u
vdd vdd 0 2
vg g 0 {vg}
r1 vdd d1 {r1}
r2 vdd d2 {r2}
m1 d1 g 0 0 n w=4u l=1u
m2 d2 g 0 0 n w=4u l=1u
.end
"""
STUDY = """
[variables]
r1 = { low = "1k", high = "20k" }
r2 = { low = "1k", high = "20k" }
[benches.pair]
deck = "pair.cir"
analyses = ["op"]
[outputs]
drain = { measure = "offset", of = "v(d1)" }
[checks]
on = { saturated = ["m1", "m2"] }
slow = "drain < 1.6"
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("private")
    (root / "pair.cir").write_text(DECK)
    (root / "pair.toml").write_text(STUDY)
    generate(root / "pair.toml", root / "out", train=80, test=20, edge=0, jobs=1)
    return root / "out"


def test_failures_are_counted_for_each_check_and_device_and_placed_in_the_ranges(folder):
    r1, r2 = np.vstack(
        [np.genfromtxt(folder / f"{part}.csv", delimiter=",")[1:, :2] for part in ("train", "test")]
    ).T
    causes = {cause.what: cause for cause in failure_causes(folder, read_dataset(folder))}
    expected = {"check on: m1": r1 > 15e3, "check on: m2": r2 > 15e3, "check slow": r1 < 4e3}
    assert {what: c.samples for what, c in causes.items()} == {
        what: failed.sum() for what, failed in expected.items()
    }
    assert causes["check on: m2"].places[0].words.startswith("4 in 5 at r2 ≥")
    assert causes["check slow"].places[0].words.startswith("4 in 5 at r1 ≤")


def test_the_commands_repeat_the_run_elsewhere_and_hold_no_local_path(
    folder, tmp_path, monkeypatch
):
    quick = ["--effort=0.02", "--no-baselines", "--no-textbook", "--jobs=1"]
    assert run_command("model", [str(folder), *quick]) == 0
    page = (folder / "report.html").read_text("utf-8")
    failed = read_dataset(folder).counts["train"].failed
    assert "private" not in page and f"{80 - failed} training rows ({failed} more failed)" in page
    monkeypatch.chdir(tmp_path)
    for name in ("pair.cir", "pair.toml"):
        (tmp_path / name).write_bytes((folder.parent / name).read_bytes())
    commands = page.rpartition('<pre class="copy">')[2].partition("</pre>")[0]
    for _, name, *words in map(shlex.split, commands.splitlines()):
        assert run_command(name, [*words, "--jobs=1"]) == 0
    assert cards_of((tmp_path / "out" / "report.html").read_text("utf-8")) == cards_of(page)


def cards_of(page):
    return page.partition('<section id="repeat">')[0]
