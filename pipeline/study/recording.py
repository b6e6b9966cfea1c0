"""From a point to its record: solve the widths, run each bench, and copy what it gave."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from pipeline.spice.bins import with_needed_bins
from pipeline.spice.complaints import complaint
from pipeline.spice.deck import whole_deck
from pipeline.spice.devices import capturing
from pipeline.spice.digits import with_all_digits
from pipeline.spice.failure import Failure
from pipeline.spice.results import PROBE, quoted_nets
from pipeline.spice.transcript import check_run, reported
from pipeline.study.benches import FIELD, probe_name
from pipeline.study.measures import MEASURES
from pipeline.study.measuring import measured, measurement_key
from pipeline.study.record import AXIS, Plot, Record, Run
from pipeline.study.study import Bench, Circuit, Study, Widths
from pipeline.study.widths import solve_widths
from pipeline.text.numbers import format_number
from sampling import Point

if TYPE_CHECKING:
    from pipeline.spice.ngspice import Ngspice

MAX_PLOT_BYTES = 256_000  # a longer plot is measured at once, and not kept
SPARE_BYTES = 24_000  # of a bench's other vectors, kept for measurements yet to be asked for
_AXES = {"ac": "frequency", "tran": "time"}
_WITH_SPARES = ("op", "ac", "tran", "dc")


class Runner(Protocol):
    def run(self, function: Callable[..., Any], job: Bench | Widths, *arguments: Any) -> Any:
        """`function(ngspice, job, *arguments)`, in an ngspice that is this job's alone."""


def record(runner: Runner, study: Study, point: Point, seed: int) -> Record:
    """Simulate a completed point. Raises `SampleError` if the whole sample fails."""
    circuit, values = study.circuit_at(point), study.values_at(point)
    found = Record(widths=solved_widths(runner, circuit, values, seed))
    for bench in circuit.benches:
        run = runner.run(run_bench, bench, values | found.widths, seed)
        whole = found.runs.setdefault(bench.source, run)
        whole.results |= run.results
        whole.measured |= run.measured
        whole.devices = whole.devices or run.devices
        asked = {MEASURES[measurement.measure].plot for measurement in bench.measurements}
        whole.plots = run.plots | whole.plots | {a: p for a, p in run.plots.items() if a in asked}
    return found


def solved_widths(
    runner: Runner, circuit: Circuit, values: Mapping[str, float], seed: int
) -> dict[str, float]:
    widths = circuit.widths
    if not widths or all(width.name in values for width in widths.widths):
        return {}
    return runner.run(_solve, widths, values, seed)


def _solve(
    spice: "Ngspice", widths: Widths, values: Mapping[str, float], seed: int
) -> dict[str, float]:
    def currents(trial: Mapping[str, float]) -> list[float]:
        _simulate(spice, widths.bench, trial, seed)
        drawn = [spice.vector(f"vheld_d{i}#branch") for i in range(len(widths.widths))]
        spice.clear()
        return [np.nan if current is None else -current[0] for current in drawn]

    return solve_widths(widths, values, currents)


def run_bench(spice: "Ngspice", bench: Bench, values: Mapping[str, float], seed: int) -> Run:
    with capturing(spice, bench.deck) as devices:
        log = _simulate(spice, bench, values, seed)
    run = Run(reported(log, bench.deck.commands, bench.results, bench.measured), devices=devices)
    names = _plot_names(spice)
    for index, measurement in enumerate(bench.measurements):
        analysis = MEASURES[measurement.measure].plot
        plot = run.plots.setdefault(analysis, {})
        for signal in measurement.signals:
            if signal not in plot:
                plot[signal] = _signal(spice, analysis, names.get(analysis), signal, index)
    is_drawn = any(values.get(draw.name) for draw in bench.deck.draws)  # one of thousands
    _add_spares(spice, names, run.plots, 0 if is_drawn else SPARE_BYTES)
    spice.clear()
    _measure_long_plots(run, bench, values)
    return run


def with_fields(lines: Iterable[str], bench: Bench, values: Mapping[str, float]) -> list[str]:
    """The commands with the value of each `{formula}` of the study's."""

    def value(field: re.Match[str]) -> str:
        formula = bench.fields.get(field[1].lower())
        return format_number(formula(values)) if formula else field[0]

    return [FIELD.sub(value, line) for line in lines]


def _simulate(spice: "Ngspice", bench: Bench, values: Mapping[str, float], seed: int) -> list[str]:
    deck, script = bench.deck, with_fields(bench.script, bench, values)
    netlist = with_needed_bins(spice, deck.netlist(values, seed), bench.bins)
    if deck.written:  # its includes are found from its own folder
        script.insert(0, f"cd '{Path.cwd()}'")
        os.chdir(deck.folder)
    if not spice.broken:
        spice.load(whole_deck([*filter(None, netlist), *with_all_digits(bench.measured)], script))
    check_run(spice.log, deck, netlist)
    return spice.log


def _plot_names(spice: "Ngspice") -> dict[str, str]:
    """The first `op`, the last of each other analysis, and the last DC sweep of each kind."""
    plots = spice.plots()
    names = {kind: found[0 if kind == "op" else -1] for kind, found in plots.items()}
    return names | {f"dc {_axis_name(spice, name)}": name for name in plots.get("dc", [])}


def _axis_name(spice: "Ngspice", plot: str) -> str:
    if plot.startswith("dc"):
        return next((name for name in spice.vector_names(plot) if name.endswith("-sweep")), "")
    return _AXES.get(plot.rstrip("0123456789"), "")


def _signal(
    spice: "Ngspice", analysis: str, plot: str | None, expression: str, index: int
) -> np.ndarray | Failure:
    """In the first `op`, where the script has copied it, or in the last of any other analysis."""
    if plot is None:
        return Failure("deck", f"the deck kept no results of its {analysis} analysis")
    probe = probe_name(index)
    if analysis == "op" and (signal := spice.vector(f"{plot}.{probe}")) is not None:
        return signal
    spice.command(f"setplot {plot}")
    spice.command(f"unlet {probe}")
    words = complaint(spice.command(f"let {probe} = {quoted_nets(expression)}"))
    signal = None if analysis == "op" else spice.vector(probe)
    if signal is None:
        return Failure("deck", f"cannot read {expression}: {words}")
    # Under `set sqrnoise` the totals are squares, and the plot's title says "V^2 or A^2".
    is_square = analysis == "noise" and "^2" in "".join(spice.command("echo $curplotname"))
    return np.sqrt(signal) if is_square else signal


def _add_spares(
    spice: "Ngspice", names: Mapping[str, str], plots: dict[str, Plot], room: int
) -> None:
    """Each plot's axis; and the top level's other vectors, outputs first, while they fit."""
    for analysis in [key for kind in _WITH_SPARES for key in names if key.split()[0] == kind]:
        name, plot = names[analysis], plots.get(analysis, {})
        scale = _axis_name(spice, name)
        axis = spice.vector(f"{name}.{scale}") if scale else None
        spares = [v for v in spice.vector_names(name) if _is_spare(v) and v != scale]
        for spare in sorted(spares, key=lambda spare: ("out" not in spare, "#" in spare, spare)):
            vector = spice.vector(f"{name}.{spare}")
            if vector is not None and vector.nbytes > room:
                break
            if vector is not None:
                plot.setdefault(spare, vector)
                room -= vector.nbytes + 2 * len(spare) + 32
        if plot:
            plots[analysis] = plot if axis is None else plot | {AXIS: axis.real}


def _is_spare(name: str) -> bool:
    inner = name.removesuffix("#branch")
    return "." not in inner and "#" not in inner and not inner.startswith(("@", PROBE))


def _measure_long_plots(run: Run, bench: Bench, values: Mapping[str, float]) -> None:
    for analysis, plot in list(run.plots.items()):
        if sum(getattr(vector, "nbytes", 0) for vector in plot.values()) > MAX_PLOT_BYTES:
            for measurement in bench.measurements:
                if MEASURES[measurement.measure].plot == analysis:
                    key = measurement_key(measurement, values)
                    run.measured[key] = measured(measurement, run, values)
            del run.plots[analysis]
