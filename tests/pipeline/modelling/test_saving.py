"""Results are safe: they merge, know their rows, and survive a crash."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pipeline import api
from pipeline.cli.command import run_command
from pipeline.store.models import PARTIAL_FILE, read_models

QUICK = "--input=a", "--input=b", "--effort=0.02", "--jobs=1", "--no-baselines"
RESULTS = "models.json", "comparison.csv", "report.html"


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a, b = np.random.default_rng(0).uniform(1, 2, (2, 24))
    frame = pd.DataFrame({"a": a, "b": b, "p": a * b, "q": a / b, "s": 3 * a})
    frame.to_csv("t.csv", index=False)
    return frame


def model(*targets, data="t.csv"):
    return run_command("model", [data, *(f"--target={name}" for name in targets), *QUICK])


def results():
    return {name: Path("results", name).read_bytes() for name in RESULTS}


def test_outputs_modelled_one_by_one_are_all_kept(table):
    assert [model(name) for name in "pqs"] == [0, 0, 0]
    pd.testing.assert_frame_equal(api.predict("results", table), table[["p", "q", "s"]])
    assert set(pd.read_csv("results/comparison.csv").target) == {"p", "q", "s"}
    assert all(f">{name}</a>" in results()["report.html"].decode() for name in "pqs")


def test_only_the_equations_whose_rows_changed_are_stale(table, capsys):
    model("p", "q")
    table.assign(q=2 * table.q).to_csv("t.csv", index=False)
    capsys.readouterr()
    assert run_command("export", ["results"]) == 0
    assert "the equations of q are stale" in capsys.readouterr().err
    model("q")
    assert run_command("predict", ["results", "t.csv"]) == 0
    assert "stale" not in capsys.readouterr().err


@pytest.mark.parametrize("name", RESULTS)
def test_a_file_of_the_users_is_refused_by_name_before_the_search(name, capsys):
    Path("results").mkdir()
    Path("results", name).write_text("mine")
    assert model("p") == 1
    printed = capsys.readouterr().err
    assert name in printed and "searching" not in printed
    assert Path("results", name).read_text() == "mine"


def test_another_table_does_not_take_the_default_folder(table, capsys):
    model("p")
    before = results()
    table.to_csv("other.csv", index=False)
    assert model("p", data="other.csv") == 1
    assert "holds the equations of t.csv" in capsys.readouterr().err and results() == before


def test_a_table_that_was_moved_keeps_its_folder():
    model("p")
    Path("data").mkdir()
    Path("t.csv").rename("data/t.csv")
    assert model("q", data="data/t.csv") == 0 and list(api.load()) == ["p", "q"]


@pytest.mark.parametrize("full", [PARTIAL_FILE, *RESULTS])
def test_a_full_disk_leaves_the_old_files_whole(full, monkeypatch, capsys):
    model("p")
    before, opener = results(), Path.open

    def open_until_full(path, mode="r", *more, **options):
        if "w" in mode and full in path.name:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return opener(path, mode, *more, **options)

    monkeypatch.setattr(Path, "open", open_until_full)
    assert model("p", "q") == 1
    assert f"{full}: No space left" in capsys.readouterr().err and results() == before


def test_a_killed_run_leaves_the_old_files_whole_and_says_so(capsys):
    model("p", "q")
    before = results()
    script = (
        "import os, sys; from pipeline.cli import command, terminal;"
        "terminal.Terminal.target = lambda *_: os.kill(os.getpid(), 9);"
        "command.run_command('model', sys.argv[1:])"
    )
    words = [sys.executable, "-c", script, "t.csv", "--target=s", "--target=q", *QUICK]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
    assert subprocess.run(words, env=environment).returncode == -signal.SIGKILL
    assert results() == before and list(api.load(f"results/{PARTIAL_FILE}")) == ["s"]
    capsys.readouterr()
    assert run_command("export", ["results"]) == 0
    assert "has not finished" in capsys.readouterr().err
    assert model("s") == 0 and not Path("results", PARTIAL_FILE).exists()


def test_a_rewritten_file_keeps_its_mode():
    model("p")
    Path("results/models.json").chmod(0o600)
    model("q")
    assert Path("results/models.json").stat().st_mode & 0o777 == 0o600
    assert Path("results/models.previous.json").stat().st_mode & 0o777 == 0o600


def test_bounds_widen_where_an_equation_is_proved_finite(table):
    with pytest.warns(UserWarning, match="held out"):
        api.model(table[["a", "b", "q"]], "wide", target="q", bounds={"b": (0.1, 9)}, effort=0.02)
    assert read_models(Path("wide")).target("q").equation().model.bounds[1] == (0.1, 9)
