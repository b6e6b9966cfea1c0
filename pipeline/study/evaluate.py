"""One design point through a study: parameters, widths, benches, formulas, checks."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from pipeline.spice.bins import with_needed_bins
from pipeline.spice.deck import whole_deck
from pipeline.spice.failure import Failure, SampleError
from pipeline.spice.transcript import Reading, check_run, complaint, marked, reported
from pipeline.study.benches import FIELD, FROM_STUDY, probe_name
from pipeline.study.measures import MEASURES, window
from pipeline.study.study import Bench, Measurement, Result, Study
from pipeline.study.widths import solve_widths
from pipeline.text.formula import Formula
from pipeline.text.numbers import format_number

if TYPE_CHECKING:
    from pipeline.spice.ngspice import Ngspice

_AXES = {"ac": "frequency", "tran": "time"}


def evaluate(spice: "Ngspice", study: Study, point: Mapping[str, float], seed: int) -> Result:
    """Simulate one point. Raises `SampleError` if the whole sample fails."""
    values = _parameters(spice, study, point, seed)
    readings: dict[str, Reading] = {}
    measured: dict[str, Reading] = {}
    for bench in study.benches:
        log = _run(spice, bench, values, seed)
        for name, reading in _reported(log, bench).items():
            while name in readings or name in values:
                name += "_out"
            readings[name] = reading
        measured |= _measure_bench(spice, bench, values)
        spice.clear()
    readings |= measured
    known = values | readings
    for name, formula in study.formulas.items():
        known[name] = _calculate(formula, known)
    _check(study, known)
    wanted = {name: known[name.lower()] for name in study.outputs} or readings
    return Result(
        outputs={name: value for name, value in wanted.items() if isinstance(value, float)},
        failures={name: value for name, value in wanted.items() if isinstance(value, Failure)},
    )


def write_decks(
    spice: "Ngspice", study: Study, point: Mapping[str, float], seed: int
) -> dict[str, str]:
    """The files, by name, with which plain ngspice repeats this point's simulations."""
    values = _parameters(spice, study, point, seed)
    files = {".spiceinit": list(study.startup)} if study.startup else {}
    for bench in study.benches:
        netlist = with_needed_bins(spice, bench.deck.netlist(values, seed), bench.bins)
        netlist = [line for line in netlist if line != "*"]
        commands = ["set num_threads=1", *_commands(bench, values), "if $?batchmode", "quit", "end"]
        files[f"{bench.name}.cir"] = whole_deck(netlist, commands)
    return {name: "\n".join(lines) + "\n" for name, lines in files.items()}


def _parameters(
    spice: "Ngspice", study: Study, point: Mapping[str, float], seed: int
) -> dict[str, float]:
    values = {name.lower(): value for name, value in point.items()}
    for name, formula in study.parameters.items():
        values[name] = formula(values)
        if not math.isfinite(values[name]):
            raise SampleError("check", f"{name} = {formula.text} is not a finite number")
    if not (sizing := study.sizing):
        return values

    def currents(trial: Mapping[str, float]) -> np.ndarray:
        _run(spice, sizing.bench, trial, seed)
        drawn = [spice.vector(f"vd{i}#branch") for i in range(len(sizing.widths))]
        spice.clear()
        return -np.array([np.nan if current is None else current[0] for current in drawn])

    return values | solve_widths(sizing, values, currents)


def _commands(bench: Bench, values: Mapping[str, float]) -> list[str]:
    return [
        FIELD.sub(lambda field: format_number(bench.fields[field[1]](values)), card.text)
        if card.file == FROM_STUDY
        else card.text
        for card in bench.deck.commands
    ]


def _run(spice: "Ngspice", bench: Bench, values: Mapping[str, float], seed: int) -> list[str]:
    netlist = with_needed_bins(spice, bench.deck.netlist(values, seed), bench.bins)
    if not spice.broken:
        spice.load(whole_deck(netlist, marked(_commands(bench, values))))
    check_run(spice.log, bench.deck)
    return spice.log


def _reported(log: list[str], bench: Bench) -> dict[str, Reading]:
    readings = reported(log, bench.deck, bench.measured)
    if not bench.is_repeat:
        return readings
    return {
        name: reading
        for name, reading in readings.items()
        if name in bench.measured or name.rpartition("_")[0] in bench.measured
    }


def _measure_bench(
    spice: "Ngspice", bench: Bench, values: Mapping[str, float]
) -> dict[str, Reading]:
    readings: dict[str, Reading] = {}
    signals = _Signals(spice)
    for index, measurement in enumerate(bench.measurements):
        try:
            readings[measurement.name] = _measure(
                measurement, *signals.fetch(measurement, index), values
            )
        except SampleError as error:
            readings[measurement.name] = error.failure
    return readings


class _Signals:
    """The vectors of one run, each copied out of ngspice once."""

    def __init__(self, spice: "Ngspice") -> None:
        self.spice = spice
        self.plots = spice.plots()
        self.fetched: dict[tuple[str, str], tuple[np.ndarray, np.ndarray]] = {}

    def fetch(self, measurement: Measurement, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The axis and the signal: of the first `op`, or of the last of any other analysis."""
        key = MEASURES[measurement.measure].analysis, measurement.signal
        if key not in self.fetched:
            self.fetched[key] = self._read(*key, probe_name(index))
        return self.fetched[key]

    def _read(self, analysis: str, expression: str, probe: str) -> tuple[np.ndarray, np.ndarray]:
        if analysis not in self.plots:
            raise SampleError("deck", f"the deck kept no results of its {analysis} analysis")
        plot = self.plots[analysis][0 if analysis == "op" else -1]
        signal = self.spice.vector(f"{plot}.{probe}") if analysis == "op" else None
        if signal is None:
            self.spice.command(f"setplot {plot}")
            words = complaint(self.spice.command(f"let {probe} = {expression}"))
            signal = None if analysis == "op" else self.spice.vector(probe)
        if signal is None:
            raise SampleError("deck", f"cannot read {expression}: {words}")
        axis = self.spice.vector(_AXES[analysis]) if analysis in _AXES else signal
        if axis is None or axis.size != signal.size:
            raise SampleError("deck", f"{expression} is not a sweep of the {analysis} analysis")
        return axis.real, signal


def _measure(
    measurement: Measurement, axis: np.ndarray, signal: np.ndarray, values: Mapping[str, float]
) -> float:
    measure = MEASURES[measurement.measure]
    settings = {key: formula(values) for key, formula in measurement.settings.items()}
    if measure.analysis == "tran":
        axis, signal = window(axis, signal, settings.pop("start", None), settings.pop("stop", None))
    value = float(measure.function(axis, signal, **settings))
    if not math.isfinite(value):
        raise SampleError("measurement", f"the {measurement.measure} is not a finite number")
    return value


def _calculate(formula: Formula, known: Mapping[str, Reading]) -> Reading:
    values = {}
    for name in formula.names:
        value = known.get(name, Failure("measurement", "the deck gave no scalar of that name"))
        if isinstance(value, Failure):
            return Failure(value.kind, f"needs {name}: {value.reason}")
        values[name] = value
    if math.isfinite(result := formula(values)):
        return result
    return Failure("measurement", f"{formula.text} is not a finite number")


def _check(study: Study, known: Mapping[str, Reading]) -> None:
    for name, condition in study.checks:
        verdict = _calculate(condition, known)
        if isinstance(verdict, Failure):
            kind = "deck" if verdict.kind == "deck" else "check"
            raise SampleError(kind, f"check {name} {verdict.reason}")  # type: ignore[arg-type]
        if not verdict:
            found = ", ".join(f"{used} = {known[used]:.4g}" for used in condition.names)
            raise SampleError("check", f"check {name} ({condition.text}) failed: {found}")
