"""The files, by name, with which plain ngspice repeats a point's simulations."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from pipeline.spice.bins import with_needed_bins
from pipeline.spice.deck import Deck, whole_deck
from pipeline.spice.script import ANALYSES, without_empty_blocks
from pipeline.spice.written import keeps_script, to_keep
from pipeline.study.benches import FROM_STUDY
from pipeline.study.recording import Runner, solved_widths, with_fields
from pipeline.study.study import Bench, Study
from sampling import Point

if TYPE_CHECKING:
    from pipeline.spice.ngspice import Ngspice

_QUIT = "if $?batchmode", "quit", "end"


def replay_decks(runner: Runner, study: Study, point: Point, seed: int) -> dict[str, str]:
    """What was simulated: a deck for each run, with all that it uses in it."""
    circuit, values = study.circuit_at(point), study.values_at(point)
    values |= solved_widths(runner, circuit, values, seed)
    decks = []
    for bench in circuit.benches:
        lines = whole_deck(runner.run(_netlist, bench, values, seed), _script(bench, values))
        decks.append((bench.name, lines, _startup(bench.deck, not bench.deck.written)))
    return _files(decks)


def own_decks(runner: Runner, study: Study, point: Point, seed: int) -> dict[str, str]:
    """The user's decks with the point's values, and with their comments and includes."""
    circuit, values = study.circuit_at(point), study.values_at(point)
    values |= solved_widths(runner, circuit, values, seed)
    decks = []
    for bench in (bench for bench in circuit.benches if bench.name == bench.source):
        deck = bench.deck
        is_own = keeps_script(deck) and all(card.file != FROM_STUDY for card in deck.commands)
        lines = to_keep(deck, is_own).filled(values)
        lines = _ended(lines) if is_own else whole_deck(lines, _script(bench, values))
        decks.append((bench.name, lines, _startup(deck, is_flat=False)))
    return _files(decks)


def _ended(lines: list[str]) -> list[str]:
    """`ngspice -b` exits with status 1 if a script has not quit and no dot analysis follows."""
    words = {word for line in lines for word in line.lower().split()[:1]}
    is_scripted = ".endc" in words and words.isdisjoint(f".{verb}" for verb in ANALYSES)
    return [*lines, *[".control", *_QUIT, ".endc"] * is_scripted, ".end"]


def _netlist(spice: "Ngspice", bench: Bench, values: Mapping[str, float], seed: int) -> list[str]:
    netlist = with_needed_bins(spice, bench.deck.netlist(values, seed), bench.bins)
    return list(filter(None, netlist))


def _script(bench: Bench, values: Mapping[str, float]) -> list[str]:
    commands = with_fields((card.text for card in bench.deck.commands), bench, values)
    return ["set num_threads=1", *without_empty_blocks(commands), *_QUIT]


def _startup(deck: Deck, is_flat: bool) -> tuple[str, ...]:
    return (*deck.origin.startup.models, *deck.origin.startup.settings(is_flat))


def _files(decks: Iterable[tuple[str, list[str], tuple[str, ...]]]) -> dict[str, str]:
    """Decks that start up differently each get a folder."""
    decks = list(decks)
    is_shared = len({startup for _, _, startup in decks}) == 1
    files: dict[str, list[str]] = {}
    for name, lines, startup in decks:
        folder = "" if is_shared else f"{name}/"
        files |= {f"{folder}.spiceinit": list(startup)} if startup else {}
        files[f"{folder}{name}.cir"] = lines
    return {name: "\n".join(lines) + "\n" for name, lines in files.items()}
