import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pipeline
from pipeline import api
from pipeline.cli.command import run_command
from pipeline.simulation.simulations import Simulations

pytestmark = pytest.mark.filterwarnings("ignore:no design met")
LEAST_POWER = "--require", "vout>=7", "--minimize", "power"  # 7 V * 10 V / 20 kOhm


def closed_form(design, vin=10):
    total = design["R1"] / design["n"] + design["r2"]
    return {"Vout": vin * design["r2"] / total, "power": vin**2 / total}


def size(study, *arguments):
    """The exit status, and the result file's content if there is one."""
    out = study.with_name("sized.json")
    status = run_command("size", [str(study), f"--out={out}", "--jobs=1", *map(str, arguments)])
    return status, json.loads(out.read_text()) if out.exists() else None


def sized(study, require=(), simulations=40, **options):
    return api.size(study, require, simulations=simulations, jobs=1, **options)


def plain_vout(deck):
    deck = deck.replace("\nop\n", "\nop\nprint v(out)\n")
    plain = subprocess.run(["ngspice", "-b"], input=deck, capture_output=True, text=True)
    return float(re.search(r"v\(out\) = (\S+)", plain.stdout)[1])


def test_the_optimum_comes_with_its_costs_limits_and_files(divider, capsys):
    status, result = size(divider, *LEAST_POWER, "--require", "power<=1")
    assert status == 0 and result["met"] and result["settled"] and result["format"] == 2
    assert result["simulated"] == pytest.approx(closed_form(result["design"]))
    assert result["simulated"]["Vout"] >= 7
    assert result["objective"] == pytest.approx(70 / 20e3, rel=0.002)
    assert [spec["binds"] for spec in result["specs"]] == [True, False]
    assert result["specs"][0]["cost"] == pytest.approx(10 / 20e3, rel=0.05)
    assert result["limits"]["r2"] == "high" and "R1" not in result["limits"]
    assert re.search(r"vout >= 7 .* 1 % tighter costs (1|0\.9\d) %", capsys.readouterr().out)
    deck = divider.with_name("sized_decks").joinpath("divider.cir").read_text()
    assert plain_vout(deck) == pytest.approx(result["simulated"]["Vout"], rel=1e-5)
    own = divider.with_name("divider.cir").read_text()
    include = f".include {divider.with_name('sized.inc')}\n.control\nop\n.endc\n.end\n"
    assert plain_vout(own.replace(".end\n", include)) == pytest.approx(plain_vout(deck))
    assert "<th>vout &gt;= 7</th>" in divider.with_name("sized.html").read_text()


def test_a_second_run_goes_on_from_the_store(divider):
    _, first = size(divider, *LEAST_POWER, "--simulations=6")
    assert first["simulations"] == 6 and not first["settled"]
    _, second = size(divider, *LEAST_POWER, "--simulations=9")
    assert second["stored"] == 6 and second["simulations"] == 9
    assert second["met"] and second["objective"] == pytest.approx(70 / 20e3, rel=0.01)


def test_a_generated_folder_needs_few_more_simulations(divider):
    folder = api.generate(divider, divider.with_name("data"), train=30, test=10, jobs=1)
    assert run_command("size", [str(folder), *LEAST_POWER, "--simulations=8", "--jobs=1"]) == 0
    result = json.loads((folder / "sized.json").read_text())
    assert result["stored"] >= 40 and result["objective"] == pytest.approx(70 / 20e3, rel=0.01)


def test_values_keep_to_a_grid_a_list_and_whole_numbers(divider):
    vary = ["r1=10k,22k,33k,47k", "r2=1k:20k:step=500"]
    found = sized(divider, "vout>=7.5 and n<=2", minimize="r2", vary=vary)
    assert found.met and found.design == {"R1": 10e3, "r2": 15e3, "n": 2}


def test_fixed_inputs_keep_their_values_exactly(divider):
    found = sized(divider, ["r2=4.700001k and vout>=7", "N == 2"], minimize="power")
    assert found.met and found.design["n"] == 2 and found.design["r2"] == 4700.001
    assert found.objective == pytest.approx(70 / 4700, rel=0.005)


def test_a_narrow_window_is_met_without_an_objective(divider):
    found = sized(divider, ["3.299<=vout<=3.301", "power<=4m"])
    assert found.met and found.simulations < 40
    assert closed_form(found.design)["Vout"] == pytest.approx(3.3, abs=1e-3)


def test_a_spec_is_not_given_up_however_dear(divider):
    found = sized(divider, "vout>=9.87", 60, maximize="r1")  # 9.8765 at most
    assert found.met and found.design["R1"] == pytest.approx(4 * 20e3 * (10 / 9.87 - 1), rel=0.03)


@pytest.mark.parametrize(
    ("extra", "best", "tolerance"),
    [
        ('[checks]\nroom = "0.6 < drop < 9.5"', 9.4, 0.005),
        ('root = { formula = "sqrt(drop - 2)" }\n[checks]\nroom = "root > 0"', 8, 0.05),
    ],
)
def test_the_design_goes_up_to_a_validity_check_and_not_past(make_divider, extra, best, tolerance):
    found = sized(make_divider(extra), "power<=50m", maximize="vout")
    assert found.met and not found.faults
    assert best * (1 - tolerance) < closed_form(found.design)["Vout"] < best


def test_batches_reach_the_optimum_and_repeat(divider):
    first, second = (sized(divider, "vout>=7", 30, minimize="power", batch=4) for _ in "12")
    assert first == second and first.objective == pytest.approx(70 / 20e3, rel=0.01)


def test_every_corner_holds_and_the_objective_is_the_worst(divider):
    corners = "--corner", "vin=8,9,9.5,10,10.5,11,12"
    status, result = size(divider, *LEAST_POWER, *corners)
    assert status == 0 and len(result["corners"]) == 7 and "all 7 corners" in result["confirmed"]
    assert closed_form(result["design"], 8)["Vout"] >= 7
    assert result["specs"][0]["corner"] == {"vin": 8}
    assert result["objective"] == pytest.approx(closed_form(result["design"], 12)["power"])
    assert result["objective"] == pytest.approx(144 * 7 / 8 / 20e3, rel=0.005)


def test_a_spec_may_span_the_corners(divider):
    spec = "highest(vout) - lowest(vout) <= 1"
    found = sized(divider, spec, 150, maximize="vout", corners={"vin": [8, 10, 12]})
    assert found.met and closed_form(found.design)["Vout"] == pytest.approx(2.5, rel=0.005)


def test_a_sweep_gives_the_curve_and_its_equation(divider):
    curve = sized(divider, "vout>=7", 150, minimize="power", sweep="vout>=2:8:4").tradeoff
    assert [point.bound for point in curve.points] == [2, 3.17, 5.04, 8]
    for point in curve.points:
        assert point.objective == pytest.approx(point.bound / 2e3, rel=0.005)
    assert re.fullmatch(r"0\.000(5|50\d\d?)\*vout", curve.equation)


def test_conflicting_specs_are_named_with_the_nearest_design(divider, capsys):
    specs = ["n<=3", "vout>=8", "power<=2m", "r1>=2k"]  # power >= vout / 2k
    status, result = size(divider, *(f"--require={spec}" for spec in specs))
    assert status == 1 and not result["met"] and result["conflict"] == ["vout >= 8", "power <= 2m"]
    assert result["design"]["r2"] == pytest.approx(20e3)
    assert result["simulated"] == pytest.approx(closed_form(result["design"]))
    assert "conflict within the ranges: vout >= 8; power <= 2m" in capsys.readouterr().err


def test_a_fixed_input_is_named_in_a_conflict(divider):
    with pytest.warns(UserWarning, match="these conflict"):
        found = sized(divider, ["r1=100k", "vout>=7"], 300)
    assert found.design["R1"] == 100e3 and found.conflict == ["r1 = 100k", "vout >= 7"]


def test_an_objective_with_no_value_is_never_met(divider):
    found = sized(divider, simulations=5, minimize="sqrt(-power)")
    assert not found.met and found.objective is None


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--require=r2=30k", "r2 must be from 1 to 20 kOhm"),
        ("--require=n=1.5", "whole number"),
        ("--require=vout=5", "window"),
        ("--simulations=0", "from 1 to 100,000"),
        ("--timeout=-1", "timeout must be above 0"),
        ("--maximize=n", "one objective"),
        ("--yield=99", "such as 0.99"),
        ("--yield=0.99", "no random draws"),
        ("--sweep=vout>=1", "write a sweep as"),
        ("--sweep=vout>=1:2M", "milli or mega"),
        ("--batch=0", "--batch must be"),
    ],
)
def test_a_bad_option_gets_one_message_and_no_result(divider, capsys, option, words):
    assert size(divider, "--minimize=power", option) == (1, None)
    assert words in capsys.readouterr().err


@pytest.mark.parametrize("name", ["sized.json", "sized.inc", "sized.html"])
def test_a_file_of_the_users_is_kept(divider, capsys, name):
    divider.with_name(name).write_text('{"mine": 1}')
    assert size(divider, *LEAST_POWER)[0] == 1
    assert name in capsys.readouterr().err
    assert divider.with_name(name).read_text() == '{"mine": 1}'


def test_ctrl_c_keeps_the_best_design_so_far(divider, monkeypatch):
    real = Simulations.rows

    def rows(self, *arguments):
        if self.simulated >= 8:
            raise KeyboardInterrupt
        return real(self, *arguments)

    monkeypatch.setattr(Simulations, "rows", rows)
    status, result = size(divider, *LEAST_POWER)
    assert status == 130 and result["interrupted"] and result["simulations"] == 8
    assert result["simulated"] == pytest.approx(closed_form(result["design"]))


def test_it_loads_no_numba(divider):
    code = (
        "import sys; from pipeline.cli.command import run_command;"
        "assert not run_command('size', sys.argv[1:]); assert 'numba' not in sys.modules"
    )
    arguments = divider, "--require=vout>5", "--jobs=1", "--out", divider.with_name("sized.json")
    root = Path(pipeline.__file__).parent.parent
    subprocess.run([sys.executable, "-c", code, *arguments], check=True, cwd=root)


def test_a_held_value_is_in_the_design_and_its_deck(divider):
    _, result = size(divider, "--require=vout>=7", "--set=vin=14")
    assert result["design"]["vin"] == 14
    deck = divider.with_name("sized_decks").joinpath("divider.cir").read_text()
    assert plain_vout(deck) == pytest.approx(closed_form(result["design"], 14)["Vout"], rel=1e-5)


def test_a_design_is_stale_once_its_deck_changes(divider, caplog):
    size(divider, "--require=vout>=7", "--corner=vin=9,10")
    design, deck = divider.with_name("sized.json"), divider.with_name("divider.cir")
    assert api.verify(divider, design=design, jobs=1).met and "stale" not in caplog.text
    deck.write_text(deck.read_text().replace("{r2}", "{r2/100}"))
    assert not api.verify(divider, design=design, jobs=1).met
    assert "is stale: divider.cir has changed" in caplog.text
