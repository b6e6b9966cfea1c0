"""Making a deck's random draws explicit: each becomes a named standard-normal variable.

ngspice draws in the order in which it reads, so a seed means something else once a size changes.
Here each call of `agauss` and its kin becomes a parameter, which each instance of a subcircuit is
handed by its parent. A draw's name is its instance and its place, the same at any size or corner.
"""

import itertools
import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

from pipeline.spice.cards import Card
from pipeline.spice.definitions import BIN_SUFFIX, mentions, parameter_name
from pipeline.spice.expressions import (
    call_arguments,
    expressions,
    heard_names,
    is_zero,
    rewrite_expressions,
)
from pipeline.spice.macros import RANDOM_CALL, Scope, TangledError, scoped, with_macros_written_out
from pipeline.text.numbers import format_number

DRAW = "draw:"  # starts the name of a random draw in a point; absent, it is 0
MAX_DRAWS = 2000
MAX_LEVELS = 100
_PARAMETER = re.compile(r"\bdraw__\d+\b")
_FIRST_SETTING = re.compile(r"\s[\w.]+\s*=|$")
_SETTING = re.compile(r"(\w+)\s*=")
_LOOPS = {"while", "dowhile", "repeat", "foreach", "goto"}

Shape = Literal["normal", "uniform", "sign"]

log = logging.getLogger(__name__)


class Draw(NamedTuple):
    name: str  # its key in a point, such as draw:x1.xm1.nch:vth0
    device: str  # whose share of a variance it counts toward, such as x1.xm1
    parameter: str  # in the deck
    shape: Shape

    def card(self, values: Mapping[str, float]) -> str:
        """Sets the draw from its standard-normal value; without one it is nominal."""
        value = values.get(self.name, 0.0)
        if self.shape == "uniform":
            value = math.erf(value / math.sqrt(2))
        elif self.shape == "sign":
            value = math.copysign(1.0, value) if value else 0.0
        return f".param {self.parameter}={format_number(value)}"


def explicit_draws(
    circuit: Sequence[Card], commands: Sequence[Card], settable: Collection[str]
) -> tuple[list[Card], tuple[Draw, ...]]:
    """The circuit without random calls, and the draws whose cards it now needs.

    A draw that is switched off gets its nominal value. Where the draws cannot be named, the
    circuit comes back as it is, and stays random by its seed.
    """
    if not any(map(_has_call, circuit)):
        return list(circuit), ()
    try:
        cards, draws = _named(circuit, commands, settable)
        verbs = {card.keyword for card in commands}
        if draws and verbs & _LOOPS and verbs & {"reset", "mc_source"}:
            raise TangledError("the script draws again in a loop of its own")
    except TangledError as reason:
        log.warning("ngspice's own random numbers are used, since %s", reason)
        return list(circuit), ()
    return cards, draws


def _has_call(card: Card) -> bool:
    text = card.text.lower()
    return any(word in text for word in ("gauss", "unif", "limit")) and any(_calls(text))


def _calls(text: str) -> Iterator[tuple[str, int, list[str], int]]:
    """Each random call's function, start, arguments and end. PSpice's `limit` is a clamp."""
    for match in RANDOM_CALL.finditer(text):
        function, call = match[0].lower(), call_arguments(text, match.end())
        if call and len(call[0]) == (3 if "gauss" in function else 2):
            yield function, match.start(), *call


def _named(
    circuit: Sequence[Card], commands: Sequence[Card], settable: Collection[str]
) -> tuple[list[Card], tuple[Draw, ...]]:
    written = list(scoped(with_macros_written_out(circuit, settable)))
    namer = _Namer(written)
    named = [(scope, namer.card(scope, card)) for scope, card in written]
    heard = _heard(named, _zeros(named, {*settable, *mentions(commands)}))
    own = {
        scope: [draw for draw in draws.values() if draw.parameter in heard]
        for scope, draws in namer.draws.items()
    }
    hierarchy = _Hierarchy(named, own, namer.numbers)
    draws = tuple(draw._replace(name=DRAW + draw.name) for draw in hierarchy.needs(()))
    return [hierarchy.card(scope, _silenced(card, heard)) for scope, card in named], draws


def _silenced(card: Card, heard: Collection[str]) -> Card:
    if "draw__" not in card.text:
        return card
    return card._replace(text=_PARAMETER.sub(lambda m: m[0] if m[0] in heard else "0", card.text))


class _Namer:
    """Puts a parameter in place of each random call, and keeps the draws of each subcircuit."""

    def __init__(self, cards: Sequence[tuple[Scope, Card]]) -> None:
        self.draws: dict[Scope, dict[str, Draw]] = defaultdict(dict)
        self.numbers = itertools.count(1)
        elements = [(scope, card) for scope, card in cards if card.text[0] != "."]
        self.elements = Counter(scope for scope, _ in elements)
        self.users = Counter((scope, word) for scope, card in elements for word in mentions([card]))

    def card(self, scope: Scope, card: Card) -> Card:
        if not _has_call(card):
            return card
        is_wrapper = bool(scope) and self.elements[scope] == 1  # as around a PDK's transistor
        place = parameter_name(card) or (card.name if card.text[0] == "." else card.keyword)
        family = BIN_SUFFIX.sub("", place)
        if scope and self.users[scope, family] == 1:  # one device, whichever bin its size picks
            place = family
        device = "" if is_wrapper or (scope and card.text[0] == ".") else place
        named = rewrite_expressions(
            card, partial(self._expression, scope, place, device, Counter())
        )
        if _has_call(named):
            raise TangledError(f"the draw at {card.place} is in no expression")
        return named

    def _expression(
        self, scope: Scope, place: str, device: str, seen: Counter[str], key: str, text: str
    ) -> str:
        while call := next(_calls(text), None):
            function, start, arguments, end = call
            name = place if key in ("", place) else f"{place}:{key}"
            seen[name] += 1
            name += f"#{seen[name]}" if seen[name] > 1 else ""
            if name not in self.draws[scope]:
                parameter = f"draw__{next(self.numbers)}"
                self.draws[scope][name] = Draw(name, device, parameter, _shape(function))
            value = _value(function, self.draws[scope][name].parameter, *arguments)
            text = text[:start] + value + text[end:]
        return text


def _shape(function: str) -> Shape:
    return "normal" if "gauss" in function else "uniform" if "unif" in function else "sign"


def _value(function: str, draw: str, nominal: str, variation: str, sigmas: str = "1") -> str:
    """A call's value in terms of its draw. Some PDKs switch a draw off with zero `sigmas`."""
    step = f"{variation}*{draw}" if variation.isidentifier() else f"({variation})*{draw}"
    if is_zero(sigmas) or is_zero(variation):
        step = "0"
    elif re.fullmatch(r"[\d.]+", sigmas):
        step += f"/{sigmas}"
    else:
        step += f"*(({sigmas})>0?1:0)/max({sigmas},1e-30)"
    return f"(({nominal})*(1+{step}))" if function in ("gauss", "unif") else f"(({nominal})+{step})"


def _zeros(cards: Sequence[tuple[Scope, Card]], changing: Collection[str]) -> set[str]:
    """The parameters that are zero wherever they are read: a PDK's switches."""
    is_off: dict[str, bool] = {}
    unsure = set(changing)
    conditions = 0
    for scope, card in cards:
        conditions += card.keyword.startswith(".if") - card.keyword.startswith(".endif")
        name = parameter_name(card)
        if name and not scope and not conditions:
            is_off[name] = is_zero(card.text.partition("=")[2])
        elif name or card.keyword in (".subckt", ".macro") or card.keyword[0] == "x":
            unsure.update(_SETTING.findall(card.text.lower()))
    return {name for name, off in is_off.items() if off} - unsure


def _heard(cards: Sequence[tuple[Scope, Card]], zeros: Collection[str]) -> set[str]:
    """The names that can affect the circuit, directly or through parameters."""
    uses: dict[str, set[str]] = defaultdict(set)
    for _, card in cards:
        for text in expressions(card) if card.keyword == ".model" else [card.text]:
            uses[parameter_name(card)] |= heard_names(text, zeros)
    heard: set[str] = set()
    waiting = uses[""]
    while waiting:
        heard |= waiting
        waiting = set().union(*(uses[name] for name in waiting)) - heard
    return heard


def _within_limit(draws: list[Draw]) -> list[Draw]:
    if len(draws) > MAX_DRAWS:
        raise TangledError(f"the deck has more than {MAX_DRAWS:,} draws")
    return draws


class _Hierarchy:
    """Hands each subcircuit its own draws, and those of the instances within it."""

    def __init__(
        self,
        cards: Sequence[tuple[Scope, Card]],
        own: Mapping[Scope, list[Draw]],
        numbers: Iterator[int],
    ) -> None:
        self.own, self.numbers = own, numbers
        self.scopes = {scope for scope, _ in cards}
        self.instances: dict[Scope, dict[tuple[str, Scope], str]] = defaultdict(dict)
        for scope, card in cards:
            if called := self._called(scope, card):
                self.instances[scope][card.keyword, called] = ""  # the settings that it is given
        self._needs: dict[Scope, list[Draw]] = {}

    def needs(self, scope: Scope, level: int = 0) -> list[Draw]:
        if level > MAX_LEVELS:
            raise TangledError(f"subcircuits nest more than {MAX_LEVELS} deep")
        if scope not in self._needs:
            draws = _within_limit(self.own.get(scope, []))
            for instance, called in self.instances[scope]:
                inner = self.needs(called, level + 1)
                outer = [self._lifted(instance, draw) for draw in inner]
                self.instances[scope][instance, called] = "".join(
                    f" {a.parameter}={{{b.parameter}}}" for a, b in zip(inner, outer, strict=True)
                )
                draws = _within_limit(draws + outer)
            self._needs[scope] = draws
        return self._needs[scope]

    def card(self, scope: Scope, card: Card) -> Card:
        if card.keyword in (".subckt", ".macro"):
            defaults = "".join(f" {draw.parameter}=0" for draw in self.needs(scope))
            return card._replace(text=_FIRST_SETTING.sub(rf"{defaults}\g<0>", card.text, count=1))
        if called := self._called(scope, card):
            return card._replace(text=card.text + self.instances[scope][card.keyword, called])
        return card

    def _lifted(self, instance: str, draw: Draw) -> Draw:
        device = f"{instance}.{draw.device}" if draw.device else instance
        return Draw(f"{instance}.{draw.name}", device, f"draw__{next(self.numbers)}", draw.shape)

    def _called(self, scope: Scope, card: Card) -> Scope | None:
        """The subcircuit of which the card is an instance, if it is one."""
        if card.keyword[0] != "x":
            return None
        words = _FIRST_SETTING.split(card.text.lower().replace("params:", " "))[0].split()
        outward = ((*scope[:n], words[-1]) for n in range(len(scope), -1, -1))
        return next((called for called in outward if called in self.scopes), None)
