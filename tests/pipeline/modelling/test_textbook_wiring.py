"""The textbook equation and its chain, as the commands give them."""

import contextlib
import io

import pandas as pd
import pytest

from pipeline import api
from pipeline.cli.command import run_command

DECK = """* a common-source stage
.param w=10u l=1u i=50u rl=100k
i1 0 d {i}
m1 d g 0 0 n w={w} l={l}
rf d g 1e12
c1 in g 1
v1 in 0 ac 1
c2 d out 1
r1 out 0 {rl}
.model n nmos level=3 vto=0.6 kp=100u theta=0.4 kappa=2 nsub=1e17 tox=10n eta=0.2
.control
op
ac lin 1 1k 1k
let gain = vm(out)
print gain
.endc
.end
"""
VARY = ["w=2u:100u:log", "l=0.5u:4u:log", "i=5u:500u:log", "rl=10k:1meg:log"]


@pytest.fixture(scope="module")
def modelled(tmp_path_factory):
    home = tmp_path_factory.mktemp("stage")
    (home / "cs.cir").write_text(DECK)
    folder = api.generate(home / "cs.cir", home / "data", vary=VARY, train=60, test=20, jobs=1)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert run_command("model", [str(folder), "--effort=0.1", "--jobs=1"]) == 0
    return folder, printed.getvalue()


def test_the_textbook_equation_comes_first_and_predicts_from_device_quantities(modelled):
    folder, printed = modelled
    model = api.load(folder).equation("gain", "textbook")
    assert "gm_m1" in model.used_inputs
    assert printed.index(f"gain = {model}") < printed.index("short")
    test = pd.read_csv(folder / "test.csv")
    rows = test.combine_first(pd.read_csv(folder / "devices_test.csv"))
    predicted = api.predict(folder, rows, which="textbook").gain
    assert predicted.to_numpy() == pytest.approx(test.gain, rel=0.01)


def test_best_needs_only_the_inputs_and_the_chained_rival_is_set_apart(modelled):
    folder, printed = modelled
    test = pd.read_csv(folder / "test.csv")
    misses = api.predict(folder, test.drop(columns="gain")).gain / test.gain - 1
    assert misses.abs().median() < 0.05
    assert "Gaussian process, chained" in set(pd.read_csv(folder / "comparison.csv").method)
    assert "which the black boxes do not see" in printed
