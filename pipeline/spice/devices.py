"""Reading every device's operating point, at the moment that the script has found it."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from pipeline.spice.cards import Card
from pipeline.spice.deck import Deck

if TYPE_CHECKING:
    from pipeline.spice.ngspice import Ngspice

MAX_DEVICES = 500  # besides MOS transistors, any of which a check may name
MAX_SEEN = 100_000
MAX_NESTING = 20
PARAMETERS = {
    "m": ("id", "gm", "gds", "gmbs", "vgs", "vds", "vth", "vdsat", "cgg", "cgd", "capbd"),
    "n": ("ids", "gm", "gds", "vgs", "vds", "vth", "vdss"),  # PSP, through OSDI
    "q": ("ic", "ib", "gm", "gpi", "go", "cpi", "cmu"),
    "d": ("id", "gd", "cd"),
    "r": ("resistance",),
    "c": ("capacitance",),
    "v": ("dc", "i", "p"),
    "i": ("dc",),
}


@contextlib.contextmanager
def capturing(spice: "Ngspice", deck: Deck) -> Iterator[dict[str, float]]:
    """A dict that is filled at the first `op`, or else after a last analysis that keeps one."""
    found: dict[str, float] = {}
    with spice.at_operating_point(lambda: found.update(spice.scalars(_wanted(deck.circuit)))):
        yield found
    if not found and spice.plot_names[0].startswith(("ac", "noise", "tf")):
        found.update(spice.scalars(_wanted(deck.circuit)))


@functools.lru_cache(64)
def _wanted(circuit: tuple[Card, ...]) -> list[str]:
    found = list(islice(_devices(_bodies(circuit), "", ()), MAX_SEEN))
    others = set(islice((name for name in found if name[0] not in "mn"), MAX_DEVICES))
    devices = [name for name in found if name[0] in "mn" or name in others]
    return [f"@{name}[{parameter}]" for name in devices for parameter in PARAMETERS[name[0]]]


def _bodies(circuit: Sequence[Card]) -> dict[str, list[Card]]:
    """Each subcircuit's cards, and under "" those of the top level."""
    bodies: dict[str, list[Card]] = {"": []}
    inside = [""]
    for card in circuit:
        if card.keyword == ".subckt":
            inside.append(card.name)
            bodies.setdefault(card.name, [])
        elif card.keyword == ".ends":
            inside = inside[:-1] or [""]
        else:
            bodies[inside[-1]].append(card)
    return bodies


def _devices(bodies: dict[str, list[Card]], body: str, path: tuple[str, ...]) -> Iterator[str]:
    for card in bodies[body]:
        name = card.keyword
        if name[0] in PARAMETERS:
            yield ".".join((name[0], *path, name)) if path else name
        elif name[0] == "x" and len(path) < MAX_NESTING:
            words = takewhile(lambda word: "=" not in word, card.text.lower().split()[1:])
            for called in [word for word in words if word in bodies][-1:]:
                yield from _devices(bodies, called, (*path, name))
