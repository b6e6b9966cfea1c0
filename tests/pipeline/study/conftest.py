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


@pytest.fixture
def measure(write_study, simulate):
    """The results at each value of the parameter x. `of` is v(out) unless an output gives it."""

    def measure(cards, analysis, *values, **outputs):
        lines = [
            f"{name} = {{ {keys}{'' if 'of =' in keys else ', of = ' + repr('v(out)')} }}"
            for name, keys in outputs.items()
        ]
        head = f'variables.x = "1:2"\n[benches.b]\ndeck = "b.cir"\nanalyses = ["{analysis}"]'
        path = write_study("\n".join([head, "[outputs]", *lines]), b=cards)
        return simulate(path, *({"x": value} for value in values))

    return measure
