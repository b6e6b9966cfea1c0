"""The bundled studies. Those on sky130 need PDK_ROOT."""

import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from pytest import approx

from pipeline.errors import UserError
from pipeline.simulation.simulations import Simulations
from pipeline.study.load import BUNDLED, load_study
from pipeline.text.formula import Formula

PDK_ROOT = os.environ.get("PDK_ROOT", "")
needs_sky130 = pytest.mark.skipif(
    not PDK_ROOT or not Path(PDK_ROOT, "sky130A").is_dir(),
    reason="no sky130 models; `python -m pipeline.generate sky130_ota` says how to get them",
)
REFERENCE = {
    **{"vsg1": 1.1, "vgs2": 1.2, "vds2": 0.55, "vsg3": 1.15, "vsg4": 1.1, "vsg5": 1.05},
    **{"vsd5": 0.65, "vsd6": 0.55, "id1": 150e-6, "id2": 200e-6},
    **dict.fromkeys(("ib1", "ib2", "ib3"), 10e-6),
}


def simulate(study, *points):
    with Simulations(study, jobs=1) as simulations:
        return simulations.rows(points)


def plain_ngspice(folder, name, point, script):
    """What `ngspice -b` prints for a bundled deck, with its whole library, at this point."""
    deck = (BUNDLED / name / f"{name}.cir").read_text().removesuffix(".end\n")
    deck = deck.replace("../", f"{BUNDLED}/").replace("$PDK_ROOT", PDK_ROOT)
    values = "".join(f".param {key}={value}\n" for key, value in point.items() if key != "temp")
    control = f".temp {point.get('temp', 27)}\n.control\nset numdgt=15\n{script}\n.endc\n.end\n"
    (folder / "plain.cir").write_text(deck + values + control)
    settings = [*load_study(name).benches[0].deck.settings, "set num_threads=1\n"]
    (folder / ".spiceinit").write_text("\n".join(settings))
    run = subprocess.run(["ngspice", "-b", "plain.cir"], cwd=folder, capture_output=True, text=True)
    return {key: float(value) for key, value in re.findall(r"(?m)^(\w+) += +(\S+)", run.stdout)}


def test_the_ota_at_its_reference_point():
    widths = {"w1": 28.86, "w2": 28.79, "w3": 29.29, "w4": 36.41, "w5": 57.50, "w6": 87.42}
    widths |= {"w7": 44.24, "wb1": 14.27, "wb2": 22.84, "wb3": 17.12}
    study = load_study("ota")
    shown = {f"{name}_um": Formula(f"{name} / 1u", [name]) for name in widths}
    study = replace(study, formulas=shown, outputs=study.outputs | dict.fromkeys(shown, "um"))
    found = simulate(study, REFERENCE)[0].outputs
    assert {name: found.pop(f"{name}_um") for name in widths} == approx(widths, rel=1e-3)
    assert [found.pop("srp"), found.pop("srn")] == approx([1.978e7, -2.735e7], rel=0.03)
    expected = {"gain": 48.26, "fu": 9.082e6, "pm": 89.7, "voffset": 3.875e-3}
    assert found == approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("name", "variables", "rows"),
    [
        ("ota", 13, 200),
        ("miller", 22, 200),
        ("ring", 6, 40),
        pytest.param("sky130_ota", 7, 100, marks=needs_sky130),
    ],
)
def test_99_percent_of_samples_give_every_output(name, variables, rows):
    study = load_study(name)
    assert len(study.variables) == variables
    results = simulate(study, *study.variables.draw(rows, [0]))
    assert sum(result.outputs.keys() == study.outputs.keys() for result in results) >= 0.99 * rows


def test_the_miller_op_amp_follows_the_textbook(tmp_path):
    study = load_study("miller")
    point = study.variables.centre()
    script = """op
        let gain = db(@m2[gm] / (@m2[gds] + @m4[gds]) * @m6[gm] / (@m6[gds] + @m7[gds]))
        let gm = @m2[gm]
        let itail = @m5[id]
        print gain gm itail"""
    hand = plain_ngspice(tmp_path, "miller", point, script)
    found = simulate(study, point)[0].outputs
    assert found["gain"] == approx(hand["gain"], abs=0.5)
    assert found["fu"] == approx(hand["gm"] / point["cc"] / 6.283, rel=0.15)
    assert found["slew"] == approx(hand["itail"] / point["cc"], rel=0.2)
    assert found["pm"] > 60


def test_the_ring_agrees_with_a_long_fine_run_of_plain_ngspice(tmp_path):
    point = {"wn": 4e-6, "ratio": 2, "length": 1e-6, "cload": 5e-14, "supply": 3, "temp": 85}
    script = """tran 20p 120n
        meas tran begin when v(n1)=1.5 rise=3
        meas tran finish when v(n1)=1.5 rise=11
        meas tran current avg i(vdd) from=$&begin to=$&finish"""
    plain = plain_ngspice(tmp_path, "ring", point, script)
    frequency, power = 8 / (plain["finish"] - plain["begin"]), -3 * plain["current"]
    expected = {"frequency": frequency, "power": power, "energy": power / frequency}
    assert simulate(load_study("ring"), point)[0].outputs == approx(expected, rel=0.01, abs=0)


@pytest.mark.parametrize("is_set", [False, True])
def test_without_the_pdk_the_message_says_how_to_get_it(monkeypatch, tmp_path, is_set):
    monkeypatch.delenv("PDK_ROOT", raising=False)
    if is_set:
        monkeypatch.setenv("PDK_ROOT", str(tmp_path))
    with pytest.raises(UserError, match=r"(?s)sky130\.lib\.spice.*set PDK_ROOT.*pip install"):
        load_study("sky130_ota")


@needs_sky130
def test_trimmed_sky130_gives_the_numbers_of_the_whole_library(tmp_path):
    """Slow: plain ngspice loads the whole library. Some of the sizes lie on the edges of bins."""
    point = {"w1": 7, "l1": 0.5, "w3": 23.4, "l3": 0.37, "w5": 10, "l5": 1, "ib": 2e-5}
    script = """option reltol=1e-7
        op
        let voffset = v(inp) - v(inn)
        let power = -@vdd[p]
        print voffset power
        ac dec 10 100 100g
        let gain = vdb(out)[0]
        meas ac fu when vdb(out)=0
        print gain"""
    whole = plain_ngspice(tmp_path, "sky130_ota", point, script)
    with Simulations(load_study("sky130_ota"), jobs=1) as simulations:
        found = simulations.attempt(point).outputs
        assert simulations.decks(point)["ota.cir"].count(".model") <= 12
    assert found["fu"] == approx(whole.pop("fu"), rel=0.01)  # .meas interpolates linearly
    assert {name: found[name] for name in ("voffset", "power", "gain")} == approx(whole, rel=1e-10)
