"""Samples a second beside `ngspice -b`, our overhead, and memory over a long run.

The rival gets every help: each sample's replay deck is written beforehand, with its widths
solved and its library pruned, and nothing reads its output. It runs with ngspice's default
threads ("plain") and with one thread ("tuned"). Set PDK_ROOT for sky130_ota.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from pipeline.simulation.simulations import Simulations
from pipeline.simulation.simulator import available_cores
from pipeline.spice.library import find_library
from pipeline.study.load import load_study
from pipeline.study.recording import record
from pipeline.study.study import Study
from sampling import Point

RC = """* low-pass
.param r=1k c=1n
v1 in 0 dc 0 ac 1
r1 in out {r}
c1 out 0 {c}
.control
ac dec 20 10 100meg
meas ac f3 when vdb(out)=-3
.endc
.end
"""
RC_VARY = ["r=1k:100k:log", "c=1n:10n"]
SAMPLES = {"rc": 2000, "ota": 150, "sky130_ota": 60}
RIVAL_SAMPLES = 40
PLAIN_SAMPLES = 8
ROUNDS = 3


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def replays(simulations: Simulations, points: Sequence[Point], scratch: Path) -> list[list[Path]]:
    """For each point, its decks."""
    found = []
    for point in points:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        for name, text in simulations.decks(point).items():
            (folder / name).write_text(text, encoding="utf-8")
        found.append(sorted(folder.glob("*.cir")))
    return found


def with_default_threads(deck: Path) -> Path:
    plain = deck.with_suffix(".plain")
    plain.write_text(deck.read_text().replace("set num_threads=1\n", ""))
    return plain


def run_batch(decks: Sequence[Path]) -> None:
    for deck in decks:
        subprocess.run(["ngspice", "-b", deck], cwd=deck.parent, capture_output=True, check=True)


def batch_rate(samples: Sequence[Sequence[Path]]) -> float:
    with ThreadPoolExecutor(available_cores()) as threads:
        return len(samples) / seconds(lambda: list(threads.map(run_batch, samples)))


def time_inside_ngspice(study: Study, points: Sequence[Point], scratch: Path) -> float:
    """Seconds a sample spent loading, running and freeing decks. Needs a process of its own."""
    from pipeline.spice.ngspice import Ngspice

    spent = []

    class Timed(Ngspice):
        def load(self, lines: Sequence[str]) -> list[str]:
            spent.append(seconds(partial(super().load, lines)))
            return self.log

        def clear(self) -> None:
            spent.append(seconds(super().clear))

    class InThisProcess:
        def run(self, function: Callable[..., Any], job: Any, *arguments: Any) -> Any:
            return function(spice, job, *arguments)

    os.chdir(scratch)
    spice, deck = Timed(find_library()), study.benches[0].deck
    spice.start_up([*deck.settings, "set num_threads=1"], scratch, deck.folder)
    for point in points:
        record(InThisProcess(), study, study.completed(point), 1)
    return sum(spent) / len(points)


def afresh(simulations: Simulations, points: Sequence[Point]) -> None:
    simulations.records.discard()
    simulations.rows(points)


def compare(name: str, study: Study, scratch: Path) -> None:
    cores = available_cores()
    points = study.variables.draw(SAMPLES[name], 0)
    rounds = []
    with Simulations(study, jobs=1) as one, Simulations(study, jobs=cores) as many:
        results = many.rows(points)
        points = [p for p, result in zip(points, results, strict=True) if not result.failure]
        decks = replays(one, points[:RIVAL_SAMPLES], scratch)
        defaults = [list(map(with_default_threads, own)) for own in decks[:PLAIN_SAMPLES]]
        for _ in range(ROUNDS):
            alone, ours = (
                len(points) / seconds(partial(afresh, pool, points)) for pool in (one, many)
            )
            plain, tuned = batch_rate(defaults), batch_rate(decks)
            with ProcessPoolExecutor(1) as process:
                inside = process.submit(time_inside_ngspice, study, points, scratch).result()
            ratios = ours / plain, ours / tuned, ours / alone, 1 / alone / inside - 1
            rounds.append((ours, plain, tuned, *ratios))
    row = "| {} | {:.0f} | {:.1f} | {:.0f} | {:.1f} | {:.2f} | {:.2f} | {:.0%} |"
    print(row.format(name, *map(statistics.median, zip(*rounds, strict=True))), flush=True)


def long_run(study: Study, samples: int, scratch: Path) -> None:
    """Speed and memory in each fifth of a run that stores its records."""
    points, own = study.variables.draw(samples, 0), psutil.Process()
    fifth, last = max(samples // 5, 1), time.perf_counter()
    with Simulations(study, Path(tempfile.mkdtemp(dir=scratch))) as simulations:
        for done, _ in enumerate(simulations.each(points), 1):
            if done % fifth == 0:
                rate = fifth / (time.perf_counter() - last)
                sizes = megabytes([own]), megabytes(own.children(recursive=True))
                print(f"| {done} | {rate:.0f} | {sizes[0]:.0f} | {sizes[1]:.0f} |", flush=True)
                last = time.perf_counter()


def megabytes(processes: Sequence[psutil.Process]) -> float:
    total = 0
    for process in processes:
        try:
            total += process.memory_info().rss
        except psutil.NoSuchProcess:
            continue
    return total / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="+", choices=SAMPLES)
    parser.add_argument("--long", type=int, metavar="N", help="watch one run of N samples instead")
    args = parser.parse_args()
    if args.long:
        print("| Samples done | Samples/s | Command, MB | Workers, MB |")
    else:
        print("| Study | Ours | Plain | Tuned | Over plain | Over tuned | Scaling | Overhead |")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / "rc.cir").write_text(RC)
        for name in args.studies:
            study, vary = (str(scratch / "rc.cir"), RC_VARY) if name == "rc" else (name, [])
            if args.long:
                long_run(load_study(study, vary), args.long, scratch)
            else:
                compare(name, load_study(study, vary), scratch)


if __name__ == "__main__":
    main()
