"""Parameters, models and subcircuits: splitting a deck into them, and dropping the unused ones.

A foundry library defines hundreds of devices, and ngspice parses all of them on each load. A
deck needs only those that it names, directly or through other definitions.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.spice.cards import Card

_ASSIGNMENT = re.compile(r"(?<![^\s,}'])([a-z_][\w.]*+)\s*+(\([\w\s,]*+\))?\s*+=(?!=)", re.I)
_IDENTIFIER = re.compile(r"(?<!\w)[a-z_]\w*")
_WORD = re.compile(r"[^\s=(){},:'\"]+")
_READ_BY_BRIDGES = Card("vcc family")  # those that ngspice puts around digital devices
BIN_SUFFIX = re.compile(r"\.\d+$")


class Block(NamedTuple):
    """A top-level card, or a whole subcircuit."""

    defines: str  # empty for what is not a definition
    cards: list[Card]


def parameter_name(card: Card) -> str:
    """The name that a `.param` card of one assignment sets, or else the empty string."""
    match = card.keyword.startswith(".para") and _ASSIGNMENT.search(card.text)
    return match[1].lower() if match else ""


def assignment_span(text: str, name: str) -> tuple[int, int] | None:
    """Where a `.param` card gives this parameter's value."""
    matches = list(_ASSIGNMENT.finditer(text))
    ends = [*(match.start() for match in matches[1:]), len(text)]
    for match, end in reversed(list(zip(matches, ends, strict=False))):
        if match[1].lower() == name:
            return match.end(), len(text[:end].rstrip(", \t"))
    return None


def split_parameters(cards: Iterable[Card]) -> Iterator[Card]:
    """The same cards, with a `.param` card for each assignment."""
    for card in cards:
        is_parameter = card.text[:5].lower() == ".para"
        starts = [m.start() for m in _ASSIGNMENT.finditer(card.text)] if is_parameter else []
        if len(starts) < 2:
            yield card
            continue
        for start, end in zip(starts, [*starts[1:], None], strict=True):
            yield card._replace(text=f".param {card.text[start:end].rstrip(', ')}")


def blocks(cards: Iterable[Card]) -> list[Block]:
    found: list[Block] = []
    depth = 0
    for card in cards:
        if depth:
            found[-1].cards.append(card)
        else:
            found.append(Block(_defined_name(card), [card]))
        if card.keyword in (".subckt", ".macro"):
            depth += 1
        elif card.keyword in (".ends", ".eom"):
            depth = max(depth - 1, 0)
    if depth:
        raise UserError(f"{found[-1].cards[0].place}: this .subckt has no .ends")
    return found


def _defined_name(card: Card) -> str:
    if card.keyword in (".subckt", ".macro", ".model", ".func"):
        return BIN_SUFFIX.sub("", card.name.partition("(")[0])
    return parameter_name(card)


def mentions(cards: Iterable[Card]) -> set[str]:
    """Every name that the cards could refer to; more than they do, never fewer."""
    text = " ".join(card.text for card in cards).lower()
    words = set(_WORD.findall(text))
    words.update(_IDENTIFIER.findall(" ".join(words)))
    return words | {BIN_SUFFIX.sub("", word) for word in words if "." in word}


def without_unused(cards: Iterable[Card], also_used: Iterable[Card] = ()) -> list[Card]:
    """The cards in their order, less the definitions that nothing needs."""
    everything = blocks(cards)
    unused: dict[str, list[Card]] = defaultdict(list)
    for block in everything:
        unused[block.defines] += block.cards
    waiting = [*unused.pop("", []), *also_used]
    if any(card.text[0] in "aAuU" for block in everything for card in block.cards):
        waiting.append(_READ_BY_BRIDGES)
    while waiting:
        waiting = [card for name in mentions(waiting) for card in unused.pop(name, [])]
    return [card for block in everything if block.defines not in unused for card in block.cards]
