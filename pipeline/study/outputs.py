"""From a study file's measures, outputs and checks to measurements and formulas."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from pipeline.errors import UserError
from pipeline.study.measures import MEASURES
from pipeline.study.output_entries import OutputEntry
from pipeline.study.schema import StudyFile
from pipeline.study.study import Bench, Check, Measurement
from pipeline.text.formula import Formula, at_key, unknown

_NOISE_TOTALS = {"input": "inoise_total", "output": "onoise_total"}


def formulas_in_order(table: str, texts: Mapping[str, str], known: list[str]) -> dict[str, Formula]:
    """Formulas that may each use those before it. Their names join `known`."""
    formulas = {}
    for name, text in texts.items():
        with at_key(f"{table}.{name}"):
            formulas[name.lower()] = Formula(text, known)
        known.append(name.lower())
    return formulas


def measurements_and_checks(
    file: StudyFile, known: Collection[str]
) -> tuple[dict[str, list[Measurement]], list[Check]]:
    """Each bench's measurements, and the saturation checks that some of them serve."""
    found: dict[str, list[Measurement]] = {name: [] for name in file.benches}
    checks = []
    for name, entry in (file.measures | file.outputs).items():
        if entry.measure:
            with at_key(f"{'outputs' if name in file.outputs else 'measures'}.{name}"):
                found[_bench(entry.bench, found)].append(_measurement(name.lower(), entry, known))
    for name, check in file.checks.items():
        for device in map(str.lower, check.saturated):
            key = f"headroom({device})" if len(found) == 1 else f"headroom({check.bench}:{device})"
            key = key.lower()
            signal = f"abs(@{device}[vds])-abs(@{device}[vdsat])"
            with at_key(f"checks.{name}"):
                found[_bench(check.bench, found)].append(Measurement(key, "op", (signal,), {}))
            checks.append(Check(name, Formula(f"{key} > {check.margin:g}", [key]), device))
    return found, checks


def _bench(name: str | None, benches: Collection[str]) -> str:
    if name is None and len(benches) > 1:
        raise UserError(f"say which `bench`: {', '.join(benches)}")
    if name is not None and name not in benches:
        raise UserError(unknown("bench", name, benches))
    return name or next(iter(benches))


def _measurement(name: str, entry: OutputEntry, known: Collection[str]) -> Measurement:
    measure, signal = str(entry.measure), str(entry.of).lower()
    if measure not in MEASURES:
        raise UserError(unknown("measure", measure, MEASURES))
    for key in sorted(entry.settings.keys() - MEASURES[measure].settings):
        raise UserError(f"{measure} has {unknown('setting', key, MEASURES[measure].settings)}")
    if measure == "power":
        signal = "+".join(f"@{source}[p]" for source in signal.replace(",", " ").split())
        signal = f"abs({signal})"
    elif measure == "noise":
        if signal not in _NOISE_TOTALS:
            raise UserError('noise is of "input" or of "output"')
        signal = _NOISE_TOTALS[signal]
    settings = {key: Formula(text, known) for key, text in entry.settings.items()}
    return Measurement(name, measure, (signal,), settings)


def output_formulas(
    file: StudyFile, benches: Sequence[Bench], known: Sequence[str], checks: list[Check]
) -> dict[str, Formula]:
    """The formulas over what the benches give. Those of `[checks]` are added to `checks`."""
    names = [*known, *(name for bench in benches for name in _given_by(bench))]
    formulas: dict[str, Formula] = {}
    for table, entries in (("measures", file.measures), ("outputs", file.outputs)):
        texts = {key: entry.formula for key, entry in entries.items() if entry.formula is not None}
        formulas |= formulas_in_order(table, texts, names)
    for name, check in file.checks.items():
        if check.formula is not None:
            with at_key(f"checks.{name}"):
                condition = Formula(check.formula, names)
                if not condition.is_condition:
                    raise UserError(f"`{check.formula}` compares nothing; write it as `gain > 0`")
            checks.append(Check(name, condition))
    return formulas


def _given_by(bench: Bench) -> Iterator[str]:
    yield from (measurement.name for measurement in bench.measurements)
    yield from bench.measured
    for card in bench.deck.commands:
        words = card.text.lower().split()
        if card.keyword == "meas":
            yield from words[2:3]
        elif card.keyword == "print":
            yield from (word for word in words[1:] if re.match(r"[a-z_@]", word))


def unit_of(entry: OutputEntry) -> str:
    if entry.unit is None and entry.measure:
        return MEASURES[entry.measure].unit
    return entry.unit or ""
