import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from dataclasses import replace

import pytest

from pipeline.simulation.simulations import Simulations
from pipeline.study.load import load_study

DIVIDER = """* divider
.param r=1k
v1 in 0 dc 1 ac 1
r1 in out {r}
r2 out 0 1k
"""


@pytest.fixture(autouse=True)
def no_settings_from_home(tmp_path, monkeypatch):
    monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path / "home")


@pytest.fixture
def write(tmp_path):
    def write(text, name="my.cir"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture
def divider(write):
    """Writes a deck in which v(out) = 1k / (1k + r), with this script and these further cards."""

    def divider(script="op\nprint v(out)", cards=""):
        return write(f"{DIVIDER}{cards}\n.control\n{script}\n.endc\n.end\n")

    return divider


@pytest.fixture
def simulate():
    """The deck's results at each value of one parameter, in order, from one worker."""

    def simulate(deck, *values, name="r", timeout=30, allow_shell=False):
        study = replace(load_study(deck, [f"{name}=1:2"], allow_shell), timeout=timeout)
        with Simulations(study, jobs=1) as simulations:
            return [simulations.attempt({name: value}) for value in values]

    return simulate


@pytest.fixture
def files():
    """A folder's visible files, by name."""
    return lambda folder: {p.name: p.read_bytes() for p in folder.glob("[!.]*") if p.is_file()}


@pytest.fixture
def stored():
    """How many records a folder has, even while a run is writing to it."""

    def stored(folder):
        with tempfile.TemporaryDirectory() as copy:
            try:
                shutil.copytree(folder / "store", copy, dirs_exist_ok=True)
                with closing(sqlite3.connect(f"{copy}/records.sqlite")) as link:
                    return link.execute("SELECT count(*) FROM records").fetchone()[0]
            except (OSError, sqlite3.Error):
                return 0

    return stored


@pytest.fixture
def slow_deck(divider):
    """Takes a few milliseconds a sample, and fails in part for r over 1.5k."""
    return divider(
        "tran 1n 1u\nmeas tran top max v(out)\ndc v1 0 1 0.1\nmeas dc at when v(out)=0.4"
    )


@pytest.fixture
def wait_until():
    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.005)

    return wait_until
