"""`refine`, and `run`'s use of it, against ngspice."""

import shutil

import numpy as np
import pandas as pd
import pytest

from pipeline import api
from pipeline.cli.command import run_command
from pipeline.modelling.acquisition import as_rows, candidates, choose
from pipeline.modelling.cautions import stale_targets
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
