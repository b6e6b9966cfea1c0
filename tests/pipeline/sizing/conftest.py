"""Small circuits with closed forms, simulated once, with their textbook equations as models."""

import shutil

import pytest

from caffeine.expression import Input, Sum, Term
from caffeine.model import Model
from pipeline import api
from pipeline.store.dataset import read_dataset
from pipeline.store.models import Equation, SavedModels, Target, write_models

DECK = """* a divider whose upper leg is n resistors in parallel
.param r1=1k r2=1k n=1
v1 in 0 10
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


def write_rough_models(folder):
    """Equations that are far off: Vout = 1.5 n^0.5 (r2/R1)^0.5, power = 50 / (R1 r2)^0.5."""
    inputs = read_dataset(folder).inputs
    names, bounds = tuple(i.name for i in inputs), tuple((i.low, i.high) for i in inputs)
    terms = {
        "Vout": Term(1.5, (Input(0, -0.5), Input(1, 0.5), Input(2, 0.5))),
        "power": Term(50.0, (Input(0, -0.5), Input(1, -0.5))),
    }
    sizes = {"span": 1, "train_rows": 40, "test_rows": 20, "short": 1, "best": 1}
    models = {name: Model(Sum((term,)), names, bounds, 1, 0, 0) for name, term in terms.items()}
    targets = [
        Target(name=name, front=[Equation(text="", model=model)], **sizes)
        for name, model in models.items()
    ]
    write_models(folder / "models.json", SavedModels(name="d", inputs=inputs, targets=targets))


@pytest.fixture(scope="session")
def make_divider(tmp_path_factory):
    def make(extra=""):
        home = tmp_path_factory.mktemp("divider")
        (home / "divider.cir").write_text(DECK)
        (home / "study.toml").write_text(STUDY + extra)
        folder = api.generate(home, home / "data", train=40, test=20, jobs=1)
        write_rough_models(folder)
        return folder

    return make


@pytest.fixture(scope="session")
def divider(make_divider):
    return make_divider()


@pytest.fixture
def own_divider(divider, tmp_path):
    """A copy to write in or damage."""
    return shutil.copytree(divider, tmp_path / "data")
