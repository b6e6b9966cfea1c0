"""Corners, draws and sigma on sky130 and gf180.

CIRCUITS holds opamp/opamp.cir and strongarm/strongarm.cir, on sky130, and bandgap/bandgap.cir, on
gf180. The parts: `speed` times 45 corners; `corners` compares some with `ngspice -b` on the whole
library; `draws` compares explicit draws with ngspice's own; `sigma` repeats a sigma from 100.
"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.agreement import PRINTED
from pipeline.simulation.corners import combinations, described
from pipeline.simulation.monte_carlo import draw_seeds, simulate_draws
from pipeline.simulation.simulations import Simulations
from pipeline.study.load import load_study
from pipeline.variation.plain import plain_draws
from pipeline.variation.spread import spread_of
from pipeline.verification.request import verify_design
from pipeline.verification.signoff import sign_off

OPAMP, BANDGAP, STRONGARM = "opamp/opamp.cir", "bandgap/bandgap.cir", "strongarm/strongarm.cir"
CORNERS = ["process=tt,ss,ff,sf,fs", "vsup=1.62,1.8,1.98", "temp=-40,27,125"]
# A deck, a corner, and the section that each of its `.lib` lines should then have.
COMPARED = [
    (OPAMP, "ss", 1.62, 125, ["ss"]),
    (OPAMP, "ff", 1.98, -40, ["ff"]),
    (OPAMP, "sf", 1.8, 85, ["sf"]),
    (BANDGAP, "ss", 3.0, 27, ["ss", "bjt_ss"]),
    (BANDGAP, "ff+bjt_ss", 3.6, 27, ["ff", "bjt_ss"]),
    (BANDGAP, "fs", 3.3, 27, ["fs", "bjt_typical"]),
]
RANDOM = {
    OPAMP: ["process=tt_mm"],
    BANDGAP: ["process=statistical", "sw_stat_global=1", "sw_stat_mismatch=1"],
}
# Nine decisions steer the input to the comparator's offset, each step 0.55 of the one before.
OFFSET_BENCH = """vck ck 0 pulse(0 {vsup} 0.1n 30p 30p 0.6n 2n)
vm cm 0 {vcm}
ep ip cm trim 0 0.5
en in cm trim 0 -0.5
vw window 0 pulse(0 1 0.6n 20p 20p 60p 2n)
bs trim 0 i=v(window)*tanh(5*v(d))*2.5e-4*exp(-time/3.33n)
cs trim 0 1p
.ic v(trim)=0
.tran 50p 17n
.meas tran vos find v(trim) at=16.99n
"""


def speed(circuits: Path, jobs: int | None) -> None:
    began = time.perf_counter()
    study = load_study(circuits / OPAMP, corners=CORNERS, need_variables=False, explicit=True)
    read = time.perf_counter()
    with Simulations(study, jobs=jobs) as simulations:
        result = sign_off(simulations, {}, combinations(study.corners), [])
    passed = sum(corner.met for corner in result.corners)
    print(f"reading {read - began:.1f} s; {passed} corners {time.perf_counter() - read:.1f} s")


def corners(circuits: Path, jobs: int | None) -> None:
    for name, process, supply, temp, sections in COMPARED:
        settings = [f"process={process}", f"vsup={supply}", f"temp={temp}"]
        (ours,) = verify_design(circuits / name, corners=settings, jobs=jobs).corners
        theirs = _plain_ngspice(circuits / name, sections, supply, temp)
        worst = max(abs(value / theirs[key] - 1) for key, value in ours.simulated.items())
        print(f"{name} {described(ours.conditions)}: {len(ours.simulated)} outputs, {worst:.1e}")


def _plain_ngspice(deck: Path, sections: list[str], supply: float, temp: float) -> dict[str, float]:
    text, left = deck.read_text().replace("$PDK_ROOT", os.environ["PDK_ROOT"]), iter(sections)
    text = re.sub(r"(?m)^(\.lib \S+) \S+", lambda line: f"{line[1]} {next(left)}", text)
    text = re.sub(r"vsup=\S+", f"vsup={supply}", text)
    text = text.replace(".control", f".temp {temp}\n.control\nset num_threads=1")
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(deck.parent, Path(scratch, "deck"))
        (folder / deck.name).write_text(text)
        done = subprocess.run(["ngspice", "-b", deck.name], cwd=folder, capture_output=True)
    return {key: float(number) for key, number in PRINTED.findall(done.stdout.decode())}


def _sampled(
    deck: Path, settings: Sequence[str], rows: int, explicit: bool, jobs: int | None
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    study = load_study(deck, corners=settings, need_variables=False, explicit=explicit)
    (point,) = combinations(study.corners)
    z = plain_draws(rows, len(study.draws), seed=0)
    with Simulations(study, jobs=jobs) as simulations:
        names = list(simulations.row(point).outputs)
        (drawn,) = simulate_draws(simulations, [point], z, draw_seeds(0, 0, rows))
    return z, {name: drawn.column(name) for name in names}


def draws(circuits: Path, jobs: int | None, rows: int = 4000) -> None:
    """The sigma from 100 comes from the same explicit draws, at no more cost."""
    for name, settings in RANDOM.items():
        z, ours = _sampled(circuits / name, settings, rows, True, jobs)
        _, theirs = _sampled(circuits / name, settings, rows, False, jobs)
        print(f"{name}: {z.shape[1]} draws; output, ratio of sigmas, Kolmogorov-Smirnov p")
        for key, y in ours.items():
            p = stats.ks_2samp(y, theirs[key], nan_policy="omit").pvalue
            print(f"  {key:8}{np.nanstd(y) / np.nanstd(theirs[key]):7.3f}{p:7.2f}")
        ranks = [
            stats.spearmanr(list(each.values()), axis=1, nan_policy="omit")
            for each in (ours, theirs)
        ]
        gap = np.abs(ranks[0].statistic - ranks[1].statistic).max()
        print(
            f"  worst gap in a rank correlation {gap:.3f}; sampling gives {(2 / rows) ** 0.5:.3f}"
        )
        _print_sigma_errors(z, ours)


def sigma(circuits: Path, jobs: int | None, rows: int = 1500) -> None:
    kept = re.sub(
        r"(?m)^(vck|vp|vn|\.tran|\.meas|\.end)\b.*\n", "", (circuits / STRONGARM).read_text()
    )
    with tempfile.TemporaryDirectory() as scratch:
        deck = shutil.copytree((circuits / STRONGARM).parent, Path(scratch, "deck")) / "offset.cir"
        deck.write_text(kept + OFFSET_BENCH)
        z, outputs = _sampled(deck, ["process=tt_mm"], rows, True, jobs)
    print(f"{STRONGARM}: {z.shape[1]} draws")
    _print_sigma_errors(z, outputs)


def _print_sigma_errors(z: np.ndarray, outputs: dict[str, np.ndarray]) -> None:
    """`--mc 100` is one nominal run and 99 draws. The truth is taken from all the rows."""
    parts = np.arange(len(z) // 99 * 99).reshape(-1, 99)
    print(f"  output, sigma, that of the sample; RMS % over {len(parts)} sets: ours, plain")
    for key, y in outputs.items():
        true = spread_of(z, y).sigma
        found = [(spread_of(z[part], y[part]).sigma, np.nanstd(y[part], ddof=1)) for part in parts]
        ours, plain = 100 * np.sqrt(np.mean((np.array(found) / true - 1) ** 2, axis=0))
        print(f"  {key:8}{true:11.4g}{np.nanstd(y):11.4g}{ours:7.2f}{plain:7.2f}", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (speed, corners, draws, sigma)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("circuits", type=Path, metavar="CIRCUITS")
    parser.add_argument("parts", nargs="+", choices=list(parts))
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    for name in args.parts:
        parts[name](args.circuits, args.jobs)


if __name__ == "__main__":
    main()
