"""From a bundled name, a study file or a bare deck to a checked `Study`."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import netlists
from pipeline.errors import UserError
from pipeline.spice.cards import Card
from pipeline.spice.components import component_names
from pipeline.spice.deck import Deck, Home
from pipeline.spice.definitions import parameter_name
from pipeline.spice.sections import Texts, picks_sections, refuse_unused
from pipeline.spice.sources import Files, read_sources
from pipeline.spice.startup import Startup, read_startup
from pipeline.spice.units import slot_units
from pipeline.study.benches import make_deck
from pipeline.study.circuits import digest_of, make_circuit, own_values
from pipeline.study.entries import listed
from pipeline.study.outputs import (
    formulas_in_order,
    measured_names,
    measurements_and_checks,
    output_formulas,
    unit_of,
)
from pipeline.study.schema import BenchEntry, StudyFile, read_corner, read_study_file, read_vary
from pipeline.study.statistical import (
    needs_corners,
    refuse_constant,
    statistical_formulas,
    statistical_texts,
    without_statistical,
)
from pipeline.study.study import Circuit, Study, Variant
from pipeline.text.formula import at_key, unknown
from sampling import Point, Space, Value, Variable

BUNDLED = Path(netlists.__file__).parent
STUDY_FILE = "study.toml"
DEFAULT_TIMEOUT = 120.0
MAX_VARIANTS = 500


def load_study(
    study: str | Path = "ota",
    vary: Sequence[str] = (),
    allow_shell: bool = False,
    corners: Sequence[str] | None = None,
    need_variables: bool = True,
    explicit: bool = False,
    design: Point | None = None,
) -> Study:
    """`study` is a bundled name, a study file or its folder, or a deck; `vary` adds variables.

    `corners` add to those of the file, and a variable that is a corner is no longer a variable.
    With None, the file's are left out too, unless an output is taken over them. Each value of
    `design` is a corner of one value, where no other corner sets it.

    With `explicit`, or with statistical outputs, random draws are named: see `Study.draws`.
    """
    path, source = _locate(study)
    if path.suffix.lower() == ".toml":
        file = read_study_file(path)
    else:
        label = re.sub(r"[^\w.-]", "_", path.stem)
        file = StudyFile(benches={label: BenchEntry.model_construct(deck=path.name, analyses=[])})
    _add_variables(file, vary)
    _add_corners(file, [] if corners is None and needs_corners(file) else corners, design or {})
    _refuse_bad_names(file)
    loaded, decks = _compile(file, path, source, tuple(vary), allow_shell, explicit)
    _refuse_idle(loaded, decks, need_variables)
    if corners is None:
        refuse_constant(loaded)
    return loaded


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


def _add_corners(file: StudyFile, corners: Sequence[str] | None, design: Point) -> None:
    added = [read_corner(argument) for argument in corners or ()]
    _refuse_repeats([name for name, _ in added])
    derived = {name.lower() for name in file.widths}
    held = [read_corner(f"{k}={value}") for k, value in design.items() if k.lower() not in derived]
    spellings = {name.lower(): name for name in (*design, *file.corners, *file.variables)}
    every = [] if corners is None else [*held, *file.corners.items(), *added]
    file.corners = {spellings.get(name.lower(), name): values for name, values in every}


def _refuse_bad_names(file: StudyFile) -> None:
    names = [*(file.variables.keys() | file.corners), *file.parameters, *file.widths]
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
    file: StudyFile,
    path: Path,
    source: str,
    vary: tuple[str, ...],
    allow_shell: bool,
    explicit: bool,
) -> tuple[Study, list[Deck]]:
    explicit = explicit or bool(statistical_texts(file))
    paths = {key: _deck_path(path.parent, key, bench.deck) for key, bench in file.benches.items()}
    folders = dict.fromkeys(path.parent for path in paths.values())
    startups = {folder: _startup(file, folder, allow_shell) for folder in folders}
    variables, corners = _what_varies(file)
    texts = [item for item in (*variables, *corners) if item.is_text]
    text_names = tuple(item.name.lower() for item in texts)

    known = [item.name.lower() for item in (*variables, *corners) if not item.is_text]
    parameters = formulas_in_order("parameters", file.parameters, known)
    settable, known = known, [*known, *map(str.lower, file.widths)]
    measurements, checks = measurements_and_checks(file, known)
    circuits: dict[Variant, Circuit] = {}
    files: Files = {}
    for variant in _variants(texts):
        chosen = {k: text for k, text in zip(text_names, variant, strict=True) if text is not None}
        decks = _read_decks(file, paths, startups, chosen, files)
        circuits[variant] = make_circuit(file, decks, measurements, settable, allow_shell, explicit)
    benches = next(iter(circuits.values())).benches
    own: dict[str, Value] = dict(own_values(benches))
    own |= {v.name.lower(): v.values[0] for v in texts if not picks_sections(v.name)}
    names = [*known, *measured_names(benches)]
    formulas = output_formulas(without_statistical(file), names, checks)
    reported = {k: unit for bench in reversed(benches) for k, unit in bench.units.items()}
    given = {k: unit for bench in benches for k, unit in slot_units(bench.deck).items()}
    study = Study(
        name=path.parent.name if path.name == STUDY_FILE else path.stem,
        source=source,
        vary=vary,
        digest=_digest(file, list(circuits.values())),
        variables=Space(
            replace(v, unit=v.unit or given.get(v.name.lower(), "")) for v in variables
        ),
        corners={corner.name: corner.values for corner in corners},
        defaults={v.name: own[k] for v in (*variables, *corners) if (k := v.name.lower()) in own},
        texts=text_names,
        parameters=parameters,
        circuits=circuits,
        formulas=formulas,
        statistical=statistical_formulas(file, names),
        mc=file.mc,
        outputs={
            key: unit_of(entry) or reported.get(str(entry.formula).strip().lower(), "")
            for key, entry in file.outputs.items()
        },
        checks=tuple(checks),
        timeout=file.simulator.timeout or DEFAULT_TIMEOUT,
        allow_shell=allow_shell,
    )
    return study, list(decks.values())


def _what_varies(file: StudyFile) -> tuple[Space, list[Variable]]:
    variables, corners = [], []
    for name, entry in file.variables.items():
        with at_key(name):
            variables += [] if name in file.corners else [entry.variable(name)]
    for name, values in file.corners.items():
        with at_key(name):
            corners.append(listed(name, values))
    return Space(variables), corners


def _variants(texts: Sequence[Variable]) -> list[Variant]:
    """Every combination of text values, with the deck's own sections (None) among them."""
    choices = [[*map(str, item.values), *[None] * picks_sections(item.name)] for item in texts]
    if math.prod(map(len, choices)) > MAX_VARIANTS:
        raise UserError(f"text values may make at most {MAX_VARIANTS} combinations")
    return list(itertools.product(*choices))


def _deck_path(folder: Path, bench: str, name: str) -> Path:
    try:
        path = folder / Path(name).expanduser()
        path.exists()
    except (RuntimeError, OSError):  # no such user, or too long a name
        raise UserError(f"benches.{bench}: cannot find {name}") from None
    return path


def _read_decks(
    file: StudyFile,
    paths: Mapping[str, Path],
    startups: Mapping[Path, Startup],
    chosen: Mapping[str, str],
    files: Files,
) -> dict[str, Deck]:
    decks, used = {}, set()
    try:
        for path in dict.fromkeys(paths.values()):
            texts, startup = Texts(chosen), startups[path.parent]
            cards = read_sources(path, startup.lines, texts, files).cards
            origin = Home(path, startup, chosen, digest_of(card.text for card in cards))
            decks[path] = make_deck(origin, cards, file.simulator.options)
            used |= texts.used
    except UserError as error:
        raise UserError(f"{error}\n{file.help}".strip()) from None
    refuse_unused(chosen, used, next(iter(decks)).name)
    return {bench: decks[path] for bench, path in paths.items()}


def _startup(file: StudyFile, folder: Path, allow_shell: bool) -> Startup:
    startup = Startup() if folder.is_relative_to(BUNDLED) else read_startup(folder, allow_shell)
    if not (dialect := file.simulator.compatibility):
        return startup
    return startup._replace(commands=(*startup.commands, Card(f"set ngbehavior={dialect}")))


def _refuse_idle(study: Study, decks: Sequence[Deck], need_variables: bool) -> None:
    """Refuse a study with nothing to vary or to measure, or with a name that sets nothing."""
    benches = study.benches
    if need_variables and not study.variables:
        own = {parameter_name(card) for bench in benches for card in bench.deck.circuit} - {""}
        own -= {draw.parameter for bench in benches for draw in bench.deck.draws}
        names = sorted(own, key=lambda name: (len(name), name))
        names += [name for name in component_names(benches[0].deck.circuit) if name not in own]
        raise UserError(
            "nothing varies; add --vary NAME=LOW:HIGH for any of the deck's parameters or "
            f"components: {', '.join(names[:30]) or 'it has none'}"
        )
    used = {*study.texts, *(name for circuit in study.circuits.values() for name in circuit.uses)}
    used.update(name for formula in study.all_formulas for name in formula.names)
    for name in [*study.variables.names, *study.corners, *study.parameters]:
        if name.lower() in used:
            continue
        declared = {parameter_name(card) for deck in decks for card in deck.circuit} - {""}
        if name.lower() in declared:
            raise UserError(f"nothing in the deck uses .param {name}, so it would have no effect")
        declared.update(name for deck in decks for name in component_names(deck.circuit))
        kind = ".param or component value" if re.search(r"[\d.]", name) else ".param"
        raise UserError(f"{decks[0].title} has {unknown(kind, name, declared)}")
    if not study.outputs and not any(bench.measured or bench.results for bench in benches):
        raise UserError(
            f"{decks[0].title} reports nothing; give it an analysis with a .meas line or a "
            "`print`, or name outputs in a study file"
        )


def _digest(file: StudyFile, circuits: Sequence[Circuit]) -> str:
    units = {"__all__": {"unit"}}
    sampled = {"corners", "mc"} if statistical_texts(file) else set()
    settings = file.model_dump_json(
        include={"parameters", "measures", "outputs", "checks"} | sampled,
        exclude={"measures": units, "outputs": units},
        exclude_defaults=True,
    )
    return digest_of([settings, *(circuit.digest for circuit in circuits)])
