"""Turning a deck and what the study wants from it into test benches."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from pipeline.errors import UserError
from pipeline.spice.bins import find_bins
from pipeline.spice.cards import Card
from pipeline.spice.deck import Deck, Home
from pipeline.spice.definitions import split_parameters, without_unused
from pipeline.spice.files import in_scratch
from pipeline.spice.guard import refuse_escapes, refuse_programs, refuse_unknown
from pipeline.spice.results import PROBE, measure_cards, quoted_nets, script_results
from pipeline.spice.script import ANALYSES, unattended
from pipeline.spice.startup import with_script
from pipeline.spice.transcript import marked
from pipeline.spice.units import result_units
from pipeline.study.measures import MEASURES
from pipeline.study.study import Bench, Measurement
from pipeline.text.formula import Formula, at_key

FIELD = re.compile(r"\{([^{}$]+)\}")
FROM_STUDY = "the study's analyses"
_CHANGES_CIRCUIT = re.compile(r"alter|option|set\w*\s+(?!color|filetype|hcopy|xbrush).*=", re.I)
_GIVE_NUMBERS = {"tf", "pz", "noise"}  # with no `meas`
_GIVE_MANY = {"op", "sens"}  # listed only where nothing else is measured


def make_deck(origin: Home, cards: Sequence[Card], options: Mapping[str, str]) -> Deck:
    """The deck with all its definitions, and with the study's options."""
    circuit = list(split_parameters(card for card in cards if not card.is_command))
    for name, value in options.items():
        circuit = [_without_option(card, name) for card in circuit]
        if value != "false":
            circuit.append(Card(f".options {name}" + ("" if value == "true" else f"={value}")))
    return Deck(origin, tuple(circuit), tuple(card for card in cards if card.is_command))


def _without_option(card: Card, name: str) -> Card:
    if not card.keyword.startswith(".opt"):
        return card
    return card._replace(text=re.sub(rf"(?i)\s{re.escape(name)}\b(\s*=\s*\S+)?", "", card.text))


def scripted_deck(deck: Deck, analyses: Sequence[str], allow_shell: bool) -> Deck:
    """The deck with its script as it will run: the study's analyses, if there are any."""
    given = [Card(line.strip().removeprefix("."), FROM_STUDY, 0, True) for line in analyses]
    loading = [card for card in deck.commands if card.keyword.startswith("pre_")]
    commands = unattended([*loading, *given] if given else deck.commands, allow_shell)
    startup, commands = with_script(deck.origin.startup, commands, deck.folder, allow_shell)
    if not allow_shell:
        refuse_unknown(card for card in commands if card.file == FROM_STUDY)
        commands = in_scratch(commands, deck.folder)
    return Deck(deck.origin._replace(startup=startup), deck.circuit, tuple(commands))


def prepared_deck(deck: Deck, allow_shell: bool) -> Deck:
    """The deck less what it does not use."""
    circuit = without_unused(deck.circuit, also_used=deck.commands)
    if not allow_shell:
        refuse_programs([*deck.origin.startup.commands, *circuit, *deck.commands])
    if any(card.keyword == ".save" for card in circuit):  # ngspice -b saves what .meas needs
        circuit.append(Card(".save all"))
    return deck.with_cards(circuit, deck.commands)


def make_benches(
    name: str, deck: Deck, measurements: Sequence[Measurement], settable: Collection[str]
) -> Iterator[Bench]:
    """One bench, or one for each analysis where ngspice would measure only the last of them."""
    for signal in (signal for measurement in measurements for signal in measurement.signals):
        refuse_escapes(signal)
    runs = _runs(list(deck.circuit), list(deck.commands), measurements)
    for index, (cards, script, taken) in enumerate(runs):
        script = _with_probes(script, taken)
        ran = _analyses_run(cards, script)
        if missing := {MEASURES[m.measure].analysis for m in taken} - ran:
            raise UserError(f"benches.{name}: there is no {min(missing)} analysis to measure")
        ready = deck.with_cards(cards, script).with_slots(settable)
        reported = deck.commands if index else ()
        with at_key(f"benches.{name}"):
            bench = bench_of(name, ready, settable, reported)
        label = f"{name}-{index + 1}" if index else name
        yield bench._replace(name=label, measurements=tuple(taken))


def bench_of(
    name: str, deck: Deck, settable: Collection[str], reported: Collection[Card] = ()
) -> Bench:
    """`reported` holds the commands whose results an earlier run of this deck has given."""
    given = [card.text.lower() for card in deck.commands if card.file == FROM_STUDY]
    ran = _analyses_run(deck.circuit, deck.commands)
    measured = {key: kind for key, kind in measure_cards(deck.circuit).items() if kind in ran}
    results = script_results(deck.commands, measured)
    results = tuple(result for result in results if deck.commands[result.command] not in reported)
    return Bench(
        name=name,
        source=name,
        deck=deck,
        bins=find_bins(deck),
        fields={text: Formula(text, settable) for line in given for text in FIELD.findall(line)},
        measurements=(),
        measured=measured,
        results=results,
        script=tuple(marked(deck.commands, results)),
        units=result_units(deck.circuit, deck.commands, results, "\n".join(deck.settings)),
    )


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
    fourier = [c._replace(text=f"fourier {c.text.split(None, 1)[-1]}") for c in _fours(circuit)]
    with_cards = {*measure_cards(circuit).values(), *["tran"] * bool(fourier)} & dotted
    wanted = with_cards | {MEASURES[m.measure].analysis for m in measurements} & dotted - {"op"}
    listed = set() if scripted else dotted & _GIVE_NUMBERS
    if not (scripted or wanted or listed or measurements):
        listed = dotted & _GIVE_MANY
    extra = (wanted - scripted) | listed
    has_run = any(card.keyword == "run" for card in commands)
    if has_run and (len(dotted) > 1 or fourier):
        extra |= with_cards
    rest = [m for m in measurements if MEASURES[m.measure].analysis not in extra]
    if scripted or rest or not extra:
        yield [c for c in circuit if not _measures(c, extra)], commands, rest
    changes_circuit = any(_CHANGES_CIRCUIT.match(card.text) for card in commands)
    script = commands if changes_circuit or not scripted else []
    if not any(card.keyword == "run" for card in script):
        script = [*script, Card("run")]
    for analysis in sorted(extra):
        taken = [m for m in measurements if MEASURES[m.measure].analysis == analysis]
        closing = fourier if analysis == "tran" else [Card("print all")] * (analysis in listed)
        yield _only(circuit, analysis), [*script, *closing], taken


def _fours(circuit: Sequence[Card]) -> list[Card]:
    """The `.four` cards, which only the ngspice program acts on, and not its library."""
    return [card for card in circuit if card.keyword.startswith(".four")]


def _measures(card: Card, analyses: Collection[str]) -> bool:
    return card.keyword.startswith(".meas") and card.name in analyses


def _only(circuit: Sequence[Card], analysis: str) -> list[Card]:
    others = ANALYSES - {analysis}
    dotted = {f".{other}" for other in others}
    return [c for c in circuit if c.keyword not in dotted and not _measures(c, others)]


def probe_name(index: int) -> str:
    return f"{PROBE}{index}"


def _with_probes(commands: list[Card], measurements: Sequence[Measurement]) -> list[Card]:
    """Copy operating-point values right after `op`, before a later analysis changes them."""
    probes = [
        Card(f"let {probe_name(i)} = {quoted_nets(signal)}", f"`{signal}`")
        for i, measurement in enumerate(measurements)
        for signal in measurement.signals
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
