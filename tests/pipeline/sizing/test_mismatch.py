"""An offset of two devices that follow Pelgrom's law: sigma^2 = (4m)^2/a1 + (1m)^2/a2.

For the least a1 + a2, the areas are as 4 to 1, and add up to (5m / sigma)^2.
"""

import math
import subprocess
from statistics import NormalDist

import pytest

from pipeline import api

DECK = """* two offsets in series
.param a1=4 a2=4
v1 x 0 {agauss(0, 4m, 1)/sqrt(a1)}
v2 out x {agauss(0, 1m, 1)/sqrt(a2)}
r1 out 0 1k
.control
op
let vos = v(out)
print vos
.endc
.end
"""


def sigma_of(design):
    return math.hypot(4e-3 / math.sqrt(design["a1"]), 1e-3 / math.sqrt(design["a2"]))


@pytest.fixture
def least_area(tmp_path):
    deck, vary = tmp_path / "pair.cir", ["a1=1:1000:log", "a2=1:1000:log"]
    deck.write_text(DECK)
    return lambda spec, **more: api.size(deck, spec, minimize="a1+a2", vary=vary, jobs=1, **more)


def test_a_yield_is_met_with_nearly_the_least_area(least_area):
    found = least_area("abs(vos)<=1m", least_yield=0.99, simulations=1500)
    true_yield = 2 * NormalDist().cdf(1e-3 / sigma_of(found.design)) - 1
    assert found.met and true_yield >= 0.99 and "fresh runs" in found.confirmed
    assert found.yield_["value"] == pytest.approx(true_yield, abs=0.002)
    assert found.objective <= 1.1 * (5 * NormalDist().inv_cdf(0.995)) ** 2


def test_a_sigma_is_met_with_nearly_the_least_area(least_area):
    found = least_area("sigma(vos)<=0.5m", simulations=600)
    assert found.met and sigma_of(found.design) <= 0.5e-3
    assert found.specs[0].value == pytest.approx(sigma_of(found.design), rel=0.005)
    assert found.objective <= 1.05 * 100
    deck = found.decks["pair.cir"]
    assert deck.startswith("* two offsets") and "agauss(0, 4m, 1)/sqrt(a1)" in deck
    subprocess.run(["ngspice", "-b"], input=deck, text=True, capture_output=True, check=True)


def test_a_yield_that_the_budget_cannot_show_is_not_met(least_area):
    with pytest.warns(UserWarning, match="99.9 %, which fresh draws have not"):
        assert not least_area("abs(vos)<=1m", least_yield=0.999, simulations=60).met
