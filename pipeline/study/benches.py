"""Turning a deck and what the study wants from it into test benches."""

import re
from collections.abc import Collection, Iterator, Sequence

from pipeline.errors import UserError
from pipeline.spice.bins import find_bins
from pipeline.spice.cards import Card
from pipeline.spice.deck import Deck
from pipeline.spice.definitions import split_parameters, without_unused
from pipeline.spice.script import ANALYSES, refuse_programs, unattended
from pipeline.spice.transcript import measure_cards
from pipeline.study.measures import MEASURES
from pipeline.study.schema import SimulatorEntry
from pipeline.study.study import Bench, Measurement
from pipeline.text.formula import Formula, at_key

FIELD = re.compile(r"\{([^{}$]+)\}")
PROBE = "probe_"
FROM_STUDY = "the study's analyses"
_CHANGES_CIRCUIT = re.compile(r"alter|option|set\w*\s+(?!color|filetype|hcopy|xbrush).*=", re.I)


def make_deck(
    title: str, cards: Sequence[Card], simulator: SimulatorEntry, allow_shell: bool
) -> Deck:
    """The deck with all its definitions, and with its script as it will run."""
    circuit = list(split_parameters(card for card in cards if not card.is_command))
    commands = unattended((card for card in cards if card.is_command), allow_shell)
    for name, value in simulator.options.items():
        circuit = [_without_option(card, name) for card in circuit]
        if value != "false":
            circuit.append(Card(f".options {name}" + ("" if value == "true" else f"={value}")))
    return Deck(title, tuple(circuit), tuple(commands))


def _without_option(card: Card, name: str) -> Card:
    if not card.keyword.startswith(".opt"):
        return card
    return card._replace(text=re.sub(rf"(?i)\s{re.escape(name)}\b(\s*=\s*\S+)?", "", card.text))


def prepared_deck(deck: Deck, analyses: Sequence[str], allow_shell: bool) -> Deck:
    """The deck less what it does not use, with the study's analyses, if any, as its script."""
    given = [Card(line.strip().removeprefix("."), FROM_STUDY) for line in analyses]
    commands = list(unattended(given, allow_shell)) if given else list(deck.commands)
    circuit = without_unused(deck.circuit, also_used=commands)
    if not allow_shell:
        refuse_programs(circuit)
    if any(card.keyword == ".save" for card in circuit):  # ngspice -b saves what .meas needs
        circuit.append(Card(".save all"))
    return Deck(deck.title, tuple(circuit), tuple(commands))


def make_benches(
    name: str,
    deck: Deck,
    measurements: Sequence[Measurement],
    settable: Collection[str],
    allow_shell: bool,
) -> Iterator[Bench]:
    """One bench, or one for each analysis where ngspice would measure only the last of them."""
    circuit, commands = list(deck.circuit), list(deck.commands)
    given = [card.text for card in commands if card.file == FROM_STUDY]
    with at_key(f"benches.{name}"):
        fields = {text: Formula(text, settable) for line in given for text in FIELD.findall(line)}
    for index, (cards, script, taken) in enumerate(_runs(circuit, commands, measurements)):
        script = _with_probes(script, taken, allow_shell)
        ready = Deck(deck.title, tuple(cards), tuple(script), draws=deck.draws).with_slots(settable)
        missing = {MEASURES[m.measure].analysis for m in taken} - _analyses_run(cards, script)
        if missing:
            raise UserError(f"benches.{name}: there is no {min(missing)} analysis to measure")
        ran = _analyses_run(cards, script)
        measured = tuple(key for key, kind in measure_cards(cards).items() if kind in ran)
        label = f"{name}-{index + 1}" if index else name
        yield Bench(label, name, ready, find_bins(ready), fields, tuple(taken), measured, index > 0)


def _dot_analyses(circuit: Sequence[Card]) -> set[str]:
    return {card.keyword[1:] for card in circuit if card.keyword[0] == "."} & ANALYSES


def _analyses_run(circuit: Sequence[Card], commands: Sequence[Card]) -> set[str]:
    verbs = {card.keyword for card in commands}
    return (verbs & ANALYSES) | (_dot_analyses(circuit) if "run" in verbs else set())


def _runs(
    circuit: list[Card], commands: list[Card], measurements: Sequence[Measurement]
) -> Iterator[tuple[list[Card], list[Card], list[Measurement]]]:
    """The script's own run, then a run for each dot analysis that is still to be measured."""
    scripted = _analyses_run(circuit, commands)
    dotted = _dot_analyses(circuit)
    with_cards = set(measure_cards(circuit).values()) & dotted
    wanted = with_cards | {MEASURES[m.measure].analysis for m in measurements} & dotted - {"op"}
    extra = wanted - scripted
    if len(dotted) > 1 and any(card.keyword == "run" for card in commands):
        extra |= with_cards
    if not scripted and not extra and not measurements and dotted & {"op", "tf"}:
        alone = _only(circuit, "tf" if "tf" in dotted else "op")
        yield alone, [*commands, Card("run"), Card("print all")], []
        return
    rest = [m for m in measurements if MEASURES[m.measure].analysis not in extra]
    if scripted or rest or not extra:
        yield [c for c in circuit if not _measures(c, extra)], commands, rest
    changes_circuit = any(_CHANGES_CIRCUIT.match(card.text) for card in commands)
    script = commands if changes_circuit or not scripted else []
    if not any(card.keyword == "run" for card in script):
        script = [*script, Card("run")]
    for analysis in sorted(extra):
        taken = [m for m in measurements if MEASURES[m.measure].analysis == analysis]
        yield _only(circuit, analysis), script, taken


def _measures(card: Card, analyses: Collection[str]) -> bool:
    return card.keyword.startswith(".meas") and card.name in analyses


def _only(circuit: Sequence[Card], analysis: str) -> list[Card]:
    others = ANALYSES - {analysis}
    dotted = {f".{other}" for other in others}
    return [c for c in circuit if c.keyword not in dotted and not _measures(c, others)]


def probe_name(index: int) -> str:
    return f"{PROBE}{index}"


def _with_probes(
    commands: list[Card], measurements: Sequence[Measurement], allow_shell: bool
) -> list[Card]:
    """Copy operating-point values right after `op`, before a later analysis changes them."""
    probes = [
        probe
        for i, measurement in enumerate(measurements)
        for signal in measurement.signals
        for probe in unattended(
            [Card(f"let {probe_name(i)} = {signal}", f"`{signal}`")], allow_shell
        )
        if MEASURES[measurement.measure].analysis == "op"
    ]
    if not any(MEASURES[measurement.measure].analysis == "op" for measurement in measurements):
        return commands
    verbs = [card.keyword for card in commands]
    if "op" not in verbs:
        at = next((i for i, v in enumerate(verbs) if v in ANALYSES | {"run"}), len(verbs))
        return [*commands[:at], Card("op"), *probes, *commands[at:]]
    after = verbs.index("op") + 1
    return [*commands[:after], *probes, *commands[after:]]
