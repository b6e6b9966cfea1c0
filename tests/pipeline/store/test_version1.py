"""A folder that the first release wrote opens whole."""

import csv
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

from pipeline import api
from pipeline.cli.command import run_command
from pipeline.errors import UserError
from pipeline.simulation.generation import add_rows, generate, write_replay
from pipeline.store.dataset import read_dataset
from pipeline.store.designs import read_design

RESULTS = Path("results")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("version1"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


def test_it_predicts_the_same_numbers_and_exports():
    then = pd.read_csv("predicted.csv", dtype=object).map(float)
    assert api.predict(RESULTS, RESULTS / "test.csv").to_dict("list") == then.to_dict("list")
    exported = {}
    exec(api.export(RESULTS, "python"), exported)
    assert exported["vout"](r=10e3) == approx(0.5)


def test_it_sizes():
    assert read_design(RESULTS / "sized.json") == {"r": 1e3, "c": 1e-10}
    sized = api.size(RESULTS, "vout>=0.8", maximize="bw", out=RESULTS / "sized.json")
    assert sized.met and sized.design == approx({"r": 1e3, "c": 1e-10}, rel=0.01)


def test_it_takes_more_rows_and_simulates_only_those(caplog):
    before = {name: (RESULTS / name).read_text() for name in ("train.csv", "test.csv")}
    with caplog.at_level("INFO", "pipeline"):
        generate("study.toml", RESULTS, train=30, edge=0, jobs=1)
    assert "32 reused, 6 simulated" in caplog.text
    assert (RESULTS / "train.csv").read_text().startswith(before["train.csv"])
    assert (RESULTS / "test.csv").read_text() == before["test.csv"]
    dataset = add_rows(RESULTS, [{"r": 2e3, "c": 1e-9}], jobs=1)
    assert (dataset.counts["train"].rows, dataset.added, dataset.format) == (31, 1, 2)
    assert "swing" in (RESULTS / "failures.csv").read_text()


def test_its_design_is_enough_to_sample_around():
    options = "--around results/sized.json --out near --train 4 --test 0 --jobs 1"
    assert run_command("generate", options.split()) == 0
    assert pd.read_csv("near/train.csv")["r"].max() < 1e3 * 20**0.1


def test_a_row_replays():
    r = next(csv.DictReader((RESULTS / "train.csv").read_text().splitlines()))["r"]
    assert f".param r={r}" in write_replay(RESULTS, "train", 1)[0].read_text()


def test_a_new_output_is_found_at_the_same_points():
    before = pd.read_csv(RESULTS / "train.csv")
    edit("study.toml", "[checks]", 'gain = { measure = "gain", of = "v(out)" }\n[checks]')
    generate("study.toml", RESULTS, jobs=1)
    after = pd.read_csv(RESULTS / "train.csv")
    pd.testing.assert_frame_equal(after[list(before)], before, rtol=1e-6)
    assert after["gain"].count() == before["bw"].count()


def test_a_tighter_check_applies_to_the_old_rows():
    edit("study.toml", "0.37", "0.6")
    generate("study.toml", RESULTS, jobs=1)
    assert pd.read_csv(RESULTS / "train.csv")["vout"].min() > 0.6


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [("rc.cir", "10k", "11k", "other numbers"), ("results/train.csv", "\n", "\n\n", "train.csv")],
)
def test_a_changed_deck_or_table_is_refused_with_nothing_lost(name, old, new, message):
    edit(name, old, new)
    before = {path: path.read_bytes() for path in RESULTS.glob("[!.]*.*")}
    for _ in range(2):
        with pytest.raises(UserError, match=message):
            generate("study.toml", RESULTS, train=30, jobs=1)
    assert before == {path: path.read_bytes() for path in RESULTS.glob("[!.]*.*")}


def test_an_interrupted_run_is_finished():
    lines = (RESULTS / "samples.jsonl").read_text().splitlines()
    shutil.rmtree(RESULTS)
    RESULTS.mkdir()
    (RESULTS / "samples.jsonl").write_text("\n".join(lines[:11])[:-20])
    generate("study.toml", RESULTS, jobs=1)
    assert [read_dataset(RESULTS).counts[part].rows for part in ("train", "test")] == [24, 8]
    assert str(json.loads(lines[9])[2]["r"]) in (RESULTS / "train.csv").read_text()
