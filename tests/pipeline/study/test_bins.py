"""A binned library, trimmed for each sample, gives the numbers of plain ngspice on all of it."""

import itertools
import re
import subprocess

import pytest

from pipeline.simulation.simulations import Simulations
from pipeline.study.load import load_study

EDGES = ("0.1u", "1u", "2u", "4u", "100u")
BINS = "\n".join(
    f".model n.{i} nmos level=54 version=4.8 vth0={0.3 + i / 50}\n"
    f"+ lmin={lmin} lmax={lmax} wmin={wmin} wmax={wmax}"
    for i, ((lmin, lmax), (wmin, wmax)) in enumerate(
        itertools.product(itertools.pairwise(EDGES), repeat=2)
    )
)
CIRCUIT = f""".param w=1 l=1 fingers=1
.option scale=1u
.subckt fet d g w=1 l=1 nf=1
m1 d g 0 0 n w={{w}} l={{l}} nf={{nf}}
{BINS}
.ends
.model unused pmos
vg g 0 1
v1 a 0 1
v2 b 0 1
x1 a g fet w={{w}} l={{l}} nf={{fingers}}
x2 b g fet w=50 l=50
.control
set numdgt=15
op
print i(v1) i(v2)
.endc"""
STUDY = """
variables = { w = "1:5", l = "1:5", fingers = "1:4:int" }
benches.b.deck = "b.cir"
simulator.compatibility = "%s"
"""


@pytest.mark.parametrize("dialect", ["hsa", "all"])
def test_trimming_keeps_the_numbers_inside_bins_and_on_their_edges(write_study, tmp_path, dialect):
    study = load_study(write_study(STUDY % dialect, b=CIRCUIT))
    (tmp_path / ".spiceinit").write_text(f"set ngbehavior={dialect}\nset num_threads=1\n")
    sizes = [(0.5, 3, 1), (3, 0.5, 1), (2, 1, 1), (2.0005, 3.9995, 1), (6, 1.5, 4), (8, 2, 2)]
    with Simulations(study, jobs=1) as simulations:
        for size in sizes:
            point = dict(zip(study.variables.names, size, strict=True))
            deck = CIRCUIT.replace("w=1 l=1 fingers=1", "w={} l={} fingers={}".format(*size))
            (tmp_path / "whole.cir").write_text(f"* whole\n{deck}\n.end\n")
            plain = subprocess.run(
                ["ngspice", "-b", "whole.cir"], cwd=tmp_path, capture_output=True, text=True
            )
            expected = {k: float(v) for k, v in re.findall(r"(i\(v\d\)) = (\S+)", plain.stdout)}
            assert len(expected) == 2
            assert simulations.attempt(point).outputs == pytest.approx(expected, rel=1e-12, abs=0)
        assert simulations.decks({"w": 0.5, "l": 3, "fingers": 1})["b.cir"].count(".model") == 2


def test_a_size_outside_every_bin_fails_as_in_ngspice(write_study, simulate):
    points = ({"w": w, "l": 1, "fingers": 1} for w in (500, 5))
    outside, inside = simulate(write_study(STUDY % "hsa", b=CIRCUIT), *points)
    assert "could not find a valid modelname" in outside.reason
    assert len(inside.outputs) == 2


def test_a_script_that_resizes_devices_keeps_every_bin(write_study):
    resizing = CIRCUIT.replace("\nop\n", "\nalter @m.x1.m1[w]=3\nop\n")
    assert load_study(write_study(STUDY % "hsa", b=CIRCUIT)).benches[0].bins
    assert not load_study(write_study(STUDY % "hsa", b=resizing)).benches[0].bins
