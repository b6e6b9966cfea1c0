import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pipeline
from pipeline import api
from pipeline.cli.command import run_command
from pipeline.simulation.simulator import Simulator

pytestmark = pytest.mark.filterwarnings("ignore:no design met")


def closed_form(design):
    total = design["R1"] / design["n"] + design["r2"]
    return {"Vout": 10 * design["r2"] / total, "power": 100 / total}


def size(folder, *arguments):
    return run_command("size", [str(folder), *map(str, arguments)])


def test_rough_equations_still_give_the_optimum_and_its_deck(own_divider, capsys):
    assert size(own_divider, "--require", "vout>=7", "--minimize", "power") == 0
    result = json.loads((own_divider / "sized.json").read_text())
    assert result["met"] and result["simulations"] <= 30
    assert result["simulated"] == pytest.approx(closed_form(result["design"]))
    assert result["simulated"]["Vout"] >= 7
    assert result["objective"] == pytest.approx(70 / 20e3, rel=0.005)
    assert re.search(r"output +equation +corrected +SPICE\nVout ", capsys.readouterr().out)
    deck = (own_divider / result["decks"][0]).read_text().replace("\nop\n", "\nop\nprint v(out)\n")
    plain = subprocess.run(["ngspice", "-b"], input=deck, capture_output=True, text=True)
    vout = float(re.search(r"v\(out\) = (\S+)", plain.stdout)[1])
    assert vout == pytest.approx(result["simulated"]["Vout"], rel=1e-5)


def test_an_integer_is_whole_and_the_least_that_will_do(divider):
    sized = api.size(divider, ["vout>=7", "r1>=20k"], minimize="n")
    assert sized.met and sized.design["n"] == 3


def test_fixed_inputs_keep_their_values_exactly(divider):
    sized = api.size(divider, ["r2=4.700001k and vout>=7", "N == 2"], minimize="power")
    assert sized.met and sized.design["n"] == 2
    assert sized.design["r2"] == pytest.approx(4700.001, rel=1e-14)
    assert sized.objective == pytest.approx(70 / 4700, rel=0.005)


def test_a_fixed_input_is_named_in_a_conflict(divider):
    sized = api.size(divider, ["r1=100k", "vout>=7"])
    assert sized.design["R1"] == 100e3 and sized.conflict == ["r1 = 100k", "vout >= 7"]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("r2=30k", "r2 must be from 1000 to 20000"),
        ("n=1.5", "whole number"),
        ("r2=2k and r2=3k", "fixed twice"),
        ("vout=5", "window"),
    ],
)
def test_what_cannot_be_fixed_is_refused(divider, spec, words):
    with pytest.raises(api.UserError, match=words):
        api.size(divider, spec)


def test_a_narrow_window_is_met_without_an_objective(divider):
    sized = api.size(divider, ["3.299<=vout<=3.301", "power<=4m"])
    assert sized.met and closed_form(sized.design)["Vout"] == pytest.approx(3.3, abs=1e-3)


def test_a_spec_is_not_given_up_however_dear(divider):
    sized = api.size(divider, "vout>=9.87", maximize="r1")  # 9.8765 at most
    assert sized.met and sized.design["R1"] == pytest.approx(4 * 20e3 * (10 / 9.87 - 1), rel=0.03)


def test_an_objective_of_inputs_alone_is_still_simulated(divider):
    sized = api.size(divider, "r2>=20k", maximize="r1*n")
    assert sized.design == {"R1": 1e5, "r2": 2e4, "n": 4}
    assert sized.met and sized.simulated == pytest.approx(closed_form(sized.design))


@pytest.mark.parametrize(
    ("extra", "best", "tolerance"),
    [
        ('[checks]\nroom = { formula = "drop > 2" }', 8, 0.005),
        ('[checks]\nroom = { formula = "0.6 < drop < 9.5" }', 9.4, 0.005),
        ('[checks]\nroom = { formula = "drop > 2 or drop < -1" }', 8, 0.05),
        (
            'root = { formula = "sqrt(drop - 2)" }\n[checks]\nroom = { formula = "root > 0" }',
            8,
            0.05,
        ),
    ],
)
def test_the_design_goes_up_to_a_validity_check_and_not_past(make_divider, extra, best, tolerance):
    sized = api.size(make_divider(extra), "power<=50m", maximize="vout")
    assert sized.met and not sized.faults
    assert best * (1 - tolerance) < closed_form(sized.design)["Vout"] < best


def test_conflicting_specs_are_named_with_the_nearest_design(own_divider, capsys):
    specs = ["n<=3", "vout>=8", "power<=2m", "r1>=2k"]  # power >= vout / 2k
    assert size(own_divider, *(f"--require={spec}" for spec in specs)) == 1
    result = json.loads((own_divider / "sized.json").read_text())
    assert not result["met"] and result["conflict"] == ["vout >= 8", "power <= 2m"]
    assert result["design"]["r2"] == pytest.approx(20e3)
    assert result["simulated"] == pytest.approx(closed_form(result["design"]))
    assert "conflict within the ranges: vout >= 8; power <= 2m" in capsys.readouterr().err


def test_a_spec_out_of_reach_warns(divider):
    with pytest.warns(UserWarning, match="vout >= 11 is out of reach"):
        sized = api.size(divider, ["vout>=11", "power<=1"], minimize="power")
    assert not sized.met and sized.simulated["Vout"] > 9.8


def test_an_objective_with_no_value_is_never_met(divider):
    assert not api.size(divider, minimize="sqrt(-power)", simulations=3).met


def test_the_same_request_gives_the_same_design_within_its_budget(divider):
    first, second = (api.size(divider, "vout>=7", minimize="power", simulations=2) for _ in "12")
    assert first == second and first.simulations <= 2


def test_names_stay_text_in_a_notebook(divider):
    page = api.size(divider, "vout<power*1k")._repr_html_()
    assert "<td>vout &lt; power*1k</td>" in page


def test_it_loads_no_numba(own_divider):
    code = (
        "import sys; from pipeline.cli.command import run_command;"
        "assert not run_command('size', sys.argv[1:]); assert 'numba' not in sys.modules"
    )
    command = [sys.executable, "-c", code, own_divider, "--require", "vout>5"]
    subprocess.run(command, check=True, cwd=Path(pipeline.__file__).parent.parent)


def test_missing_equations_are_found_and_not_saved(own_divider):
    (own_divider / "models.json").unlink()
    sized = api.size(own_divider, "4.99<vout<5.01")
    assert sized.met and sized.predicted["Vout"] == pytest.approx(5, rel=0.05)
    assert not (own_divider / "models.json").exists()


def test_a_changed_deck_is_refused(make_divider, capsys):
    folder = make_divider()
    deck = folder.parent / "divider.cir"
    deck.write_text(deck.read_text().replace("0 10", "0 12"))
    assert size(folder, "--require", "vout>5") == 1
    assert "has changed since" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("dataset.json", None, "holds no dataset.json"),
        ("samples.jsonl", None, "is missing"),
        ("models.json", "{", "is damaged"),
        ("models.json", '{"format": 99}', "newer"),
        ("sized.json", "* my deck", "is not a result of `size`"),
    ],
)
def test_a_damaged_folder_gets_one_message(own_divider, capsys, name, text, words):
    path = own_divider / name
    path.unlink() if text is None else path.write_text(text)
    assert size(own_divider, "--require", "vout>5") == 1
    assert words in capsys.readouterr().err
    assert text is None or path.read_text() == text


@pytest.mark.parametrize(
    "option", ["--simulations=0", "--simulations=1meg", "--timeout=-1", "--maximize=n"]
)
def test_a_bad_option_gets_one_message(divider, capsys, option):
    assert size(divider, "--minimize=power", option) == 1
    assert capsys.readouterr().err.startswith("error: ")


@pytest.mark.parametrize("done", [0, 1])
def test_ctrl_c_keeps_the_best_design_so_far(own_divider, monkeypatch, done):
    real, calls = Simulator.simulate, []

    def simulate(self, point):
        if len(calls) == done:
            raise KeyboardInterrupt
        calls.append(point)
        return real(self, point)

    monkeypatch.setattr(Simulator, "simulate", simulate)
    assert size(own_divider, "--require", "7<vout<7.00001", "--minimize", "power") == 130
    assert (own_divider / "sized.json").exists() == bool(done)
    if done:
        result = json.loads((own_divider / "sized.json").read_text())
        assert result["interrupted"] and result["design"]["r2"] == calls[0]["r2"]
