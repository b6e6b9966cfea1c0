"""From a study file's measures, outputs and checks to measurements and formulas."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from pipeline.errors import UserError
from pipeline.study.measures import MEASURES
from pipeline.study.measures.phasors import phasor
from pipeline.study.output_entries import OutputEntry
from pipeline.study.schema import StudyFile
from pipeline.study.study import Bench, Check, Measurement
from pipeline.text.formula import Formula, at_key, unknown

_NOISE_TOTALS = {"input": "inoise_total", "output": "onoise_total"}
_REJECTIONS = ("psrr", "cmrr")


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
            settings = {"off": Formula(f"{check.off!r}", [])} if check.off else {}
            with at_key(f"checks.{name}"):
                found[_bench(check.bench, found)].append(
                    Measurement(key, "op", (), settings, device)
                )
            checks.append(Check(name, Formula(f"{key} > {check.margin:g}", [key]), device))
    return found, checks


def _bench(name: str | None, benches: Collection[str]) -> str:
    if name is None and len(benches) > 1:
        raise UserError(f"say which `bench`: {', '.join(benches)}")
    if name is not None and name not in benches:
        raise UserError(unknown("bench", name, benches))
    return name or next(iter(benches))


def _measurement(name: str, entry: OutputEntry, known: Collection[str]) -> Measurement:
    measure, given = str(entry.measure), entry.settings
    if measure not in MEASURES:
        raise UserError(unknown("measure", measure, MEASURES))
    kind = MEASURES[measure]
    keys = [*kind.settings, *kind.signals[1:], *["gain"] * (measure in _REJECTIONS)]
    for key in sorted(given.keys() - keys):
        raise UserError(f"{measure} has {unknown('setting', key, keys)}")
    for key in sorted(kind.signals[1:] - given.keys()):
        raise UserError(f"{measure} needs `{key}`, a second signal")
    signals = (_signal(measure, str(entry.of)), *(given[key].lower() for key in kind.signals[1:]))
    settings = {key: Formula(given[key], known) for key in kind.settings if key in given}
    return Measurement(_rejection(name) if entry.gain else name, measure, signals, settings)


def _signal(measure: str, of: str) -> str:
    """The ngspice expression that a measurement reads."""
    of = of.lower()
    if measure == "power":
        return f"abs({'+'.join(f'@{source}[p]' for source in of.replace(',', ' ').split())})"
    if measure == "noise":
        if of not in _NOISE_TOTALS:
            raise UserError('noise is of "input" or of "output"')
        return _NOISE_TOTALS[of]
    return phasor(of) if MEASURES[measure].analysis == "ac" else of


def _rejection(name: str) -> str:
    """The name of a rejection before the wanted gain, which another bench may give, is added."""
    return f"rejection({name.lower()})"


def _formula(name: str, entry: OutputEntry) -> str | None:
    return f"({entry.gain}) + {_rejection(name)}" if entry.gain else entry.formula


def measured_names(benches: Sequence[Bench]) -> list[str]:
    return [name for bench in benches for name in _given_by(bench)]


def output_formulas(file: StudyFile, names: list[str], checks: list[Check]) -> dict[str, Formula]:
    """Formulas over `names`, which theirs join. Those of `[checks]` are added to `checks`."""
    formulas: dict[str, Formula] = {}
    for table, entries in (("measures", file.measures), ("outputs", file.outputs)):
        texts = {key: _formula(key, entry) for key, entry in entries.items()}
        given = {key: text for key, text in texts.items() if text is not None}
        formulas |= formulas_in_order(table, given, names)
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
    yield from bench.units
    yield from map(bench.own_name, bench.units)


def unit_of(entry: OutputEntry) -> str:
    if entry.unit is None and entry.measure:
        return MEASURES[entry.measure].unit
    return entry.unit or ""
