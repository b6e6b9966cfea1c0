"""`refine`, and `run`'s use of it, against ngspice."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pipeline import api
from pipeline.cli.command import run_command
from pipeline.modelling.acquisition import as_rows, candidates, choose, may_fail
from pipeline.modelling.cautions import stale_targets
from pipeline.modelling.loading import load_task
from pipeline.store.dataset import read_dataset
from sampling import Space, Variable

DECK = """* a diode's drop
.param r=1k v=1
v1 in 0 {v}
r1 in a {r}
d1 a 0 d
.model d d
.control
op
let drop = v(a)
let feed = -i(v1)
print drop feed
.endc
.end
"""
pytestmark = pytest.mark.filterwarnings("ignore")
VARY = ["r=100:100k:log", "v=0.4:5"]
QUICK = {"effort": 0.05, "jobs": 1, "baselines": False, "textbook": False}


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    home = tmp_path_factory.mktemp("diode")
    (home / "diode.cir").write_text(DECK)
    return api.generate(home / "diode.cir", home / "data", vary=VARY, train=20, test=20, jobs=1)


@pytest.fixture
def folder(drawn, tmp_path):
    return shutil.copytree(drawn, tmp_path / "data")


def rows(folder):
    return {part: pd.read_csv(folder / f"{part}.csv") for part in ("train", "test", "edge")}


def test_refining_adds_just_the_rows_asked_for_and_none_that_is_tested_on(folder):
    before = rows(folder)
    equations = api.refine(folder, 21, target="drop", **QUICK)
    after = rows(folder)
    pd.testing.assert_frame_equal(after["train"][:20], before["train"])
    assert len(after["train"]) == equations.saved.target("drop").train_rows == 41
    assert after["test"].equals(before["test"]) and after["edge"].equals(before["edge"])
    assert not pd.concat(after.values()).duplicated(["r", "v"]).any()


def test_each_output_keeps_its_own_options_and_none_is_left_stale(folder):
    api.model(folder, target="drop", max_size=9, loss="tube", **QUICK)
    api.model(folder, target="feed", where="v>1", formula="k*(v - d)/r", **QUICK)
    saved = api.refine(folder, 5, jobs=1, baselines=False).saved
    drop, feed = saved.target("drop"), saved.target("feed")
    assert drop.train_rows == 25 and max(e.model.size for e in drop.front) <= 9
    assert feed.train_rows == (rows(folder)["train"].v > 1).sum()
    assert feed.formula.constants["d"] == pytest.approx(0.62, abs=0.1)
    assert not stale_targets(saved.targets, folder)


def test_more_rows_make_the_equations_stale(drawn, folder):
    api.model(folder, target="drop", **QUICK)
    api.generate(drawn.parent / "diode.cir", folder, vary=VARY, train=22, jobs=1)
    with pytest.warns(UserWarning, match="the equations of drop are stale"):
        api.export(folder)


def test_run_spends_its_budget_once(drawn, tmp_path):
    words = [f"{drawn.parent}/diode.cir", f"--out={tmp_path}", *(f"--vary={v}" for v in VARY)]
    words += ["--train=48", "--test=8", "--target=drop", "--effort=0.05", "--jobs=1"]
    for more in ([], ["--refine=0"]):
        assert run_command("run", [*words, *more, "--no-baselines", "--no-textbook"]) == 0
        dataset = read_dataset(tmp_path)
        assert (dataset.counts["train"].rows, dataset.added) == (48, 8)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"simulations": 0}, "from 1 to"), ({"target": "gain"}, "no column 'gain'")],
)
def test_a_mistake_costs_no_simulation(folder, options, message):
    with pytest.raises(api.UserError, match=message):
        api.refine(folder, **options)
    assert read_dataset(folder).added == 0


def test_margins_foretell_failures_from_a_few(drawn, tmp_path):
    (tmp_path / "study.toml").write_text(
        f'[benches.diode]\ndeck = "{drawn.parent}/diode.cir"\n[checks]\non = "drop > 0.52"\n'
    )
    folder = api.generate(tmp_path, tmp_path / "data", vary=VARY, train=24, test=8, jobs=1)
    assert rows(folder)["train"]["drop"].isna().sum() == 2
    designs = np.array([[1e5, 0.4], [1e5, 0.7], [1e5, 5], [1e3, 3], [100, 5]])
    assert may_fail(load_task(folder), "drop", designs).tolist() == [
        True,
        True,
        False,
        False,
        False,
    ]


def test_designs_are_chosen_where_the_doubt_is():
    rng = np.random.default_rng(0)
    cube = rng.random((2000, 3))
    chosen = cube[choose(cube, [1.0 * (cube[:, 0] > 0.9), 1.0 * (cube[:, 1] < 0.1)], 20, rng)]
    assert (chosen[::2, 0] > 0.9).all() and (chosen[1::2, 1] < 0.1).all()
    assert len(np.unique(chosen, axis=0)) == 20


def test_a_small_space_runs_out_of_designs():
    space = Space([Variable("n", 1, 3, "integer"), Variable.listed("process", ["tt", "ss"])])
    taken = as_rows(space, [{"n": n, "process": "tt"} for n in (1, 2, 3)])
    left = candidates(space, taken, 50, np.random.default_rng(0))
    assert sorted((p["n"], p["process"]) for p in left) == [(1, "ss"), (2, "ss"), (3, "ss")]


@pytest.mark.parametrize("formula", ["r*v + 3*v^2/sqrt(r) + r/7", "floor(v)*r"])
def test_an_output_that_is_a_formula_is_exact_if_an_equation_can_say_it(drawn, tmp_path, formula):
    (tmp_path / "study.toml").write_text(
        f'[benches.diode]\ndeck = "{drawn.parent}/diode.cir"\n'
        f'[outputs]\ncost = {{ formula = "{formula}" }}\n'
    )
    folder = api.generate(tmp_path, tmp_path / "data", vary=VARY, train=20, test=8, jobs=1)
    worst = api.model(folder, **QUICK).saved.target("cost").equation().worst_error
    assert (worst < 1e-6) == ("floor" not in formula)


def test_the_first_releases_equations_are_merged_with_and_refined(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "store/version1", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    api.model(target="bw", **QUICK)
    predicted = api.predict("results", "results/test.csv")
    assert predicted.vout.tolist() == pd.read_csv("predicted.csv").vout.tolist()
    before = api.load().saved.target("vout").train_rows
    saved = api.refine(simulations=4, jobs=1, effort=0.05, baselines=False).saved
    assert [t.name for t in saved.targets] == list(predicted)
    assert saved.target("vout").train_rows > before
    assert not stale_targets(saved.targets, Path("results"))


def test_a_row_of_the_users_is_modelled_and_never_overwritten(folder):
    with (folder / "train.csv").open("a") as file:
        file.write("1000,2,0.66,0.00134\n")
    with pytest.warns(UserWarning, match="left out devices_train.csv"):
        assert api.model(folder, target="drop", **QUICK).saved.target("drop").train_rows == 21
    with pytest.raises(api.UserError, match=r"train\.csv is your own"):
        api.refine(folder, 2)
    assert len(rows(folder)["train"]) == 21


def test_with_no_test_set_the_held_out_rows_stay_the_same(drawn, tmp_path):
    sizes = {"vary": VARY, "test": 0, "target": "drop"}
    api.run(drawn.parent / "diode.cir", tmp_path, train=20, **sizes, **QUICK)
    before = load_task(tmp_path).test.X
    api.run(drawn.parent / "diode.cir", tmp_path, train=24, refine=4, **sizes, **QUICK)
    assert read_dataset(tmp_path).added == 4
    np.testing.assert_array_equal(load_task(tmp_path).test.X, before)


def test_an_output_that_left_the_study_leaves_the_equations(drawn, tmp_path):
    for name in ("old", "new"):
        (tmp_path / "study.toml").write_text(
            f'[benches.diode]\ndeck = "{drawn.parent}/diode.cir"\n'
            f'[outputs]\n{name} = {{ formula = "r*v" }}\n'
        )
        api.run(tmp_path, tmp_path / "data", vary=VARY, train=12, test=4, target=name, **QUICK)
    assert list(api.load(tmp_path / "data")) == ["new"]
    assert list(api.load(tmp_path / "data" / "models.previous.json")) == ["old"]
