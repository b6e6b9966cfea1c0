"""From a record to a row: measurements, formulas and checks. Nothing here runs a simulator."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from pipeline.spice.failure import Failure, SampleError
from pipeline.study import measures
from pipeline.study.measures.saturation import headroom
from pipeline.study.quantities import device_quantities
from pipeline.study.record import AXIS, Reading, Record, Run
from pipeline.study.signals import LackingError, signal_of
from pipeline.study.study import Check, Circuit, Measurement, Study
from pipeline.text.formula import Formula
from sampling import Point


@dataclass(frozen=True)
class Row:
    """What one point gave. An output is in `outputs` or in `failures`, never in both.

    After a failed check there are no outputs, but `values`, `margins` and `devices` are whole.
    """

    outputs: dict[str, float] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)
    failure: Failure | None = None  # of the whole sample, a failed check included
    values: dict[str, float] = field(default_factory=dict)  # every number, by lower-case name
    margins: dict[str, float] = field(default_factory=dict)  # negative where a check fails
    devices: dict[str, float] = field(default_factory=dict)
    ngspice: str = ""  # the version

    @property
    def reason(self) -> str:
        """Every cause on one line; empty if nothing failed."""
        if self.failure:
            return self.failure.reason
        return "; ".join(f"{name}: {failure.reason}" for name, failure in self.failures.items())


def measure(study: Study, point: Point, record: Record) -> Row:
    """The row of a completed point. Raises `LackingError` if it has to be simulated again."""
    circuit, values = study.circuit_at(point), study.values_at(point) | record.widths
    if record.carried:
        if record.carried.digest != study.digest:
            raise LackingError
        return _row(record.carried.readings, record.failure, ngspice=record.ngspice)
    if record.failure:
        if record.benches > len(circuit.benches):  # the run that failed may be no longer wanted
            raise LackingError
        return Row(failure=record.failure, values=values, ngspice=record.ngspice)
    readings = _results(circuit, record, values)
    for bench in circuit.benches:
        for measurement in bench.measurements:
            readings[measurement.name] = measured(measurement, record.runs[bench.source], values)
    plain = {k: v for run in reversed(record.runs.values()) for k, v in run.results.items()}
    known = plain | values | readings  # a shared name alone means the first bench's
    for name, formula in study.formulas.items():
        known[name] = calculated(formula, known)
    wanted = {n: known[n.lower()] for n in study.outputs if n.lower() not in study.statistical}
    failures = [failure for check in study.checks if (failure := _verdict(check, known))]
    return _row(
        wanted if study.outputs else readings,
        failures[0] if failures else None,
        values={name: value for name, value in known.items() if isinstance(value, float)},
        margins={k: m for check in study.checks for k, m in _margins(check, known).items()},
        devices=device_quantities(circuit, record),
        ngspice=record.ngspice,
    )


def _row(readings: Mapping[str, Reading], failure: Failure | None, **rest: object) -> Row:
    readings = {} if failure else readings
    outputs = {name: value for name, value in readings.items() if isinstance(value, float)}
    failures = {name: value for name, value in readings.items() if isinstance(value, Failure)}
    return Row(outputs, failures, failure, **rest)  # type: ignore[arg-type]


def _results(circuit: Circuit, record: Record, values: Mapping[str, float]) -> dict[str, Reading]:
    """A result that several benches report is named by its bench."""
    readings: dict[str, Reading] = {}
    benches = {bench.source: bench for bench in circuit.benches}
    for source, run in record.runs.items():
        others = {name for s, other in record.runs.items() if s != source for name in other.results}
        others.update(name for b in circuit.benches if b.source != source for name in b.units)
        for name, reading in run.results.items():
            name = benches[source].own_name(name) if name in others else name
            while name in readings or name in values:
                name += "_out"
            readings[name] = reading
    return readings


def measurement_key(measurement: Measurement, values: Mapping[str, float]) -> str:
    """The same for two measurements that must give the same number."""
    settings = sorted((key, formula(values)) for key, formula in measurement.settings.items())
    return repr((measurement.measure, measurement.signals, settings))


def measured(measurement: Measurement, run: Run, values: Mapping[str, float]) -> Reading:
    if run.measured and (key := measurement_key(measurement, values)) in run.measured:
        return run.measured[key]
    try:
        return _measured(measurement, run, values)
    except SampleError as error:
        return error.failure


def _measured(measurement: Measurement, run: Run, values: Mapping[str, float]) -> float:
    settings = {key: formula(values) for key, formula in measurement.settings.items()}
    if measurement.device:
        if "op" not in run.plots:
            raise LackingError
        return headroom(run.devices, measurement.device, **settings)
    kind = measures.MEASURES[measurement.measure]
    signals = [signal_of(run, kind.plot, text) for text in measurement.signals]
    axis = run.plots.get(kind.plot, {}).get(AXIS, signals[0])
    for text, signal in zip(measurement.signals, signals, strict=True):
        if isinstance(axis, Failure) or axis.size != signal.size:
            raise SampleError("deck", f"{text} is not a sweep of the {kind.analysis} analysis")
    return measures.measure(measurement.measure, np.asarray(axis), *signals, **settings)


def calculated(formula: Formula, known: Mapping[str, Reading]) -> Reading:
    values = {}
    for name in formula.names:
        value = known.get(name, Failure("measurement", "the deck gave no scalar of that name"))
        if isinstance(value, Failure):
            return Failure(value.kind, f"needs {name}: {value.reason}")
        values[name] = value
    if math.isfinite(result := formula(values)):
        return result
    return Failure("measurement", f"{formula.text} is not a finite number")


def _verdict(check: Check, known: Mapping[str, Reading]) -> Failure | None:
    verdict = calculated(check.condition, known)
    if isinstance(verdict, Failure):
        reason = f"check {check.name} {verdict.reason}"
        return Failure("deck" if verdict.kind == "deck" else "check", reason)
    if verdict:
        return None
    found = ", ".join(f"{used} = {known[used]:.4g}" for used in check.condition.names)
    return Failure("check", f"check {check.name} ({check.condition.text}) failed: {found}")


def _margins(check: Check, known: Mapping[str, Reading]) -> dict[str, float]:
    """By "check", "check: device" or "check: 2"; none if a value that it needs is missing."""
    values = {name: v for name in check.condition.names if isinstance(v := known.get(name), float)}
    if len(values) < len(check.condition.names):
        return {}
    margins = check.condition.margins(values)
    if min(margins) == 0 and not check.condition(values):  # a strict comparison
        margins = [margin or -math.ulp(0) for margin in margins]
    key = f"{check.name}: {check.part}" if check.part else check.name
    keys = [f"{key}: {i + 1}" for i in range(len(margins))] if margins[1:] else [key]
    return {key: m for key, m in zip(keys, margins, strict=True) if math.isfinite(m)}
