"""`size` beside SciPy's differential evolution, which simulates every design that it tries.

    python -m benchmarks.sizing FOLDER [NAME]...

FOLDER keeps the datasets, the equations and the evolution's results, so a second run repeats
only `size`. Simulations are counted, not seconds.
"""

import argparse
import functools
import json
import math
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import NonlinearConstraint, differential_evolution

from pipeline.simulation.simulator import Simulator
from pipeline.sizing.goals import read_goals, value_of
from pipeline.sizing.space import Space
from pipeline.sizing.trials import Probe, Trial
from pipeline.study.load import load_study

EVOLUTION_SIMULATIONS = 5000
POPULATION = 50  # SciPy's default, 15 a variable, leaves too few generations to converge


class Case(NamedTuple):
    study: str
    require: list[str]
    minimize: str | None = None
    maximize: str | None = None


CASES = {
    "ota-current": Case(
        "ota",
        ["gain>=55", "fu>=10meg", "pm>=85", "abs(voffset)<=5m", "srp>=15meg"],
        minimize="id1+id2",
    ),
    "ota-speed": Case("ota", ["gain>=50", "pm>=87", "id1+id2<=500u"], maximize="fu"),
    "ota-gain": Case(
        "ota", ["fu>=20meg", "pm>=88", "srp>=30meg", "srn<=-30meg", "id1+id2<=700u"], None, "gain"
    ),
    "miller-power": Case(
        "miller",
        ["gain>=86", "fu>=15meg", "pm>=65", "abs(voffset)<=200u", "slew>=12meg"],
        minimize="power",
    ),
    "miller-speed": Case(
        "miller", ["gain>=84", "pm>=60", "power<=1m", "area<=700p"], maximize="fu"
    ),
    "miller-area": Case(
        "miller", ["gain>=85", "fu>=20meg", "pm>=60", "power<=1.2m"], minimize="area"
    ),
}


def evolve(case: Case) -> float:
    """The best objective among the valid designs that meet the specs; NaN if there is none."""
    study = load_study(case.study)
    known = [*study.variables, *study.outputs]
    goals = read_goals(case.require, case.minimize, case.maximize, known)
    assert goals.objective
    formula, sign = goals.objective
    space = Space({name: variable.range for name, variable in study.variables.items()})
    probe = Probe(study, list(study.outputs))

    @functools.cache
    def simulate(position: tuple[float, ...]) -> Trial:
        point = space.point(np.array(position))
        return probe.trial(point, simulator.simulate(point))

    def margins(position: np.ndarray) -> np.ndarray:
        trial = simulate(tuple(position))
        found = [value_of(spec.margin, trial.values) for spec in goals.specs]
        checks = sum(min(trial.values.get(name, math.nan), 0) for name in probe.margins)
        return np.nan_to_num([*found, checks, -float(bool(trial.fault))], nan=-1e30)

    def cost(position: np.ndarray) -> float:
        return np.nan_to_num(sign * value_of(formula, simulate(tuple(position)).values), nan=1e30)

    with Simulator(probe.study, jobs=1) as simulator:
        best = differential_evolution(
            cost,
            [(0, 1)] * len(space.names),
            constraints=NonlinearConstraint(margins, 0, np.inf),
            popsize=round(POPULATION / len(space.names)),
            callback=lambda *_: simulate.cache_info().currsize >= EVOLUTION_SIMULATIONS,
            tol=0,
            polish=False,
            rng=0,
        )
    return sign * best.fun if best.maxcv == 0 else math.nan


def evolved(folder: Path, name: str) -> float:
    case, path = CASES[name], folder / f"{name}.json"
    key = [list(case), load_study(case.study).digest]
    if not path.exists() or json.loads(path.read_text())["case"] != key:
        path.write_text(json.dumps({"case": key, "objective": evolve(case)}))
    return json.loads(path.read_text())["objective"]


def compare(folder: Path, name: str, seed: int) -> str:
    from pipeline import api

    case, rival = CASES[name], evolved(folder, name)
    data = folder / f"{case.study}-{seed}"
    if not (data / "models.json").exists():
        api.generate(case.study, data, seed=seed, jobs=1)
        api.model(data, data, seed=seed, jobs=1, baselines=False)
    start = time.perf_counter()
    sized = api.size(data, case.require, minimize=case.minimize, maximize=case.maximize)
    seconds, ours = time.perf_counter() - start, sized.objective or math.nan
    gain = (ours / rival - 1) * (1 if case.maximize else -1)
    cells = [name, seed, "yes" if sized.met else "NO", sized.simulations, f"{ours:.4g}"]
    cells += [f"{rival:.4g}", f"{100 * gain:+.1f} %", f"{seconds:.0f}"]
    return "| " + " | ".join(map(str, cells)) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(CASES)}")
    parser.add_argument("--seed", type=int, default=0, help="of the dataset and the equations")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    print("| Spec set | Seed | Met | Simulations | `size` | Evolution | Better by | Seconds |")
    print("|---" * 8 + "|")
    for name in args.names or CASES:
        print(compare(args.folder, name, args.seed), flush=True)


if __name__ == "__main__":
    main()
