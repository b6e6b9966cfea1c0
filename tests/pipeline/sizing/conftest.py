"""Small circuits with closed forms."""

import pytest

DIVIDER = """* a divider whose upper leg is n resistors in parallel
.param r1=1k r2=1k n=1 vin=10
v1 in 0 {vin}
r1 in out {r1/n}
r2 out 0 {r2}
.end
"""
STUDY = """
[variables]
R1 = { low = "1k", high = "100k", scale = "log", unit = "Ohm" }
r2 = { low = "1k", high = "20k", unit = "Ohm" }
n = { low = 1, high = 4, scale = "integer" }
[benches.divider]
deck = "divider.cir"
analyses = ["op"]
[measures]
drop = { measure = "op", of = "v(in) - v(out)" }
[outputs]
Vout = { measure = "op", of = "v(out)", unit = "V" }
power = { measure = "power", of = "v1" }
"""


@pytest.fixture
def make_divider(tmp_path):
    def make(extra=""):
        (tmp_path / "divider.cir").write_text(DIVIDER)
        (tmp_path / "study.toml").write_text(STUDY + extra)
        return tmp_path / "study.toml"

    return make


@pytest.fixture
def divider(make_divider):
    return make_divider()
