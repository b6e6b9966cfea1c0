"""Deriving widths from wanted biases.

Each device's own card is held between ideal sources at its wanted voltages, and its width is
adjusted until it carries the wanted current.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pipeline.errors import UserError
from pipeline.spice.cards import Card
from pipeline.spice.deck import Deck
from pipeline.spice.definitions import blocks, mentions, without_unused
from pipeline.spice.failure import SampleError
from pipeline.spice.script import set_up
from pipeline.study.benches import bench_of
from pipeline.study.study import Width, Widths
from pipeline.text.formula import Formula, at_key, unknown

if TYPE_CHECKING:
    from pipeline.study.schema import WidthEntry

MAX_PASSES = 20
TOLERANCE = 1e-3  # of the current; the step taken after that leaves about a thousandth as much
_SETTINGS = (".opt", ".temp", ".global", ".if", ".else", ".endif")
_CONDITION = re.compile(  # a script's opening line that changes a device's current
    r"(?!.*\$)(?:(?:set|options?)\s.*\b(?:temp|tnom|scale)\s*=|altermod|alterparam|reset)", re.I
)


def make_widths(
    entries: Mapping[str, "WidthEntry"], decks: Sequence[Deck], known: Collection[str]
) -> Widths:
    """The bench that holds every device, on the models of the first deck that has them all."""
    wanted = {entry.device.lower() for entry in entries.values()}
    deck = max(decks, key=lambda deck: len(wanted & {card.keyword for card in deck.circuit}))
    devices = _devices(deck)
    cards = [
        card
        for block in blocks(deck.circuit)
        if block.defines or block.cards[0].keyword.startswith(_SETTINGS)
        for card in block.cards
    ]
    voltages, widths = {}, []
    for i, (name, entry) in enumerate(entries.items()):
        with at_key(f"widths.{name}"):
            if entry.device.lower() not in devices:
                raise UserError(unknown("device", entry.device, devices))
            cards += _held(devices[entry.device.lower()], i, entry.type)
            for node, text in (("d", entry.vds), ("g", entry.vgs), ("b", entry.vsb)):
                voltages[f"vheld_{node}{i}"] = Formula(text, known)
            widths.append(Width(name.lower(), Formula(entry.id, known), entry.start))
    commands = [card for card in set_up(deck.commands) if _CONDITION.match(card.text)]
    cards = without_unused(cards, also_used=commands)
    for name in set(map(str.lower, entries)) - mentions(cards):
        raise UserError(f"widths.{name}: its device does not use a parameter of that name")
    names = [*known, *voltages, *(width.name for width in widths)]
    held = Deck(deck.origin, tuple(cards), (*commands, Card("op"))).with_slots(names)
    return Widths(bench_of("widths", held, known), voltages, tuple(widths))


def _devices(deck: Deck) -> dict[str, Card]:
    """A top-level device has its name before one in a subcircuit."""
    cards = [card for block in blocks(deck.circuit) if block.defines for card in block.cards]
    cards += (block.cards[0] for block in blocks(deck.circuit))
    return {card.keyword: card for card in cards if card.keyword[0] in "mxn"}


def _held(device: Card, i: int, polarity: str) -> list[Card]:
    """The device with its source at ground. Reversing the sources for a PMOS keeps the signs."""
    rest = "".join(device.text.split(None, 5)[5:])
    cards = [device._replace(text=f"{device.keyword[0]}held{i} d{i} g{i} 0 b{i} {rest}")]
    for node in "dgb":
        ends = f"{node}{i} 0" if (polarity == "n") == (node != "b") else f"0 {node}{i}"
        cards.append(Card(f"vheld_{node}{i} {ends} 0"))
    return cards


def solve_widths(
    widths: Widths,
    values: Mapping[str, float],
    currents: Callable[[Mapping[str, float]], Sequence[float]],
) -> dict[str, float]:
    """The secant method on all widths at once, begun from zero current at zero width."""
    names = [width.name for width in widths.widths]
    biased = {**values, **{name: volts(values) for name, volts in widths.voltages.items()}}
    wanted = np.array([width.current(values) for width in widths.widths])
    width = np.array([width.start for width in widths.widths])
    last_width = last_current = np.zeros_like(width)
    for _ in range(MAX_PASSES):
        current = np.array(currents(biased | dict(zip(names, width.tolist(), strict=True))))
        secant = width + (wanted - current) * (width - last_width) / (current - last_current)
        better = np.where(np.isfinite(secant) & (secant > 0), secant, width * wanted / current)
        off = ~(np.abs(current / wanted - 1) < TOLERANCE)
        if not off.any():
            return dict(zip(names, better.tolist(), strict=True))
        if (hopeless := ~(np.isfinite(better) & (better > 0))).any():
            off = hopeless
            break
        last_width, last_current, width = width, current, better
    i = int(off.argmax())
    raise SampleError("width", f"no value of {names[i]} gives {wanted[i]:g} A at its bias")
