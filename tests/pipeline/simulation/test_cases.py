"""Decks that are easy to misread, each in a folder of cases/, give the numbers of ngspice."""

import math
import re
from pathlib import Path

import pytest
from pytest import approx

from pipeline.errors import UserError
from pipeline.simulation.simulations import Simulations
from pipeline.study.load import load_study

CASES = Path(__file__).parent / "cases"
THERMAL = 4 * 1.380649e-23 * 300.15 * (2000 / 3) * 999  # V², of 1k beside 2k from 1 Hz to 1 kHz
LOW_PASS = 2 / 3 / (1 + 2j * math.pi * 1e6 * 1e-9 * 2000 / 3)
WANTED = {
    "bench_data": {"i(v1)": -5e-4, "top": 2},
    "bench_init": {"i(v1)": -5e-4, "v(out)": 3 * 3460 / 4460},
    "bench_leak": {
        "vhot": 3 * 3960 / 4960,
        "vo": 2,
        "phi": math.atan2(LOW_PASS.imag, LOW_PASS.real),
    },
    "dot_four": {"thd(v(out))": 14.2805, "fundamental(v(out))": 0.857457},
    "echo_after_meas": {"gain": 2 / 3, "gdb": 20 * math.log10(2 / 3)},
    "echo_same_word": {"a": 3, "b": 2},
    "echo_semicolon": {"a": 3, "b": 2},
    "include_sibling": {"v(out)": 1.5},
    "leak_option": {"vrms": math.sqrt(THERMAL), "vsq": THERMAL},
    "lib_comment": {"v(out)": 1.2},
    "lib_twice": {"v(out)": 1.2},
    "print_col": {"v(out)": 2, "v(in)": 3},
    "pspice_ako": {"v(out)": 0.6586812},
    "pspice_dollar": {"v(out)": 2},
    "quit_early": {"v(out)": 2},
    "userinit_dir": {"v(out)": 0.9333095},
    "vcc_pruned": {"vhigh": 10 / 3},
    "widths_same_name": {"i(vd)": -1e-4},
    "widths_temp": {"i(vd)": -1e-4},
}


def rows_of(case, monkeypatch):
    """Two rows at the point that the deck names, from one worker."""
    folder = CASES / case
    text = (folder / "d.cir").read_text()
    for name, value in re.findall(r"\* env: (\w+)=(.*)", text):
        monkeypatch.setenv(name, value.replace("@", str(folder)))
    name, value = re.search(r"\* point: (\w+)=(.*)", text).groups()
    path = folder if (folder / "study.toml").exists() else folder / "d.cir"
    study = load_study(path, [f"{name}={float(value) / 2}:{float(value) * 2}"])
    with Simulations(study, jobs=1) as simulations:
        return [simulations.attempt({name: float(value)}) for _ in range(2)]


@pytest.mark.parametrize("case", WANTED)
def test_a_case_gives_its_numbers_the_quick_way(case, monkeypatch, caplog):
    first, second = rows_of(case, monkeypatch)
    assert first.outputs == second.outputs == approx(WANTED[case], rel=1e-4, abs=0)
    assert not first.reason and not caplog.text


def test_meas_and_echo_give_every_digit(monkeypatch):
    outputs = rows_of("digits", monkeypatch)[0].outputs
    assert outputs == approx(
        dict.fromkeys(["vo", "vmin", "vavg", "e"], 1.2 * 300000 / 300001), rel=1e-12
    )


@pytest.mark.parametrize(("case", "name"), [("idle_w", "w"), ("temp_param_idle", "temp")])
def test_a_variable_with_no_effect_is_refused(case, name, monkeypatch):
    with pytest.raises(UserError, match=f"varying {name} has no effect"):
        rows_of(case, monkeypatch)
