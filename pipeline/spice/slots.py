"""Where a deck holds each value that varies: in a `.param`, a `.temp` or a component's card."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.spice import components, script
from pipeline.spice.cards import Card
from pipeline.spice.definitions import assignment_span, blocks, parameter_name
from pipeline.text.numbers import parse_number

TEMPERATURE = "temp"
_SETS_TEMPERATURE = re.compile(r"^((?:set|options?)\b.*)\btemp\s*=\s*(\S+)", re.I)
_OPTIONS_TEMPERATURE = re.compile(r"\.opt.*\btemp\s*=\s*(\S+)", re.I)
_SETS_PARAMETER = re.compile(r"alterparam\s+(\w+)\s*=", re.I)

Cards = tuple[Card, ...]


class Slot(NamedTuple):
    line: int  # an index among cards
    name: str
    key: str  # the parameter on that card; "" for its own value

    def filled(self, text: str, value: str) -> str:
        if span := _span(text, self.key):
            return text[: span[0]] + value + text[span[1] :]
        return f"{text} {self.key}={value}"

    def plain_value(self, text: str) -> float | None:
        """The number that the card has here, unless it is an expression."""
        span = _span(text, self.key)
        try:
            return parse_number(text[slice(*span)].strip("{}' ")) if span else None
        except UserError:
            return None


@lru_cache(4096)
def _span(text: str, key: str) -> tuple[int, int] | None:
    if text[0] != ".":
        return components.value_span(text, key)
    if key:
        return assignment_span(text, key)
    return len(text) - len(text[len(".temp") :].lstrip(" \t=")), len(text)


def open_slots(
    circuit: Cards, commands: Cards, names: Collection[str], startup: Cards = ()
) -> tuple[Cards, Cards, tuple[Slot, ...]]:
    """The circuit, its script, and a slot for each of these lower-case names that it has.

    A `.param` comes first. Then `temp` is the temperature, and any other name a component's.
    """
    places = _parameter_places(circuit)
    for card in script.set_up(commands):
        if (match := _SETS_PARAMETER.match(card.text)) and match[1].lower() in names:
            raise _overruled(card, match[1])
    slots: list[Slot] = []
    for name in names:
        if name in places and ("" in places[name] or not _is_component(circuit, name)):
            _refuse_override(circuit, name, places[name])
            slots += [Slot(index, name, name) for index in _settable(name, places[name])]
        elif name == TEMPERATURE:
            circuit += (Card(f".temp {_own_temperature(circuit, startup, commands)}"),)
            slots += [Slot(i, name, "") for i, c in enumerate(circuit) if c.keyword == ".temp"]
            commands = tuple(_without_temperature(commands))
        else:
            slots += _component_slots(circuit, name)
    return circuit, commands, tuple(slots)


def sets_temperature(commands: Sequence[Card]) -> bool:
    return any(_SETS_TEMPERATURE.match(card.text) for card in script.set_up(commands))


def _is_component(circuit: Cards, name: str) -> bool:
    return name[0] in "rclvi" and components.find_component(circuit, name) is not None


def _component_slots(circuit: Cards, name: str) -> list[Slot]:
    """None for a card that has no value of its own, since `m1` may be only a formula's name."""
    if not (found := components.find_component(circuit, name)):
        return []
    index, key = found
    return [Slot(index, name, key)] if key or components.value_span(circuit[index].text, "") else []


def _own_temperature(circuit: Cards, startup: Cards, commands: Cards) -> str:
    """The script overrules `.temp`, which overrules `.options`, and they the start-up file."""
    started = (_SETS_TEMPERATURE.match(card.text) for card in startup)
    options = (_OPTIONS_TEMPERATURE.match(card.text) for card in circuit)
    scripted = (_SETS_TEMPERATURE.match(card.text) for card in script.set_up(commands))
    found = ["27", *(match[2] for match in started if match)]
    found += (match[1] for match in options if match)
    found += (card.text[5:].strip(" =") for card in circuit if card.keyword == ".temp")
    return [*found, *(match[2] for match in scripted if match)][-1]


def _without_temperature(commands: Cards) -> Iterator[Card]:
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


def _parameter_places(circuit: Cards) -> dict[str, dict[str, list[int]]]:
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


def _refuse_override(circuit: Cards, name: str, scopes: Collection[str]) -> None:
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
