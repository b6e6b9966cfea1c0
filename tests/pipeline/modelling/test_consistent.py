"""Equations whose units balance, on tables with a known law."""

import numpy as np
import pytest
from pytest import approx

from pipeline import api
from pipeline.errors import UserError
from pipeline.modelling.consistent import balanced_equation
from pipeline.modelling.loading import load_task
from pipeline.store.origin import Selection

A, B, C = 10 ** np.random.default_rng(0).uniform(0, 1, (3, 60))
FAR = np.array([[100.0, 0.01, 300.0]])


def balanced(inputs, target, y):
    task = load_task(inputs | {target: y}, Selection(targets=[target], inputs=list(inputs)))
    return balanced_equation(task, task.targets[0], effort=0.3)


@pytest.mark.parametrize(
    ("names", "target", "law"),
    [
        ("r (kΩ), c (pF), v (V)", "f (MHz)", lambda r, c, v: 1e3 / (2 * np.pi * r * c)),
        (
            "gm (uS), r (MΩ), ro (kΩ)",
            "a (dB)",
            lambda g, r, o: 20 * np.log10(g / (1 / r + 1e3 / o)),
        ),
        ("t (°C), k (uV/K), v (V)", "out (mV)", lambda t, k, v: 2e-3 * k * (t + 273.15)),
        ("l (nH), c (fF), v (V)", "z (kΩ)", lambda henry, c, v: np.sqrt(henry / c)),
    ],
)
def test_the_law_is_found_in_the_table_s_own_units(names, target, law):
    inputs = dict(zip(names.split(", "), (A, B, C), strict=True))
    model, _ = balanced(inputs, target, law(A, B, C))
    with pytest.warns(UserWarning):
        assert model.predict(FAR) == approx(law(*FAR.T), rel=1e-4)


def test_a_law_with_a_hidden_unit_gets_advice_and_no_equation():
    model, meaning = balanced({"w (um)": A, "v (V)": B}, "i (uA)", A * B**2)
    assert model is None
    assert "add it as a column" in meaning
    model, _ = balanced({"w (um)": A, "v (V)": B, "k (A/V^2/m)": 0 * A + 3}, "i (uA)", A * B**2)
    assert model.train_error < 1e-5


@pytest.mark.filterwarnings("ignore:held out")
def test_the_option_needs_every_unit_and_saves_the_equation(tmp_path):
    table = {"r": A, "c": B, "tau": A * B}
    options = {"target": "tau", "consistent_units": True, "effort": 0.05, "baselines": False}
    with pytest.raises(UserError, match="needs the unit of c, tau"):
        api.model(table, tmp_path, units={"r": "kohm"}, **options)
    with pytest.raises(UserError, match="c: 'pFarad' is not a known unit"):
        api.model(table, tmp_path, units={"r": "kohm", "c": "pFarad", "tau": "ns"}, **options)
    api.model(table, tmp_path, units={"r": "kohm", "c": "pF", "tau": "ns"}, jobs=1, **options)
    assert str(api.load(tmp_path).equation("tau", "textbook")) == "r*c"
