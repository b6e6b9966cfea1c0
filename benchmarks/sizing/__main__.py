"""`size` beside general optimisers, by the simulations that each needs to come near the best.

    python -m benchmarks.sizing FOLDER --circuits DIR [NAME]...

FOLDER keeps every run, so none is repeated: remove a file to run it again.
"""

import argparse
import functools
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.sizing.cases import BUNDLED, CASES, Case
from benchmarks.sizing.rivals import RIVALS, SEEDED
from benchmarks.sizing.traces import Bench, Trace, cached, read_trace
from pipeline.sizing.sizer import SIMULATIONS

NEAR = 0.05
ENOUGH = 0.03  # a rival stops this near to the best design known
SEEDS = 3
OURS = "size"

Traces = dict[str, list[Trace]]


def best_known(case: Case, traces: Traces) -> float:
    ends = [trace.best_so_far(case.sign)[-1] for each in traces.values() for trace in each]
    return case.sign * float(np.fmin.reduce(case.sign * np.array([*ends, case.best])))


def needed(case: Case, traces: Traces, method: str) -> tuple[int, bool]:
    """The simulations, and whether they were enough. Of seeds the median, of starts the better."""
    goal = best_known(case, traces) * (1 + case.sign * NEAR)
    counts = [(t.reaches(case.sign, goal) or math.inf, len(t.objectives)) for t in traces[method]]
    is_seeded = method == OURS or method in SEEDED
    count = sorted(counts)[len(counts) // 2 if is_seeded else 0][0]
    return (int(count), True) if count < math.inf else (max(spent for _, spent in counts), False)


def quickest(case: Case, traces: Traces) -> tuple[int, bool]:
    """Of the rivals. If none came near, the budget stands in, which flatters them."""
    found = [needed(case, traces, method) for method in traces if method != OURS]
    return min((each for each in found if each[1]), default=(case.budget, False))


def run_case(name: str, args: argparse.Namespace) -> Traces:
    bench = Bench(CASES[name], args.circuits)
    traces: Traces = {OURS: []}
    for seed in range(SEEDS):
        run = functools.partial(bench.ours, seed, args.simulations)
        traces[OURS].append(cached(args.folder / f"{name}.{OURS}.{seed}.json", run))
    for rival in args.rivals:
        traces[rival] = list(run_rival(name, bench, rival, traces, args))
    return traces


def read_case(name: str, args: argparse.Namespace) -> Traces:
    """Whatever has been run."""
    paths = {m: sorted(args.folder.glob(f"{name}.{m}.*.json")) for m in [OURS, *args.rivals]}
    return {method: list(map(read_trace, found)) for method, found in paths.items() if found}


def run_rival(
    name: str, bench: Bench, rival: str, others: Traces, args: argparse.Namespace
) -> Iterator[Trace]:
    """A seeded rival gets no more simulations than the quickest so far took. Its third seed is run
    only if it can change the median."""
    case, budget, misses = CASES[name], CASES[name].budget, 0
    best = best_known(case, {OURS: others[OURS]})
    starts = [False, *[True] * bench.has_own_values]
    if rival in SEEDED:
        starts, budget = [seed == 1 for seed in range(SEEDS)], quickest(case, others)[0]
    if rival == "Bayesian":
        starts, budget = starts[: case.bayesian_seeds], min(budget, args.bayesian_simulations)
    for seed, from_deck in enumerate(starts):
        enough = best * (1 + case.sign * ENOUGH)
        run = functools.partial(bench.rival, rival, from_deck, seed, budget, enough)
        if 2 * misses <= SEEDS:
            yield (trace := cached(args.folder / f"{name}.{rival}.{seed}.json", run))
            misses += not trace.reaches(case.sign, best * (1 + case.sign * NEAR))


def table_row(name: str, traces: Traces, rivals: list[str]) -> tuple[str, float]:
    case, best = CASES[name], best_known(CASES[name], traces)
    counts = {method: needed(case, traces, method) for method in traces}
    shown = {method: f"{'' if ok else '> '}{n}" for method, (n, ok) in counts.items()}
    rival, is_reached = quickest(case, traces)
    ratio = counts[OURS][0] / rival if counts[OURS][1] else math.inf
    ends = [case.sign * (t.best_so_far(case.sign)[-1] / best - 1) for t in traces[OURS]]
    cells = [name, f"{best:.4g}", *(shown.get(method, "–") for method in [OURS, *rivals])]
    cells += [f"{'' if is_reached else '< '}{ratio:.2f}", f"{100 * np.median(ends):.1f} %"]
    cells.append(f"{np.median([len(t.objectives) for t in traces[OURS]]):.0f}")
    cells.append(f"{np.median([t.own_seconds / len(t.objectives) for t in traces[OURS]]):.3f}")
    return "| " + " | ".join(cells) + " |", ratio


def plot(results: dict[str, Traces], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 2.6 * math.ceil(len(results) / 4)), layout="constrained")
    for index, (name, traces) in enumerate(results.items(), 1):
        axes, case = figure.add_subplot(math.ceil(len(results) / 4), 4, index), CASES[name]
        for method, runs in traces.items():
            colour = [OURS, *RIVALS].index(method)
            for run, trace in enumerate(runs):
                gap = case.sign * (trace.best_so_far(case.sign) / best_known(case, traces) - 1)
                label = method if index == 1 and not run else None
                axes.step(
                    1 + np.arange(len(gap)),
                    100 * gap,
                    f"C{colour}",
                    where="post",
                    lw=1,
                    label=label,
                )
        axes.axhline(100 * NEAR, color="grey", lw=0.5)
        axes.set_yscale("symlog", linthresh=1, linscale=0.5)
        axes.set(title=name, xscale="log", xlim=(5, 1000), ylim=(0, 300), xlabel="simulations")
    figure.supylabel("short of the best design known, %")
    figure.legend(loc="outside upper center", ncols=len(RIVALS) + 1)
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path)
    add("names", nargs="*", metavar="NAME", help=f"of {', '.join(CASES)}")
    add(
        "--circuits",
        type=Path,
        help="holds the studies that are not bundled; else they are left out",
    )
    add("--rivals", nargs="*", default=list(RIVALS), choices=list(RIVALS))
    add("--no-runs", action="store_true", help="only show what FOLDER holds")
    add("--simulations", type=int, default=SIMULATIONS, metavar="N", help="for `size`")
    add("--bayesian-simulations", type=int, default=60, metavar="N")
    args = parser.parse_intermixed_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    names = args.names or [
        n for n, case in CASES.items() if args.circuits or case.circuit in BUNDLED
    ]
    titles = [
        "Spec set",
        "Best known",
        f"`{OURS}`",
        *args.rivals,
        "Ratio",
        "Final gap",
        "Spent",
        "Own s",
    ]
    print("| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")
    results, ratios = {}, {}
    for name in names:
        results[name] = (read_case if args.no_runs else run_case)(name, args)
        row, ratios[name] = table_row(name, results[name], args.rivals)
        print(row, flush=True)
    for title, is_held_out in ("tuned on", False), ("held out", True):
        if found := [
            ratio for name, ratio in ratios.items() if CASES[name].held_out == is_held_out
        ]:
            print(f"Geometric mean, {title}: {np.exp(np.mean(np.log(found))):.2f}")
    plot(results, args.folder / "sizing.png")


if __name__ == "__main__":
    main()
