"""Sizing across corners and for yield, each checked in plain ngspice.

python -m benchmarks.sizing.robust [--circuits DIR] [--seeds N]
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import NormalDist

from benchmarks.sizing.cases import OPAMP_SPECS
from pipeline import api
from pipeline.simulation.corners import combinations
from pipeline.simulation.simulations import Simulations
from pipeline.study.load import load_study
from pipeline.verification.specs import read_specs

CORNERS = ["process=tt,ss,ff,sf,fs", "temp=-40,125", "vsup=1.62,1.98"]
AVT, LIMIT, YIELD, DRAWS = 5e-3, 2e-3, 0.99, 2000  # V*um, V
PAIR = f"""* a Pelgrom pair, balanced by feedback
.param w=4 l=1
.model nch nmos vto=0.5 kp=200u lambda=0.02
vdd vdd 0 3
vin inp 0 1.5
v1 g1 inp {{agauss(0, {AVT}, 1)/sqrt(w*l)}}
v2 g2 inn {{agauss(0, {AVT}, 1)/sqrt(w*l)}}
m1 d1 g1 tail tail nch w={{w*1u}} l={{l*1u}}
m2 d2 g2 tail tail nch w={{w*1u}} l={{l*1u}}
r1 vdd d1 50k
r2 vdd d2 50k
itail tail 0 20u
e1 inn inp d2 d1 1e4
.options reltol=1e-6
.control
op
let vos = v(inn) - v(inp)
print vos
.endc
.end
"""


def plain_ngspice(folder: Path, deck: str) -> list[tuple[str, float]]:
    """Each `name = number` that it prints."""
    (folder / "plain.cir").write_text(deck)
    done = subprocess.run(
        ["ngspice", "-b", "plain.cir"], cwd=folder, capture_output=True, text=True
    )
    return [(name, float(v)) for name, v in re.findall(r"(?m)^(\w+) *= *(\S+)$", done.stdout)]


def met_in_plain_ngspice(source: Path, design: dict[str, float], folder: Path) -> list[bool]:
    """At each corner, from a deck with only the models in use: the whole library takes 20 s."""
    study, met = load_study(source, corners=CORNERS), []
    with Simulations(study, jobs=1) as store:
        for corner in combinations(study.corners):
            decks = store.decks(design | corner)
            (folder / ".spiceinit").write_text(decks[".spiceinit"])
            values = design | dict(plain_ngspice(folder, decks["amp.cir"]))
            met.append(
                all(spec.holds(values) for spec in read_specs([OPAMP_SPECS], values, ["cl"]))
            )
    return met


def corners(study: Path, folder: Path, seed: int) -> str:
    sized = api.size(
        study,
        OPAMP_SPECS,
        minimize="power",
        corners=CORNERS,
        out=folder / "sized.json",
        simulations=1200,
        seed=seed,
        jobs=1,
    )
    met = met_in_plain_ngspice(study, sized.design, folder)
    first = sized.progress[0][0] if sized.progress else None
    return (
        f"{sum(met)} of {len(met)} corners met in plain ngspice; power {sized.objective:.4g} W; "
        f"first met after {first} of {sized.simulations} simulations"
    )


def least_area(folder: Path, seed: int) -> str:
    (folder / "pair.cir").write_text(PAIR)
    sized = api.size(
        folder / "pair.cir",
        f"abs(vos)<={LIMIT}",
        minimize="w*l",
        vary=["w=1:200:log", "l=0.5:10:log"],
        least_yield=YIELD,
        seed=seed,
        jobs=1,
    )
    assert sized.objective and sized.yield_
    deck = sized.decks["pair.cir"].replace(
        ".control\n", f".control\nsetseed {seed + 1}\nrepeat {DRAWS}\nreset\n", 1
    )
    draws = plain_ngspice(folder, deck.replace(".endc", "destroy all\nend\n.endc", 1))
    passed = sum(abs(vos) <= LIMIT for _, vos in draws)
    exact = 2 * (AVT * NormalDist().inv_cdf((1 + YIELD) / 2) / LIMIT) ** 2
    stated = ", ".join(f"{key} {value:.4f}" for key, value in sized.yield_.items())
    return (
        f"met {sized.met}; area {sized.objective / exact:.3f} of the closed form; yield {stated}; "
        f"{passed} of {len(draws)} plain draws pass; {sized.simulations} simulations"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--circuits", type=Path, help="holds `opamp`; else corners are left out")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    for seed in range(args.seeds):
        with tempfile.TemporaryDirectory() as folder:
            print(f"seed {seed}, yield:", least_area(Path(folder), seed), flush=True)
            if args.circuits:
                found = corners(args.circuits / "opamp", Path(folder), seed)
                print(f"seed {seed}, corners:", found, flush=True)


if __name__ == "__main__":
    main()
