"""From a bundled name, a study file or a bare deck to a checked `Study`."""

import functools
import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import netlists
from pipeline.errors import UserError
from pipeline.spice.cards import Card, read_commands
from pipeline.spice.deck import Deck
from pipeline.spice.definitions import parameter_name
from pipeline.spice.script import REPORTS, unattended
from pipeline.store.dataset import read_dataset
from pipeline.study.benches import make_benches, read_deck
from pipeline.study.outputs import (
    formulas_in_order,
    measurements_and_checks,
    output_formulas,
    unit_of,
)
from pipeline.study.schema import BenchEntry, StudyFile, read_study_file, read_vary
from pipeline.study.study import Bench, Study, Variable
from pipeline.study.widths import make_sizing
from pipeline.text.formula import unknown
from sampling import Range

BUNDLED = Path(netlists.__file__).parent
STUDY_FILE = "study.toml"
DEFAULT_TIMEOUT = 120.0
_DATA_FILE = re.compile(r"file\s*=\s*\"([^\"]+)\"", re.I)


def load_study(
    study: str | Path = "ota", vary: Sequence[str] = (), allow_shell: bool = False
) -> Study:
    """`study` is a bundled name, a study file or its folder, or a deck; `vary` adds variables."""
    path, source = _locate(study)
    is_deck = path.suffix.lower() != ".toml"
    if is_deck:
        label = re.sub(r"[^\w.-]", "_", path.stem)
        file = StudyFile(benches={label: BenchEntry.model_construct(deck=path.name, analyses=[])})
    else:
        file = read_study_file(path)
    _add_variables(file, vary)
    name = path.parent.name if path.name == STUDY_FILE else path.stem
    return _compile(file, path.parent, name, source, tuple(vary), allow_shell)


def load_generated_study(folder: str | Path, allow_shell: bool = False) -> Study:
    """The study that made a generated folder; refused if it has changed since."""
    source = read_dataset(Path(folder)).source
    study = load_study(source.study, source.vary, allow_shell)
    if study.digest != source.digest:
        raise UserError(
            f"{source.study}, or a file that it includes, has changed since {folder} was "
            "generated (or --allow-shell differs); generate it again"
        )
    return study


def _locate(study: str | Path) -> tuple[Path, str]:
    bundled = [path.parent.name for path in sorted(BUNDLED.glob(f"*/{STUDY_FILE}"))]
    path = Path(study).absolute()
    if path.is_dir():
        path /= STUDY_FILE
    if study in bundled:
        return BUNDLED / study / STUDY_FILE, str(study)
    if not path.is_file():
        raise UserError(f"{path}: no such file; the bundled studies are {', '.join(bundled)}")
    return path, str(path)


def _add_variables(file: StudyFile, vary: Sequence[str]) -> None:
    added = [read_vary(argument) for argument in vary]
    _refuse_repeats([name for name, _ in added])
    for name, entry in added:
        spelling = next((old for old in file.variables if old.lower() == name.lower()), name)
        if spelling in file.variables:
            entry.unit = file.variables[spelling].unit
        file.variables[spelling] = entry
    names = [*file.variables, *file.parameters, *file.widths]
    _refuse_repeats([*names, *file.measures, *file.outputs])
    for name in names:
        if not re.fullmatch(r"[A-Za-z_][\w.]*", name):
            raise UserError(f"{name!r} cannot be the name of a parameter")
    for name in [*file.measures, *file.outputs, *file.checks]:
        if not name.strip() or not name.isprintable():
            raise UserError(f"{name!r} cannot be the name of an output or a check")


def _refuse_repeats(names: Sequence[str]) -> None:
    for name, count in Counter(map(str.lower, names)).items():
        if count > 1:
            raise UserError(f"{name} is given twice (names ignore case)")


def _compile(
    file: StudyFile, folder: Path, name: str, source: str, vary: tuple[str, ...], allow_shell: bool
) -> Study:
    paths = {key: _deck_path(folder, key, bench.deck) for key, bench in file.benches.items()}
    home = next(iter(paths.values())).parent
    startup = _startup(file, home, allow_shell)
    decks = _read_decks(file, paths, startup, allow_shell)

    known = [name.lower() for name in file.variables]
    parameters = formulas_in_order("parameters", file.parameters, known)
    sizing = make_sizing(file.widths, list(decks.values()), known) if file.widths else None
    known += map(str.lower, file.widths)
    measurements, checks = measurements_and_checks(file, known)
    benches = tuple(
        bench
        for key, entry in file.benches.items()
        for bench in make_benches(
            key, decks[key], entry.analyses, measurements[key], known, allow_shell
        )
    )
    formulas = output_formulas(file, benches, known, checks)
    study = Study(
        name=name,
        source=source,
        vary=vary,
        digest=_digest(file, benches, startup, home),
        folder=str(home),
        variables={
            key: Variable(Range(entry.low, entry.high, entry.scale), entry.unit)
            for key, entry in file.variables.items()
        },
        parameters=parameters,
        sizing=sizing,
        benches=benches,
        formulas=formulas,
        outputs={key: unit_of(entry) for key, entry in file.outputs.items()},
        checks=tuple(checks),
        startup=startup,
        timeout=file.simulator.timeout or DEFAULT_TIMEOUT,
        allow_shell=allow_shell,
    )
    _refuse_idle(study, list(decks.values()))
    return study


def _deck_path(folder: Path, bench: str, name: str) -> Path:
    try:
        path = folder / Path(name).expanduser()
        path.exists()
    except (RuntimeError, OSError):  # no such user, or too long a name
        raise UserError(f"benches.{bench}: cannot find {name}") from None
    return path


def _read_decks(
    file: StudyFile, paths: Mapping[str, Path], startup: Sequence[str], allow_shell: bool
) -> dict[str, Deck]:
    read = functools.cache(lambda path: read_deck(path, file.simulator, startup, allow_shell))
    try:
        return {bench: read(path) for bench, path in paths.items()}
    except UserError as error:
        raise UserError(f"{error}\n{file.help}".strip()) from None


def _startup(file: StudyFile, folder: Path, allow_shell: bool) -> tuple[str, ...]:
    """The settings of the `.spiceinit` that ngspice would read in the deck's folder."""
    places = [] if folder.is_relative_to(BUNDLED) else [folder, Path.home()]
    found = [place / ".spiceinit" for place in places if (place / ".spiceinit").is_file()]
    commands = read_commands(found[0]) if found else []
    commands = [card for card in commands if card.keyword not in ("alias", "echo")]
    if file.simulator.compatibility:
        commands.append(Card(f"set ngbehavior={file.simulator.compatibility}"))
    return tuple(card.text for card in unattended(commands, allow_shell))


def _refuse_idle(study: Study, decks: Sequence[Deck]) -> None:
    """Refuse a study with nothing to vary or to measure, or with a name that sets nothing."""
    declared = {parameter_name(card) for deck in decks for card in deck.circuit} - {""}
    benches = [*study.benches, *([study.sizing.bench] if study.sizing else [])]
    used = {name for bench in benches for _, name in bench.deck.slots}
    if not study.variables:
        own = {parameter_name(card) for bench in benches for card in bench.deck.circuit} - {""}
        raise UserError(
            "nothing varies; add --vary NAME=LOW:HIGH for any of the deck's parameters: "
            + (", ".join(sorted(own, key=lambda name: (len(name), name))[:30]) or "it has none")
        )
    formulas = [*study.parameters.values(), *study.formulas.values()]
    for bench in study.benches:
        formulas += bench.fields.values()
        formulas += (f for m in bench.measurements for f in m.settings.values())
    if study.sizing:
        formulas += [*study.sizing.voltages.values(), *(w.current for w in study.sizing.widths)]
    used.update(name for formula in formulas for name in formula.names)
    used.update(name for check in study.checks for name in check.condition.names)
    for name in [*study.variables, *study.parameters]:
        if name.lower() in declared - used:
            raise UserError(f"nothing in the deck uses .param {name}, so it would have no effect")
        if name.lower() not in used:
            raise UserError(f"{decks[0].title} has {unknown('.param', name, declared)}")
    reports = any(b.measured or REPORTS & {c.keyword for c in b.deck.commands} for b in benches)
    if not study.outputs and not reports:
        raise UserError(
            f"{decks[0].title} reports nothing; give it an analysis with a .meas line or a "
            "`print`, or name outputs in a study file"
        )


def _digest(file: StudyFile, benches: Sequence[Bench], startup: Sequence[str], folder: Path) -> str:
    """A hash of all that decides the numbers; comments and unused definitions do not."""
    ignored: dict[str, Any] = {"help": True, "simulator": {"timeout"}}
    settings = file.model_dump_json(exclude=ignored, exclude_defaults=True)
    texts = [card.text for bench in benches for card in bench.deck.circuit + bench.deck.commands]
    digest = hashlib.sha256("\n".join([settings, *startup, *texts]).encode())
    for name in (name for text in texts if '"' in text for name in _DATA_FILE.findall(text)):
        if (folder / name).is_file():
            with (folder / name).open("rb") as data:
                digest.update(hashlib.file_digest(data, "sha256").digest())
    return digest.hexdigest()
