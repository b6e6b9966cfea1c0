"""A deck ready to simulate: flat, pruned, and with slots for the parameters that vary."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pipeline.errors import UserError
from pipeline.spice import script
from pipeline.spice.cards import Card
from pipeline.spice.definitions import blocks, parameter_name
from pipeline.spice.draws import Draw, explicit_draws
from pipeline.text.numbers import format_number, parse_number

TEMPERATURE = "temp"
_RANDOM = re.compile(r"\b(?:a?gauss|a?unif|limit|sgauss|sunif|rnd|trnoise|trrandom)\s*\(", re.I)
_KEEPS_RANDOM_STATE = re.compile(r"\b(?:sgauss|trnoise|trrandom)\b", re.I)
_SETS_TEMPERATURE = re.compile(r"^((?:set|options?)\b.*)\btemp\s*=\s*(\S+)", re.I)
_OPTIONS_TEMPERATURE = re.compile(r"\.opt.*\btemp\s*=\s*(\S+)", re.I)
_SETS_PARAMETER = re.compile(r"alterparam\s+(\w+)\s*=", re.I)
_SEED = re.compile(r"\bseed\s*=\s*\S+", re.I)


@dataclass(frozen=True)
class Deck:
    title: str
    circuit: tuple[Card, ...]
    commands: tuple[Card, ...]
    slots: tuple[tuple[int, str], ...] = ()  # a card's index, and the value that it sets
    draws: tuple[Draw, ...] = ()

    @cached_property
    def is_random(self) -> bool:
        return any(_RANDOM.search(card.text) for card in self.circuit + self.commands)

    @cached_property
    def leaves_state(self) -> bool:
        """Whether the next sample needs a fresh process to be independent of this one."""
        return script.leaves_state(self.commands) or any(
            _KEEPS_RANDOM_STATE.search(card.text) for card in self.circuit + self.commands
        )

    @cached_property
    def has_transient_noise(self) -> bool:
        return any("trnoise" in card.text.lower() for card in self.circuit + self.commands)

    @cached_property
    def _texts(self) -> list[str]:
        return [
            _SEED.sub("", card.text) if card.keyword.startswith(".opt") else card.text
            for card in self.circuit
        ]

    def netlist(self, values: Mapping[str, float], seed: int) -> list[str]:
        """The title, then a line for each card of `circuit`, then the seed if one is needed.

        A slot whose name is not in `values` keeps the deck's own card.
        """
        lines = self._texts.copy()
        for index, name in self.slots:
            if name not in values:
                continue
            number = format_number(values[name])
            is_temperature = self.circuit[index].keyword == ".temp"
            lines[index] = f".temp {number}" if is_temperature else f".param {name}={number}"
        lines += (draw.card(values) for draw in self.draws if values.get(draw.name))
        title = re.sub(r"[^\w .-]", "_", self.title)
        return [f"* {title}", *lines, *([f".options seed={seed}"] if self.is_random else [])]

    def with_explicit_draws(self, settable: Collection[str]) -> "Deck":
        """Each draw is nominal, unless `netlist` is given a value for it."""
        circuit, draws = explicit_draws(self.circuit, self.commands, settable)
        nominal = (Card(draw.card({})) for draw in draws)
        return replace(self, circuit=(*circuit, *nominal), draws=draws)

    def with_slots(self, names: Collection[str]) -> "Deck":
        """Open a slot for each of these lower-case names that the deck has a `.param` for.

        `temp` is the circuit's temperature, unless the deck has a parameter of that name.
        """
        places = _parameter_places(self.circuit)
        circuit, commands = self.circuit, self.commands
        for card in script.set_up(commands):
            if (match := _SETS_PARAMETER.match(card.text)) and match[1].lower() in names:
                raise _overruled(card, match[1])
        for name in sorted(places.keys() & names):
            _refuse_override(circuit, name, places[name])
        slots = [(i, name) for name in names for i in _settable(name, places.get(name, {}))]
        if TEMPERATURE in names and TEMPERATURE not in places:
            slots += [(i, TEMPERATURE) for i, c in enumerate(circuit) if c.keyword == ".temp"]
            slots.append((len(circuit), TEMPERATURE))
            circuit += (Card(f".temp {_own_temperature(circuit, commands)}"),)
            commands = tuple(_without_temperature(commands))
        return replace(self, circuit=circuit, commands=commands, slots=tuple(slots))


def plain_value(card: Card) -> float | None:
    """The number that a `.param` or `.temp` card sets, unless it is an expression."""
    text = card.name if card.keyword == ".temp" else card.text.partition("=")[2]
    try:
        return parse_number(text.strip("{}' "))
    except UserError:
        return None


def _own_temperature(circuit: Sequence[Card], commands: Sequence[Card]) -> str:
    """The script overrules `.temp`, which overrules `.options`."""
    options = (_OPTIONS_TEMPERATURE.match(card.text) for card in circuit)
    scripted = (_SETS_TEMPERATURE.match(card.text) for card in script.set_up(commands))
    found = ["27", *(match[1] for match in options if match)]
    found += (card.text[5:].strip(" =") for card in circuit if card.keyword == ".temp")
    return [*found, *(match[2] for match in scripted if match)][-1]


def _without_temperature(commands: Sequence[Card]) -> Iterator[Card]:
    """The script without the temperature that it starts from; later changes are its own."""
    set_up = script.set_up(commands)
    for card in set_up:
        if not (match := _SETS_TEMPERATURE.match(card.text)):
            yield card
        elif "$" in match[2]:
            raise _overruled(card, TEMPERATURE)
        else:
            rest = card._replace(text=_SETS_TEMPERATURE.sub(r"\1", card.text))
            yield rest if rest.name else Card("echo")
    yield from commands[len(set_up) :]


def _overruled(card: Card, name: str) -> UserError:
    return UserError(f"{card.place}: this line sets {name} itself, so varying it has no effect")


def whole_deck(netlist: Sequence[str], commands: Iterable[str]) -> list[str]:
    return [*netlist, ".control", *commands, ".endc", ".end"]


def _parameter_places(circuit: Sequence[Card]) -> dict[str, dict[str, list[int]]]:
    """For each parameter, and each subcircuit ("" for the top level), the cards that set it."""
    places: dict[str, dict[str, list[int]]] = {}
    index = 0
    for block in blocks(circuit):
        scope = block.defines if len(block.cards) > 1 else ""
        for card in block.cards:
            if name := parameter_name(card):
                places.setdefault(name, {}).setdefault(scope, []).append(index)
            index += 1
    return places


def _refuse_override(circuit: Sequence[Card], name: str, scopes: Collection[str]) -> None:
    """A subcircuit's own parameter cannot vary if an instance gives it a value."""
    if "" in scopes:
        return
    sets_it = re.compile(rf"x.*\s{re.escape(name)}\s*=", re.I)
    for card in circuit:
        if sets_it.match(card.text) and set(scopes) & set(card.text.lower().split()):
            raise _overruled(card, name)


def _settable(name: str, scopes: Mapping[str, list[int]]) -> list[int]:
    if "" in scopes:
        return scopes[""]
    if len(scopes) > 1:
        raise UserError(
            f"{name} is a parameter of several subcircuits ({', '.join(list(scopes)[:5])}); "
            "give the one to vary a name of its own"
        )
    return [index for indices in scopes.values() for index in indices]
