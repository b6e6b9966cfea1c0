"""Writing out a deck's random parameters and functions wherever they are used, as ngspice does.

ngspice turns a `.param` that calls `agauss` or its kin into a macro, so each use draws anew, and
no other definition of the name overrules it. A parameter that only names such a macro draws once.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from pipeline.spice.cards import Card
from pipeline.spice.definitions import parameter_name
from pipeline.spice.expressions import NAME, call_arguments, rewrite_expressions, unwrapped

MAX_NESTING = 20
MAX_LENGTH = 100_000  # of one expression, written out
RANDOM_CALL = re.compile(r"(?<![\w.])(?:a?gauss|a?unif|limit)(?=\s*\()", re.I)
_FUNCTION = re.compile(r"\.(?:func|para\w*)\s+(\w+)\s*\(([\w\s,]*)\)\s*=?(.*)", re.I)
_NAME_OR_PROBE = re.compile(rf"(?<![\w.])[vi]\s*\([^()]*\)|{NAME}", re.I)

Scope = tuple[str, ...]  # the subcircuits that enclose a card, outermost first


class TangledError(Exception):
    """The deck's draws cannot be named; the message says why."""


class Macro(NamedTuple):
    arguments: tuple[str, ...] | None  # None for a parameter
    body: str


def scoped(cards: Sequence[Card]) -> Iterator[tuple[Scope, Card]]:
    """A `.subckt` card and its `.ends` count as inside."""
    scope: Scope = ()
    for card in cards:
        if card.keyword in (".subckt", ".macro"):
            scope += (card.name,)
        yield scope, card
        if card.keyword in (".ends", ".eom"):
            scope = scope[:-1]


def with_macros_written_out(cards: Sequence[Card], settable: Collection[str]) -> list[Card]:
    """Cards in which each random call stands where ngspice would make it."""
    macros: dict[Scope, dict[str, Macro]] = defaultdict(dict)
    rest = []
    for scope, card in scoped(cards):
        if kept := _take_macros(card, macros[scope], settable):
            rest.append((scope, kept))
    writers = {
        scope: _Expander(
            {k: v for n in range(len(scope) + 1) for k, v in macros[scope[:n]].items()}
        )
        for scope in list(macros)
    }
    return [written for scope, card in rest if (written := writers[scope].card(card))]


def _take_macros(card: Card, macros: dict[str, Macro], settable: Collection[str]) -> Card | None:
    """Note what the card defines, and return what is left of it."""

    def default(key: str, expression: str) -> str:
        if not RANDOM_CALL.search(expression):
            return expression
        macros[key] = Macro(None, unwrapped(expression))
        return "0"

    if function := _FUNCTION.fullmatch(card.text):
        arguments = tuple(function[2].lower().replace(",", " ").split())
        macros[function[1].lower()] = Macro(arguments, unwrapped(function[3]))
    elif card.keyword in (".subckt", ".macro"):
        return rewrite_expressions(card, default)
    elif (name := parameter_name(card)) and RANDOM_CALL.search(card.text):
        if name in settable:
            return card._replace(text=f".param {name}=0")
        macros[name] = Macro(None, unwrapped(card.text.partition("=")[2]))
        return None
    return card


class _Expander:
    def __init__(self, macros: Mapping[str, Macro]) -> None:
        self.macros = macros

    def card(self, card: Card) -> Card | None:
        """None for a random function, of which no use is left."""
        if function := _FUNCTION.fullmatch(card.text):
            return None if RANDOM_CALL.search(self._written(function[3], 0)) else card
        return rewrite_expressions(card, self._if_random) if self.macros else card

    def _if_random(self, _: str, expression: str) -> str:
        written = self._written(expression, 0)
        return written if RANDOM_CALL.search(written) else expression

    def _written(self, text: str, nesting: int) -> str:
        pieces, done = [], 0
        for match in _NAME_OR_PROBE.finditer(text):
            macro = self.macros.get(match[0].lower())
            if macro and match.start() >= done and (use := _use(macro, text, match.end())):
                if nesting == MAX_NESTING:
                    raise TangledError(f"{match[0]} nests more than {MAX_NESTING} definitions")
                pieces += [text[done : match.start()], f"({self._written(use[0], nesting + 1)})"]
                done = use[1]
        if len(written := "".join([*pieces, text[done:]])) > MAX_LENGTH:
            raise TangledError(f"an expression has over {MAX_LENGTH:,} characters, written out")
        return written


def _use(macro: Macro, text: str, start: int) -> tuple[str, int] | None:
    """The macro's body for the use whose name ends at `start`, and where that use ends."""
    if macro.arguments is None:
        return macro.body, start
    call = call_arguments(text, start)
    if not call or len(call[0]) != len(macro.arguments):
        return None
    given = {name: f"({value})" for name, value in zip(macro.arguments, call[0], strict=True)}
    return _NAME_OR_PROBE.sub(lambda name: given.get(name[0].lower(), name[0]), macro.body), call[1]
