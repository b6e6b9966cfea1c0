"""sigma(), lowest() and their kin as outputs of a study."""

import pandas as pd
import pytest

from pipeline import api
from pipeline.errors import UserError

PAIR = """* the difference between the gate voltages of two diodes
.lib generic18.lib tt
.param w=4u l=1u shift=0 abeta=0
ia 0 a 1u
ib 0 b 1u
x1 a a 0 0 nfet w={w} l={l}
x2 b b 0 0 nfet w={w} l={l}
vs s b {shift}
.control
op
let vos = v(s) - v(a)
print vos
.endc
.end
"""
STUDY = """mc = 8
[variables]
w = "2u:20u:log"
l = "0.5u:2u:log"
[corners]
shift = [-0.1, 0.3]
[benches.pair]
deck = "pair.cir"
[outputs]
nominal = {formula = "vos"}
spread = {formula = "sigma(vos)"}
pelgrom = {formula = "spread*sqrt(w*l)"}
span = {formula = "highest(vos) - lowest(vos)"}
worst = {formula = "highest(abs(mean(vos)) + 3*spread)"}
"""


def test_each_row_has_its_statistics_and_a_spec_may_name_them(write):
    write("pair.cir", PAIR)
    api.generate(write("s.toml", STUDY), "data", train=4, test=0, jobs=1)
    rows = pd.read_csv("data/train.csv")
    assert list(rows)[2:] == ["nominal", "spread", "pelgrom", "span", "worst"]
    assert list(rows.nominal) == pytest.approx([0] * 4, abs=1e-9)
    assert list(rows.pelgrom) == pytest.approx([5e-9] * 4, rel=0.03)
    assert list(rows.span) == pytest.approx([0.4] * 4)
    assert list(rows.worst) == pytest.approx(list(0.3 + 3 * rows.spread), rel=1e-4)

    found = api.verify("data", "spread<=2m", set={"shift": 0}, mc=10, jobs=1)
    assert (found.met, found.specs[0].value) == (False, pytest.approx(2.5e-3, rel=0.03))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("abeta=0", "mismatch=0", "spread: sigma.vos. needs random draws"),
        ("shift = [-0.1, 0.3]", "", r"needs a \[corners\] table"),
        ('"sigma(vos)"', '"sigma(vso)"', "spread: .*did you mean vos"),
        ("spread*sqrt(w*l)", "sigma(spread)", "pelgrom: .*may stand inside"),
    ],
)
def test_a_statistic_with_nothing_to_vary_over_is_refused(write, old, new, message):
    write("pair.cir", PAIR.replace(old, new))
    with pytest.raises(UserError, match=message):
        api.generate(write("s.toml", STUDY.replace(old, new)), "data")
