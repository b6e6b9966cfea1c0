import pytest

from pipeline.simulation.simulations import Simulations
from pipeline.study.load import load_study


@pytest.fixture(autouse=True)
def no_settings_from_home(tmp_path, monkeypatch):
    monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path / "home")


@pytest.fixture
def write_study(tmp_path):
    """Writes study.toml, and NAME.cir for each keyword, with a title and `.end` added."""

    def write_study(text, **decks):
        for name, cards in decks.items():
            (tmp_path / f"{name}.cir").write_text(f"* {name}\n{cards}\n.end\n", encoding="utf-8")
        (tmp_path / "study.toml").write_text(text, encoding="utf-8")
        return tmp_path / "study.toml"

    return write_study


@pytest.fixture
def simulate():
    """A study's results at these points, in order, from one worker."""

    def simulate(path, *points):
        with Simulations(load_study(path), jobs=1) as simulations:
            return simulations.rows(points)

    return simulate
