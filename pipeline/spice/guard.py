"""Refusing what a deck may not do without --allow-shell.

Where the kernel confines ngspice, this only explains beforehand what would be stopped. Where it
cannot, this is the guard, so it admits only lines whose meaning is plain from their text.
"""

import re
from collections.abc import Iterable, Sequence

from pipeline.errors import UserError
from pipeline.spice.cards import Card
from pipeline.spice.deck import Deck
from pipeline.spice.script import ALLOW_SHELL, ANALYSES, CONDITIONS, LOOPS, verbs

_RUNS_PROGRAMS = re.compile(
    r"(?!echo\b).*`|(?:pre_)?(?:osdi|codemodel)\s|\.model\s+\S+\s+d_(?:process|cosim)", re.I
)
_PLAIN_VERBS = (
    ANALYSES
    | LOOPS
    | verbs(
        "if else end break continue run meas print echo wrdata let unlet alter altermod alterparam "
        "option options set setcs unset save reset linearize fft psd spec fourier settype define "
        "setplot setscale destroy compose reshape remzerovec stop resume delete optran"
    )
)
_OTHER_VERBS = verbs(
    "label goto shift strcmp undefine deftype transpose cross cutout step mc_source remcirc "
    "setcirc esave alias source load shell cd write wrs2p wrnodev eprvcd snsave snload"
)
_NUMBERS = re.compile(r"foreach\s+(\w+)(?:\s+[-+]?[\d.]+(?:e[-+]?\d+)?[a-z]*)+", re.I)
_SOURCE_PATH = re.compile(r"set(?:cs)?\s+sourcepath\s*=\s*\([\w\s$/.~-]*\)", re.I)
_ESCAPES = re.compile(r"[`;\\{}!$]|measoutfile|unixcom", re.I)
# ngspice comments a card out by putting `*` over its first letter, which would turn `r#...` into
# a `*#` command; a string parameter can spell an option; and CIDER's models write files.
_OPAQUE_CARD = re.compile(
    r".#|.*(?:`|measoutfile|unixcom)|\.(?:para|opt).*[\"\\]|\.model\s+\S+\s+n(?:umd|bjt|umos)", re.I
)


def refuse_programs(cards: Iterable[Card]) -> None:
    for card in cards:
        if _RUNS_PROGRAMS.match(card.text):
            raise UserError(f"{card.place}: this line could run a program; {ALLOW_SHELL}")


def refuse_unknown(commands: Iterable[Card]) -> None:
    """For a study's own commands, in which ngspice would pass over a misspelling."""
    for card in commands:
        if card.keyword not in _PLAIN_VERBS | _OTHER_VERBS:
            raise UserError(f"{card.place}: `{card.keyword}` is not a command known to ngspice")


def refuse_escapes(signal: str) -> None:
    if re.search("[<>]", signal):
        raise UserError(f"`{signal}`: `<` and `>` read or write a file; to compare, write lt or gt")
    if "`" in signal:
        raise UserError(f"`{signal}` could run a program")


def refuse_doubtful(deck: Deck, signals: Iterable[str], why: str) -> None:
    """`why` says what keeps the kernel from confining ngspice."""
    unconfined = f"the kernel cannot confine ngspice here ({why})"
    if deck.written:
        raise UserError(f"{unconfined}, so it may not read {deck.title} itself; {ALLOW_SHELL}")
    probes = (Card(f"let probe = {signal}", "the study's measurements") for signal in signals)
    commands = [*deck.origin.startup.commands, *deck.commands, *probes]
    if card := _first_doubtful(deck.circuit, commands):
        raise UserError(
            f"{card.place}: {unconfined}, and `{card.text[:60]}` is not plainly kept to the "
            f"simulation; {ALLOW_SHELL}"
        )


def _first_doubtful(cards: Iterable[Card], commands: Sequence[Card]) -> Card | None:
    """The first card or command that is not plainly confined to the simulation."""
    counters = {match[1] for card in commands if (match := _NUMBERS.fullmatch(card.text))}
    for card in commands:
        if card.keyword in ("set", "setcs", "option", "options", "foreach"):
            counters -= set() if _NUMBERS.fullmatch(card.text) else _words(card)
    cards = list(cards)
    counters -= {word for card in cards if card.keyword.startswith(".opt") for word in _words(card)}
    doubtful = [card for card in cards if _OPAQUE_CARD.match(card.text)]
    doubtful += [card for card in commands if not _is_plain(card, counters)]
    return next(iter(doubtful), None)


def _words(card: Card) -> set[str]:
    return set(re.findall(r"(?<![$\w])\w+", re.sub("[\"']", "", card.text.lower())))


def _is_plain(card: Card, counters: set[str]) -> bool:
    """Variables may stand only for numbers, since a variable can hold `>` or a command."""
    if _SOURCE_PATH.fullmatch(card.text):
        return True
    text = re.sub(
        r"\$(?:[&?]\w|(\w+))", lambda m: m[0] if m[1] not in {None, *counters} else "", card.text
    )
    compares = card.text.split()[0] in CONDITIONS  # ngspice knows these in lower case only
    redirects = not compares and re.search("[<>]", text)
    escapes = _ESCAPES.search(re.sub("[\"']", "", text))
    return card.keyword in _PLAIN_VERBS and not redirects and not escapes
