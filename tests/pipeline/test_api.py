import numpy as np
import pandas as pd
import pytest

from caffeine import ExtrapolationWarning
from caffeine.expression import Input, Sum, Term
from caffeine.model import Model
from pipeline import api

DECK = """* rc
.param r=1k c=1n
v1 in 0 ac 1
r1 in out {r}
c1 out 0 {c}
.control
ac dec 200 100 1meg
meas ac fc when vdb(out)=-3.0103
.endc
.end
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("rc")
    (home / "rc.cir").write_text(DECK)
    vary = ["r=1k:100k:log", "c=1n:10n"]
    return api.generate(home / "rc.cir", home / "data", vary=vary, train=30, test=10, jobs=1)


@pytest.fixture(scope="module")
def equations(folder):
    return api.model(folder, baselines=False, effort=0.1, jobs=1)


def test_predictions_follow_the_closed_form_and_keep_the_index(folder, equations):
    rows = pd.DataFrame({"c": [2e-9, 5e-9], "r": ["4.7k", "22k"]}, index=["a", "b"])
    expected = 1 / (2 * np.pi * np.array([4.7e3 * 2e-9, 22e3 * 5e-9]))
    for models in (equations, folder, str(folder / "models.json")):
        predicted = api.predict(models, rows)
        assert list(predicted.index) == ["a", "b"]
        assert predicted["fc"].to_numpy() == pytest.approx(expected, rel=1e-3)


def test_a_point_outside_the_ranges_warns(equations):
    with pytest.warns(ExtrapolationWarning, match="r is outside"):
        api.predict(equations, {"r": 1e6, "c": 1e-9})


def test_an_export_is_of_the_equation_asked_for(equations):
    module, point = {}, {"r": 5e3, "c": 2e-9}
    exec(api.export(equations, target="fc", which={"fc": "short"}), module)
    assert module["fc"](**point) == pytest.approx(equations.equation("fc", "short").predict(point))


def test_a_bare_deck_is_sized(folder, equations, tmp_path):
    out = tmp_path / "new" / "rc.json"
    sized = api.size(folder, "fc<=10k", minimize="r", models=equations, out=out)
    assert sized.met and sized.design["r"] == pytest.approx(1 / (2 * np.pi * 1e-4), rel=0.005)
    assert out.exists() and (tmp_path / "new" / "rc_decks" / "rc.cir").exists()


def test_a_table_is_modelled_without_writing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.arange(1.0, 21)
    with pytest.warns(UserWarning, match="held out 5 of 20"):
        found = api.model({"x": x, "<b>": 3 * x**2}, target="<b>", baselines=False, effort=0.1)
    assert repr(found) == "<b> = 3*x**2" and "<b>" not in found._repr_html_()
    assert found.comparison()["test_error"].max() < 1e-9
    assert not list(tmp_path.iterdir())


def test_equations_display_as_maths_and_a_front_as_a_table(folder, equations):
    loaded = api.load(folder)
    assert loaded == equations and list(loaded) == ["fc"]
    assert "<mfrac>" in loaded._repr_html_()
    assert loaded["fc"] in loaded.front("fc") and "<table" in loaded.front("fc")._repr_html_()


def test_names_stay_text_in_a_models_maths():
    term = Term(2.5e-9, (Input(0), Input(1, -1)))
    model = Model(Sum((term,)), ("vds2_a", r"$\x^"), ((1, 2), (1, 2)), 1, 0, 0)
    assert model._repr_latex_() == (
        r"$\displaystyle \begin{aligned} \mathit{y} &= "
        r"\frac{2.5 \times 10^{-9} \cdot \mathit{vds2}_{\mathit{a}}}"
        r"{\left(\mathit{\$\backslash x\hat{}}\right)} \end{aligned}$"
    )


def test_mistakes_raise_the_commands_messages(equations):
    with pytest.raises(api.UserError, match="there is no model of 'gain'"):
        api.export(equations, target="gain")
    with pytest.raises(api.UserError, match="no column 'c'"):
        api.predict(equations, {"r": 1e3})
