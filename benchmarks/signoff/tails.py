"""Failure rates of about four sigma from 1,000 runs, against closed forms.

Two circuits go through ngspice. The other cases are functions of the draws, in shapes that are
hard to aim at.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy.stats import norm

from pipeline.simulation.simulations import Simulations
from pipeline.study.load import load_study
from pipeline.variation import failures
from pipeline.variation.intervals import Estimate
from pipeline.variation.plain import plain_draws
from pipeline.verification.signoff import sign_off
from pipeline.verification.specs import read_specs

BUDGET = 1000
# The tap is above t where (1 - t)*lower - t*upper > 0, which is a sum of normal resistances.
LADDER = "\n".join(
    [
        "* the middle tap of 16 resistors, each of 2 %\nv1 n16 0 1\nv0 n0 0 0",
        *(f"r{i} n{i} n{i + 1} {{gauss(1k,0.02,1)}}" for i in range(16)),
        ".control\nop\nlet y = abs(v(n8) - 0.5)\nprint y\n.endc",
    ]
)
LADDER_RATE = 2 * norm.sf(0.0104 * 16 / (0.02 * np.sqrt(8 * (0.5104**2 + 0.4896**2))))
# The output is 10u*(1 + (vt1 - vt2)/0.1)^2, and vt1 - vt2 has a sigma of 10m.
MIRROR = """* a square-law mirror
.subckt fet d g
m0 d g 0 0 n w=10u l=1u
.model n nmos level=1 kp=200u vto={agauss(0.5,10m/sqrt(2),1)}
.ends
i1 0 g 10u
x1 g g fet
x2 d g fet
vd d 0 1
.options reltol=1e-7
.control
op
let y = -i(vd)
print y
.endc
"""
CIRCUITS = {
    "ladder": (LADDER, "y<=0.0104", LADDER_RATE),
    "mirror": (MIRROR, "y<=19.6u", norm.sf(4)),
}

WAY = 0.8 ** np.arange(30) * (-1) ** np.arange(30) * 0.6
WAY /= np.linalg.norm(WAY)
Margin = Callable[[np.ndarray], np.ndarray]
FUNCTIONS: dict[str, tuple[Margin, int, float]] = {
    "folded": (lambda z: 4.1 - np.abs(z @ WAY + 0.1), 30, norm.sf(4) + norm.sf(4.2)),
    "lognormal": (lambda z: np.exp(2.4) - np.exp(0.6 * z @ WAY), 30, norm.sf(4)),
    "ring": (lambda z: 20.7 - z[:, 0] ** 2 - z[:, 1] ** 2, 10, np.exp(-10.35)),
    "cliff": (lambda z: np.minimum(4.5 - z[:, 0], 20 - 5 * z[:, 1]), 20, norm.sf([4, 4.5]).sum()),
    "worst-of-8": (lambda z: 4.47 - z[:, :8].max(axis=1), 16, 8 * norm.sf(4.47)),
    "pass-fail": (lambda z: np.sign(4 - z @ WAY), 30, norm.sf(4)),
}


def on_circuit(deck: str, spec: str, runs: int, jobs: int | None) -> Iterator[Estimate]:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "deck.cir").write_text(deck)
        study = load_study(Path(scratch, "deck.cir"), need_variables=False, explicit=True)
        with Simulations(study, jobs=jobs) as simulations:
            for seed in range(runs):
                result = sign_off(simulations, {}, [{}], read_specs([spec], ["y"]), BUDGET, seed)
                assert result.yield_
                yield result.yield_.complement()


def on_function(margin: Margin, draws: int, runs: int) -> Iterator[Estimate]:
    def run(z: np.ndarray) -> failures.Evaluated:
        return failures.Evaluated(z, margin(z)[:, None], margin(z)[:, None] < 0)

    for seed in range(runs):
        plain = run(plain_draws(failures.plain_rows(BUDGET, draws), draws, seed))
        yield failures.from_aimed(plain, run, lambda y: y, BUDGET - len(plain.z), seed).rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CIRCUITS, *FUNCTIONS])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    print(
        "case, rate; runs within 1.5, runs covered; least, most, median low and high over the rate"
    )
    for name in args.cases:
        if name in CIRCUITS:
            deck, spec, rate = CIRCUITS[name]
            found = on_circuit(deck, spec, args.runs, args.jobs)
        else:
            margin, draws, rate = FUNCTIONS[name]
            found = on_function(margin, draws, args.runs)
        value, low, high = np.array(list(found)).T / rate
        near, covered = sum((value > 1 / 1.5) & (value < 1.5)), sum((low <= 1) & (high >= 1))
        ratios = value.min(), value.max(), np.median(low), np.median(high)
        print(
            f"{name:11}{rate:8.1e}{near:5}{covered:5}", *(f"{r:7.2f}" for r in ratios), flush=True
        )


if __name__ == "__main__":
    main()
